//! Lowers the noise of an XOR without a new lookup.
//!
//! A 1-bit lookup repeats its sum, so the two add up to zero and can be added to any other sum at
//! 1/2. Where many terms then cancel, one wire has taken their place: given `w = refresh(a + b + c)`,
//! the sum `a + b + c + d` is also `w + d`.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::draft::Draft;
use whorl_program::sum::{Sum, Wire};

/// How many of each wire's latest readers are looked at. The bound keeps the work linear.
const MAX_READERS: usize = 48;
/// How many lookups are tried. Every pair of them is tried too, so the time grows with its square.
const MAX_HELPERS: usize = 24;

/// A set of wires. Each takes as many bits as its squared weight at 1/2, up to four, so that the
/// count of bits is the noise of their XOR.
#[derive(Clone, Copy, Default)]
struct WireSet([u64; 8]);

impl WireSet {
    fn xor(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] ^ other.0[word]))
    }

    fn squared_weight(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }
}

/// Which bits of a [`WireSet`] stand for each wire.
#[derive(Default)]
struct WirePlaces {
    places: FxHashMap<Wire, usize>,
    next_place: usize,
}

impl WirePlaces {
    /// The set of the sums' wires, or `None` if there are too many for a set.
    fn set_of(&mut self, sums: &[&Sum]) -> Option<WireSet> {
        let mut set = WireSet::default();
        for &(wire, weight) in sums.iter().flat_map(|sum| sum.terms()) {
            let bits = if weight == 1 { 1 } else { 4 };
            let place = *self.places.entry(wire).or_insert_with(|| {
                // A wire's bits stay within one word.
                if self.next_place % 64 + bits > 64 {
                    self.next_place = self.next_place.next_multiple_of(64);
                }
                self.next_place += bits;
                self.next_place - bits
            });
            *set.0.get_mut(place / 64)? ^= ((1 << bits) - 1) << (place % 64);
        }
        Some(set)
    }
}

/// A 1-bit lookup's wire and its sum, which add up to zero.
struct ZeroSum<'a> {
    repeated: &'a Sum,
    own: Sum,
    wires: WireSet,
}

impl Draft<'_> {
    /// A sum equal to `sum`, which is at 1/2, with the help of lookups before wire `before`. The
    /// search stops once the squared weight is `enough`.
    pub fn quietened(&self, sum: &Sum, before: usize, enough: u64) -> Sum {
        let mut sum = sum.clone();
        if sum.squared_weight() <= enough || !self.is_plain_xor(&sum) {
            return sum;
        }
        let mut places = WirePlaces::default();
        let Some(mut wires) = places.set_of(&[&sum]) else {
            return sum;
        };
        let helpers = self.overlapping_lookups(&sum, before).into_iter();
        let zeros: Vec<ZeroSum> = helpers
            .filter_map(|wire| self.zero_sum(wire, &mut places))
            .collect();
        while sum.squared_weight() > enough {
            let Some((first, second)) = best_zeros_to_add(&wires, &zeros) else {
                break;
            };
            for index in std::iter::once(first).chain(second) {
                let zero = &zeros[index];
                sum = self.combine([(&sum, 1), (zero.repeated, 1), (&zero.own, 1)]);
                wires = wires.xor(&zero.wires);
            }
        }
        sum
    }

    fn zero_sum(&self, wire: usize, places: &mut WirePlaces) -> Option<ZeroSum<'_>> {
        let repeated = self.repeated(wire).filter(|sum| self.is_plain_xor(sum))?;
        let own = self.at_half(wire);
        let wires = places.set_of(&[repeated, &own])?;
        Some(ZeroSum {
            repeated,
            own,
            wires,
        })
    }

    /// The 1-bit lookups that share the most terms with `sum`, and two at least.
    fn overlapping_lookups(&self, sum: &Sum, before: usize) -> Vec<usize> {
        let mut shared_terms: FxHashMap<usize, u32> = FxHashMap::default();
        for wire in sum.wires() {
            let readers = &self.wires[wire.index()].readers;
            let earlier = readers.partition_point(|&reader| (reader as usize) < before);
            for &reader in readers[..earlier].iter().rev().take(MAX_READERS) {
                *shared_terms.entry(reader as usize).or_default() += 1;
            }
        }
        let mut ranked = Vec::new();
        for (wire, count) in shared_terms {
            if count > 1 && wire < before && self.repeated(wire).is_some() {
                ranked.push((count, wire));
            }
        }
        ranked.sort_unstable_by_key(|&rank| Reverse(rank));
        ranked.truncate(MAX_HELPERS);
        ranked.into_iter().map(|(_, wire)| wire).collect()
    }
}

/// The one or two zeros that leave the least noise, if any lower it. Pairs are tried since a sum is
/// often the XOR of two lookups that each cancel only half of it.
fn best_zeros_to_add(wires: &WireSet, zeros: &[ZeroSum]) -> Option<(usize, Option<usize>)> {
    let mut least_weight = wires.squared_weight();
    let mut best = None;
    for (first, zero) in zeros.iter().enumerate() {
        let with_first = wires.xor(&zero.wires);
        if with_first.squared_weight() < least_weight {
            least_weight = with_first.squared_weight();
            best = Some((first, None));
        }
        for (second, other) in zeros[..first].iter().enumerate() {
            let weight = with_first.xor(&other.wires).squared_weight();
            if weight < least_weight {
                least_weight = weight;
                best = Some((first, Some(second)));
            }
        }
    }
    best
}
