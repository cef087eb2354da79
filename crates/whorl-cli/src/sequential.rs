//! What `eval`, `run` and `inspect` do when they are given a stimulus, a state or output cycles.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::json;
use whorl::frontend::InputFile;
use whorl::sequential::{OutputCycles, State, Stimulus};
use whorl::table::{Csv, CsvFormat, Destination, Table};
use whorl::{Ciphertexts, Circuit, Params, Port, ServerKey, Stats};

use crate::failure::{Failure, Outcome};
use crate::public::Public;
use crate::source::CircuitFlags;
use crate::table::{self, CsvArgs};
use crate::throwaway::Keys;
use crate::ui::{Ui, duration};
use crate::values::ValueArgs;

#[derive(clap::Args)]
pub struct StimulusArgs {
    /// A row of inputs for each clock cycle: a CSV file (- for standard input) or, for `run`, an encrypted one
    #[arg(long, value_name = "FILE", group = "rows")]
    pub stimulus: Option<PathBuf>,
    /// Give the outputs of these cycles, counted from 1: all, last, or a list such as 1,5-8,last [default: all
    /// of a stimulus, else the last]
    #[arg(long, value_name = "LIST")]
    output_cycles: Option<OutputCycles>,
}

#[derive(clap::Args)]
pub struct StateArgs {
    /// Start from the registers that an earlier run saved
    #[arg(long, value_name = "STATE.ct")]
    state: Option<PathBuf>,
    /// Save the registers after the last cycle, for a later run
    #[arg(long, value_name = "STATE.ct")]
    save_state: Option<PathBuf>,
}

impl StateArgs {
    pub fn is_given(&self) -> bool {
        self.state.is_some() || self.save_state.is_some()
    }
}

impl StimulusArgs {
    pub fn is_given(&self) -> bool {
        self.stimulus.is_some() || self.output_cycles.is_some()
    }

    /// A stimulus with what these flags say, but no rows yet.
    pub fn start(&self, circuit: &Circuit, flags: &CircuitFlags, public: &Public) -> Stimulus {
        let mut stimulus = Stimulus::new(circuit).public(public.names());
        for (name, value) in &public.values {
            stimulus = stimulus.hold(name, value.clone());
        }
        if let Some(cycles) = flags.cycles {
            stimulus = stimulus.cycles(cycles.into());
        }
        if let Some(cycles) = &self.output_cycles {
            stimulus = stimulus.outputs(cycles.clone());
        }
        stimulus
    }

    /// Adds the server's side of the stimulus file: an encrypted table, or the public columns of a CSV file.
    pub fn add_file(&self, stimulus: Stimulus, public: &Public, ui: &Ui) -> Outcome<Stimulus> {
        let Some(input) = self.open(public)? else {
            return Ok(stimulus);
        };
        if input.info().is_some() {
            public.check_all_have_values()?;
            return Ok(stimulus.encrypted_rows(&Table::from_input(input)?));
        }
        if public.named.is_empty() {
            let name = input.name();
            return Err(Failure::error(format_args!(
                "{name} is not encrypted; name its public columns with --public, or encrypt it with `whorl encrypt \
                 --stimulus`"
            )));
        }
        Ok(stimulus.rows(&public.named, self.read_csv(input, &public.named, ui)?))
    }

    /// Adds what an estimate needs of a CSV file: its public columns or, to count its rows, all of them.
    pub fn add_public_columns(
        &self,
        stimulus: Stimulus,
        circuit: &Circuit,
        public: &Public,
        ui: &Ui,
    ) -> Outcome<Stimulus> {
        let Some(input) = self.open(public)? else {
            return Ok(stimulus);
        };
        let mut columns = public.named.clone();
        if columns.is_empty() {
            columns = Port::needing_values(circuit.inputs());
            columns.retain(|port| public.names().all(|name| name != port.name()));
        }
        Ok(stimulus.rows(&columns, self.read_csv(input, &columns, ui)?))
    }

    /// The stimulus file. Without one, no public input may be waiting for its column.
    fn open(&self, public: &Public) -> Outcome<Option<InputFile>> {
        match &self.stimulus {
            Some(path) if path == Path::new("-") => Ok(Some(InputFile::open("/dev/stdin")?)),
            Some(path) => Ok(Some(InputFile::open(path)?)),
            None => public.check_all_have_values().map(|()| None),
        }
    }

    fn read_csv(&self, input: InputFile, columns: &[Port], ui: &Ui) -> Outcome<Csv> {
        let name = input.name().to_owned();
        Ok(match self.stimulus.as_ref().filter(|path| path.is_file()) {
            Some(path) => CsvFormat::new().open(path, columns, &ui.options())?,
            None => CsvFormat::new().read(input, &name, columns, &ui.options())?,
        })
    }
}

/// Says what becomes of a design's state when nothing was asked of it.
pub fn note_state(circuit: &Circuit, flags: &CircuitFlags, is_table: bool, ui: &Ui) {
    let bits = circuit.latches();
    let has = format!("the design has {bits} bit{} of state", plural(bits as u64));
    if bits > 0 && is_table {
        ui.note(format_args!(
            "{has}, and each row starts again from their initial values; for a row on each cycle, use --stimulus"
        ));
    } else if bits > 0 && flags.cycles.is_none() && circuit.cycles() == 1 {
        ui.note(format_args!(
            "{has}, and these are its outputs before the first clock edge; use --cycles or --stimulus to clock it"
        ));
    }
}

/// Adds what `eval` was given in the clear: values to hold, and a file with a column for every other input.
pub fn add_clear_inputs(
    mut stimulus: Stimulus,
    ports: &[Port],
    values: &ValueArgs,
    file: Option<(&CsvArgs, &Path)>,
    ui: &Ui,
) -> Outcome<Stimulus> {
    let (held, values) = match file {
        Some(_) => values.named(ports)?,
        None => (ports.to_vec(), values.all(ports)?),
    };
    for (port, value) in held.iter().zip(values) {
        stimulus = stimulus.hold(port.name(), value);
    }
    let Some((csv, path)) = file else {
        return Ok(stimulus);
    };
    let held: HashSet<&str> = held.iter().map(Port::name).collect();
    let mut columns = Port::needing_values(ports);
    columns.retain(|port| !held.contains(port.name()));
    if columns.is_empty() {
        return Err(Failure::error(
            "no input is left for the stimulus to give; use --cycles in its place",
        ));
    }
    Ok(stimulus.rows(&columns, csv.open(path, &columns, ui)?))
}

/// `eval --clear`.
pub fn simulate(stimulus: Stimulus, outputs: &[Port], params: &Params, ui: &Ui) -> Outcome {
    let run = RefCell::new(stimulus.simulate(params, &ui.options())?);
    let rows = std::iter::from_fn(|| run.borrow_mut().next());
    let report = || {
        let run = run.borrow();
        Report::new(params, run.cycles(), run.stats(), run.seconds())
    };
    table::print_rows(outputs, rows, || report().json(), ui)?;
    ui.note(report().text("simulated in the clear"));
    Ok(())
}

/// `eval`.
pub fn eval(stimulus: Stimulus, outputs: &[Port], keys: &Keys, ui: &Ui) -> Outcome {
    let options = ui.options();
    let stimulus = stimulus.encrypting(&keys.encrypting());
    let run = RefCell::new(stimulus.run(keys.server(), &options)?);
    let rows = std::iter::from_fn(|| run.borrow_mut().next());
    let rows = rows.map(|row| keys.decrypt_all(&row?, &options));
    let report = || {
        let run = run.borrow();
        Report::new(
            keys.server().params(),
            run.cycles(),
            run.stats(),
            run.seconds(),
        )
    };
    table::print_rows(outputs, rows, || report().json(), ui)?;
    ui.note(report().timed_text());
    Ok(())
}

/// `run`. Of the `inputs`, a table gives a row for each cycle, and any other file is held.
pub fn run(
    mut stimulus: Stimulus,
    inputs: Vec<InputFile>,
    state: &StateArgs,
    key: &ServerKey,
    (out, shrink): (&Path, bool),
    ui: &Ui,
) -> Outcome {
    let absolute = |path: &Path| std::path::absolute(path).ok();
    let state_files = [&state.state, &state.save_state].into_iter().flatten();
    if state_files
        .into_iter()
        .any(|path| absolute(path) == absolute(out))
    {
        return Err(Failure::error("the outputs and the state need two files"));
    }
    for input in inputs {
        stimulus = match input.info().is_some_and(Table::is_kind_of) {
            true => stimulus.encrypted_rows(&Table::from_input(input)?),
            false => stimulus.hold_encrypted(&Ciphertexts::from_input(input)?),
        };
    }
    if let Some(path) = &state.state {
        stimulus = stimulus.resume(&State::load(path)?);
    }
    if state.save_state.is_some() {
        stimulus = stimulus.keep_state();
    }
    let options = ui.options();
    let mut run = stimulus.run(key, &options)?;
    let to = Destination::file(out).shrunk(shrink);
    // Taking the last row runs every cycle, so the old state is replaced only after the outputs are safe.
    let outputs = Table::from_rows(&mut run, key, &to, &options)?;
    let report = Report::new(key.params(), run.cycles(), run.stats(), run.seconds());
    if let Some(path) = &state.save_state {
        run.into_state()?.save(path)?;
    }
    ui.note(report.timed_text());
    let mut json = table::written(&outputs, out, ui);
    for (name, value) in report.json().as_object().into_iter().flatten() {
        json[name] = value.clone();
    }
    ui.result(json, "")
}

struct Report<'a> {
    params: &'a str,
    cycles: u64,
    stats: Stats,
    seconds: f64,
}

impl<'a> Report<'a> {
    fn new(params: &'a Params, cycles: u64, stats: Stats, seconds: f64) -> Self {
        Self {
            params: params.name(),
            cycles,
            stats,
            seconds,
        }
    }

    fn json(&self) -> serde_json::Value {
        json!({
            "params": self.params,
            "cycles": self.cycles,
            "bootstraps": self.stats.bootstraps,
            "circuit_bootstraps": self.stats.circuit_bootstraps,
            "cmux": self.stats.cmux,
            "depth": self.stats.depth,
            "seconds": self.seconds,
        })
    }

    fn timed_text(&self) -> String {
        self.text(&format!("in {}", duration(self.seconds)))
    }

    fn text(&self, how: &str) -> String {
        let Self { params, cycles, .. } = *self;
        let bootstraps = self.stats.bootstraps as u64;
        format!(
            "{cycles} cycle{}, {bootstraps} bootstrap{}, {how} (parameters: {params})",
            plural(cycles),
            plural(bootstraps)
        )
    }
}

fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}
