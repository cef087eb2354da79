//! `whorl bgv bench`.

use std::path::PathBuf;

use serde_json::json;
use whorl::bgv::{Params, measure_recryption};

use crate::bench::peak_memory;
use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, columns, duration, size};

/// Time one recryption of random slots, and check it. It takes one thread unless --threads is given
#[derive(clap::Args)]
pub struct Args {
    /// The ring's index: that of a preset, or any other odd one for bits
    #[arg(long, value_name = "M", required_unless_present = "params")]
    ring: Option<u64>,
    /// A BGV preset, or a JSON file that defines a set
    #[arg(long, value_name = "P", conflicts_with = "ring")]
    params: Option<PathBuf>,
    /// One integer a slot, instead of a whole element of the Galois ring
    #[arg(long)]
    thin: bool,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let params = args.params.map_or_else(
        || Params::for_ring(args.ring.unwrap_or_default()),
        Params::find,
    )?;
    let threads = ui.threads().unwrap_or(1);
    let found = measure_recryption(&params, args.thin, &ui.options().threads(threads))?;
    let summary = params.summary();
    let memory = peak_memory();
    let kind = if args.thin { "thin" } else { "full" };
    let modulus_bits = params.modulus_bits();
    let security = summary
        .security_bits
        .map_or("not estimated".into(), |bits| format!("{bits:.1} bits"));
    let security = if summary.secure {
        security
    } else {
        security + " (NOT SECURE)"
    };
    let rows = [
        (
            "parameters",
            format!(
                "{}, m = {}, modulus of {modulus_bits} bits",
                params.name(),
                params.definition().m
            ),
        ),
        ("security", security),
        (
            "slots",
            format!("{}, of which {} wrong", params.slots(), found.wrong_slots),
        ),
        ("recryption", format!("{kind}, {}", duration(found.seconds))),
        (
            "capacity",
            format!("{:.0} bits", found.capacity_bits.floor()),
        ),
        (
            "squarings",
            format!(
                "{}, or {} before the next recryption",
                found.squarings_after, found.squarings_between
            ),
        ),
        ("setup", duration(found.setup_seconds)),
        ("memory", memory.map_or("unknown".into(), size)),
    ];
    let report = json!({
        "params": params.name(),
        "thin": args.thin,
        "threads": threads,
        "seconds": found.seconds,
        "cpu_seconds": found.cpu_seconds.filter(|_| threads == 1),
        "setup_seconds": found.setup_seconds,
        "peak_memory_bytes": memory,
        "slots": params.slots(),
        "wrong_slots": found.wrong_slots,
        "capacity_bits": found.capacity_bits,
        "squarings_after": found.squarings_after,
        "squarings_between": found.squarings_between,
        "modulus_bits": modulus_bits,
        "secure": summary.secure,
        "security_bits": summary.security_bits,
    });
    ui.result(
        report,
        columns(&rows.map(|(name, value)| [name.into(), value])),
    )?;
    if found.wrong_slots > 0 {
        Err(Failure::error("recryption gave wrong slots"))
    } else {
        Ok(())
    }
}
