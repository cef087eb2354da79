//! A window: a few nodes that decide a gate, and the truth tables of what can be computed from them.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use rustc_hash::FxHashMap;

use super::network::{Gate, Network};
use super::truth::{Truth, variable_word};
use crate::logic::Signal;

pub const MAX_LEAVES: usize = 8;
const WORDS: usize = 1 << (MAX_LEAVES - 6);
/// Logic that keeps meeting itself again could otherwise fill a window without end.
const MAX_INNER_GATES: usize = 48;

/// A function of a window's leaves.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Pattern([u64; WORDS]);

impl Pattern {
    pub const FALSE: Self = Self([0; WORDS]);

    pub fn inverted_if(self, invert: bool) -> Self {
        if invert { !self } else { self }
    }

    pub fn implies(self, other: Self) -> bool {
        self & !other == Self::FALSE
    }

    pub fn truth(self, leaves: usize) -> Truth {
        Truth::from_words(leaves, |index| self.0[index])
    }
}

impl Not for Pattern {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0.map(Not::not))
    }
}

macro_rules! word_by_word {
    ($trait:ident, $method:ident) => {
        impl $trait for Pattern {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self(std::array::from_fn(|i| self.0[i].$method(other.0[i])))
            }
        }
    };
}
word_by_word!(BitAnd, bitand);
word_by_word!(BitOr, bitor);
word_by_word!(BitXor, bitxor);

pub struct Window {
    pub leaves: Vec<usize>,
    /// The leaves and then gates, each after its operands. The root is not among them.
    pub nodes: Vec<usize>,
    pub root: Pattern,
    patterns: FxHashMap<usize, Pattern>,
}

impl Window {
    /// Grows from the root, each time through the leaf that adds the fewest others, so that it takes in the
    /// places where paths meet again.
    pub fn new(network: &Network, root: usize, max_leaves: usize) -> Self {
        let operands = |node: usize| network.gates[node].operands().iter().map(|s| s.node());
        let mut leaves: Vec<usize> = operands(root).collect();
        let mut seen = leaves.clone();
        while seen.len() < leaves.len() + MAX_INNER_GATES {
            let growth = |leaf: usize| operands(leaf).filter(|node| !seen.contains(node)).count();
            let gates = (0..leaves.len()).filter(|&place| network.is_gate(leaves[place]));
            let best = gates.min_by_key(|&place| (growth(leaves[place]), !leaves[place]));
            let Some(place) = best.filter(|&p| leaves.len() + growth(leaves[p]) <= max_leaves + 1)
            else {
                break;
            };
            for node in operands(leaves.remove(place)) {
                if !seen.contains(&node) {
                    seen.push(node);
                    leaves.push(node);
                }
            }
        }
        leaves.sort_unstable();
        let mut window = Self {
            nodes: leaves.clone(),
            leaves,
            root: Pattern::FALSE,
            patterns: FxHashMap::default(),
        };
        for (variable, &leaf) in window.leaves.iter().enumerate() {
            let words = std::array::from_fn(|index| variable_word(variable, index));
            window.patterns.insert(leaf, Pattern(words));
        }
        for operand in operands(root) {
            window.add_cone(network, operand);
        }
        window.root = window.evaluate(network.gates[root]);
        window
    }

    fn add_cone(&mut self, network: &Network, node: usize) {
        if !self.contains(node) {
            for operand in network.gates[node].operands() {
                self.add_cone(network, operand.node());
            }
            self.add(node, network.gates[node]);
        }
    }

    pub fn contains(&self, node: usize) -> bool {
        self.patterns.contains_key(&node)
    }

    /// Adds a gate whose operands are in the window.
    pub fn add(&mut self, node: usize, gate: Gate) {
        self.patterns.insert(node, self.evaluate(gate));
        self.nodes.push(node);
    }

    pub fn pattern(&self, signal: Signal) -> Pattern {
        self.patterns[&signal.node()].inverted_if(signal.is_inverted())
    }

    fn evaluate(&self, gate: Gate) -> Pattern {
        match gate {
            Gate::None => Pattern::FALSE,
            Gate::And([a, b]) => self.pattern(a) & self.pattern(b),
            Gate::Xor([a, b]) => self.pattern(a) ^ self.pattern(b),
            Gate::Majority(operands) => {
                let [a, b, c] = operands.map(|operand| self.pattern(operand));
                a & b | c & (a | b)
            }
        }
    }
}
