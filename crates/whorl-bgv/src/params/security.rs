//! The secrets of a parameter set, as the security policy judges them.

use whorl_params::security::{BgvProblems, Estimator, Problem, Secret, Security};

use super::Params;
use super::noise::SIGMA;
use super::presets::{self, Purpose};

impl Params {
    /// The verdict on this set.
    pub fn security(&self, estimator: &Estimator) -> Security {
        let mut security = estimator.assess_bgv(&self.problems(), self.log2_failure());
        let is_for_research =
            presets::of(self.literal()).is_some_and(|preset| preset.purpose == Purpose::Paper);
        if is_for_research {
            let shortfall = "the set is a paper's, kept for research";
            security.shortfalls.push(shortfall.into());
        }
        security
    }

    pub fn problems(&self) -> BgvProblems {
        let problem = |modulus_bits: f64, secret| Problem {
            dimension: self.degree(),
            // To two places, as the estimator's runs are recorded.
            log2_sigma: ((SIGMA.log2() - modulus_bits.ceil()) * 100.0).round() / 100.0,
            secret,
        };
        let sparse_key = self.literal().recryption.map(|recryption| {
            problem(
                self.sparse_modulus_bits(),
                Secret::SparseTernary(recryption.weight),
            )
        });
        BgvProblems {
            key: problem(self.modulus_bits().into(), Secret::Ternary),
            public_key_weights: problem(self.chain.bits(self.chain.working), Secret::Ternary),
            sparse_key,
        }
    }
}
