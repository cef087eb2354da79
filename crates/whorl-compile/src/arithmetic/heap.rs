//! A sum of weighted bits, reduced by a carry-save tree of one full adder for each bit that it removes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use num_bigint::{BigInt, Sign};

use super::carry::{self, Network};
use super::gates::{FALSE, Gates, TRUE, Word};
use crate::logic::Signal;

/// The non-zero digits of a number's non-adjacent form below 2^width: each one's place, and whether it
/// is −1. They are where the bits of 3n and n differ, since n = (3n − n) / 2.
pub fn signed_digits(number: &BigInt, width: usize) -> Vec<(usize, bool)> {
    let magnitude = number.magnitude();
    let triple = magnitude * 3u8;
    let mut digits = Vec::new();
    for shift in 0..width.min(triple.bits() as usize) {
        let is_minus = magnitude.bit(shift as u64 + 1);
        if triple.bit(shift as u64 + 1) != is_minus {
            digits.push((shift, is_minus != (number.sign() == Sign::Minus)));
        }
    }
    digits
}

/// A sum modulo 2^width.
pub struct Heap {
    columns: Vec<Vec<Signal>>,
    constant: BigInt,
}

impl Heap {
    pub fn new(width: usize, constant: BigInt) -> Self {
        Self {
            columns: vec![Vec::new(); width],
            constant,
        }
    }

    pub fn width(&self) -> usize {
        self.columns.len()
    }

    /// Adds or subtracts `bit · 2^column`.
    pub fn put(&mut self, bit: Signal, column: usize, subtract: bool) {
        if bit == FALSE || column >= self.width() {
            return;
        }
        // −b = (1 − b) − 1.
        self.columns[column].push(bit.inverted_if(subtract));
        if subtract {
            self.constant -= BigInt::from(1) << column;
        }
    }

    pub fn put_word(&mut self, word: &Word, shift: usize, subtract: bool) {
        for (position, &bit) in word.bits.iter().enumerate() {
            self.put(bit, shift + position, subtract != word.is_sign(position));
        }
    }

    /// Adds `factor · word`: one row for each non-zero digit of the factor's non-adjacent form.
    pub fn put_multiple(&mut self, word: &Word, factor: &BigInt) {
        for (shift, subtract) in signed_digits(factor, self.width()) {
            self.put_word(word, shift, subtract);
        }
    }

    pub fn total(self, gates: &mut dyn Gates) -> Vec<Signal> {
        // With a ripple, the last addition is no different from the others.
        let rows = if gates.networks().adder == Network::RIPPLE {
            1
        } else {
            2
        };
        self.total_by(gates, rows)
    }

    /// The same, always as two rows and one last addition, which keeps the carry-save tree shallow.
    pub fn shallow_total(self, gates: &mut dyn Gates) -> Vec<Signal> {
        self.total_by(gates, 2)
    }

    fn total_by(mut self, gates: &mut dyn Gates, rows: usize) -> Vec<Signal> {
        let mut pairs = Vec::new();
        let mut carry_in = FALSE;
        let mut can_carry_in = rows == 2;
        for column in 0..self.width() {
            let mut bits = self.take_column(column);
            if column + 1 == self.width() {
                bits = vec![gates.parity(&bits)];
            }
            let mut left = self.reduce(gates, bits, column, rows + usize::from(can_carry_in));
            if left.len() == 3 {
                // Below here nothing carries, so a third bit is the final adder's carry in.
                carry_in = left.remove(2);
            }
            let pair = (
                left.first().copied().unwrap_or(FALSE),
                left.get(1).copied().unwrap_or(FALSE),
            );
            pairs.push(pair);
            can_carry_in &= pair.1 == FALSE;
        }
        let first = pairs
            .iter()
            .position(|pair| pair.1 != FALSE)
            .unwrap_or(pairs.len());
        let mut bits: Vec<Signal> = pairs[..first].iter().map(|pair| pair.0).collect();
        bits.extend(carry::add(gates, &pairs[first..], carry_in));
        bits
    }

    /// The column's distinct bits, and last the constant's bit if it is set.
    fn take_column(&mut self, column: usize) -> Vec<Signal> {
        let mut sorted = std::mem::take(&mut self.columns[column]);
        sorted.sort_unstable();
        let mut bits = Vec::new();
        let mut ones = 0u64;
        for bit in sorted {
            if bit.node() == 0 {
                ones += u64::from(bit == TRUE);
                continue;
            }
            match bits.pop_if(|last: &mut Signal| last.node() == bit.node()) {
                Some(last) if last == bit => self.put(bit, column + 1, false),
                Some(_) => ones += 1,
                None => bits.push(bit),
            }
        }
        self.constant += BigInt::from(ones) << column;
        if self.constant.bit(column as u64) {
            bits.push(TRUE);
        }
        bits
    }

    /// Leaves at most `rows` bits, adding the earliest first.
    fn reduce(
        &mut self,
        gates: &mut dyn Gates,
        bits: Vec<Signal>,
        column: usize,
        rows: usize,
    ) -> Vec<Signal> {
        let mut waiting: BinaryHeap<_> = bits
            .into_iter()
            .map(|bit| Reverse((gates.arrival(bit), bit)))
            .collect();
        while waiting.len() > rows {
            // An odd excess takes one half adder, which is free if it gets the constant.
            let count = if (waiting.len() - rows) % 2 == 1 {
                2
            } else {
                3
            };
            let mut addends = [FALSE; 3];
            for addend in &mut addends[..count] {
                *addend = waiting.pop().map_or(FALSE, |Reverse((_, bit))| bit);
            }
            let carry = gates.majority(addends[0], addends[1], addends[2]);
            self.put(carry, column + 1, false);
            let sum = gates.parity(&addends);
            waiting.push(Reverse((gates.arrival(sum).max(gates.arrival(carry)), sum)));
        }
        waiting
            .into_sorted_vec()
            .into_iter()
            .map(|Reverse((_, bit))| bit)
            .filter(|&bit| bit != FALSE)
            .collect()
    }
}
