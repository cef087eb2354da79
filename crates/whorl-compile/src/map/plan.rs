//! A program in the making, whose every wire has a known encoding.

use super::shape::{Shapes, centred};
use whorl_program::budget::Budget;
use whorl_program::program::{Builder, OverBudget, Program};
use whorl_program::sum::{Sum, Wire};

/// The most terms in a sum. Past this, adding ciphertexts costs a fair part of a bootstrap.
const MAX_TERMS: usize = 192;

/// One lookup.
#[derive(Clone)]
pub struct Step {
    pub sum: Sum,
    pub shape: u32,
    /// For a refresh, a noisy sum with the very value of its wire, where one is known.
    pub equal: Option<Sum>,
}

pub struct Plan<'a> {
    pub budget: &'a Budget,
    pub shapes: &'a Shapes,
    /// `Budget::max_weight` by table width.
    allowed: Vec<u64>,
    /// Wire `w` is a multiple of `1 / 2^unit_bits[w]`: 0 or 1 of it, but for a product.
    pub unit_bits: Vec<u8>,
    /// The step that drives each wire; none for an input or a step that was dropped.
    pub steps: Vec<Option<Step>>,
    /// The steps that read each wire, and some that once did.
    pub readers: Vec<Vec<u32>>,
    pub inputs: usize,
    finest: u32,
    /// Bits in the finest encoding.
    pub outputs: Vec<Sum>,
}

impl<'a> Plan<'a> {
    pub fn new(budget: &'a Budget, shapes: &'a Shapes, inputs: usize, finest: u32) -> Self {
        let allowed = (0..=finest).map(|bits| budget.max_weight(bits)).collect();
        let (unit_bits, steps) = (vec![finest as u8; inputs], vec![None; inputs]);
        Self {
            budget,
            shapes,
            allowed,
            unit_bits,
            steps,
            readers: vec![Vec::new(); inputs],
            inputs,
            finest,
            outputs: Vec::new(),
        }
    }

    pub fn push(&mut self, step: Step, unit_bits: u32) -> Sum {
        step.sum
            .terms()
            .iter()
            .for_each(|&(wire, _)| self.readers[wire.0 as usize].push(self.steps.len() as u32));
        self.readers.push(Vec::new());
        self.steps.push(Some(step));
        self.unit_bits.push(unit_bits as u8);
        Wire(self.steps.len() as u32 - 1).into()
    }

    /// A wire's bit at 1/2.
    pub fn halves(&self, wire: usize) -> Sum {
        Sum::new([(Wire(wire as u32), 1 << (self.unit_bits[wire] - 1))], 0)
    }

    /// The sum at 1/2 that a wire merely repeats, if its lookup has a 1-bit table.
    pub fn repeated(&self, wire: usize) -> Option<&Sum> {
        self.steps[wire]
            .as_ref()
            .filter(|step| self.shapes[step.shape].bits == 1)
            .map(|step| &step.sum)
    }

    /// Σ factor·sum. Whole turns are dropped from the weights: they add noise and nothing else.
    pub fn combine<'s>(&self, parts: impl IntoIterator<Item = (&'s Sum, i32)>) -> Sum {
        Sum::combination(parts)
            .reweighted(|wire, weight| centred(weight, self.unit_bits[wire.0 as usize].into()))
    }

    /// `total ± factor·sum` for a term at 1/2, where the sign is free: whichever cancels more.
    pub fn xor(&self, total: &Sum, sum: &Sum, factor: i32) -> Sum {
        let [added, subtracted] =
            [factor, -factor].map(|factor| self.combine([(total, 1), (sum, factor)]));
        if subtracted.squared_weight() < added.squared_weight() {
            subtracted
        } else {
            added
        }
    }

    /// Whether each term by itself is 0 or 1/2, so that the sum is its own negative.
    pub fn is_plain_xor(&self, sum: &Sum) -> bool {
        sum.terms()
            .iter()
            .all(|&(wire, weight)| weight == 1 << (self.unit_bits[wire.0 as usize] - 1))
    }

    /// Whether a table of `bits` bits may read `sum`.
    pub fn fits(&self, sum: &Sum, bits: u32) -> bool {
        sum.squared_weight() <= self.allowed[bits as usize] && self.is_short(sum)
    }

    pub fn is_short(&self, sum: &Sum) -> bool {
        sum.terms().len() <= MAX_TERMS
    }

    pub fn allowed(&self, bits: u32) -> u64 {
        self.allowed[bits as usize]
    }

    /// The program, through the builder that checks each lookup against the budget.
    pub fn program(&self, merge_equal_lookups: bool) -> Result<Program, OverBudget> {
        let (mut builder, unit_bits) = (
            Builder::new(*self.budget, self.inputs),
            self.budget.unit_bits,
        );
        let inputs = (0..self.inputs as u32)
            .map(|input| builder.recode(&Wire(input).into(), unit_bits, self.finest));
        let mut wires = inputs.collect::<Result<Vec<_>, _>>()?;
        for (step, &bits) in self.steps.iter().zip(&self.unit_bits).skip(self.inputs) {
            wires.push(match step {
                Some(Step { sum, shape, .. }) => {
                    let shape = &self.shapes[*shape];
                    let (sum, table) = (sum.substituted(&wires), shape.table(bits.into()));
                    let wire = if merge_equal_lookups {
                        builder.lookup(sum, &table)
                    } else {
                        builder.lookup_apart(sum, &table)
                    };
                    wire?.shifted(shape.offset(bits.into()))
                }
                None => Sum::default(),
            });
        }
        let outputs = self
            .outputs
            .iter()
            .map(|bit| builder.recode(&bit.substituted(&wires), self.finest, unit_bits));
        let outputs = outputs.collect::<Result<_, _>>()?;
        builder.finish(outputs)
    }
}
