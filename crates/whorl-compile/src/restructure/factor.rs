//! Algebraic factoring of a sum of cubes, by Brayton's division by kernels.
//!
//! Cubes are treated as products of unrelated letters. A *kernel* is what remains of some cubes once their
//! common literals are divided out: `b + c` is one of `ab + ac + db + dc + e`. Dividing the whole sum by it
//! gives the quotient `a + d` and the remainder `e`, and each of the three is factored in turn.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::network::{Gate, Network};
use crate::logic::Signal;

/// The AND of some literals, in increasing order.
pub type Cube = Vec<Signal>;

/// Each step reads all that is left of a cover, so a huge one is given up after about a second of them.
const MAX_LITERALS_READ: usize = 1 << 25;
/// Keeps the recursion within a thread's stack.
const MAX_DEPTH: usize = 256;

pub fn factored(network: &mut Network, mut cubes: Vec<Cube>) -> Signal {
    cubes.sort_unstable();
    cubes.dedup();
    let mut factorer = Factorer {
        network,
        fuel: MAX_LITERALS_READ,
    };
    factorer.sum(cubes, 0)
}

struct Factorer<'a> {
    network: &'a mut Network,
    fuel: usize,
}

impl Factorer<'_> {
    fn sum(&mut self, mut cubes: Vec<Cube>, depth: usize) -> Signal {
        if cubes.iter().any(Cube::is_empty) {
            return Signal::TRUE;
        }
        let mut terms = Vec::new();
        while self.fuel > 0
            && depth < MAX_DEPTH
            && let Some(kernel) = self.kernel(&cubes)
        {
            let divisor = better_divisor(&cubes, &kernel);
            let (quotient, remainder) = divided(&cubes, &divisor);
            let factors = [divisor, quotient].map(|factor| self.sum(factor, depth + 1));
            terms.push(self.network.add(Gate::And(factors)));
            cubes = remainder;
        }
        for cube in cubes {
            terms.push(self.product(cube));
        }
        !self.product(terms.into_iter().map(|term| !term).collect())
    }

    /// A kernel in which no literal repeats; `None` if that is true of the whole sum.
    fn kernel(&mut self, cubes: &[Cube]) -> Option<Vec<Cube>> {
        let mut kernel: Option<Vec<Cube>> = None;
        loop {
            let current = kernel.as_deref().unwrap_or(cubes);
            self.fuel = self
                .fuel
                .saturating_sub(current.iter().map(Cube::len).sum());
            let Some(literal) = commonest_literal(current, |_| true) else {
                return kernel;
            };
            kernel = Some(without_common_literals(
                divided(current, &[vec![literal]]).0,
            ));
        }
    }

    /// A balanced tree of ANDs.
    fn product(&mut self, mut factors: Vec<Signal>) -> Signal {
        while factors.len() > 1 {
            let pair =
                |pair: &[Signal]| self.network.add(Gate::And([pair[0], pair[pair.len() - 1]]));
            factors = factors.chunks(2).map(pair).collect();
        }
        factors.pop().unwrap_or(Signal::TRUE)
    }
}

/// What to divide by, given a kernel: its quotient, which may divide more than the kernel's cubes, or else
/// the commonest literal that those cubes share.
fn better_divisor(cubes: &[Cube], kernel: &[Cube]) -> Vec<Cube> {
    let (quotient, _) = divided(cubes, kernel);
    let shared = if quotient.len() == 1 {
        common_literals(&quotient)
    } else {
        let divisor = without_common_literals(quotient);
        let shared = common_literals(&divided(cubes, &divisor).0);
        if shared.is_empty() {
            return divisor;
        }
        shared
    };
    let literal = commonest_literal(cubes, |literal| shared.contains(&literal));
    vec![vec![literal.expect("a kernel's cubes share a literal")]]
}

/// The literal that is in most cubes, if any is in two.
fn commonest_literal(cubes: &[Cube], is_allowed: impl Fn(Signal) -> bool) -> Option<Signal> {
    let mut counts: FxHashMap<Signal, usize> = FxHashMap::default();
    for &literal in cubes.iter().flatten() {
        *counts.entry(literal).or_default() += 1;
    }
    counts.retain(|&literal, count| *count > 1 && is_allowed(literal));
    let commonest = counts
        .into_iter()
        .max_by_key(|&(literal, count)| (count, Reverse(literal)));
    commonest.map(|(literal, _)| literal)
}

fn common_literals(cubes: &[Cube]) -> Cube {
    let mut common = cubes[0].clone();
    for cube in cubes {
        common.retain(|literal| cube.binary_search(literal).is_ok());
    }
    common
}

fn without_common_literals(cubes: Vec<Cube>) -> Vec<Cube> {
    let common = common_literals(&cubes);
    cubes
        .iter()
        .filter_map(|cube| cofactor(cube, &common))
        .collect()
}

/// `cube` without the literals of `part`, if it has them all.
fn cofactor(cube: &Cube, part: &Cube) -> Option<Cube> {
    if !part
        .iter()
        .all(|literal| cube.binary_search(literal).is_ok())
    {
        return None;
    }
    let others = cube
        .iter()
        .filter(|literal| part.binary_search(literal).is_err());
    Some(others.copied().collect())
}

/// The largest quotient, and the remainder, with `cubes = divisor · quotient + remainder`.
fn divided(cubes: &[Cube], divisor: &[Cube]) -> (Vec<Cube>, Vec<Cube>) {
    let times = |a: &Cube, b: &Cube| {
        let mut product = [&a[..], b].concat();
        product.sort_unstable();
        product
    };
    let present: FxHashSet<&Cube> = cubes.iter().collect();
    let mut quotient = Vec::new();
    let mut used = FxHashSet::default();
    for candidate in cubes.iter().filter_map(|cube| cofactor(cube, &divisor[0])) {
        if divisor
            .iter()
            .all(|part| present.contains(&times(part, &candidate)))
        {
            used.extend(divisor.iter().map(|part| times(part, &candidate)));
            quotient.push(candidate);
        }
    }
    let remainder = cubes.iter().filter(|cube| !used.contains(*cube));
    (quotient, remainder.cloned().collect())
}
