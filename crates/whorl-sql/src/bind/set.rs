//! Sets of integers, as the places where membership changes.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::Signed;

use crate::expression::Comparison;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Set {
    /// Whether it holds the numbers below the first edge.
    pub below: bool,
    /// The numbers whose membership differs from their predecessor's, in rising order.
    pub edges: Vec<BigInt>,
}

impl Set {
    pub fn constant(all: bool) -> Self {
        Self {
            below: all,
            edges: Vec::new(),
        }
    }

    /// The numbers that pass a comparison with something that those from `first` to before `after` equal.
    pub fn comparing(test: Comparison, first: BigInt, after: BigInt) -> Self {
        let [less, equal, greater] = test.0;
        let mut set = Self::constant(less);
        set.continue_from(first, equal);
        set.continue_from(after, greater);
        set
    }

    pub fn around(test: Comparison, number: &BigInt) -> Self {
        Self::comparing(test, number.clone(), number + 1u8)
    }

    /// Settles membership from `start` on. It must not be below the last edge.
    pub fn continue_from(&mut self, start: BigInt, inside: bool) {
        let ends_inside = self.below ^ self.edges.len().is_odd();
        if ends_inside != inside && self.edges.pop_if(|last| *last == start).is_none() {
            self.edges.push(start);
        }
    }

    /// Each edge, and whether the set holds it.
    pub fn runs(&self) -> impl Iterator<Item = (&BigInt, bool)> {
        self.edges
            .iter()
            .zip([!self.below, self.below].into_iter().cycle())
    }

    pub fn contains(&self, number: &BigInt) -> bool {
        self.below ^ self.edges.partition_point(|edge| edge <= number).is_odd()
    }

    /// The numbers that at least `count` of the sets hold.
    pub fn in_at_least(sets: &[Self], count: usize) -> Self {
        let mut changes: Vec<_> = sets.iter().flat_map(Self::runs).collect();
        changes.sort();
        let mut holding = sets.iter().filter(|set| set.below).count();
        let mut result = Self::constant(holding >= count);
        for (edge, enters) in changes {
            holding = if enters { holding + 1 } else { holding - 1 };
            result.continue_from(edge.clone(), holding >= count);
        }
        result
    }

    /// The same from `min` to `max`, with no edge outside them.
    pub fn clipped(&self, min: &BigInt, max: &BigInt) -> Self {
        let [start, end] = [min, max].map(|bound| self.edges.partition_point(|edge| edge <= bound));
        Self {
            below: self.below ^ start.is_odd(),
            edges: self.edges[start..end].to_vec(),
        }
    }

    /// The x for which the set holds `factor · x + offset`. The factor is not zero.
    pub fn preimage(&self, factor: &BigInt, offset: &BigInt) -> Self {
        if factor.is_negative() {
            let negated = Self {
                below: self.below ^ self.edges.len().is_odd(),
                edges: self.edges.iter().rev().map(|edge| 1u8 - edge).collect(),
            };
            return negated.preimage(&-factor, &-offset);
        }
        let mut result = Self::constant(self.below);
        for (edge, inside) in self.runs() {
            result.continue_from(Integer::div_ceil(&(edge - offset), factor), inside);
        }
        result
    }
}
