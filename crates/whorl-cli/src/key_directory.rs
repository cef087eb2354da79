//! Where the `keygen` of every scheme writes, without losing a secret key.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whorl::frontend::StagedFiles;

use crate::failure::{Failure, Outcome};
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
        let describe = |&(name, purpose): &KeyFile| {
            let path = self.out.join(name);
            let (bytes, path) = (
                path.metadata().map_or(0, |metadata| metadata.len()),
                path.display().to_string(),
            );
            (
                json!({"path": path, "bytes": bytes}),
                [path, size(bytes), purpose.into()],
            )
        };
        let (listed, rows): (Vec<_>, Vec<_>) = files.iter().map(describe).unzip();
        report["files"] = listed.into();
        ui.result(report, columns(&rows))
    }
}
