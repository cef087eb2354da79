//! `whorl decrypt`.

use std::path::PathBuf;

use serde_json::json;
use whorl::frontend::{InputFile, is_under_own_key};
use whorl::party::Party;
use whorl::query::Response;
use whorl::table::Table;
use whorl::{Ciphertexts, SecretKey};

use crate::failure::{Failure, Outcome};
use crate::report::note_constants;
use crate::table::print_rows;
use crate::table::slots;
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
    /// For a query's result: the schema with the labels that were withheld from the server
    #[arg(long, value_name = "FILE")]
    schema: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let input = InputFile::open(&args.file)?;
    let key = InputFile::open(&args.key)?;
    if input.info().is_some_and(Response::is_kind_of) {
        return crate::query::decrypt(input, key, args.schema.as_deref(), ui);
    } else if input.info().is_some_and(slots::holds_rows) {
        return slots::decrypt(input, key, ui);
    }
    let key = load_key(key, &input)?;
    if args.csv || input.info().is_some_and(Table::is_kind_of) {
        if args.packed {
            return Err(Failure::usage(
                "a table prints as CSV, so --packed does not apply",
            ));
        }
        let table = Table::from_input(input)?;
        let rows = table.decrypt(&key)?;
        // Half of a damaged table must not pass for the whole in a file that the output is sent to.
        table.verify()?;
        return print_rows(table.columns(), rows, || json!({"rows": table.rows()}), ui);
    }
    let ciphertexts = Ciphertexts::from_input(input)?;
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

/// A party's key serves for what that party has encrypted under it, and for nothing else.
fn load_key(key: InputFile, data: &InputFile) -> Outcome<SecretKey> {
    let is_party = key.info().is_some_and(|info| info.kind() == "party key");
    if is_party && data.info().is_some_and(is_under_own_key) {
        return Ok(Party::from_input(key)?.own_key());
    }
    Ok(SecretKey::from_input(key)?)
}
