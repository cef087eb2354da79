//! Bounds on noise, as base-2 logarithms of its largest value over the complex roots of Φ_m.
//!
//! That norm of a product is at most the product of the norms, so every operation has an exact rule.
//! Chance enters only where something is sampled or rounded.

use whorl_math::modular::prime_powers;

use super::hypercube::totient;

/// The standard deviation of an error's coefficients.
pub const SIGMA: f64 = 3.2;

/// A complex normal number exceeds this many times its root mean square with probability 2^−162.
const TAIL: f64 = 10.6;

/// More than the polynomials that one recryption rounds, decomposes or takes from a key.
const LOG2_EVENTS: f64 = 16.0;

/// log2(2^a + 2^b).
pub fn log_add(a: f64, b: f64) -> f64 {
    /// A term this many bits below the other does not change an `f64`.
    const LOST_BITS: f64 = 64.0;
    let high = a.max(b);
    let gap = (high.max(f64::MIN) - a.min(b)).min(LOST_BITS);
    high + (1.0 + (-gap).exp2()).log2()
}

pub fn log_sum(terms: impl IntoIterator<Item = f64>) -> f64 {
    terms.into_iter().fold(f64::NEG_INFINITY, log_add)
}

/// Like [`log_add`], it raises no floating-point flag for zero: NumPy would report that as its own caller's fault.
pub fn log2(x: u64) -> f64 {
    let floor = if x == 0 { f64::NEG_INFINITY } else { 0.0 };
    (x.max(1) as f64).log2() + floor
}

#[derive(Clone, Debug)]
pub struct Noise {
    /// An element whose coefficients are uniform over an interval of length 1.
    pub uniform: f64,
    /// A fresh error, before it is multiplied by the plaintext modulus.
    pub error: f64,
    /// The secret key. Key generation draws again until this holds.
    pub secret: f64,
    /// No coefficient exceeds the norm by more than this.
    pub coefficient: f64,
    degree: f64,
}

impl Noise {
    pub fn new(m: u64) -> Self {
        let degree = totient(m) as f64;
        let odd: Vec<_> = prime_powers(m)
            .iter()
            .map(|&(prime, _)| prime as f64)
            .filter(|&prime| prime > 2.0)
            .collect();
        // The basis's values do not quite share their variance between real and imaginary parts.
        let skew = if m.is_multiple_of(4) {
            1.0
        } else {
            1.0 + odd.iter().map(|prime| 1.0 / (prime - 1.0)).product::<f64>()
        };
        let bound = |tail: f64, variance: f64| (tail * (variance * skew).sqrt()).log2();
        Self {
            uniform: bound(TAIL, degree / 12.0),
            error: bound(TAIL, m as f64 * (SIGMA * SIGMA + 1.0 / 12.0)),
            secret: bound((degree.ln() + 2.0).sqrt(), degree * 2.0 / 3.0),
            coefficient: odd.len() as f64 * (4.0 / std::f64::consts::PI).log2(),
            degree,
        }
    }

    /// What a modulus switch adds.
    pub fn rounding(&self, plaintext_modulus: u64) -> f64 {
        log2(plaintext_modulus) + self.uniform + log_add(0.0, self.secret)
    }

    /// A key's sample, whose error is a multiple of `modulus`.
    pub fn key_error(&self, modulus: u64) -> f64 {
        log2(modulus) + self.error
    }

    /// A fresh ciphertext. It holds for any message, so that the bound reveals none.
    pub fn fresh(&self, plaintext_modulus: u64, public: bool) -> f64 {
        // A ternary coefficient has eight times the variance of a uniform one.
        let multiplier = if public {
            log_sum([0.0, self.secret, self.uniform + 1.5])
        } else {
            0.0
        };
        log2(plaintext_modulus) + log_add(self.error + multiplier, self.degree.log2() - 1.0)
    }

    /// The chance that any bound fails in the course of one recryption.
    pub fn log2_failure(&self) -> f64 {
        LOG2_EVENTS + (self.degree / 2.0).log2() - TAIL * TAIL * std::f64::consts::LOG2_E
    }
}
