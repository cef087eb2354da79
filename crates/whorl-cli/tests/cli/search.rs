//! `whorl match`, run as a user would run it. The manual's page covers the steps that succeed.

use crate::sandbox::{Sandbox, succeed};
use serde_json::json;

#[test]
fn eval_reports_the_match_and_its_cost() {
    let sandbox = Sandbox::new();
    for (pattern, text, expected) in [
        ("^$", "", true),
        ("a", "", false),
        (r"(?i)\bÉTÉ\b", "l'été", true),
        ("-[0-9]", "-5", true),
        ("^b", "ab", false),
    ] {
        let output = succeed(sandbox.command("match eval --json").args([pattern, text]));
        let report: serde_json::Value = serde_json::from_str(&output).unwrap();
        assert_eq!(report["matched"], expected, "{pattern} on {text}");
        assert_eq!(report["cmux"].as_u64() == Some(0), text.is_empty());
        assert!(report["seconds"].is_f64());
    }
    sandbox.write("text.txt", "one\ntwo\n");
    let [secret, clear] = ["", "--clear"]
        .map(|how| sandbox.json(&format!("match eval six -e (?m)^two$ -f text.txt {how}")));
    assert_eq!(
        (&secret["matched"], &secret["matches"]),
        (&json!(true), &json!([false, true]))
    );
    assert_eq!(
        (&secret["matches"], &secret["cmux"]),
        (&clear["matches"], &clear["cmux"])
    );
}

#[test]
fn padded_texts_have_one_size_which_is_told_first() {
    let sandbox = Sandbox::new();
    sandbox.ok("match keygen --out keys");
    let told = sandbox.json("match encrypt abc --pad 4 --dry-run")["bytes"]
        .as_u64()
        .unwrap() as usize;
    let sizes = ["a", "abcd"].map(|text| {
        sandbox.ok(&format!(
            "match encrypt {text} --pad 4 --key keys/search.key -o text.ct"
        ));
        sandbox.ok("match run a$ text.ct -o answer.ct");
        assert_eq!(
            sandbox.json("match decrypt answer.ct --key keys/search.key")["matched"],
            text == "a"
        );
        sandbox.read("text.ct").len()
    });
    assert!(sizes[0] == sizes[1] && (told..told + 1024).contains(&sizes[0]));
    assert_eq!(
        sandbox.json("match run ^.{5} text.ct -o answer.ct")["public_bits"],
        1
    );
    for file in ["keys/search.key", "text.ct", "answer.ct"] {
        assert!(sandbox.ok(&format!("inspect {file}")).contains("search"));
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.ok("match keygen --out keys");
    sandbox.ok("match keygen --out other");
    sandbox.ok("match encrypt hi --key keys/search.key -o text.ct");
    sandbox.ok("match encrypt-index 2 --bits 2 --key keys/search.key -o index.ct");
    sandbox.ok("match run h text.ct -o answer.ct");
    sandbox.write("cut.ct", &sandbox.read("text.ct")[..100_000]);
    sandbox.write("latin1.txt", b"caf\xe9");
    sandbox.write("long.txt", vec![b'a'; 1 << 20]);
    sandbox.write("three.txt", "\u{feff}1\r\n0x2\r\n300\r\n\r\n");
    sandbox.write("gap.txt", "1\n\n3\n4\n");
    for (line, cause) in [
        ("eval a( text", "unclosed group"),
        ("eval a(?=b) text", "look-around"),
        ("eval a.{30}b text --max-states 9999", "9999 states"),
        ("eval a -f latin1.txt", "byte 3"),
        ("eval a -f missing.txt", "missing.txt"),
        ("eval a -f long.txt", "which the noise sets"),
        ("keygen --out keys", "search.key"),
        (
            "encrypt hi --pad 999999 --key keys/search.key -o new.ct",
            "that the noise allows",
        ),
        (
            "encrypt hi --key keys/search.key -o other/search.key",
            "search.key",
        ),
        (
            "encrypt hi --key text.ct -o new.ct",
            "is a search text, but a search key is needed",
        ),
        ("run h cut.ct -o new.ct", "truncated"),
        ("run h text.ct -o text.ct", "which this command reads"),
        ("run h index.ct -o new.ct", "is a search input"),
        ("decrypt answer.ct --key other/search.key", "key mismatch"),
        (
            "encrypt-index 4 --bits 2 --key keys/search.key -o new.ct",
            "4",
        ),
        ("lookup three.txt index.ct -o new.ct", "--fill"),
        (
            "lookup three.txt index.ct --fill 0 --value-bits 8 -o new.ct",
            "entry 2 of the table is 300",
        ),
        ("lookup gap.txt index.ct -o new.ct", "gap.txt, line 2"),
    ] {
        sandbox.refuses(1, &format!("match {line}"), &[cause]);
    }
    sandbox.refuses(2, "match eval --asci a", &["no such flag"]);
    sandbox.refuses(2, "match eval a", &["TEXT"]);
    sandbox.refuses(2, "match encrypt hi", &["--key"]);
}

#[test]
fn building_an_automaton_keeps_to_the_memory_limit() {
    let sandbox = Sandbox::new();
    for pattern in ["a{5000}", "[ab]*a[ab]{15}c", r"\w{300}"] {
        let line = format!("match eval {pattern} abc --clear --memory-limit 20M");
        sandbox.refuses(1, &line, &["20 MiB", "--memory-limit"]);
    }
    assert_eq!(
        sandbox.ok("search eval a{500}|c abc --clear --memory-limit 20M"),
        "matched = 1\n"
    );
}
