//! Programs: circuits planned for one parameter set.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use whorl_params::cost::Cost;
use whorl_program::program as inner;
use whorl_program::schedule::{self, Backend};
use whorl_program::sum::{Torus, torus};

use crate::error::{Error, ErrorKind, Result, bail};
use crate::options::Options;
use crate::params::Params;
use crate::port::Port;
use crate::value::Value;

/// What a [`Program`] costs.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The bootstraps in one run.
    pub bootstraps: usize,
    /// The bootstraps on the longest path, which no number of threads can shorten.
    pub depth: usize,
    /// A bound on the probability that any bootstrap of one run fails, as a base-2 logarithm.
    pub log2_failure: f64,
}

/// The seconds that a bootstrap takes on one thread, its key switch included.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Speed {
    /// One bootstrap alone.
    pub latency: f64,
    /// Each bootstrap of a full batch.
    pub batched: f64,
    /// The bootstraps in a full batch.
    pub batch_size: usize,
}

impl Speed {
    /// By the cost model, on the machine that it was calibrated on.
    pub fn predicted(params: &Params) -> Self {
        let cost = Cost::of(params.inner());
        Self {
            latency: cost.latency_ms / 1e3,
            batched: cost.batched_ms / 1e3,
            batch_size: 8,
        }
    }
}

/// A [`Circuit`](crate::Circuit) lowered to weighted sums and bootstraps, each within its parameters' noise
/// bound. Clones are cheap.
#[derive(Clone)]
pub struct Program {
    inner: Arc<inner::Program>,
    params: Params,
    inputs: Arc<[Port]>,
    outputs: Arc<[Port]>,
}

impl Program {
    pub(crate) fn new(
        program: inner::Program,
        params: &Params,
        inputs: Arc<[Port]>,
        outputs: Arc<[Port]>,
    ) -> Self {
        Self {
            inner: Arc::new(program),
            params: params.clone(),
            inputs,
            outputs,
        }
    }

    pub(crate) fn inner(&self) -> &inner::Program {
        &self.inner
    }

    /// The parameters that it was planned for.
    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The values that it takes, in order.
    pub fn inputs(&self) -> &[Port] {
        &self.inputs
    }

    /// The values that it gives, in order.
    pub fn outputs(&self) -> &[Port] {
        &self.outputs
    }

    /// Counts its bootstraps and bounds its failure.
    pub fn stats(&self) -> Stats {
        Stats {
            bootstraps: self.inner.lookups().len(),
            depth: self.inner.depth(),
            log2_failure: self.inner.log2_failure(&self.params.budget()),
        }
    }

    /// The seconds that one encrypted run should take on the options' threads, at a speed from
    /// [`Speed::predicted`] or measured with a server key.
    pub fn estimate_seconds(&self, speed: Speed, options: &Options) -> f64 {
        let Speed {
            latency,
            batched,
            batch_size,
        } = speed;
        let speed = schedule::Speed {
            latency,
            batched,
            batch_size: batch_size.max(1),
        };
        schedule::estimate_seconds(&self.inner, 1, schedule_options(options).threads, speed)
    }

    /// Runs the very sums and tables that encryption would, on one clear value for each input.
    pub fn simulate(&self, inputs: &[Value]) -> Result<Vec<Value>> {
        let bits = Port::bits_of(&self.inputs, inputs)?;
        if !self.inner.is_exact_on(&bits) {
            bail!(
                Circuit,
                "the circuit computes something other than bits; save it again from its source"
            );
        }
        Ok(Port::values_of(&self.outputs, &self.inner.evaluate(&bits)))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (inputs, outputs) = (Port::list(self.inputs()), Port::list(self.outputs()));
        write!(
            f,
            "Program({inputs} -> {outputs}, {} bootstraps)",
            self.inner.lookups().len()
        )
    }
}

/// The point that stands for a set bit. A clear bit is 0.
pub(crate) fn unit(params: &Params) -> Torus {
    torus(1, params.inner().table_bits)
}

pub(crate) fn schedule_options(options: &Options) -> schedule::Options {
    schedule::Options::new(NonZeroUsize::new(options.thread_count()))
}

pub(crate) fn schedule_error(error: schedule::Error) -> Error {
    let kind = match error {
        schedule::Error::Cancelled => ErrorKind::Cancelled,
        schedule::Error::Inputs { .. } => ErrorKind::Value,
        schedule::Error::Snapshot => ErrorKind::File,
        _ => ErrorKind::Io,
    };
    Error::new(kind, error)
}

/// Runs one row on all the options' threads, reporting its bootstraps as they finish.
pub(crate) fn execute<B: Backend>(
    program: &inner::Program,
    backend: &B,
    inputs: Vec<B::Wire>,
    options: &Options,
) -> Result<Vec<B::Wire>> {
    use std::ops::ControlFlow::{Break, Continue};
    let total = program.lookups().len() as u64;
    let report = |done| {
        options
            .report("bootstraps", done, total)
            .map_or(Break(()), Continue)
    };
    schedule::run(program, backend, schedule_options(options), inputs, report)
        .map_err(schedule_error)
}
