//! The known answers of published netlists, from `shared/circuits` beside the repository.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::sandbox::{Sandbox, repository, succeed};

struct Vector {
    /// The values and flags, as on the command line.
    inputs: String,
    packed: &'static str,
    cycles: String,
    outputs: Vec<whorl::Value>,
}

/// Each file with its vectors; none if the circuits are absent.
fn vectors() -> BTreeMap<PathBuf, Vec<Vector>> {
    let directory = repository().join("../shared/circuits");
    let Ok(text) = std::fs::read_to_string(directory.join("vectors.json")) else {
        assert!(
            std::env::var_os("CI").is_none(),
            "{} is missing",
            directory.display()
        );
        eprintln!("skipped: {} is missing", directory.display());
        return BTreeMap::new();
    };
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for entry in serde_json::from_str::<Vec<Value>>(&text).unwrap() {
        let hex = |field: &str| -> Vec<String> {
            entry[field]
                .as_array()
                .unwrap()
                .iter()
                .map(|value| format!("0x{}", value.as_str().unwrap()))
                .collect()
        };
        let file = entry["file"].as_str().unwrap();
        files.entry(directory.join(file)).or_default().push(Vector {
            inputs: hex("inputs").join(" "),
            packed: if file.starts_with("bristol") {
                ""
            } else {
                "--packed"
            },
            cycles: entry["cycles"]
                .as_u64()
                .map_or(String::new(), |cycles| format!("--cycles {cycles}")),
            outputs: hex("outputs")
                .iter()
                .map(|value| value.parse().unwrap())
                .collect(),
        });
    }
    assert!(files.len() >= 30);
    files
        .retain(|file, _| file.extension().is_none_or(|extension| extension != "v") || has_yosys());
    files
}

fn has_yosys() -> bool {
    let found = std::process::Command::new("yosys")
        .arg("-V")
        .output()
        .is_ok();
    assert!(
        found || std::env::var_os("CI").is_none(),
        "Yosys is missing"
    );
    if !found {
        eprintln!("skipped Verilog: Yosys is missing");
    }
    found
}

/// Runs `verb FILE rest --json`.
fn on_file(sandbox: &Sandbox, verb: &str, file: &PathBuf, rest: &str) -> Value {
    serde_json::from_str(&succeed(
        sandbox
            .command(verb)
            .arg(file)
            .args(rest.split_whitespace())
            .arg("--json"),
    ))
    .unwrap()
}

fn values(result: &Value) -> Vec<whorl::Value> {
    result["outputs"]
        .as_array()
        .unwrap()
        .iter()
        .map(|output| output["value"].as_str().unwrap().parse().unwrap())
        .collect()
}

#[test]
fn every_vector_is_right_in_the_clear() {
    let sandbox = Sandbox::new();
    for (file, vectors) in vectors() {
        // The saved circuit spares the later vectors the mapper.
        on_file(&sandbox, "compile", &file, "-o saved");
        for (
            index,
            Vector {
                inputs,
                packed,
                cycles,
                outputs,
            },
        ) in vectors.iter().enumerate()
        {
            let small = file.metadata().unwrap().len() < 100_000;
            let source = if index == 0 && small {
                file.clone()
            } else {
                sandbox.path("saved")
            };
            let result = on_file(
                &sandbox,
                "eval",
                &source,
                &format!("{inputs} {packed} {cycles} --clear"),
            );
            assert_eq!(
                &values(&result),
                outputs,
                "{}, vector {index}",
                file.display()
            );
        }
    }
}

/// No public netlist is wordier than this.
const MOST_BYTES_PER_GATE: u64 = 150;

/// Runs `each` vectors of every file with that many gates, of which there must be `least_files`.
/// Encryption, the run and decryption are separate processes, and the two encrypting keys take turns.
fn check_encrypted(gates: std::ops::Range<u64>, each: usize, least_files: usize) {
    let files = vectors();
    if files.is_empty() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.ok("keygen --out keys");
    let mut keys = ["secret", "public"].iter().cycle();
    let mut files_run = 0;
    for (file, vectors) in files {
        // Inspecting maps the circuit, so a file that is plainly too large is spared that.
        if file.metadata().unwrap().len() > MOST_BYTES_PER_GATE * gates.end {
            continue;
        }
        let count = on_file(&sandbox, "inspect", &file, "")["gates"].as_u64();
        if !gates.contains(&count.unwrap()) {
            continue;
        }
        assert!(!vectors.is_empty(), "{}", file.display());
        files_run += 1;
        for Vector {
            inputs,
            packed,
            cycles,
            outputs,
        } in vectors.iter().rev().take(each)
        {
            let key = keys.next().unwrap();
            on_file(
                &sandbox,
                "encrypt",
                &file,
                &format!("{inputs} {packed} --key keys/{key}.key -o in.ct"),
            );
            let run = on_file(
                &sandbox,
                "run",
                &file,
                &format!("in.ct {cycles} --key keys/server.key -o out.ct"),
            );
            assert_eq!(run["params"], "gate");
            let result = sandbox.json(&format!("decrypt out.ct {packed} --key keys/secret.key"));
            assert_eq!(&values(&result), outputs, "{}", file.display());
        }
    }
    assert!(files_run >= least_files, "only {files_run} files were run");
}

#[test]
fn each_small_circuit_is_right_under_encryption() {
    check_encrypted(0..1500, 1, 20);
}

#[test]
#[ignore = "takes minutes; CI runs it"]
fn every_vector_of_the_small_circuits_is_right_under_encryption() {
    check_encrypted(0..1500, usize::MAX, 20);
}

#[test]
#[ignore = "takes minutes"]
fn each_large_circuit_is_right_under_encryption() {
    check_encrypted(1500..1_000_000, 1, 6);
}
