//! CSV as people save it.
//!
//! A file is read three times: to learn its decimal mark and count its rows, to check every cell, and for
//! its values.

mod header;
mod list;
mod number;
mod records;
mod rows;
pub(crate) mod sheet;
mod source;
#[cfg(test)]
mod tests;
mod totals;
pub(crate) mod write;

use std::io::Read;
use std::path::Path;

use header::HeaderRow;
pub use number::DecimalMark;
use number::{Holds, MarkInUse};
use records::Record;
use rows::RowCursor;
use source::CsvSource;
use totals::ColumnSum;
use whorl_program::message::quoted;
pub use write::{csv_header, csv_row};

use super::columns::check_names;
use crate::Notice;
use crate::error::{Result, bail};
use crate::file::read_limited_from;
use crate::options::Options;
use crate::port::Port;
use crate::value::Value;

/// Far more than the numbers that one ciphertext holds.
const MAX_LIST_BYTES: u64 = 16 << 20;
/// A few milliseconds of reading.
const ROWS_BETWEEN_REPORTS: u64 = 1024;

/// What a CSV file cannot always tell by itself.
///
/// ```
/// use whorl::table::{CsvFormat, DecimalMark};
/// use whorl::{Options, Port, Type};
///
/// let format = CsvFormat::new().separator(':').decimal(DecimalMark::Comma);
/// let ports = [Port::new("price", Type::unsigned(16))?];
/// let mut rows = format.read(&b"item:price\nlamp:1.200\n"[..], "the list", &ports, &Options::new())?;
/// assert_eq!(rows.next().unwrap()?, [1200.into()]);
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct CsvFormat {
    decimal: Option<DecimalMark>,
    separator: Option<char>,
    paired: bool,
}

impl CsvFormat {
    /// Everything is taken from the file, and what it leaves in doubt is refused.
    pub fn new() -> Self {
        Self::default()
    }

    /// Settles cells such as `1,234`.
    #[must_use]
    pub fn decimal(mut self, mark: impl Into<Option<DecimalMark>>) -> Self {
        self.decimal = mark.into();
        self
    }

    /// The ASCII character between cells, in place of trying comma, semicolon, tab and `|`.
    #[must_use]
    pub fn separator(mut self, separator: impl Into<Option<char>>) -> Self {
        self.separator = separator.into();
        self
    }

    /// Says that the rows will be paired, by position, with those of other owners. A row of empty cells
    /// is then refused, since skipping it would pair every later row with the wrong one.
    #[must_use]
    pub fn paired(mut self, paired: bool) -> Self {
        self.paired = paired;
        self
    }

    /// Opens a file and checks every cell. Doubtful rows are told of through the notices of `options`.
    pub fn open(&self, path: impl AsRef<Path>, ports: &[Port], options: &Options) -> Result<Csv> {
        let path = path.as_ref();
        let name = path.display().to_string();
        Csv::new(CsvSource::at(path)?, &name, ports, self, options).map_err(|error| error.at(&name))
    }

    /// The same for any stream, which is held in memory. `name` is for messages.
    pub fn read(
        &self,
        source: impl Read,
        name: &str,
        ports: &[Port],
        options: &Options,
    ) -> Result<Csv> {
        Csv::new(
            CsvSource::holding(source, name)?,
            name,
            ports,
            self,
            options,
        )
        .map_err(|error| error.at(name))
    }

    /// Reads whole numbers that have no header, parted by commas, semicolons or white space.
    ///
    /// A line such as `1,200` is two values, with a warning, unless it is in quotes or the decimal mark
    /// is given.
    pub fn read_list(
        &self,
        source: impl Read,
        name: &str,
        options: &Options,
    ) -> Result<Vec<Value>> {
        let bytes = read_limited_from(source, name, MAX_LIST_BYTES, "a list of numbers")?;
        let (values, warnings) =
            list::read_list(&bytes, self.decimal).map_err(|error| error.at(name))?;
        for warning in warnings {
            options.notify(Notice::warning(format!("{name}: {warning}")));
        }
        Ok(values)
    }

    fn separator_byte(&self) -> Result<Option<u8>> {
        match self.separator {
            None => Ok(None),
            Some(c @ (' ' | '\t')) => Ok(Some(c as u8)),
            Some(c) if c.is_ascii_punctuation() && !"\".+-".contains(c) => Ok(Some(c as u8)),
            Some(c) => bail!(
                Value,
                "{c:?} cannot separate cells; give a tab, a space, or ASCII punctuation other than \" . + -"
            ),
        }
    }
}

/// The rows of a CSV file, each as one value for each of some ports, whose names its header holds.
///
/// Every cell is checked when it is opened, so a bad one stops a job before any work is done.
pub struct Csv {
    name: String,
    ports: Vec<Port>,
    header: HeaderRow,
    mark: MarkInUse,
    cursor: RowCursor,
    left: u64,
}

impl Csv {
    /// Opens a file, or standard input for `-`. `decimal` settles cells such as `1,234` where the file does
    /// not. [`CsvFormat`] has more settings, and never reads standard input unasked.
    pub fn open(
        path: impl AsRef<Path>,
        ports: &[Port],
        decimal: Option<DecimalMark>,
        options: &Options,
    ) -> Result<Self> {
        let format = CsvFormat::new().decimal(decimal);
        if path.as_ref() == Path::new("-") {
            return format.read(std::io::stdin(), "standard input", ports, options);
        }
        format.open(path, ports, options)
    }

    /// Like [`Self::open`], for a file's bytes.
    pub fn from_bytes(
        bytes: &[u8],
        ports: &[Port],
        decimal: Option<DecimalMark>,
        options: &Options,
    ) -> Result<Self> {
        let (source, format) = (CsvSource::Memory(bytes.into()), CsvFormat::new());
        Self::new(
            source,
            "the CSV text",
            ports,
            &format.decimal(decimal),
            options,
        )
    }

    fn new(
        source: CsvSource,
        name: &str,
        ports: &[Port],
        format: &CsvFormat,
        options: &Options,
    ) -> Result<Self> {
        check_names(ports)?;
        let names: Vec<&str> = ports.iter().map(Port::name).collect();
        let header = header::find(&source, &names, format.separator_byte()?)?;
        let mut csv = Self {
            name: name.into(),
            ports: ports.to_vec(),
            cursor: RowCursor::new(&source, &header)?,
            header,
            mark: format.decimal.map_or(MarkInUse::Unknown, MarkInUse::Given),
            left: 0,
        };
        csv.survey(options)?;
        csv.report_layout(format, options)?;
        csv.cursor = RowCursor::new(&source, &csv.header)?;
        csv.check_cells(options)?;
        csv.cursor = RowCursor::new(&source, &csv.header)?;
        Ok(csv)
    }

    /// Counts the rows, and learns the decimal mark from the cells that show it.
    fn survey(&mut self, options: &Options) -> Result<()> {
        let mut last = None;
        while let Some(record) = self.cursor.next()? {
            for (port, &place) in self.ports.iter().zip(&self.header.places) {
                if Holds::of(port.ty()) != Holds::Text {
                    self.mark.learn_from(record.cell(place));
                }
            }
            self.left += 1;
            if self.left.is_multiple_of(ROWS_BETWEEN_REPORTS) {
                options.report("rows found", 0, 0)?;
            }
            last = Some(record);
        }
        last.as_ref().map_or(Ok(()), totals::check_label)
    }

    fn report_layout(&self, format: &CsvFormat, options: &Options) -> Result<()> {
        if let Some(rows) = self.cursor.gaps.named("row") {
            if format.paired {
                bail!(
                    Value,
                    "{rows}: every cell is empty, and rows are paired by position with other owners' \
                     columns; fill it in, or have every owner remove the row"
                );
            }
            self.warn(format!("{rows}: skipped, as every cell is empty"), options);
        }
        if let Some(rows) = self.cursor.short_rows.named("row") {
            let cause =
                "fewer cells than the header; if one is left out, those after it are misread";
            self.warn(format!("{rows}: {cause}"), options);
        }
        Ok(())
    }

    fn check_cells(&mut self, options: &Options) -> Result<()> {
        let mut sums = vec![ColumnSum::default(); self.ports.len()];
        let mut last_row = 0;
        for done in 0..self.left {
            if done.is_multiple_of(ROWS_BETWEEN_REPORTS) {
                options.report("rows checked", done, self.left)?;
            }
            let record = self.cursor.next()?.ok_or_else(rows::changed)?;
            for (column, sum) in sums.iter_mut().enumerate() {
                sum.push(&self.value(&record, column)?.to_string());
            }
            last_row = record.number;
        }
        let is_number = |(port, _): &(&Port, _)| Holds::of(port.ty()) != Holds::Text;
        let numbers = self.ports.iter().zip(&sums).filter(is_number);
        if totals::ends_in_totals(&numbers.map(|(_, sum)| sum).collect::<Vec<_>>()) {
            let cause = "equals the sums of the rows above, and is read as data; remove it if it is a total";
            self.warn(format!("row {last_row} {cause}"), options);
        }
        Ok(())
    }

    fn warn(&self, message: String, options: &Options) {
        options.notify(Notice::warning(format!("{}: {message}", self.name)));
    }

    fn read_row(&mut self) -> Result<Vec<Value>> {
        let record = self.cursor.next()?.ok_or_else(rows::changed)?;
        let columns = 0..self.ports.len();
        columns.map(|column| self.value(&record, column)).collect()
    }

    fn value(&self, record: &Record, column: usize) -> Result<Value> {
        let (port, place) = (&self.ports[column], self.header.places[column]);
        let read = || {
            let holds = Holds::of(port.ty());
            let cell = record.cell(place);
            let value = match holds {
                Holds::Text => port.ty().parse_value(cell)?,
                _ => number::literal(cell, holds, self.mark, self.header.separator)?.parse()?,
            };
            port.check(&value).map(|()| value)
        };
        read().map_err(|error| {
            let name = quoted(port.name());
            error.at(format_args!("row {}, column {name}", record.number))
        })
    }
}

impl Iterator for Csv {
    type Item = Result<Vec<Value>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        Some(self.read_row().map_err(|error| error.at(&self.name)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, Some(self.left as usize))
    }
}

impl ExactSizeIterator for Csv {}
