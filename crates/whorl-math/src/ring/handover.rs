//! A queue of buffers from one thread to another, for waits of a few microseconds.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, MutexGuard};

use crate::simd::Buffer;

/// Keeps what different threads write on different cache lines.
#[derive(Default)]
#[repr(align(128))]
struct Apart<T>(T);

/// Messages are numbered from 0, and each passes through `fill`, `send`, `receive` and `release`.
pub struct Handover {
    slots: Vec<Apart<Mutex<Buffer>>>,
    sent: Apart<AtomicUsize>,
    released: Apart<AtomicUsize>,
    abandoned: AtomicBool,
}

type Parcel<'a> = MutexGuard<'a, Buffer>;

impl Handover {
    pub fn new(slots: usize, len: usize) -> Self {
        let slots = (0..slots)
            .map(|_| Apart(Mutex::new(Buffer::zeroed(len))))
            .collect();
        Self {
            slots,
            sent: Apart::default(),
            released: Apart::default(),
            abandoned: AtomicBool::new(false),
        }
    }

    pub fn fill(&self, message: usize) -> Parcel<'_> {
        self.wait(
            &self.released.0,
            (message + 1).saturating_sub(self.slots.len()),
            message,
        )
    }

    pub fn send(&self, message: usize, parcel: Parcel) {
        drop(parcel);
        self.sent.0.store(message + 1, Release);
    }

    pub fn receive(&self, message: usize) -> Parcel<'_> {
        self.wait(&self.sent.0, message + 1, message)
    }

    pub fn release(&self, message: usize, parcel: Parcel) {
        drop(parcel);
        self.released.0.store(message + 1, Release);
    }

    /// While the guard lives, a panic of this thread also ends the other one's wait.
    pub fn abandon_on_panic(&self) -> impl Drop {
        struct Guard<'a>(&'a AtomicBool);
        impl Drop for Guard<'_> {
            fn drop(&mut self) {
                self.0.fetch_or(std::thread::panicking(), Relaxed);
            }
        }
        Guard(&self.abandoned)
    }

    fn wait(&self, counter: &AtomicUsize, target: usize, message: usize) -> Parcel<'_> {
        let mut spins = 0u32;
        while counter.load(Acquire) < target {
            spins = spins.saturating_add(1);
            if spins < 500 {
                std::hint::spin_loop();
            } else {
                // The other thread may be waiting for this very core.
                assert!(
                    !self.abandoned.load(Relaxed),
                    "the other thread of this rotation has failed"
                );
                std::thread::yield_now();
            }
        }
        self.slots[message % self.slots.len()]
            .0
            .lock()
            .expect("no thread fails while it holds a parcel")
    }
}
