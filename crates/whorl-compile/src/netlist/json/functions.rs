//! Verilog's products, shifts and indexed reads, as the planner's operations. Words start at their
//! lowest bit.

use num_bigint::BigInt;

use crate::arithmetic::carry::{self, Networks};
use crate::arithmetic::multiply::Place;
use crate::arithmetic::{Gates, LogicGates, Word};
use crate::logic::{Logic, Operation, Signal, operand_pattern};
use crate::operations::{TruthTable, words};

/// A constant that is shifted by up to this many unknown bits is a table. That is how designs
/// write a ROM as `TABLE[8 * index +: 8]`.
const MAX_SHIFT_TABLE_BITS: usize = 12;

/// An operator on two numbers, and the width of its result.
pub type Binary = fn(&mut dyn Gates, &Word, &Word, usize) -> Vec<Signal>;

/// A netlist is read before its threads are known, so its adders are those with the least work.
pub fn gates(logic: &mut Logic) -> LogicGates<'_> {
    LogicGates::new(logic, Networks::RIPPLES)
}

/// The number in as few bits as show its value, and at least one.
pub fn number(bits: &[Signal], is_signed: bool) -> Word {
    let sign = bits.last().copied().filter(|_| is_signed);
    let sign = sign.unwrap_or(Signal::FALSE);
    let mut bits = bits.to_vec();
    while bits.last() == Some(&sign) {
        bits.pop();
    }
    let signed = sign != Signal::FALSE;
    if signed || bits.is_empty() {
        bits.push(sign);
    }
    Word { bits, signed }
}

fn constant_value(word: &Word) -> Option<BigInt> {
    let mut value = -BigInt::from(word.sign().as_constant()?);
    for bit in word.bits.iter().rev() {
        value = 2 * value + u8::from(bit.as_constant()?);
    }
    Some(value)
}

pub fn multiply(gates: &mut dyn Gates, a: &Word, b: &Word, width: usize) -> Vec<Signal> {
    let needed = width.min(a.bits.len() + b.bits.len());
    let place = Place {
        shift: 0,
        subtract: false,
    };
    let (operands, multiples, products) = match (constant_value(a), constant_value(b)) {
        (Some(factor), _) => (vec![b.clone()], vec![(0, factor)], vec![]),
        (_, Some(factor)) => (vec![a.clone()], vec![(0, factor)], vec![]),
        _ => (vec![a.clone(), b.clone()], vec![], vec![(0, 1, place)]),
    };
    let product = words::sum(gates, &operands, BigInt::ZERO, multiples, products, needed);
    number(&product, a.signed || b.signed).low(width)
}

/// The quotient and the remainder of the magnitudes.
fn divide(gates: &mut dyn Gates, a: &Word, b: &Word) -> (Word, Word) {
    let [dividend, divisor] = [a, b].map(|word| match word.signed {
        true => carry::negate_if(gates, word, word.sign(), word.bits.len()),
        false => word.bits.clone(),
    });
    let (quotient, remainder) = words::divide(gates, &dividend, &divisor);
    (number(&quotient, false), number(&remainder, false))
}

fn with_sign(gates: &mut dyn Gates, magnitude: &Word, sign: Signal, width: usize) -> Vec<Signal> {
    if sign == Signal::FALSE {
        return magnitude.low(width);
    }
    let needed = width.min(magnitude.bits.len() + 1);
    number(&carry::negate_if(gates, magnitude, sign, needed), true).low(width)
}

/// Rounded towards zero.
pub fn quotient(gates: &mut dyn Gates, a: &Word, b: &Word, width: usize) -> Vec<Signal> {
    let (quotient, _) = divide(gates, a, b);
    let sign = gates.parity(&[a.sign(), b.sign()]);
    with_sign(gates, &quotient, sign, width)
}

/// With the dividend's sign.
pub fn remainder(gates: &mut dyn Gates, a: &Word, b: &Word, width: usize) -> Vec<Signal> {
    let (_, remainder) = divide(gates, a, b);
    with_sign(gates, &remainder, a.sign(), width)
}

pub fn power(gates: &mut dyn Gates, base: &Word, exponent: &Word, width: usize) -> Vec<Signal> {
    let mut value = number(&[Signal::TRUE], false);
    let mut square = base.clone();
    for (position, &bit) in exponent.bits.iter().enumerate() {
        if position > 0 {
            square = number(&multiply(gates, &square, &square, width), true);
        }
        let product = number(&multiply(gates, &value, &square, width), true);
        value = number(&words::select(gates, bit, &product, &value, width), true);
    }
    // Only 1 and −1 have negative powers other than 0, and those follow the exponent's parity.
    let mut differences = vec![!base.bits[0]];
    for &bit in &base.bits[1..] {
        differences.push(gates.parity(&[bit, base.sign()]));
    }
    let is_other = gates.any(&differences);
    let vanishes = gates.and(exponent.sign(), is_other);
    let bits = value.low(width).into_iter();
    bits.map(|bit| gates.and(bit, !vanishes)).collect()
}

/// The word at `index`, where `words` holds one of `width` bits for every index.
pub fn read(logic: &mut Logic, index: &[Signal], words: &[Signal], width: usize) -> Vec<Signal> {
    let entries: Vec<Vec<Signal>> = words.chunks(width).map(<[Signal]>::to_vec).collect();
    words::read(&mut gates(logic), index, &entries)
}

/// A shift whose result is the low `width` bits. A negative amount turns a right shift to the left.
#[derive(Clone, Copy)]
pub struct Shift {
    pub left: bool,
    pub fills_with_sign: bool,
    pub amount_is_signed: bool,
    pub width: usize,
}

impl Shift {
    /// The result for a constant amount.
    pub fn wired<T: Copy>(self, value: &[T], amount: &[Signal], zero: T) -> Vec<T> {
        let amount = constant_value(&number(amount, self.amount_is_signed));
        let limit = BigInt::from(value.len() + self.width);
        let places = amount.unwrap_or_default().clamp(-&limit, limit);
        let places = i64::try_from(places).expect("a word's length fits");
        let first = if self.left { -places } else { places };
        let fill = self.fill(value, zero);
        let bit_at = |position: i64| match usize::try_from(position) {
            Ok(position) => value.get(position).copied().unwrap_or(fill),
            Err(_) => zero,
        };
        (first..).take(self.width).map(bit_at).collect()
    }

    fn fill<T: Copy>(self, value: &[T], zero: T) -> T {
        let sign = value.last().copied().filter(|_| self.fills_with_sign);
        sign.unwrap_or(zero)
    }

    /// `value` has at least `width` bits.
    pub fn build(self, logic: &mut Logic, value: &[Signal], amount: &[Signal]) -> Vec<Signal> {
        let (pattern, unknown) = operand_pattern(amount);
        let is_constant = value.iter().all(|bit| bit.as_constant().is_some());
        if is_constant && unknown.len() <= MAX_SHIFT_TABLE_BITS {
            let table = self.table(value, &pattern, unknown.len());
            return logic.apply(&table.shared(), &unknown);
        }
        let gates: &mut dyn Gates = &mut gates(logic);
        let mut amount = number(amount, self.amount_is_signed);
        let mut word = value.to_vec();
        if self.left {
            word.truncate(self.width);
            word.reverse();
        } else if amount.signed {
            // Zeros below the value make room for negative amounts, which count from there.
            let reach = word.len().next_power_of_two().ilog2() as usize;
            let stages = reach.min(amount.bits.len() - 1);
            word.splice(0..0, vec![Signal::FALSE; 1 << stages]);
            let mut biased = amount.low(stages);
            biased.push(!amount.sign());
            for &bit in &amount.bits[stages..] {
                biased.push(gates.parity(&[bit, amount.sign()]));
            }
            amount = number(&biased, false);
        }
        let fill = self.fill(value, Signal::FALSE);
        let mut shifted = words::shift_down(gates, &word, &amount, fill);
        shifted.truncate(self.width);
        if self.left {
            shifted.reverse();
        }
        shifted
    }

    /// The result for each setting of the amount's unknown bits, which are nodes 1, 2, ...
    fn table(self, value: &[Signal], amount: &[Signal], index_bits: usize) -> TruthTable {
        let mut rows = Vec::new();
        for row in 0..1usize << index_bits {
            let nodes: Vec<Signal> = (0..=index_bits)
                .map(|node| Signal::constant((row << 1) >> node & 1 == 1))
                .collect();
            let amount: Vec<Signal> = amount.iter().map(|bit| bit.translated(&nodes)).collect();
            rows.push(self.wired(value, &amount, Signal::FALSE));
        }
        TruthTable::new(index_bits, self.width, |row, output| {
            rows[row][output] == Signal::TRUE
        })
    }
}
