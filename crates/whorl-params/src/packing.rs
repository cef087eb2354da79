//! Packed results: up to N wires in one ring sample, with short words.
//!
//! Automorphisms of the set's own ring merge the wires, so a packed wire is under the ordinary ring key. The noise that
//! packing adds fits between the set's own failure bound and the policy's, so an unpacked wire counts as any other.

use crate::noise::{KeyNoise, RingNoise, allowed_variance, rounding_variance};
use crate::security::LOG2_FAILURE;
use crate::{Gadget, Literal, Noise, Order};

/// The rounding errors of one sample's wires all come from the same masks, so a sum of them may have more than the sum
/// of their variances. The factor is at most the peak of the centred key's power spectrum over its mean, which is about
/// 3 under `gate`, and above 8 for fewer than one key in 10,000. Averaged over keys it is 4/3 at most.
const CORRELATION: f64 = 8.0;

/// The most that packing may add to a wire, as a share of its variance, however much room the set has.
const MAX_SHARE: f64 = 0.01;

/// Past this the FFT's error outgrows what a longer digit saves in rounding.
const MAX_BASE_LOG: u32 = 17;

/// How the wires of one parameter set are packed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packing {
    /// The gadget of the automorphism keys. It is part of their stored form.
    pub gadget: Gadget,
    /// The bits that are kept of each word of a packed sample.
    pub word_bits: u32,
    /// The most that the automorphisms add to a wire.
    pub merging_variance: f64,
    /// What the rounding to `word_bits` adds to a wire.
    pub rounding_variance: f64,
    /// The bodies of the automorphism keys.
    pub key_words: usize,
}

impl Packing {
    /// `None` for a set whose wires are not under one user's ring key, or whose failure bound has no room.
    pub fn of(set: &Literal) -> Option<Self> {
        if set.parties > 1 || set.order != Order::SwitchThenRotate {
            return None;
        }
        // With two digits of a third of the noise's depth, the rows' noise and the rounding are about equal.
        let base_log = (-set.glwe_log2_sigma / 3.0).round() as u32;
        let gadget = Gadget::new(base_log.min(MAX_BASE_LOG), 2);
        let keys = KeyNoise::of(set);
        let ring = RingNoise {
            size: set.polynomial_size,
            row: keys.rotation_row,
            norm: keys.ring_norm,
        };
        let steps = set.polynomial_size.ilog2() as usize;
        // A step works on half the difference of two samples, so the first of its two digits has half the usual moment.
        let step = 0.75 * ring.product(set.glwe_rank, gadget)
            + ring.norm * rounding_variance(gadget.bits());
        let merging_variance = steps as f64 * step;

        // The bodies absorb the share of the masks' rounding that the key's mean accounts for.
        let shared_spread = if set.key_switch.shared {
            keys.lwe_spread
        } else {
            0.0
        };
        let rounding =
            |bits| (1.0 + shared_spread + keys.switched_spread) * rounding_variance(bits);
        let room = Self::allowance(set) / CORRELATION - merging_variance;
        let word_bits = (8..=32).find(|&bits| rounding(bits) <= room)?;
        Some(Self {
            gadget,
            word_bits,
            merging_variance,
            rounding_variance: rounding(word_bits),
            key_words: steps * gadget.levels * set.glwe_dimension(),
        })
    }

    /// The variance that every wire may gain before a sum at the planner's limit fails more often than the policy allows.
    pub fn allowance(set: &Literal) -> f64 {
        let noise = Noise::of(set);
        let planned = noise.at_rotation(set.max_squared_weight);
        let slack = allowed_variance(set.table_bits, LOG2_FAILURE) / planned - 1.0;
        noise.wire * slack.min(MAX_SHARE)
    }

    /// The variance that packing adds to one wire.
    pub fn variance(&self) -> f64 {
        self.merging_variance + self.rounding_variance
    }

    /// The automorphism keys in a file, without their seed.
    pub fn stored_bytes(&self) -> u64 {
        (self.key_words * size_of::<u64>()) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::noise::{HEADROOM, log2_tail, margin};
    use crate::presets;

    #[test]
    fn packed_wires_keep_the_failure_bound_at_the_largest_weight() {
        let mut packing_sets = Vec::new();
        for preset in presets::all() {
            let set = preset.params;
            let Some(packing) = Packing::of(&set) else {
                continue;
            };
            let weight = set.max_squared_weight;
            let added = weight as f64 * CORRELATION * packing.variance();
            let sigma = (HEADROOM * (set.noise().at_rotation(weight) + added)).sqrt();
            assert!(log2_tail(margin(set.table_bits) / sigma) <= -128.0);
            packing_sets.push(set.name.clone());
        }
        for name in ["gate", "lut4", "lut5", "toy", "toy-lut5"] {
            assert!(packing_sets.iter().any(|set| set == name), "{name}");
        }
    }

    #[test]
    fn the_default_keeps_17_bits_a_word() {
        let packing = Packing::of(&presets::get("gate").unwrap()).unwrap();
        assert_eq!(
            (packing.word_bits, packing.gadget),
            (17, Gadget::new(12, 2))
        );
    }
}
