//! `whorl party`.

mod decryption;
mod keygen;

use std::path::{Path, PathBuf};

use serde_json::json;
use whorl::party::Message;

use crate::failure::Outcome;
use crate::report::written;
use crate::ui::Ui;

/// Compute among several parties, each with its own key
///
/// Every party runs new, commit, reveal and contribute, each time on all the parties' files from the round before.
/// A server runs aggregate, and then `whorl run` as with any key. To decrypt, every party runs open and share, and
/// whoever has all the shares runs combine.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    New(keygen::New),
    /// Round 2: commit to a public share, given every party's hello
    Commit(Step),
    /// Round 3: publish the public share, given every party's commitment
    Reveal(Step),
    /// Round 4: make a share of the server key, given every member's public share
    ///
    /// In the dynamic variant, the members are those whose shares are given. Run it once for each subset.
    Contribute(Step),
    Aggregate(keygen::Aggregate),
    PublicKey(keygen::PublicKey),
    Open(decryption::Open),
    Share(decryption::Share),
    Combine(decryption::Combine),
    Join(keygen::Join),
}

/// A party's key and its next message.
#[derive(clap::Args)]
struct PartyFiles {
    /// This party's secret file
    #[arg(long, short, value_name = "PARTY.key")]
    key: PathBuf,
    /// The file to write, which is for the others
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
}

#[derive(clap::Args)]
struct Step {
    /// The messages that this step answers
    #[arg(value_name = "MESSAGE", required = true)]
    messages: Vec<PathBuf>,
    #[command(flatten)]
    files: PartyFiles,
}

#[derive(clap::Args)]
struct Members {
    /// The subset that works together (dynamic variant) [default: those that the result names, or all parties]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    members: Option<Vec<String>>,
}

impl Members {
    fn names(&self) -> Option<Vec<&str>> {
        self.members
            .as_ref()
            .map(|names| names.iter().map(String::as_str).collect())
    }
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let options = ui.options();
    match args.command {
        Command::New(args) => args.run(ui),
        Command::Commit(step) => step.run(ui, |party, messages| party.commit(messages)),
        Command::Reveal(step) => step.run(ui, |party, messages| party.reveal(messages)),
        Command::Contribute(step) => {
            step.run(ui, |party, messages| party.contribute(messages, &options))
        }
        Command::Aggregate(args) => args.run(ui),
        Command::PublicKey(args) => args.run(ui),
        Command::Open(args) => args.run(ui),
        Command::Share(args) => args.run(ui),
        Command::Combine(args) => args.run(ui),
        Command::Join(args) => args.run(ui),
    }
}

fn send(message: &Message, out: &Path, ui: &Ui) -> Outcome {
    message.save(out)?;
    if !message.members().is_empty() {
        ui.note(format_args!(
            "the members are {}",
            message.members().join(", ")
        ));
    }
    written(
        out,
        message,
        json!({"party": message.sender(), "round": message.round()}),
        ui,
    )
}
