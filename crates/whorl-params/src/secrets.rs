//! The secrets of a set that bootstraps, as the security policy judges them.

use crate::Params;
use crate::control::ControlSet;
use crate::multikey::Decryption;
use crate::security::{Estimator, Key, MAX_BLOCK_LENGTH, RING_WORD_BITS, Security, WIRE_WORD_BITS};

impl Estimator {
    /// The verdict on a set that bootstraps, under one key or under many.
    pub fn assess(&self, set: &Params) -> Security {
        let mut secrets = vec![
            (Security::LWE_KEY, Key::lwe(set), set.key_switch.word_bits),
            (Security::RING_KEY, Key::ring(set), RING_WORD_BITS),
            (
                Security::PUBLIC_KEY_WEIGHTS,
                Key::public_key_weights(set),
                WIRE_WORD_BITS,
            ),
        ];
        if let Some(controls) = ControlSet::of(set) {
            // The planner holds circuit bootstraps to the set's own failure bound.
            secrets.push((
                "control key",
                Key::plain(controls.problem()),
                RING_WORD_BITS,
            ));
        }
        if set.parties > 1 {
            // A party's wide key, and each temporary key of an opening.
            let word_bits = 8 * Decryption::SENT_BYTES as u32;
            secrets.push((
                "joint decryption key",
                Key::plain(Decryption::PROBLEM),
                word_bits,
            ));
        }
        let mut security = Security::default();
        for (name, key, word_bits) in secrets {
            security.judge_on_torus(self, name, &key, word_bits);
        }
        if set.rotation.block_length() > MAX_BLOCK_LENGTH {
            let shortfall = format!("blocks are longer than {MAX_BLOCK_LENGTH}");
            security.shortfalls.push(shortfall);
        }
        security.judge_failure("a bootstrap", set.log2_failure());
        security
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::security::{Problem, Secret};
    use crate::{Gadget, KeySwitch, Literal, Order, RingSecret, Rotation, presets};

    /// A set whose ring has just enough noise for a uniform ternary key, and too little for a binary one.
    fn with_ring_secret(ring_secret: RingSecret) -> Security {
        let set = Literal {
            name: "signs".into(),
            lwe_dimension: 692,
            lwe_log2_sigma: -14.45,
            glwe_rank: 1,
            polynomial_size: 1024,
            glwe_log2_sigma: -24.0,
            ring_secret,
            rotation: Rotation::Classic,
            rotation_gadget: Gadget {
                base_log: 3,
                levels: 6,
            },
            key_switch: KeySwitch {
                gadget: Gadget {
                    base_log: 2,
                    levels: 6,
                },
                shared: false,
                word_bits: 16,
            },
            order: Order::SwitchThenRotate,
            table_bits: 2,
            max_squared_weight: 4,
            parties: 1,
        };
        Params::new(set).unwrap().security()
    }

    #[test]
    fn a_key_with_few_zeros_is_judged_as_a_binary_one() {
        let binary = with_ring_secret(RingSecret::Binary);
        for probability in [0.5, 0.49, 0.4] {
            let signs = with_ring_secret(RingSecret::Ternary(probability));
            assert_eq!(signs, binary);
            assert!(signs.shortfalls[0].starts_with("the ring key has 12"));
            assert!((124.5..127.5).contains(&signs.bits().unwrap()), "{signs:?}");
        }
    }

    #[test]
    fn the_weights_of_a_public_key_encryption_are_judged() {
        let security = with_ring_secret(RingSecret::Ternary(0.3333));
        assert!(security.attacks_on(Security::RING_KEY).unwrap().bits() >= Some(132.0));
        assert_eq!(security.shortfalls.len(), 1);
        assert!(security.shortfalls[0].contains("public-key encryption"));
        assert!((124.5..127.5).contains(&security.bits().unwrap()));
    }

    #[test]
    fn the_keys_of_circuit_bootstrapping_and_of_joint_decryption_are_judged() {
        let gate = presets::get("gate").unwrap().security();
        let control = gate.attacks_on("control key").unwrap();
        assert_eq!((control.direct, control.bits()), (true, Some(133.07)));

        let secrets = |name| presets::get(name).unwrap().security().secrets;
        let has_wide_key = |name| secrets(name).iter().any(|(name, _)| name.contains("joint"));
        assert!(has_wide_key("multikey2") && !has_wide_key("gate"));
    }

    #[test]
    fn block_guessing_leaves_every_secure_preset_its_level() {
        let bits = |name| presets::get(name).unwrap().security().bits().unwrap();
        assert!((bits("gate") - 128.9).abs() < 0.1, "{}", bits("gate"));
        let mut lowest = f64::INFINITY;
        for preset in presets::all() {
            let security = preset.params.security();
            if security.is_secure() {
                let figures = security
                    .secrets
                    .iter()
                    .filter_map(|(_, attacks)| attacks.block_hybrid);
                lowest = figures.fold(lowest, f64::min);
            }
        }
        assert!((lowest - 128.5).abs() < 0.1, "{lowest}");
    }

    #[test]
    fn a_very_sparse_key_is_judged_only_by_an_easier_run() {
        let bits = |dimension, weight, log2_sigma| {
            Estimator::new().bits(&Problem {
                dimension,
                log2_sigma,
                secret: Secret::SparseTernary(weight),
            })
        };
        assert_eq!(bits(5120, 120, -94.32), Some(145.75));
        assert_eq!(bits(42336, 128, -94.0), Some(145.75));
        assert_eq!(bits(5119, 120, -94.32), None);
        assert_eq!(bits(42336, 119, -94.32), None);
        assert_eq!(bits(42336, 120, -94.4), None);
    }
}
