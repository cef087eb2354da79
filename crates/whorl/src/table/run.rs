//! Running a program on every row of a table, or on one set of inputs with checkpoints.

use super::cluster::Cluster;
use super::job::{Job, Progress, check_program, program_digest};
use super::{Cell, Destination, Shape, Table};
use crate::ciphertext::{Ciphertexts, Naming};
use crate::error::{Result, bail};
use crate::key::ServerKey;
use crate::options::Options;
use crate::program::Program;

impl Table {
    /// Runs a program on every row, and gives a table of its outputs.
    ///
    /// Inputs with the same columns follow one another; others stand side by side. Columns go to the ports
    /// of their names, and a result none of whose names is a port's goes to the ports that are left, in order.
    /// Rows keep all threads busy, so compile the program for one thread: that takes the fewest bootstraps.
    pub fn run(
        program: &Program,
        inputs: &[Self],
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        run_on(
            None,
            program,
            inputs,
            server,
            to,
            options,
            Job::deliver_table,
        )
    }
}

impl ServerKey {
    /// Like [`Self::run`], but keeps checkpoints, and saves the outputs if the destination is a file.
    pub fn run_resumable(
        &self,
        program: &Program,
        inputs: &[Ciphertexts],
        to: &Destination,
        options: &Options,
    ) -> Result<Ciphertexts> {
        if to.shrunk {
            bail!(Value, "only a table can be shrunk: use Table::run");
        }
        let save = |outputs: Ciphertexts| {
            to.path
                .as_ref()
                .map_or(Ok(()), |path| outputs.save(path))
                .map(|()| outputs)
        };
        if to.checkpoint.is_none() || program.inputs().is_empty() || program.outputs().is_empty() {
            to.check()?;
            return save(self.run(program, inputs, options)?);
        }
        self.check_inputs(program.inputs(), inputs)?;
        let inputs: Vec<Table> = inputs.iter().map(Table::from).collect();
        run_on(None, program, &inputs, self, to, options, |job, result| {
            let row = result.iter().next().ok_or_else(|| job.damaged())??;
            let values = row.values().to_vec();
            save(Ciphertexts::outputs(
                self.identity(),
                program.outputs(),
                values,
            ))
        })
    }
}

pub(super) fn run_on<'a, T>(
    cluster: Option<&'a mut dyn Cluster>,
    program: &Program,
    inputs: &[Table],
    server: &'a ServerKey,
    to: &'a Destination,
    options: &'a Options,
    deliver: impl FnOnce(&Job<'a>, &Table) -> Result<T>,
) -> Result<T> {
    check_program(program, server, options)?;
    let admitted = inputs.iter().map(|table| server.admit_table(table));
    let inputs = &admitted.collect::<Result<Vec<_>>>()?[..];
    let input = Table::bound(program.inputs(), inputs).or_else(|error| {
        // A clock's value is ignored, so it need not be given.
        let Some(clock) = program.inputs().iter().find(|port| port.is_clock()) else {
            return Err(error);
        };
        let (owner, columns) = (server.owner().clone(), [clock.clone()].into());
        let idle = vec![Cell::zero(&owner, clock.ty())];
        let shape = Shape {
            owner,
            columns,
            naming: Naming::Inputs,
            rows: 1,
            shrunk: false,
        };
        let idle = Table {
            repeats: true,
            ..Table::filled(shape, idle)
        };
        Table::bound(program.inputs(), &[inputs, &[idle]].concat()).or(Err(error))
    })?;
    let mut job = Job::open(
        &input,
        || program_digest(program),
        server,
        cluster,
        to,
        options,
    )?;
    let result = job.run(program, &input, Progress::Bootstraps)?;
    job.finish(&result, deliver)
}
