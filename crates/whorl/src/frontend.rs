//! Plumbing that the command and the Python package share. It is no part of the stable interface.

pub use whorl_program::message::{listed, quoted, shortened};

pub use crate::binding::{bind_some_values, bind_values};
pub use crate::file::{InputFile, OutputGuard, StagedFiles, read_limited, read_limited_from};
pub use crate::file::{OldFile, PassphraseSource, read_seed, relock, with_passphrases};
#[cfg(feature = "compile")]
pub use crate::integer::operation::{Argument, Operation};
#[cfg(feature = "compile")]
pub use crate::integer::trace::{Term, Trace};
#[cfg(feature = "tables")]
pub use crate::ml::lower_model;
pub use crate::outline::KeyOutline;
pub use crate::party::{is_under_own_key, load_encryption_key};
/// Ports as JSON, for the routes and for JavaScript.
pub mod described_ports {
    pub use crate::described_ports::*;
}
pub use crate::reporting::{error, report};
#[cfg(feature = "tables")]
pub use crate::table::csv::write::{csv_row_of, line as csv_line, text_cell};
