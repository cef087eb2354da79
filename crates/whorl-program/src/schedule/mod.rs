//! The scheduler that runs programs in batches on all cores.
//!
//! Workers serve themselves from one shared board of ready lookups. The calling thread does no
//! bootstrap: it reads rows, writes results and reports progress, so callbacks need not be `Send`.

mod backend;
mod board;
mod estimate;
mod plan;
mod pool;
mod snapshot;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::time::Duration;

pub use backend::{Backend, Clear};
pub use estimate::{Speed, estimate_seconds};
pub use pool::{Status, run_rows};
pub use snapshot::{RowSnapshot, Snapshot};

use crate::program::Program;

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
    #[error("could not start a thread ({0}); ask for fewer threads")]
    Thread(std::io::Error),
}

/// How a run uses the machine.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The most threads that bootstrap at once.
    pub threads: NonZeroUsize,
    /// Past this many live wires, no further row starts and lookups run in the program's own order.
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
            live_wires: 8192 * threads.get().clamp(2, 64),
            tick: Duration::from_millis(50),
        }
    }
}

/// Where a run's rows come from and go to. Any error stops the workers within one batch.
pub trait Rows<W> {
    type Error: From<Error>;

    /// The next row's input wires. Rows are asked for only as they are needed to fill batches.
    fn read(&mut self) -> Result<Option<Vec<W>>, Self::Error>;

    /// Takes each row's output wires, in the order that the rows were read.
    fn write(&mut self, outputs: Vec<W>) -> Result<(), Self::Error>;

    /// Called at the start, at the end, and every [`Options::tick`] between them.
    fn tick(&mut self, status: &Status<W>) -> Result<(), Self::Error>;
}

/// Runs one row. `progress` gets the number of finished lookups, and cancels the run by breaking.
pub fn run<B: Backend>(
    program: &Program,
    backend: &B,
    options: Options,
    inputs: Vec<B::Wire>,
    progress: impl FnMut(u64) -> ControlFlow<()>,
) -> Result<Vec<B::Wire>, Error> {
    let mut row = OneRow {
        inputs: Some(inputs),
        outputs: Vec::new(),
        progress,
    };
    run_rows(program, backend, options, Snapshot::default(), &mut row)?;
    Ok(row.outputs)
}

struct OneRow<W, P> {
    inputs: Option<Vec<W>>,
    outputs: Vec<W>,
    progress: P,
}

impl<W, P: FnMut(u64) -> ControlFlow<()>> Rows<W> for OneRow<W, P> {
    type Error = Error;

    fn read(&mut self) -> Result<Option<Vec<W>>, Error> {
        Ok(self.inputs.take())
    }

    fn write(&mut self, outputs: Vec<W>) -> Result<(), Error> {
        self.outputs = outputs;
        Ok(())
    }

    fn tick(&mut self, status: &Status<W>) -> Result<(), Error> {
        (self.progress)(status.lookups_done())
            .continue_value()
            .ok_or(Error::Cancelled)
    }
}
