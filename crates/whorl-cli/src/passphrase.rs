//! Where a command gets passphrases: a file, the environment or a prompt. Never an argument, which other users can see.

use std::cell::OnceCell;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::ArgMatches;
use whorl::Passphrase;
use whorl::frontend::{OldFile, PassphraseSource};

const VARIABLE: &str = "WHORL_PASSPHRASE";

/// The flag of the commands that make a secret key. [`Passphrases::for_call`] finds it by its name.
#[derive(clap::Args)]
pub struct LockArg {
    /// Ask for a passphrase, and write the secret key under it. --passphrase-file and WHORL_PASSPHRASE do so unasked
    #[arg(long)]
    lock: bool,
}

/// The one passphrase of a command, which is read when a key first needs it.
pub struct Passphrases {
    file: Option<PathBuf>,
    lock: bool,
    known: OnceCell<Passphrase>,
}

impl Passphrases {
    pub fn for_call(file: Option<&Path>, mut matches: &ArgMatches) -> Self {
        while let Some((_, inner)) = matches.subcommand() {
            matches = inner;
        }
        Self {
            file: file.map(Path::to_path_buf),
            lock: matches!(matches.try_get_one("lock"), Ok(Some(true))),
            known: OnceCell::new(),
        }
    }

    /// The passphrase that was given, or else what `ask` finds.
    fn given_or(
        &self,
        ask: impl FnOnce() -> Result<Option<Passphrase>, String>,
    ) -> Result<Option<Passphrase>, String> {
        if let Some(known) = self.known.get() {
            return Ok(Some(known.clone()));
        }
        let found = match given(self.file.as_deref(), VARIABLE)? {
            Some(passphrase) => Some(passphrase),
            None => ask()?,
        };
        Ok(found.map(|passphrase| self.known.get_or_init(|| passphrase).clone()))
    }
}

impl PassphraseSource for Passphrases {
    fn to_unlock(&self, name: &str) -> Result<Passphrase, String> {
        self.given_or(|| ask(&format!("Passphrase for {name}: ")))?.ok_or_else(|| {
            format!("{name} is locked; give its passphrase by --passphrase-file or {VARIABLE}, or run in a terminal")
        })
    }

    fn to_lock(&self, name: &str, old: OldFile) -> Result<Option<Passphrase>, String> {
        match old {
            // A party's key is rewritten as it was found.
            OldFile::Clear => Ok(None),
            OldFile::Locked => self.to_unlock(name).map(Some),
            OldFile::Nothing if self.lock => {
                self.given_or(|| ask_twice(&format!("--passphrase-file or {VARIABLE}")).map(Some))
            }
            OldFile::Nothing => self.given_or(|| Ok(None)),
        }
    }
}

/// The passphrase in the file, or else in the environment.
pub fn given(file: Option<&Path>, variable: &str) -> Result<Option<Passphrase>, String> {
    if let Some(path) = file {
        return Passphrase::from_file(path)
            .map(Some)
            .map_err(|error| error.to_string());
    }
    // An empty one is refused: it is most often a secret that a script failed to fetch.
    let value = std::env::var_os(variable).map(|value| Passphrase::new(value.into_encoded_bytes()));
    value
        .transpose()
        .map_err(|error| format!("{variable}: {error}"))
}

/// Asks for a new passphrase. `other_ways` names what to use where nobody can be asked.
pub fn ask_twice(other_ways: &str) -> Result<Passphrase, String> {
    let Some(first) = ask("New passphrase: ")? else {
        return Err(format!(
            "there is no terminal to ask for a passphrase; give it by {other_ways}"
        ));
    };
    if ask("The same again: ")?.as_ref() != Some(&first) {
        return Err("the two passphrases differ".into());
    }
    Ok(first)
}

/// `None` unless somebody is there to answer.
fn ask(prompt: &str) -> Result<Option<Passphrase>, String> {
    if !io::stdin().is_terminal() && !io::stderr().is_terminal() {
        return Ok(None);
    }
    let typed = rpassword::prompt_password(prompt.replace(char::is_control, "\u{fffd}"))
        .map_err(|error| format!("cannot read the passphrase: {error}"))?;
    Passphrase::new(typed)
        .map(Some)
        .map_err(|error| error.to_string())
}
