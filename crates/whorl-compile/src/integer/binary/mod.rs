//! The default lowering: two's complement, as logic for the planner.

mod divide;
mod find;
pub(super) mod operation;
mod table;

use super::graph::{Graph, Id};
use super::plan::Plan;
use crate::arithmetic::carry::{Network, Networks};
use crate::arithmetic::{LogicGates, Word};
use crate::logic::{Logic, Signal};
use whorl_program::cost::BatchCost;

/// A wider network must promise this share of the time, or less, to be worth its bootstraps.
const WORTHWHILE: f64 = 0.85;

/// The adders that are tried, from the fewest bootstraps to the least depth.
const ADDERS: [Network; 5] = [
    Network::RIPPLE,
    Network::Paired(1),
    Network::Paired(2),
    Network::Paired(4),
    Network::Divided,
];

pub fn lower(
    graph: &Graph,
    outputs: &[(Id, u32)],
    threads: usize,
    lookup: BatchCost,
) -> (Logic, Vec<Signal>) {
    let lowering = Lowering {
        plan: Plan::new(graph, outputs, 0),
        outputs,
        threads,
        lookup,
    };
    let networks = lowering.quickest_networks();
    let (mut logic, inputs) = Logic::with_inputs(graph.input_bits());
    let bits = lowering.build(&mut LogicGates::new(&mut logic, networks), &inputs);
    (logic, bits)
}

struct Lowering<'a> {
    plan: Plan<'a>,
    outputs: &'a [(Id, u32)],
    threads: usize,
    lookup: BatchCost,
}

/// An estimate of a run by gates, in g.
struct Timing {
    time: f64,
    /// The time if no thread were ever idle.
    busy_time: f64,
}

impl Lowering<'_> {
    /// Ripples give the fewest bootstraps. Where they would leave threads idle, the prefix networks are tried.
    fn quickest_networks(&self) -> Networks {
        let mut best = Networks::RIPPLES;
        if self.threads <= 1 {
            return best;
        }
        let mut best_timing = self.timing(best);
        for adder in ADDERS {
            if best_timing.busy_time >= WORTHWHILE * best_timing.time {
                break;
            }
            let wider = Networks {
                adder,
                comparator: Network::Divided,
            };
            let timing = self.timing(wider);
            if timing.time < WORTHWHILE * best_timing.time {
                best = wider;
                best_timing = timing;
            }
        }
        best
    }

    fn timing(&self, networks: Networks) -> Timing {
        let (mut logic, inputs) = Logic::with_inputs(self.plan.graph.input_bits());
        let mut gates = LogicGates::spelled_out(&mut logic, networks);
        let outputs = self.build(&mut gates, &inputs);
        let (mut time, mut bootstraps) = (0.0, 0);
        for count in gates.bootstraps_by_level(&outputs) {
            if count > 0 {
                time += self.lookup.overhead()
                    + self.lookup.further() * count.div_ceil(self.threads) as f64;
                bootstraps += count;
            }
        }
        Timing {
            time,
            busy_time: self.lookup.further() * bootstraps as f64 / self.threads as f64,
        }
    }

    fn build(&self, gates: &mut LogicGates, inputs: &[Signal]) -> Vec<Signal> {
        let mut words = vec![Word::default(); self.plan.graph.len()];
        for (id, _) in self.plan.steps() {
            words[id] = operation::compute(gates, &self.plan, id, &words, inputs);
        }
        let mut bits = Vec::new();
        for &(id, width) in self.outputs {
            bits.extend(words[id].low(width as usize));
        }
        bits
    }
}
