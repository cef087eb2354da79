//! The value of every node of a graph, for one clear value of each input.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use super::graph::{Graph, Id, Op};
use super::range::{floor_divide, power_of_two, wrapped};
use crate::logic::Logic;

/// `inputs` holds the circuit's input bits, each value's least significant first.
pub fn evaluate(graph: &Graph, inputs: &[bool]) -> Vec<BigInt> {
    let mut values: Vec<BigInt> = Vec::with_capacity(graph.len());
    for id in 0..graph.len() {
        values.push(value_of(graph, id, &values, inputs));
    }
    values
}

fn value_of(graph: &Graph, id: Id, values: &[BigInt], inputs: &[bool]) -> BigInt {
    let range = graph.range(id);
    let in_range = |bits: &BigInt| wrapped(bits, range.width(), range.is_signed());
    let position = |index: Id| usize::try_from(&values[index]).expect("an index is in its table");
    match *graph.op(id) {
        Op::Input { first, .. } => in_range(&number(&inputs[first..][..range.width() as usize])),
        Op::Constant(ref value) => value.clone(),
        Op::Add(a, b) => &values[a] + &values[b],
        Op::Subtract(a, b) => &values[a] - &values[b],
        Op::Multiply(a, b) => &values[a] * &values[b],
        Op::Quotient(_, b) if values[b].is_zero() => (-1).into(),
        Op::Quotient(a, b) => floor_divide(&values[a], &values[b]),
        Op::Remainder(a, b) if values[b].is_zero() => values[a].clone(),
        Op::Remainder(a, b) => &values[a] - floor_divide(&values[a], &values[b]) * &values[b],
        Op::And(a, b) => &values[a] & &values[b],
        Op::Or(a, b) => &values[a] | &values[b],
        Op::Xor(a, b) => &values[a] ^ &values[b],
        Op::ShiftRight(value, by) => &values[value] >> by,
        Op::ShiftLeftBy {
            value,
            amount,
            width,
        } => in_range(&(&values[value] << distance(&values[amount], width))),
        Op::ShiftRightBy { value, amount } => {
            &values[value] >> distance(&values[amount], graph.range(value).width())
        }
        Op::Wrap {
            value,
            width,
            signed,
        } => wrapped(&values[value], width, signed),
        Op::Field { value, first, .. } => in_range(&(&values[value] >> first)),
        Op::Less(a, b) => (values[a] < values[b]).into(),
        Op::Equal(a, b) => (values[a] == values[b]).into(),
        Op::Select {
            condition,
            if_true,
            if_false,
        } => {
            let is_set = !values[condition].is_zero();
            values[if is_set { if_true } else { if_false }].clone()
        }
        Op::Maximum(a, b) => (&values[a]).max(&values[b]).clone(),
        Op::Minimum(a, b) => (&values[a]).min(&values[b]).clone(),
        Op::Absolute(value) => values[value].abs(),
        Op::Signum(value) => values[value].signum(),
        Op::Round { value, position } => {
            (&values[value] + power_of_two(position - 1)) >> position << position
        }
        Op::Lookup { index, ref entries } => entries[position(index)].clone(),
        Op::Read { index, ref entries } => values[entries[position(index)]].clone(),
        Op::Find {
            key,
            ref dictionary,
        } => dictionary.get(&values[key]).clone(),
        Op::Custom(ref call) => {
            let mut logic = Logic::default();
            let mut operands = Vec::new();
            let mut patterns = Vec::new();
            for &(operand, width) in &call.operands {
                operands.push((0..width).map(|_| logic.input()).collect());
                patterns.extend((0..width).map(|at| u64::from(values[operand].bit(at.into()))));
            }
            let outputs = call.function.lower(&mut logic, &operands);
            let results = logic.simulate(&patterns, &outputs);
            let bits: Vec<bool> = results.iter().map(|pattern| pattern & 1 == 1).collect();
            in_range(&number(&bits))
        }
    }
}

/// How far a shift by `amount` goes. A negative amount counts as a very large one.
pub fn distance(amount: &BigInt, furthest: u32) -> u32 {
    u32::try_from(amount).map_or(furthest, |amount| amount.min(furthest))
}

fn number(bits: &[bool]) -> BigInt {
    let mut value = BigInt::ZERO;
    for (position, &bit) in bits.iter().enumerate() {
        value.set_bit(position as u64, bit);
    }
    value
}
