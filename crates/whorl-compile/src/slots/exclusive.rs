//! Proving that two signals are never both 1, so that their OR is their sum and takes no product.
//!
//! "Less" and "equal" of the same words are such a pair, as are the cases of a decoder. Simulation rules most pairs
//! out. For the rest, a short search looks for inputs that make both 1, and proves the claim if it runs out of cases.

use crate::logic::{Logic, Node, Signal, Xorshift};

/// The steps of one search. Comparing 64-bit words takes about half of them.
const STEPS_FOR_A_PAIR: usize = 4096;
/// The steps of all searches in one circuit, which take about a second.
const STEPS_IN_ALL: usize = 1 << 25;
/// Words of 64 random patterns.
const PATTERN_WORDS: usize = 4;

pub struct Prover<'a> {
    logic: &'a Logic,
    patterns: [Vec<u64>; PATTERN_WORDS],
    values: Vec<Option<bool>>,
    /// The nodes that have a value, in the order in which they got it.
    trail: Vec<usize>,
    steps: usize,
    last_step: usize,
}

impl<'a> Prover<'a> {
    pub fn new(logic: &'a Logic) -> Self {
        let mut random = Xorshift::default();
        let patterns = std::array::from_fn(|_| {
            let inputs: Vec<u64> = (0..logic.inputs()).map(|_| random.word()).collect();
            logic.simulate_nodes(&inputs)
        });
        Self {
            logic,
            patterns,
            values: vec![None; logic.nodes().len()],
            trail: Vec::new(),
            steps: 0,
            last_step: 0,
        }
    }

    /// `false` if it is not so, or if the proof is too long.
    pub fn never_both(&mut self, x: Signal, y: Signal) -> bool {
        let meet = |words: &Vec<u64>| x.read(words) & y.read(words) != 0;
        if self.patterns.iter().any(meet) {
            return false;
        }
        // The search goes into the signal that it met last, and only one order may be short.
        [[x, y], [y, x]].into_iter().any(|goals| {
            self.last_step = STEPS_IN_ALL.min(self.steps + STEPS_FOR_A_PAIR);
            !self.may_hold(goals.to_vec(), Vec::new())
        })
    }

    fn value(&self, signal: Signal) -> Option<bool> {
        self.values[signal.node()].map(|value| value != signal.is_inverted())
    }

    /// Whether all `goals` may be 1. `open` are gates with a value that their operands do not yet explain.
    fn may_hold(&mut self, goals: Vec<Signal>, mut open: Vec<Signal>) -> bool {
        let mark = self.trail.len();
        let possible = self.propagate(goals, &mut open) && self.branch(open);
        for node in self.trail.drain(mark..) {
            self.values[node] = None;
        }
        possible
    }

    fn branch(&mut self, mut open: Vec<Signal>) -> bool {
        let Some(gate) = open.pop().filter(|_| self.steps < self.last_step) else {
            return true;
        };
        let cases = match self.logic.nodes()[gate.node()] {
            Node::And(a, b) => [vec![!a], vec![!b]],
            Node::Xor(a, b) => {
                let b = b.inverted_if(gate.is_inverted());
                [vec![a, !b], vec![!a, b]]
            }
            _ => return true,
        };
        let mut cases = cases.into_iter();
        cases.any(|goals| self.may_hold(goals, open.clone()))
    }

    /// Sets the goals and all that they force. `false` at a contradiction.
    fn propagate(&mut self, mut goals: Vec<Signal>, open: &mut Vec<Signal>) -> bool {
        while let Some(goal) = goals.pop() {
            self.steps += 1;
            if self.steps >= self.last_step {
                return true;
            }
            match self.value(goal) {
                Some(false) => return false,
                Some(true) => {}
                None => {
                    self.values[goal.node()] = Some(!goal.is_inverted());
                    self.trail.push(goal.node());
                    match self.logic.nodes()[goal.node()] {
                        Node::And(a, b) if !goal.is_inverted() => goals.extend([a, b]),
                        Node::And(..) | Node::Xor(..) => open.push(goal),
                        _ => {}
                    }
                }
            }
            if goals.is_empty() {
                self.steps += open.len() / 8;
                open.retain(|&gate| !self.settle(gate, &mut goals));
            }
        }
        true
    }

    /// Whether one of the gate's operands is known. What that asks of the other joins `goals`.
    fn settle(&self, gate: Signal, goals: &mut Vec<Signal>) -> bool {
        let node = self.logic.nodes()[gate.node()];
        let (Node::And(a, b) | Node::Xor(a, b)) = node else {
            return true;
        };
        for (one, other) in [(a, b), (b, a)] {
            match (node, self.value(one)) {
                (_, None) => continue,
                (Node::And(..), Some(true)) => goals.push(!other),
                (Node::And(..), Some(false)) => {}
                (_, Some(value)) => goals.push(other.inverted_if(value != gate.is_inverted())),
            }
            return true;
        }
        false
    }
}
