//! The arguments that name a circuit and a parameter set.

use std::path::{Path, PathBuf};

use whorl::frontend::InputFile;
use whorl::{Circuit, Params, bgv};

use crate::failure::{Failure, Outcome};
use crate::ui::Ui;

#[derive(clap::Args)]
pub struct CircuitArgs {
    /// A netlist (Bristol, BLIF, bench, AIGER, Verilog, Yosys JSON) or a saved circuit
    #[arg(value_name = "CIRCUIT")]
    pub path: PathBuf,
    #[command(flatten)]
    pub flags: CircuitFlags,
}

impl CircuitArgs {
    pub fn load(&self, ui: &Ui) -> Outcome<Circuit> {
        self.flags.load(&self.path, ui)
    }
}

#[derive(clap::Args)]
pub struct CircuitFlags {
    /// The module or model to use, where the design holds several
    #[arg(long, value_name = "NAME")]
    top: Option<String>,
    /// Hold the inputs for this many clock cycles, and take the last cycle's outputs [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub cycles: Option<u32>,
    #[command(flatten)]
    verilog: Box<VerilogFlags>,
}

#[derive(clap::Args)]
struct VerilogFlags {
    /// Another Verilog file of the design; give it once for each
    #[arg(long = "source", value_name = "FILE")]
    sources: Vec<PathBuf>,
    /// A folder where Verilog's `include looks
    #[arg(long = "include", value_name = "DIR")]
    include_folders: Vec<PathBuf>,
    /// Set a parameter of the top Verilog module to a number, or to text in double quotes
    #[arg(long = "parameter", value_name = "NAME=VALUE", value_parser = parse_parameter)]
    parameters: Vec<(String, String)>,
    /// Define a Verilog macro [default VALUE: 1]
    #[arg(long = "define", value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Never start Yosys or its ABC, and so refuse Verilog
    #[arg(long)]
    no_yosys: bool,
}

impl CircuitFlags {
    pub fn load(&self, path: &Path, ui: &Ui) -> Outcome<Circuit> {
        self.load_input(InputFile::open(path)?, path, ui)
    }

    /// Reads the circuit from `input`, which is the file at `path`, and shows its warnings.
    pub fn load_input(&self, input: InputFile, path: &Path, ui: &Ui) -> Outcome<Circuit> {
        let verilog = &self.verilog;
        let mut loader = Circuit::loader().yosys(!verilog.no_yosys);
        if let Some(top) = &self.top {
            loader = loader.top(top);
        }
        for source in &verilog.sources {
            loader = loader.source(source);
        }
        for folder in &verilog.include_folders {
            loader = loader.include(folder);
        }
        for (name, value) in &verilog.parameters {
            loader = loader.parameter(name, value);
        }
        for define in &verilog.defines {
            let (name, body) = define.split_once('=').unwrap_or((define, "1"));
            loader = loader.define(name, body);
        }
        let circuit = loader.load_input(input, path).map_err(with_flag_names)?;
        for warning in circuit.warnings() {
            ui.notice(&warning);
        }
        Ok(match self.cycles {
            Some(cycles) => circuit.with_cycles(cycles as usize),
            None => circuit,
        })
    }
}

/// The library calls its settings by names that suit every front end.
fn with_flag_names(error: whorl::Error) -> Failure {
    let message = error.to_string().replace("; set `top` ", "; set --top ");
    Failure::error(message.replace("; add the source ", "; add the --source "))
}

fn parse_parameter(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("give NAME=VALUE")?;
    Ok((name.into(), value.into()))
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

    /// The set, if it is a BGV preset, under which a table has a row in each slot.
    pub fn for_slots(&self) -> Option<bgv::Params> {
        bgv::Params::preset(self.params.as_ref()?.to_str()?).ok()
    }

    pub fn or_default(&self) -> Outcome<Params> {
        Ok(self.given()?.unwrap_or_default())
    }
}
