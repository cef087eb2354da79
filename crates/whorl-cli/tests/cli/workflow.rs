//! What works.

use std::process::Stdio;

use serde_json::json;

use crate::sandbox::{Sandbox, succeed};

#[test]
fn the_portable_backend_shares_keys_and_answers_with_the_vector_one() {
    let sandbox = Sandbox::new();
    let portable = |line: &str| succeed(sandbox.command(line).env("WHORL_BACKEND", "portable"));
    portable("keygen --out keys");
    sandbox.ok("encrypt add8.blif 255 129 --key keys/public.key -o in.ct");
    portable("run add8.blif in.ct --key keys/server.key -o portable.ct");
    sandbox.ok("run add8.blif in.ct --key keys/server.key -o vector.ct");
    assert_eq!(
        sandbox.ok("decrypt portable.ct --key keys/secret.key"),
        "sum = 384\n"
    );
    assert_eq!(
        portable("decrypt vector.ct --key keys/secret.key"),
        "sum = 384\n"
    );
    assert!(sandbox.read("keys/server.key").len() <= 47_000_000);
    assert!(sandbox.read("keys/public.key").len() < 100_000);
}

#[test]
fn values_come_in_any_base_by_order_or_by_name() {
    let sandbox = Sandbox::new();
    for values in [
        "123 251",
        "0x7b -5",
        "0b1111011 -0x5",
        "b=-5 a=123",
        "a=123 251",
        "b=251 123",
        "0xfb7b --packed",
    ] {
        assert!(
            sandbox
                .ok(&format!("eval add8.blif {values} --clear"))
                .ends_with(" = 374\n"),
            "{values}"
        );
    }
    assert_eq!(
        sandbox.ok("eval --clear --hex add8.blif 1 2"),
        "sum = 0x003\n"
    );
}

#[test]
fn json_has_the_promised_fields() {
    let sandbox = Sandbox::new();
    let circuit = sandbox.json("inspect add8.blif --params toy");
    assert!(circuit["gates"].as_u64() >= Some(16) && circuit["log2_failure"].as_f64() < Some(0.0));
    for mode in ["--clear", "--insecure"] {
        let result = sandbox.json(&format!("eval add8.blif 200 99 --params toy {mode}"));
        assert_eq!(
            result["outputs"],
            json!([{"name": "sum", "value": "299", "type": "u9"}])
        );
        assert_eq!(
            (&result["bootstraps"], &result["depth"]),
            (&circuit["bootstraps"], &circuit["depth"])
        );
        assert!(result["params"] == "toy" && result["seconds"].is_f64());
    }
    let bench = sandbox.json("bench --params toy --insecure");
    assert!(
        bench["params"] == "toy" && bench["latency_ms"].is_f64() && bench["batched_ms"].is_f64()
    );
}

#[test]
fn several_owners_and_earlier_runs_supply_the_inputs() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.ok("encrypt add8.blif b=40 --key keys/public.key -o b.ct");
    sandbox.ok("encrypt add8.blif a=2 --key keys/secret.key -o a.ct");
    assert_eq!(sandbox.ok("decrypt b.ct --key keys/secret.key"), "b = 40\n");
    sandbox.ok("run add8.blif b.ct a.ct --key keys/server.key -o sum.ct");
    assert_eq!(
        sandbox.ok("decrypt sum.ct --key keys/secret.key"),
        "sum = 42\n"
    );

    let wires = |line: fn(usize) -> String| (0..9).map(line).collect::<String>();
    sandbox.write(
        "nand.bench",
        wires(|i| {
            format!("INPUT(x[{i}])\nINPUT(y[{i}])\nOUTPUT(z[{i}])\nz[{i}] = NAND(x[{i}], y[{i}])\n")
        }),
    );
    sandbox.ok("run nand.bench sum.ct sum.ct --key keys/server.key -o sum.ct");
    assert_eq!(
        sandbox.ok("decrypt sum.ct --key keys/secret.key"),
        format!("z = {}\n", 511 - 42)
    );
}

#[test]
fn constant_outputs_are_reported_and_fit_to_be_inputs() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.write(
        "c.blif",
        ".model c\n.inputs x y\n.outputs one same\n.names one\n1\n.names x same\n1 1\n.end\n",
    );
    sandbox.write(
        "xor.bench",
        "INPUT(p)\nINPUT(q)\nOUTPUT(r)\nr = XOR(p, q)\n",
    );
    sandbox.ok("encrypt c.blif 0 1 --key keys/secret.key -o in.ct");
    let run = sandbox.json("run c.blif in.ct --key keys/server.key -o out.ct");
    assert_eq!(run["public_constants"], json!([{"name": "one", "bits": 1}]));
    assert_eq!(
        sandbox.json("decrypt out.ct --key keys/secret.key")["public_constants"],
        run["public_constants"]
    );
    sandbox.ok("run xor.bench out.ct --key keys/server.key -o out.ct");
    assert_eq!(
        sandbox.ok("decrypt out.ct --key keys/secret.key"),
        "r = 1\n"
    );
}

#[test]
fn inspect_describes_every_file_from_its_header_alone() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.ok("encrypt add8.blif 1 2 --key keys/secret.key -o in.ct");
    let key = &sandbox.json("inspect in.ct")["key"];
    for kind in ["secret", "server", "public"] {
        let info = sandbox.json(&format!("inspect keys/{kind}.key"));
        assert_eq!(
            (&info["kind"], &info["key"]),
            (&json!(format!("{kind} key")), key)
        );
        let details = match kind {
            "server" => json!({"packing": true, "circuit_bootstrap": true}),
            _ => json!({}),
        };
        assert_eq!(
            (&info["details"], &info["secure"]),
            (&details, &json!(false))
        );
    }
    assert!(sandbox.ok("inspect in.ct").contains("a: u8, b: u8"));
}

#[test]
fn keys_are_replaced_only_by_force() {
    let sandbox = Sandbox::with_toy_keys();
    let secret = sandbox.read("keys/secret.key");
    sandbox.refuses(
        1,
        "keygen --params toy --insecure --out keys",
        &["secret.key already exists", "--force"],
    );
    sandbox.refuses(
        1,
        "encrypt add8.blif 1 2 --key keys/public.key -o keys/secret.key",
        &["holds a secret key"],
    );
    assert_eq!(sandbox.read("keys/secret.key"), secret);
    sandbox.ok("keygen --params toy --insecure --out keys --force");
    assert_ne!(sandbox.read("keys/secret.key"), secret);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&sandbox.path("keys/secret.key").metadata().unwrap())
            & 0o777,
        0o600
    );
}

#[test]
fn closed_pipes_end_the_command_quietly() {
    for (line, status) in [
        ("eval add8.blif 1 2 --clear", 0),
        ("--help", 0),
        ("inspect missing", 1),
    ] {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let ended = Sandbox::new();
        assert_eq!(
            ended
                .command(line)
                .stdout(closed())
                .stderr(closed())
                .status()
                .unwrap()
                .code(),
            Some(status)
        );
    }
}

#[cfg(unix)]
#[test]
fn ciphertexts_pass_through_pipes() {
    let sandbox = Sandbox::with_toy_keys();
    let start = |line: &str, input: Stdio| {
        sandbox
            .command(line)
            .stdin(input)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let mut encrypt = start(
        "encrypt add8.blif 3 4 -q --key keys/secret.key -o /dev/stdout",
        Stdio::null(),
    );
    let mut run = start(
        "run add8.blif /dev/stdin -q --key keys/server.key -o /dev/stdout",
        encrypt.stdout.take().unwrap().into(),
    );
    let mut decrypt = sandbox.command("decrypt /dev/stdin --key keys/secret.key");
    assert_eq!(
        succeed(decrypt.stdin(run.stdout.take().unwrap())),
        "sum = 7\n"
    );
    assert!(encrypt.wait().unwrap().success() && run.wait().unwrap().success());
}

#[test]
fn several_parties_compute_in_one_process() {
    let sandbox = Sandbox::new();
    let toy = "--params toy-multikey --insecure";
    assert_eq!(
        sandbox.ok(&format!("eval add8.blif 200 99 --parties 3 {toy}")),
        "sum = 299\n"
    );
    sandbox.write("rows.csv", "b,a\n1,2\n255,255\n");
    assert_eq!(
        sandbox.ok(&format!("eval add8.blif --csv rows.csv --parties 2 {toy}")),
        "sum\n3\n510\n"
    );
    assert_eq!(
        sandbox.json(&format!("bench --parties 2 {toy}"))["parties"],
        2
    );

    let chosen = sandbox.json("eval add8.blif 1 2 --parties 3 --clear");
    let preset = sandbox.json(&format!(
        "params show {}",
        chosen["params"].as_str().unwrap()
    ));
    assert!(preset["scheme"] == "multikey" && preset["secure"] == true);
    sandbox.refuses(
        1,
        &format!("eval add8.blif 1 2 --parties 99 {toy}"),
        &["99"],
    );
    sandbox.refuses(1, "eval add8.blif 1 2 --parties 2 --params gate", &["gate"]);
    sandbox.refuses(1, &format!("keygen --out keys {toy}"), &["whorl party"]);
}

#[test]
fn a_clock_may_be_left_out() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "delay.blif",
        ".model d\n.inputs clk d\n.outputs q\n.latch d q re clk 0\n.end\n",
    );
    for values in ["1", "d=1", "0 1", "clk=1 1"] {
        assert_eq!(
            sandbox.ok(&format!("eval delay.blif {values} --cycles 2 --clear")),
            "q = 1\n"
        );
        assert_eq!(
            sandbox.ok(&format!("eval delay.blif {values} --clear")),
            "q = 0\n"
        );
    }
}

#[test]
fn every_scheme_replaces_its_keys_only_by_force() {
    for (keygen, secret) in [
        ("keygen --params toy", "secret.key"),
        ("bgv keygen --params bgv-toy", "secret.key"),
        ("match keygen", "search.key"),
    ] {
        let (sandbox, line) = (Sandbox::new(), format!("{keygen} --insecure --out keys"));
        let stored = || sandbox.json(&format!("inspect keys/{secret}"))["key"].clone();
        let first = sandbox.json(&line)["key"].clone();
        sandbox.refuses(1, &line, &[secret, "--force"]);
        assert_eq!(stored(), first);
        let second = sandbox.json(&format!("{line} --force"))["key"].clone();
        assert!(stored() == second && second != first);
    }
}

#[test]
fn a_text_port_takes_and_gives_text_even_if_it_looks_like_a_number() {
    let sandbox = Sandbox::with_samples_of("0.2", &["tfhe"]);
    for (word, printed) in [
        ("Köln", "Köln"),
        ("123", "123"),
        ("-5", "-5"),
        ("word=0x41", "0x41"),
        ("word=a=b", "a=b"),
        ("word=", ""),
        ("a\x1b[2J", r"a\u{1b}[2J"),
    ] {
        sandbox.ok(&format!(
            "encrypt echo.circuit {word} --key secret.key -o in.ct"
        ));
        for line in [
            &format!("eval echo.circuit {word} --clear"),
            "decrypt in.ct --key secret.key",
        ] {
            assert_eq!(sandbox.ok(line), format!("word = {printed}\n"));
        }
    }
    let report = sandbox.json("eval echo.circuit 123 --clear");
    assert_eq!(report["outputs"][0]["value"], "123");
    sandbox.refuses(
        1,
        "eval echo.circuit abcdefghijklm --clear",
        &["port word", "13 bytes"],
    );
}
