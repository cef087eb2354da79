//! The server key as it is made and stored: bodies, and one seed for all masks.

use whorl_math::parallel;
use whorl_math::random::{MaskRng, SecretRng, Seed};
use whorl_params::Literal;

use crate::ggsw;
use crate::glwe::RingKey;
use crate::rotation::Plan;
use crate::secret::SecretKey;
use crate::switch::Shape;

/// GGSW `i` takes its masks from stream `i` of the seed.
#[derive(Clone, PartialEq, Eq)]
pub struct StoredServerKey {
    pub seed: Seed,
    pub rotation_bodies: Vec<u64>,
    pub switch_bodies: Vec<u32>,
}

fn bodies_per_ggsw(set: &Literal) -> usize {
    (set.glwe_rank + 1) * set.rotation_gadget.levels * set.polynomial_size
}

impl StoredServerKey {
    /// The words in `rotation_bodies` and in `switch_bodies`.
    pub fn lengths(set: &Literal) -> (usize, usize) {
        (
            set.rotation_keys() * bodies_per_ggsw(set),
            Shape::of(set).rows(),
        )
    }

    pub fn generate(secret: &SecretKey, rng: &mut SecretRng, threads: usize) -> Self {
        let (set, seed) = (secret.literal(), rng.seed());
        let key = RingKey::new(secret.ring_key(), set.polynomial_size);
        let messages = Plan::new(set, 1).messages(secret.lwe_key());
        let mut rotation_bodies = vec![0; Self::lengths(set).0];
        let ggsws = rotation_bodies
            .chunks_exact_mut(bodies_per_ggsw(set))
            .enumerate();
        parallel::for_each(
            ggsws.map(|ggsw| (ggsw, rng.split())),
            threads,
            |(): &mut (), ((index, bodies), mut rng)| {
                let masks = MaskRng::new(&seed, index as u64);
                ggsw::encrypt_seeded(
                    &key,
                    messages[index],
                    set.rotation_gadget,
                    set.glwe_log2_sigma,
                    masks,
                    &mut rng,
                    bodies,
                );
            },
        );
        let switch_bodies = Shape::of(set).generate(
            secret.ring_key(),
            secret.lwe_key(),
            set.lwe_log2_sigma,
            &seed,
            rng,
        );
        Self {
            seed,
            rotation_bodies,
            switch_bodies,
        }
    }

    /// Writes one whole GGSW of the rotation key.
    pub(crate) fn expand_ggsw(&self, set: &Literal, index: usize, words: &mut [u64]) {
        let bodies = &self.rotation_bodies[index * bodies_per_ggsw(set)..][..bodies_per_ggsw(set)];
        ggsw::expand(
            bodies,
            set.polynomial_size,
            MaskRng::new(&self.seed, index as u64),
            words,
        );
    }
}
