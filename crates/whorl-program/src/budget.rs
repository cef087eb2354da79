//! The noise account: all that a lowering needs to know about a parameter set.

/// How much noise a lookup can take. A sum of squared weight `w` reaches the blind rotation with
/// variance `w·wire_variance + lookup_variance`, and a table of `bits` bits forgives 2^-(bits+1).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    /// An input or output bit is encoded as `bit / 2^unit_bits`, with at most one wire's noise.
    pub unit_bits: u32,
    /// The variance of a wire: of a bootstrap's result, and at least that of a fresh encryption.
    pub wire_variance: f64,
    /// The variance that each lookup adds to its sum before the rotation.
    pub lookup_variance: f64,
    /// The largest variance at the rotation, as a multiple of the squared margin, that keeps the
    /// set's failure bound: 1/13.11² for 2^-128.
    pub variance_per_squared_margin: f64,
}

impl Budget {
    /// The largest squared weight that a table of `bits` bits may be given; 0 if it is too wide.
    pub fn max_weight(&self, bits: u32) -> u64 {
        let allowed = margin(bits).powi(2) * self.variance_per_squared_margin;
        ((allowed - self.lookup_variance) / self.wire_variance) as u64
    }

    /// The probability that one lookup reads the wrong entry.
    pub fn failure(&self, bits: u32, squared_weight: u64) -> f64 {
        let variance = squared_weight as f64 * self.wire_variance + self.lookup_variance;
        libm::erfc(margin(bits) / (2.0 * variance).sqrt())
    }
}

fn margin(bits: u32) -> f64 {
    0.5f64.powi(bits as i32 + 1)
}
