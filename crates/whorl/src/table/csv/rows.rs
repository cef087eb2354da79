//! The rows of data below a header: which are skipped, and which have slipped from under their names.

use whorl_program::message::listed;

use super::header::HeaderRow;
use super::number;
use super::records::{Record, Records};
use super::source::CsvSource;
use crate::error::{Error, ErrorKind, Result, bail};

const QUOTE_IT: &str = "put quotes around any cell that holds the separator, as in \"1,234\"";

/// Some rows' numbers, for a message.
#[derive(Clone, Default)]
pub(super) struct RowNumbers {
    first_few: Vec<u64>,
    count: u64,
}

impl RowNumbers {
    const SHOWN: usize = 8;

    pub fn push(&mut self, number: u64) {
        self.count += 1;
        if self.first_few.len() < Self::SHOWN {
            self.first_few.push(number);
        }
    }

    /// Such as "row 3" or "rows 3, 7", with `noun` for "row"; `None` if there are none.
    pub fn named(&self, noun: &str) -> Option<String> {
        let numbers = listed(&self.first_few);
        match self.count - self.first_few.len() as u64 {
            _ if self.count == 0 => None,
            _ if self.count == 1 => Some(format!("{noun} {numbers}")),
            0 => Some(format!("{noun}s {numbers}")),
            more => Some(format!("{noun}s {numbers} and {more} more")),
        }
    }
}

/// A place among the rows of data.
pub(super) struct RowCursor {
    records: Records,
    /// The header's cells, and those up to its last name.
    width: usize,
    named_width: usize,
    first_length: Option<usize>,
    keeps_gaps: bool,
    /// Rows so far whose cells are all empty, which is how a missing row is written. Those after the last
    /// row of data do not count.
    pub(super) gaps: RowNumbers,
    /// Rows so far that end before the header does.
    pub(super) short_rows: RowNumbers,
}

impl RowCursor {
    pub(super) fn new(source: &CsvSource, header: &HeaderRow) -> Result<Self> {
        let mut records = Records::new(source.open()?, header.separator)?;
        for _ in 1..header.record.number {
            records.next()?;
        }
        let names = &header.record;
        if !records
            .next()?
            .is_some_and(|row| row.cells().eq(names.cells()))
        {
            return Err(changed());
        }
        let last_name = (0..names.len()).rfind(|&place| !names.cell(place).is_empty());
        Ok(Self {
            records,
            width: names.len(),
            named_width: last_name.map_or(0, |place| place + 1),
            first_length: None,
            keeps_gaps: false,
            gaps: RowNumbers::default(),
            short_rows: RowNumbers::default(),
        })
    }

    /// Gives rows whose cells are all empty too, for a reader to which an empty cell is a value.
    pub(super) fn keeping_gaps(mut self) -> Self {
        self.keeps_gaps = true;
        self
    }

    /// The next row of data, once it is sure that its cells stand under their names.
    pub(super) fn next(&mut self) -> Result<Option<Record>> {
        let mut with_gaps: Option<RowNumbers> = None;
        while let Some(record) = self.records.next()? {
            // In a file of one column, `""` is how programs write a missing value.
            let is_missing_value = self.width == 1 && record.starts_with_quote;
            if record.filled_cells().next().is_none() && !is_missing_value {
                if record.len() >= self.width && self.keeps_gaps {
                    self.gaps.push(record.number);
                    return Ok(Some(record));
                } else if record.len() >= self.width {
                    let gaps = with_gaps.get_or_insert_with(|| self.gaps.clone());
                    gaps.push(record.number);
                }
            } else if !is_comment(&record) {
                self.check_length(&record)?;
                if let Some(gaps) = with_gaps {
                    self.gaps = gaps;
                }
                return Ok(Some(record));
            }
        }
        Ok(None)
    }

    fn check_length(&mut self, record: &Record) -> Result<()> {
        let (row, length, width) = (record.number, record.len(), self.width);
        let is_first = self.first_length.is_none();
        let first_length = *self.first_length.get_or_insert(length);
        // Separators may trail on every row. On some rows only, they are a cell that was split.
        let is_uneven = length != first_length && length.max(first_length) > width;
        let has_surplus = record.cells().skip(width).any(|cell| !cell.is_empty());
        let starts_with_label = record.starts_with_quote || number::read(record.cell(0)).is_err();
        if has_surplus && is_first && length == width + 1 && starts_with_label {
            bail!(
                Value,
                "row {row} has one cell more than the header. If the rows start with row names, as R \
                 writes them, give that column a name too (in R, col.names = NA or row.names = FALSE); \
                 otherwise, {QUOTE_IT}"
            );
        }
        if has_surplus || (is_uneven && length > width) {
            bail!(
                Value,
                "row {row}, column {}: the row has {length} cells and the header {width}; {QUOTE_IT}",
                width + 1
            );
        }
        if is_uneven {
            bail!(
                Value,
                "row {row} has {length} cells, but the first row of data has {first_length} and the \
                 header {width}; {QUOTE_IT}"
            );
        }
        if length < self.named_width {
            self.short_rows.push(row);
        }
        Ok(())
    }
}

/// A comment, the fence of a Markdown block, or the mark with which DOS ends a file.
pub(super) fn is_comment(record: &Record) -> bool {
    let mut filled = record.filled_cells();
    match (filled.next(), filled.next()) {
        (Some(only), None) => only.starts_with("# ") || only == "```" || only == "\x1a",
        _ => false,
    }
}

pub(super) fn changed() -> Error {
    Error::new(ErrorKind::Io, "it changed while it was read")
}
