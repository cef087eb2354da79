//! What is reported of results that do not fit their types.

use std::fmt::{self, Display};

use whorl_compile::integer as inner;

use crate::types::Type;
use crate::value::Value;

/// An operation that can wrap, where that looks unintended. It prints with its place and the cure.
#[derive(Clone, Debug)]
pub struct WrapWarning(pub(super) inner::Warning);

impl WrapWarning {
    /// The source file of the operation.
    pub fn file(&self) -> &str {
        &self.0.source.file
    }

    /// Its line.
    pub fn line(&self) -> u32 {
        self.0.source.line
    }

    /// The cause and the cure, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

impl Display for WrapWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.source, self.0.message)
    }
}

/// A result that did not fit its type, in a run on clear values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Wrap {
    /// The source file of the operation.
    pub file: String,
    /// Its line.
    pub line: u32,
    /// Such as `sum`, `product` or `cast`.
    pub operation: &'static str,
    /// The type that the result had to fit.
    pub ty: Type,
    /// The true result.
    pub exact: Value,
    /// What it became.
    pub wrapped: Value,
}

impl Wrap {
    pub(super) fn new(found: inner::Occurrence<'_>) -> Self {
        let place = found.place;
        Self {
            file: place.source.file.to_string(),
            line: place.source.line,
            operation: place.operation,
            ty: Type(place.ty),
            exact: Value::from_units(found.unwrapped, place.ty.fraction),
            wrapped: Value::from_units(found.result, place.ty.fraction),
        }
    }
}

impl Display for Wrap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}: the {} {} does not fit {}, and wraps to {}",
            self.file, self.line, self.operation, self.exact, self.ty, self.wrapped
        )
    }
}
