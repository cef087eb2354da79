//! Restructuring: the same logic in fewer gates, however it was spelled.
//!
//! The mapper sees only a few gates at a time, so it cannot undo a poor spelling. A sum bit that is written
//! as its sixteen minterms stays dozens of bootstraps. Two steps come before it:
//!
//! - As a netlist is read, [`cover`] and [`from_truth_table`] build each cover or LUT well. Wide covers are
//!   factored: `ab + ac + db + dc` becomes `(a + d)(b + c)`. Narrow ones are also
//!   decomposed by their truth tables, which finds their XORs and majorities.
//! - Before mapping, [`alternatives`] rewrites the whole graph, a small window at a time, so
//!   that logic is shared between covers too.
//!
//! Both work on a network, whose gates are those that take one bootstrap or less.

mod balance;
mod decompose;
mod factor;
mod network;
mod resubstitute;
mod rewrite;
#[cfg(test)]
mod tests;
mod truth;
mod window;

use self::decompose::Decomposer;
use self::factor::{Cube, factored};
use self::network::{Gate, Network};
use self::truth::Truth;
use crate::logic::{Logic, Node, Signal};

/// Up to here a cover's truth table is small enough to search for XORs: 8 kB.
const MAX_TRUTH_TABLE_INPUTS: usize = 16;
/// Up to here a function with no disjoint parts is also split on one input after another, which takes time
/// exponential in their number.
const MAX_EXPANDED_INPUTS: usize = 10;
/// A smaller gain seldom survives the mapper, and does not pay for mapping twice.
const LEAST_GAIN: f64 = 0.03;

/// The OR of `cubes`. Each has, for each input, `b'1'`, `b'0'`, or `b'-'` if the input does not matter.
pub fn cover(logic: &mut Logic, inputs: &[Signal], cubes: &[impl AsRef<[u8]>]) -> Signal {
    let literals = |cube: &[u8]| -> Cube {
        let fixed = cube.iter().enumerate().filter(|(_, sign)| **sign != b'-');
        let literal = |(input, &sign)| Network::leaf(input).inverted_if(sign == b'0');
        fixed.map(literal).collect()
    };
    let cubes: Vec<Cube> = cubes.iter().map(|cube| literals(cube.as_ref())).collect();
    let mut decomposer = Decomposer::new(inputs.len(), MAX_EXPANDED_INPUTS);
    let mut best = factored(&mut decomposer.network, cubes.clone());
    // With one gate fewer than it has inputs, a function is as small as it can be.
    if inputs.len() <= MAX_TRUTH_TABLE_INPUTS
        && decomposer.network.cone(&[best]).len() >= inputs.len()
        && let Some(decomposed) = decomposer.function(&Truth::of_cubes(inputs.len(), &cubes))
    {
        best = decomposer.network.cheapest([best, decomposed]);
    }
    decomposer.network.copy_to(logic, best, inputs)
}

/// The function whose value is `bit(row)` where input `i` is bit `i` of `row`.
pub fn from_truth_table(
    logic: &mut Logic,
    inputs: &[Signal],
    bit: impl Fn(usize) -> bool,
) -> Signal {
    let (low, high) = inputs.split_at(inputs.len().min(MAX_EXPANDED_INPUTS));
    let mut decomposer = Decomposer::new(low.len(), MAX_EXPANDED_INPUTS);
    let mut parts = Vec::new();
    for part in 0..1usize << high.len() {
        let truth = Truth::from_fn(low.len(), |row| bit(part << low.len() | row));
        let function = decomposer.function(&truth);
        let function = function.expect("so narrow a function can be expanded");
        parts.push(decomposer.network.copy_to(logic, function, low));
    }
    for &select in high {
        let choose = |pair: &[Signal]| network::mux(logic, select, pair[1], pair[0]);
        parts = parts.chunks(2).map(choose).collect();
    }
    parts[0]
}

/// Graphs with the same inputs that compute `outputs` in clearly fewer gates, if any are found. They may be
/// deeper, so the caller compares their plans. Wide operations are copied as they are.
pub fn alternatives(logic: &Logic, outputs: &[Signal]) -> Vec<(Logic, Vec<Signal>)> {
    let in_use = logic.nodes_in_use(outputs);
    let mut calls: Vec<_> = logic.calls().iter().collect();
    calls.retain(|call| call.nodes().any(|node| in_use[node]));

    // A call's outputs are further leaves of the network, and its operands are further roots.
    let call_outputs: usize = calls.iter().map(|call| call.nodes().len()).sum();
    let mut network = Network::new(logic.inputs() + call_outputs);
    let mut copies = vec![Signal::FALSE; logic.nodes().len()];
    let wide_nodes = calls.iter().flat_map(|call| call.nodes());
    for (leaf, node) in (logic.inputs()..).zip(wide_nodes) {
        copies[node] = Network::leaf(leaf);
    }
    for (index, node) in logic.nodes().iter().enumerate() {
        let copied = |signal: Signal| signal.translated(&copies);
        copies[index] = match *node {
            _ if !in_use[index] => continue,
            Node::False | Node::Wide { .. } => continue,
            Node::Input(input) => Network::leaf(input as usize),
            Node::And(a, b) => network.add(Gate::And([copied(a), copied(b)])),
            Node::Xor(a, b) => network.add(Gate::Xor([copied(a), copied(b)])),
        };
    }
    let operands = calls.iter().flat_map(|call| &call.operands);
    let roots = operands.chain(outputs);
    let roots: Vec<Signal> = roots.map(|root| root.translated(&copies)).collect();

    let before = network.cost(&roots);
    let (network, roots) = rewrite::optimised(network, roots);
    if network.cost(&roots) as f64 >= (1.0 - LEAST_GAIN) * before as f64 {
        return Vec::new();
    }

    let (mut result, inputs) = Logic::with_inputs(logic.inputs());
    let mut copier = network.copier(&inputs);
    let mut roots = &roots[..];
    let mut next_leaf = inputs.len();
    for call in calls {
        let (operands, later) = roots.split_at(call.operands.len());
        roots = later;
        let operands = copier.copy(&mut result, operands);
        for output in result.apply(&call.operation, &operands) {
            copier.set_leaf(next_leaf, output);
            next_leaf += 1;
        }
    }
    let outputs = copier.copy(&mut result, roots);
    vec![(result, outputs)]
}
