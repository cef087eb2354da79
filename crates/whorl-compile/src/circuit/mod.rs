//! A circuit with its ports, and its saved form.

mod planning;
mod saved;
mod stretch;

pub use self::planning::Rewriter;
pub use self::stretch::{Bit, Step, Stretch, Unrolling};
use crate::logic::{Logic, Signal};
use whorl_program::budget::Budget;
use whorl_program::cancel::Cancelled;
use whorl_program::port::Port;
use whorl_program::program::{OverBudget, Program};

/// The most AND and XOR nodes in a circuit, all its cycles together.
pub const MAX_NODES: usize = 1 << 24;

/// Why a circuit cannot be compiled or loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("{0}; choose parameters with more room, such as the `gate` preset")]
    OverBudget(#[from] OverBudget),
    #[error(
        "this circuit was lowered for other parameters: {0}; use those, or build it again for these"
    )]
    OtherParameters(OverBudget),
    #[error(transparent)]
    Cancelled(Cancelled),
    #[error(
        "a circuit in signed digits has no logic to fold, so it takes neither public inputs nor a stimulus; build it in two's complement"
    )]
    NotLogic,
    #[error("a circuit runs for at least 1 cycle")]
    NoCycles,
    #[error(
        "{cycles} cycles of this circuit come to more than {MAX_NODES} gates; run fewer, or name the cycles whose outputs you want, which runs them a stretch at a time"
    )]
    TooManyCycles { cycles: usize },
    #[error("the saved circuit is damaged ({0}); save it again from its source")]
    Damaged(&'static str),
    #[error("the circuit was saved in format {0}, which this release does not know; upgrade whorl")]
    NewerFormat(u64),
}

/// One bit of state. Its present value is an input of the logic, after the ports' bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Latch {
    pub next: Signal,
    pub initial: bool,
}

/// What a circuit computes.
#[derive(Clone, Debug)]
pub enum Body {
    /// Logic that any parameters can run.
    Logic {
        logic: Logic,
        outputs: Vec<Signal>,
        latches: Vec<Latch>,
    },
    /// A program that was lowered without passing through logic.
    Program(Program),
}

/// What a program was compiled for.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Target {
    budget: Budget,
    threads: usize,
    cycles: usize,
}

/// A function from named input values to named output values, for any parameter set.
#[derive(Clone, Debug)]
pub struct Circuit {
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    gates: usize,
    clock: Option<usize>,
    body: Body,
    compiled: Option<(Target, Program)>,
    /// From reading its netlist. They are not saved.
    warnings: Vec<String>,
    rewriter: Option<Rewriter>,
}

impl Circuit {
    /// A circuit without state. Panics unless the ports cover the logic's inputs and `output_bits`.
    pub fn from_logic(
        inputs: Vec<Port>,
        outputs: Vec<Port>,
        logic: Logic,
        output_bits: Vec<Signal>,
    ) -> Self {
        let gates = logic.gates_in_use(&output_bits);
        let body = Body::Logic {
            logic,
            outputs: output_bits,
            latches: Vec::new(),
        };
        Self::new(inputs, outputs, gates, body).expect("the ports cover the logic's bits")
    }

    /// A circuit whose gates are a program's lookups. Panics unless the ports cover its bits.
    pub fn from_program(inputs: Vec<Port>, outputs: Vec<Port>, program: Program) -> Self {
        let gates = program.lookups().len();
        Self::new(inputs, outputs, gates, Body::Program(program))
            .expect("the ports cover the program's bits")
    }

    /// `None` unless the ports name each of the body's input and output bits once.
    pub fn new(inputs: Vec<Port>, outputs: Vec<Port>, gates: usize, body: Body) -> Option<Self> {
        let (input_bits, output_bits) = match &body {
            Body::Logic {
                logic,
                outputs,
                latches,
            } => (logic.inputs().checked_sub(latches.len())?, outputs.len()),
            Body::Program(program) => (program.inputs(), program.outputs().len()),
        };
        let covered = Port::cover(&inputs, input_bits) && Port::cover(&outputs, output_bits);
        covered.then_some(Self {
            inputs,
            outputs,
            gates,
            clock: None,
            body,
            compiled: None,
            warnings: Vec::new(),
            rewriter: None,
        })
    }

    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// The gates as the source counts them.
    pub fn gates(&self) -> usize {
        self.gates
    }

    pub fn latches(&self) -> usize {
        match &self.body {
            Body::Logic { latches, .. } => latches.len(),
            Body::Program(_) => 0,
        }
    }

    /// The index of the input port that only clocks the latches. Its value is ignored.
    pub fn clock(&self) -> Option<usize> {
        self.clock
    }

    /// Notes that the input bit at `position` is a clock, if it is a port by itself.
    pub(crate) fn clocked_by(self, position: Option<u32>) -> Self {
        let clock = position.and_then(|position| {
            self.inputs
                .iter()
                .position(|port| port.positions == [position])
        });
        Self { clock, ..self }
    }

    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(crate) fn with_warnings(self, warnings: Vec<String>) -> Self {
        Self { warnings, ..self }
    }

    /// The same circuit, counting the two-input gates of its logic as its gates.
    pub(crate) fn counting_logic_gates(mut self) -> Self {
        if let Body::Logic {
            logic,
            outputs,
            latches,
        } = &self.body
        {
            let mut roots = outputs.clone();
            roots.extend(latches.iter().map(|latch| latch.next));
            self.gates = logic.gates_in_use(&roots);
        }
        self
    }

    pub fn body(&self) -> &Body {
        &self.body
    }
}
