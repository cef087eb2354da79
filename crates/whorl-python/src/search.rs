//! `whorl._native.search`.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use whorl::search::{self, Limits};

use crate::call::{Options, key_class, released, stored_class};
use crate::circuit::Circuit;
use crate::convert::{OrRaise, TypeTuple, port_tuples, value_text, values_from};
use crate::keys::{Ciphertexts, SecretKey, ServerKey};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(encrypted_size, module)?)?;
    module.add_class::<Params>()?;
    module.add_class::<SearchKey>()?;
    module.add_class::<SwitchKey>()?;
    module.add_class::<EncryptedText>()?;
    module.add_class::<EncryptedInputs>()?;
    module.add_class::<Answer>()?;
    module.add_class::<Matcher>()?;
    module.add_class::<Diagram>()
}

#[pyclass(frozen, module = "whorl._native.search")]
struct Params(search::Params);

#[pymethods]
impl Params {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn is_secure(&self) -> bool {
        self.0.is_secure()
    }
}

/// The text, the length to pad it to, and whether it is declared ASCII.
#[derive(FromPyObject)]
struct Text(String, Option<usize>, bool);

impl Text {
    fn get(&self) -> search::Text<'_> {
        let Self(content, padded_to, ascii) = self;
        let text = search::Text::new(content).ascii(*ascii);
        padded_to.map_or(text, |bytes| text.padded_to(bytes))
    }
}

/// The most states, the most in one layer, and the most bytes.
type LimitsTuple = (Option<usize>, Option<usize>, Option<u64>);

fn limits_from((states, width, bytes): LimitsTuple) -> Limits {
    let mut limits = Limits::new();
    if let Some(states) = states {
        limits = limits.max_states(states);
    }
    if let Some(width) = width {
        limits = limits.max_width(width);
    }
    if let Some(bytes) = bytes {
        limits = limits.within(&whorl::Options::new().memory_limit(bytes));
    }
    limits
}

#[pyfunction]
fn encrypted_size(text: Text) -> PyResult<u64> {
    text.get().encrypted_size().or_raise()
}

key_class!(SearchKey(search::SearchKey) {
    #[new]
    fn new() -> PyResult<Self> {
        search::SearchKey::generate().map(Self).or_raise()
    }

    #[staticmethod]
    fn from_seed(seed: [u8; 32]) -> Self {
        Self(search::SearchKey::from_seed(&seed))
    }

    fn replace(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.replace(path))
    }

    fn encrypt_text(&self, py: Python<'_>, text: Text, path: Option<PathBuf>, options: &Options) -> PyResult<EncryptedText> {
        let encrypted = options.run(py, |options| match path {
            None => self.0.encrypt_text(&text.get(), options),
            Some(path) => {
                self.0.encrypt_text_to_file(&text.get(), &path, options)?;
                search::EncryptedText::open(path)
            }
        });
        encrypted.map(EncryptedText)
    }

    fn encrypt_index(&self, py: Python<'_>, index: u64, bits: u32, options: &Options) -> PyResult<EncryptedInputs> {
        options.run(py, |options| self.0.encrypt_index(index, bits, options).map(EncryptedInputs))
    }

    fn encrypt_inputs(&self, py: Python<'_>, diagram: &Diagram, values: Vec<String>, options: &Options) -> PyResult<EncryptedInputs> {
        let ports = diagram.0.inputs();
        options.run(py, |options| self.0.encrypt_inputs(ports, &values_from(&values)?, options).map(EncryptedInputs))
    }

    fn decrypt(&self, py: Python<'_>, answer: &Answer) -> PyResult<Vec<String>> {
        released(py, || Ok(self.0.decrypt(&answer.0)?.iter().map(value_text).collect()))
    }

    fn switch_key(&self, py: Python<'_>, target: &SecretKey, options: &Options) -> PyResult<SwitchKey> {
        options.run(py, |options| self.0.switch_key(&target.0, options).map(SwitchKey))
    }
});

stored_class!(SwitchKey(search::SwitchKey) {
    fn convert(&self, py: Python<'_>, answer: &Answer, server: &ServerKey, options: &Options) -> PyResult<Ciphertexts> {
        options.run(py, |options| self.0.convert(&answer.0, &server.0, options).map(Ciphertexts))
    }
});

key_class!(EncryptedInputs(search::EncryptedInputs) {});

key_class!(Answer(search::Answer) {
    fn ports(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(self.0.ports())
    }

    fn cmux(&self) -> u64 {
        self.0.cmux()
    }

    fn public_bits(&self) -> usize {
        self.0.public_bits()
    }
});

#[pyclass(frozen, module = "whorl._native")]
struct EncryptedText(search::EncryptedText);

#[pymethods]
impl EncryptedText {
    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.save(path))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        released(py, || search::EncryptedText::open(path).map(Self))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &released(py, || self.0.to_bytes())?))
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        released(py, || search::EncryptedText::from_bytes(bytes).map(Self))
    }

    fn key_id(&self) -> String {
        self.0.key_id().to_string()
    }

    fn params(&self) -> Params {
        Params(self.0.params().clone())
    }

    fn padded_len(&self) -> usize {
        self.0.padded_len()
    }
}

#[pyclass(frozen, module = "whorl._native")]
struct Matcher(search::Matcher);

#[pymethods]
impl Matcher {
    #[staticmethod]
    fn from_patterns(py: Python<'_>, patterns: Vec<String>, limits: LimitsTuple) -> PyResult<Self> {
        released(py, || {
            search::Matcher::from_patterns(&patterns, &limits_from(limits)).map(Self)
        })
    }

    #[staticmethod]
    fn from_automaton(
        py: Python<'_>,
        transitions: Vec<Vec<usize>>,
        accepting: Vec<usize>,
        limits: LimitsTuple,
    ) -> PyResult<Self> {
        released(py, || {
            search::Matcher::from_automaton(&transitions, &accepting, &limits_from(limits))
                .map(Self)
        })
    }

    fn simulate(&self, py: Python<'_>, text: Text, options: &Options) -> PyResult<Vec<bool>> {
        let matcher = self.0.clone();
        options.run_abandonable(py, move |_| matcher.simulate(&text.get()))
    }

    fn cmux(&self, py: Python<'_>, text: Text, options: &Options) -> PyResult<u64> {
        let matcher = self.0.clone();
        options.run_abandonable(py, move |_| matcher.cmux(&text.get()))
    }

    fn run(&self, py: Python<'_>, text: &EncryptedText, options: &Options) -> PyResult<Answer> {
        options.run(py, |options| self.0.run(&text.0, options).map(Answer))
    }
}

#[pyclass(frozen, module = "whorl._native")]
struct Diagram(search::Diagram);

#[pymethods]
impl Diagram {
    #[staticmethod]
    fn from_table(
        py: Python<'_>,
        values: Vec<u64>,
        bits: u32,
        limits: LimitsTuple,
    ) -> PyResult<Self> {
        released(py, || {
            search::Diagram::from_table(&values, bits, &limits_from(limits)).map(Self)
        })
    }

    #[staticmethod]
    fn from_truth_table(
        py: Python<'_>,
        values: Vec<u64>,
        bits: u32,
        limits: LimitsTuple,
    ) -> PyResult<Self> {
        released(py, || {
            search::Diagram::from_truth_table(&values, bits, &limits_from(limits)).map(Self)
        })
    }

    #[staticmethod]
    fn from_circuit(py: Python<'_>, circuit: &Circuit, limits: LimitsTuple) -> PyResult<Self> {
        released(py, || {
            search::Diagram::from_circuit(&circuit.0, &limits_from(limits)).map(Self)
        })
    }

    #[staticmethod]
    fn from_automaton(
        py: Python<'_>,
        transitions: Vec<Vec<usize>>,
        accepting: Vec<usize>,
        letters: usize,
        limits: LimitsTuple,
    ) -> PyResult<Self> {
        released(py, || {
            search::Diagram::from_automaton(&transitions, &accepting, letters, &limits_from(limits))
                .map(Self)
        })
    }

    #[staticmethod]
    fn product_bit(py: Python<'_>, p: u32, limits: LimitsTuple) -> PyResult<Self> {
        released(py, || {
            search::Diagram::product_bit(p, &limits_from(limits)).map(Self)
        })
    }

    fn inputs(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(self.0.inputs())
    }

    fn outputs(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(self.0.outputs())
    }

    fn cmux(&self) -> u64 {
        self.0.cmux()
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

    fn run(&self, py: Python<'_>, inputs: &EncryptedInputs, options: &Options) -> PyResult<Answer> {
        options.run(py, |options| self.0.run(&inputs.0, options).map(Answer))
    }
}
