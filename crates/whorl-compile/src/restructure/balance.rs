//! Regrouping wide ANDs and XORs, so that they share gates and are shallow.

use std::cmp::Reverse;

use super::network::{Gate, Network, Normal};
use crate::logic::Signal;

/// Looking for a gate that exists already takes time quadratic in the operands.
const MAX_SEARCHED_OPERANDS: usize = 24;

/// A copy without dead gates, in which each tree of one kind of gate is regrouped. It is never dearer.
///
/// `backwards` numbers the gates from the last root on, so that the next pass meets them in another order.
pub fn balanced(network: &Network, roots: &[Signal], backwards: bool) -> (Network, Vec<Signal>) {
    let mut starts = roots.to_vec();
    if backwards {
        starts.reverse();
    }
    let order = network.cone(&starts);
    let is_inner = inner_gates(network, roots, &order);
    let mut builder = Builder {
        network: Network::new(network.leaves),
        levels: vec![0; 1 + network.leaves],
    };
    let mut copies: Vec<Signal> = (0..network.gates.len())
        .map(|n| Signal::new(n, false))
        .collect();
    for &node in order.iter().filter(|&&node| !is_inner[node]) {
        let mut operands = Vec::new();
        let mut pending = network.gates[node].operands().to_vec();
        while let Some(operand) = pending.pop() {
            if is_inner[operand.node()] {
                pending.extend(network.gates[operand.node()].operands());
            } else {
                operands.push(operand.translated(&copies));
            }
        }
        copies[node] = match network.gates[node] {
            Gate::And(_) => builder.tree(Gate::And, operands),
            Gate::Xor(_) => builder.tree(Gate::Xor, operands),
            gate => builder.add(gate.map(|operand| operand.translated(&copies))),
        };
    }
    let roots = roots.iter().map(|root| root.translated(&copies));
    (builder.network, roots.collect())
}

/// For each node, whether its one reader is a gate of its own kind that takes it uninverted.
fn inner_gates(network: &Network, roots: &[Signal], order: &[usize]) -> Vec<bool> {
    let mut readers = vec![0u32; network.gates.len()];
    let operands = order
        .iter()
        .flat_map(|&node| network.gates[node].operands());
    for signal in operands.chain(roots) {
        readers[signal.node()] += 1;
    }
    let mut is_inner = vec![false; network.gates.len()];
    for &node in order {
        for operand in network.gates[node].operands() {
            let is_same_kind = matches!(
                (network.gates[node], network.gates[operand.node()]),
                (Gate::And(_), Gate::And(_)) | (Gate::Xor(_), Gate::Xor(_))
            );
            if is_same_kind && !operand.is_inverted() && readers[operand.node()] == 1 {
                is_inner[operand.node()] = true;
            }
        }
    }
    is_inner
}

struct Builder {
    network: Network,
    /// The most gates between each node and a leaf.
    levels: Vec<u32>,
}

impl Builder {
    fn add(&mut self, gate: Gate) -> Signal {
        let signal = self.network.add(gate);
        if signal.node() == self.levels.len() {
            let below = gate
                .operands()
                .iter()
                .map(|operand| self.levels[operand.node()]);
            self.levels.push(1 + below.max().unwrap_or(0));
        }
        signal
    }

    /// Joins first the pairs that cost nothing, and otherwise the two shallowest.
    fn tree(&mut self, kind: fn([Signal; 2]) -> Gate, mut operands: Vec<Signal>) -> Signal {
        let depth =
            |builder: &Self, signal: Signal| Reverse((builder.levels[signal.node()], signal));
        operands.sort_unstable_by_key(|&operand| depth(self, operand));
        while operands.len() > 1 {
            let last = operands.len() - 1;
            let (first, second) = self.free_pair(kind, &operands).unwrap_or((last - 1, last));
            let pair = [operands.remove(second), operands.remove(first)];
            let joined = self.add(kind(pair));
            let place = operands.partition_point(|&other| depth(self, other) < depth(self, joined));
            operands.insert(place, joined);
        }
        operands[0]
    }

    fn free_pair(
        &self,
        kind: fn([Signal; 2]) -> Gate,
        operands: &[Signal],
    ) -> Option<(usize, usize)> {
        if !(3..=MAX_SEARCHED_OPERANDS).contains(&operands.len()) {
            return None;
        }
        for second in (1..operands.len()).rev() {
            for first in (0..second).rev() {
                match kind([operands[first], operands[second]]).normal() {
                    Normal::Gate { gate, .. } if !self.network.known.contains_key(&gate) => {}
                    _ => return Some((first, second)),
                }
            }
        }
        None
    }
}
