//! The state of the rows in flight, and the policy that picks what runs next. No threads here.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::plan::{Plan, operands};
use super::{Error, Options, RowSnapshot, Snapshot};
use crate::sum::Sum;

/// When memory is short, a row runs at most this far ahead of its first unfinished lookup.
pub(super) const WINDOW: usize = 256;

/// One lookup of one row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Task {
    row: u64,
    pub lookup: u32,
}

/// Work for one worker, and the idle threads that are set aside to help it.
pub(super) struct Batch {
    pub tasks: Vec<Task>,
    pub helpers: usize,
}

/// The smallest runs first: the oldest row, and in it the longest remaining path.
type Rank = (u64, Reverse<u32>, Task);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// For this many operands; ready at 0.
    Waiting(u32),
    Running,
    Done,
}

struct Row<W> {
    wires: Vec<Option<Arc<W>>>,
    /// For each wire, the outputs and unfinished lookups that need it.
    uses: Vec<u32>,
    stages: Vec<Stage>,
    first_unfinished: usize,
}

impl<W> Row<W> {
    fn skip_finished(&mut self) {
        while self.stages.get(self.first_unfinished) == Some(&Stage::Done) {
            self.first_unfinished += 1;
        }
    }

    fn is_finished(&self) -> bool {
        self.first_unfinished == self.stages.len()
    }

    fn operands(&self, sum: &Sum) -> Vec<Arc<W>> {
        operands(sum)
            .map(|wire| {
                self.wires[wire]
                    .clone()
                    .expect("a wire lives until its last use")
            })
            .collect()
    }
}

pub(super) struct Board<'p, W> {
    plan: &'p Plan<'p>,
    options: Options,
    batch_size: usize,
    max_helpers: usize,
    rows: VecDeque<Row<W>>,
    /// The number of the first of `rows`.
    written: u64,
    ready: BTreeSet<Rank>,
    running: usize,
    busy_threads: usize,
    live_wires: usize,
    lookups_done: u64,
    input_ended: bool,
}

impl<'p, W> Board<'p, W> {
    pub fn new(
        plan: &'p Plan<'p>,
        options: Options,
        batch_size: usize,
        max_helpers: usize,
    ) -> Self {
        Self {
            plan,
            options,
            batch_size: batch_size.max(1),
            max_helpers,
            rows: VecDeque::new(),
            written: 0,
            ready: BTreeSet::new(),
            running: 0,
            busy_threads: 0,
            live_wires: 0,
            lookups_done: 0,
            input_ended: false,
        }
    }

    pub fn resume(&mut self, snapshot: Snapshot<W>) -> Result<(), Error> {
        let rows = snapshot.written.checked_add(snapshot.rows.len() as u64);
        rows.and_then(|rows| rows.checked_mul(self.plan.heights.len() as u64 + 2))
            .ok_or(Error::Snapshot)?;
        self.written = snapshot.written;
        self.lookups_done = snapshot.written * self.plan.heights.len() as u64;
        snapshot
            .rows
            .into_iter()
            .try_for_each(|row| self.restore(row))
    }

    pub fn snapshot(&self) -> Snapshot<W> {
        let rows = self.rows.iter().map(|row| RowSnapshot {
            done: row
                .stages
                .iter()
                .map(|&stage| stage == Stage::Done)
                .collect(),
            wires: (0..)
                .zip(&row.wires)
                .filter_map(|(index, wire)| Some((index, wire.clone()?)))
                .collect(),
        });
        Snapshot {
            written: self.written,
            rows: rows.collect(),
        }
    }

    pub fn lookups_done(&self) -> u64 {
        self.lookups_done
    }

    pub fn is_finished(&self) -> bool {
        self.input_ended && self.rows.is_empty()
    }

    /// The lookups that all threads together can run at once.
    fn slots(&self) -> usize {
        self.options.threads.get().saturating_mul(self.batch_size)
    }

    /// One round of batches is kept in reserve, so that no worker waits for a row to be read.
    pub fn wants_row(&self) -> bool {
        let has_room =
            self.live_wires < self.options.live_wires && self.rows.len() / 8 < self.slots();
        let short_of_work = (self.ready.len() + self.running) / 2 < self.slots();
        !self.input_ended && (self.rows.is_empty() || has_room && short_of_work)
    }

    pub fn add_row(&mut self, inputs: Vec<W>) -> Result<(), Error> {
        let expected = self.plan.program.inputs();
        if inputs.len() != expected {
            return Err(Error::Inputs {
                expected,
                given: inputs.len(),
            });
        }
        let wires = (0..).zip(inputs.into_iter().map(Arc::new)).collect();
        self.restore(RowSnapshot {
            done: vec![false; self.plan.heights.len()],
            wires,
        })
    }

    /// With no row to follow, the last rows should end together: their order stops counting.
    pub fn end_input(&mut self) {
        self.input_ended = true;
        self.ready = self
            .ready
            .iter()
            .map(|&(_, _, task)| self.rank(task))
            .collect();
    }

    fn rank(&self, task: Task) -> Rank {
        (
            if self.input_ended { 0 } else { task.row },
            Reverse(self.plan.heights[task.lookup as usize]),
            task,
        )
    }

    fn restore(&mut self, RowSnapshot { done, wires: saved }: RowSnapshot<W>) -> Result<(), Error> {
        let program = self.plan.program;
        if done.len() != self.plan.lookups.len() {
            return Err(Error::Snapshot);
        }
        let is_known = |wire: usize| {
            wire.checked_sub(program.inputs())
                .is_none_or(|lookup| done[lookup])
        };
        let mut uses = vec![0; self.plan.wires()];
        program
            .outputs()
            .iter()
            .flat_map(operands)
            .for_each(|wire| uses[wire] += 1);
        let mut stages = Vec::with_capacity(done.len());
        for (lookup, &is_done) in self.plan.lookups.iter().zip(&done) {
            let missing = operands(&lookup.sum)
                .filter(|&wire| !is_known(wire))
                .count() as u32;
            if !is_done {
                operands(&lookup.sum).for_each(|wire| uses[wire] += 1);
                stages.push(Stage::Waiting(missing));
            } else if missing == 0 {
                stages.push(Stage::Done);
            } else {
                return Err(Error::Snapshot);
            }
        }
        let mut wires = vec![None; uses.len()];
        for (index, wire) in saved {
            if *uses.get(index as usize).ok_or(Error::Snapshot)? > 0 {
                wires[index as usize] = Some(wire);
            }
        }
        if (0..wires.len()).any(|wire| wires[wire].is_some() != (uses[wire] > 0 && is_known(wire)))
        {
            return Err(Error::Snapshot);
        }
        let number = self.written + self.rows.len() as u64;
        for (lookup, _) in (0..)
            .zip(&stages)
            .filter(|&(_, &stage)| stage == Stage::Waiting(0))
        {
            self.ready.insert(self.rank(Task {
                row: number,
                lookup,
            }));
        }
        self.live_wires += wires.iter().flatten().count();
        self.lookups_done += done.iter().filter(|&&done| done).count() as u64;
        let mut row = Row {
            wires,
            uses,
            stages,
            first_unfinished: 0,
        };
        row.skip_finished();
        self.rows.push_back(row);
        Ok(())
    }

    /// Whether a further worker might find something to do.
    pub fn has_work(&self) -> bool {
        !self.ready.is_empty() && self.busy_threads < self.options.threads.get()
    }

    /// The ready lookups that may run, best first: enough for every thread, if there are as many.
    fn candidates(&self) -> Vec<Task> {
        if self.live_wires <= self.options.live_wires {
            return self
                .ready
                .iter()
                .map(|&(_, _, task)| task)
                .take(self.slots())
                .collect();
        }
        // Running far ahead is what piles wires up. A program's own order uses each soon after it is made.
        let near = (self.written..).zip(&self.rows).flat_map(|(number, row)| {
            let window = row
                .stages
                .iter()
                .enumerate()
                .skip(row.first_unfinished)
                .take(WINDOW);
            window
                .filter(|&(_, &stage)| stage == Stage::Waiting(0))
                .map(move |(lookup, _)| Task {
                    row: number,
                    lookup: lookup as u32,
                })
        });
        near.take(self.slots()).collect()
    }

    /// One worker's fair share of the ready lookups.
    pub fn take(&mut self) -> Option<Batch> {
        if !self.has_work() {
            return None;
        }
        let mut tasks = self.candidates();
        let (threads, available) = (self.options.threads.get(), tasks.len());
        if available == 0 {
            return None;
        }
        let idle = threads - self.busy_threads;
        // A worker that is busy with less than its share will soon be back for more.
        let share = available
            .div_ceil(idle)
            .min((available + self.running).div_ceil(threads));
        tasks.truncate(share.min(self.batch_size));
        let helpers = if tasks.len() == 1 {
            (idle / available).saturating_sub(1).min(self.max_helpers)
        } else {
            0
        };
        for &task in &tasks {
            self.ready.remove(&self.rank(task));
            self.rows[(task.row - self.written) as usize].stages[task.lookup as usize] =
                Stage::Running;
        }
        self.running += tasks.len();
        self.busy_threads += 1 + helpers;
        Some(Batch { tasks, helpers })
    }

    /// The wires of a running lookup's sum, in the order of its terms.
    pub fn operands(&self, task: Task) -> Vec<Arc<W>> {
        let sum = &self.plan.lookups[task.lookup as usize].sum;
        self.rows[(task.row - self.written) as usize].operands(sum)
    }

    /// Records a batch's results. Operands are freed only now, so a snapshot is whole at any moment.
    pub fn finish(&mut self, batch: Batch, results: Vec<W>) {
        let plan = self.plan;
        self.running -= batch.tasks.len();
        self.busy_threads -= 1 + batch.helpers;
        self.lookups_done += batch.tasks.len() as u64;
        let mut woken = Vec::new();
        for (task, result) in batch.tasks.into_iter().zip(results) {
            let (row, lookup) = (
                &mut self.rows[(task.row - self.written) as usize],
                task.lookup as usize,
            );
            for wire in operands(&plan.lookups[lookup].sum) {
                row.uses[wire] -= 1;
                if row.uses[wire] == 0 {
                    row.wires[wire] = None;
                    self.live_wires -= 1;
                }
            }
            let wire = plan.program.inputs() + lookup;
            if row.uses[wire] > 0 {
                row.wires[wire] = Some(Arc::new(result));
                self.live_wires += 1;
            }
            for &reader in plan.readers(wire) {
                if let Stage::Waiting(missing) = &mut row.stages[reader as usize] {
                    *missing -= 1;
                    if *missing == 0 {
                        woken.push(Task {
                            row: task.row,
                            lookup: reader,
                        });
                    }
                }
            }
            row.stages[lookup] = Stage::Done;
            row.skip_finished();
        }
        for task in woken {
            self.ready.insert(self.rank(task));
        }
    }

    pub fn has_finished_row(&self) -> bool {
        self.rows.front().is_some_and(Row::is_finished)
    }

    /// Removes the oldest row if it is finished, and gives the operands of each of its outputs.
    pub fn pop_finished_row(&mut self) -> Option<Vec<Vec<Arc<W>>>> {
        let row = self.has_finished_row().then(|| self.rows.pop_front())??;
        self.written += 1;
        self.live_wires -= row.wires.iter().flatten().count();
        Some(
            self.plan
                .program
                .outputs()
                .iter()
                .map(|sum| row.operands(sum))
                .collect(),
        )
    }
}
