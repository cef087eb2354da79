//! `whorl inspect`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whorl::frontend::{InputFile, listed};
use whorl::sequential::Stimulus;
use whorl::{Circuit, Params, Port, Speed, Stats};

use crate::failure::{Failure, Outcome};
use crate::public::PublicArgs;
use crate::report::fingerprint_of_file;
use crate::sequential::StimulusArgs;
use crate::source::CircuitFlags;
use crate::table::slots;
use crate::throwaway::{KeyArgs, Keys};
use crate::ui::{Ui, columns, duration, size};
use crate::values::list;

/// Describe a circuit, key or ciphertext, without printing any secret
#[derive(clap::Args)]
pub struct Args {
    /// A circuit, or any file that whorl wrote
    file: PathBuf,
    #[command(flatten)]
    circuit: CircuitFlags,
    #[command(flatten)]
    cycles: StimulusArgs,
    #[command(flatten)]
    public: PublicArgs,
    #[command(flatten)]
    keys: KeyArgs,
    /// Base a circuit's time estimate on bootstraps timed here, with a throwaway key
    #[arg(long)]
    measure: bool,
    /// Compare the engines for a table of this many rows
    #[arg(long = "rows", value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1 << 40))]
    table_rows: Option<u64>,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let input = InputFile::open(&args.file)?;
    if input.info().is_some_and(|info| info.kind() != "circuit") {
        return describe_file(input, &args.file, ui);
    }
    let mut circuit = args.circuit.load_input(input, &args.file, ui)?;
    let public = args.public.resolve(&circuit)?;
    let in_slots = args.keys.for_slots()?;
    if args.table_rows.is_some() || in_slots.is_some() {
        slots::refuse_cycles(args.cycles.is_given())?;
        let (by_gates, in_slots) = match in_slots {
            Some(params) => (Params::default(), params),
            None => (args.keys.resolve()?.0, whorl::bgv::Params::preset("slots")?),
        };
        let rows = args.table_rows.unwrap_or(in_slots.slots() as u64);
        return slots::compare(&public.fold_all(&circuit)?, rows, &by_gates, &in_slots, ui);
    }
    let (params, parties) = args.keys.resolve()?;
    let mut stimulus = None;
    if args.cycles.is_given() {
        let start = args.cycles.start(&circuit, &args.circuit, &public);
        stimulus = Some(
            args.cycles
                .add_public_columns(start, &circuit, &public, ui)?,
        );
    } else {
        circuit = public.fold_all(&circuit)?;
    }
    let mut measured = None;
    if args.measure {
        let keys = Keys::generate(&params, parties, &ui.options())?;
        measured = Some(keys.server().measure_speed(&ui.options())?);
    }
    describe_circuit(&circuit, stimulus, &params, measured, ui)
}

/// The cost is that of the whole stimulus, if there is one.
pub fn describe_circuit(
    circuit: &Circuit,
    stimulus: Option<Stimulus>,
    params: &Params,
    measured: Option<Speed>,
    ui: &Ui,
) -> Outcome {
    let (speed, basis) = match measured {
        Some(speed) => (speed, "at the speed measured here"),
        None => (Speed::predicted(params), "by the cost model"),
    };
    let options = ui.options();
    let (stats, seconds) = match stimulus {
        Some(stimulus) => stimulus.estimate(params, speed, &options)?,
        None => {
            let program = circuit.compile(params, &options)?;
            (program.stats(), program.estimate_seconds(speed, &options))
        }
    };
    let threads = ui.thread_count();
    let ports = |ports: &[Port]| -> Value {
        let entry = |port: &Port| json!({"name": port.name(), "type": port.ty().to_string(), "width": port.ty().width()});
        ports.iter().map(entry).collect()
    };
    let json = json!({
        "kind": "circuit",
        "inputs": ports(circuit.inputs()),
        "outputs": ports(circuit.outputs()),
        "gates": circuit.gates(),
        "latches": circuit.latches(),
        "params": params.name(),
        "secure": params.is_secure(),
        "bootstraps": stats.bootstraps,
        "circuit_bootstraps": stats.circuit_bootstraps,
        "cmux": stats.cmux,
        "depth": stats.depth,
        "log2_failure": stats.log2_failure,
        "threads": threads,
        "estimated_seconds": seconds,
    });
    let failure = match stats.bootstraps {
        0 => "none: nothing is bootstrapped".into(),
        _ => format!("at most 2^{:.1} for the whole circuit", stats.log2_failure),
    };
    let rows = [
        ("kind", "circuit".into()),
        ("inputs", list(circuit.inputs())),
        ("outputs", list(circuit.outputs())),
        ("gates", circuit.gates().to_string()),
        ("latches", circuit.latches().to_string()),
        ("parameters", marked(params.name(), params.is_secure())),
        ("bootstraps", stats.bootstraps.to_string()),
        ("mix", mix(&stats)),
        ("depth", stats.depth.to_string()),
        ("failure", failure),
        (
            "time",
            format!(
                "about {} with --threads {threads}, {basis}",
                duration(seconds)
            ),
        ),
    ];
    ui.result(
        json,
        columns(&rows.map(|(name, value)| [name.into(), value])),
    )
}

fn mix(stats: &Stats) -> String {
    if stats.circuit_bootstraps == 0 {
        return "gates only".into();
    }
    let gates = stats.bootstraps - stats.circuit_bootstraps;
    format!(
        "{gates} for gates, and {} circuit bootstraps that control {} CMux",
        stats.circuit_bootstraps, stats.cmux
    )
}

/// All that is printed comes from the header, which holds no secret.
fn describe_file(input: InputFile, path: &Path, ui: &Ui) -> Outcome {
    let (info, bytes) = input.verify()?;
    let mut header: Value = serde_json::from_str(&info.to_json()).map_err(Failure::error)?;
    // A file may call its numbers by any name, so their name and security are worked out again.
    let summary = info.summary();
    let parameters = match &summary {
        Some(summary) => marked(&summary.name, summary.secure),
        None => brief(header["params"].get("name").unwrap_or(&header["params"])),
    };
    let caution = match info.is_secret() {
        true => " (keep it private)",
        false => "",
    };
    let version = &header["version"];
    let layout = format!("{}, format {version}, checksums right", size(bytes));
    let mut rows = vec![
        ["kind".into(), format!("{}{caution}", info.kind())],
        ["key".into(), brief(&header["key"])],
        ["parameters".into(), parameters],
        ["size".into(), layout],
    ];
    for (name, value) in header["details"].as_object().into_iter().flatten() {
        rows.push([name.replace('_', " "), brief(value)]);
    }
    if let Some(fingerprint) = fingerprint_of_file(path, ui) {
        header["fingerprint"] = fingerprint.as_str().into();
        rows.push(["fingerprint".into(), fingerprint]);
    }
    header["bytes"] = bytes.into();
    if let Some(summary) = summary {
        header["secure"] = summary.secure.into();
    }
    ui.result(header, columns(&rows))
}

fn marked(params: &str, is_secure: bool) -> String {
    let verdict = if is_secure { "secure" } else { "NOT SECURE" };
    format!("{params} ({verdict})")
}

fn brief(value: &Value) -> String {
    if let (Some(name), Some(ty)) = (value["name"].as_str(), value["type"].as_str()) {
        return format!("{name}: {ty}");
    }
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => listed(items.iter().map(brief)),
        _ => value.to_string(),
    }
}
