//! What `eval` and `run` say about a finished run.

use std::time::Instant;

use serde_json::json;
use whorl::table::Destination;
use whorl::{Ciphertexts, Program, ServerKey, Stats, Value};

use crate::failure::Outcome;
use crate::ui::{Ui, duration};

pub struct Report {
    params: String,
    stats: Stats,
    /// The evaluation alone.
    seconds: f64,
    /// `None` for a run in the clear.
    public_constants: Option<serde_json::Value>,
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
    key.prepare(&options)?;
    let start = Instant::now();
    let outputs = key.run_resumable(program, inputs, to, &options)?;
    let report = Report::new(program, start);
    let public_constants = Some(note_constants(&outputs, ui));
    Ok((
        outputs,
        Report {
            public_constants,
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
    let counted = values
        .ports()
        .iter()
        .zip(values.values())
        .map(|(port, value)| (port, value.public_bits()));
    let found: Vec<_> = counted.filter(|&(_, bits)| bits > 0).collect();
    if !found.is_empty() {
        let mut named: Vec<String> = (found.iter().take(8))
            .map(|&(port, bits)| match port.ty().width() as usize {
                width if width == bits => port.name().into(),
                width => format!("{bits} of the {width} bits of {}", port.name()),
            })
            .collect();
        named.extend((found.len() > 8).then(|| format!("and {} more", found.len() - 8)));
        ui.note(format_args!(
            "public constants, which are not encrypted: {}",
            named.join(", ")
        ));
    }
    found
        .iter()
        .map(|(port, bits)| json!({"name": port.name(), "bits": bits}))
        .collect()
}
