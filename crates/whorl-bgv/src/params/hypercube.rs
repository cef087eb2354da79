//! How the slots are laid out: generators of the units modulo m, up to powers of p.

use whorl_math::modular::{Modulus, gcd, prime_powers};

/// One axis of the slots. Raising X to `generator` moves every slot one step down it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimension {
    pub generator: u64,
    pub len: usize,
    /// Whether the slot that leaves one end enters the other. If not, a rotation needs masks.
    pub good: bool,
}

/// m = outer · inner, where the ring of `inner` alone already holds whole slots.
#[derive(Clone, Debug)]
pub struct Hypercube {
    pub index: Modulus,
    /// The degree of each slot: the order of p.
    pub slot_degree: usize,
    /// Coprime prime powers.
    pub outer: Vec<u64>,
    pub inner: u64,
    /// Those of the outer factors first. The last varies fastest along the slots.
    pub dimensions: Vec<Dimension>,
    outer_dimensions: usize,
    /// p modulo `inner`, and 1 modulo the rest.
    pub inner_frobenius: u64,
}

pub fn totient(n: u64) -> usize {
    prime_powers(n)
        .iter()
        .map(|&(prime, power)| (power - power / prime) as usize)
        .product()
}

/// Every product of one power of each generator, the last varying fastest.
pub fn grid(m: Modulus, axes: impl IntoIterator<Item = (u64, usize)>) -> Vec<u64> {
    axes.into_iter()
        .fold(vec![1 % m.get()], |units, (generator, len)| {
            let along = |&unit: &u64| {
                m.powers(generator)
                    .take(len)
                    .map(move |power| m.mul(unit, power))
            };
            units.iter().flat_map(along).collect()
        })
}

impl Hypercube {
    /// Takes the smallest inner factor. Recryption needs the outer ones to be odd primes.
    pub fn new(m: u64, p: u64, outer_primes_only: bool) -> Self {
        let index = Modulus::new(m);
        let powers = prime_powers(m);
        let slot_degree = index.order(p);
        let product = |subset: u32| {
            (0..)
                .zip(&powers)
                .filter(|(i, _)| subset >> i & 1 == 1)
                .map(|(_, f)| f.1)
                .product()
        };
        let allowed = |&inner: &u64| {
            let fits = |&(prime, power): &(u64, u64)| {
                inner.is_multiple_of(power) || (prime == power && prime > 2)
            };
            Modulus::new(inner).order(p) == slot_degree
                && (!outer_primes_only || powers.iter().all(fits))
        };
        let inner = (0..1 << powers.len())
            .map(product)
            .filter(allowed)
            .min_by_key(|&f| totient(f))
            .unwrap_or(m);
        let outer: Vec<_> = prime_powers(m / inner)
            .iter()
            .map(|&(_, power)| power)
            .collect();
        let embed = |unit: u64, factor: u64| {
            let rest = m / factor;
            (1 + rest * Modulus::new(factor).divide(unit + factor - 1, rest)) % m
        };
        let along = |factor: u64, base: u64| {
            let found = generators(Modulus::new(factor), base).into_iter();
            found.map(move |dimension| Dimension {
                generator: embed(dimension.generator, factor),
                ..dimension
            })
        };
        let mut dimensions: Vec<_> = outer.iter().flat_map(|&factor| along(factor, 1)).collect();
        let outer_dimensions = dimensions.len();
        dimensions.extend(along(inner, p));
        Self {
            index,
            slot_degree,
            inner,
            dimensions,
            outer_dimensions,
            inner_frobenius: embed(p, inner),
            outer,
        }
    }

    pub fn outer_dimensions(&self) -> &[Dimension] {
        &self.dimensions[..self.outer_dimensions]
    }

    pub fn inner_dimensions(&self) -> &[Dimension] {
        &self.dimensions[self.outer_dimensions..]
    }

    pub fn slots(&self) -> usize {
        self.dimensions
            .iter()
            .map(|dimension| dimension.len)
            .product()
    }

    /// For each slot along these dimensions, the power of the root of unity that it is the value at.
    pub fn units(&self, dimensions: &[Dimension]) -> Vec<u64> {
        grid(
            self.index,
            dimensions
                .iter()
                .map(|dimension| (dimension.generator, dimension.len)),
        )
    }
}

/// Independent generators of the units up to powers of `base`: the longest first, and good if any is.
fn generators(modulus: Modulus, base: u64) -> Vec<Dimension> {
    let n = modulus.get();
    let size = totient(modulus.get()) as u64;
    let mut axes = vec![(base, modulus.order(base))];
    let mut found = Vec::new();
    let members = |axes: &[(u64, usize)]| {
        let mut members = vec![false; n as usize];
        for unit in grid(modulus, axes.iter().copied()) {
            members[unit as usize] = true;
        }
        members
    };
    let powers_of_base = members(&axes);
    let divisors = prime_powers(size);
    loop {
        let reached = members(&axes);
        let candidate = |generator: u64| {
            let mut len = size;
            for &(prime, _) in &divisors {
                while len.is_multiple_of(prime)
                    && reached[modulus.pow(generator, len / prime) as usize]
                {
                    len /= prime;
                }
            }
            let wrap = modulus.pow(generator, len);
            (len > 1 && powers_of_base[wrap as usize]).then_some(Dimension {
                generator,
                len: len as usize,
                good: wrap == 1,
            })
        };
        let candidates = (1..n)
            .rev()
            .filter(|&unit| gcd(unit, n) == 1 && !reached[unit as usize])
            .filter_map(candidate);
        let Some(best) = candidates.max_by_key(|dimension| (dimension.len, dimension.good)) else {
            return found;
        };
        axes.push((best.generator, best.len));
        found.push(best);
    }
}
