//! How long a run will take, from playing the scheduler's policy against a clock.

use std::num::NonZeroUsize;

use super::Options;
use super::board::{Batch, Board};
use super::plan::Plan;
use crate::program::Program;

/// One thread's bootstrap times, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speed {
    /// One bootstrap alone.
    pub latency: f64,
    /// Each bootstrap of a full batch.
    pub batched: f64,
    pub batch_size: usize,
}

impl Speed {
    /// The first lookup pays for reading the key, and each further one for its arithmetic alone.
    fn batch_seconds(&self, lookups: usize) -> f64 {
        let full = self.batch_size.max(2) as f64;
        let further = ((self.batched * full - self.latency) / (full - 1.0)).max(0.0);
        self.latency + further * (lookups - 1) as f64
    }
}

/// The seconds that `rows` rows of the program take on `threads` threads.
pub fn estimate_seconds(program: &Program, rows: u64, threads: NonZeroUsize, speed: Speed) -> f64 {
    let lookups = program.lookups().len() as u64;
    // A few rows show how well the batches fill; those after them run in full batches.
    let played = rows
        .min((threads.get() * speed.batch_size) as u64)
        .min(1 + 200_000 / lookups.max(1));
    let plan = Plan::new(program);
    let mut board = Board::new(&plan, Options::new(Some(threads)), speed.batch_size, 0);
    for _ in 0..played {
        board
            .add_row(vec![(); program.inputs()])
            .expect("one wire for each input");
    }
    board.end_input();
    let mut now = 0.0;
    let mut running: Vec<(f64, Batch)> = Vec::new();
    loop {
        while let Some(batch) = board.take() {
            running.push((now + speed.batch_seconds(batch.tasks.len()), batch));
        }
        let Some(first) = (0..running.len()).min_by(|&a, &b| running[a].0.total_cmp(&running[b].0))
        else {
            return now
                + (rows - played) as f64 * lookups as f64 * speed.batched / threads.get() as f64;
        };
        let (end, batch) = running.swap_remove(first);
        let results = vec![(); batch.tasks.len()];
        board.finish(batch, results);
        now = end;
    }
}

impl Program {
    /// What one run takes on that many threads, in g.
    pub fn time(&self, budget: &crate::budget::Budget, threads: usize) -> f64 {
        self.work(budget) / threads.max(1) as f64 + self.depth() as f64 * budget.costs.level()
    }
}
