//! The secrets of the schemes that have parameter types of their own.

use super::policy::LEVEL;
use super::{Estimator, Key, Problem, RING_WORD_BITS, Security};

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
            (Security::PUBLIC_KEY_WEIGHTS, problems.public_key_weights),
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
