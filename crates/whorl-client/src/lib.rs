//! A client for `whorl serve`. It uploads the server key only when the server lacks it, and never sends a secret key.
//!
//! ```no_run
//! use whorl::{Options, SecretKey};
//! use whorl_client::{Client, Upload};
//!
//! let secret = SecretKey::load("keys/secret.key")?;
//! let key = Upload::open("keys/server.key")?;
//!
//! let client = Client::new("http://127.0.0.1:8750")?;
//! let sum = client.call("add8", &[20.into(), 22.into()], &secret, &key, &Options::new())?;
//! assert_eq!(sum, [42.into()]);
//! # Ok::<(), whorl::Error>(())
//! ```

#![warn(missing_docs)]

mod connection;
mod upload;

use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use whorl::frontend::{error, report};
use whorl::{Ciphertexts, ErrorKind, Options, Port, Result, SecretKey, Value};
pub use whorl_protocol::{CircuitInfo, JobInfo, JobState, KeyHash, KeyInfo};
use whorl_protocol::{CircuitList, Code, JobList, KeyList};

pub use connection::Settings;
use connection::{Answer, Connection, Refusal};
pub use upload::Upload;

/// How long the server holds each request for a job's progress, unless the job ends first.
const POLL_SECONDS: f64 = 0.25;
/// A job that [`Client::run`] started is cancelled this long after its client has vanished.
const ABANDON_SECONDS: u32 = 30;
/// A job outlives a lost connection, so its client asks this many more times.
const POLL_RETRIES: u32 = 3;
const PAUSE: Duration = Duration::from_millis(250);
/// How long a full queue is tried again.
const BUSY_PATIENCE: Duration = Duration::from_secs(10);
/// The server's stages. [`whorl::Progress`] can name only those that are known here.
const STAGES: [&str; 4] = [
    "queued",
    "loading the key",
    "preparing the key",
    "bootstraps",
];

/// One server. Clones share their connections, and many threads may use one at once.
#[derive(Clone, Debug)]
pub struct Client(Connection);

impl Client {
    /// A client for the server at `url`, with no token. Nothing is sent yet.
    pub fn new(url: &str) -> Result<Self> {
        Self::with_settings(url, Settings::default())
    }

    /// Like [`Self::new`], with a token or a certificate authority.
    pub fn with_settings(url: &str, settings: Settings) -> Result<Self> {
        Connection::new(url, settings).map(Self)
    }

    /// The circuits that the server runs.
    pub fn circuits(&self) -> Result<Vec<CircuitInfo>> {
        Ok(self.0.get("circuits")?.json::<CircuitList>()?.circuits)
    }

    /// The ports of one circuit.
    pub fn circuit(&self, name: &str) -> Result<CircuitInfo> {
        self.0.get(&path("circuits", name)?)?.json()
    }

    /// Encrypts one value for each input but the clock, runs the circuit on the server, and decrypts its outputs.
    pub fn call(
        &self,
        circuit: &str,
        values: &[Value],
        secret: &SecretKey,
        key: &Upload,
        options: &Options,
    ) -> Result<Vec<Value>> {
        let ports = Port::needing_values(&self.circuit(circuit)?.inputs);
        let inputs = secret.encrypt_inputs(&ports, values)?;
        secret.decrypt_all(&self.run(circuit, &[inputs], key, options)?)
    }

    /// Like [`whorl::ServerKey::run`], on the server. If the options' hook stops it, the server stops too.
    pub fn run(
        &self,
        circuit: &str,
        inputs: &[Ciphertexts],
        key: &Upload,
        options: &Options,
    ) -> Result<Ciphertexts> {
        let query = format!("&abandon_after={ABANDON_SECONDS}");
        let job = self.start(circuit, inputs, key, &query, options)?;
        let outputs = self.wait(&job.id, options);
        // If this fails, the server drops the job by itself.
        let _ = self.cancel(&job.id);
        outputs
    }

    /// Starts a job that goes on without this client. [`Self::wait`] fetches its result, in any process.
    pub fn submit(
        &self,
        circuit: &str,
        inputs: &[Ciphertexts],
        key: &Upload,
        options: &Options,
    ) -> Result<JobInfo> {
        self.start(circuit, inputs, key, "", options)
    }

    fn start(
        &self,
        circuit: &str,
        inputs: &[Ciphertexts],
        key: &Upload,
        query: &str,
        options: &Options,
    ) -> Result<JobInfo> {
        key.check(inputs)?;
        let route = format!(
            "{}/jobs?key={}{query}",
            path("circuits", circuit)?,
            key.hash()
        );
        let body: Vec<u8> = inputs.iter().flat_map(Ciphertexts::to_bytes).collect();
        let post = || while_busy(options, || self.0.post(&route, &body));
        match post() {
            Err(refusal) if refusal.is(Code::NoKey) => {
                self.send_key(key, options)?;
                post()?.json()
            }
            answer => answer?.json(),
        }
    }

    /// Where a job stands now.
    pub fn job(&self, id: &str) -> Result<JobInfo> {
        self.0.get(&path("jobs", id)?)?.json()
    }

    /// This token's jobs, the oldest first.
    pub fn jobs(&self) -> Result<Vec<JobInfo>> {
        Ok(self.0.get("jobs")?.json::<JobList>()?.jobs)
    }

    /// Waits for a job's result, and reports its progress to the options' hook. The job stays on the server.
    pub fn wait(&self, id: &str, options: &Options) -> Result<Ciphertexts> {
        let route = path("jobs", id)?;
        loop {
            let job: JobInfo = self.poll(&format!("{route}?wait={POLL_SECONDS}"))?.json()?;
            if let Some(failure) = job.error {
                return Err(failure.into());
            }
            let stage = STAGES.into_iter().find(|&stage| stage == job.stage);
            report(options, stage.unwrap_or("steps"), job.done, job.total)?;
            if job.state.is_over() {
                return Ciphertexts::from_bytes(&self.poll(&format!("{route}/result"))?.0);
            }
        }
    }

    fn poll(&self, route: &str) -> Result<Answer, Refusal> {
        for _ in 0..POLL_RETRIES {
            match self.0.get(route) {
                Err(Refusal::Here(_)) => std::thread::sleep(PAUSE),
                answer => return answer,
            }
        }
        self.0.get(route)
    }

    /// Stops a job if it is not over, and has the server forget it and its result.
    pub fn cancel(&self, id: &str) -> Result<()> {
        self.0.delete(&path("jobs", id)?)?;
        Ok(())
    }

    /// Makes sure that the server has the key, and tells whether it had to be sent. Runs do this by themselves.
    pub fn upload(&self, key: &Upload, options: &Options) -> Result<bool> {
        match self.0.get(&format!("keys/{}", key.hash())) {
            Ok(_) => Ok(false),
            Err(refusal) if refusal.is(Code::NoKey) => self.send_key(key, options).map(|()| true),
            Err(refusal) => Err(refusal.into()),
        }
    }

    fn send_key(&self, key: &Upload, options: &Options) -> Result<()> {
        let route = format!("keys/{}", key.hash());
        while_busy(options, || {
            let mut body = key.body(options)?;
            let answer = self.0.put(&route, body.size(), &mut body);
            body.finish()?;
            answer
        })?;
        Ok(())
    }

    /// The keys that this token has stored.
    pub fn keys(&self) -> Result<Vec<KeyInfo>> {
        Ok(self.0.get("keys")?.json::<KeyList>()?.keys)
    }

    /// Removes a key from the server.
    pub fn delete_key(&self, hash: &KeyHash) -> Result<()> {
        self.0.delete(&format!("keys/{hash}"))?;
        Ok(())
    }
}

/// The path of one member of a collection. Whatever its name holds, it stays one segment.
fn path(collection: &str, name: &str) -> Result<String> {
    if name.is_empty() {
        let message = format_args!("none of the server's {collection} has an empty name");
        return Err(error(ErrorKind::Value, message));
    }
    let segment = utf8_percent_encode(name, NON_ALPHANUMERIC);
    Ok(format!("{collection}/{segment}"))
}

/// Repeats a request that found a queue full. Such a request has had no effect.
fn while_busy(
    options: &Options,
    request: impl Fn() -> Result<Answer, Refusal>,
) -> Result<Answer, Refusal> {
    let start = Instant::now();
    loop {
        match request() {
            Err(refusal) if refusal.is(Code::Busy) && start.elapsed() < BUSY_PATIENCE => {
                report(options, "the server is busy", 0, 0)?;
                std::thread::sleep(2 * PAUSE);
            }
            answer => return answer,
        }
    }
}
