//! Signed division that rounds down.

use crate::arithmetic::carry::{self, Pair};
use crate::arithmetic::divide::any_from;
use crate::arithmetic::{Gates, Word};
use crate::logic::Signal;
use crate::operations::words::divide;

pub struct Division {
    /// Of the magnitudes, a negative dividend being complemented instead of negated.
    quotient: Vec<Signal>,
    remainder: Word,
    divisor: Word,
    divisor_is_zero: Signal,
    divisor_is_negative: Signal,
    /// Whether the dividend is negative once the divisor has been made positive.
    complemented: Signal,
}

impl Division {
    /// For d > 0 and a < 0, floor(a / d) = ¬(¬a / d) and a mod d = d + ¬(¬a mod d).
    pub fn new(gates: &mut dyn Gates, dividend: &Word, divisor: &Word) -> Self {
        let divisor_is_negative = divisor.sign();
        let magnitude = carry::negate_if(gates, divisor, divisor_is_negative, divisor.bits.len());
        let width = dividend.bits.len();
        let turned = carry::negate_if(gates, dividend, divisor_is_negative, width + 1);
        let complemented = turned[width];
        let dividend: Vec<_> = turned[..width]
            .iter()
            .map(|&bit| gates.parity(&[bit, complemented]))
            .collect();
        let (quotient, mut remainder) = divide(gates, &dividend, &magnitude);
        let divisor_is_zero = !any_from(gates, &magnitude)[0];
        for &bit in &dividend[remainder.len()..] {
            remainder.push(gates.and(bit, divisor_is_zero));
        }
        Self {
            quotient,
            remainder: Word::unsigned(remainder),
            divisor: Word::unsigned(magnitude),
            divisor_is_zero,
            divisor_is_negative,
            complemented,
        }
    }

    pub fn quotient(&self, gates: &mut dyn Gates, width: usize) -> Vec<Signal> {
        let flip = gates.and(self.complemented, !self.divisor_is_zero);
        let mut bits: Vec<_> = self
            .quotient
            .iter()
            .map(|&bit| gates.parity(&[bit, flip]))
            .collect();
        bits.push(gates.or(self.complemented, self.divisor_is_zero));
        Word { bits, signed: true }.low(width)
    }

    pub fn remainder(&self, gates: &mut dyn Gates, width: usize) -> Vec<Signal> {
        let addends = |position| {
            let kept = gates.parity(&[self.remainder.bit(position), self.complemented]);
            (
                kept,
                gates.and(self.divisor.bit(position), self.complemented),
            )
        };
        let pairs: Vec<Pair> = (0..width).map(addends).collect();
        let bits = carry::add(gates, &pairs, Signal::FALSE);
        carry::negate_if(
            gates,
            &Word::unsigned(bits),
            self.divisor_is_negative,
            width,
        )
    }
}
