//! Parameters: a plain literal, and the checked value that knows every size that follows from it.

pub(crate) mod chain;
pub(crate) mod exponents;
pub(crate) mod hypercube;
pub(crate) mod noise;
pub mod presets;
mod security;
pub(crate) mod stages;

use whorl_math::modular::{Cyclotomic, Modulus, is_prime, prime_powers};

pub use exponents::{Exponents, Range, Recryption};
pub use hypercube::Dimension;

use crate::Error;
use chain::{Chain, PrimeSet};
use hypercube::{Hypercube, totient};
use noise::{Noise, log_add, log2};

const LARGEST_INDEX: u64 = 1 << 17;
const LARGEST_SLOT_DEGREE: usize = 128;
const LARGEST_MODULUS_BITS: u32 = 2400;
/// Recryption's constants take the cube of the inner factor to make.
const LARGEST_INNER_FACTOR: u64 = 1500;
const LARGEST_DIGIT_DEGREE: u64 = 2048;

/// The numbers that define a parameter set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    /// The ring is Z[X]/Φ_m.
    pub m: u64,
    /// The plaintext modulus is p^r.
    pub p: u64,
    pub r: u32,
    /// The size of the whole ciphertext modulus, the key-switching primes included.
    pub modulus_bits: u32,
    pub switching_primes: usize,
    pub recryption: Option<Recryption>,
}

/// A checked parameter set. Making one builds no tables.
#[derive(Clone, Debug)]
pub struct Params {
    literal: Literal,
    pub(crate) hypercube: Hypercube,
    pub(crate) chain: Chain,
    pub(crate) noise: Noise,
    exponents: Option<Exponents>,
}

/// Predicted sizes in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub ciphertext_file: u64,
    pub server_key_file: u64,
    pub server_key_memory: u64,
    pub rekey_memory: u64,
    /// The most that a recryption holds beside the key: constants and ciphertexts.
    pub recryption_memory: u64,
    /// What each further thread adds to that in a full recryption.
    pub memory_per_thread: u64,
}

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(Error::Params(format!($($message)+)));
        }
    };
}

impl Params {
    pub fn new(literal: Literal) -> Result<Self, Error> {
        let Literal {
            m,
            p,
            r,
            modulus_bits,
            switching_primes,
            recryption,
        } = literal;
        require!(
            (16..=LARGEST_INDEX).contains(&m),
            "the ring index m = {m} is outside 16..={LARGEST_INDEX}"
        );
        let fits = |exponent: u32| p.checked_pow(exponent).is_some_and(|t| t < 1 << 32);
        require!(
            r > 0 && fits(r),
            "the plaintext modulus {p}^{r} must have r ≥ 1 and be below 2^32"
        );
        require!(
            is_prime(p),
            "p = {p} is not a prime: the plaintext modulus must be a power of one"
        );
        require!(
            !m.is_multiple_of(p),
            "p = {p} divides m = {m}, so the ring has no slots: choose an m coprime to p"
        );
        let degree = Modulus::new(m).order(p);
        let largest_prime = prime_powers(m).last().map_or(1, |factor| factor.0);
        require!(
            m * largest_prime <= 1 << 30,
            "m = {m} times its factor {largest_prime} exceeds 2^30: choose a smoother m"
        );
        require!(
            degree <= LARGEST_SLOT_DEGREE,
            "slots would have degree {degree}, above {LARGEST_SLOT_DEGREE}: choose an m modulo which {p} has a smaller order"
        );
        require!(
            modulus_bits <= LARGEST_MODULUS_BITS,
            "a modulus of {modulus_bits} bits is above the limit of {LARGEST_MODULUS_BITS}"
        );
        require!(
            (1..=16).contains(&switching_primes),
            "{switching_primes} key-switching primes are outside 1..=16"
        );

        let hypercube = Hypercube::new(m, p, recryption.is_some());
        let mut exponents = None;
        if let Some(
            wanted @ Recryption {
                weight,
                u,
                v,
                range,
            },
        ) = recryption
        {
            let most = totient(m) / 2;
            let inner = hypercube.inner;
            require!(
                (1..=most).contains(&weight),
                "the sparse key's weight {weight} is outside 1..={most}"
            );
            let unit = |x: u64| !x.is_multiple_of(p) && x < 1 << 20;
            require!(
                unit(u) && unit(v.unsigned_abs()),
                "u = {u} and v = {v} must be below 2^20, and {p} must divide neither"
            );
            require!(
                range == Range::LoadCapacity || (u, v) == (1, 1),
                "the range {range:?} holds only for u = v = 1"
            );
            require!(
                inner <= LARGEST_INNER_FACTOR,
                "recryption needs a factor of m = {m} up to {LARGEST_INNER_FACTOR} that holds its even part and repeated primes, and \
                 modulo which {p} has order {degree}; the smallest is {inner}"
            );
            exponents = Exponents::choose(m, p, r, wanted, exponents::DEVIATIONS).filter(|found| {
                fits(found.digits() + r)
                    && (p - 1) * u64::from(found.digits() + r - 1) < LARGEST_DIGIT_DEGREE
            });
            require!(
                exponents.is_some(),
                "the plaintext modulus {p}^{r} is too large to recrypt: lower it, or do without recryption"
            );
        }
        let step = Cyclotomic::new(&[m]).root_order();
        let chain = Chain::new(step, p, modulus_bits, switching_primes).map_err(Error::Params)?;
        let shared =
            |prime: &Modulus| exponents.is_some_and(|found| found.q.is_multiple_of(prime.get()));
        require!(
            !chain.primes.iter().any(shared),
            "u·p^e + v shares a prime with the modulus: change u or v"
        );
        Ok(Self {
            literal,
            hypercube,
            chain,
            noise: Noise::new(m),
            exponents,
        })
    }

    pub fn literal(&self) -> &Literal {
        &self.literal
    }

    /// φ(m).
    pub fn degree(&self) -> usize {
        totient(self.literal.m)
    }

    pub fn slots(&self) -> usize {
        self.hypercube.slots()
    }

    pub fn slot_degree(&self) -> usize {
        self.hypercube.slot_degree
    }

    pub fn dimensions(&self) -> &[Dimension] {
        &self.hypercube.dimensions
    }

    /// All primes of the ciphertext modulus.
    pub fn primes(&self) -> usize {
        self.chain.all.len()
    }

    /// Whether the sum of all slots is a coefficient, as [`crate::Packer`] needs.
    pub fn has_totals(&self) -> bool {
        self.literal.m.is_power_of_two() && self.slot_degree() == 1 && self.literal.r == 1
    }

    pub fn plaintext_modulus(&self) -> u64 {
        self.literal.p.pow(self.literal.r)
    }

    /// The largest plaintext modulus in use: that inside a recryption.
    pub(crate) fn widest_plaintext_modulus(&self) -> u64 {
        self.literal
            .p
            .pow(self.literal.r + self.exponents.map_or(0, |exponents| exponents.digits()))
    }

    pub fn exponents(&self) -> Option<Exponents> {
        self.exponents
    }

    /// The size of the largest modulus that the secret key is used at, rounded up, and at least the size asked for.
    pub fn modulus_bits(&self) -> u32 {
        (self.chain.bits(self.chain.all).ceil() as u32).max(self.literal.modulus_bits)
    }

    /// The size of the only modulus that the sparse key is used at.
    pub fn sparse_modulus_bits(&self) -> f64 {
        self.chain.bits(self.chain.sparse())
    }

    /// The chance that one recryption, or as much other work, goes wrong.
    pub fn log2_failure(&self) -> f64 {
        log_add(
            self.noise.log2_failure(),
            self.exponents
                .map_or(f64::NEG_INFINITY, |found| found.log2_failure),
        )
    }

    /// The bits by which this noise may still grow at this modulus.
    pub(crate) fn capacity(&self, primes: PrimeSet, noise: f64) -> f64 {
        self.chain.bits(primes) - 1.0 - self.noise.coefficient - noise
    }

    pub fn fresh_capacity(&self) -> f64 {
        self.capacity(
            self.chain.working,
            self.noise.fresh(self.plaintext_modulus(), false),
        )
    }

    /// The capacity that a ciphertext must keep to be recrypted, whatever the constants turn out to be.
    pub fn recryption_reserve(&self) -> Option<f64> {
        let exponents = self.exponents?;
        let shapes = stages::shapes(&self.hypercube, true);
        let constant = log2(totient(self.hypercube.inner) as u64 * (self.plaintext_modulus() / 2));
        let growth: f64 = shapes
            .iter()
            .map(|shape| constant + log2(shape.len() as u64) + 2.0)
            .sum();
        Some(growth + (exponents.q as f64 / exponents.allowance).log2() + 1.0)
    }

    pub fn sizes(&self) -> Sizes {
        let chain = &self.chain;
        let degree = self.degree() as u64;
        let limbs = chain.all.len() as u64;
        let recrypts = u64::from(self.exponents.is_some());
        let switch_keys = self.automorphism_keys().len() as u64 + 1;
        let key_limbs = (switch_keys * chain.digits.len() as u64 + recrypts) * limbs + 2 * recrypts;
        let shapes = stages::shapes(&self.hypercube, false);
        let d = self.slot_degree();
        let constants = 3 * shapes.iter().map(stages::Shape::len).sum::<usize>() + d * d;
        let held = shapes
            .iter()
            .map(|shape| shape.baby.1 + shape.len() / shape.baby.1)
            .fold(2 * d, usize::max);
        let powers = 16 + 4 * self.literal.p.isqrt();
        let working = (held as u64 + powers) * 2 * degree
            + (constants * stages::period(&self.hypercube)) as u64;
        Sizes {
            ciphertext_file: 2 * chain.working.len() as u64 * degree * 6,
            server_key_file: key_limbs * degree * 6,
            server_key_memory: 2 * key_limbs * degree * 8,
            rekey_memory: 2 * (chain.working.len() as u64).pow(2) * degree * 8,
            recryption_memory: recrypts * working * limbs * 8,
            memory_per_thread: powers * 2 * degree * limbs * 8,
        }
    }
}
