//! The signed-digit lowering: PARMESAN, from chapter 3 of Klemsa's thesis.
//!
//! A node has digits, bits or both, and is converted only when a user needs the other. Sums and products
//! are right modulo any power of two, so wrapping costs nothing until a comparison, a shift, a bitwise
//! operation or an output wants the bits.

mod add;
mod chain;
mod machine;
mod multiply;
mod scale;
mod sign;
#[cfg(test)]
mod tests;

use self::add::{negated, shifted, without_leading_zeros};
use self::machine::{Digit, Machine};
use super::binary::operation;
use super::graph::{ALL_BITS, Graph, Id, Op};
use super::plan::Plan;
use super::range::is_negative;
use crate::arithmetic::Word;
use crate::logic::Signal;
use crate::operations::words;
use whorl_program::budget::Budget;
use whorl_program::program::{OverBudget, Program};

/// A value that is known modulo 8 times its bound is known exactly, whatever its digits.
const SPARE_DIGITS: u32 = 3;

pub fn lower(graph: &Graph, outputs: &[(Id, u32)], budget: Budget) -> Result<Program, OverBudget> {
    let plan = Plan::new(graph, outputs, SPARE_DIGITS);
    let (machine, inputs) = Machine::new(budget, graph.input_bits())?;
    let mut lowering = Lowering {
        plan: &plan,
        machine,
        inputs,
        digits: vec![None; graph.len()],
        words: vec![Word::default(); graph.len()],
    };
    for (id, limit) in plan.steps() {
        lowering.compute(id, limit);
    }
    let bits: Vec<_> = outputs
        .iter()
        .flat_map(|&(id, width)| lowering.word(id).low(width as usize))
        .collect();
    lowering.machine.finish(&bits)
}

struct Lowering<'a> {
    plan: &'a Plan<'a>,
    machine: Machine,
    inputs: Vec<Signal>,
    digits: Vec<Option<Vec<Digit>>>,
    /// Empty where the bits are not known yet.
    words: Vec<Word>,
}

impl Lowering<'_> {
    fn compute(&mut self, id: Id, limit: usize) {
        let (op, range) = (self.plan.graph.op(id), self.plan.graph.range(id));
        let digits = match *op {
            Op::Add(..) | Op::Subtract(..) | Op::Multiply(..) => self.sum(id, limit),
            Op::Wrap { value, width, .. } if limit <= width as usize && !self.has_bits(value) => {
                self.digits(value)
            }
            Op::Less(a, b) => vec![self.less(a, b)],
            Op::Equal(a, b) => {
                let (a, b) = (self.digits(a), self.digits(b));
                let difference = self.machine.subtract(&a, &b, usize::MAX);
                vec![
                    self.machine
                        .of_sign(&difference, |value| (value == 0).into()),
                ]
            }
            Op::Select {
                condition,
                if_true,
                if_false,
            } => {
                let condition = self.word(condition).bit(0);
                return self.select(id, condition, if_true, if_false);
            }
            Op::Maximum(a, b) | Op::Minimum(a, b) => {
                let less = self.less(a, b);
                let take_b = self
                    .machine
                    .signal(less)
                    .inverted_if(matches!(op, Op::Minimum(..)));
                return self.select(id, take_b, b, a);
            }
            Op::Absolute(value) => {
                let digits = self.digits(value);
                let negative = match self.has_bits(value) {
                    true => self.machine.digit(self.words[value].sign()),
                    false => self.machine.is_negative(&digits),
                };
                self.machine.select(negative, &negated(&digits), &digits)
            }
            Op::Signum(value) => {
                let digits = self.digits(value);
                vec![self.machine.of_sign(&digits, i32::signum)]
            }
            Op::Round { value, position } => {
                let digits = self.digits(value);
                self.machine.round(&digits, position as usize, limit)
            }
            _ => {
                for (operand, _) in op.operands(ALL_BITS) {
                    self.word(operand);
                }
                self.words[id] =
                    operation::compute(&mut self.machine, self.plan, id, &self.words, &self.inputs);
                return;
            }
        };
        self.keep(id, &digits, range.width() as usize);
    }

    /// Keeps a node's digits, which would otherwise grow by one with every addition.
    fn keep(&mut self, id: Id, digits: &[Digit], bits: usize) {
        let digits = without_leading_zeros(shifted(digits, 0, self.plan.width(id)));
        let is_long = digits.len() >= bits + SPARE_DIGITS as usize;
        self.digits[id] = Some(if is_long {
            self.machine.shortened(&digits, bits)
        } else {
            digits
        });
    }

    fn sum(&mut self, id: Id, limit: usize) -> Vec<Digit> {
        let linear = self.plan.linear(id);
        let mut parts = Vec::new();
        for (node, factor) in linear.multiples {
            let digits = self.digits(node);
            parts.extend(self.machine.multiples(&digits, &factor, limit));
        }
        let constant = scale::constant(&linear.constant, limit);
        if !constant.is_empty() {
            parts.push(constant);
        }
        for (a, b, factor) in linear.products {
            let (x, y) = (self.digits(a), self.digits(b));
            let shift = factor.bits() as usize - 1;
            let room = limit.saturating_sub(shift);
            let product = if a == b {
                self.machine.square(&x, room)
            } else {
                self.machine.multiply(&x, &y, room)
            };
            let signed = if is_negative(&factor) {
                negated(&product)
            } else {
                product
            };
            parts.push(shifted(&signed, shift, limit));
        }
        self.machine.sum_all(&parts, limit)
    }

    fn less(&mut self, a: Id, b: Id) -> Digit {
        let (a, b) = (self.digits(a), self.digits(b));
        self.machine.less(&a, &b)
    }

    /// Chooses between bits where both sides have them, which saves converting the result.
    fn select(&mut self, id: Id, condition: Signal, if_true: Id, if_false: Id) {
        let range = self.plan.graph.range(id);
        if self.has_bits(if_true) && self.has_bits(if_false) {
            let width = self.bit_count(id);
            let bits = words::select(
                &mut self.machine,
                condition,
                &self.words[if_true],
                &self.words[if_false],
                width,
            );
            self.words[id] = Word {
                bits,
                signed: range.is_signed(),
            };
        } else {
            let condition = self.machine.digit(condition);
            let (x, y) = (self.digits(if_true), self.digits(if_false));
            let digits = self.machine.select(condition, &x, &y);
            self.keep(id, &digits, range.width() as usize);
        }
    }

    fn has_bits(&self, id: Id) -> bool {
        !self.words[id].bits.is_empty()
    }

    fn bit_count(&self, id: Id) -> usize {
        self.plan
            .width(id)
            .min(self.plan.graph.range(id).width() as usize)
    }

    fn digits(&mut self, id: Id) -> Vec<Digit> {
        self.digits[id].clone().unwrap_or_else(|| {
            let word = &self.words[id];
            let digit = |(position, &bit)| {
                let digit = self.machine.digit(bit);
                if word.is_sign(position) {
                    -digit
                } else {
                    digit
                }
            };
            without_leading_zeros(word.bits.iter().enumerate().map(digit).collect())
        })
    }

    fn word(&mut self, id: Id) -> &Word {
        if !self.has_bits(id) {
            let digits = self.digits(id);
            let bits = self.machine.twos_complement(&digits, self.bit_count(id));
            self.words[id] = Word {
                bits,
                signed: self.plan.graph.range(id).is_signed(),
            };
        }
        &self.words[id]
    }
}
