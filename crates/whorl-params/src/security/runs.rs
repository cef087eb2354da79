//! The recorded runs of the lattice estimator. `data/estimate.py` prints their rows.

use super::{Problem, Secret};

/// The model is fitted to these. A new row moves it, and may move a user's searched set across the policy's line.
const FITTED: &str = include_str!("../../data/estimates.csv");
/// Further runs, made for presets. They test the model and leave it alone.
const FURTHER: &str = include_str!("../../data/preset-runs.csv");

/// The problem takes four columns, then come the cheapest figure and one for each of six attacks.
const COLUMNS_WITH_PRIMAL_HYBRIDS: usize = 11;

#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub problem: Problem,
    /// The cheapest of usvp, bdd, dual and dual_hybrid, and of the two primal hybrids if they were run.
    pub bits: f64,
    pub has_primal_hybrids: bool,
}

pub(super) fn all() -> Vec<Run> {
    [fitted(), further()].concat()
}

pub(super) fn fitted() -> Vec<Run> {
    FITTED.lines().skip(1).filter_map(parse).collect()
}

pub(super) fn further() -> Vec<Run> {
    FURTHER.lines().skip(1).filter_map(parse).collect()
}

fn parse(line: &str) -> Option<Run> {
    let fields: Vec<&str> = line.split(',').collect();
    let [dimension, _, secret, log2_sigma, bits, ..] = fields[..] else {
        return None;
    };
    let secret = match secret.split_once(':') {
        None if secret == "binary" => Secret::Binary,
        None if secret == "ternary" => Secret::Ternary,
        Some(("binary", weight)) => Secret::SparseBinary(weight.parse().ok()?),
        Some(("ternary", weight)) => Secret::SparseTernary(weight.parse().ok()?),
        _ => return None,
    };
    let problem = Problem {
        dimension: dimension.parse().ok()?,
        log2_sigma: log2_sigma.parse().ok()?,
        secret,
    };
    Some(Run {
        problem,
        bits: bits.parse().ok()?,
        has_primal_hybrids: fields.len() == COLUMNS_WITH_PRIMAL_HYBRIDS,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_row_is_read() {
        assert_eq!(
            super::all().len(),
            super::FITTED.lines().count() + super::FURTHER.lines().count() - 2
        );
    }
}
