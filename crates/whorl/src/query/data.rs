//! A clear table: a CSV file, or columns in memory.

use std::path::Path;

use num_bigint::BigUint;
use whorl_program::message::quoted;
use whorl_sql::{Cell, Column, Date, Reading, Schema};

use super::refusal;
use crate::error::{Result, bail};
use crate::notice::Notice;
use crate::options::Options;
use crate::table::CsvFormat;
use crate::table::csv::sheet::{Numbers, Sheet, SheetRows, is_missing, places_among};

/// The rows to encrypt. A file is read as a stream, several times.
pub struct Data {
    source: Source,
    /// For messages.
    name: String,
}

enum Source {
    Csv(Box<Sheet>),
    Columns(Vec<(String, Vec<Cell>)>),
}

impl Data {
    /// A CSV file with a header, or standard input for `-`. An empty cell is NULL, and outside text so is `NA`.
    pub fn csv(path: impl AsRef<Path>, format: &CsvFormat) -> Result<Self> {
        let path = path.as_ref();
        if path
            .extension()
            .is_some_and(|extension| extension == "parquet")
        {
            bail!(
                File,
                "{} is a Parquet file, which Python's whorl.query reads; here, save it as CSV",
                path.display()
            );
        }
        Ok(Self {
            source: Source::Csv(Box::new(Sheet::open(path, *format)?)),
            name: path.display().to_string(),
        })
    }

    /// Named columns of one length.
    pub fn from_columns(columns: Vec<(String, Vec<Cell>)>) -> Result<Self> {
        if let Some(pair) = columns
            .windows(2)
            .find(|pair| pair[0].1.len() != pair[1].1.len())
        {
            bail!(
                Value,
                "the columns {} and {} differ in length",
                quoted(&pair[0].0),
                quoted(&pair[1].0)
            );
        }
        Ok(Self {
            source: Source::Columns(columns),
            name: "the data".into(),
        })
    }

    /// The columns' names, in order.
    pub fn names(&self) -> Vec<String> {
        match &self.source {
            Source::Csv(sheet) => sheet.names(),
            Source::Columns(columns) => columns.iter().map(|(name, _)| name.clone()).collect(),
        }
    }

    pub(super) fn places_of(&self, names: &[&str]) -> Result<Vec<usize>> {
        places_among(&self.names(), names).map_err(|error| error.at(&self.name))
    }

    /// Some columns, each by its place and with how its text is read, if that is known.
    pub(super) fn rows(&self, wanted: Vec<(usize, Option<Reading>)>) -> Result<Rows<'_>> {
        let places = wanted.iter().map(|&(place, _)| place).collect();
        let cursor = match &self.source {
            Source::Columns(columns) => Cursor::Columns(columns),
            Source::Csv(sheet) => {
                let (numbers, readings) =
                    learn(sheet, &wanted).map_err(|error| error.at(&self.name))?;
                Cursor::Csv(Box::new(sheet.rows()?), numbers, readings)
            }
        };
        Ok(Rows {
            data: self,
            places,
            cursor,
            row: None,
        })
    }

    pub(super) fn encoded_rows<'a>(&'a self, schema: &'a Schema) -> Result<EncodedRows<'a>> {
        let columns = schema.columns();
        let places = self.places_of(&columns.iter().map(Column::name).collect::<Vec<_>>())?;
        let readings = columns.iter().map(|column| Some(column.reading()));
        Ok(EncodedRows {
            rows: self.rows(places.into_iter().zip(readings).collect())?,
            columns,
        })
    }
}

/// A file's decimal mark, and for each column the one reading that suits all its cells.
fn learn(sheet: &Sheet, wanted: &[(usize, Option<Reading>)]) -> Result<(Numbers, Vec<Reading>)> {
    let mut columns = vec![(sheet.numbers(), None); wanted.len()];
    let mut rows = sheet.rows()?;
    while rows.advance()?.is_some() {
        for (&(place, declared), (numbers, reading)) in wanted.iter().zip(&mut columns) {
            let cell = rows.cell(place);
            if is_missing(cell) || declared.or(*reading) == Some(Reading::Text) {
                continue;
            }
            // A code such as a postal one would lose its zeros as a number.
            let is_code = cell.len() > 1
                && cell.starts_with('0')
                && !cell[1..].starts_with(['.', ',', 'e', 'E']);
            let shown = match () {
                () if declared == Some(Reading::Date) || cell.parse::<Date>().is_ok() => {
                    Reading::Date
                }
                () if numbers.learn_from(cell) && !is_code => Reading::Number,
                () if Cell::truth(cell).is_some() => Reading::Boolean,
                () => Reading::Text,
            };
            *reading = Some(if reading.is_none_or(|earlier| earlier == shown) {
                shown
            } else {
                Reading::Text
            });
        }
    }
    let mut all = sheet.numbers();
    let mut readings = Vec::new();
    for (&(_, declared), (numbers, reading)) in wanted.iter().zip(columns) {
        let reading = declared.or(reading).unwrap_or(Reading::Number);
        if reading == Reading::Number {
            all.learn_from_column(numbers);
        }
        readings.push(reading);
    }
    Ok((all, readings))
}

enum Cursor<'a> {
    Csv(Box<SheetRows<'a>>, Numbers, Vec<Reading>),
    Columns(&'a [(String, Vec<Cell>)]),
}

pub(super) struct Rows<'a> {
    data: &'a Data,
    places: Vec<usize>,
    cursor: Cursor<'a>,
    /// A file's row as a spreadsheet counts it, or an index.
    row: Option<u64>,
}

impl Rows<'_> {
    /// Whether there is another row.
    pub fn advance(&mut self) -> Result<bool> {
        self.row = match &mut self.cursor {
            Cursor::Csv(rows, ..) => rows.advance().map_err(|error| error.at(&self.data.name))?,
            Cursor::Columns(columns) => {
                let rows = columns.first().map_or(0, |(_, cells)| cells.len() as u64);
                Some(self.row.map_or(0, |row| row + 1)).filter(|&row| row < rows)
            }
        };
        Ok(self.row.is_some())
    }

    /// Calls `visit` on one of the row's cells, and puts the cell's place before any error.
    pub fn with_cell(
        &self,
        column: usize,
        visit: impl FnOnce(&Cell) -> whorl_sql::Result<()>,
    ) -> Result<()> {
        let (place, row) = (self.places[column], self.row.unwrap_or(0));
        let (outcome, noun) = match &self.cursor {
            Cursor::Columns(columns) => (
                visit(&columns[place].1[row as usize]).map_err(refusal),
                "the row at index",
            ),
            Cursor::Csv(rows, numbers, readings) => {
                let cell = read_cell(rows.cell(place), readings[column], numbers);
                (cell.and_then(|cell| visit(&cell).map_err(refusal)), "row")
            }
        };
        outcome.map_err(|error| {
            let (data, name) = (&self.data.name, quoted(&self.data.names()[place]));
            error.at(format_args!("{data}: {noun} {row}, column {name}"))
        })
    }
}

fn read_cell(text: &str, reading: Reading, numbers: &Numbers) -> Result<Cell> {
    Ok(match reading {
        Reading::Text if !text.is_empty() => Cell::Text(text.into()),
        _ if is_missing(text) => Cell::Null,
        Reading::Number => Cell::Number(numbers.literal(text)?.parse().map_err(refusal)?),
        Reading::Date => Cell::Date(text.parse().map_err(refusal)?),
        Reading::Boolean | Reading::Text => {
            Cell::truth(text).map_or_else(|| Cell::Text(text.into()), Cell::Boolean)
        }
    })
}

/// Rows as the numbers that are encrypted: one for each of the schema's stored columns.
pub(super) struct EncodedRows<'a> {
    rows: Rows<'a>,
    columns: &'a [Column],
}

impl EncodedRows<'_> {
    pub fn next(&mut self) -> Result<Option<Vec<BigUint>>> {
        if !self.rows.advance()? {
            return Ok(None);
        }
        let mut numbers = Vec::with_capacity(self.columns.len());
        for (index, column) in self.columns.iter().enumerate() {
            self.rows
                .with_cell(index, |cell| column.encode(cell, &mut numbers))?;
        }
        Ok(Some(numbers))
    }

    /// Tells what was doubtful about a file, once all its rows have been read.
    pub fn warn(&self, options: &Options) {
        if let Cursor::Csv(rows, ..) = &self.rows.cursor {
            for warning in rows.warnings() {
                options.notify(Notice::warning(format!(
                    "{}: {warning}",
                    self.rows.data.name
                )));
            }
        }
    }
}
