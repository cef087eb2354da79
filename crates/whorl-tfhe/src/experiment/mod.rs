//! Experiments under known keys, which read the noise of each stage so that it can be set beside the model's.

pub mod controls;
pub mod lookups;

use whorl_math::random::{SecretRng, Source};
use whorl_math::torus::Word;

use crate::lwe::Lwe;
use crate::packing::{PackingKey, StoredPackingKey};
use crate::secret::SecretKey;

/// The even moments of errors about zero, so that a bias counts as noise.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Moments {
    count: usize,
    squares: f64,
    fourth_powers: f64,
}

impl Moments {
    /// `error` is on a torus of length 1.
    pub fn add(&mut self, error: f64) {
        self.count += 1;
        self.squares += error.powi(2);
        self.fourth_powers += error.powi(4);
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.squares += other.squares;
        self.fourth_powers += other.fourth_powers;
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn variance(&self) -> f64 {
        self.squares / self.count as f64
    }

    /// 3 for a Gaussian, and more for a heavier tail.
    pub fn kurtosis(&self) -> f64 {
        self.fourth_powers / self.count as f64 / self.variance().powi(2)
    }
}

/// What packing adds to each of `count` wires. `None` for a set whose wires cannot be packed.
pub fn packing(
    secret: &SecretKey,
    count: usize,
    rng: &mut SecretRng,
    threads: usize,
) -> Option<Moments> {
    let set = secret.literal();
    let key = PackingKey::prepare(set, &StoredPackingKey::generate(secret, rng)?);
    let wires: Vec<_> = (0..count)
        .map(|_| noiseless_zero(secret.wire_key(), rng))
        .collect();
    let mut errors = Moments::default();
    for wire in key.pack(&wires, threads).wires() {
        errors.add(secret.phase(&wire).to_fraction());
    }
    Some(errors)
}

fn noiseless_zero(key: &[i8], rng: &mut SecretRng) -> Lwe {
    let mut wire = Lwe::trivial(key.len(), 0);
    rng.fill_uniform(&mut wire.mask);
    wire.body = wire.phase(key).negated();
    wire
}

/// The middle of the step of 1/2N for which a sample from the modulus switch stands.
fn rounded_phase(switched: &Lwe, lwe_key: &[i8], size: usize) -> u32 {
    let step = switched.phase(lwe_key);
    (step << (31 - size.ilog2())).plus(u32::power(size.ilog2() + 2))
}
