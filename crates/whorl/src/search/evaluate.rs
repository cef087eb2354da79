//! Hands a branching program to the scheduler, segment by segment, with the encrypted bits that each reads.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::sync::Arc;

use whorl_compile::branching::{Branching, SEGMENT_INPUTS};
use whorl_math::random::Seed;
use whorl_program::schedule::{self, Pool, RowInputs};
use whorl_tfhe::Lwe;

use super::engine::{LeveledEngine, LeveledWire};
use super::preset::SET;
use crate::error::{Result, bail};
use crate::key::schedule_error;
use crate::options::Options;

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
/// Memory does not depend on their number.
pub(super) fn run_streamed(
    program: &Branching,
    seed: &Seed,
    mut feed: impl FnMut(&mut [u8]) -> Result<()>,
    options: &Options,
) -> Result<Outcome> {
    check_limits(program, SEGMENT_INPUTS, options)?;
    let mut controls = Arc::new(Vec::new());
    let read = |inputs: &[usize]| {
        let bytes = Arc::make_mut(&mut controls);
        bytes.resize(inputs.len() * SET.control_bytes(), 0);
        feed(bytes)?;
        let bit = |(place, input)| LeveledWire::Stored {
            controls: controls.clone(),
            place,
            stream: (program.inputs() - 1 - input) as u64,
        };
        Ok(inputs.iter().copied().enumerate().map(bit).collect())
    };
    run(program, seed, read, "bits", options)
}

/// Runs any program on stored controls, of which input i is number `order[i]`.
pub(super) fn run_stored(
    program: &Branching,
    seed: &Seed,
    stored: &Arc<Vec<u8>>,
    order: &[usize],
    options: &Options,
) -> Result<Outcome> {
    check_limits(program, order.len(), options)?;
    let bit = |&input: &usize| LeveledWire::Stored {
        controls: stored.clone(),
        place: order[input],
        stream: order[input] as u64,
    };
    let read = |inputs: &[usize]| Ok(inputs.iter().map(bit).collect());
    run(program, seed, read, "layers", options)
}

fn check_limits(program: &Branching, controls: usize, options: &Options) -> Result<()> {
    check_depth(program.depth())?;
    let row_bytes = program.max_slots() * SET.data_len() * size_of::<u32>();
    let control_bytes = controls * SET.expanded_control_bytes();
    options.check_memory("the search", (row_bytes + control_bytes) as u64)
}

/// `read` gives the stored bits of these inputs. Progress is counted in layers, under the name `stage`.
fn run(
    program: &Branching,
    seed: &Seed,
    mut read: impl FnMut(&[usize]) -> Result<Vec<LeveledWire>>,
    stage: &'static str,
    options: &Options,
) -> Result<Outcome> {
    let threads = options.thread_count();
    let pool = Pool::new(schedule::Options::new(NonZeroUsize::new(threads)));
    let engine = Arc::new(LeveledEngine::new(seed));
    let mut wires = Vec::new();
    let mut gates = 0;
    let mut layers_done = 0;
    for segment in program.segments(SET.polynomial_size, threads) {
        wires.extend(read(&segment.new_inputs)?.into_iter().map(Arc::new));
        gates += segment.program.mix().cmux as u64;
        let report = |_| match options.report(stage, layers_done, program.depth() as u64) {
            Ok(()) => ControlFlow::Continue(()),
            Err(_) => ControlFlow::Break(()),
        };
        let inputs = RowInputs { wires, seed: 0 };
        wires = pool
            .run(&Arc::new(segment.program), &engine, inputs, report)
            .map_err(schedule_error)?;
        layers_done = segment.layers_done as u64;
    }
    let sample = |wire: &Arc<LeveledWire>| match &**wire {
        LeveledWire::Result(sample) => sample.clone(),
        _ => unreachable!("the last segment gives results"),
    };
    Ok(Outcome {
        samples: wires.iter().map(sample).collect(),
        gates,
    })
}
