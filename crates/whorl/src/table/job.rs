//! A job: one run or the many of a fold, from its last checkpoint to its delivery.

use std::sync::Arc;
use std::time::Instant;

use whorl_program::schedule::{self, RowInputs, Snapshot, Status};

use super::cell::{check_not_shrunk, check_shrinkable};
use super::checkpoint::{Checkpoint, Identity, Position};
use super::cluster::{self, Cluster};
use super::pack::PackingSpool;
use super::store::Spool;
use super::{Cell, Destination, Row, RowStream, Shape, Table};
use crate::ciphertext::{Bits, Naming};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::key::{Run, ServerKey, TorusWire, schedule_error};
use crate::options::Options;
use crate::port::Port;
use crate::program::Program;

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
        if cluster.is_some() && options.is_repeatable() {
            bail!(
                Value,
                "a run on a cluster cannot be repeatable, since its chunks follow the workers at hand; \
                 run it on one machine"
            );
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
        let program = self.server.runnable(program, self.options)?;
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
        let server = self.server;
        let options = self.options;
        let mut cluster = self.cluster.take();
        let scratch = self.to.scratch_directory();
        // A checkpoint packs whichever rows are finished by then, so the bytes would depend on the clock.
        let packs_afterwards = options.is_repeatable() && self.checkpoint.is_some();
        let packing_key = server.packing_key().filter(|_| !packs_afterwards);
        let spool = PackingSpool::new(&shape, written, packing_key, &scratch, options)?;
        let total = input
            .rows()
            .saturating_mul(program.inner().mix().bootstraps() as u64);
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
                let run = server.start(program, options)?;
                // A lone row needs no telling apart, and so gives what `ServerKey::run` does.
                let is_told_apart = options.is_repeatable() && input.rows() > 1;
                let mut local = Local {
                    pass: &mut pass,
                    run: &run,
                    table_digest: is_told_apart.then(|| input.digest(options)).transpose()?,
                    next_row: start,
                };
                run.all_rows(resume, &mut local).map_err(|stop| stop.0)?;
            }
        }
        let last = pass.spool.finish()?;
        self.cluster = cluster;
        self.position.parts.push(last);
        let result = match &self.position.parts[..] {
            [only] => only.clone(),
            parts => Table::join_rows(parts)?,
        };
        match server.packing_key() {
            Some(key) if packs_afterwards => result.packed(key, &scratch, options),
            _ => Ok(result),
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
    spool: PackingSpool<'a>,
    total: u64,
    progress: Progress,
}

impl Pass<'_, '_> {
    pub fn write(&mut self, row: &Row) -> Result<()> {
        self.spool.push(row.clone())
    }

    /// Reports progress, and saves a checkpoint if one is due or the run is being cancelled.
    pub fn tick(
        &mut self,
        bootstraps_done: u64,
        snapshot: impl FnOnce() -> Snapshot<TorusWire>,
    ) -> Result<()> {
        let job = &mut *self.job;
        let reported = match self.progress {
            Progress::Bootstraps => job
                .options
                .report("bootstraps", bootstraps_done, self.total),
            Progress::Rows(done, total) => job.options.report("rows folded", done, total),
        };
        let has_begun = bootstraps_done > 0 || job.position.step > 0;
        if let Some(checkpoint) = &mut job.checkpoint
            && has_begun
            && (reported.is_err() || job.last_saved.elapsed() >= job.to.interval)
        {
            if !self.spool.is_empty() {
                let next = Spool::new(&self.shape, &job.to.scratch_directory())?;
                job.position.parts.push(self.spool.cut(next)?);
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
    run: &'l Run<'l>,
    /// With a row's number, it says which row that is in a repeatable run.
    table_digest: Option<String>,
    next_row: u64,
}

/// Carries the crate's errors through the scheduler, without a public conversion from the scheduler's own.
struct Stop(Error);

impl From<schedule::Error> for Stop {
    fn from(error: schedule::Error) -> Self {
        Self(schedule_error(error))
    }
}

impl Local<'_, '_, '_> {
    fn inputs(&mut self, row: &Row) -> Result<RowInputs<TorusWire>> {
        let cells = row.iter().map(Cell::full).collect::<Result<Vec<_>>>()?;
        let values: Vec<_> = cells.iter().map(|bits| Some(bits.as_ref())).collect();
        let place = match &self.table_digest {
            Some(digest) => format!("{digest} {}", self.next_row),
            None => String::new(),
        };
        self.next_row += 1;
        let reporting = self.pass.job.options.silent();
        self.run.inputs(&values, place.as_bytes(), &reporting)
    }
}

impl schedule::Rows<TorusWire> for Local<'_, '_, '_> {
    type Error = Stop;

    fn read(&mut self) -> Result<Option<RowInputs<TorusWire>>, Stop> {
        match self.pass.rows.next().transpose().map_err(Stop)? {
            Some(row) => self.inputs(&row).map(Some).map_err(Stop),
            None => Ok(None),
        }
    }

    fn write(&mut self, outputs: Vec<Arc<TorusWire>>) -> Result<(), Stop> {
        let cells = self.run.outputs(outputs).into_iter();
        let row = cells.map(|wires| Cell::from(Bits::Wires(wires))).collect();
        self.pass.write(&row).map_err(Stop)
    }

    fn tick(&mut self, status: &Status<TorusWire>) -> Result<(), Stop> {
        self.pass
            .tick(status.bootstraps_done(), || status.snapshot())
            .map_err(Stop)
    }
}

/// A hash of all that a program computes, and of its ports.
pub(super) fn program_digest(program: &Program) -> String {
    program.digest().to_string()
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
    server.runnable(program, options).map(drop)
}
