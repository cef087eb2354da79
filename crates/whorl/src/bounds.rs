//! What is publicly known about a value beyond its type.

use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

/// It travels with output ports and ciphertexts, so that a value means the same wherever it is used next.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "StoredBounds", try_from = "StoredBounds")]
pub(crate) struct Bounds {
    /// No type was declared for the value, so arithmetic on it grows instead of wrapping.
    pub exact: bool,
    /// The least and the greatest value, in units of the last bit. `None` is the whole type.
    pub range: Option<(BigInt, BigInt)>,
}

impl Bounds {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// Numbers are decimal strings, because JSON readers round large ones.
#[derive(Serialize, Deserialize)]
struct StoredBounds {
    exact: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    range: Option<[String; 2]>,
}

impl From<Bounds> for StoredBounds {
    fn from(bounds: Bounds) -> Self {
        Self {
            exact: bounds.exact,
            range: bounds
                .range
                .map(|(least, greatest)| [least.to_string(), greatest.to_string()]),
        }
    }
}

impl TryFrom<StoredBounds> for Bounds {
    type Error = &'static str;

    fn try_from(stored: StoredBounds) -> Result<Self, Self::Error> {
        // Parsing takes quadratic time, and no traced value comes near this many digits.
        const MAX_DIGITS: usize = 20_000;
        let number = |text: &str| match text.len() {
            ..=MAX_DIGITS => text.parse::<BigInt>().or(Err("a bound is no integer")),
            _ => Err("a bound is too long"),
        };
        let mut range = None;
        if let Some([least, greatest]) = &stored.range {
            range = Some((number(least)?, number(greatest)?));
        }
        if range
            .as_ref()
            .is_some_and(|(least, greatest)| least > greatest)
        {
            return Err("a range is empty");
        }
        Ok(Self {
            exact: stored.exact,
            range,
        })
    }
}
