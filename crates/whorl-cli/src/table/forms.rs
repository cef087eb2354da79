//! What `eval`, `encrypt`, `run` and `decrypt` do when they are given a table.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;
use whorl::party::Group;
use whorl::table::{Destination, Table, csv_header, csv_row};
use whorl::{Circuit, EncryptionKey, FileInfo, Params, Port, Program, SecretKey, ServerKey, Value};

use super::{CsvArgs, RunArgs};
use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, duration, size};
use crate::values::list;

const PRINT_BYTES: usize = 1 << 16;

/// Whether `path` is a table's file. A pipe is left unread.
pub fn is_table(path: &Path) -> bool {
    path.is_file() && FileInfo::read(path).is_ok_and(|info| Table::is_kind_of(&info))
}

/// Rows keep threads busy, so each row is planned for only its share of them.
fn compile(circuit: &Circuit, params: &Params, rows: u64, ui: &Ui) -> Outcome<Program> {
    let threads = ui
        .threads()
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
    Ok(circuit.compile(
        params,
        &ui.options().threads(threads.div_ceil(rows.max(1) as usize)),
    )?)
}

/// A clock needs no column.
fn data_ports(circuit: &Circuit) -> Vec<Port> {
    circuit
        .inputs()
        .iter()
        .filter(|port| !port.is_clock())
        .cloned()
        .collect()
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
    let ports = data_ports(circuit);
    let csv = args.open(path, &ports, ui)?;
    let rows = csv.len() as u64;
    let program = compile(circuit, params, rows, ui)?;
    if clear {
        let start = Instant::now();
        let clock = circuit.inputs().iter().position(Port::is_clock);
        let results = csv.map(|row| {
            let mut row = row?;
            clock
                .into_iter()
                .for_each(|clock| row.insert(clock, 0.into()));
            program.simulate(&row)
        });
        return print(
            program.outputs(),
            results,
            || report(&program, rows, start.elapsed(), None),
            ui,
        );
    }
    let (options, to) = (ui.options(), Destination::temporary());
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
        return print(program.outputs(), opened, || report, ui);
    }
    let (secret, server) = whorl::keygen(params, &options)?;
    let (results, report) = run((&secret).into(), &server)?;
    print(program.outputs(), results.decrypt(&secret)?, || report, ui)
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
    let port = |name: &String| {
        let port = circuit
            .inputs()
            .iter()
            .find(|port| port.name() == name)
            .cloned();
        port.ok_or_else(|| {
            Failure::error(format_args!(
                "no input is called {name:?}; there are {}",
                list(circuit.inputs())
            ))
        })
    };
    let ports = match columns {
        [] => data_ports(circuit),
        names => names.iter().map(port).collect::<Outcome<_>>()?,
    };
    let table = Table::encrypt(
        key,
        &ports,
        args.open(path, &ports, ui)?,
        &Destination::file(out),
        &ui.options(),
    )?;
    ui.result(written(&table, out, ui), "")
}

/// `run`, where an input is a table or the result is to be shrunk.
pub fn run_program(
    circuit: &Circuit,
    inputs: &[PathBuf],
    server: &ServerKey,
    out: &Path,
    args: &RunArgs,
    ui: &Ui,
) -> Outcome {
    let tables = inputs
        .iter()
        .map(Table::load)
        .collect::<Result<Vec<_>, _>>()?;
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
        &tables,
        server,
        &args.destination(out, ui),
        &options,
    )?;
    let report = report(&program, table.rows(), start.elapsed(), Some(ui));
    ui.result(merged(report, written(&table, out, ui)), "")
}

/// `decrypt`, for a table or with `--csv`.
pub fn decrypt(path: &Path, key: &SecretKey, ui: &Ui) -> Outcome {
    // Half of a damaged table must not pass for the whole in a file that the output is sent to.
    if path.is_file() {
        FileInfo::verify(path)?;
    }
    let table = Table::load(path)?;
    print(
        table.columns(),
        table.decrypt(key)?,
        || json!({"rows": table.rows()}),
        ui,
    )
}

fn merged(mut first: serde_json::Value, second: serde_json::Value) -> serde_json::Value {
    if let (Some(fields), serde_json::Value::Object(more)) = (first.as_object_mut(), second) {
        fields.extend(more);
    }
    first
}

/// The JSON fields of a run, which it also notes if it is given a `ui`.
fn report(program: &Program, rows: u64, elapsed: Duration, ui: Option<&Ui>) -> serde_json::Value {
    let (stats, seconds, params) = (
        program.stats(),
        elapsed.as_secs_f64(),
        program.params().name(),
    );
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

fn count(rows: u64) -> String {
    format!("{rows} row{}", if rows == 1 { "" } else { "s" })
}

/// Notes a table that was saved, and gives its JSON fields.
pub(super) fn written(table: &Table, path: &Path, ui: &Ui) -> serde_json::Value {
    let bytes = path.metadata().map_or(0, |file| file.len());
    let (rows, columns) = (count(table.rows()), list(table.columns()));
    ui.note(format_args!(
        "wrote {}: {rows} of {columns} ({})",
        path.display(),
        size(bytes)
    ));
    let column = |port: &Port| json!({"name": port.name(), "type": port.ty().to_string()});
    let columns: Vec<_> = table.columns().iter().map(column).collect();
    json!({"file": path.to_string_lossy(), "bytes": bytes, "rows": table.rows(), "columns": columns})
}

/// Prints rows as they come: as CSV, or as `outputs` that each say their row, followed by `fields`.
fn print(
    columns: &[Port],
    rows: impl Iterator<Item = whorl::Result<Vec<Value>>>,
    fields: impl FnOnce() -> serde_json::Value,
    ui: &Ui,
) -> Outcome {
    let mut text = if ui.wants_json() {
        "{\"outputs\":[".into()
    } else {
        csv_header(columns)
    };
    let mut separator = "";
    for (index, row) in rows.enumerate() {
        let row = row?;
        if ui.wants_json() {
            for (port, value) in columns.iter().zip(row) {
                text += std::mem::replace(&mut separator, ",");
                text += &json!({"row": index, "name": port.name(), "value": value.to_string()})
                    .to_string();
            }
        } else {
            text += &csv_row(&row);
        }
        if text.len() >= PRINT_BYTES {
            ui.write(std::mem::take(&mut text).as_bytes())?;
        }
    }
    if ui.wants_json() {
        text += &format!("],{}\n", &fields().to_string()[1..]);
    }
    ui.write(text.as_bytes())
}
