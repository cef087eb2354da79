//! Spreading a table's rows over other machines.
//!
//! A [`Cluster`] only carries bytes there and back, as the Python package does with Dask. Order, checkpoints
//! and folds stay here. All machines need the same release.

use std::collections::VecDeque;
use std::ops::Range;

use whorl_compile::circuit;
use whorl_program::port;
use whorl_program::schedule::Snapshot;

use super::job::{Job, Pass, same_columns};
use super::{Destination, Fold, Shape, Table};
use crate::ciphertext::Naming;
use crate::circuit::Circuit;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::key::ServerKey;
use crate::options::Options;
use crate::port::Port;
use crate::program::Program;

/// About a second of one thread, beside which a task's few milliseconds of overhead vanish.
const CHUNK_BOOTSTRAPS: u64 = 1024;
/// Enough to fill batches, even where each row is one chain.
const CHUNK_MIN_ROWS: u64 = 16;
/// The client holds every chunk that is out, so wide rows go in smaller chunks.
const CHUNK_MAX_BYTES: u64 = 32 << 20;
/// Results are taken in order, so a thread needs work in hand while an older chunk is late.
const CHUNKS_PER_THREAD: u64 = 4;

/// Workers that hold the server key, and call [`run_chunk`].
pub trait Cluster {
    /// Announces the circuit, as [`Circuit::to_bytes`] gives it, of the chunks that follow.
    fn start(&mut self, circuit: &[u8]) -> Result<()>;

    /// How many chunks can be worked on at once just now.
    fn threads(&mut self) -> Result<u64>;

    /// Queues a chunk of rows.
    fn submit(&mut self, chunk: &[u8]) -> Result<()>;

    /// The result of the oldest chunk not yet returned, or `None` after a short wait for it.
    fn oldest(&mut self) -> Result<Option<Vec<u8>>>;
}

/// The error for a [`Cluster`] to give when it has failed.
pub fn failure(message: &str) -> Error {
    Error::new(ErrorKind::Io, message)
}

/// [`Table::run`] on a cluster.
pub fn run(
    cluster: &mut dyn Cluster,
    program: &Program,
    inputs: &[Table],
    server: &ServerKey,
    to: &Destination,
    options: &Options,
) -> Result<Table> {
    super::run::run_on(
        Some(cluster),
        program,
        inputs,
        server,
        to,
        options,
        Job::deliver_table,
    )
}

/// [`Table::fold`] on a cluster.
pub fn fold(
    cluster: &mut dyn Cluster,
    table: &Table,
    fold: &Fold,
    server: &ServerKey,
    to: &Destination,
    options: &Options,
) -> Result<Table> {
    super::fold::fold_on(Some(cluster), table, fold, server, to, options)
}

/// A worker's part: one chunk's results.
pub fn run_chunk(
    program: &Program,
    chunk: &[u8],
    server: &ServerKey,
    options: &Options,
) -> Result<Vec<u8>> {
    Table::run(
        program,
        &[Table::from_bytes(chunk)?],
        server,
        &Destination::temporary(),
        options,
    )?
    .to_bytes()
}

/// A program as a circuit that needs no more planning. Its inputs are numbered, so that names cannot clash.
fn planned(program: &Program) -> Circuit {
    let ports = |ports: &[Port], name: &dyn Fn(usize, &Port) -> String| {
        let positions =
            Port::from_declared_order(ports, (0..Port::total_width(ports) as u32).collect());
        let each = ports.iter().zip(positions).enumerate();
        each.map(|(index, (port, positions))| port::Port {
            name: name(index, port),
            ty: port.ty().0,
            positions,
        })
        .collect()
    };
    let (inputs, outputs) = (
        ports(program.inputs(), &|index, _| index.to_string()),
        ports(program.outputs(), &|_, port| port.name().into()),
    );
    Circuit::new(circuit::Circuit::from_program(
        inputs,
        outputs,
        program.inner().clone(),
    ))
}

/// Runs these rows of a pass, and writes their results in order.
pub(super) fn spread(
    cluster: &mut dyn Cluster,
    pass: &mut Pass<'_, '_>,
    mut unsent: Range<u64>,
) -> Result<()> {
    let (circuit, inner) = (planned(pass.program), pass.program.inner());
    cluster.start(&circuit.to_bytes())?;
    let lookups = inner.mix().bootstraps() as u64;
    let row_bytes = (inner.inputs() + inner.outputs().len()) as u64
        * pass.program.params().inner().sizes().wire;
    let most_rows = (CHUNK_BOOTSTRAPS / lookups.max(1))
        .max(CHUNK_MIN_ROWS)
        .min(CHUNK_MAX_BYTES / row_bytes)
        .max(1);
    let (mut written, mut sent) = (unsent.start, VecDeque::new());
    while !unsent.is_empty() || !sent.is_empty() {
        pass.tick(written * lookups, Snapshot::default)?;
        let threads = cluster.threads()?.max(1);
        while !unsent.is_empty() && (sent.len() as u64) < CHUNKS_PER_THREAD.saturating_mul(threads)
        {
            // Chunks get smaller towards the end, so that all workers finish together.
            let left = unsent.end - unsent.start;
            let fair = left
                .div_ceil(threads.saturating_mul(2))
                .max(CHUNK_MIN_ROWS.min(unsent.end.div_ceil(threads)));
            let count = most_rows.min(fair).min(left);
            let rows = pass
                .rows
                .by_ref()
                .take(count as usize)
                .collect::<Result<Vec<_>>>()?;
            let shape = Shape {
                columns: circuit.inputs().into(),
                naming: Naming::Inputs,
                rows: count,
                ..pass.shape.clone()
            };
            cluster.submit(
                &Table::new(shape, move || Box::new(rows.clone().into_iter().map(Ok)))
                    .to_bytes()?,
            )?;
            sent.push_back(count);
            unsent.start += count;
        }
        let Some(bytes) = cluster.oldest()? else {
            continue;
        };
        let result = Table::from_bytes(&bytes)?;
        result
            .shape
            .owner
            .check("a worker's result", &pass.shape.owner, "the server key")?;
        if Some(result.rows()) != sent.pop_front()
            || !same_columns(result.columns(), &pass.shape.columns)
        {
            bail!(
                File,
                "a worker's result does not match its chunk; give all machines the same release of whorl"
            );
        }
        result.stream().try_for_each(|row| pass.write(&row?))?;
        written += result.rows();
    }
    pass.tick(written * lookups, Snapshot::default)
}
