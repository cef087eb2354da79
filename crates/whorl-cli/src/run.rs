//! `whorl run`.

use std::path::PathBuf;

use whorl::{Ciphertexts, ServerKey};

use crate::failure::Outcome;
use crate::report::timed_run;
use crate::source::CircuitArgs;
use crate::table;
use crate::ui::Ui;

/// Run a circuit on encrypted inputs, without the secret key
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    circuit: CircuitArgs,
    /// Files from `encrypt` or from earlier runs, which together supply the circuit's inputs
    #[arg(value_name = "IN.ct", required = true)]
    inputs: Vec<PathBuf>,
    /// The server key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    /// The ciphertext file to write
    #[arg(long, short, value_name = "OUT.ct")]
    out: PathBuf,
    #[command(flatten)]
    table: table::RunArgs,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let circuit = args.circuit.load(ui)?;
    let key = ServerKey::load(&args.key)?;
    if args.table.shrink || args.inputs.iter().any(|path| table::is_table(path)) {
        return table::run_program(&circuit, &args.inputs, &key, &args.out, &args.table, ui);
    }
    let inputs = args
        .inputs
        .iter()
        .map(Ciphertexts::load)
        .collect::<Result<Vec<_>, _>>()?;
    key.check_inputs(circuit.inputs(), &inputs)?;
    let program = circuit.compile(key.params(), &ui.options())?;
    let (_, report) = timed_run(
        &key,
        &program,
        &inputs,
        &args.table.destination(&args.out, ui),
        ui,
    )?;
    ui.note(report.text());
    ui.result(report.json(), "")
}
