//! Keys over the years: packed results, rotation, passphrases, seeds, and keys made again.

use std::fs;

use crate::sandbox::{Sandbox, succeed};
use whorl::integer::{Builder, Form};
use whorl::{Options, Type};

const TOY: &str = "--params toy --insecure";

/// Saves `step.circuit`, whose output x = 3x + 1 is its own next input.
fn save_step(sandbox: &Sandbox, bits: u32) {
    let builder = Builder::new();
    let x = builder.input("x", Type::unsigned(bits));
    builder.output("x", x * 3 + 1);
    let circuit = builder
        .finish(Form::TwosComplement, &Options::new())
        .unwrap();
    circuit.save(sandbox.path("step.circuit")).unwrap();
}

fn size(sandbox: &Sandbox, file: &str) -> u64 {
    sandbox.path(file).metadata().unwrap().len()
}

fn run_a_chain(params: &str, runs: usize) {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("keygen {params} --out keys"));
    save_step(&sandbox, 64);
    sandbox.ok(&format!("compile step.circuit {params} -o planned.circuit"));
    let mut x = 0x9e37_79b9_7f4a_7c15_u64;
    sandbox.ok(&format!(
        "encrypt step.circuit {x} -k keys/public.key -o x.ct"
    ));
    for _ in 0..runs {
        sandbox.ok("run planned.circuit x.ct -k keys/server.key -o x.ct");
        x = x.wrapping_mul(3).wrapping_add(1);
        assert!(size(&sandbox, "x.ct") <= 4500, "{}", size(&sandbox, "x.ct"));
    }
    assert_eq!(
        sandbox.ok("decrypt x.ct -k keys/secret.key"),
        format!("x = {x}\n")
    );
    println!(
        "result: {} bytes; server key: {}",
        size(&sandbox, "x.ct"),
        size(&sandbox, "keys/server.key")
    );
}

#[test]
fn a_packed_result_is_small_and_is_the_next_input() {
    run_a_chain("--params gate", 2);
}

#[test]
#[ignore = "takes about a minute"]
fn a_chain_of_100_runs_through_packed_files_stays_right() {
    run_a_chain("--params gate", 100);
}

#[test]
fn lost_keys_are_made_again_also_from_a_key_of_the_first_release() {
    let sandbox = Sandbox::with_samples(&["tfhe"]);
    let sum = sandbox.ok("decrypt sum.ct -k secret.key");
    sandbox.ok("key server secret.key -o full.key");
    sandbox.ok("key server secret.key --small -o small.key");
    assert!(size(&sandbox, "small.key") < size(&sandbox, "full.key"));
    for key in ["full.key", "small.key"] {
        sandbox.ok(&format!("run add8.circuit a.ct b.ct -k {key} -o {key}.ct"));
        assert_eq!(sandbox.ok(&format!("decrypt {key}.ct -k secret.key")), sum);
    }
    assert!(size(&sandbox, "full.key.ct") < size(&sandbox, "small.key.ct"));
    sandbox.ok("key public secret.key -o again.key");
    sandbox.ok("encrypt add8.blif 5 6 -k again.key -o in.ct");
    assert_eq!(sandbox.ok("decrypt in.ct -k secret.key"), "a = 5\nb = 6\n");
}

fn rotate_ten_times(params: &str) {
    let sandbox = Sandbox::new();
    save_step(&sandbox, 8);
    let mut values: Vec<u8> = (0..40).map(|row| row * 6).collect();
    let csv = |values: &[u8]| {
        values
            .iter()
            .fold("x\n".to_owned(), |text, x| format!("{text}{x}\n"))
    };
    sandbox.write("rows.csv", csv(&values));
    sandbox.ok(&format!("keygen {params} --small --out 0"));
    sandbox.ok("encrypt step.circuit --csv rows.csv -k 0/secret.key -o t.ct");
    for new in 1..=10 {
        let old = new - 1;
        // Every third key leaves its results unpacked.
        let small = if new % 3 == 0 { "--small" } else { "" };
        sandbox.ok(&format!("keygen {params} {small} --out {new}"));
        sandbox.ok(&format!(
            "rekey make --from {old}/secret.key --to {new}/public.key -o switch.key"
        ));
        sandbox.ok("rekey apply t.ct -k switch.key -o t.ct");
        sandbox.refuses(
            1,
            "rekey apply t.ct -k switch.key -o t.ct",
            &["t.ct is under the new key"],
        );
        sandbox.refuses(
            1,
            &format!("decrypt t.ct -k {old}/secret.key"),
            &["key mismatch"],
        );
        sandbox.refuses(
            1,
            &format!("run step.circuit t.ct -k {old}/server.key -o x"),
            &["key mismatch"],
        );
        assert_eq!(
            sandbox.ok(&format!("decrypt t.ct -k {new}/secret.key")),
            csv(&values)
        );
        sandbox.ok(&format!(
            "run step.circuit t.ct -k {new}/server.key -o t.ct"
        ));
        for x in &mut values {
            *x = x.wrapping_mul(3).wrapping_add(1);
        }
    }
    assert_eq!(sandbox.ok("decrypt t.ct -k 10/secret.key"), csv(&values));
}

#[test]
fn a_table_survives_ten_rotations_with_a_run_between_each() {
    rotate_ten_times(TOY);
}

#[test]
#[ignore = "takes about a minute"]
fn a_table_survives_ten_rotations_under_the_default_parameters() {
    rotate_ten_times("");
}

#[test]
fn a_rotation_that_is_refused_or_killed_changes_nothing() {
    let sandbox = Sandbox::with_toy_keys();
    for other in ["new", "third"] {
        sandbox.ok(&format!("keygen {TOY} --small --out {other}"));
    }
    sandbox.ok("keygen --params toy-lut5 --insecure --small --out wide");
    sandbox.write("rows.csv", format!("a,b\n{}", "200,7\n".repeat(300)));
    sandbox.ok("encrypt add8.blif --csv rows.csv -k keys/public.key -o t.ct");
    sandbox.ok("rekey make --from keys/secret.key --to new/public.key -o switch.key");
    sandbox.ok("rekey make --from third/secret.key --to new/public.key -o foreign.key");
    let table = sandbox.read("t.ct");
    for (line, cause) in [
        ("apply t.ct -k foreign.key -o t.ct", "t.ct belongs to key"),
        (
            "apply t.ct -k new/server.key -o t.ct",
            "a switch key is needed",
        ),
        (
            "make --from keys/secret.key --to keys/public.key -o x.key",
            "are the same",
        ),
        (
            "make --from keys/secret.key --to wide/public.key -o x.key",
            "one set for both",
        ),
        (
            "make --from keys/public.key --to new/public.key -o x.key",
            "a secret key is needed",
        ),
    ] {
        sandbox.refuses(1, &format!("rekey {line}"), &[cause]);
    }
    // The system kills the command when it has written 4 kB.
    #[cfg(unix)]
    {
        let script = "ulimit -c 0 -f 4; exec \"$0\" rekey apply t.ct -k switch.key -o t.ct";
        let mut bash = std::process::Command::new("bash");
        bash.args(["-c", script, crate::sandbox::WHORL])
            .current_dir(sandbox.path(""));
        assert!(!bash.output().unwrap().status.success());
    }
    assert_eq!(sandbox.read("t.ct"), table);
    sandbox.ok("rekey apply t.ct -k switch.key -o t.ct");
    assert_eq!(
        sandbox.ok("decrypt t.ct -k new/secret.key").as_bytes(),
        sandbox.read("rows.csv")
    );
}

#[test]
fn slot_keys_rotate_and_are_made_again_by_the_same_commands() {
    let sandbox = Sandbox::new();
    for keys in ["old", "new"] {
        sandbox.ok(&format!(
            "bgv keygen --params bgv-toy-bytes --insecure --out {keys}"
        ));
    }
    sandbox.ok("key public new/secret.key -o public.key");
    sandbox.ok("key server new/secret.key -o server.key");
    sandbox.ok("bgv encrypt 3 5 7 -k old/public.key -o x.ct");
    sandbox.ok("rekey make --from old/secret.key --to public.key -o switch.key --insecure");
    sandbox.ok("rekey apply x.ct -k switch.key -o x.ct");
    sandbox.refuses(1, "bgv decrypt x.ct -k old/secret.key", &["key mismatch"]);
    sandbox.ok("bgv run x*x x=x.ct -k server.key -o y.ct");
    let squares = sandbox.ok("bgv decrypt y.ct -k new/secret.key");
    assert_eq!(
        squares.split_whitespace().collect::<Vec<_>>(),
        ["9", "25", "49"]
    );
}

#[test]
fn a_locked_key_is_never_on_the_disk_in_the_clear() {
    let sandbox = Sandbox::new();
    sandbox.write("seed", [0xa7; 32]);
    sandbox.write("phrase", "correct hörse\n");
    sandbox.write("windows", "\u{feff}correct hörse\r\n");
    sandbox.write("wrong", "correct horse\n");
    sandbox.ok(&format!(
        "keygen {TOY} --small --seed-file seed --out clear"
    ));
    sandbox.ok(&format!(
        "keygen {TOY} --small --seed-file seed --passphrase-file phrase --out keys"
    ));
    let clear = sandbox.read("clear/secret.key");
    let coefficients = &clear[clear.len() - 200..][..100];
    for file in fs::read_dir(sandbox.path("keys")).unwrap() {
        let bytes = fs::read(file.unwrap().path()).unwrap();
        assert!(
            !bytes
                .windows(coefficients.len())
                .any(|window| window == coefficients)
        );
    }

    sandbox.ok("encrypt add8.blif 5 6 -k keys/public.key -o in.ct");
    let decrypt = "decrypt in.ct -k keys/secret.key";
    sandbox.refuses(
        1,
        decrypt,
        &["keys/secret.key is locked", "--passphrase-file"],
    );
    let locked = sandbox.read("keys/secret.key");
    let change = "key lock keys/secret.key --new-passphrase-file wrong --passphrase-file";
    sandbox.refuses(
        1,
        &format!("{change} wrong"),
        &["wrong passphrase for keys/secret.key"],
    );
    sandbox.refuses(
        1,
        &format!("keygen {TOY} --lock --force --out keys"),
        &["no terminal"],
    );
    assert_eq!(sandbox.read("keys/secret.key"), locked);
    assert!(sandbox.ok("inspect keys/secret.key").contains("argon2id"));
    let printed = succeed(
        sandbox
            .command(decrypt)
            .env("WHORL_PASSPHRASE", "correct hörse"),
    );
    assert_eq!(printed, "a = 5\nb = 6\n");

    sandbox.ok(&format!("{change} windows"));
    sandbox.ok("key unlock keys/secret.key --passphrase-file wrong -o copy.key");
    assert_eq!(sandbox.read("copy.key"), clear);
}

#[test]
fn every_kind_of_secret_key_takes_a_passphrase_and_keeps_it() {
    let sandbox = Sandbox::new();
    sandbox.write("phrase", "open sesame");
    for (make, key, next) in [
        (
            "search keygen --out s",
            "s/search.key",
            "search encrypt abc -o text.ct -k",
        ),
        (
            "bgv keygen --params bgv-toy --insecure --out b",
            "b/secret.key",
            "bgv encrypt 1 -o x.ct -k",
        ),
        (
            "party new a --parties a --params toy-multikey --insecure -k a.key -o hello",
            "a.key",
            "party commit hello -o commitment -k",
        ),
    ] {
        sandbox.ok(&format!("{make} --passphrase-file phrase"));
        sandbox.ok(&format!("{next} {key} --passphrase-file phrase"));
        sandbox.refuses(1, &format!("{next} {key}"), &["is locked"]);
    }
}

/// These values can never change: a vault that holds a seed must get the same key from every later release.
#[test]
fn a_seed_gives_one_key_on_every_backend_and_in_every_release() {
    let sandbox = Sandbox::new();
    let seed: Vec<u8> = (0..32).collect();
    let digits: String = seed.iter().map(|byte| format!("{byte:02X}")).collect();
    sandbox.write("raw", &seed);
    sandbox.write("digits", format!("\u{feff}{digits}\r\n"));
    let made = sandbox.json("keygen --small --seed-file raw --out first");
    assert_eq!(made["key"], "2c036bf1be162719");
    let mut portable = sandbox.command("keygen --small --seed-file digits --out second");
    succeed(portable.env("WHORL_BACKEND", "portable"));
    assert_eq!(
        sandbox.read("first/secret.key"),
        sandbox.read("second/secret.key")
    );
    for bad in ["0123456789abcdef0123456789abcdef", &digits[2..], ""] {
        sandbox.write("bad", bad);
        sandbox.refuses(1, "keygen --seed-file bad --out third", &["bad is no seed"]);
    }
}
