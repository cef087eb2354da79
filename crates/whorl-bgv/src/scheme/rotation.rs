//! Automorphisms, and the rotations, Frobenius maps and sums that are made of them.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};

use super::keys::AutomorphismKey;
use super::{Ciphertext, Evaluator};
use crate::params::stages::HOISTED;

impl Evaluator<'_> {
    fn hoisted(&self, x: &Ciphertext, keys: &[&AutomorphismKey]) -> Vec<Ciphertext> {
        let routes: Vec<_> = keys
            .iter()
            .map(|key| (&key.switch, Some(&key.sources[..])))
            .collect();
        self.switcher()
            .switch_key(&self.switcher().compact(x), None, &routes)
    }

    fn key_of(&self, unit: u64) -> Option<&AutomorphismKey> {
        self.key.automorphisms.iter().find(|key| key.unit == unit)
    }

    /// The fewest keys whose units multiply to a `wanted` one, by a breadth-first search.
    fn word(&self, wanted: impl Fn(u64) -> bool) -> Vec<&AutomorphismKey> {
        let m = self.context.params.hypercube.index;
        let mut arrival = vec![None; m.get() as usize];
        let mut queue = VecDeque::new();
        let mut from = 1;
        while !wanted(from) {
            for key in &self.key.automorphisms {
                let to = m.mul(from, key.unit);
                if to != 1 && arrival[to as usize].is_none() {
                    arrival[to as usize] = Some((from, key));
                    queue.push_back(to);
                }
            }
            from = queue.pop_front().expect("the keys generate all units");
        }
        std::iter::successors(arrival[from as usize], |&(from, _)| arrival[from as usize])
            .map(|(_, key)| key)
            .collect()
    }

    /// Replaces X by X^unit: the slot at h takes the value that stood at h·unit.
    pub(crate) fn automorphism<'c>(&self, x: &'c Ciphertext, unit: u64) -> Cow<'c, Ciphertext> {
        self.any_automorphism(x, |found| found == unit)
    }

    /// The cheapest automorphism whose unit is `wanted`.
    pub(crate) fn any_automorphism<'c>(
        &self,
        x: &'c Ciphertext,
        wanted: impl Fn(u64) -> bool,
    ) -> Cow<'c, Ciphertext> {
        self.word(wanted)
            .into_iter()
            .fold(Cow::Borrowed(x), |x, key| {
                Cow::Owned(self.hoisted(&x, &[key]).remove(0))
            })
    }

    /// `x` under the first `count` powers of an automorphism that has a key.
    pub(crate) fn orbit(&self, x: Ciphertext, unit: u64, count: usize) -> Vec<Ciphertext> {
        let powers = self
            .context
            .params
            .hypercube
            .index
            .powers(unit)
            .skip(1)
            .take(HOISTED);
        let keys: Vec<_> = powers.map_while(|power| self.key_of(power)).collect();
        let mut orbit = vec![x];
        while orbit.len() < count {
            orbit.extend(self.hoisted(
                &orbit[orbit.len() - 1],
                &keys[..keys.len().min(count - orbit.len())],
            ));
        }
        orbit
    }

    /// The sum of `x` under the first `count` powers of an automorphism, by doubling.
    pub(crate) fn trace(&self, x: &Ciphertext, unit: u64, count: usize) -> Ciphertext {
        let m = self.context.params.hypercube.index;
        let plus_image = |base: &Ciphertext, moved: &Ciphertext, unit| {
            self.weighted_sum(&[(1, base), (1, &self.automorphism(moved, unit))], 0)
        };
        (0..count.ilog2()).rev().fold(x.clone(), |sum, bit| {
            let doubled = plus_image(&sum, &sum, m.pow(unit, (count >> (bit + 1)) as u64));
            if count >> bit & 1 == 1 {
                plus_image(x, &doubled, unit)
            } else {
                doubled
            }
        })
    }

    /// Raises the roots of unity in every slot to the power p, `times` times.
    pub fn frobenius(&self, x: &Ciphertext, times: i64) -> Ciphertext {
        let params = &self.context.params;
        let times = times.rem_euclid(params.slot_degree() as i64) as u64;
        self.automorphism(x, params.hypercube.index.pow(params.literal().p, times))
            .into_owned()
    }

    /// Keeps the slots that `keep` accepts, and clears the others.
    pub fn mask(&self, x: &Ciphertext, keep: impl Fn(usize) -> bool) -> Ciphertext {
        let slots: Vec<_> = (0..self.context.params.slots())
            .map(|slot| vec![u32::from(keep(slot))])
            .collect();
        self.multiply_plain(x, &slots)
    }

    /// Gives each slot the value of slot `source(slot)`, and clears those that have none. `None` if no slot has one.
    /// It takes one automorphism and one mask for each distinct move, so it suits regular patterns.
    pub fn gather(
        &self,
        x: &Ciphertext,
        source: impl Fn(usize) -> Option<usize>,
    ) -> Option<Ciphertext> {
        let hypercube = &self.context.params.hypercube;
        let m = hypercube.index;
        let units = hypercube.units(&hypercube.dimensions);
        let mut moves = BTreeMap::new();
        for slot in 0..units.len() {
            if let Some(source) = source(slot) {
                moves
                    .entry(m.divide(units[source], units[slot]))
                    .or_insert_with(|| vec![false; units.len()])[slot] = true;
            }
        }
        let x = self.switcher().compact(x);
        let moved = |(&unit, targets): (&u64, &Vec<bool>)| {
            let moved = self.automorphism(&x, unit);
            if targets.contains(&false) {
                self.mask(&moved, |slot| targets[slot])
            } else {
                moved.into_owned()
            }
        };
        moves
            .iter()
            .map(moved)
            .reduce(|sum, next| self.weighted_sum(&[(1, &sum), (1, &next)], 0))
    }

    /// Rotates the first `len` slots among themselves: slot i moves to i + `steps`. The rest are cleared.
    pub fn rotate(&self, x: &Ciphertext, steps: i64, len: usize) -> Ciphertext {
        let steps = steps.rem_euclid(len as i64) as usize;
        let source = |slot| (slot < len).then_some((slot + len - steps) % len);
        self.gather(x, source).expect("the first slot has a source")
    }

    /// Rotates along one dimension: one automorphism if it is good, and two with masks if it is bad.
    pub fn rotate_along(&self, x: &Ciphertext, dimension: usize, steps: i64) -> Ciphertext {
        let (len, stride) = self.extent(dimension);
        let steps = steps.rem_euclid(len as i64) as usize;
        let source = |slot| {
            let at = slot / stride % len;
            Some(slot - at * stride + (at + len - steps) % len * stride)
        };
        self.gather(x, source).expect("every slot has a source")
    }

    /// A dimension's length, and the distance between neighbours along it.
    fn extent(&self, dimension: usize) -> (usize, usize) {
        let dimensions = self.context.params.dimensions();
        (
            dimensions[dimension].len,
            dimensions[dimension + 1..]
                .iter()
                .map(|later| later.len)
                .product(),
        )
    }

    /// Puts the sum of all slots in every slot. If they hold `integers`, bad dimensions need no mask.
    pub fn sum_slots(&self, x: &Ciphertext, integers: bool) -> Ciphertext {
        let params = &self.context.params;
        params
            .dimensions()
            .iter()
            .enumerate()
            .fold(x.clone(), |x, (index, dimension)| {
                let sum = self.trace(&x, dimension.generator, dimension.len);
                let (len, stride) = self.extent(index);
                if dimension.good || integers {
                    return sum;
                }
                // Only the first slot has met no value that wrapped around; it is copied to the others.
                let first = self.mask(&sum, |slot| (slot / stride).is_multiple_of(len));
                self.trace(
                    &first,
                    params.hypercube.index.invert(dimension.generator),
                    len,
                )
            })
    }
}
