//! All that a lowering needs to know about a parameter set: how much noise it allows, and what takes time.

use crate::cost::Costs;
use crate::noise::Noise;

/// How much noise a lookup can take. A sum of squared weight `w` reaches the blind rotation with
/// variance `w·wire_variance + lookup_variance`, and a table of `bits` bits forgives 2^-(bits+1).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    /// An input or output bit is encoded as `bit / 2^unit_bits`, with at most one wire's noise.
    pub unit_bits: u32,
    /// The variance of a wire: of a bootstrap's result, and at least that of a fresh encryption.
    pub wire_variance: f64,
    /// The most variance that a sample has as it comes from an encryption, by either key.
    pub fresh_variance: f64,
    /// The variance that each lookup adds to its sum before the rotation.
    pub lookup_variance: f64,
    /// The largest variance at the rotation, as a multiple of the squared margin, that keeps the
    /// set's failure bound: 1/13.11² for 2^-128.
    pub variance_per_squared_margin: f64,
    /// `None` if the key cannot make controls, so that everything must be done by lookups.
    pub controls: Option<Controls>,
    pub costs: Costs,
}

/// The noise of circuit bootstraps, and of the rows that their controls select.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Controls {
    /// The coefficients in a row: a power of two.
    pub row_len: usize,
    /// From the cheapest to the quietest.
    pub gadgets: [ControlGadget; 3],
    /// The variance that packing adds to each coefficient of a row.
    pub pack_variance: f64,
    /// The variance that a coefficient gains as it becomes a sample.
    pub bridge_variance: f64,
}

/// One way to decompose the data under a control.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ControlGadget {
    pub base_log: u32,
    pub levels: u32,
    /// The variance that a circuit bootstrap adds to its sum before the rotation.
    pub promote_variance: f64,
    /// What one CMux adds by rounding its data.
    pub cmux_gaussian: f64,
    /// What it adds through the control's own errors, one for each level.
    pub cmux_product: f64,
    /// The same under a control that was made from fresh inputs.
    pub fresh_cmux_product: f64,
}

impl Budget {
    /// Figures like the `gate` preset's, for examples and for the tests of crates that know no parameters.
    pub const EXAMPLE: Self = Self {
        controls: Some(Controls {
            row_len: 1024,
            gadgets: [
                ControlGadget {
                    base_log: 7,
                    levels: 2,
                    promote_variance: 3.96e-5,
                    cmux_gaussian: 1.6e-7,
                    cmux_product: 3.4e-8,
                    fresh_cmux_product: 3.3e-9,
                },
                ControlGadget {
                    base_log: 6,
                    levels: 3,
                    promote_variance: 7.45e-5,
                    cmux_gaussian: 6.2e-10,
                    cmux_product: 1.3e-8,
                    fresh_cmux_product: 1.2e-9,
                },
                ControlGadget {
                    base_log: 5,
                    levels: 4,
                    promote_variance: 7.45e-5,
                    cmux_gaussian: 3.9e-11,
                    cmux_product: 4.4e-9,
                    fresh_cmux_product: 4.1e-10,
                },
            ],
            pack_variance: 1e-11,
            bridge_variance: 4.4e-9,
        }),
        fresh_variance: 3.4e-16,
        ..Self::new(2, 3.19e-6, 3.96e-5, 1.0 / (13.11 * 13.11))
    };

    /// A budget for lookups alone, on the processor.
    pub const fn new(
        unit_bits: u32,
        wire_variance: f64,
        lookup_variance: f64,
        variance_per_squared_margin: f64,
    ) -> Self {
        Self {
            unit_bits,
            wire_variance,
            fresh_variance: wire_variance,
            lookup_variance,
            variance_per_squared_margin,
            controls: None,
            costs: Costs::CPU,
        }
    }

    /// The same for a key that cannot make controls.
    pub const fn without_controls(self) -> Self {
        Self {
            controls: None,
            ..self
        }
    }

    /// The largest squared weight that a table of `bits` bits may be given; 0 if it is too wide.
    pub fn max_weight(&self, bits: u32) -> u64 {
        ((self.allowed_variance(bits) - self.lookup_variance) / self.wire_variance) as u64
    }

    /// The probability that one lookup reads the wrong entry.
    pub fn failure(&self, bits: u32, squared_weight: u64) -> f64 {
        let variance = squared_weight as f64 * self.wire_variance + self.lookup_variance;
        Noise::gaussian(variance).tail(margin(bits))
    }

    /// Whether a rotation through `2^bits` slots keeps the failure bound, with this noise in all.
    pub fn forgives(&self, bits: u32, noise: Noise) -> bool {
        let allowed = self.allowed_variance(bits);
        if noise.product == 0.0 {
            return noise.gaussian <= allowed;
        }
        noise.variance() <= allowed
            && noise.tail(margin(bits)) <= Noise::gaussian(allowed).tail(margin(bits))
    }

    /// The most variance that a rotation through `2^bits` slots forgives.
    pub fn allowed_variance(&self, bits: u32) -> f64 {
        margin(bits).powi(2) * self.variance_per_squared_margin
    }
}

/// The error that a rotation through `2^bits` slots forgives.
pub fn margin(bits: u32) -> f64 {
    0.5f64.powi(bits as i32 + 1)
}
