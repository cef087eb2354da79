//! Operations on encrypted text.

use super::{Int, Operation};

impl Int<'_> {
    /// 1 if `pattern` matches anywhere in this [text](crate::Type::text). The syntax is that of the `regex` crate.
    #[must_use]
    #[track_caller]
    pub fn matches(self, pattern: &str) -> Self {
        self.builder
            .record(Operation::Matches, [pattern.into(), self.into()])
    }

    /// This text with every letter in one case, by Unicode's simple case folding. The few letters whose folded
    /// form has another length in UTF-8, such as the Kelvin sign, stay as they are.
    #[must_use]
    #[track_caller]
    pub fn casefold(self) -> Self {
        self.builder.record(Operation::Casefold, [self.into()])
    }

    /// This text with A to Z made a to z, which takes far less work than [`Self::casefold`].
    #[must_use]
    #[track_caller]
    pub fn casefold_ascii(self) -> Self {
        self.builder.record(Operation::CasefoldAscii, [self.into()])
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/text.md")]
struct Manual;
