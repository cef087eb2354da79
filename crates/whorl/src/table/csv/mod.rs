//! CSV as people save it. A file is read twice: once to learn its decimal mark and count its rows,
//! and once for its values.

mod header;
mod number;
mod records;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use header::{Header, quoted};
pub use number::DecimalMark;
use number::Reading;
use records::{Record, Records};

use crate::error::{Error, ErrorKind, Result, bail};

/// A pipe cannot be read twice, so its text is held in memory.
const MAX_PIPE_BYTES: u64 = 1 << 30;
const TOTAL_LABELS: [&str; 9] = [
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

#[derive(Clone)]
pub(super) enum Source {
    File(PathBuf),
    Memory(Arc<[u8]>),
}

impl Source {
    /// `-` is standard input.
    pub fn at(path: &Path) -> Result<Self> {
        let cannot = |error| Error::io("read", path, error);
        let stream: Box<dyn Read> = match path.to_str() {
            Some("-") => Box::new(std::io::stdin()),
            _ if path.is_file() => return Ok(Self::File(path.into())),
            _ => Box::new(File::open(path).map_err(cannot)?),
        };
        let mut bytes = Vec::new();
        if stream
            .take(MAX_PIPE_BYTES)
            .read_to_end(&mut bytes)
            .map_err(cannot)? as u64
            == MAX_PIPE_BYTES
        {
            bail!(
                Limit,
                "{} is a pipe with over 1 GiB of text; save it as a file first",
                path.display()
            );
        }
        Ok(Self::Memory(bytes.into()))
    }

    fn open(&self) -> Result<Box<dyn Read + Send>> {
        Ok(match self {
            Self::File(path) => {
                Box::new(File::open(path).map_err(|error| Error::io("read", path, error))?)
            }
            Self::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
        })
    }
}

/// What a column's cells may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holds {
    Bit,
    Whole,
    Fraction,
}

/// A file whose layout is known.
pub(super) struct Sheet {
    source: Source,
    columns: Vec<(String, Holds)>,
    header: Header,
    /// As the caller or the file's own numbers have settled it.
    mark: Mark,
    rows: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Given(DecimalMark),
    Shown(DecimalMark),
    Mixed,
    Unknown,
}

impl Sheet {
    /// `keep_going` is called every few thousand rows, and may fail to cancel.
    pub fn open(
        source: Source,
        columns: Vec<(String, Holds)>,
        mark: Option<DecimalMark>,
        keep_going: impl Fn() -> Result<()>,
    ) -> Result<Self> {
        let header = header::find(
            &source,
            &columns.iter().map(|(name, _)| &**name).collect::<Vec<_>>(),
        )?;
        let mut sheet = Self {
            source,
            columns,
            header,
            mark: mark.map_or(Mark::Unknown, Mark::Given),
            rows: 0,
        };
        let (mut cursor, mut last) = (sheet.cursor()?, None);
        while let Some(record) = cursor.next_record(&sheet.header)? {
            for cell in sheet
                .header
                .places
                .iter()
                .filter_map(|&place| record.cells.get(place))
            {
                let Ok(Reading::Only(shown, _)) = number::read(cell) else {
                    continue;
                };
                sheet.mark = match sheet.mark {
                    Mark::Unknown => Mark::Shown(shown),
                    Mark::Shown(earlier) if earlier != shown => Mark::Mixed,
                    settled => settled,
                };
            }
            sheet.rows += 1;
            if sheet.rows.is_multiple_of(4096) {
                keep_going()?;
            }
            last = Some(record);
        }
        let label = last.as_ref().and_then(|last| {
            Some((
                last.number,
                last.cells.iter().find(|cell| !cell.is_empty())?,
            ))
        });
        if let Some((row, label)) = label
            && TOTAL_LABELS.contains(&label.to_lowercase().trim_end_matches([':', ' ']))
        {
            bail!(
                Value,
                "row {row} starts with {}, so it may be a total and not data; remove or rename it",
                quoted(label)
            );
        }
        Ok(sheet)
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn cursor(&self) -> Result<RowCursor> {
        let mut records = Records::new(self.source.open()?, self.header.separator)?;
        for _ in 0..self.header.record.number {
            records.next()?;
        }
        Ok(RowCursor {
            records,
            first_length: None,
        })
    }

    /// The next row's values. `parse` gets a column's index and a plain literal: `-1234.5` or `0x7b`.
    pub fn next<T>(
        &self,
        cursor: &mut RowCursor,
        parse: impl Fn(usize, &str) -> Result<T>,
    ) -> Result<Option<Vec<T>>> {
        let Some(record) = cursor.next_record(&self.header)? else {
            return Ok(None);
        };
        let cells = self.columns.iter().zip(&self.header.places).enumerate();
        let values = cells.map(|(index, ((name, holds), &place))| {
            let literal = self.literal(record.cells.get(place).map_or("", |cell| cell), *holds);
            let value = literal.and_then(|literal| parse(index, &literal));
            value.map_err(|error| {
                error.at(format_args!(
                    "row {}, column {}",
                    record.number,
                    quoted(name)
                ))
            })
        });
        values.collect::<Result<_>>().map(Some)
    }

    fn literal(&self, cell: &str, holds: Holds) -> Result<String> {
        if cell.is_empty() {
            bail!(
                Value,
                "the cell is empty; fill it in (with 0, if that is meant) or remove the row"
            );
        } else if let Some(truth) = (holds == Holds::Bit).then(|| number::truth(cell)).flatten() {
            return Ok(u8::from(truth).to_string());
        }
        let refuse =
            |cause: &str| Error::new(ErrorKind::Value, format_args!("{} {cause}", quoted(cell)));
        let literal = match (number::read(cell).map_err(refuse)?, self.mark) {
            (Reading::Only(mark, _), Mark::Given(given)) if mark != given => {
                return Err(refuse(&format!(
                    "is not a number with the decimal mark {:?}",
                    given.sign()
                )));
            }
            (Reading::Plain(literal) | Reading::Only(_, literal), _) => literal,
            (Reading::Either { point, comma }, _) => match self.settle(cell, &comma, holds) {
                Some(DecimalMark::Point) => point,
                Some(DecimalMark::Comma) => comma,
                None => {
                    let cure = "say which with --decimal point or --decimal comma (the decimal option in Rust and Python)";
                    return Err(refuse(&format!("could be {point} or {comma}; {cure}")));
                }
            },
        };
        if holds != Holds::Fraction && literal.contains('.') {
            let hint = if literal == cell {
                String::new()
            } else {
                format!("reads as {literal}, which ")
            };
            return Err(refuse(&format!(
                "{hint}is not a whole number; round it, or give the input a fixed-point type"
            )));
        }
        Ok(literal)
    }

    /// The mark for a cell such as `1,234`. Where nothing has settled it, the separator's custom counts
    /// only if the other reading is most unlikely.
    fn settle(&self, cell: &str, with_comma: &str, holds: Holds) -> Option<DecimalMark> {
        let whole = holds != Holds::Fraction;
        let has_point = cell.contains(['.', '．']);
        match (self.mark, self.header.separator) {
            (Mark::Given(mark) | Mark::Shown(mark), _) => Some(mark),
            (Mark::Mixed, _) => None,
            // 1.000 may be a 1 with three decimals, but 1.234 is no whole number unless it is grouped.
            (Mark::Unknown, Some(b';')) => {
                (whole && has_point && !with_comma.ends_with("000")).then_some(DecimalMark::Comma)
            }
            (Mark::Unknown, Some(b',')) => (whole || has_point).then_some(DecimalMark::Point),
            (Mark::Unknown, _) => (whole != has_point).then_some(DecimalMark::Point),
        }
    }
}

/// A place among a sheet's rows.
pub(super) struct RowCursor {
    records: Records<'static>,
    first_length: Option<usize>,
}

impl RowCursor {
    /// The next row of data, once it is sure that its cells stand under their names.
    fn next_record(&mut self, header: &Header) -> Result<Option<Record>> {
        let width = header.record.cells.len();
        while let Some(record) = self.records.next()? {
            let mut filled = record.cells.iter().filter(|cell| !cell.is_empty());
            let is_skipped = match (filled.next(), filled.next()) {
                // In a file of one column, `""` is how programs write a missing value.
                (None, _) => !(width == 1 && record.has_quotes),
                (Some(only), None) => only.starts_with("# ") || only == "```" || only == "\x1a",
                _ => false,
            };
            if is_skipped {
                continue;
            }
            // Separators may trail on every row. On some rows only, they are a cell that was split.
            let length = record.cells.len();
            let first_length = *self.first_length.get_or_insert(length);
            let is_uneven = length != first_length && length.max(first_length) > width;
            if is_uneven || record.cells.iter().skip(width).any(|cell| !cell.is_empty()) {
                let (row, cure) = (
                    record.number,
                    "put quotes around any cell that holds the separator, as in \"1,234\"",
                );
                if length > width {
                    bail!(
                        Value,
                        "row {row}, column {}: the row has {length} cells and the header {width}; {cure}",
                        width + 1
                    );
                }
                bail!(
                    Value,
                    "row {row} has {length} cells, but the first row of data has {first_length} and the header {width}; {cure}"
                );
            }
            return Ok(Some(record));
        }
        Ok(None)
    }
}

/// A name as a cell that no spreadsheet takes for a formula or a date, or robs of its leading zeros.
pub(super) fn name_cell(name: &str) -> String {
    let is_formula = name
        .trim_start()
        .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let is_value = name.starts_with(|c: char| c.is_ascii_digit()) && name.contains(['/', '-', ':'])
        || name.starts_with('0') && name.len() > 1
        || name.starts_with(['\t', '\r', '\'']);
    let name = name.replace(
        |c: char| c.is_control() && !c.is_ascii_whitespace(),
        "\u{fffd}",
    );
    let name = if is_formula || is_value {
        format!("'{name}")
    } else {
        name
    };
    match name.contains([',', ';', '"', '\t', '\r', '\n']) || name.trim() != name {
        true => format!("\"{}\"", name.replace('"', "\"\"")),
        false => name,
    }
}
