//! The three parts of every external product: decompose, multiply by the key, and transform back.

use super::Ring;
use crate::fft::passes::{self, Prefetch, Read, Write};
use crate::simd::complex::{Complex, ComplexOps};
use crate::simd::{Simd, cast, gather, scatter};

#[derive(Clone, Copy)]
struct FirstDigit {
    base: f64,
}

impl Read for FirstDigit {
    #[inline(always)]
    fn read<S: Simd>(self, s: S, coefficients: S::V) -> S::V {
        s.round(s.mul(coefficients, s.splat(self.base)))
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

/// What each GGSW of a step is multiplied by, in one frequency vector.
pub trait Factors<S: Simd>: Copy {
    fn of_key(self, s: S, key: usize) -> Option<Complex<S>>;
}

#[derive(Clone, Copy)]
pub struct NoFactors;

impl<S: Simd> Factors<S> for NoFactors {
    #[inline(always)]
    fn of_key(self, _: S, _: usize) -> Option<Complex<S>> {
        None
    }
}

/// X^exponent + offset. Its spectrum is one root of unity times a pattern that all vectors share.
#[derive(Clone, Copy)]
pub struct Monomials<'a, S: Simd> {
    powers: &'a [[f64; 2]],
    patterns: &'a [Complex<S>; crate::fft::LANE_PERIOD],
    vector_exponent: u32,
    exponents: &'a [u32],
    offset: f64,
}

impl<S: Simd> Factors<S> for Monomials<'_, S> {
    #[inline(always)]
    fn of_key(self, s: S, key: usize) -> Option<Complex<S>> {
        let exponent = self.exponents[key];
        let root = s.c_splat(
            self.powers
                [exponent.wrapping_mul(self.vector_exponent) as usize & (self.powers.len() - 1)],
        );
        let pattern = self.patterns[exponent as usize % self.patterns.len()];
        Some(s.c_mul_add(root, pattern, [s.splat(self.offset), s.splat(0.0)]))
    }
}

/// A ring's sizes in vectors of one backend.
#[derive(Clone, Copy)]
pub struct Step<'a, S: Simd> {
    pub s: S,
    ring: &'a Ring,
    patterns: &'a [Complex<S>; crate::fft::LANE_PERIOD],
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
        let patterns = &cast::<Complex<S>>(&ring.fft.twiddles.lane_patterns)
            .as_chunks()
            .0[0];
        Self {
            s,
            ring,
            patterns,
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

    #[inline(always)]
    pub fn monomials<'b>(self, vector: usize, exponents: &'b [u32], offset: f64) -> Monomials<'b, S>
    where
        'a: 'b,
    {
        let twiddles = &self.ring.fft.twiddles;
        let vector_exponent = twiddles.vector_exponents[vector];
        Monomials {
            powers: &twiddles.powers,
            patterns: self.patterns,
            vector_exponent,
            exponents,
            offset,
        }
    }

    /// In one frequency vector, replaces the digits by Σ factor·digits·GGSW over the tile's GGSWs.
    #[inline(always)]
    pub fn multiply(
        self,
        tile: &[Complex<S>],
        factors: impl Factors<S>,
        spectra: &mut [Complex<S>],
        vector: usize,
    ) {
        match self.ring.columns {
            2 => self.multiply_in_registers::<2>(tile, factors, spectra, vector),
            3 => self.multiply_in_registers::<3>(tile, factors, spectra, vector),
            4 => self.multiply_in_registers::<4>(tile, factors, spectra, vector),
            5 => self.multiply_in_registers::<5>(tile, factors, spectra, vector),
            columns => {
                let mut products = [self.s.c_splat([0.0; 2]); Ring::MAX_RANK + 1];
                let products = &mut products[..columns];
                self.sum_products(tile, factors, &spectra[vector..], products);
                for (column, &product) in products.iter().enumerate() {
                    spectra[vector + column * self.column_stride] = product;
                }
            }
        }
    }

    #[inline(always)]
    fn multiply_in_registers<const C: usize>(
        self,
        tile: &[Complex<S>],
        factors: impl Factors<S>,
        spectra: &mut [Complex<S>],
        vector: usize,
    ) {
        let mut products = [self.s.c_splat([0.0; 2]); C];
        if self.ring.levels == 1 {
            let digits = gather::<_, C>(spectra, vector, self.row_stride);
            for (key, ggsw) in tile
                .as_chunks::<C>()
                .0
                .as_chunks::<C>()
                .0
                .iter()
                .enumerate()
            {
                let factor = factors.of_key(self.s, key);
                for (row, &digit) in ggsw.iter().zip(&digits) {
                    self.add_row(digit, factor, row, &mut products);
                }
            }
        } else {
            self.sum_products(tile, factors, &spectra[vector..], &mut products);
        }
        scatter(spectra, vector, self.column_stride, products);
    }

    #[inline(always)]
    fn sum_products(
        self,
        tile: &[Complex<S>],
        factors: impl Factors<S>,
        digits: &[Complex<S>],
        products: &mut [Complex<S>],
    ) {
        let (mut rest, mut key) = (tile, 0);
        while !rest.is_empty() {
            let factor = factors.of_key(self.s, key);
            for index in 0..self.ring.rows() {
                let row;
                (row, rest) = rest.split_at(products.len());
                self.add_row(digits[index * self.row_stride], factor, row, products);
            }
            key += 1;
        }
    }

    #[inline(always)]
    fn add_row(
        self,
        digit: Complex<S>,
        factor: Option<Complex<S>>,
        row: &[Complex<S>],
        products: &mut [Complex<S>],
    ) {
        let digit = match factor {
            Some(factor) => self.s.c_mul(digit, factor),
            None => digit,
        };
        for (product, &entry) in products.iter_mut().zip(row) {
            *product = self.s.c_mul_add(digit, entry, *product);
        }
    }
}
