//! What the known attacks cost, and the policy that a secure set meets.

mod fit;
mod hybrid;
mod runs;

use crate::{Literal, Params, RingSecret};

pub use fit::Estimator;

/// The level that a secure set claims, in bits.
pub const LEVEL: f64 = 128.0;
/// Failures leak the key to whoever sees decrypted results, so their rate is part of the policy.
pub const LOG2_FAILURE: f64 = -128.0;
/// The longest block that a secure set may use.
pub const MAX_BLOCK_LENGTH: usize = 4;

/// Noise must be at least 2 units of the word that holds it.
pub fn least_log2_sigma(word_bits: u32) -> f64 {
    1.0 - f64::from(word_bits)
}

/// A key's distribution, as the lattice estimator sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Secret {
    Binary,
    Ternary,
    /// This many ones.
    SparseBinary(usize),
    /// This many nonzero coefficients, half of each sign.
    SparseTernary(usize),
}

/// An LWE problem with unlimited samples. The modulus does not matter while σ is some units of it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Problem {
    pub dimension: usize,
    /// Relative to the modulus.
    pub log2_sigma: f64,
    pub secret: Secret,
}

impl Problem {
    /// See [`Estimator::bits`]; make one [`Estimator`] for many problems.
    pub fn bits(&self) -> Option<f64> {
        Estimator::new().bits(self)
    }

    /// The variance of one coefficient of the key.
    fn secret_variance(&self) -> f64 {
        let share = |weight| weight as f64 / self.dimension as f64;
        match self.secret {
            Secret::Binary => 0.25,
            Secret::Ternary => 2.0 / 3.0,
            Secret::SparseBinary(weight) => share(weight) * (1.0 - share(weight)),
            Secret::SparseTernary(weight) => share(weight),
        }
    }
}

/// One of a set's two keys, for one party.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    pub problem: Problem,
    /// The key starts with this many blocks, each with at most one bit set.
    pub blocks: usize,
    pub block_length: usize,
}

impl Key {
    pub fn lwe(set: &Literal) -> Self {
        let (dimension, block_length) = (set.lwe_dimension, set.rotation.block_length());
        let (secret, blocks) = match block_length {
            1 => (Secret::Binary, 0),
            _ => (
                Secret::SparseBinary(lwe_weight(set)),
                dimension / block_length,
            ),
        };
        Self {
            problem: Problem {
                dimension,
                log2_sigma: set.lwe_log2_sigma,
                secret,
            },
            blocks,
            block_length,
        }
    }

    pub fn ring(set: &Literal) -> Self {
        let (lwe, shared, own) = (
            Self::lwe(set),
            set.key_switch.shared,
            set.switched_coefficients(),
        );
        let nonzero = |probability: f64| (2.0 * probability * own as f64).round() as usize;
        let secret = match set.ring_secret {
            RingSecret::Binary if shared && lwe.blocks > 0 => {
                Secret::SparseBinary(lwe_weight(set) + own / 2)
            }
            RingSecret::Binary => Secret::Binary,
            // The estimator has no mixed key, so the signs are given away.
            RingSecret::Ternary(p) if shared => {
                Secret::SparseBinary(lwe_weight(set) + nonzero(p.min(0.25)))
            }
            RingSecret::Ternary(p) if (3.0 * p - 1.0).abs() < 1e-3 => Secret::Ternary,
            RingSecret::Ternary(p) => Secret::SparseTernary(nonzero(p.min(1.0 / 3.0))),
        };
        let problem = Problem {
            dimension: set.glwe_dimension(),
            log2_sigma: set.glwe_log2_sigma,
            secret,
        };
        Self {
            problem,
            blocks: if shared { lwe.blocks } else { 0 },
            ..lwe
        }
    }

    /// May's meet-in-the-middle attack, at (key space)^0.28 as in Lee et al. §3.1, if the key is all blocks.
    pub fn may_bits(&self) -> Option<f64> {
        self.is_all_blocks()
            .then(|| 0.28 * self.blocks as f64 * (self.block_length as f64 + 1.0).log2())
    }

    /// The dual hybrid attack that guesses whole blocks (Lee et al. §3.1), if the key has any.
    pub fn block_hybrid_bits(&self) -> Option<f64> {
        (self.blocks > 0).then(|| hybrid::block_guessing_bits(self))
    }

    /// What the lattice estimator must give for a claim of `level` bits. It is blind to blocks, so they need more.
    pub fn required_lattice_bits(&self, level: f64) -> f64 {
        level + if self.is_all_blocks() { 6.0 } else { 4.0 }
    }

    fn is_all_blocks(&self) -> bool {
        self.blocks > 0 && self.blocks == self.problem.dimension / self.block_length
    }
}

fn lwe_weight(set: &Literal) -> usize {
    (set.lwe_dimension as f64 / (set.rotation.block_length() + 1) as f64).round() as usize
}

/// The attacks on one key, in bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attacks {
    /// By the lattice estimator; `None` far outside the recorded runs.
    pub lattice: Option<f64>,
    /// Whether `lattice` is a run on this very problem, not the fitted model.
    pub direct: bool,
    pub may: Option<f64>,
    pub block_hybrid: Option<f64>,
}

impl Attacks {
    /// The cheapest attack, if all are known.
    pub fn bits(&self) -> Option<f64> {
        self.lattice.map(|lattice| {
            [self.may, self.block_hybrid]
                .into_iter()
                .flatten()
                .fold(lattice, f64::min)
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Security {
    pub lwe: Attacks,
    pub ring: Attacks,
    /// Each way in which the set misses the policy. A secure set has none.
    pub shortfalls: Vec<String>,
}

impl Security {
    /// The cheapest attack on either key, if all are known.
    pub fn bits(&self) -> Option<f64> {
        Some(self.lwe.bits()?.min(self.ring.bits()?))
    }
}

impl Estimator {
    pub fn attacks(&self, key: &Key) -> Attacks {
        let lattice = self.bits(&key.problem);
        Attacks {
            lattice,
            direct: self.recorded(&key.problem).is_some(),
            may: key.may_bits(),
            block_hybrid: lattice.and_then(|_| key.block_hybrid_bits()),
        }
    }

    pub fn assess(&self, set: &Params) -> Security {
        let mut shortfalls = Vec::new();
        let [lwe, ring] = [
            ("LWE", Key::lwe(set), set.key_switch.word_bits),
            ("ring", Key::ring(set), 64),
        ]
        .map(|(name, key, word_bits)| {
            let attacks = self.attacks(&key);
            if attacks.lattice.is_none() {
                shortfalls.push(format!(
                    "the {name} key is too far from any estimator run to be judged"
                ));
            }
            for (attack, bits, required) in [
                (
                    "lattice attacks",
                    attacks.lattice,
                    key.required_lattice_bits(LEVEL),
                ),
                ("May's attack", attacks.may, LEVEL),
                ("block guessing", attacks.block_hybrid, LEVEL),
            ] {
                if let Some(bits) = bits.filter(|&bits| bits < required) {
                    shortfalls.push(format!(
                        "the {name} key has {bits:.1} bits against {attack}, not {required}"
                    ));
                }
            }
            if key.problem.log2_sigma < least_log2_sigma(word_bits) {
                shortfalls.push(format!(
                    "the {name} key's noise is under 2 units of its {word_bits}-bit word"
                ));
            }
            attacks
        });
        if set.rotation.block_length() > MAX_BLOCK_LENGTH {
            shortfalls.push(format!("blocks are longer than {MAX_BLOCK_LENGTH}"));
        }
        if set.log2_failure() > LOG2_FAILURE {
            shortfalls.push(format!(
                "a bootstrap fails at a rate of 2^{:.1}, not 2^{LOG2_FAILURE}",
                set.log2_failure()
            ));
        }
        Security {
            lwe,
            ring,
            shortfalls,
        }
    }
}
