//! The leveled parameter set and its noise model.

use whorl_params::Gadget;
use whorl_params::noise::{
    HEADROOM, allowed_variance, digit_moment, log2_tail, margin, rounding_variance,
};
use whorl_params::security::LOG2_FAILURE;

/// A stored control keeps the top five bytes of each word of its bodies.
pub(super) const BODY_BYTES: usize = 5;

/// A ring with a uniform binary key on the 64-bit torus.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameters {
    pub name: &'static str,
    pub glwe_rank: usize,
    pub polynomial_size: usize,
    pub log2_sigma: f64,
    pub gadget: Gadget,
}

impl Parameters {
    /// Rounding the stored bodies hides any noise below 2^-42, so σ is far above what security needs.
    pub const SEARCH: Self = Self {
        name: "search",
        glwe_rank: 2,
        polynomial_size: 1024,
        log2_sigma: -44.0,
        gadget: Gadget {
            base_log: 21,
            levels: 1,
        },
    };

    /// The key's coefficients.
    pub const fn dimension(&self) -> usize {
        self.glwe_rank * self.polynomial_size
    }

    /// The 32-bit words in a data wire.
    pub const fn data_len(&self) -> usize {
        self.dimension() + self.polynomial_size
    }

    pub(super) const fn rows(&self) -> usize {
        (self.glwe_rank + 1) * self.gadget.levels
    }

    /// The size of a stored control, whose masks come from a seed.
    pub const fn control_bytes(&self) -> usize {
        self.rows() * self.polynomial_size * BODY_BYTES
    }

    /// The memory of an expanded control.
    pub const fn expanded_control_bytes(&self) -> usize {
        self.rows() * self.data_len() * size_of::<f64>()
    }

    /// The variance that a gate adds: Corollary 5.3, with mean squares in place of worst cases. The
    /// decomposition's error passes only if the control is set. Those of the FFT and of 32-bit
    /// storage are thousands of times smaller.
    pub fn gate_variance(&self, control: bool) -> f64 {
        let row = (2.0 * self.log2_sigma).exp2() + rounding_variance(8 * BODY_BYTES as u32);
        let from_control =
            (self.rows() * self.polynomial_size) as f64 * digit_moment(self.gadget) * row;
        let kept_bits = self.gadget.base_log * self.gadget.levels as u32;
        let from_digits = (1.0 + self.dimension() as f64 / 2.0) * rounding_variance(kept_bits);
        from_control + f64::from(control) * from_digits
    }

    /// The most variance that a result may have. It is half of what a bit forgives; the other half is
    /// left for the switch and the bootstrap that make an ordinary bit of it.
    pub fn result_variance(&self) -> f64 {
        allowed_variance(1, LOG2_FAILURE) / 2.0
    }

    /// The most gates on any path.
    pub fn max_depth(&self) -> usize {
        (self.result_variance() / self.gate_variance(true)) as usize
    }

    /// The error that a result passes no more often than the failure bound.
    pub fn result_error(&self) -> f64 {
        margin(1) * std::f64::consts::FRAC_1_SQRT_2
    }

    /// A bound on the probability that a result of that depth is off by more than [`Self::result_error`].
    pub fn log2_failure(&self, depth: usize) -> f64 {
        log2_tail(self.result_error() / (HEADROOM * depth as f64 * self.gate_variance(true)).sqrt())
    }
}
