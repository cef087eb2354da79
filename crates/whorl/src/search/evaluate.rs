//! Runs a branching program's layers under encryption, on all threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use whorl_compile::branching::{Branching, Gate, Layer, Layers, Source, Wire};
use whorl_math::random::Seed;
use whorl_math::simd::Backend;
use whorl_tfhe::Lwe;
use whorl_tfhe::leveled::{Control, Data, Gates, Workspace};

use super::preset::SET;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::options::Options;

/// The controls that are read or encrypted at a time. Progress is reported between such runs.
pub(super) const CONTROLS_AT_ONCE: usize = 32;
/// Fewer gates than this are not worth another thread's trouble.
const GATES_PER_TASK: usize = 8;

/// Threads for one call, so that nothing is left to hang after a fork.
pub(super) fn thread_pool(options: &Options) -> Result<rayon::ThreadPool> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(options.thread_count())
        .build();
    pool.map_err(|error| Error::new(ErrorKind::Io, error).at("cannot start threads"))
}

/// Refuses a path of more gates than the noise allows.
pub(super) fn check_depth(depth: usize) -> Result<()> {
    if depth > SET.max_depth() {
        bail!(
            Noise,
            "a path of {depth} gates is past the {} that the noise allows",
            SET.max_depth()
        );
    }
    Ok(())
}

/// One sample for each output bit, and the gates that it took.
pub(super) struct Outcome {
    pub samples: Vec<Lwe>,
    pub gates: u64,
}

/// Runs a program that reads each input once, last first, as `feed` supplies the stored controls.
/// Memory does not depend on their number. One run of them is expanded while the last is used.
pub(super) fn run_streamed(
    program: &Branching,
    seed: &Seed,
    mut feed: impl FnMut(&mut [u8], &rayon::ThreadPool) -> Result<()>,
    options: &Options,
) -> Result<Outcome> {
    let workers = Workers::new(program, 2 * CONTROLS_AT_ONCE, options)?;
    let mut run = Run::new(program);
    let total = program.inputs();
    let [mut ready, mut coming] =
        [(); 2].map(|()| workers.blank_controls(CONTROLS_AT_ONCE.min(total)));
    let mut stored = vec![0; coming.len() * SET.control_bytes()];
    let (mut used, mut expanded) = (0, 0);
    while used < total {
        options.report("bits", used as u64, total as u64)?;
        let count = CONTROLS_AT_ONCE.min(total - expanded);
        let stored = &mut stored[..count * SET.control_bytes()];
        feed(stored, &workers.pool)?;
        workers.pool.join(
            || {
                ready[..expanded - used]
                    .iter()
                    .for_each(|control| run.step(|_| control, &workers))
            },
            || workers.expand(stored, seed, expanded, &mut coming),
        );
        std::mem::swap(&mut ready, &mut coming);
        (used, expanded) = (expanded, expanded + count);
    }
    Ok(run.finish())
}

/// Runs any program on stored controls, of which input i is number `order[i]`.
pub(super) fn run_stored(
    program: &Branching,
    seed: &Seed,
    stored: &[u8],
    order: &[usize],
    options: &Options,
) -> Result<Outcome> {
    let workers = Workers::new(program, order.len(), options)?;
    let mut run = Run::new(program);
    let mut controls = workers.blank_controls(order.len());
    workers
        .pool
        .install(|| workers.expand(stored, seed, 0, &mut controls));
    let total = program.depth();
    for done in (0..total).step_by(CONTROLS_AT_ONCE) {
        options.report("layers", done as u64, total as u64)?;
        let layers = done..total.min(done + CONTROLS_AT_ONCE);
        workers
            .pool
            .install(|| layers.for_each(|_| run.step(|input| &controls[order[input]], &workers)));
    }
    Ok(run.finish())
}

struct Workers {
    pool: rayon::ThreadPool,
    gates: Gates,
    /// Each thread's workspace, and its room for operands that no slot holds as they are.
    desks: Vec<Mutex<(Workspace, [Data; 2])>>,
}

impl Workers {
    fn new(program: &Branching, controls: usize, options: &Options) -> Result<Self> {
        check_depth(program.depth())?;
        let data_bytes = program.max_slots() * SET.data_len() * size_of::<u32>();
        options.check_memory(
            "the search",
            (data_bytes + controls * SET.expanded_control_bytes()) as u64,
        )?;
        let desks = (0..options.thread_count())
            .map(|_| Mutex::new((Workspace::default(), [(); 2].map(|()| Data::zero(&SET)))));
        Ok(Self {
            pool: thread_pool(options)?,
            gates: Gates::new(&SET, Backend::detect()),
            desks: desks.collect(),
        })
    }

    fn desk(&self) -> MutexGuard<'_, (Workspace, [Data; 2])> {
        self.desks[self.pool.current_thread_index().unwrap_or(0)]
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn blank_controls(&self, count: usize) -> Vec<Control> {
        (0..count).map(|_| self.gates.blank_control()).collect()
    }

    fn expand(&self, stored: &[u8], seed: &Seed, first: usize, controls: &mut [Control]) {
        let pairs = stored
            .par_chunks(SET.control_bytes())
            .zip(controls)
            .enumerate()
            .with_max_len(1);
        pairs.for_each(|(index, (stored, control))| {
            self.gates.expand(
                stored,
                seed,
                (first + index) as u64,
                control,
                &mut self.desk().0,
            );
        });
    }
}

struct Run<'a> {
    layers: Layers<'a>,
    wires: Wires<'a>,
    outputs: Vec<Option<Data>>,
    gates: u64,
}

impl<'a> Run<'a> {
    fn new(program: &'a Branching) -> Self {
        Self {
            layers: program.layers(),
            wires: Wires {
                program,
                slots: Vec::new(),
            },
            outputs: Vec::new(),
            gates: 0,
        }
    }

    /// Evaluates the next layer, given the control of each input.
    fn step<'c>(&mut self, control_of: impl Fn(usize) -> &'c Control, workers: &Workers) {
        let Layer {
            input,
            shift,
            gates,
        } = self.layers.next().expect("one layer for each step");
        let control = control_of(input);
        self.wires.slots.resize(self.layers.slots(), None);
        self.outputs.extend(
            gates
                .iter()
                .map(|gate| self.wires.slots[gate.output as usize].take()),
        );
        gates
            .par_iter()
            .zip(&mut self.outputs)
            .with_min_len(GATES_PER_TASK)
            .for_each(|(gate, output)| {
                let output = output.get_or_insert_with(|| Data::zero(&SET));
                self.wires.select(control, gate, shift, output, workers);
            });
        for (gate, output) in gates.iter().zip(self.outputs.drain(..)) {
            self.wires.slots[gate.output as usize] = output;
        }
        self.gates += gates.len() as u64;
    }

    fn finish(self) -> Outcome {
        let (mut spare, mut samples) = (Data::zero(&SET), Vec::new());
        for &result in self.layers.results() {
            let row = self.wires.read(result, 0, &mut spare);
            samples.extend((0..self.wires.program.result_bits()).map(|bit| row.extract(bit)));
        }
        Outcome {
            samples,
            gates: self.gates,
        }
    }
}

struct Wires<'a> {
    program: &'a Branching,
    slots: Vec<Option<Data>>,
}

impl Wires<'_> {
    /// A wire's row, moved down by `shift`: its slot, or else a copy made in `spare`.
    fn read<'a>(&'a self, wire: Wire, shift: usize, spare: &'a mut Data) -> &'a Data {
        match wire.source {
            Source::Constant(index) => spare.set_constant(self.program.constant(index)),
            Source::Slot(slot) => {
                let data = self.slots[slot as usize]
                    .as_ref()
                    .expect("a layer reads what earlier ones wrote");
                if !wire.negated && shift == 0 {
                    return data;
                }
                spare.copy_from(data);
            }
        }
        if wire.negated {
            spare.negate();
        }
        spare.shift_down(shift);
        spare
    }

    fn select(
        &self,
        control: &Control,
        gate: &Gate,
        shift: usize,
        output: &mut Data,
        workers: &Workers,
    ) {
        let (work, [high, low]) = &mut *workers.desk();
        workers.gates.cmux(
            control,
            self.read(gate.high, shift, high),
            self.read(gate.low, 0, low),
            output,
            work,
        );
    }
}
