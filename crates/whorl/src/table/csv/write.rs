//! CSV that a spreadsheet shows as it was meant.

use super::header::SEPARATORS;
use crate::port::Port;
use crate::value::Value;

const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// The first line of a CSV file with these columns. A name that a spreadsheet would run as a formula gets
/// an apostrophe before it, which [`Csv`](crate::table::Csv) ignores.
pub fn csv_header(columns: &[Port]) -> String {
    line(columns.iter().map(|port| text_cell(port.name())))
}

/// One line of a CSV file, in decimal.
pub fn csv_row(values: &[Value]) -> String {
    line(values.iter().map(Value::to_string))
}

/// The same for a row of these columns, any of which may hold text.
pub fn csv_row_of(columns: &[Port], values: &[Value]) -> String {
    let cell = |(port, value): (&Port, &Value)| match port.ty().text_bytes() {
        Some(_) => text_cell(&port.ty().format_value(value)),
        None => value.to_string(),
    };
    line(columns.iter().zip(values).map(cell))
}

/// Cells that are ready to be written, as one line.
pub fn line(cells: impl Iterator<Item = String>) -> String {
    cells.collect::<Vec<_>>().join(",") + "\n"
}

/// Text as a cell that no spreadsheet takes for a formula or a date, or robs of its leading zeros.
pub fn text_cell(text: &str) -> String {
    let is_control = |c: char| c.is_control() && !c.is_ascii_whitespace();
    let text = text.replace(is_control, "\u{fffd}");
    let mut cell = String::new();
    if looks_like_a_value(&text) && !is_formula(&text) {
        cell.push('\'');
    }
    // A spreadsheet that expects another separator ignores our quotes, and starts a cell after its own.
    for piece in text.split_inclusive(may_end_a_cell) {
        if is_formula(piece) {
            cell.push('\'');
        }
        cell += piece;
    }
    if cell.contains(|c| c == '"' || may_end_a_cell(c)) || cell.trim() != cell {
        return format!("\"{}\"", cell.replace('"', "\"\""));
    }
    cell
}

fn may_end_a_cell(letter: char) -> bool {
    SEPARATORS.map(char::from).contains(&letter) || letter == '\r' || letter == '\n'
}

fn is_formula(text: &str) -> bool {
    text.trim_start_matches(|c: char| c.is_whitespace() || c == '"')
        .starts_with(FORMULA_STARTS)
}

fn looks_like_a_value(text: &str) -> bool {
    let is_date = text.starts_with(|c: char| c.is_ascii_digit()) && text.contains(['/', '-', ':']);
    let has_leading_zero = text.starts_with('0') && text.len() > 1;
    is_date || has_leading_zero || text.starts_with(['\t', '\r', '\''])
}
