//! Moving ciphertexts from one secret key to another, of which only the public key is known.
//!
//! This is an ordinary key switch, with two differences. The key's samples are public-key encryptions, so they are
//! noisier and their masks have no seed. And a public key has only the working primes, so a fresh ciphertext leaves
//! no prime to scale the switch's noise down by; to keep that noise small, each prime is a digit of its own.

use whorl_math::modular::Term;
use whorl_math::random::SecretRng;

use super::keys::{Sample, SwitchKey};
use super::{Ciphertext, Context, PublicKey, SecretKey, Switcher};
use crate::Error;
use crate::params::chain::PrimeSet;

/// The old secret key, encrypted under the new one.
pub struct Rekey(pub(super) SwitchKey);

impl Rekey {
    pub fn generate(
        context: &Context,
        old: &SecretKey,
        new: &PublicKey,
        rng: &mut SecretRng,
    ) -> Self {
        let ring = &context.ring;
        let samples = ring.chain.working.iter().enumerate().map(|(place, prime)| {
            let mut parts = new.encrypt_coefficients(context, &[], rng);
            // The pad that hides the key must not outlive it.
            let pad =
                zeroize::Zeroizing::new(std::mem::replace(&mut parts[0].limbs[place], ring.zero()));
            let terms = [
                Term::Scaled(&pad, 1.0),
                Term::Scaled(&old.values[prime], 1.0),
            ];
            parts[0].limbs[place] = ring.sum(prime, &terms);
            Sample { seed: None, parts }
        });
        Self::of_samples(context, samples)
    }

    /// There is one sample for each working prime.
    pub(super) fn of_samples(context: &Context, samples: impl IntoIterator<Item = Sample>) -> Self {
        let params = &context.params;
        let primes = params.chain.working;
        let mut digits = Vec::with_capacity(primes.len());
        digits.extend(primes.iter().map(PrimeSet::one).zip(samples));
        Self(SwitchKey {
            digits,
            error: params.noise.fresh(params.plaintext_modulus(), true),
        })
    }

    /// The same slots under the new key.
    pub fn apply(
        &self,
        context: &Context,
        x: &Ciphertext,
        threads: usize,
    ) -> Result<Ciphertext, Error> {
        let switcher = Switcher::new(context, threads);
        let switched = switcher
            .switch_key(&switcher.compact(x), None, &[(&self.0, None)])
            .remove(0);
        let switched = switcher.compact(&switched).into_owned();
        let left = context.capacity(&switched);
        if left < Context::LEAST_CAPACITY {
            return Err(Error::Noise {
                task: "a change of key",
                left,
                needed: Context::LEAST_CAPACITY,
            });
        }
        Ok(switched)
    }
}
