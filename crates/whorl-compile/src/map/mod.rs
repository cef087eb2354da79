//! The mapper, from logic to sums and lookups.
//!
//! A weighted sum of encrypted bits is nearly free, and a lookup of it costs a bootstrap. The mapper's
//! job is to leave as much as it can to the sums, within the noise that a lookup forgives.
//!
//! # A worked example
//!
//! Take a full adder, written as five gates: `p = a ⊕ b`, `sum = p ⊕ c` and `carry = a·b ⊕ p·c`. Gate by
//! gate that is five bootstraps. The inputs arrive at 1/4: a set bit is a quarter of the torus.
//!
//! 1. [`finder`] lists each node's *cuts*: small sets of earlier nodes that decide it. Over the cut
//!    {a, b, c}, the truth table of `carry` is a majority and that of `sum` is an XOR, however they were
//!    written.
//! 2. [`shape`] asks whether a truth table is one table of one weighted sum. The majority has the *shape*
//!    `table(a/4 + b/4 + c/4)`, with the table 0, 0, 1, 1. So that lookup becomes a choice for `carry`.
//! 3. A node's bit can be wanted in several *forms*, by its *encoding*: at 1/2, where XOR is addition; at
//!    1/4, which a 2-bit table reads; at the unit of a wider table, if there is one; and *fresh*, as an
//!    output must be. A *recipe* gives one form as a weighted sum of *items*: forms of other nodes, and at
//!    most one lookup. [`recipes`] writes them into the [`choices`]:
//!
//!    | Form | Recipe | New lookups | Squared weight |
//!    |---|---|---|---|
//!    | `carry`, any | the majority's lookup | 1 | 1 |
//!    | `sum` at 1/2 | 2a + 2b + 2c | 0 | 12 |
//!    | `sum` at 1/4 | a + b + c − 2·(the majority's lookup) | 0, if `carry` is used | 7 |
//!    | `sum`, fresh | a 1-bit lookup of 2a + 2b + 2c | 1 | 1 |
//!
//! 4. [`cover`] picks one recipe for each form in use, to make the lookups fewest. Inside a multiplier the
//!    adder is then one bootstrap, and `p` and the two products are never computed.
//! 5. [`emit`] writes the picks into a [`draft`] and counts noise: a sum's variance is its *squared weight*,
//!    Σ weight², times a wire's. A gate may take about 16, so the next adder can read two such sums but not
//!    three. One is then *refreshed*, by a 1-bit lookup that repeats it. [`quieten`] tries to avoid that.
//! 6. [`polish`] removes the lookups that turn out to be spare, and [`assemble`] builds the program.
//!
//! [`ripple`] offers the same logic with cheaper adders, and the quickest of a few covers wins. A wide
//! operation that is left in the logic is done by CMux: the mapper supplies its operands, as free sums
//! where it can, and reads its outputs like inputs.
//!
//! Each step takes time linear in the size of the logic, and none recurses on its depth.

mod assemble;
mod choices;
mod cover;
mod cuts;
mod draft;
mod emit;
mod finder;
mod polish;
mod quieten;
mod recipes;
mod reference;
mod ripple;
mod shape;

pub use reference::gate_by_gate;

use self::choices::Choices;
use self::cover::{Cover, CoverGoal};
use crate::logic::{Logic, Signal};
use whorl_program::budget::Budget;
use whorl_program::cancel::{Cancel, Cancelled};
use whorl_program::program::{OverBudget, Program};

/// A cover for depth gains only a part of the time that depth costs. It is tried where that time is at
/// least this share of the work.
const NOTABLE_WAIT: f64 = 1.0 / 16.0;

/// Why logic has no program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    OverBudget(#[from] OverBudget),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// A program of lookups alone for `outputs`, that keeps `budget` and takes little time on `threads`
/// threads. It has at most one lookup for each gate, or else is [`gate_by_gate`]'s.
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
    let mapper = Mapper {
        budget,
        threads,
        cancel: Cancel::NEVER,
    };
    match mapper.map(logic, outputs) {
        Ok(mapping) => Ok(mapping.program),
        Err(Error::OverBudget(refusal)) => Err(refusal),
        Err(Error::Cancelled(_)) => unreachable!("nothing can cancel it"),
    }
}

/// What logic is mapped for.
#[derive(Clone, Copy)]
pub(crate) struct Mapper<'a> {
    pub budget: &'a Budget,
    pub threads: usize,
    pub cancel: Cancel<'a>,
}

pub(crate) struct Mapping {
    pub program: Program,
    /// On the mapper's threads, in g.
    pub time: f64,
    /// For each node of the logic, the lookups that were made for it in the plainest cover.
    pub lookups_by_node: Vec<u8>,
}

impl Mapper<'_> {
    /// The quickest program that it finds, with every wide operation done by CMux.
    pub fn map(&self, logic: &Logic, outputs: &[Signal]) -> Result<Mapping, Error> {
        let has_calls = !logic.calls().is_empty();
        let mut covers = CoverTrials {
            mapper: *self,
            inputs: logic.inputs(),
            max_lookups: if has_calls {
                usize::MAX
            } else {
                logic.gates_in_use(outputs)
            },
            best: None,
            refusal: None,
            lookups_by_node: Vec::new(),
        };
        // The mapper relies on a gate's taking two fresh wires.
        if self.budget.max_weight(self.budget.unit_bits.max(2)) >= 2 {
            let choices = finder::find_choices(logic, outputs, self.budget, self.cancel)?;
            covers.try_covers(&choices)?;
            if let Some((logic, outputs)) = ripple::rippled(logic, &choices) {
                drop(choices);
                let choices = finder::find_choices(&logic, &outputs, self.budget, self.cancel)?;
                covers.try_covers(&choices)?;
            }
        }
        let (time, program) = match (covers.best, covers.refusal) {
            (Some(best), _) => best,
            (None, Some(refusal)) if has_calls => return Err(refusal.into()),
            (None, _) => {
                let program = gate_by_gate(logic, outputs, self.budget)?;
                (self.time(&program), program)
            }
        };
        covers.lookups_by_node.resize(logic.nodes().len(), 0);
        Ok(Mapping {
            program,
            time,
            lookups_by_node: covers.lookups_by_node,
        })
    }

    pub fn time(&self, program: &Program) -> f64 {
        program.time(self.budget, self.threads.max(1))
    }
}

/// The covers that have been tried, and the quickest program of them.
struct CoverTrials<'a> {
    mapper: Mapper<'a>,
    inputs: usize,
    max_lookups: usize,
    best: Option<(f64, Program)>,
    refusal: Option<OverBudget>,
    /// Of the first cover.
    lookups_by_node: Vec<u8>,
}

/// How one cover's program fared. One that the builder refuses takes for ever.
#[derive(Clone, Copy)]
struct CoverOutcome {
    time: f64,
    is_deep: bool,
}

impl CoverTrials<'_> {
    fn try_covers(&mut self, choices: &Choices) -> Result<(), Cancelled> {
        let cancel = self.mapper.cancel;
        let mut outcome = self.try_cover(Cover::new(choices, CoverGoal::Count, false, cancel)?)?;
        // Products save lookups but add noise, and only a trial tells which weighs more.
        let mut with_products = false;
        let cover = Cover::new(choices, CoverGoal::Count, true, cancel)?;
        if cover.has_products() {
            let trial = self.try_cover(cover)?;
            if trial.time < outcome.time {
                outcome = trial;
                with_products = true;
            }
        }
        if outcome.is_deep {
            self.try_cover(Cover::new(
                choices,
                CoverGoal::Depth,
                with_products,
                cancel,
            )?)?;
        }
        Ok(())
    }

    fn try_cover(&mut self, cover: Cover) -> Result<CoverOutcome, Cancelled> {
        let Mapper { budget, cancel, .. } = self.mapper;
        let nodes = cover.choices.nodes();
        let mut draft = emit::emit(&cover, budget, self.inputs, cancel)?;
        drop(cover);
        polish::polish(&mut draft, cancel)?;
        if self.lookups_by_node.is_empty() {
            self.lookups_by_node = vec![0; nodes];
            for lookup in (0..draft.wires.len()).filter_map(|wire| draft.lookup(wire)) {
                let count = &mut self.lookups_by_node[lookup.node];
                *count = count.saturating_add(1);
            }
        }
        let program = match assemble::assemble(&draft, cancel) {
            Ok(program) => program,
            Err(Error::Cancelled(cancelled)) => return Err(cancelled),
            Err(Error::OverBudget(refusal)) => {
                self.refusal = Some(refusal);
                return Ok(CoverOutcome {
                    time: f64::INFINITY,
                    is_deep: false,
                });
            }
        };
        drop(draft);

        let time = self.mapper.time(&program);
        let work = program.work(budget) / self.mapper.threads.max(1) as f64;
        // Only lookups can be rearranged.
        let lookups = program.lookups().len();
        let wait = program.depth().min(lookups) as f64 * budget.costs.level();
        let is_quickest = self.best.as_ref().is_none_or(|&(best, _)| time < best);
        if is_quickest && lookups <= self.max_lookups {
            self.best = Some((time, program));
        }
        Ok(CoverOutcome {
            time,
            is_deep: wait > NOTABLE_WAIT * work,
        })
    }
}
