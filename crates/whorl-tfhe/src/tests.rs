//! Every rotation, switch and order against plain tables, and their noise against the model.

use whorl_math::polynomial::schoolbook_product;
use whorl_math::random::Source;
use whorl_math::torus::Word;
use whorl_params::{Gadget, KeySwitch, Literal, Noise, Order, RingSecret, Rotation, presets};

use crate::ggsw::{self, ExactGgswProduct};
use crate::glwe::RingKey;
use crate::*;

const ROTATIONS: [Rotation; 10] = [
    Rotation::Classic,
    Rotation::Addends(2),
    Rotation::Addends(3),
    Rotation::Block(2),
    Rotation::Block(3),
    Rotation::Block(4),
    Rotation::Block(5),
    Rotation::Block(6),
    Rotation::QuietBlock(2),
    Rotation::QuietBlock(4),
];

/// No width divides 31, so every rotation has a short last step.
fn small(rotation: Rotation) -> Literal {
    Literal {
        name: "small".into(),
        lwe_dimension: 31,
        lwe_log2_sigma: -22.0,
        glwe_rank: 1,
        polynomial_size: 256,
        glwe_log2_sigma: -42.0,
        ring_secret: RingSecret::Binary,
        rotation,
        rotation_gadget: Gadget {
            base_log: 20,
            levels: 1,
        },
        key_switch: KeySwitch {
            gadget: Gadget {
                base_log: 4,
                levels: 4,
            },
            shared: true,
            word_bits: 32,
        },
        order: Order::SwitchThenRotate,
        table_bits: 3,
        max_squared_weight: 4,
        parties: 1,
    }
}

struct Keys {
    secret: SecretKey,
    server: ServerKey,
    workspace: Workspace,
    rng: SecretRng,
}

impl Keys {
    fn new(set: &Literal, backend: Backend) -> Self {
        let mut rng = SecretRng::insecure_for_tests(7);
        let secret = SecretKey::generate(set, &mut rng);
        let server = ServerKey::prepare_for(
            backend,
            set,
            &StoredServerKey::generate(&secret, &mut rng, 2),
            2,
        );
        Self {
            secret,
            server,
            workspace: Workspace::with_salt(1),
            rng,
        }
    }

    fn encrypt(&mut self, messages: &[u32]) -> Vec<Lwe> {
        self.secret
            .encrypt(messages, &mut self.rng)
            .expand(self.secret.literal())
    }

    fn slot(&self, wire: &Lwe, bits: u32) -> u32 {
        self.secret.phase(wire).plus(u32::power(bits + 1)) >> (32 - bits)
    }

    /// Looks every slot of the torus up in a random table.
    fn check_all_inputs(&mut self, bits: u32, encrypted: bool, threading: Threading) {
        let set = self.secret.literal().clone();
        let half: Vec<u32> = (0..1 << (bits - 1))
            .map(|_| self.rng.below(1 << bits) as u32)
            .collect();
        let expected: Vec<u32> = half
            .iter()
            .copied()
            .chain(half.iter().map(|value| value.negated() % (1 << bits)))
            .collect();
        let entries: Vec<u32> = half.iter().map(|value| value << (32 - bits)).collect();
        let polynomial = Table::polynomial(&entries, set.polynomial_size);
        let glwe = RingKey::new(self.secret.ring_key(), set.polynomial_size).encrypt(
            &polynomial,
            set.glwe_log2_sigma,
            &mut self.rng,
        );
        let table = if encrypted {
            Table::Encrypted {
                glwe: &glwe,
                entries: entries.len(),
            }
        } else {
            Table::Clear(&entries)
        };
        let wires = self.encrypt(
            &(0..1 << bits)
                .map(|slot| slot << (32 - bits))
                .collect::<Vec<_>>(),
        );
        let lookups: Vec<_> = wires.iter().map(|wire| (wire, table)).collect();
        let batches = lookups.chunks(if threading == Threading::One { 7 } else { 1 });
        let results: Vec<_> = batches
            .flat_map(|batch| {
                self.server
                    .bootstrap_with(&mut self.workspace, batch, threading)
            })
            .collect();
        assert_eq!(
            results
                .iter()
                .map(|wire| self.slot(wire, bits))
                .collect::<Vec<_>>(),
            expected,
            "{set:?}"
        );
    }
}

fn variance(errors: impl ExactSizeIterator<Item = u32>) -> f64 {
    let count = errors.len() as f64;
    errors.map(|error| error.to_fraction().powi(2)).sum::<f64>() / count
}

#[test]
fn every_rotation_reads_clear_and_encrypted_tables_on_one_thread_and_two() {
    for rotation in ROTATIONS {
        let mut keys = Keys::new(&small(rotation), Backend::detect());
        for threading in [Threading::One, Threading::Halves, Threading::Bundles] {
            keys.check_all_inputs(3, threading == Threading::One, threading);
        }
    }
}

#[test]
fn both_orders_and_switches_work_at_any_rank_with_either_ring_key() {
    for variant in 0..16 {
        let mut set = small(ROTATIONS[variant % ROTATIONS.len()]);
        set.glwe_rank = 1 + variant % 7;
        set.order = [Order::SwitchThenRotate, Order::RotateThenSwitch][variant & 1];
        set.ring_secret = [RingSecret::Binary, RingSecret::Ternary(1.0 / 3.0)][variant >> 1 & 1];
        set.key_switch.shared = variant & 4 == 0;
        if variant & 8 != 0 {
            set.key_switch = KeySwitch {
                gadget: Gadget {
                    base_log: 2,
                    levels: 7,
                },
                word_bits: 16,
                ..set.key_switch
            };
            set.lwe_log2_sigma = -15.0;
            set.rotation_gadget = Gadget {
                base_log: 8,
                levels: 3,
            };
        }
        let mut keys = Keys::new(&set, Backend::detect());
        keys.check_all_inputs(3, false, Threading::One);

        let slots: Vec<u32> = (0..300).map(|index| index % 8).collect();
        let messages: Vec<u32> = slots.iter().map(|slot| slot << 29).collect();
        let packed = PublicKey::generate(&keys.secret, &mut keys.rng).encrypt(
            &set,
            &messages,
            &mut keys.rng,
        );
        assert_eq!(packed.masks.len(), PackedLwes::masks_len(&set, 300));
        assert_eq!(
            keys.server
                .unpack(&packed)
                .iter()
                .map(|wire| keys.slot(wire, 3))
                .collect::<Vec<_>>(),
            slots
        );
    }
}

#[test]
fn every_table_width_is_right_on_all_its_inputs() {
    let mut keys = Keys::new(
        &Literal {
            polynomial_size: 4096,
            ..small(Rotation::Block(4))
        },
        Backend::detect(),
    );
    (1..=8).for_each(|bits| keys.check_all_inputs(bits, false, Threading::One));
}

#[test]
fn stairs_end_exactly_half_a_slot_from_its_centre() {
    let mut keys = Keys::new(&small(Rotation::Classic), Backend::detect());
    let (centre, half_slot) = (1u32 << 29, 1 << 28);
    let edges = [
        centre - half_slot - 1,
        centre - half_slot,
        centre + half_slot - 1,
        centre + half_slot,
    ];
    let wires = edges.map(|phase| Lwe::trivial(256, phase));
    let entries = [0, 1 << 29, 2 << 29, 3 << 29];
    let results = keys.server.bootstrap(
        &mut keys.workspace,
        &wires.each_ref().map(|wire| (wire, &entries[..])),
        0,
    );
    assert_eq!(
        results
            .iter()
            .map(|wire| keys.slot(wire, 3))
            .collect::<Vec<_>>(),
        [0, 1, 1, 2]
    );
}

/// Steps through the slots of the lower half, so that a wrong step anywhere shows at once.
fn check_chain(set: &Literal) {
    let (mut keys, bits) = (Keys::new(set, Backend::detect()), set.table_bits);
    let slots = 1 << (bits - 1);
    let successor: Vec<u32> = (1..=slots)
        .map(|next| (next % slots) << (32 - bits))
        .collect();
    let mut wire = keys.encrypt(&[0]).remove(0);
    for step in 1..=1000 {
        wire = keys
            .server
            .bootstrap(&mut keys.workspace, &[(&wire, &successor)], 0)
            .remove(0);
        assert_eq!(
            keys.slot(&wire, bits),
            step % slots,
            "step {step} of {set:?}"
        );
    }
}

#[test]
fn a_chain_of_a_thousand_bootstraps_stays_right() {
    ROTATIONS
        .into_iter()
        .for_each(|rotation| check_chain(&small(rotation)));
}

#[test]
#[ignore = "takes about a minute"]
fn secure_presets_keep_long_chains_and_every_input_right() {
    for name in [
        "gate",
        "gate-classic",
        "gate-addends2",
        "gate-addends3",
        "lut5",
    ] {
        check_chain(&presets::get(name).unwrap());
    }
    for bits in 2..=8 {
        let set = presets::get(&format!("lut{bits}")).unwrap();
        Keys::new(&set, Backend::detect()).check_all_inputs(bits, false, Threading::One);
    }
}

#[test]
fn the_noise_of_each_stage_follows_the_model_on_every_backend() {
    for (backend, rotation) in Backend::available()
        .into_iter()
        .flat_map(|backend| [0, 2, 4, 9].map(|index| (backend, ROTATIONS[index])))
    {
        let set = Literal {
            lwe_dimension: 120,
            ..small(rotation)
        };
        let (mut keys, model) = (Keys::new(&set, backend), Noise::of(&set));
        let wires = keys.encrypt(&[0; 640]);
        let switched = keys.server.switch_key(wires.iter());
        let lwe_key = keys.secret.lwe_key();
        let rounding = |sample: &Lwe| {
            let step = keys
                .server
                .plan()
                .switch_modulus(sample, 256)
                .phase(lwe_key);
            (step << 23).plus(1 << 22).minus(sample.phase(lwe_key))
        };
        let lookups: Vec<_> = switched
            .iter()
            .map(|sample| (sample, Table::Clear(&[1 << 29])))
            .collect();
        let rotated = keys
            .server
            .rotate(&mut keys.workspace, &lookups, Threading::One);
        for (stage, measured, predicted) in [
            (
                "key switch",
                variance(switched.iter().map(|sample| sample.phase(lwe_key))),
                model.key_switch,
            ),
            (
                "modulus switch",
                variance(switched.iter().map(rounding)),
                model.modulus_switch,
            ),
            (
                "rotation",
                variance(
                    rotated
                        .iter()
                        .map(|wire| keys.secret.phase(wire).minus(1 << 29)),
                ),
                model.rotation,
            ),
        ] {
            let ratio = (measured / predicted).sqrt();
            assert!(
                (0.88..1.12).contains(&ratio),
                "{stage} of {rotation:?} on {}: {ratio}",
                backend.name()
            );
        }
    }
}

#[test]
fn the_fft_error_does_not_depend_on_the_table() {
    // With such wide digits and so few steps, the first step's FFT error would dominate.
    let rotation_gadget = Gadget {
        base_log: 28,
        levels: 1,
    };
    let set = Literal {
        lwe_dimension: 12,
        polynomial_size: 2048,
        glwe_log2_sigma: -62.0,
        rotation_gadget,
        ..small(Rotation::Block(4))
    };
    let mut keys = Keys::new(&set, Backend::detect());
    let wires = keys.encrypt(&[0; 500]);
    let [flat, tall] = [0, 7 << 28].map(|entry| {
        let entries = [entry];
        let lookups: Vec<_> = wires.iter().map(|wire| (wire, &entries[..])).collect();
        let results = keys.server.bootstrap(&mut keys.workspace, &lookups, 0);
        variance(
            results
                .iter()
                .map(|wire| keys.secret.phase(wire).minus(entry)),
        )
    });
    assert!((0.7..1.4).contains(&(tall / flat)), "{tall} against {flat}");
}

#[test]
fn equal_lookups_have_independent_noise() {
    let mut keys = Keys::new(&small(Rotation::Block(3)), Backend::detect());
    let wire = keys.encrypt(&[0]).remove(0);
    let results = keys
        .server
        .bootstrap(&mut keys.workspace, &[(&wire, &[0u32][..]); 1000], 0);
    let errors: Vec<u32> = results.iter().map(|wire| keys.secret.phase(wire)).collect();
    let of_sums = variance(errors.chunks(2).map(|pair| pair[0].plus(pair[1])));
    // Equal noise would give 4.
    assert!((1.7..2.3).contains(&(of_sums / variance(errors.into_iter()))));
}

#[test]
fn internal_and_external_products_multiply_the_messages() {
    let (size, gadget, mut rng) = (
        64,
        Gadget {
            base_log: 20,
            levels: 5,
        },
        SecretRng::insecure_for_tests(3),
    );
    let key = RingKey::<u128>::new(
        &(0..2 * size).map(|_| rng.ternary(0.3)).collect::<Vec<_>>(),
        size,
    );
    let [a, b, c]: [Vec<i64>; 3] =
        [(); 3].map(|()| (0..size).map(|_| rng.ternary(0.3).into()).collect());
    let message: Vec<u128> = c
        .iter()
        .map(|&integer| u128::from_signed(integer) << 112)
        .collect();
    let [left, right] =
        [&a, &b].map(|integers| ggsw::encrypt(&key, integers, gadget, -110.0, &mut rng));
    let exact = ExactGgswProduct::new::<u128>(2, size, gadget);
    let product = exact.product(
        &exact.product(&left, &right),
        &key.encrypt(&message, -110.0, &mut rng),
    );
    let expected = schoolbook_product(&schoolbook_product(&message, &a), &b);
    for (found, expected) in key.phase(&product).iter().zip(expected) {
        assert!(found.minus(expected).to_fraction().abs() < 1e-15);
    }
}

#[test]
fn a_secret_key_reloads_and_no_other_bytes_pass_for_one() {
    let set = small(Rotation::Block(3));
    let bytes = SecretKey::generate(&set, &mut SecretRng::insecure_for_tests(4)).to_bytes();
    assert_eq!(
        SecretKey::from_bytes(&set, &bytes).unwrap().to_bytes(),
        bytes
    );
    assert!(SecretKey::from_bytes(&set, &bytes[1..]).is_none());
    for changes in [
        &[(100, 0xff)][..],
        &[(0, 1), (1, 1), (31, 1), (32, 1)],
        &[(31, 1 - bytes[0])],
    ] {
        let mut changed = bytes.clone();
        changes
            .iter()
            .for_each(|&(index, byte)| changed[index] = byte);
        assert!(SecretKey::from_bytes(&set, &changed).is_none());
    }
}
