//! The flags that tables add to other commands.

use std::path::{Path, PathBuf};
use std::time::Duration;

use whorl::frontend::bind_some_values;
use whorl::table::{Csv, CsvFormat, DecimalMark, Destination};
use whorl::{Circuit, Port};

use crate::failure::{Failure, Outcome};
use crate::ui::Ui;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Decimal {
    /// 1,234.5
    #[value(alias = ".")]
    Point,
    /// 1.234,5
    #[value(alias = ",")]
    Comma,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("rows").multiple(true))]
pub struct CsvArgs {
    /// Take one row of values a line from this file (- for standard input), columns matched to ports by name
    #[arg(long, value_name = "FILE", group = "rows", conflicts_with_all = ["values", "packed"])]
    pub csv: Option<PathBuf>,
    /// The CSV file's decimal mark, where its own numbers leave doubt
    #[arg(long, value_name = "MARK", requires = "rows")]
    decimal: Option<Decimal>,
    /// The character between the CSV file's cells, or `tab` [default: comma, semicolon, tab or |]
    #[arg(long, value_name = "CHAR", requires = "rows", value_parser = parse_separator)]
    separator: Option<char>,
}

impl CsvArgs {
    /// Opens a file, or standard input for `-`.
    pub fn open(&self, path: &Path, ports: &[Port], ui: &Ui) -> Outcome<Csv> {
        open(self.format(), path, ports, ui)
    }

    /// The same for a circuit's inputs, or only for those named in `columns`, which will stand beside other owners'.
    pub fn open_inputs(
        &self,
        path: &Path,
        circuit: &Circuit,
        columns: &[String],
        ui: &Ui,
    ) -> Outcome<(Vec<Port>, Csv)> {
        let all = Port::needing_values(circuit.inputs());
        let ports = if columns.is_empty() {
            all.clone()
        } else {
            named_ports(circuit.inputs(), columns)?
        };
        let csv = open(
            self.format().paired(ports.len() < all.len()),
            path,
            &ports,
            ui,
        )?;
        Ok((ports, csv))
    }

    fn format(&self) -> CsvFormat {
        let (decimal, separator) = (self.decimal, self.separator);
        CsvFormatArgs { decimal, separator }.format()
    }
}

/// The same settings, for a command that always reads a CSV file.
#[derive(clap::Args)]
pub struct CsvFormatArgs {
    /// The CSV file's decimal mark, where its own numbers leave doubt
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// The character between the CSV file's cells, or `tab` [default: comma, semicolon, tab or |]
    #[arg(long, value_name = "CHAR", value_parser = parse_separator)]
    separator: Option<char>,
}

impl CsvFormatArgs {
    pub fn format(&self) -> CsvFormat {
        let mark = self.decimal.map(|mark| match mark {
            Decimal::Point => DecimalMark::Point,
            Decimal::Comma => DecimalMark::Comma,
        });
        CsvFormat::new().decimal(mark).separator(self.separator)
    }

    /// Says how to give the decimal mark, if that is what the error asks for.
    pub fn with_flag_names(error: whorl::Error) -> Failure {
        if !error.to_string().ends_with(DecimalMark::NEEDED) {
            return error.into();
        }
        Failure::error(format_args!(
            "{error}, with --decimal point or --decimal comma"
        ))
    }
}

fn open(format: CsvFormat, path: &Path, ports: &[Port], ui: &Ui) -> Outcome<Csv> {
    let csv = if path == Path::new("-") {
        format.read(std::io::stdin(), "standard input", ports, &ui.options())
    } else {
        format.open(path, ports, &ui.options())
    };
    csv.map_err(CsvFormatArgs::with_flag_names)
}

/// The ports that `names` stand for, in the order of the names.
fn named_ports(ports: &[Port], names: &[String]) -> Outcome<Vec<Port>> {
    let names: Vec<_> = names.iter().map(|name| Some(name.as_str())).collect();
    let mut named = vec![None; names.len()];
    for (port, name) in ports.iter().zip(bind_some_values(ports, &names)?) {
        if let Some(name) = name {
            named[name] = Some(port.clone());
        }
    }
    Ok(named.into_iter().flatten().collect())
}

fn parse_separator(text: &str) -> Result<char, &'static str> {
    match text {
        "tab" | "\\t" => Ok('\t'),
        _ => text.parse().map_err(|_| "give one character, or `tab`"),
    }
}

#[derive(clap::Args)]
pub struct RunArgs {
    #[command(flatten)]
    checkpoints: CheckpointArgs,
    /// Write a result that is several times smaller, and can only be decrypted
    #[arg(long)]
    pub shrink: bool,
}

impl RunArgs {
    pub fn destination(&self, out: &Path, ui: &Ui) -> Destination {
        self.checkpoints.destination(out, ui).shrunk(self.shrink)
    }
}

#[derive(clap::Args)]
pub struct CheckpointArgs {
    /// Keep progress here, so that the same command resumes after a kill [default: OUT.ct.checkpoint]
    #[arg(long, value_name = "DIR")]
    checkpoint: Option<PathBuf>,
    /// The seconds between checkpoints [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    checkpoint_every: Option<Duration>,
    /// Keep no checkpoints
    #[arg(long, conflicts_with_all = ["checkpoint", "checkpoint_every"])]
    no_checkpoint: bool,
}

impl CheckpointArgs {
    pub fn destination(&self, out: &Path, ui: &Ui) -> Destination {
        let mut to = Destination::file(out);
        // A pipe or a device, such as /dev/stdout, has no place beside it.
        let is_plain = out.symlink_metadata().map_or(true, |found| found.is_file());
        let beside = (is_plain && !self.no_checkpoint).then(|| {
            let mut name = out.as_os_str().to_owned();
            name.push(".checkpoint");
            PathBuf::from(name)
        });
        if let Some(directory) = self.checkpoint.clone().or(beside) {
            to = to.checkpoint(&directory);
            if to.has_checkpoint() {
                ui.note(format_args!("resuming from {}", directory.display()));
            }
        }
        match self.checkpoint_every {
            Some(interval) => to.checkpoint_every(interval),
            None => to,
        }
    }
}

fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .filter(|seconds| !seconds.is_zero())
        .ok_or("give a positive number of seconds")
}
