//! Circuits: what to compute, for any parameter set.

mod loader;

use std::fmt;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use whorl_compile::{circuit as inner, restructure};

pub use self::loader::CircuitLoader;
use whorl_program::budget::Budget;

use crate::binding::bind_some_values;
use crate::bounds::Bounds;
use crate::error::{Error, ErrorKind, Result};
use crate::file::{self, Header, Kind, Reader, Replace, Stored, Writer};
use crate::identity::KeyId;
use crate::key::ServerKey;
use crate::notice::Notice;
use crate::options::Options;
use crate::parameter_set::Params;
use crate::port::Port;
use crate::program::{Program, full_budget};
use crate::value::Value;

/// A function from named input values to named output values. Clones are cheap.
///
/// ```
/// use whorl::{Circuit, Options, Params};
///
/// let nand = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = NAND(a, b)\n")?;
/// let program = nand.compile(&Params::default(), &Options::new())?;
/// assert_eq!(program.simulate(&[1.into(), 1.into()])?, [0.into()]);
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Clone)]
pub struct Circuit {
    inner: Arc<inner::Circuit>,
    inputs: Arc<[Port]>,
    outputs: Arc<[Port]>,
    from_netlist: bool,
    cycles: usize,
}

// A circuit never changes, so no panic can leave one half made. The compiler cannot see that through its operations.
impl std::panic::RefUnwindSafe for Circuit {}
impl std::panic::UnwindSafe for Circuit {}

impl Circuit {
    /// For the Python package; not part of the stable interface.
    #[doc(hidden)]
    pub fn new(circuit: inner::Circuit) -> Self {
        Self::wrap(circuit, false)
    }

    fn wrap(circuit: inner::Circuit, from_netlist: bool) -> Self {
        let [mut inputs, outputs]: [Vec<Port>; 2] =
            [circuit.inputs(), circuit.outputs()].map(|ports| {
                ports
                    .iter()
                    .map(|port| Port::of_circuit(port, from_netlist))
                    .collect()
            });
        if let Some(clock) = circuit.clock().and_then(|index| inputs.get_mut(index)) {
            clock.mark_as_clock();
        }
        Self {
            inner: Arc::new(circuit),
            inputs: inputs.into(),
            outputs: outputs.into(),
            from_netlist,
            cycles: 1,
        }
    }

    /// The same circuit, with this known of each output.
    pub(crate) fn with_output_bounds(self, bounds: Vec<Bounds>) -> Self {
        let outputs = self.outputs.iter().zip(bounds);
        let outputs = outputs.map(|(port, bounds)| port.clone().with_bounds(bounds));
        Self {
            outputs: outputs.collect(),
            ..self
        }
    }

    pub(crate) fn inner(&self) -> &inner::Circuit {
        &self.inner
    }

    /// Reads a netlist (Bristol, BLIF, bench, AIGER, Verilog or Yosys JSON) or a saved circuit. The format
    /// is told from the content.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::loader().load(path)
    }

    /// Like [`Self::load`], for the module or model called `top` in a netlist that holds several.
    pub fn load_module(path: impl AsRef<Path>, top: &str) -> Result<Self> {
        Self::loader().top(top).load(path)
    }

    /// Like [`Self::load`], for a file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::loader().parse(bytes)
    }

    /// Like [`Self::load`], for all that `source` holds.
    pub fn read_from(source: impl Read) -> Result<Self> {
        Self::loader().read_from(source)
    }

    /// The way to load a design of several files or with parameters, or to load without Yosys.
    pub fn loader() -> CircuitLoader {
        CircuitLoader::default()
    }

    /// What was doubtful in the netlist that it was read from, Yosys's warnings included.
    pub fn warnings(&self) -> Vec<Notice> {
        self.inner.warnings().iter().map(Notice::warning).collect()
    }

    /// Writes a file, atomically, that [`Self::load`] and the command line read.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        file::save(self, path.as_ref(), Replace::NoSecret)
    }

    /// The bytes that [`Self::save`] would write.
    pub fn to_bytes(&self) -> Vec<u8> {
        file::to_bytes(self)
    }

    /// Writes the bytes of [`Self::to_bytes`] to any sink.
    pub fn write_to(&self, sink: impl Write) -> Result<()> {
        file::write_to(self, sink)
    }

    /// The circuit that starts from the initial state, holds the inputs for `cycles` clock cycles, and gives
    /// the outputs of the last before its edge. The default is 1. It changes nothing without latches.
    #[must_use]
    pub fn with_cycles(self, cycles: usize) -> Self {
        Self { cycles, ..self }
    }

    /// The circuit without these inputs, whose values the server knows. Logic that depends on nothing else folds
    /// away, and its outputs are not encrypted.
    pub fn with_public<N: AsRef<str>>(
        &self,
        values: impl IntoIterator<Item = (N, Value)>,
    ) -> Result<Self> {
        let values: Vec<(N, Value)> = values.into_iter().collect();
        if values.is_empty() {
            return Ok(self.clone());
        }
        let names: Vec<_> = values.iter().map(|(name, _)| Some(name.as_ref())).collect();
        let mut bits = Vec::new();
        for (port, index) in self
            .inputs
            .iter()
            .zip(bind_some_values(&self.inputs, &names)?)
        {
            bits.push(index.map(|index| port.bits(&values[index].1)).transpose()?);
        }
        let folded = self.inner.with_public(&bits).map_err(refusal)?;
        Ok(Self {
            outputs: self.outputs.clone(),
            cycles: self.cycles,
            ..Self::wrap(folded, self.from_netlist)
        })
    }

    /// The cycles that [`Self::with_cycles`] set.
    pub fn cycles(&self) -> usize {
        self.cycles
    }

    /// The values that it takes, in order.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The values that it gives, in order.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The gates as the source counts them.
    pub fn gates(&self) -> usize {
        self.inner.gates()
    }

    /// The bits of state that last from one cycle to the next.
    pub fn latches(&self) -> usize {
        self.inner.latches()
    }

    /// Plans the bootstraps for these parameters, weighing their count against depth for the options' threads.
    pub fn compile(&self, params: &Params, options: &Options) -> Result<Program> {
        self.compile_under(params, full_budget(params), options)
    }

    /// The same for one server key. It saves planning twice if the key has no circuit bootstrap.
    pub fn compile_for(&self, server: &ServerKey, options: &Options) -> Result<Program> {
        self.compile_under(server.params(), server.budget(), options)
    }

    fn compile_under(&self, params: &Params, budget: Budget, options: &Options) -> Result<Program> {
        let threads = options.planning_threads();
        let planned = self.plan(&budget, threads, options)?;
        let program = Program::new(planned, params, self.inputs.clone(), self.outputs.clone());
        let circuit = self.clone();
        let by_gates = budget.without_controls();
        Ok(program.with_fallback(move |options| circuit.plan(&by_gates, threads, options)))
    }

    fn plan(
        &self,
        budget: &Budget,
        threads: usize,
        options: &Options,
    ) -> Result<whorl_program::program::Program> {
        self.check_memory(budget, threads, options)?;
        options.cancellable("planning", |cancel| {
            let planned = self
                .inner
                .compile_unless(cancel, budget, threads, self.cycles);
            planned.map_err(refusal)
        })
    }

    fn check_memory(&self, budget: &Budget, threads: usize, options: &Options) -> Result<()> {
        let mut bytes = self.inner.memory_to_compile(budget, threads, self.cycles);
        let limit = options.memory_bytes();
        if bytes > limit && self.latches() > 0 {
            let closer = self.inner.memory_when_unrolled(budget, self.cycles, limit);
            bytes = closer.unwrap_or(bytes);
        }
        options.check_memory("compiling the circuit", bytes)
    }

    /// The same circuit, which also keeps and saves its plan: [`Self::compile`] is then instant for these
    /// parameters and threads.
    pub fn precompiled(mut self, params: &Params, options: &Options) -> Result<Self> {
        let (budget, threads) = (full_budget(params), options.planning_threads());
        self.check_memory(&budget, threads, options)?;
        let circuit = Arc::make_mut(&mut self.inner);
        circuit
            .precompile(&budget, threads, self.cycles)
            .map_err(refusal)?;
        Ok(self)
    }
}

pub(crate) fn refusal(error: inner::Error) -> Error {
    let kind = match error {
        inner::Error::OverBudget(_) | inner::Error::OtherParameters(_) => ErrorKind::Params,
        inner::Error::TooManyCycles { .. } => ErrorKind::Limit,
        inner::Error::Cancelled(_) => ErrorKind::Cancelled,
        inner::Error::Damaged(_) | inner::Error::NewerFormat(_) => ErrorKind::File,
        _ => ErrorKind::Circuit,
    };
    Error::new(kind, error)
}

impl Stored for Circuit {
    const KIND: Kind = Kind::public("circuit", 1);

    fn header(&self) -> Header {
        let header = Header::new(Self::KIND, KeyId::NONE, &())
            .with("netlist", &self.from_netlist)
            .with("cycles", &self.cycles);
        let bounds: Vec<&Bounds> = self.outputs.iter().map(Port::bounds).collect();
        if bounds.iter().all(|bounds| bounds.is_default()) {
            return header;
        }
        header.with("bounds", &bounds)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.blob(&self.inner.to_bytes())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let circuit = inner::Circuit::from_bytes(&body.blob()?)
            .map_err(|error| refusal(error).at(body.name()))?;
        let from_netlist: bool = body.detail("netlist")?;
        // A saved netlist is restructured when it is planned again, but starts no other program.
        let circuit = circuit.with_rewriter(from_netlist.then_some(restructure::alternatives));
        let circuit = Self::wrap(circuit, from_netlist).with_cycles(body.detail("cycles")?);
        for port in circuit.inputs().iter().chain(circuit.outputs()) {
            port.ty().check().map_err(|error| body.damaged(error))?;
        }
        let Some(bounds) = body.detail::<Option<Vec<Bounds>>>("bounds")? else {
            return Ok(circuit);
        };
        let fits = |(port, bounds): (&Port, &Bounds)| port.ty().holds(port.ty(), bounds);
        let outputs = circuit.outputs();
        if bounds.len() != outputs.len() || !outputs.iter().zip(&bounds).all(fits) {
            return Err(body.damaged("its outputs' ranges do not fit their types"));
        }
        Ok(circuit.with_output_bounds(bounds))
    }
}

impl fmt::Debug for Circuit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Circuit({} -> {})",
            Port::list(self.inputs()),
            Port::list(self.outputs())
        )
    }
}
