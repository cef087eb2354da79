//! Public-key encryption in the manner of Lindner and Peikert, on the ring key.
//!
//! The key is k GLWE encryptions of zero. A sender adds them up with fresh binary polynomials as
//! weights and adds fresh noise, which makes one GLWE sample for up to N messages.

use whorl_math::polynomial::ExactProduct;
use whorl_math::random::{MaskRng, SecretRng, Seed, Source};
use whorl_math::simd::Backend;
use whorl_math::torus::Word;
use whorl_params::Literal;
use zeroize::Zeroizing;

use crate::glwe::RingKey;
use crate::lwe::{Lwe, MIN_LOG2_SIGMA};
use crate::secret::SecretKey;

/// Sample `i` takes its masks from stream `i` of the seed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicKey {
    pub seed: Seed,
    /// k·N words.
    pub bodies: Vec<u32>,
}

/// GLWE samples under the ring key, with one body coefficient for each message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackedLwes {
    /// [`Self::masks_len`] words.
    pub masks: Vec<u32>,
    pub bodies: Vec<u32>,
}

fn log2_sigma(set: &Literal) -> f64 {
    set.glwe_log2_sigma.max(MIN_LOG2_SIGMA)
}

fn masks(set: &Literal, seed: &Seed, sample: usize) -> Vec<u32> {
    let mut masks = vec![0; set.glwe_dimension()];
    MaskRng::new(seed, sample as u64).fill_uniform(&mut masks);
    masks
}

impl PublicKey {
    pub fn generate(secret: &SecretKey, rng: &mut SecretRng) -> Self {
        Self::with_seed(secret, rng.seed(), rng)
    }

    /// Keys made with one seed add up to a public key for the sum of their ring keys.
    pub fn with_seed(secret: &SecretKey, seed: Seed, rng: &mut SecretRng) -> Self {
        let set = secret.literal();
        let key = RingKey::new(secret.ring_key(), set.polynomial_size);
        let mut bodies = vec![0; set.glwe_dimension()];
        for (sample, body) in bodies.chunks_exact_mut(set.polynomial_size).enumerate() {
            key.seal(&masks(set, &seed, sample), body, log2_sigma(set), rng);
        }
        Self { seed, bodies }
    }

    pub fn encrypt(&self, set: &Literal, messages: &[u32], rng: &mut SecretRng) -> PackedLwes {
        let (size, rank) = (set.polynomial_size, set.glwe_rank);
        let exact = ExactProduct::new::<u32>(size, 0, rank, Backend::detect());
        let mut key = Vec::new();
        for (sample, body) in self.bodies.chunks_exact(size).enumerate() {
            let masks = masks(set, &self.seed, sample);
            key.extend(
                masks
                    .chunks_exact(size)
                    .chain([body])
                    .map(|polynomial| exact.torus_spectra(polynomial)),
            );
        }
        let mut packed = PackedLwes {
            masks: Vec::new(),
            bodies: Vec::new(),
        };
        for messages in messages.chunks(size) {
            let weights = Zeroizing::new((0..rank * size).map(|_| rng.bit()).collect::<Vec<_>>());
            let weights: Vec<_> = weights
                .chunks_exact(size)
                .map(|weight| exact.integer_spectra(weight))
                .collect();
            let mut sample = vec![0u32; (rank + 1) * size];
            rng.add_noise(log2_sigma(set).exp2(), &mut sample);
            for (column, sum) in sample.chunks_exact_mut(size).enumerate() {
                exact.add_products(key[column..].iter().step_by(rank + 1).zip(&weights), sum);
            }
            let (masks, pad) = sample.split_at_mut(rank * size);
            packed.masks.extend_from_slice(masks);
            packed.bodies.extend(
                pad.iter()
                    .zip(messages)
                    .map(|(pad, &message)| pad.plus(message)),
            );
            zeroize::Zeroize::zeroize(pad);
        }
        packed
    }
}

impl PackedLwes {
    pub fn masks_len(set: &Literal, messages: usize) -> usize {
        messages.div_ceil(set.polynomial_size) * set.glwe_dimension()
    }

    /// One message as a sample under the ring key.
    pub fn extract(&self, set: &Literal, index: usize) -> Lwe {
        let (size, dimension) = (set.polynomial_size, set.glwe_dimension());
        Lwe::extract(
            &self.masks[index / size * dimension..][..dimension],
            size,
            index % size,
            self.bodies[index],
        )
    }

    /// Every message with its noise.
    pub fn phases(&self, secret: &SecretKey) -> Vec<u32> {
        (0..self.bodies.len())
            .map(|index| {
                self.extract(secret.literal(), index)
                    .phase(secret.ring_key())
            })
            .collect()
    }
}
