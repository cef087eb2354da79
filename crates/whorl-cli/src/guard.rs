//! The output guard of a command line, made from the parser's own description, so that no command can forget it.
//!
//! Every path that a command is given is a file that it reads, except under one of [`OUTPUT_FLAGS`].

use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command};
use whorl::Params;
use whorl::frontend::OutputGuard;

use crate::failure::Outcome;

const OUTPUT_FLAGS: [&str; 3] = ["out", "plot", "save-state"];
const FORCE: &str = "force";

fn is_output(arg: &Arg) -> bool {
    arg.get_long()
        .is_some_and(|flag| OUTPUT_FLAGS.contains(&flag))
}

/// A key may replace a key of its own kind, which is known only once it is written.
fn names_keys(output: &Arg) -> bool {
    let names = output.get_value_names().unwrap_or_default();
    names
        .iter()
        .any(|name| name == "DIR" || name.ends_with(".key"))
}

/// Gives `--force` to every command that has an output.
pub fn with_force_flags(command: Command) -> Command {
    let command = command.mut_subcommands(with_force_flags);
    let has_output = command.get_arguments().any(is_output);
    let has_force = command.get_arguments().any(|arg| arg.get_id() == FORCE);
    if !has_output || has_force {
        return command;
    }
    command.arg(
        Arg::new(FORCE)
            .long(FORCE)
            .action(ArgAction::SetTrue)
            .help_heading(None)
            .help("Let the output replace a server or public key that this command does not read"),
    )
}

/// The guard to run the command under. It refuses at once an output that is bound to be refused.
pub fn for_call(command: &Command, matches: &ArgMatches) -> Outcome<OutputGuard> {
    if let Some((name, matches)) = matches.subcommand()
        && let Some(subcommand) = command.find_subcommand(name)
    {
        return for_call(subcommand, matches);
    }
    let force = matches!(matches.try_get_one(FORCE), Ok(Some(true)));
    let mut guard = OutputGuard::new().force(force);
    for arg in command.get_arguments().filter(|arg| !is_output(arg)) {
        for path in paths(arg, matches) {
            let is_preset =
                arg.get_id() == "params" && Params::preset(&path.to_string_lossy()).is_ok();
            if path == Path::new("-") {
                guard = guard.reading("/dev/stdin");
            } else if path.is_file() && !is_preset {
                guard = guard.reading(path);
            }
        }
    }
    let mut outputs = Vec::new();
    for arg in command.get_arguments().filter(|arg| is_output(arg)) {
        for path in paths(arg, matches) {
            outputs.push(path.as_path());
            if names_keys(arg) {
                guard.check_spares_inputs(path)?;
            } else {
                guard.check(path)?;
            }
        }
    }
    OutputGuard::check_distinct(&outputs)?;
    Ok(guard)
}

/// None, unless the argument's values are paths.
fn paths<'a>(arg: &Arg, matches: &'a ArgMatches) -> impl Iterator<Item = &'a PathBuf> + use<'a> {
    let values = matches.try_get_many(arg.get_id().as_str()).ok().flatten();
    values.into_iter().flatten()
}
