//! Circuits and programs.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl::Speed;

use crate::call::{Options, released, stored_class, warn};
use crate::convert::{TypeTuple, port_tuples, value_text, values_from};
use crate::keys::Params;

stored_class!(Circuit(whorl::Circuit) {
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, top: Option<String>, cycles: Option<usize>, options: &Options) -> PyResult<Self> {
        let circuit = options.run_abandonable(py, move |_| {
            let circuit = match top {
                Some(top) => whorl::Circuit::load_module(path, &top)?,
                None => whorl::Circuit::load(path)?,
            };
            Ok(if let Some(cycles) = cycles { circuit.with_cycles(cycles) } else { circuit })
        })?;
        warn(py, circuit.warnings())?;
        Ok(Self(circuit))
    }

    fn inputs(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(self.0.inputs())
    }

    fn outputs(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(self.0.outputs())
    }

    fn compile(&self, py: Python<'_>, params: &Params, options: &Options) -> PyResult<Program> {
        let (circuit, params) = (self.0.clone(), params.0.clone());
        options.run_abandonable(py, move |options| circuit.compile(&params, options).map(Program))
    }
});

#[pyclass(frozen, module = "whorl._native")]
pub struct Program(pub whorl::Program);

#[pymethods]
impl Program {
    fn params(&self) -> Params {
        Params(self.0.params().clone())
    }

    fn stats(&self) -> (usize, usize, f64) {
        let stats = self.0.stats();
        (stats.bootstraps, stats.depth, stats.log2_failure)
    }

    fn seconds(&self, py: Python<'_>, options: &Options) -> PyResult<f64> {
        options.run(py, |options| {
            Ok(self
                .0
                .estimate_seconds(Speed::predicted(self.0.params()), options))
        })
    }

    fn simulate(&self, py: Python<'_>, values: Vec<String>) -> PyResult<Vec<String>> {
        released(py, || {
            Ok(self
                .0
                .simulate(&values_from(&values)?)?
                .iter()
                .map(value_text)
                .collect())
        })
    }
}
