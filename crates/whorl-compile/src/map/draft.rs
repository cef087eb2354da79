//! A program in the making, whose every wire has a known encoding and whose sums can still change.

use super::shape::{ShapeLibrary, centred};
use crate::logic::Call;
use whorl_program::budget::Budget;
use whorl_program::program::Bit;
use whorl_program::sum::{Sum, Wire};

/// The most terms in a sum. Past this, adding ciphertexts costs a fair part of a bootstrap.
const MAX_TERMS: usize = 192;

#[derive(Clone)]
pub struct DraftLookup {
    pub sum: Sum,
    pub shape: u32,
    /// The node of the logic that it was made for.
    pub node: usize,
    /// For a refresh, a noisy sum with the very value of its wire, where one is known.
    pub equal: Option<Sum>,
}

/// A wide operation, to be done by CMux.
pub struct DraftCall<'a> {
    pub call: &'a Call,
    pub operands: Vec<Bit>,
    /// The number of wires that were made before it.
    pub position: usize,
    /// The wire of each output that is in use.
    pub outputs: Vec<Option<Wire>>,
}

#[derive(Clone)]
pub enum WireSource {
    Input,
    /// An output of a [`DraftCall`]. The draft takes it for as noisy as a lookup's, and independent.
    Wide,
    Lookup(DraftLookup),
    /// A lookup that turned out not to be needed.
    Dropped,
}

#[derive(Clone)]
pub struct DraftWire {
    pub source: WireSource,
    /// It is a multiple of `1 / 2^unit_bits`: 0 or 1 of it, but for a product.
    pub unit_bits: u32,
    /// The wires whose lookups read it, and some that once did.
    pub readers: Vec<u32>,
}

pub struct Draft<'a> {
    pub budget: &'a Budget,
    pub shapes: &'a ShapeLibrary,
    /// `Budget::max_weight` by table width.
    allowed: Vec<u64>,
    pub wires: Vec<DraftWire>,
    pub calls: Vec<DraftCall<'a>>,
    pub inputs: usize,
    pub finest_bits: u32,
    /// Bits in the finest encoding.
    pub outputs: Vec<Sum>,
}

impl<'a> Draft<'a> {
    pub fn new(
        budget: &'a Budget,
        shapes: &'a ShapeLibrary,
        inputs: usize,
        finest_bits: u32,
    ) -> Self {
        let input = DraftWire {
            source: WireSource::Input,
            unit_bits: finest_bits,
            readers: Vec::new(),
        };
        Self {
            budget,
            shapes,
            allowed: (0..=finest_bits)
                .map(|bits| budget.max_weight(bits))
                .collect(),
            wires: vec![input; inputs],
            calls: Vec::new(),
            inputs,
            finest_bits,
            outputs: Vec::new(),
        }
    }

    pub fn push(&mut self, source: WireSource, unit_bits: u32) -> Wire {
        let wire = Wire(self.wires.len() as u32);
        if let WireSource::Lookup(lookup) = &source {
            for operand in lookup.sum.wires() {
                self.wires[operand.index()].readers.push(wire.0);
            }
        }
        self.wires.push(DraftWire {
            source,
            unit_bits,
            readers: Vec::new(),
        });
        wire
    }

    /// The lookup that drives a wire, if one does.
    pub fn lookup(&self, wire: usize) -> Option<&DraftLookup> {
        match &self.wires[wire].source {
            WireSource::Lookup(lookup) => Some(lookup),
            _ => None,
        }
    }

    /// A wire's bit at 1/2.
    pub fn at_half(&self, wire: usize) -> Sum {
        let weight = 1 << (self.wires[wire].unit_bits - 1);
        Sum::new([(Wire(wire as u32), weight)], 0)
    }

    /// The sum at 1/2 that a wire merely repeats, if its lookup has a 1-bit table.
    pub fn repeated(&self, wire: usize) -> Option<&Sum> {
        let lookup = self.lookup(wire)?;
        (self.shapes[lookup.shape].bits == 1).then_some(&lookup.sum)
    }

    /// Σ factor·sum. Whole turns are dropped from the weights: they add noise and nothing else.
    pub fn combine<'s>(&self, parts: impl IntoIterator<Item = (&'s Sum, i32)>) -> Sum {
        let without_turns =
            |wire: Wire, weight| centred(weight, self.wires[wire.index()].unit_bits);
        Sum::combination(parts).reweighted(without_turns)
    }

    /// A bit at `1 / 2^from_bits`, in an encoding that is no finer.
    pub fn coarsened(&self, bit: &Sum, from_bits: u32, to_bits: u32) -> Sum {
        self.combine([(bit, 1 << (from_bits - to_bits))])
    }

    /// `total ± factor·sum` for a term at 1/2, where the sign is free: whichever cancels more.
    pub fn xor(&self, total: &Sum, sum: &Sum, factor: i32) -> Sum {
        let added = self.combine([(total, 1), (sum, factor)]);
        let subtracted = self.combine([(total, 1), (sum, -factor)]);
        if subtracted.squared_weight() < added.squared_weight() {
            subtracted
        } else {
            added
        }
    }

    /// Whether each term by itself is 0 or 1/2, so that the sum is its own negative.
    pub fn is_plain_xor(&self, sum: &Sum) -> bool {
        let mut terms = sum.terms().iter();
        terms.all(|&(wire, weight)| weight == 1 << (self.wires[wire.index()].unit_bits - 1))
    }

    /// Whether a table of `bits` bits may read `sum`.
    pub fn fits(&self, sum: &Sum, bits: u32) -> bool {
        sum.squared_weight() <= self.allowed(bits) && self.is_short(sum)
    }

    pub fn is_short(&self, sum: &Sum) -> bool {
        sum.terms().len() <= MAX_TERMS
    }

    pub fn allowed(&self, bits: u32) -> u64 {
        self.allowed[bits as usize]
    }
}
