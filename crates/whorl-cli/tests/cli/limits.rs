//! Input past the limits of docs/limits.md is refused by name, within 1 GB of address space.

use std::process::Command;

use serde_json::json;

use crate::sandbox::{Sandbox, WHORL};

#[test]
fn each_limit_is_named_under_a_memory_cap() {
    let sandbox = Sandbox::with_samples(&["search", "bgv"]);
    std::fs::File::create(sandbox.path("huge"))
        .unwrap()
        .set_len((1 << 30) + 1)
        .unwrap();
    sandbox.write("header.ct", b"\x89whorl\r\n\x01\0\0\0\xff\xff\xff\xff");
    sandbox.write(
        "deep.json",
        format!(
            r#"{{"modules":{{"m":{{"attributes":{{"a":{}"#,
            "[".repeat(100_000)
        ),
    );
    sandbox.write(
        "wide.txt",
        "1 8388610\n1 8388609\n1 1\n\n1 1 0 8388609 INV\n",
    );
    sandbox.write(
        "toggle.bench",
        "INPUT(s)\nOUTPUT(q)\nq = DFF(n)\nn = XOR(q, s)\n",
    );
    sandbox.write("long.csv", format!("a,b\n{},2\n", " ".repeat(17 << 20)));
    sandbox.write("low.csv", "title\n".repeat(100) + "a,b\n1,2\n");
    sandbox.write("ring.json", r#"{"m": 1000003}"#);
    sandbox.write("slots.json", r#"{"m": 4099, "p": 2}"#);
    sandbox.write("modulus.json", r#"{"modulus_bits": 2401}"#);
    let (long_name, many) = (
        "n".repeat(65),
        Vec::from_iter((0..1025).map(|n| format!("p{n}"))).join(","),
    );
    let party = "--params multikey2 -k p.key -o hello";
    for (line, cause) in [
        (
            "keygen --params lut8 --memory-limit 500M --out k",
            "limit of 500 MiB",
        ),
        ("eval add8.blif 1 2 --threads 1025", "1024"),
        ("inspect header.ct", "impossible length"),
        ("params show deep.json", "recursion limit"),
        ("params show huge", "1 MiB"),
        (
            &format!("eval add8.blif 1 {} --clear", "7".repeat(100_001)),
            "100000 digits",
        ),
        ("inspect huge", "1024 MiB"),
        ("inspect deep.json", "recursion limit"),
        ("inspect wide.txt", "4194304"),
        ("inspect toggle.bench --cycles 4000000000", "16777216"),
        ("eval add8.blif --csv long.csv --clear", "16 MiB"),
        ("eval add8.blif --csv low.csv --clear", "no column is named"),
        (
            &format!("party new {long_name} --parties {long_name},b {party}"),
            "1 to 64",
        ),
        (
            &format!("party new p1 --dynamic --parties {many} {party}"),
            "1024 parties",
        ),
        (
            &format!("party new a --parties a,b,c {party}"),
            "no room for c",
        ),
        ("match eval a --file huge --clear", "205283"),
        (
            &format!(
                "match eval {}a{} a --clear",
                "(".repeat(251),
                ")".repeat(251)
            ),
            "250",
        ),
        ("match eval a.{40}c a --clear", "--max-states"),
        (r"match eval \w{1000}{1000} a --clear", "--max-states"),
        ("match lookup huge index.ct -o x", "256 MiB"),
        ("bgv keygen --params ring.json --out k", "131072"),
        ("bgv keygen --params slots.json --out k", "128"),
        ("bgv keygen --params modulus.json --out k", "2400"),
        ("bgv encrypt --from huge -k secret.key -o x", "16 MiB"),
        (
            &format!(
                "bgv run {}x x=values.ct -k server.key -o x",
                "(".repeat(201)
            ),
            "levels of brackets",
        ),
    ] {
        assert_is_named(&sandbox, line.split(' '), cause);
    }
}

#[test]
fn each_limit_of_a_query_or_a_schema_is_named_under_a_memory_cap() {
    let sandbox = Sandbox::new();
    let names = |count| Vec::from_iter((0..count).map(|n| format!("c{n}")));
    let labels = |labels: &[String]| json!({"c0": {"type": "category", "labels": labels}});
    sandbox.write(
        "t.csv",
        "c0,c1,c2\n1,0,0\n60000,1000000000000000000000000000000,2000\n",
    );
    sandbox.write(
        "wide.csv",
        format!("{}\n{}\n", names(1025).join(","), ["1"; 1025].join(",")),
    );
    sandbox.write("digits.csv", format!("c0\n{}\n", "9".repeat(39)));
    sandbox.write("large.json", " ".repeat(17 << 20));
    sandbox.write(
        "deep.json",
        format!(r#"{{"c0":{{"labels":{}"#, "[".repeat(100_000)),
    );
    sandbox.write("labels.json", labels(&names(1025)).to_string());
    sandbox.write("label.json", labels(&["x".repeat(257)]).to_string());
    sandbox.write("text.json", r#"{"c0": "text(33)"}"#);
    sandbox.write("integer.json", r#"{"c0": "integer"}"#);
    for (line, cause) in [
        ("wide.csv", "1024"),
        ("digits.csv --schema integer.json", "38"),
        ("t.csv --schema large.json", "16 MiB"),
        ("t.csv --schema deep.json", "recursion limit"),
        ("t.csv --schema labels.json", "1024"),
        ("t.csv --schema label.json", "256"),
        ("t.csv --schema text.json", "32"),
    ] {
        let line = format!("query schema {line} -o schema.json");
        assert_is_named(&sandbox, line.split(' '), cause);
    }

    let sum = |of: String| format!("SELECT SUM({of}) FROM t");
    let comparisons = (1..40).map(|n| format!("(c1 + {n}) * c1 > c0"));
    let comparisons = Vec::from_iter(comparisons).join(" AND ");
    for (sql, cause) in [
        (sum("c0".to_owned() + &" ".repeat(1 << 16)), "64 KiB"),
        (sum(["c0"; 3000].join("+")), "4096"),
        (sum(format!("{}c0{}", "(".repeat(50), ")".repeat(50))), "40"),
        ("SELECT COUNT(*) FROM t GROUP BY c2".into(), "1024"),
        ("SELECT MAX(c0) FROM t".into(), "8192"),
        (sum(["c1"; 8].join("*")), "512"),
        (
            format!("SELECT COUNT(*) FROM t WHERE {comparisons}"),
            "too many gates",
        ),
    ] {
        assert_is_named(&sandbox, ["query", "eval", &sql, "t.csv", "--clear"], cause);
    }
}

#[track_caller]
fn assert_is_named<'a>(sandbox: &Sandbox, words: impl IntoIterator<Item = &'a str>, cause: &str) {
    let words = Vec::from_iter(words);
    let mut shell = Command::new("sh");
    shell
        .args(["-c", r#"ulimit -v 1000000; exec "$@""#, "sh", WHORL])
        .args(&words);
    let output = shell.current_dir(sandbox.path("")).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        matches!(output.status.code(), Some(1 | 2)) && message.contains(cause),
        "{:.80}: {message:.500}",
        words.join(" ")
    );
}
