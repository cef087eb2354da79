//! Circuits with registers, run for many cycles with a new input on each.
//!
//! A [`Stimulus`] says where each input comes from: a row for each cycle or one value that is held, and either
//! public or encrypted. It runs as an iterator over the cycles' outputs, so memory does not grow with them.
//!
//! ```
//! use whorl::sequential::Stimulus;
//! use whorl::{Circuit, Options, Params};
//!
//! let options = Options::new();
//! let toggle = b"INPUT(go)\nINPUT(a)\nOUTPUT(q)\nq = DFF(d)\nd = XOR(q, t)\nt = AND(go, a)\n";
//! let toggle = Circuit::from_bytes(toggle)?;
//! let (go, a) = toggle.inputs().split_at(1);
//! let (secret, server) = whorl::keygen(&Params::default(), &options)?;
//! let a = secret.encrypt_inputs(a, &[1.into()])?;
//!
//! // The server knows `go` on each cycle, and never learns `a`.
//! let rows = [1, 0, 1].map(|go| Ok(vec![go.into()]));
//! let stimulus = Stimulus::new(&toggle).rows(go, rows).public(["go"]).hold_encrypted(&a);
//! let mut run = stimulus.keep_state().run(&server, &options)?;
//! for expected in [0, 1, 1] {
//!     assert_eq!(secret.decrypt_all(&run.next().unwrap()?)?, [expected.into()]);
//! }
//!
//! // A later run goes on from the registers, which are a ciphertext too.
//! let later = Stimulus::new(&toggle).hold("go", 0).public(["go"]).hold_encrypted(&a);
//! let mut later = later.resume(&run.into_state()?).run(&server, &options)?;
//! assert_eq!(secret.decrypt_all(&later.next().unwrap()?)?, [0.into()]);
//! # Ok::<(), whorl::Error>(())
//! ```

mod cycles;
mod feed;
mod machines;
mod runner;
mod state;

use std::fmt;

pub use self::cycles::OutputCycles;
use self::feed::{ClearRows, Feed};
use self::machines::{Clear, Encrypted};
use self::runner::Runner;
pub use self::state::State;
use crate::ciphertext::Ciphertexts;
use crate::circuit::Circuit;
use crate::error::{Result, bail};
use crate::key::{EncryptionKey, ServerKey};
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;
use crate::program::{Speed, Stats};
use crate::table::Table;
use crate::value::Value;

/// A circuit with a source for each of its inputs. Mistakes are reported when it is run.
#[must_use]
pub struct Stimulus {
    circuit: Circuit,
    held: Vec<(String, Value)>,
    rows: Vec<ClearRows>,
    public: Vec<String>,
    held_encrypted: Vec<Ciphertexts>,
    tables: Vec<Table>,
    encrypting: Option<EncryptionKey>,
    cycles: Option<u64>,
    outputs: Option<OutputCycles>,
    state: Option<State>,
    keeps_state: bool,
}

impl Stimulus {
    /// No input has a source yet. A clock needs none.
    pub fn new(circuit: &Circuit) -> Self {
        Self {
            circuit: circuit.clone(),
            held: Vec::new(),
            rows: Vec::new(),
            public: Vec::new(),
            held_encrypted: Vec::new(),
            tables: Vec::new(),
            encrypting: None,
            cycles: None,
            outputs: None,
            state: None,
            keeps_state: false,
        }
    }

    /// Gives an input one clear value for all cycles.
    pub fn hold(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.held.push((name.into(), value.into()));
        self
    }

    /// Gives some inputs a row of clear values for each cycle, such as a [`Csv`](crate::table::Csv) holds.
    pub fn rows<R>(mut self, columns: &[Port], rows: R) -> Self
    where
        R: IntoIterator<Item = Result<Vec<Value>>>,
        R::IntoIter: ExactSizeIterator + Send + 'static,
    {
        self.rows.push(ClearRows {
            columns: columns.to_vec(),
            rows: Box::new(rows.into_iter()),
        });
        self
    }

    /// Lets the server know these inputs, whose values are given in the clear. Logic that depends on nothing else
    /// then costs nothing, and its outputs are not encrypted. Any other clear value stands for an encrypted one.
    pub fn public(mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = names.into_iter().map(|name| name.as_ref().to_owned());
        self.public.extend(names);
        self
    }

    /// Gives some inputs encrypted values for all cycles, matched to ports as [`ServerKey::run`] matches them.
    pub fn hold_encrypted(mut self, values: &Ciphertexts) -> Self {
        self.held_encrypted.push(values.clone());
        self
    }

    /// Gives some inputs an encrypted row for each cycle.
    pub fn encrypted_rows(mut self, table: &Table) -> Self {
        self.tables.push(table.clone());
        self
    }

    /// Lets [`Self::run`] encrypt the clear values that are not public, where one process plays both sides.
    pub fn encrypting(mut self, key: &EncryptionKey) -> Self {
        self.encrypting = Some(key.clone());
        self
    }

    /// Runs this many cycles. The default is the number of rows, or else [`Circuit::cycles`].
    pub fn cycles(mut self, cycles: u64) -> Self {
        self.cycles = Some(cycles);
        self
    }

    /// Takes the outputs of these cycles. The default is all of them if any input has rows, and else the last.
    pub fn outputs(mut self, cycles: OutputCycles) -> Self {
        self.outputs = Some(cycles);
        self
    }

    /// Starts from the registers that an earlier run kept, in place of their initial values.
    pub fn resume(mut self, state: &State) -> Self {
        self.state = Some(state.clone());
        self
    }

    /// Also computes the registers after the last cycle's edge, for [`Run::into_state`].
    pub fn keep_state(mut self) -> Self {
        self.keeps_state = true;
        self
    }

    /// Starts a run under encryption. The work is done as its outputs are taken.
    pub fn run(mut self, server: &ServerKey, options: &Options) -> Result<Run> {
        for values in &mut self.held_encrypted {
            *values = server.admit(values)?;
        }
        for table in &mut self.tables {
            *table = server.admit_table(table)?;
        }
        let machine = Encrypted::new(server, self.encrypting.take());
        let state = self.state.take();
        let feed = Feed::new(&mut self, false)?;
        machine.check(&feed)?;
        let mut runner = Runner::new(self, feed, machine, server.params(), options)?;
        if let Some(state) = state {
            state.check(&runner.circuit, server)?;
            runner.resume(state.registers(), state.wires(), state.cycles());
        }
        Ok(Run(runner))
    }

    /// Starts a run of the very programs that encryption would run, on clear values.
    pub fn simulate(self, params: &Params, options: &Options) -> Result<Simulation> {
        self.simulation(params, options, false).map(Simulation)
    }

    /// What a run would cost, and its seconds at this speed. Only the public inputs need values: any input
    /// without a source is taken to be encrypted anew for each cycle.
    pub fn estimate(
        self,
        params: &Params,
        speed: Speed,
        options: &Options,
    ) -> Result<(Stats, f64)> {
        let mut runner = self.simulation(params, options, true)?;
        runner.speed = Some(speed);
        runner.drain()?;
        Ok((runner.stats, runner.estimated_seconds))
    }

    fn simulation(
        mut self,
        params: &Params,
        options: &Options,
        fills_gaps: bool,
    ) -> Result<Runner<Clear>> {
        if !self.held_encrypted.is_empty() || !self.tables.is_empty() || self.state.is_some() {
            bail!(
                Value,
                "a simulation takes clear values, and neither ciphertexts nor a state"
            );
        }
        let feed = Feed::new(&mut self, fills_gaps)?;
        Runner::new(self, feed, Clear, params, options)
    }
}

/// A run under encryption: the outputs of each chosen cycle, taken before its clock edge. It ends after an error.
pub struct Run(Runner<Encrypted>);

impl Run {
    /// The number of cycles, whether their outputs are taken or not.
    pub fn cycles(&self) -> u64 {
        self.0.cycles
    }

    /// The cost of the cycles that have been run.
    pub fn stats(&self) -> Stats {
        self.0.stats
    }

    /// The time that their evaluation took, without planning and without preparing the key.
    pub fn seconds(&self) -> f64 {
        self.0.seconds
    }

    /// Runs the cycles that are left, dropping their outputs.
    pub fn finish(&mut self) -> Result<()> {
        self.0.drain()
    }

    /// The registers after the last cycle, which it runs to. It needs [`Stimulus::keep_state`].
    pub fn into_state(mut self) -> Result<State> {
        if !self.0.keeps_state {
            bail!(
                Value,
                "this run keeps no state; ask for that before it starts"
            );
        }
        self.0.drain()?;
        let runner = self.0;
        let identity = runner.machine.identity();
        let cycles = runner.earlier_cycles.saturating_add(runner.cycles);
        State::new(
            identity,
            &runner.circuit,
            runner.registers,
            runner.wires,
            cycles,
        )
    }
}

impl Iterator for Run {
    type Item = Result<Ciphertexts>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next_row().transpose()
    }
}

/// A run in the clear: one value for each output of each chosen cycle. It ends after an error.
pub struct Simulation(Runner<Clear>);

impl Simulation {
    /// The number of cycles, whether their outputs are taken or not.
    pub fn cycles(&self) -> u64 {
        self.0.cycles
    }

    /// What the cycles that have been run would cost under encryption.
    pub fn stats(&self) -> Stats {
        self.0.stats
    }

    /// The time that their evaluation took, without planning.
    pub fn seconds(&self) -> f64 {
        self.0.seconds
    }
}

impl Iterator for Simulation {
    type Item = Result<Vec<Value>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next_row().transpose()
    }
}

impl fmt::Debug for Stimulus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stimulus({:?})", self.circuit)
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Run({} cycles)", self.cycles())
    }
}

impl fmt::Debug for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Simulation({} cycles)", self.cycles())
    }
}
