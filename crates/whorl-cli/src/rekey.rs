//! `whorl rekey`.

use std::path::{Path, PathBuf};

use serde_json::json;
use whorl::frontend::InputFile;
use whorl::rekey::SwitchKey;
use whorl::table::{Destination, Table};
use whorl::{Ciphertexts, KeyId, PublicKey, bgv, slots};

use crate::failure::Outcome;
use crate::key::{AnySecretKey, is_bgv};
use crate::report::written;
use crate::ui::Ui;

/// Move ciphertexts to a new key without decrypting them
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a switch key from the old secret key and the new public key
    ///
    /// Whoever has both the switch key and the new secret key can read all that the old key ever encrypted.
    Make {
        /// The old secret key
        #[arg(long, value_name = "SECRET.key")]
        from: PathBuf,
        /// The new public key
        #[arg(long, value_name = "PUBLIC.key")]
        to: PathBuf,
        /// The switch key to write, which is for the server
        #[arg(long, short, value_name = "SWITCH.key")]
        out: PathBuf,
    },
    /// Move a ciphertext or a table to the new key; this needs no secret
    Apply {
        /// A file under the old key
        #[arg(value_name = "IN.ct")]
        input: PathBuf,
        /// The switch key
        #[arg(long, short, value_name = "SWITCH.key")]
        key: PathBuf,
        /// The file to write, which may be the input
        #[arg(long, short, value_name = "OUT.ct")]
        out: PathBuf,
    },
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let (what, (old, new), out) = match args.command {
        Command::Make { from, to, out } => ("the switch key", make(&from, &to, &out, ui)?, out),
        Command::Apply { input, key, out } => {
            ("the data moved", apply(&input, &key, &out, ui)?, out)
        }
    };
    written(
        &out,
        format_args!("{what} from key {old} to key {new}"),
        json!({"old_key": old.to_string(), "key": new.to_string()}),
        ui,
    )
}

/// Gives the old key and the new.
fn make(from: &Path, to: &Path, out: &Path, ui: &Ui) -> Outcome<(KeyId, KeyId)> {
    let options = ui.options();
    match AnySecretKey::load(from)? {
        AnySecretKey::Torus(old) => {
            let key = SwitchKey::generate(&old, &PublicKey::load(to)?, &options)?;
            key.save(out)?;
            Ok((key.old_key_id(), key.key_id()))
        }
        AnySecretKey::Slots(old) => {
            let key = bgv::SwitchKey::generate(&old, &bgv::PublicKey::load(to)?, &options)?;
            key.save(out)?;
            Ok((key.old_key_id(), key.key_id()))
        }
    }
}

/// Gives the old key and the new.
fn apply(input: &Path, key: &Path, out: &Path, ui: &Ui) -> Outcome<(KeyId, KeyId)> {
    let options = ui.options();
    let key = InputFile::open(key)?;
    let input = InputFile::open(input)?;
    if is_bgv(&key) {
        let key = bgv::SwitchKey::from_input(key)?;
        if input.info().is_some_and(slots::Table::is_kind_of) {
            key.apply_table(
                &slots::Table::from_input(input)?,
                &Destination::file(out),
                &options,
            )?;
        } else {
            key.apply(&bgv::Ciphertext::from_input(input)?, &options)?
                .save(out)?;
        }
        return Ok((key.old_key_id(), key.key_id()));
    }
    let key = SwitchKey::from_input(key)?;
    if input.info().is_some_and(Table::is_kind_of) {
        key.apply_table(
            &Table::from_input(input)?,
            &Destination::file(out),
            &options,
        )?;
    } else {
        key.apply(&Ciphertexts::from_input(input)?, &options)?
            .save(out)?;
    }
    Ok((key.old_key_id(), key.key_id()))
}
