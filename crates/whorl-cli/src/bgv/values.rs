//! Clear vectors, as `whorl bgv` reads and prints them.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::json;
use whorl::Value;
use whorl::bgv::{Ciphertext, Params, SecretKey};
use whorl::frontend::shortened;
use whorl::table::CsvFormat;

use crate::failure::{Failure, Outcome};
use crate::ui::Ui;

pub fn parse<'a>(words: impl IntoIterator<Item = &'a str>) -> Outcome<Vec<Value>> {
    Ok(words
        .into_iter()
        .map(str::parse)
        .collect::<Result<_, _>>()?)
}

/// The numbers in a file, or on standard input for `-`.
pub fn read(path: &Path, ui: &Ui) -> Outcome<Vec<Value>> {
    let name = path.display().to_string();
    let source: Box<dyn Read> = if name == "-" {
        Box::new(std::io::stdin())
    } else {
        let file = File::open(path);
        Box::new(file.map_err(|error| Failure::error(format_args!("cannot read {name}: {error}")))?)
    };
    Ok(CsvFormat::new().read_list(source, &name, &ui.options())?)
}

/// What the slots hold for these numbers.
pub fn residues(values: &[Value], params: &Params) -> Outcome<Vec<u64>> {
    let mut integers = Vec::with_capacity(values.len());
    for (index, value) in values.iter().enumerate() {
        let Ok(integer) = i64::try_from(value) else {
            let largest = params.modulus() - 1;
            return Err(Failure::error(format_args!(
                "the value {} at index {index} is not a whole number in -{largest}..={largest}",
                shortened(&value.to_string())
            )));
        };
        integers.push(integer);
    }
    Ok(params.residues(&integers)?)
}

#[derive(clap::Args)]
pub struct Format {
    /// Print the upper half of the range as negative numbers
    #[arg(long)]
    signed: bool,
    /// Print in hexadecimal
    #[arg(long)]
    hex: bool,
}

impl Format {
    /// Prints one slot a line; an element of the Galois ring as its coefficients.
    pub fn print(&self, secret: &SecretKey, ciphertext: &Ciphertext, ui: &Ui) -> Outcome {
        let params = secret.params();
        let coordinates = if ciphertext.holds_integers() {
            1
        } else {
            params.slot_degree()
        };
        let number = |&value: &u64| {
            if self.signed {
                params.signed(value)
            } else {
                value as i64
            }
        };
        let mut slots: Vec<Vec<i64>> = Vec::new();
        let mut text = String::new();
        for element in secret.decrypt_elements(ciphertext)? {
            let slot: Vec<i64> = element[..coordinates].iter().map(number).collect();
            let words: Vec<String> = slot.iter().map(|&value| self.word(value, params)).collect();
            text += &words.join(",");
            text.push('\n');
            slots.push(slot);
        }
        let values = if ciphertext.holds_integers() {
            json!(slots.concat())
        } else {
            json!(slots)
        };
        ui.result(json!({"values": values}), text)
    }

    fn word(&self, value: i64, params: &Params) -> String {
        let digits = (params.modulus() - 1).ilog(16) as usize + 1;
        let hex = Value::from(value).to_hex(digits).filter(|_| self.hex);
        hex.unwrap_or_else(|| value.to_string())
    }
}
