//! The variance that each stage of a bootstrap adds, on a torus of length 1, averaged over keys.
//!
//! These are expectations, not the papers' upper bounds: a digit enters by its second moment, and rounding
//! errors are independent and uniform.

use std::f64::consts::{LN_2, PI};

use crate::{Gadget, Literal, Order, RingSecret, Rotation, multikey};

/// Failure bounds take this multiple of the expected variance. It covers a key of unlucky weight and the
/// uncertainty of the measurements that confirm the model.
pub const HEADROOM: f64 = 1.1;

/// The squared relative error of a product through three FFTs, per pass, in units of 2^-106.
const FFT_ERROR_PER_PASS: f64 = 1.3;

/// The expected variances of one parameter set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Noise {
    /// Left by a blind rotation and the extraction of its result.
    pub rotation: f64,
    /// Added by the key switch.
    pub key_switch: f64,
    /// Added by rounding to multiples of 1/2N.
    pub modulus_switch: f64,
    /// The most that a wire carries, be it a bootstrap's result or a fresh encryption under either key.
    pub wire: f64,
    /// Added between a weighted sum and the rotation.
    pub lookup: f64,
}

/// The variance of an encryption by one user's public key, which is more than one by the secret key has.
pub fn public_encryption(set: &Literal) -> f64 {
    (set.glwe_dimension() as f64 / 2.0 + KeyNoise::of(set).ring_norm + 1.0)
        * rounded_gaussian(set.glwe_log2_sigma.max(-31.0), 32)
}

/// What the formulas need to know of the keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KeyNoise {
    /// The variance of one row of a rotation key.
    pub rotation_row: f64,
    /// The variance of one sample of the key switch.
    pub switch_row: f64,
    /// Σ s² over the ring key.
    pub ring_norm: f64,
    /// Σ (s − mean)² over the coefficients that are switched: the body absorbs the mean's share of the rounding.
    pub switched_spread: f64,
    /// Σ (s − mean)² over the LWE key, for the same reason.
    pub lwe_spread: f64,
}

impl KeyNoise {
    pub fn of(set: &Literal) -> Self {
        let (own_moment, own_variance) = match set.ring_secret {
            RingSecret::Binary => (0.5, 0.25),
            RingSecret::Ternary(probability) => (2.0 * probability, 2.0 * probability),
        };
        let own = set.switched_coefficients() as f64;
        let density = 1.0 / (set.rotation.block_length() + 1) as f64;
        let lwe_weight = set.lwe_dimension as f64 * density;
        let single = Self {
            rotation_row: rounded_gaussian(set.glwe_log2_sigma, 64),
            switch_row: rounded_gaussian(set.lwe_log2_sigma, set.key_switch.word_bits),
            ring_norm: own * own_moment
                + if set.key_switch.shared {
                    lwe_weight
                } else {
                    0.0
                },
            switched_spread: own * own_variance,
            lwe_spread: lwe_weight * (1.0 - density),
        };
        if set.parties > 1 {
            multikey::key_noise(set, single)
        } else {
            single
        }
    }

    /// The variance that a blind rotation leaves.
    pub fn rotation(&self, set: &Literal) -> f64 {
        let ring = RingNoise {
            size: set.polynomial_size,
            row: self.rotation_row,
            norm: self.ring_norm,
        };
        ring.rotation(set, set.glwe_rank, set.rotation_gadget)
            + (1.0 + self.ring_norm) * rounding_variance(32)
    }

    /// The variance that the key switch adds.
    pub fn key_switch(&self, set: &Literal) -> f64 {
        let gadget = set.key_switch.gadget;
        let digits = (set.switched_coefficients() * gadget.levels) as f64 * digit_moment(gadget);
        let rounding =
            rounding_variance(gadget.base_log * gadget.levels as u32) - rounding_variance(32);
        digits * self.switch_row + self.switched_spread * rounding
    }

    /// The variance that the modulus switch adds.
    pub fn modulus_switch(&self, set: &Literal) -> f64 {
        (1.0 + self.lwe_spread) * rounding_variance(set.polynomial_size.ilog2() + 1)
    }
}

/// What the formulas need to know of a ring key and the rows that are encrypted under it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RingNoise {
    /// N.
    pub size: usize,
    /// The variance of one coefficient of a row.
    pub row: f64,
    /// Σ s² over the key.
    pub norm: f64,
}

impl RingNoise {
    /// The variance that the digits of `polynomials` uniform polynomials pick up from the rows and the FFT.
    pub fn product(&self, polynomials: usize, gadget: Gadget) -> f64 {
        let digits = (polynomials * gadget.levels * self.size) as f64 * digit_moment(gadget);
        // The FFT errs in proportion to the unreduced sum of digits times uniform key coefficients.
        let passes = f64::from(self.size.ilog2());
        let fft = FFT_ERROR_PER_PASS * passes * power_of_two(-106) / 12.0;
        digits * (self.row + (1.0 + self.norm) * fft)
    }

    /// The variance that a switch to this key adds, from a key of `polynomials` polynomials with Σ s² = `from_norm`.
    pub fn switch(&self, polynomials: usize, from_norm: f64, gadget: Gadget) -> f64 {
        self.product(polynomials, gadget) + from_norm * rounding_variance(gadget.bits())
    }

    /// The variance that a blind rotation through the LWE key of `set` leaves in a sample of this rank.
    pub fn rotation(&self, set: &Literal, rank: usize, gadget: Gadget) -> f64 {
        // A step multiplies each product by X^e − 1, which doubles its variance, and it passes the rounding error
        // on only if one of its keys encrypts 1. The quiet form multiplies by X^e, and one key always does.
        let (products, roundings) = match set.rotation {
            Rotation::QuietBlock(_) => (set.rotation_keys() as f64, set.rotation_steps() as f64),
            rotation => {
                let active = |width| 1.0 - 1.0 / (rotation.keys_in_step(width) + 1) as f64;
                (
                    2.0 * set.rotation_keys() as f64,
                    2.0 * set.sum_over_steps(active),
                )
            }
        };
        products * self.product(rank + 1, gadget)
            + roundings * (1.0 + self.norm) * rounding_variance(gadget.bits())
    }
}

impl Noise {
    pub fn of(set: &Literal) -> Self {
        let keys = KeyNoise::of(set);
        let (rotation, key_switch, modulus_switch) = (
            keys.rotation(set),
            keys.key_switch(set),
            keys.modulus_switch(set),
        );
        let under_ring_key = rotation.max(public_encryption(set));
        let (wire, lookup) = match set.order {
            Order::SwitchThenRotate => (under_ring_key, key_switch + modulus_switch),
            Order::RotateThenSwitch => {
                let fresh = rounded_gaussian(set.lwe_log2_sigma.max(-31.0), 32);
                (fresh.max(under_ring_key + key_switch), modulus_switch)
            }
        };
        Self {
            rotation,
            key_switch,
            modulus_switch,
            wire,
            lookup,
        }
    }

    /// The variance with which a sum of that squared weight reaches the rotation.
    pub fn at_rotation(&self, squared_weight: u64) -> f64 {
        squared_weight as f64 * self.wire + self.lookup
    }

    /// The failure of one lookup, with [`HEADROOM`].
    pub fn log2_failure_bound(&self, table_bits: u32, squared_weight: u64) -> f64 {
        log2_tail(margin(table_bits) / (HEADROOM * self.at_rotation(squared_weight)).sqrt())
    }

    /// The largest squared weight whose failure bound is at most 2^`log2_failure`; 0 if there is none.
    pub fn max_squared_weight(&self, table_bits: u32, log2_failure: f64) -> u64 {
        ((allowed_variance(table_bits, log2_failure) - self.lookup) / self.wire) as u64
    }
}

/// The error that a negacyclic table of that width forgives.
pub fn margin(table_bits: u32) -> f64 {
    power_of_two(-(table_bits as i32) - 1)
}

/// The expected variance at the rotation up to which the failure bound is at most 2^`log2_failure`.
pub fn allowed_variance(table_bits: u32, log2_failure: f64) -> f64 {
    let (mut low, mut high) = (0.0, (-2.0 * LN_2 * log2_failure).sqrt());
    for _ in 0..40 {
        let middle = (low + high) / 2.0;
        if log2_tail(middle) <= log2_failure {
            high = middle
        } else {
            low = middle
        }
    }
    (margin(table_bits) / high).powi(2) / HEADROOM
}

/// log2 of the probability that a Gaussian lies more than `kappa` standard deviations from its mean.
pub fn log2_tail(kappa: f64) -> f64 {
    if kappa < 30.0 {
        return libm::erfc(kappa / 2f64.sqrt()).log2();
    }
    // Mills' ratio, where erfc would underflow.
    -kappa * kappa / (2.0 * LN_2) - (kappa * (PI / 2.0).sqrt()).log2()
}

/// The second moment of a balanced digit.
pub fn digit_moment(gadget: Gadget) -> f64 {
    (power_of_two(2 * gadget.base_log as i32) + 2.0) / 12.0
}

/// The variance of rounding a uniform value to `bits` bits.
pub fn rounding_variance(bits: u32) -> f64 {
    power_of_two(-2 * bits as i32) / 12.0
}

pub(crate) fn rounded_gaussian(log2_sigma: f64, word_bits: u32) -> f64 {
    (2.0 * log2_sigma).exp2() + rounding_variance(word_bits)
}

fn power_of_two(exponent: i32) -> f64 {
    2f64.powi(exponent)
}
