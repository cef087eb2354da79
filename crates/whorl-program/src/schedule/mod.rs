//! The scheduler that runs programs in batches on all cores.
//!
//! A *run* applies one program to a stream of *rows* of inputs. Its ready nodes wait in a queue for each
//! [`Operation`]. The workers of a [`Pool`] serve themselves from the queues of all its runs, and hand
//! each batch whole to an [`Engine`]. The calling thread reads rows, writes results and reports progress,
//! so callbacks need not be `Send`.
//!
//! The policy has no threads in it, so [`estimate`] can play it against a clock. That is the only time model.

mod board;
mod clear;
mod engine;
mod estimate;
mod plan;
mod policy;
mod pool;
mod row;
mod snapshot;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

pub use clear::{Clear, ClearWire};
pub use engine::{Batch, Engine, Operation, Task, Terms};
pub use estimate::estimate;
pub use pool::Pool;
pub use snapshot::{RowSnapshot, Snapshot};

use crate::program::Program;

/// About 50 MB under the `gate` preset: enough for each thread's batches to stay full.
const LIVE_WIRES_PER_THREAD: usize = 8192;

/// Why a run ended early.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the run was cancelled")]
    Cancelled,
    #[error("the program takes {expected} input bits, but {given} were given")]
    Inputs { expected: usize, given: usize },
    #[error("the saved state does not belong to this program")]
    Snapshot,
    #[error("a worker failed: {0}")]
    Worker(String),
}

/// How a pool uses the machine.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most threads that compute at once.
    pub threads: NonZeroUsize,
    /// Past this many samples' worth of live wires, a run starts no further row, and its nodes run in
    /// the program's own order.
    pub live_wires: usize,
    /// The time between calls of [`Rows::tick`].
    pub tick: Duration,
}

impl Options {
    /// `None` takes every core.
    pub fn new(threads: Option<NonZeroUsize>) -> Self {
        let threads = threads.or_else(|| std::thread::available_parallelism().ok());
        let threads = threads.unwrap_or(NonZeroUsize::MIN);
        Self {
            threads,
            live_wires: LIVE_WIRES_PER_THREAD * threads.get().clamp(2, 64),
            tick: Duration::from_millis(50),
        }
    }
}

/// What one row starts from.
pub struct RowInputs<W> {
    pub wires: Vec<Arc<W>>,
    /// Decides each [`Task::dither`]. So the same wires and seed give the same results, however the
    /// nodes fall into batches.
    pub seed: u64,
}

/// Where a run's rows come from and go to. Any error stops the run within one batch.
pub trait Rows<W> {
    type Error: From<Error>;

    /// The next row. Rows are asked for only as they are needed to fill batches.
    fn read(&mut self) -> Result<Option<RowInputs<W>>, Self::Error>;

    /// Takes each row's output wires, in the order that the rows were read.
    fn write(&mut self, outputs: Vec<Arc<W>>) -> Result<(), Self::Error>;

    /// Called at the start, at the end, and every [`Options::tick`] between them.
    fn tick(&mut self, status: &Status<W>) -> Result<(), Self::Error>;
}

/// A view of a run in progress. The workers carry on while it is read.
pub struct Status<'a, W> {
    bootstraps_done: u64,
    snapshot: &'a dyn Fn() -> Snapshot<W>,
}

impl<W> Status<'_, W> {
    /// The finished bootstraps of all rows, those before a resumption included.
    pub fn bootstraps_done(&self) -> u64 {
        self.bootstraps_done
    }

    /// All that is needed to carry on from here. It shares its wires with the run, so it is cheap.
    pub fn snapshot(&self) -> Snapshot<W> {
        (self.snapshot)()
    }
}

impl<E: Engine> Pool<E> {
    /// Runs one row. `progress` gets the number of finished bootstraps, and cancels the run by breaking.
    pub fn run(
        &self,
        program: &Arc<Program>,
        engine: &Arc<E>,
        inputs: RowInputs<E::Wire>,
        progress: impl FnMut(u64) -> ControlFlow<()>,
    ) -> Result<Vec<Arc<E::Wire>>, Error> {
        let mut row = OneRow {
            inputs: Some(inputs),
            outputs: Vec::new(),
            progress,
        };
        self.run_rows(program, engine, Snapshot::default(), &mut row)?;
        Ok(row.outputs)
    }
}

struct OneRow<W, P> {
    inputs: Option<RowInputs<W>>,
    outputs: Vec<Arc<W>>,
    progress: P,
}

impl<W, P: FnMut(u64) -> ControlFlow<()>> Rows<W> for OneRow<W, P> {
    type Error = Error;

    fn read(&mut self) -> Result<Option<RowInputs<W>>, Error> {
        Ok(self.inputs.take())
    }

    fn write(&mut self, outputs: Vec<Arc<W>>) -> Result<(), Error> {
        self.outputs = outputs;
        Ok(())
    }

    fn tick(&mut self, status: &Status<W>) -> Result<(), Error> {
        match (self.progress)(status.bootstraps_done()) {
            ControlFlow::Continue(()) => Ok(()),
            ControlFlow::Break(()) => Err(Error::Cancelled),
        }
    }
}
