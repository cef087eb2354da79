//! The commands of key generation.

use std::path::PathBuf;

use serde_json::json;
use whorl::party::{Message, Party, Setup, aggregate, preset_for};

use super::{Members, PartyFiles, Step, send};
use crate::failure::{Failure, Outcome};
use crate::key::check_rewritable;
use crate::passphrase::LockArg;
use crate::report::written;
use crate::ui::{Ui, size};

/// Round 1: make a party's secret key and its hello
#[derive(clap::Args)]
pub struct New {
    /// This party's name
    name: String,
    /// All the founding parties, this one included
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', required = true)]
    parties: Vec<String>,
    /// Let any subset work alone, and let others join later
    #[arg(long)]
    dynamic: bool,
    /// A multi-key preset's name or a parameter file [default: the smallest secure preset for the parties]
    #[arg(long, value_name = "P")]
    params: Option<PathBuf>,
    #[command(flatten)]
    files: PartyFiles,
    #[command(flatten)]
    _lock: LockArg,
}

impl New {
    pub fn run(self, ui: &Ui) -> Outcome {
        let names: Vec<&str> = self.parties.iter().map(String::as_str).collect();
        let params = self
            .params
            .map_or_else(|| preset_for(names.len()), whorl::Params::find)?;
        let setup = if self.dynamic {
            Setup::dynamic(&params, &names)
        } else {
            Setup::fixed(&params, &names)
        }?;
        state_sizes(&setup, ui);
        if self.files.key.symlink_metadata().is_ok() {
            return self
                .files
                .resume(|party| party.unsent_hello(&setup, &self.name), ui);
        }
        let party = Party::new(&setup, &self.name, &ui.options())?;
        self.files.start(&party, &party.hello()?, ui)
    }
}

/// Make a latecomer's secret key and its public share (dynamic variant)
///
/// The latecomer and the parties that are to work with it then each run contribute on their public shares.
#[derive(clap::Args)]
pub struct Join {
    /// This party's name
    name: String,
    /// Any public share of the group
    #[arg(value_name = "MESSAGE")]
    group: PathBuf,
    #[command(flatten)]
    files: PartyFiles,
    #[command(flatten)]
    _lock: LockArg,
}

impl Join {
    pub fn run(self, ui: &Ui) -> Outcome {
        let group = Message::load(&self.group)?;
        state_sizes(group.setup(), ui);
        if self.files.key.symlink_metadata().is_ok() {
            return self
                .files
                .resume(|party| party.unsent_public_share(&self.name, &group), ui);
        }
        let (party, share) = Party::join_late(&self.name, &group, &ui.options())?;
        self.files.start(&party, &share, ui)
    }
}

fn state_sizes(setup: &Setup, ui: &Ui) {
    let sizes = setup.sizes();
    ui.note(format_args!(
        "with {}, a key share will take {} and the server key {} ({} in memory); opening a result takes {} a bit",
        setup.params().name(),
        size(sizes.key_share),
        size(sizes.server_key),
        size(sizes.server_memory),
        size(sizes.opening_per_bit),
    ));
}

impl PartyFiles {
    /// Finishes a command that was killed between its key and its message. Any other key in the way is refused.
    fn resume(&self, unsent: impl FnOnce(&Party) -> Option<Message>, ui: &Ui) -> Outcome {
        let was_cut_short = self.key.is_file() && !self.out.is_file();
        let party = was_cut_short.then(|| Party::load(&self.key).ok()).flatten();
        let Some(message) = party.as_ref().and_then(unsent) else {
            return Err(Failure::error(format_args!(
                "{} already exists; choose another name",
                self.key.display()
            )));
        };
        ui.note(format_args!(
            "kept {}, which this command made before",
            self.key.display()
        ));
        send(&message, &self.out, ui)
    }

    /// Writes a new key and its first message, or neither.
    fn start(&self, party: &Party, message: &Message, ui: &Ui) -> Outcome {
        party.save(&self.key)?;
        message
            .save(&self.out)
            .inspect_err(|_| drop(std::fs::remove_file(&self.key)))?;
        ui.note(format_args!(
            "wrote {}'s secret key to {}: keep it private",
            party.name(),
            self.key.display()
        ));
        written(
            &self.out,
            message,
            json!({"party": message.sender(), "round": message.round()}),
            ui,
        )
    }
}

impl Step {
    pub fn run(
        self,
        ui: &Ui,
        step: impl Fn(&mut Party, &[Message]) -> whorl::Result<Message>,
    ) -> Outcome {
        check_rewritable(&self.files.key)?;
        let mut party = Party::load(&self.files.key)?;
        let message = step(
            &mut party,
            &Message::load_all(&self.messages, &ui.options())?,
        )?;
        // First the key: a party must never have sent what it does not remember.
        party.replace(&self.files.key)?;
        send(&message, &self.files.out, ui)
    }
}

/// Join the key shares into a server key; this needs no secret
#[derive(clap::Args)]
pub struct Aggregate {
    /// Every member's key share
    #[arg(value_name = "MESSAGE", required = true)]
    messages: Vec<PathBuf>,
    /// The server key to write
    #[arg(long, short, value_name = "SERVER.key")]
    out: PathBuf,
}

impl Aggregate {
    pub fn run(self, ui: &Ui) -> Outcome {
        let messages = Message::load_all(&self.messages, &ui.options())?;
        let key = aggregate(&messages, &ui.options())?;
        key.save(&self.out)?;
        let id = key.key_id().to_string();
        written(
            &self.out,
            format_args!("server key {id}"),
            json!({"key": id}),
            ui,
        )
    }
}

/// Write the joint public key, for `whorl encrypt`
#[derive(clap::Args)]
pub struct PublicKey {
    #[command(flatten)]
    members: Members,
    /// This party's secret file
    #[arg(long, short, value_name = "PARTY.key")]
    key: PathBuf,
    /// The public key to write
    #[arg(long, short, value_name = "PUBLIC.key")]
    out: PathBuf,
}

impl PublicKey {
    pub fn run(self, ui: &Ui) -> Outcome {
        let key = Party::load(&self.key)?.public_key(self.members.names().as_deref())?;
        key.save(&self.out)?;
        let id = key.key_id().to_string();
        written(
            &self.out,
            format_args!("public key {id}"),
            json!({"key": id}),
            ui,
        )
    }
}
