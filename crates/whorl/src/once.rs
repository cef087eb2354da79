//! A costly value that is made at most once, however many threads want it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use crate::error::Result;

/// Short beside the tenths of a second that making a value takes.
const POLL: Duration = Duration::from_millis(2);
/// No process has this id.
const NOBODY: u32 = 0;

/// Unlike `OnceLock::get_or_init`, it holds no lock while the value is made. A fork in that time would
/// leave the child with a lock that no thread of its own can release.
pub(crate) struct Once<T> {
    value: OnceLock<T>,
    /// The process in which a thread is making the value. A claim that another process left is void.
    maker: AtomicU32,
}

impl<T> Default for Once<T> {
    fn default() -> Self {
        Self {
            value: OnceLock::new(),
            maker: AtomicU32::new(NOBODY),
        }
    }
}

/// Gives up the claim however its thread leaves, so that another can try after an error or a panic.
struct Claim<'a>(&'a AtomicU32);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.store(NOBODY, Ordering::SeqCst);
    }
}

impl<T> Once<T> {
    pub fn get(&self) -> Option<&T> {
        self.value.get()
    }

    /// The value, from `make` unless another thread has made it or is making it.
    pub fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        while self.get().is_none() {
            let process = std::process::id();
            if self.maker.swap(process, Ordering::SeqCst) == process {
                std::thread::sleep(POLL);
                continue;
            }
            let _claim = Claim(&self.maker);
            if self.get().is_none() {
                let value = make()?;
                return Ok(self.value.get_or_init(|| value));
            }
        }
        Ok(self.value.wait())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::{Error, ErrorKind};

    #[test]
    fn racing_threads_make_one_value_and_a_failure_lets_the_next_try() {
        let (once, tries) = (Once::default(), AtomicU32::new(0));
        let make = || {
            std::thread::sleep(10 * POLL);
            match tries.fetch_add(1, Ordering::SeqCst) {
                0 => Err(Error::new(ErrorKind::Cancelled, "cancelled")),
                number => Ok(number),
            }
        };
        let mut values: Vec<_> = std::thread::scope(|scope| {
            let threads = [(); 4].map(|()| scope.spawn(|| once.get_or_make(make).ok().copied()));
            threads.map(|thread| thread.join().unwrap()).into()
        });
        values.sort();
        assert_eq!(values, [None, Some(1), Some(1), Some(1)]);
    }

    #[test]
    fn a_claim_from_before_a_fork_is_void() {
        let once = Once::default();
        once.maker.store(std::process::id() + 1, Ordering::SeqCst);
        assert_eq!(once.get_or_make(|| Ok(7)), Ok(&7));
    }
}
