//! `whorl._native.query`.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl::query::{self, Answer, Cell, Inference};

use crate::bgv::{AnyKey, Params, SecretKey, ServerKey};
use crate::call::{Options, key_class, released};
use crate::convert::{OrRaise, error};
use crate::slots::Table;
use crate::table::{Destination, csv_format, with_cluster};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Data>()?;
    module.add_class::<Query>()?;
    module.add_class::<Response>()?;
    module.add_class::<Schema>()
}

/// A cell crosses as a letter for its kind and its text, so that no digit is lost. NULL is `None`.
type Spelled = Option<(char, String)>;

fn cell_from(spelled: Spelled) -> PyResult<Cell> {
    let refused = |cause| error("Value", cause);
    Ok(match spelled {
        None => Cell::Null,
        Some(('b', text)) => Cell::Boolean(text == "true"),
        Some(('n', text)) => Cell::Number(text.parse().map_err(refused)?),
        Some(('d', text)) => Cell::Date(text.parse().map_err(refused)?),
        Some(('f', text)) => Cell::Float(text.parse()?),
        Some((_, text)) => Cell::Text(text),
    })
}

fn named_cells(values: Vec<(String, Spelled)>) -> PyResult<Vec<(String, Cell)>> {
    values
        .into_iter()
        .map(|(name, value)| Ok((name, cell_from(value)?)))
        .collect()
}

/// The columns' names, the rows, and both as CSV.
type SpelledAnswer = (Vec<String>, Vec<Vec<Spelled>>, String);

fn spelled_answer(answer: Answer) -> SpelledAnswer {
    let spelled = |cell: &Cell| {
        let kind = match cell {
            Cell::Null => return None,
            Cell::Boolean(_) => 'b',
            Cell::Number(_) => 'n',
            Cell::Date(_) => 'd',
            Cell::Float(_) => 'f',
            _ => 't',
        };
        Some((kind, cell.to_string()))
    };
    let rows = answer
        .rows
        .iter()
        .map(|row| row.iter().map(spelled).collect());
    (answer.names.clone(), rows.collect(), query::to_csv(&answer))
}

#[pyclass(frozen, module = "whorl._native.query")]
struct Data(query::Data);

#[pymethods]
impl Data {
    #[new]
    fn new(columns: Vec<(String, Vec<Spelled>)>) -> PyResult<Self> {
        let mut converted = Vec::new();
        for (name, cells) in columns {
            converted.push((
                name,
                cells.into_iter().map(cell_from).collect::<PyResult<_>>()?,
            ));
        }
        query::Data::from_columns(converted).map(Self).or_raise()
    }

    #[staticmethod]
    fn csv(
        py: Python<'_>,
        path: PathBuf,
        comma: Option<bool>,
        separator: Option<char>,
    ) -> PyResult<Self> {
        released(py, || {
            query::Data::csv(path, &csv_format(comma, separator)).map(Self)
        })
    }

    fn columns_in(&self, sql: &str) -> PyResult<Vec<String>> {
        query::Query::columns_in(sql, &self.0).or_raise()
    }

    fn infer(
        &self,
        py: Python<'_>,
        declared: Option<String>,
        columns: Option<Vec<String>>,
        withhold: bool,
        options: &Options,
    ) -> PyResult<Schema> {
        let mut inference = Inference::new().withhold(withhold);
        if let Some(json) = declared {
            inference = inference.declared(&json).or_raise()?;
        }
        if let Some(columns) = columns {
            inference = inference.columns(columns);
        }
        options.run(py, |options| inference.infer(&self.0, options).map(Schema))
    }

    fn encrypt(
        &self,
        py: Python<'_>,
        key: AnyKey<'_>,
        schema: &Schema,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Table> {
        let key = key.into();
        options.run(py, |options| {
            query::encrypt(&key, &self.0, &schema.0, &to.0, options).map(Table)
        })
    }
}

#[pyclass(frozen, module = "whorl._native.query")]
struct Schema(query::Schema);

#[pymethods]
impl Schema {
    #[new]
    fn new(json: &str) -> PyResult<Self> {
        query::Schema::from_json(json).map(Self).or_raise()
    }

    #[staticmethod]
    fn of(table: &Table) -> PyResult<Self> {
        query::Schema::of(&table.0).map(Self).or_raise()
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }
}

#[pyclass(frozen, module = "whorl._native.query")]
struct Query(query::Query);

#[pymethods]
impl Query {
    #[new]
    fn new(py: Python<'_>, sql: &str, schema: &Schema) -> PyResult<Self> {
        released(py, || query::Query::new(sql, &schema.0).map(Self))
    }

    fn encrypt_parameters(
        &self,
        py: Python<'_>,
        key: AnyKey<'_>,
        values: Vec<(String, Spelled)>,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Table> {
        let (key, values) = (key.into(), named_cells(values)?);
        options.run(py, |options| {
            self.0
                .encrypt_parameters(&key, &values, &to.0, options)
                .map(Table)
        })
    }

    fn run(
        &self,
        py: Python<'_>,
        tables: (Py<Table>, Option<Py<Table>>),
        server: &ServerKey,
        remote: Option<Py<PyAny>>,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Response> {
        let (table, parameters) = (
            &tables.0.get().0,
            tables.1.as_ref().map(|given| &given.get().0),
        );
        with_cluster(py, remote, options, |cluster, options| {
            self.0
                .run_on(cluster, table, parameters, &server.0, &to.0, options)
                .map(Response)
        })
    }

    fn simulate(
        &self,
        py: Python<'_>,
        data: &Data,
        values: Vec<(String, Spelled)>,
        options: &Options,
    ) -> PyResult<SpelledAnswer> {
        let values = named_cells(values)?;
        options.run(py, |options| {
            self.0
                .simulate(&data.0, &values, options)
                .map(spelled_answer)
        })
    }
}

key_class!(Response(query::Response) {
    fn sql(&self) -> &str {
        self.0.sql()
    }

    fn decrypt(&self, py: Python<'_>, key: &SecretKey, schema: Option<Py<Schema>>) -> PyResult<SpelledAnswer> {
        let schema = schema.as_ref().map(|schema| &schema.get().0);
        released(py, || self.0.decrypt(&key.0, schema).map(spelled_answer))
    }
});
