//! What tells the blind rotations apart: the LWE key's distribution, what each GGSW of the key
//! encrypts, and the exponent that goes with it.
//!
//! Each GGSW belongs to a pattern of its step's key bits. It encrypts 1 if the bits are exactly that
//! pattern, and its exponent is the sum of the mask's entries at the pattern's ones.

use std::ops::Range;

use whorl_math::random::{SecretRng, Source};
use whorl_math::ring::Update;
use whorl_math::torus::Word;
use whorl_params::{Literal, Rotation};
use zeroize::Zeroizing;

use crate::lwe::Lwe;
use crate::switch::expected_share;

/// A uniform binary key, or one with at most one 1 in each block (Lee et al. §3).
pub fn sample_lwe_key(set: &Literal, rng: &mut SecretRng) -> Zeroizing<Vec<i8>> {
    let length = set.rotation.block_length();
    let mut key = Zeroizing::new(vec![0; set.lwe_dimension]);
    for block in key.chunks_mut(length) {
        let chosen = rng.below(block.len() as u64 + 1);
        for (place, bit) in (0..).zip(block) {
            *bit = i8::from(place == chosen);
        }
    }
    key
}

/// The key bits of one step, and which of them are 1.
#[derive(Clone)]
struct Pattern {
    bits: Range<usize>,
    ones: u32,
}

/// The steps of a rotation through the keys of one party or of several in a row.
pub struct Plan {
    steps: Vec<Range<usize>>,
    patterns: Vec<Pattern>,
    update: Update,
    dimension: usize,
    key_mean: f64,
}

impl Plan {
    pub fn new(set: &Literal, parties: usize) -> Self {
        let (mut steps, mut patterns) = (Vec::new(), Vec::new());
        for party in 0..parties {
            let end = (party + 1) * set.lwe_dimension;
            for first in (party * set.lwe_dimension..end).step_by(set.rotation.width()) {
                let bits = first..end.min(first + set.rotation.width());
                let possible = |ones: &u32| match set.rotation {
                    Rotation::Classic | Rotation::Addends(_) => *ones != 0,
                    Rotation::Block(_) => ones.count_ones() == 1,
                    Rotation::QuietBlock(_) => ones.count_ones() <= 1,
                };
                let start = patterns.len();
                patterns.extend((0..1 << bits.len()).filter(possible).map(|ones| Pattern {
                    bits: bits.clone(),
                    ones,
                }));
                steps.push(start..patterns.len());
            }
        }
        let update = if matches!(set.rotation, Rotation::QuietBlock(_)) {
            Update::Replace
        } else {
            Update::Add
        };
        let key_mean = 1.0 / (set.rotation.block_length() + 1) as f64;
        Self {
            steps,
            patterns,
            update,
            dimension: parties * set.lwe_dimension,
            key_mean,
        }
    }

    /// For each step, the GGSWs that it reads.
    pub fn steps(&self) -> &[Range<usize>] {
        &self.steps
    }

    pub fn update(&self) -> Update {
        self.update
    }

    /// The length of the LWE key.
    pub fn dimension(&self) -> usize {
        self.dimension
    }

    pub fn ggsws(&self) -> usize {
        self.patterns.len()
    }

    /// What each GGSW encrypts.
    pub fn messages(&self, lwe_key: &[i8]) -> Zeroizing<Vec<i8>> {
        let matches = |pattern: &Pattern| {
            let bits = lwe_key[pattern.bits.clone()]
                .iter()
                .rev()
                .fold(0, |bits, &bit| bits << 1 | bit as u32);
            i8::from(bits == pattern.ones)
        };
        Zeroizing::new(self.patterns.iter().map(matches).collect())
    }

    /// Rounds a sample to exponents modulo 2N. The body is rounded down, so that phase p stands for
    /// the whole step from p to p + 1 and a table's stairs are exact (Klemsa's thesis, §3.2.1).
    pub fn switch_modulus(&self, sample: &Lwe, size: usize) -> Lwe {
        assert_eq!(sample.mask.len(), self.dimension);
        let dropped = 31 - size.ilog2();
        let mask: Vec<u32> = sample
            .mask
            .iter()
            .map(|word| word.plus(1 << (dropped - 1)) >> dropped)
            .collect();
        let errors = sample
            .mask
            .iter()
            .zip(&mask)
            .map(|(word, rounded)| word.minus(rounded << dropped).to_signed());
        let body = sample
            .body
            .minus(expected_share(errors.sum(), self.key_mean))
            >> dropped;
        Lwe { mask, body }
    }

    /// The exponent of each GGSW, for a sample from [`Self::switch_modulus`]. They are not reduced.
    pub fn exponents(&self, switched: &Lwe) -> impl Iterator<Item = u32> {
        self.patterns.iter().map(|pattern| {
            (0..)
                .zip(&switched.mask[pattern.bits.clone()])
                .map(|(bit, entry)| (pattern.ones >> bit & 1) * entry)
                .sum()
        })
    }
}
