//! The owner's side of a table: CSV in and out, encryption and decryption.

use std::path::Path;

use zeroize::Zeroizing;

use super::csv::{DecimalMark, Holds, RowCursor, Sheet, Source, name_cell};
use super::join::check_names;
use super::shared::encrypt_cells;
use super::store::Spool;
use super::{Destination, Shape, Table};
use crate::ciphertext::Naming;
use crate::error::{Error, ErrorKind, Result};
use crate::key::{EncryptionKey, SecretKey, system_rng};
use crate::options::Options;
use crate::port::Port;
use crate::value::Value;

/// Rows are encrypted in groups of this many times N bits, so that few shared masks are partly used.
const SAMPLES_AT_ONCE: usize = 8;

/// The rows of a CSV file, each as one value for each of some ports, whose names its header holds.
///
/// Every cell is checked when it is opened, so a bad one stops a job before any work is done.
pub struct Csv {
    name: String,
    ports: Vec<Port>,
    sheet: Sheet,
    cursor: RowCursor,
    left: u64,
}

impl Csv {
    /// Opens a file, or standard input for `-`. `decimal` settles cells such as `1,234` where the file does not.
    pub fn open(
        path: impl AsRef<Path>,
        ports: &[Port],
        decimal: Option<DecimalMark>,
        options: &Options,
    ) -> Result<Self> {
        let path = path.as_ref();
        let name = if path == Path::new("-") {
            "standard input".into()
        } else {
            path.display().to_string()
        };
        Self::check(Source::at(path)?, &name, ports, decimal, options)
            .map_err(|error| error.at(name))
    }

    /// Like [`Self::open`], for a file's bytes.
    pub fn from_bytes(
        bytes: &[u8],
        ports: &[Port],
        decimal: Option<DecimalMark>,
        options: &Options,
    ) -> Result<Self> {
        Self::check(
            Source::Memory(bytes.into()),
            "the CSV text",
            ports,
            decimal,
            options,
        )
    }

    fn check(
        source: Source,
        name: &str,
        ports: &[Port],
        decimal: Option<DecimalMark>,
        options: &Options,
    ) -> Result<Self> {
        check_names(ports)?;
        let holds = |port: &Port| match (port.ty().width(), port.ty().fraction_bits()) {
            (1, 0) => Holds::Bit,
            (_, 0) => Holds::Whole,
            _ => Holds::Fraction,
        };
        let columns = ports
            .iter()
            .map(|port| (port.name().into(), holds(port)))
            .collect();
        let sheet = Sheet::open(source, columns, decimal, || {
            options.report("rows found", 0, 0)
        })?;
        let (cursor, left) = (sheet.cursor()?, sheet.rows());
        let mut csv = Self {
            name: name.into(),
            ports: ports.to_vec(),
            sheet,
            cursor,
            left,
        };
        for done in 0..left {
            csv.read()?;
            if done.is_multiple_of(1024) {
                options.report("rows checked", done, left)?;
            }
        }
        csv.cursor = csv.sheet.cursor()?;
        Ok(csv)
    }

    fn read(&mut self) -> Result<Vec<Value>> {
        let parse = |column: usize, literal: &str| {
            let value = literal.parse()?;
            self.ports[column].check(&value).map(|()| value)
        };
        let row = self.sheet.next(&mut self.cursor, parse)?;
        row.ok_or_else(|| Error::new(ErrorKind::Io, "it changed while it was read"))
    }
}

impl Iterator for Csv {
    type Item = Result<Vec<Value>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        Some(self.read().map_err(|error| error.at(&self.name)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, Some(self.left as usize))
    }
}

impl ExactSizeIterator for Csv {}

/// The first line of a CSV file with these columns. A name that a spreadsheet would run as a formula gets
/// an apostrophe before it, which [`Csv`] ignores.
pub fn csv_header(columns: &[Port]) -> String {
    columns
        .iter()
        .map(|port| name_cell(port.name()))
        .collect::<Vec<_>>()
        .join(",")
        + "\n"
}

/// One line of a CSV file, in decimal.
pub fn csv_row(values: &[Value]) -> String {
    values
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join(",")
        + "\n"
}

impl Table {
    /// Encrypts rows of one value for each of `columns`, which may be all of a circuit's inputs or only some.
    pub fn encrypt(
        key: &EncryptionKey,
        columns: &[Port],
        rows: impl IntoIterator<Item = Result<Vec<Value>>>,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        check_names(columns)?;
        to.check()?;
        let owner = key.owner();
        let shape = Shape {
            owner: owner.clone(),
            columns: columns.into(),
            naming: Naming::Inputs,
            rows: 0,
            shrunk: false,
        };
        let (mut spool, mut rng) = (Spool::new(&shape, &to.scratch_directory())?, system_rng()?);
        let bits = |values: &[Value]| {
            Port::check_count(columns, values.len())?;
            columns
                .iter()
                .zip(values)
                .map(|(port, value)| port.bits(value))
                .collect::<Result<Vec<_>>>()
        };
        let mut rows = rows.into_iter().fuse();
        let total = rows.size_hint().1.unwrap_or(0) as u64;
        let at_once =
            (SAMPLES_AT_ONCE * owner.literal().polynomial_size / Port::total_width(columns)).max(1);
        loop {
            options.report("rows encrypted", spool.rows(), total)?;
            let mut cells = Zeroizing::new(Vec::new());
            for (index, values) in (spool.rows()..).zip(rows.by_ref().take(at_once)) {
                cells.extend(
                    bits(&values?)
                        .map_err(|error| error.at(format_args!("the row at index {index}")))?,
                );
            }
            if cells.is_empty() {
                break;
            }
            encrypt_cells(key, &cells, &mut rng)
                .chunks(columns.len())
                .try_for_each(|row| spool.push(row))?;
        }
        to.deliver(spool.finish()?, options)
    }

    /// Decrypts the rows one by one, each as one value for each column.
    pub fn decrypt(
        &self,
        key: &SecretKey,
    ) -> Result<impl Iterator<Item = Result<Vec<Value>>> + Send + use<>> {
        self.shape
            .owner
            .check(&self.name, key.owner(), "the secret key")?;
        let (key, columns) = (key.clone(), self.shape.columns.clone());
        Ok(self.stream().map(move |row| {
            row?.iter()
                .zip(&*columns)
                .map(|(cell, port)| cell.decrypt(&key, port.ty()))
                .collect()
        }))
    }
}
