//! From a circuit to a program: its cycles unrolled, and its forms handed to the planner.

use std::borrow::Cow;

use whorl_program::budget::Budget;
use whorl_program::cancel::Cancel;
use whorl_program::program::Program;

use super::{Body, Circuit, Error, Latch, MAX_NODES, Target};
use crate::logic::{Logic, Signal, Subcircuit};
use crate::{map, plan, slots};
use whorl_program::arithmetic::Arithmetic;

/// Gives other forms of some logic and its outputs, for the planner to compare with it.
pub type Rewriter = fn(&Logic, &[Signal]) -> Vec<(Logic, Vec<Signal>)>;

/// A node with its entry in the graph's hash table, as both grow.
const BYTES_PER_NODE: u64 = 64;
/// With so many threads to keep busy, a builder always prefers the shallower network.
const THREADS_FOR_LEAST_DEPTH: usize = 1 << 16;

/// Logic without state, and its outputs.
type Unrolled<'a> = (Cow<'a, Logic>, Vec<Signal>);

impl Circuit {
    /// The program that holds the inputs for `cycles` cycles and yields the last cycle's outputs.
    /// Its input and output `i` are the bits at the ports' position `i`, whatever the arguments.
    pub fn compile(
        &self,
        budget: &Budget,
        threads: usize,
        cycles: usize,
    ) -> Result<Program, Error> {
        self.compile_unless(Cancel::NEVER, budget, threads, cycles)
    }

    /// Like [`Self::compile`], but it can be cancelled.
    pub fn compile_unless(
        &self,
        cancel: Cancel,
        budget: &Budget,
        threads: usize,
        cycles: usize,
    ) -> Result<Program, Error> {
        let target = self.target(budget, threads, cycles)?;
        if let Some(program) = self.kept_for(target) {
            return Ok(program.clone());
        }
        self.lower(target, |logic, outputs| {
            let others = self.rewriter.map(|rewrite| rewrite(logic, outputs));
            let others = others.unwrap_or_default();
            let mut versions = vec![(logic, outputs)];
            versions.extend(others.iter().map(|(logic, outputs)| (logic, &outputs[..])));
            plan::plan(&versions, budget, target.threads, cancel).map_err(|error| match error {
                plan::Error::OverBudget(error) => Error::OverBudget(error),
                plan::Error::Cancelled(error) => Error::Cancelled(error),
            })
        })
    }

    /// Like [`Self::compile`], but with one bootstrap for each gate: the mapper's reference.
    pub fn compile_unmapped(&self, budget: &Budget, cycles: usize) -> Result<Program, Error> {
        self.lower(self.target(budget, 1, cycles)?, |logic, outputs| {
            Ok(map::gate_by_gate(logic, outputs, budget)?)
        })
    }

    /// The circuit as sums and products modulo `modulus`, for the slot engine. `None` if it is a program already.
    pub fn compile_for_slots(
        &self,
        modulus: u64,
        cycles: usize,
    ) -> Result<Option<Arithmetic>, Error> {
        let Body::Logic {
            logic,
            outputs,
            latches,
        } = &self.body
        else {
            return Ok(None);
        };
        let (logic, outputs) = unroll(logic, outputs, latches, cycles.max(1), usize::MAX)?;
        // Depth counts for everything here, so wide operations take their shallowest forms.
        let (logic, outputs) = logic.in_gates(&outputs, THREADS_FOR_LEAST_DEPTH);
        Ok(Some(slots::lower(&logic, &outputs, modulus)))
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
            let target = self.target(budget, threads, cycles)?;
            self.compiled = Some((target, self.compile(budget, threads, cycles)?));
        }
        Ok(())
    }

    /// About the most bytes that [`Self::compile`] takes with these arguments, if no cycle folds away.
    pub fn memory_to_compile(&self, budget: &Budget, threads: usize, cycles: usize) -> u64 {
        let (
            Ok(target),
            Body::Logic {
                logic,
                outputs,
                latches,
            },
        ) = (self.target(budget, threads, cycles), &self.body)
        else {
            return 0;
        };
        // More cycles than fit are refused before any memory is taken.
        if self.kept_for(target).is_some() || check_size(logic, latches, target.cycles).is_err() {
            return 0;
        }
        let mut roots = outputs.clone();
        roots.extend(latches.iter().map(|latch| latch.next));
        plan::memory_to_plan(logic, &roots, budget).saturating_mul(target.cycles as u64)
    }

    /// A closer figure for a circuit with state, much of which often folds away. It unrolls the
    /// cycles, and gives `None` if that alone would take more than `limit` bytes.
    pub fn memory_when_unrolled(&self, budget: &Budget, cycles: usize, limit: u64) -> Option<u64> {
        let Body::Logic {
            logic,
            outputs,
            latches,
        } = &self.body
        else {
            return None;
        };
        let max_nodes = usize::try_from(limit / BYTES_PER_NODE).unwrap_or(usize::MAX);
        let (logic, outputs) = unroll(logic, outputs, latches, cycles, max_nodes).ok()?;
        let graph_bytes = logic.nodes().len() as u64 * BYTES_PER_NODE;
        Some(graph_bytes.saturating_add(plan::memory_to_plan(&logic, &outputs, budget)))
    }

    /// The same circuit, whose plans also try what `rewriter` makes of its logic.
    pub fn with_rewriter(self, rewriter: Option<Rewriter>) -> Self {
        Self { rewriter, ..self }
    }

    fn kept_for(&self, target: Target) -> Option<&Program> {
        let (kept, program) = self.compiled.as_ref()?;
        (*kept == target && program.fits(&target.budget)).then_some(program)
    }

    fn target(&self, budget: &Budget, threads: usize, cycles: usize) -> Result<Target, Error> {
        if cycles == 0 {
            return Err(Error::NoCycles);
        }
        Ok(Target {
            budget: *budget,
            threads: threads.max(1),
            cycles: if self.latches() == 0 { 1 } else { cycles },
        })
    }

    fn lower(
        &self,
        target: Target,
        lowering: impl Fn(&Logic, &[Signal]) -> Result<Program, Error>,
    ) -> Result<Program, Error> {
        match &self.body {
            Body::Program(program) => {
                let adapted = program.adapted(&target.budget);
                adapted.map_err(Error::OtherParameters)
            }
            Body::Logic {
                logic,
                outputs,
                latches,
            } => {
                let (logic, outputs) = unroll(logic, outputs, latches, target.cycles, usize::MAX)?;
                lowering(&logic, &outputs)
            }
        }
    }
}

fn check_size(step: &Logic, latches: &[Latch], cycles: usize) -> Result<(), Error> {
    let each = step.nodes().len() - step.inputs() + latches.len();
    if cycles > 1 && each.saturating_mul(cycles) > MAX_NODES {
        return Err(Error::TooManyCycles { cycles });
    }
    Ok(())
}

/// The outputs of the last of `cycles` cycles with held inputs, in at most about `max_nodes` nodes.
fn unroll<'a>(
    step: &'a Logic,
    outputs: &[Signal],
    latches: &[Latch],
    cycles: usize,
    max_nodes: usize,
) -> Result<Unrolled<'a>, Error> {
    if latches.is_empty() {
        return Ok((Cow::Borrowed(step), outputs.to_vec()));
    }
    check_size(step, latches, cycles)?;
    let held = step.inputs() - latches.len();
    let (mut logic, mut inputs) = Logic::with_inputs(held);
    inputs.extend(latches.iter().map(|latch| Signal::constant(latch.initial)));
    let next: Vec<Signal> = latches.iter().map(|latch| latch.next).collect();
    let mut advance = Subcircuit::new(step, &next);
    for _ in 1..cycles {
        let state = advance.instantiate(&mut logic, &inputs);
        inputs[held..].copy_from_slice(&state);
        if logic.nodes().len() > max_nodes {
            return Err(Error::TooManyCycles { cycles });
        }
    }
    let outputs = Subcircuit::new(step, outputs).instantiate(&mut logic, &inputs);
    Ok((Cow::Owned(logic), outputs))
}
