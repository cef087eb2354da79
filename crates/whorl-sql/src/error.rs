//! Why a schema, a cell or a query is refused.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the part at fault and the cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl Error {
    /// Puts a column or a part of the query in front of the message.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::error::Error(format!($($message)+)))
    };
}
pub(crate) use refuse;
