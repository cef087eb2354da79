//! The two-thread rotation of Zhou et al.: one thread adds each step's GGSWs into a key bundle,
//! which depends on the exponents alone, while the other multiplies the accumulator by it.

use super::handover::Handover;
use super::multiply::{Factors, Monomials, Multiplication, NoFactors};
use super::rotation::{RotationKey, Update};
use super::step::Step;
use super::{Ring, Scratch};
use crate::fft::passes::NoPrefetch;
use crate::simd::complex::{Complex, ComplexOps};
use crate::simd::{Kernel, Simd, cast, cast_mut};

/// How many bundles the builder may be ahead.
const QUEUE: usize = 3;

struct Build<'a> {
    ring: &'a Ring,
    key: RotationKey<'a>,
    exponents: &'a [u32],
    bundles: &'a Handover,
}

impl Kernel for Build<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let Self { ring, key, .. } = self;
        let entries = ring.rows() * ring.columns;
        for (index, range) in key.steps.iter().enumerate() {
            let mut bundle = self.bundles.fill(index);
            let factors =
                Monomials::<S>::new(ring, &self.exponents[range.clone()], 0, key.update.offset());
            let tiles =
                cast::<Complex<S>>(key.of_step(ring, index)).chunks_exact(range.len() * entries);
            let sums = cast_mut::<Complex<S>>(&mut bundle).chunks_exact_mut(entries);
            for (vector, (sums, tile)) in sums.zip(tiles).enumerate() {
                for (addend, ggsw) in tile.chunks_exact(entries).enumerate() {
                    let Some(factor) = factors.of(s, 0, vector, addend) else {
                        continue;
                    };
                    for (sum, &entry) in sums.iter_mut().zip(ggsw) {
                        *sum = if addend == 0 {
                            s.c_mul(entry, factor)
                        } else {
                            s.c_mul_add(entry, factor, *sum)
                        };
                    }
                }
            }
            self.bundles.send(index, bundle);
        }
    }
}

struct Accumulate<'a> {
    ring: &'a Ring,
    key: RotationKey<'a>,
    bundles: &'a Handover,
    accumulator: &'a mut [f64],
    spectra: &'a mut [f64],
}

impl Kernel for Accumulate<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let step = Step::new(s, self.ring);
        let polynomials = cast_mut::<S::V>(self.accumulator);
        let spectra = cast_mut::<Complex<S>>(self.spectra);
        for index in 0..self.key.steps.len() {
            for (polynomial, rows) in polynomials
                .chunks_exact(2 * step.vectors)
                .zip(spectra.chunks_exact_mut(step.column_stride))
            {
                step.decompose(polynomial, rows, &mut NoPrefetch);
            }
            let bundle = self.bundles.receive(index);
            let multiplication = Multiplication {
                step,
                ggsws: &bundle,
                factors: NoFactors,
                vectors: 0..step.vectors,
            };
            multiplication.run(spectra, &mut NoPrefetch);
            self.bundles.release(index, bundle);
            for (polynomial, rows) in polynomials
                .chunks_exact_mut(2 * step.vectors)
                .zip(spectra.chunks_exact_mut(step.column_stride))
            {
                step.recompose(
                    rows,
                    self.key.update == Update::Add,
                    polynomial,
                    &mut NoPrefetch,
                );
            }
        }
    }
}

impl Ring {
    /// [`Self::rotate`] for one accumulator, with the key bundles built on a second thread.
    pub fn rotate_with_bundles(
        &self,
        key: RotationKey,
        exponents: &[u32],
        accumulator: &mut [f64],
        scratch: &mut Scratch,
    ) {
        assert!(exponents.len() == key.ggsws() && accumulator.len() == self.glwe_len());
        let bundles = &Handover::new(QUEUE, self.ggsw_len());
        std::thread::scope(|scope| {
            let _guard = bundles.abandon_on_panic();
            let builder = std::thread::Builder::new().spawn_scoped(scope, || {
                let _guard = bundles.abandon_on_panic();
                self.backend().run(Build {
                    ring: self,
                    key,
                    exponents,
                    bundles,
                });
            });
            if builder.is_err() {
                return self.rotate(key, exponents, accumulator, scratch);
            }
            let spectra = scratch.take(self.spectra_len());
            self.backend().run(Accumulate {
                ring: self,
                key,
                bundles,
                accumulator,
                spectra,
            });
        });
    }
}
