//! Removing the low base-p digits of the integer in every slot: the paper's Algorithm 2, corrected.
//!
//! To lift a number to precision k is to find its lowest digit modulo p^k. Digits are balanced for odd
//! p, so that removing them rounds to the nearest; for p = 2 they are 0 and 1, and a half is added first.

use std::collections::HashMap;
use std::rc::Rc;

use whorl_math::modular::Modulus;

use crate::{Ciphertext, Evaluator};

/// The odd polynomial of degree at most (p − 1)(k − 1) + 1 that gives the balanced lowest digit modulo
/// p^k (Chen and Han, 2018). Entry i is the coefficient of x^(2i + 1).
pub fn digit_polynomial(p: u64, precision: u32) -> Vec<i64> {
    let t = Modulus::new(p.pow(precision));
    let degree = (p - 1) * u64::from(precision - 1) + 1;
    let mut differences: Vec<_> = (0..=degree)
        .map(|x| t.reduce(Modulus::new(p).centre(x)))
        .collect();
    let mut sum = vec![0; differences.len()];
    let mut falling = vec![1];
    // Newton's formula. Each difference is divisible by the power of p in the factorial that divides it.
    let mut factorial_unit = 1;
    let mut factorial_power = 1u64;
    for i in 0..=degree {
        let coefficient = t.divide(differences[0] / factorial_power, factorial_unit);
        for (sum, &term) in sum.iter_mut().zip(&falling) {
            *sum = (*sum + t.mul(term, coefficient)) % t.get();
        }
        differences = differences
            .windows(2)
            .map(|pair| t.sub(pair[1], pair[0]))
            .collect();
        let shifted = [0].into_iter().chain(falling.clone());
        let unshifted = falling.into_iter().chain([0]);
        falling = shifted
            .zip(unshifted)
            .map(|(lower, same)| t.sub(lower, t.mul(same, i)))
            .collect();
        let mut next = i + 1;
        while next.is_multiple_of(p) {
            (next, factorial_power) = (next / p, factorial_power.saturating_mul(p));
        }
        factorial_unit = t.mul(factorial_unit, next);
    }
    // The digit is an odd function, so the odd half of the polynomial computes it too.
    sum.iter()
        .skip(1)
        .step_by(2)
        .map(|&coefficient| t.centre(coefficient))
        .collect()
}

/// The lifts of one ciphertext, which share its powers.
struct Lifts<'a> {
    evaluator: Evaluator<'a>,
    p: u64,
    /// For odd p, a polynomial is cut into pieces of this many terms.
    babies: usize,
    powers: HashMap<usize, Rc<Ciphertext>>,
    lifts: HashMap<u32, Rc<Ciphertext>>,
}

impl<'a> Lifts<'a> {
    fn new(evaluator: Evaluator<'a>, x: Ciphertext) -> Self {
        let p = evaluator.context.params.literal().p;
        let terms = (p - 1) * u64::from(x.modulus.get().ilog(p) - 1) / 2;
        let babies = (terms.isqrt() as usize / 2 + 1).next_power_of_two().max(2);
        Self {
            evaluator,
            p,
            babies,
            powers: HashMap::from([(1, Rc::new(x))]),
            lifts: HashMap::new(),
        }
    }

    /// x^exponent, at the least depth.
    fn power(&mut self, exponent: usize) -> Rc<Ciphertext> {
        if !self.powers.contains_key(&exponent) {
            let high = exponent.next_power_of_two() / 2;
            let (high, low) = (self.power(high), self.power(exponent - high));
            self.powers
                .insert(exponent, Rc::new(self.evaluator.multiply(&high, &low)));
        }
        self.powers[&exponent].clone()
    }

    /// Paterson and Stockmeyer's evaluation of an odd polynomial.
    fn odd_polynomial(&mut self, coefficients: &[i64]) -> Ciphertext {
        if coefficients.len() <= self.babies {
            let powers: Vec<_> = (0..coefficients.len())
                .map(|i| self.power(2 * i + 1))
                .collect();
            return self.evaluator.weighted_sum(
                &coefficients
                    .iter()
                    .zip(&powers)
                    .map(|(&c, x)| (c, &**x))
                    .collect::<Vec<_>>(),
                0,
            );
        }
        let split = coefficients.len().next_power_of_two() / 2;
        let high = self.odd_polynomial(&coefficients[split..]);
        let shift = self.power(2 * split);
        let high = self.evaluator.multiply(&high, &shift);
        let low = self.odd_polynomial(&coefficients[..split]);
        self.evaluator.weighted_sum(&[(1, &high), (1, &low)], 0)
    }

    fn lift(&mut self, precision: u32) -> Rc<Ciphertext> {
        if self.p > 2 {
            return Rc::new(self.odd_polynomial(&digit_polynomial(self.p, precision)));
        }
        // x², x⁴ and x⁸ have precisions 2, 4 and 5. Beyond those, y²(3 − 2y) doubles that of y.
        let half = match precision {
            ..=2 => return self.power(precision as usize),
            3..=4 => return self.power(4),
            5 => return self.power(8),
            _ => (0..)
                .flat_map(|doublings| [4 << doublings, 5 << doublings])
                .find(|half| 2 * half >= precision)
                .unwrap_or(precision),
        };
        if !self.lifts.contains_key(&half) {
            let y = self.lift(half);
            let square = if half <= 5 {
                self.power(1 << (half - 1))
            } else {
                Rc::new(self.evaluator.multiply(&y, &y))
            };
            let doubled = self
                .evaluator
                .multiply(&square, &self.evaluator.weighted_sum(&[(-2, &y)], 3));
            self.lifts.insert(half, Rc::new(doubled));
        }
        self.lifts[&half].clone()
    }
}

impl Evaluator<'_> {
    /// Divides every slot by p^digits, rounding to the nearest, and the plaintext modulus with it.
    pub(crate) fn round_off(&self, x: &Ciphertext, digits: u32) -> Ciphertext {
        let p = self.context.params.literal().p;
        let t = x.modulus;
        let x = self.weighted_sum(
            &[(1, &self.switcher().compact(x))],
            if p == 2 { 1 << (digits - 1) } else { 0 },
        );
        // Each position takes away the digits below it, lifted only as far as it needs them: the shallow
        // lifts are ready early, so the depth grows by one lift of precision 2 for each digit.
        let positions: Vec<u32> = (1..digits)
            .map(|position| position + 1)
            .chain([t.get().ilog(p)])
            .collect();
        let mut remainders = vec![x.clone(); positions.len()];
        let mut current = x;
        for digit in 0..digits {
            let mut lifts = Lifts::new(*self, current);
            for (remainder, precision) in remainders.iter_mut().zip(&positions[digit as usize..]) {
                let lift = lifts.lift(precision - digit);
                *remainder = self.combine(
                    &[(1, remainder), (-(p.pow(digit) as i64), &lift)],
                    0,
                    t,
                    None,
                );
            }
            current = self.divide_exactly(&remainders.remove(0), p.pow(digit + 1));
        }
        current
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digit_polynomials_give_the_balanced_digit_of_every_number() {
        for (p, precision) in [
            (3, 2),
            (3, 5),
            (3, 9),
            (5, 2),
            (5, 4),
            (5, 7),
            (7, 3),
            (17, 3),
            (127, 2),
        ] {
            let t = Modulus::new(u64::pow(p, precision));
            let polynomial = digit_polynomial(p, precision);
            for x in 0..t.get() {
                let even = polynomial
                    .iter()
                    .rev()
                    .fold(0, |sum, &c| t.reduce(t.mul(sum, t.mul(x, x)) as i64 + c));
                assert_eq!(
                    t.centre(t.mul(even, x)),
                    Modulus::new(p).centre(x),
                    "{x} modulo {p}^{precision}"
                );
            }
        }
    }
}
