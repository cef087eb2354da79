//! The one thread that loads and prepares keys.
//!
//! Preparing a key uses every core, so one at a time is enough. And an allocator keeps freed memory for the thread
//! that took it: if each job's own thread loaded its key, evicted keys would pile up far past the memory limit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::thread;

use crate::support::{Outcome, bug};

type Work = Box<dyn FnOnce() + Send>;

/// Its thread ends when it is dropped.
pub struct Loader(Sender<Work>);

impl Loader {
    pub fn start() -> Self {
        let (sender, queue) = mpsc::channel::<Work>();
        thread::spawn(move || {
            for work in queue {
                // The caller of `run` learns of a panic when no answer comes.
                let _ = catch_unwind(AssertUnwindSafe(work));
            }
        });
        Self(sender)
    }

    /// Waits for its turn, and for the result.
    pub fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let (sender, answer) = mpsc::channel();
        self.0
            .send(Box::new(move || drop(sender.send(work()))))
            .map_err(|_| bug())?;
        answer.recv().map_err(|_| bug())?
    }
}
