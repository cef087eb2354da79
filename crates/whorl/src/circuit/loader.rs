//! Reading circuits, with the settings that hardware designs need.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use whorl_compile::netlist::{self, SourceFile};

use super::Circuit;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::file::{self, InputFile, Reader, Stored, read_limited, read_limited_from};

const MAX_BYTES: u64 = netlist::MAX_BYTES as u64;
const WHAT: &str = "a circuit";
/// What messages call a circuit that came from no file.
const UNNAMED: &str = "the circuit";

/// How to read a circuit: its top module, its other Verilog files, and whether Yosys may run.
///
/// ```no_run
/// let core = whorl::Circuit::loader()
///     .source("rtl/sbox.v")
///     .include("rtl/headers")
///     .parameter("WIDTH", 16)
///     .define("FAST", 1)
///     .load("rtl/core.v")?;
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CircuitLoader {
    options: netlist::Options,
    sources: Vec<PathBuf>,
}

impl CircuitLoader {
    /// Chooses the module or model to run, where the design holds several that could be.
    pub fn top(mut self, name: &str) -> Self {
        self.options.top = Some(name.into());
        self
    }

    /// Adds a Verilog file. Naming one twice, or the main file too, changes nothing.
    pub fn source(mut self, path: impl AsRef<Path>) -> Self {
        self.sources.push(path.as_ref().into());
        self
    }

    /// Adds a folder where `` `include `` looks, after those of the main and the including file.
    pub fn include(mut self, folder: impl AsRef<Path>) -> Self {
        self.options.include_folders.push(folder.as_ref().into());
        self
    }

    /// Sets a parameter of the top module to a number, such as `16`, `0xff` or `8'hff`, or to text in
    /// double quotes.
    pub fn parameter(mut self, name: &str, value: impl Display) -> Self {
        let parameter = (name.into(), value.to_string());
        self.options.parameters.push(parameter);
        self
    }

    /// Defines a Verilog macro for every file.
    pub fn define(mut self, name: &str, body: impl Display) -> Self {
        self.options.defines.push((name.into(), body.to_string()));
        self
    }

    /// With `false`, neither loading nor compiling ever starts Yosys or its ABC, and Verilog is refused. Yosys
    /// can read any file that this process can, so turn it off for a stranger's circuit.
    pub fn yosys(mut self, allowed: bool) -> Self {
        self.options.without_yosys = !allowed;
        self
    }

    /// Reads a netlist or a saved circuit, telling its format from its content.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Circuit> {
        self.load_input(InputFile::open(&path)?, path.as_ref())
    }

    /// Like [`Self::load`], for all that `source` holds.
    pub fn read_from(&self, source: impl Read) -> Result<Circuit> {
        self.parse(&read_limited_from(source, UNNAMED, MAX_BYTES, WHAT)?)
    }

    /// Like [`Self::load`], for a file's bytes.
    pub fn parse(&self, bytes: &[u8]) -> Result<Circuit> {
        if file::starts_as_container(bytes) {
            return self.read_saved(Reader::named(bytes, UNNAMED.into())?);
        }
        self.parse_netlist(Path::new(UNNAMED), bytes)
    }

    #[doc(hidden)]
    pub fn load_input(&self, input: InputFile, path: &Path) -> Result<Circuit> {
        if input.info().is_some() {
            return self.read_saved(input.into_reader()?);
        }
        self.parse_netlist(path, &input.read_limited(MAX_BYTES, WHAT)?)
    }

    fn read_saved(&self, reader: Reader<'_>) -> Result<Circuit> {
        let reader = reader.expect(Circuit::KIND)?;
        let name = reader.name();
        if self.options.top.is_some() {
            bail!(
                Circuit,
                "{name} is a saved circuit, which has no modules to choose from"
            );
        }
        if !self.sources.is_empty() || self.options.has_verilog_settings() {
            bail!(
                Circuit,
                "{name} is a saved circuit, so its sources, parameters and defines are settled"
            );
        }
        file::read(reader)
    }

    fn parse_netlist(&self, path: &Path, bytes: &[u8]) -> Result<Circuit> {
        let mut options = self.options.clone();
        let identity = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let mut seen = vec![identity(path)];
        for source in &self.sources {
            if !seen.contains(&identity(source)) {
                seen.push(identity(source));
                options.sources.push(SourceFile {
                    path: source.clone(),
                    bytes: read_limited(source, MAX_BYTES, WHAT)?,
                });
            }
        }
        let circuit = netlist::parse(path, bytes, &options);
        let circuit = circuit.map_err(|error| Error::new(ErrorKind::Circuit, error))?;
        Ok(Circuit::wrap(circuit, true))
    }
}
