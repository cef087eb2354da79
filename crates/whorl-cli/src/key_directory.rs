//! Where the `keygen` of every scheme writes, without losing a secret key.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whorl::FileInfo;
use whorl::frontend::{StagedFiles, read_seed};

use crate::failure::{Failure, Outcome};
use crate::passphrase::LockArg;
use crate::ui::{Ui, columns, size};

/// A key's file name and its purpose. The secret key comes first in a list of them.
pub type KeyFile = (&'static str, &'static str);

pub const THREE_KEYS: [KeyFile; 3] = [
    ("secret.key", "decrypts: keep it private"),
    ("server.key", "computes: give it to the server"),
    ("public.key", "encrypts: give it to anyone"),
];

#[derive(clap::Args)]
pub struct KeyDirectory {
    /// The directory for the keys, made if it is missing
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Replace existing keys. What the old secret key could decrypt is lost for good
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    _lock: LockArg,
}

#[derive(clap::Args)]
pub struct SeedArg {
    /// Derive the secret key from the 32 random bytes in this file, raw or as 64 hexadecimal digits
    #[arg(long, value_name = "FILE")]
    seed_file: Option<PathBuf>,
}

impl SeedArg {
    /// The seed, which is wiped when dropped.
    pub fn read(&self) -> Outcome<Option<impl Deref<Target = [u8; 32]> + use<>>> {
        Ok(self.seed_file.as_deref().map(read_seed).transpose()?)
    }
}

impl KeyDirectory {
    /// Refuses to go on, before any key is made, if one of `files` is in the way.
    pub fn check(&self, files: &[KeyFile]) -> Outcome {
        let mut paths = files.iter().map(|(name, _)| self.out.join(name));
        if let Some(path) = paths.find(|path| !self.force && path.symlink_metadata().is_ok()) {
            let cure = "choose another directory, or add --force to replace the keys for good";
            return Err(Failure::error(format_args!(
                "{} already exists; {cure}",
                path.display()
            )));
        }
        Ok(())
    }

    /// Writes all of `files` or none. `save_secret` is told whether to replace a file. `save_others` gets the remaining paths.
    pub fn write(
        &self,
        files: &[KeyFile],
        save_secret: impl FnOnce(&Path, bool) -> whorl::Result<()>,
        save_others: impl FnOnce(&[PathBuf]) -> whorl::Result<()>,
    ) -> Outcome {
        fs::create_dir_all(&self.out).map_err(|error| {
            Failure::error(format_args!(
                "cannot make the directory {}: {error}",
                self.out.display()
            ))
        })?;
        let paths: Vec<_> = files.iter().map(|(name, _)| self.out.join(name)).collect();
        let staged = StagedFiles::new(&paths, self.force)?;
        let temporary = staged.paths();
        save_secret(&temporary[0], true)?;
        save_others(&temporary[1..])?;
        staged.install()?;
        Ok(())
    }

    /// Prints the files, which join the fields of `report`.
    pub fn report(&self, files: &[KeyFile], mut report: Value, ui: &Ui) -> Outcome {
        let mut listed = Vec::new();
        let mut rows = Vec::new();
        for (name, purpose) in files {
            let path = self.out.join(name);
            let bytes = path.metadata().map_or(0, |metadata| metadata.len());
            let is_locked = FileInfo::read(&path).is_ok_and(|info| info.is_locked());
            let remark = if is_locked { " (locked)" } else { "" };
            let path = path.display().to_string();
            listed.push(json!({"path": path, "bytes": bytes}));
            rows.push([path, size(bytes), format!("{purpose}{remark}")]);
        }
        report["files"] = listed.into();
        ui.result(report, columns(&rows))
    }
}
