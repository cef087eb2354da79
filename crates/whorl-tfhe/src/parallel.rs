//! Work shared among threads that end with the call, so that nothing is left to hang after a fork.

use std::sync::{Mutex, PoisonError};

/// Calls `work` on every item, on up to `threads` threads, each with its own `S`.
pub fn for_each<T, S: Default>(
    items: impl Iterator<Item = T> + Send,
    threads: usize,
    work: impl Fn(&mut S, T) + Sync,
) {
    let helpers = threads
        .min(items.size_hint().1.unwrap_or(threads))
        .saturating_sub(1);
    let items = Mutex::new(items);
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let drain = || {
        let mut state = S::default();
        while let Some(item) = next() {
            work(&mut state, item);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..helpers {
            // If the system has no thread to give, the others do its share.
            let _ = std::thread::Builder::new().spawn_scoped(scope, drain);
        }
        drain();
    });
}
