//! The secrets of each scheme.

use super::key::WIRE_WORD_BITS;
use super::policy::{LEVEL, MAX_BLOCK_LENGTH};
use super::{Estimator, Key, Problem, Security};
use crate::Params;
use crate::multikey::Decryption;

/// Ring keys are made on a torus of this many bits.
const RING_WORD_BITS: u32 = 64;
const PUBLIC_KEY_WEIGHTS: &str = "secret of a public-key encryption";

/// What an attacker faces under a BGV set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BgvProblems {
    /// The secret key, at the whole modulus.
    pub key: Problem,
    /// The polynomial by which a sender multiplies the public key.
    pub public_key_weights: Problem,
    /// The key that recryption decrypts under, at its own small modulus.
    pub sparse_key: Option<Problem>,
}

impl Estimator {
    /// The verdict on a set that bootstraps, under one key or under many.
    pub fn assess(&self, set: &Params) -> Security {
        let mut secrets = vec![
            (Security::LWE_KEY, Key::lwe(set), set.key_switch.word_bits),
            (Security::RING_KEY, Key::ring(set), RING_WORD_BITS),
            (
                PUBLIC_KEY_WEIGHTS,
                Key::public_key_weights(set),
                WIRE_WORD_BITS,
            ),
        ];
        if set.parties > 1 {
            // A party's wide key, and each temporary key of an opening.
            let word_bits = 8 * Decryption::SENT_BYTES as u32;
            secrets.push((
                "joint decryption key",
                Key::plain(Decryption::PROBLEM),
                word_bits,
            ));
        }
        let mut security = Security::default();
        for (name, key, word_bits) in secrets {
            security.judge_on_torus(self, name, &key, word_bits);
        }
        if set.rotation.block_length() > MAX_BLOCK_LENGTH {
            let shortfall = format!("blocks are longer than {MAX_BLOCK_LENGTH}");
            security.shortfalls.push(shortfall);
        }
        security.judge_failure("a bootstrap", set.log2_failure());
        security
    }

    /// The verdict on the set of a search, which has one key and no bootstrap.
    pub fn assess_leveled(&self, key: Problem, log2_failure: f64) -> Security {
        let mut security = Security::default();
        security.judge_on_torus(self, Security::RING_KEY, &Key::plain(key), RING_WORD_BITS);
        security.judge_failure("a search", log2_failure);
        security
    }

    /// The verdict on a BGV set. Its keys need the level itself, with no margin, as is usual for that scheme.
    pub fn assess_bgv(&self, problems: &BgvProblems, log2_failure: f64) -> Security {
        let mut secrets = vec![
            (Security::RING_KEY, problems.key),
            (PUBLIC_KEY_WEIGHTS, problems.public_key_weights),
        ];
        if let Some(problem) = problems.sparse_key {
            secrets.push((Security::SPARSE_KEY, problem));
        }
        let mut security = Security::default();
        for (name, problem) in secrets {
            security.judge(name, self.attacks(&Key::plain(problem)), LEVEL);
        }
        security.judge_failure("an operation", log2_failure);
        security
    }
}
