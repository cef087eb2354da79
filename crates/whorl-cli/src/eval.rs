//! `whorl eval`.

use whorl::table::Destination;

use crate::failure::Outcome;
use crate::report::{timed_run, timed_simulation};
use crate::source::CircuitArgs;
use crate::table;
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
    keys: KeyArgs,
    /// Run the same program on plain values, without encryption
    #[arg(long)]
    clear: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let (params, parties) = args.keys.resolve()?;
    let options = ui.options();
    let circuit = args.circuit.load(ui)?;
    if let Some(path) = &args.csv.csv {
        return table::eval(&circuit, &args.csv, path, &params, args.clear, parties, ui);
    }
    let inputs = args.values.all(circuit.inputs())?;
    let (values, report) = if args.clear {
        timed_simulation(&circuit.compile(&params, &options)?, &inputs)?
    } else {
        let keys = Keys::generate(&params, parties, &options)?;
        let program = circuit.compile(keys.server().params(), &options)?;
        let inputs = keys
            .encrypting()
            .encrypt_inputs(program.inputs(), &inputs)?;
        let (outputs, report) = timed_run(
            keys.server(),
            &program,
            &[inputs],
            &Destination::temporary(),
            ui,
        )?;
        (keys.decrypt_all(&outputs, &options)?, report)
    };
    let outputs = args
        .format
        .outputs(circuit.outputs(), &values, args.values.packed)?;
    ui.note(report.text());
    let mut json = report.json();
    json["outputs"] = outputs.json;
    ui.result(json, outputs.text)
}
