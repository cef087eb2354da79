//! Sequential runs.

use pyo3::prelude::*;
use whorl::sequential::{self, OutputCycles};
use whorl::table::Destination;
use whorl::{Port, Value};

use crate::call::{Options, key_class};
use crate::circuit::Circuit;
use crate::convert::{value_text, values_from};
use crate::keys::{Ciphertexts, Params, ServerKey};
use crate::table::Table;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<State>()?;
    module.add_class::<Stimulus>()
}

key_class!(State(sequential::State) {
    fn cycles(&self) -> u64 {
        self.0.cycles()
    }
});

/// The cycles, the bootstraps, and the seconds of the evaluation.
type Cost = (u64, usize, f64);

/// The clear part of a stimulus. Values are texts, as everywhere between the two languages.
#[derive(FromPyObject)]
struct ClearInputs {
    held: Vec<(String, String)>,
    /// The inputs that `rows` give, by their place among the circuit's.
    columns: Vec<usize>,
    rows: Vec<Vec<String>>,
    public: Vec<String>,
    cycles: Option<u64>,
    outputs: Option<String>,
}

#[pyclass(frozen, module = "whorl._native.sequential")]
pub struct Stimulus {
    circuit: whorl::Circuit,
    clear: ClearInputs,
}

impl Stimulus {
    fn start(&self) -> whorl::Result<sequential::Stimulus> {
        let clear = &self.clear;
        let mut stimulus = sequential::Stimulus::new(&self.circuit).public(&clear.public);
        for (name, text) in &clear.held {
            stimulus = stimulus.hold(name, text.parse::<Value>()?);
        }
        if !clear.columns.is_empty() {
            let port = |&index: &usize| self.circuit.inputs().get(index).cloned();
            let columns: Vec<Port> = clear.columns.iter().filter_map(port).collect();
            let rows: Vec<_> = clear.rows.iter().map(|row| values_from(row)).collect();
            stimulus = stimulus.rows(&columns, rows);
        }
        if let Some(cycles) = clear.cycles {
            stimulus = stimulus.cycles(cycles);
        }
        if let Some(outputs) = &clear.outputs {
            stimulus = stimulus.outputs(outputs.parse::<OutputCycles>()?);
        }
        Ok(stimulus)
    }
}

#[pymethods]
impl Stimulus {
    #[new]
    fn new(circuit: &Circuit, clear: ClearInputs) -> Self {
        let circuit = circuit.0.clone();
        Self { circuit, clear }
    }

    fn simulate(
        &self,
        py: Python<'_>,
        params: &Params,
        options: &Options,
    ) -> PyResult<Vec<Vec<String>>> {
        options.run(py, |options| {
            let mut rows = Vec::new();
            for row in self.start()?.simulate(&params.0, options)? {
                rows.push(row?.iter().map(value_text).collect());
            }
            Ok(rows)
        })
    }

    #[expect(clippy::too_many_arguments, reason = "one for each of Python's")]
    fn run(
        &self,
        py: Python<'_>,
        server: &ServerKey,
        tables: Vec<Py<Table>>,
        held: Vec<Py<Ciphertexts>>,
        state: Option<&State>,
        keeps_state: bool,
        options: &Options,
    ) -> PyResult<(Table, Option<State>, Cost)> {
        options.run(py, |options| {
            let mut stimulus = self.start()?;
            for table in &tables {
                stimulus = stimulus.encrypted_rows(&table.get().0);
            }
            for values in &held {
                stimulus = stimulus.hold_encrypted(&values.get().0);
            }
            if let Some(state) = state {
                stimulus = stimulus.resume(&state.0);
            }
            if keeps_state {
                stimulus = stimulus.keep_state();
            }
            let mut run = stimulus.run(&server.0, options)?;
            let to = Destination::temporary();
            let outputs = whorl::table::Table::from_rows(&mut run, &server.0, &to, options)?;
            let cost = (run.cycles(), run.stats().bootstraps, run.seconds());
            let state = keeps_state.then(|| run.into_state()).transpose()?;
            Ok((Table(outputs), state.map(State), cost))
        })
    }
}
