//! The steps of `whorl match` that a server takes.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use whorl::search::{Answer, Diagram, EncryptedInputs, EncryptedText, SwitchKey};
use whorl::{ServerKey, Value};

use super::{LimitArgs, PatternArgs, read_utf8};
use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, duration};

const MAX_TABLE_FILE_BYTES: u64 = 256 << 20;
/// No table with a wider index stays within any useful limit on width.
const MAX_INDEX_BITS: u32 = 26;

/// Search an encrypted text; no key is needed
#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    patterns: PatternArgs,
    /// The encrypted text
    #[arg(value_name = "TEXT.ct")]
    text: PathBuf,
    /// The file to write
    #[arg(long, short, value_name = "ANSWER.ct")]
    out: PathBuf,
}

pub fn run(args: RunArgs, ui: &Ui) -> Outcome {
    let text = EncryptedText::open(&args.text)?;
    let matcher = args.patterns.compile(ui)?;
    answer(|| matcher.run(&text, &ui.options()), &args.out, ui)
}

fn answer(compute: impl FnOnce() -> whorl::Result<Answer>, out: &Path, ui: &Ui) -> Outcome {
    let start = Instant::now();
    let answer = compute()?;
    let seconds = start.elapsed().as_secs_f64();
    answer.save(out)?;
    ui.note(format_args!(
        "{} CMux gates, in {}",
        answer.cmux(),
        duration(seconds)
    ));
    if answer.public_bits() > 0 {
        let bits = answer.public_bits();
        ui.note(format_args!(
            "note: {bits} of the answer's bits are the same for any input of this size, so public"
        ));
    }
    ui.result(
        json!({"cmux": answer.cmux(), "seconds": seconds, "public_bits": answer.public_bits()}),
        "",
    )
}

/// Look up a table at an encrypted index; no key is needed
#[derive(clap::Args)]
pub struct LookupArgs {
    /// A text file with one unsigned value of up to 64 bits a line
    #[arg(value_name = "TABLE")]
    table: PathBuf,
    /// The encrypted index
    #[arg(value_name = "INDEX.ct")]
    index: PathBuf,
    /// The file to write
    #[arg(long, short, value_name = "ANSWER.ct")]
    out: PathBuf,
    /// The width of the result [default: that of the largest value]
    #[arg(long, visible_alias = "bits", value_name = "BITS", value_parser = clap::value_parser!(u32).range(1..=64))]
    value_bits: Option<u32>,
    /// The result at every index past the table's end
    #[arg(long, value_name = "VALUE", value_parser = parse_entry)]
    fill: Option<u64>,
    #[command(flatten)]
    limits: LimitArgs,
}

fn parse_entry(text: &str) -> Result<u64, &'static str> {
    let parsed = text
        .parse::<Value>()
        .and_then(|value| u64::try_from(&value));
    parsed.map_err(|_| "an entry is one integer from 0 to 2^64 - 1, such as 123, 0x7b or 0b1111011")
}

pub fn lookup(args: LookupArgs, ui: &Ui) -> Outcome {
    let index = EncryptedInputs::load(&args.index)?;
    let name = args.table.display();
    let entry = |(line, number): (&str, usize)| {
        parse_entry(line.trim())
            .map_err(|error| Failure::error(format_args!("{name}, line {number}: {error}")))
    };
    let content = read_utf8(&args.table, MAX_TABLE_FILE_BYTES, "a table")?;
    let lines = content.trim_start_matches('\u{feff}').trim_end().lines();
    let mut values = lines.zip(1..).map(entry).collect::<Outcome<Vec<u64>>>()?;

    let bits: u32 = index.ports().iter().map(|port| port.ty().width()).sum();
    if bits > MAX_INDEX_BITS {
        return Err(Failure::error(format_args!(
            "the index has {bits} bits, past the limit of {MAX_INDEX_BITS}"
        )));
    }
    let entries = values.len();
    let reachable = 1 << bits;
    match args.fill {
        Some(fill) if entries <= reachable => values.resize(reachable, fill),
        _ if entries == reachable => {}
        _ => {
            let cure = if entries < reachable {
                "give the rest a value with --fill"
            } else {
                "encrypt a wider index"
            };
            return Err(Failure::error(format_args!(
                "{name} has {entries} entries, but an index of {bits} bits reaches {reachable}; {cure}"
            )));
        }
    }
    let widest = values.iter().fold(1, |all, value| all | value).ilog2() + 1;
    let table = Diagram::from_table(
        &values,
        args.value_bits.unwrap_or(widest),
        &args.limits.get(ui),
    )?;
    answer(|| table.run(&index, &ui.options()), &args.out, ui)
}

/// Turn an answer into ordinary ciphertexts, for `whorl run` and `whorl decrypt`
#[derive(clap::Args)]
pub struct ConvertArgs {
    /// The encrypted answer
    #[arg(value_name = "ANSWER.ct")]
    answer: PathBuf,
    /// The key from `whorl match switch-key`
    #[arg(long, value_name = "SWITCH.key")]
    switch_key: PathBuf,
    /// The server key, from `whorl keygen`
    #[arg(long, short, value_name = "SERVER.key")]
    key: PathBuf,
    /// The file to write
    #[arg(long, short, value_name = "OUT.ct")]
    out: PathBuf,
}

pub fn convert(args: ConvertArgs, ui: &Ui) -> Outcome {
    let answer = Answer::load(&args.answer)?;
    let switch = SwitchKey::load(&args.switch_key)?;
    let server = ServerKey::load(&args.key)?;
    switch
        .convert(&answer, &server, &ui.options())?
        .save(&args.out)?;
    let bootstraps: u32 = answer.ports().iter().map(|port| port.ty().width()).sum();
    ui.result(json!({"bootstraps": bootstraps}), "")
}
