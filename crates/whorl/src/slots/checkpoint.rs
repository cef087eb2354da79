//! A directory that holds the results of a job's finished chunks.
//!
//! `state` says which job it is, and is written before any chunk's file. Each file is written atomically.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::bgv::Params;
use crate::error::{Error, Result, bail};
use crate::file::{Header, Kind, Reader, Replace, Writer};
use crate::identity::KeyIdentity;
use crate::table::checkpoint::{LOCK, STATE, lock};

const KIND: Kind = Kind::public("slot checkpoint", 1);
const CHUNK_PREFIX: &str = "chunk-";

pub(super) struct Checkpoint {
    directory: PathBuf,
    /// A hash of the job's plan and inputs.
    job: String,
    header: Header,
    /// Those of the run that started the job.
    pub weights: Vec<i64>,
    /// Chunks that are finished sooner are not worth saving.
    start_saving: Instant,
    _lock: File,
}

impl Checkpoint {
    pub fn open(
        (directory, interval): (&Path, Duration),
        identity: &KeyIdentity<Params>,
        job: String,
        weights: Vec<i64>,
    ) -> Result<Self> {
        let mut checkpoint = Self {
            _lock: lock(directory)?,
            directory: directory.into(),
            header: identity.header(KIND).with("job", &job),
            job,
            weights,
            start_saving: Instant::now() + interval,
        };
        if let Some(state) = checkpoint.read(STATE)? {
            let saved = state
                .as_chunks()
                .0
                .iter()
                .map(|&word| i64::from_le_bytes(word));
            if saved.len() != checkpoint.weights.len() {
                bail!(
                    File,
                    "{} is damaged; remove it to start afresh",
                    directory.display()
                );
            }
            checkpoint.weights = saved.collect();
        }
        Ok(checkpoint)
    }

    /// What was saved for a chunk, if anything.
    pub fn chunk(&self, index: usize) -> Result<Option<Vec<u8>>> {
        self.read(&format!("{CHUNK_PREFIX}{index}"))
    }

    pub fn has_chunk(&self, index: usize) -> bool {
        self.directory
            .join(format!("{CHUNK_PREFIX}{index}"))
            .is_file()
    }

    pub fn keep(&self, index: usize, bytes: impl FnOnce() -> Vec<u8>) -> Result<()> {
        if Instant::now() < self.start_saving {
            return Ok(());
        }
        if !self.directory.join(STATE).is_file() {
            let words: Vec<u8> = self
                .weights
                .iter()
                .flat_map(|weight| weight.to_le_bytes())
                .collect();
            self.write(STATE, &words)?;
        }
        self.write(&format!("{CHUNK_PREFIX}{index}"), &bytes())
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let mut file = Writer::create(&self.directory.join(name), &self.header, Replace::NoSecret)?;
        file.blob(bytes)?;
        file.finish()
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.directory.join(name);
        let read = || {
            let mut file = Reader::open(&path)?.expect(KIND)?;
            if file.detail::<String>("job")? != self.job {
                bail!(
                    File,
                    "{} is from another run, or from another encryption of its input",
                    path.display()
                );
            }
            let bytes = file.blob()?;
            file.finish().map(|_| bytes)
        };
        path.is_file().then(read).transpose().map_err(|error| {
            let directory = self.directory.display();
            Error::new(
                error.kind(),
                format_args!("{error}. To start afresh, remove the directory {directory}"),
            )
        })
    }

    /// Ends a job whose result is delivered. The state goes last, since the chunks are void without its weights.
    pub fn remove(self) {
        let names = fs::read_dir(&self.directory)
            .into_iter()
            .flatten()
            .flatten();
        let is_ours = |name: &str| name.starts_with(CHUNK_PREFIX) || name.starts_with(".whorl-");
        let mut ours = names.filter(|entry| is_ours(&entry.file_name().to_string_lossy()));
        if ours.all(|entry| fs::remove_file(entry.path()).is_ok()) {
            // What cannot be removed only takes room.
            let _ = fs::remove_file(self.directory.join(STATE));
        }
    }
}

/// A directory without a state holds nothing of worth, so none is left behind.
impl Drop for Checkpoint {
    fn drop(&mut self) {
        if !self.directory.join(STATE).exists() {
            let _ = fs::remove_file(self.directory.join(LOCK))
                .and_then(|()| fs::remove_dir(&self.directory));
        }
    }
}
