//! A circuit with its ports, and its saved form.

mod saved;

use crate::logic::{Logic, Signal, Subcircuit};
use crate::map;
use whorl_program::budget::Budget;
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
    #[error("a circuit runs for at least 1 cycle")]
    NoCycles,
    #[error(
        "{cycles} cycles of this circuit come to more than {MAX_NODES} gates; run fewer cycles"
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

    /// The program that holds the inputs for `cycles` cycles and yields the last cycle's outputs.
    /// Its input and output `i` are the bits at the ports' position `i`, whatever the arguments.
    pub fn compile(
        &self,
        budget: &Budget,
        threads: usize,
        cycles: usize,
    ) -> Result<Program, Error> {
        let target = self.target(budget, threads, cycles)?;
        if let Some((_, program)) = self
            .compiled
            .as_ref()
            .filter(|(t, p)| *t == target && p.fits(budget))
        {
            return Ok(program.clone());
        }
        self.lower(target, |logic, outputs| {
            map::map(logic, outputs, budget, target.threads)
        })
    }

    /// About the most bytes that [`Self::compile`] takes with these arguments.
    pub fn memory_to_compile(&self, budget: &Budget, threads: usize, cycles: usize) -> u64 {
        let is_kept =
            |(kept, _): &(Target, Program)| Ok(*kept) == self.target(budget, threads, cycles);
        match &self.body {
            Body::Logic { logic, latches, .. } if !self.compiled.as_ref().is_some_and(is_kept) => {
                let nodes =
                    logic
                        .nodes()
                        .len()
                        .saturating_mul(if latches.is_empty() { 1 } else { cycles });
                // More cycles than fit are refused before any memory is taken.
                let nodes = if nodes > MAX_NODES && cycles > 1 {
                    0
                } else {
                    nodes
                };
                nodes as u64 * if budget.unit_bits <= 2 { 800 } else { 1900 }
            }
            _ => 0,
        }
    }

    /// Like [`Self::compile`], but with one bootstrap for each gate: the mapper's reference.
    pub fn compile_unmapped(&self, budget: &Budget, cycles: usize) -> Result<Program, Error> {
        self.lower(self.target(budget, 1, cycles)?, |logic, outputs| {
            map::gate_by_gate(logic, outputs, budget)
        })
    }

    /// Keeps the program for these arguments, here and in the saved form, so that
    /// [`Self::compile`] need not find it again.
    pub fn precompile(
        &mut self,
        budget: &Budget,
        threads: usize,
        cycles: usize,
    ) -> Result<(), Error> {
        if let Body::Logic { .. } = self.body {
            self.compiled = Some((
                self.target(budget, threads, cycles)?,
                self.compile(budget, threads, cycles)?,
            ));
        }
        Ok(())
    }

    fn target(&self, budget: &Budget, threads: usize, cycles: usize) -> Result<Target, Error> {
        if cycles == 0 {
            return Err(Error::NoCycles);
        }
        let cycles = if self.latches() == 0 { 1 } else { cycles };
        Ok(Target {
            budget: *budget,
            threads: threads.max(1),
            cycles,
        })
    }

    fn lower(
        &self,
        target: Target,
        lowering: impl Fn(&Logic, &[Signal]) -> Result<Program, OverBudget>,
    ) -> Result<Program, Error> {
        match &self.body {
            Body::Program(program) => program
                .adapted(&target.budget)
                .map_err(Error::OtherParameters),
            Body::Logic {
                logic,
                outputs,
                latches,
            } if latches.is_empty() => Ok(lowering(logic, outputs)?),
            Body::Logic {
                logic,
                outputs,
                latches,
            } => {
                let (logic, outputs) = unroll(logic, outputs, latches, target.cycles)?;
                Ok(lowering(&logic, &outputs)?)
            }
        }
    }
}

fn unroll(
    step: &Logic,
    outputs: &[Signal],
    latches: &[Latch],
    cycles: usize,
) -> Result<(Logic, Vec<Signal>), Error> {
    if (step.nodes().len() - step.inputs() + latches.len()).saturating_mul(cycles) > MAX_NODES {
        return Err(Error::TooManyCycles { cycles });
    }
    let mut logic = Logic::default();
    let held = step.inputs() - latches.len();
    let mut inputs: Vec<Signal> = (0..held).map(|_| logic.input()).collect();
    inputs.extend(
        latches
            .iter()
            .map(|latch| Signal::FALSE.inverted_if(latch.initial)),
    );
    let next: Vec<Signal> = latches.iter().map(|latch| latch.next).collect();
    let mut advance = Subcircuit::new(step, &next);
    for _ in 1..cycles {
        let state = advance.instantiate(&mut logic, &inputs);
        inputs[held..].copy_from_slice(&state);
    }
    let outputs = Subcircuit::new(step, outputs).instantiate(&mut logic, &inputs);
    Ok((logic, outputs))
}
