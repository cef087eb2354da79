//! Measured noise beside the model's.

use std::path::Path;

use whorl_params::control::ControlSet;
use whorl_params::noise;
use whorl_tfhe::experiment::lookups::{self, Sample, Subject};
use whorl_tfhe::multikey::Rehearsal;
use whorl_tfhe::{Backend, SecretKey, SecretRng, ServerKey, StoredServerKey};

use super::{Params, Stage, plot, stages};
use crate::error::{Result, bail};
use crate::file::AtomicFile;
use crate::identity::system_rng;
use crate::options::Options;

const SAMPLES: std::ops::RangeInclusive<usize> = 8..=10_000_000;

/// The noise of real bootstraps under one fresh key, at the largest weights that the set allows.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// The bootstraps that were measured.
    pub samples: usize,
    /// The squared weight of each one's input.
    pub squared_weight: u64,
    /// The error at the input of blind rotation, which decides whether the right entry is read.
    pub at_rotation: Sigma,
    /// The error that a rotation leaves in its result.
    pub rotation: Sigma,
    /// The error that the key switch adds.
    pub key_switch: Sigma,
    /// The error that the modulus switch adds.
    pub modulus_switch: Sigma,
    /// The error that a table forgives, in measured standard deviations: κ in Klemsa's thesis.
    pub kappa: f64,
    /// The rotations that read a wrong entry.
    pub errors: usize,
    /// How many the model expects.
    pub predicted_errors: f64,
    /// The results that would have decrypted to something else than the entry read.
    pub fresh_errors: usize,
    /// The failure rate of Gaussian noise at the upper 99% confidence limit of the measured σ.
    pub log2_failure_at_99: f64,
    /// Circuit bootstraps, CMux and packing, as far as the set has them.
    pub stages: Vec<Stage>,
    params: Params,
    errors_at_rotation: Vec<f64>,
}

/// A standard deviation on a torus of length 1.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sigma {
    /// The model's expectation, without the headroom that failure bounds add.
    pub predicted: f64,
    /// The root mean square, so a bias counts too.
    pub measured: f64,
}

impl Params {
    /// Makes keys, runs from 8 to 10,000,000 bootstraps and reads their errors. The keys are then dropped.
    ///
    /// Where the set has circuit bootstrapping, each of the three gadgets gets a twelfth as many rotations.
    /// A multi-key set is measured with as many parties as it allows.
    pub fn measure(&self, samples: usize, options: &Options) -> Result<Measurement> {
        self.measure_with(Backend::detect(), samples, &mut system_rng()?, options)
    }

    pub(super) fn measure_with(
        &self,
        backend: Backend,
        samples: usize,
        rng: &mut SecretRng,
        options: &Options,
    ) -> Result<Measurement> {
        if !SAMPLES.contains(&samples) {
            bail!(
                Limit,
                "cannot measure {samples} samples; ask for {} to {}",
                SAMPLES.start(),
                SAMPLES.end()
            );
        }
        let set = self.inner().literal();
        let threads = options.thread_count();
        options.check_secure(self.name(), self.is_secure())?;
        let control_bytes =
            ControlSet::of(set).map_or(0, |set| set.stored_bytes() + set.prepared_bytes());
        options.check_memory(
            "the server key",
            set.sizes().server_key + set.sizes().prepared_key + control_bytes,
        )?;
        let progress = |done| options.report("bootstraps", done as u64, samples as u64);
        if set.parties > 1 {
            let joint = Rehearsal::new(backend, set, set.parties, rng, threads);
            let subject = Subject {
                server: &joint.server,
                lwe_key: &joint.lwe_key,
                ring_key: &joint.ring_key,
            };
            let found = lookups::run(subject, samples, rng, threads, progress)?;
            return Ok(Measurement::new(self, &found, Vec::new()));
        }
        let secret = SecretKey::generate(set, rng);
        let stored = StoredServerKey::generate(&secret, rng, threads);
        let server = ServerKey::prepare_for(backend, set, &stored, threads);
        let subject = Subject {
            server: &server,
            lwe_key: secret.lwe_key(),
            ring_key: secret.ring_key(),
        };
        let found = lookups::run(subject, samples, rng, threads, progress)?;
        let stages = stages::measure(self, &secret, &server, samples, rng, options)?;
        Ok(Measurement::new(self, &found, stages))
    }
}

impl Measurement {
    fn new(params: &Params, samples: &[Sample], stages: Vec<Stage>) -> Self {
        let set = params.inner();
        let model = set.noise();
        let count = samples.len() as f64;
        let margin = noise::margin(set.table_bits);
        let errors =
            |stage: fn(&Sample) -> f32| samples.iter().map(move |sample| f64::from(stage(sample)));
        let sigma = |variance: f64, stage| Sigma {
            predicted: variance.sqrt(),
            measured: (errors(stage).map(|error| error * error).sum::<f64>() / count).sqrt(),
        };
        let beyond_margin = |stage| errors(stage).filter(|error| error.abs() > margin).count();
        let at_rotation = sigma(model.at_rotation(set.max_squared_weight), |sample| {
            sample.at_rotation
        });
        let kappa = margin / at_rotation.measured;
        Self {
            samples: samples.len(),
            squared_weight: set.max_squared_weight,
            at_rotation,
            rotation: sigma(model.rotation, |sample| sample.rotation),
            key_switch: sigma(model.key_switch, |sample| sample.key_switch),
            modulus_switch: sigma(model.modulus_switch, |sample| sample.modulus_switch),
            kappa,
            errors: beyond_margin(|sample| sample.at_rotation),
            predicted_errors: count * noise::log2_tail(margin / at_rotation.predicted).exp2(),
            fresh_errors: beyond_margin(|sample| sample.result),
            log2_failure_at_99: noise::log2_tail(
                kappa * lowest_percentile_of_variance(count).sqrt(),
            ),
            stages,
            params: params.clone(),
            errors_at_rotation: errors(|sample| sample.at_rotation).collect(),
        }
    }

    /// A histogram of the errors at the rotation against the predicted curve, as SVG.
    pub fn to_svg(&self) -> String {
        let set = self.params.inner();
        // A set's name is checked to hold nothing that XML would read as markup.
        let title = format!(
            "{}: {} bootstraps at squared weight {}",
            set.name, self.samples, self.squared_weight
        );
        let step = 0.5 / set.polynomial_size as f64;
        let margin = noise::margin(set.table_bits);
        plot::histogram(
            &title,
            &self.errors_at_rotation,
            step,
            self.at_rotation.predicted,
            margin,
        )
    }

    /// Writes [`Self::to_svg`] to a file.
    pub fn save_svg(&self, path: impl AsRef<Path>) -> Result<()> {
        AtomicFile::write_whole(path.as_ref(), self.to_svg().as_bytes())
    }
}

/// One measured variance in a hundred is below this multiple of the true one (Wilson and Hilferty's χ² quantile).
pub(super) fn lowest_percentile_of_variance(samples: f64) -> f64 {
    let spread = 2.0 / (9.0 * samples);
    (1.0 - spread - 2.326_348 * spread.sqrt()).powi(3)
}
