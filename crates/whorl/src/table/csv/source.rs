//! Text that can be read more than once.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::records::Bytes;
use crate::error::{Error, Result};
use crate::file::read_limited_from;

/// A pipe cannot be read twice, so its text is held in memory.
const MAX_PIPE_BYTES: u64 = 1 << 30;

pub(super) enum CsvSource {
    File(PathBuf),
    Memory(Arc<[u8]>),
}

impl CsvSource {
    pub fn at(path: &Path) -> Result<Self> {
        if path.is_file() {
            return Ok(Self::File(path.into()));
        }
        Self::holding(open(path)?, &path.display().to_string())
    }

    pub fn holding(stream: impl Read, name: &str) -> Result<Self> {
        let bytes = read_limited_from(stream, name, MAX_PIPE_BYTES, "CSV from a pipe")?;
        Ok(Self::Memory(bytes.into()))
    }

    pub(super) fn open(&self) -> Result<Bytes> {
        Ok(match self {
            Self::File(path) => Box::new(open(path)?),
            Self::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
        })
    }
}

fn open(path: &Path) -> Result<File> {
    File::open(path).map_err(|error| Error::io("read", path, error))
}
