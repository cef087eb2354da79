//! No command loses a file: the guard on outputs, and pipes in place of files.

use std::any::TypeId;
use std::fs;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Arg, Command};

use crate::sandbox::{Sandbox, WHORL, succeed};

/// Every command that has no subcommands, with the words that call it.
fn leaves(command: &Command, words: Vec<String>, found: &mut Vec<(Vec<String>, Command)>) {
    if !command.has_subcommands() {
        found.push((words.clone(), command.clone()));
    }
    for inner in command
        .get_subcommands()
        .filter(|inner| inner.get_name() != "help")
    {
        let words = [&words[..], &[inner.get_name().into()]].concat();
        leaves(inner, words, found);
    }
}

fn all_commands() -> Vec<(Vec<String>, Command)> {
    let mut root = whorl_cli::description();
    root.build();
    let mut found = Vec::new();
    leaves(&root, Vec::new(), &mut found);
    found
}

fn is_path(arg: &Arg) -> bool {
    arg.get_value_parser().type_id() == TypeId::of::<PathBuf>()
}

fn is_output(arg: &Arg) -> bool {
    matches!(arg.get_long(), Some("out" | "plot" | "save-state"))
}

fn value_name(arg: &Arg) -> String {
    arg.get_value_names().unwrap_or_default().join(" ")
}

/// A command line with the `given` values, the required arguments and the `extra` ones.
fn line(
    words: &[String],
    command: &Command,
    given: &[(&Arg, &str)],
    extra: &[&Arg],
) -> Vec<String> {
    let value_of = |arg: &Arg| {
        given
            .iter()
            .find(|(known, _)| *known == arg)
            .map(|(_, value)| *value)
    };
    let is_wanted =
        |arg: &Arg| value_of(arg).is_some() || arg.is_required_set() || extra.contains(&arg);
    let positionals = command.get_positionals().filter(|arg| is_wanted(arg));
    let last_positional = positionals.filter_map(Arg::get_index).max();
    let mut line = words.to_vec();
    for arg in command.get_arguments() {
        if !is_wanted(arg) && (!arg.is_positional() || arg.get_index() > last_positional) {
            continue;
        }
        line.extend(arg.get_long().map(|flag| format!("--{flag}")));
        if arg.get_action().takes_values() {
            let choice = arg
                .get_possible_values()
                .first()
                .map(|value| value.get_name().to_owned());
            line.push(
                value_of(arg)
                    .map(String::from)
                    .or(choice)
                    .unwrap_or("2".into()),
            );
        }
    }
    line
}

/// A line that the parser accepts with the `given` values; `None` if they exclude one another.
fn accepted_line(words: &[String], command: &Command, given: &[(&Arg, &str)]) -> Option<String> {
    let parse = |line: &[String]| {
        let arguments = std::iter::once("whorl").chain(line.iter().map(String::as_str));
        whorl_cli::description().try_get_matches_from(arguments)
    };
    let others: Vec<&Arg> = command
        .get_arguments()
        .filter(|arg| !arg.is_global_set())
        .collect();
    let mut extras = vec![vec![]];
    extras.extend(others.iter().map(|&arg| vec![arg]));
    extras.extend(
        others
            .iter()
            .flat_map(|&first| others.iter().map(move |&second| vec![first, second])),
    );
    for extra in extras {
        let line = line(words, command, given, &extra);
        match parse(&line) {
            Ok(_) => return Some(line.join(" ")),
            Err(error) if extra.is_empty() && error.kind() == ErrorKind::ArgumentConflict => {
                return None;
            }
            Err(_) => {}
        }
    }
    panic!("no call of {words:?} was found with {given:?}");
}

#[test]
fn no_command_overwrites_a_file_that_it_reads_or_a_key() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.write("precious", "1\n");
    let keys = ["keys/secret.key", "keys/server.key", "keys/public.key"];
    let before = keys.map(|key| sandbox.read(key));
    let mut tried = 0;
    for (words, command) in all_commands() {
        for output in command.get_arguments().filter(|arg| is_output(arg)) {
            for input in command
                .get_arguments()
                .filter(|arg| is_path(arg) && !is_output(arg))
            {
                let given = [(input, "precious"), (output, "keys/../precious")];
                if let Some(line) = accepted_line(&words, &command, &given) {
                    sandbox.refuses(
                        1,
                        &line,
                        &["will not write over", "which this command reads"],
                    );
                    tried += 1;
                }
            }
            // What writes keys is known by the kind that it writes, in the next test.
            if !value_name(output).ends_with(".key") && value_name(output) != "DIR" {
                for key in keys {
                    let line = accepted_line(&words, &command, &[(output, key)]).unwrap();
                    sandbox.refuses(1, &line, &["will not write over", "key"]);
                    tried += 1;
                }
            }
        }
    }
    assert_eq!(sandbox.read("precious"), b"1\n");
    assert_eq!(keys.map(|key| sandbox.read(key)), before);
    assert!(tried > 150, "{tried}");
}

/// The guard goes by an argument's type and flag, so a new command must not name a file in another way.
#[test]
fn every_file_argument_is_one_that_the_guard_sees() {
    for (words, command) in all_commands() {
        for arg in command.get_arguments() {
            let name = value_name(arg);
            let names_a_file = ["FILE", "KEY", "DIR", "CIRCUIT"].contains(&name.as_str())
                || (name.contains(['.']) && !name.contains(['=', ',']) && !name.contains(".."));
            assert!(
                is_path(arg) || !names_a_file,
                "{words:?}: {} must be a PathBuf",
                arg.get_id()
            );
            let help = arg
                .get_help()
                .map(ToString::to_string)
                .unwrap_or_default()
                .to_lowercase();
            let is_written =
                help.contains("to write") || help.starts_with("write") || help.starts_with("save");
            assert!(
                is_output(arg) || !(is_path(arg) && is_written),
                "{words:?}: {} is written, so its flag must be one that the guard knows",
                arg.get_id()
            );
        }
    }
}

#[test]
fn a_key_gives_way_only_to_its_own_kind_or_to_force() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.ok("keygen --params toy --insecure --out new");
    let secret = sandbox.read("new/secret.key");
    for (line, cause) in [
        (
            "key public keys/secret.key -o new/server.key",
            "holds a server key",
        ),
        (
            "key server keys/secret.key -o new/public.key",
            "holds a public key",
        ),
        (
            "key server keys/secret.key -o new/secret.key --force",
            "holds a secret key",
        ),
        (
            "rekey make --from keys/secret.key --to new/public.key -o new/server.key",
            "holds a server key",
        ),
        (
            "encrypt add8.blif 1 2 -k keys/public.key -o keys/public.key --force",
            "this command reads",
        ),
        (
            "encrypt add8.blif 1 2 -k keys/public.key -o new/secret.key --force",
            "holds a secret key",
        ),
    ] {
        sandbox.refuses(1, line, &[cause]);
    }
    assert_eq!(sandbox.read("new/secret.key"), secret);
    sandbox.ok("key server keys/secret.key -o keys/server.key");
    sandbox.ok("encrypt add8.blif 1 2 -k keys/public.key -o new/public.key --force");

    // A run may replace its own input, but nothing else may.
    sandbox.ok("encrypt add8.blif 20 22 -k keys/public.key -o x.ct");
    sandbox.ok("run add8.blif x.ct -k keys/server.key -o x.ct");
    assert_eq!(sandbox.ok("decrypt x.ct -k keys/secret.key"), "sum = 42\n");
    sandbox.refuses(
        1,
        "key public keys/secret.key --passphrase-file x.ct -o x.ct",
        &["this command reads"],
    );
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let line = "run add8.blif in.ct -k keys/server.key --cycles 1 -o x.ct --save-state ./x.ct";
    Sandbox::with_toy_keys().refuses(1, line, &["x.ct", "two outputs"]);
}

#[test]
fn a_result_is_not_put_among_checkpoints() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.ok("encrypt add8.blif 20 22 -k keys/public.key -o in.ct");
    fs::create_dir(sandbox.path("c")).unwrap();
    for out in ["c/rows-2024", "./c/../c/state", "c/.whorl-result"] {
        let line = format!("run add8.blif in.ct -k keys/server.key --checkpoint c -o {out}");
        sandbox.refuses(1, &line, &["inside c"]);
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    use super::*;

    fn bash(sandbox: &Sandbox, script: &str) -> std::process::Command {
        let mut command = std::process::Command::new("bash");
        command
            .args(["-c", script])
            .env("W", WHORL)
            .current_dir(sandbox.path(""));
        command
    }

    fn bash_fails(sandbox: &Sandbox, script: &str) -> String {
        let output = bash(sandbox, script).output().unwrap();
        assert!(!output.status.success(), "{script}");
        String::from_utf8(output.stderr).unwrap()
    }

    #[test]
    fn an_input_is_known_by_any_of_its_names() {
        let sandbox = Sandbox::with_toy_keys();
        sandbox.write("rows.csv", "a,b\n1,2\n");
        std::os::unix::fs::symlink("rows.csv", sandbox.path("link")).unwrap();
        fs::hard_link(sandbox.path("rows.csv"), sandbox.path("twin")).unwrap();
        for rest in [
            "rows.csv -o link",
            "link -o twin",
            "- -o rows.csv < rows.csv",
            "rows.csv -o /dev/stdout >> twin",
        ] {
            let message = bash_fails(
                &sandbox,
                &format!("$W encrypt add8.blif -k keys/public.key --csv {rest}"),
            );
            assert!(
                message.contains("which this command reads"),
                "{rest}: {message}"
            );
        }
        assert_eq!(sandbox.read("rows.csv"), b"a,b\n1,2\n");
    }

    #[test]
    fn a_descriptor_is_written_to_and_not_replaced() {
        let sandbox = Sandbox::with_toy_keys();
        for out in [
            "/dev/stdout >> log",
            "/dev/fd/3 3>> log",
            "/dev/stderr -q 2>> log",
        ] {
            sandbox.write("log", "before\n");
            let script = format!("$W encrypt add8.blif 7 8 -k keys/secret.key -o {out}");
            succeed(&mut bash(&sandbox, &script));
            sandbox.write(
                "x.ct",
                sandbox.read("log").strip_prefix(b"before\n").unwrap(),
            );
            assert_eq!(
                sandbox.ok("decrypt x.ct -k keys/secret.key"),
                "a = 7\nb = 8\n"
            );
        }
    }

    #[test]
    fn a_replaced_file_keeps_its_mode() {
        let sandbox = Sandbox::with_toy_keys();
        for (line, file, mode) in [
            ("encrypt add8.blif 1 2 -k keys/public.key -o x", "x", 0o600),
            ("params show toy -o y", "y", 0o664),
            (
                "keygen --params toy --insecure --out keys --force",
                "keys/server.key",
                0o640,
            ),
            (
                "keygen --params toy --insecure --out keys --force",
                "keys/secret.key",
                0o400,
            ),
        ] {
            sandbox.ok(line);
            fs::set_permissions(sandbox.path(file), fs::Permissions::from_mode(mode)).unwrap();
            sandbox.ok(line);
            assert_eq!(
                sandbox.path(file).metadata().unwrap().mode() & 0o777,
                mode,
                "{file}"
            );
        }
    }

    /// A limit on the size of files stands for a full disk if its signal is ignored, and for a kill if not.
    #[test]
    fn a_keygen_that_is_cut_short_leaves_the_old_keys_whole() {
        let sandbox = Sandbox::new();
        for (keygen, limit) in [
            ("keygen --params toy", "trap '' XFSZ; ulimit -f 8"),
            ("keygen --params toy", "ulimit -c 0 -f 8"),
            ("bgv keygen --params bgv-toy", "ulimit -c 0 -f 8"),
        ] {
            let line = format!("{keygen} --insecure --out keys --force");
            sandbox.ok(&line);
            let keys = || {
                ["secret", "server", "public"].map(|key| sandbox.read(&format!("keys/{key}.key")))
            };
            let before = keys();
            bash_fails(&sandbox, &format!("{limit}; $W {line}"));
            assert!(keys() == before, "{line}");
        }
    }

    #[test]
    fn pipes_stand_in_for_files() {
        let sandbox = Sandbox::with_toy_keys();
        sandbox.write("rows.csv", "a,b\n1,2\n30,40\n");
        sandbox.ok("encrypt add8.blif --csv rows.csv -k keys/public.key -o t.ct");
        for (script, expected) in [
            (
                "cat t.ct | $W decrypt /dev/stdin -k <(cat keys/secret.key)",
                "a,b\n1,2\n30,40\n",
            ),
            (
                "$W run add8.blif <(cat t.ct) -k <(cat keys/server.key) -o /dev/stdout | $W decrypt /dev/stdin -k keys/secret.key",
                "sum\n3\n70\n",
            ),
            ("cat keys/server.key | $W inspect /dev/stdin", "server key"),
            ("$W inspect <(cat keys/secret.key)", "secret key"),
            ("$W inspect <(cat t.ct)", "table"),
        ] {
            let printed = succeed(&mut bash(&sandbox, script));
            assert!(printed.contains(expected), "{script}: {printed}");
        }
    }

    #[test]
    fn a_party_can_rerun_its_first_step_and_needs_its_key_in_a_file() {
        let sandbox = Sandbox::new();
        let new =
            "party new a --parties a --dynamic --params toy-multikey --insecure -k a.key -o hello";
        let join = "party join b public --insecure -k b.key -o b.public";
        let rerun = |line: &str, message: &str| {
            sandbox.ok(line);
            sandbox.refuses(1, line, &["already exists"]);
            let first = sandbox.read(message);
            fs::remove_file(sandbox.path(message)).unwrap();
            sandbox.ok(line);
            assert_eq!(sandbox.read(message), first);
        };
        rerun(new, "hello");
        for step in [
            "party commit hello -o x -k",
            "party reveal hello -o x -k",
            "key lock",
        ] {
            let message = bash_fails(&sandbox, &format!("$W {step} <(cat a.key)"));
            assert!(message.contains("not a regular file"), "{message}");
        }
        sandbox.ok("party commit hello -k a.key -o commitment");
        sandbox.ok("party reveal commitment -k a.key -o public");
        rerun(join, "b.public");
        sandbox.refuses(1, &new.replace("-o hello", "-o again"), &["already exists"]);
    }
}
