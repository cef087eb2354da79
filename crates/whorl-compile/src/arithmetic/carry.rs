//! Carry networks, and the additions and comparisons that they give.
//!
//! A pair of bits (x, y) acts on a carry c as majority(x, y, c). Majority distributes over itself, so
//! two pairs in a row act as one pair made of two majorities. The prefix networks thus need no level of
//! generate and propagate signals, and every node is one bootstrap.

use super::gates::{FALSE, Gates, TRUE, Word};
use crate::logic::Signal;

pub type Pair = (Signal, Signal);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// Brent and Kung's pairing, this many times over, around a ripple.
    Paired(u32),
    /// Sklansky's: the least depth.
    Divided,
}

impl Network {
    /// The fewest bootstraps: one a bit.
    pub const RIPPLE: Self = Self::Paired(0);
}

#[derive(Clone, Copy, Debug)]
pub struct Networks {
    /// Where every carry is needed.
    pub adder: Network,
    /// Where only the last is.
    pub comparator: Network,
}

impl Networks {
    pub const RIPPLES: Self = Self {
        adder: Network::RIPPLE,
        comparator: Network::RIPPLE,
    };
}

/// The carry into each position, and the one out of the last.
pub fn carries(
    gates: &mut dyn Gates,
    pairs: &[Pair],
    carry_in: Signal,
    network: Network,
) -> Vec<Signal> {
    let mut found = vec![carry_in];
    match network {
        Network::Divided if !pairs.is_empty() => {
            let mut prefixes = pairs.to_vec();
            prefixes[0] = after(gates, pairs[0], (carry_in, carry_in));
            divide(gates, &mut prefixes);
            found.extend(prefixes.iter().map(|prefix| prefix.0));
        }
        Network::Paired(levels @ 1..) if pairs.len() >= 4 => {
            let joined: Vec<Pair> = pairs
                .chunks_exact(2)
                .map(|two| after(gates, two[1], two[0]))
                .collect();
            let even = carries(gates, &joined, carry_in, Network::Paired(levels - 1));
            for (position, &(x, y)) in pairs.iter().enumerate() {
                found.push(match position % 2 {
                    0 => gates.majority(x, y, found[position]),
                    _ => even[position.div_ceil(2)],
                });
            }
        }
        _ => {
            for (position, &(x, y)) in pairs.iter().enumerate() {
                found.push(gates.majority(x, y, found[position]));
            }
        }
    }
    found
}

fn after(gates: &mut dyn Gates, (x, y): Pair, lower: Pair) -> Pair {
    (gates.majority(x, y, lower.0), gates.majority(x, y, lower.1))
}

fn divide(gates: &mut dyn Gates, prefixes: &mut [Pair]) {
    if prefixes.len() > 1 {
        let (low, high) = prefixes.split_at_mut(prefixes.len().next_power_of_two() / 2);
        divide(gates, low);
        divide(gates, high);
        for prefix in high {
            *prefix = after(gates, *prefix, low[low.len() - 1]);
        }
    }
}

/// The sum's bits, one for each pair.
pub fn add(gates: &mut dyn Gates, pairs: &[Pair], carry_in: Signal) -> Vec<Signal> {
    let network = gates.networks().adder;
    let carried = carries(gates, pairs, carry_in, network);
    pairs
        .iter()
        .zip(carried)
        .map(|(&(x, y), carry)| gates.parity(&[x, y, carry]))
        .collect()
}

/// The low `width` bits of `value`, or of `−value` if `negate` is set.
pub fn negate_if(gates: &mut dyn Gates, value: &Word, negate: Signal, width: usize) -> Vec<Signal> {
    // Negation flips the bits above the lowest set one.
    let pairs: Vec<Pair> = value
        .low(width)
        .into_iter()
        .map(|bit| (bit, negate))
        .collect();
    let network = gates.networks().adder;
    let flips = carries(gates, &pairs, FALSE, network);
    pairs
        .iter()
        .zip(flips)
        .map(|(&(bit, _), flip)| gates.parity(&[bit, flip]))
        .collect()
}

/// The bits of both values at a width that holds both, and whether its top bit is a sign.
fn side_by_side(a: &Word, b: &Word) -> (Vec<Pair>, bool) {
    let signed = a.signed || b.signed;
    let width = |word: &Word| word.bits.len() + usize::from(signed && !word.signed);
    let positions = 0..width(a).max(width(b));
    let pairs = positions.map(|position| (a.bit(position), b.bit(position)));
    (pairs.collect(), signed)
}

pub fn less(gates: &mut dyn Gates, a: &Word, b: &Word) -> Signal {
    let (mut pairs, signed) = side_by_side(a, b);
    let top = pairs.len() - 1;
    for (position, (x, y)) in pairs.iter_mut().enumerate() {
        let is_sign = signed && position == top;
        (*x, *y) = (x.inverted_if(!is_sign), y.inverted_if(is_sign));
    }
    let network = gates.networks().comparator;
    carries(gates, &pairs, FALSE, network)[top + 1]
}

pub fn equal(gates: &mut dyn Gates, a: &Word, b: &Word) -> Signal {
    let differences: Vec<_> = side_by_side(a, b)
        .0
        .into_iter()
        .map(|(x, y)| gates.parity(&[x, y]))
        .collect();
    !gates.any(&differences)
}

/// Whether `a ≥ b` as unsigned numbers of one width, and for each bit whether `a − b` differs from `a` there.
pub fn trial_subtraction(
    gates: &mut dyn Gates,
    a: &[Signal],
    b: &[Signal],
) -> (Signal, Vec<Signal>) {
    let pairs: Vec<Pair> = a.iter().zip(b).map(|(&x, &y)| (x, !y)).collect();
    let network = gates.networks().adder;
    let carried = carries(gates, &pairs, TRUE, network);
    let changes = b
        .iter()
        .zip(&carried)
        .map(|(&y, &carry)| gates.parity(&[y, !carry]));
    (carried[a.len()], changes.collect())
}
