//! Parameter sets by name, across the schemes.

use std::path::Path;

use whorl_params::presets;

use super::{Params, Summary};
use crate::error::{Error, ErrorKind, Result};

impl Params {
    /// The preset of that name; [`list`] gives them all.
    pub fn preset(name: &str) -> Result<Self> {
        presets::get(name)
            .map(Self::from_inner)
            .ok_or_else(|| unknown(name, "is not a preset"))
    }

    /// A preset's name or, failing that, the path of a parameter file.
    pub fn find(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_path.as_ref();
        match path.to_str().and_then(presets::get) {
            Some(params) => Ok(Self::from_inner(params)),
            None if matches!(path.try_exists(), Ok(false)) => Err(unknown(
                &path.to_string_lossy(),
                "is neither a preset nor a file",
            )),
            None => Self::load(path),
        }
    }
}

/// Every preset of every scheme, the secure ones first.
pub fn list() -> Vec<Summary> {
    let bootstrapped = presets::all()
        .into_iter()
        .map(|preset| Params::from_inner(preset.params).summary());
    let mut summaries: Vec<Summary> = bootstrapped.chain(other_schemes()).collect();
    summaries.sort_by_key(|summary| !summary.secure);
    summaries
}

/// A preset of any scheme or, failing that, a parameter file for TFHE or BGV.
pub fn show(name_or_path: impl AsRef<Path>) -> Result<Summary> {
    let path = name_or_path.as_ref();
    if let Some(params) = path.to_str().and_then(presets::get) {
        return Ok(Params::from_inner(params).summary());
    }
    match other_schemes()
        .into_iter()
        .find(|summary| path.as_os_str() == summary.name.as_str())
    {
        Some(summary) => Ok(summary),
        None if path.exists() => super::verdict::summary_of_file(path),
        None => Params::find(path).map(|params| params.summary()),
    }
}

/// The presets that are not [`Params`].
fn other_schemes() -> Vec<Summary> {
    let schemes: &[Vec<Summary>] = &[
        #[cfg(feature = "search")]
        crate::search::summaries(),
        #[cfg(feature = "bgv")]
        crate::bgv::summaries(),
    ];
    schemes.concat()
}

fn unknown(name: &str, problem: &str) -> Error {
    if let Some(other) = other_schemes().iter().find(|summary| summary.name == name) {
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
