//! SQL on an encrypted table: exact aggregates, with a row in each BGV slot.
//!
//! The owner [encrypts](encrypt) [`Data`] under a [`Schema`]. The server [runs](Query::run) a [`Query`], and the
//! key's holder [decrypts](Response::decrypt) its [`Answer`]. The keys are those of [`bgv`](crate::bgv), under the
//! preset `slots`.

mod data;
mod response;
mod schema;

use std::fmt;
use std::sync::Arc;

use num_bigint::BigUint;
use whorl_sql::Stored;
pub use whorl_sql::{Answer, Cell, Date, Decimal};

pub use self::data::Data;
pub use self::response::Response;
pub use self::schema::{Inference, Schema};
use crate::bgv::{EncryptionKey, Params, ServerKey};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::options::Options;
use crate::slots::{Layout, Table, add_up, encrypt_chunks};
use crate::table::Destination;
use crate::table::cluster::Cluster;
use crate::table::csv::write::{line, text_cell};

fn refusal(error: whorl_sql::Error) -> Error {
    Error::new(ErrorKind::Value, error)
}

/// Appends the bits or limbs of one row's numbers.
fn push_digits(digits: &mut Vec<u32>, columns: &[Stored], numbers: &[BigUint]) {
    for (column, number) in columns.iter().zip(numbers) {
        digits.extend((0..column.parts()).map(|part| column.part(number, part)));
    }
}

/// Encrypts the columns that the schema names. Owners who share a key and a schema can join their tables' rows.
pub fn encrypt(
    key: &EncryptionKey,
    data: &Data,
    schema: &Schema,
    to: &Destination,
    options: &Options,
) -> Result<Table> {
    let stored = schema.0.stored();
    // Every cell is checked before any is encrypted.
    let (mut rows, mut count) = (data.encoded_rows(&schema.0)?, 0);
    while rows.next()?.is_some() {
        count += 1;
    }
    rows.warn(options);
    let mut rows = data.encoded_rows(&schema.0)?;
    let next_row = |digits: &mut Vec<u32>| {
        let Some(numbers) = rows.next()? else {
            bail!(Io, "the data changed while it was read");
        };
        push_digits(digits, &stored, &numbers);
        Ok(())
    };
    encrypt_chunks(
        key,
        (&Layout::Schema(schema.0.public()), count),
        next_row,
        to,
        options,
    )
}

/// An answer as CSV with a header. NULL is an empty cell, and a spreadsheet takes no label for a formula.
pub fn to_csv(answer: &Answer) -> String {
    let cell = |cell: &Cell| match cell {
        Cell::Text(text) => text_cell(text),
        other => other.to_string(),
    };
    let rows = answer.rows.iter().map(|row| line(row.iter().map(cell)));
    line(answer.names.iter().map(|name| text_cell(name))) + &rows.collect::<String>()
}

/// A query that has been checked against a schema. Clones are cheap.
#[derive(Clone)]
pub struct Query {
    sql: String,
    schema: Schema,
    pub(crate) inner: Arc<whorl_sql::Query>,
}

impl Query {
    /// It refuses what is not supported, naming that part of the query.
    pub fn new(sql: &str, schema: &Schema) -> Result<Self> {
        let inner = whorl_sql::Query::new(sql, &schema.0)
            .map_err(|cause| Error::new(ErrorKind::Circuit, cause))?;
        Ok(Self {
            sql: sql.into(),
            schema: schema.clone(),
            inner: Arc::new(inner),
        })
    }

    /// Those of the data's columns that a query names.
    #[doc(hidden)]
    pub fn columns_in(sql: &str, data: &Data) -> Result<Vec<String>> {
        let names = data.names();
        let places = whorl_sql::named_columns(sql, &names)
            .map_err(|cause| Error::new(ErrorKind::Circuit, cause))?;
        Ok(places
            .into_iter()
            .map(|place| names[place].clone())
            .collect())
    }

    fn parameter_digits(&self, values: &[(String, Cell)]) -> Result<Vec<u32>> {
        let numbers = self
            .inner
            .encode_parameters(values, &self.schema.0)
            .map_err(refusal)?;
        let mut digits = Vec::new();
        push_digits(&mut digits, &self.inner.stored_parameters(), &numbers);
        Ok(digits)
    }

    fn parameter_layout(&self) -> Layout {
        Layout::Parameters {
            fingerprint: self.inner.fingerprint().into(),
            widths: self
                .inner
                .stored_parameters()
                .iter()
                .map(Stored::parts)
                .collect(),
        }
    }

    /// Encrypts a value for each `:name` in the query, so that the server does not learn them.
    pub fn encrypt_parameters(
        &self,
        key: &EncryptionKey,
        values: &[(String, Cell)],
        to: &Destination,
        options: &Options,
    ) -> Result<Table> {
        let own = self.parameter_digits(values)?;
        let next_row = |digits: &mut Vec<u32>| {
            digits.extend(&own);
            Ok(())
        };
        encrypt_chunks(
            key,
            (&self.parameter_layout(), key.params().slots() as u64),
            next_row,
            to,
            options,
        )
    }

    /// Runs on a table of its schema, reading only the columns that it names. The result is saved if `to` is a file.
    pub fn run(
        &self,
        table: &Table,
        parameters: Option<&Table>,
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Response> {
        self.run_on(None, table, parameters, server, to, options)
    }

    /// The same on a cluster of [`Worker`](crate::slots::Worker)s, if there is one.
    #[doc(hidden)]
    pub fn run_on(
        &self,
        cluster: Option<&mut dyn Cluster>,
        table: &Table,
        parameters: Option<&Table>,
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Response> {
        let schema = Schema(self.schema.0.public());
        if Schema::of(table)? != schema {
            bail!(
                Value,
                "{} has another schema than the query was checked against",
                table.name
            );
        }
        self.check_parameters(parameters)?;
        add_up(
            ("the query", self.inner.aggregation()),
            (table, parameters),
            (server, cluster),
            (to, options),
            |sums| {
                let response = Response::new(&self.sql, schema, sums);
                to.path
                    .as_ref()
                    .map_or(Ok(()), |path| response.save(path))
                    .map(|()| response)
            },
        )
    }

    fn check_parameters(&self, given: Option<&Table>) -> Result<()> {
        let is_whole = |table: &Table| {
            table.chunks.len() == 1 && table.rows() == table.params().slots() as u64
        };
        match (given, self.inner.parameter_names().next()) {
            (None, Some(name)) => bail!(
                Value,
                "the query has the parameter :{name}; encrypt its parameters, and give them to the run"
            ),
            (Some(table), _) if table.layout != self.parameter_layout() || !is_whole(table) => {
                bail!(
                    Value,
                    "{} does not hold parameters for this very query and schema; encrypt them again",
                    table.name
                )
            }
            _ => Ok(()),
        }
    }

    /// The answer that encryption under the preset `slots` would give, by the same program in the clear.
    pub fn simulate(
        &self,
        data: &Data,
        parameters: &[(String, Cell)],
        options: &Options,
    ) -> Result<Answer> {
        let (stored, constants) = (self.schema.0.stored(), self.parameter_digits(parameters)?);
        let (mut rows, mut digits, mut count) = (data.encoded_rows(&self.schema.0)?, Vec::new(), 0);
        while let Some(numbers) = rows.next()? {
            push_digits(&mut digits, &stored, &numbers);
            options.check_memory("the clear rows", (size_of::<u32>() * digits.len()) as u64)?;
            count += 1;
        }
        rows.warn(options);

        let mut starts = vec![0];
        for column in stored.iter().chain(&self.inner.stored_parameters()) {
            starts.push(starts[starts.len() - 1] + column.parts());
        }
        let width = starts[stored.len()];
        let digit = |column: usize, part: usize, row: usize| match starts[column] + part {
            place if place < width => digits[row * width + place],
            place => constants[place - width],
        };
        let lowered = self
            .inner
            .aggregation()
            .lower(Params::preset("slots")?.modulus(), count as u64);
        let lowered = lowered.map_err(|cause| Error::new(ErrorKind::Limit, cause))?;
        self.inner
            .answer(&lowered.simulate(count, &digit), &self.schema.0)
            .map_err(refusal)
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Query({:?})", self.sql)
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/sql.md")]
struct Manual;
