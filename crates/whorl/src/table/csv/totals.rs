//! Telling a last row of totals from a row of data.

use whorl_program::message::quoted;

use super::records::Record;
use crate::error::{Result, bail};

const LABELS: [&str; 9] = [
    "total",
    "totals",
    "subtotal",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "totaal",
    "totale",
];
/// Far above what a sum of floats loses, and far below any chance agreement.
const TOLERANCE: f64 = 1e-9;

pub(super) fn check_label(last: &Record) -> Result<()> {
    let label = last.filled_cells().next().unwrap_or_default();
    if LABELS.contains(&label.to_lowercase().trim_end_matches([':', ' '])) {
        bail!(
            Value,
            "row {} starts with {}, so it may be a total and not data; remove or rename it",
            last.number,
            quoted(label)
        );
    }
    Ok(())
}

/// The sums of a column's numbers as they go by.
#[derive(Clone, Default)]
pub(super) struct ColumnSum {
    above: f64,
    last: f64,
    not_zero: u64,
}

impl ColumnSum {
    /// What is no decimal number makes the sum NaN, which equals nothing.
    pub fn push(&mut self, literal: &str) {
        self.above += self.last;
        self.last = literal.parse().unwrap_or(f64::NAN);
        self.not_zero += u64::from(self.last != 0.0);
    }
}

/// Whether the last number of every column is the sum of those above, and not just a repeat of one.
pub(super) fn ends_in_totals(columns: &[&ColumnSum]) -> bool {
    let is_total = |sum: &&ColumnSum| (sum.above - sum.last).abs() <= TOLERANCE * sum.last.abs();
    columns.iter().all(is_total) && columns.iter().any(|sum| sum.not_zero > 2)
}
