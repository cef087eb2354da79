//! What is wrong with a netlist, and where.

use std::fmt;
use std::path::Path;

use crate::circuit::MAX_NODES;

/// Why a netlist cannot be read: the file, the line where there is one, the cause and the cure.
/// Warnings have the same parts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl Error {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            file: String::new(),
            line: None,
            message: message.into(),
        }
    }

    /// Lines count from 1; 0 stands for none.
    pub(super) fn at(line: u32, message: impl Into<String>) -> Self {
        Self {
            line: (line > 0).then_some(line as usize),
            ..Self::new(message)
        }
    }

    pub(super) fn too_large() -> Self {
        Self::new(format!(
            "the circuit comes to more than {MAX_NODES} two-input gates; split it"
        ))
    }

    /// Names the file, unless one is named already.
    pub(super) fn in_file(mut self, path: &Path) -> Self {
        if self.file.is_empty() {
            self.file = path.display().to_string();
        }
        self
    }
}
