//! `whorl._native.ml`.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl::ml::{self, Label};

use crate::call::{Options, released, stored_class};
use crate::circuit::{Circuit, Program};
use crate::keys::{AnyKey, SecretKey};
use crate::table::{Destination, Table, csv_format};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lower, module)?)?;
    module.add_class::<ClientPart>()
}

#[pyfunction]
fn lower(py: Python<'_>, json: String, options: &Options) -> PyResult<(ClientPart, Circuit)> {
    let (client, server) =
        options.run_abandonable(py, move |_| whorl::frontend::lower_model(&json))?;
    Ok((ClientPart(client), Circuit(server)))
}

#[derive(IntoPyObject)]
enum AnyLabel {
    Truth(bool),
    Integer(i64),
    Number(f64),
    Text(String),
}

impl From<&Label> for AnyLabel {
    fn from(label: &Label) -> Self {
        match *label {
            Label::Truth(truth) => Self::Truth(truth),
            Label::Integer(integer) => Self::Integer(integer),
            Label::Number(number) => Self::Number(number),
            _ => Self::Text(label.to_string()),
        }
    }
}

type Rows = Vec<Vec<f64>>;
/// The class, the values and the probabilities of each row.
type Predictions = Vec<(Option<usize>, Vec<f64>, Vec<f64>)>;

fn tuples(predictions: Vec<ml::Prediction>) -> Predictions {
    let each = predictions.into_iter();
    each.map(|row| (row.class, row.values, row.probabilities))
        .collect()
}

stored_class!(ClientPart(ml::ClientPart) {
    fn features(&self) -> Vec<&str> {
        self.0.features()
    }

    fn has_feature_names(&self) -> bool {
        self.0.has_feature_names()
    }

    fn labels(&self) -> Vec<AnyLabel> {
        self.0.labels().iter().map(AnyLabel::from).collect()
    }

    fn has_probabilities(&self) -> bool {
        self.0.has_probabilities()
    }

    fn outputs(&self) -> usize {
        self.0.outputs().len()
    }

    fn bytes_each_way(&self, py: Python<'_>) -> PyResult<[usize; 2]> {
        released(py, || self.0.bytes_each_way())
    }

    fn check_server(&self, py: Python<'_>, server: &Circuit) -> PyResult<()> {
        released(py, || self.0.check_outputs("the server's part", server.0.outputs()))
    }

    fn read_csv(
        &self,
        py: Python<'_>,
        path: PathBuf,
        comma: Option<bool>,
        options: &Options,
    ) -> PyResult<Rows> {
        options.run(py, |options| self.0.read_csv(path, &csv_format(comma, None), options))
    }

    fn encrypt(&self, py: Python<'_>, key: AnyKey<'_>, rows: Rows, to: &Destination, options: &Options) -> PyResult<Table> {
        let key = key.into();
        options.run(py, |options| self.0.encrypt(&key, &rows, &to.0, options).map(Table))
    }

    fn decrypt(&self, py: Python<'_>, secret: &SecretKey, result: &Table) -> PyResult<Predictions> {
        released(py, || self.0.decrypt(&secret.0, &result.0).map(tuples))
    }

    fn simulate(&self, py: Python<'_>, program: &Program, rows: Rows, options: &Options) -> PyResult<Predictions> {
        options.run(py, |options| self.0.simulate(&program.0, &rows, options).map(tuples))
    }
});
