//! The planner: gates or CMux for each part of a circuit, by the time that the whole will take.
//!
//! [`calls`] weighs each wide operation by itself, and [`cones`] finds tables that a flat netlist has
//! spelled out in gates. Those choices are guesses, since a part's cost depends on its neighbours and on
//! how busy the threads are. So each set of choices that could win is mapped whole and timed by the
//! budget's cost profile, gates throughout among them. docs/planner.md has the figures.

mod calls;
mod cones;
mod memory;

use self::calls::{Chooser, Preference, Tally};
pub use self::memory::memory_to_plan;
use crate::logic::{Logic, Signal};
pub use crate::map::Error;
use crate::map::{Mapper, Mapping};
use whorl_program::budget::Budget;
use whorl_program::cancel::{Cancel, Cancelled};
use whorl_program::program::{OverBudget, Program};

/// Inside a circuit, calls can take as little as this share of their work alone: their outputs need no
/// refresh, and some are not used. Choices that would lose even so are not mapped.
const LEAST_SHARE_OF_WORK: f64 = 0.5;

/// The quickest program on `threads` threads for any of `versions`: logics, each with its outputs, that
/// compute one function. Panics if there is none.
pub fn plan(
    versions: &[(&Logic, &[Signal])],
    budget: &Budget,
    threads: usize,
    cancel: Cancel,
) -> Result<Program, Error> {
    // Controls are made from bits at 1/4 or 1/2, and wide operations return theirs so.
    let budget = match budget.unit_bits {
        2 => *budget,
        _ => budget.without_controls(),
    };
    let mut planner = Planner {
        mapper: Mapper {
            budget: &budget,
            threads: threads.max(1),
            cancel,
        },
        best: None,
        refusal: None,
    };
    for (logic, outputs) in versions {
        planner.try_version(logic, outputs)?;
    }
    match planner.best {
        Some(best) => Ok(best.program),
        None => Err(planner.refusal.expect("there is a version").into()),
    }
}

struct Planner<'a> {
    mapper: Mapper<'a>,
    best: Option<Mapping>,
    refusal: Option<OverBudget>,
}

impl Planner<'_> {
    fn try_version(&mut self, logic: &Logic, outputs: &[Signal]) -> Result<(), Cancelled> {
        if logic.calls().is_empty() {
            return self.try_with_cones(logic, outputs);
        }
        let mut chooser = Chooser::new(self.mapper);
        if self.mapper.budget.controls.is_none() {
            let chosen = chooser.choose(logic, outputs, Preference::Gates)?;
            return self.try_as_it_is(&chosen.logic, &chosen.outputs);
        }
        let mut tried: Vec<Tally> = Vec::new();
        let mut has_cmux = false;
        for preference in [Preference::Work, Preference::Latency, Preference::Gates] {
            let tally = chooser.tally(logic, outputs, preference)?;
            let least_time = LEAST_SHARE_OF_WORK * tally.work / self.mapper.threads as f64;
            // Calls that are built from gates may still hold smaller ones by CMux.
            let differs = !tried.contains(&tally) || (preference == Preference::Gates && has_cmux);
            if !differs || least_time > self.best_time() {
                continue;
            }
            let chosen = chooser.choose(logic, outputs, preference)?;
            has_cmux = !chosen.logic.calls().is_empty();
            if preference == Preference::Work {
                self.try_with_cones(&chosen.logic, &chosen.outputs)?;
            } else {
                self.try_as_it_is(&chosen.logic, &chosen.outputs)?;
            }
            tried.push(tally);
        }
        Ok(())
    }

    fn best_time(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.time)
    }

    fn try_as_it_is(&mut self, logic: &Logic, outputs: &[Signal]) -> Result<(), Cancelled> {
        if let Some(mapping) = self.map(logic, outputs)? {
            self.keep_if_quickest(mapping);
        }
        Ok(())
    }

    /// Tries the logic as it is, and then with tables in place of the cones that took most lookups.
    fn try_with_cones(&mut self, logic: &Logic, outputs: &[Signal]) -> Result<(), Cancelled> {
        let Some(mapping) = self.map(logic, outputs)? else {
            return Ok(());
        };
        let Mapper { budget, cancel, .. } = self.mapper;
        let tabled = cones::with_tables(logic, outputs, &mapping.lookups_by_node, budget, cancel)?;
        self.keep_if_quickest(mapping);
        match tabled {
            Some((logic, outputs)) => self.try_as_it_is(&logic, &outputs),
            None => Ok(()),
        }
    }

    fn map(&mut self, logic: &Logic, outputs: &[Signal]) -> Result<Option<Mapping>, Cancelled> {
        match self.mapper.map(logic, outputs) {
            Ok(mapping) => Ok(Some(mapping)),
            Err(Error::Cancelled(cancelled)) => Err(cancelled),
            Err(Error::OverBudget(refusal)) => {
                self.refusal = Some(refusal);
                Ok(None)
            }
        }
    }

    fn keep_if_quickest(&mut self, mapping: Mapping) {
        if self.best.is_none() || mapping.time < self.best_time() {
            self.best = Some(mapping);
        }
    }
}
