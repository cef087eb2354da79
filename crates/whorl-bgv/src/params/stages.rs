//! The shapes of recryption's linear maps, and the automorphisms that get a key.

use whorl_math::modular::{Modulus, WIDTH, gcd};

use super::Params;
use super::hypercube::{Hypercube, totient};

/// This many neighbouring baby steps have keys, and share one decomposition.
pub const HOISTED: usize = 4;

/// A grid of automorphisms as (generator, count) pairs, split into baby steps and giant steps.
#[derive(Clone, Debug)]
pub struct Shape {
    pub baby: (u64, usize),
    pub giants: Vec<(u64, usize)>,
}

impl Shape {
    fn new(m: Modulus, mut axes: Vec<(u64, usize)>) -> Self {
        axes.retain(|&(_, len)| len > 1);
        let total: usize = axes.iter().map(|&(_, len)| len).product();
        let (generator, len) = if axes.is_empty() {
            (1, 1)
        } else {
            axes.remove(0)
        };
        // Hoisting makes a baby step cost about half a giant step.
        let cost = |&babies: &usize| babies + 2 * total / babies;
        let babies = (1..=len)
            .filter(|&babies| len.is_multiple_of(babies))
            .min_by_key(cost)
            .unwrap_or(1);
        if babies < len {
            axes.push((m.pow(generator, babies as u64), len / babies));
        }
        Self {
            baby: (generator, babies),
            giants: axes,
        }
    }

    pub fn len(&self) -> usize {
        self.baby.1 * self.giants.iter().map(|&(_, len)| len).product::<usize>()
    }
}

/// One shape for the inner factor, then one for each outer prime.
pub fn shapes(hypercube: &Hypercube, thin: bool) -> Vec<Shape> {
    let mut inner: Vec<_> = hypercube
        .inner_dimensions()
        .iter()
        .map(|along| (along.generator, along.len))
        .collect();
    if !thin {
        inner.push((hypercube.inner_frobenius, hypercube.slot_degree));
    }
    let outer = hypercube
        .outer_dimensions()
        .iter()
        .map(|along| vec![(along.generator, along.len)]);
    [inner]
        .into_iter()
        .chain(outer)
        .map(|axes| Shape::new(hypercube.index, axes))
        .collect()
}

/// The values of an element of the inner ring repeat with this period, which is whole vectors.
pub fn period(hypercube: &Hypercube) -> usize {
    let degree = totient(hypercube.inner);
    128usize.next_multiple_of(degree * WIDTH / gcd(degree as u64, WIDTH as u64) as usize)
}

impl Params {
    /// The automorphisms that have a key. The others are products of a few of these.
    pub(crate) fn automorphism_keys(&self) -> Vec<u64> {
        let hypercube = &self.hypercube;
        let m = self.hypercube.index;
        let mut units = vec![self.literal().p % m.get()];
        for dimension in &hypercube.dimensions {
            let steps = (0..)
                .map(|level| 4u64.pow(level))
                .take_while(|&step| step < dimension.len as u64);
            units.extend(steps.map(|step| m.pow(dimension.generator, step)));
        }
        if self.exponents().is_some() {
            for Shape {
                baby: (generator, babies),
                giants,
            } in [shapes(hypercube, true), shapes(hypercube, false)].concat()
            {
                units.extend(m.powers(generator).take(babies.min(HOISTED + 1)));
                units.extend(giants.iter().map(|&(giant, _)| giant));
            }
            // The trace doubles its way up to the slots' degree.
            let halves = (1..)
                .map(|bit| hypercube.slot_degree as u64 >> bit)
                .take_while(|&half| half > 0);
            units.extend(halves.map(|half| m.pow(hypercube.inner_frobenius, half)));
        }
        units.sort_unstable();
        units.dedup();
        units.retain(|&unit| unit != 1);
        units
    }
}
