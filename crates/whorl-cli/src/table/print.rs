//! Printing rows as they come, so that memory does not grow with them.

use std::cell::RefCell;
use std::io::{self, BufWriter, Write};

use serde::ser::{Error as _, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};
use serde_json::json;
use whorl::frontend::csv_row_of;
use whorl::table::csv_header;
use whorl::{Port, Value};

use crate::failure::{Failure, Outcome};
use crate::ui::Ui;

const BUFFER_BYTES: usize = 1 << 16;

/// Prints CSV or, under `--json`, `outputs` that each say their row, followed by `fields`.
pub fn print_rows(
    columns: &[Port],
    rows: impl Iterator<Item = whorl::Result<Vec<Value>>>,
    fields: impl FnOnce() -> serde_json::Value,
    ui: &Ui,
) -> Outcome {
    // Writers and serialisers have their own errors, so the real cause waits here.
    let cause = RefCell::new(None);
    let rows = rows.map(|row| row.map_err(|error| stop(&cause, error.into())));
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, Output { ui, cause: &cause });
    let printed = if ui.wants_json() {
        write_json(&mut output, columns, rows, fields)
    } else {
        write_csv(&mut output, columns, rows)
    };
    let printed = printed.and_then(|()| output.flush());
    // After a failure, what is still in the buffer is dropped and not printed.
    drop(output.into_parts());
    printed.map_err(|error| cause.take().unwrap_or_else(|| Failure::output(error)))
}

fn write_csv(
    output: &mut impl Write,
    columns: &[Port],
    rows: impl Iterator<Item = io::Result<Vec<Value>>>,
) -> io::Result<()> {
    output.write_all(csv_header(columns).as_bytes())?;
    for row in rows {
        output.write_all(csv_row_of(columns, &row?).as_bytes())?;
    }
    Ok(())
}

fn write_json(
    output: &mut impl Write,
    columns: &[Port],
    rows: impl Iterator<Item = io::Result<Vec<Value>>>,
    fields: impl FnOnce() -> serde_json::Value,
) -> io::Result<()> {
    let rows = RefCell::new(rows);
    let mut serializer = serde_json::Serializer::new(&mut *output);
    let mut object = serializer.serialize_map(None)?;
    object.serialize_entry("outputs", &Cells { columns, rows })?;
    for (name, value) in fields().as_object().into_iter().flatten() {
        object.serialize_entry(name, value)?;
    }
    SerializeMap::end(object)?;
    writeln!(output)
}

/// A list of every cell, made while it is written.
struct Cells<'a, Rows> {
    columns: &'a [Port],
    rows: RefCell<Rows>,
}

impl<Rows: Iterator<Item = io::Result<Vec<Value>>>> Serialize for Cells<'_, Rows> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for (index, row) in self.rows.borrow_mut().by_ref().enumerate() {
            for (port, value) in self.columns.iter().zip(row.map_err(S::Error::custom)?) {
                let value = port.ty().format_value(&value);
                list.serialize_element(
                    &json!({"row": index, "name": port.name(), "value": value}),
                )?;
            }
        }
        list.end()
    }
}

struct Output<'a> {
    ui: &'a Ui,
    cause: &'a RefCell<Option<Failure>>,
}

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.ui.write(bytes) {
            Ok(()) => Ok(bytes.len()),
            Err(failure) => Err(stop(self.cause, failure)),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn stop(cause: &RefCell<Option<Failure>>, failure: Failure) -> io::Error {
    cause.replace(Some(failure));
    io::ErrorKind::Other.into()
}
