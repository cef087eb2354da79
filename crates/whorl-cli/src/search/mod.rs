//! `whorl match`.

mod bench;
mod client;
mod server;

use std::path::{Path, PathBuf};

use serde_json::json;
use whorl::frontend::{read_limited, read_limited_from};
use whorl::search::{Limits, Matcher, Text};

use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, duration};

/// Search encrypted text for a regular expression, or look up a table, without bootstrapping
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Eval(EvalArgs),
    Keygen(client::KeygenArgs),
    Encrypt(client::EncryptArgs),
    Run(server::RunArgs),
    EncryptIndex(client::IndexArgs),
    Lookup(server::LookupArgs),
    Decrypt(client::DecryptArgs),
    SwitchKey(client::SwitchKeyArgs),
    Convert(server::ConvertArgs),
    Bench(bench::Args),
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    match args.command {
        Command::Eval(args) => eval(args, ui),
        Command::Keygen(args) => client::keygen(args, ui),
        Command::Encrypt(args) => client::encrypt(args, ui),
        Command::Run(args) => server::run(args, ui),
        Command::EncryptIndex(args) => client::encrypt_index(args, ui),
        Command::Lookup(args) => server::lookup(args, ui),
        Command::Decrypt(args) => client::decrypt(args, ui),
        Command::SwitchKey(args) => client::switch_key(args, ui),
        Command::Convert(args) => server::convert(args, ui),
        Command::Bench(args) => bench::run(args, ui),
    }
}

/// Make a key, encrypt a text, search it and decrypt, all in one process
#[derive(clap::Args)]
struct EvalArgs {
    #[command(flatten)]
    patterns: PatternArgs,
    #[command(flatten)]
    text: TextArgs,
    /// Run the same gates on the plain text, without encryption
    #[arg(long)]
    clear: bool,
}

fn eval(args: EvalArgs, ui: &Ui) -> Outcome {
    let content = args.text.read()?;
    let text = args.text.shaped(&content);
    let matcher = args.patterns.compile(ui)?;
    let (matched, cmux, seconds) = if args.clear {
        let start = std::time::Instant::now();
        let matched = matcher.simulate(&text)?;
        let seconds = start.elapsed().as_secs_f64();
        (matched, matcher.cmux(&text)?, seconds)
    } else {
        let evaluation = matcher.eval(&text, &ui.options())?;
        (evaluation.matched, evaluation.cmux, evaluation.seconds)
    };
    let how = if args.clear {
        "simulated in the clear".into()
    } else {
        format!("in {}", duration(seconds))
    };
    ui.note(format_args!("{cmux} CMux gates, {how}"));
    let line = |(index, &matched): (usize, &bool)| match args.patterns.also.len() {
        0 => format!("matched = {}\n", u8::from(matched)),
        _ => format!("matched{index} = {}\n", u8::from(matched)),
    };
    let lines: String = matched.iter().enumerate().map(line).collect();
    ui.result(
        json!({"matched": matched.contains(&true), "matches": matched, "cmux": cmux, "seconds": seconds}),
        lines,
    )
}

#[derive(clap::Args)]
struct PatternArgs {
    /// A regular expression in the syntax of Rust's regex crate; it may match anywhere
    #[arg(value_name = "PATTERN", allow_hyphen_values = true, value_parser = unlike_a_flag)]
    pattern: String,
    /// One more pattern, which gets a bit of its own
    #[arg(long, short = 'e', value_name = "PATTERN", allow_hyphen_values = true)]
    also: Vec<String>,
    #[command(flatten)]
    limits: LimitArgs,
}

/// A pattern such as `-?[0-9]+` is welcome, but a mistyped flag must not be searched for.
fn unlike_a_flag(pattern: &str) -> Result<String, &'static str> {
    match pattern.as_bytes() {
        [b'-', letter] | [b'-', b'-', letter, ..] if letter.is_ascii_alphabetic() => {
            Err(r"there is no such flag; to search for this, start the pattern with \-")
        }
        _ => Ok(pattern.into()),
    }
}

impl PatternArgs {
    fn compile(&self, ui: &Ui) -> Outcome<Matcher> {
        let patterns: Vec<&String> = [&self.pattern].into_iter().chain(&self.also).collect();
        Ok(Matcher::from_patterns(&patterns, &self.limits.get(ui))?)
    }
}

#[derive(clap::Args)]
struct LimitArgs {
    /// Refuse an automaton of more states than this [default: 1048576]
    #[arg(long, value_name = "N")]
    max_states: Option<usize>,
    /// Refuse more states than this in one layer [default: 32768]
    #[arg(long, value_name = "N")]
    max_width: Option<usize>,
}

impl LimitArgs {
    fn get(&self, ui: &Ui) -> Limits {
        let mut limits = Limits::new().within(&ui.options());
        if let Some(states) = self.max_states {
            limits = limits.max_states(states);
        }
        if let Some(states) = self.max_width {
            limits = limits.max_width(states);
        }
        limits
    }
}

#[derive(clap::Args)]
struct TextArgs {
    /// The text itself; put -- before one that looks like a flag
    #[arg(
        value_name = "TEXT",
        required_unless_present = "file",
        conflicts_with = "file",
        allow_hyphen_values = true
    )]
    text: Option<String>,
    /// Take the text from this UTF-8 file, or from standard input for -
    #[arg(long, short, visible_alias = "from", value_name = "FILE")]
    file: Option<PathBuf>,
    /// Pad the text to this many bytes, to hide its length
    #[arg(long, value_name = "BYTES")]
    pad: Option<usize>,
    /// Let the server know that the text is ASCII, which makes \w, \d and \b far cheaper
    #[arg(long)]
    ascii: bool,
}

impl TextArgs {
    fn read(&self) -> Outcome<String> {
        match &self.file {
            Some(path) => read_utf8(
                path,
                self.shaped("").max_len() as u64,
                "a text, which the noise sets; split it",
            ),
            None => Ok(self.text.clone().unwrap_or_default()),
        }
    }

    fn shaped<'a>(&self, content: &'a str) -> Text<'a> {
        let text = Text::new(content).ascii(self.ascii);
        self.pad.map_or(text, |bytes| text.padded_to(bytes))
    }
}

/// A file, or standard input for `-`. A search tells every byte apart, so none is converted or dropped.
fn read_utf8(path: &Path, max_bytes: u64, what: &str) -> Outcome<String> {
    let name = path.display();
    let bytes = if path == Path::new("-") {
        read_limited_from(std::io::stdin(), &name, max_bytes, what)?
    } else {
        read_limited(path, max_bytes, what)?
    };
    String::from_utf8(bytes).map_err(|error| {
        let at = error.utf8_error().valid_up_to();
        Failure::error(format_args!(
            "{name} is not UTF-8 at byte {at}; convert it, for example with iconv"
        ))
    })
}
