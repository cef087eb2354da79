//! What scripts for release 0.2 rely on, and the files that it wrote. Never change these tests to suit later code.

use crate::sandbox::{Sandbox, succeed};

const BOTH: &str = "INPUT(a)\nINPUT(b)\nOUTPUT(both)\nboth = AND(a, b)\n";
const QUERY: &str = "SELECT city, SUM(price) AS total FROM t WHERE items >= :least GROUP BY city";
const ANSWER: &str = "city,total\nBern,12.00\nLyon,\nOslo,24.15\n";

fn samples(schemes: &[&str]) -> Sandbox {
    let sandbox = Sandbox::with_samples_of("0.2", schemes);
    sandbox.write("both.bench", BOTH);
    sandbox.write("shapes.csv", "length,width\n8,1\n2,9\n");
    sandbox
}

#[test]
fn every_command_keeps_its_flags() {
    let sandbox = Sandbox::new();
    for (command, flags) in include_str!("release_0_2_flags.txt").lines().map(|line| line.split_once(':').unwrap()) {
        let help = sandbox.ok(&format!("{command} --help"));
        let listed = help.lines().map(str::trim_start).filter(|line| line.starts_with('-'));
        let offered: Vec<&str> = listed.flat_map(|line| line.split([' ', ',']).take(3)).collect();
        for flag in flags.split_whitespace() {
            assert!(offered.contains(&flag), "{command} has lost {flag}");
        }
    }
}

#[test]
fn reports_keep_their_fields() {
    let sandbox = samples(&["tfhe", "model"]);
    sandbox.write("steps.csv", "go,a\n1,1\n1,0\n");
    sandbox.ok("keygen --params slots-toy --insecure --out s");
    for (line, fields) in [
        ("key server secret.key --insecure -o again.key", "key path bytes"),
        ("key public secret.key --insecure -o public.key", "key path bytes"),
        ("rekey make --from new-secret.key --to public.key --insecure -o back.key", "old_key key path bytes"),
        ("rekey apply moved.ct --key back.key -o back.ct", "old_key key path bytes"),
        ("inspect mixed.circuit", "secure bootstraps circuit_bootstraps cmux"),
        ("inspect add8.blif --rows 1000", "kind rows threads engines choice"),
        ("eval toggle.circuit --stimulus steps.csv --clear", "outputs cycles bootstraps circuit_bootstraps cmux seconds"),
        ("query schema shapes.csv -o schema.json", "columns path bytes"),
        ("query encrypt shapes.csv --key s/secret.key -o t.ct", "rows columns path bytes"),
        ("query run SELECT(SUM(width))FROM\"t\" t.ct --key s/server.key -o out.ct", "params table_rows seconds path bytes"),
        ("decrypt out.ct --key s/secret.key", "sql columns rows"),
        ("query eval SELECT(SUM(width))FROM\"t\" shapes.csv --clear", "columns rows"),
        ("model decrypt tree-client.model tree-out.ct --key gate-secret.key", "labels predictions"),
        ("model eval tree-client.model shapes.csv --server tree-server.model --clear", "labels predictions seconds"),
    ] {
        let report = sandbox.json(line);
        for field in fields.split(' ') {
            assert!(report.get(field).is_some(), "{line} has lost {field}");
        }
    }
}

#[test]
fn stored_keys_results_and_tables_still_work() {
    let sandbox = samples(&["tfhe", "table"]);
    sandbox.write("phrase.txt", "correct horse\n");
    assert_eq!(sandbox.ok("decrypt packed.ct --key locked.key --passphrase-file phrase.txt"), "sum = 299\n");
    assert_eq!(sandbox.ok("decrypt moved.ct --key new-secret.key"), "sum = 299\n");
    sandbox.ok("rekey apply packed.ct --key switch.key -o again.ct");
    assert_eq!(sandbox.ok("decrypt again.ct --key new-secret.key"), "sum = 299\n");

    sandbox.ok("run add8.blif rows.ct --key server.key -o sums.ct");
    for (table, key) in [("sums.ct", "secret"), ("packed-rows.ct", "secret"), ("moved-rows.ct", "new-secret")] {
        assert_eq!(sandbox.ok(&format!("decrypt {table} --key {key}.key")), "sum\n300\n15\n");
    }
    sandbox.ok("table fold sum packed-rows.ct --key server.key -o total.ct");
    assert_eq!(sandbox.ok("decrypt total.ct --key secret.key"), "sum\n315\n");
}

#[test]
fn a_stored_circuit_with_tables_and_text_still_runs() {
    let sandbox = samples(&["tfhe"]);
    // 200² · 7 is 135 modulo 251, 200 is 0 modulo 4, and 200 << 3 is 1,600.
    let expected = "square = 135\nprice = 1000\nitem = 3\nis_ada = 1\nshifted = 1600\n";
    assert_eq!(sandbox.ok("eval mixed.circuit 200 Ada 3 5 8 13"), expected);
    sandbox.ok("encrypt mixed.circuit 200 Ada 3 5 8 13 --key secret.key -o in.ct");
    assert!(sandbox.json("run mixed.circuit in.ct --key server.key -o out.ct")["bootstraps"].as_u64() > Some(0));
    assert_eq!(sandbox.ok("decrypt out.ct --key secret.key"), expected);
}

#[test]
fn a_stored_state_goes_on() {
    let sandbox = samples(&["tfhe"]);
    sandbox.ok("encrypt toggle.circuit a=1 --key secret.key -o a.ct");
    // The state is that after three toggles.
    for (cycles, expected) in [(1, "q,p\n1,1\n"), (2, "q,p\n0,1\n")] {
        sandbox.ok(&format!("run toggle.circuit a.ct --public go=1 --cycles {cycles} --state state.ct --key server.key -o out.ct"));
        assert_eq!(sandbox.ok("decrypt out.ct --key secret.key"), expected);
    }
}

#[test]
fn stored_models_still_predict() {
    let sandbox = samples(&["model"]);
    sandbox.ok("key server gate-secret.key -o server.key");
    for (model, starts) in [("linear", ["long,", "wide,"]), ("tree", ["long", "wide"]), ("mlp", ["8.73", "11.15"])] {
        let (client, server) = (format!("{model}-client.model"), format!("{model}-server.model"));
        let stored = sandbox.ok(&format!("model decrypt {client} {model}-out.ct --key gate-secret.key"));
        let rows: Vec<&str> = stored.lines().skip(1).collect();
        assert!(rows[0].starts_with(starts[0]) && rows[1].starts_with(starts[1]), "{stored}");

        sandbox.ok(&format!("run {server} {model}-in.ct --key server.key -o out.ct"));
        assert_eq!(sandbox.ok(&format!("model decrypt {client} out.ct --key gate-secret.key")), stored);
        assert_eq!(sandbox.ok(&format!("model eval {client} shapes.csv --server {server} --clear")), stored);
    }
}

#[test]
fn stored_slot_tables_and_queries_still_work() {
    let sandbox = samples(&["slots"]);
    let query = |line: &str, sql: &str, rest: &str| succeed(sandbox.command(line).arg(sql).args(rest.split(' ')));
    assert_eq!(sandbox.ok("decrypt answer.ct --key secret.key --csv"), ANSWER);
    query("query run", QUERY, "orders.ct --parameters parameters.ct --key server.key -o out.ct");
    assert_eq!(sandbox.ok("decrypt out.ct --key secret.key --csv"), ANSWER);

    sandbox.write("more.csv", "city,items,price,member\nLyon,2,1.50,true\n");
    sandbox.ok("query encrypt more.csv --schema schema.json --key secret.key -o more.ct");
    query("query run", "SELECT SUM(items) AS items FROM t", "orders.ct more.ct --key server.key -o out.ct");
    assert_eq!(sandbox.ok("decrypt out.ct --key secret.key --csv"), "items\n21\n");

    query("query run", "SELECT city, COUNT(*) AS n FROM t GROUP BY city", "cities.ct --key server.key -o out.ct");
    let counts = sandbox.ok("decrypt out.ct --key secret.key --schema withheld.json --csv");
    assert_eq!(counts, "city,n\nBern,2\nLyon,1\nOslo,3\n");

    sandbox.ok("run both.bench rows.ct --key server.key -o again.ct");
    sandbox.ok("table fold count both.ct --key server.key -o counted.ct");
    for (file, rows) in [("both.ct", "1\n0\n1"), ("again.ct", "1\n0\n1"), ("count.ct", "2"), ("counted.ct", "2")] {
        assert_eq!(sandbox.ok(&format!("decrypt {file} --key secret.key")), format!("both\n{rows}\n"));
    }
}

#[test]
fn stored_bgv_vectors_still_open_and_move() {
    let sandbox = samples(&["bgv"]);
    let numbers = |line: &str| -> Vec<u32> {
        let text = sandbox.ok(line);
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|word| word.parse().ok()).collect()
    };
    assert_eq!(numbers("bgv decrypt long.ct --key old-secret.key"), Vec::from_iter(1..=130));
    sandbox.ok("rekey apply squares.ct --key switch.key -o moved.ct");
    assert_eq!(numbers("bgv decrypt moved.ct --key new-secret.key"), Vec::from_iter((1..=130).map(|x| x * x)));
}

#[test]
fn a_partys_stored_files_still_work() {
    let sandbox = samples(&["party"]);
    assert_eq!(sandbox.ok("party combine result.ct bob.share"), "both[2] = 1\n");
    assert_eq!(sandbox.ok("party combine result.ct addressed.share --key analyst.key"), "both[2] = 1\n");
    sandbox.ok("party share result.ct bob.opening --key bob.key -o again.share");
    assert_eq!(sandbox.ok("party combine result.ct again.share"), "both[2] = 1\n");

    sandbox.ok("party aggregate bob.keyshare -o again.key");
    for (input, key, expected) in [("own.ct", "joint", "both\n1\n"), ("own-rows.ct", "again", "both\n1\n0\n1\n")] {
        sandbox.ok(&format!("run both.bench {input} --key {key}.key -o out.ct"));
        sandbox.ok("party open out.ct --key bob.key -o opening");
        sandbox.ok("party share out.ct opening --key bob.key -o share");
        assert_eq!(sandbox.ok("party combine out.ct share --csv"), expected);
    }
}
