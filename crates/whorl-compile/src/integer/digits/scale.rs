//! Multiplication by a clear integer (Klemsa, Algorithm 5).

use num_bigint::BigInt;
use rustc_hash::FxHashMap;

use super::add::{negated, shifted, without_leading_zeros};
use super::chain::{recode, shortest_chain, windows};
use super::machine::{Digit, Machine};
use crate::integer::range::is_negative;

pub fn constant(value: &BigInt, limit: usize) -> Vec<Digit> {
    let sign = if is_negative(value) { -1 } else { 1 };
    let digits = recode(value.magnitude()).into_iter().take(limit);
    without_leading_zeros(digits.map(|digit| Digit::constant(sign * digit)).collect())
}

impl Machine {
    /// One number for each window of the scalar; their sum is `scalar · x`.
    pub fn multiples(&mut self, x: &[Digit], scalar: &BigInt, limit: usize) -> Vec<Vec<Digit>> {
        let mut known = FxHashMap::from_iter([(1, x.to_vec())]);
        let multiple = |known: &FxHashMap<i32, Vec<Digit>>, factor: i32, shift| {
            let number = shifted(&known[&factor.abs()], shift, limit);
            if factor < 0 { negated(&number) } else { number }
        };
        let mut digits = recode(scalar.magnitude());
        digits.truncate(limit);
        let mut parts = Vec::new();
        for (window, shift) in windows(&digits) {
            for link in shortest_chain(window.abs()) {
                if !known.contains_key(&link.value) {
                    let (odd, doubled) = (
                        multiple(&known, link.odd, 0),
                        multiple(&known, link.doubled, link.shift),
                    );
                    known.insert(link.value, self.add(&odd, &doubled, limit));
                }
            }
            parts.push(multiple(
                &known,
                if is_negative(scalar) { -window } else { window },
                shift,
            ));
        }
        parts
    }
}
