//! Products of the digits of any number of polynomials with rows of GLWE samples.
//!
//! With a key's rows that is a key switch in the ring. With a GGSW's it is an external product.

use std::ops::Range;

use super::step::Step;
use super::{Ring, Scratch};
use crate::fft::passes::NoPrefetch;
use crate::simd::complex::{Complex, ComplexOps};
use crate::simd::{Kernel, Simd, cast, cast_mut};

/// Writes, for each column, the spectrum of Σ digits·row over these `rows` of `key`.
#[inline(always)]
fn multiply<S: Simd>(
    step: Step<S>,
    key: &[f64],
    rows: Range<usize>,
    digits: &[Complex<S>],
    products: &mut [Complex<S>],
) {
    let key = cast::<Complex<S>>(key);
    let columns = products.len() / step.row_stride;
    match columns {
        3 => multiply_columns::<S, 3>(step, key, rows, digits, products, 0),
        4 => multiply_columns::<S, 4>(step, key, rows, digits, products, 0),
        _ => {
            for column in 0..columns {
                multiply_columns::<S, 1>(step, key, rows.clone(), digits, products, column);
            }
        }
    }
}

/// [`multiply`] for the `C` columns from `first` on, whose sums stay in registers.
#[inline(always)]
fn multiply_columns<S: Simd, const C: usize>(
    step: Step<S>,
    key: &[Complex<S>],
    rows: Range<usize>,
    digits: &[Complex<S>],
    products: &mut [Complex<S>],
    first: usize,
) {
    let s = step.s;
    let columns = products.len() / step.row_stride;
    for (vector, tile) in key.chunks_exact(key.len() / step.vectors).enumerate() {
        let mut sums = [s.c_splat([0.0; 2]); C];
        for (index, row) in rows.clone().enumerate() {
            let digit = digits[index * step.row_stride + vector];
            let entries = &tile[row * columns + first..][..C];
            for (sum, &entry) in sums.iter_mut().zip(entries) {
                *sum = s.c_mul_add(digit, entry, *sum);
            }
        }
        for (column, sum) in (first..).zip(sums) {
            products[column * step.row_stride + vector] = sum;
        }
    }
}

struct AddSwitched<'a> {
    ring: &'a Ring,
    keys: &'a [f64],
    inputs: &'a [f64],
    sums: &'a mut [f64],
    digits: &'a mut [f64],
    products: &'a mut [f64],
}

impl Kernel for AddSwitched<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let ring = self.ring;
        let step = Step::new(s, ring);
        let digits = cast_mut::<Complex<S>>(self.digits);
        let products = cast_mut::<Complex<S>>(self.products);
        let inputs = self.inputs.chunks_exact(ring.size());
        let rows = inputs.len() * ring.levels;
        for (input, digits) in inputs.zip(digits.chunks_exact_mut(step.column_stride)) {
            step.decompose(cast(input), digits, &mut NoPrefetch);
        }
        let keys = self.keys.chunks_exact(rows * ring.glwe_len());
        for (key, sum) in keys.zip(self.sums.chunks_exact_mut(ring.glwe_len())) {
            multiply(step, key, 0..rows, digits, products);
            let columns = products.chunks_exact_mut(step.row_stride);
            for (polynomial, product) in sum.chunks_exact_mut(ring.size()).zip(columns) {
                step.recompose(product, true, cast_mut(polynomial), &mut NoPrefetch);
            }
        }
    }
}

/// Which part of the operands of a CMux can differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    Encrypted,
    /// The masks are zero, and the bodies are multiples of 2^-`bits`. Most digits are then zero, and are skipped.
    Clear {
        bits: u32,
    },
}

struct Cmux<'a> {
    ring: &'a Ring,
    ggsw: &'a [f64],
    operands: Operands,
    high: &'a [f64],
    low: &'a [f64],
    output: &'a mut [f64],
    difference: &'a mut [f64],
    digits: &'a mut [f64],
    products: &'a mut [f64],
}

impl Kernel for Cmux<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let Self { ring, .. } = self;
        let (step, size) = (Step::new(s, ring), ring.size());
        let (first_column, levels) = match self.operands {
            Operands::Encrypted => (0, ring.levels),
            Operands::Clear { bits } => {
                let needed = bits.div_ceil(ring.base_log) as usize;
                (ring.columns - 1, needed.clamp(1, ring.levels))
            }
        };
        let difference = cast_mut::<S::V>(self.difference);
        let digits = cast_mut::<Complex<S>>(self.digits);
        for column in first_column..ring.columns {
            let high = cast::<S::V>(&self.high[column * size..]);
            let low = cast::<S::V>(&self.low[column * size..]);
            for (difference, (&high, &low)) in difference.iter_mut().zip(high.iter().zip(low)) {
                *difference = s.modulo_one(s.sub(high, low));
            }
            let digits = &mut digits[(column - first_column) * step.column_stride..];
            step.decompose_levels(levels, difference, digits, &mut NoPrefetch);
        }

        let products = cast_mut::<Complex<S>>(self.products);
        let rows = first_column * ring.levels..(ring.columns - 1) * ring.levels + levels;
        multiply(step, self.ggsw, rows, digits, products);
        for (column, product) in products.chunks_exact_mut(step.row_stride).enumerate() {
            let output = &mut self.output[column * size..][..size];
            let has_low = column >= first_column;
            if has_low {
                output.copy_from_slice(&self.low[column * size..][..size]);
            }
            step.recompose(product, has_low, cast_mut(output), &mut NoPrefetch);
        }
    }
}

impl Ring {
    /// Adds Σ digits(input)·row to each GLWE sample of `sums`, with one decomposition for all of them.
    ///
    /// `keys` has a key for each sample, as [`Self::transform`] left it: a row for each input polynomial and level.
    pub fn add_switched(
        &self,
        keys: &[f64],
        inputs: &[f64],
        sums: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let rows = inputs.len() / self.size() * self.levels;
        assert_eq!(keys.len(), rows * sums.len());
        let (digits, products) = scratch
            .take((rows + self.columns) * self.padded_size())
            .split_at_mut(rows * self.padded_size());
        self.backend().run(AddSwitched {
            ring: self,
            keys,
            inputs,
            sums,
            digits,
            products,
        });
    }

    /// Writes `low + ggsw ⊡ (high − low)`.
    pub fn cmux(
        &self,
        ggsw: &[f64],
        operands: Operands,
        [high, low]: [&[f64]; 2],
        output: &mut [f64],
        scratch: &mut Scratch,
    ) {
        assert_eq!(ggsw.len(), self.ggsw_len());
        assert_eq!([high.len(), low.len(), output.len()], [self.glwe_len(); 3]);
        let (difference, spectra) = scratch
            .take(self.size() + self.spectra_len() + self.columns * self.padded_size())
            .split_at_mut(self.size());
        let (digits, products) = spectra.split_at_mut(self.spectra_len());
        self.backend().run(Cmux {
            ring: self,
            ggsw,
            operands,
            high,
            low,
            output,
            difference,
            digits,
            products,
        });
    }
}
