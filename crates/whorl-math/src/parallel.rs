//! The one way to share work among threads.
//!
//! The threads end with the call, so nothing is left to hang after a fork. The caller is one of them,
//! and does all the work where the system starts no thread, as in WebAssembly.

use std::convert::Infallible;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Calls `work` on every item, on up to `threads` threads, each with its own `S`.
pub fn for_each<T, S: Default>(
    items: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(&mut S, T) + Sync,
) {
    let Ok(()) = try_for_each(items, threads, |state, item| {
        work(state, item);
        Ok::<(), Infallible>(())
    });
}

/// As [`for_each`], but no item is started after one has failed, and the first error is returned.
pub fn try_for_each<T, S: Default, E: Send + Sync>(
    items: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(&mut S, T) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let most_items = items.size_hint().1.unwrap_or(threads);
    let helpers = threads.min(most_items).saturating_sub(1);
    let items = Mutex::new(items);
    let failure = OnceLock::new();
    let drain = || {
        let mut state = S::default();
        while failure.get().is_none() {
            let Some(item) = lock(&items).next() else {
                break;
            };
            if let Err(error) = work(&mut state, item) {
                failure.get_or_init(|| error);
            }
        }
    };
    if helpers == 0 {
        // A scope allocates, which is felt in the many small calls on one thread.
        drain();
        return failure.into_inner().map_or(Ok(()), Err);
    }
    std::thread::scope(|scope| {
        let mut started = Vec::new();
        for _ in 0..helpers {
            // If the system has no thread to give, the others do its share.
            started.extend(std::thread::Builder::new().spawn_scoped(scope, drain));
        }
        drain();
        for helper in started {
            if let Err(panic) = helper.join() {
                std::panic::resume_unwind(panic);
            }
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

/// Maps `items` in order, on up to `threads` threads.
pub fn map<T: Sync, R: Send>(threads: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    for_each(
        items.iter().zip(&mut results),
        threads,
        |(), (item, result)| *result = Some(work(item)),
    );
    results.into_iter().flatten().collect()
}

/// A thread that panicked is reported by the join, so the others need not fail on its lock too.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_on_any_number_of_threads() {
        let items: Vec<u32> = (0..100).collect();
        let squares: Vec<u32> = items.iter().map(|item| item * item).collect();
        for threads in [0, 1, 3, 1000] {
            assert_eq!(map(threads, &items, |item| item * item), squares);
        }
    }

    #[test]
    fn one_thread_is_the_caller() {
        let threads = map(1, &[(); 3], |()| std::thread::current().id());
        assert_eq!(threads, [std::thread::current().id(); 3]);
    }

    #[test]
    fn a_failure_ends_endless_work() {
        let fail_at_50 = |(): &mut (), item: u64| if item == 50 { Err(item) } else { Ok(()) };
        assert_eq!(try_for_each(0.., 3, fail_at_50), Err(50));
    }
}
