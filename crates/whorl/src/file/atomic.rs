//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::guard::{Replace, already_exists, check_replacement};
use crate::error::{Error, Result, bail};

/// The start of every temporary file's name.
const PREFIX: &str = ".whorl-";
/// Linux follows no more symbolic links than this.
const MAX_LINKS: usize = 40;

enum Sink {
    /// Renamed to the target on commit, and removed if dropped before.
    Temporary {
        file: NamedTempFile,
        target: PathBuf,
    },
    /// A pipe, a device or an open descriptor, which a rename would destroy.
    Stream(File),
}

/// An unbuffered file that takes its name at [`Self::commit`].
pub(crate) struct AtomicFile {
    sink: Sink,
    path: PathBuf,
    must_be_new: bool,
}

impl AtomicFile {
    /// Fails at once if the commit is bound to, so call it before long work. Plain text has no `kind`.
    pub fn create(path: &Path, kind: Option<&str>, secret: bool, replace: Replace) -> Result<Self> {
        Self::open(path, (kind, secret, replace), secret)
    }

    fn open(
        path: &Path,
        (kind, secret, replace): (Option<&str>, bool, Replace),
        is_private: bool,
    ) -> Result<Self> {
        let cannot = |error| Error::io("write", path, error);
        if path.is_dir() {
            bail!(
                Io,
                "cannot write {}: it is a directory; name a file",
                path.display()
            );
        }
        let descriptor = descriptor_number(path);
        if let Ok(old) = fs::metadata(path) {
            let opened_by_the_shell = descriptor.is_some() && old.len() == 0;
            if old.is_file() && !opened_by_the_shell {
                check_replacement(path, kind, secret, replace)?;
            }
        }
        let sink = if let Some(number) = descriptor {
            Sink::Stream(open_descriptor(number, path).map_err(cannot)?)
        } else if path.exists() && !path.is_file() {
            Sink::Stream(File::options().write(true).open(path).map_err(cannot)?)
        } else {
            let target = final_target(path);
            let file = temporary_beside(&target, is_private).map_err(cannot)?;
            Sink::Temporary { file, target }
        };
        Ok(Self {
            sink,
            path: path.into(),
            must_be_new: secret && replace == Replace::NoSecret,
        })
    }

    /// Writes a whole file that is no secret, such as a parameter file or a plot.
    pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
        Self::create(path, None, false, Replace::NoSecret)?.fill(contents)
    }

    /// The same for text that only its owner may read.
    pub fn write_private(path: &Path, contents: &[u8]) -> Result<()> {
        Self::open(path, (None, false, Replace::NoSecret), true)?.fill(contents)
    }

    fn fill(mut self, contents: &[u8]) -> Result<()> {
        let written = self.write_all(contents);
        written.map_err(|error| Error::io("write", &self.path, error))?;
        self.commit()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn commit(self) -> Result<()> {
        let Sink::Temporary { file, target } = self.sink else {
            return Ok(());
        };
        file.as_file()
            .sync_all()
            .map_err(|error| Error::io("write", &self.path, error))?;
        rename(file.into_temp_path(), &target, self.must_be_new, &self.path)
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

/// A secret key and the keys made from it, written under temporary names and then put in place together.
///
/// Whenever the process is killed, the files that are in place belong to one key.
pub struct StagedFiles {
    /// The secret key's comes first.
    targets: Vec<PathBuf>,
    staged: Vec<TempPath>,
    replace: bool,
}

impl StagedFiles {
    /// `paths` starts with the secret key's. It refuses now what it could not replace later.
    pub fn new(paths: &[PathBuf], replace: bool) -> Result<Self> {
        let mut staged = Vec::new();
        let mut targets = Vec::new();
        for (index, path) in paths.iter().enumerate() {
            let is_secret = index == 0;
            if path.exists() && !path.is_file() {
                bail!(Io, "cannot write {}: it is no regular file", path.display());
            } else if path.exists() && !replace {
                return Err(already_exists(path));
            } else if path.exists() && is_secret {
                check_replacement(path, None, true, Replace::Anything)?;
            } else if path.exists() {
                let old = super::FileInfo::read(path).ok();
                let kind = old.as_ref().map(super::FileInfo::kind);
                check_replacement(path, kind, false, Replace::NoSecret)?;
            }
            let target = final_target(path);
            let file = temporary_beside(&target, is_secret)
                .map_err(|error| Error::io("write", path, error))?;
            staged.push(file.into_temp_path());
            targets.push(target);
        }
        Ok(Self {
            targets,
            staged,
            replace,
        })
    }

    /// Where to save each file. An empty one is there already, so the secret key must replace it.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.staged.iter().map(|path| path.to_path_buf()).collect()
    }

    /// Gives the files their names.
    pub fn install(self) -> Result<()> {
        if self.replace {
            // These can be made again from the old secret key, for as long as that is in place.
            for old in self.targets.iter().skip(1).filter(|path| path.exists()) {
                fs::remove_file(old).map_err(|error| Error::io("replace", old, error))?;
            }
        }
        // Of two commands that race, only the one that places its secret key goes on.
        for (staged, target) in self.staged.into_iter().zip(&self.targets) {
            rename(staged, target, !self.replace, target)?;
        }
        Ok(())
    }
}

/// A symbolic link stays, and its target is replaced.
fn final_target(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.into())
}

fn directory_of(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if parent != Path::new("") => parent,
        _ => Path::new("."),
    }
}

/// An empty file with the permissions of `target`, if that exists. A secret's are at most its owner's.
#[cfg_attr(not(unix), allow(unused_variables))]
fn temporary_beside(target: &Path, secret: bool) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.write(true).create_new(true);
    #[cfg(unix)]
    let old = fs::metadata(target).ok();
    #[cfg(unix)]
    {
        let private = secret || old.is_some();
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, if private { 0o600 } else { 0o666 });
    }
    let file = tempfile::Builder::new()
        .prefix(PREFIX)
        .make_in(directory_of(target), |path| options.open(path))?;
    #[cfg(unix)]
    if let Some(old) = old {
        use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
        let allowed = if secret { 0o600 } else { 0o777 };
        // Not every user may set the group, nor every file system the mode. The file then stays private.
        let _ = fchown(file.as_file(), None, Some(old.gid()));
        let _ = (file.as_file()).set_permissions(fs::Permissions::from_mode(old.mode() & allowed));
    }
    Ok(file)
}

/// Renames, and makes that last through a power cut. Errors name `shown`.
fn rename(staged: TempPath, target: &Path, must_be_new: bool, shown: &Path) -> Result<()> {
    let renamed = if must_be_new {
        staged.persist_noclobber(target)
    } else {
        staged.persist(target)
    };
    match renamed {
        Ok(()) => {
            // Some systems cannot open or sync a directory, and the file is whole either way.
            let _ = File::open(directory_of(target)).and_then(|directory| directory.sync_all());
            Ok(())
        }
        Err(failed) if failed.error.kind() == io::ErrorKind::AlreadyExists => {
            Err(already_exists(shown))
        }
        Err(failed) => Err(Error::io("write", shown, failed.error)),
    }
}

/// The descriptor that a path such as `/dev/stdout` or `/dev/fd/3` stands for.
fn descriptor_number(path: &Path) -> Option<u32> {
    let descriptors = fs::canonicalize("/dev/fd").ok()?;
    let mut path = path.to_path_buf();
    for _ in 0..MAX_LINKS {
        let directory = fs::canonicalize(directory_of(&path)).ok()?;
        if directory == descriptors {
            return path.file_name()?.to_str()?.parse().ok();
        }
        path = directory.join(fs::read_link(&path).ok()?);
    }
    None
}

/// Writing goes on from where the descriptor stands, so what the shell has put in the file is kept.
#[cfg_attr(not(unix), allow(unused_variables))]
fn open_descriptor(number: u32, path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        match number {
            1 => return Ok(io::stdout().as_fd().try_clone_to_owned()?.into()),
            2 => return Ok(io::stderr().as_fd().try_clone_to_owned()?.into()),
            _ => {}
        }
    }
    File::options().append(true).open(path)
}
