//! Where a result goes, and how the work towards it is kept safe.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Table, checkpoint};
use crate::error::Result;
use crate::file::OutputGuard;
use crate::options::Options;

/// Where a result goes, and where a long run keeps its checkpoints.
///
/// ```
/// let to = whorl::table::Destination::file("scores.ct").checkpoint("scores.checkpoint");
/// ```
#[derive(Clone, Debug)]
pub struct Destination {
    pub(crate) path: Option<PathBuf>,
    pub(crate) checkpoint: Option<PathBuf>,
    pub(crate) interval: Duration,
    pub(crate) shrunk: bool,
}

impl Destination {
    /// An unnamed file in the system's temporary directory, which goes when its table does.
    pub fn temporary() -> Self {
        Self {
            path: None,
            checkpoint: None,
            interval: Duration::from_secs(30),
            shrunk: false,
        }
    }

    /// A file that appears when it is whole. It replaces any file but a key.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self {
            path: Some(path.into()),
            ..Self::temporary()
        }
    }

    /// Keeps the progress of a run or a fold in a directory of its own, and resumes from what it finds
    /// there. The directory is removed once the result is delivered.
    #[must_use]
    pub fn checkpoint(self, directory: impl Into<PathBuf>) -> Self {
        Self {
            checkpoint: Some(directory.into()),
            ..self
        }
    }

    /// The time between checkpoints, and so the most work that a kill can lose. The default is 30 seconds.
    #[must_use]
    pub fn checkpoint_every(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// Delivers the result of a run or a fold as [`Table::shrink`] would.
    #[must_use]
    pub fn shrunk(self, shrunk: bool) -> Self {
        Self { shrunk, ..self }
    }

    /// Whether an earlier run has left a checkpoint here.
    pub fn has_checkpoint(&self) -> bool {
        self.checkpoint.as_deref().is_some_and(checkpoint::exists)
    }

    /// Fails at once if the delivery is bound to.
    pub(crate) fn check(&self) -> Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        match &self.checkpoint {
            Some(directory) => OutputGuard::new().reading(directory).check(path),
            None => OutputGuard::new().check(path),
        }
    }

    pub(crate) fn regular_file(&self) -> Option<&Path> {
        self.path
            .as_deref()
            .filter(|path| path.is_file() || !path.exists())
    }

    /// Work in progress goes on the disk that was chosen for the result.
    pub(crate) fn scratch_directory(&self) -> PathBuf {
        let resolved = self
            .regular_file()
            .map(|path| path.canonicalize().unwrap_or_else(|_| path.into()));
        match resolved.as_deref().and_then(Path::parent) {
            Some(parent) if parent == Path::new("") => ".".into(),
            Some(parent) => parent.into(),
            None => std::env::temp_dir(),
        }
    }

    /// `table` must not depend on files that may go.
    pub(super) fn deliver(&self, table: Table, options: &Options) -> Result<Table> {
        let Some(path) = &self.path else {
            return Ok(table);
        };
        table.save_with(path, options)?;
        // Reading from the saved file frees the temporary one. A pipe or a device cannot be read back.
        let saved = self.regular_file().and_then(|path| Table::load(path).ok());
        Ok(saved.unwrap_or(table))
    }
}
