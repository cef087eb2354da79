//! Secrets, as an attacker sees them.

use super::policy::{BLOCK_MARGIN_BITS, MARGIN_BITS, least_log2_sigma};
use crate::{Literal, RingSecret};

/// Wires and public keys are held in words of this many bits.
pub(crate) const WIRE_WORD_BITS: u32 = 32;
/// Ring keys are made on a torus of this many bits.
pub(crate) const RING_WORD_BITS: u32 = 64;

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
    /// The variance of one coefficient of the key.
    pub(super) fn secret_variance(&self) -> f64 {
        let share = |weight| weight as f64 / self.dimension as f64;
        match self.secret {
            Secret::Binary => 0.25,
            Secret::Ternary => 2.0 / 3.0,
            Secret::SparseBinary(weight) => share(weight) * (1.0 - share(weight)),
            Secret::SparseTernary(weight) => share(weight),
        }
    }
}

/// One secret, with the structure that the lattice estimator does not see.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Key {
    pub problem: Problem,
    /// The key starts with this many blocks, each with at most one bit set.
    pub blocks: usize,
    pub block_length: usize,
}

impl Key {
    /// A secret without blocks.
    pub fn plain(problem: Problem) -> Self {
        Self {
            problem,
            blocks: 0,
            block_length: 1,
        }
    }

    /// One party's LWE key.
    pub fn lwe(set: &Literal) -> Self {
        let dimension = set.lwe_dimension;
        let block_length = set.rotation.block_length();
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

    /// One party's ring key. The temporary keys of a joint key generation are distributed alike.
    pub fn ring(set: &Literal) -> Self {
        let lwe = Self::lwe(set);
        let shared = set.key_switch.shared;
        let own = set.switched_coefficients();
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
            // With fewer zeros than that it tends to a key of ±1, which is 2·bit − 1: a binary key in disguise.
            RingSecret::Ternary(p) if p > 1.0 / 3.0 => Secret::Binary,
            RingSecret::Ternary(p) => Secret::SparseTernary(nonzero(p)),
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

    /// The binary weights with which a sender adds up the rows of a public key. Whoever finds them reads the message.
    pub fn public_key_weights(set: &Literal) -> Self {
        Self::plain(Problem {
            dimension: set.glwe_dimension(),
            log2_sigma: set.glwe_log2_sigma.max(least_log2_sigma(WIRE_WORD_BITS)),
            secret: Secret::Binary,
        })
    }

    /// May's meet-in-the-middle attack, at (key space)^0.28 as in Lee et al. §3.1, if the key is all blocks.
    pub fn may_bits(&self) -> Option<f64> {
        self.is_all_blocks()
            .then(|| 0.28 * self.blocks as f64 * (self.block_length as f64 + 1.0).log2())
    }

    /// What the lattice estimator must give for a claim of `level` bits.
    pub fn required_lattice_bits(&self, level: f64) -> f64 {
        if self.is_all_blocks() {
            level + BLOCK_MARGIN_BITS
        } else {
            level + MARGIN_BITS
        }
    }

    fn is_all_blocks(&self) -> bool {
        self.blocks > 0 && self.blocks == self.problem.dimension / self.block_length
    }
}

fn lwe_weight(set: &Literal) -> usize {
    (set.lwe_dimension as f64 / (set.rotation.block_length() + 1) as f64).round() as usize
}
