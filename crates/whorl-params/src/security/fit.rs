//! A least-squares model of the lattice estimator's runs.
//!
//! An attack's cost is nearly proportional to dimension / log(1/σ). The other features correct for small
//! dimensions and for the key's variance.

use std::ops::RangeInclusive;

use super::runs::{self, Run};
use super::{Problem, Secret};

const FEATURES: usize = 11;
/// Taken off a fitted figure: about three times the fit's typical error.
const MARGIN_BITS: f64 = 1.0;

// What the runs cover.
const DIMENSIONS: RangeInclusive<usize> = 400..=49152;
const SECRET_VARIANCES: RangeInclusive<f64> = 0.12..=0.7;
const BITS: RangeInclusive<f64> = 70.0..=256.0;
const LARGEST_LOG2_SIGMA: f64 = -6.0;

/// The recorded runs and the model fitted to them.
#[derive(Clone, Debug)]
pub struct Estimator {
    runs: Vec<Run>,
    coefficients: [f64; FEATURES],
}

impl Default for Estimator {
    fn default() -> Self {
        Self::new()
    }
}

impl Estimator {
    pub fn new() -> Self {
        Self {
            coefficients: least_squares(&trusted(&runs::fitted())),
            runs: runs::all(),
        }
    }

    /// The lattice estimator's figure: its own if this problem was run, else [`Self::modelled`], else that of an
    /// easier run.
    pub fn bits(&self, problem: &Problem) -> Option<f64> {
        self.recorded(problem)
            .or_else(|| self.modelled(problem))
            .or_else(|| self.bounded(problem))
    }

    /// A bound for a ternary key that is too sparse for the model: the best run, hybrid attacks included, that has
    /// no more coefficients, weight or noise. Padding its secret with zeros and adding noise turn it into a
    /// problem of this size.
    fn bounded(&self, problem: &Problem) -> Option<f64> {
        let Secret::SparseTernary(weight) = problem.secret else {
            return None;
        };
        let is_easier = |run: &&Run| {
            run.has_primal_hybrids
                && matches!(run.problem.secret, Secret::SparseTernary(less) if less <= weight)
                && run.problem.dimension <= problem.dimension
                && run.problem.log2_sigma <= problem.log2_sigma
        };
        let easier = self.runs.iter().filter(is_easier);
        easier.map(|run| run.bits).reduce(f64::max)
    }

    /// The result of a run on this very problem. Where the run found no attack within its largest block size,
    /// the model must agree that the problem is hard.
    pub fn recorded(&self, problem: &Problem) -> Option<f64> {
        let bits = self.runs.iter().find(|run| run.problem == *problem)?.bits;
        if bits.is_finite() {
            Some(bits)
        } else {
            self.modelled(problem)
        }
    }

    /// The model's figure less a margin, and at most 256. `None` for a problem that is smaller, sparser or easier
    /// than the runs; a harder one is judged as the nearest that they cover.
    pub fn modelled(&self, problem: &Problem) -> Option<f64> {
        let variance = problem.secret_variance().min(*SECRET_VARIANCES.end());
        if problem.dimension < *DIMENSIONS.start() || !SECRET_VARIANCES.contains(&variance) {
            return None;
        }
        let dimension = problem.dimension.min(*DIMENSIONS.end());
        let features = features(
            dimension,
            problem.log2_sigma.min(LARGEST_LOG2_SIGMA),
            variance,
        );
        // The polynomial may turn round where it has no data, so the leading feature decides out there.
        let bits = match features[1] {
            hardness if hardness > 1.0 => f64::INFINITY,
            hardness if hardness > -1.0 => dot(&self.coefficients, &features).exp() - MARGIN_BITS,
            _ => return None,
        };
        (bits >= *BITS.start() && !problem.log2_sigma.is_nan()).then_some(bits.min(*BITS.end()))
    }
}

/// The estimator's search sometimes misses its minimum, so runs that stand 1.5% above a first fit (two bits at
/// 128, five times the fit's typical error) are left out.
fn trusted(runs: &[Run]) -> Vec<Run> {
    let mut runs: Vec<Run> = runs.iter().copied().filter(is_covered).collect();
    let first = least_squares(&runs);
    runs.retain(|run| run.bits < 1.015 * dot(&first, &run_features(run)).exp());
    runs
}

fn is_covered(run: &Run) -> bool {
    DIMENSIONS.contains(&run.problem.dimension)
        && SECRET_VARIANCES.contains(&run.problem.secret_variance())
        && (BITS.start() - 10.0..=BITS.end() + 40.0).contains(&run.bits)
}

fn features(dimension: usize, log2_sigma: f64, secret_variance: f64) -> [f64; FEATURES] {
    let hardness = (dimension as f64 / (2.0 - log2_sigma) / 40.0).ln();
    let small = 1024.0 / dimension as f64;
    let spread = (4.0 * secret_variance).ln();
    [
        1.0,
        hardness,
        hardness * hardness,
        small,
        small * small,
        small * hardness,
        small * hardness * hardness,
        small.ln(),
        small * spread,
        small * spread * hardness,
        small * spread * spread,
    ]
}

fn run_features(Run { problem, .. }: &Run) -> [f64; FEATURES] {
    features(
        problem.dimension,
        problem.log2_sigma,
        problem.secret_variance(),
    )
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// Fits ln(bits), by Gauss-Jordan elimination of the normal equations. They are positive definite: no pivoting.
fn least_squares(runs: &[Run]) -> [f64; FEATURES] {
    let mut system = [[0.0; FEATURES + 1]; FEATURES];
    for run in runs {
        let features = run_features(run);
        for (row, weight) in system.iter_mut().zip(features) {
            for (entry, value) in row
                .iter_mut()
                .zip(features.into_iter().chain([run.bits.ln()]))
            {
                *entry += weight * value;
            }
        }
    }
    for at in 0..FEATURES {
        let pivot = system[at].map(|entry| entry / system[at][at]);
        for row in &mut system {
            let factor = row[at];
            for (entry, value) in row.iter_mut().zip(pivot) {
                *entry -= factor * value;
            }
        }
        system[at] = pivot;
    }
    system.map(|row| row[FEATURES])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_run_is_predicted_by_a_fit_to_the_others() {
        let runs = trusted(&runs::fitted());
        assert!(runs::fitted().iter().filter(|run| is_covered(run)).count() <= runs.len() + 3);
        let mut squares = 0.0;
        for run in &runs {
            let others = least_squares(&Vec::from_iter(
                runs.iter()
                    .copied()
                    .filter(|other| other.problem != run.problem),
            ));
            let error = dot(&others, &run_features(run)).exp() - run.bits;
            assert!(
                error.abs() < 0.04 * run.bits,
                "{run:?} is missed by {error:.1} bits"
            );
            if (120.0..140.0).contains(&run.bits) {
                assert!(
                    error < MARGIN_BITS,
                    "{run:?} is overrated by {error:.1} bits"
                );
            }
            squares += (error * 128.0 / run.bits).powi(2);
        }
        let typical = (squares / runs.len() as f64).sqrt();
        println!(
            "{} runs, typical error {typical:.2} bits at 128",
            runs.len()
        );
        assert!(typical < 0.8);
    }

    #[test]
    fn runs_outside_the_fit_are_not_overrated() {
        let estimator = Estimator::new();
        for run in runs::further()
            .into_iter()
            .filter(|run| is_covered(run) && run.bits >= 100.0)
        {
            let error = estimator.modelled(&run.problem).unwrap() - run.bits.min(*BITS.end());
            println!("{run:?}: {error:.2}");
            assert!(error <= 0.0 && error > -0.03 * run.bits, "{run:?}: {error}");
        }
    }

    #[test]
    fn more_noise_or_dimension_never_lowers_the_figure() {
        let estimator = Estimator::new();
        for density in [2, 5] {
            let bits = |dimension: usize, log2_sigma| {
                let secret = Secret::SparseBinary(dimension / density);
                estimator
                    .modelled(&Problem {
                        dimension,
                        log2_sigma,
                        secret,
                    })
                    .unwrap_or(0.0)
            };
            for dimension in (400..3000).step_by(50).chain([4000, 8000, 16000, 64000]) {
                for log2_sigma in (-500..-2).map(f64::from) {
                    let here = bits(dimension, log2_sigma);
                    assert!(
                        bits(dimension, log2_sigma + 1.0) >= here,
                        "{dimension} {log2_sigma}"
                    );
                    assert!(
                        bits(dimension + 50, log2_sigma) >= here,
                        "{dimension} {log2_sigma}"
                    );
                }
            }
        }
    }

    #[test]
    fn it_does_not_guess_far_from_its_data() {
        let estimator = Estimator::new();
        for (dimension, log2_sigma, secret) in [
            (100, -3.0, Secret::Binary),
            (600, -60.0, Secret::Binary),
            (2000, -1e6, Secret::Ternary),
            (2000, f64::NAN, Secret::Ternary),
            (16384, -100.0, Secret::SparseTernary(64)),
        ] {
            assert_eq!(
                estimator.bits(&Problem {
                    dimension,
                    log2_sigma,
                    secret
                }),
                None,
                "{dimension}"
            );
        }
    }
}
