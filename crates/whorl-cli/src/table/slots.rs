//! What the commands for circuits and tables do under a BGV key, where a table has a row in each slot.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::{Value as Json, json};
use whorl::bgv::{self, Params, SecretKey, ServerKey};
use whorl::frontend::InputFile;
use whorl::query::Schema;
use whorl::slots::{Folded, Program, Table};
use whorl::table::{Csv, Destination, Fold, threads_for_each_row};
use whorl::{Circuit, FileInfo, Port, Speed};

use crate::failure::{Failure, Outcome};
use crate::table::{CsvArgs, RunArgs, count, merged, print_rows, written_rows};
use crate::ui::{Ui, columns, duration};

/// A pipe cannot be looked into, and counts as none.
pub fn is_table(path: &Path) -> bool {
    path.is_file() && FileInfo::read(path).is_ok_and(|info| Table::is_kind_of(&info))
}

pub fn holds_rows(info: &FileInfo) -> bool {
    Table::is_kind_of(info) || Folded::is_kind_of(info)
}

/// The CSV file, without which there is nothing to put in slots.
pub fn needed(args: &CsvArgs) -> Outcome<&Path> {
    let cure = "under a BGV key a circuit runs on a table: give --csv FILE, or use the preset gate";
    args.csv.as_deref().ok_or_else(|| Failure::usage(cure))
}

pub fn refuse_cycles(are_given: bool) -> Outcome {
    match are_given {
        true => Err(Failure::usage(
            "rows in slots have no stimulus or saved state; --cycles holds the inputs",
        )),
        false => Ok(()),
    }
}

/// The rows of each file in turn.
pub fn load(paths: &[PathBuf]) -> Outcome<Table> {
    let tables: Result<Vec<_>, _> = paths.iter().map(Table::load).collect();
    Ok(Table::join_rows(&tables?)?)
}

pub fn save(table: &Table, out: &Path, ui: &Ui) -> Outcome {
    table.save(out)?;
    report(table, out, ui)
}

/// Reports a table that was written, for circuits or for queries.
pub fn report(table: &Table, out: &Path, ui: &Ui) -> Outcome {
    let Ok(schema) = Schema::of(table) else {
        return ui.result(written_rows(table.rows(), table.columns()?, out, ui), "");
    };
    let what = format!(
        "{} of {}",
        count(table.rows()),
        whorl::frontend::listed(schema.names())
    );
    crate::report::written(
        out,
        what,
        json!({"rows": table.rows(), "columns": schema.names()}),
        ui,
    )
}

pub fn join(inputs: &[PathBuf], by_rows: bool, out: &Path, ui: &Ui) -> Outcome {
    if !by_rows {
        return Err(Failure::usage(
            "tables in slots are joined by --rows; to put some side by side, give them all to `run`",
        ));
    }
    save(&load(inputs)?, out, ui)
}

pub fn encrypt((ports, csv): (Vec<Port>, Csv), key: InputFile, out: &Path, ui: &Ui) -> Outcome {
    let key = crate::bgv::encryption_key(key, ui)?;
    report(
        &Table::encrypt(&key, &ports, csv, &Destination::file(out), &ui.options())?,
        out,
        ui,
    )
}

pub fn run(
    circuit: &Circuit,
    inputs: &[PathBuf],
    key: InputFile,
    (out, args): (&Path, &RunArgs),
    ui: &Ui,
) -> Outcome {
    let tables = inputs
        .iter()
        .map(Table::load)
        .collect::<Result<Vec<_>, _>>()?;
    let server = ServerKey::from_input(key)?;
    let program = Program::new(circuit, server.params())?;
    let (table, report) = timed_run(&program, &tables, &server, &args.destination(out, ui), ui)?;
    ui.result(
        merged(
            report,
            written_rows(table.rows(), table.columns()?, out, ui),
        ),
        "",
    )
}

fn timed_run(
    program: &Program,
    inputs: &[Table],
    server: &ServerKey,
    to: &Destination,
    ui: &Ui,
) -> Outcome<(Table, Json)> {
    let start = Instant::now();
    let table = Table::run(program, inputs, server, to, &ui.options())?;
    let (seconds, rows, name) = (
        start.elapsed().as_secs_f64(),
        table.rows(),
        server.params().name(),
    );
    let (products, depth) = (program.products(), program.depth());
    ui.note(format_args!(
        "{} in slots, {products} products {depth} deep, in {} (parameters: {name})",
        count(rows),
        duration(seconds)
    ));
    Ok((
        table,
        json!({"params": name, "rows": rows, "products": products, "depth": depth, "seconds": seconds}),
    ))
}

pub fn eval(
    circuit: &Circuit,
    (ports, csv): (Vec<Port>, Csv),
    params: &Params,
    clear: bool,
    ui: &Ui,
) -> Outcome {
    let (program, options, rows) = (
        Program::new(circuit, params)?,
        ui.options(),
        csv.len() as u64,
    );
    // A circuit that is too deep is refused here, before any key is made.
    program.estimate_seconds(rows, &options)?;
    if clear {
        let results =
            csv.map(|row| program.simulate(&Port::with_idle_clocks(circuit.inputs(), row?)));
        let fields = json!({"params": params.name(), "rows": rows, "products": program.products(), "depth": program.depth()});
        return print_rows(circuit.outputs(), results, || fields, ui);
    }
    let (secret, server) = bgv::keygen(params, &options)?;
    let table = Table::encrypt(
        &(&secret).into(),
        &ports,
        csv,
        &Destination::temporary(),
        &options,
    )?;
    let (results, report) = timed_run(
        &program,
        &[table],
        &server,
        &Destination::temporary().shrunk(true),
        ui,
    )?;
    print_rows(circuit.outputs(), results.decrypt(&secret)?, || report, ui)
}

pub fn fold(
    table: &Table,
    fold: &Fold,
    key: &Path,
    (out, args): (&Path, &RunArgs),
    ui: &Ui,
) -> Outcome {
    let server = ServerKey::load(key)?;
    let start = Instant::now();
    let folded = table.fold(fold, &server, &args.destination(out, ui), &ui.options())?;
    let seconds = json!({"seconds": start.elapsed().as_secs_f64()});
    ui.result(
        merged(written_rows(1, folded.columns(), out, ui), seconds),
        "",
    )
}

pub fn decrypt(input: InputFile, key: InputFile, ui: &Ui) -> Outcome {
    let secret = SecretKey::from_input(key)?;
    if input.info().is_some_and(Folded::is_kind_of) {
        let folded = Folded::from_input(input)?;
        return print_rows(
            folded.columns(),
            [Ok(folded.decrypt(&secret)?)].into_iter(),
            || json!({"rows": 1}),
            ui,
        );
    }
    let table = Table::from_input(input)?;
    let rows = table.decrypt(&secret)?;
    // Half of a damaged table must not pass for the whole in a file that the output is sent to.
    table.verify()?;
    print_rows(table.columns()?, rows, || json!({"rows": table.rows()}), ui)
}

/// `inspect --rows`.
pub fn compare(
    circuit: &Circuit,
    rows: u64,
    by_gates: &whorl::Params,
    in_slots: &Params,
    ui: &Ui,
) -> Outcome {
    let options = ui.options();
    let threads = ui.thread_count();
    let for_a_row = ui.options().threads(threads_for_each_row(rows, &options));
    let gates = circuit.compile(by_gates, &for_a_row)?;
    let rounds = rows.div_ceil(threads as u64) as f64;
    let gate_seconds = rounds * gates.estimate_seconds(Speed::predicted(by_gates), &for_a_row);
    let bootstraps = gates.stats().bootstraps;
    let mut lines = vec![[
        by_gates.name().into(),
        format!("about {}", duration(gate_seconds)),
        format!("{bootstraps} bootstraps a row"),
    ]];
    let mut engines = vec![
        json!({"params": by_gates.name(), "bootstraps": bootstraps, "estimated_seconds": gate_seconds}),
    ];

    let mut faster = by_gates.name();
    let planned = Program::new(circuit, in_slots)
        .and_then(|program| Ok((program.estimate_seconds(rows, &options)?, program)));
    match planned {
        Ok((seconds, program)) => {
            let (products, depth) = (program.products(), program.depth());
            let work = format!(
                "{products} products, {depth} deep, for every {} rows",
                in_slots.slots()
            );
            let bound = if in_slots.definition().recryption {
                "more than"
            } else {
                "about"
            };
            lines.push([
                in_slots.name().into(),
                format!("{bound} {}", duration(seconds)),
                work,
            ]);
            engines.push(json!({"params": in_slots.name(), "products": products, "depth": depth, "estimated_seconds": seconds}));
            if seconds < gate_seconds && !in_slots.definition().recryption {
                faster = in_slots.name();
            }
        }
        Err(refusal) => {
            lines.push([
                in_slots.name().into(),
                "cannot run it".into(),
                refusal.to_string(),
            ]);
            engines.push(json!({"params": in_slots.name(), "refused": refusal.to_string()}));
        }
    }
    let text = format!(
        "{}for {} with --threads {threads}, choose --params {faster}",
        columns(&lines),
        count(rows)
    );
    ui.result(json!({"kind": "circuit", "rows": rows, "threads": threads, "engines": engines, "choice": faster}), text)
}
