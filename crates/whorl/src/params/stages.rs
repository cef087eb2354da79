//! The measured noise of circuit bootstrapping and of packing, beside the model's.

use whorl_params::Gadget;
use whorl_params::control::GADGETS;
use whorl_params::packing::Packing;
use whorl_tfhe::experiment::controls::{BATCH, Subject};
use whorl_tfhe::experiment::{self, Moments};
use whorl_tfhe::{SecretKey, SecretRng, ServerKey};

use super::Params;
use crate::error::Result;
use crate::options::Options;

/// Each gadget gets one rotation for this many samples, so that the three take about as long as the bootstraps do.
const SAMPLES_PER_ROTATION: usize = 12;
/// How often each control serves in a chain.
const MOST_USES_OF_A_CONTROL: usize = 100;
/// The wires that are packed take at most this much memory.
const PACKED_BYTES: u64 = 64 << 20;
const GAUSSIAN_KURTOSIS: f64 = 3.0;

/// The noise of one step of circuit bootstrapping or of packing, on a torus of length 1.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stage {
    /// What was measured, after the gadget of the controls if it had any.
    pub name: String,
    /// The errors that were read.
    pub samples: usize,
    /// The model's expectation, without the headroom that failure bounds add.
    pub predicted_variance: f64,
    /// The mean square, so a bias counts too.
    pub measured_variance: f64,
    /// 3 for Gaussian noise, and more where the errors of a few controls dominate.
    pub predicted_kurtosis: f64,
    /// The mean fourth power over the squared variance.
    pub measured_kurtosis: f64,
}

impl Stage {
    fn gaussian(name: impl Into<String>, variance: f64, found: Moments) -> Self {
        Self {
            name: name.into(),
            samples: found.count(),
            predicted_variance: variance,
            measured_variance: found.variance(),
            predicted_kurtosis: GAUSSIAN_KURTOSIS,
            measured_kurtosis: found.kurtosis(),
        }
    }

    /// One CMux, in whose variance the part `heavy` is a χ² variable with a degree of freedom for each level.
    fn cmux(name: String, variance: f64, heavy: f64, levels: usize, found: Moments) -> Self {
        let excess = 6.0 * (heavy / variance).powi(2) / levels as f64;
        Self {
            predicted_kurtosis: GAUSSIAN_KURTOSIS + excess,
            ..Self::gaussian(name, variance, found)
        }
    }
}

/// The stages that the set has, if any. `samples` is the number of bootstraps that were asked for.
pub(super) fn measure(
    params: &Params,
    secret: &SecretKey,
    server: &ServerKey,
    samples: usize,
    rng: &mut SecretRng,
    options: &Options,
) -> Result<Vec<Stage>> {
    let threads = options.thread_count();
    let mut stages = Vec::new();
    if let Some(subject) = Subject::new(secret, server, rng, threads) {
        let batches = samples.div_ceil(SAMPLES_PER_ROTATION * BATCH);
        for index in 0..GADGETS.len() {
            stages.extend(of_gadget(params, &subject, index, batches, rng, options)?);
        }
        let model = subject.set().noise();
        stages.push(Stage::gaussian("lift", model.lift, subject.lift()));
        stages.push(Stage::gaussian("bridge", model.bridge, subject.bridge()));
    }
    let wires = samples.min((PACKED_BYTES / secret.literal().sizes().wire) as usize);
    let found = experiment::packing(secret, wires, rng, threads);
    if let Some((packing, found)) = Packing::of(secret.literal()).zip(found) {
        stages.push(Stage::gaussian("packing", packing.variance(), found));
    }
    Ok(stages)
}

fn of_gadget(
    params: &Params,
    subject: &Subject,
    index: usize,
    batches: usize,
    rng: &mut SecretRng,
    options: &Options,
) -> Result<[Stage; 5]> {
    let gadget = GADGETS[index];
    let controls = batches * BATCH;
    let depth = MOST_USES_OF_A_CONTROL * controls;
    let progress = |done| {
        let done = index * controls + done * BATCH;
        options.report(
            "circuit bootstraps",
            done as u64,
            (GADGETS.len() * controls) as u64,
        )
    };
    let found = subject.run(
        gadget,
        batches,
        depth,
        rng,
        options.thread_count(),
        progress,
    )?;

    let Gadget { base_log, levels } = gadget;
    let name = |what: &str| format!("2^{base_log}×{levels}: {what}");
    let model = subject.set().noise();
    let cmux = model.cmux(gadget);
    let heavy = model.heavy_part(gadget);
    // A digit is twice one gate's output plus another's.
    let at_rotation = 5.0 * params.inner().noise().rotation + model.before_rotation(gadget);
    let chain = format!("chain of {depth} CMux");
    Ok([
        Stage::gaussian(name("input of rotation"), at_rotation, found.at_rotation),
        Stage::gaussian(name("level of a control"), model.rotation, found.level),
        Stage::cmux(
            name("CMux by 0"),
            cmux.control,
            heavy,
            levels,
            found.cmux_of_zero,
        ),
        Stage::cmux(
            name("CMux by 1"),
            cmux.rounding + cmux.control,
            heavy,
            levels,
            found.cmux_of_one,
        ),
        // The coefficients of one row share their controls, and given those the noise is Gaussian.
        Stage::gaussian(
            name(&chain),
            depth as f64 * (cmux.rounding + cmux.control),
            found.chain,
        ),
    ])
}
