//! The dual hybrid attack on a key with blocks.
//!
//! Lee et al. (§3.1) note that ℓ + 1 guesses remove ℓ dimensions, and add that to the estimator of their day.
//! Here it is added to the stronger dual attack of the MATZOV report, under the cost model of the recorded
//! runs: the attacker guesses whole blocks, reads some more coefficients modulo 2 with an FFT, and cancels the rest
//! with short dual vectors. All costs are base-2 logarithms.

use std::f64::consts::{E, LN_2, LOG2_E, PI};

use super::{Key, Secret};

/// A sieve in dimension d costs 2^(SIEVE_SLOPE·d + SIEVE_OFFSET) gates and leaves 2^(SIEVE_YIELD·d) vectors.
const SIEVE_SLOPE: f64 = 0.296_135;
const SIEVE_OFFSET: f64 = 20.387_886;
const SIEVE_YIELD: f64 = 0.2075;
const LEAST_VARIANCE: f64 = 1e-3;
const BKZ_BLOCK_SIZES: (usize, usize) = (60, 4000);

pub(super) fn block_guessing_bits(key: &Key) -> f64 {
    let guess = (key.block_length as f64 + 1.0).log2();
    let mut best = f64::INFINITY;
    for blocks in 0..=key.blocks.min(key.problem.dimension / key.block_length / 2) {
        let guesses = blocks as f64 * guess;
        // A larger FFT only helps, so the best is about the largest that costs less than the attack so far.
        let widest = (best.min(1000.0) - guesses - 18.0)
            .clamp(0.0, key.problem.dimension as f64 / 4.0) as usize;
        let transforms = if blocks == 0 {
            0..=widest
        } else {
            widest.saturating_sub(5)..=widest
        };
        let here = transforms
            .map(|transformed| attack(key, blocks, transformed))
            .fold(f64::INFINITY, f64::min);
        if here > best + 4.0 {
            break;
        }
        best = best.min(here);
    }
    best
}

/// The cost at the best BKZ block size: a larger one costs more, and leaves fewer vectors to be needed.
fn attack(key: &Key, blocks: usize, transformed: usize) -> f64 {
    let cost = |beta: usize| cost(key, blocks, transformed, beta as f64);
    let (mut low, mut high) = BKZ_BLOCK_SIZES;
    while low < high {
        let middle = (low + high) / 2;
        if cost(middle + 1) < cost(middle) {
            low = middle + 1
        } else {
            high = middle
        }
    }
    cost(low)
}

fn cost(key: &Key, blocks: usize, transformed: usize, beta: f64) -> f64 {
    let samples = key.problem.dimension as f64;
    let transformed = transformed as f64;
    let guesses = blocks as f64 * (key.block_length as f64 + 1.0).log2();
    let cancelled = samples - transformed - (blocks * key.block_length) as f64;
    let lattice = samples + cancelled;
    let variance = key.problem.secret_variance();
    let in_blocks = cancelled.min(((key.blocks - blocks) * key.block_length) as f64);
    let log2_volume = in_blocks * block_variance(key.block_length).log2()
        + (cancelled - in_blocks) * variance_after_blocks(key).log2();

    let progressive = -(1.0 - (-SIEVE_SLOPE).exp2()).log2();
    let free_dimensions = beta * (4f64 / 3.0).ln() / (beta / (2.0 * PI * E)).ln();
    let sieve = progressive + SIEVE_SLOPE * (beta - free_dimensions) + SIEVE_OFFSET;
    let calls = progressive + (lattice - beta).max(1.0).log2();
    // The last sieve is as large as the reduction before it can pay for.
    let one_batch = sieve + calls + 1.0;
    let batch_size = SIEVE_YIELD * (beta - free_dimensions + calls / SIEVE_SLOPE);

    let root_hermite =
        (beta / (2.0 * PI * E) * (PI * beta).powf(1.0 / beta)).log2() / (2.0 * (beta - 1.0));
    let error = (samples * key.problem.log2_sigma + log2_volume / 2.0) / lattice
        + (4.0 / 3.0 * beta / (2.0 * PI * E)).log2() / 2.0
        + root_hermite * (lattice - beta).max(0.0);
    let vectors = LOG2_E * PI * PI * (4.0 * (2.0 * error).exp2() + transformed * variance / 12.0)
        + ((guesses + transformed + 1.0) * LN_2).log2();

    let reduction = one_batch + (vectors - batch_size).max(0.0);
    let fft = 11.0 + transformed.max(1.0).log2() + transformed;
    log2_sum(reduction, guesses + log2_sum(fft, 640f64.log2() + vectors))
}

/// The variance of a block's coordinates once the attacker has scaled the lattice along the block's own axes. They
/// are correlated: each has the variance ℓ/(ℓ+1)², but their covariance has the determinant (ℓ+1)^−(ℓ+1). For
/// ℓ = 3 that is 0.157 a coordinate in place of 0.1875.
fn block_variance(block_length: usize) -> f64 {
    let length = block_length as f64;
    (length + 1.0).powf(-(length + 1.0) / length)
}

/// The variance of the coefficients that follow the blocks, in a ring key that starts with the LWE key.
fn variance_after_blocks(key: &Key) -> f64 {
    let in_blocks = key.blocks * key.block_length;
    let others = key.problem.dimension - in_blocks;
    match key.problem.secret {
        Secret::SparseBinary(weight) if others >= key.block_length => {
            let ones = weight as f64 - in_blocks as f64 / (key.block_length + 1) as f64;
            let share = ones / others as f64;
            // Rounded weights can leave a few coefficients with no variance at all.
            (share * (1.0 - share)).max(LEAST_VARIANCE)
        }
        _ => key.problem.secret_variance(),
    }
}

fn log2_sum(a: f64, b: f64) -> f64 {
    a.max(b) + (1.0 + (-(a - b).abs()).exp2()).log2()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::security::{Problem, runs};

    /// The estimator also guesses a few single coefficients, which gains it a little.
    #[test]
    fn without_guesses_it_follows_the_estimator() {
        let runs = runs::all();
        let near_the_presets = runs.iter().filter(|run| {
            (600..=2048).contains(&run.problem.dimension)
                && (120.0..145.0).contains(&run.bits)
                && matches!(run.problem.secret, Secret::SparseBinary(_))
        });
        assert!(near_the_presets.clone().count() > 30);
        for run in near_the_presets {
            let key = Key {
                problem: run.problem,
                blocks: run.problem.dimension / 3,
                block_length: 3,
            };
            let blind = block_guessing_bits(&Key::plain(run.problem));
            let guessing = block_guessing_bits(&key);
            println!("{run:?} {blind:.1} {guessing:.1}");
            assert!(
                (-1.0..3.5).contains(&(blind - run.bits)),
                "{run:?}: {blind}"
            );
            assert!(guessing < run.bits, "{run:?}: {guessing}");
        }
    }

    #[test]
    fn a_block_is_scaled_by_the_determinant_of_its_covariance() {
        for (length, whitened) in [(1, 0.25), (3, 0.157), (4, 0.134)] {
            let found = block_variance(length);
            assert!((found - whitened).abs() < 0.001, "{length}: {found}");
        }
    }

    #[test]
    fn the_short_search_finds_what_a_full_one_does() {
        let problem = Problem {
            dimension: 780,
            log2_sigma: -16.0,
            secret: Secret::SparseBinary(195),
        };
        let key = Key {
            problem,
            blocks: 260,
            block_length: 3,
        };
        let choices =
            (0..60).flat_map(|blocks| (0..130).map(move |transformed| (blocks, transformed)));
        let full = choices
            .map(|(blocks, transformed)| attack(&key, blocks, transformed))
            .fold(f64::MAX, f64::min);
        assert!((block_guessing_bits(&key) - full).abs() < 0.05, "{full}");
    }
}
