//! The policy that picks what a free thread runs next, among all the runs of a pool. No threads here.

use std::collections::VecDeque;

use super::Operation;
use super::board::{Board, Place};

/// One run among those that share the threads.
pub(super) struct Run<W, T> {
    pub id: u64,
    /// Runs with the same engine share batches.
    pub engine_id: usize,
    /// How many further threads a lone bootstrap of that engine can use.
    pub max_helpers: usize,
    /// Once set, none of its nodes starts.
    pub stopped: bool,
    pub board: Board<W>,
    /// Whatever the policy's user keeps with the run.
    pub context: T,
}

/// Work for one thread, and the idle threads that are set aside to help it.
pub(super) struct Assignment {
    pub operation: Operation,
    /// Each with its run's id.
    pub places: Vec<(u64, Place)>,
    pub helpers: usize,
}

pub(super) struct Policy<W, T> {
    threads: usize,
    /// The first is the next to be served.
    runs: VecDeque<Run<W, T>>,
    busy_threads: usize,
    /// The running nodes of each operation.
    running: [usize; Operation::ALL.len()],
}

impl<W, T> Policy<W, T> {
    pub fn new(threads: usize) -> Self {
        Self {
            threads,
            runs: VecDeque::new(),
            busy_threads: 0,
            running: Default::default(),
        }
    }

    pub fn add(&mut self, run: Run<W, T>) {
        self.runs.push_front(run);
    }

    /// None of the run's nodes may be running.
    pub fn remove(&mut self, id: u64) -> Option<Run<W, T>> {
        let index = self.runs.iter().position(|run| run.id == id)?;
        self.runs.remove(index)
    }

    pub fn run(&mut self, id: u64) -> &mut Run<W, T> {
        let run = self.runs.iter_mut().find(|run| run.id == id);
        run.expect("a run stays until its last batch is over")
    }

    fn active_runs(&self) -> impl Iterator<Item = &Run<W, T>> {
        self.runs.iter().filter(|run| !run.stopped)
    }

    fn ready(&self) -> usize {
        self.active_runs().map(|run| run.board.ready()).sum()
    }

    /// Whether a further thread might find something to do.
    pub fn has_work(&self) -> bool {
        self.busy_threads < self.threads && self.ready() > 0
    }

    /// One thread's fair share of the ready nodes. The runs take turns to choose the operation.
    pub fn take(&mut self) -> Option<Assignment> {
        if !self.has_work() {
            return None;
        }
        for _ in 0..self.runs.len() {
            let assignment = self.propose();
            self.runs.rotate_left(1);
            if let Some(assignment) = assignment {
                for &(id, place) in &assignment.places {
                    self.run(id).board.start(place);
                }
                self.running[assignment.operation as usize] += assignment.places.len();
                self.busy_threads += 1 + assignment.helpers;
                return Some(assignment);
            }
        }
        None
    }

    /// A batch for the first run, filled up from others with the same engine.
    fn propose(&self) -> Option<Assignment> {
        let first = self.runs.front().filter(|run| !run.stopped)?;
        let (operation, its_places) = self.most_urgent(&first.board)?;
        let mut places: Vec<_> = its_places
            .into_iter()
            .map(|place| (first.id, place))
            .collect();
        for other in self.active_runs().skip(1) {
            if other.engine_id == first.engine_id && places.len() < first.board.slots(operation) {
                let candidates = other.board.candidates(operation);
                places.extend(candidates.into_iter().map(|place| (other.id, place)));
            }
        }

        let idle = self.threads - self.busy_threads;
        let available = places.len();
        // A thread that is busy with less than its share will soon be back for more.
        let even_share = (available + self.running[operation as usize]).div_ceil(self.threads);
        let share = available.div_ceil(idle).min(even_share);
        places.truncate(share.min(operation.batch_size(&first.board.plan.costs)));

        let is_lone_bootstrap =
            places.len() == 1 && first.board.plan.is_bootstrap(places[0].1.node);
        let mut helpers = 0;
        if is_lone_bootstrap {
            helpers = (idle / self.ready())
                .saturating_sub(1)
                .min(first.max_helpers);
        }
        Some(Assignment {
            operation,
            places,
            helpers,
        })
    }

    /// The operation of a board's best ready node, with its candidates. One thread alone has no critical
    /// path to mind, so it leaves a batch that is not full for last: other work may yet fill it.
    fn most_urgent(&self, board: &Board<W>) -> Option<(Operation, Vec<Place>)> {
        let queues = Operation::ALL.map(|operation| (operation, board.candidates(operation)));
        let waiting = queues.into_iter().filter(|(_, places)| !places.is_empty());
        waiting.min_by_key(|(operation, places)| {
            let can_wait = self.threads == 1 && places.len() < board.slots(*operation);
            (can_wait, board.rank(places[0]))
        })
    }

    /// Records the outputs of an assignment's nodes, one node after another; or that it failed.
    pub fn finish(&mut self, assignment: &Assignment, outputs: Option<Vec<W>>) {
        self.running[assignment.operation as usize] -= assignment.places.len();
        self.busy_threads -= 1 + assignment.helpers;
        let mut outputs = outputs.map(Vec::into_iter);
        for &(id, place) in &assignment.places {
            let run = self.run(id);
            match &mut outputs {
                Some(outputs) => run.board.finish(place, outputs),
                None => {
                    run.board.abandon();
                    run.stopped = true;
                }
            }
        }
    }
}
