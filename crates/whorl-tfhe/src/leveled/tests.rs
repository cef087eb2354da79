use whorl_math::random::SecretRng;
use whorl_math::simd::Backend;
use whorl_math::torus::Word;

use super::*;

const SET: Parameters = Parameters::SEARCH;

struct Bench {
    key: Key,
    gates: Gates,
    rng: SecretRng,
    work: Workspace,
}

impl Bench {
    fn new(backend: Backend) -> Self {
        let mut rng = SecretRng::insecure_for_tests(1);
        Self {
            key: Key::generate(&SET, &mut rng),
            gates: Gates::new(&SET, backend),
            rng,
            work: Workspace::default(),
        }
    }

    fn control(&mut self, bit: bool) -> Control {
        let (seed, mut stored) = (self.rng.seed(), vec![0; SET.control_bytes()]);
        self.key.encrypt(bit, &seed, 7, &mut self.rng, &mut stored);
        let mut control = self.gates.blank_control();
        self.gates
            .expand(&stored, &seed, 7, &mut control, &mut self.work);
        control
    }

    /// A row of bits behind uniform masks.
    fn data(&mut self, bits: &[bool]) -> Data {
        let (mut constant, mut data) = (Data::zero(&SET), Data::zero(&SET));
        constant.set_constant(bits);
        let one = self.control(true);
        self.gates.and(&one, &constant, &mut data, &mut self.work);
        data
    }

    fn decrypt(&self, data: &Data, bits: usize) -> Vec<bool> {
        (0..bits)
            .map(|index| self.key.decrypt(&data.extract(index)).unwrap())
            .collect()
    }

    /// The mean squared error of a row's bits.
    fn variance(&self, data: &Data) -> f64 {
        let error = |index| self.key.error(&data.extract(index));
        (0..SET.polynomial_size)
            .map(|index| error(index).powi(2))
            .sum::<f64>()
            / SET.polynomial_size as f64
    }

    /// Runs the two-state automaton of parity, in which every gate adds noise, to each of `depths`.
    /// Gives the measured variance over the model's.
    fn noise_ratios(&mut self, bit: bool, depths: &[usize]) -> Vec<f64> {
        let controls: Vec<Control> = (0..16).map(|_| self.control(bit)).collect();
        let (mut even, mut odd) = (self.data(&[true]), self.data(&[false]));
        let (mut next_even, mut next_odd, mut done) = (Data::zero(&SET), Data::zero(&SET), 1);
        let ratio = |&depth: &usize| {
            for step in std::mem::replace(&mut done, depth)..depth {
                let control = &controls[step % controls.len()];
                self.gates
                    .cmux(control, &odd, &even, &mut next_even, &mut self.work);
                self.gates
                    .cmux(control, &even, &odd, &mut next_odd, &mut self.work);
                std::mem::swap(&mut even, &mut next_even);
                std::mem::swap(&mut odd, &mut next_odd);
            }
            let flipped = bit && depth % 2 == 0;
            assert_eq!(
                [self.decrypt(&even, 1), self.decrypt(&odd, 1)],
                [[!flipped], [flipped]]
            );
            (self.variance(&even) + self.variance(&odd))
                / 2.0
                / (depth as f64 * SET.gate_variance(bit))
        };
        depths.iter().map(ratio).collect()
    }
}

#[test]
fn every_gate_follows_its_truth_table_on_every_backend() {
    for backend in Backend::available() {
        let mut bench = Bench::new(backend);
        let (low_bits, high_bits) = ([false, false, true, true], [false, true, false, true]);
        let (low, high) = (bench.data(&low_bits), bench.data(&high_bits));
        for bit in [false, true] {
            let (control, mut output) = (bench.control(bit), Data::zero(&SET));
            bench
                .gates
                .cmux(&control, &high, &low, &mut output, &mut bench.work);
            assert_eq!(
                bench.decrypt(&output, 4),
                if bit { high_bits } else { low_bits }
            );
            output.set_moved(&output.clone(), 2 * SET.polynomial_size - 2, 0);
            assert_eq!(bench.decrypt(&output, 2), [!bit, true]);
            output.negate();
            assert_eq!(bench.decrypt(&output, 2), [bit, true]);
            bench
                .gates
                .and(&control, &high, &mut output, &mut bench.work);
            assert_eq!(bench.decrypt(&output, 4), high_bits.map(|data| data && bit));
        }
        let rows: Vec<Data> = (0..4)
            .map(|row| bench.data(&[row & 1 == 1, row & 2 == 2]))
            .collect();
        for choice in 0..4 {
            let controls: Vec<Control> = (1..4).map(|row| bench.control(row == choice)).collect();
            let (choices, mut output) = (
                controls.iter().zip(&rows[1..]).collect::<Vec<_>>(),
                Data::zero(&SET),
            );
            bench
                .gates
                .multiplex(&choices, &rows[0], &mut output, &mut bench.work);
            assert_eq!(
                bench.decrypt(&output, 2),
                [choice & 1 == 1, choice & 2 == 2]
            );
            assert!(bench.variance(&output) < 4.0 * SET.gate_variance(true));
        }
    }
}

#[test]
fn a_control_hides_behind_fresh_noise_of_the_stated_size() {
    // With one mask, two encryptions differ only where their noise moves the rounding: by a unit of
    // 2^-40, with probability E|e − e′| = 2σ/√π in those units.
    let mut bench = Bench::new(Backend::detect());
    let [first, second] = [(); 2].map(|()| {
        let mut stored = vec![0; SET.control_bytes()];
        bench
            .key
            .encrypt(true, &[3; 32], 0, &mut bench.rng, &mut stored);
        stored
    });
    let differing = first
        .chunks(5)
        .zip(second.chunks(5))
        .filter(|(a, b)| a != b)
        .count() as f64;
    let expected = (first.len() / 5) as f64 * 2.0 * (SET.log2_sigma + 40.0).exp2()
        / std::f64::consts::PI.sqrt();
    assert!(
        (differing - expected).abs() < 4.0 * expected.sqrt(),
        "{differing} against {expected}"
    );
}

#[test]
fn noise_follows_the_model_on_every_backend() {
    for backend in Backend::available() {
        let mut bench = Bench::new(backend);
        for bit in [false, true] {
            // A binary key gathers half of the decomposition's error in a few frequencies, so one
            // row's variance scatters widely.
            let mean = (0..12)
                .map(|_| bench.noise_ratios(bit, &[200])[0])
                .sum::<f64>()
                / 12.0;
            assert!(
                (0.93..1.07).contains(&mean),
                "{}, control {bit}: {mean}",
                backend.name()
            );
        }
    }
}

#[test]
#[ignore = "runs 10 million gates"]
fn noise_follows_the_model_up_to_the_longest_input() {
    let mut bench = Bench::new(Backend::detect());
    let depths = [8 * 400, 8 * 4096, 8 * 65536, SET.max_depth()];
    let runs: Vec<Vec<f64>> = (0..3).map(|_| bench.noise_ratios(true, &depths)).collect();
    for (index, depth) in depths.into_iter().enumerate() {
        let mean = runs.iter().map(|run| run[index]).sum::<f64>() / runs.len() as f64;
        let sigma = (depth as f64 * SET.gate_variance(true)).sqrt();
        println!(
            "depth {depth}: predicted σ {sigma:.3e}, measured {:.3e}",
            sigma * mean.sqrt()
        );
        assert!((0.9..1.1).contains(&mean), "depth {depth}: {mean}");
    }
}

#[test]
fn the_limit_admits_64_kilobytes_and_keeps_the_failure_bound() {
    assert!(SET.max_depth() >= 8 << 16);
    assert!(
        SET.log2_failure(SET.max_depth()) <= -128.0
            && SET.log2_failure(SET.max_depth() * 101 / 100) > -128.0
    );
}

#[test]
fn the_switch_to_every_secure_preset_follows_its_model() {
    let mut bench = Bench::new(Backend::detect());
    let row = bench.data(&[true]);
    let samples: Vec<_> = (1..=400).map(|index| row.extract(index)).collect();
    for name in ["gate", "lut5"] {
        let params = whorl_params::presets::get(name).unwrap();
        let target = crate::SecretKey::generate(&params, &mut bench.rng);
        let conversion =
            Conversion::generate(&bench.key, &target, &params, &mut bench.rng).unwrap();
        let switched = conversion.prepare(&SET, &params).switch(samples.iter());
        let squares = switched
            .iter()
            .map(|sample| sample.phase(target.lwe_key()).to_fraction().powi(2));
        let ratio = squares.sum::<f64>()
            / 400.0
            / Conversion::switch_variance(&SET, &params, conversion.gadget);
        assert!((0.75..1.25).contains(&ratio), "{name}: {ratio}");
    }
}
