//! Z[X]/Φ_m in residue form: an element is its values at the roots of unity modulo each of some primes.

use whorl_math::modular::{Cyclotomic, Modulus, Term, Transform, sum_terms, whole_multiples};
use whorl_math::parallel;
use whorl_math::random::{MaskRng, Seed, Source};
use whorl_math::simd::{Backend, Buffer, keep_freed_buffers};
use zeroize::{Zeroize, Zeroizing};

use super::reorder::Reorder;
use crate::params::chain::{Chain, PrimeSet};

/// From here on a ring's elements are worth threads, and faulting their pages in takes real time.
pub const LARGE_DEGREE: usize = 4096;

/// An element's values modulo one prime.
pub type Limb = Buffer;

#[derive(Clone)]
pub struct Poly {
    pub primes: PrimeSet,
    pub limbs: Vec<Limb>,
}

impl Poly {
    pub fn build(primes: PrimeSet, threads: usize, limb: impl Fn(usize) -> Limb + Sync) -> Self {
        Self {
            primes,
            limbs: parallel::map(threads, &primes.iter().collect::<Vec<_>>(), |&prime| {
                limb(prime)
            }),
        }
    }

    /// Several elements at once, so that their limbs can share what is in the cache.
    pub fn build_many(
        primes: PrimeSet,
        threads: usize,
        limbs: impl Fn(usize) -> Vec<Limb> + Sync,
    ) -> Vec<Self> {
        let mut polys = Vec::new();
        for limbs in parallel::map(threads, &primes.iter().collect::<Vec<_>>(), |&prime| {
            limbs(prime)
        }) {
            polys.resize_with(limbs.len(), || Self {
                primes,
                limbs: Vec::new(),
            });
            polys
                .iter_mut()
                .zip(limbs)
                .for_each(|(poly, limb): (&mut Self, _)| poly.limbs.push(limb));
        }
        polys
    }

    /// The values modulo `prime`, if it is one of this element's.
    pub fn get(&self, prime: usize) -> Option<&[f64]> {
        self.primes
            .contains(prime)
            .then(|| &*self.limbs[(self.primes & PrimeSet((1 << prime) - 1)).len()])
    }
}

impl std::ops::Index<usize> for Poly {
    type Output = [f64];

    fn index(&self, prime: usize) -> &[f64] {
        self.get(prime).expect("the element lives on this prime")
    }
}

impl Zeroize for Poly {
    fn zeroize(&mut self) {
        self.limbs.iter_mut().for_each(Zeroize::zeroize);
    }
}

pub struct Ring {
    pub shape: Cyclotomic,
    pub chain: Chain,
    pub backend: Backend,
    transforms: Vec<Transform>,
    /// The values of the constant 1.
    pub ones: Limb,
    /// To and from [`Cyclotomic::natural_order`], in which values are stored.
    pub to_natural: Reorder,
    pub from_natural: Reorder,
}

impl Ring {
    pub fn new(factors: &[u64], chain: &Chain, backend: Backend) -> Self {
        let shape = Cyclotomic::new(factors);
        let transforms = chain
            .primes
            .iter()
            .map(|&prime| Transform::new(&shape, prime, backend))
            .collect();
        let mut ones = Limb::zeroed(shape.padded_len());
        ones[..shape.degree()].fill(1.0);
        let order: Vec<_> = shape.natural_order().map(|at| at as u32).collect();
        if shape.degree() >= LARGE_DEGREE {
            keep_freed_buffers();
        }
        Self {
            to_natural: Reorder::new(&order),
            from_natural: Reorder::inverse_of(&order),
            shape,
            chain: chain.clone(),
            backend,
            transforms,
            ones,
        }
    }

    pub fn zero(&self) -> Limb {
        Limb::zeroed(self.shape.padded_len())
    }

    pub fn sum_modulo(&self, modulus: Modulus, terms: &[Term]) -> Limb {
        let mut sum = self.zero();
        sum_terms(self.backend, modulus, &mut sum, terms);
        sum
    }

    pub fn sum(&self, prime: usize, terms: &[Term]) -> Limb {
        self.sum_modulo(self.chain.primes[prime], terms)
    }

    /// The values modulo `prime` of `scale` times an element with small coefficients.
    pub fn evaluate_at(&self, prime: usize, coefficients: &[f64], scale: u64) -> Limb {
        let mut padded = self.zero();
        padded[..coefficients.len()].copy_from_slice(coefficients);
        let mut limb = self.sum(
            prime,
            &[Term::Scaled(&padded, self.chain.primes[prime].float(scale))],
        );
        self.transforms[prime].forward(&mut limb);
        padded.zeroize();
        limb
    }

    pub fn evaluate(&self, coefficients: &[f64], primes: PrimeSet, threads: usize) -> Poly {
        Poly::build(primes, threads, |prime| {
            self.evaluate_at(prime, coefficients, 1)
        })
    }

    /// The uniform element that a seed stands for. Stored keys depend on it.
    pub fn uniform(&self, seed: &Seed, primes: PrimeSet, threads: usize) -> Poly {
        Poly::build(primes, threads, |prime| {
            let q = self.chain.primes[prime].get();
            let mut rng = MaskRng::new(seed, prime as u64);
            // A mask is public, but wiping it lets a test show that nothing freed depends on the generator.
            let mut values = Zeroizing::new(self.zero());
            let mut left = &mut values[..self.shape.degree()];
            let mut words = [0u64; 128];
            while !left.is_empty() {
                rng.fill_uniform(&mut words);
                let draws = words.iter().map(|word| word >> q.leading_zeros());
                let mut filled = 0;
                for (value, draw) in left.iter_mut().zip(draws.filter(|&draw| draw < q)) {
                    *value = (draw as i64 - (q / 2) as i64) as f64;
                    filled += 1;
                }
                left = &mut left[filled..];
            }
            self.from_natural.apply(&values)
        })
    }

    /// Applies the positions that [`Cyclotomic::automorphism`] gives.
    pub fn permute(&self, limb: &[f64], sources: &[u32]) -> Limb {
        let mut permuted = self.zero();
        for (value, &source) in permuted.iter_mut().zip(sources) {
            *value = limb[source as usize];
        }
        permuted
    }

    /// The centred integer coefficients of `scale`·`poly` modulo the product of `primes`.
    pub fn lift(
        &self,
        poly: &Poly,
        primes: PrimeSet,
        threads: usize,
        scale: impl Fn(Modulus) -> u64 + Sync,
    ) -> Lift<'_> {
        let shares = Poly::build(primes, threads, |prime| {
            let q = self.chain.primes[prime];
            let factor = q.divide(
                scale(q),
                self.chain.product(primes - PrimeSet::one(prime), q),
            );
            let mut limb = self.sum(prime, &[Term::Scaled(&poly[prime], q.float(factor))]);
            self.transforms[prime].inverse(&mut limb);
            limb
        });
        let overflow = (primes.len() > 1).then(|| {
            let mut overflow = self.zero();
            let residues: Vec<_> = primes
                .iter()
                .map(|prime| (&shares[prime], self.chain.primes[prime]))
                .collect();
            whole_multiples(self.backend, &mut overflow, &residues);
            overflow
        });
        Lift {
            ring: self,
            shares,
            overflow,
        }
    }
}

/// Integer coefficients as Σ share·(Q/q) − overflow·Q, ready to be reduced modulo anything.
pub struct Lift<'a> {
    ring: &'a Ring,
    shares: Poly,
    overflow: Option<Limb>,
}

impl Lift<'_> {
    /// The coefficients times `scale`, modulo `modulus`.
    pub fn coefficients(&self, modulus: Modulus, scale: u64) -> Limb {
        let primes = self.shares.primes;
        let weight = |set: PrimeSet| {
            modulus.float(modulus.mul(self.ring.chain.product(set, modulus), scale))
        };
        let shares = primes
            .iter()
            .map(|prime| Term::Scaled(&self.shares[prime], weight(primes - PrimeSet::one(prime))));
        let overflow = self
            .overflow
            .iter()
            .map(|overflow| Term::Scaled(overflow, -weight(primes)));
        self.ring
            .sum_modulo(modulus, &shares.chain(overflow).collect::<Vec<_>>())
    }

    /// The values times `scale`, modulo one of the ring's primes.
    pub fn values(&self, prime: usize, scale: u64) -> Limb {
        let mut limb = self.coefficients(self.ring.chain.primes[prime], scale);
        self.ring.transforms[prime].forward(&mut limb);
        limb
    }
}

impl Zeroize for Lift<'_> {
    fn zeroize(&mut self) {
        self.shares.zeroize();
        self.overflow.iter_mut().for_each(Zeroize::zeroize);
    }
}
