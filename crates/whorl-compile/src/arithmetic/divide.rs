//! Restoring division of unsigned numbers.

use super::carry;
use super::gates::{FALSE, Gates, Word};
use crate::logic::Signal;

/// For each position, and two past the top, whether any bit from there up is set.
pub fn any_from(gates: &mut dyn Gates, bits: &[Signal]) -> Vec<Signal> {
    let mut any_from = vec![FALSE; bits.len() + 2];
    for (position, &bit) in bits.iter().enumerate().rev() {
        any_from[position] = gates.or(bit, any_from[position + 1]);
    }
    any_from
}

/// The quotient, as long as the dividend, and the remainder, as long as the shorter operand. A divisor of
/// 0 sets every bit of the quotient, and leaves the dividend's low bits.
pub fn long_division(
    gates: &mut dyn Gates,
    dividend: &[Signal],
    divisor: &[Signal],
) -> (Vec<Signal>, Vec<Signal>) {
    let any_from = any_from(gates, divisor);
    let divisor = Word::unsigned(divisor.to_vec());
    let mut quotient = vec![FALSE; dividend.len()];
    let mut remainder = Vec::new();
    for position in (0..dividend.len()).rev() {
        remainder.insert(0, dividend[position]);
        let subtrahend = divisor.low(remainder.len());
        let (is_enough, changes) = carry::trial_subtraction(gates, &remainder, &subtrahend);
        quotient[position] = gates.and(is_enough, !any_from[remainder.len()]);
        remainder.truncate(divisor.bits.len());
        for (bit, change) in remainder.iter_mut().zip(changes) {
            *bit = gates.flip_if(*bit, quotient[position], change);
        }
    }
    (quotient, remainder)
}
