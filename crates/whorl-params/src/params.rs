//! A parameter set that has passed every check.

use std::ops::Deref;

use crate::security::{Estimator, Security};
use crate::{Error, Literal, Noise, check, file, noise};

/// A consistent parameter set. It dereferences to its [`Literal`].
#[derive(Clone, Debug, PartialEq)]
pub struct Params {
    literal: Literal,
    noise: Noise,
}

impl Params {
    pub fn new(literal: Literal) -> Result<Self, Error> {
        check::check(&literal)?;
        Ok(Self {
            noise: Noise::of(&literal),
            literal,
        })
    }

    pub fn from_json(text: &str) -> Result<Self, Error> {
        Self::new(file::read(text)?)
    }

    pub fn to_json(&self) -> String {
        file::write(&self.literal)
    }

    pub fn literal(&self) -> &Literal {
        &self.literal
    }

    /// The expected variances, which a measurement should match.
    pub fn noise(&self) -> &Noise {
        &self.noise
    }

    /// The variance that a planner must charge for a wire: the expected one, with headroom.
    pub fn wire_variance(&self) -> f64 {
        noise::HEADROOM * self.noise.wire
    }

    /// The same for an input straight from an encryption; `None` where that is no less than a wire's.
    pub fn fresh_variance(&self) -> Option<f64> {
        let is_quiet = self.parties == 1 && self.order == crate::Order::SwitchThenRotate;
        is_quiet.then(|| noise::HEADROOM * noise::public_encryption(self))
    }

    /// The variance that a planner must charge for a lookup: the expected one, with headroom.
    pub fn lookup_variance(&self) -> f64 {
        noise::HEADROOM * self.noise.lookup
    }

    /// The variance at the rotation, over the squared margin, at which a table of any width fails as often as
    /// the set's own table does at `max_squared_weight`.
    pub fn variance_per_squared_margin(&self) -> f64 {
        // The last factor keeps a planner's division from rounding `max_squared_weight` down.
        noise::HEADROOM * self.noise.at_rotation(self.max_squared_weight)
            / noise::margin(self.table_bits).powi(2)
            * (1.0 + 1e-14)
    }

    /// The bound on one bootstrap's failure, at `max_squared_weight`.
    pub fn log2_failure(&self) -> f64 {
        self.noise
            .log2_failure_bound(self.table_bits, self.max_squared_weight)
    }

    /// Estimates the attacks on both keys, which takes some milliseconds.
    pub fn security(&self) -> Security {
        Estimator::new().assess(self)
    }

    /// Whether the set meets the policy. This is always computed: no file can claim it.
    pub fn is_secure(&self) -> bool {
        self.security().shortfalls.is_empty()
    }
}

impl Deref for Params {
    type Target = Literal;

    fn deref(&self) -> &Literal {
        &self.literal
    }
}
