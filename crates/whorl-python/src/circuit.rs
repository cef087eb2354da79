//! Circuits and programs.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl::Speed;

use crate::call::{Options, released, stored_class, warn};
use crate::convert::{TypeTuple, port_tuples, value_text, values_from};
use crate::keys::Params;

/// `whorl._netlist._Settings`.
#[derive(FromPyObject)]
struct Settings {
    top: Option<String>,
    cycles: Option<usize>,
    sources: Vec<PathBuf>,
    includes: Vec<PathBuf>,
    parameters: Vec<(String, String)>,
    defines: Vec<(String, String)>,
    yosys: bool,
}

impl Settings {
    fn load(&self, path: PathBuf) -> whorl::Result<whorl::Circuit> {
        let mut loader = whorl::Circuit::loader().yosys(self.yosys);
        if let Some(top) = &self.top {
            loader = loader.top(top);
        }
        for source in &self.sources {
            loader = loader.source(source);
        }
        for folder in &self.includes {
            loader = loader.include(folder);
        }
        for (name, value) in &self.parameters {
            loader = loader.parameter(name, value);
        }
        for (name, body) in &self.defines {
            loader = loader.define(name, body);
        }
        let circuit = loader.load(path)?;
        Ok(match self.cycles {
            Some(cycles) => circuit.with_cycles(cycles),
            None => circuit,
        })
    }
}

stored_class!(Circuit(whorl::Circuit) {
    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf, settings: Settings, options: &Options) -> PyResult<Self> {
        let circuit = options.run_abandonable(py, move |_| settings.load(path))?;
        warn(py, circuit.warnings())?;
        Ok(Self(circuit))
    }

    fn with_public(&self, py: Python<'_>, values: Vec<(String, String)>) -> PyResult<Self> {
        let (names, texts): (Vec<_>, Vec<_>) = values.into_iter().unzip();
        released(py, || self.0.with_public(names.iter().zip(values_from(&texts)?)).map(Self))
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
