//! `whorl run`.

use std::path::PathBuf;

use whorl::frontend::InputFile;
use whorl::table::Table;
use whorl::{Ciphertexts, ServerKey};

use crate::failure::Outcome;
use crate::key::is_bgv;
use crate::public::PublicArgs;
use crate::report::timed_run;
use crate::sequential::{self, StateArgs, StimulusArgs};
use crate::source::CircuitArgs;
use crate::table;
use crate::table::slots;
use crate::ui::Ui;

/// Run a circuit on encrypted inputs, without the secret key
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    circuit: CircuitArgs,
    /// Files from `encrypt` or from earlier runs, which together supply the circuit's inputs
    #[arg(value_name = "IN.ct", required_unless_present_any = ["stimulus", "state", "save_state", "public"])]
    inputs: Vec<PathBuf>,
    /// The server key
    #[arg(long, short, value_name = "KEY")]
    key: PathBuf,
    /// The ciphertext file to write
    #[arg(long, short, value_name = "OUT.ct")]
    out: PathBuf,
    #[command(flatten)]
    cycles: StimulusArgs,
    #[command(flatten)]
    public: PublicArgs,
    #[command(flatten)]
    state: StateArgs,
    #[command(flatten)]
    table: table::RunArgs,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let circuit = args.circuit.load(ui)?;
    let key = InputFile::open(&args.key)?;
    let public = args.public.resolve(&circuit)?;
    if is_bgv(&key) {
        slots::refuse_cycles(args.cycles.is_given() || args.state.is_given())?;
        return slots::run(
            &public.fold_all(&circuit)?,
            &args.inputs,
            key,
            (&args.out, &args.table),
            ui,
        );
    }
    let key = ServerKey::from_input(key)?;
    let mut files = Vec::new();
    for path in &args.inputs {
        files.push(InputFile::open(path)?);
    }
    if args.cycles.is_given() || args.state.is_given() {
        let stimulus = args.cycles.start(&circuit, &args.circuit.flags, &public);
        let stimulus = args.cycles.add_file(stimulus, &public, ui)?;
        let out = (args.out.as_path(), args.table.shrink);
        return sequential::run(stimulus, files, &args.state, &key, out, ui);
    }

    let circuit = public.fold_all(&circuit)?;
    let is_table = |file: &InputFile| file.info().is_some_and(Table::is_kind_of);
    let has_table = files.iter().any(is_table);
    sequential::note_state(&circuit, &args.circuit.flags, has_table, ui);
    if has_table || args.table.shrink {
        let tables = files.into_iter().map(Table::from_input);
        let tables = tables.collect::<Result<Vec<_>, _>>()?;
        return table::run_program(&circuit, &tables, &key, &args.out, &args.table, ui);
    }
    let inputs = files.into_iter().map(Ciphertexts::from_input);
    let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
    key.check_inputs(circuit.inputs(), &inputs)?;
    let program = circuit.compile_for(&key, &ui.options())?;
    let to = args.table.destination(&args.out, ui);
    let (_, report) = timed_run(&key, &program, &inputs, &to, ui)?;
    ui.note(report.text());
    ui.result(report.json(), "")
}
