//! One feature's quantiser.

use serde::{Deserialize, Serialize};

use crate::error::{Result, bail};

/// It cuts the calibrated range into `steps`. Each stretch between two knots has an equal share of them.
#[derive(Serialize, Deserialize)]
pub(super) struct Feature {
    pub name: String,
    /// In increasing order. A feature that was constant has one.
    knots: Vec<f64>,
    steps: u32,
    missing: Missing,
}

/// What becomes of a missing value.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Missing {
    Refused,
    /// This value stands in for it.
    Filled(f64),
    /// It has this code, a power of two above all others, which then start at 1. A split that ignores the top
    /// bit sees the least of all codes, and one that reads it sees the greatest.
    Coded(u32),
}

impl Feature {
    /// Whether it is well formed, and all its codes have at most this many bits.
    pub fn fits(&self, bits: u32) -> bool {
        let (greatest, is_sound) = match self.missing {
            Missing::Refused => (self.steps, true),
            Missing::Filled(value) => (self.steps, value.is_finite()),
            Missing::Coded(code) => (code, self.steps < code.saturating_sub(1)),
        };
        let is_stretch = |pair: &[f64]| pair[0] < pair[1] && (pair[1] - pair[0]).is_finite();
        is_sound
            && !self.knots.is_empty()
            && self.knots.windows(2).all(is_stretch)
            && greatest.checked_shr(bits) == Some(0)
    }

    pub fn is_outside(&self, value: f64) -> bool {
        value < self.knots[0] || value > self.knots[self.knots.len() - 1]
    }

    pub fn code(&self, value: f64) -> Result<u32> {
        let value = match self.missing {
            _ if value.is_infinite() => bail!(Value, "the value is infinite"),
            _ if !value.is_nan() => value,
            Missing::Filled(filler) => filler,
            Missing::Coded(code) => return Ok(code),
            Missing::Refused => bail!(
                Value,
                "the value is missing, which this model cannot take; fill it in, or fit a pipeline with an imputer"
            ),
        };
        let first = u32::from(matches!(self.missing, Missing::Coded(_)));
        Ok(first + (self.position(value) * f64::from(self.steps)).round() as u32)
    }

    /// From 0 at the first knot to 1 at the last.
    fn position(&self, value: f64) -> f64 {
        let share = |pair: &[f64]| ((value - pair[0]) / (pair[1] - pair[0])).clamp(0.0, 1.0);
        let stretches = self.knots.windows(2);
        let count = stretches.len().max(1);
        stretches.map(share).sum::<f64>() / count as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stretch_has_its_share_of_the_codes() {
        let feature = Feature {
            name: "income".into(),
            knots: vec![0.0, 1.0, 1001.0],
            steps: 20,
            missing: Missing::Coded(32),
        };
        let values = [-5.0, 0.0, 0.26, 1.0, 501.0, 1001.0, 1e9, f64::NAN];
        let codes = values.map(|value| feature.code(value).unwrap());
        assert_eq!(codes, [1, 1, 4, 11, 16, 21, 21, 32]);
        assert!(feature.fits(6) && !feature.fits(5) && feature.code(f64::INFINITY).is_err());
    }
}
