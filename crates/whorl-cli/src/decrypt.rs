//! `whorl decrypt`.

use std::path::PathBuf;

use serde_json::json;
use whorl::{Ciphertexts, SecretKey};

use crate::failure::{Failure, Outcome};
use crate::report::note_constants;
use crate::table;
use crate::ui::Ui;
use crate::values::Format;

/// Decrypt a ciphertext file and print its values
#[derive(clap::Args)]
pub struct Args {
    /// A file from `run` or `encrypt`
    #[arg(value_name = "OUT.ct")]
    file: PathBuf,
    /// The secret key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    /// Print all ports as one unsigned value, bit i being the i-th declared wire
    #[arg(long)]
    packed: bool,
    /// Print CSV: a header of the names, then the rows in decimal. A table always prints so
    #[arg(long, conflicts_with_all = ["packed", "hex"])]
    csv: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let key = SecretKey::load(&args.key)?;
    if args.csv || table::is_table(&args.file) {
        if args.packed {
            return Err(Failure::usage(
                "a table prints as CSV, so --packed does not apply",
            ));
        }
        return table::decrypt(&args.file, &key, ui);
    }
    let ciphertexts = Ciphertexts::load(&args.file)?;
    let outputs = args.format.outputs(
        ciphertexts.ports(),
        &key.decrypt_all(&ciphertexts)?,
        args.packed,
    )?;
    let constants = note_constants(&ciphertexts, ui);
    ui.result(
        json!({"outputs": outputs.json, "public_constants": constants}),
        outputs.text,
    )
}
