//! A job: one run or the many of a fold, from its last checkpoint to its delivery.

use std::hash::{Hash, Hasher};
use std::time::Instant;

use whorl_program::schedule::{self, Snapshot, Status};
use whorl_tfhe::Lwe;

use super::cell::{check_not_shrunk, check_shrinkable};
use super::checkpoint::{Checkpoint, Identity, Position};
use super::cluster::{self, Cluster};
use super::store::Spool;
use super::{Cell, Destination, Row, RowStream, Shape, Table};
use crate::ciphertext::{Bits, Naming};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::key::{Engine, ServerKey};
use crate::options::Options;
use crate::port::Port;
use crate::program::{Program, schedule_error, schedule_options};

pub(super) struct Job<'a> {
    pub server: &'a ServerKey,
    pub options: &'a Options,
    to: &'a Destination,
    cluster: Option<&'a mut dyn Cluster>,
    checkpoint: Option<Checkpoint>,
    last_saved: Instant,
    position: Position,
}

impl<'a> Job<'a> {
    /// `circuit` gives a hash of what is computed on `input`.
    pub fn open(
        input: &Table,
        circuit: impl FnOnce() -> String,
        server: &'a ServerKey,
        cluster: Option<&'a mut dyn Cluster>,
        to: &'a Destination,
        options: &'a Options,
    ) -> Result<Self> {
        input
            .shape
            .owner
            .check(&input.name, server.owner(), "the server key")?;
        check_not_shrunk(input)?;
        if to.shrunk {
            check_shrinkable(server)?;
        }
        to.check()?;
        let (checkpoint, position) = match &to.checkpoint {
            Some(directory) => {
                let identity = Identity {
                    circuit: circuit(),
                    input: input.digest(options)?,
                };
                Checkpoint::open(directory, server.owner(), identity, options)
                    .map(|(kept, at)| (Some(kept), at))?
            }
            None => (None, Position::default()),
        };
        Ok(Self {
            server,
            options,
            to,
            cluster,
            checkpoint,
            last_saved: Instant::now(),
            position,
        })
    }

    /// The runs that are finished, here or before the checkpoint.
    pub fn step(&self) -> u64 {
        self.position.step
    }

    /// What they have made.
    pub fn carried(&self) -> Option<&Table> {
        self.position.carried.as_ref()
    }

    /// Ends a step, and gives the copy of what it made that the next step must use: its own files may go.
    pub fn advance(&mut self, made: &Table) -> Result<Table> {
        let (step, carried) = (self.position.step.saturating_add(1), self.detached(made)?);
        self.position = Position {
            step,
            carried: Some(carried.clone()),
            ..Position::default()
        };
        Ok(carried)
    }

    /// A table that will outlast the checkpoint's files.
    fn detached(&self, table: &Table) -> Result<Table> {
        match (&self.checkpoint, table.depth) {
            (None, 0) => Ok(table.clone()),
            _ => table.spooled(&self.to.scratch_directory(), &self.options.silent()),
        }
    }

    pub fn damaged(&self) -> Error {
        Error::new(
            ErrorKind::File,
            "the checkpoint does not fit its job; remove it to start afresh",
        )
    }

    /// Runs the present step. `input` has one column for each of the program's inputs.
    pub fn run(&mut self, program: &Program, input: &Table, progress: Progress) -> Result<Table> {
        let owner = self.server.owner().clone();
        let shape = Shape {
            owner,
            columns: program.outputs().into(),
            naming: Naming::Outputs,
            rows: 0,
            shrunk: false,
        };
        if self.checkpoint.is_some() {
            let digest = program_digest(program);
            // A fold plans its steps for the threads at hand. Finished rows hold under any plan.
            if std::mem::replace(&mut self.position.program, digest.clone()) != digest
                || self.cluster.is_some()
            {
                self.position.in_flight.clear();
            }
        }
        let written = self
            .position
            .parts
            .iter()
            .map(Table::rows)
            .fold(0, u64::saturating_add);
        let resume = Snapshot {
            written,
            rows: std::mem::take(&mut self.position.in_flight),
        };
        let start = written.saturating_add(resume.rows.len() as u64);
        if start > input.rows()
            || self
                .position
                .parts
                .iter()
                .any(|part| !same_columns(part.columns(), &shape.columns))
        {
            return Err(self.damaged());
        }
        let (server, options, mut cluster) = (self.server, self.options, self.cluster.take());
        let spool = Spool::new(&shape, &self.to.scratch_directory())?;
        let total = input
            .rows()
            .saturating_mul(program.inner().lookups().len() as u64);
        let mut pass = Pass {
            job: self,
            program,
            rows: input.stream_from(start),
            shape,
            spool,
            total,
            progress,
        };
        match &mut cluster {
            Some(cluster) => cluster::spread(&mut **cluster, &mut pass, written..input.rows())?,
            None => {
                let engine = server.engine(options)?;
                let mut local = Local {
                    pass: &mut pass,
                    engine,
                };
                schedule::run_rows(
                    program.inner(),
                    &engine,
                    schedule_options(options),
                    resume,
                    &mut local,
                )
                .map_err(|stop| stop.0)?;
            }
        }
        let last = pass.spool.finish()?;
        self.cluster = cluster;
        self.position.parts.push(last);
        match &self.position.parts[..] {
            [only] => Ok(only.clone()),
            parts => Table::join_rows(parts),
        }
    }

    /// Hands the result over, and only then lets the checkpoint go.
    pub fn finish<T>(
        mut self,
        result: &Table,
        deliver: impl FnOnce(&Self, &Table) -> Result<T>,
    ) -> Result<T> {
        let delivered = deliver(&self, result);
        match (self.checkpoint.take(), &delivered) {
            (Some(checkpoint), Ok(_)) => checkpoint.remove(),
            // The first error is the one to report, and an earlier state stands if this one cannot be saved.
            (Some(mut checkpoint), Err(_)) => {
                drop(checkpoint.save(&mut self.position, &Snapshot::default()))
            }
            (None, _) => {}
        }
        delivered
    }

    pub fn deliver_table(&self, result: &Table) -> Result<Table> {
        let delivered = result.delivered(self.server, self.to, self.options)?;
        if self.to.shrunk {
            return Ok(delivered);
        }
        let is_own_file = self
            .to
            .path
            .as_ref()
            .is_some_and(|path| *delivered.name == path.display().to_string());
        if is_own_file {
            Ok(delivered)
        } else {
            self.detached(result)
        }
    }
}

pub(super) fn same_columns(left: &[Port], right: &[Port]) -> bool {
    left.iter()
        .map(|port| (port.name(), port.ty()))
        .eq(right.iter().map(|port| (port.name(), port.ty())))
}

/// What the progress hook is told during a run.
#[derive(Clone, Copy)]
pub(super) enum Progress {
    Bootstraps,
    /// For a fold that takes one row a run: so many rows of so many.
    Rows(u64, u64),
}

/// One run in progress: its rows to come, and its results since the last checkpoint.
pub(super) struct Pass<'p, 'a> {
    job: &'p mut Job<'a>,
    pub program: &'p Program,
    pub rows: RowStream,
    /// Of the results.
    pub shape: Shape,
    spool: Spool,
    total: u64,
    progress: Progress,
}

impl Pass<'_, '_> {
    pub fn write(&mut self, row: &Row) -> Result<()> {
        self.spool.push(row)
    }

    /// Reports progress, and saves a checkpoint if one is due or the run is being cancelled.
    pub fn tick(
        &mut self,
        lookups_done: u64,
        snapshot: impl FnOnce() -> Snapshot<Lwe>,
    ) -> Result<()> {
        let job = &mut *self.job;
        let reported = match self.progress {
            Progress::Bootstraps => job.options.report("bootstraps", lookups_done, self.total),
            Progress::Rows(done, total) => job.options.report("rows folded", done, total),
        };
        let has_begun = lookups_done > 0 || job.position.step > 0;
        if let Some(checkpoint) = &mut job.checkpoint
            && has_begun
            && (reported.is_err() || job.last_saved.elapsed() >= job.to.interval)
        {
            if self.spool.rows() > 0 {
                let next = Spool::new(&self.shape, &job.to.scratch_directory())?;
                job.position
                    .parts
                    .push(std::mem::replace(&mut self.spool, next).finish()?);
            }
            checkpoint.save(&mut job.position, &snapshot())?;
            job.last_saved = Instant::now();
        }
        reported
    }
}

/// A run on this machine's threads.
struct Local<'l, 'p, 'a> {
    pass: &'l mut Pass<'p, 'a>,
    engine: Engine<'a>,
}

/// Carries the crate's errors through the scheduler, without a public conversion from the scheduler's own.
struct Stop(Error);

impl From<schedule::Error> for Stop {
    fn from(error: schedule::Error) -> Self {
        Self(schedule_error(error))
    }
}

impl Local<'_, '_, '_> {
    fn wires(&self, row: Row) -> Result<Vec<Lwe>> {
        let options = self.pass.job.options;
        let each = row
            .iter()
            .map(|cell| Ok(self.engine.wires(cell.full()?.as_ref())));
        let mut wires =
            Port::to_declared_order(self.pass.program.inputs(), each.collect::<Result<_>>()?);
        self.engine.separate_copies(&mut wires, &options.silent())?;
        Ok(wires)
    }
}

impl schedule::Rows<Lwe> for Local<'_, '_, '_> {
    type Error = Stop;

    fn read(&mut self) -> Result<Option<Vec<Lwe>>, Stop> {
        self.pass
            .rows
            .next()
            .map(|row| self.wires(row?))
            .transpose()
            .map_err(Stop)
    }

    fn write(&mut self, outputs: Vec<Lwe>) -> Result<(), Stop> {
        let cells = Port::from_declared_order(&self.pass.shape.columns, outputs);
        let row = cells
            .into_iter()
            .map(|wires| Cell::from(Bits::Wires(wires)))
            .collect();
        self.pass.write(&row).map_err(Stop)
    }

    fn tick(&mut self, status: &Status<Lwe>) -> Result<(), Stop> {
        self.pass
            .tick(status.lookups_done(), || status.snapshot())
            .map_err(Stop)
    }
}

/// A hash of all that a program computes, and of its ports.
pub(super) fn program_digest(program: &Program) -> String {
    /// `Hash` is used only to walk the program. Should another release walk it otherwise, a checkpoint is refused.
    struct Walk(std::io::BufWriter<blake3::Hasher>);
    impl Hasher for Walk {
        fn write(&mut self, bytes: &[u8]) {
            std::io::Write::write_all(&mut self.0, bytes).expect("hashing cannot fail");
        }

        fn finish(&self) -> u64 {
            unreachable!("the whole digest is read instead")
        }
    }
    let (inner, mut walk) = (
        program.inner(),
        Walk(std::io::BufWriter::new(blake3::Hasher::new())),
    );
    (
        inner.inputs(),
        inner.tables(),
        inner.lookups(),
        inner.outputs(),
    )
        .hash(&mut walk);
    for ports in [program.inputs(), program.outputs()] {
        serde_json::to_string(&crate::port::StoredPort::list(ports))
            .expect("ports are plain JSON")
            .hash(&mut walk);
    }
    walk.0
        .into_inner()
        .expect("hashing cannot fail")
        .finalize()
        .to_string()
}

/// Refuses a program that a table cannot feed or hold, or that the key cannot run.
pub(super) fn check_program(
    program: &Program,
    server: &ServerKey,
    options: &Options,
) -> Result<()> {
    if program.inputs().is_empty() || program.outputs().is_empty() {
        bail!(
            Circuit,
            "a circuit needs at least one input and one output to run on a table"
        );
    }
    let (sizes, bits) = (
        server.params().inner().sizes(),
        program.inner().inputs() + program.inner().outputs().len(),
    );
    options.check_memory(
        "the server key with one row",
        sizes.server_key + sizes.prepared_key + sizes.wire * bits as u64,
    )?;
    server.check_program(program)
}
