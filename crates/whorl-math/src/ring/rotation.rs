//! Blind rotation of a batch of accumulators, which reads the key once for all of them.
//!
//! Every method is this one loop. A step multiplies the accumulator by Σ_j X^(e_j)·GGSW_j, where at
//! most one GGSW of the step encrypts 1; the methods differ only in their exponents and their keys.

use std::ops::Range;

use super::multiply::{MULTIPLY_SHARES, Monomials, Multiplication};
use super::step::Step;
use super::{Ring, Scratch};
use crate::fft::passes::Prefetch;
use crate::simd::complex::Complex;
use crate::simd::{Kernel, Simd, cast_mut, prefetch};

/// How a step's products change the accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// acc += Σ (X^e − 1)·(GGSW ⊡ acc).
    Add,
    /// acc = Σ X^e·(GGSW ⊡ acc), where exactly one GGSW encrypts 1.
    Replace,
}

impl Update {
    pub(super) fn offset(self) -> f64 {
        if self == Self::Add { -1.0 } else { 0.0 }
    }
}

/// A view of a rotation key in Fourier form.
#[derive(Clone, Copy)]
pub struct RotationKey<'a> {
    /// For each step, which GGSWs it reads. The ranges follow one another.
    pub steps: &'a [Range<usize>],
    /// Each step's GGSWs as [`Ring::transform`] left them.
    pub spectra: &'a [f64],
    pub update: Update,
}

impl<'a> RotationKey<'a> {
    pub(super) fn ggsws(self) -> usize {
        self.steps.last().map_or(0, |step| step.end)
    }

    /// The numbers that a step reads; none past the last step.
    #[inline(always)]
    pub(super) fn of_step(self, ring: &Ring, step: usize) -> &'a [f64] {
        match self.steps.get(step) {
            Some(ggsws) => {
                &self.spectra[ggsws.start * ring.ggsw_len()..ggsws.end * ring.ggsw_len()]
            }
            None => &[],
        }
    }
}

/// Brings the next step's key into the cache at an even pace, so that memory is never idle.
pub(super) struct KeyPrefetch {
    next: *const f64,
    streams: usize,
    /// The numbers between one stream and the next.
    gap: usize,
    /// The lines that each stream has to fetch for every `shares` of work.
    lines: usize,
    shares: usize,
    owed: usize,
}

impl KeyPrefetch {
    /// One core reads several places in memory at once faster than it reads one. A lone rotation waits for memory
    /// and gains a tenth from more streams; a batch does not wait, and loses a little to their bursts.
    const STREAMS_ALONE: usize = 8;
    const STREAMS_IN_A_BATCH: usize = 4;
    /// The numbers in a cache line.
    const LINE: usize = 8;

    /// Paced for the transforms and multiplications of this many frequency vectors in each of `batch` accumulators.
    #[inline(always)]
    pub fn new(ring: &Ring, key: &[f64], batch: usize, vectors: usize) -> Self {
        let shares = batch * vectors * (MULTIPLY_SHARES * 2 + ring.rows() + ring.columns) / 2;
        let streams = if batch == 1 {
            Self::STREAMS_ALONE
        } else {
            Self::STREAMS_IN_A_BATCH
        };
        let gap = key.len() / streams;
        Self {
            next: key.as_ptr(),
            streams,
            gap,
            lines: gap / Self::LINE,
            shares: shares.max(1),
            owed: 0,
        }
    }
}

impl Prefetch for KeyPrefetch {
    #[inline(always)]
    fn advance(&mut self, shares: usize) {
        self.owed += shares * self.lines;
        while self.owed >= self.shares {
            self.owed -= self.shares;
            for stream in 0..self.streams {
                prefetch::<false>(self.next.wrapping_add(stream * self.gap));
            }
            self.next = self.next.wrapping_add(Self::LINE);
        }
    }
}

struct Rotate<'a> {
    ring: &'a Ring,
    key: RotationKey<'a>,
    exponents: &'a [u32],
    accumulators: &'a mut [f64],
    spectra: &'a mut [f64],
}

impl Kernel for Rotate<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let Self {
            ring,
            key,
            exponents,
            ..
        } = self;
        let step = Step::new(s, ring);
        let batch = self.accumulators.len() / ring.glwe_len();
        let polynomials = cast_mut::<S::V>(self.accumulators);
        let spectra = cast_mut::<Complex<S>>(self.spectra);
        let mut ahead = KeyPrefetch::new(ring, key.of_step(ring, 0), batch, step.vectors);
        for index in 0..=key.steps.len() {
            // Each polynomial goes back and forth while it is in the nearest cache.
            for column in 0..batch * ring.columns {
                let polynomial = &mut polynomials[column * 2 * step.vectors..][..2 * step.vectors];
                let rows = &mut spectra[column * step.column_stride..][..step.column_stride];
                if index > 0 {
                    step.recompose(rows, key.update == Update::Add, polynomial, &mut ahead);
                }
                if index < key.steps.len() {
                    step.decompose(polynomial, rows, &mut ahead);
                }
            }
            let Some(range) = key.steps.get(index) else {
                break;
            };
            ahead = KeyPrefetch::new(ring, key.of_step(ring, index + 1), batch, step.vectors);
            let multiplication = Multiplication {
                step,
                ggsws: key.of_step(ring, index),
                factors: Monomials::new(
                    ring,
                    &exponents[range.start..],
                    key.ggsws(),
                    key.update.offset(),
                ),
                vectors: 0..step.vectors,
            };
            multiplication.run(spectra, &mut ahead);
        }
    }
}

impl Ring {
    /// Rotates accumulators that lie one after another. Each has one exponent for every GGSW of the key.
    pub fn rotate(
        &self,
        key: RotationKey,
        exponents: &[u32],
        accumulators: &mut [f64],
        scratch: &mut Scratch,
    ) {
        let batch = accumulators.len() / self.glwe_len();
        assert_eq!(exponents.len(), batch * key.ggsws());
        if batch > 0 {
            let spectra = scratch.take(batch * self.spectra_len());
            self.backend().run(Rotate {
                ring: self,
                key,
                exponents,
                accumulators,
                spectra,
            });
        }
    }
}
