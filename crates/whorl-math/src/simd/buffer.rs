//! Storage aligned for vectors, on huge pages where it is large.

use std::ops::{Deref, DerefMut};

use super::Plain;

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

/// For work that makes and drops megabytes of buffers all the time, and would fault their pages in again each time.
///
/// glibc hands freed memory back to the system until it has seen a large block freed. From then on it keeps up to twice
/// that block's size. The block is never touched, so it costs nothing.
pub fn keep_freed_buffers() {
    // glibc takes no notice of a block above 32 MiB.
    const BLOCK: usize = 31 << 20;
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        let mut block = Vec::<u8>::new();
        if block.try_reserve_exact(BLOCK).is_ok() {
            std::hint::black_box(block);
        }
    }
}

/// A zero-filled slice that starts on a cache line.
pub struct Buffer<T = f64> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Plain + Default> Buffer<T> {
    pub fn zeroed(len: usize) -> Self {
        let alignment = if len * size_of::<T>() >= HUGE_PAGE {
            HUGE_PAGE
        } else {
            CACHE_LINE
        };
        // Large zeroed vectors are not touched when made, so the advice comes in time.
        let mut storage = vec![T::default(); len + alignment / size_of::<T>()];
        let start = storage.as_ptr().addr().wrapping_neg() % alignment / size_of::<T>();
        storage.truncate(start + len);
        #[cfg(target_os = "linux")]
        if alignment == HUGE_PAGE {
            let pages = &mut storage[start..];
            // SAFETY: the range is ours, and this advice changes neither its contents nor its validity.
            unsafe {
                libc::madvise(
                    pages.as_mut_ptr().cast(),
                    size_of_val(pages),
                    libc::MADV_HUGEPAGE,
                )
            };
        }
        Self { storage, start }
    }

    pub fn from_slice(values: &[T]) -> Self {
        let mut buffer = Self::zeroed(values.len());
        buffer.copy_from_slice(values);
        buffer
    }
}

impl<T: Plain + Default> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Self::from_slice(self)
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];
    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.storage[self.start..]
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
    }
}

impl<T: zeroize::DefaultIsZeroes> zeroize::Zeroize for Buffer<T> {
    fn zeroize(&mut self) {
        self[..].zeroize();
    }
}
