//! Tables and checkpoints, each step in a process of its own.

use std::process::Stdio;
use std::time::Duration;

use crate::sandbox::{Sandbox, succeed};

const RUN: &str = "run add8.blif in.ct --key keys/server.key -o out.ct";
const DECRYPT: &str = "decrypt out.ct --key keys/secret.key --csv";

fn pairs(rows: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..rows).map(|row| (row * 37 % 256, row * row % 256))
}

fn csv(rows: u32) -> String {
    pairs(rows).fold("a,b\n".into(), |text, (a, b)| format!("{text}{a},{b}\n"))
}

fn sums(rows: u32) -> String {
    pairs(rows).fold("sum\n".into(), |text, (a, b)| format!("{text}{}\n", a + b))
}

fn with_table(rows: u32) -> Sandbox {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.write("rows.csv", csv(rows));
    sandbox.ok("encrypt add8.blif --csv rows.csv --key keys/secret.key -o in.ct");
    sandbox
}

#[test]
fn eval_prints_csv_or_json_with_and_without_encryption() {
    let sandbox = Sandbox::new();
    sandbox.write("rows.csv", csv(5));
    for how in ["--clear", "--params toy --insecure"] {
        assert_eq!(
            sandbox.ok(&format!("eval add8.blif --csv rows.csv {how}")),
            sums(5)
        );
        let json = sandbox.json(&format!("eval add8.blif --csv rows.csv {how}"));
        assert_eq!(
            (&json["rows"], &json["outputs"][1]["value"]),
            (&5.into(), &"38".into())
        );
    }
    let piped = std::fs::File::open(sandbox.path("rows.csv")).unwrap();
    assert_eq!(
        succeed(
            sandbox
                .command("eval add8.blif --csv - --clear")
                .stdin(piped)
        ),
        sums(5)
    );
}

#[test]
fn two_owners_columns_are_run_folded_and_shrunk() {
    let sandbox = with_table(6);
    for name in ["a", "b"] {
        sandbox.ok(&format!(
            "encrypt add8.blif --csv rows.csv --columns {name} --key keys/public.key -o {name}.ct"
        ));
    }
    sandbox.ok("table join --columns b.ct a.ct -o both.ct");
    sandbox.ok("run add8.blif both.ct --key keys/server.key -o out.ct");
    assert_eq!(sandbox.ok(DECRYPT), sums(6));
    sandbox.ok("table select out.ct total=sum -o named.ct");
    sandbox.ok("table fold sum named.ct named.ct --key keys/server.key -o out.ct --shrink");
    let total: u32 = pairs(6).map(|(a, b)| 2 * (a + b)).sum();
    assert_eq!(sandbox.ok(DECRYPT), format!("total\n{total}\n"));
    sandbox.refuses(
        1,
        "table fold max out.ct --key keys/server.key -o again.ct",
        &["out.ct", "shrunk"],
    );
}

#[test]
fn bad_tables_are_refused_by_name_and_leave_nothing() {
    let sandbox = with_table(3);
    sandbox.write("bad.csv", "a;b\n1;2\n\n3;256\n");
    let causes = ["bad.csv", "row 4, column \"b\"", "256"];
    sandbox.refuses(1, "eval add8.blif --csv bad.csv --clear", &causes);
    sandbox.refuses(
        1,
        "encrypt add8.blif --csv bad.csv --key keys/secret.key -o x.ct",
        &causes,
    );
    sandbox.refuses(
        1,
        "encrypt add8.blif --csv rows.csv --key keys/secret.key -o rows.csv",
        &["write over"],
    );
    sandbox.refuses(2, "eval add8.blif 1 2 --csv rows.csv", &["--csv"]);
    sandbox.refuses(
        1,
        "table fold mean in.ct --key keys/server.key -o x.ct",
        &["neither a fold nor a file"],
    );
    let whole = sandbox.read("in.ct");
    sandbox.write("in.ct", &whole[..whole.len() - 40]);
    sandbox.refuses(1, RUN, &["in.ct", "truncated"]);
    sandbox.refuses(
        1,
        "decrypt in.ct --key keys/secret.key",
        &["in.ct", "truncated"],
    );
}

/// Kills the command three times, each some way past a new checkpoint, and then lets it end.
fn kill_three_times(sandbox: &Sandbox, line: &str) {
    let line = format!("{line} --checkpoint-every 0.01 --threads 1");
    let state = || std::fs::read(sandbox.path("out.ct.checkpoint/state")).ok();
    for delay in [7, 61, 29] {
        let (before, mut child) = (
            state(),
            sandbox
                .command(&line)
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        while state() == before {
            assert!(
                child.try_wait().unwrap().is_none(),
                "the run is too short for this test"
            );
            std::thread::sleep(Duration::from_millis(2));
        }
        std::thread::sleep(Duration::from_millis(delay));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    let output = sandbox.command(&line).output().unwrap();
    let notes = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && notes.contains("resuming"),
        "{notes}"
    );
    assert!(!sandbox.path("out.ct.checkpoint").exists());
}

/// Real keys make a small run last long enough to be killed.
fn with_real_keys() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("keygen --out keys");
    sandbox
}

#[test]
fn a_table_killed_three_times_ends_right() {
    let sandbox = with_real_keys();
    sandbox.write("rows.csv", csv(120));
    sandbox.ok("encrypt add8.blif --csv rows.csv --key keys/secret.key -o in.ct");
    kill_three_times(&sandbox, RUN);
    assert_eq!(sandbox.ok(DECRYPT), sums(120));
}

#[test]
fn one_long_circuit_killed_three_times_ends_right() {
    const CYCLES: u32 = 41;
    const X: u32 = 0xb5e1_07c3;
    let sandbox = with_real_keys();
    // In each cycle, a word is mixed with rotations of itself and with the input. It is too wide to become a table.
    let stage = |i: u32| {
        let [one, two, five] = [1, 2, 5].map(|by| (i + by) % 32);
        format!(
            "INPUT(x[{i}])\nOUTPUT(n[{i}])\nn[{i}] = DFF(s{i})\nt{i} = AND(n[{one}], n[{two}])\n\
             u{i} = XOR(t{i}, n[{five}])\ns{i} = XOR(u{i}, x[{i}])\n"
        )
    };
    sandbox.write("mix.bench", (0..32).map(stage).collect::<String>());
    sandbox.ok(&format!(
        "encrypt mix.bench {X} --key keys/secret.key -o in.ct"
    ));
    kill_three_times(
        &sandbox,
        &format!("run mix.bench in.ct --cycles {CYCLES} --key keys/server.key -o out.ct"),
    );
    let mixed = (1..CYCLES).fold(0u32, |n, _| {
        n.rotate_right(1) & n.rotate_right(2) ^ n.rotate_right(5) ^ X
    });
    assert_eq!(sandbox.ok(DECRYPT), format!("n\n{mixed}\n"));
}

/// A limit on the size of files makes writes fail as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_earlier_result_whole() {
    let sandbox = with_table(300);
    sandbox.write("out.ct", "an earlier result");
    let script = format!("trap '' XFSZ; ulimit -f 16; exec \"$0\" {RUN} --checkpoint-every 0.01");
    let mut shell = std::process::Command::new("sh");
    let output = shell
        .args(["-c", &script, crate::sandbox::WHORL])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && message.contains("cannot write"),
        "{message}"
    );
    assert_eq!(sandbox.read("out.ct"), b"an earlier result");
    sandbox.ok(RUN);
    assert_eq!(sandbox.ok(DECRYPT), sums(300));
}

#[test]
fn doubtful_csv_is_refused_or_warned_of_with_the_flag_that_settles_it() {
    let sandbox = Sandbox::with_toy_keys();
    sandbox.write("gap.csv", "a\n1\n\n3\n4\n");
    let line = "encrypt add8.blif --csv gap.csv --columns a --key keys/public.key -o a.ct";
    sandbox.refuses(1, line, &["gap.csv", "row 3", "paired by position"]);

    sandbox.write("rows.csv", "a:b\n1,000:2\n");
    let eval = "eval add8.blif --clear --csv rows.csv --separator :";
    assert_eq!(sandbox.ok(&format!("{eval} --decimal ,")), "sum\n3\n");
    sandbox.write("rows.csv", "a:b\n1.000:2\n");
    sandbox.refuses(1, eval, &["row 2", "--decimal point"]);

    sandbox.write("rows.csv", "g,a,b\nx,1,2\n,,\ny,3,4\nAll,4,6\n");
    let output = sandbox
        .command("eval add8.blif --clear --csv rows.csv")
        .output()
        .unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.stdout, b"sum\n3\n7\n10\n");
    assert!(
        warnings.contains("row 3: skipped") && warnings.contains("row 5 equals"),
        "{warnings}"
    );
}
