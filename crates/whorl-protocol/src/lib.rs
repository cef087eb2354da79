//! What `whorl serve` and its clients say to one another: the JSON bodies of its routes, and the hash that names a key.
//!
//! There is no network code here, so it builds wherever a client does. docs/serving.md describes the routes.

#![warn(missing_docs)]

mod failure;
mod hash;

use serde::{Deserialize, Serialize};
use whorl::frontend::{bind_values, described_ports, error};
use whorl::{Ciphertexts, EncryptionKey, Port, Value};

pub use failure::{Code, Failure, FailureBody};
pub use hash::{KeyHash, KeyHasher};

/// A circuit that a server runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CircuitInfo {
    /// Its file's stem.
    pub name: String,
    /// The values that it takes, in order.
    #[serde(with = "described_ports")]
    pub inputs: Vec<Port>,
    /// The values that it gives, in order.
    #[serde(with = "described_ports")]
    pub outputs: Vec<Port>,
}

impl CircuitInfo {
    /// Encrypts values as a user typed them. Each goes to the input of its name, or else to the next that is left.
    pub fn encrypt_texts(
        &self,
        key: &EncryptionKey,
        texts: &[(Option<&str>, &str)],
    ) -> whorl::Result<Ciphertexts> {
        let names: Vec<_> = texts.iter().map(|&(name, _)| name).collect();
        let mut values = Vec::new();
        for (port, index) in self.inputs.iter().zip(bind_values(&self.inputs, &names)?) {
            let Some(index) = index else {
                // A clock that was left out.
                values.push(Value::from(0));
                continue;
            };
            let at_port = |cause: whorl::Error| {
                error(cause.kind(), format_args!("port {}: {cause}", port.name()))
            };
            values.push(port.ty().parse_value(texts[index].1).map_err(at_port)?);
        }
        key.encrypt_inputs(&self.inputs, &values)
    }
}

/// A server key that a server has stored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyInfo {
    /// Its name on the server.
    pub hash: KeyHash,
    /// The size of its file.
    pub bytes: u64,
    /// The identity that it shares with its secret key.
    pub key_id: String,
    /// The name of its parameters.
    pub params: String,
}

/// Where a job stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    /// It waits for its turn or for memory.
    Queued,
    /// It has started.
    Running,
    /// Its result can be fetched.
    Done,
    /// It ended with an error.
    Failed,
}

impl JobState {
    /// Whether the job has ended, well or badly.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
    }
}

/// One run of a circuit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobInfo {
    /// Random, in hexadecimal.
    pub id: String,
    /// The circuit's name.
    pub circuit: String,
    /// The key that it runs under.
    pub key: KeyHash,
    /// Where it stands.
    pub state: JobState,
    /// What `done` and `total` count, such as "bootstraps".
    pub stage: String,
    /// The steps of the stage that are finished.
    pub done: u64,
    /// All steps of the stage; 0 if that is not known.
    pub total: u64,
    /// The time that it would take with the server to itself, by the cost model.
    pub predicted_seconds: f64,
    /// The time from its acceptance until now, or until it ended.
    pub seconds: f64,
    /// Why it failed.
    pub error: Option<Failure>,
}

/// The body of `GET /v1/circuits`.
#[derive(Debug, Serialize, Deserialize)]
pub struct CircuitList {
    /// In the order of their names.
    pub circuits: Vec<CircuitInfo>,
}

/// The body of `GET /v1/keys`.
#[derive(Debug, Serialize, Deserialize)]
pub struct KeyList {
    /// In the order of their hashes.
    pub keys: Vec<KeyInfo>,
}

/// The body of `GET /v1/jobs`.
#[derive(Debug, Serialize, Deserialize)]
pub struct JobList {
    /// The oldest first.
    pub jobs: Vec<JobInfo>,
}
