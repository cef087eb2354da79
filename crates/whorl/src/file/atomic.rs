//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Reader;
use crate::error::{Error, ErrorKind, Result, bail};

/// What a new file may take the place of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Replace {
    /// A secret replaces nothing, and nothing replaces a secret.
    NoSecret,
    Anything,
}

enum Sink {
    /// Renamed to the target on commit, and removed if dropped before.
    Temporary {
        file: NamedTempFile,
        target: PathBuf,
    },
    /// A pipe or a device, which a rename would destroy.
    Stream(File),
}

/// An unbuffered file that takes its name at [`Self::commit`].
pub(crate) struct AtomicFile {
    sink: Sink,
    path: PathBuf,
    must_be_new: bool,
}

impl AtomicFile {
    /// Fails at once if the commit is bound to, so call it before long work.
    pub fn create(path: &Path, secret: bool, replace: Replace) -> Result<Self> {
        let cannot = |error| Error::io("write", path, error);
        let must_be_new = secret && replace == Replace::NoSecret;
        let existing = fs::metadata(path).ok();
        if let Some(existing) = &existing {
            if existing.is_dir() {
                bail!(
                    Io,
                    "cannot write {}: it is a directory; name a file",
                    path.display()
                );
            } else if !existing.is_file() {
                let stream = File::options().write(true).open(path).map_err(cannot)?;
                return Ok(Self {
                    sink: Sink::Stream(stream),
                    path: path.into(),
                    must_be_new,
                });
            } else if must_be_new {
                return Err(already_exists(path));
            } else if replace == Replace::NoSecret && holds_secret(path) {
                bail!(
                    Io,
                    "will not write over {}: it holds a secret key; name another file",
                    path.display()
                );
            }
        }
        // A symbolic link stays, and its target is replaced.
        let target = if existing.is_some() {
            fs::canonicalize(path).map_err(cannot)?
        } else {
            path.into()
        };
        let directory = target
            .parent()
            .filter(|parent| *parent != Path::new(""))
            .unwrap_or(Path::new("."));
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if secret { 0o600 } else { 0o666 });
        let mut builder = tempfile::Builder::new();
        let file = builder
            .prefix(".whorl-")
            .make_in(directory, |path| options.open(path))
            .map_err(cannot)?;
        Ok(Self {
            sink: Sink::Temporary { file, target },
            path: path.into(),
            must_be_new,
        })
    }

    /// Writes a whole file that is no secret, such as a parameter file or a plot.
    pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
        let mut file = Self::create(path, false, Replace::NoSecret)?;
        file.write_all(contents)
            .map_err(|error| Error::io("write", path, error))?;
        file.commit()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn commit(self) -> Result<()> {
        let Sink::Temporary { file, target } = self.sink else {
            return Ok(());
        };
        let cannot = |error| Error::io("write", &self.path, error);
        file.as_file().sync_all().map_err(cannot)?;
        match if self.must_be_new {
            file.persist_noclobber(&target)
        } else {
            file.persist(&target)
        } {
            Ok(_) => Ok(()),
            Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => {
                Err(already_exists(&self.path))
            }
            Err(failed) => Err(cannot(failed.error)),
        }
    }

    fn file(&mut self) -> &mut File {
        match &mut self.sink {
            Sink::Temporary { file, .. } => file.as_file_mut(),
            Sink::Stream(file) => file,
        }
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file().flush()
    }
}

fn holds_secret(path: &Path) -> bool {
    Reader::open(path).is_ok_and(|reader| reader.header().secret)
}

fn already_exists(path: &Path) -> Error {
    let advice = "a secret key never replaces a file unasked: choose another place, or use --force \
                  (the method `replace` in Rust and Python)";
    Error::new(
        ErrorKind::Io,
        format_args!("{} already exists, and {advice}", path.display()),
    )
}
