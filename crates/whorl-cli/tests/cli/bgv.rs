//! `whorl bgv`, each step in a process of its own.

use crate::sandbox::Sandbox;

#[test]
fn a_vector_is_encrypted_computed_on_and_decrypted() {
    let sandbox = Sandbox::new();
    let ok = |line: &str| sandbox.ok(&format!("bgv {line}"));
    sandbox.write("y.csv", "\u{feff}10, 0x14\r\n30\r\n");
    sandbox.write("gap.csv", "1\n2,,3\n");
    ok("keygen --params bgv-toy-bytes --insecure --out keys");
    ok("keygen --params bgv-toy --insecure --out other");
    let described = sandbox.ok("inspect other/server.key");
    assert!(described.contains("bgv-toy (NOT SECURE)"), "{described}");
    ok("encrypt 3 5 255 --key keys/secret.key -o x.ct");
    ok("encrypt --from y.csv --key keys/public.key -o y.ct");
    for (expression, expected) in [
        ("2*3-x*y+-1", "231\n161\n35\n"),
        ("-x^2+sum(y-1)", "48\n32\n56\n"),
        ("rotate(recrypt(x),-1)-(1-y)", "14\n18\n32\n"),
        // An odd number's order modulo 256 divides 64.
        ("((x^4294967232)^4294967232)*x", "3\n5\n255\n"),
    ] {
        ok(&format!(
            "run {expression} x=x.ct y=y.ct --key keys/server.key -o out.ct"
        ));
        assert_eq!(
            ok("decrypt out.ct --key keys/secret.key"),
            expected,
            "{expression}"
        );
    }

    let run = |expression: &str| format!("run {expression} x=x.ct --key keys/server.key -o bad.ct");
    for (line, status, cause) in [
        (run("x+"), 2, "column 3"),
        (run("x*z"), 2, "an input (x)"),
        (run("sum(3)"), 2, "must be given an input"),
        (run(&"(".repeat(5000)), 2, "levels of brackets"),
        (run("x+256"), 1, "outside -255..=255"),
        (
            "run x x=x.ct --key other/server.key -o bad.ct".into(),
            1,
            "x.ct: key mismatch",
        ),
        (
            "run x x=x.ct --key x.ct -o bad.ct".into(),
            1,
            "BGV server key",
        ),
        (
            "encrypt 256 --key keys/secret.key -o bad.ct".into(),
            1,
            "outside -255..=255",
        ),
        (
            "encrypt 0 -256 --key keys/secret.key -o bad.ct".into(),
            1,
            "-256 at index 1",
        ),
        (
            "encrypt --from gap.csv --key keys/secret.key -o bad.ct".into(),
            1,
            "line 2",
        ),
        (
            "encrypt 1 --key keys/secret.key -o keys/secret.key".into(),
            1,
            "secret",
        ),
        (
            "decrypt x.ct --key other/secret.key".into(),
            1,
            "key mismatch",
        ),
        (
            "keygen --params bgv-toy --insecure --out keys".into(),
            1,
            "already exists",
        ),
        ("keygen --params bgv-toy --out new".into(), 1, "--insecure"),
        ("bench --ring 1024 --insecure".into(), 1, "divides"),
    ] {
        sandbox.refuses(status, &format!("bgv {line}"), &[cause]);
    }
}

#[test]
fn the_bench_reports_a_checked_recryption() {
    for line in [
        "bgv bench --ring 1023 --insecure",
        "bgv bench --ring 1271 --thin --insecure",
    ] {
        let report = Sandbox::new().json(line);
        assert!(
            report["slots"] == 60 && report["wrong_slots"] == 0,
            "{report}"
        );
        assert!(report["squarings_after"].as_u64().unwrap() >= 4, "{report}");
    }
}

#[test]
fn numbers_are_read_as_everywhere_else() {
    let sandbox = Sandbox::new();
    let eval = |rest: &str| sandbox.ok(&format!("bgv eval --params bgv-toy --insecure {rest}"));
    sandbox.write("y.txt", "2.0;1e1;-3\n");
    assert_eq!(eval("x*1_0 x=1_0,0o17,-1"), "100\n150\n65527\n");
    assert_eq!(
        eval("dot(x,y) x=1,2,30 --from y=y.txt --signed"),
        "-68\n".repeat(3)
    );
    assert_eq!(eval("x x=255,-1 --hex --signed"), "0x000ff\n-0x00001\n");
    sandbox.refuses(
        1,
        "bgv eval --params bgv-toy --insecure x x=1.5",
        &["1.5 at index 0"],
    );
}

#[test]
fn a_file_of_values_that_may_mean_something_else_is_named_by_line() {
    let sandbox = Sandbox::new();
    sandbox.ok("bgv keygen --params bgv-toy --insecure --out keys");
    for (text, line) in [
        ("1,200\n25,000\n", "line"),
        ("7\n1,200\n", "line 2"),
        ("7\n8\n\n9\n", "line 3"),
        ("7\n2.5\n", "line 2"),
        ("reading\n7\n", "line 1"),
    ] {
        sandbox.write("values.txt", text);
        let output = sandbox
            .command("bgv encrypt --from values.txt --key keys/public.key -o x.ct")
            .output()
            .unwrap();
        let told = String::from_utf8_lossy(&output.stderr);
        assert!(
            told.contains("values.txt") && told.contains(line),
            "{text:?}: {told}"
        );
    }
}
