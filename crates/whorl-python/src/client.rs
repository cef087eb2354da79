//! `whorl._native.client`: the Rust client.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl_client::{CircuitInfo, JobInfo, Settings};

use crate::call::{Options, released};
use crate::convert::{OrRaise, TypeTuple, port_tuples, values_from};
use crate::keys::{AnyKey, Ciphertexts, ServerKey};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Client>()?;
    module.add_class::<Circuit>()?;
    module.add_class::<Upload>()
}

/// The fields of `whorl.client.Status`.
type Status = (String, String, u64, u64, f64, f64, Option<String>);

fn status(job: JobInfo) -> Status {
    let state = format!("{:?}", job.state).to_lowercase();
    let error = job.error.map(|failure| failure.message);
    (
        state,
        job.stage,
        job.done,
        job.total,
        job.predicted_seconds,
        job.seconds,
        error,
    )
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Upload(whorl_client::Upload);

#[pymethods]
impl Upload {
    #[new]
    fn new(py: Python<'_>, key: &ServerKey) -> PyResult<Self> {
        released(py, || whorl_client::Upload::new(&key.0).map(Self))
    }
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Circuit(CircuitInfo);

#[pymethods]
impl Circuit {
    fn name(&self) -> &str {
        &self.0.name
    }

    /// Without the clock, which needs no value.
    fn inputs(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(&whorl::Port::needing_values(&self.0.inputs))
    }

    fn outputs(&self) -> Vec<(String, TypeTuple)> {
        port_tuples(&self.0.outputs)
    }

    fn encrypt(
        &self,
        py: Python<'_>,
        key: AnyKey<'_>,
        values: Vec<String>,
    ) -> PyResult<Ciphertexts> {
        let key = whorl::EncryptionKey::from(key);
        let ports = whorl::Port::needing_values(&self.0.inputs);
        released(py, || {
            key.encrypt_inputs(&ports, &values_from(&values)?)
                .map(Ciphertexts)
        })
    }
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Client(whorl_client::Client);

impl Client {
    /// Ctrl-C must work while a server is silent, so each request is made on a thread that can be left behind.
    fn ask<T: Send + 'static>(
        &self,
        py: Python<'_>,
        options: &Options,
        request: impl FnOnce(&whorl_client::Client, &whorl::Options) -> whorl::Result<T>
        + Send
        + 'static,
    ) -> PyResult<T> {
        let client = self.0.clone();
        options.run_abandonable(py, move |options| request(&client, options))
    }
}

fn unwrapped(inputs: &[PyRef<'_, Ciphertexts>]) -> Vec<whorl::Ciphertexts> {
    inputs.iter().map(|input| input.0.clone()).collect()
}

#[pymethods]
impl Client {
    #[new]
    fn new(
        url: &str,
        token: Option<&str>,
        ca: Option<PathBuf>,
        allow_http: bool,
    ) -> PyResult<Self> {
        let mut settings = Settings::default().allow_http(allow_http);
        if let Some(token) = token {
            settings = settings.token(token);
        }
        if let Some(path) = ca {
            settings = settings.ca(path);
        }
        whorl_client::Client::with_settings(url, settings)
            .map(Self)
            .or_raise()
    }

    fn circuits(&self, py: Python<'_>, options: &Options) -> PyResult<Vec<Circuit>> {
        let circuits = self.ask(py, options, |client, _| client.circuits())?;
        Ok(circuits.into_iter().map(Circuit).collect())
    }

    fn circuit(&self, py: Python<'_>, name: String, options: &Options) -> PyResult<Circuit> {
        self.ask(py, options, move |client, _| {
            client.circuit(&name).map(Circuit)
        })
    }

    fn run(
        &self,
        py: Python<'_>,
        name: String,
        inputs: Vec<PyRef<'_, Ciphertexts>>,
        key: &Upload,
        options: &Options,
    ) -> PyResult<Ciphertexts> {
        let (inputs, key) = (unwrapped(&inputs), key.0.clone());
        self.ask(py, options, move |client, options| {
            client.run(&name, &inputs, &key, options).map(Ciphertexts)
        })
    }

    fn submit(
        &self,
        py: Python<'_>,
        name: String,
        inputs: Vec<PyRef<'_, Ciphertexts>>,
        key: &Upload,
        options: &Options,
    ) -> PyResult<String> {
        let (inputs, key) = (unwrapped(&inputs), key.0.clone());
        self.ask(py, options, move |client, options| {
            Ok(client.submit(&name, &inputs, &key, options)?.id)
        })
    }

    fn status(&self, py: Python<'_>, id: String, options: &Options) -> PyResult<Status> {
        self.ask(py, options, move |client, _| client.job(&id).map(status))
    }

    fn wait(&self, py: Python<'_>, id: String, options: &Options) -> PyResult<Ciphertexts> {
        self.ask(py, options, move |client, options| {
            client.wait(&id, options).map(Ciphertexts)
        })
    }

    fn cancel(&self, py: Python<'_>, id: String, options: &Options) -> PyResult<()> {
        self.ask(py, options, move |client, _| client.cancel(&id))
    }

    fn upload(&self, py: Python<'_>, key: &Upload, options: &Options) -> PyResult<bool> {
        let key = key.0.clone();
        self.ask(py, options, move |client, options| {
            client.upload(&key, options)
        })
    }

    fn delete_key(&self, py: Python<'_>, key: &Upload, options: &Options) -> PyResult<()> {
        let hash = key.0.hash().clone();
        self.ask(py, options, move |client, _| client.delete_key(&hash))
    }
}
