//! `whorl encrypt`.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::json;
use whorl::Port;
use whorl::frontend::{InputFile, load_encryption_key};

use crate::failure::{Failure, Outcome};
use crate::key::is_bgv;
use crate::public::PublicArgs;
use crate::source::CircuitArgs;
use crate::table;
use crate::table::slots;
use crate::ui::Ui;
use crate::values::{ValueArgs, list};

/// Encrypt values for a circuit's inputs
///
/// Values that are all given as NAME=VALUE may leave ports for other files to supply.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    circuit: CircuitArgs,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    csv: table::CsvArgs,
    /// Encrypt a row of inputs for each clock cycle from this CSV file (- for standard input)
    #[arg(long, value_name = "FILE", group = "rows", conflicts_with = "csv")]
    stimulus: Option<PathBuf>,
    #[command(flatten)]
    public: PublicArgs,
    /// Encrypt only these inputs of the CSV file, and leave the others to other owners
    #[arg(
        long,
        value_name = "NAME,...",
        value_delimiter = ',',
        requires = "rows"
    )]
    columns: Vec<String>,
    /// A secret key, a public key, or a party's key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    /// The ciphertext file to write
    #[arg(long, short, value_name = "IN.ct")]
    out: PathBuf,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let circuit = args.circuit.load(ui)?;
    // Only the ports that are left matter here, so any public values will do.
    let public = args.public.resolve(&circuit)?;
    let circuit = circuit.with_public(public.names().map(|name| (name, 0.into())))?;
    if public.names().next().is_some() && !circuit.inputs().iter().any(Port::needs_value) {
        return Err(Failure::error(
            "every input is public, so there is nothing to encrypt",
        ));
    }
    if args.stimulus.is_some() && !args.values.is_empty() {
        return Err(Failure::usage(
            "encrypt the values that are held into a file of their own, and choose the stimulus's inputs with --columns",
        ));
    }
    let key = InputFile::open(&args.key)?;
    if is_bgv(&key) {
        let rows = args
            .csv
            .open_inputs(slots::needed(&args.csv)?, &circuit, &args.columns, ui)?;
        return slots::encrypt(rows, key, &args.out, ui);
    }
    let key = load_encryption_key(key)?;
    if !key.params().is_secure() {
        ui.note(format_args!(
            "warning: the parameters of {} are not secure",
            args.key.display()
        ));
    }
    if let Some(path) = args.csv.csv.as_ref().or(args.stimulus.as_ref()) {
        return table::encrypt(
            &circuit,
            &args.csv,
            path,
            &args.columns,
            &key,
            &args.out,
            ui,
        );
    }
    let (ports, values) = args.values.some(circuit.inputs())?;
    key.encrypt_inputs(&ports, &values)?.save(&args.out)?;
    ui.note(format_args!(
        "encrypted {} into {}",
        list(&ports),
        args.out.display()
    ));
    let names: Vec<&str> = ports.iter().map(Port::name).collect();
    let given: HashSet<&str> = names.iter().copied().collect();
    let left: Vec<_> = circuit
        .inputs()
        .iter()
        .filter(|port| port.needs_value() && !given.contains(port.name()))
        .collect();
    if !left.is_empty() {
        ui.note(format_args!("a run also needs {}", list(left)));
    }
    ui.result(
        json!({"key": key.key_id().to_string(), "params": key.params().name(), "inputs": names}),
        "",
    )
}
