//! Every way to obtain each node that its cuts reveal. [`super`] explains the terms.

use std::ops::Range;

use super::shape::ShapeLibrary;
use crate::logic::{Call, Signal};
use whorl_program::budget::Budget;

/// A form of a node, numbered `node·encodings + encoding`, or a lookup, numbered after all forms.
pub type Item = u32;

/// The encoding of a bit at 1/2, where XOR is addition.
pub const HALF: usize = 0;
/// The encoding of a bit at 1/4, which a 2-bit table reads.
pub const QUARTER: usize = 1;
/// The encoding at the unit of a wider table, where the parameters have one.
const FINE: usize = 2;

/// `constant + Σ weight·item`. Only its first item may be a lookup.
#[derive(Clone, Copy, Default)]
pub struct Recipe {
    items: [Item; 4],
    weights: [i8; 4],
    size: u8,
    pub constant: i8,
    /// The encoding of the form that it yields. A fresh recipe is one lookup, and serves any form.
    pub encoding: u8,
    /// Whether its lookup is one of [`ShapeLibrary::PRODUCTS`], so that its weights count quarters.
    pub is_product: bool,
    /// The refreshes that its noise is expected to cause.
    pub cost: f32,
}

impl Recipe {
    pub fn new(encoding: usize, constant: i8) -> Self {
        Self {
            constant,
            encoding: encoding as u8,
            ..Self::default()
        }
    }

    pub fn items(&self) -> &[Item] {
        &self.items[..self.size.into()]
    }

    pub fn weights(&self) -> &[i8] {
        &self.weights[..self.size.into()]
    }

    /// The one item that may be a lookup.
    pub fn first_item(&self) -> Item {
        self.items[0]
    }

    pub fn add(&mut self, item: Item, weight: i8) {
        self.items[usize::from(self.size)] = item;
        self.weights[usize::from(self.size)] = weight;
        self.size += 1;
    }
}

/// A bootstrap that the cover may use: a shape, on forms of earlier nodes.
pub struct LookupChoice {
    pub shape: u32,
    operands: Range<u32>,
    /// One bootstrap, and a little to break ties.
    pub cost: f32,
    /// Whether it is a full adder's carry, which makes the sum free.
    pub frees_sum: bool,
}

/// Three nodes whose XOR is a node too, as in a column of an adder: two bits, then the carry in.
pub struct AdderColumn {
    pub nodes: [u32; 3],
    /// Whether a majority of the same three is a node.
    pub ripples: bool,
}

/// A wide operation in use. The mapper supplies its operands, and takes its outputs as given.
pub struct WideUse {
    /// Its operands are representatives.
    pub call: Call,
    /// The form in which each operand is wanted.
    pub operand_forms: Vec<Item>,
}

pub struct Choices {
    /// A bit in encoding `e` is at `1 / 2^unit_bits[e]`. They go from coarse to fine, then the fresh one.
    pub unit_bits: Vec<u32>,
    pub shapes: ShapeLibrary,
    /// For each node, its readers; 0 if it is unused or equal to an earlier node.
    pub fanouts: Vec<u32>,
    /// The node and the index of each input in use.
    pub inputs: Vec<(usize, u32)>,
    pub outputs: Vec<Signal>,
    pub wide_uses: Vec<WideUse>,
    pub columns: Vec<AdderColumn>,
    /// For each node, the earliest signal known to equal it.
    pub representatives: Vec<Signal>,
    pub recipes: Vec<Recipe>,
    /// Where each node's recipes begin.
    pub recipe_starts: Vec<u32>,
    pub lookups: Vec<LookupChoice>,
    lookup_operands: Vec<Item>,
}

impl Choices {
    /// No choices yet, for logic of `nodes` nodes.
    pub fn empty(nodes: usize, budget: &Budget) -> Self {
        let finest = budget.unit_bits.max(2);
        Self {
            unit_bits: if finest == 2 {
                vec![1, 2, 2]
            } else {
                vec![1, 2, finest, finest]
            },
            shapes: ShapeLibrary::new(budget, finest),
            fanouts: vec![0; nodes],
            inputs: Vec::new(),
            outputs: Vec::new(),
            wide_uses: Vec::new(),
            columns: Vec::new(),
            representatives: (0..nodes).map(|node| Signal::new(node, false)).collect(),
            recipes: Vec::new(),
            recipe_starts: Vec::with_capacity(nodes + 1),
            lookups: Vec::new(),
            lookup_operands: Vec::new(),
        }
    }

    pub fn nodes(&self) -> usize {
        self.fanouts.len()
    }

    pub fn representative(&self, signal: Signal) -> Signal {
        signal.translated(&self.representatives)
    }

    pub fn encodings(&self) -> usize {
        self.unit_bits.len()
    }

    /// The encoding of an output: the finest, with one wire's noise.
    pub fn fresh(&self) -> usize {
        self.encodings() - 1
    }

    pub fn finest_bits(&self) -> u32 {
        self.unit_bits[self.fresh()]
    }

    pub fn form(&self, node: usize, encoding: usize) -> Item {
        (node * self.encodings() + encoding) as Item
    }

    pub fn node_of(&self, form: Item) -> usize {
        form as usize / self.encodings()
    }

    pub fn unit_bits_of(&self, form: Item) -> u32 {
        self.unit_bits[form as usize % self.encodings()]
    }

    /// The number of forms, which is the first lookup's item.
    pub fn forms(&self) -> usize {
        self.nodes() * self.encodings()
    }

    /// The item's place in [`Self::lookups`], unless it is a form.
    pub fn lookup_index(&self, item: Item) -> Option<usize> {
        (item as usize).checked_sub(self.forms())
    }

    pub fn lookup(&self, item: Item) -> Option<&LookupChoice> {
        self.lookups.get(self.lookup_index(item)?)
    }

    pub fn add_lookup(&mut self, shape: u32, operands: &[Item], cost: f32) -> Item {
        let start = self.lookup_operands.len() as u32;
        self.lookup_operands.extend(operands);
        self.lookups.push(LookupChoice {
            shape,
            operands: start..start + operands.len() as u32,
            cost,
            frees_sum: false,
        });
        (self.forms() + self.lookups.len() - 1) as Item
    }

    pub fn operands_of(&self, lookup: &LookupChoice) -> &[Item] {
        &self.lookup_operands[lookup.operands.start as usize..lookup.operands.end as usize]
    }

    pub fn recipes_of(&self, node: usize) -> Range<u32> {
        self.recipe_starts[node]..self.recipe_starts[node + 1]
    }
}

/// The coarsest encoding of a bit that `weight·bit / 2^bits` is a whole multiple of.
pub fn encoding_for(weight: i8, bits: u32) -> usize {
    match bits - weight.trailing_zeros() {
        1 => HALF,
        2 => QUARTER,
        _ => FINE,
    }
}
