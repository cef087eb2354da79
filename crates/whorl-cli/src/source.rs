//! The arguments that name a circuit and a parameter set.

use std::path::{Path, PathBuf};

use whorl::{Circuit, Params};

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
pub struct CircuitArgs {
    /// A netlist (Bristol, BLIF, bench, AIGER, Verilog, Yosys JSON) or a saved circuit
    #[arg(value_name = "CIRCUIT")]
    pub path: PathBuf,
    #[command(flatten)]
    pub flags: CircuitFlags,
}

impl CircuitArgs {
    pub fn load(&self) -> Outcome<Circuit> {
        self.flags.load(&self.path)
    }
}

#[derive(clap::Args)]
pub struct CircuitFlags {
    /// The module or model to use, where the netlist holds several
    #[arg(long, value_name = "NAME")]
    top: Option<String>,
    /// Hold the inputs for this many clock cycles, and take the last cycle's outputs [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    cycles: Option<u32>,
}

impl CircuitFlags {
    pub fn load(&self, path: &Path) -> Outcome<Circuit> {
        let circuit = match &self.top {
            Some(top) => Circuit::load_module(path, top)?,
            None => Circuit::load(path)?,
        };
        Ok(match self.cycles {
            Some(cycles) => circuit.with_cycles(cycles as usize),
            None => circuit,
        })
    }
}

#[derive(clap::Args)]
pub struct ParamsArg {
    /// A preset's name (see `whorl params list`) or a parameter file [default: gate]
    #[arg(long, value_name = "P")]
    params: Option<PathBuf>,
}

impl ParamsArg {
    pub fn given(&self) -> Outcome<Option<Params>> {
        Ok(self.params.as_ref().map(Params::find).transpose()?)
    }

    pub fn or_default(&self) -> Outcome<Params> {
        Ok(self.given()?.unwrap_or_default())
    }
}

/// Refuses, before any long work, an output that cannot be written or would destroy one of the `sources`.
pub fn check_output(output: &Path, sources: &[&Path]) -> Outcome {
    let resolved = output.canonicalize().ok().filter(|path| path.is_file());
    if resolved.is_some()
        && sources
            .iter()
            .any(|source| source.canonicalize().ok() == resolved)
    {
        return Err(Failure::error(format_args!(
            "will not write over {}, which this command reads",
            output.display()
        )));
    }
    Ok(whorl::FileInfo::check_writable(output)?)
}
