//! Clear fractions, kept exactly until a result is rounded.

use num_bigint::BigInt;
use num_traits::{Float, Signed, Zero};

use super::graph::{Graph, Id, Op};
use super::range::{floor_divide, power_of_two};

/// A float is within one part in 2^52 of the number that was meant, even after a division.
const FLOAT_PRECISION: u32 = 52;

/// A fraction in lowest terms, with a denominator above zero.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ratio {
    pub(super) numerator: BigInt,
    pub(super) denominator: BigInt,
}

impl Ratio {
    /// `None` for a denominator of 0.
    pub fn new(numerator: BigInt, denominator: BigInt) -> Option<Self> {
        if denominator.is_zero() {
            return None;
        }
        let common = greatest_common_divisor(&numerator, &denominator) * denominator.signum();
        Some(Self {
            numerator: numerator / &common,
            denominator: denominator / common,
        })
    }

    pub(super) fn whole(numerator: BigInt) -> Self {
        Self {
            numerator,
            denominator: 1.into(),
        }
    }

    /// The float's own value; `None` for infinities and NaN.
    pub(super) fn of_float(value: f64) -> Option<Self> {
        let (mantissa, exponent, sign) = value.integer_decode();
        let whole = Self::whole(BigInt::from(mantissa) * sign);
        value.is_finite().then(|| whole.scaled(exponent.into()))
    }

    /// The simple fraction that a float stands for: 119/100 for 1.19, and 1/6 for `1.0 / 6.0`. It is
    /// the first convergent of the continued fraction that is within a float's precision.
    pub(super) fn simplified(&self) -> Self {
        let mut rest = self.clone();
        let mut before = Self::whole(BigInt::ZERO);
        let mut last = Self {
            numerator: 1.into(),
            denominator: BigInt::ZERO,
        };
        loop {
            let term = floor_divide(&rest.numerator, &rest.denominator);
            let next = Self {
                numerator: &term * &last.numerator + before.numerator,
                denominator: &term * &last.denominator + before.denominator,
            };
            let own = &self.numerator * &next.denominator;
            let error = &next.numerator * &self.denominator - &own;
            if error.abs() << FLOAT_PRECISION <= own.abs() {
                return next;
            }
            before = last;
            last = next;
            rest = Self {
                denominator: rest.numerator - term * &rest.denominator,
                numerator: rest.denominator,
            };
        }
    }

    /// `self · 2^exponent`.
    pub(super) fn scaled(&self, exponent: i64) -> Self {
        let numerator = &self.numerator << exponent.max(0);
        let denominator = &self.denominator << (-exponent).max(0);
        Self::new(numerator, denominator).expect("the denominator is not 0")
    }

    /// `None` for 0.
    pub(super) fn reciprocal(&self) -> Option<Self> {
        Self::new(self.denominator.clone(), self.numerator.clone())
    }

    /// Whether it is a whole number of units of 2^-fraction.
    pub(super) fn is_multiple_of_unit(&self, fraction: u32) -> bool {
        (power_of_two(fraction) % &self.denominator).is_zero()
    }

    /// The nearest whole number of units of 2^-fraction, ties away from zero, as for an input.
    pub(super) fn nearest_units(&self, fraction: u32) -> BigInt {
        let doubled = self.numerator.abs() << (fraction + 1);
        let magnitude = (doubled + &self.denominator) / (&self.denominator << 1);
        magnitude * self.numerator.signum()
    }

    /// `value · self`, rounded down, for any value that `value` can take.
    pub(super) fn times(&self, graph: &mut Graph, value: Id) -> Id {
        // A product is a multiple of 1/denominator, so a smaller error cannot reach the next whole number.
        let value_bits = graph.range(value).width();
        self.times_within(graph, value, value_bits, self.denominator.bits() as u32)
    }

    /// `value · self + error`, rounded down, where 0 ≤ error ≤ 2^-guard_bits and |value| ≤ 2^value_bits.
    pub(super) fn times_within(
        &self,
        graph: &mut Graph,
        value: Id,
        value_bits: u32,
        guard_bits: u32,
    ) -> Id {
        let is_binary = self.is_multiple_of_unit(value_bits + guard_bits);
        let places = if is_binary {
            self.denominator.bits() as u32 - 1
        } else {
            value_bits + guard_bits
        };
        let factor = graph.constant(self.nearest_units(places));
        let mut product = graph.push(Op::Multiply(value, factor));
        if !is_binary {
            // The factor is off by half a unit at most, so this makes up for any loss.
            let bias = graph.constant(power_of_two(value_bits - 1));
            product = graph.push(Op::Add(product, bias));
        }
        graph.scaled(product, -i64::from(places))
    }
}

impl std::fmt::Display for Ratio {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.numerator, self.denominator)
    }
}

fn greatest_common_divisor(a: &BigInt, b: &BigInt) -> BigInt {
    let (mut a, mut b) = (a.abs(), b.abs());
    while !b.is_zero() {
        (a, b) = (b.clone(), a % b);
    }
    a
}
