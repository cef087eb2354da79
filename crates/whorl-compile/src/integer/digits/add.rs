//! Carry-free addition (Klemsa, Algorithm 4).
//!
//! A number is its digits, least significant first. Where a function takes a `limit`, it returns at most
//! that many digits, congruent to the result modulo 2^limit.

use super::machine::{Digit, Machine};

pub fn digit_at(number: &[Digit], position: usize) -> Digit {
    number.get(position).copied().unwrap_or(Digit::ZERO)
}

pub fn negated(number: &[Digit]) -> Vec<Digit> {
    number.iter().map(|&digit| -digit).collect()
}

pub fn shifted(number: &[Digit], by: usize, limit: usize) -> Vec<Digit> {
    std::iter::repeat_n(Digit::ZERO, by)
        .chain(number.iter().copied())
        .take(limit)
        .collect()
}

pub fn without_leading_zeros(mut number: Vec<Digit>) -> Vec<Digit> {
    while number.pop_if(|top| *top == Digit::ZERO).is_some() {}
    number
}

impl Machine {
    /// One level of lookups for the carries. The thesis's second, the refresh, waits until a later lookup
    /// needs it.
    pub fn add(&mut self, x: &[Digit], y: &[Digit], limit: usize) -> Vec<Digit> {
        let length = (x.len().max(y.len()) + 1).min(limit);
        let column = |position, factor| {
            [
                (digit_at(x, position), factor),
                (digit_at(y, position), factor),
            ]
        };
        let mut carries = vec![Digit::ZERO];
        for position in 0..length {
            let (low, high) =
                self.bounds(&[&column(position, 1)[..], &[(carries[position], 1)]].concat());
            let carry = if -1 <= low && high <= 1 {
                // Section 3.3.1 skips such digits at the low end; the argument holds anywhere.
                Digit::ZERO
            } else {
                let mut selector = column(position, 3).to_vec();
                if carries[position] != Digit::ZERO {
                    selector.extend(column(position - 1, 1));
                }
                self.lookup(&selector, |value| {
                    i32::from(value >= 4) - i32::from(value <= -4)
                })
            };
            carries.push(carry);
        }
        let digit = |position: usize| {
            let carried = [(carries[position], 1), (carries[position + 1], -2)];
            self.linear(&[column(position, 1), carried].concat())
        };
        without_leading_zeros((0..length).map(digit).collect())
    }

    pub fn subtract(&mut self, x: &[Digit], y: &[Digit], limit: usize) -> Vec<Digit> {
        self.add(x, &negated(y), limit)
    }

    /// A balanced tree of additions.
    pub fn sum_all(&mut self, numbers: &[Vec<Digit>], limit: usize) -> Vec<Digit> {
        match numbers {
            [] => Vec::new(),
            [only] => shifted(only, 0, limit),
            _ => {
                let (low, high) = numbers.split_at(numbers.len().div_ceil(2));
                let (low, high) = (self.sum_all(low, limit), self.sum_all(high, limit));
                self.add(&low, &high, limit)
            }
        }
    }
}
