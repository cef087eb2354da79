//! Each operation on two's-complement bits.

use std::collections::BTreeMap;

use num_bigint::BigInt;

use super::divide::Division;
use super::find::find;
use super::table::lookup;
use crate::arithmetic::heap::Heap;
use crate::arithmetic::multiply::Place;
use crate::arithmetic::{FALSE, Gates, Word, carry};
use crate::integer::custom::CustomCall;
use crate::integer::graph::{Id, Op};
use crate::integer::plan::{Linear, Plan};
use crate::integer::range::is_negative;
use crate::logic::Signal;
use crate::operations::words::{self, extreme, read, select, shift_down};

/// A node's bits, given its operands' in `words` and the circuit's `inputs`.
pub fn compute(
    gates: &mut dyn Gates,
    plan: &Plan,
    id: Id,
    words: &[Word],
    inputs: &[Signal],
) -> Word {
    let range = plan.graph.range(id);
    let width = plan.width(id).min(range.width() as usize);
    let pairs = |a: Id, b: Id| words[a].low(width).into_iter().zip(words[b].low(width));
    let from =
        |value: Id, first: u32| (0..width).map(move |at| words[value].bit(at + first as usize));
    let bits = match *plan.graph.op(id) {
        Op::Input { first, .. } => inputs[first..first + width].to_vec(),
        Op::Constant(ref value) => Word::constant(value, width).bits,
        Op::Wrap { value, .. } => words[value].low(width),
        Op::ShiftRight(value, by) => from(value, by).collect(),
        Op::Field { value, first, .. } => from(value, first).collect(),
        Op::And(a, b) => pairs(a, b).map(|(x, y)| gates.and(x, y)).collect(),
        Op::Or(a, b) => pairs(a, b).map(|(x, y)| gates.or(x, y)).collect(),
        Op::Xor(a, b) => pairs(a, b).map(|(x, y)| gates.parity(&[x, y])).collect(),
        Op::Add(..) | Op::Subtract(..) | Op::Multiply(..) => {
            sum(gates, plan.linear(id), words, width)
        }
        Op::Quotient(a, b) => Division::new(gates, &words[a], &words[b]).quotient(gates, width),
        Op::Remainder(a, b) => Division::new(gates, &words[a], &words[b]).remainder(gates, width),
        Op::ShiftLeftBy { value, amount, .. } => {
            let mut reversed = words[value].low(width);
            reversed.reverse();
            let mut shifted = shift_down(gates, &reversed, &words[amount], FALSE);
            shifted.reverse();
            shifted
        }
        Op::ShiftRightBy { value, amount } => {
            let Word { ref bits, signed } = words[value];
            let bits = shift_down(gates, bits, &words[amount], words[value].sign());
            Word { bits, signed }.low(width)
        }
        Op::Less(a, b) => vec![carry::less(gates, &words[a], &words[b])],
        Op::Equal(a, b) => vec![carry::equal(gates, &words[a], &words[b])],
        Op::Select {
            condition,
            if_true,
            if_false,
        } => {
            let condition = words[condition].bit(0);
            select(gates, condition, &words[if_true], &words[if_false], width)
        }
        Op::Maximum(a, b) => extreme(gates, &words[a], &words[b], true, width),
        Op::Minimum(a, b) => extreme(gates, &words[a], &words[b], false, width),
        Op::Absolute(value) => carry::negate_if(gates, &words[value], words[value].sign(), width),
        Op::Signum(value) => {
            let bits = vec![gates.any(&words[value].bits), words[value].sign()];
            Word { bits, signed: true }.low(width)
        }
        Op::Round { value, position } => round(gates, &words[value], position as usize, width),
        Op::Lookup { index, ref entries } => lookup(gates, &words[index].bits, entries, width),
        Op::Read { index, ref entries } => {
            let last = *plan.graph.range(index).positions().end();
            let entries: Vec<_> = entries[..=last]
                .iter()
                .map(|&entry| words[entry].low(width))
                .collect();
            read(gates, &words[index].bits, &entries)
        }
        Op::Find {
            key,
            ref dictionary,
        } => find(gates, &words[key], dictionary, width),
        Op::Custom(ref call) => custom(gates, call, words)[..width].to_vec(),
    };
    Word {
        bits,
        signed: range.is_signed(),
    }
}

fn sum(gates: &mut dyn Gates, linear: Linear, words: &[Word], width: usize) -> Vec<Signal> {
    let mut operands = Vec::new();
    let mut places = BTreeMap::new();
    let mut place_of = |id: Id| {
        *places.entry(id).or_insert_with(|| {
            operands.push(words[id].clone());
            operands.len() - 1
        })
    };
    let mut multiples = Vec::new();
    for (id, factor) in linear.multiples {
        multiples.push((place_of(id), factor));
    }
    let mut products = Vec::new();
    for (a, b, factor) in linear.products {
        let place = Place {
            shift: factor.bits() as usize - 1,
            subtract: is_negative(&factor),
        };
        products.push((place_of(a), place_of(b), place));
    }
    words::sum(
        gates,
        &operands,
        linear.constant,
        multiples,
        products,
        width,
    )
}

/// Keeps the bits from `position` up, and adds the one below them.
fn round(gates: &mut dyn Gates, value: &Word, position: usize, width: usize) -> Vec<Signal> {
    let upper = Word {
        bits: value
            .low(value.bits.len().max(position + 1))
            .split_off(position),
        signed: value.signed,
    };
    let mut heap = Heap::new(width, BigInt::ZERO);
    heap.put_word(&upper, position, false);
    heap.put(value.bit(position - 1), position, false);
    heap.total(gates)
}

fn custom(gates: &mut dyn Gates, call: &CustomCall, words: &[Word]) -> Vec<Signal> {
    let bits_of = |&(operand, width): &(Id, u32)| words[operand].low(width as usize);
    let operands: Vec<_> = call.operands.iter().map(bits_of).collect();
    let logic = gates
        .logic()
        .expect("signed digits refuse custom operations");
    call.function.lower(logic, &operands)
}
