//! Circuits on the slot engine.

use std::fmt;
use std::sync::Arc;

use whorl_bgv::Wear;
use whorl_program::arithmetic::{Arithmetic, Step};

use super::job::{Job, Task};
use super::plan::{Aim, Plan, Recipe};
use super::table::{Layout, Table};
use crate::bgv::{Params, ServerKey};
use crate::binding::{Naming, Offer, bind_offers};
use crate::circuit::{Circuit, refusal};
use crate::error::{Result, bail};
use crate::options::Options;
use crate::port::Port;
use crate::table::Destination;
use crate::table::cluster::Cluster;
use crate::value::Value;

/// The seconds of one step for each coefficient and each prime. Runs under `slots` on a Zen 5 core come within a third.
const PRODUCT_SECONDS: f64 = 6e-8;
const OTHER_STEP_SECONDS: f64 = 8e-9;

/// A circuit as sums and products, with the least depth that was found and then the fewest products.
#[derive(Clone)]
pub struct Program {
    arithmetic: Arc<Arithmetic>,
    params: Params,
    inputs: Vec<Port>,
    outputs: Vec<Port>,
}

impl Program {
    /// Lowers a circuit for these parameters, whatever its depth.
    pub fn new(circuit: &Circuit, params: &Params) -> Result<Self> {
        let lowered = circuit
            .inner()
            .compile_for_slots(params.modulus(), circuit.cycles());
        let Some(arithmetic) = lowered.map_err(refusal)? else {
            bail!(
                Params,
                "a model, or a circuit in signed digits, cannot run in slots"
            );
        };
        Ok(Self {
            arithmetic: Arc::new(arithmetic),
            params: params.clone(),
            inputs: circuit.inputs().to_vec(),
            outputs: circuit.outputs().to_vec(),
        })
    }

    /// The most products in a row.
    pub fn depth(&self) -> usize {
        self.arithmetic.depth()
    }

    /// The products for each chunk of rows.
    pub fn products(&self) -> usize {
        self.arithmetic.products()
    }

    /// The seconds that a run on so many fresh rows should take on the options' threads, without any recryptions.
    /// It refuses a circuit that is too deep, as a run would.
    pub fn estimate_seconds(&self, rows: u64, options: &Options) -> Result<f64> {
        let recipe = Recipe {
            steps: self.arithmetic.steps().to_vec(),
            outputs: self.arithmetic.outputs().to_vec(),
            wears: vec![
                vec![Wear::fresh(&self.params.0, false).words()];
                Port::total_width(&self.inputs)
            ],
            aim: Aim::Reuse,
        };
        let plan = Plan::new(&recipe, &self.params, "the circuit")?;
        let mut seconds = 0.0;
        for (index, step) in plan.program().steps().iter().enumerate() {
            let each = if let Step::Product(..) = step {
                PRODUCT_SECONDS
            } else {
                OTHER_STEP_SECONDS
            };
            seconds += each * (plan.primes_of(index, &self.params) * self.params.0.degree()) as f64;
        }
        let chunks = rows.div_ceil(self.params.slots() as u64);
        Ok(seconds * chunks as f64 / options.thread_count() as f64)
    }

    /// Runs the very sums and products that encryption would, on one clear value for each input.
    pub fn simulate(&self, inputs: &[Value]) -> Result<Vec<Value>> {
        let bits = Port::bits_of(&self.inputs, inputs)?;
        let outputs = self.arithmetic.simulate(1, |input, _| bits[input].into());
        let bits: Vec<bool> = outputs.iter().map(|rows| rows[0] == 1).collect();
        Ok(Port::values_of(&self.outputs, &bits))
    }

    /// Each chunk's inputs, from tables that stand side by side.
    fn tasks(&self, tables: &[Table]) -> Result<Vec<Task>> {
        let mut offers = Vec::new();
        for table in tables {
            let (name, ports) = (&*table.name, table.columns()?);
            let naming = if let Layout::Ports(_, naming) = table.layout {
                naming
            } else {
                Naming::Inputs
            };
            offers.push(Offer {
                name,
                naming,
                ports,
            });
            if !table
                .chunks
                .iter()
                .map(|chunk| chunk.rows)
                .eq(tables[0].chunks.iter().map(|chunk| chunk.rows))
            {
                bail!(
                    Value,
                    "{name} and {} stand side by side, so they need as many rows, encrypted in the same batches",
                    tables[0].name
                );
            }
        }
        let places = bind_offers(&self.inputs, &offers)?;
        let task = |chunk: usize| {
            let bits = |(port, place): (&Port, &Option<(usize, usize)>)| match *place {
                Some((table, column)) => tables[table].chunks[chunk].columns[column]
                    .iter()
                    .cloned()
                    .map(Some)
                    .collect(),
                None => vec![None; port.ty().width() as usize],
            };
            let by_port = self.inputs.iter().zip(&places).map(bits).collect();
            Task {
                rows: tables[0].chunks[chunk].rows,
                inputs: Port::to_declared_order(&self.inputs, by_port),
            }
        };
        Ok((0..tables[0].chunks.len()).map(task).collect())
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "slots::Program({} products, depth {})",
            self.products(),
            self.depth()
        )
    }
}

impl Table {
    /// Runs a program on every row, and gives a table of its outputs. One that is too deep is refused before any work.
    ///
    /// Inputs with the same columns follow one another, and others stand side by side. A [shrunk](Destination::shrunk)
    /// result is sooner made, and has no depth left for another run.
    pub fn run(
        program: &Program,
        inputs: &[Self],
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        Self::run_on(None, program, inputs, server, to, options)
    }

    /// The same on a cluster of [`Worker`](super::Worker)s, if there is one.
    #[doc(hidden)]
    pub fn run_on(
        cluster: Option<&mut dyn Cluster>,
        program: &Program,
        inputs: &[Self],
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        if program.params != *server.params() {
            bail!(
                Params,
                "the program was made for other parameters than the server key's"
            );
        }
        let tasks = program.tasks(&side_by_side(inputs, server)?)?;
        let aim = if to.shrunk { Aim::Decrypt } else { Aim::Reuse };
        let job = Job::new(
            ("the circuit", &program.arithmetic, aim),
            &tasks,
            server,
            to,
            options,
        )?;

        let outputs = (0..program.arithmetic.outputs().len()).collect();
        let by_port = Port::from_declared_order(&program.outputs, outputs).concat();
        let layout = Layout::Ports(program.outputs.clone(), Naming::Outputs);
        let rows = tasks.iter().map(|task| task.rows as u64).sum();
        let result = Self::write(server.identity(), (&layout, rows), to, |table| {
            job.run(cluster, |chunk, outputs| {
                table.start_chunk(tasks[chunk].rows)?;
                by_port
                    .iter()
                    .try_for_each(|&output| table.push(&outputs[output]))
            })
        })?;
        job.finish();
        Ok(result)
    }
}

/// The inputs, with those that have the same columns joined. There is at least one.
fn side_by_side(inputs: &[Table], server: &ServerKey) -> Result<Vec<Table>> {
    let mut groups: Vec<Vec<Table>> = Vec::new();
    for table in inputs {
        table
            .identity
            .check(&table.name, server.identity(), "the server key")?;
        match groups
            .iter_mut()
            .find(|group| group[0].layout == table.layout)
        {
            Some(group) => group.push(table.clone()),
            None => groups.push(vec![table.clone()]),
        }
    }
    if groups.is_empty() {
        bail!(Value, "at least one table is needed");
    }
    groups.iter().map(|group| Table::join_rows(group)).collect()
}
