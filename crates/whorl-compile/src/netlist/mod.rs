//! Readers for netlist formats.
//!
//! Each reader puts the gates that it finds into a [`graph::Graph`], in any order, and [`resolve`]
//! turns that into logic. Verilog is first elaborated by [`yosys`] into word-level [`json`].

mod aiger;
mod bench;
mod blif;
mod bristol;
mod cells;
mod covers;
mod error;
mod graph;
mod json;
mod resolve;
mod text;
#[cfg(feature = "yosys")]
mod yosys;

use std::path::{Path, PathBuf};

pub use self::error::Error;
use self::text::quoted;
use crate::circuit::{Circuit, Rewriter};

/// The largest netlist file, in bytes.
pub const MAX_BYTES: usize = 1 << 30;

/// The most input bits, and the most output bits, of a netlist.
pub const MAX_PORT_BITS: usize = 1 << 22;

/// How to read a netlist.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The module or model to run, where the design holds several.
    pub top: Option<String>,
    /// Further Verilog files.
    pub sources: Vec<SourceFile>,
    /// Where Verilog includes are looked for, after the including file's folder.
    pub include_folders: Vec<PathBuf>,
    /// Names and values for parameters of the top Verilog module.
    pub parameters: Vec<(String, String)>,
    /// Names and bodies of Verilog macros.
    pub defines: Vec<(String, String)>,
    /// Never start Yosys or its ABC, and refuse what needs them.
    pub without_yosys: bool,
}

/// A file that has been read.
#[derive(Clone, Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Aiger,
    Bench,
    Blif,
    Bristol,
    Json,
    Verilog,
}

/// Reads a netlist, telling its format from its content. `path` names it in errors and in the
/// circuit's warnings, and Verilog includes are looked for beside it.
pub fn parse(path: &Path, bytes: &[u8], options: &Options) -> Result<Circuit, Error> {
    let mut warnings = Vec::new();
    let circuit = parse_any(path, bytes, options, &mut warnings);
    let circuit = circuit.map_err(|error| error.in_file(path))?;
    let circuit = circuit.with_rewriter(Some(options.rewriter()));
    let warnings = warnings
        .into_iter()
        .map(|warning| warning.in_file(path).to_string());
    Ok(circuit.with_warnings(warnings.collect()))
}

fn parse_any(
    path: &Path,
    bytes: &[u8],
    options: &Options,
    warnings: &mut Vec<Error>,
) -> Result<Circuit, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::new(
            "the file is larger than 1 GiB, the limit for a netlist; split the circuit",
        ));
    }
    let text = text::decode(bytes);
    let format = Format::of(&text)?;
    format.check(options)?;
    match format {
        Format::Aiger => aiger::parse(bytes, &text, warnings),
        Format::Bench => bench::parse(&text),
        Format::Blif => blif::parse(&text, options.top.as_deref(), warnings),
        Format::Bristol => bristol::parse(&text),
        Format::Json => parse_json(&text, options, warnings),
        Format::Verilog => parse_verilog(path, &text, options, warnings),
    }
}

impl Format {
    fn of(text: &str) -> Result<Self, Error> {
        let Some((line, first)) = text::lines(text).next() else {
            return Err(Error::new("the file is empty; give a netlist"));
        };
        let mut words = first.split_ascii_whitespace();
        let opens_as_verilog = ["module", "//", "/*", "(*", "`"]
            .iter()
            .any(|opening| first.starts_with(opening));
        if aiger::opens(first) {
            Ok(Self::Aiger)
        } else if first.starts_with('.') {
            Ok(Self::Blif)
        } else if first.starts_with('{') {
            Ok(Self::Json)
        } else if words.all(|word| word.bytes().all(|byte| byte.is_ascii_digit())) {
            Ok(Self::Bristol)
        } else if opens_as_verilog && (text.contains("module") || text.contains('`')) {
            Ok(Self::Verilog)
        } else if bench::opens(first) {
            Ok(Self::Bench)
        } else if text.contains("endmodule") || text.contains("endpackage") {
            Ok(Self::Verilog)
        } else {
            Err(Error::at(
                line,
                "this is not the start of a netlist; give Bristol, BLIF, ISCAS bench, AIGER, \
                 Verilog or Yosys JSON",
            ))
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Aiger => "AIGER",
            Self::Bench => "bench",
            Self::Blif => "BLIF",
            Self::Bristol => "Bristol",
            Self::Json => "Yosys JSON",
            Self::Verilog => "Verilog",
        }
    }

    /// Refuses options that this format would silently ignore.
    fn check(self, options: &Options) -> Result<(), Error> {
        let format = self.name();
        if self != Self::Verilog && options.has_verilog_settings() {
            return Err(Error::new(format!(
                "this is {format}, and only Verilog takes further sources, include folders, \
                 parameters and defines"
            )));
        }
        match (&options.top, self) {
            (Some(top), Self::Aiger | Self::Bench | Self::Bristol) => Err(Error::new(format!(
                "{format} has no modules, so {} cannot be the top; name none",
                quoted(top)
            ))),
            _ => Ok(()),
        }
    }
}

impl Options {
    fn rewriter(&self) -> Rewriter {
        #[cfg(feature = "yosys")]
        if !self.without_yosys {
            return yosys::alternatives;
        }
        crate::restructure::alternatives
    }

    /// Whether any option is set that only Verilog takes.
    pub fn has_verilog_settings(&self) -> bool {
        !self.sources.is_empty()
            || !self.include_folders.is_empty()
            || !self.parameters.is_empty()
            || !self.defines.is_empty()
    }
}

#[cfg_attr(not(feature = "yosys"), allow(unused_variables, clippy::ptr_arg))]
fn parse_json(text: &str, options: &Options, warnings: &mut Vec<Error>) -> Result<Circuit, Error> {
    let design = json::Design::parse(text)?;
    let top = design.choose_top(options.top.as_deref())?;
    if !design.needs_flattening(top)? {
        return json::lower(design.module(top), json::GateCount::Cells);
    }
    #[cfg(feature = "yosys")]
    if !options.without_yosys {
        let flat = json::Design::parse(&yosys::flatten(text, top, warnings)?)?;
        return json::lower(flat.module(flat.choose_top(None)?), json::GateCount::Logic);
    }
    Err(yosys_is_off("a JSON design that is not flat"))
}

#[cfg_attr(not(feature = "yosys"), allow(unused_variables, clippy::ptr_arg))]
fn parse_verilog(
    path: &Path,
    text: &str,
    options: &Options,
    warnings: &mut Vec<Error>,
) -> Result<Circuit, Error> {
    #[cfg(feature = "yosys")]
    if !options.without_yosys {
        let design = json::Design::parse(&yosys::elaborate(path, text, options, warnings)?)?;
        return json::lower(
            design.module(design.choose_top(None)?),
            json::GateCount::Logic,
        );
    }
    Err(yosys_is_off("Verilog"))
}

fn yosys_is_off(what: &str) -> Error {
    Error::new(format!(
        "{what} needs Yosys, which may not be started here; give a saved circuit or a flat netlist"
    ))
}
