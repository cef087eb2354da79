//! Division of unsigned words.
//!
//! By CMux it is long division in base 4. The divisor's digits become controls once, and the remainder's
//! at every step. With both as controls, `remainder − q·divisor` is an automaton whose state is the borrow,
//! and costs no bootstrap. One pass finds the largest q that leaves no borrow, and a second gives the
//! digits of the difference.

use num_traits::Zero;

use super::{SavedWords, WordOperation, count_unknown, low_bits, number, save_networks};
use crate::arithmetic::Gates;
use crate::arithmetic::carry::Networks;
use crate::arithmetic::divide::long_division;
use crate::logic::{Logic, Operation, Signal};
use whorl_program::program::{Bit, Builder, Digit, OverBudget, Row};
use whorl_program::sum::torus;

/// A longer divisor makes the automaton too deep for a digit's noise.
const MAX_DIVISOR_BITS: usize = 128;
const MAX_DIVIDEND_BITS: usize = 256;
/// Below this, a step's four or five circuit bootstraps cost more than its gates.
const LEAST_BITS: usize = 4;

/// The quotient, as long as the dividend, and the remainder, as long as the shorter operand. A divisor of
/// 0 sets every bit of the quotient, and leaves the dividend's low bits.
pub fn divide(
    gates: &mut dyn Gates,
    dividend: &[Signal],
    divisor: &[Signal],
) -> (Vec<Signal>, Vec<Signal>) {
    let operation = Divide {
        dividend_bits: dividend.len(),
        divisor_bits: divisor.len(),
        networks: gates.networks(),
    };
    let mut quotient = operation.build(gates, &[dividend, divisor].concat());
    let remainder = quotient.split_off(dividend.len());
    (quotient, remainder)
}

/// Its operands are the dividend and the divisor, and its outputs the quotient and the remainder.
#[derive(Clone, Copy, Debug)]
pub(super) struct Divide {
    dividend_bits: usize,
    divisor_bits: usize,
    networks: Networks,
}

impl Divide {
    pub const KIND: &'static str = "divide";

    pub fn load(saved: &mut SavedWords) -> Option<Self> {
        let operation = Self {
            dividend_bits: saved.size(MAX_DIVIDEND_BITS)?,
            divisor_bits: saved.size(MAX_DIVISOR_BITS)?,
            networks: saved.networks()?,
        };
        (operation.remainder_bits() > 0).then_some(operation)
    }

    fn remainder_bits(&self) -> usize {
        self.dividend_bits.min(self.divisor_bits)
    }

    fn by_cmux(&self, builder: &mut Builder, operands: &[Bit]) -> Result<Vec<Bit>, OverBudget> {
        let (dividend, divisor) = operands.split_at(self.dividend_bits);
        let dividend = builder.digits(dividend)?;
        let divisor = builder.digits(divisor)?;
        let mut remainder: Vec<Digit> = Vec::new();
        let mut remainder_bits = Vec::new();
        let mut quotient = Vec::new();
        for (place, &brought_down) in dividend.iter().enumerate().rev() {
            remainder.insert(0, brought_down);
            let step = DivisionStep {
                remainder: &remainder,
                divisor: &divisor,
            };
            let [low, high] = step.quotient_bits(builder)?;
            let digit = Digit::of_bits(builder.promote(&low)?, builder.promote(&high)?);
            quotient.extend([high, low]);
            if place > 0 {
                remainder = step.difference_digits(builder, digit)?;
            } else {
                remainder_bits = step.difference_bits(builder, digit)?;
            }
        }
        quotient.reverse();
        quotient.truncate(self.dividend_bits);
        remainder_bits.truncate(self.remainder_bits());
        Ok([quotient, remainder_bits].concat())
    }
}

/// The remainder, with the next digit brought down, is below four times the divisor.
struct DivisionStep<'a> {
    remainder: &'a [Digit],
    divisor: &'a [Digit],
}

impl DivisionStep<'_> {
    /// The quotient's next two bits, lower first.
    fn quotient_bits(&self, builder: &mut Builder) -> Result<[Bit; 2], OverBudget> {
        let length = self.remainder.len().max(self.divisor.len());
        let (no, yes) = (builder.row(&[]), builder.row(&[torus(1, 1)]));
        let mut places = Vec::new();
        for multiple in 1..4 {
            let fits = self.subtract(
                builder,
                multiple,
                length,
                [yes, no, no, no],
                |_, rest, _| rest,
            );
            places.push((fits, 0));
        }
        // The digit counts the multiples that fit. Bits at 1/2 add as XOR.
        let fits = builder.extract(&places)?;
        let parity = &(&fits[0] + &fits[1]) + &fits[2];
        Ok([Bit::new(parity, 1), Bit::new(fits[1].clone(), 1)])
    }

    fn difference_digits(
        &self,
        builder: &mut Builder,
        quotient: Digit,
    ) -> Result<Vec<Digit>, OverBudget> {
        let row = self.difference(builder, quotient, prepend);
        let places: Vec<_> = (0..self.difference_length())
            .map(|place| (row, place))
            .collect();
        let sums = builder.extract(&places)?;
        sums.into_iter().map(|sum| builder.digit(sum)).collect()
    }

    fn difference_bits(
        &self,
        builder: &mut Builder,
        quotient: Digit,
    ) -> Result<Vec<Bit>, OverBudget> {
        let row = self.difference(builder, quotient, |builder, rest, digit| {
            let with_high_bit = prepend(builder, rest, digit >> 1);
            prepend(builder, with_high_bit, digit & 1)
        });
        let places: Vec<_> = (0..2 * self.difference_length())
            .map(|place| (row, place))
            .collect();
        let sums = builder.extract(&places)?;
        Ok(sums.into_iter().map(|sum| Bit::new(sum, 2)).collect())
    }

    fn difference_length(&self) -> usize {
        self.remainder.len().min(self.divisor.len())
    }

    /// The row that `write` makes of the digits of `remainder − quotient·divisor`.
    fn difference(&self, builder: &mut Builder, quotient: Digit, write: Write) -> Row {
        let empty = builder.row(&[]);
        let length = self.difference_length();
        let rows = [0, 1, 2, 3]
            .map(|multiple| self.subtract(builder, multiple, length, [empty; 4], write));
        builder.choose(quotient, &rows)
    }

    /// Runs the automaton for the low `length` digits of `remainder − multiple·divisor`. It is built from
    /// the top down: `ends` has a row for each last borrow, and `write` puts each digit before the rest.
    fn subtract(
        &self,
        builder: &mut Builder,
        multiple: i32,
        length: usize,
        ends: [Row; 4],
        write: Write,
    ) -> Row {
        let mut by_borrow = ends.to_vec();
        for place in (0..length).rev() {
            let above = std::mem::take(&mut by_borrow);
            for borrow in 0..=multiple {
                let row = by_value(
                    builder,
                    self.divisor.get(place),
                    &mut |builder, subtracted| {
                        by_value(builder, self.remainder.get(place), &mut |builder, own| {
                            let difference = own - multiple * subtracted - borrow;
                            let next_borrow = -difference.div_euclid(4) as usize;
                            write(builder, above[next_borrow], difference.rem_euclid(4))
                        })
                    },
                );
                by_borrow.push(row);
            }
        }
        by_borrow[0]
    }
}

/// Puts a digit of the difference before the row of the higher ones.
type Write = fn(&mut Builder, Row, i32) -> Row;

/// The row moved up by one place, with `quarters / 4` first.
fn prepend(builder: &mut Builder, row: Row, quarters: i32) -> Row {
    let moved = builder.rotate(row, 1);
    builder.offset(moved, torus(quarters, 2))
}

/// The row for the digit's value. A digit past the top of a number is 0.
fn by_value(
    builder: &mut Builder,
    digit: Option<&Digit>,
    row_for: &mut dyn FnMut(&mut Builder, i32) -> Row,
) -> Row {
    let Some(&digit) = digit else {
        return row_for(builder, 0);
    };
    let rows: Vec<Row> = (0..1 << digit.bits())
        .map(|value| row_for(builder, value))
        .collect();
    builder.choose(digit, &rows)
}

impl WordOperation for Divide {
    fn by_gates(&self, gates: &mut dyn Gates, operands: &[Signal]) -> Vec<Signal> {
        let (dividend, divisor) = operands.split_at(self.dividend_bits);
        let (quotient, remainder) = long_division(gates, dividend, divisor);
        [quotient, remainder].concat()
    }

    fn may_gain(&self, operands: &[Signal]) -> bool {
        let is_in_bounds =
            self.dividend_bits <= MAX_DIVIDEND_BITS && self.divisor_bits <= MAX_DIVISOR_BITS;
        is_in_bounds
            && self.remainder_bits() >= LEAST_BITS
            && count_unknown(operands) >= 2 * LEAST_BITS
    }

    fn networks(&self) -> Networks {
        self.networks
    }
}

impl Operation for Divide {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn inputs(&self) -> usize {
        self.dividend_bits + self.divisor_bits
    }

    fn outputs(&self) -> usize {
        self.dividend_bits + self.remainder_bits()
    }

    fn evaluate(&self, operands: &[bool]) -> Vec<bool> {
        let (dividend, divisor) = operands.split_at(self.dividend_bits);
        let (dividend, divisor) = (number(dividend), number(divisor));
        let (quotient, remainder) = if divisor.is_zero() {
            ((-1).into(), dividend)
        } else {
            (&dividend / &divisor, dividend % divisor)
        };
        let mut bits = low_bits(&quotient, self.dividend_bits);
        bits.extend(low_bits(&remainder, self.remainder_bits()));
        bits
    }

    fn fold(&self, logic: &mut Logic, operands: &[Signal]) -> Option<Vec<Signal>> {
        self.spell_out_unless_it_may_gain(logic, operands)
    }

    fn gates(&self, logic: &mut Logic, operands: &[Signal], _threads: usize) -> Vec<Signal> {
        self.spell_out(logic, operands)
    }

    fn estimated_bootstraps(&self) -> Option<f64> {
        // Each step takes a carry and a selection for each bit of a remainder that grows to its length.
        let length = self.remainder_bits();
        Some((length * (2 * self.dividend_bits - length)) as f64)
    }

    fn cmux(
        &self,
        builder: &mut Builder,
        operands: &[Bit],
    ) -> Option<Result<Vec<Bit>, OverBudget>> {
        let fits_a_row = self.divisor_bits < builder.row_len();
        fits_a_row.then(|| self.by_cmux(builder, operands))
    }

    fn save(&self) -> Vec<u64> {
        let mut words = vec![self.dividend_bits as u64, self.divisor_bits as u64];
        save_networks(&mut words, self.networks);
        words
    }
}
