//! The commands of joint decryption.

use std::path::{Path, PathBuf};

use serde_json::json;
use whorl::party::{Message, Party, combine, fingerprint};
use whorl::table::Table;
use whorl::{Ciphertexts, FileInfo, PublicKey, SecretKey};

use super::{Members, Seat, send, written};
use crate::failure::{Failure, Outcome};
use crate::report::note_constants;
use crate::ui::Ui;
use crate::values::{Format, list};

/// Openings for this many bits take 35 GB even between two parties.
const MAX_TABLE_BITS: u64 = 1 << 16;

/// A table's cells become values named `column[row]`, or just `column` if it has one row.
fn load_result(path: &Path) -> Outcome<Ciphertexts> {
    if !(path.is_file() && Table::is_kind_of(&FileInfo::read(path)?)) {
        return Ok(Ciphertexts::load(path)?);
    }
    let table = Table::load(path)?;
    let width: u64 = table
        .columns()
        .iter()
        .map(|column| u64::from(column.ty().width()))
        .sum();
    if table.rows().saturating_mul(width) > MAX_TABLE_BITS {
        let cure = "fold it, or select fewer columns";
        return Err(Failure::error(format_args!(
            "{} has more than {MAX_TABLE_BITS} bits to open; {cure}",
            path.display()
        )));
    }
    let mut cells = Vec::new();
    for (number, row) in table.iter().enumerate() {
        let (row, suffix) = (
            row?,
            if table.rows() > 1 {
                format!("[{number}]")
            } else {
                String::new()
            },
        );
        let names = row
            .ports()
            .iter()
            .map(|port| format!("{}{suffix}", port.name()));
        cells.extend(names.zip(row.values().iter().cloned()));
    }
    Ok(Ciphertexts::named(
        cells.iter().map(|(name, value)| (name.as_str(), value)),
    )?)
}

/// Decryption, round 1: agree to open a result
///
/// It prints the result's names, types and fingerprint. An opening says nothing about the values.
#[derive(clap::Args)]
pub struct Open {
    /// A file from `whorl run`, or a small table such as a fold's
    #[arg(value_name = "OUT.ct")]
    result: PathBuf,
    /// Refuse a result with any other fingerprint
    #[arg(long, value_name = "FINGERPRINT")]
    expect: Option<String>,
    #[command(flatten)]
    members: Members,
    #[command(flatten)]
    seat: Seat,
}

impl Open {
    pub fn run(self, ui: &Ui) -> Outcome {
        let (party, result) = (Party::load(&self.seat.key)?, load_result(&self.result)?);
        let found = fingerprint(&result)?;
        if self
            .expect
            .is_some_and(|expected| !expected.trim().eq_ignore_ascii_case(&found))
        {
            let name = self.result.display();
            return Err(Failure::error(format_args!(
                "{name} is not the expected result: its fingerprint is {found}"
            )));
        }
        let opening = party.open(&result, self.members.names().as_deref(), &ui.options())?;
        opening.save(&self.seat.out)?;
        ui.note(format_args!(
            "opening {}, with fingerprint {found}",
            list(result.ports())
        ));
        let json =
            json!({"party": opening.sender(), "round": opening.round(), "fingerprint": found});
        written(&self.seat.out, opening, json, ui)
    }
}

/// Decryption, round 2: make a decryption share, given every member's opening
#[derive(clap::Args)]
pub struct Share {
    /// The result that was opened
    #[arg(value_name = "OUT.ct")]
    result: PathBuf,
    /// Every member's opening
    #[arg(value_name = "MESSAGE", required = true)]
    openings: Vec<PathBuf>,
    /// Address the share to the owner of this public key, from `whorl keygen`
    #[arg(long, value_name = "KEY")]
    to: Option<PathBuf>,
    #[command(flatten)]
    seat: Seat,
}

impl Share {
    pub fn run(self, ui: &Ui) -> Outcome {
        let (party, result) = (Party::load(&self.seat.key)?, load_result(&self.result)?);
        let recipient = self.to.as_ref().map(PublicKey::load).transpose()?;
        let openings = Message::load_all(&self.openings, &ui.options())?;
        let share = party.share(&result, &openings, recipient.as_ref(), &ui.options())?;
        let reader = recipient.map_or("whoever has all the shares".into(), |key| {
            format!("key {}", key.key_id())
        });
        ui.note(format_args!(
            "sharing {} with {reader}",
            list(result.ports())
        ));
        send(&share, &self.seat.out, ui)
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
    #[command(flatten)]
    format: Format,
}

impl Combine {
    pub fn run(self, ui: &Ui) -> Outcome {
        let (result, key) = (
            load_result(&self.result)?,
            self.key.map(SecretKey::load).transpose()?,
        );
        let values = combine(
            &result,
            &Message::load_all(&self.shares, &ui.options())?,
            key.as_ref(),
        )?;
        let outputs = self.format.outputs(result.ports(), &values, self.packed)?;
        let constants = note_constants(&result, ui);
        ui.result(
            json!({"outputs": outputs.json, "public_constants": constants}),
            outputs.text,
        )
    }
}
