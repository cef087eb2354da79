//! The states that words of each length reach, in memory that does not grow with the length.

use super::program::Machine;
use super::{Error, Limits, Numbering};

/// The entries that the exact sets may take beyond twice the machine's size.
const SPARE_ENTRIES: usize = 1 << 21;
/// What keeping one set costs besides its entries.
const SET_OVERHEAD: usize = 16;

/// The sets of states after 0, 1, 2, ... reads. Those from `cycle_start` on repeat for ever.
#[derive(Clone, Debug)]
pub(super) struct Reach {
    sets: Vec<Vec<u32>>,
    cycle_start: usize,
}

impl Reach {
    pub(super) fn new(
        machine: &Machine,
        reads: usize,
        letter_bits: usize,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let mut sets = Numbering::new();
        let mut current = machine.starts.clone();
        let mut room = SPARE_ENTRIES + (2 + SET_OVERHEAD) * machine.next.len();
        loop {
            current.sort_unstable();
            current.dedup();
            limits.check_width(current.len())?;
            let position = sets.values.len();
            let Some(left) = room.checked_sub(current.len() + SET_OVERHEAD) else {
                let cycle = reachable_by_phase(machine, current, letter_bits);
                cycle
                    .iter()
                    .try_for_each(|set| limits.check_width(set.len()))?;
                sets.values.extend(cycle);
                return Ok(Self {
                    sets: sets.values,
                    cycle_start: position,
                });
            };
            room = left;
            let cycle_start = sets.number(current) as usize;
            if cycle_start < position || position == reads {
                return Ok(Self {
                    sets: sets.values,
                    cycle_start,
                });
            }
            current = sets.values[position]
                .iter()
                .flat_map(|&state| machine.next[state as usize])
                .collect();
        }
    }

    pub(super) fn width(&self) -> usize {
        self.sets.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// The states that `reads` bits may lead to.
    pub(super) fn after(&self, reads: usize) -> &[u32] {
        let period = self.sets.len() - self.cycle_start;
        &self.sets[reads
            .checked_sub(self.cycle_start)
            .map_or(reads, |past| self.cycle_start + past % period)]
    }
}

/// The states that any number of reads leads to, by that number modulo `period`. These sets hold
/// the exact ones, and stand in for them when those take too long to repeat.
fn reachable_by_phase(machine: &Machine, starts: Vec<u32>, period: usize) -> Vec<Vec<u32>> {
    let mut sets = vec![Vec::new(); period];
    let mut seen = vec![false; machine.next.len() * period];
    let mut stack: Vec<_> = starts.into_iter().map(|state| (state, 0)).collect();
    while let Some((state, phase)) = stack.pop() {
        if !std::mem::replace(&mut seen[state as usize * period + phase], true) {
            sets[phase].push(state);
            stack.extend(machine.next[state as usize].map(|next| (next, (phase + 1) % period)));
        }
    }
    sets
}
