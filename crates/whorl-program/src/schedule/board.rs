//! The rows of one run that are in flight, and its queues of ready nodes. No threads here.

use std::cmp::Reverse;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use super::plan::Plan;
use super::row::{RowState, Stage};
use super::{Error, Operation, Options, RowInputs, RowSnapshot, Snapshot};

/// When memory is short, a row runs at most this far ahead of its first unfinished node.
pub(super) const WINDOW: usize = 256;
/// However little work each row offers, no more than this many full rounds of batches' worth are open.
const ROWS_PER_SLOT: usize = 8;

/// One node of one row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    row: u64,
    pub node: usize,
}

/// The smallest runs first: the oldest row, and in it the longest remaining path.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    row: u64,
    height: Reverse<u32>,
    place: Place,
}

pub(super) struct Board<W> {
    pub plan: Plan,
    options: Options,
    rows: VecDeque<RowState<W>>,
    /// The number of the first of `rows`.
    written: u64,
    /// The ready nodes of each operation.
    queues: [BTreeSet<Rank>; Operation::ALL.len()],
    running: usize,
    /// The memory of all rows' wires, in samples.
    live: usize,
    bootstraps_done: u64,
    input_ended: bool,
}

impl<W> Board<W> {
    pub fn new(plan: Plan, options: Options, resume: Snapshot<W>) -> Result<Self, Error> {
        // A snapshot may come from a file, and the counts must have room to go on from it.
        let rows = resume.written.checked_add(resume.rows.len() as u64);
        rows.and_then(|rows| rows.checked_mul(plan.nodes() as u64 + 2))
            .ok_or(Error::Snapshot)?;
        let mut board = Self {
            options,
            rows: VecDeque::new(),
            written: resume.written,
            queues: Default::default(),
            running: 0,
            live: 0,
            bootstraps_done: resume.written * plan.bootstraps,
            input_ended: false,
            plan,
        };
        for row in resume.rows {
            board.restore(row)?;
        }
        Ok(board)
    }

    pub fn snapshot(&self) -> Snapshot<W> {
        Snapshot {
            written: self.written,
            rows: self
                .rows
                .iter()
                .map(|row| row.snapshot(&self.plan))
                .collect(),
        }
    }

    pub fn bootstraps_done(&self) -> u64 {
        self.bootstraps_done
    }

    pub fn is_finished(&self) -> bool {
        self.input_ended && self.rows.is_empty()
    }

    pub fn ready(&self) -> usize {
        self.queues.iter().map(BTreeSet::len).sum()
    }

    pub fn running(&self) -> usize {
        self.running
    }

    /// The nodes of an operation that all threads together can run at once.
    pub fn slots(&self, operation: Operation) -> usize {
        let batch_size = operation.batch_size(&self.plan.costs);
        self.options.threads.get().saturating_mul(batch_size)
    }

    /// One round of batches is kept in reserve, so that no worker waits for a row to be read.
    pub fn wants_row(&self) -> bool {
        let slots = self.slots(Operation::Lookup);
        let has_room =
            self.live < self.options.live_wires && self.rows.len() / ROWS_PER_SLOT < slots;
        let is_short_of_work = (self.ready() + self.running) / 2 < slots;
        !self.input_ended && (self.rows.is_empty() || has_room && is_short_of_work)
    }

    pub fn add_row(&mut self, inputs: RowInputs<W>) -> Result<(), Error> {
        if inputs.wires.len() != self.plan.inputs {
            return Err(Error::Inputs {
                expected: self.plan.inputs,
                given: inputs.wires.len(),
            });
        }
        self.restore(RowSnapshot {
            seed: inputs.seed,
            done: vec![false; self.plan.nodes()],
            wires: (0..).zip(inputs.wires).collect(),
        })
    }

    fn restore(&mut self, snapshot: RowSnapshot<W>) -> Result<(), Error> {
        let row = RowState::restore(&self.plan, snapshot)?;
        let number = self.written + self.rows.len() as u64;
        for (node, &stage) in row.stages.iter().enumerate() {
            match stage {
                Stage::Waiting(0) => self.enqueue(Place { row: number, node }),
                Stage::Retired => self.bootstraps_done += u64::from(self.plan.is_bootstrap(node)),
                _ => {}
            }
        }
        self.live += row.live;
        self.rows.push_back(row);
        Ok(())
    }

    /// With no row to follow, the last rows should end together: their order stops counting.
    pub fn end_input(&mut self) {
        self.input_ended = true;
        for rank in std::mem::take(&mut self.queues).into_iter().flatten() {
            self.enqueue(rank.place);
        }
    }

    pub fn rank(&self, place: Place) -> Rank {
        Rank {
            row: if self.input_ended { 0 } else { place.row },
            height: Reverse(self.plan.heights[place.node]),
            place,
        }
    }

    fn enqueue(&mut self, place: Place) {
        let rank = self.rank(place);
        self.queues[self.plan.operations[place.node] as usize].insert(rank);
    }

    /// The ready nodes of an operation that may run, best first: enough for every thread, if there are as many.
    pub fn candidates(&self, operation: Operation) -> Vec<Place> {
        let (queue, slots) = (&self.queues[operation as usize], self.slots(operation));
        if self.live <= self.options.live_wires || queue.is_empty() {
            return queue.iter().take(slots).map(|rank| rank.place).collect();
        }
        // Running far ahead is what piles wires up. A program's own order uses each soon after it is made.
        let mut near = Vec::new();
        for (number, row) in (self.written..).zip(&self.rows) {
            let end = row.stages.len().min(row.first_unfinished + WINDOW);
            for node in row.first_unfinished..end {
                if row.stages[node] == Stage::Waiting(0) && self.plan.operations[node] == operation
                {
                    near.push(Place { row: number, node });
                    if near.len() == slots {
                        return near;
                    }
                }
            }
        }
        near
    }

    fn row_index(&self, place: Place) -> usize {
        (place.row - self.written) as usize
    }

    pub fn start(&mut self, place: Place) {
        let (rank, row) = (self.rank(place), self.row_index(place));
        self.queues[self.plan.operations[place.node] as usize].remove(&rank);
        self.rows[row].stages[place.node] = Stage::Running;
        self.running += 1;
    }

    /// The wires that a running node reads.
    pub fn operands(&self, place: Place) -> Vec<Arc<W>> {
        self.rows[self.row_index(place)].values(self.plan.operands(place.node))
    }

    /// SplitMix64's output at the node's number, from the row's seed. No two nodes of a row share one.
    pub fn dither(&self, place: Place) -> u64 {
        let steps = (place.node as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mut word = self.rows[self.row_index(place)].seed.wrapping_add(steps);
        word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    }

    /// Takes a running node's outputs from the front of `outputs`.
    pub fn finish(&mut self, place: Place, outputs: &mut impl Iterator<Item = W>) {
        let index = self.row_index(place);
        let row = &mut self.rows[index];
        let mut woken = Vec::new();
        self.live -= row.live;
        row.finish(&self.plan, place.node, outputs, &mut woken);
        self.live += row.live;
        self.running -= 1;
        self.bootstraps_done += u64::from(self.plan.is_bootstrap(place.node));
        for node in woken {
            self.enqueue(Place { node, ..place });
        }
    }

    /// Gives up on a running node, after which the run can only end.
    pub fn abandon(&mut self) {
        self.running -= 1;
    }

    pub fn has_finished_row(&self) -> bool {
        self.rows.front().is_some_and(RowState::is_finished)
    }

    /// Removes the oldest row if it is finished, and gives the wires of each of its outputs in turn.
    pub fn pop_finished_row(&mut self) -> Option<Vec<Arc<W>>> {
        if !self.has_finished_row() {
            return None;
        }
        let row = self.rows.pop_front()?;
        self.written += 1;
        self.live -= row.live;
        Some(row.values(self.plan.output_wires.iter().copied()))
    }
}
