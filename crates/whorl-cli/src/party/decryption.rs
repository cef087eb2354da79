//! The commands of joint decryption.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::json;
use whorl::frontend::listed;
use whorl::party::{Message, Party, ResultRows, combine_rows};
use whorl::table::Table;
use whorl::{Port, PublicKey, SecretKey};

use super::{Members, PartyFiles, send};
use crate::failure::{Failure, Outcome};
use crate::report::{note_public_bits, written};
use crate::table::print_rows;
use crate::ui::Ui;
use crate::values::Format;

/// A run's values open as a table of one row.
fn load_result(path: &Path) -> Outcome<ResultRows> {
    Ok((&Table::load(path)?).into())
}

fn parse_rows(text: &str) -> Result<Range<u64>, String> {
    let bounds = text.split_once("..");
    match bounds.map(|(start, end)| (start.parse(), end.parse())) {
        Some((Ok(start), Ok(end))) => Ok(start..end),
        _ => Err("give START..END, such as 0..100 for the first hundred rows".into()),
    }
}

/// Decryption, round 1: agree to open a result
///
/// It prints the result's names, types and fingerprint. An opening says nothing about the values.
#[derive(clap::Args)]
pub struct Open {
    /// A file or a table from `whorl run`
    #[arg(value_name = "OUT.ct")]
    result: PathBuf,
    /// Refuse a result with any other fingerprint than this, which `run` and `inspect` print
    #[arg(long, value_name = "FINGERPRINT")]
    expect: Option<String>,
    /// Open only these rows of a table, counted from 0 and without END
    #[arg(long, value_name = "START..END", value_parser = parse_rows)]
    rows: Option<Range<u64>>,
    #[command(flatten)]
    members: Members,
    #[command(flatten)]
    files: PartyFiles,
}

impl Open {
    pub fn run(self, ui: &Ui) -> Outcome {
        let party = Party::load(&self.files.key)?;
        let mut result = load_result(&self.result)?;
        let found = result.fingerprint()?;
        if self
            .expect
            .is_some_and(|expected| !expected.trim().eq_ignore_ascii_case(&found))
        {
            return Err(Failure::error(format_args!(
                "{} is not the expected result: its fingerprint is {found}",
                self.result.display()
            )));
        }
        let mut subject = listed(result.columns());
        if let Some(rows) = self.rows {
            subject = format!("rows {}..{} of {subject}", rows.start, rows.end);
            result = result.select(rows)?;
        }
        let members = self.members.names();
        party.open_to(&result, members.as_deref(), &self.files.out, &ui.options())?;
        ui.note(format_args!("opening {subject}, with fingerprint {found}"));
        let json = json!({"party": party.name(), "round": "opening", "fingerprint": found});
        written(
            &self.files.out,
            format_args!("{}'s opening", party.name()),
            json,
            ui,
        )
    }
}

/// Decryption, round 2: make a decryption share, given every member's opening
#[derive(clap::Args)]
pub struct Share {
    /// The result that was opened
    #[arg(value_name = "OUT.ct")]
    result: PathBuf,
    /// Every member's opening. Each is read once, so it may be a pipe
    #[arg(value_name = "MESSAGE", required = true)]
    openings: Vec<PathBuf>,
    /// Address the share to the owner of this public key, from `whorl keygen`
    #[arg(long, value_name = "KEY")]
    to: Option<PathBuf>,
    #[command(flatten)]
    files: PartyFiles,
}

impl Share {
    pub fn run(self, ui: &Ui) -> Outcome {
        let party = Party::load(&self.files.key)?;
        let result = load_result(&self.result)?;
        let recipient = self.to.as_ref().map(PublicKey::load).transpose()?;
        let share = party.share_from(&result, &self.openings, recipient.as_ref(), &ui.options())?;
        let reader = match recipient {
            Some(key) => format!("key {}", key.key_id()),
            None => "whoever has all the shares".into(),
        };
        ui.note(format_args!(
            "sharing {} with {reader}",
            listed(result.columns())
        ));
        send(&share, &self.files.out, ui)
    }
}

/// Print a result's values, given every member's decryption share
#[derive(clap::Args)]
pub struct Combine {
    /// The result that was opened
    #[arg(value_name = "OUT.ct")]
    result: PathBuf,
    /// Every member's decryption share
    #[arg(value_name = "MESSAGE", required = true)]
    shares: Vec<PathBuf>,
    /// The recipient's secret key, if the shares were addressed
    #[arg(long, short, value_name = "KEY")]
    key: Option<PathBuf>,
    /// Print all ports as one unsigned value, bit i being the i-th declared wire
    #[arg(long)]
    packed: bool,
    /// Print CSV: a header of the names, then the rows that were opened
    #[arg(long, conflicts_with_all = ["packed", "hex"])]
    csv: bool,
    #[command(flatten)]
    format: Format,
}

impl Combine {
    pub fn run(self, ui: &Ui) -> Outcome {
        let table = Table::load(&self.result)?;
        let result = ResultRows::from(&table);
        let key = self.key.map(SecretKey::load).transpose()?;
        let shares = Message::load_all(&self.shares, &ui.options())?;
        let (first_row, rows) = combine_rows(&result, &shares, key.as_ref())?;
        if self.csv {
            let fields = json!({"first_row": first_row, "rows": rows.len()});
            return print_rows(table.columns(), rows.into_iter().map(Ok), || fields, ui);
        }

        let mut cells = Vec::new();
        let mut public_bits = Vec::new();
        let opened = table.iter().skip(first_row as usize).take(rows.len());
        for (number, row) in (first_row..).zip(opened) {
            for (column, value) in table.columns().iter().zip(row?.values()) {
                cells.push(match table.rows() {
                    1 => column.clone(),
                    _ => Port::new(&result.cell_name(column, number), column.ty())?,
                });
                public_bits.push(value.public_bits());
            }
        }
        let outputs = self.format.outputs(&cells, &rows.concat(), self.packed)?;
        let constants = note_public_bits(cells.iter().zip(public_bits), ui);
        ui.result(
            json!({"outputs": outputs.json, "public_constants": constants}),
            outputs.text,
        )
    }
}
