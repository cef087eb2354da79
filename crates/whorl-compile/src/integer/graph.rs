//! Expressions over exact integers, folded and hashed as they are built.

use std::sync::Arc;

use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::custom::CustomCall;
use super::dictionary::Dictionary;
use super::range::{Range, exact_log2, floor_divide, is_negative, power_of_two, wrapped};

/// A node's place in its graph. Operands come before their users.
pub type Id = usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The input bits from position `first` on.
    Input {
        first: usize,
        range: Range,
    },
    Constant(BigInt),
    Add(Id, Id),
    Subtract(Id, Id),
    /// A constant factor comes second.
    Multiply(Id, Id),
    /// Rounds down; −1 for a divisor of 0.
    Quotient(Id, Id),
    /// Has the divisor's sign; the dividend for a divisor of 0.
    Remainder(Id, Id),
    And(Id, Id),
    Or(Id, Id),
    Xor(Id, Id),
    ShiftRight(Id, u32),
    /// The low `width` bits of the result, unsigned. A negative amount counts as a very large one.
    ShiftLeftBy {
        value: Id,
        amount: Id,
        width: u32,
    },
    ShiftRightBy {
        value: Id,
        amount: Id,
    },
    Wrap {
        value: Id,
        width: u32,
        signed: bool,
    },
    /// The bits of a record from position `first` on, as many as `range` needs. They lie in that range.
    Field {
        value: Id,
        first: u32,
        range: Range,
    },
    Less(Id, Id),
    Equal(Id, Id),
    Select {
        condition: Id,
        if_true: Id,
        if_false: Id,
    },
    Maximum(Id, Id),
    Minimum(Id, Id),
    Absolute(Id),
    Signum(Id),
    /// The nearest multiple of 2^position, ties upward. The position is at least 1.
    Round {
        value: Id,
        position: u32,
    },
    /// The index's range lies within the entries.
    Lookup {
        index: Id,
        entries: Arc<[BigInt]>,
    },
    /// Like `Lookup`, among encrypted entries.
    Read {
        index: Id,
        entries: Arc<[Id]>,
    },
    /// The key's range holds all the dictionary's keys.
    Find {
        key: Id,
        dictionary: Arc<Dictionary>,
    },
    Custom(CustomCall),
}

/// A number of low bits that stands for the exact value.
pub const ALL_BITS: u32 = u32::MAX;

/// By gates, a large clear table takes about one bootstrap for this many of its bits.
const TABLE_BITS_PER_OPERATION: u64 = 64;

impl Op {
    /// Each operand, with how many of its low bits decide the low `wanted` bits of the result.
    pub fn operands(&self, wanted: u32) -> Vec<(Id, u32)> {
        use Op::*;
        match *self {
            Input { .. } | Constant(_) => vec![],
            Add(a, b) | Subtract(a, b) | Multiply(a, b) | And(a, b) | Or(a, b) | Xor(a, b) => {
                vec![(a, wanted), (b, wanted)]
            }
            Quotient(a, b)
            | Remainder(a, b)
            | Less(a, b)
            | Equal(a, b)
            | Maximum(a, b)
            | Minimum(a, b) => {
                vec![(a, ALL_BITS), (b, ALL_BITS)]
            }
            ShiftRight(value, by) => vec![(value, wanted.saturating_add(by))],
            ShiftLeftBy {
                value,
                amount,
                width,
            } => vec![(value, wanted.min(width)), (amount, ALL_BITS)],
            ShiftRightBy { value, amount } => vec![(value, ALL_BITS), (amount, ALL_BITS)],
            Wrap { value, width, .. } => vec![(value, wanted.min(width))],
            Select {
                condition,
                if_true,
                if_false,
            } => {
                vec![(condition, ALL_BITS), (if_true, wanted), (if_false, wanted)]
            }
            Field {
                value,
                first,
                ref range,
            } => vec![(value, first + wanted.min(range.width()))],
            Absolute(value) | Signum(value) => vec![(value, ALL_BITS)],
            Lookup { index, .. } | Find { key: index, .. } => vec![(index, ALL_BITS)],
            Read { index, ref entries } => {
                let mut operands = vec![(index, ALL_BITS)];
                operands.extend(entries.iter().map(|&entry| (entry, wanted)));
                operands
            }
            Custom(ref call) => call.operands.clone(),
            Round { value, position } => vec![(value, wanted.max(position))],
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<(Op, Range)>,
    known: FxHashMap<Op, Id>,
    input_bits: usize,
    work: u64,
}

impl Graph {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn op(&self, id: Id) -> &Op {
        &self.nodes[id].0
    }

    pub fn range(&self, id: Id) -> &Range {
        &self.nodes[id].1
    }

    pub fn constant_value(&self, id: Id) -> Option<&BigInt> {
        self.range(id).single_value()
    }

    pub fn input_bits(&self) -> usize {
        self.input_bits
    }

    /// A rough count of the operations on bits that the nodes stand for.
    pub fn work(&self) -> u64 {
        self.work
    }

    pub fn has_custom_calls(&self) -> bool {
        self.nodes.iter().any(|(op, _)| matches!(op, Op::Custom(_)))
    }

    /// The next `width` input bits, whose value is known to lie in `range`.
    pub fn input(&mut self, width: u32, range: Range) -> Id {
        let first = self.input_bits;
        self.input_bits += width as usize;
        self.push(Op::Input { first, range })
    }

    pub fn constant(&mut self, value: impl Into<BigInt>) -> Id {
        self.push(Op::Constant(value.into()))
    }

    /// `value · 2^exponent`, rounded down.
    pub fn scaled(&mut self, value: Id, exponent: i64) -> Id {
        let distance = exponent.unsigned_abs() as u32;
        if exponent < 0 {
            return self.push(Op::ShiftRight(value, distance));
        }
        let factor = self.constant(power_of_two(distance));
        self.push(Op::Multiply(value, factor))
    }

    pub fn push(&mut self, op: Op) -> Id {
        if let Some(simpler) = self.simplified(&op) {
            return simpler;
        }
        let range = self.range_of(&op);
        let op = range.single_value().cloned().map_or(op, Op::Constant);
        if let Some(&id) = self.known.get(&op) {
            return id;
        }
        self.work += self.work_of(&op, &range);
        self.known.insert(op.clone(), self.nodes.len());
        self.nodes.push((op, range));
        self.nodes.len() - 1
    }

    fn simplified(&mut self, op: &Op) -> Option<Id> {
        use Op::*;
        let is = |id, value: i32| self.constant_value(id) == Some(&value.into());
        let is_constant = |id| self.constant_value(id).is_some();
        let positive_log2 = |id| {
            self.constant_value(id)
                .filter(|c| !is_negative(c))
                .and_then(exact_log2)
        };
        let never_less = |a, b| self.range(a).low >= self.range(b).high;
        Some(match *op {
            Add(a, b) | Subtract(a, b) if is(b, 0) => a,
            Add(a, b) if is(a, 0) => b,
            Multiply(a, b) if is(b, 1) => a,
            Multiply(a, b) if is_constant(a) && !is_constant(b) => self.push(Multiply(b, a)),
            Quotient(a, b) => self.scaled(a, -i64::from(positive_log2(b)?)),
            Remainder(value, b) => match positive_log2(b)? {
                0 => self.constant(0),
                width => self.push(Wrap {
                    value,
                    width,
                    signed: false,
                }),
            },
            Wrap {
                value,
                width,
                signed,
            } if self.range(value).fits(width, signed) => value,
            Field {
                value,
                first,
                ref range,
            } => {
                let bits = self.constant_value(value)? >> first;
                self.constant(wrapped(&bits, range.width(), range.is_signed()))
            }
            Read { index, ref entries } => {
                let reachable = &entries[self.range(index).positions()];
                let is_one_entry = reachable.iter().all(|&entry| entry == reachable[0]);
                is_one_entry.then_some(reachable[0])?
            }
            Find {
                key,
                ref dictionary,
            } => self.constant(dictionary.get(self.constant_value(key)?).clone()),
            Select {
                condition,
                if_true,
                if_false,
            } if is(condition, 1) || if_true == if_false => if_true,
            Select {
                condition,
                if_false,
                ..
            } if is(condition, 0) => if_false,
            Maximum(a, b) | Minimum(b, a) if a == b => a,
            Maximum(a, b) if never_less(a, b) => a,
            Maximum(a, b) if never_less(b, a) => b,
            Minimum(a, b) if never_less(a, b) => b,
            Minimum(a, b) if never_less(b, a) => a,
            Absolute(value) if !self.range(value).is_signed() => value,
            _ => return None,
        })
    }

    fn range_of(&self, op: &Op) -> Range {
        use Op::*;
        let of = |id: Id| self.range(id);
        let truth = |always: bool, never: bool| Range::new(u8::from(always), u8::from(!never));
        match *op {
            Input { ref range, .. } | Field { ref range, .. } => range.clone(),
            Constant(ref value) => Range::around([value]),
            Add(a, b) => Range::new(&of(a).low + &of(b).low, &of(a).high + &of(b).high),
            Subtract(a, b) => Range::new(&of(a).low - &of(b).high, &of(a).high - &of(b).low),
            Multiply(a, b) if a == b => of(a).absolute().map(|end| end * end),
            Multiply(a, b) => {
                let (a, b) = (of(a), of(b));
                Range::around(&[
                    &a.low * &b.low,
                    &a.low * &b.high,
                    &a.high * &b.low,
                    &a.high * &b.high,
                ])
            }
            Quotient(a, b) => quotient_range(of(a), of(b)),
            Remainder(a, b) => {
                let (low, high) = (&of(b).low + 1, &of(b).high - 1);
                let range = Range::new(BigInt::ZERO.min(low), BigInt::ZERO.max(high));
                if of(b).holds_zero() {
                    range.hull(of(a))
                } else {
                    range
                }
            }
            And(a, b) | Or(a, b) | Xor(a, b) => bitwise_range(op, of(a), of(b)),
            ShiftRight(value, by) => of(value).map(|end| end >> by),
            ShiftLeftBy { width, .. } => Range::of_bits(width, false),
            ShiftRightBy { value, .. } => {
                of(value).hull(&of(value).map(|end| -BigInt::from(is_negative(end))))
            }
            Wrap {
                value,
                width,
                signed,
            } => match of(value).single_value() {
                Some(constant) => Range::around([&wrapped(constant, width, signed)]),
                None => Range::of_bits(width, signed),
            },
            Less(a, b) => truth(of(a).high < of(b).low, a == b || of(a).low >= of(b).high),
            Equal(a, b) => truth(a == b, of(a).high < of(b).low || of(b).high < of(a).low),
            Select {
                if_true, if_false, ..
            } => of(if_true).hull(of(if_false)),
            Maximum(a, b) => {
                Range::new((&of(a).low).max(&of(b).low).clone(), of(a).hull(of(b)).high)
            }
            Minimum(a, b) => Range::new(
                of(a).hull(of(b)).low,
                (&of(a).high).min(&of(b).high).clone(),
            ),
            Absolute(value) => of(value).absolute(),
            Signum(value) => of(value).map(|end| end.clone().clamp((-1).into(), 1.into())),
            Round { value, position } => {
                of(value).map(|end| (end + power_of_two(position - 1)) >> position << position)
            }
            Lookup { index, ref entries } => Range::around(&entries[of(index).positions()]),
            Read { index, ref entries } => {
                let ranges = entries[of(index).positions()]
                    .iter()
                    .map(|&entry| of(entry));
                Range::around(ranges.flat_map(|range| [&range.low, &range.high]))
            }
            Find { ref dictionary, .. } => dictionary.range(),
            Custom(ref call) => Range::of_bits(call.result.width, call.result.signed),
        }
    }

    fn work_of(&self, op: &Op, range: &Range) -> u64 {
        let width = |id| u64::from(self.range(id).width());
        match *op {
            Op::Multiply(a, b) => match self.constant_value(b) {
                Some(factor) => width(a) * factor.magnitude().count_ones(),
                None => width(a) * width(b) / 2,
            },
            Op::Quotient(a, b) | Op::Remainder(a, b) => width(a) * width(b),
            Op::ShiftLeftBy { .. } | Op::ShiftRightBy { .. } => 8 * u64::from(range.width()),
            Op::Lookup { ref entries, .. } => {
                entries.len() as u64 * u64::from(range.width()) / TABLE_BITS_PER_OPERATION
            }
            Op::Read { ref entries, .. } => entries.len() as u64 * u64::from(range.width()),
            Op::Find {
                key,
                ref dictionary,
            } => {
                let record_bits = width(key) + u64::from(range.width());
                dictionary.records.len() as u64 * record_bits / TABLE_BITS_PER_OPERATION
                    + record_bits
            }
            Op::Less(a, b) | Op::Equal(a, b) => width(a).max(width(b)),
            Op::Constant(_) | Op::Wrap { .. } | Op::Field { .. } => 1,
            _ => range.width().into(),
        }
    }
}

fn quotient_range(dividend: &Range, divisor: &Range) -> Range {
    if divisor.is_signed() {
        let largest = dividend.absolute().high.max(1.into());
        Range::new(-&largest, largest)
    } else if divisor.holds_zero() {
        dividend.hull(&Range::new(-1, 0))
    } else {
        dividend
            .map(|end| floor_divide(end, &divisor.low))
            .hull(&Range::new(0, 0))
    }
}

fn bitwise_range(op: &Op, a: &Range, b: &Range) -> Range {
    if let Some((a, b)) = a.single_value().zip(b.single_value()) {
        return Range::around([&match op {
            Op::And(..) => a & b,
            Op::Or(..) => a | b,
            _ => a ^ b,
        }]);
    }
    let mask = [a, b]
        .into_iter()
        .filter(|range| !range.is_signed())
        .map(|range| &range.high)
        .min();
    match (op, mask) {
        (Op::And(..), Some(high)) => Range::new(0, high.clone()),
        _ => Range::of_bits(a.hull(b).width(), a.hull(b).is_signed()),
    }
}
