//! Small things that every part uses.

use std::sync::{Mutex, MutexGuard, PoisonError};

use whorl_protocol::{Code, Failure};

/// The result of anything that a client asks for.
pub type Outcome<T> = Result<T, Failure>;

/// One request's panic must not shut out all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs work that computes or touches the disk, away from the thread that serves the connections.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Outcome<T> + Send + 'static,
) -> Outcome<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| bug())?
}

pub fn bug() -> Failure {
    Code::Internal.because("this is a bug in whorl; please report it")
}

/// A size for a message, rounded up.
pub fn size(bytes: u64) -> String {
    if bytes < 1 << 20 {
        format!("{} KiB", bytes.div_ceil(1 << 10))
    } else {
        format!("{} MiB", bytes.div_ceil(1 << 20))
    }
}
