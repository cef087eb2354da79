use whorl_math::random::{SecretRng, Source};
use whorl_math::torus::Word;
use whorl_params::packing::Packing;
use whorl_params::presets;

use super::*;
use crate::{Lwe, SecretKey};

struct Keys {
    secret: SecretKey,
    packing: PackingKey,
    rng: SecretRng,
}

impl Keys {
    fn new(preset: &str) -> Self {
        let set = presets::get(preset).unwrap();
        let mut rng = SecretRng::insecure_for_tests(1);
        let secret = SecretKey::generate(&set, &mut rng);
        let stored = StoredPackingKey::generate(&secret, &mut rng).unwrap();
        assert_eq!(Some(stored.bodies.len()), StoredPackingKey::byte_len(&set));
        let packing = PackingKey::prepare(&set, &stored);
        Self {
            secret,
            packing,
            rng,
        }
    }

    fn random_wires(&mut self, count: usize) -> Vec<Lwe> {
        let mut messages = vec![0; count];
        self.rng.fill_uniform(&mut messages);
        let seeded = self.secret.encrypt(&messages, &mut self.rng);
        seeded.expand(self.secret.literal())
    }

    /// What packing, storing and unpacking add to each wire.
    fn errors(&self, wires: &[Lwe]) -> Vec<f64> {
        let bytes = self.packing.pack(wires, 2).to_bytes();
        let packed = PackedWires::from_bytes(self.secret.literal(), wires.len(), &bytes).unwrap();
        let error = |(before, after): (&Lwe, Lwe)| {
            let difference = self.secret.phase(&after).minus(self.secret.phase(before));
            difference.to_fraction()
        };
        wires.iter().zip(packed.wires()).map(error).collect()
    }
}

fn mean_square(errors: &[f64]) -> f64 {
    errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64
}

#[test]
fn any_number_of_wires_comes_back_with_the_modelled_noise() {
    for preset in ["gate", "lut4", "toy", "toy-lut5"] {
        let mut keys = Keys::new(preset);
        let mut errors = Vec::new();
        for count in [0, 1, 2, 3, 64, 513, 1100] {
            let wires = keys.random_wires(count);
            errors.extend(keys.errors(&wires));
        }
        let ratio = mean_square(&errors) / Packing::of(keys.secret.literal()).unwrap().variance();
        assert!((0.8..1.2).contains(&ratio), "{preset}: {ratio}");
    }
}

#[test]
fn the_errors_of_neighbouring_wires_add_as_independent_ones_do() {
    let mut keys = Keys::new("gate");
    let wires = keys.random_wires(4096);
    let errors = keys.errors(&wires);
    let sums: Vec<f64> = errors.chunks(16).map(|run| run.iter().sum()).collect();
    // Without the correction for the key's mean this would be 7.
    let ratio = mean_square(&sums) / (16.0 * mean_square(&errors));
    assert!(ratio < 1.5, "{ratio}");
}

#[test]
fn constants_copies_and_complements_stay_recognisable() {
    let mut keys = Keys::new("gate");
    let mut wires = keys.random_wires(2);
    let mut complement = Lwe::trivial(wires[0].mask.len(), 1 << 30);
    let constant = complement.clone();
    complement.add_scaled(&wires[1], -1);
    wires.extend([constant.clone(), wires[0].clone(), complement]);
    assert!(keys.errors(&wires).iter().all(|error| error.abs() < 1e-3));

    let packed = keys.packing.pack(&wires, 1);
    assert!(packed.is_public(2) && !packed.is_public(3));
    assert_eq!(packed.wire(2), constant);
    assert_eq!(packed.wire(3), packed.wire(0));
    let mut sum = packed.wire(4);
    sum.add_scaled(&packed.wire(1), 1);
    assert!(sum.is_trivial());
}

#[test]
fn the_stored_form_holds_only_the_samples_in_use_and_refuses_other_lengths() {
    let mut keys = Keys::new("gate");
    let set = keys.secret.literal().clone();
    let wires = keys.random_wires(600);
    let packed = keys.packing.pack(&wires, 1);
    let value = packed.slice(520..584);
    let bytes = value.to_bytes();
    assert_eq!(bytes.len(), 3493);
    assert!(bytes.len() <= PackedWires::max_byte_len(&set, 64));
    assert_eq!(PackedWires::from_bytes(&set, 64, &bytes), Some(value));

    let rejoined = PackedWires::concat(&[packed.slice(0..100), packed.slice(100..600)]).unwrap();
    assert_eq!(rejoined.to_bytes(), packed.to_bytes());

    for count in [0, 63, 65, usize::MAX] {
        assert_eq!(PackedWires::from_bytes(&set, count, &bytes), None);
    }
    for len in [0, 4, 5, bytes.len() - 1] {
        assert_eq!(PackedWires::from_bytes(&set, 64, &bytes[..len]), None);
    }
    let mut in_no_sample = bytes.clone();
    in_no_sample[bytes.len() - 4..].fill(0xff);
    assert_eq!(PackedWires::from_bytes(&set, 64, &in_no_sample), None);
}
