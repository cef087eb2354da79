//! The default lowering: two's complement, as logic for the mapper.

pub(super) mod carry;
mod divide;
mod find;
pub(super) mod gates;
mod heap;
mod lookup;
mod multiply;
pub(super) mod operation;

use self::carry::{Network, Networks};
use self::gates::{FALSE, Gates, TRUE, Word};
use self::heap::Heap;
use super::graph::{Graph, Id};
use super::plan::Plan;
use crate::logic::{Logic, Node, Signal};

/// What each further bootstrap of a batch costs, against one alone.
const BATCHED_COST: f64 = 0.6;
/// A wider network must promise this share of the time, or less, to be worth its bootstraps.
const WORTHWHILE: f64 = 0.85;

/// Ripples give the fewest bootstraps. Where they would leave threads idle, the prefix networks are tried.
pub fn lower(graph: &Graph, outputs: &[(Id, u32)], threads: usize) -> (Logic, Vec<Signal>) {
    let plan = Plan::new(graph, outputs, 0);
    let attempt = |networks| Attempt::new(&plan, outputs, networks, threads.max(1));
    let mut best = attempt(Networks::RIPPLES);
    let adders = [
        Network::RIPPLE,
        Network::Paired(1),
        Network::Paired(2),
        Network::Paired(4),
        Network::Divided,
    ];
    for adder in adders {
        if threads <= 1 || best.busy_time >= WORTHWHILE * best.time {
            break;
        }
        let wider = attempt(Networks {
            adder,
            comparator: Network::Divided,
        });
        if wider.time < WORTHWHILE * best.time {
            best = wider;
        }
    }
    (best.logic, best.outputs)
}

/// The sum of at least one value modulo 2^width, by one full adder for each bit that is added.
pub fn sum(logic: &mut Logic, values: &[Vec<Signal>], signed: bool, width: usize) -> Vec<Signal> {
    let mut heap = Heap::new(width, 0.into());
    for bits in values {
        let bits = bits.clone();
        heap.put_word(&Word { bits, signed }, 0, false);
    }
    heap.total(&mut LogicGates::new(logic, Networks::RIPPLES))
}

/// The greatest or the least of at least one value of one width, by a balanced tree.
pub fn extreme(
    logic: &mut Logic,
    values: &[Vec<Signal>],
    signed: bool,
    greatest: bool,
) -> Vec<Signal> {
    if let [value] = values {
        return value.clone();
    }
    let (left, right) = values.split_at(values.len() / 2);
    let [a, b] = [left, right].map(|half| Word {
        bits: extreme(logic, half, signed, greatest),
        signed,
    });
    let mut gates = LogicGates::new(logic, Networks::RIPPLES);
    operation::extreme(&mut gates, &a, &b, greatest, a.bits.len())
}

/// One lowering, with its estimated time in units of a lone bootstrap.
struct Attempt {
    logic: Logic,
    outputs: Vec<Signal>,
    time: f64,
    /// The time if no thread were ever idle.
    busy_time: f64,
}

impl Attempt {
    fn new(plan: &Plan, outputs: &[(Id, u32)], networks: Networks, threads: usize) -> Self {
        let mut logic = Logic::default();
        let mut gates = LogicGates::new(&mut logic, networks);
        let inputs: Vec<_> = (0..plan.graph.input_bits())
            .map(|_| gates.logic.input())
            .collect();
        let mut words = vec![Word::default(); plan.graph.len()];
        for (id, _) in plan.steps() {
            words[id] = operation::compute(&mut gates, plan, id, &words, &inputs);
        }
        let outputs: Vec<_> = outputs
            .iter()
            .flat_map(|&(id, width)| words[id].low(width as usize))
            .collect();
        let levels = gates.bootstraps_by_level(&outputs);
        let level_time = |count: &usize| 1.0 + BATCHED_COST * (count.div_ceil(threads) - 1) as f64;
        let time = levels
            .iter()
            .filter(|&&count| count > 0)
            .map(level_time)
            .sum();
        let busy_time = BATCHED_COST * levels.iter().sum::<usize>() as f64 / threads as f64;
        Self {
            logic,
            outputs,
            time,
            busy_time,
        }
    }
}

/// What the mapper is expected to make of a node.
#[derive(Clone, Copy, Default)]
struct Cost {
    arrival: u32,
    is_bootstrap: bool,
}

struct LogicGates<'a> {
    logic: &'a mut Logic,
    networks: Networks,
    costs: Vec<Cost>,
}

impl<'a> LogicGates<'a> {
    fn new(logic: &'a mut Logic, networks: Networks) -> Self {
        Self {
            logic,
            networks,
            costs: Vec::new(),
        }
    }

    fn record(&mut self, result: Signal, operands: &[Signal], is_bootstrap: bool) -> Signal {
        let latest = operands
            .iter()
            .map(|&operand| self.arrival(operand))
            .max()
            .unwrap_or(0);
        self.costs.resize(self.logic.nodes().len(), Cost::default());
        if result.node() > self.logic.inputs() {
            self.costs[result.node()] = Cost {
                arrival: latest + u32::from(is_bootstrap),
                is_bootstrap,
            };
        }
        result
    }

    fn bootstraps_by_level(&self, outputs: &[Signal]) -> Vec<usize> {
        let mut used = vec![false; self.logic.nodes().len()];
        outputs.iter().for_each(|output| used[output.node()] = true);
        let mut levels = vec![
            0;
            self.costs
                .iter()
                .map(|cost| cost.arrival as usize + 1)
                .max()
                .unwrap_or(0)
        ];
        for (index, cost) in self.costs.iter().enumerate().rev() {
            if let (true, Node::And(a, b) | Node::Xor(a, b)) =
                (used[index], self.logic.nodes()[index])
            {
                (used[a.node()], used[b.node()]) = (true, true);
                levels[cost.arrival as usize] += usize::from(cost.is_bootstrap);
            }
        }
        levels
    }
}

impl Gates for LogicGates<'_> {
    fn new_majority(&mut self, a: Signal, b: Signal, c: Signal) -> Signal {
        let result = match c {
            FALSE => self.logic.and(a, b),
            TRUE => self.logic.or(a, b),
            _ => self.logic.majority(a, b, c),
        };
        self.record(result, &[a, b, c], true)
    }

    fn new_parity(&mut self, bits: &[Signal]) -> Signal {
        let result = bits
            .iter()
            .fold(FALSE, |parity, &bit| self.logic.xor(parity, bit));
        self.record(result, bits, false)
    }

    fn arrival(&self, bit: Signal) -> u32 {
        self.costs.get(bit.node()).map_or(0, |cost| cost.arrival)
    }

    fn networks(&self) -> Networks {
        self.networks
    }

    fn logic(&mut self) -> Option<&mut Logic> {
        Some(self.logic)
    }
}
