//! Verilog's products, shifts and indexed reads, on signals. Words start at their lowest bit.

use crate::logic::{Logic, Operation, Signal, operand_pattern};
use crate::operations::TruthTable;

/// A constant that is shifted by up to this many unknown bits is a table. That is how designs
/// write a ROM as `TABLE[8 * index +: 8]`.
const MAX_SHIFT_TABLE_BITS: usize = 12;

/// An operator on two numbers, and the width of its result.
pub type Binary = fn(&mut Logic, &Number, &Number, usize) -> Vec<Signal>;

/// A number in two's complement, in as few bits as show its value.
#[derive(Clone)]
pub struct Number(Vec<Signal>);

impl Number {
    pub fn new(bits: &[Signal], is_signed: bool) -> Self {
        let mut bits = bits.to_vec();
        if !is_signed || bits.is_empty() {
            bits.push(Signal::FALSE);
        }
        while bits.len() > 1 && bits[bits.len() - 1] == bits[bits.len() - 2] {
            bits.pop();
        }
        Self(bits)
    }

    fn sign(&self) -> Signal {
        self.0[self.0.len() - 1]
    }

    fn low(&self, width: usize) -> Vec<Signal> {
        let mut bits = self.0.clone();
        bits.resize(width, self.sign());
        bits
    }

    fn magnitude(&self, logic: &mut Logic) -> Vec<Signal> {
        let mut bits = negated_if(logic, &self.0, self.sign());
        while bits.last() == Some(&Signal::FALSE) {
            bits.pop();
        }
        bits
    }
}

/// Adds `addend` and a carry into `total`, and gives the carry out.
fn add(logic: &mut Logic, total: &mut [Signal], addend: &[Signal], mut carry: Signal) -> Signal {
    for (position, bit) in total.iter_mut().enumerate() {
        let other = addend.get(position).copied().unwrap_or(Signal::FALSE);
        let half = logic.xor(*bit, other);
        let carried = logic.majority(*bit, other, carry);
        *bit = logic.xor(half, carry);
        carry = carried;
    }
    carry
}

fn negated_if(logic: &mut Logic, bits: &[Signal], negate: Signal) -> Vec<Signal> {
    let mut bits: Vec<Signal> = bits.iter().map(|&bit| logic.xor(bit, negate)).collect();
    add(logic, &mut bits, &[], negate);
    bits
}

fn chosen(logic: &mut Logic, select: Signal, yes: &[Signal], no: &[Signal]) -> Vec<Signal> {
    let pairs = yes.iter().zip(no);
    pairs.map(|(&a, &b)| logic.mux(select, a, b)).collect()
}

pub fn multiply(logic: &mut Logic, a: &Number, b: &Number, width: usize) -> Vec<Signal> {
    let needed = width.min(a.0.len() + b.0.len());
    let mut total = vec![Signal::FALSE; needed];
    for (row, &factor) in b.0.iter().enumerate().take(needed) {
        let subtracts = row + 1 == b.0.len();
        let mut addend = a.low(needed - row);
        for bit in &mut addend {
            *bit = logic.and(*bit, factor).inverted_if(subtracts);
        }
        add(
            logic,
            &mut total[row..],
            &addend,
            Signal::constant(subtracts),
        );
    }
    Number::new(&total, true).low(width)
}

/// The quotient and remainder of the magnitudes. Division by 0 gives all ones and the dividend.
fn divide(logic: &mut Logic, a: &Number, b: &Number) -> (Vec<Signal>, Vec<Signal>) {
    let dividend = a.magnitude(logic);
    let mut divisor = b.magnitude(logic);
    divisor.resize(divisor.len().max(dividend.len()), Signal::FALSE);
    let complement: Vec<Signal> = divisor.iter().map(|&bit| !bit).collect();
    let mut quotient = vec![Signal::FALSE; dividend.len()];
    let mut rest = Vec::new();
    for position in (0..dividend.len()).rev() {
        rest.insert(0, dividend[position]);
        let mut difference = rest.clone();
        let mut fits = add(logic, &mut difference, &complement, Signal::TRUE);
        for &is_zero in &complement[rest.len()..] {
            fits = logic.and(fits, is_zero);
        }
        rest = chosen(logic, fits, &difference, &rest);
        quotient[position] = fits;
    }
    (quotient, rest)
}

/// Rounded towards zero.
pub fn quotient(logic: &mut Logic, a: &Number, b: &Number, width: usize) -> Vec<Signal> {
    let (quotient, _) = divide(logic, a, b);
    let is_negative = logic.xor(a.sign(), b.sign());
    let quotient = Number::new(&quotient, false);
    Number(negated_if(logic, &quotient.0, is_negative)).low(width)
}

/// With the dividend's sign.
pub fn remainder(logic: &mut Logic, a: &Number, b: &Number, width: usize) -> Vec<Signal> {
    let (_, rest) = divide(logic, a, b);
    let rest = Number::new(&rest, false);
    Number(negated_if(logic, &rest.0, a.sign())).low(width)
}

pub fn power(logic: &mut Logic, base: &Number, exponent: &Number, width: usize) -> Vec<Signal> {
    let mut value = Number::new(&[Signal::TRUE], false).low(width);
    let mut square = base.clone();
    // Only 1 and −1 have negative powers other than 0, and those follow the exponent's parity.
    let bits = exponent.low((exponent.0.len() - 1).max(1));
    for (position, &bit) in bits.iter().enumerate() {
        if position > 0 {
            square = Number::new(&multiply(logic, &square, &square, width), true);
        }
        let product = multiply(logic, &Number::new(&value, true), &square, width);
        value = chosen(logic, bit, &product, &value);
    }
    let mut is_unit = base.0[0];
    for &bit in &base.0[1..] {
        let differs = logic.xor(bit, base.sign());
        is_unit = logic.and(is_unit, !differs);
    }
    let is_kept = logic.or(!exponent.sign(), is_unit);
    value.iter().map(|&bit| logic.and(bit, is_kept)).collect()
}

/// The word at `index`, where `words` holds one of `width` bits for every index.
pub fn read(logic: &mut Logic, index: &[Signal], words: &[Signal], width: usize) -> Vec<Signal> {
    if words.iter().all(|bit| bit.as_constant().is_some()) {
        let table = TruthTable::new(index.len(), width, |row, output| {
            words[row * width + output] == Signal::TRUE
        });
        return logic.apply(&table.shared(), index);
    }
    let mut words = words.to_vec();
    for &select in index.iter().rev() {
        let (low, high) = words.split_at(words.len() / 2);
        words = chosen(logic, select, high, low);
    }
    words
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
        let amount = Number::new(amount, self.amount_is_signed);
        // Any amount of more bits than this leaves nothing of the longest word.
        const BITS: usize = 40;
        let mut places: i64 = if amount.sign() == Signal::TRUE { -1 } else { 0 };
        if amount.0.len() > BITS {
            places = (2 * places + 1) << BITS;
        } else {
            for &bit in amount.0.iter().rev() {
                places = 2 * places + i64::from(bit == Signal::TRUE);
            }
        }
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

    pub fn build(self, logic: &mut Logic, value: &[Signal], amount: &[Signal]) -> Vec<Signal> {
        let (pattern, unknown) = operand_pattern(amount);
        let is_constant = value.iter().all(|bit| bit.as_constant().is_some());
        if is_constant && unknown.len() <= MAX_SHIFT_TABLE_BITS {
            let table = self.table(value, &pattern, unknown.len());
            return logic.apply(&table.shared(), &unknown);
        }
        let amount = Number::new(amount, self.amount_is_signed);
        if self.left {
            let reversed: Vec<Signal> = value[..self.width].iter().rev().copied().collect();
            let mut shifted = self.shifted_right(logic, &reversed, &amount);
            shifted.reverse();
            return shifted;
        }
        self.shifted_right(logic, value, &amount)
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

    /// A barrel shifter. Zeros below the value make room for negative amounts.
    fn shifted_right(self, logic: &mut Logic, value: &[Signal], amount: &Number) -> Vec<Signal> {
        let fill = self.fill(value, Signal::FALSE);
        let reach = value.len().max(self.width).next_power_of_two().ilog2() as usize;
        let stages = reach.min(amount.0.len() - 1);
        let mut selects = amount.low(stages);
        let mut word = value.to_vec();
        if amount.sign() != Signal::FALSE {
            word.splice(0..0, vec![Signal::FALSE; 1 << stages]);
            selects.push(!amount.sign());
        }
        // Large steps first narrow a wide value soonest, and small steps first widen a narrow one last.
        let mut order: Vec<usize> = (0..selects.len()).collect();
        if value.iter().filter(|&&bit| bit != fill).count() > self.width {
            order.reverse();
        }
        for stage in order {
            for position in 0..word.len() {
                let moved = word.get(position + (1 << stage)).copied().unwrap_or(fill);
                word[position] = logic.mux(selects[stage], moved, word[position]);
            }
        }
        let mut is_beyond = Signal::FALSE;
        for &bit in &amount.0[stages..] {
            let differs = logic.xor(bit, amount.sign());
            is_beyond = logic.or(is_beyond, differs);
        }
        word.resize(self.width, fill);
        chosen(logic, is_beyond, &vec![fill; self.width], &word)
    }
}
