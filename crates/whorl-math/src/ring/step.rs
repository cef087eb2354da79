//! The two ends of every external product: from a polynomial to its digits' spectra, and from a product back.

use super::Ring;
use crate::fft::passes::{self, Prefetch, Read, Write};
use crate::simd::Simd;
use crate::simd::complex::Complex;

#[derive(Clone, Copy)]
struct FirstDigit {
    base: f64,
}

impl Read for FirstDigit {
    #[inline(always)]
    fn read<S: Simd>(self, s: S, coefficients: S::V) -> S::V {
        // Adding and removing this rounds to an integer, in fewer operations than a product and a rounding take.
        let shift = s.splat((3u64 << 51) as f64);
        s.sub(s.mul_add(coefficients, s.splat(self.base), shift), shift)
    }
}

#[derive(Clone, Copy)]
struct LaterDigit {
    /// The base to the power of the levels above.
    above: f64,
    first: FirstDigit,
}

impl Read for LaterDigit {
    #[inline(always)]
    fn read<S: Simd>(self, s: S, coefficients: S::V) -> S::V {
        self.first
            .read(s, s.modulo_one(s.mul(coefficients, s.splat(self.above))))
    }
}

/// Writes `keep · old + result` modulo 1, where `keep` is 0 or 1.
#[derive(Clone, Copy)]
struct Accumulate {
    keep: f64,
}

impl Write for Accumulate {
    #[inline(always)]
    fn write<S: Simd>(self, s: S, old: S::V, result: S::V) -> S::V {
        s.modulo_one(s.mul_add(old, s.splat(self.keep), result))
    }
}

/// A ring's sizes in vectors of one backend.
#[derive(Clone, Copy)]
pub struct Step<'a, S: Simd> {
    pub s: S,
    pub ring: &'a Ring,
    /// The complex vectors in a spectrum.
    pub vectors: usize,
    /// The distance between the spectra of two rows.
    pub row_stride: usize,
    /// The distance between the spectra of two polynomials. A product lies in its polynomial's first row.
    pub column_stride: usize,
}

impl<'a, S: Simd> Step<'a, S> {
    #[inline(always)]
    pub fn new(s: S, ring: &'a Ring) -> Self {
        let vectors = ring.size() / (2 * S::LANES);
        let row_stride = ring.padded_size() / (2 * S::LANES);
        Self {
            s,
            ring,
            vectors,
            row_stride,
            column_stride: ring.levels * row_stride,
        }
    }

    /// Writes the spectra of one polynomial's digits.
    #[inline(always)]
    pub fn decompose(
        self,
        polynomial: &[S::V],
        rows: &mut [Complex<S>],
        prefetch: &mut impl Prefetch,
    ) {
        self.decompose_levels(self.ring.levels, polynomial, rows, prefetch);
    }

    /// [`Self::decompose`] for the first `levels` digits only.
    #[inline(always)]
    pub fn decompose_levels(
        self,
        levels: usize,
        polynomial: &[S::V],
        rows: &mut [Complex<S>],
        prefetch: &mut impl Prefetch,
    ) {
        let twiddles = &self.ring.fft.twiddles;
        let first = FirstDigit {
            base: (1u64 << self.ring.base_log) as f64,
        };
        passes::forward(
            self.s,
            twiddles,
            polynomial,
            first,
            &mut rows[..self.vectors],
            prefetch,
        );
        let mut above = 1.0;
        for level in 1..levels {
            above *= first.base;
            let row = &mut rows[level * self.row_stride..][..self.vectors];
            passes::forward(
                self.s,
                twiddles,
                polynomial,
                LaterDigit { above, first },
                row,
                prefetch,
            );
        }
    }

    /// Adds one column's product to its polynomial, or replaces the polynomial unless `keep`.
    #[inline(always)]
    pub fn recompose(
        self,
        rows: &mut [Complex<S>],
        keep: bool,
        polynomial: &mut [S::V],
        prefetch: &mut impl Prefetch,
    ) {
        let write = Accumulate {
            keep: f64::from(keep),
        };
        passes::inverse(
            self.s,
            &self.ring.fft.twiddles,
            &mut rows[..self.vectors],
            write,
            polynomial,
            prefetch,
        );
    }
}
