//! Measuring what is otherwise only bounded.

use super::{Ciphertext, Context, SecretKey};
use crate::algebra::dft::log2_norm;
use crate::params::chain::PrimeSet;

impl SecretKey {
    /// The noise itself, from the phase's exact integer coefficients. It checks the tracked bound, and wipes nothing.
    pub fn true_noise(&self, context: &Context, x: &Ciphertext) -> f64 {
        let (ring, phase) = (&context.ring, self.phase(context, x));
        let primes: Vec<_> = x
            .primes()
            .iter()
            .map(|prime| ring.chain.primes[prime])
            .collect();
        let residues = |(index, &q)| {
            ring.lift(&phase, PrimeSet::one(index), 1, |_| 1)
                .coefficients(q, 1)
        };
        let mut digits: Vec<_> = x.primes().iter().zip(&primes).map(residues).collect();
        // Garner's algorithm, with balanced digits.
        for (i, &q) in primes.iter().enumerate() {
            let (lower, digit) = digits.split_at_mut(i);
            for (lower, earlier) in lower.iter().zip(&primes) {
                let reciprocal = q.invert(earlier.get());
                digit[0]
                    .iter_mut()
                    .zip(lower.iter())
                    .for_each(|(x, &y)| *x = q.float(q.mul(q.reduce((*x - y) as i64), reciprocal)));
            }
        }
        let top = digits
            .iter()
            .rposition(|digit| digit.iter().any(|&x| x != 0.0))
            .unwrap_or(0)
            .saturating_sub(2);
        let value = |at: usize| {
            digits
                .iter()
                .zip(&primes)
                .skip(top)
                .rev()
                .fold(0.0, |sum, (digit, q)| sum * q.get() as f64 + digit[at])
        };
        let skipped: f64 = primes[..top].iter().map(|q| (q.get() as f64).log2()).sum();
        skipped
            + log2_norm(
                &ring.shape,
                &(0..ring.shape.degree()).map(value).collect::<Vec<_>>(),
            )
    }
}
