//! ABC's rewriting, which offers the planner a second form of the same logic.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::process::{Scratch, yosys};
use crate::circuit::Body;
use crate::logic::{Logic, Node, Signal, Subcircuit};
use crate::netlist::aiger;
use crate::restructure;

const SCRIPT: &str = "read_aiger in.aig; strash; dc2; dc2; write_aiger out.aig";
/// Less logic than this has too little to gain for the price of starting a program.
const MIN_GATES: usize = 64;
/// ABC takes about two seconds on this many, and mapping its result as long again.
const MAX_GATES: usize = 20_000;
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// The result is compared with the source on this many rounds of 64 patterns.
const CHECK_ROUNDS: u64 = 16;

/// What [`restructure`] makes of the logic, and what ABC makes of it.
pub fn alternatives(logic: &Logic, outputs: &[Signal]) -> Vec<(Logic, Vec<Signal>)> {
    let mut versions = restructure::alternatives(logic, outputs);
    versions.extend(rewrite(logic, outputs));
    versions
}

/// The same function of the same inputs, or `None` if ABC is missing, fails or is not worth running.
/// Wide operations stay as they are, and ABC sees the gates between them.
fn rewrite(logic: &Logic, outputs: &[Signal]) -> Option<(Logic, Vec<Signal>)> {
    if !(MIN_GATES..=MAX_GATES).contains(&logic.gates_in_use(outputs)) {
        return None;
    }
    let cut = Cut::new(logic, outputs);
    let scratch = Scratch::new().ok()?;
    scratch
        .write("in.aig", to_aiger(&cut.gates, &cut.roots))
        .ok()?;
    // ABC stands beside a Yosys that is given by its path, and is otherwise on the PATH too.
    let mut command = Command::new(Path::new(&yosys()).with_file_name("yosys-abc"));
    command
        .args(["-s", "-q", SCRIPT])
        .current_dir(scratch.path(""));
    scratch.run(&mut command, TIME_LIMIT).ok()?;
    let bytes = scratch.read("out.aig").ok()?;
    let circuit = aiger::parse(&bytes, "aig", &mut Vec::new()).ok()?;
    let Body::Logic {
        logic: gates,
        outputs: roots,
        ..
    } = circuit.body()
    else {
        return None;
    };
    agree(&cut, gates, roots).then(|| cut.rejoin(gates, roots))?
}

/// Logic without its wide operations: their results are further inputs, and their operands
/// further roots, before the outputs.
struct Cut<'a> {
    source: &'a Logic,
    gates: Logic,
    roots: Vec<Signal>,
    calls: Vec<crate::logic::Call>,
}

impl<'a> Cut<'a> {
    fn new(source: &'a Logic, outputs: &[Signal]) -> Self {
        let (mut gates, inputs) = Logic::with_inputs(source.inputs());
        let mut roots = Vec::new();
        let mut calls = Vec::new();
        let mut copy = Subcircuit::new(source, outputs);
        let outputs = copy.instantiate_with(&mut gates, &inputs, |gates, call, operands| {
            roots.extend(operands);
            calls.push(call.clone());
            call.nodes().map(|_| gates.input()).collect()
        });
        roots.extend(outputs);
        Self {
            source,
            gates,
            roots,
            calls,
        }
    }

    /// Puts the operations back between other gates. `None` if those made an operand depend on a
    /// later result.
    fn rejoin(&self, gates: &Logic, mut roots: &[Signal]) -> Option<(Logic, Vec<Signal>)> {
        let (mut logic, mut inputs) = Logic::with_inputs(self.source.inputs());
        let mut copies = vec![None; gates.nodes().len()];
        for call in &self.calls {
            let operands = roots.split_off(..call.operands.len())?;
            let operands = copy(gates, operands, &mut logic, &inputs, &mut copies)?;
            inputs.extend(logic.apply(&call.operation, &operands));
        }
        let outputs = copy(gates, roots, &mut logic, &inputs, &mut copies)?;
        Some((logic, outputs))
    }
}

/// Copies those gates of `roots` that are not in `copies` yet. `None` if they need a later input.
fn copy(
    gates: &Logic,
    roots: &[Signal],
    target: &mut Logic,
    inputs: &[Signal],
    copies: &mut [Option<Signal>],
) -> Option<Vec<Signal>> {
    let copy_of = |copies: &[Option<Signal>], signal: Signal| {
        Some(copies[signal.node()]?.inverted_if(signal.is_inverted()))
    };
    let mut stack: Vec<usize> = roots.iter().rev().map(|root| root.node()).collect();
    while let Some(&node) = stack.last() {
        if let Some(operand) = gates
            .operands(node)
            .find(|bit| copies[bit.node()].is_none())
        {
            stack.push(operand.node());
            continue;
        }
        copies[node] = Some(match gates.nodes()[node] {
            Node::False => Signal::FALSE,
            Node::Input(input) => *inputs.get(input as usize)?,
            Node::And(a, b) => target.and(copy_of(copies, a)?, copy_of(copies, b)?),
            Node::Xor(..) | Node::Wide { .. } => return None,
        });
        stack.pop();
    }
    roots.iter().map(|&root| copy_of(copies, root)).collect()
}

/// Whether ABC's result has the same ports, and the same values on some patterns. It catches a
/// program that is not the ABC that was expected.
fn agree(cut: &Cut, gates: &Logic, roots: &[Signal]) -> bool {
    if gates.inputs() != cut.gates.inputs() || roots.len() != cut.roots.len() {
        return false;
    }
    (0..CHECK_ROUNDS).all(|round| {
        let pattern =
            |input| std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, (round, input));
        let inputs: Vec<u64> = (0..gates.inputs()).map(pattern).collect();
        gates.simulate(&inputs, roots) == cut.gates.simulate(&inputs, &cut.roots)
    })
}

/// Binary AIGER, in which each XOR is three ANDs.
fn to_aiger(logic: &Logic, roots: &[Signal]) -> Vec<u8> {
    let inputs = logic.inputs();
    let mut ands: Vec<[usize; 2]> = Vec::new();
    let mut known = FxHashMap::default();
    let mut and = |a: usize, b: usize| {
        let operands = [a.max(b), a.min(b)];
        *known.entry(operands).or_insert_with(|| {
            ands.push(operands);
            2 * (inputs + ands.len())
        })
    };
    let mut literals = Vec::with_capacity(logic.nodes().len());
    let literal_of = |literals: &[usize], signal: Signal| {
        literals[signal.node()] ^ usize::from(signal.is_inverted())
    };
    for node in logic.nodes() {
        literals.push(match *node {
            Node::False | Node::Wide { .. } => 0,
            Node::Input(input) => 2 * (input as usize + 1),
            Node::And(a, b) => and(literal_of(&literals, a), literal_of(&literals, b)),
            Node::Xor(a, b) => {
                let [a, b] = [a, b].map(|signal| literal_of(&literals, signal));
                let both = and(a, b);
                let neither = and(a ^ 1, b ^ 1);
                and(both ^ 1, neither ^ 1)
            }
        });
    }
    let count = ands.len();
    let mut text = format!(
        "aig {} {inputs} 0 {} {count}\n",
        inputs + count,
        roots.len()
    );
    for &root in roots {
        text += &format!("{}\n", literal_of(&literals, root));
    }
    let mut bytes = text.into_bytes();
    for (index, [larger, smaller]) in ands.into_iter().enumerate() {
        for mut delta in [2 * (inputs + index + 1) - larger, larger - smaller] {
            while delta >= 0x80 {
                bytes.push(delta as u8 | 0x80);
                delta >>= 7;
            }
            bytes.push(delta as u8);
        }
    }
    bytes
}
