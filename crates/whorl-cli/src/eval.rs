//! `whorl eval`.

use whorl::table::Destination;
use whorl::{Circuit, Params, Value};

use crate::failure::{Failure, Outcome};
use crate::public::{Public, PublicArgs};
use crate::report::{Report, timed_run, timed_simulation};
use crate::sequential::{self, StimulusArgs};
use crate::source::CircuitArgs;
use crate::table;
use crate::table::slots;
use crate::throwaway::{KeyArgs, Keys};
use crate::ui::Ui;
use crate::values::{Format, ValueArgs};

/// Make keys, encrypt, run a circuit and decrypt, all in one process
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    circuit: CircuitArgs,
    #[command(flatten)]
    values: ValueArgs,
    #[command(flatten)]
    csv: table::CsvArgs,
    #[command(flatten)]
    cycles: StimulusArgs,
    #[command(flatten)]
    public: PublicArgs,
    #[command(flatten)]
    keys: KeyArgs,
    /// Run the same program on plain values, without encryption
    #[arg(long)]
    clear: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    if let Some(params) = args.keys.for_slots()? {
        slots::refuse_cycles(args.cycles.is_given())?;
        let circuit = args.circuit.load(ui)?;
        let circuit = args.public.resolve(&circuit)?.fold_all(&circuit)?;
        let rows = args
            .csv
            .open_inputs(slots::needed(&args.csv)?, &circuit, &[], ui)?;
        return slots::eval(&circuit, rows, &params, args.clear, ui);
    }
    let (params, parties) = args.keys.resolve()?;
    let circuit = args.circuit.load(ui)?;
    let public = args.public.resolve(&circuit)?;
    let has_public_columns = args.csv.csv.is_some() && !public.named.is_empty();
    if args.cycles.is_given() || has_public_columns {
        return eval_cycles(&args, &circuit, &public, ui);
    }
    let circuit = public.fold_values(&circuit)?;
    sequential::note_state(&circuit, &args.circuit.flags, args.csv.csv.is_some(), ui);
    if let Some(path) = &args.csv.csv {
        return table::eval(&circuit, &args.csv, path, &params, args.clear, parties, ui);
    }

    let mut known = Vec::new();
    let mut inputs = Vec::new();
    for (port, value) in circuit
        .inputs()
        .iter()
        .zip(args.values.all(circuit.inputs())?)
    {
        match public.names().any(|name| name == port.name()) {
            true => known.push((port.name(), value)),
            false => inputs.push(value),
        }
    }
    let circuit = circuit.with_public(known)?;
    let (values, report) = match args.clear {
        true => timed_simulation(&circuit.compile(&params, &ui.options())?, &inputs)?,
        false => eval_encrypted(&circuit, &inputs, &params, parties, ui)?,
    };
    let outputs = args
        .format
        .outputs(circuit.outputs(), &values, args.values.packed)?;
    ui.note(report.text());
    let mut json = report.json();
    json["outputs"] = outputs.json;
    ui.result(json, outputs.text)
}

fn eval_encrypted(
    circuit: &Circuit,
    inputs: &[Value],
    params: &Params,
    parties: Option<usize>,
    ui: &Ui,
) -> Outcome<(Vec<Value>, Report)> {
    let options = ui.options();
    let keys = Keys::generate(params, parties, &options)?;
    let program = circuit.compile_for(keys.server(), &options)?;
    let inputs = keys.encrypting().encrypt_inputs(program.inputs(), inputs)?;
    let to = Destination::temporary();
    let (outputs, report) = timed_run(keys.server(), &program, &[inputs], &to, ui)?;
    Ok((keys.decrypt_all(&outputs, &options)?, report))
}

/// A run with a stimulus or chosen output cycles. Without state, a table with public columns is one too.
fn eval_cycles(args: &Args, circuit: &Circuit, public: &Public, ui: &Ui) -> Outcome {
    if args.csv.csv.is_some() && (args.cycles.is_given() || circuit.latches() > 0) {
        return Err(Failure::usage(
            "--csv runs each row by itself; for a row on each cycle, give the file as --stimulus alone",
        ));
    }
    let mut ports = circuit.inputs().to_vec();
    ports.retain(|port| public.values.iter().all(|(name, _)| name != port.name()));
    let file = args.cycles.stimulus.as_deref().or(args.csv.csv.as_deref());
    let file = file.map(|path| (&args.csv, path));
    let stimulus = args.cycles.start(circuit, &args.circuit.flags, public);
    let stimulus = sequential::add_clear_inputs(stimulus, &ports, &args.values, file, ui)?;
    let (params, parties) = args.keys.resolve()?;
    if args.clear {
        return sequential::simulate(stimulus, circuit.outputs(), &params, ui);
    }
    let keys = Keys::generate(&params, parties, &ui.options())?;
    sequential::eval(stimulus, circuit.outputs(), &keys, ui)
}
