//! All that a command shows: results on standard output, progress and messages on standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use whorl::{Notice, Options, Progress};

use crate::failure::{Failure, Outcome};

/// The flags that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Flags {
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    json: bool,
    /// The number of threads [default: one for each core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Refuse work that is predicted to need more memory, such as 500M or 16G [default: 8G]
    #[arg(long, global = true, value_name = "SIZE", value_parser = parse_size)]
    memory_limit: Option<u64>,
    /// Allow making keys for a parameter set that is not secure
    #[arg(long, global = true)]
    insecure: bool,
    /// Make runs repeatable: the same inputs, key and circuit give the same bytes on any number of threads
    #[arg(long, global = true)]
    repeatable: bool,
    /// A file with the secret key's passphrase [default: WHORL_PASSPHRASE, or a prompt]
    #[arg(long, global = true, value_name = "FILE")]
    passphrase_file: Option<PathBuf>,
    /// Show no progress and no notes
    #[arg(long, short, global = true)]
    quiet: bool,
}

pub struct Ui {
    flags: Flags,
    meter: Arc<Meter>,
}

impl Ui {
    pub fn new(flags: Flags) -> Self {
        Self {
            flags,
            meter: Arc::default(),
        }
    }

    pub fn wants_json(&self) -> bool {
        self.flags.json
    }

    pub fn is_quiet(&self) -> bool {
        self.flags.quiet
    }

    pub fn allows_insecure(&self) -> bool {
        self.flags.insecure
    }

    /// `--memory-limit`, if it was given.
    pub fn memory_limit(&self) -> Option<u64> {
        self.flags.memory_limit
    }

    pub fn is_repeatable(&self) -> bool {
        self.flags.repeatable
    }

    pub fn passphrase_file(&self) -> Option<&Path> {
        self.flags.passphrase_file.as_deref()
    }

    /// `--threads`, if it was given.
    pub fn threads(&self) -> Option<usize> {
        self.flags.threads.map(usize::from)
    }

    /// `--threads`, or else one for each core.
    pub fn thread_count(&self) -> usize {
        self.threads()
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// The common flags, with hooks that print notices and draw the progress bar.
    pub fn options(&self) -> Options {
        let mut options = Options::new()
            .threads(self.threads().unwrap_or(0))
            .repeatable(self.flags.repeatable)
            .insecure(self.flags.insecure);
        if let Some(bytes) = self.flags.memory_limit {
            options = options.memory_limit(bytes);
        }
        let meter = Arc::clone(&self.meter);
        let quiet = self.flags.quiet;
        options = options.on_notice(move |notice| meter.notice(notice, quiet));
        if quiet || !io::stderr().is_terminal() {
            return options;
        }
        let meter = Arc::clone(&self.meter);
        options.on_progress(move |progress| {
            meter.show(progress);
            ControlFlow::Continue(())
        })
    }

    /// Prints the command's result: `json` under `--json`, otherwise the lines of `text`, if any.
    pub fn result(&self, json: Value, text: impl Display) -> Outcome {
        let text = if self.flags.json {
            json.to_string()
        } else {
            printable(&text.to_string())
        };
        if text.is_empty() {
            Ok(())
        } else {
            self.write(format!("{}\n", text.trim_end_matches('\n')).as_bytes())
        }
    }

    /// Writes part of a long result to standard output as it is.
    pub fn write(&self, bytes: &[u8]) -> Outcome {
        self.meter.clear();
        let mut output = io::stdout().lock();
        output
            .write_all(bytes)
            .and_then(|()| output.flush())
            .map_err(Failure::output)
    }

    /// Says something on standard error, unless `--quiet`.
    pub fn note(&self, message: impl Display) {
        if !self.flags.quiet {
            self.meter.say(message);
        }
    }

    /// Prints a note or a warning from the library. `--quiet` hides only notes.
    #[allow(dead_code)]
    pub fn notice(&self, notice: &Notice) {
        self.meter.notice(notice, self.flags.quiet);
    }

    /// Reports how the command ended, and gives the exit status.
    pub fn finish(&self, outcome: Outcome) -> u8 {
        self.meter.clear();
        let (message, status) = match outcome {
            Ok(()) | Err(Failure::ClosedPipe) => return 0,
            Err(Failure::Error(message)) => (message, 1),
            Err(Failure::Usage(message)) => (message, 2),
        };
        self.meter.say(format_args!("error: {message}"));
        status
    }
}

/// Names come from other people's files, so their control characters must not reach a terminal.
fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{fffd}",
    )
}

/// Rows of cells as left-aligned columns.
pub fn columns<Row: AsRef<[String]>>(rows: &[Row]) -> String {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.as_ref().get(column))
            .map(|cell| cell.chars().count())
            .max()
    };
    let widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(60)).collect();
    let line = |row: &Row| {
        let cells = row
            .as_ref()
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{cell:width$}  "));
        format!("{}\n", cells.collect::<String>().trim_end())
    };
    rows.iter().map(line).collect()
}

/// Such as "13.2 MB".
pub fn size(bytes: u64) -> String {
    match bytes as f64 {
        b if b < 1e3 => format!("{b} B"),
        b if b < 1e6 => format!("{:.1} kB", b / 1e3),
        b if b < 1e9 => format!("{:.1} MB", b / 1e6),
        b => format!("{:.2} GB", b / 1e9),
    }
}

/// Such as "4.2 ms" or "3.1 min".
pub fn duration(seconds: f64) -> String {
    match seconds {
        s if s < 1.0 => format!("{:.1} ms", s * 1e3),
        s if s < 120.0 => format!("{s:.2} s"),
        s if s < 7200.0 => format!("{:.1} min", s / 60.0),
        s => format!("{:.1} h", s / 3600.0),
    }
}

pub fn parse_size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_uppercase();
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|&known| known == unit.trim_end_matches(['I', 'B']));
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as u64)
        }
        _ => Err("give a size such as 500M or 16G".into()),
    }
}

/// A progress bar that appears once a stage has lasted long enough to need one.
#[derive(Default)]
struct Meter(Mutex<Option<Stage>>);

struct Stage {
    name: &'static str,
    start: Instant,
    bar: Option<ProgressBar>,
}

impl Meter {
    fn show(&self, progress: Progress) {
        let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|stage| stage.name != progress.stage);
        let stage = current.get_or_insert_with(|| Stage {
            name: progress.stage,
            start: Instant::now(),
            bar: None,
        });
        if stage.start.elapsed() > Duration::from_millis(300) {
            let bar = stage.bar.get_or_insert_with(|| new_bar(progress));
            bar.set_length(progress.total);
            bar.set_position(progress.done);
        }
    }

    fn notice(&self, notice: &Notice, quiet: bool) {
        if notice.is_warning() {
            self.say(format_args!("warning: {notice}"));
        } else if !quiet {
            self.say(notice);
        }
    }

    /// Prints a line on standard error, in place of the bar.
    fn say(&self, message: impl Display) {
        self.clear();
        // Nothing is left to report to if this stream is closed.
        let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
    }

    /// Dropping a bar erases it.
    fn clear(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }
}

fn new_bar(progress: Progress) -> ProgressBar {
    let template = match progress.total {
        0 => "{spinner} {human_pos} {msg}",
        _ => "{wide_bar} {human_pos}/{human_len} {msg}, {eta} left",
    };
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = ProgressBar::new(progress.total)
        .with_style(style)
        .with_message(progress.stage);
    bar.set_position(progress.done);
    bar.reset_eta();
    bar
}
