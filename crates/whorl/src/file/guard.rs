//! What an output may replace. Every file that whorl writes is checked here.
//!
//! - A secret key replaces nothing, and nothing replaces it, unless the caller asks for just that.
//! - Any other key is replaced only by a key of its own kind, or by force.
//! - A file that the operation reads is not replaced, except a ciphertext by a newer ciphertext.
//!
//! The first two rules always hold. For the third, a front end names its inputs in an [`OutputGuard`].

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};

use super::{AtomicFile, Header, Reader};
use crate::error::{Error, ErrorKind, Result, bail};

/// The kinds that a run takes and gives, and so may update in place.
const CIPHERTEXT_KINDS: [&str; 5] = [
    "ciphertext",
    "table",
    "slot table",
    "BGV ciphertext",
    "register state",
];

thread_local! {
    /// Set only for the length of [`OutputGuard::enforce`].
    static ACTIVE: RefCell<Option<OutputGuard>> = const { RefCell::new(None) };
}

/// Whether a new file may take the place of a secret key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Replace {
    /// A secret replaces nothing, and nothing replaces a secret.
    NoSecret,
    /// For a secret whose caller has asked to replace what is there.
    Anything,
}

/// The files that an operation reads, which its outputs must spare.
#[derive(Clone, Debug, Default)]
pub struct OutputGuard {
    inputs: Vec<PathBuf>,
    force: bool,
}

impl OutputGuard {
    /// A guard that knows of no input yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file that the operation reads, or a directory that it manages.
    #[must_use]
    pub fn reading(mut self, path: impl Into<PathBuf>) -> Self {
        self.inputs.push(path.into());
        self
    }

    /// Lets any output replace a key that is no secret and no input.
    #[must_use]
    pub fn force(self, force: bool) -> Self {
        Self { force, ..self }
    }

    /// Fails now if saving a ciphertext to `output` is bound to fail after a long computation.
    pub fn check(&self, output: impl AsRef<Path>) -> Result<()> {
        let output = output.as_ref();
        self.check_spares_inputs(output)?;
        // Opening and closing a pipe would end its reader's input.
        if output.exists() && !output.is_file() && !output.is_dir() {
            return Ok(());
        }
        let mut joined = ACTIVE.with_borrow(Clone::clone).unwrap_or_default();
        joined.inputs.extend_from_slice(&self.inputs);
        joined.force |= self.force;
        let kind = Some(CIPHERTEXT_KINDS[0]);
        joined.enforce(|| AtomicFile::create(output, kind, false, Replace::NoSecret).map(drop))
    }

    /// The part of [`Self::check`] that holds whatever is to be written.
    pub fn check_spares_inputs(&self, output: &Path) -> Result<()> {
        for input in &self.inputs {
            if is_inside(output, input) {
                bail!(
                    Io,
                    "will not write {} inside {}, whose files are removed when the work is done; name a file \
                     outside it",
                    output.display(),
                    input.display()
                );
            }
        }
        if self.reads(output) && !holds_ciphertext(output) {
            return Err(is_an_input(output));
        }
        Ok(())
    }

    /// Refuses outputs of which the later would replace the earlier.
    pub fn check_distinct(outputs: &[&Path]) -> Result<()> {
        let mut seen = Vec::new();
        for output in outputs {
            let file = resolved(output);
            if seen.contains(&file) {
                bail!(
                    Io,
                    "{} is named for two outputs; give each its own file",
                    output.display()
                );
            }
            seen.push(file);
        }
        Ok(())
    }

    /// Runs `work`, and applies this guard to every file that it saves on this thread.
    pub fn enforce<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<OutputGuard>);

        impl Drop for Restore {
            fn drop(&mut self) {
                ACTIVE.set(self.0.take());
            }
        }

        let _restore = Restore(ACTIVE.replace(Some(self.clone())));
        work()
    }

    /// Whether the guard in force allows replacing what is hard to make again.
    pub(crate) fn is_forced() -> bool {
        ACTIVE.with_borrow(|guard| guard.as_ref().is_some_and(|guard| guard.force))
    }

    fn reads(&self, path: &Path) -> bool {
        let Some(file) = regular_file_id(path) else {
            return false;
        };
        self.inputs
            .iter()
            .any(|input| regular_file_id(input).as_ref() == Some(&file))
    }
}

/// Refuses to put a file of `kind` (`None` for plain text) in place of the regular file at `path`.
pub(super) fn check_replacement(
    path: &Path,
    kind: Option<&str>,
    secret: bool,
    replace: Replace,
) -> Result<()> {
    if secret && replace == Replace::NoSecret {
        return Err(already_exists(path));
    }
    let guard = ACTIVE.with_borrow(Clone::clone).unwrap_or_default();
    let old = header_of(path);
    if guard.reads(path) {
        let updates_secret =
            replace == Replace::Anything && old.as_ref().is_some_and(|old| old.secret);
        let updates_ciphertext =
            holds_ciphertext(path) && kind.is_some_and(|kind| CIPHERTEXT_KINDS.contains(&kind));
        if !updates_secret && !updates_ciphertext {
            return Err(is_an_input(path));
        }
    }
    let Some(old) = old else {
        return Ok(());
    };
    if replace == Replace::Anything {
        return Ok(());
    }
    if old.secret {
        bail!(
            Io,
            "will not write over {}: it holds a secret key; name another file",
            path.display()
        );
    }
    if old.kind.ends_with(" key") && kind != Some(&old.kind) && !guard.force {
        bail!(
            Io,
            "will not write over {}: it holds {}; name another file, or remove that one first",
            path.display(),
            super::reader::with_article(&old.kind)
        );
    }
    Ok(())
}

pub(super) fn already_exists(path: &Path) -> Error {
    let advice = "a secret key never replaces a file unasked: choose another place, or use --force \
                  (the method `replace` in Rust and Python)";
    Error::new(
        ErrorKind::Io,
        format_args!("{} already exists, and {advice}", path.display()),
    )
}

fn is_an_input(path: &Path) -> Error {
    Error::new(
        ErrorKind::Io,
        format_args!(
            "will not write over {}, which this command reads; name another file",
            path.display()
        ),
    )
}

pub(super) fn header_of(path: &Path) -> Option<Header> {
    Some(Reader::open(path).ok()?.header().clone())
}

fn holds_ciphertext(path: &Path) -> bool {
    header_of(path).is_some_and(|header| CIPHERTEXT_KINDS.contains(&header.kind.as_str()))
}

/// What all the names of one file have in common.
#[cfg(unix)]
fn regular_file_id(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
fn regular_file_id(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(path).ok().filter(|path| path.is_file())
}

/// Whether `file` lies directly in `directory`. Neither need exist yet.
fn is_inside(file: &Path, directory: &Path) -> bool {
    let file = resolved(file);
    file.parent() == Some(&resolved(directory))
}

/// The absolute path, with the links of the part that exists followed.
fn resolved(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    for existing in absolute.ancestors() {
        if let (Ok(start), Ok(rest)) = (fs::canonicalize(existing), absolute.strip_prefix(existing))
        {
            return start.join(rest);
        }
    }
    absolute
}
