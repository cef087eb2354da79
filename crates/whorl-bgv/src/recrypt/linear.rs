//! The linear maps between a plaintext's coefficients and its slots.
//!
//! The ring is a tensor product, so the maps go one factor at a time, each as Σ constant·automorphism.
//! All constants lie in the inner factor's small ring: along an outer prime the basis is normal, so the
//! map commutes with the automorphisms and is a circulant. That keeps them short, and of small norm.

use std::borrow::Cow;

use whorl_math::modular::{Modulus, Term, sum_terms};
use whorl_math::parallel;

use crate::algebra::dft::{log2_norm, multiples};
use crate::algebra::galois::Element;
use crate::algebra::ring::{Limb, Poly, Ring};
use crate::algebra::slots::centred;
use crate::params::chain::PrimeSet;
use crate::params::hypercube::grid;
use crate::params::noise::log_sum;
use crate::params::stages::{Shape, period, shapes};
use crate::scheme::pair;
use crate::{Ciphertext, Context, Evaluator};

/// An element of the inner ring, modulo X^n − 1 and the widest plaintext modulus.
type Cyclic = Vec<u32>;

/// One period of an inner element's values, modulo every prime.
pub struct Constant {
    values: Poly,
    log2_norm: f64,
}

/// Σ constant·automorphism over a grid, each constant moved back by its giant step.
pub struct Stage {
    shape: Shape,
    constants: Vec<Constant>,
}

/// Works out constants, in the clear.
pub struct Builder<'a> {
    context: &'a Context,
    inner: Ring,
    thin: bool,
    threads: usize,
}

impl<'a> Builder<'a> {
    pub fn new(context: &'a Context, thin: bool, threads: usize) -> Self {
        let inner = Ring::new(
            &[context.params.hypercube.inner],
            &context.ring.chain,
            context.ring.backend,
        );
        Self {
            context,
            inner,
            thin,
            threads,
        }
    }

    fn len(&self) -> usize {
        self.inner.shape.index() as usize
    }

    /// Prepares the image of `cyclic` under X → X^unit, for plaintexts modulo `t`.
    fn constant(&self, cyclic: &[u32], unit: u64, t: u64) -> Constant {
        let shape = &self.inner.shape;
        let period = period(&self.context.params.hypercube);
        let backwards = Modulus::new(shape.index()).invert(unit) as usize;
        let coefficients = centred(
            shape,
            multiples(backwards, self.len())
                .take(self.len())
                .map(|at| cyclic[at]),
            t,
        );
        let values = Poly::build(self.inner.chain.all, 1, |prime| {
            let once = self.inner.evaluate_at(prime, &coefficients, 1);
            let mut repeated = Limb::zeroed(period);
            for chunk in repeated.chunks_mut(shape.degree()) {
                chunk.copy_from_slice(&once[..shape.degree()]);
            }
            repeated
        });
        Constant {
            values,
            log2_norm: log2_norm(shape, &coefficients),
        }
    }

    fn in_every_slot(&self, value: &Element) -> Cyclic {
        self.context.encoder.encode_inner(std::iter::repeat(value))
    }

    fn stage(&self, shape: &Shape, t: u64, constant_of: impl Fn(u64) -> Cyclic + Sync) -> Stage {
        let m = self.context.params.hypercube.index;
        let babies = grid(m, [shape.baby]);
        let with_babies = |giant| babies.iter().map(move |&baby| (giant, baby));
        let steps: Vec<_> = grid(m, shape.giants.iter().copied())
            .into_iter()
            .flat_map(with_babies)
            .collect();
        let constant = |&(giant, baby): &(u64, u64)| {
            self.constant(&constant_of(m.mul(giant, baby)), m.invert(giant), t)
        };
        Stage {
            shape: shape.clone(),
            constants: parallel::map(self.threads, &steps, constant),
        }
    }

    /// Any linear map L of the inner ring is Σ c_g·σ_g, with c_g = Σ_j L(X^j)·X^(−gj) / n.
    fn inner_stage(&self, shape: &Shape, t: u64, map: impl Fn(Cyclic) -> Cyclic + Sync) -> Stage {
        let n = self.len();
        let galois = &self.context.encoder.galois;
        let image = |&j: &usize| map((0..n).map(|at| u32::from(at == j)).collect());
        let images = parallel::map(self.threads, &(0..n).collect::<Vec<_>>(), image);
        let reciprocal = galois.modulus.invert(n as u64) as u32;
        self.stage(shape, t, |unit| {
            let mut sums = vec![0; n];
            for (image, shift) in images.iter().zip(multiples(unit as usize, n)) {
                galois.accumulate(&mut sums, reciprocal, &image[shift..]);
                galois.accumulate(&mut sums[n - shift..], reciprocal, &image[..shift]);
            }
            galois.finish(&sums)
        })
    }

    /// The stages along the outer primes ℓ, given the constant for ℓ and the powers of a root of order ℓ.
    fn outer_stages(
        &self,
        t: u64,
        value: impl Fn(Modulus, u64, &dyn Fn(u64) -> Element) -> Element + Sync,
    ) -> Vec<Stage> {
        let hypercube = &self.context.params.hypercube;
        let roots = &self.context.encoder.outer_roots;
        let stage = |(shape, &prime): (&Shape, &u64)| {
            let root =
                |power: u64| roots[roots.len() / prime as usize * (power % prime) as usize].clone();
            self.stage(shape, t, |unit| {
                self.in_every_slot(&value(Modulus::new(prime), unit, &root))
            })
        };
        shapes(hypercube, self.thin)[1..]
            .iter()
            .zip(&hypercube.outer)
            .map(stage)
            .collect()
    }

    /// How many coefficients a slot carries.
    fn width(&self) -> usize {
        if self.thin {
            1
        } else {
            self.context.params.slot_degree()
        }
    }

    /// The inner stage, then the outer ones. The thin inner stage must be followed by the trace.
    pub fn coefficients_to_slots(&self) -> Vec<Stage> {
        let Context {
            params, encoder, ..
        } = self.context;
        let galois = &self.context.encoder.galois;
        let t = galois.modulus.get();
        let inner = self.inner_stage(&shapes(&params.hypercube, self.thin)[0], t, |cyclic| {
            let coefficients = centred(&self.inner.shape, cyclic, t);
            let slot = |chunk: &[f64]| {
                chunk
                    .iter()
                    .map(|&c| galois.modulus.reduce(c as i64) as u32)
                    .collect()
            };
            encoder.encode_inner(
                &coefficients
                    .chunks(self.width())
                    .map(slot)
                    .collect::<Vec<Element>>(),
            )
        });
        // These are the coefficients of the idempotent that belongs to the root.
        let outer = self.outer_stages(t, |prime, unit, root| {
            galois.less_one(
                &root(prime.sub(0, unit)),
                galois.modulus.invert(prime.get()),
            )
        });
        [inner].into_iter().chain(outer).collect()
    }

    /// The outer stages, then the inner one.
    pub fn slots_to_coefficients(&self) -> Vec<Stage> {
        let Context {
            params, encoder, ..
        } = self.context;
        let t = params.plaintext_modulus();
        let mut stages = self.outer_stages(t, |prime, unit, root| root(prime.invert(unit)));
        stages.push(
            self.inner_stage(&shapes(&params.hypercube, self.thin)[0], t, |cyclic| {
                let slots = encoder.decode_inner(&cyclic);
                // Integer slots are their own conjugates, so the thin map may leave out this trace's automorphisms.
                let traces = || slots.iter().map(|slot| encoder.trace(slot)).collect();
                self.inner
                    .shape
                    .spread(&if self.thin { traces() } else { slots.concat() })
            }),
        );
        stages
    }

    /// Coordinate i of a slot x is Tr(θ_i·x), for the dual basis θ: row i holds the conjugates of θ_i.
    pub fn unpacking(&self) -> Vec<Constant> {
        let params = &self.context.params;
        let encoder = &self.context.encoder;
        let galois = &encoder.galois;
        let roots = &encoder.inner_roots;
        let t = encoder.galois.modulus;
        let row = |&i: &usize| {
            let mut sums = vec![0; galois.degree()];
            for (root, opposite) in roots.iter().zip(multiples(roots.len() - 1, roots.len())) {
                galois.accumulate(
                    &mut sums,
                    t.divide(root[i].into(), roots.len() as u64) as u32,
                    &roots[opposite],
                );
            }
            let dual = self.in_every_slot(&galois.finish(&sums));
            let conjugates = params
                .hypercube
                .index
                .powers(params.literal().p)
                .take(galois.degree());
            conjugates
                .map(|unit| self.constant(&dual, unit, t.get()))
                .collect::<Vec<_>>()
        };
        parallel::map(self.threads, &(0..galois.degree()).collect::<Vec<_>>(), row)
            .into_iter()
            .flatten()
            .collect()
    }

    /// 1, Y, Y², ... in every slot.
    pub fn repacking(&self) -> Vec<Constant> {
        let galois = &self.context.encoder.galois;
        let t = self.context.params.plaintext_modulus();
        (0..galois.degree())
            .map(|i| self.constant(&self.in_every_slot(&galois.monomial(i)), 1, t))
            .collect()
    }
}

impl Evaluator<'_> {
    /// Multiplies a vector of ciphertexts by a matrix of constants, given row by row.
    pub(super) fn mix(&self, inputs: Vec<Ciphertext>, matrix: &[Constant]) -> Vec<Ciphertext> {
        let ring = &self.context.ring;
        let t = inputs[0].modulus;
        let primes = inputs
            .iter()
            .fold(PrimeSet::default(), |all, x| all | x.primes());
        let factor = t.mul(
            inputs[0].factor,
            ring.chain.product(primes - inputs[0].primes(), t),
        );
        let align = |x: Ciphertext| match (x.primes(), x.factor) == (primes, factor) {
            true => x,
            false => self.combine(&[(1, &x)], 0, t, Some((primes, factor))),
        };
        let inputs: Vec<_> = inputs.into_iter().map(align).collect();
        let rows = matrix.chunks(inputs.len());
        let period = matrix[0].values.limbs[0].len();
        let parts =
            Poly::build_many(primes, self.threads, |prime| {
                let mut limbs: Vec<_> = (0..2 * rows.len()).map(|_| ring.zero()).collect();
                let constants: Vec<_> = matrix
                    .iter()
                    .map(|constant| &constant.values[prime])
                    .collect();
                let columns = [0, 1].map(|part| {
                    inputs
                        .iter()
                        .map(|x| &x.parts[part][prime])
                        .collect::<Vec<_>>()
                });
                let mut terms = Vec::new();
                // One period of every input stays in the cache while all rows use it.
                for start in (0..ring.shape.padded_len()).step_by(period) {
                    let range = start..ring.shape.padded_len().min(start + period);
                    for (index, limb) in limbs.iter_mut().enumerate() {
                        let pairs = columns[index % 2]
                            .iter()
                            .zip(&constants[index / 2 * inputs.len()..]);
                        terms.clear();
                        terms.extend(pairs.map(|(values, constant)| {
                            Term::Product(&values[range.clone()], constant)
                        }));
                        sum_terms(
                            ring.backend,
                            ring.chain.primes[prime],
                            &mut limb[range.clone()],
                            &terms,
                        );
                    }
                }
                limbs
            });
        // One bound for all rows keeps them on the same primes, and so with the same factor, from here on.
        let row_noise = |row: &[Constant]| {
            log_sum(
                row.iter()
                    .zip(&inputs)
                    .map(|(constant, x)| constant.log2_norm + x.noise),
            )
        };
        let noise = rows.clone().map(row_noise).fold(0.0, f64::max);
        let mut parts = parts.into_iter();
        rows.map(|_| Ciphertext {
            parts: pair(parts.by_ref().take(2).collect()),
            modulus: t,
            factor,
            noise,
        })
        .collect()
    }

    /// Baby steps, the matrix of constants, and then Horner's rule along each giant step.
    pub(super) fn apply(&self, x: Ciphertext, Stage { shape, constants }: &Stage) -> Ciphertext {
        let compacted = match self.switcher().compact(&x) {
            Cow::Owned(compacted) => compacted,
            Cow::Borrowed(_) => x,
        };
        let mut sums = self.mix(self.orbit(compacted, shape.baby.0, shape.baby.1), constants);
        for &(giant, len) in shape.giants.iter().rev() {
            let step = |sum: Ciphertext, next: Ciphertext| {
                self.weighted_sum(&[(1, &self.automorphism(&sum, giant)), (1, &next)], 0)
            };
            let mut rest = sums.into_iter();
            sums = std::iter::from_fn(|| {
                rest.by_ref()
                    .take(len)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .rev()
                    .reduce(step)
            })
            .collect();
        }
        sums.remove(0)
    }
}
