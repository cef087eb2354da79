//! Errors and progress from the crates that build on this one, in the form of its own.

use std::fmt::Display;

use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;

/// `message` starts in lower case and ends without a full stop.
pub fn error(kind: ErrorKind, message: impl Display) -> Error {
    Error::new(kind, message)
}

/// Tells the options' hook, and fails if it asks to stop.
pub fn report(options: &Options, stage: &'static str, done: u64, total: u64) -> Result<()> {
    options.report(stage, done, total)
}
