//! Holding secrets against the policy.

use std::collections::BTreeMap;

use super::policy::{LEVEL, LOG2_FAILURE, least_log2_sigma};
use super::{Estimator, Key, hybrid};

/// The attacks on one key, in bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attacks {
    /// By the lattice estimator; `None` far outside the recorded runs.
    pub lattice: Option<f64>,
    /// Whether `lattice` is a recorded run's figure, not the fitted model's.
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

impl Estimator {
    pub fn attacks(&self, key: &Key) -> Attacks {
        let lattice = self.bits(&key.problem);
        let has_blocks = key.blocks > 0 && lattice.is_some();
        Attacks {
            lattice,
            direct: self.recorded(&key.problem).is_some() || self.modelled(&key.problem).is_none(),
            may: key.may_bits(),
            block_hybrid: has_blocks.then(|| hybrid::block_guessing_bits(key)),
        }
    }
}

/// The verdict on a parameter set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Security {
    /// Each secret's name, such as "LWE key", and the attacks on it.
    pub secrets: Vec<(&'static str, Attacks)>,
    /// Each way in which the set misses the policy. A secure set has none.
    pub shortfalls: Vec<String>,
}

impl Security {
    pub const LWE_KEY: &'static str = "LWE key";
    pub const RING_KEY: &'static str = "ring key";
    pub const PUBLIC_KEY_WEIGHTS: &'static str = "secret of a public-key encryption";
    pub const SPARSE_KEY: &'static str = "sparse key";

    pub fn is_secure(&self) -> bool {
        self.shortfalls.is_empty()
    }

    /// The cheapest known attack on any secret. With a secret that cannot be judged, there is a figure only if
    /// it is below the level, since a higher one would mislead.
    pub fn bits(&self) -> Option<f64> {
        let figures = self.secrets.iter().map(|(_, attacks)| attacks.bits());
        let are_all_known = figures.clone().all(|bits| bits.is_some());
        let cheapest = figures.flatten().fold(f64::INFINITY, f64::min);
        (are_all_known || cheapest < LEVEL).then_some(cheapest)
    }

    /// The cheapest attack on each secret, by the secret's name.
    pub fn figures(&self) -> BTreeMap<&'static str, Option<f64>> {
        let each = self
            .secrets
            .iter()
            .map(|(name, attacks)| (*name, attacks.bits()));
        each.collect()
    }

    /// The attacks on the secret of that name, if the set has it.
    pub fn attacks_on(&self, secret: &str) -> Option<&Attacks> {
        let found = self.secrets.iter().find(|(name, _)| *name == secret);
        found.map(|(_, attacks)| attacks)
    }

    /// Adds a secret, on which lattice attacks must cost `lattice_bits`, and the others the level.
    pub(super) fn judge(&mut self, name: &'static str, attacks: Attacks, lattice_bits: f64) {
        if attacks.lattice.is_none() {
            self.shortfalls.push(format!(
                "the {name} is too far from any estimator run to be judged"
            ));
        }
        for (attack, bits, required) in [
            ("lattice attacks", attacks.lattice, lattice_bits),
            ("May's attack", attacks.may, LEVEL),
            ("block guessing", attacks.block_hybrid, LEVEL),
        ] {
            if let Some(bits) = bits.filter(|&bits| bits < required) {
                self.shortfalls.push(format!(
                    "the {name} has {bits:.1} bits against {attack}, not {required}"
                ));
            }
        }
        self.secrets.push((name, attacks));
    }

    /// Adds a secret of a scheme on the torus, whose samples are held in words of `word_bits`.
    pub(crate) fn judge_on_torus(
        &mut self,
        estimator: &Estimator,
        name: &'static str,
        key: &Key,
        word_bits: u32,
    ) {
        self.judge(
            name,
            estimator.attacks(key),
            key.required_lattice_bits(LEVEL),
        );
        if key.problem.log2_sigma < least_log2_sigma(word_bits) {
            self.shortfalls.push(format!(
                "the {name}'s noise is under 2 units of its {word_bits}-bit word"
            ));
        }
    }

    /// Adds a step that can fail, such as "a bootstrap".
    pub(crate) fn judge_failure(&mut self, step: &str, log2_failure: f64) {
        if log2_failure > LOG2_FAILURE || log2_failure.is_nan() {
            self.shortfalls.push(format!(
                "{step} fails at a rate of 2^{log2_failure:.1}, not 2^{LOG2_FAILURE}"
            ));
        }
    }
}
