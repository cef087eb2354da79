//! One blind rotation on two threads, for when there is nothing else to do.
//!
//! Each thread transforms half of the polynomials and multiplies in half of the frequencies, so it
//! reads half of the key. Between those phases they swap the parts that the other one needs.

use std::ops::Range;

use super::handover::Handover;
use super::multiply::{Monomials, Multiplication};
use super::rotation::{KeyPrefetch, RotationKey, Update};
use super::step::Step;
use super::{Ring, Scratch};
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

/// Where the same half of the frequencies lies in each of some spectra.
struct Pieces {
    spectra: Range<usize>,
    stride: usize,
    frequencies: Range<usize>,
}

impl Pieces {
    /// The digits that `sender` has made and the other side multiplies.
    fn of_digits<S: Simd>(step: Step<S>, sender: usize) -> Self {
        let columns = share(step.ring.columns, sender);
        Self {
            spectra: columns.start * step.ring.levels..columns.end * step.ring.levels,
            stride: step.row_stride,
            frequencies: share(step.vectors, 1 - sender),
        }
    }

    /// The products that `sender` has made and the other side transforms back.
    fn of_products<S: Simd>(step: Step<S>, sender: usize) -> Self {
        Self {
            spectra: share(step.ring.columns, 1 - sender),
            stride: step.column_stride,
            frequencies: share(step.vectors, sender),
        }
    }

    fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        let Range { start, end } = self.frequencies;
        let range = move |spectrum| spectrum * self.stride + start..spectrum * self.stride + end;
        self.spectra.clone().map(range)
    }
}

/// Sends this side's pieces, and puts the other side's in their places. Both arrays are by sender.
#[inline(always)]
fn swap<S: Simd>(
    handovers: &[Handover; 2],
    side: usize,
    message: usize,
    pieces: &[Pieces; 2],
    spectra: &mut [Complex<S>],
) {
    let other = 1 - side;
    let len = pieces[side].frequencies.len();
    let mut parcel = handovers[side].fill(message);
    let places = cast_mut::<Complex<S>>(&mut parcel).chunks_exact_mut(len);
    for (place, range) in places.zip(pieces[side].ranges()) {
        place.copy_from_slice(&spectra[range]);
    }
    handovers[side].send(message, parcel);

    let parcel = handovers[other].receive(message);
    let received = cast::<Complex<S>>(&parcel).chunks_exact(len);
    for (piece, range) in received.zip(pieces[other].ranges()) {
        spectra[range].copy_from_slice(piece);
    }
    handovers[other].release(message, parcel);
}

impl Kernel for Half<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let Self {
            ring,
            key,
            side,
            handovers,
            ..
        } = self;
        let step = Step::new(s, ring);
        let polynomials = cast_mut::<S::V>(self.polynomials);
        let spectra = cast_mut::<Complex<S>>(self.spectra);
        let digits = [0, 1].map(|sender| Pieces::of_digits(step, sender));
        let products = [0, 1].map(|sender| Pieces::of_products(step, sender));
        let half = step.vectors / 2;
        let mut ahead = KeyPrefetch::new(ring, &[], 1, half);
        for index in 0..=key.steps.len() {
            let own = polynomials.chunks_exact_mut(2 * step.vectors);
            for (column, polynomial) in share(ring.columns, side).zip(own) {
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
            ahead = KeyPrefetch::new(ring, &next[share(next.len(), side)], 1, half);
            swap::<S>(handovers, side, 2 * index, &digits, spectra);
            let multiplication = Multiplication {
                step,
                ggsws: key.of_step(ring, index),
                factors: Monomials::new(
                    ring,
                    &self.exponents[range.clone()],
                    0,
                    key.update.offset(),
                ),
                vectors: share(step.vectors, side),
            };
            multiplication.run(spectra, &mut ahead);
            swap::<S>(handovers, side, 2 * index + 1, &products, spectra);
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
