//! The middle of an external product: in each frequency, the digits times the GGSWs of one step.
//!
//! It takes half of a rotation's time. So the shape of the ring is settled outside its loops, and for the common
//! shapes all digits and sums stay in registers.

use std::ops::Range;

use super::Ring;
use super::step::Step;
use crate::fft::LANE_PERIOD;
use crate::fft::passes::Prefetch;
use crate::simd::complex::{Complex, ComplexOps};
use crate::simd::{Simd, cast, gather, scatter};

/// The shares of a [`Prefetch`] that one accumulator's multiplication in one frequency vector counts for.
pub const MULTIPLY_SHARES: usize = 4;

/// What each GGSW of a step is multiplied by, for each accumulator of a batch.
pub trait Factors<S: Simd>: Copy {
    fn of(self, s: S, member: usize, vector: usize, ggsw: usize) -> Option<Complex<S>>;
}

#[derive(Clone, Copy)]
pub struct NoFactors;

impl<S: Simd> Factors<S> for NoFactors {
    #[inline(always)]
    fn of(self, _: S, _: usize, _: usize, _: usize) -> Option<Complex<S>> {
        None
    }
}

/// X^exponent + offset. Its spectrum is one root of unity times a pattern that all vectors share.
#[derive(Clone, Copy)]
pub struct Monomials<'a, S: Simd> {
    powers: &'a [[f64; 2]],
    patterns: &'a [Complex<S>; LANE_PERIOD],
    vector_exponents: &'a [u32],
    exponents: &'a [u32],
    member_stride: usize,
    offset: f64,
}

impl<'a, S: Simd> Monomials<'a, S> {
    /// `exponents` starts with the first accumulator's for this step. The next one's lie `member_stride` further.
    #[inline(always)]
    pub fn new(ring: &'a Ring, exponents: &'a [u32], member_stride: usize, offset: f64) -> Self {
        let twiddles = &ring.fft.twiddles;
        Self {
            powers: &twiddles.powers,
            patterns: &cast::<Complex<S>>(&twiddles.lane_patterns).as_chunks().0[0],
            vector_exponents: &twiddles.vector_exponents,
            exponents,
            member_stride,
            offset,
        }
    }
}

impl<S: Simd> Factors<S> for Monomials<'_, S> {
    #[inline(always)]
    fn of(self, s: S, member: usize, vector: usize, ggsw: usize) -> Option<Complex<S>> {
        let exponent = self.exponents[member * self.member_stride + ggsw];
        let power = exponent.wrapping_mul(self.vector_exponents[vector]) as usize;
        let root = s.c_splat(self.powers[power & (self.powers.len() - 1)]);
        let pattern = self.patterns[exponent as usize % LANE_PERIOD];
        Some(s.c_mul_add(root, pattern, [s.splat(self.offset), s.splat(0.0)]))
    }
}

/// One step's multiplication for a batch of accumulators.
pub struct Multiplication<'a, S: Simd, F> {
    pub step: Step<'a, S>,
    /// The step's GGSWs, as [`Ring::transform`] left them.
    pub ggsws: &'a [f64],
    pub factors: F,
    /// The frequency vectors to work on.
    pub vectors: Range<usize>,
}

impl<S: Simd, F: Factors<S>> Multiplication<'_, S, F> {
    /// Replaces the digits of each accumulator in `spectra` by Σ factor·digits·GGSW.
    #[inline(always)]
    pub fn run(self, spectra: &mut [Complex<S>], prefetch: &mut impl Prefetch) {
        match (self.step.ring.columns, self.step.ring.levels) {
            (2, 1) => self.in_registers::<2, 2>(spectra, prefetch),
            (2, 2) => self.in_registers::<2, 4>(spectra, prefetch),
            (2, 3) => self.in_registers::<2, 6>(spectra, prefetch),
            (3, 1) => self.in_registers::<3, 3>(spectra, prefetch),
            (3, 2) => self.in_registers::<3, 6>(spectra, prefetch),
            (4, 1) => self.in_registers::<4, 4>(spectra, prefetch),
            (5, 1) => self.in_registers::<5, 5>(spectra, prefetch),
            (2, _) => self.with_room::<2>(2, spectra, prefetch),
            (3, _) => self.with_room::<3>(3, spectra, prefetch),
            (4, _) => self.with_room::<4>(4, spectra, prefetch),
            (columns, _) => self.with_room::<{ Ring::MAX_RANK + 1 }>(columns, spectra, prefetch),
        }
    }

    /// The factor is applied last. So the GGSWs' products are independent chains of multiply-adds, which overlap, and
    /// none of them waits for a root of unity to be looked up.
    #[inline(always)]
    fn in_registers<const COLUMNS: usize, const ROWS: usize>(
        self,
        spectra: &mut [Complex<S>],
        prefetch: &mut impl Prefetch,
    ) {
        let Step {
            s,
            row_stride,
            column_stride,
            ..
        } = self.step;
        let rows = cast::<Complex<S>>(self.ggsws).as_chunks::<COLUMNS>().0;
        let ggsws = rows.as_chunks::<ROWS>().0;
        let tile_len = ggsws.len() / self.step.vectors;
        let member_len = ROWS * row_stride;
        let batch = spectra.len() / member_len;
        for vector in self.vectors {
            let tile = &ggsws[vector * tile_len..][..tile_len];
            for member in 0..batch {
                prefetch.advance(MULTIPLY_SHARES);
                let spectra = &mut spectra[member * member_len..][..member_len];
                let digits = gather::<_, ROWS>(spectra, vector, row_stride);
                let mut sums = [s.c_splat([0.0; 2]); COLUMNS];
                for (index, ggsw) in tile.iter().enumerate() {
                    let factor = self.factors.of(s, member, vector, index);
                    let mut products = sums;
                    for column in 0..COLUMNS {
                        products[column] = s.c_mul(digits[0], ggsw[0][column]);
                    }
                    for row in 1..ROWS {
                        add_row(s, digits[row], &ggsw[row], &mut products);
                    }
                    add_products(s, factor, &products, &mut sums);
                }
                scatter(spectra, vector, column_stride, sums);
            }
        }
    }

    /// The same for any number of levels, and up to `ROOM` columns.
    #[inline(always)]
    fn with_room<const ROOM: usize>(
        self,
        columns: usize,
        spectra: &mut [Complex<S>],
        prefetch: &mut impl Prefetch,
    ) {
        let Step {
            s,
            row_stride,
            column_stride,
            ..
        } = self.step;
        let rows = self.step.ring.rows();
        let entries = cast::<Complex<S>>(self.ggsws);
        let ggsws_in_tile = entries.len() / self.step.vectors / (rows * columns);
        let member_len = rows * row_stride;
        let batch = spectra.len() / member_len;
        let zero = s.c_splat([0.0; 2]);
        let mut products = [zero; ROOM];
        let mut sums = [zero; ROOM];
        for vector in self.vectors {
            for member in 0..batch {
                prefetch.advance(MULTIPLY_SHARES);
                let points = &mut spectra[member * member_len + vector..];
                sums[..columns].fill(zero);
                for index in 0..ggsws_in_tile {
                    let first_row = (vector * ggsws_in_tile + index) * rows;
                    products[..columns].fill(zero);
                    for row in 0..rows {
                        let entries = &entries[(first_row + row) * columns..][..columns];
                        add_row(s, points[row * row_stride], entries, &mut products);
                    }
                    let factor = self.factors.of(s, member, vector, index);
                    add_products(s, factor, &products[..columns], &mut sums);
                }
                for (column, &sum) in sums[..columns].iter().enumerate() {
                    points[column * column_stride] = sum;
                }
            }
        }
    }
}

/// Adds `factor · row` to `sums`.
#[inline(always)]
fn add_row<S: Simd>(s: S, factor: Complex<S>, row: &[Complex<S>], sums: &mut [Complex<S>]) {
    for (sum, &entry) in sums.iter_mut().zip(row) {
        *sum = s.c_mul_add(factor, entry, *sum);
    }
}

#[inline(always)]
fn add_products<S: Simd>(
    s: S,
    factor: Option<Complex<S>>,
    products: &[Complex<S>],
    sums: &mut [Complex<S>],
) {
    if let Some(factor) = factor {
        return add_row(s, factor, products, sums);
    }
    for (sum, &product) in sums.iter_mut().zip(products) {
        *sum = s.c_add(*sum, product);
    }
}
