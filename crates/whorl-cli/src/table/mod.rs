//! `whorl table`, and the table forms of `eval`, `encrypt`, `run` and `decrypt`.

mod flags;
mod forms;
mod print;
pub mod slots;

use std::path::PathBuf;
use std::time::Instant;

pub use flags::{CheckpointArgs, CsvArgs, CsvFormatArgs, RunArgs};
pub use forms::{count, encrypt, eval, merged, run_program, written, written_rows};
pub use print::print_rows;
use whorl::ServerKey;
use whorl::table::{Destination, Fold, Table};

use crate::failure::{Failure, Outcome};
use crate::source::CircuitFlags;
use crate::ui::Ui;

/// Fold, join, select and shrink encrypted tables, which `encrypt --csv` makes
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Fold(FoldArgs),
    Join(JoinArgs),
    Select(SelectArgs),
    Shrink(ShrinkArgs),
}

#[derive(clap::Args)]
struct Output {
    /// The file to write
    #[arg(long, short, value_name = "OUT.ct")]
    out: PathBuf,
}

/// Fold all rows into one
#[derive(clap::Args)]
struct FoldArgs {
    /// sum, count (of values that are not zero), min, max, or a CIRCUIT that turns two rows into one
    #[arg(value_name = "FOLD")]
    fold: PathBuf,
    /// Tables with the same columns, whose rows follow one another
    #[arg(value_name = "IN.ct", required = true)]
    inputs: Vec<PathBuf>,
    /// Fold only these columns
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    columns: Vec<String>,
    /// Promise that the circuit is associative, so that rows can be combined in parallel
    #[arg(long)]
    associative: bool,
    #[command(flatten)]
    circuit: CircuitFlags,
    /// The server key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    run: RunArgs,
}

/// Join tables that are under one key
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("direction").required(true))]
struct JoinArgs {
    /// Put the rows of each table after those of the one before
    #[arg(long, group = "direction")]
    rows: bool,
    /// Put the tables side by side, pairing rows by position
    #[arg(long, group = "direction")]
    columns: bool,
    /// The tables
    #[arg(value_name = "IN.ct", required = true)]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

/// Keep some columns, and rename them
#[derive(clap::Args)]
struct SelectArgs {
    /// The table
    #[arg(value_name = "IN.ct")]
    input: PathBuf,
    /// A column's name, or NEW=OLD
    #[arg(value_name = "COLUMN", required = true)]
    columns: Vec<String>,
    #[command(flatten)]
    output: Output,
}

/// Make a result that is not packed several times smaller; it can then only be decrypted
#[derive(clap::Args)]
struct ShrinkArgs {
    /// A table, or the result of a run
    #[arg(value_name = "IN.ct")]
    input: PathBuf,
    /// The server key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    match args.command {
        Command::Fold(args) => fold(args, ui),
        Command::Join(args) => join(args, ui),
        Command::Select(args) => select(args, ui),
        Command::Shrink(args) => shrink(args, ui),
    }
}

fn join(args: JoinArgs, ui: &Ui) -> Outcome {
    if slots::is_table(&args.inputs[0]) {
        return slots::join(&args.inputs, args.rows, &args.output.out, ui);
    }
    let tables = load_all(&args.inputs)?;
    let joined = if args.rows {
        Table::join_rows(&tables)?
    } else {
        Table::join_columns(&tables)?
    };
    save(&joined, &args.output, ui)
}

fn select(args: SelectArgs, ui: &Ui) -> Outcome {
    if slots::is_table(&args.input) {
        return slots::save(
            &slots::load(&[args.input])?.select(&args.columns)?,
            &args.output.out,
            ui,
        );
    }
    let table = Table::load(&args.input)?;
    let mut picked = Vec::new();
    for text in &args.columns {
        // A column's own name may hold `=`.
        let is_column = table.columns().iter().any(|port| port.name() == text);
        picked.push(match text.split_once('=') {
            Some((new, old)) if !is_column => table.select(&[old])?.rename(&[(old, new)])?,
            _ => table.select(&[text])?,
        });
    }
    save(&Table::join_columns(&picked)?, &args.output, ui)
}

fn shrink(args: ShrinkArgs, ui: &Ui) -> Outcome {
    let out = &args.output.out;
    let table = Table::load(&args.input)?;
    let server = ServerKey::load(&args.key)?;
    let small = table.shrink(&server, &Destination::file(out), &ui.options())?;
    ui.result(written(&small, out, ui), "")
}

fn load_all(inputs: &[PathBuf]) -> Outcome<Vec<Table>> {
    Ok(inputs.iter().map(Table::load).collect::<Result<_, _>>()?)
}

fn save(table: &Table, output: &Output, ui: &Ui) -> Outcome {
    table.save(&output.out)?;
    ui.result(written(table, &output.out, ui), "")
}

fn fold(args: FoldArgs, ui: &Ui) -> Outcome {
    let fold = match args.fold.to_str() {
        Some("sum") => Fold::Sum,
        Some("count") => Fold::Count,
        Some("min") => Fold::Min,
        Some("max") => Fold::Max,
        _ if !args.fold.exists() => {
            let cure = "give sum, count, min, max or a circuit's file";
            return Err(Failure::error(format_args!(
                "{} is neither a fold nor a file; {cure}",
                args.fold.display()
            )));
        }
        _ if args.associative => Fold::Associative(args.circuit.load(&args.fold, ui)?),
        _ => Fold::InOrder(args.circuit.load(&args.fold, ui)?),
    };
    if slots::is_table(&args.inputs[0]) {
        let mut table = slots::load(&args.inputs)?;
        if !args.columns.is_empty() {
            table = table.select(&args.columns)?;
        }
        return slots::fold(&table, &fold, &args.key, (&args.output.out, &args.run), ui);
    }
    let mut tables = load_all(&args.inputs)?;
    if !args.columns.is_empty() {
        tables = tables
            .iter()
            .map(|table| table.select(&args.columns))
            .collect::<Result<_, _>>()?;
    }
    let server = ServerKey::load(&args.key)?;
    // Each table may be under another member's own key.
    let admitted = tables.iter().map(|table| server.admit_table(table));
    let table = Table::join_rows(&admitted.collect::<Result<Vec<_>, _>>()?)?;
    let start = Instant::now();
    let folded = table.fold(
        &fold,
        &server,
        &args.run.destination(&args.output.out, ui),
        &ui.options(),
    )?;
    let mut json = written(&folded, &args.output.out, ui);
    json["seconds"] = start.elapsed().as_secs_f64().into();
    ui.result(json, "")
}
