//! Every way to obtain each node that its cuts reveal.
//!
//! A node's bit can be wanted in several *forms*: at 1/2, where XOR is addition; at 1/4, which a
//! 2-bit table reads; at the unit of a wider table; and fresh, as an output. A form comes from a
//! *gate* (one lookup of other nodes' forms) or for free, as a weighted sum of forms and at most one
//! gate. A full adder's sum, a + b + c − 2·carry, is of the second kind.

use std::ops::Range;

use super::finder::Finder;
use super::shape::Shapes;
use crate::logic::{Logic, Signal};
use whorl_program::budget::Budget;

/// A form of a node, numbered `node·levels + level`, or a gate, numbered after all forms.
pub type Item = u32;

pub const NONE: u32 = u32::MAX;

/// `constant + Σ weight·item`.
#[derive(Clone, Copy, Default)]
pub struct Recipe {
    pub items: [Item; 4],
    pub weights: [i8; 4],
    pub size: u8,
    pub constant: i8,
    /// The level of the form that it yields. At the fresh level it is one gate, and serves any level.
    pub level: u8,
    /// Whether its gate is a [`Shapes::PRODUCTS`], so that its weights count quarters at any level.
    pub is_product: bool,
    /// The refreshes that its noise is expected to cause.
    pub cost: f32,
}

impl Recipe {
    pub fn operands(&self) -> &[Item] {
        &self.items[..self.size.into()]
    }

    pub fn plus(mut self, (item, weight): (Item, i8)) -> Self {
        (
            self.items[usize::from(self.size)],
            self.weights[usize::from(self.size)],
        ) = (item, weight);
        Self {
            size: self.size + 1,
            ..self
        }
    }
}

pub struct Gate {
    pub shape: u32,
    operands: Range<u32>,
    pub cost: f32,
    /// Whether it is a full adder's carry, which makes the sum free.
    pub frees_sum: bool,
}

/// Three nodes whose XOR is a node too, as in a column of an adder: two bits, then the carry in.
pub struct Column {
    pub nodes: [u32; 3],
    /// Whether a majority of the same three is a node.
    pub ripples: bool,
}

pub struct Choices {
    /// Each level's encoding, from coarse to fine. The last level is the fresh one.
    pub level_bits: Vec<u32>,
    pub shapes: Shapes,
    /// For each node, its readers; 0 if it is unused or equal to an earlier node.
    pub fanouts: Vec<u32>,
    /// The node and the index of each input.
    pub inputs: Vec<(usize, u32)>,
    pub outputs: Vec<Signal>,
    pub columns: Vec<Column>,
    pub representatives: Vec<Signal>,
    pub recipes: Vec<Recipe>,
    pub recipe_starts: Vec<u32>,
    pub gates: Vec<Gate>,
    gate_operands: Vec<Item>,
}

impl Choices {
    pub fn new(logic: &Logic, outputs: &[Signal], budget: &Budget) -> Self {
        let finest = budget.unit_bits.max(2);
        let count = logic.nodes().len();
        let choices = Self {
            level_bits: if finest == 2 {
                vec![1, 2, 2]
            } else {
                vec![1, 2, finest, finest]
            },
            shapes: Shapes::new(budget, finest),
            fanouts: vec![0; count],
            inputs: Vec::new(),
            outputs: Vec::new(),
            columns: Vec::new(),
            representatives: (0..count).map(|node| Signal::new(node, false)).collect(),
            recipes: Vec::new(),
            recipe_starts: Vec::with_capacity(count + 1),
            gates: Vec::new(),
            gate_operands: Vec::new(),
        };
        Finder::complete(choices, logic, outputs)
    }

    /// The earliest signal known to equal this one.
    pub fn representative(&self, signal: Signal) -> Signal {
        self.representatives[signal.node()].inverted_if(signal.is_inverted())
    }

    pub fn levels(&self) -> usize {
        self.level_bits.len()
    }

    pub fn fresh_level(&self) -> usize {
        self.levels() - 1
    }

    pub fn form(&self, node: usize, level: usize) -> Item {
        (node * self.levels() + level) as Item
    }

    /// The number of forms, which is the first gate's item.
    pub fn forms(&self) -> usize {
        self.fanouts.len() * self.levels()
    }

    pub fn gate(&self, item: Item) -> Option<&Gate> {
        self.gates.get((item as usize).checked_sub(self.forms())?)
    }

    pub fn add_gate(&mut self, shape: u32, operands: &[Item], cost: f32) -> Item {
        let start = self.gate_operands.len() as u32;
        self.gate_operands.extend(operands);
        self.gates.push(Gate {
            shape,
            operands: start..start + operands.len() as u32,
            cost,
            frees_sum: false,
        });
        (self.forms() + self.gates.len() - 1) as Item
    }

    pub fn gate_operands(&self, gate: &Gate) -> &[Item] {
        &self.gate_operands[gate.operands.start as usize..gate.operands.end as usize]
    }

    pub fn recipes_of(&self, node: usize) -> Range<u32> {
        self.recipe_starts[node]..self.recipe_starts[node + 1]
    }

    /// The coarsest level from which `weight·bit / 2^bits` is a multiple of the bit's form.
    pub fn level_for(&self, weight: i8, bits: u32) -> usize {
        (bits - weight.trailing_zeros() - 1).min(2) as usize
    }
}
