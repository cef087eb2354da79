//! Weighted sums of wires: the operation that costs no bootstrap.

use std::ops::{Add, Mul, Neg, Sub};

/// A point of the torus R/Z, in units of 2^-32.
pub type Torus = u32;

/// The point `slot / 2^bits`, for `bits` from 1 to 32.
pub const fn torus(slot: i32, bits: u32) -> Torus {
    (slot as u32) << (32 - bits)
}

/// A program's input or an output of one of its nodes. Inputs are numbered first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wire(pub u32);

impl Wire {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// `constant + Σ weight·wire`. Each wire stands once, so repeated operands add before squaring.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    terms: Vec<(Wire, i32)>,
    constant: Torus,
}

impl Sum {
    /// Merges repeated wires and drops those whose weights cancel.
    pub fn new(terms: impl IntoIterator<Item = (Wire, i32)>, constant: Torus) -> Self {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_by_key(|&(wire, _)| wire);
        terms.dedup_by(|later, kept| {
            let repeated = later.0 == kept.0;
            if repeated {
                kept.1 = kept.1.wrapping_add(later.1);
            }
            repeated
        });
        terms.retain(|&(_, weight)| weight != 0);
        Self { terms, constant }
    }

    /// A public value.
    pub fn of_constant(constant: Torus) -> Self {
        Self {
            terms: Vec::new(),
            constant,
        }
    }

    /// The wires in increasing order, each with its non-zero weight.
    pub fn terms(&self) -> &[(Wire, i32)] {
        &self.terms
    }

    pub fn wires(&self) -> impl Iterator<Item = Wire> {
        self.terms.iter().map(|&(wire, _)| wire)
    }

    pub fn constant(&self) -> Torus {
        self.constant
    }

    /// This sum plus a public value.
    pub fn shifted(mut self, by: Torus) -> Self {
        self.constant = self.constant.wrapping_add(by);
        self
    }

    /// Σ weight². If the wires are inputs and lookups' results, that is the sum's variance in units of one's.
    pub fn squared_weight(&self) -> u64 {
        let squares = self
            .terms
            .iter()
            .map(|&(_, weight)| u64::from(weight.unsigned_abs()).pow(2));
        squares.fold(0, u64::saturating_add)
    }

    /// The weight of `wire`, which is 0 if it is absent.
    pub fn weight_of(&self, wire: Wire) -> i32 {
        self.terms
            .binary_search_by_key(&wire, |&(wire, _)| wire)
            .map_or(0, |at| self.terms[at].1)
    }

    /// This sum with each weight changed.
    pub fn reweighted(mut self, weight_for: impl Fn(Wire, i32) -> i32) -> Self {
        self.terms.retain_mut(|(wire, weight)| {
            *weight = weight_for(*wire, *weight);
            *weight != 0
        });
        self
    }

    /// This sum with each wire replaced by another.
    pub fn renumbered(&self, number: impl Fn(Wire) -> Wire) -> Self {
        let terms = self.terms.iter();
        Self::new(
            terms.map(|&(wire, weight)| (number(wire), weight)),
            self.constant,
        )
    }

    /// This sum with each wire replaced by a sum.
    pub fn substituted(&self, wires: &[Sum]) -> Self {
        Self::combination(
            self.terms
                .iter()
                .map(|&(wire, weight)| (&wires[wire.0 as usize], weight)),
        )
        .shifted(self.constant)
    }

    /// Σ factor·sum.
    pub fn combination<'a>(parts: impl IntoIterator<Item = (&'a Sum, i32)>) -> Self {
        let (mut terms, mut constant) = (Vec::new(), 0 as Torus);
        for (sum, factor) in parts {
            terms.extend(
                sum.terms
                    .iter()
                    .map(|&(wire, weight)| (wire, weight.wrapping_mul(factor))),
            );
            constant = constant.wrapping_add(sum.constant.wrapping_mul(factor as u32));
        }
        Self::new(terms, constant)
    }

    /// The value in the clear, given every wire's.
    pub fn evaluate(&self, wires: &[Torus]) -> Torus {
        self.terms
            .iter()
            .fold(self.constant, |total, &(wire, weight)| {
                total.wrapping_add(wires[wire.0 as usize].wrapping_mul(weight as u32))
            })
    }
}

impl From<Wire> for Sum {
    fn from(wire: Wire) -> Self {
        Self {
            terms: vec![(wire, 1)],
            constant: 0,
        }
    }
}

impl Add for &Sum {
    type Output = Sum;
    fn add(self, other: Self) -> Sum {
        Sum::new(
            self.terms.iter().chain(&other.terms).copied(),
            self.constant.wrapping_add(other.constant),
        )
    }
}

impl Sub for &Sum {
    type Output = Sum;
    fn sub(self, other: Self) -> Sum {
        self + &-other
    }
}

impl Neg for &Sum {
    type Output = Sum;
    fn neg(self) -> Sum {
        self * -1
    }
}

impl Mul<i32> for &Sum {
    type Output = Sum;
    fn mul(self, factor: i32) -> Sum {
        let terms = self
            .terms
            .iter()
            .map(|&(wire, weight)| (wire, weight.wrapping_mul(factor)));
        Sum::new(terms, self.constant.wrapping_mul(factor as u32))
    }
}
