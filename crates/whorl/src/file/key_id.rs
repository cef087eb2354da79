//! The public name that ties keys and ciphertexts together.

use std::fmt::{self, Display};

use crate::error::{Error, ErrorKind, Result, bail};

/// The identity that a secret key shares with all keys and ciphertexts made from it.
///
/// It is public, and says nothing about the key. It catches mix-ups, not forgeries.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyId([u8; 8]);

impl KeyId {
    /// Stands in files that belong to no key.
    pub(crate) const NONE: Self = Self([0; 8]);

    /// The identity of a new key.
    pub(crate) fn random() -> Result<Self> {
        let mut bytes = [0; 8];
        getrandom::fill(&mut bytes).map_err(|error| {
            Error::new(ErrorKind::Io, error).at("the system gave no randomness")
        })?;
        Ok(Self(bytes))
    }

    /// An identity that several parties reach alike from public data.
    pub(crate) fn derive(purpose: &str, public_data: &[u8]) -> Self {
        let hash = blake3::derive_key(purpose, public_data);
        Self(std::array::from_fn(|index| hash[index]))
    }

    pub(crate) fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(bytes)
    }

    pub(crate) fn to_bytes(self) -> [u8; 8] {
        self.0
    }

    /// The inverse of `to_string`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let id = Self(u64::from_str_radix(text, 16).ok()?.to_be_bytes());
        (id.to_string() == text).then_some(id)
    }

    /// Refuses a mismatch, naming both sides: `input.check("the input", key, "the server key")`.
    pub(crate) fn check(
        self,
        what: impl Display,
        other: Self,
        other_what: impl Display,
    ) -> Result<()> {
        if self != other {
            bail!(
                KeyMismatch,
                "key mismatch: {what} belongs to key {self}, but {other_what} belongs to key {other}; \
                 use keys and ciphertexts from one key generation"
            );
        }
        Ok(())
    }
}

impl Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", u64::from_be_bytes(self.0))
    }
}

impl fmt::Debug for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KeyId({self})")
    }
}
