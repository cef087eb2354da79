//! LWE samples on a 32-bit torus.

use whorl_math::random::{MaskRng, SecretRng, Seed, Source};
use whorl_math::torus::Word;
use whorl_params::Literal;
use zeroize::Zeroizing;

/// The least noise that a 32-bit word may carry: two units.
pub(crate) const MIN_LOG2_SIGMA: f64 = -31.0;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lwe {
    pub mask: Vec<u32>,
    pub body: u32,
}

impl Lwe {
    /// A public value in the form of a sample.
    pub fn trivial(dimension: usize, value: u32) -> Self {
        Self {
            mask: vec![0; dimension],
            body: value,
        }
    }

    /// Whether the mask is zero, so that anyone can read the sample.
    pub fn is_trivial(&self) -> bool {
        self.mask.iter().all(|&word| word == 0)
    }

    /// Coefficient `index` of a GLWE sample with these masks, whose body has `body` there.
    pub fn extract(masks: &[u32], size: usize, index: usize, body: u32) -> Self {
        let mut mask = Vec::with_capacity(masks.len());
        for polynomial in masks.chunks_exact(size) {
            let (straight, wrapped) = polynomial.split_at(index + 1);
            mask.extend(straight.iter().rev());
            mask.extend(wrapped.iter().rev().map(|word| word.negated()));
        }
        Self { mask, body }
    }

    /// The mask and then the body, in little-endian words.
    pub fn to_bytes(&self) -> Vec<u8> {
        let words = self.mask.iter().chain([&self.body]);
        words.flat_map(|word| word.to_le_bytes()).collect()
    }

    /// Adds `weight · other`.
    pub fn add_scaled(&mut self, other: &Self, weight: i32) {
        assert_eq!(self.mask.len(), other.mask.len());
        for (sum, &word) in self.mask.iter_mut().zip(&other.mask) {
            *sum = sum.plus(word.times(weight as u32));
        }
        self.body = self.body.plus(other.body.times(weight as u32));
    }

    pub fn phase(&self, key: &[i8]) -> u32 {
        self.body.minus(inner_product(&self.mask, key))
    }
}

pub(crate) fn inner_product(mask: &[u32], key: &[i8]) -> u32 {
    assert_eq!(mask.len(), key.len());
    mask.iter().zip(key).fold(0, |sum, (&word, &coefficient)| {
        sum.plus(word.times(coefficient as u32))
    })
}

/// Fresh samples. The mask of sample `i` is stream `i` of the seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeededLwes {
    pub seed: Seed,
    pub bodies: Vec<u32>,
}

impl SeededLwes {
    pub fn encrypt(key: &[i8], log2_sigma: f64, messages: &[u32], rng: &mut SecretRng) -> Self {
        let (seed, mut noisy) = (rng.seed(), Zeroizing::new(messages.to_vec()));
        rng.add_noise(log2_sigma.max(MIN_LOG2_SIGMA).exp2(), &mut noisy);
        let body = |(index, noisy): (usize, &u32)| {
            noisy.plus(inner_product(&mask(&seed, index, key.len()), key))
        };
        Self {
            seed,
            bodies: noisy.iter().enumerate().map(body).collect(),
        }
    }

    pub fn get(&self, dimension: usize, index: usize) -> Lwe {
        Lwe {
            mask: mask(&self.seed, index, dimension),
            body: self.bodies[index],
        }
    }

    /// Every sample, as a wire of this parameter set.
    pub fn expand(&self, set: &Literal) -> Vec<Lwe> {
        (0..self.bodies.len())
            .map(|index| self.get(set.wire_dimension(), index))
            .collect()
    }
}

fn mask(seed: &Seed, index: usize, dimension: usize) -> Vec<u32> {
    let mut mask = vec![0; dimension];
    MaskRng::new(seed, index as u64).fill_uniform(&mut mask);
    mask
}
