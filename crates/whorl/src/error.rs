//! The one error type of the crate.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. Its text names the cause and, where there is one, the cure.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The class of an [`Error`], for programs that react to some of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system refused a read, a write or a request for randomness.
    Io,
    /// A file is damaged, of another kind than was wanted, or from a newer release.
    File,
    /// A netlist, function or pattern is malformed or cannot be compiled.
    Circuit,
    /// A value is malformed, missing or out of range, or does not suit its port.
    Value,
    /// A parameter set is unknown, inconsistent or unfit for the job.
    Params,
    /// A parameter set is not secure, and [`Options::insecure`](crate::Options::insecure) is off.
    Insecure,
    /// Two things that must belong to one key do not.
    KeyMismatch,
    /// Noise would pass, or has passed, the bound within which results are right.
    Noise,
    /// A stated limit of memory, size or nesting would be passed.
    Limit,
    /// The progress hook asked to stop.
    Cancelled,
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// `message` starts in lower case and ends without a full stop.
    pub(crate) fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
        }
    }

    /// "cannot `action` `path`: the system's reason".
    pub(crate) fn io(action: &str, path: &Path, error: io::Error) -> Self {
        Self::new(
            ErrorKind::Io,
            format_args!("cannot {action} {}: {error}", path.display()),
        )
    }

    /// Puts a file, a row or a port in front of the message.
    pub(crate) fn at(self, place: impl Display) -> Self {
        Self::new(self.kind, format_args!("{place}: {}", self.message))
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Error {}

/// Returns an error of a kind, with a formatted message: `bail!(Value, "{x} is too large")`.
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use bail;
