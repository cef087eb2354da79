//! The `whorl` command as a library, so that the Python package can install the same command.

mod bench;
mod bgv;
mod call;
mod compile;
mod completions;
mod decrypt;
mod encrypt;
mod eval;
mod failure;
mod guard;
mod inspect;
mod key;
mod key_directory;
mod keygen;
mod model;
mod params;
mod party;
mod passphrase;
mod public;
mod query;
mod rekey;
mod report;
mod run;
mod search;
mod sequential;
mod serve;
mod source;
mod table;
mod throwaway;
mod ui;
mod values;

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use failure::{Failure, Outcome};
use passphrase::Passphrases;
use ui::Ui;
use whorl::frontend::with_passphrases;

/// Fully homomorphic encryption: run circuits on data that the server cannot read.
#[derive(Parser)]
#[command(name = "whorl", bin_name = "whorl", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    flags: ui::Flags,
}

#[derive(Subcommand)]
enum Command {
    Eval(eval::Args),
    Keygen(keygen::Args),
    Key(key::Args),
    Rekey(rekey::Args),
    Encrypt(encrypt::Args),
    Run(run::Args),
    Decrypt(decrypt::Args),
    Serve(serve::Args),
    Call(call::Args),
    Inspect(inspect::Args),
    Compile(compile::Args),
    Bench(bench::Args),
    Params(params::Args),
    Table(table::Args),
    Query(query::Args),
    Model(model::Args),
    #[command(visible_alias = "search")]
    Match(search::Args),
    Party(party::Args),
    Bgv(bgv::Args),
    Completions(completions::Args),
}

impl Command {
    fn run(self, ui: &Ui) -> Outcome {
        match self {
            Self::Eval(args) => eval::run(args, ui),
            Self::Keygen(args) => keygen::run(args, ui),
            Self::Key(args) => key::run(args, ui),
            Self::Rekey(args) => rekey::run(args, ui),
            Self::Encrypt(args) => encrypt::run(args, ui),
            Self::Run(args) => run::run(args, ui),
            Self::Decrypt(args) => decrypt::run(args, ui),
            Self::Serve(args) => serve::run(args, ui),
            Self::Call(args) => call::run(args, ui),
            Self::Inspect(args) => inspect::run(args, ui),
            Self::Compile(args) => compile::run(args, ui),
            Self::Bench(args) => bench::run(args, ui),
            Self::Params(args) => params::run(args, ui),
            Self::Table(args) => table::run(args, ui),
            Self::Query(args) => query::run(args, ui),
            Self::Model(args) => model::run(args, ui),
            Self::Match(args) => search::run(args, ui),
            Self::Party(args) => party::run(args, ui),
            Self::Bgv(args) => bgv::run(args, ui),
            Self::Completions(args) => completions::run(args, ui),
        }
    }
}

/// Runs a command line, the program's name first, and gives the exit status: 0 for success, 2 for a wrong
/// call and 1 for any other error.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    run_os(args.into_iter().map(Into::into).collect())
}

/// Every command and argument, as the parser knows them.
pub fn description() -> clap::Command {
    guard::with_force_flags(Cli::command())
}

fn run_os(mut args: Vec<OsString>) -> u8 {
    values::shield_negative_numbers(&mut args);
    let mut description = description();
    let parsed = description
        .try_get_matches_from_mut(args)
        .and_then(|matches| Ok((Cli::from_arg_matches(&matches)?, matches)));
    let (cli, matches) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => {
            // Nothing is left to report to if this stream is closed.
            let _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    let ui = Ui::new(cli.flags);
    let guarded = || {
        let guard = guard::for_call(&description, &matches)?;
        let passphrases = Rc::new(Passphrases::for_call(ui.passphrase_file(), &matches));
        guard.enforce(|| with_passphrases(passphrases, || cli.command.run(&ui)))
    };
    let outcome = catch_unwind(AssertUnwindSafe(guarded))
        .unwrap_or_else(|_| Err(Failure::error("this is a bug in whorl; please report it")));
    ui.finish(outcome)
}
