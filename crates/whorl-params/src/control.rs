//! Circuit bootstrapping: the second ring, in which the server makes controls, and its noise.
//!
//! A *control* is a GGSW sample of one bit, and a *row* is a GLWE sample with a value in each coefficient. A CMux lets
//! a control choose between two rows. Wires become controls by a quiet blind rotation, a trace that clears all but one
//! coefficient, and a scheme switch that makes the mask rows. Rows return to wires over the *bridge*, a key switch down
//! to the ordinary ring; the *lift* is its opposite.

use crate::noise::{KeyNoise, RingNoise, digit_moment, rounded_gaussian, rounding_variance};
use crate::packing::Packing;
use crate::security::{Problem, Secret};
use crate::{Gadget, Literal, presets};

/// The gadgets that a control may have, the fastest and noisiest first. The choice needs no further key.
///
/// Two digits of 8 bits would have a smaller variance than the first, but more of it in the heavy tail.
pub const GADGETS: [Gadget; 3] = [Gadget::new(7, 2), Gadget::new(6, 3), Gadget::new(5, 4)];

/// The presets whose server keys can make controls. A set with the same values under another name can too.
const PRESETS: [&str; 2] = ["gate", "toy"];

/// The control ring of a parameter set, and the gadgets of its keys. All of it is part of their stored form.
#[derive(Clone, Debug, PartialEq)]
pub struct ControlSet {
    /// The set whose wires go in and come out.
    pub base: Literal,
    pub glwe_rank: usize,
    /// The coefficients of a row.
    pub polynomial_size: usize,
    pub log2_sigma: f64,
    /// The exact number of nonzero coefficients in the ternary key. A random number would sometimes miss the policy.
    pub key_weight: usize,
    /// Bodies are rounded to this many bytes after encryption, which adds 3% to the rotation's noise.
    pub body_bytes: usize,
    pub rotation_gadget: Gadget,
    pub trace_gadget: Gadget,
    pub scheme_switch_gadget: Gadget,
    pub bridge_gadget: Gadget,
    pub lift_gadget: Gadget,
    /// How wires are merged in the ordinary ring before they are lifted.
    pub packing: Packing,
}

/// Expected variances. A failure bound takes [`HEADROOM`](crate::noise::HEADROOM) times as much.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ControlNoise {
    /// The one error of each level of a control, which the rotation leaves.
    pub rotation: f64,
    /// What the trace leaves in every coefficient.
    pub trace: f64,
    /// What the scheme switch adds to every coefficient of a mask row.
    pub scheme_switch: f64,
    /// Added to a value on its way from a row to a wire.
    pub bridge: f64,
    /// Added to a value on its way from a wire to a row, and left in the row's other coefficients.
    pub lift: f64,
    /// The error of each level of a control that is made from a fresh input, without that input's own.
    pub expansion: f64,
    key_switch: f64,
    /// For a rotation that may stop at every exponent.
    modulus_switch: f64,
    ring: RingNoise,
    rank: usize,
}

/// What one CMux adds to each coefficient of the row that it chooses.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CmuxNoise {
    /// From the gadget's rounding. It is Gaussian, and passes only if the control is set.
    pub rounding: f64,
    /// From the control's own errors, one for each level, times the phase of the digits. Such products have a heavy tail.
    pub control: f64,
}

/// How far apart the exponents of a rotation lie, so that each level of the gadget has a coefficient of its own.
pub fn exponent_step(gadget: Gadget) -> usize {
    gadget.levels.next_power_of_two()
}

impl ControlSet {
    /// `None` for a set that has no control ring.
    pub fn of(set: &Literal) -> Option<Self> {
        let is_preset = |name: &&str| {
            let renamed = Literal {
                name: name.to_string(),
                ..set.clone()
            };
            presets::single_key(name).is_some_and(|preset| preset == renamed)
        };
        if !PRESETS.iter().any(is_preset) {
            return None;
        }
        Some(Self {
            base: set.clone(),
            glwe_rank: 2,
            polynomial_size: 1024,
            log2_sigma: -48.25,
            key_weight: 465,
            body_bytes: 6,
            rotation_gadget: Gadget::new(15, 2),
            trace_gadget: Gadget::new(12, 3),
            scheme_switch_gadget: Gadget::new(17, 2),
            bridge_gadget: Gadget::new(17, 1),
            // Two digits take a whole 32-bit word, so a fresh input stays quiet enough to become a control.
            lift_gadget: Gadget::new(16, 2),
            packing: Packing::of(set)?,
        })
    }

    /// k·N.
    pub fn glwe_dimension(&self) -> usize {
        self.glwe_rank * self.polynomial_size
    }

    /// What an attacker of the control key faces. The bridge's samples are the base set's ring problem again.
    pub fn problem(&self) -> Problem {
        Problem {
            dimension: self.glwe_dimension(),
            log2_sigma: self.log2_sigma,
            secret: Secret::SparseTernary(self.key_weight),
        }
    }

    /// The bodies of the rotation key.
    pub fn rotation_words(&self) -> usize {
        let rows = (self.glwe_rank + 1) * self.rotation_gadget.levels;
        self.base.rotation_keys() * rows * self.polynomial_size
    }

    /// The bodies under the control key: the rotation's, the trace's, the scheme switch's and the lift's.
    fn control_ring_words(&self) -> usize {
        let steps = self.polynomial_size.ilog2() as usize;
        let trace = steps * self.glwe_rank * self.trace_gadget.levels;
        let scheme_switch = self.glwe_rank.pow(2) * self.scheme_switch_gadget.levels;
        let lift = self.base.glwe_rank * self.lift_gadget.levels;
        self.rotation_words() + (trace + scheme_switch + lift) * self.polynomial_size
    }

    /// The bodies under the ordinary ring key: the bridge's, and the automorphisms' that precede a lift.
    fn base_ring_words(&self) -> usize {
        self.glwe_dimension() * self.bridge_gadget.levels + self.packing.key_words
    }

    /// The keys in a file, without their seed.
    pub fn stored_bytes(&self) -> u64 {
        ((self.control_ring_words() + self.base_ring_words()) * self.body_bytes) as u64
    }

    /// The keys in memory.
    pub fn prepared_bytes(&self) -> u64 {
        let numbers = self.control_ring_words() * (self.glwe_rank + 1)
            + self.base_ring_words() * (self.base.glwe_rank + 1);
        (numbers * size_of::<f64>()) as u64
    }

    /// One row in memory.
    pub fn row_bytes(&self) -> u64 {
        ((self.glwe_rank + 1) * self.polynomial_size * size_of::<f64>()) as u64
    }

    /// One control in memory.
    pub fn control_bytes(&self, gadget: Gadget) -> u64 {
        ((self.glwe_rank + 1) * gadget.levels) as u64 * self.row_bytes()
    }

    pub fn noise(&self) -> ControlNoise {
        let (base, rank, size) = (&self.base, self.glwe_rank, self.polynomial_size);
        let body_bits = 8 * self.body_bytes as u32;
        let base_keys = KeyNoise::of(base);
        let base_ring = RingNoise {
            size: base.polynomial_size,
            row: rounded_gaussian(base.glwe_log2_sigma, body_bits),
            norm: base_keys.ring_norm,
        };
        let ring = RingNoise {
            size,
            row: rounded_gaussian(self.log2_sigma, body_bits),
            norm: self.key_weight as f64,
        };
        // Σ_j ‖s_i·s_j‖², in which the square s_i² counts twice.
        let products_norm = (rank + 1) as f64 * (ring.norm / rank as f64).powi(2);
        let bridge_inputs = self.glwe_dimension() / base.polynomial_size;
        ControlNoise {
            rotation: ring.rotation(base, rank, self.rotation_gadget),
            // Each step halves the variance of the steps before it, which makes twice one switch's. The last step, which
            // parts two controls, doubles that and adds its own.
            trace: 5.0 * ring.switch(rank, ring.norm, self.trace_gadget),
            scheme_switch: ring.switch(rank, products_norm, self.scheme_switch_gadget),
            bridge: base_ring.switch(bridge_inputs, ring.norm, self.bridge_gadget),
            lift: self.packing.merging_variance
                + ring.switch(base.glwe_rank, base_ring.norm, self.lift_gadget),
            // The masks have no more bits than the digits, so nothing is rounded. One automorphism merges a pair.
            expansion: ring.product(base.glwe_rank, self.lift_gadget)
                + ring.switch(rank, ring.norm, self.trace_gadget),
            key_switch: base_keys.key_switch(base),
            modulus_switch: (1.0 + base_keys.lwe_spread) * rounding_variance(size.ilog2() + 1),
            ring,
            rank,
        }
    }
}

impl ControlNoise {
    /// Added between a weighted sum and the rotation that makes controls with this gadget.
    pub fn before_rotation(&self, gadget: Gadget) -> f64 {
        self.key_switch + self.modulus_switch * exponent_step(gadget).pow(2) as f64
    }

    pub fn cmux(&self, gadget: Gadget) -> CmuxNoise {
        self.cmux_with_error(gadget, self.rotation)
    }

    /// The same under a control that was made from fresh inputs of that variance.
    pub fn fresh_cmux(&self, gadget: Gadget, input_variance: f64) -> CmuxNoise {
        self.cmux_with_error(gadget, self.expansion + input_variance)
    }

    /// `error` is the variance of the one error in each level of the control.
    fn cmux_with_error(&self, gadget: Gadget, error: f64) -> CmuxNoise {
        let size = self.ring.size as f64;
        // A mask row has the body row's noise times a polynomial of the key.
        let rows = (1.0 + self.ring.norm) * (error + size * self.trace)
            + self.rank as f64 * size * self.scheme_switch;
        CmuxNoise {
            rounding: (1.0 + self.ring.norm) * rounding_variance(gadget.bits()),
            control: gadget.levels as f64 * digit_moment(gadget) * rows,
        }
    }

    /// The part of [`CmuxNoise::control`] that really comes from one error a level, and so has the heavy tail. The
    /// rest, 5% under `gate`, is Gaussian. A failure bound need not make the distinction.
    pub fn heavy_part(&self, gadget: Gadget) -> f64 {
        gadget.levels as f64 * digit_moment(gadget) * (1.0 + self.ring.norm) * self.rotation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_values_of_a_set_decide_whether_it_has_a_control_ring() {
        let mut set = presets::get("gate").unwrap().literal().clone();
        set.name = "mine".into();
        let control = ControlSet::of(&set).unwrap();
        let whole_key = set.sizes().server_key + control.packing.stored_bytes();
        assert!(whole_key + control.stored_bytes() < 39_000_000);
        set.lwe_dimension += 3;
        assert_eq!(ControlSet::of(&set), None);
    }
}
