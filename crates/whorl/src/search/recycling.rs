//! Buffers that are used again. Fresh memory for every control would cost about as much as filling it.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, PoisonError};

/// The buffers that nobody holds.
pub(super) struct Spares<T>(Arc<Mutex<Vec<T>>>);

/// A buffer that goes back to its [`Spares`] when it is dropped, on whichever thread.
pub(super) struct Recycled<T> {
    /// `None` only while it is dropped.
    buffer: Option<T>,
    spares: Arc<Mutex<Vec<T>>>,
}

impl<T> Spares<T> {
    pub fn new() -> Self {
        Self(Arc::default())
    }

    /// A buffer with any contents.
    pub fn take(&self, make: impl FnOnce() -> T) -> Recycled<T> {
        let spare = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Recycled {
            buffer: Some(spare.unwrap_or_else(make)),
            spares: self.0.clone(),
        }
    }
}

impl<T> Deref for Recycled<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.buffer.as_ref().expect("it has not been dropped")
    }
}

impl<T> DerefMut for Recycled<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.buffer.as_mut().expect("it has not been dropped")
    }
}

impl<T> Drop for Recycled<T> {
    fn drop(&mut self) {
        let mut spares = self.spares.lock().unwrap_or_else(PoisonError::into_inner);
        spares.extend(self.buffer.take());
    }
}
