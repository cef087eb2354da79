//! `whorl._native.table`.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;
use whorl::table::{self, CsvFormat, DecimalMark, Fold, cluster};
use whorl::{EncryptionKey, Port, Value};

use crate::call::{Options, released};
use crate::circuit::{Circuit, Program};
use crate::convert::{OrRaise, TypeTuple, port_tuples, type_from, value_text, values_from};
use crate::keys::{AnyKey, Ciphertexts, Params, SecretKey, ServerKey};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(threads_for_each_row, module)?)?;
    module.add("DECIMAL_MARK_NEEDED", DecimalMark::NEEDED)?;
    module.add_class::<Columns>()?;
    module.add_class::<Destination>()?;
    module.add_class::<Rows>()?;
    module.add_class::<EncryptedRows>()?;
    module.add_class::<Table>()?;
    module.add_class::<Worker>()
}

#[pyfunction]
fn threads_for_each_row(py: Python<'_>, rows: u64, options: &Options) -> PyResult<usize> {
    options.run(py, |options| Ok(table::threads_for_each_row(rows, options)))
}

/// `comma` says whether that is the decimal mark, if it is known.
pub fn csv_format(comma: Option<bool>, separator: Option<char>) -> CsvFormat {
    let mark = comma.map(|comma| match comma {
        true => DecimalMark::Comma,
        false => DecimalMark::Point,
    });
    CsvFormat::new().decimal(mark).separator(separator)
}

/// The first exception that Python code raised under a native call, to be raised in place of its result.
#[derive(Default)]
pub struct Raised(Mutex<Option<PyErr>>);

impl Raised {
    fn call<T>(&self, call: impl FnOnce(Python<'_>) -> PyResult<T>) -> whorl::Result<T> {
        Python::attach(call).map_err(|raised| {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .get_or_insert(raised);
            cluster::failure("Python raised an exception")
        })
    }

    /// The rows of `batches`, which gives a list of them at each call, and an empty one at the end.
    pub fn rows(&self, batches: &Py<PyAny>) -> impl Iterator<Item = whorl::Result<Vec<Value>>> {
        let next_batch = || match self.call(|py| batches.call0(py)?.extract::<Vec<Vec<String>>>(py))
        {
            Ok(batch) if batch.is_empty() => None,
            Ok(batch) => Some(batch.iter().map(|row| values_from(row)).collect()),
            Err(error) => Some(vec![Err(error)]),
        };
        std::iter::from_fn(next_batch).flatten()
    }

    pub fn or<T>(self, result: PyResult<T>) -> PyResult<T> {
        self.0
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
            .map_or(result, Err)
    }
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Columns(pub Vec<Port>);

#[pymethods]
impl Columns {
    #[new]
    fn new(columns: Vec<(String, TypeTuple)>) -> PyResult<Self> {
        let port = |(name, ty): &(String, TypeTuple)| Port::new(name, type_from(*ty));
        let ports: whorl::Result<_> = columns.iter().map(port).collect();
        ports.map(Self).or_raise()
    }

    #[staticmethod]
    fn of(circuit: &Circuit) -> Self {
        Self(Port::needing_values(circuit.0.inputs()))
    }

    fn ports(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(&self.0)
    }

    fn csv_header(&self) -> String {
        table::csv_header(&self.0)
    }

    fn only(&self, places: Vec<usize>) -> Self {
        Self(
            places
                .into_iter()
                .filter_map(|place| self.0.get(place).cloned())
                .collect(),
        )
    }

    fn read_csv(
        &self,
        py: Python<'_>,
        path: PathBuf,
        comma: Option<bool>,
        separator: Option<char>,
        paired: bool,
        options: &Options,
    ) -> PyResult<Rows> {
        let format = csv_format(comma, separator).paired(paired);
        let csv = options.run(py, |options| match path.to_str() {
            Some("-") => format.read(std::io::stdin(), "standard input", &self.0, options),
            _ => format.open(&path, &self.0, options),
        });
        csv.map(Rows::new)
    }
}

/// Clear rows, which Python takes a batch at a time.
#[pyclass(frozen, module = "whorl._native")]
pub struct Rows(Mutex<Box<dyn Iterator<Item = whorl::Result<Vec<Value>>> + Send>>);

impl Rows {
    pub fn new(rows: impl Iterator<Item = whorl::Result<Vec<Value>>> + Send + 'static) -> Self {
        Self(Mutex::new(Box::new(rows)))
    }

    fn batch(&self, count: usize) -> whorl::Result<Vec<Vec<Value>>> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .by_ref()
            .take(count)
            .collect()
    }
}

#[pymethods]
impl Rows {
    fn take(&self, py: Python<'_>, count: usize) -> PyResult<Vec<Vec<String>>> {
        released(py, || {
            Ok(self
                .batch(count)?
                .iter()
                .map(|row| row.iter().map(value_text).collect())
                .collect())
        })
    }

    fn take_csv(&self, py: Python<'_>, of: &Columns, count: usize) -> PyResult<String> {
        released(py, || {
            Ok(self
                .batch(count)?
                .iter()
                .map(|row| whorl::frontend::csv_row_of(&of.0, row))
                .collect())
        })
    }
}

#[pyclass(frozen, module = "whorl._native")]
struct EncryptedRows(Mutex<Box<dyn Iterator<Item = whorl::Result<whorl::Ciphertexts>> + Send>>);

#[pymethods]
impl EncryptedRows {
    fn next(&self, py: Python<'_>) -> PyResult<Option<Ciphertexts>> {
        let row = released(py, || {
            self.0
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .next()
                .transpose()
        });
        Ok(row?.map(Ciphertexts))
    }
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Destination(pub table::Destination);

#[pymethods]
impl Destination {
    #[new]
    fn new(
        out: Option<PathBuf>,
        checkpoint: Option<PathBuf>,
        milliseconds: u64,
        shrunk: bool,
    ) -> Self {
        let mut to = out.map_or_else(table::Destination::temporary, table::Destination::file);
        if let Some(directory) = checkpoint {
            to = to.checkpoint(directory);
        }
        let interval = Duration::from_millis(milliseconds);
        Self(to.checkpoint_every(interval).shrunk(shrunk))
    }
}

/// Runs `work` with a `whorl._dask.Cluster`, if there is one, and raises what that raises.
pub fn with_cluster<T: Send>(
    py: Python<'_>,
    remote: Option<Py<PyAny>>,
    options: &Options,
    work: impl FnOnce(Option<&mut dyn cluster::Cluster>, &whorl::Options) -> whorl::Result<T> + Send,
) -> PyResult<T> {
    let raised = Raised::default();
    let result = options.run(py, |options| match &remote {
        Some(remote) => work(Some(&mut Remote(remote, &raised)), options),
        None => work(None, options),
    });
    raised.or(result)
}

/// A `whorl._dask.Cluster`.
struct Remote<'a>(&'a Py<PyAny>, &'a Raised);

impl cluster::Cluster for Remote<'_> {
    fn start(&mut self, circuit: &[u8]) -> whorl::Result<()> {
        self.1.call(|py| {
            self.0
                .call_method1(py, "start", (PyBytes::new(py, circuit),))
                .map(drop)
        })
    }

    fn threads(&mut self) -> whorl::Result<u64> {
        self.1
            .call(|py| self.0.call_method0(py, "threads")?.extract(py))
    }

    fn submit(&mut self, chunk: &[u8]) -> whorl::Result<()> {
        self.1.call(|py| {
            self.0
                .call_method1(py, "submit", (PyBytes::new(py, chunk),))
                .map(drop)
        })
    }

    fn oldest(&mut self) -> whorl::Result<Option<Vec<u8>>> {
        self.1.call(|py| {
            let result: Option<PyBackedBytes> = self.0.call_method0(py, "oldest")?.extract(py)?;
            Ok(result.map(|bytes| bytes.to_vec()))
        })
    }
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Table(pub table::Table);

/// `how` is a built-in fold's name, or a circuit under the name "in order" or "associative".
pub fn fold_from(how: (String, Option<Py<Circuit>>)) -> PyResult<Fold> {
    let fold = match (how.0.as_str(), how.1.map(|circuit| circuit.get().0.clone())) {
        ("associative", Some(circuit)) => Fold::Associative(circuit),
        (_, Some(circuit)) => Fold::InOrder(circuit),
        ("sum", None) => Fold::Sum,
        ("count", None) => Fold::Count,
        ("min", None) => Fold::Min,
        ("max", None) => Fold::Max,
        (name, None) => {
            let cure = r#"give "sum", "count", "min", "max" or a circuit"#;
            return Err(crate::convert::error(
                "Value",
                format_args!("no fold is called {name:?}: {cure}"),
            ));
        }
    };
    Ok(fold)
}

fn inner(tables: &[Py<Table>]) -> Vec<table::Table> {
    tables.iter().map(|table| table.get().0.clone()).collect()
}

#[pymethods]
impl Table {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        released(py, || table::Table::load(path).map(Self))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        released(py, || table::Table::from_bytes(bytes).map(Self))
    }

    #[staticmethod]
    fn repeating(values: &Ciphertexts) -> Self {
        Self((&values.0).into())
    }

    #[staticmethod]
    fn encrypt(
        py: Python<'_>,
        key: AnyKey<'_>,
        columns: &Columns,
        batches: Py<PyAny>,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Self> {
        let key: EncryptionKey = key.into();
        let raised = Raised::default();
        let result = options.run(py, |options| {
            table::Table::encrypt(&key, &columns.0, raised.rows(&batches), &to.0, options)
        });
        raised.or(result).map(Self)
    }

    /// The outputs of a program, in the clear, for rows that have no value for a clock.
    #[staticmethod]
    fn simulate_row(py: Python<'_>, program: &Program, row: Vec<String>) -> PyResult<Vec<String>> {
        released(py, || {
            let inputs = Port::with_idle_clocks(program.0.inputs(), values_from(&row)?);
            Ok(program
                .0
                .simulate(&inputs)?
                .iter()
                .map(value_text)
                .collect())
        })
    }

    #[staticmethod]
    fn run(
        py: Python<'_>,
        program: &Program,
        inputs: Vec<Py<Self>>,
        server: &ServerKey,
        remote: Option<Py<PyAny>>,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Self> {
        let inputs = inner(&inputs);
        with_cluster(py, remote, options, |remote, options| match remote {
            Some(remote) => cluster::run(remote, &program.0, &inputs, &server.0, &to.0, options),
            None => table::Table::run(&program.0, &inputs, &server.0, &to.0, options),
        })
        .map(Self)
    }

    fn fold(
        &self,
        py: Python<'_>,
        how: (String, Option<Py<Circuit>>),
        server: &ServerKey,
        remote: Option<Py<PyAny>>,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Self> {
        let fold = fold_from(how)?;
        with_cluster(py, remote, options, |remote, options| match remote {
            Some(remote) => cluster::fold(remote, &self.0, &fold, &server.0, &to.0, options),
            None => self.0.fold(&fold, &server.0, &to.0, options),
        })
        .map(Self)
    }

    #[staticmethod]
    fn join(py: Python<'_>, tables: Vec<Py<Self>>, by_rows: bool) -> PyResult<Self> {
        let join = if by_rows {
            table::Table::join_rows
        } else {
            table::Table::join_columns
        };
        released(py, || join(&inner(&tables)).map(Self))
    }

    fn select(&self, py: Python<'_>, names: Vec<String>) -> PyResult<Self> {
        released(py, || self.0.select(&names).map(Self))
    }

    fn slice(&self, py: Python<'_>, start: u64, stop: u64) -> PyResult<Self> {
        released(py, || self.0.slice(start..stop).map(Self))
    }

    fn rename(&self, names: Vec<(String, String)>) -> PyResult<Self> {
        self.0.rename(&names).map(Self).or_raise()
    }

    fn shrink(
        &self,
        py: Python<'_>,
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Self> {
        options.run(py, |options| {
            self.0.shrink(&server.0, &to.0, options).map(Self)
        })
    }

    fn decrypt(&self, key: &SecretKey) -> PyResult<Rows> {
        self.0.decrypt(&key.0).map(Rows::new).or_raise()
    }

    fn iter(&self) -> EncryptedRows {
        EncryptedRows(Mutex::new(Box::new(self.0.iter())))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.save(path))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &released(py, || self.0.to_bytes())?))
    }

    fn rows(&self) -> u64 {
        self.0.rows()
    }

    fn columns(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(self.0.columns())
    }

    fn key_id(&self) -> String {
        self.0.key_id().to_string()
    }

    fn params(&self) -> Params {
        Params(self.0.params().clone())
    }
}

/// A program and its key, as a Dask worker holds them. Each of its threads runs chunks of its own.
#[pyclass(frozen, module = "whorl._native")]
struct Worker(whorl::ServerKey, whorl::Program);

#[pymethods]
impl Worker {
    #[new]
    fn new(py: Python<'_>, server: &ServerKey, circuit: &[u8]) -> PyResult<Self> {
        released(py, || {
            server.0.prepare(&one_thread())?;
            let program =
                whorl::Circuit::from_bytes(circuit)?.compile(server.0.params(), &one_thread())?;
            Ok(Self(server.0.clone(), program))
        })
    }

    fn run<'py>(&self, py: Python<'py>, chunk: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(
            py,
            &released(py, || {
                cluster::run_chunk(&self.1, chunk, &self.0, &one_thread())
            })?,
        ))
    }
}

/// Dask, not whorl, keeps a worker's memory limit.
pub fn one_thread() -> whorl::Options {
    whorl::Options::new().threads(1).memory_limit(u64::MAX)
}
