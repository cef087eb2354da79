//! A file whose columns are not known beforehand: its header is found by its shape, and its cells are text.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use whorl_program::message::{listed, quoted};
use whorl_program::names::{Found, match_names};

use super::CsvFormat;
use super::header::{HeaderRow, MAX_HEADER_ROW, SEPARATORS};
use super::number::{self, Holds, MarkInUse};
use super::records::{Record, Records};
use super::rows::{RowCursor, is_comment};
use super::source::CsvSource;
use super::totals;
use crate::error::{Result, bail};

/// A CSV file that can be read several times.
pub(crate) struct Sheet {
    source: CsvSource,
    header: HeaderRow,
    format: CsvFormat,
    has_title: bool,
}

impl Sheet {
    /// The path `-` stands for standard input.
    pub fn open(path: &Path, format: CsvFormat) -> Result<Self> {
        if path == Path::new("-") {
            return Self::read(std::io::stdin(), "standard input", format);
        }
        Self::new(CsvSource::at(path)?, format).map_err(|error| error.at(path.display()))
    }

    pub fn read(stream: impl Read, name: &str, format: CsvFormat) -> Result<Self> {
        Self::new(CsvSource::holding(stream, name)?, format).map_err(|error| error.at(name))
    }

    fn new(source: CsvSource, format: CsvFormat) -> Result<Self> {
        let given = format.separator_byte()?;
        let mut best: Option<((usize, usize), _, _)> = None;
        for separator in given.map_or(SEPARATORS.to_vec(), |given| vec![given]) {
            // Under the wrong separator, quotes may seem to be left open.
            let rows = first_rows(&source, Some(separator)).unwrap_or_default();
            if let Some((rank, place)) = find_header(&rows)
                && best.as_ref().is_none_or(|(best, ..)| rank > *best)
            {
                best = Some((rank, Some(separator), place));
            }
        }
        let (_, separator, place) = best.unwrap_or(((0, 0), given, 0));
        let Some(record) = first_rows(&source, separator)?.into_iter().nth(place) else {
            bail!(
                Value,
                "it is empty; it needs a header row that names the columns"
            );
        };
        // pandas numbers the columns of a frame that was made from a bare array.
        let is_numbered = record
            .cells()
            .zip(0..)
            .all(|(cell, place)| cell.parse() == Ok(place));
        if record.filled_cells().all(is_number) && !(is_numbered && record.len() > 2) {
            bail!(
                Value,
                "row {} has only numbers; add a header row that names the columns",
                record.number
            );
        }
        let header = HeaderRow {
            separator,
            record,
            places: Vec::new(),
        };
        Ok(Self {
            source,
            header,
            format,
            has_title: place > 0,
        })
    }

    pub fn names(&self) -> Vec<String> {
        self.header.record.cells().map(String::from).collect()
    }

    pub fn rows(&self) -> Result<SheetRows<'_>> {
        Ok(SheetRows {
            sheet: self,
            cursor: RowCursor::new(&self.source, &self.header)?.keeping_gaps(),
            last: None,
        })
    }

    /// A reader of this file's numbers that has not seen any yet.
    pub fn numbers(&self) -> Numbers {
        Numbers {
            mark: self
                .format
                .decimal
                .map_or(MarkInUse::Unknown, MarkInUse::Given),
            separator: self.header.separator,
        }
    }
}

/// The rows among which the header is, without blank ones and comments.
fn first_rows(source: &CsvSource, separator: Option<u8>) -> Result<Vec<Record>> {
    let (mut records, mut rows) = (Records::new(source.open()?, separator)?, Vec::new());
    for _ in 0..MAX_HEADER_ROW {
        match records.next() {
            Ok(Some(row)) if row.filled_cells().next().is_none() || is_comment(&row) => {}
            Ok(Some(row)) => rows.push(row),
            Err(error) if rows.is_empty() => return Err(error),
            // A later fault is reported when its row is read.
            Ok(None) | Err(_) => break,
        }
    }
    Ok(rows)
}

/// How well the rows make a table of several columns, and the place of its header.
fn find_header(rows: &[Record]) -> Option<((usize, usize), usize)> {
    let mut lengths = BTreeMap::<usize, usize>::new();
    for row in rows.iter().filter(|row| row.len() > 1) {
        *lengths.entry(row.len()).or_default() += 1;
    }
    let (count, width) = lengths
        .into_iter()
        .map(|(width, count)| (count, width))
        .max()?;
    // A title has one cell, perhaps padded with empty ones. A header may lack a name for an index.
    let is_title = |row: &Record| row.len() == 1 || row.cells().skip(1).all(str::is_empty);
    let place = rows.iter().position(|row| !is_title(row))?;
    let is_data = place > 0 && rows[place].cells().any(is_number);
    (!is_data && 2 * count >= rows.len() - place).then_some(((count, width), place))
}

/// The place of each of `names` among a header's.
pub(crate) fn places_among(header: &[String], names: &[&str]) -> Result<Vec<usize>> {
    let found = match_names(
        names,
        &header.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    let place = |(name, found): (&&str, Found)| match found {
        Found::At(place) => Ok(place),
        Found::Twice(..) => bail!(
            Value,
            "two columns are named {}; rename or remove one",
            quoted(name)
        ),
        Found::Nowhere => {
            let others = listed(header.iter().map(|name| quoted(name)));
            bail!(
                Value,
                "no column is named {}; there are {others}",
                quoted(name)
            )
        }
    };
    names.iter().zip(found).map(place).collect()
}

/// Whether the cell is how some program writes a missing number.
pub(crate) fn is_missing(cell: &str) -> bool {
    let marks = [
        "", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL", "None", "\\N",
    ];
    marks.iter().any(|mark| cell.eq_ignore_ascii_case(mark))
}

fn is_number(cell: &str) -> bool {
    number::read(cell).is_ok()
}

pub(crate) struct SheetRows<'a> {
    sheet: &'a Sheet,
    cursor: RowCursor,
    last: Option<Record>,
}

impl SheetRows<'_> {
    /// Moves to the next row, and gives its number as a spreadsheet shows it.
    pub fn advance(&mut self) -> Result<Option<u64>> {
        let Some(row) = self.cursor.next()? else {
            return Ok(None);
        };
        if row.len() > 1 && row.cells().eq(self.sheet.header.record.cells()) {
            bail!(Value, "row {} repeats the header; remove it", row.number);
        }
        Ok(Some(self.last.insert(row).number))
    }

    pub fn cell(&self, place: usize) -> &str {
        self.last.as_ref().map_or("", |row| row.cell(place))
    }

    /// What is doubtful about the file, once all its rows have been read.
    pub fn warnings(&self) -> Vec<String> {
        let header = self.sheet.header.record.number;
        let title = format!("row {header} is taken as the header, and those above it are skipped");
        let gaps = self.cursor.gaps.named("row");
        let short = self.cursor.short_rows.named("row");
        let total = self
            .last
            .as_ref()
            .and_then(|last| totals::check_label(last).err());
        let warnings = [
            self.sheet.has_title.then_some(title),
            gaps.map(|rows| {
                format!("{rows}: every cell is empty, which is read as a row of missing values")
            }),
            short.map(|rows| {
                format!("{rows}: fewer cells than the header; the rest are read as missing values")
            }),
            total.map(|error| error.to_string()),
        ];
        warnings.into_iter().flatten().collect()
    }
}

/// Reads numbers by the decimal mark that the file's own cells show.
#[derive(Clone, Copy)]
pub(crate) struct Numbers {
    mark: MarkInUse,
    separator: Option<u8>,
}

impl Numbers {
    /// Whether the cell is a number under either mark.
    pub fn learn_from(&mut self, cell: &str) -> bool {
        self.mark.learn_from(cell)
    }

    /// Takes over what another reader of this file has learnt.
    pub fn learn_from_column(&mut self, other: Self) {
        self.mark = match (self.mark, other.mark) {
            (MarkInUse::Unknown, mark) | (mark, MarkInUse::Unknown) => mark,
            (own, other) if own == other => own,
            _ => MarkInUse::Mixed,
        };
    }

    /// The cell as a plain literal, such as `-1234.5`.
    pub fn literal(&self, cell: &str) -> Result<String> {
        number::literal(cell, Holds::Fraction, self.mark, self.separator)
    }
}
