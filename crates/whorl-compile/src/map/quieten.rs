//! Lowers the noise of an XOR without a new lookup.
//!
//! A 1-bit lookup repeats its sum, so the two add up to zero and can be added to any other sum at
//! 1/2. Where many terms then cancel, one wire has taken their place.

use rustc_hash::FxHashMap;

use super::plan::Plan;
use whorl_program::sum::{Sum, Wire};

/// How many of a wire's latest readers, and how many lookups in all, are tried.
const READERS: usize = 48;
const CANDIDATES: usize = 24;

/// A set of wires, each taking as many bits as its noise at 1/2, up to four.
type Noise = [u64; 8];

fn xor(a: &Noise, b: &Noise) -> Noise {
    std::array::from_fn(|word| a[word] ^ b[word])
}

fn weight(noise: &Noise) -> u32 {
    noise.iter().map(|word| word.count_ones()).sum()
}

#[derive(Default)]
struct Layout {
    places: FxHashMap<Wire, usize>,
    used: usize,
}

impl Layout {
    fn noise(&mut self, terms: impl Iterator<Item = (Wire, i32)>) -> Option<Noise> {
        let mut noise = Noise::default();
        for (wire, weight) in terms {
            let bits = if weight == 1 { 1 } else { 4 };
            let place = *self.places.entry(wire).or_insert_with(|| {
                // A wire's bits stay within one word.
                self.used = self.used.max((self.used + bits - 1) / 64 * 64) + bits;
                self.used - bits
            });
            *noise.get_mut(place / 64)? ^= ((1 << bits) - 1) << (place % 64);
        }
        Some(noise)
    }
}

impl Plan<'_> {
    /// A sum equal to `sum`, which is at 1/2, with the help of lookups before wire `before`. The
    /// search stops once the squared weight is `enough`.
    pub fn quietened(&self, sum: &Sum, before: usize, enough: u64) -> Sum {
        let mut sum = sum.clone();
        if sum.squared_weight() <= enough || !self.is_plain_xor(&sum) {
            return sum;
        }
        let mut layout = Layout::default();
        let Some(mut noise) = layout.noise(sum.terms().iter().copied()) else {
            return sum;
        };
        let zeros = self
            .overlapping(&sum, before)
            .into_iter()
            .filter_map(|wire| {
                let (repeated, own) = (
                    self.repeated(wire).filter(|sum| self.is_plain_xor(sum))?,
                    self.halves(wire),
                );
                Some((
                    wire,
                    layout.noise(repeated.terms().iter().chain(own.terms()).copied())?,
                ))
            });
        let zeros: Vec<(usize, Noise)> = zeros.collect();
        while sum.squared_weight() > enough {
            // Pairs too, since a sum is often the XOR of two lookups that each cancel only half of it.
            let mut best = (weight(&noise), 0, 0);
            for (first, (_, one)) in zeros.iter().enumerate() {
                let partial = xor(&noise, one);
                best = best.min((weight(&partial), first + 1, 0));
                for (second, (_, other)) in zeros[..first].iter().enumerate() {
                    best = best.min((weight(&xor(&partial, other)), first + 1, second + 1));
                }
            }
            if best.1 == 0 {
                break;
            }
            for (wire, zero) in [best.1, best.2]
                .into_iter()
                .filter_map(|index| zeros.get(index.checked_sub(1)?))
            {
                let repeated = self
                    .repeated(*wire)
                    .expect("only 1-bit lookups are candidates");
                sum = self.combine([(&sum, 1), (repeated, 1), (&self.halves(*wire), 1)]);
                noise = xor(&noise, zero);
            }
        }
        sum
    }

    /// The 1-bit lookups that share the most terms with `sum`, and two at least.
    fn overlapping(&self, sum: &Sum, before: usize) -> Vec<usize> {
        let mut shared: FxHashMap<usize, u32> = FxHashMap::default();
        for &(wire, _) in sum.terms() {
            let readers = &self.readers[wire.0 as usize];
            let earlier = &readers[..readers.partition_point(|&reader| (reader as usize) < before)];
            earlier
                .iter()
                .rev()
                .take(READERS)
                .for_each(|&reader| *shared.entry(reader as usize).or_default() += 1);
        }
        let mut shared: Vec<_> = shared
            .into_iter()
            .filter(|&(wire, count)| count > 1 && wire < before && self.repeated(wire).is_some())
            .collect();
        shared.sort_unstable_by_key(|&(wire, count)| std::cmp::Reverse((count, wire)));
        shared
            .into_iter()
            .take(CANDIDATES)
            .map(|(wire, _)| wire)
            .collect()
    }
}
