//! `whorl bench`.

use std::time::Instant;

use serde_json::json;

use crate::failure::Outcome;
use crate::throwaway::{KeyArgs, Keys};
use crate::ui::{Ui, columns, duration};

/// Time one bootstrap on one thread, alone and in a batch
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    keys: KeyArgs,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let ((params, parties), options) = (args.keys.resolve()?, ui.options());
    let start = Instant::now();
    let key = Keys::generate(&params, parties, &options)?.server().clone();
    let keygen = start.elapsed().as_secs_f64();
    let (speed, name) = (key.measure_speed(&options)?, params.name());
    let json = json!({
        "params": name,
        "parties": parties.unwrap_or(1),
        "latency_ms": speed.latency * 1e3,
        "batched_ms": speed.batched * 1e3,
        "batch_size": speed.batch_size,
        "keygen_seconds": keygen,
    });
    let rows = [
        ("parameters", name.into()),
        ("key generation", duration(keygen)),
        ("one bootstrap", format!("{:.3} ms", speed.latency * 1e3)),
        (
            "batched",
            format!(
                "{:.3} ms each, in batches of {}",
                speed.batched * 1e3,
                speed.batch_size
            ),
        ),
    ];
    ui.result(
        json,
        columns(&rows.map(|(name, value)| [name.into(), value])),
    )
}

/// The most memory that this process has held, where the system tells.
#[cfg(unix)]
pub fn peak_memory() -> Option<u64> {
    use nix::sys::resource::{UsageWho, getrusage};

    let unit_bytes = if cfg!(target_vendor = "apple") {
        1
    } else {
        1024
    };
    let units = getrusage(UsageWho::RUSAGE_SELF).ok()?.max_rss();
    Some(u64::try_from(units).ok()? * unit_bytes)
}

#[cfg(not(unix))]
pub fn peak_memory() -> Option<u64> {
    None
}
