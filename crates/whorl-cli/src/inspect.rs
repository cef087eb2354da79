//! `whorl inspect`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use whorl::{Circuit, FileInfo, Params, Port, Speed};

use crate::failure::{Failure, Outcome};
use crate::source::CircuitFlags;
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
    keys: KeyArgs,
    /// Base a circuit's time estimate on bootstraps timed here, with a throwaway key
    #[arg(long)]
    measure: bool,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    if FileInfo::recognises(&args.file) && FileInfo::read(&args.file)?.kind() != "circuit" {
        return describe_file(&args.file, ui);
    }
    let (params, parties) = args.keys.resolve()?;
    let circuit = args.circuit.load(&args.file)?;
    let options = ui.options();
    let measure = || -> Outcome<_> {
        Ok(Keys::generate(&params, parties, &options)?
            .server()
            .measure_speed(&options)?)
    };
    describe_circuit(
        &circuit,
        &params,
        args.measure.then(measure).transpose()?,
        ui,
    )
}

pub fn describe_circuit(
    circuit: &Circuit,
    params: &Params,
    measured: Option<Speed>,
    ui: &Ui,
) -> Outcome {
    let (speed, basis) = match measured {
        Some(speed) => (speed, "at the speed measured here"),
        None => (Speed::predicted(params), "by the cost model"),
    };
    let options = ui.options();
    let program = circuit.compile(params, &options)?;
    let (stats, seconds) = (program.stats(), program.estimate_seconds(speed, &options));
    let threads = ui
        .threads()
        .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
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
        "bootstraps": stats.bootstraps,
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
        ("parameters", params.name().into()),
        ("bootstraps", stats.bootstraps.to_string()),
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

/// All that is printed comes from the header, which holds no secret.
fn describe_file(path: &Path, ui: &Ui) -> Outcome {
    let info = FileInfo::verify(path)?;
    let mut header: Value = serde_json::from_str(&info.to_json()).map_err(Failure::error)?;
    let bytes = path.metadata().map_or(0, |metadata| metadata.len());
    // A file may call its numbers by any name, so their security is worked out again.
    let secure = Params::from_json(&header["params"].to_string())
        .ok()
        .map(|params| params.is_secure());
    let verdict = secure.map_or(
        "",
        |secure| if secure { " (secure)" } else { " (NOT SECURE)" },
    );
    let mut rows = vec![
        [
            "kind".into(),
            format!(
                "{}{}",
                info.kind(),
                if info.is_secret() {
                    " (keep it private)"
                } else {
                    ""
                }
            ),
        ],
        ["key".into(), brief(&header["key"])],
        [
            "parameters".into(),
            format!(
                "{}{verdict}",
                brief(header["params"].get("name").unwrap_or(&header["params"]))
            ),
        ],
        [
            "size".into(),
            format!(
                "{}, format {}, checksums right",
                size(bytes),
                header["version"]
            ),
        ],
    ];
    let details = header["details"].as_object().into_iter().flatten();
    rows.extend(details.map(|(name, value)| [name.replace('_', " "), brief(value)]));
    header["bytes"] = bytes.into();
    if let Some(secure) = secure {
        header["secure"] = secure.into();
    }
    ui.result(header, columns(&rows))
}

fn brief(value: &Value) -> String {
    match (value, value["name"].as_str().zip(value["type"].as_str())) {
        (_, Some((name, ty))) => format!("{name}: {ty}"),
        (Value::String(text), _) => text.clone(),
        (Value::Array(items), _) => {
            let more = (items.len() > 16).then(|| format!("and {} more", items.len() - 16));
            items
                .iter()
                .take(16)
                .map(brief)
                .chain(more)
                .collect::<Vec<_>>()
                .join(", ")
        }
        _ => value.to_string(),
    }
}
