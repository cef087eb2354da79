//! Whole tables: one circuit on every row, folds over the rows, and runs that resume.
//!
//! A [`Table`] lives in a file and is read as a stream, so memory does not grow with its rows.
//!
//! ```
//! use whorl::table::{Csv, Destination, Fold, Table};
//! use whorl::{Circuit, Options, Params};
//!
//! let (params, options, to) = (Params::default(), Options::new(), Destination::temporary());
//! let both = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)\n")?;
//! let (secret, server) = whorl::keygen(&params, &options)?;
//!
//! let csv = Csv::from_bytes(b"A;B\ntrue;true\n0;1\n1;1\n", both.inputs(), None, &options)?;
//! let table = Table::encrypt(&(&secret).into(), both.inputs(), csv, &to, &options)?;
//! let each = Table::run(&both.compile(&params, &options)?, &[table], &server, &to, &options)?;
//! let count = each.fold(&Fold::Count, &server, &to, &options)?;
//! assert_eq!(count.decrypt(&secret)?.next().unwrap()?, [2.into()]);
//! # Ok::<(), whorl::Error>(())
//! ```

mod cell;
pub(crate) mod checkpoint;
mod clear;
#[doc(hidden)]
pub mod cluster;
mod codec;
pub(crate) mod columns;
mod combiner;
pub(crate) mod csv;
mod destination;
mod fold;
mod job;
mod join;
mod keys;
mod pack;
mod run;
mod shrink;
mod store;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use cell::Cell;
pub use csv::{Csv, CsvFormat, DecimalMark, csv_header, csv_row};
pub use destination::Destination;
pub use fold::Fold;

use crate::ciphertext::{Ciphertext, Ciphertexts, Naming};
use crate::error::Result;
use crate::identity::KeyId;
use crate::key::{Owner, ServerKey};
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;
use crate::program::Program;

type Row = Vec<Cell>;
type RowStream = Box<dyn Iterator<Item = Result<Row>> + Send>;

/// All that is public about a table.
#[derive(Clone)]
struct Shape {
    owner: Owner,
    /// At least one.
    columns: Arc<[Port]>,
    naming: Naming,
    rows: u64,
    shrunk: bool,
}

impl Shape {
    fn with_rows(&self, rows: u64) -> Self {
        Self {
            rows,
            ..self.clone()
        }
    }
}

/// The threads to compile a circuit for, when it is to run on this many rows.
///
/// Rows keep threads busy, so each is planned for only its share of them, which takes fewer bootstraps.
#[doc(hidden)]
pub fn threads_for_each_row(rows: u64, options: &Options) -> usize {
    (options.thread_count() as u64).div_ceil(rows.max(1)) as usize
}

/// Rows of encrypted values under one key, in named columns. Clones are cheap, and so are joins and
/// selections, which copy nothing until they are saved.
#[derive(Clone)]
pub struct Table {
    shape: Shape,
    /// For messages.
    name: Arc<str>,
    /// Whether its one row stands beside every row of other tables.
    repeats: bool,
    /// How many views lie between it and its files.
    depth: usize,
    /// Gives exactly `shape.rows` rows, or an error.
    open: Arc<dyn Fn() -> RowStream + Send + Sync>,
}

impl Table {
    fn new(shape: Shape, open: impl Fn() -> RowStream + Send + Sync + 'static) -> Self {
        Self {
            shape,
            name: "the table".into(),
            repeats: false,
            depth: 0,
            open: Arc::new(open),
        }
    }

    /// A table whose every row is `row`.
    fn filled(shape: Shape, row: Row) -> Self {
        let rows = shape.rows as usize;
        Self::new(shape, move || {
            Box::new(std::iter::repeat_n(Ok(row.clone()), rows))
        })
    }

    fn stream(&self) -> RowStream {
        (self.open)()
    }

    /// The number of rows, which is public.
    pub fn rows(&self) -> u64 {
        self.shape.rows
    }

    /// The name and type of each column.
    pub fn columns(&self) -> &[Port] {
        &self.shape.columns
    }

    /// The identity of the key that it is encrypted under.
    pub fn key_id(&self) -> KeyId {
        self.shape.owner.id
    }

    /// That key's parameters.
    pub fn params(&self) -> &Params {
        &self.shape.owner.params
    }

    /// The rows one by one, each as ordinary ciphertexts.
    pub fn iter(&self) -> impl Iterator<Item = Result<Ciphertexts>> + Send + use<> {
        let Shape { owner, columns, .. } = self.shape.clone();
        self.stream().map(move |row| {
            let mut values = Vec::new();
            for (cell, port) in row?.iter().zip(&*columns) {
                values.push(Ciphertext::new(
                    &owner,
                    port.ty(),
                    cell.full()?.into_owned(),
                ));
            }
            Ok(Ciphertexts::outputs(&owner, &columns, values))
        })
    }

    /// The rows from `start` on. An error in those before it is passed on.
    fn stream_from(&self, start: u64) -> RowStream {
        let wanted =
            move |(index, row): (u64, Result<Row>)| (index >= start || row.is_err()).then_some(row);
        Box::new((0..).zip(self.stream()).filter_map(wanted))
    }
}

/// One row, which a run or a join by columns repeats beside every row of other tables: a model's
/// encrypted weights, say.
impl From<&Ciphertexts> for Table {
    fn from(values: &Ciphertexts) -> Self {
        let offer = values.offer();
        let shape = Shape {
            owner: values.identity().clone(),
            columns: offer.ports.into(),
            naming: offer.naming,
            rows: 1,
            shrunk: false,
        };
        Self {
            name: offer.name.into(),
            repeats: true,
            ..Self::filled(shape, Cell::row_of(values))
        }
    }
}

/// The same calls with the key first, as for single values.
impl ServerKey {
    /// [`Table::run`].
    pub fn run_table(
        &self,
        program: &Program,
        inputs: &[Table],
        to: &Destination,
        options: &Options,
    ) -> Result<Table> {
        Table::run(program, inputs, self, to, options)
    }

    /// [`Table::fold`].
    pub fn fold_table(
        &self,
        fold: &Fold,
        table: &Table,
        to: &Destination,
        options: &Options,
    ) -> Result<Table> {
        table.fold(fold, self, to, options)
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Table({} rows of {}; key {})",
            self.rows(),
            Port::list(self.columns()),
            self.key_id()
        )
    }
}
