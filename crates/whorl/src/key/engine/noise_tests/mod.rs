//! The noise model against real ciphertexts, inside a run of AES-128 that mixes gates and CMux.

mod expected;

use std::collections::BTreeSet;
use std::sync::Arc;

use whorl_math::random::SecretRng;
use whorl_params::noise::HEADROOM;
use whorl_program::program::{Node, Program};
use whorl_program::schedule::{Batch, Engine, Operation, Task};
use whorl_program::sum::{Sum, Torus};

use self::expected::{Moments, expected};
use super::{TorusEngine, TorusWire};
use crate::program::full_budget;
use crate::{Circuit, Options, Params, SecretKey, keygen};

/// A run whose wires are all kept, so that any of its nodes can be run again.
struct Run<'a> {
    program: &'a Program,
    engine: &'a TorusEngine,
    secret: &'a SecretKey,
    trace: Vec<Torus>,
    wires: Vec<Option<Arc<TorusWire>>>,
    dithers: std::ops::RangeFrom<u64>,
}

impl Run<'_> {
    fn operands(&self, node: &Node) -> Vec<Arc<TorusWire>> {
        let wire = |wire: whorl_program::sum::Wire| self.wires[wire.index()].clone().unwrap();
        node.operands().map(wire).collect()
    }

    /// Runs nodes that do not read each other, each with a dither that no other has had.
    fn remake(&mut self, indices: &[usize]) {
        let (program, mut scratch) = (self.program, self.engine.scratch());
        let operation = |&index: &usize| Operation::of(program, &program.nodes()[index]);
        for alike in indices.chunk_by(|a, b| operation(a) == operation(b)) {
            let nodes = alike.iter().map(|&index| &program.nodes()[index]);
            let operands: Vec<_> = nodes.clone().map(|node| self.operands(node)).collect();
            let tasks = nodes.zip(&operands).zip(&mut self.dithers);
            let tasks = tasks.map(|((node, operands), dither)| Task {
                program,
                node,
                operands,
                dither,
            });
            let batch = Batch {
                operation: operation(&alike[0]),
                tasks: tasks.collect(),
                helpers: 0,
            };
            let outputs = alike.iter().flat_map(|&index| program.outputs_of(index));
            for (wire, made) in outputs.zip(self.engine.run(&mut scratch, &batch).unwrap()) {
                self.wires[wire.index()] = Some(Arc::new(made));
            }
        }
    }

    fn sum_of(&self, index: usize) -> &Sum {
        &self.program.nodes()[index].sums()[0]
    }

    /// The error of a rotation's sum, before its key switch.
    fn error(&self, index: usize) -> f64 {
        let node = &self.program.nodes()[index];
        let task = Task {
            program: self.program,
            node,
            operands: &self.operands(node),
            dither: 0,
        };
        let point = self.engine.sums(&Vec::from_iter(task.sums())).unwrap();
        let phase = self.secret.inner().phase(point[0].sample().unwrap());
        let exact = self.sum_of(index).evaluate(&self.trace);
        f64::from(phase.wrapping_sub(exact) as i32) / 2f64.powi(32)
    }

    /// The nodes whose noise reaches a node: the nearest rotations, and then the packs and branches after them.
    fn cone(&self, index: usize) -> (Vec<usize>, Vec<usize>) {
        let nodes = self.program.nodes();
        let is_rotation = |&index: &usize| self.program.rotation_of(&nodes[index]).is_some();
        let (mut cone, mut pending) = (BTreeSet::new(), vec![index]);
        while let Some(index) = pending.pop() {
            let drivers = nodes[index]
                .operands()
                .filter_map(|wire| self.program.driver(wire));
            pending.extend(drivers.filter(|driver| cone.insert(*driver) && !is_rotation(driver)));
        }
        cone.into_iter().partition(is_rotation)
    }
}

/// Sets errors, each with what the model expects of it, beside the model. Both moments must agree from both sides,
/// within four standard errors and the 10% that one key may differ from the mean over keys.
fn assert_agrees(name: &str, samples: &[(f64, Moments)]) {
    let count = samples.len() as f64;
    let mean = |of: &dyn Fn(f64, Moments) -> f64| {
        let scaled = |&(error, model): &(f64, Moments)| {
            of(error / (model.variance / HEADROOM).sqrt(), model)
        };
        samples.iter().map(scaled).sum::<f64>() / count
    };
    let variance = mean(&|error, _| error.powi(2));
    let kurtosis = mean(&|error, _| error.powi(4)) / variance.powi(2);
    let predicted = mean(&|_, model| model.kurtosis);
    println!(
        "{name}, {count} samples: variance {variance:.2} of the model's, kurtosis {kurtosis:.2} for {predicted:.2}"
    );
    assert!((variance - 1.0).abs() < 0.1 + 4.0 * ((predicted - 1.0) / count).sqrt());
    assert!((kurtosis / predicted - 1.0).abs() < 0.1 + 4.0 * (24.0 / count).sqrt() / 3.0);
}

#[test]
#[ignore = "runs AES-128 under encryption, and its worst node 1,000 times: a few minutes"]
fn noise_after_cmux_in_aes_agrees_with_the_model() {
    let (params, options) = (Params::default(), Options::new().threads(1));
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../../shared/circuits/bristol/aes_128.txt"
    );
    let compiled = Circuit::load(path)
        .unwrap()
        .compile(&params, &options)
        .unwrap();
    let (secret, server) = keygen(&params, &options).unwrap();
    server.prepare_for(&compiled, &options).unwrap();
    let (program, budget) = (compiled.inner(), full_budget(&params));

    let trace = program.trace(&Vec::from_iter((0..256).map(|bit| bit * bit % 7 < 2)));
    let fresh = secret
        .inner()
        .encrypt(&trace[..256], &mut SecretRng::insecure_for_tests(1));
    let inputs = fresh.expand(params.inner()).into_iter();
    let mut wires: Vec<_> = inputs
        .map(|input| Some(Arc::new(TorusWire::Sample(input))))
        .collect();
    wires.resize(trace.len(), None);
    let mut run = Run {
        program,
        engine: &server.engine(&options).unwrap().torus.clone(),
        secret: &secret,
        trace,
        wires,
        dithers: 0..,
    };
    (0..program.nodes().len()).for_each(|index| run.remake(&[index]));

    let is_rotation = |&index: &usize| program.rotation_of(&program.nodes()[index]).is_some();
    let rotations: Vec<usize> = (0..program.nodes().len()).filter(is_rotation).collect();
    let account = program.noise(&budget, rotations.iter().map(|&index| run.sum_of(index)));
    let after_cmux = rotations.into_iter().zip(account.unwrap());
    let after_cmux: Vec<_> = after_cmux
        .filter(|(_, bound)| bound.product > 0.0)
        .collect();
    let model = |run: &Run, index| expected(program, &budget, &run.trace, run.sum_of(index));

    let mut samples = Vec::new();
    for &(index, bound) in &after_cmux {
        let model = model(&run, index);
        assert!(
            model.variance <= bound.variance() * (1.0 + 1e-9),
            "the account is a bound"
        );
        samples.push((run.error(index), model));
    }
    assert_agrees("every rotation after a CMux", &samples);

    let by_bound = after_cmux
        .iter()
        .max_by(|a, b| a.1.variance().total_cmp(&b.1.variance()));
    let &(worst, bound) = by_bound.unwrap();
    let (model, (rotations, others)) = (model(&run, worst), run.cone(worst));
    println!(
        "the worst node reads {} rotations; the model's variance is {:.2} of the account's",
        rotations.len(),
        model.variance / bound.variance()
    );
    let sample = |_| {
        run.remake(&rotations);
        others.iter().for_each(|&index| run.remake(&[index]));
        (run.error(worst), model)
    };
    assert_agrees("the worst node", &Vec::from_iter((0..1000).map(sample)));
}
