//! Partial products.

use super::carry::{self, Pair};
use super::gates::{FALSE, Gates, Word};
use super::heap::Heap;

/// Where in a heap a product goes.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub shift: usize,
    pub subtract: bool,
}

pub fn put_product(gates: &mut dyn Gates, heap: &mut Heap, a: &Word, b: &Word, place: Place) {
    let width = heap.width().saturating_sub(place.shift);
    let (a, b) = (a.truncated(width), b.truncated(width));
    let (long, short) = if a.bits.len() >= b.bits.len() {
        (&a, &b)
    } else {
        (&b, &a)
    };
    if radix_four_pays(long, short, width) {
        return put_in_radix_four(gates, heap, long, short, place);
    }
    for (row, &y) in short.bits.iter().enumerate() {
        let bits = long
            .bits
            .iter()
            .take(width - row)
            .map(|&x| gates.and(x, y))
            .collect();
        let subtract = place.subtract != short.is_sign(row);
        heap.put_word(
            &Word {
                bits,
                signed: long.signed,
            },
            place.shift + row,
            subtract,
        );
    }
}

/// Each product of two different bits stands once, doubled.
pub fn put_square(gates: &mut dyn Gates, heap: &mut Heap, value: &Word, place: Place) {
    for (high, &x) in value.bits.iter().enumerate() {
        heap.put(x, place.shift + 2 * high, place.subtract);
        let room = heap.width().saturating_sub(place.shift + high + 1);
        for (low, &y) in value.bits[..high.min(room)].iter().enumerate() {
            heap.put(
                gates.and(x, y),
                place.shift + high + low + 1,
                place.subtract != value.is_sign(high),
            );
        }
    }
}

/// Compares thirds of a bootstrap: a partial product costs 3, and its adder with a share of a refresh 4.
fn radix_four_pays(long: &Word, short: &Word, width: usize) -> bool {
    let unknown = |word: &Word, below: usize| {
        word.bits
            .iter()
            .take(below)
            .filter(|bit| bit.node() != 0)
            .count()
    };
    let rows = || 0..short.bits.len();
    let plain: usize = rows()
        .filter(|&row| short.bits[row].node() != 0)
        .map(|row| unknown(long, width - row))
        .sum();
    let recoded: usize = rows()
        .step_by(2)
        .map(|row| (unknown(long, width) + 3).min(width - row))
        .sum();
    // Recoding also takes a row that undoes `b | 1`, the carries and bits of 3a, and a test of each digit.
    let partial_products = recoded + unknown(long, width);
    let preparation = 2 * long.bits.len() + short.bits.len() / 2;
    7 * partial_products + 3 * preparation < 7 * plain
}

/// Halves the rows by writing `b | 1` with the digits ±1 and ±3. A row's bit is one of `a`'s, flipped if
/// the digit is negative, and flipped again if it is ±3 and `3a` differs there: a single lookup.
fn put_in_radix_four(gates: &mut dyn Gates, heap: &mut Heap, a: &Word, b: &Word, place: Place) {
    let width = heap.width() - place.shift;
    let length = (a.bits.len() + 2 + usize::from(!a.signed)).min(width);
    let doubled = |position: usize| position.checked_sub(1).map_or(FALSE, |below| a.bit(below));
    let pairs: Vec<Pair> = (0..length)
        .map(|position| (a.bit(position), doubled(position)))
        .collect();
    let network = gates.networks().adder;
    let carried = carry::carries(gates, &pairs, FALSE, network);
    let mut triple_differs: Vec<_> = (0..length)
        .map(|position| gates.parity(&[doubled(position), carried[position]]))
        .collect();
    if length >= a.bits.len() + 2 + usize::from(!a.signed) {
        // Both multiples have one sign.
        triple_differs[length - 1] = FALSE;
    }

    // b | 1 = Σ ±2^j, with plus where the next bit of b is set, and at the top where b is not negative.
    let digits = b.bits.len().next_multiple_of(2);
    let is_plus = |j: usize| {
        if j + 1 == digits {
            !b.sign()
        } else {
            b.bit(j + 1)
        }
    };
    for row in (0..digits.min(width)).step_by(2) {
        let is_three = !gates.parity(&[is_plus(row), is_plus(row + 1)]);
        let negate = (!is_plus(row + 1)).inverted_if(place.subtract);
        let bits = (0..length.min(width - row)).map(|position| {
            let single = gates.parity(&[a.bit(position), negate]);
            gates.flip_if(single, is_three, triple_differs[position])
        });
        heap.put_word(
            &Word {
                bits: bits.collect(),
                signed: true,
            },
            place.shift + row,
            false,
        );
        heap.put(negate, place.shift + row, false);
    }
    let excess = a.bits.iter().map(|&x| gates.and(x, !b.bits[0])).collect();
    heap.put_word(
        &Word {
            bits: excess,
            signed: a.signed,
        },
        place.shift,
        !place.subtract,
    );
}
