//! What `eval`, `encrypt` and `run` do when they are given a table.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;
use whorl::frontend::listed;
use whorl::party::Group;
use whorl::table::{Destination, Table, threads_for_each_row};
use whorl::{Circuit, EncryptionKey, Params, Port, Program, ServerKey};

use super::{CsvArgs, RunArgs, print_rows};
use crate::failure::Outcome;
use crate::ui::{Ui, duration, size};

fn compile(circuit: &Circuit, params: &Params, rows: u64, ui: &Ui) -> Outcome<Program> {
    let threads = threads_for_each_row(rows, &ui.options());
    Ok(circuit.compile(params, &ui.options().threads(threads))?)
}

/// `eval --csv FILE`.
pub fn eval(
    circuit: &Circuit,
    args: &CsvArgs,
    path: &Path,
    params: &Params,
    clear: bool,
    parties: Option<usize>,
    ui: &Ui,
) -> Outcome {
    let ports = Port::needing_values(circuit.inputs());
    let csv = args.open(path, &ports, ui)?;
    let rows = csv.len() as u64;
    let program = compile(circuit, params, rows, ui)?;
    if clear {
        let start = Instant::now();
        let results =
            csv.map(|row| program.simulate(&Port::with_idle_clocks(circuit.inputs(), row?)));
        return print_rows(
            program.outputs(),
            results,
            || report(&program, rows, start.elapsed(), None),
            ui,
        );
    }
    let options = ui.options();
    let to = Destination::temporary();
    let run = |key: EncryptionKey, server: &ServerKey| -> Outcome<_> {
        let table = Table::encrypt(&key, &ports, csv, &to, &options)?;
        server.prepare(&options)?;
        let start = Instant::now();
        let results = Table::run(&program, &[table], server, &to, &options)?;
        Ok((results, report(&program, rows, start.elapsed(), Some(ui))))
    };
    if let Some(parties) = parties {
        let group = Group::generate(params, parties, &options)?;
        let (results, report) = run(group.public_key().into(), group.server_key())?;
        let opened = results.iter().map(|row| group.decrypt_all(&row?, &options));
        return print_rows(program.outputs(), opened, || report, ui);
    }
    let (secret, server) = whorl::keygen(params, &options)?;
    let (results, report) = run((&secret).into(), &server)?;
    print_rows(program.outputs(), results.decrypt(&secret)?, || report, ui)
}

/// `encrypt --csv FILE`, for all inputs or only those named in `columns`.
pub fn encrypt(
    circuit: &Circuit,
    args: &CsvArgs,
    path: &Path,
    columns: &[String],
    key: &EncryptionKey,
    out: &Path,
    ui: &Ui,
) -> Outcome {
    let (ports, csv) = args.open_inputs(path, circuit, columns, ui)?;
    let table = Table::encrypt(key, &ports, csv, &Destination::file(out), &ui.options())?;
    ui.result(written(&table, out, ui), "")
}

/// `run`, where an input is a table or the result is to be shrunk.
pub fn run_program(
    circuit: &Circuit,
    tables: &[Table],
    server: &ServerKey,
    out: &Path,
    args: &RunArgs,
    ui: &Ui,
) -> Outcome {
    let program = compile(
        circuit,
        server.params(),
        tables.iter().map(Table::rows).max().unwrap_or(1),
        ui,
    )?;
    let options = ui.options();
    server.prepare(&options)?;
    let start = Instant::now();
    let table = Table::run(
        &program,
        tables,
        server,
        &args.destination(out, ui),
        &options,
    )?;
    let report = report(&program, table.rows(), start.elapsed(), Some(ui));
    ui.result(merged(report, written(&table, out, ui)), "")
}

pub fn merged(mut first: serde_json::Value, second: serde_json::Value) -> serde_json::Value {
    if let (Some(fields), serde_json::Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}

/// The JSON fields of a run, which it also notes if it is given a `ui`.
fn report(program: &Program, rows: u64, elapsed: Duration, ui: Option<&Ui>) -> serde_json::Value {
    let stats = program.stats();
    let seconds = elapsed.as_secs_f64();
    let params = program.params().name();
    let bootstraps = rows.saturating_mul(stats.bootstraps as u64);
    if let Some(ui) = ui {
        let (each, time) = (stats.bootstraps, duration(seconds));
        ui.note(format_args!(
            "{} of {each} bootstraps in {time} (parameters: {params})",
            count(rows)
        ));
    }
    json!({"params": params, "rows": rows, "bootstraps": bootstraps, "depth": stats.depth, "seconds": seconds})
}

pub fn count(rows: u64) -> String {
    format!("{rows} row{}", if rows == 1 { "" } else { "s" })
}

/// Notes a table that was saved, and gives its JSON fields.
pub fn written(table: &Table, path: &Path, ui: &Ui) -> serde_json::Value {
    let mut json = written_rows(table.rows(), table.columns(), path, ui);
    if let Some(fingerprint) = crate::report::note_fingerprint(&table.into(), table.params(), ui) {
        json["fingerprint"] = fingerprint.into();
    }
    json
}

/// The same for the rows of either engine.
pub fn written_rows(rows: u64, ports: &[Port], path: &Path, ui: &Ui) -> serde_json::Value {
    let bytes = path.metadata().map_or(0, |file| file.len());
    ui.note(format_args!(
        "wrote {}: {} of {} ({})",
        path.display(),
        count(rows),
        listed(ports),
        size(bytes)
    ));
    let column = |port: &Port| json!({"name": port.name(), "type": port.ty().to_string()});
    let columns: Vec<_> = ports.iter().map(column).collect();
    json!({"file": path.to_string_lossy(), "bytes": bytes, "rows": rows, "columns": columns})
}
