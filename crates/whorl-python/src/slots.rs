//! `whorl._native.slots`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use whorl::slots::{self, Program};

use crate::bgv::{AnyKey, Params, SecretKey, ServerKey, SwitchKey};
use crate::call::{Options, key_class, released};
use crate::circuit::Circuit;
use crate::convert::{OrRaise, TypeTuple, port_tuples};
use crate::table::{Columns, Destination, Raised, Rows, fold_from, one_thread, with_cluster};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Folded>()?;
    module.add_class::<Table>()?;
    module.add_class::<Worker>()
}

#[pyclass(frozen, module = "whorl._native.slots")]
pub struct Table(pub slots::Table);

fn inner(tables: &[Py<Table>]) -> Vec<slots::Table> {
    tables.iter().map(|table| table.get().0.clone()).collect()
}

#[pymethods]
impl Table {
    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        released(py, || slots::Table::load(path).map(Self))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        released(py, || slots::Table::from_bytes(bytes).map(Self))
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
        let (key, raised) = (key.into(), Raised::default());
        let result = options.run(py, |options| {
            // A file's header says how many rows follow. Clear rows are far smaller than their ciphertexts.
            let rows = raised.rows(&batches).collect::<whorl::Result<Vec<_>>>()?;
            slots::Table::encrypt(&key, &columns.0, rows.into_iter().map(Ok), &to.0, options)
        });
        raised.or(result).map(Self)
    }

    #[staticmethod]
    fn run(
        py: Python<'_>,
        circuit: &Circuit,
        inputs: Vec<Py<Self>>,
        server: &ServerKey,
        remote: Option<Py<PyAny>>,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Self> {
        let inputs = inner(&inputs);
        with_cluster(py, remote, options, |cluster, options| {
            let program = Program::new(&circuit.0, server.0.params())?;
            slots::Table::run_on(cluster, &program, &inputs, &server.0, &to.0, options).map(Self)
        })
    }

    fn fold(
        &self,
        py: Python<'_>,
        how: String,
        server: &ServerKey,
        remote: Option<Py<PyAny>>,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Folded> {
        let fold = fold_from((how, None))?;
        with_cluster(py, remote, options, |cluster, options| {
            self.0
                .fold_on(cluster, &fold, &server.0, &to.0, options)
                .map(Folded)
        })
    }

    #[staticmethod]
    fn join(tables: Vec<Py<Self>>) -> PyResult<Self> {
        slots::Table::join_rows(&inner(&tables))
            .map(Self)
            .or_raise()
    }

    fn select(&self, names: Vec<String>) -> PyResult<Self> {
        self.0.select(&names).map(Self).or_raise()
    }

    fn switched(
        &self,
        py: Python<'_>,
        key: &SwitchKey,
        to: &Destination,
        options: &Options,
    ) -> PyResult<Self> {
        options.run(py, |options| {
            key.0.apply_table(&self.0, &to.0, options).map(Self)
        })
    }

    fn decrypt(&self, key: &SecretKey) -> PyResult<Rows> {
        self.0.decrypt(&key.0).map(Rows::new).or_raise()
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

    fn columns(&self) -> PyResult<Vec<(String, TypeTuple)>> {
        self.0.columns().map(port_tuples).or_raise()
    }

    fn key_id(&self) -> String {
        self.0.key_id().to_string()
    }

    fn params(&self) -> Params {
        Params(self.0.params().clone())
    }
}

key_class!(Folded(slots::Folded) {
    fn rows(&self) -> u64 {
        1
    }

    fn columns(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(self.0.columns())
    }

    fn decrypt(&self, py: Python<'_>, key: &SecretKey) -> PyResult<Rows> {
        released(py, || Ok(Rows::new([Ok(self.0.decrypt(&key.0)?)].into_iter())))
    }
});

/// A plan and its key, as a Dask worker holds them.
#[pyclass(frozen, module = "whorl._native.slots")]
struct Worker(slots::Worker);

#[pymethods]
impl Worker {
    #[new]
    fn new(py: Python<'_>, server: &ServerKey, plan: &[u8]) -> PyResult<Self> {
        released(py, || slots::Worker::new(&server.0, plan).map(Self))
    }

    fn run<'py>(&self, py: Python<'py>, chunk: &[u8]) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(
            py,
            &released(py, || self.0.run(chunk, &one_thread()))?,
        ))
    }
}
