//! Gates that go into a logic graph, with a guess at the bootstraps that the mapper will make of them.

use std::sync::Arc;

use super::carry::Networks;
use super::gates::{FALSE, Gates, TRUE};
use crate::logic::{Logic, Operation, Signal};

/// What the mapper is expected to make of a node.
#[derive(Clone, Copy, Default)]
struct Estimate {
    arrival: u32,
    is_bootstrap: bool,
}

pub struct LogicGates<'a> {
    logic: &'a mut Logic,
    networks: Networks,
    keeps_arithmetic_whole: bool,
    /// The nodes that the logic had before. They count as inputs.
    earlier_nodes: usize,
    /// For the nodes from there on.
    estimates: Vec<Estimate>,
}

impl<'a> LogicGates<'a> {
    /// Large sums, products, divisions, shifts and selections stay whole, for the planner to choose.
    pub fn new(logic: &'a mut Logic, networks: Networks) -> Self {
        Self {
            earlier_nodes: logic.nodes().len(),
            logic,
            networks,
            keeps_arithmetic_whole: true,
            estimates: Vec::new(),
        }
    }

    /// All arithmetic is spelled out in gates.
    pub fn spelled_out(logic: &'a mut Logic, networks: Networks) -> Self {
        Self {
            keeps_arithmetic_whole: false,
            ..Self::new(logic, networks)
        }
    }

    /// How many of the bootstraps that `outputs` need can run at each level.
    pub fn bootstraps_by_level(&self, outputs: &[Signal]) -> Vec<usize> {
        let is_used = self.logic.nodes_in_use(outputs);
        let deepest = self.estimates.iter().map(|estimate| estimate.arrival).max();
        let mut levels = vec![0; deepest.unwrap_or(0) as usize + 1];
        for (estimate, &is_used) in self.estimates.iter().zip(&is_used[self.earlier_nodes..]) {
            levels[estimate.arrival as usize] += usize::from(is_used && estimate.is_bootstrap);
        }
        levels
    }

    fn record(&mut self, results: &[Signal], operands: &[Signal], is_bootstrap: bool) {
        let latest = operands.iter().map(|&operand| self.arrival(operand)).max();
        let estimate = Estimate {
            arrival: latest.unwrap_or(0) + u32::from(is_bootstrap),
            is_bootstrap,
        };
        let new_nodes = self.logic.nodes().len() - self.earlier_nodes;
        self.estimates.resize(new_nodes, Estimate::default());
        for result in results {
            if let Some(place) = result.node().checked_sub(self.earlier_nodes) {
                self.estimates[place] = estimate;
            }
        }
    }
}

impl Gates for LogicGates<'_> {
    fn new_majority(&mut self, a: Signal, b: Signal, c: Signal) -> Signal {
        let result = match c {
            FALSE => self.logic.and(a, b),
            TRUE => self.logic.or(a, b),
            _ => self.logic.majority(a, b, c),
        };
        self.record(&[result], &[a, b, c], true);
        result
    }

    fn new_parity(&mut self, bits: &[Signal]) -> Signal {
        let mut parity = FALSE;
        for &bit in bits {
            parity = self.logic.xor(parity, bit);
        }
        self.record(&[parity], bits, false);
        parity
    }

    fn arrival(&self, bit: Signal) -> u32 {
        let place = bit.node().checked_sub(self.earlier_nodes);
        let estimate = place.and_then(|place| self.estimates.get(place));
        estimate.map_or(0, |estimate| estimate.arrival)
    }

    fn networks(&self) -> Networks {
        self.networks
    }

    fn logic(&mut self) -> Option<&mut Logic> {
        Some(self.logic)
    }

    fn keeps_arithmetic_whole(&self) -> bool {
        self.keeps_arithmetic_whole
    }

    fn apply(&mut self, operation: &Arc<dyn Operation>, operands: &[Signal]) -> Vec<Signal> {
        let results = self.logic.apply(operation, operands);
        self.record(&results, operands, true);
        results
    }
}
