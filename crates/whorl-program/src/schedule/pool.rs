//! The threads of one run: workers that bootstrap, and the caller, which feeds them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use super::board::{Batch, Board};
use super::plan::Plan;
use super::{Backend, Error, Options, Rows, Snapshot};
use crate::program::Program;
use crate::sum::Sum;

/// A view of a run in progress. The workers carry on while it is read.
pub struct Status<'a, W> {
    lookups_done: u64,
    snapshot: &'a dyn Fn() -> Snapshot<W>,
}

impl<W> Status<'_, W> {
    /// The finished lookups of all rows, those before a resumption included.
    pub fn lookups_done(&self) -> u64 {
        self.lookups_done
    }

    /// All that is needed to carry on from here. It shares its wires with the run, so it is cheap.
    pub fn snapshot(&self) -> Snapshot<W> {
        (self.snapshot)()
    }
}

/// Runs the program on every row that `rows` gives, after those that `resume` holds.
pub fn run_rows<B: Backend, R: Rows<B::Wire> + ?Sized>(
    program: &Program,
    backend: &B,
    options: Options,
    resume: Snapshot<B::Wire>,
    rows: &mut R,
) -> Result<(), R::Error> {
    let plan = Plan::new(program);
    let mut board = Board::new(&plan, options, backend.batch_size(), backend.max_helpers());
    board.resume(resume)?;
    let pool = Pool {
        program,
        lookups: &plan.lookups,
        backend,
        shared: Mutex::new(Shared {
            board,
            stopped: false,
            failure: None,
        }),
        wake_worker: Condvar::new(),
        wake_caller: Condvar::new(),
    };
    thread::scope(|scope| {
        let _stop = StopOnDrop(&pool);
        let start_workers = || {
            (0..options.threads.get()).try_for_each(|_| {
                let worker = thread::Builder::new().name("whorl-worker".into());
                worker
                    .spawn_scoped(scope, || pool.work())
                    .map(drop)
                    .map_err(Error::Thread)
            })
        };
        pool.feed(rows, options, start_workers)
    })
}

struct Shared<'p, W> {
    board: Board<'p, W>,
    stopped: bool,
    failure: Option<String>,
}

struct Pool<'p, B: Backend> {
    program: &'p Program,
    lookups: &'p [&'p crate::program::Lookup],
    backend: &'p B,
    shared: Mutex<Shared<'p, B::Wire>>,
    wake_worker: Condvar,
    wake_caller: Condvar,
}

/// Releases the workers however the caller leaves: by a result, an error or a panic.
struct StopOnDrop<'a, 'p, B: Backend>(&'a Pool<'p, B>);

impl<B: Backend> Drop for StopOnDrop<'_, '_, B> {
    fn drop(&mut self) {
        self.0.lock().stopped = true;
        self.0.wake_worker.notify_all();
    }
}

impl<'p, B: Backend> Pool<'p, B> {
    fn lock(&self) -> MutexGuard<'_, Shared<'p, B::Wire>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn sum(&self, sum: &Sum, operands: &[Arc<B::Wire>]) -> B::Wire {
        let terms: Vec<_> = operands
            .iter()
            .zip(sum.terms())
            .map(|(wire, term)| (&**wire, term.1))
            .collect();
        self.backend.sum(&terms, sum.constant())
    }

    fn tick<R: Rows<B::Wire> + ?Sized>(&self, rows: &mut R) -> Result<(), R::Error> {
        let lookups_done = self.lock().board.lookups_done();
        rows.tick(&Status {
            lookups_done,
            snapshot: &|| self.lock().board.snapshot(),
        })
    }

    /// The caller's loop. Workers start once there is no more to read, so their first batches are full.
    fn feed<R: Rows<B::Wire> + ?Sized>(
        &self,
        rows: &mut R,
        options: Options,
        start_workers: impl FnOnce() -> Result<(), Error>,
    ) -> Result<(), R::Error> {
        let mut start_workers = Some(start_workers);
        self.tick(rows)?;
        let mut last_tick = Instant::now();
        loop {
            if last_tick.elapsed() >= options.tick {
                self.tick(rows)?;
                last_tick = Instant::now();
            }
            let mut shared = self.lock();
            if let Some(failure) = shared.failure.take() {
                return Err(Error::Worker(failure).into());
            } else if shared.board.wants_row() {
                drop(shared);
                match rows.read()? {
                    Some(inputs) => self.lock().board.add_row(inputs)?,
                    None => self.lock().board.end_input(),
                }
                self.wake_worker.notify_one();
            } else if let Some(operands) = shared.board.pop_finished_row() {
                drop(shared);
                self.wake_worker.notify_one();
                let outputs = self.program.outputs().iter().zip(operands);
                rows.write(
                    outputs
                        .map(|(sum, operands)| self.sum(sum, &operands))
                        .collect(),
                )?;
            } else if shared.board.is_finished() {
                drop(shared);
                return self.tick(rows);
            } else if let Some(start) = start_workers.take() {
                drop(shared);
                start()?;
            } else {
                drop(
                    self.wake_caller
                        .wait_timeout(shared, options.tick.saturating_sub(last_tick.elapsed())),
                );
            }
        }
    }

    fn work(&self) {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.serve())).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<&str>().map(|text| text.to_string());
            Err(text
                .or_else(|| panic.downcast_ref::<String>().cloned())
                .unwrap_or_else(|| "it panicked".into()))
        });
        if let Err(failure) = outcome {
            let mut shared = self.lock();
            shared.stopped = true;
            shared.failure.get_or_insert(failure);
            self.wake_caller.notify_one();
        }
    }

    fn serve(&self) -> Result<(), String> {
        let mut scratch = None;
        let mut shared = self.lock();
        while !shared.stopped {
            let Some(batch) = shared.board.take() else {
                shared = self
                    .wake_worker
                    .wait(shared)
                    .unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            let operands = batch
                .tasks
                .iter()
                .map(|&task| shared.board.operands(task))
                .collect();
            let work_left = shared.board.has_work();
            drop(shared);
            if work_left {
                self.wake_worker.notify_one();
            }
            let results = self.compute(
                scratch.get_or_insert_with(|| self.backend.scratch()),
                &batch,
                operands,
            )?;
            shared = self.lock();
            shared.board.finish(batch, results);
            if shared.board.wants_row() || shared.board.has_finished_row() {
                self.wake_caller.notify_one();
            }
        }
        Ok(())
    }

    fn compute(
        &self,
        scratch: &mut B::Scratch,
        batch: &Batch,
        operands: Vec<Vec<Arc<B::Wire>>>,
    ) -> Result<Vec<B::Wire>, String> {
        let lookups = batch
            .tasks
            .iter()
            .map(|task| self.lookups[task.lookup as usize]);
        let tables: Vec<_> = lookups
            .clone()
            .map(|lookup| &self.program.tables()[lookup.table as usize])
            .collect();
        let points = lookups
            .zip(operands)
            .map(|(lookup, operands)| self.sum(&lookup.sum, &operands));
        let results = self
            .backend
            .lookups(scratch, points.collect(), &tables, batch.helpers)?;
        if results.len() != tables.len() {
            return Err(format!(
                "{} lookups gave {} results",
                tables.len(),
                results.len()
            ));
        }
        Ok(results)
    }
}
