//! Tables in slots, and queries on them.

use crate::sandbox::{Sandbox, succeed};

fn with_slot_keys() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok("keygen --params slots-toy --insecure --out keys");
    sandbox
}

/// A command whose last argument is a query.
fn ask(sandbox: &Sandbox, before: &str, sql: &str, after: &str) -> String {
    succeed(
        sandbox
            .command(before)
            .arg(sql)
            .args(after.split_whitespace()),
    )
}

#[test]
fn two_owners_a_hidden_constant_and_a_new_key() {
    let sandbox = with_slot_keys();
    sandbox.write(
        "one.csv",
        "\u{feff}City;Price\r\n@home;1,50\r\nOslo;20,25\r\nOslo;\r\n",
    );
    sandbox.write("two.csv", "price,city\n3.75,Oslo\n0.10,@home\n");
    sandbox.ok("query schema one.csv --withhold -o schema.json");
    for owner in ["one", "two"] {
        sandbox.ok(&format!(
            "query encrypt {owner}.csv --schema schema.json --key keys/public.key -o {owner}.ct"
        ));
    }
    sandbox.ok("table join --rows one.ct two.ct -o all.ct");
    assert!(!sandbox.ok("inspect all.ct").contains("Oslo"));
    sandbox.ok("keygen --params slots-toy --insecure --out new");
    sandbox.ok("rekey make --from keys/secret.key --to new/public.key --insecure -o switch.key");
    sandbox.ok("rekey apply all.ct --key switch.key -o all.ct");

    let sql = "select city, sum(price) as total from t where price > :least group by city";
    ask(
        &sandbox,
        "query parameters",
        sql,
        "least=0.5 --schema schema.json --key new/secret.key -o p.ct",
    );
    let report = ask(
        &sandbox,
        "query run",
        sql,
        "all.ct --parameters p.ct --key new/server.key -o out.ct --json",
    );
    assert!(report.contains("\"seconds\""));
    let answer = sandbox.ok("decrypt out.ct --key new/secret.key --schema schema.json --csv");
    assert_eq!(
        answer.to_lowercase(),
        "city,total\n'@home,1.50\noslo,24.00\n"
    );
    sandbox.refuses(1, "decrypt out.ct --key keys/secret.key", &["key mismatch"]);

    sandbox.write("three.csv", "price,city\n1,Bern\n");
    let line = "query encrypt three.csv --schema schema.json --key keys/public.key -o three.ct";
    sandbox.refuses(1, line, &["three.csv", "row 2", "Bern"]);
}

#[test]
fn a_circuit_gives_the_same_rows_under_both_engines() {
    let sandbox = with_slot_keys();
    let rows: String = (0..200)
        .map(|row| format!("{},{}\n", row * 37 % 256, 255 - row))
        .collect();
    sandbox.write("rows.csv", format!("a,b\n{rows}"));
    let by_gates = sandbox.ok("eval add8.blif --csv rows.csv --clear");
    assert_eq!(
        sandbox.ok("eval add8.blif --csv rows.csv --params slots-toy --insecure"),
        by_gates
    );
    assert_eq!(
        sandbox.ok("eval add8.blif --csv rows.csv --params slots --clear"),
        by_gates
    );

    sandbox.ok("encrypt add8.blif --csv rows.csv --key keys/secret.key -o in.ct");
    sandbox.ok("run add8.blif in.ct --key keys/server.key -o out.ct");
    assert_eq!(sandbox.ok("decrypt out.ct --key keys/secret.key"), by_gates);
    sandbox.ok("table fold sum out.ct --key keys/server.key -o total.ct");
    let total: u32 = by_gates
        .lines()
        .skip(1)
        .map(|sum| sum.parse::<u32>().unwrap())
        .sum();
    assert_eq!(
        sandbox.ok("decrypt total.ct --key keys/secret.key"),
        format!("sum\n{total}\n")
    );

    assert_eq!(
        sandbox.json("inspect add8.blif --rows 100000")["choice"],
        "slots"
    );
    assert_eq!(sandbox.json("inspect add8.blif --rows 2")["choice"], "gate");
    sandbox.refuses(2, "eval add8.blif 1 2 --params slots", &["--csv"]);
}

#[test]
fn a_schema_with_withheld_labels_is_private_and_gives_way_only_to_force() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "city\nOslo\n");
    sandbox.ok("query schema t.csv -o schema.json");
    sandbox.ok("query schema t.csv --withhold -o schema.json");
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(
            sandbox.path("schema.json").metadata().unwrap().mode() & 0o077,
            0
        );
    }
    let first = sandbox.read("schema.json");
    for again in [
        "query schema t.csv -o schema.json",
        "query schema t.csv --withhold -o schema.json",
    ] {
        sandbox.refuses(1, again, &["schema.json", "withheld"]);
    }
    assert_eq!(sandbox.read("schema.json"), first);
    sandbox.ok("query schema t.csv --withhold -o schema.json --force");
    assert_ne!(sandbox.read("schema.json"), first);
}
