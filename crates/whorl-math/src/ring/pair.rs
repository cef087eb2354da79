//! One blind rotation on two threads, for when there is nothing else to do.
//!
//! Each thread transforms half of the polynomials and multiplies in half of the frequencies, so it
//! reads half of the key. Between those phases they swap the parts that the other one needs.

use std::ops::Range;

use super::handover::Handover;
use super::rotation::{KeyPrefetch, RotationKey, Update};
use super::step::Step;
use super::{Ring, Scratch};
use crate::fft::passes::Prefetch;
use crate::simd::complex::Complex;
use crate::simd::{Kernel, Simd, cast, cast_mut};

struct Half<'a> {
    ring: &'a Ring,
    key: RotationKey<'a>,
    exponents: &'a [u32],
    side: usize,
    polynomials: &'a mut [f64],
    spectra: &'a mut [f64],
    /// For each side, what it sends.
    handovers: &'a [Handover; 2],
}

/// One side's share of `count` things.
fn share(count: usize, side: usize) -> Range<usize> {
    side * count / 2..(side + 1) * count / 2
}

impl Kernel for Half<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let Self {
            ring, key, side, ..
        } = self;
        let step = Step::new(s, ring);
        let (polynomials, spectra) = (
            cast_mut::<S::V>(self.polynomials),
            cast_mut::<Complex<S>>(self.spectra),
        );
        let (outgoing, incoming) = (&self.handovers[side], &self.handovers[1 - side]);
        let (my_columns, my_vectors) = (share(ring.columns, side), share(step.vectors, side));
        let half = step.vectors / 2;
        let mut ahead = KeyPrefetch::new(ring, &[], half);
        for index in 0..=key.steps.len() {
            for (column, polynomial) in my_columns
                .clone()
                .zip(polynomials.chunks_exact_mut(2 * step.vectors))
            {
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
            let next = key.of_step(ring, index + 1);
            ahead = KeyPrefetch::new(ring, &next[share(next.len(), side)], half);
            // Digits go to the owner of their frequencies, and products to the owner of their polynomial.
            for products in [false, true] {
                let (rows, stride) = if products {
                    (1, step.column_stride)
                } else {
                    (ring.levels, step.row_stride)
                };
                let pieces = |sender: usize| {
                    let (columns_of, vectors_of) = if products {
                        (1 - sender, sender)
                    } else {
                        (sender, 1 - sender)
                    };
                    let columns = share(ring.columns, columns_of);
                    (columns.start * rows..columns.end * rows)
                        .map(move |row| row * stride + vectors_of * half)
                };
                if products {
                    let tiles = cast::<Complex<S>>(key.of_step(ring, index));
                    let tile_len = tiles.len() / step.vectors;
                    for vector in my_vectors.clone() {
                        ahead.advance(KeyPrefetch::MULTIPLY);
                        let factors = step.monomials(
                            vector,
                            &self.exponents[range.clone()],
                            key.update.offset(),
                        );
                        step.multiply(
                            &tiles[vector * tile_len..][..tile_len],
                            factors,
                            spectra,
                            vector,
                        );
                    }
                }
                let message = 2 * index + usize::from(products);
                let mut parcel = outgoing.fill(message);
                for (piece, start) in cast_mut::<Complex<S>>(&mut parcel)
                    .chunks_exact_mut(half)
                    .zip(pieces(side))
                {
                    piece.copy_from_slice(&spectra[start..][..half]);
                }
                outgoing.send(message, parcel);
                let parcel = incoming.receive(message);
                for (piece, start) in cast::<Complex<S>>(&parcel)
                    .chunks_exact(half)
                    .zip(pieces(1 - side))
                {
                    spectra[start..][..half].copy_from_slice(piece);
                }
                incoming.release(message, parcel);
            }
        }
    }
}

impl Ring {
    /// [`Self::rotate`] for one accumulator, with the same result, on this thread and one more.
    pub fn rotate_in_halves(
        &self,
        key: RotationKey,
        exponents: &[u32],
        accumulator: &mut [f64],
        scratch: &mut Scratch,
    ) {
        assert!(exponents.len() == key.ggsws() && accumulator.len() == self.glwe_len());
        let parcel_len = self.columns.div_ceil(2) * self.levels * self.size() / 2;
        let handovers = &[(); 2].map(|()| Handover::new(2, parcel_len));
        let run = |side, polynomials: &mut [f64], spectra: &mut [f64]| {
            let _guard = handovers.each_ref().map(Handover::abandon_on_panic);
            self.backend().run(Half {
                ring: self,
                key,
                exponents,
                side,
                polynomials,
                spectra,
                handovers,
            });
        };
        let helped = std::thread::scope(|scope| {
            let (first, second) =
                accumulator.split_at_mut(share(self.columns, 1).start * self.size());
            let spectra = scratch
                .take(2 * self.spectra_len())
                .split_at_mut(self.spectra_len());
            let helper =
                std::thread::Builder::new().spawn_scoped(scope, move || run(1, second, spectra.1));
            helper.map(|_| run(0, first, spectra.0)).is_ok()
        });
        if !helped {
            self.rotate(key, exponents, accumulator, scratch);
        }
    }
}
