//! Running a plan on every chunk: on this machine's threads or on a cluster, with checkpoints.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use whorl_math::parallel;
use whorl_program::arithmetic::{Arithmetic, Step};

use super::checkpoint::Checkpoint;
use super::plan::{Aim, Inputs, Plan, Recipe, computation};
use super::store::{Packed, Record, damaged};
use crate::bgv::ServerKey;
use crate::error::{Error, ErrorKind, Result};
use crate::identity::system_rng;
use crate::options::Options;
use crate::table::Destination;
use crate::table::cluster::Cluster;

/// One chunk's work: its rows, and a ciphertext for each of the program's inputs but a clock.
pub(super) struct Task {
    pub rows: usize,
    pub inputs: Vec<Option<Record>>,
}

impl Task {
    fn read(&self, input: usize) -> Result<Packed> {
        self.inputs[input]
            .as_ref()
            .ok_or_else(|| damaged("the circuit"))?
            .read()
    }
}

pub(super) struct Job<'a> {
    recipe: Recipe,
    plan: Plan,
    weights: Vec<i64>,
    tasks: &'a [Task],
    checkpoint: Option<Checkpoint>,
    server: &'a ServerKey,
    options: &'a Options,
}

/// The inputs that a program reads, in the order in which it does.
fn inputs_read(program: &Arithmetic) -> impl Iterator<Item = usize> {
    program.steps().iter().filter_map(|step| match step {
        Step::Input(input) => Some(*input),
        _ => None,
    })
}

impl<'a> Job<'a> {
    /// Makes every check that can be made before the work. `what` is "the circuit" or "the query".
    pub fn new(
        (what, program, aim): (&str, &Arithmetic, Aim),
        tasks: &'a [Task],
        server: &'a ServerKey,
        to: &Destination,
        options: &'a Options,
    ) -> Result<Self> {
        to.check()?;
        let mut wears = vec![Vec::new(); inputs_read(program).max().map_or(0, |last| last + 1)];
        let mut hasher = blake3::Hasher::new();
        for input in inputs_read(program) {
            for record in tasks.iter().filter_map(|task| task.inputs[input].as_ref()) {
                record.identify(&mut hasher);
                if !wears[input].contains(&record.wear.words()) {
                    wears[input].push(record.wear.words());
                }
            }
        }
        let (steps, outputs) = (program.steps().to_vec(), program.outputs().to_vec());
        let recipe = Recipe {
            steps,
            outputs,
            wears,
            aim,
        };
        let plan = Plan::new(&recipe, server.params(), what)?;
        options.check_memory("one chunk of rows", plan.chunk_bytes(server.params()))?;

        let mut weights = plan.weights(server.params(), &mut system_rng()?);
        let mut checkpoint = None;
        if let Some(directory) = &to.checkpoint {
            hasher.update(&serde_json::to_vec(&recipe).expect("a recipe is plain data"));
            let job = hasher.finalize().to_string();
            let opened =
                Checkpoint::open((directory, to.interval), server.identity(), job, weights)?;
            weights = checkpoint.insert(opened).weights.clone();
        }
        Ok(Self {
            recipe,
            plan,
            weights,
            tasks,
            checkpoint,
            server,
            options,
        })
    }

    /// Hands each chunk's results to `take`, in order.
    pub fn run(
        &self,
        mut cluster: Option<&mut (dyn Cluster + '_)>,
        mut take: impl FnMut(usize, Vec<Packed>) -> Result<()>,
    ) -> Result<()> {
        let params = self.server.params();
        let mut at_once = self.chunks_at_once();
        if let Some(cluster) = &mut cluster {
            cluster.start(
                &serde_json::to_vec(&(&self.recipe, &self.weights))
                    .expect("a recipe is plain data"),
            )?;
            at_once = cluster.threads()?.max(1) as usize;
        }
        let steps_done = AtomicU64::new(0);
        for group in Vec::from_iter(0..self.tasks.len()).chunks(at_once) {
            let is_saved = |index| {
                self.checkpoint
                    .as_ref()
                    .is_some_and(|saved| saved.has_chunk(index))
            };
            let open: Vec<usize> = group
                .iter()
                .copied()
                .filter(|&index| !is_saved(index))
                .collect();
            steps_done.store((group[0] * self.recipe.steps.len()) as u64, Relaxed);
            let results = match &mut cluster {
                Some(cluster) => self.on_cluster(&mut **cluster, &open)?,
                None => self.on_threads(&open, &steps_done)?,
            };
            let mut results: HashMap<usize, Vec<Packed>> = open.into_iter().zip(results).collect();
            for &index in group {
                let result = match (results.remove(&index), &self.checkpoint) {
                    (Some(result), Some(checkpoint)) => {
                        checkpoint.keep(index, || Packed::join(&result, params))?;
                        Some(result)
                    }
                    (None, Some(checkpoint)) => checkpoint
                        .chunk(index)?
                        .and_then(|bytes| Packed::split(&bytes, params)),
                    (result, None) => result,
                };
                let result = result.filter(|result| result.len() == self.results_of_a_chunk());
                take(index, result.ok_or_else(|| damaged("a chunk's result"))?)?;
            }
        }
        Ok(())
    }

    fn results_of_a_chunk(&self) -> usize {
        let outputs = self.recipe.outputs.len();
        match self.recipe.aim {
            Aim::Totals { .. } => whorl_bgv::Packer::packs(&self.server.params().0, outputs),
            _ => outputs,
        }
    }

    /// Call it once the result is delivered.
    pub fn finish(self) {
        if let Some(checkpoint) = self.checkpoint {
            checkpoint.remove();
        }
    }

    /// A thread for each chunk is quickest, as far as the memory goes.
    fn chunks_at_once(&self) -> usize {
        let params = self.server.params();
        let room = self
            .options
            .memory_bytes()
            .saturating_sub(params.0.sizes().server_key_memory);
        let fitting = room / self.plan.chunk_bytes(params).max(1);
        fitting.clamp(1, self.options.thread_count() as u64) as usize
    }

    fn on_threads(&self, chunks: &[usize], steps_done: &AtomicU64) -> Result<Vec<Vec<Packed>>> {
        let total = (self.tasks.len() * self.recipe.steps.len()) as u64;
        let threads_each = (self.options.thread_count() / chunks.len().max(1)).max(1);
        let is_cancelled = AtomicBool::new(false);
        let run = |&index: &usize| {
            let go_on = |stage: &'static str, _, _| {
                let done = steps_done.fetch_add(u64::from(stage == "steps"), Relaxed);
                let is_stopped = self.options.report("steps", done, total).is_err();
                !(is_cancelled.fetch_or(is_stopped, Relaxed) || is_stopped)
            };
            let work = computation(
                self.server,
                (threads_each, self.options.memory_bytes()),
                &go_on,
            );
            let task = &self.tasks[index];
            let read = &mut |input| task.read(input);
            self.plan.run(
                &work,
                &self.weights,
                Inputs {
                    rows: task.rows,
                    read,
                },
            )
        };
        parallel::map(chunks.len().max(1), chunks, run)
            .into_iter()
            .collect()
    }

    fn on_cluster(&self, cluster: &mut dyn Cluster, chunks: &[usize]) -> Result<Vec<Vec<Packed>>> {
        let params = self.server.params();
        for task in chunks.iter().map(|&index| &self.tasks[index]) {
            let inputs = inputs_read(self.plan.program()).map(|input| task.read(input));
            let mut message = Packed::join(&inputs.collect::<Result<Vec<_>>>()?, params);
            message.extend((task.rows as u64).to_le_bytes());
            cluster.submit(&message)?;
        }
        let mut results = Vec::with_capacity(chunks.len());
        while let Some(&waiting) = chunks.get(results.len()) {
            self.options
                .report("chunks", waiting as u64, self.tasks.len() as u64)?;
            if let Some(bytes) = cluster.oldest()? {
                results.push(
                    Packed::split(&bytes, params).ok_or_else(|| damaged("a worker's result"))?,
                );
            }
        }
        Ok(results)
    }
}

/// What a member of a [`Cluster`] runs. All machines need the same release.
pub struct Worker {
    plan: Plan,
    weights: Vec<i64>,
    server: ServerKey,
}

impl Worker {
    /// For the bytes that [`Cluster::start`] was given.
    pub fn new(server: &ServerKey, plan: &[u8]) -> Result<Self> {
        let (recipe, weights): (Recipe, _) = serde_json::from_slice(plan)
            .map_err(|cause| Error::new(ErrorKind::File, cause).at("the plan"))?;
        let plan = Plan::new(&recipe, server.params(), "the plan")?;
        Ok(Self {
            plan,
            weights,
            server: server.clone(),
        })
    }

    /// The result for the bytes that [`Cluster::submit`] was given.
    pub fn run(&self, chunk: &[u8], options: &Options) -> Result<Vec<u8>> {
        let (params, broken) = (self.server.params(), || damaged("the chunk"));
        let (inputs, rows) = chunk.split_last_chunk().ok_or_else(broken)?;
        let rows = u64::from_le_bytes(*rows).min(params.slots() as u64) as usize;
        let inputs = Packed::split(inputs, params).ok_or_else(broken)?;
        let mut inputs: HashMap<usize, Packed> =
            inputs_read(self.plan.program()).zip(inputs).collect();
        let read = &mut |input| inputs.remove(&input).ok_or_else(broken);
        let go_on = |stage, done: usize, total: usize| {
            options.report(stage, done as u64, total as u64).is_ok()
        };
        let work = computation(
            &self.server,
            (options.thread_count(), options.memory_bytes()),
            &go_on,
        );
        Ok(Packed::join(
            &self.plan.run(&work, &self.weights, Inputs { rows, read })?,
            params,
        ))
    }
}
