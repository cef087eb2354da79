//! The primes of the ciphertext modulus.
//!
//! A ciphertext may live on any subset of them. Most have 48 bits, to fill the arithmetic's words; five
//! are shorter, so that a subset of nearly any size exists and a product drops no more than it must.

use std::ops::{BitAnd, BitOr, Sub};

use whorl_math::modular::{MODULUS_BITS, Modulus, is_prime};

/// How many bits each short prime lacks. Their subsets lack every even number up to 46.
const SHORTFALLS: [u32; 5] = [2, 4, 8, 16, 16];

/// A subset of a chain's primes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrimeSet(pub u64);

impl PrimeSet {
    pub fn one(prime: usize) -> Self {
        Self(1 << prime)
    }

    fn range(range: std::ops::Range<usize>) -> Self {
        Self(range.map(|prime| 1 << prime).sum())
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..64 - self.0.leading_zeros() as usize).filter(move |&prime| self.contains(prime))
    }

    pub fn contains(self, prime: usize) -> bool {
        self.0 >> prime & 1 == 1
    }

    pub fn within(self, other: Self) -> bool {
        (self - other).is_empty()
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }
}

macro_rules! set_operations {
    ($($name:ident $method:ident |$a:ident, $b:ident| $bits:expr;)+) => {$(
        impl $name for PrimeSet {
            type Output = Self;
            fn $method(self, Self($b): Self) -> Self {
                let $a = self.0;
                Self($bits)
            }
        }
    )+};
}
set_operations! {
    BitOr bitor |a, b| a | b;
    BitAnd bitand |a, b| a & b;
    Sub sub |a, b| a & !b;
}

/// The long primes, then the short ones, then those kept for key switching.
#[derive(Clone, Debug)]
pub struct Chain {
    pub primes: Vec<Modulus>,
    bits: Vec<f64>,
    pub all: PrimeSet,
    /// The primes that a key switch can start from.
    pub working: PrimeSet,
    /// The working primes in groups, each about as large as the key-switching primes together.
    pub digits: Vec<PrimeSet>,
    /// The moduli that a ciphertext is switched to, with their bits.
    pub levels: Vec<(PrimeSet, f64)>,
}

impl Chain {
    /// Primes that are 1 modulo `step`, other than `plaintext_prime`, of at most `total_bits` together.
    pub fn new(
        step: u64,
        plaintext_prime: u64,
        total_bits: u32,
        special: usize,
    ) -> Result<Self, String> {
        let unshortened = total_bits + SHORTFALLS.iter().sum::<u32>();
        let count = unshortened.div_ceil(MODULUS_BITS) as usize;
        let Some(long) = count
            .checked_sub(SHORTFALLS.len() + special)
            .filter(|&long| long > 0)
        else {
            return Err(format!(
                "a modulus of {total_bits} bits has no room beside {special} key-switching primes: raise it"
            ));
        };
        let shortfalls = [vec![0; long], SHORTFALLS.to_vec(), vec![0; special]].concat();
        let mut sizes: Vec<_> = shortfalls
            .iter()
            .map(|shortfall| MODULUS_BITS - shortfall)
            .collect();
        let excess = count * MODULUS_BITS as usize - unshortened as usize;
        for &i in (0..count)
            .filter(|&i| sizes[i] > 32)
            .collect::<Vec<_>>()
            .iter()
            .cycle()
            .take(excess)
        {
            sizes[i] -= 1;
        }

        let mut primes = Vec::new();
        for size in sizes {
            let unused = |&n: &u64| {
                is_prime(n) && n != plaintext_prime && !primes.contains(&Modulus::new(n))
            };
            // Where primes of the wanted form are sparse, a short one may have to be longer.
            let below = |size: u32| {
                (1..(1u64 << size) / step)
                    .rev()
                    .map(|k| k * step + 1)
                    .find(unused)
            };
            let prime = (size..=MODULUS_BITS)
                .find_map(below)
                .ok_or("the ring has too few transform primes")?;
            primes.push(Modulus::new(prime));
        }
        let bits = primes
            .iter()
            .map(|prime| (prime.get() as f64).log2())
            .collect();
        let all = PrimeSet::range(0..count);
        let working = PrimeSet::range(0..count - special);
        let mut chain = Self {
            primes,
            bits,
            all,
            working,
            digits: Vec::new(),
            levels: Vec::new(),
        };

        let room = chain.bits(all - working) + 4.0;
        let mut digits: Vec<PrimeSet> = Vec::new();
        for prime in working.iter().map(PrimeSet::one) {
            match digits.last_mut() {
                Some(digit) if chain.bits(*digit | prime) <= room => *digit = *digit | prime,
                _ => digits.push(prime),
            }
        }
        let with_short = |prefix| {
            (0..1 << SHORTFALLS.len())
                .map(move |short| PrimeSet::range(0..prefix) | PrimeSet(short << long))
        };
        chain.levels = (0..=long)
            .flat_map(with_short)
            .skip(1)
            .map(|set| (set, chain.bits(set)))
            .collect();
        chain.digits = digits;
        Ok(chain)
    }

    pub fn bits(&self, set: PrimeSet) -> f64 {
        set.iter().map(|prime| self.bits[prime]).sum()
    }

    /// The product of `set` modulo `modulus`.
    pub fn product(&self, set: PrimeSet, modulus: Modulus) -> u64 {
        modulus.product(set.iter().map(|prime| self.primes[prime].get()))
    }

    /// The product of `to` over the product of `from`, modulo a number coprime to what does not cancel.
    pub fn ratio(&self, to: PrimeSet, from: PrimeSet, modulus: Modulus) -> u64 {
        modulus.divide(
            self.product(to - from, modulus),
            self.product(from - to, modulus),
        )
    }

    /// The short primes with no long one, with one, and so on. Each set has levels of nearly every smaller size.
    pub fn prefixes(&self) -> impl Iterator<Item = PrimeSet> + use<> {
        let long = self.working.len() - SHORTFALLS.len();
        let short = self.working - PrimeSet::range(0..long);
        (0..=long).map(move |count| PrimeSet::range(0..count) | short)
    }

    /// The only two primes under which the sparse key is used: a working one, and one to switch with.
    pub fn sparse(&self) -> PrimeSet {
        PrimeSet::one(0) | PrimeSet::one(self.primes.len() - 1)
    }
}
