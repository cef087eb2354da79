//! `whorl._native.party`. A step gives a new `Party` and leaves the old one as it was, so nothing needs a lock.

use std::path::PathBuf;

use pyo3::prelude::*;
use whorl::party;

use crate::call::{Options, released, stored_class};
use crate::convert::{OrRaise, value_text};
use crate::keys::{Ciphertexts, Params, PublicKey, SecretKey, ServerKey};
use crate::table::Table;

type Names = Option<Vec<String>>;
type Messages<'py> = Vec<PyRef<'py, Message>>;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(preset_for, module)?)?;
    module.add_function(wrap_pyfunction!(aggregate, module)?)?;
    module.add_function(wrap_pyfunction!(combine, module)?)?;
    module.add_class::<ResultRows>()?;
    module.add_class::<Setup>()?;
    module.add_class::<Message>()?;
    module.add_class::<Party>()?;
    module.add_class::<Group>()
}

#[pyfunction]
fn preset_for(py: Python<'_>, parties: usize) -> PyResult<Params> {
    released(py, || party::preset_for(parties).map(Params))
}

#[pyfunction]
fn aggregate(py: Python<'_>, messages: Messages<'_>, options: &Options) -> PyResult<ServerKey> {
    let messages = unwrapped(&messages);
    options.run(py, |options| {
        party::aggregate(&messages, options).map(ServerKey)
    })
}

#[pyfunction]
fn combine(
    py: Python<'_>,
    result: &ResultRows,
    shares: Messages<'_>,
    key: Option<&SecretKey>,
) -> PyResult<Vec<Vec<String>>> {
    let shares = unwrapped(&shares);
    released(py, || {
        let (_, rows) = party::combine_rows(&result.0, &shares, key.map(|key| &key.0))?;
        Ok(texts(&rows))
    })
}

fn texts(rows: &[Vec<whorl::Value>]) -> Vec<Vec<String>> {
    rows.iter()
        .map(|row| row.iter().map(value_text).collect())
        .collect()
}

#[pyclass(frozen, module = "whorl._native")]
struct ResultRows(party::ResultRows);

#[pymethods]
impl ResultRows {
    #[staticmethod]
    fn of_values(values: &Ciphertexts) -> Self {
        Self((&values.0).into())
    }

    #[staticmethod]
    fn of_table(table: &Table) -> Self {
        Self((&table.0).into())
    }

    fn select(&self, start: u64, stop: u64) -> PyResult<Self> {
        self.0.select(start..stop).map(Self).or_raise()
    }

    fn fingerprint(&self, py: Python<'_>) -> PyResult<String> {
        released(py, || self.0.fingerprint())
    }
}

#[pyclass(frozen, module = "whorl._native")]
struct Setup(party::Setup);

#[pymethods]
impl Setup {
    #[new]
    fn new(params: &Params, parties: Vec<String>, dynamic: bool) -> PyResult<Self> {
        let make = if dynamic {
            party::Setup::dynamic
        } else {
            party::Setup::fixed
        };
        make(
            &params.0,
            &parties.iter().map(String::as_str).collect::<Vec<_>>(),
        )
        .map(Self)
        .or_raise()
    }

    fn sizes(&self) -> (u64, u64, u64, u64) {
        let sizes = self.0.sizes();
        (
            sizes.key_share,
            sizes.server_key,
            sizes.server_memory,
            sizes.opening_per_bit,
        )
    }
}

stored_class!(Message(party::Message) {
    fn sender(&self) -> &str {
        self.0.sender()
    }

    fn round(&self) -> &str {
        self.0.round()
    }
});

stored_class!(Party(party::Party) {
    #[new]
    fn new(py: Python<'_>, setup: &Setup, name: &str, options: &Options) -> PyResult<Self> {
        options.run(py, |options| party::Party::new(&setup.0, name, options).map(Self))
    }

    #[staticmethod]
    fn join_late(py: Python<'_>, name: &str, group: &Message, options: &Options) -> PyResult<(Self, Message)> {
        let (party, message) = options.run(py, |options| party::Party::join_late(name, &group.0, options))?;
        Ok((Self(party), Message(message)))
    }

    fn replace(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        released(py, || self.0.replace(path))
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn own_key(&self) -> SecretKey {
        SecretKey(self.0.own_key())
    }

    fn hello(&self) -> PyResult<Message> {
        self.0.hello().map(Message).or_raise()
    }

    fn commit(&self, py: Python<'_>, messages: Messages<'_>, options: &Options) -> PyResult<(Self, Message)> {
        self.step(py, &messages, options, |party, messages, _| party.commit(messages))
    }

    fn reveal(&self, py: Python<'_>, messages: Messages<'_>, options: &Options) -> PyResult<(Self, Message)> {
        self.step(py, &messages, options, |party, messages, _| party.reveal(messages))
    }

    fn contribute(&self, py: Python<'_>, messages: Messages<'_>, options: &Options) -> PyResult<(Self, Message)> {
        self.step(py, &messages, options, party::Party::contribute)
    }

    fn public_key(&self, py: Python<'_>, members: Names) -> PyResult<PublicKey> {
        released(py, || self.0.public_key(borrowed(&members).as_deref()).map(PublicKey))
    }

    fn open(&self, py: Python<'_>, result: &ResultRows, members: Names, options: &Options) -> PyResult<Message> {
        options.run(py, |options| self.0.open_rows(&result.0, borrowed(&members).as_deref(), options).map(Message))
    }

    fn open_to(&self, py: Python<'_>, result: &ResultRows, members: Names, path: PathBuf, options: &Options) -> PyResult<()> {
        options.run(py, |options| self.0.open_to(&result.0, borrowed(&members).as_deref(), path, options))
    }

    fn share_from(
        &self,
        py: Python<'_>,
        result: &ResultRows,
        openings: Vec<PathBuf>,
        recipient: Option<&PublicKey>,
        options: &Options,
    ) -> PyResult<Message> {
        let recipient = recipient.map(|key| &key.0);
        options.run(py, |options| self.0.share_from(&result.0, &openings, recipient, options).map(Message))
    }

    fn share(
        &self,
        py: Python<'_>,
        result: &ResultRows,
        openings: Messages<'_>,
        recipient: Option<&PublicKey>,
        options: &Options,
    ) -> PyResult<Message> {
        let (openings, recipient) = (unwrapped(&openings), recipient.map(|key| &key.0));
        options.run(py, |options| self.0.share_rows(&result.0, &openings, recipient, options).map(Message))
    }
});

impl Party {
    fn step(
        &self,
        py: Python<'_>,
        messages: &Messages<'_>,
        options: &Options,
        step: fn(
            &mut party::Party,
            &[party::Message],
            &whorl::Options,
        ) -> whorl::Result<party::Message>,
    ) -> PyResult<(Self, Message)> {
        let (mut party, messages) = (self.0.clone(), unwrapped(messages));
        let message = options.run(py, |options| step(&mut party, &messages, options))?;
        Ok((Self(party), Message(message)))
    }
}

#[pyclass(frozen, module = "whorl._native")]
struct Group(party::Group);

#[pymethods]
impl Group {
    #[new]
    fn new(py: Python<'_>, params: &Params, parties: usize, options: &Options) -> PyResult<Self> {
        options.run(py, |options| {
            party::Group::generate(&params.0, parties, options).map(Self)
        })
    }

    fn server_key(&self) -> ServerKey {
        ServerKey(self.0.server_key().clone())
    }

    fn public_key(&self) -> PublicKey {
        PublicKey(self.0.public_key().clone())
    }

    fn decrypt(
        &self,
        py: Python<'_>,
        result: &ResultRows,
        options: &Options,
    ) -> PyResult<Vec<Vec<String>>> {
        options.run(py, |options| {
            Ok(texts(&self.0.decrypt_rows(&result.0, options)?))
        })
    }
}

fn unwrapped(messages: &Messages<'_>) -> Vec<party::Message> {
    messages.iter().map(|message| message.0.clone()).collect()
}

fn borrowed(names: &Names) -> Option<Vec<&str>> {
    names
        .as_ref()
        .map(|names| names.iter().map(String::as_str).collect())
}
