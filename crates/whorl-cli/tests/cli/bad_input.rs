//! What is refused: each with its cause, the right status and no output file.

use crate::sandbox::Sandbox;

#[test]
fn wrong_calls_end_with_status_2() {
    let sandbox = Sandbox::new();
    for line in [
        "",
        "launch",
        "eval",
        "keygen",
        "eval add8.blif 1 2 --fast",
        "eval add8.blif 1 2 --packed",
    ] {
        sandbox.refuses(2, line, &[]);
    }
    for flag in ["--threads 0", "--cycles 0", "--memory-limit lots"] {
        sandbox.refuses(
            2,
            &format!("eval add8.blif 1 2 {flag}"),
            &[flag.split(' ').next().unwrap()],
        );
    }
}

#[test]
fn bad_netlists_are_named_with_their_cause() {
    let sandbox = Sandbox::with_toy_keys();
    for (text, cause) in [
        ("INPUT(a)\nOUTPUT(y)\ny = FROB(a)\n", "FROB"),
        (
            "INPUT(a)\nOUTPUT(y)\ny = AND(a, knot)\nknot = NOT(y)\n",
            "loop",
        ),
        ("INPUT(a)\nOUTPUT(y)\ny = AND(a, floating)\n", "floating"),
        (
            "4000000000 4000000002\n2 1 1\n1 1\n\n2 1 0 1 2 AND\n",
            "400000000",
        ),
        ("aag 4000000000 1 0 1 3999999999\n2\n2\n", "line 1"),
        ("Dear reader,\nthis is a letter.\n", ""),
        ("", ""),
    ] {
        sandbox.write("bad.txt", text);
        sandbox.refuses(
            1,
            "encrypt bad.txt 1 --key keys/secret.key -o in.ct",
            &["bad.txt", cause],
        );
    }
    sandbox.refuses(1, "inspect missing.blif", &["cannot read missing.blif"]);
    sandbox.refuses(1, "inspect keys", &["cannot read keys"]);
    sandbox.refuses(
        1,
        "eval keys/server.key 1",
        &["is a server key, but a circuit is needed"],
    );
}

#[test]
fn bad_values_are_named_with_their_port() {
    let sandbox = Sandbox::with_toy_keys();
    for (values, cause) in [
        (
            "1 256",
            "port b: 256 does not fit u8, whose range is -128 to 255",
        ),
        ("-129 1", "port a: -129 does not fit"),
        ("1 2.5", "port b: 2.5 is not an integer"),
        ("1 two", "port b: \"two\" is not a number"),
        ("1", "no value was given for b: u8"),
        ("1 2 3", "too many"),
        ("a=1 c=2", "no input is called \"c\""),
        ("a=1 a=2", "a is given twice"),
        ("0x10000 --packed", "does not fit u16"),
    ] {
        sandbox.refuses(
            1,
            &format!("encrypt add8.blif {values} --key keys/secret.key -o in.ct"),
            &[cause],
        );
    }
}

#[test]
fn damaged_files_are_refused() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.ok("encrypt add8.blif 1 2 --key keys/secret.key -o in.ct");
    sandbox.ok("compile add8.blif --params toy -o add8.circuit");
    for (file, line) in [
        ("in.ct", "run add8.blif bad --key keys/server.key -o out.ct"),
        ("keys/server.key", "run add8.blif in.ct --key bad -o out.ct"),
        (
            "keys/public.key",
            "encrypt add8.blif 1 2 --key bad -o out.ct",
        ),
        ("keys/secret.key", "decrypt in.ct --key bad"),
        ("add8.circuit", "eval bad 1 2 --clear"),
    ] {
        let mut bytes = sandbox.read(file);
        let late = bytes.len() - 80;
        sandbox.write("bad", &bytes[..late]);
        [line, "inspect bad"]
            .iter()
            .for_each(|line| sandbox.refuses(1, line, &["bad is damaged", "truncated"]));
        bytes[late] ^= 1;
        sandbox.write("bad", &bytes);
        [line, "inspect bad"]
            .iter()
            .for_each(|line| sandbox.refuses(1, line, &["bad is damaged", "checksum"]));
    }
}

#[test]
fn files_of_the_wrong_kind_say_what_they_are() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.ok("encrypt add8.blif 1 2 --key keys/secret.key -o in.ct");
    for (line, cause) in [
        (
            "decrypt in.ct --key in.ct",
            "in.ct is a ciphertext, but a secret key is needed",
        ),
        (
            "decrypt in.ct --key keys/public.key",
            "is a public key, but a secret key is needed",
        ),
        (
            "decrypt keys/server.key --key keys/secret.key",
            "is a server key, but a ciphertext is needed",
        ),
        (
            "decrypt add8.blif --key keys/secret.key",
            "add8.blif is not a whorl key or ciphertext",
        ),
        (
            "run add8.blif in.ct --key keys/secret.key -o out.ct",
            "is a secret key, but a server key is needed",
        ),
        (
            "encrypt add8.blif 1 2 --key keys/server.key -o out.ct",
            "but a secret key or a public key is needed",
        ),
    ] {
        sandbox.refuses(1, line, &[cause]);
    }
}

#[test]
fn a_foreign_key_is_named_beside_the_right_one() {
    let sandbox = Sandbox::with_toy_keys();
    let other = sandbox.json("keygen --params toy --insecure --out other");
    let ours = sandbox.json("encrypt add8.blif 1 2 --key keys/public.key -o in.ct");
    let causes = [
        "in.ct",
        ours["key"].as_str().unwrap(),
        other["key"].as_str().unwrap(),
    ];
    sandbox.refuses(
        1,
        "run add8.blif in.ct --key other/server.key -o out.ct",
        &causes,
    );
    sandbox.refuses(1, "decrypt in.ct --key other/secret.key", &causes);
}

#[test]
fn inputs_for_other_ports_are_refused() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.write(
        "and.bench",
        "INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)\n",
    );
    sandbox.write("not.bench", "INPUT(x)\nOUTPUT(y)\ny = NOT(x)\n");
    sandbox.ok("encrypt add8.blif 1 2 --key keys/secret.key -o in.ct");
    sandbox.refuses(
        1,
        "run not.bench in.ct --key keys/server.key -o out.ct",
        &["in.ct", "other ports", "x: u1"],
    );
    sandbox.refuses(
        1,
        "run and.bench in.ct --key keys/server.key -o out.ct",
        &["in.ct", "takes u1", "holds u8"],
    );
    sandbox.refuses(
        1,
        "run add8.blif in.ct in.ct --key keys/server.key -o out.ct",
        &["given twice"],
    );
}

#[test]
fn insecure_or_oversized_keys_are_not_made() {
    let sandbox = Sandbox::new();
    for line in ["keygen --out keys", "eval add8.blif 1 2", "bench"] {
        sandbox.refuses(
            1,
            &format!("{line} --params toy"),
            &["not secure", "--insecure"],
        );
        sandbox.refuses(
            1,
            &format!("{line} --memory-limit 1M"),
            &["limit of 1 MiB", "--memory-limit"],
        );
        sandbox.refuses(1, &format!("{line} --params gaet"), &["gaet", "gate"]);
    }
}

#[test]
fn outputs_that_cannot_or_must_not_be_written_are_refused() {
    let sandbox = Sandbox::with_toy_keys();
    for (out, cause) in [
        ("missing/in.ct", "cannot write"),
        ("keys", "directory"),
        ("./add8.blif", "which this command reads"),
    ] {
        sandbox.refuses(
            1,
            &format!("encrypt add8.blif 1 2 --key keys/public.key -o {out}"),
            &[cause],
        );
    }
}
