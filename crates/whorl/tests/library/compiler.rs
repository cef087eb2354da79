//! The mapper's noise account against real ciphertexts, on AES-128 under the `gate` preset.

use std::path::Path;

use whorl_compile::netlist;
use whorl_params::{Params, presets};
use whorl_program::budget::Budget;
use whorl_program::program::{Lookup, Program};
use whorl_program::sum::{Sum, Torus};
use whorl_tfhe::{Lwe, SecretKey, SecretRng, ServerKey, StoredServerKey, Workspace};

struct Bench {
    params: Params,
    budget: Budget,
    program: Program,
    /// Every wire's value in the clear.
    trace: Vec<Torus>,
    secret: SecretKey,
    server: ServerKey,
    workspace: Workspace,
    rng: SecretRng,
}

impl Bench {
    fn new() -> Option<Self> {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../../../shared/circuits/bristol/aes_128.txt");
        if !path.exists() {
            assert!(
                std::env::var_os("CI").is_none(),
                "{} is missing",
                path.display()
            );
            eprintln!("skipped: {} is missing", path.display());
            return None;
        }
        let params = presets::get("gate").unwrap();
        let budget = Budget::new(
            params.table_bits,
            params.wire_variance(),
            params.lookup_variance(),
            params.variance_per_squared_margin(),
        );
        let program = netlist::parse(&path, &std::fs::read(&path).unwrap(), &Default::default())
            .unwrap()
            .compile(&budget, 2, 1)
            .unwrap();
        assert!(program.lookups().len() <= 18_000);
        let trace = program.trace(&(0..256).map(|bit| bit * bit % 7 < 2).collect::<Vec<_>>());
        let mut rng = SecretRng::insecure_for_tests(11);
        let secret = SecretKey::generate(&params, &mut rng);
        let server =
            ServerKey::prepare(&params, &StoredServerKey::generate(&secret, &mut rng, 2), 2);
        Some(Self {
            params,
            budget,
            program,
            trace,
            secret,
            server,
            workspace: Workspace::with_salt(1),
            rng,
        })
    }

    fn shape(&self, lookup: &Lookup) -> (u32, u64) {
        (
            self.program.tables()[lookup.table as usize].bits(),
            lookup.sum.squared_weight(),
        )
    }

    /// The lookup that the account finds likeliest to fail.
    fn worst(&self) -> Lookup {
        let failure = |lookup: &Lookup| {
            self.budget
                .failure(self.shape(lookup).0, self.shape(lookup).1)
        };
        self.program
            .lookups()
            .into_iter()
            .max_by(|a, b| failure(a).total_cmp(&failure(b)))
            .unwrap()
            .clone()
    }

    fn encrypt(&mut self, points: &[Torus]) -> Vec<Lwe> {
        self.secret
            .encrypt(points, &mut self.rng)
            .expand(&self.params)
    }

    fn bootstrap(&mut self, points: &[Lwe], lookups: &[Lookup]) -> Vec<Lwe> {
        let tables = lookups
            .iter()
            .map(|lookup| self.program.tables()[lookup.table as usize].entries());
        self.server.bootstrap(
            &mut self.workspace,
            &points.iter().zip(tables).collect::<Vec<_>>(),
            0,
        )
    }

    fn add<'a>(&self, sum: &Sum, wires: impl Iterator<Item = &'a Lwe>) -> Lwe {
        let mut total = Lwe::trivial(self.server.wire_dimension(), sum.constant());
        wires
            .zip(sum.terms())
            .for_each(|(wire, &(_, weight))| total.add_scaled(wire, weight));
        total
    }

    fn error(&self, encrypted: &Lwe, sum: &Sum) -> f64 {
        f64::from(
            self.secret
                .phase(encrypted)
                .wrapping_sub(sum.evaluate(&self.trace)) as i32,
        ) / 2f64.powi(32)
    }

    fn operands(&self, lookup: &Lookup) -> Vec<Lookup> {
        lookup
            .sum
            .terms()
            .iter()
            .map(|&(wire, _)| self.program.lookups()[wire.0 as usize - 256].clone())
            .collect()
    }

    /// The error of a lookup's sum, once its operands are bootstrapped from `points`.
    fn error_of_remade(&mut self, lookup: &Lookup, points: &[Lwe]) -> f64 {
        let wires = self.bootstrap(points, &self.operands(lookup));
        self.error(&self.add(&lookup.sum, wires.iter()), &lookup.sum)
    }

    /// Checks σ from above and below, within 3.5 standard errors and the model's 3%.
    fn assert_agrees(&self, errors: &[f64], squared_weight: u64) {
        let measured =
            (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt();
        let predicted = (squared_weight as f64 * self.params.noise().wire).sqrt();
        println!(
            "squared weight {squared_weight}, {} samples: σ {measured:.3e}, predicted {predicted:.3e}",
            errors.len()
        );
        assert!(errors.len() >= 100);
        assert!(
            (measured / predicted - 1.0).abs() < 0.03 + 3.5 / (2.0 * errors.len() as f64).sqrt()
        );
    }
}

/// Makes the worst lookup's operands afresh for each sample, each by its own table.
#[test]
fn noise_at_the_worst_lookup_of_aes_agrees_with_its_account() {
    let Some(mut bench) = Bench::new() else {
        return;
    };
    let worst = bench.worst();
    let points: Vec<Torus> = bench
        .operands(&worst)
        .iter()
        .map(|operand| operand.sum.evaluate(&bench.trace))
        .collect();
    let mut errors = Vec::new();
    for _ in 0..200 {
        let points = bench.encrypt(&points);
        errors.push(bench.error_of_remade(&worst, &points));
    }
    bench.assert_agrees(&errors, worst.sum.squared_weight());
}

/// Over one real run, where wires share ancestors: pools the lookups that are at least half as loaded as the worst,
/// and then makes the worst one's operands again and again from their real inputs.
#[test]
#[ignore = "runs all of AES-128 under encryption: about half a minute"]
fn noise_through_a_whole_run_of_aes_agrees_with_its_account() {
    let Some(mut bench) = Bench::new() else {
        return;
    };
    let worst = bench.worst();
    let lookups: Vec<Lookup> = bench.program.lookups().into_iter().cloned().collect();
    let (bits, weight) = bench.shape(&worst);
    let points = |bench: &Bench, batch: &[Lookup], wires: &[Lwe]| -> Vec<Lwe> {
        let add = |sum: &Sum| {
            bench.add(
                sum,
                sum.terms().iter().map(|&(wire, _)| &wires[wire.0 as usize]),
            )
        };
        batch.iter().map(|lookup| add(&lookup.sum)).collect()
    };
    let inputs = bench.trace[..256].to_vec();
    let (mut wires, mut errors) = (bench.encrypt(&inputs), Vec::new());
    while wires.len() < bench.trace.len() {
        let rest = &lookups[wires.len() - 256..];
        let is_ready = |lookup: &&Lookup| {
            lookup
                .sum
                .terms()
                .iter()
                .all(|&(wire, _)| (wire.0 as usize) < wires.len())
        };
        let batch = &rest[..rest.iter().take(8).take_while(is_ready).count()];
        let points = points(&bench, batch, &wires);
        for (lookup, point) in batch.iter().zip(&points) {
            let (its_bits, its_weight) = bench.shape(lookup);
            if its_bits == bits && 2 * its_weight >= weight {
                errors.push(bench.error(point, &lookup.sum) / (its_weight as f64).sqrt());
            }
        }
        wires.extend(bench.bootstrap(&points, batch));
    }
    bench.assert_agrees(&errors, 1);

    let operands = bench.operands(&worst);
    let real = points(&bench, &operands, &wires);
    let errors: Vec<f64> = (0..400)
        .map(|_| bench.error_of_remade(&worst, &real))
        .collect();
    bench.assert_agrees(&errors, weight);
}
