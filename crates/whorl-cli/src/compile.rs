//! `whorl compile`.

use std::path::PathBuf;

use crate::failure::Outcome;
use crate::inspect::describe_circuit;
use crate::public::PublicArgs;
use crate::source::{CircuitArgs, ParamsArg};
use crate::ui::Ui;

/// Save a circuit with its plan, so that later runs need neither Yosys nor the mapper
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    circuit: CircuitArgs,
    #[command(flatten)]
    public: PublicArgs,
    #[command(flatten)]
    params: ParamsArg,
    /// The file to write, which any command takes as a CIRCUIT
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let params = args.params.or_default()?;
    let circuit = args.circuit.load(ui)?;
    let circuit = args.public.resolve(&circuit)?.fold_all(&circuit)?;
    let circuit = circuit.precompiled(&params, &ui.options())?;
    circuit.save(&args.out)?;
    describe_circuit(&circuit, None, &params, None, ui)
}
