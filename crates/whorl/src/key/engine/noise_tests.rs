//! The noise account against real ciphertexts, inside a run that mixes gates and CMux.

use std::sync::Arc;

use whorl_math::random::SecretRng;
use whorl_program::program::Node;
use whorl_program::schedule::{Batch, Engine, Operation, Task};

use super::TorusWire;
use crate::program::full_budget;
use crate::{Circuit, Options, Params, keygen};

/// Each rotation's error before its key switch, in a run of AES-128, with the variance that the account gives it.
/// Only those that read the result of a CMux are kept.
fn errors_in_aes() -> Vec<(f64, f64)> {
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
    let (program, engine) = (
        compiled.inner(),
        server.engine(&options).unwrap().torus.clone(),
    );

    let trace = program.trace(&Vec::from_iter((0..256).map(|bit| bit * bit % 7 < 2)));
    let fresh = secret
        .inner()
        .encrypt(&trace[..256], &mut SecretRng::insecure_for_tests(1));
    let samples = fresh
        .expand(params.inner())
        .into_iter()
        .map(TorusWire::Sample);
    let mut wires: Vec<Arc<TorusWire>> = samples.map(Arc::new).collect();
    let (mut scratch, mut errors, mut sums) = (engine.scratch(), Vec::new(), Vec::new());
    for (index, node) in program.nodes().iter().enumerate() {
        let operands: Vec<_> = node
            .operands()
            .map(|wire| wires[wire.index()].clone())
            .collect();
        let task = Task {
            program,
            node,
            operands: &operands,
            dither: index as u64,
        };
        if let Some((sum, _)) = program.rotation_of(node) {
            let point = engine.sums(&Vec::from_iter(task.sums())).unwrap();
            let phase = secret.inner().phase(point[0].sample().unwrap());
            errors.push(f64::from(phase.wrapping_sub(sum.evaluate(&trace)) as i32) / 2f64.powi(32));
            sums.push(sum);
        }
        let operation = match node {
            Node::Lookup(_) => Operation::Lookup,
            Node::Promote(_) => Operation::Promote,
            Node::Expand(_) => Operation::Expand,
            Node::Pack(_) => Operation::Pack,
            Node::Branch(_) => Operation::Branch,
        };
        let batch = Batch {
            operation,
            tasks: vec![task],
            helpers: 0,
        };
        wires.extend(
            engine
                .run(&mut scratch, &batch)
                .unwrap()
                .into_iter()
                .map(Arc::new),
        );
    }
    let account = program.noise(&full_budget(&params), sums).unwrap();
    let after_cmux = errors
        .into_iter()
        .zip(account)
        .filter(|(_, noise)| noise.product > 0.0);
    after_cmux
        .map(|(error, noise)| (error, noise.variance()))
        .collect()
}

#[test]
#[ignore = "runs all of AES-128 under encryption: about half a minute"]
fn noise_after_cmux_in_aes_keeps_to_its_account() {
    let mut errors = errors_in_aes();
    errors.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (name, count) in [("the noisiest", 300), ("all", errors.len())] {
        let moment = |power| {
            let powers = errors[..count]
                .iter()
                .map(|(error, variance)| (error / variance.sqrt()).powi(power));
            powers.sum::<f64>() / count as f64
        };
        let (variance, kurtosis) = (moment(2), moment(4) / moment(2).powi(2));
        println!("{name} {count}: variance {variance:.2} of the account's, kurtosis {kurtosis:.2}");
        // The account takes shared controls at their worst, so it is a bound here, and no prediction.
        assert!(variance < 1.0 && kurtosis < 6.0);
    }
}
