//! `whorl key`: what can be done with a secret key that exists.

use std::path::{Path, PathBuf};

use serde_json::json;
use whorl::frontend::{InputFile, relock};
use whorl::{KeyId, SecretKey, bgv};

use crate::failure::{Failure, Outcome};
use crate::passphrase::{ask_twice, given};
use crate::report::written;
use crate::ui::Ui;

const NEW_VARIABLE: &str = "WHORL_NEW_PASSPHRASE";

/// Make a server or public key from a secret key, or change the secret key's passphrase
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a server key, as good as the one from keygen
    Server {
        /// A secret key of this release or an earlier one
        #[arg(value_name = "SECRET.key")]
        secret: PathBuf,
        #[command(flatten)]
        size: SizeArg,
        /// The server key to write
        #[arg(long, short, value_name = "SERVER.key")]
        out: PathBuf,
    },
    /// Make a public key, as good as the one from keygen
    Public {
        /// The secret key
        #[arg(value_name = "SECRET.key")]
        secret: PathBuf,
        /// The public key to write
        #[arg(long, short, value_name = "PUBLIC.key")]
        out: PathBuf,
    },
    /// Put a secret key of any kind under a passphrase, or under a new one, in place
    Lock {
        /// The secret key
        #[arg(value_name = "SECRET.key")]
        secret: PathBuf,
        /// A file with the new passphrase [default: WHORL_NEW_PASSPHRASE, or a prompt]
        #[arg(long, value_name = "FILE")]
        new_passphrase_file: Option<PathBuf>,
    },
    /// Write a copy of a secret key without its passphrase
    Unlock {
        /// The locked key
        #[arg(value_name = "SECRET.key")]
        secret: PathBuf,
        /// The copy to write
        #[arg(long, short, value_name = "CLEAR.key")]
        out: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct SizeArg {
    /// Make the small server key, which runs every circuit by gates alone and does not pack results
    #[arg(long)]
    pub small: bool,
}

impl SizeArg {
    pub fn refuse_for_bgv(&self) -> Outcome {
        match self.small {
            true => Err(Failure::usage(
                "a BGV server key has one size, so --small does not apply",
            )),
            false => Ok(()),
        }
    }
}

/// A secret key of a scheme that has a server key.
pub enum AnySecretKey {
    Torus(Box<SecretKey>),
    Slots(Box<bgv::SecretKey>),
}

impl AnySecretKey {
    pub fn load(path: &Path) -> Outcome<Self> {
        let input = InputFile::open(path)?;
        Ok(if is_bgv(&input) {
            Self::Slots(Box::new(bgv::SecretKey::from_input(input)?))
        } else {
            Self::Torus(Box::new(SecretKey::from_input(input)?))
        })
    }

    fn key_id(&self) -> KeyId {
        match self {
            Self::Torus(key) => key.key_id(),
            Self::Slots(key) => key.key_id(),
        }
    }
}

pub fn is_bgv(input: &InputFile) -> bool {
    input
        .info()
        .is_some_and(|info| info.kind().starts_with("BGV "))
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    match args.command {
        Command::Server { secret, size, out } => {
            let secret = AnySecretKey::load(&secret)?;
            let options = ui.options().small_key(size.small);
            match &secret {
                AnySecretKey::Torus(key) => key.server_key(&options)?.save(&out)?,
                AnySecretKey::Slots(key) => {
                    size.refuse_for_bgv()?;
                    key.server_key(&options)?.save(&out)?;
                }
            }
            let id = secret.key_id().to_string();
            written(
                &out,
                format_args!("server key {id}"),
                json!({"key": id}),
                ui,
            )
        }
        Command::Public { secret, out } => {
            let secret = AnySecretKey::load(&secret)?;
            match &secret {
                AnySecretKey::Torus(key) => key.public_key()?.save(&out)?,
                AnySecretKey::Slots(key) => key.public_key()?.save(&out)?,
            }
            let id = secret.key_id().to_string();
            written(
                &out,
                format_args!("public key {id}"),
                json!({"key": id}),
                ui,
            )
        }
        Command::Lock {
            secret,
            new_passphrase_file,
        } => {
            check_rewritable(&secret)?;
            relock(&secret, None, || {
                match given(new_passphrase_file.as_deref(), NEW_VARIABLE)? {
                    Some(passphrase) => Ok(Some(passphrase)),
                    None => {
                        ask_twice(&format!("--new-passphrase-file or {NEW_VARIABLE}")).map(Some)
                    }
                }
            })?;
            written(&secret, "the locked key", json!({"locked": true}), ui)
        }
        Command::Unlock { secret, out } => {
            relock(&secret, Some(&out), || Ok(None))?;
            written(
                &out,
                "the key, without a passphrase,",
                json!({"locked": false}),
                ui,
            )
        }
    }
}

/// Refuses a pipe for a key that the command updates: nobody would read the new one.
pub fn check_rewritable(key: &Path) -> Outcome {
    if key.exists() && !key.is_file() {
        return Err(Failure::error(format_args!(
            "{} is not a regular file, and this command must rewrite it; give the key's own file",
            key.display()
        )));
    }
    Ok(())
}
