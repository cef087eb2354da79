//! Parameter sets: presets, files, search and measurement.
//!
//! ```
//! use whorl::params::Params;
//!
//! let params = Params::preset("lut5")?;
//! assert!(params.is_secure());
//! assert_eq!(Params::from_json(&params.to_json())?, params);
//! # Ok::<(), whorl::Error>(())
//! ```

mod experiment;
mod measure;
mod plot;
mod search;
mod summary;
#[cfg(test)]
mod tests;
mod verdict;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use whorl_params::{Literal, presets};
use whorl_program::budget::Budget;

use crate::error::{Error, ErrorKind, Result, bail};
use crate::file::AtomicFile;

pub use measure::{Measurement, Sigma};
pub use search::{Method, Search};
pub use summary::{KeySummary, Scheme, Summary, list, show};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/parameters.md")]
struct Manual;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// A checked parameter set for bootstrapped computation, under one key or under many.
///
/// The default is the preset `gate`.
#[derive(Clone, Debug, PartialEq)]
pub struct Params(whorl_params::Params);

impl Params {
    /// The preset of that name; [`list`] gives them all.
    pub fn preset(name: &str) -> Result<Self> {
        presets::get(name)
            .map(Self)
            .ok_or_else(|| unknown(name, "is not a preset"))
    }

    /// What `--params` takes: a preset's name or, failing that, the path of a parameter file.
    pub fn find(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_path.as_ref();
        match path.to_str().and_then(presets::get) {
            Some(params) => Ok(Self(params)),
            None if matches!(path.try_exists(), Ok(false)) => Err(unknown(
                &path.to_string_lossy(),
                "is neither a preset nor a file",
            )),
            None => Self::load(path),
        }
    }

    /// Reads a parameter file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = || -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            File::open(path)?
                .take(MAX_FILE_BYTES + 1)
                .read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let bytes = read().map_err(|error| Error::io("read", path, error))?;
        match str::from_utf8(&bytes) {
            Ok(text) if bytes.len() as u64 <= MAX_FILE_BYTES => {
                Self::from_json(text).map_err(|error| error.at(path.display()))
            }
            _ => {
                bail!(
                    Params,
                    "{}: not a parameter file, which is JSON text of at most 1 MiB",
                    path.display()
                )
            }
        }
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
        Budget::new(
            self.0.table_bits,
            self.0.wire_variance(),
            self.0.lookup_variance(),
            self.0.variance_per_squared_margin(),
        )
    }
}

impl Default for Params {
    fn default() -> Self {
        Self::preset(presets::DEFAULT).expect("the default is a preset")
    }
}

fn refusal(error: whorl_params::Error) -> Error {
    Error::new(ErrorKind::Params, error)
}

fn unknown(name: &str, problem: &str) -> Error {
    if let Some(other) = summary::other_schemes()
        .iter()
        .find(|summary| summary.name == name)
    {
        let message = format!(
            "{name:?} is a {} preset, and a set for circuits is needed here",
            other.scheme
        );
        return Error::new(ErrorKind::Params, message);
    }
    let names: Vec<String> = presets::all()
        .iter()
        .map(|preset| preset.params.name.clone())
        .collect();
    Error::new(
        ErrorKind::Params,
        format!("{name:?} {problem}; the presets are {}", names.join(", ")),
    )
}
