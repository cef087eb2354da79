//! Rewriting: each gate in turn is replaced by the cheapest equal logic that its window offers.
//!
//! Replacing a gate saves the gates that only it reads, and costs those that the replacement adds. Reference
//! counts give both. A replacement of equal cost is taken in some passes, since it lets the next pass see
//! other windows.

use super::balance::balanced;
use super::decompose::Decomposer;
use super::network::{AND_COST, Network, Normal};
use super::resubstitute;
use super::window::{MAX_LEAVES, Window};
use crate::logic::Signal;

/// The leaves of each pass's windows, over and over. Wide ones find sharing, and narrow ones are decomposed best.
const WINDOW_LEAVES: [usize; 4] = [8, 4, 6, 5];
/// The gates visited in all passes together, which take a few seconds at most.
const MAX_VISITS: usize = 150_000;
/// A small graph goes on until this many passes in a row have gained nothing.
const IDLE_PASSES: usize = 8;
/// Each gate visited must gain this much on average, in quarters of a bootstrap, once the first visits are
/// spent. So a large graph that is good already gets a single pass.
const LEAST_GAIN_FOR_A_VISIT: f64 = 0.1;
const FREE_VISITS: usize = 20_000;
/// Resubstitution takes time quadratic in the divisors, and worse for majorities.
const MAX_DIVISORS: usize = 48;
/// Only the latest readers of a much-read node are tried as divisors.
const MAX_READERS: usize = 32;
/// Expanding wider functions, in every window, would take most of the time and find little.
const MAX_EXPANDED_LEAVES: usize = 5;

/// The cheapest equal network that a bounded number of passes finds.
pub fn optimised(network: Network, roots: Vec<Signal>) -> (Network, Vec<Signal>) {
    let first_cost = network.cost(&roots);
    let mut decomposer = Decomposer::new(MAX_LEAVES, MAX_EXPANDED_LEAVES);
    let mut current = (network, roots);
    let mut cost = first_cost;
    let mut visits = 0;
    let mut idle_passes = 0;
    for (number, &leaves) in WINDOW_LEAVES.iter().cycle().enumerate() {
        let earned = FREE_VISITS + ((first_cost - cost) as f64 / LEAST_GAIN_FOR_A_VISIT) as usize;
        let size = current.0.gates.len();
        if idle_passes == IDLE_PASSES || visits > earned || visits + size > MAX_VISITS {
            break;
        }
        visits += size;
        let (network, roots) = balanced(&current.0, &current.1, number % 3 == 1);
        let pass = Pass::new(network, &roots, &mut decomposer, leaves, number > 0);
        current = pass.run(&roots);
        let new_cost = current.0.cost(&current.1);
        idle_passes = if new_cost < cost { 0 } else { idle_passes + 1 };
        cost = cost.min(new_cost);
    }
    balanced(&current.0, &current.1, false)
}

/// One visit to each gate, after its operands. Only gates that were visited, or made, can be shared, so no
/// replacement depends on the gate that it replaces.
struct Pass<'a> {
    network: Network,
    decomposer: &'a mut Decomposer,
    window_leaves: usize,
    takes_equal_cost: bool,
    /// What each of the original nodes has become.
    replacements: Vec<Signal>,
    /// How many live gates and roots read each node.
    references: Vec<u32>,
    /// The visited gates that read each node, live or not.
    readers: Vec<Vec<usize>>,
}

impl<'a> Pass<'a> {
    fn new(
        mut network: Network,
        roots: &[Signal],
        decomposer: &'a mut Decomposer,
        window_leaves: usize,
        takes_equal_cost: bool,
    ) -> Self {
        let count = network.gates.len();
        network.known.clear();
        let mut pass = Self {
            network,
            decomposer,
            window_leaves,
            takes_equal_cost,
            replacements: (0..count).map(|node| Signal::new(node, false)).collect(),
            references: vec![0; count],
            readers: vec![Vec::new(); count],
        };
        pass.reference(roots);
        pass
    }

    fn run(mut self, roots: &[Signal]) -> (Network, Vec<Signal>) {
        for node in 1 + self.network.leaves..self.replacements.len() {
            if self.references[node] > 0 {
                self.visit(node);
            }
        }
        let roots = roots.iter().map(|root| root.translated(&self.replacements));
        let roots = roots.collect();
        (self.network, roots)
    }

    fn visit(&mut self, node: usize) {
        // The references of a replaced operand have moved to its replacement already.
        let gate = self.network.gates[node].map(|operand| operand.translated(&self.replacements));
        self.network.gates[node] = gate;
        let replacement = match gate.normal() {
            Normal::Signal(signal) => signal,
            Normal::Gate { .. } => match self.cheaper_signal(node) {
                Some(signal) => signal,
                None => self.network.add(gate),
            },
        };
        self.register_new_gates();
        self.reference(&[replacement]);
        self.references[replacement.node()] += std::mem::take(&mut self.references[node]) - 1;
        self.release(gate.operands());
        self.replacements[node] = replacement;
    }

    fn cheaper_signal(&mut self, node: usize) -> Option<Signal> {
        let gate = self.network.gates[node];
        let mut window = Window::new(&self.network, node, self.window_leaves);
        let leaves: Vec<Signal> = window
            .leaves
            .iter()
            .map(|&n| Signal::new(n, false))
            .collect();
        // Holding the leaves keeps the count of what is saved within the window.
        self.reference(&leaves);
        let saved = gate.cost() + self.release(gate.operands());
        let limit = saved + usize::from(self.takes_equal_cost);

        self.add_readers(&mut window);
        let live = window
            .nodes
            .iter()
            .filter(|&&node| self.references[node] > 0);
        let signals = live.map(|&node| Signal::new(node, false));
        let divisors: Vec<_> = signals
            .map(|signal| (signal, window.pattern(signal)))
            .collect();
        let mut candidates = Vec::new();
        if let Some(replacement) = resubstitute::cheapest(window.root, &divisors, limit) {
            candidates.push(replacement.build(&mut self.network));
        }
        // Built afresh, a window needs about a gate for each leaf, unless it finds them there already.
        if saved > AND_COST
            && (leaves.len() <= MAX_EXPANDED_LEAVES || 2 * saved >= AND_COST * leaves.len())
            && let Some(function) = self.decomposer.function(&window.root.truth(leaves.len()))
        {
            let source = &self.decomposer.network;
            candidates.push(source.copy_to(&mut self.network, function, &leaves));
        }
        self.register_new_gates();

        let mut best = None;
        let mut best_cost = limit;
        for candidate in candidates.into_iter().rev() {
            let cost = self.reference(&[candidate]);
            self.release(&[candidate]);
            if cost < best_cost {
                best = Some(candidate);
                best_cost = cost;
            }
        }
        self.reference(gate.operands());
        self.release(&leaves);
        best
    }

    /// Adds the live gates outside the window whose operands are all in it.
    fn add_readers(&self, window: &mut Window) {
        let mut next = 0;
        while next < window.nodes.len() {
            for &reader in self.readers[window.nodes[next]]
                .iter()
                .rev()
                .take(MAX_READERS)
            {
                let gate = self.network.gates[reader];
                if window.nodes.len() < MAX_DIVISORS
                    && self.references[reader] > 0
                    && !window.contains(reader)
                    && gate.operands().iter().all(|o| window.contains(o.node()))
                {
                    window.add(reader, gate);
                }
            }
            next += 1;
        }
    }

    fn register_new_gates(&mut self) {
        for node in self.references.len()..self.network.gates.len() {
            self.references.push(0);
            self.readers.push(Vec::new());
            for operand in self.network.gates[node].operands() {
                self.readers[operand.node()].push(node);
            }
        }
    }

    /// Adds a reference to each signal, and gives the cost of the gates that come alive.
    fn reference(&mut self, signals: &[Signal]) -> usize {
        let mut cost = 0;
        let mut pending = signals.to_vec();
        while let Some(signal) = pending.pop() {
            self.references[signal.node()] += 1;
            if self.references[signal.node()] == 1 {
                let gate = &self.network.gates[signal.node()];
                cost += gate.cost();
                pending.extend(gate.operands());
            }
        }
        cost
    }

    /// The inverse of [`Self::reference`].
    fn release(&mut self, signals: &[Signal]) -> usize {
        let mut cost = 0;
        let mut pending = signals.to_vec();
        while let Some(signal) = pending.pop() {
            self.references[signal.node()] -= 1;
            if self.references[signal.node()] == 0 {
                let gate = &self.network.gates[signal.node()];
                cost += gate.cost();
                pending.extend(gate.operands());
            }
        }
        cost
    }
}
