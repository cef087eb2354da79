//! The adder tree and the comparator, for circuits that are built as logic.

use crate::arithmetic::carry::Networks;
use crate::arithmetic::heap::Heap;
use crate::arithmetic::{LogicGates, Word};
use crate::logic::{Logic, Signal};
use crate::operations::words;

/// The sum of at least one value modulo 2^width, by one full adder for each bit that is added.
pub fn sum(logic: &mut Logic, values: &[Vec<Signal>], signed: bool, width: usize) -> Vec<Signal> {
    let mut heap = Heap::new(width, 0.into());
    for bits in values {
        let bits = bits.clone();
        heap.put_word(&Word { bits, signed }, 0, false);
    }
    heap.total(&mut LogicGates::new(logic, Networks::RIPPLES))
}

/// The greatest or the least of at least one value of one width, by a balanced tree.
pub fn extreme(
    logic: &mut Logic,
    values: &[Vec<Signal>],
    signed: bool,
    greatest: bool,
) -> Vec<Signal> {
    if let [value] = values {
        return value.clone();
    }
    let (left, right) = values.split_at(values.len() / 2);
    let [a, b] = [left, right].map(|half| Word {
        bits: extreme(logic, half, signed, greatest),
        signed,
    });
    let mut gates = LogicGates::new(logic, Networks::RIPPLES);
    words::extreme(&mut gates, &a, &b, greatest, a.bits.len())
}
