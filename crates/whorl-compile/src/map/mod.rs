//! The mapper from logic to programs.
//!
//! [`choices`] finds, by truth table, the ways to obtain each node; [`cover`] picks among them;
//! [`emit`] counts the noise and places refreshes; [`polish`] removes the lookups that this leaves
//! to spare. [`ripple`] offers the same logic with cheaper adders.
//! Each takes time linear in the size of the logic, and none recurses on its depth.

mod bdd;
mod choices;
mod cover;
mod cuts;
mod emit;
mod finder;
mod plan;
mod polish;
mod quieten;
mod recipes;
mod reference;
mod ripple;
mod shape;

pub use reference::gate_by_gate;

use self::choices::Choices;
use self::cover::{Cover, Goal};
use crate::logic::{Logic, Signal};
use whorl_program::budget::Budget;
use whorl_program::program::{OverBudget, Program};

/// What one level of a program costs beyond its share of full batches, in batched bootstraps.
const LEVEL_COST: f64 = 0.9;

/// A program for `outputs` that keeps `budget` and takes little time on `threads` threads. It has
/// at most one lookup for each gate, or else is [`gate_by_gate`]'s.
pub fn map(
    logic: &Logic,
    outputs: &[Signal],
    budget: &Budget,
    threads: usize,
) -> Result<Program, OverBudget> {
    if !logic.calls().is_empty() {
        let (logic, outputs) = logic.in_gates(outputs, threads);
        return map(&logic, &outputs, budget, threads);
    }
    if budget.max_weight(budget.unit_bits.max(2)) < 2 {
        return gate_by_gate(logic, outputs, budget);
    }
    let gates = logic.gates_in_use(outputs);
    let mut race = Race {
        budget,
        threads: threads.max(1) as f64,
        gates,
        best: None,
    };
    let choices = Choices::new(logic, outputs, budget);
    race.enter_covers(&choices, logic.inputs());
    if let Some((logic, outputs)) = ripple::rippled(logic, &choices) {
        drop(choices);
        race.enter_covers(&Choices::new(&logic, &outputs, budget), logic.inputs());
    }
    race.best.map_or_else(
        || gate_by_gate(logic, outputs, budget),
        |(_, program)| Ok(program),
    )
}

/// The quickest program so far.
struct Race<'a> {
    budget: &'a Budget,
    threads: f64,
    /// No program may have more lookups than this.
    gates: usize,
    best: Option<(Time, Program)>,
}

impl Race<'_> {
    fn enter_covers(&mut self, choices: &Choices, inputs: usize) {
        let (mut time, mut products) = (
            self.enter(Cover::new(choices, Goal::Count, false), inputs),
            false,
        );
        // Products save lookups but add noise, and only a trial tells which weighs more.
        if let Some(cover) =
            Some(Cover::new(choices, Goal::Count, true)).filter(Cover::has_products)
        {
            let trial = self.enter(cover, inputs);
            if trial.total() < time.total() {
                (time, products) = (trial, true);
            }
        }
        if time.wait > time.work / 16.0 {
            self.enter(Cover::new(choices, Goal::Depth, products), inputs);
        }
    }

    fn enter(&mut self, cover: Cover, inputs: usize) -> Time {
        let mut plan = emit::emit(&cover, self.budget, inputs);
        drop(cover);
        polish::polish(&mut plan);
        // Merging equal lookups can double a weight that the plan took for two independent ones.
        let Ok(program) = plan.program(true).or_else(|_| plan.program(false)) else {
            return Time {
                work: f64::INFINITY,
                wait: 0.0,
            };
        };
        let count = program.lookups().len();
        let time = Time {
            work: count as f64 / self.threads,
            wait: program.depth() as f64 * LEVEL_COST,
        };
        if count <= self.gates
            && self
                .best
                .as_ref()
                .is_none_or(|(best, _)| time.total() < best.total())
        {
            self.best = Some((time, program));
        }
        time
    }
}

/// A program's running time, in batched bootstraps.
#[derive(Clone, Copy)]
struct Time {
    /// Each thread's share of the lookups.
    work: f64,
    /// What the depth adds, by leaving batches and threads unfilled.
    wait: f64,
}

impl Time {
    fn total(self) -> f64 {
        self.work + self.wait
    }
}
