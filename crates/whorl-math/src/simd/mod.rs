//! Vectors of `f64` on every backend, and the run-time choice between them.
//!
//! An algorithm is written once, as a [`Kernel`] generic in [`Simd`]. Everything that it calls must be
//! `#[inline(always)]`, so that it is compiled with the chosen backend's instructions.
#![allow(unsafe_code)]

mod buffer;
pub(crate) mod complex;
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use buffer::{Buffer, keep_freed_buffers};

/// Defines methods whose bodies are intrinsics on registers.
#[cfg(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_feature = "neon")
))]
macro_rules! intrinsics {
    ($(fn $name:ident($($argument:ident: $ty:ty),+) -> $output:ty $body:block)+) => {$(
        #[inline(always)]
        fn $name(self, $($argument: $ty),+) -> $output {
            // SAFETY: `self` exists, so the CPU has the instruction, and it touches no memory.
            unsafe { $body }
        }
    )+};
}
#[cfg(any(
    target_arch = "x86_64",
    all(target_arch = "aarch64", target_feature = "neon")
))]
use intrinsics;

/// A set of vector instructions. A value of the type proves that this CPU has them.
pub trait Simd: Copy + Send + Sync {
    /// `LANES` numbers and nothing else.
    type V: Plain + Send + Sync;
    const LANES: usize;

    fn splat(self, x: f64) -> Self::V;
    fn add(self, a: Self::V, b: Self::V) -> Self::V;
    fn sub(self, a: Self::V, b: Self::V) -> Self::V;
    fn mul(self, a: Self::V, b: Self::V) -> Self::V;
    /// a·b + c, rounded once or twice.
    fn mul_add(self, a: Self::V, b: Self::V, c: Self::V) -> Self::V;
    /// c − a·b, rounded once or twice.
    fn neg_mul_add(self, a: Self::V, b: Self::V, c: Self::V) -> Self::V;
    /// The nearest integer, ties to even, for |a| < 2^52.
    fn round(self, a: Self::V) -> Self::V;
    /// Swaps the lanes of `a` whose index has `bit` set with the lanes of `b` whose index has it clear.
    fn exchange(self, bit: u32, a: Self::V, b: Self::V) -> (Self::V, Self::V);

    /// c − a·b, always rounded once.
    #[inline(always)]
    fn fused_neg_mul_add(self, a: Self::V, b: Self::V, c: Self::V) -> Self::V {
        self.neg_mul_add(a, b, c)
    }

    /// `a` modulo 1, in [−1/2, 1/2].
    #[inline(always)]
    fn modulo_one(self, a: Self::V) -> Self::V {
        self.sub(a, self.round(a))
    }

    /// The first `LANES` numbers, at any alignment.
    #[inline(always)]
    fn load(self, from: &[f64]) -> Self::V {
        // SAFETY: the slice is checked to hold one vector, and any bits are a `Plain` value.
        unsafe {
            from[..Self::LANES]
                .as_ptr()
                .cast::<Self::V>()
                .read_unaligned()
        }
    }

    #[inline(always)]
    fn store(self, to: &mut [f64], value: Self::V) {
        // SAFETY: the slice is checked to hold one vector, which is made of valid `f64`s.
        unsafe {
            to[..Self::LANES]
                .as_mut_ptr()
                .cast::<Self::V>()
                .write_unaligned(value)
        }
    }
}

/// A type without padding for which every bit pattern is a value.
///
/// # Safety
/// The type must be as described, and aligned to at most 64 bytes.
pub unsafe trait Plain: Copy + 'static {}
// SAFETY: a primitive number.
unsafe impl Plain for f64 {}
// SAFETY: a primitive number.
unsafe impl Plain for u16 {}
// SAFETY: a primitive number.
unsafe impl Plain for u32 {}
// SAFETY: a primitive number.
unsafe impl Plain for u64 {}
// SAFETY: an array has no padding and its element's alignment.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

/// Views numbers as vectors. The slice must be aligned for them, as whole vectors of a [`Buffer`] are.
#[inline(always)]
pub fn cast<T: Plain>(numbers: &[f64]) -> &[T] {
    let start = numbers.as_ptr().cast::<T>();
    assert!(start.is_aligned(), "a misaligned vector");
    // SAFETY: the start is aligned, the length is rounded down, and any bits are a `Plain` value.
    unsafe { std::slice::from_raw_parts(start, size_of_val(numbers) / size_of::<T>()) }
}

/// The mutable form of [`cast`].
#[inline(always)]
pub fn cast_mut<T: Plain>(numbers: &mut [f64]) -> &mut [T] {
    let start = numbers.as_mut_ptr().cast::<T>();
    assert!(start.is_aligned(), "a misaligned vector");
    // SAFETY: as in `cast`; whatever is written is free of padding, so it is a valid `f64` too.
    unsafe { std::slice::from_raw_parts_mut(start, size_of_val(numbers) / size_of::<T>()) }
}

/// `R` elements that lie `stride` apart, with one bounds check for all.
#[inline(always)]
pub fn gather<T: Copy, const R: usize>(from: &[T], first: usize, stride: usize) -> [T; R] {
    assert_comb_fits::<R>(from.len(), first, stride);
    let mut values = [from[first]; R];
    for (index, value) in values.iter_mut().enumerate() {
        // SAFETY: the last of these increasing positions was just checked.
        *value = unsafe { *from.get_unchecked(first + index * stride) };
    }
    values
}

/// The inverse of [`gather`].
#[inline(always)]
pub fn scatter<T: Copy, const R: usize>(to: &mut [T], first: usize, stride: usize, values: [T; R]) {
    assert_comb_fits::<R>(to.len(), first, stride);
    for (index, &value) in values.iter().enumerate() {
        // SAFETY: the last of these increasing positions was just checked.
        unsafe { *to.get_unchecked_mut(first + index * stride) = value };
    }
}

#[inline(always)]
fn assert_comb_fits<const R: usize>(len: usize, first: usize, stride: usize) {
    assert!(
        first < len.saturating_sub(stride.saturating_mul(R - 1)),
        "a strided access out of bounds"
    );
}

/// Transposes the square that the first `S::LANES` rows make.
#[inline(always)]
pub(crate) fn transpose<S: Simd, const N: usize>(s: S, mut rows: [S::V; N]) -> [S::V; N] {
    for bit in 0..S::LANES.ilog2() {
        for low in 0..S::LANES {
            let high = low | 1 << bit;
            if high != low {
                (rows[low], rows[high]) = s.exchange(bit, rows[low], rows[high]);
            }
        }
    }
    rows
}

/// Asks for a cache line to be brought near. The address need not be valid.
#[inline(always)]
pub fn prefetch<const FIRST_LEVEL: bool>(address: *const f64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is part of SSE, which every x86-64 CPU has, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        if FIRST_LEVEL {
            _mm_prefetch::<_MM_HINT_T0>(address.cast());
        } else {
            _mm_prefetch::<_MM_HINT_T1>(address.cast());
        }
    }
    let _ = address;
}

/// A whole algorithm, compiled once for each backend. Mark `run` `#[inline(always)]`.
pub trait Kernel {
    type Output;
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// A set of vector instructions that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Choice);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Choice {
    Portable,
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    Neon,
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
}

impl Backend {
    pub const PORTABLE: Self = Self(Choice::Portable);

    /// Every backend that runs here, the fastest last.
    pub fn available() -> Vec<Self> {
        let choices = [
            Some(Choice::Portable),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Some(Choice::Neon),
            #[cfg(target_arch = "x86_64")]
            x86::Avx2::detect().map(Choice::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::Avx512::detect().map(Choice::Avx512),
        ];
        choices.into_iter().flatten().map(Self).collect()
    }

    /// The backend that `WHORL_BACKEND` names if it runs here, or else the fastest.
    pub fn detect() -> Self {
        let wanted = std::env::var("WHORL_BACKEND").unwrap_or_default();
        let available = Self::available();
        let named = available
            .iter()
            .find(|backend| backend.name().eq_ignore_ascii_case(wanted.trim()));
        *named.or(available.last()).unwrap_or(&Self::PORTABLE)
    }

    pub fn name(self) -> &'static str {
        match self.0 {
            Choice::Portable => "portable",
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Choice::Neon => "neon",
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(_) => "avx512",
        }
    }

    pub fn lanes(self) -> usize {
        struct Lanes;
        impl Kernel for Lanes {
            type Output = usize;
            fn run<S: Simd>(self, _: S) -> usize {
                S::LANES
            }
        }
        self.run(Lanes)
    }

    #[inline]
    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Choice::Portable => portable::run(kernel),
            #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
            Choice::Neon => neon::run(kernel),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx2(simd) => simd.run(kernel),
            #[cfg(target_arch = "x86_64")]
            Choice::Avx512(simd) => simd.run(kernel),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Check;

    impl Kernel for Check {
        type Output = ();
        #[inline(always)]
        fn run<S: Simd>(self, s: S) {
            let left = [0.5, 1.5, -2.5, 3.25, -0.75, 1e15 + 0.5, 6.0, -7.5];
            let right = [10.0, 11.0, 12.0, 13.0, 14.0, 2.0, 16.0, 17.0];
            let (a, b) = (s.load(&left), s.load(&right));
            let expect = |vector: S::V, lane: &dyn Fn(usize) -> f64| {
                let mut found = vec![0.0; S::LANES];
                s.store(&mut found, vector);
                assert_eq!(found, (0..S::LANES).map(lane).collect::<Vec<_>>());
            };
            expect(s.round(a), &|i| left[i].round_ties_even());
            expect(s.modulo_one(a), &|i| left[i] - left[i].round_ties_even());
            expect(s.mul_add(a, b, b), &|i| left[i] * right[i] + right[i]);
            expect(s.neg_mul_add(a, b, b), &|i| right[i] - left[i] * right[i]);
            let near_one = s.splat(1.0 + f64::EPSILON);
            let lost = s.fused_neg_mul_add(near_one, near_one, s.mul(near_one, near_one));
            expect(lost, &|_| -f64::EPSILON * f64::EPSILON);
            for bit in 0..S::LANES.ilog2() {
                let ((low, high), mask) = (s.exchange(bit, a, b), 1 << bit);
                expect(low, &|i| {
                    if i & mask == 0 {
                        left[i]
                    } else {
                        right[i ^ mask]
                    }
                });
                expect(high, &|i| {
                    if i & mask == 0 {
                        left[i ^ mask]
                    } else {
                        right[i]
                    }
                });
            }
        }
    }

    #[test]
    fn every_backend_matches_scalar_arithmetic() {
        Backend::available()
            .into_iter()
            .for_each(|backend| backend.run(Check));
    }
}
