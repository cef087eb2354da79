//! Moving packed wires to another ring key of the same shape, given only that key's public key.
//!
//! The switch key holds each polynomial of the old ring key, times each power of the gadget, encrypted under the new
//! public key. A sample's masks are cut into digits and multiplied by those rows, which takes the old key's part out of
//! the phase. One product moves all N wires of the sample.

use std::collections::HashMap;
use std::sync::Arc;

use whorl_math::parallel;
use whorl_math::polynomial::{ExactProduct, Spectra};
use whorl_math::random::SecretRng;
use whorl_math::simd::Backend;
use whorl_math::torus::{Word, decompose};
use whorl_params::noise::{KeyNoise, digit_moment, rounding_variance};
use whorl_params::{Gadget, Literal};
use zeroize::Zeroizing;

use super::wires::{PackedWire, PackedWires, Place};
use crate::lwe::{Lwe, MIN_LOG2_SIGMA};
use crate::public::{PackedLwes, PublicKey};
use crate::secret::SecretKey;

/// A public key's noise is near 2^-26, so digits must be small, and 24 bits of them leave a rounding error below that of
/// the products. It is part of the stored form.
const GADGET: Gadget = Gadget {
    base_log: 2,
    levels: 12,
};

/// The switch key's rows in Fourier form.
pub struct RingRekey {
    set: Literal,
    exact: ExactProduct,
    /// For each row, its k masks and then its body.
    rows: Vec<Spectra>,
}

impl RingRekey {
    /// The number of messages in the stored form.
    pub fn message_count(set: &Literal) -> usize {
        set.glwe_dimension() * GADGET.levels
    }

    /// The stored form. Both keys have one parameter set.
    pub fn generate(old: &SecretKey, new: &PublicKey, rng: &mut SecretRng) -> PackedLwes {
        let set = old.literal();
        let mut messages = Zeroizing::new(Vec::with_capacity(Self::message_count(set)));
        for polynomial in old.ring_key().chunks_exact(set.polynomial_size) {
            for level in 1..=GADGET.levels as u32 {
                let weight = u32::power(level * GADGET.base_log);
                messages.extend(polynomial.iter().map(|&key| weight.times(key as u32)));
            }
        }
        new.encrypt(set, &messages, rng)
    }

    /// The variance of an encryption under a public key, which is more than one under the secret key has.
    pub fn fresh_variance(set: &Literal) -> f64 {
        let noise = (2.0 * set.glwe_log2_sigma.max(MIN_LOG2_SIGMA)).exp2() + rounding_variance(32);
        (set.glwe_dimension() as f64 / 2.0 + KeyNoise::of(set).ring_norm + 1.0) * noise
    }

    /// The variance that one switch adds to a wire.
    pub fn variance(set: &Literal) -> f64 {
        let key_norm = KeyNoise::of(set).ring_norm;
        let row = Self::fresh_variance(set);
        let products = Self::message_count(set) as f64 * digit_moment(GADGET) * row;
        products + key_norm * rounding_variance(GADGET.base_log * GADGET.levels as u32)
    }

    /// `stored` has [`Self::message_count`] bodies.
    pub fn prepare(set: &Literal, stored: &PackedLwes) -> Self {
        let size = set.polynomial_size;
        let row_count = set.glwe_rank * GADGET.levels;
        let exact = ExactProduct::new::<u32>(size, GADGET.base_log, row_count, Backend::detect());
        let mut rows = Vec::new();
        let masks = stored.masks.chunks_exact(set.glwe_dimension());
        for (masks, body) in masks.zip(stored.bodies.chunks_exact(size)) {
            for polynomial in masks.chunks_exact(size).chain([body]) {
                rows.push(exact.torus_spectra(polynomial));
            }
        }
        Self {
            set: set.clone(),
            exact,
            rows,
        }
    }

    /// The same wires under the new key, in whole 32-bit words. Those that shared a sample still do.
    pub fn switch(&self, packed: &PackedWires, threads: usize) -> PackedWires {
        let size = self.set.polynomial_size;
        let mut samples = Vec::new();
        let mut numbers = HashMap::new();
        for place in packed.wires.iter().filter_map(|wire| wire.place.as_ref()) {
            numbers.entry(place.masks.as_ptr()).or_insert_with(|| {
                samples.push(&place.masks);
                samples.len() - 1
            });
        }
        let switched = parallel::map(threads, &samples, |masks| self.switch_masks(masks));

        let mut wires = packed.wires.clone();
        for wire in &mut wires {
            let Some(place) = &mut wire.place else {
                continue;
            };
            let (masks, body) = &switched[numbers[&place.masks.as_ptr()]];
            let change = body[place.exponent % size];
            wire.body = if place.exponent < size {
                wire.body.plus(change)
            } else {
                wire.body.minus(change)
            };
            place.masks = masks.clone();
        }
        PackedWires::new(&self.set, u32::BITS, wires)
    }

    /// A sample under the new key whose phase is that of these masks, with a body of zero, under the old.
    fn switch_masks(&self, masks: &[u32]) -> (Arc<[u32]>, Vec<u32>) {
        let size = self.set.polynomial_size;
        let mut digit_spectra = Vec::new();
        for polynomial in masks.chunks_exact(size) {
            let mut by_level = vec![vec![0i64; size]; GADGET.levels];
            let mut digits = [0; GADGET.levels];
            for (index, &word) in polynomial.iter().enumerate() {
                // Short words are full of ties, which all round one way. Opposite words get opposite digits here, so
                // that the digits' mean is zero: the rows' noise is much alike from one coefficient to the next.
                let sign = (word as i32).signum();
                decompose(word.times(sign as u32), GADGET.base_log, &mut digits);
                for (level, digit) in by_level.iter_mut().zip(digits) {
                    level[index] = -digit * i64::from(sign);
                }
            }
            digit_spectra.extend(
                by_level
                    .iter()
                    .map(|level| self.exact.integer_spectra(level)),
            );
        }
        let columns = self.set.glwe_rank + 1;
        let mut sample = vec![0u32; columns * size];
        for (column, sum) in sample.chunks_exact_mut(size).enumerate() {
            let rows = self.rows[column..].iter().step_by(columns);
            self.exact.add_products(rows.zip(&digit_spectra), sum);
        }
        let body = sample.split_off(self.set.glwe_dimension());
        (sample.into(), body)
    }
}

impl PackedWires {
    /// Wires under the ring key, each in a sample of its own. It needs no key, and changes no word.
    pub fn unmerged(set: &Literal, wires: &[Lwe]) -> Self {
        let unmerged = |wire: &Lwe| {
            // Extracting the constant term is its own inverse.
            let masks = Lwe::extract(&wire.mask, set.polynomial_size, 0, 0).mask;
            let place = Place {
                masks: masks.into(),
                exponent: 0,
            };
            PackedWire {
                place: (!wire.is_trivial()).then_some(place),
                body: wire.body,
            }
        };
        Self::new(set, u32::BITS, wires.iter().map(unmerged).collect())
    }
}

#[cfg(test)]
mod tests {
    use whorl_math::random::Source;
    use whorl_params::packing::Packing;
    use whorl_params::presets;

    use super::*;
    use crate::packing::{PackingKey, StoredPackingKey};

    #[test]
    fn a_switch_adds_the_modelled_noise_to_merged_and_unmerged_wires() {
        for preset in ["gate", "lut5", "toy"] {
            let set = presets::get(preset).unwrap();
            let mut rng = SecretRng::insecure_for_tests(7);
            let [old, new] = [(); 2].map(|()| SecretKey::generate(&set, &mut rng));
            let public = PublicKey::generate(&new, &mut rng);
            let key = RingRekey::prepare(&set, &RingRekey::generate(&old, &public, &mut rng));

            let mut messages = vec![0; 1000];
            rng.fill_uniform(&mut messages);
            let mut wires = old.encrypt(&messages, &mut rng).expand(&set);
            let mut complement = Lwe::trivial(set.glwe_dimension(), 1 << 30);
            let constant = complement.clone();
            complement.add_scaled(&wires[0], -1);
            wires.extend([complement, constant]);
            let packing = StoredPackingKey::generate(&old, &mut rng).unwrap();
            let merged = PackingKey::prepare(&set, &packing).pack(&wires, 1);
            let unmerged = PackedWires::unmerged(&set, &wires[990..]);
            assert_eq!(unmerged.wires(), wires[990..]);

            let before = PackedWires::concat([&merged, &unmerged]).unwrap();
            let after = key.switch(&before, 2);
            assert!(after.is_public(1001));
            let mut squares = 0.0;
            for (before, after) in before.wires().iter().zip(after.wires()) {
                squares += new
                    .phase(&after)
                    .minus(old.phase(before))
                    .to_fraction()
                    .powi(2);
            }
            // Short words leave the lowest digits empty.
            let levels = Packing::of(&set)
                .unwrap()
                .word_bits
                .div_ceil(GADGET.base_log)
                .min(GADGET.levels as u32);
            let expected = RingRekey::variance(&set) * f64::from(levels) / GADGET.levels as f64;
            // One key's noise may lie well off the average, since half of it has few degrees of freedom.
            let ratio = squares / after.len() as f64 / expected;
            assert!((0.4..2.0).contains(&ratio), "{preset}: {ratio}");
        }
    }
}
