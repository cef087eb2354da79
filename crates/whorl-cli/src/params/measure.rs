//! `whorl params measure`.

use std::path::PathBuf;

use serde_json::{Value, json};
use whorl::params::{Measurement, Params, Sigma, Stage};

use crate::failure::Outcome;
use crate::ui::{Ui, columns};

#[derive(clap::Args)]
pub struct Args {
    /// A preset's name or a parameter file
    #[arg(value_name = "P")]
    params: PathBuf,
    /// The number of bootstraps
    #[arg(long, value_name = "N", default_value_t = 2000)]
    #[arg(value_parser = clap::value_parser!(u32).range(8..=10_000_000))]
    samples: u32,
    /// Write a histogram of the errors against the predicted curve, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let params = Params::find(&args.params)?;
    let found = params.measure(args.samples as usize, &ui.options())?;
    // The figures come first, so that a bad path does not lose a long run.
    ui.result(to_json(&params, &found), to_text(&params, &found))?;
    if let Some(path) = args.plot {
        found.save_svg(path)?;
    }
    Ok(())
}

fn to_json(params: &Params, found: &Measurement) -> Value {
    let sigmas = |sigma: Sigma| json!({ "predicted_sigma": sigma.predicted, "measured_sigma": sigma.measured });
    let stage = |stage: &Stage| {
        json!({
            "name": stage.name,
            "samples": stage.samples,
            "predicted_variance": stage.predicted_variance,
            "measured_variance": stage.measured_variance,
            "predicted_kurtosis": stage.predicted_kurtosis,
            "measured_kurtosis": stage.measured_kurtosis,
        })
    };
    json!({
        "params": params.name(),
        "samples": found.samples,
        "squared_weight": found.squared_weight,
        "predicted_sigma": found.at_rotation.predicted,
        "measured_sigma": found.at_rotation.measured,
        "errors": found.errors,
        "predicted_errors": found.predicted_errors,
        "fresh_errors": found.fresh_errors,
        "kappa": found.kappa,
        "log2_failure_at_99": found.log2_failure_at_99,
        "rotation": sigmas(found.rotation),
        "key_switch": sigmas(found.key_switch),
        "modulus_switch": sigmas(found.modulus_switch),
        "stages": found.stages.iter().map(stage).collect::<Value>(),
    })
}

fn to_text(params: &Params, found: &Measurement) -> String {
    let row = |name: &str, sigma: Sigma| {
        [
            name.into(),
            format!("{:.3e}", sigma.predicted),
            format!("{:.3e}", sigma.measured),
            format!("{:.3}", sigma.measured / sigma.predicted),
        ]
    };
    let table = columns(&[
        ["σ", "predicted", "measured", "ratio"].map(String::from),
        row("left by rotation", found.rotation),
        row("key switch", found.key_switch),
        row("modulus switch", found.modulus_switch),
        row("input of rotation", found.at_rotation),
    ]);
    let bootstraps = format!(
        "{}: {} bootstraps at squared weight {}\n{table}\
         wrong entries read: {} ({:.1} predicted); wrong fresh results: {}\n\
         κ = {:.2}; failure at the upper 99% limit of σ: 2^{:.1}",
        params.name(),
        found.samples,
        found.squared_weight,
        found.errors,
        found.predicted_errors,
        found.fresh_errors,
        found.kappa,
        found.log2_failure_at_99,
    );
    if found.stages.is_empty() {
        return bootstraps;
    }
    format!("{bootstraps}\n\n{}", stage_table(&found.stages))
}

fn stage_table(stages: &[Stage]) -> String {
    let header = [
        "variance",
        "predicted",
        "measured",
        "ratio",
        "kurtosis",
        "predicted",
    ];
    let mut rows = vec![header.map(String::from)];
    for stage in stages {
        rows.push([
            stage.name.clone(),
            format!("{:.2e}", stage.predicted_variance),
            format!("{:.2e}", stage.measured_variance),
            format!("{:.2}", stage.measured_variance / stage.predicted_variance),
            format!("{:.2}", stage.measured_kurtosis),
            format!("{:.2}", stage.predicted_kurtosis),
        ]);
    }
    columns(&rows)
}
