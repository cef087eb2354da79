use whorl_math::random::{SecretRng, Source};
use whorl_math::torus::Word;
use whorl_params::control::{ControlSet, GADGETS};
use whorl_params::noise::public_encryption;
use whorl_params::{Gadget, presets};

use super::*;
use crate::{Backend, Lwe, SecretKey, ServerKey, StoredServerKey, Workspace};

const QUARTER: u32 = 1 << 30;

struct Keys {
    secret: SecretKey,
    control_secret: ControlSecret,
    server: ServerKey,
    key: ControlKey,
    workspace: Workspace,
    rng: SecretRng,
}

impl Keys {
    fn new(preset: &str, backend: Backend) -> Self {
        let set = presets::get(preset).unwrap();
        let mut rng = SecretRng::insecure_for_tests(1);
        let secret = SecretKey::generate(&set, &mut rng);
        let control_secret = ControlSecret::generate(&ControlSet::of(&set).unwrap(), &mut rng);
        let stored = StoredControlKey::generate_under(&secret, &control_secret, &mut rng, 2);
        assert_eq!(Some(stored.bodies.len()), StoredControlKey::byte_len(&set));
        let server = StoredServerKey::generate(&secret, &mut rng, 2);
        Self {
            server: ServerKey::prepare_for(backend, &set, &server, 2),
            key: ControlKey::prepare_for(backend, &set, &stored, 2),
            workspace: Workspace::with_salt(1),
            secret,
            control_secret,
            rng,
        }
    }

    fn encrypt(&mut self, points: &[u32]) -> Vec<Lwe> {
        let seeded = self.secret.encrypt(points, &mut self.rng);
        seeded.expand(self.secret.literal())
    }

    fn promote(&mut self, points: &[u32], digit: Digit, gadget: Gadget) -> Vec<Control> {
        let points = self.encrypt(points);
        let promotion = |point| Promotion {
            point,
            digit,
            gadget,
        };
        let promotions: Vec<_> = points.iter().map(promotion).collect();
        let controls = self
            .key
            .promote(&self.server, &mut self.workspace, &promotions, 1);
        controls.into_iter().flatten().collect()
    }

    fn random_quarters(&mut self, count: usize) -> Vec<u32> {
        (0..count)
            .map(|_| self.rng.below(4) as u32 * QUARTER)
            .collect()
    }

    fn cmux(&mut self, control: &Control, high: &Row, low: &Row) -> Row {
        let mut output = self.key.clear_row(&[]);
        self.key
            .cmux(&mut self.workspace, control, high, low, &mut output);
        output
    }

    /// Checks that the row starts with these words and goes on with zeros, and gives its noise's variance.
    fn check(&self, row: &Row, expected: &[u32]) -> f64 {
        let phases = self.control_secret.phases(row);
        let mut squares = 0.0;
        for (index, phase) in phases.iter().enumerate() {
            let word = expected.get(index).map_or(0, |&word| u64::from(word) << 32);
            let error = phase.minus(word).to_fraction();
            assert!(error.abs() < 0.01, "coefficient {index} is off by {error}");
            squares += error * error;
        }
        squares / phases.len() as f64
    }
}

#[test]
fn controls_of_every_gadget_choose_between_clear_and_encrypted_rows() {
    for backend in Backend::available() {
        let mut keys = Keys::new("toy", backend);
        let words = [keys.random_quarters(1024), keys.random_quarters(1000)];
        let clear = words.each_ref().map(|words| keys.key.clear_row(words));
        for gadget in GADGETS {
            // Each point is off its centre by most of its margin.
            let near =
                |point: u32, margin: u32| [point.plus(margin / 5 * 3), point.minus(margin / 5 * 3)];
            let ones = [0, 2 * QUARTER].map(|point| near(point, QUARTER)).concat();
            let twos = [0, 1, 2, 3]
                .map(|digit| near(digit * QUARTER, QUARTER / 2))
                .concat();
            let mut controls = keys.promote(&ones, Digit::One, gadget);
            controls.extend(keys.promote(&twos, Digit::Two, gadget));
            let bits = [
                &[0, 0, 1, 1][..],
                &[0, 0, 0, 0, 0, 1, 0, 1, 1, 1, 1, 1, 1, 0, 1, 0],
            ]
            .concat();
            assert_eq!(controls.len(), bits.len());
            for (control, bit) in controls.iter().zip(bits) {
                let chosen = keys.cmux(control, &clear[1], &clear[0]);
                keys.check(&chosen, &words[bit]);
                let other = keys.cmux(control, &clear[0], &clear[1]);
                let again = keys.cmux(control, &other, &chosen);
                keys.check(&again, &words[0]);
            }
        }
    }
}

#[test]
fn rows_add_rotate_and_cross_to_wires_and_back() {
    let mut keys = Keys::new("toy", Backend::detect());
    let words = keys.random_quarters(40);
    let wires = keys.encrypt(&words);
    let placed: Vec<_> = wires.iter().enumerate().collect();
    let mut row = keys.key.lift(&mut keys.workspace, &placed);
    keys.check(&row, &words);

    let [zero, one] = [0, 2 * QUARTER].map(|point| keys.promote(&[point], Digit::One, GADGETS[1]));
    keys.key
        .rotate_if(&mut keys.workspace, &zero[0], &mut row, 100);
    keys.key
        .rotate_if(&mut keys.workspace, &one[0], &mut row, -3);
    let mut expected = words[3..].to_vec();
    expected.resize(1021, 0);
    expected.extend(words[..3].iter().map(|word| word.negated()));
    keys.check(&row, &expected);

    let mut sum = keys.key.clear_row(&[1 << 20]);
    sum.add_scaled(&row, 3);
    sum.negate();
    sum.add_clear(&[1 << 20, QUARTER]);
    assert!(!sum.is_clear());
    let mut expected: Vec<u32> = expected
        .iter()
        .map(|word| word.times(3).negated())
        .collect();
    expected[1] = expected[1].plus(QUARTER);
    let coefficients = [1023, 0, 1, 2, 3, 6, 36, 1021, 1022, 1];
    let lowered = keys.key.lower(&mut keys.workspace, &sum, &coefficients);
    for (wire, coefficient) in lowered.iter().zip(coefficients) {
        let error = keys.secret.phase(wire).minus(expected[coefficient]);
        assert!(error.to_fraction().abs() < 0.01, "{coefficient}");
    }
}

#[test]
fn two_promotions_of_one_wire_have_unrelated_noise() {
    let mut keys = Keys::new("toy", Backend::detect());
    let point = &keys.encrypt(&[0])[0];
    let promotion = Promotion {
        point,
        digit: Digit::One,
        gadget: GADGETS[0],
    };
    let controls = keys
        .key
        .promote(&keys.server, &mut keys.workspace, &[promotion; 2], 0);
    let [first, second] = [0, 1].map(|index| &controls[index][0].spectra);
    let distance: f64 = first
        .iter()
        .zip(second.iter())
        .map(|(a, b)| (a - b).powi(2))
        .sum();
    let norm: f64 = first.iter().map(|a| a * a).sum();
    assert!((1.8..2.2).contains(&(distance / norm)));
}

#[test]
fn given_dithers_make_a_result_the_same_in_any_batch() {
    let mut keys = Keys::new("toy", Backend::detect());
    let points = keys.encrypt(&[0, QUARTER, 2 * QUARTER]);
    let promotion = |point| Promotion {
        point,
        digit: Digit::Two,
        gadget: GADGETS[0],
    };
    let promotions: Vec<_> = points.iter().map(promotion).collect();
    let lookups: Vec<_> = points
        .iter()
        .map(|point| (point, &[1, QUARTER][..]))
        .collect();
    let mut run = |first: usize, end: usize| {
        keys.workspace
            .set_dithers((first as u64..end as u64).cycle().take(2 * (end - first)));
        let wires = keys
            .server
            .bootstrap(&mut keys.workspace, &lookups[first..end], 1);
        let controls = keys.key.promote(
            &keys.server,
            &mut keys.workspace,
            &promotions[first..end],
            1,
        );
        (
            wires[1 - first].clone(),
            controls[1 - first][1].spectra.to_vec(),
        )
    };
    let alone = run(1, 2);
    assert!(run(0, 2) == alone && run(0, 3) == alone && run(1, 3) == alone);
}

#[test]
fn the_default_keys_look_up_a_table_with_the_modelled_noise() {
    let mut keys = Keys::new("gate", Backend::detect());
    let noise = keys.key.set().noise();
    let gadget = GADGETS[0];
    // Every digit is 2, so both of its controls are set and the last row is chosen.
    let controls = keys.promote(&[2 * QUARTER; 3], Digit::Two, gadget);
    let table: Vec<_> = (0..64).map(|_| keys.random_quarters(1024)).collect();
    let mut rows: Vec<_> = table
        .iter()
        .map(|words| keys.key.clear_row(words))
        .collect();
    for control in &controls {
        rows = rows
            .chunks(2)
            .map(|pair| keys.cmux(control, &pair[1], &pair[0]))
            .collect();
    }
    let cmux = noise.cmux(gadget);
    let ratio = keys.check(&rows[0], &table[63]) / (5.0 * (cmux.rounding + cmux.control));
    assert!((0.8..1.25).contains(&ratio), "{ratio}");

    let all: Vec<usize> = (0..1024).collect();
    let wires = keys.key.lower(&mut keys.workspace, &rows[0], &all);
    let phases = keys.control_secret.phases(&rows[0]);
    let mut squares = 0.0;
    for (wire, phase) in wires.iter().zip(phases.iter()) {
        squares += keys
            .secret
            .phase(wire)
            .minus((phase >> 32) as u32)
            .to_fraction()
            .powi(2);
    }
    let ratio = squares / 1024.0 / noise.bridge;
    assert!((0.8..1.25).contains(&ratio), "{ratio}");

    let fresh = keys.encrypt(&table[0]);
    let placed: Vec<_> = fresh.iter().enumerate().collect();
    let lifted = keys.key.lift(&mut keys.workspace, &placed);
    let ratio = keys.check(&lifted, &table[0]) / noise.lift;
    assert!((0.8..1.25).contains(&ratio), "{ratio}");
}

#[test]
fn fresh_inputs_become_controls_with_the_modelled_noise() {
    let mut keys = Keys::new("gate", Backend::detect());
    let (set, gadget) = (keys.secret.literal().clone(), GADGETS[1]);
    let noise = keys.key.set().noise();
    let public = crate::PublicKey::generate(&keys.secret, &mut keys.rng);
    let words = [keys.random_quarters(1024), keys.random_quarters(1024)];
    let levels =
        |bit: u32| (1..=gadget.levels as u32).map(move |l| bit << (32 - l * gadget.base_log));

    // Two encrypted rows with next to no noise, so that a CMux between them shows only its own.
    let one = keys.encrypt(&levels(1).collect::<Vec<_>>());
    let one = &keys.key.expand(&mut keys.workspace, &[&one], gadget)[0];
    let zero = keys.key.clear_row(&[]);
    let rows = words.each_ref().map(|words| {
        let clear = keys.key.clear_row(words);
        keys.cmux(one, &clear, &zero)
    });

    for (by_public_key, input_variance) in [(false, 0.0), (true, public_encryption(&set))] {
        let mut measured = 0.0;
        let pairs = [[0, 1], [1, 0], [1, 1], [0, 0]].repeat(16);
        for pair in &pairs {
            let points: Vec<u32> = pair.iter().flat_map(|&bit| levels(bit)).collect();
            let wires = match by_public_key {
                true => keys
                    .server
                    .unpack(&public.encrypt(&set, &points, &mut keys.rng)),
                false => keys.encrypt(&points),
            };
            let bits: Vec<&[Lwe]> = wires.chunks(gadget.levels).collect();
            let controls = keys.key.expand(&mut keys.workspace, &bits, gadget);
            for (control, &bit) in controls.iter().zip(pair) {
                let chosen = keys.cmux(control, &rows[1], &rows[0]);
                measured += keys.check(&chosen, &words[bit as usize]);
            }
        }
        // The rounding passes only under the half of the controls that are set.
        let cmux = noise.fresh_cmux(gadget, input_variance);
        let ratio = measured / (2 * pairs.len()) as f64 / (cmux.rounding / 2.0 + cmux.control);
        assert!((0.6..1.1).contains(&ratio), "{by_public_key}: {ratio}");
    }
}
