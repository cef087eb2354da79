//! Plumbing that the command and the Python package share. It is no part of the stable interface.

pub use whorl_program::message::{listed, quoted, shortened};

pub use crate::binding::{bind_some_values, bind_values};
pub use crate::file::{InputFile, OutputGuard, StagedFiles, read_limited, read_limited_from};
