//! Each operation on two's-complement bits.

use num_bigint::BigInt;

use super::divide::Division;
use super::gates::{FALSE, Gates, Word, constant};
use super::heap::Heap;
use super::multiply::{self, Place};
use super::{carry, find, lookup};
use crate::integer::graph::{Id, Op};
use crate::integer::plan::{Linear, Plan};
use crate::integer::range::is_negative;
use crate::logic::Signal;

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
    let mut each_bit = |bit: &dyn Fn(&mut dyn Gates, usize) -> Signal| -> Vec<Signal> {
        (0..width).map(|position| bit(gates, position)).collect()
    };
    let bits = match *plan.graph.op(id) {
        Op::Input { first, .. } => inputs[first..first + width].to_vec(),
        Op::Constant(ref value) => each_bit(&|_, at| constant(value.bit(at as u64))),
        Op::Wrap { value, .. } => words[value].low(width),
        Op::ShiftRight(value, by)
        | Op::Field {
            value, first: by, ..
        } => each_bit(&|_, at| words[value].bit(at + by as usize)),
        Op::And(a, b) => each_bit(&|gates, at| gates.and(words[a].bit(at), words[b].bit(at))),
        Op::Or(a, b) => each_bit(&|gates, at| gates.or(words[a].bit(at), words[b].bit(at))),
        Op::Xor(a, b) => each_bit(&|gates, at| gates.parity(&[words[a].bit(at), words[b].bit(at)])),
        Op::Add(..) | Op::Subtract(..) | Op::Multiply(..) => {
            sum(gates, plan.linear(id), words, width)
        }
        Op::Quotient(a, b) => Division::new(gates, &words[a], &words[b]).quotient(gates, width),
        Op::Remainder(a, b) => Division::new(gates, &words[a], &words[b]).remainder(gates, width),
        Op::ShiftLeftBy { value, amount, .. } => {
            let mut reversed = words[value].low(width);
            reversed.reverse();
            shift_down(gates, reversed, &words[amount], FALSE)
                .into_iter()
                .rev()
                .collect()
        }
        Op::ShiftRightBy { value, amount } => {
            let value = &words[value];
            let bits = shift_down(gates, value.bits.clone(), &words[amount], value.sign());
            Word {
                bits,
                signed: value.signed,
            }
            .low(width)
        }
        Op::Less(a, b) => vec![carry::less(gates, &words[a], &words[b])],
        Op::Equal(a, b) => vec![carry::equal(gates, &words[a], &words[b])],
        Op::Select {
            condition,
            if_true,
            if_false,
        } => select(
            gates,
            words[condition].bit(0),
            &words[if_true],
            &words[if_false],
            width,
        ),
        Op::Maximum(a, b) => extreme(gates, &words[a], &words[b], true, width),
        Op::Minimum(a, b) => extreme(gates, &words[a], &words[b], false, width),
        Op::Absolute(value) => carry::negate_if(gates, &words[value], words[value].sign(), width),
        Op::Signum(value) => Word {
            bits: vec![gates.any(&words[value].bits), words[value].sign()],
            signed: true,
        }
        .low(width),
        Op::Round { value, position } => {
            let (value, position) = (&words[value], position as usize);
            let mut heap = Heap::new(width, BigInt::ZERO);
            let upper = (position..value.bits.len().max(position + 1))
                .map(|at| value.bit(at))
                .collect();
            heap.put_word(
                &Word {
                    bits: upper,
                    signed: value.signed,
                },
                position,
                false,
            );
            heap.put(value.bit(position - 1), position, false);
            heap.total(gates)
        }
        Op::Lookup { index, ref entries } => {
            lookup::lookup(gates, &words[index].bits, entries, width)
        }
        Op::Read { index, ref entries } => {
            let last = *plan.graph.range(index).positions().end();
            let entries = entries[..=last]
                .iter()
                .map(|&entry| words[entry].low(width));
            read(gates, &words[index].bits, entries.collect())
        }
        Op::Find {
            key,
            ref dictionary,
        } => find::find(gates, &words[key], dictionary, width),
        Op::Custom(ref call) => {
            let bits_of = |&(operand, width): &(Id, u32)| words[operand].low(width as usize);
            let operands: Vec<_> = call.operands.iter().map(bits_of).collect();
            let logic = gates
                .logic()
                .expect("signed digits refuse custom operations");
            call.function.lower(logic, &operands)[..width].to_vec()
        }
    };
    Word {
        bits,
        signed: range.is_signed(),
    }
}

pub fn select(
    gates: &mut dyn Gates,
    condition: Signal,
    if_true: &Word,
    if_false: &Word,
    width: usize,
) -> Vec<Signal> {
    (0..width)
        .map(|position| gates.mux(condition, if_true.bit(position), if_false.bit(position)))
        .collect()
}

/// The greater or the lesser of two values.
pub fn extreme(
    gates: &mut dyn Gates,
    a: &Word,
    b: &Word,
    greatest: bool,
    width: usize,
) -> Vec<Signal> {
    let take_b = carry::less(gates, a, b).inverted_if(!greatest);
    select(gates, take_b, b, a, width)
}

/// A tree of selections, one level for each bit of the index.
fn read(gates: &mut dyn Gates, index: &[Signal], mut entries: Vec<Vec<Signal>>) -> Vec<Signal> {
    for &bit in index {
        let mut chosen = Vec::new();
        for pair in entries.chunks(2) {
            let sides = pair[0].iter().zip(&pair[pair.len() - 1]);
            chosen.push(
                sides
                    .map(|(&even, &odd)| gates.mux(bit, odd, even))
                    .collect(),
            );
        }
        entries = chosen;
    }
    entries.swap_remove(0)
}

fn sum(gates: &mut dyn Gates, linear: Linear, words: &[Word], width: usize) -> Vec<Signal> {
    let mut heap = Heap::new(width, linear.constant);
    for (id, factor) in linear.multiples {
        heap.put_multiple(&words[id], &factor);
    }
    for (a, b, factor) in linear.products {
        let place = Place {
            shift: factor.bits() as usize - 1,
            subtract: is_negative(&factor),
        };
        if a == b {
            multiply::put_square(gates, &mut heap, &words[a], place);
        } else {
            multiply::put_product(gates, &mut heap, &words[a], &words[b], place);
        }
    }
    heap.total(gates)
}

/// A barrel shifter toward position 0. An amount that is negative or past the top leaves only `fill`.
fn shift_down(
    gates: &mut dyn Gates,
    mut bits: Vec<Signal>,
    amount: &Word,
    fill: Signal,
) -> Vec<Signal> {
    let stages = bits.len().next_power_of_two().ilog2() as usize;
    let (steps, excess) = amount
        .bits
        .split_at(stages.min(amount.bits.len() - usize::from(amount.signed)));
    for (stage, &step) in steps.iter().enumerate() {
        let moved = |at: usize| bits.get(at + (1 << stage)).copied().unwrap_or(fill);
        bits = (0..bits.len())
            .map(|at| gates.mux(step, moved(at), bits[at]))
            .collect();
    }
    let too_far = gates.any(excess);
    bits.into_iter()
        .map(|bit| gates.mux(too_far, fill, bit))
        .collect()
}
