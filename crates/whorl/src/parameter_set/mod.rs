//! A parameter set as keys, ciphertexts and programs hold it. The public `params` module builds on this.

mod summary;

use std::path::Path;

use whorl_params::{Literal, presets};
use whorl_program::budget::Budget;

use crate::error::{Error, ErrorKind, Result};
use crate::file::{AtomicFile, read_limited};

pub use summary::{KeySummary, Scheme, Summary};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A checked parameter set for bootstrapped computation, under one key or under many.
///
/// The default is the preset `gate`.
#[derive(Clone, Debug, PartialEq)]
pub struct Params(whorl_params::Params);

impl Params {
    /// Reads a parameter file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_json(&read_file(path)?).map_err(|error| error.at(path.display()))
    }

    /// Writes a parameter file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        AtomicFile::write_whole(path.as_ref(), self.to_json().as_bytes())
    }

    /// Reads the text of a parameter file. An inconsistent or absurd set is refused by the name of its field.
    pub fn from_json(text: &str) -> Result<Self> {
        whorl_params::Params::from_json(text)
            .map(Self)
            .map_err(refusal)
    }

    /// The text of a parameter file.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// The preset's name, or the one that the file gives; `custom` if that is the name of a preset with other numbers.
    pub fn name(&self) -> &str {
        match presets::get(&self.0.name) {
            Some(preset) if preset.literal() != self.0.literal() => "custom",
            _ => &self.0.name,
        }
    }

    /// The width of the negacyclic tables that the set is made for.
    pub fn table_bits(&self) -> u32 {
        self.0.table_bits
    }

    /// The most parties whose keys a server key may join; 1 for a single-key set.
    pub fn parties(&self) -> usize {
        self.0.parties
    }

    /// Whether the set has 128-bit security and fails at most once in 2^128 bootstraps. This is computed from its
    /// numbers, in some milliseconds: no file can claim it.
    pub fn is_secure(&self) -> bool {
        self.0.is_secure()
    }
}

impl Params {
    /// A preset that the library itself names.
    pub(crate) fn built_in(name: &str) -> Self {
        Self(presets::get(name).expect("the library names only its own presets"))
    }

    pub(crate) fn from_literal(literal: Literal) -> Result<Self> {
        whorl_params::Params::new(literal)
            .map(Self)
            .map_err(refusal)
    }

    pub(crate) fn from_inner(params: whorl_params::Params) -> Self {
        Self(params)
    }

    pub(crate) fn inner(&self) -> &whorl_params::Params {
        &self.0
    }

    /// The noise account under which no lookup fails more often than the set's stated bound.
    pub(crate) fn budget(&self) -> Budget {
        let mut budget = Budget::new(
            self.0.table_bits,
            self.0.wire_variance(),
            self.0.lookup_variance(),
            self.0.variance_per_squared_margin(),
        );
        if let Some(variance) = self.0.fresh_variance() {
            budget.fresh_variance = variance;
        }
        budget
    }
}

impl Default for Params {
    fn default() -> Self {
        Self::built_in(presets::DEFAULT)
    }
}

pub(crate) fn refusal(error: whorl_params::Error) -> Error {
    Error::new(ErrorKind::Params, error)
}

/// The text of a parameter file of any scheme.
pub(crate) fn read_file(path: &Path) -> Result<String> {
    let bytes = read_limited(path, MAX_FILE_BYTES, "a parameter file")?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
