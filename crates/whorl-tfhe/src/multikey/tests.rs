//! The protocol's algebra, and its noise against the model.

use whorl_math::random::{SecretRng, Seed};
use whorl_math::torus::Word;
use whorl_params::multikey::Decryption;
use whorl_params::{Gadget, KeySwitch, Literal, Noise, Order, Rotation, noise, presets};

use super::*;
use crate::{Backend, Lwe, SeededLwes, ServerKey, Table, Threading, Workspace};

const COMMON: Seed = [9; 32];
const ONE: u32 = 1 << 30;

fn toy(parties: usize) -> Literal {
    Literal {
        parties,
        ..presets::get("toy-multikey").unwrap().literal().clone()
    }
}

fn sigma(errors: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = errors.len() as f64;
    (errors.map(|error| error * error).sum::<f64>() / count).sqrt()
}

struct Parties {
    set: Literal,
    secrets: Vec<PartySecret>,
    shares: Vec<PublicShare>,
    rng: SecretRng,
}

impl Parties {
    fn new(set: Literal) -> Self {
        let mut rng = SecretRng::insecure_for_tests(set.parties as u64);
        let secrets: Vec<_> = (0..set.parties)
            .map(|_| PartySecret::generate(&set, &mut rng))
            .collect();
        let shares = secrets
            .iter()
            .map(|secret| secret.public_share(&COMMON, &mut rng))
            .collect();
        Self {
            set,
            secrets,
            shares,
            rng,
        }
    }

    fn server(&mut self, members: &[usize]) -> ServerKey {
        let Self {
            set,
            secrets,
            shares,
            rng,
        } = self;
        let shares: Vec<_> = members.iter().map(|&own| &shares[own]).collect();
        let member = |&own: &usize| Member {
            rotation: secrets[own].rotation_share(&COMMON, &shares, rng, 2),
            switch: secrets[own].switch_share(rng),
        };
        JointKey {
            members: members.iter().map(member).collect(),
        }
        .prepare(set, 2)
    }

    fn decryptors(&self, members: &[usize]) -> Decryptors {
        Decryptors::new(
            &COMMON,
            &members
                .iter()
                .map(|&own| &self.shares[own])
                .collect::<Vec<_>>(),
        )
    }

    /// A wire under the ring key of all the parties.
    fn wire(&mut self, message: u32) -> Lwe {
        let public = joint_public_key(&COMMON, &self.shares.iter().collect::<Vec<_>>());
        public
            .encrypt(&self.set, &[message], &mut self.rng)
            .extract(&self.set, 0)
    }

    fn widen(&mut self, decryptors: &Decryptors, members: &[usize], wire: &Lwe) -> WideSample {
        let term = |(place, &own): (usize, &usize)| {
            decryptors.encrypt_term(&self.secrets[own], place, wire, &mut self.rng)
        };
        decryptors.multiply(members.iter().enumerate().map(term))
    }

    fn shares(
        &mut self,
        decryptors: &Decryptors,
        members: &[usize],
        sample: &WideSample,
    ) -> Vec<u64> {
        let share = |(place, &own): (usize, &usize)| {
            decryptors.share(&self.secrets[own], place, sample, &mut self.rng)
        };
        members.iter().enumerate().map(share).collect()
    }
}

#[test]
fn subsets_compute_and_decrypt_with_every_rotation_rank_and_order() {
    let rotations = [
        Rotation::Classic,
        Rotation::Addends(2),
        Rotation::Block(3),
        Rotation::QuietBlock(2),
    ];
    for variant in 0..8 {
        let set = Literal {
            lwe_dimension: 13,
            rotation: rotations[variant % 4],
            rotation_gadget: Gadget {
                base_log: 20 - 8 * (variant as u32 / 6),
                levels: 1 + variant / 6,
            },
            glwe_rank: 1 + variant % 3,
            order: [Order::SwitchThenRotate, Order::RotateThenSwitch][variant / 2 % 2],
            ..toy(4)
        };
        let members = [&[0, 1, 2, 3][..], &[3, 1], &[2]][variant % 3];
        let mut parties = Parties::new(set.clone());
        let (server, decryptors) = (parties.server(members), parties.decryptors(members));
        let public = joint_public_key(
            &COMMON,
            &members
                .iter()
                .map(|&own| &parties.shares[own])
                .collect::<Vec<_>>(),
        );
        let bits = server.unpack(&public.encrypt(&set, &[0, ONE], &mut parties.rng));
        for (left, right) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let mut sum = bits[left].clone();
            sum.add_scaled(&bits[right], 1);
            let mut and = server
                .bootstrap(
                    &mut server.workspace(),
                    &[(&sum, &[(ONE / 2).negated(); 2])],
                    0,
                )
                .remove(0);
            and.body = and.body.plus(ONE / 2);
            let sample = parties.widen(&decryptors, members, &and);
            assert_eq!(
                combine(parties.shares(&decryptors, members, &sample)),
                left & right == 1,
                "{set:?}"
            );
        }
    }
}

/// Lines 5 and 6 of the thesis's BlindRotKeyGen_dyn, by party 0, as party 1 sees them.
#[test]
fn the_dynamic_key_of_the_thesis_gives_a_party_away_and_ours_does_not() {
    let Parties {
        set,
        secrets,
        shares,
        mut rng,
    } = Parties::new(Literal {
        lwe_dimension: 120,
        ..toy(2)
    });
    let (victim, curious, temporary) = (&secrets[0], secrets[1].key.ring_key(), rng.seed());
    let (key, size) = (crate::glwe::RingKey::new(curious, 256), set.polynomial_size);
    let nonzero = curious
        .iter()
        .position(|&coefficient| coefficient != 0)
        .unwrap();
    // The first row of a GGSW of 1 has the key times 1/B for its phase, and that of a 0 has nothing.
    let guesses = |masks: &[u64], bodies: &[u64]| -> Vec<i8> {
        let rows = masks.chunks(size).zip(bodies.chunks(size)).step_by(2);
        let phases =
            rows.map(|(mask, body)| key.phase(&[mask, body].concat())[nonzero].to_fraction());
        phases
            .map(|phase| {
                i8::from(phase.abs() > 0.5f64.powi(set.rotation_gadget.base_log as i32 + 1))
            })
            .collect()
    };
    let own = victim.rotation_share_with(&temporary, &COMMON, &[&shares[0]], &mut rng, 1);
    let for_peer = rows::zeros(
        &set,
        std::slice::from_ref(&shares[1].ring),
        &temporary,
        &mut rng,
        1,
    )
    .remove(0);
    assert_eq!(guesses(&own.masks[0], &for_peer), victim.key.lwe_key());

    let ours = victim.rotation_share(&COMMON, &[&shares[0], &shares[1]], &mut rng, 1);
    assert_eq!(guesses(&ours.masks[0], &ours.bodies), [1; 120]);
}

#[test]
fn a_wire_decrypts_to_the_nearest_bit() {
    let mut parties = Parties::new(toy(3));
    let (decryptors, near) = (parties.decryptors(&[0, 1, 2]), 1 << 20);
    for (phase, bit) in [
        (ONE / 2 - near, false),
        (ONE / 2 + near, true),
        (3 * (ONE / 2), true),
        (u32::MAX - ONE / 2, false),
    ] {
        for wire in [parties.wire(phase), Lwe::trivial(256, phase)] {
            let sample = parties.widen(&decryptors, &[0, 1, 2], &wire);
            assert_eq!(
                combine(parties.shares(&decryptors, &[0, 1, 2], &sample)),
                bit
            );
        }
    }
}

#[test]
fn all_shares_but_one_are_a_coin_toss_and_no_two_shares_are_alike() {
    let mut parties = Parties::new(toy(3));
    let (decryptors, wire) = (parties.decryptors(&[0, 1, 2]), parties.wire(ONE));
    let mut quarters = [[0; 4]; 3];
    for _ in 0..120 {
        let sample = parties.widen(&decryptors, &[0, 1, 2], &wire);
        let [shares, again] = [(); 2].map(|()| parties.shares(&decryptors, &[0, 1, 2], &sample));
        assert!(combine(shares.clone()) && combine(again.clone()));
        let total = shares.iter().copied().fold(0, u64::plus);
        for absent in 0..3 {
            assert_ne!(shares[absent], again[absent]);
            quarters[absent][(total.minus(shares[absent]) >> 62) as usize] += 1;
        }
    }
    assert!(
        quarters
            .as_flattened()
            .iter()
            .all(|count| (14..=46).contains(count)),
        "{quarters:?}"
    );
}

#[test]
fn the_flooding_margin_is_as_stated() {
    for count in [2, 4, 16, 17] {
        let (mut parties, plan, members) = (
            Parties::new(toy(count)),
            Decryption::among(count),
            Vec::from_iter(0..count),
        );
        let (decryptors, wire) = (parties.decryptors(&members), parties.wire(ONE));
        // Each coefficient of a product has the constant term's variance, so one product gives 4,096 errors.
        let sample = parties.widen(&decryptors, &members, &wire);
        let mut phase = sample.words()[Decryption::SIZE..].to_vec();
        for secret in &parties.secrets {
            let key = crate::glwe::RingKey::new(&secret.wide, Decryption::SIZE);
            phase = key
                .phase(&[&sample.words()[..Decryption::SIZE], &phase].concat())
                .to_vec();
        }
        let errors: Vec<f64> = phase
            .iter()
            .map(|word| (word << 1u32).minus(1 << 127).to_fraction() / 2.0)
            .collect();
        let ratio = sigma(errors.iter().copied()) / plan.variance().sqrt();
        assert!((0.93..1.07).contains(&ratio), "{count} parties: {ratio}");

        let part = (sample.part(&parties.secrets[1], 1) >> 64) as u64;
        let mut flood = || {
            decryptors
                .share(&parties.secrets[1], 1, &sample, &mut parties.rng)
                .minus(part)
                .to_fraction()
        };
        let floods: Vec<f64> = (0..2000).map(|_| flood()).collect();
        assert!(
            floods
                .iter()
                .all(|flood| flood.abs() <= 0.5f64.powi(plan.flood_depth as i32))
        );
        let margin = (sigma(floods.into_iter()) / (ratio * plan.noise_bound())).log2();
        assert!(
            margin >= 40.0 && (margin - plan.log2_margin()).abs() < 0.2,
            "{count} parties: {margin}"
        );
    }
}

/// Fresh results of the value 1/8 under the joint ring key.
fn rotated(keys: &Rehearsal, count: usize, rng: &mut SecretRng) -> Vec<Lwe> {
    let fresh = SeededLwes::encrypt(&keys.lwe_key, -20.0, &vec![0; count], rng);
    let fresh: Vec<_> = (0..count)
        .map(|index| fresh.get(keys.lwe_key.len(), index))
        .collect();
    let (mut workspace, table) = (Workspace::with_salt(1), Table::Clear(&[ONE / 2]));
    let lookups: Vec<_> = fresh.iter().map(|sample| (sample, table)).collect();
    lookups
        .chunks(8)
        .flat_map(|batch| keys.server.rotate(&mut workspace, batch, Threading::One))
        .collect()
}

fn error_sigma(samples: &[Lwe], key: &[i8]) -> f64 {
    sigma(
        samples
            .iter()
            .map(|sample| sample.phase(key).minus(ONE / 2).to_fraction()),
    )
}

#[test]
fn noise_follows_the_model_from_2_to_16_parties_on_every_backend() {
    let backends = Backend::available();
    for (index, parties) in [2, 4, 8, 16].into_iter().enumerate() {
        // The key's noise and the gadget's rounding weigh alike here.
        let set = Literal {
            lwe_dimension: 24,
            rotation_gadget: Gadget {
                base_log: 21,
                levels: 1,
            },
            ..toy(parties)
        };
        let (mut rng, model) = (SecretRng::insecure_for_tests(5), Noise::of(&set));
        let keys = Rehearsal::new(
            backends[backends.len() - 1 - (3 - index) % backends.len()],
            &set,
            parties,
            &mut rng,
            1,
        );
        let rotated = rotated(&keys, 800, &mut rng);
        let switched = keys.server.switch_key(rotated.iter());
        for (stage, measured, predicted) in [
            (
                "rotation",
                error_sigma(&rotated, &keys.ring_key),
                model.rotation,
            ),
            (
                "key switch",
                error_sigma(&switched, &keys.lwe_key),
                model.rotation + model.key_switch,
            ),
        ] {
            let ratio = measured / predicted.sqrt();
            assert!(
                (0.85..1.15).contains(&ratio),
                "{stage} among {parties}: {ratio}"
            );
        }
    }
}

/// The thesis's equation 4.16, with each gate on two fresh results.
#[test]
fn a_noisy_set_fails_the_predicted_number_of_simulated_nands() {
    let key_switch = KeySwitch {
        gadget: Gadget {
            base_log: 2,
            levels: 4,
        },
        shared: false,
        word_bits: 32,
    };
    let set = Literal {
        lwe_log2_sigma: -11.0,
        glwe_rank: 2,
        key_switch,
        order: Order::RotateThenSwitch,
        ..toy(3)
    };
    let (mut rng, gates) = (SecretRng::insecure_for_tests(6), 3000);
    let keys = Rehearsal::new(Backend::detect(), &set, 3, &mut rng, 1);
    let trues = keys
        .server
        .switch_key(rotated(&keys, 2 * gates, &mut rng).iter());
    let fails = |pair: &&[Lwe]| {
        let mut nand = Lwe::trivial(keys.lwe_key.len(), ONE / 2);
        pair.iter().for_each(|input| nand.add_scaled(input, -1));
        keys.server
            .plan()
            .switch_modulus(&nand, 256)
            .phase(&keys.lwe_key)
            % 512
            < 384
    };
    let errors = trues.chunks(2).filter(fails).count() as f64;
    let predicted =
        gates as f64 * noise::log2_tail(0.125 / Noise::of(&set).at_rotation(2).sqrt()).exp2();
    println!("{errors} errors in {gates} gates, {predicted:.1} predicted");
    assert!(predicted > 100.0 && (errors - predicted).abs() < 3.0 * predicted.sqrt());
}

#[test]
fn inexact_products_in_key_generation_swamp_a_quiet_key() {
    let gadget = Gadget {
        base_log: 26,
        levels: 1,
    };
    let set = Literal {
        glwe_log2_sigma: -62.0,
        rotation_gadget: gadget,
        ..toy(8)
    };
    let [exact, inexact] = [Products::Exact, Products::Fft].map(|products| {
        let mut rng = SecretRng::insecure_for_tests(8);
        let keys = Rehearsal::with_products(products, Backend::detect(), &set, 8, &mut rng, 1);
        error_sigma(&rotated(&keys, 200, &mut rng), &keys.ring_key)
    });
    assert!(
        (3.0..30.0).contains(&(inexact / exact)),
        "{inexact} against {exact}"
    );
}

#[test]
fn precomputed_multiples_lower_the_noise_as_predicted() {
    let key_switch = KeySwitch {
        gadget: Gadget {
            base_log: 4,
            levels: 4,
        },
        shared: false,
        word_bits: 32,
    };
    let mut parties = Parties::new(Literal {
        lwe_log2_sigma: -16.0,
        key_switch,
        ..toy(2)
    });
    let wires: Vec<_> = (0..600).map(|_| parties.wire(ONE / 2)).collect();
    let Parties {
        set, secrets, rng, ..
    } = &mut parties;
    let lwe_key: Vec<i8> = secrets
        .iter()
        .flat_map(|secret| secret.key.lwe_key())
        .copied()
        .collect();
    let measured = [
        (Multiples::None, 1),
        (Multiples::PowersOfTwo, 4),
        (Multiples::All, 8),
    ]
    .map(|(multiples, rows)| {
        let share = |secret: &PartySecret| {
            MultiplesKey::share(
                set,
                multiples,
                secret.key.ring_key(),
                secret.key.lwe_key(),
                rng,
            )
        };
        let key = secrets
            .iter()
            .map(share)
            .reduce(MultiplesKey::join)
            .unwrap();
        assert_eq!(key.bytes(), rows * 256 * 4 * 25 * 4);
        let measured = error_sigma(
            &wires
                .iter()
                .map(|wire| key.switch(wire))
                .collect::<Vec<_>>(),
            &lwe_key,
        );
        let ratio = measured / multiples.variance(set).sqrt();
        assert!((0.85..1.15).contains(&ratio), "{multiples:?}: {ratio}");
        measured
    });
    assert!(
        measured[0] > 3.0 * measured[1] && measured[1] > 1.1 * measured[2],
        "{measured:?}"
    );
}

#[test]
fn a_party_secret_reloads_and_no_other_bytes_pass_for_one() {
    let set = toy(2);
    let mut bytes = PartySecret::generate(&set, &mut SecretRng::insecure_for_tests(1)).to_bytes();
    assert_eq!(bytes.len(), PartySecret::byte_len(&set));
    assert_eq!(
        PartySecret::from_bytes(&set, &bytes).unwrap().to_bytes(),
        bytes
    );
    assert!(PartySecret::from_bytes(&set, &bytes[..bytes.len() - 1]).is_none());
    *bytes.last_mut().unwrap() = 2;
    assert!(PartySecret::from_bytes(&set, &bytes).is_none());
}
