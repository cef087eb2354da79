//! `whorl params`.

mod measure;

use std::path::PathBuf;

use serde_json::Value;
use whorl::params::{self, Method, Params, Search, Summary};

use crate::failure::Outcome;
use crate::ui::{self, Ui};

/// List, show, search and measure parameter sets
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the presets with their security, failure rate, key size and expected time
    List,
    /// Show all that is known of one set
    Show {
        /// A preset's name or a parameter file
        #[arg(value_name = "P")]
        params: PathBuf,
        /// Also write the set as a parameter file
        #[arg(long, short, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Find the fastest set for a precision, a weight, a security level and a failure rate
    Search(SearchArgs),
    /// Run bootstraps, CMux chains and packing at their limits, and set their noise beside the model's
    Measure(measure::Args),
}

#[derive(clap::Args)]
struct SearchArgs {
    /// The width of a negacyclic table, from 1 to 8; gates need 2
    #[arg(
        long,
        visible_alias = "precision",
        value_name = "BITS",
        default_value_t = 2
    )]
    bits: u32,
    /// The sum of squared weights that one lookup must bear
    #[arg(
        long,
        visible_alias = "squared-weight",
        value_name = "W",
        default_value_t = 16
    )]
    weight: u64,
    /// The security level, from 70 to 240
    #[arg(long, value_name = "BITS", default_value_t = 128)]
    security: u32,
    /// The failure rate of one bootstrap, as -128 or 2^-128
    #[arg(
        long,
        visible_alias = "log2-failure",
        value_name = "LOG2",
        default_value = "-128"
    )]
    #[arg(allow_hyphen_values = true, value_parser = parse_failure)]
    failure: f64,
    /// Consider only classic, addends2..3, block2..6 or quiet-block2..6
    #[arg(long, value_name = "METHOD")]
    rotation: Option<Method>,
    /// Find a multi-key set for this many parties
    #[arg(long, value_name = "K", default_value_t = 1)]
    parties: usize,
    /// Limit the size of server.key, in megabytes
    #[arg(long, value_name = "MB")]
    max_key_mb: Option<u64>,
    /// The name that keys and results will carry
    #[arg(long, default_value = "searched")]
    name: String,
    /// Write the set as a parameter file, which --params takes
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

fn parse_failure(text: &str) -> Result<f64, String> {
    match text.strip_prefix("2^").unwrap_or(text).parse() {
        Ok(exponent) if exponent < 0.0 => Ok(exponent),
        _ => Err("give a negative power of two, such as -128 or 2^-128".into()),
    }
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    match args.command {
        Command::List => list(ui),
        Command::Show { params, out } => {
            let summary = params::show(&params)?;
            if let Some(path) = out {
                Params::find(&params)?.save(path)?;
            }
            ui.result(json(&summary), summary)
        }
        Command::Search(args) => search(args, ui),
        Command::Measure(args) => measure::run(args, ui),
    }
}

fn search(args: SearchArgs, ui: &Ui) -> Outcome {
    let search = Search::new(args.bits)
        .squared_weight(args.weight)
        .security_bits(args.security)
        .log2_failure(args.failure)
        .parties(args.parties)
        .max_server_key_bytes(
            args.max_key_mb
                .map_or(u64::MAX, |megabytes| megabytes.saturating_mul(1_000_000)),
        )
        .name(&args.name);
    let params = match args.rotation {
        Some(method) => search.method(method).run()?,
        None => search.run()?,
    };
    let summary = params.summary();
    match args.out {
        Some(path) => params.save(path)?,
        None => ui.note("no file was written; add --out FILE for one that --params takes"),
    }
    if !summary.secure {
        ui.note("this set is not secure, so making keys for it takes --insecure");
    }
    ui.result(json(&summary), summary)
}

fn list(ui: &Ui) -> Outcome {
    let summaries = params::list();
    let header = [
        "name",
        "scheme",
        "secure",
        "bits",
        "failure",
        "server key",
        "bootstrap",
        "for",
    ];
    let row = |summary: &Summary| {
        let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".into());
        [
            summary.name.clone(),
            summary.scheme.to_string(),
            if summary.secure { "yes" } else { "NO" }.into(),
            or_dash(summary.security_bits.map(|bits| bits.floor().to_string())),
            format!("2^{}", summary.log2_failure.ceil()),
            or_dash(summary.server_key_bytes.map(ui::size)),
            or_dash(summary.batched_ms.map(|ms| ui::duration(ms / 1e3))),
            summary.about.clone(),
        ]
    };
    let rows: Vec<_> = [header.map(String::from)]
        .into_iter()
        .chain(summaries.iter().map(row))
        .collect();
    ui.result(summaries.iter().map(json).collect(), ui::columns(&rows))
}

fn json(summary: &Summary) -> Value {
    serde_json::from_str(&summary.to_json()).expect("a summary writes valid JSON")
}
