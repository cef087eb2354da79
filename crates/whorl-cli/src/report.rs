//! What `eval` and `run` say about a finished run.

use std::fmt::Display;
use std::path::Path;
use std::time::Instant;

use serde_json::json;
use whorl::frontend::listed;
use whorl::party::ResultRows;
use whorl::table::{Destination, Table};
use whorl::{Ciphertext, Ciphertexts, Params, Port, Program, ServerKey, Stats, Value};

use crate::failure::Outcome;
use crate::ui::{Ui, duration, size};

pub struct Report {
    params: String,
    stats: Stats,
    /// The evaluation alone.
    seconds: f64,
    /// `None` for a run in the clear.
    public_constants: Option<serde_json::Value>,
    fingerprint: Option<String>,
}

/// Runs under encryption, with the key's preparation off the clock.
pub fn timed_run(
    key: &ServerKey,
    program: &Program,
    inputs: &[Ciphertexts],
    to: &Destination,
    ui: &Ui,
) -> Outcome<(Ciphertexts, Report)> {
    let options = ui.options();
    let program = &key.prepare_for(program, &options)?;
    let start = Instant::now();
    let outputs = key.run_resumable(program, inputs, to, &options)?;
    let report = Report::new(program, start);
    let public_constants = Some(note_constants(&outputs, ui));
    let fingerprint = note_fingerprint(&(&outputs).into(), key.params(), ui);
    Ok((
        outputs,
        Report {
            public_constants,
            fingerprint,
            ..report
        },
    ))
}

pub fn timed_simulation(program: &Program, inputs: &[Value]) -> Outcome<(Vec<Value>, Report)> {
    let start = Instant::now();
    Ok((program.simulate(inputs)?, Report::new(program, start)))
}

impl Report {
    fn new(program: &Program, start: Instant) -> Self {
        let seconds = start.elapsed().as_secs_f64();
        Self {
            params: program.params().name().into(),
            stats: program.stats(),
            seconds,
            public_constants: None,
            fingerprint: None,
        }
    }

    pub fn json(&self) -> serde_json::Value {
        let Stats {
            bootstraps, depth, ..
        } = self.stats;
        let mut json = json!({"params": self.params, "bootstraps": bootstraps, "depth": depth, "seconds": self.seconds});
        if let Some(constants) = &self.public_constants {
            json["public_constants"] = constants.clone();
        }
        if let Some(fingerprint) = &self.fingerprint {
            json["fingerprint"] = fingerprint.as_str().into();
        }
        json
    }

    pub fn text(&self) -> String {
        let Stats {
            bootstraps, depth, ..
        } = self.stats;
        let how = match self.public_constants {
            Some(_) => format!("in {}", duration(self.seconds)),
            None => "simulated in the clear".into(),
        };
        let plural = if bootstraps == 1 { "" } else { "s" };
        format!(
            "{bootstraps} bootstrap{plural}, {depth} deep, {how} (parameters: {})",
            self.params
        )
    }
}

/// Says which values have bits that anyone can read, and gives the field `public_constants`.
pub fn note_constants(values: &Ciphertexts, ui: &Ui) -> serde_json::Value {
    let public_bits = values.values().iter().map(Ciphertext::public_bits);
    note_public_bits(values.ports().iter().zip(public_bits), ui)
}

/// Like [`note_constants`], given each port's count of such bits.
pub fn note_public_bits<'a>(
    counts: impl Iterator<Item = (&'a Port, usize)>,
    ui: &Ui,
) -> serde_json::Value {
    let mut described = Vec::new();
    let mut entries = Vec::new();
    for (port, bits) in counts.filter(|&(_, bits)| bits > 0) {
        let width = port.ty().width() as usize;
        described.push(if bits == width {
            port.name().into()
        } else {
            format!("{bits} of the {width} bits of {}", port.name())
        });
        entries.push(json!({"name": port.name(), "bits": bits}));
    }
    if !described.is_empty() {
        ui.note(format_args!(
            "public constants, which are not encrypted: {}",
            listed(described)
        ));
    }
    entries.into()
}

/// The fingerprint of a result that parties will open, or that replicas compare. Any other has no use for one.
fn fingerprint(result: &ResultRows, params: &Params, ui: &Ui) -> Option<String> {
    if params.parties() == 1 && !ui.is_repeatable() {
        return None;
    }
    // Somebody's input has none, and nor has a shrunk table.
    result.fingerprint().ok()
}

/// Says a result's fingerprint, if it has a use for one.
pub fn note_fingerprint(result: &ResultRows, params: &Params, ui: &Ui) -> Option<String> {
    let fingerprint = fingerprint(result, params, ui)?;
    ui.note(format_args!("the result's fingerprint is {fingerprint}"));
    Some(fingerprint)
}

/// The fingerprint of a file that holds such a result. A pipe cannot be read again for it.
pub fn fingerprint_of_file(path: &Path, ui: &Ui) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    let table = Table::load(path).ok()?;
    fingerprint(&(&table).into(), table.params(), ui)
}

/// Reports a file that was written. Its path and size join the fields of `json`.
pub fn written(path: &Path, what: impl Display, mut json: serde_json::Value, ui: &Ui) -> Outcome {
    let bytes = path.metadata().map_or(0, |metadata| metadata.len());
    ui.note(format_args!(
        "wrote {what} to {} ({})",
        path.display(),
        size(bytes)
    ));
    json["path"] = path.display().to_string().into();
    json["bytes"] = bytes.into();
    ui.result(json, "")
}
