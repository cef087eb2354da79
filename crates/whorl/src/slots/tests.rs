use std::ops::ControlFlow;
use std::time::Duration;

use whorl_program::arithmetic::Arithmetic;

use super::job::{Job, Task};
use super::plan::Aim;
use super::*;
use crate::bgv::{self, Params, SecretKey, ServerKey};
use crate::query::{self, Cell, Data, Inference, Query, Schema};
use crate::table::{Destination, Fold};
use crate::{Circuit, ErrorKind, Options, Value};

const Q1: &str = "select flag, status, sum(quantity), sum(price), sum(price * (1 - discount)),
    sum(price * (1 - discount) * (1 + tax)), avg(quantity), avg(price), avg(discount), count(*)
    from lineitem where shipped <= date '1998-12-01' - interval '90' day group by flag, status";

fn options() -> Options {
    Options::new().insecure(true).threads(2)
}

fn keys(preset: &str) -> (SecretKey, ServerKey) {
    bgv::keygen(&Params::preset(preset).unwrap(), &options()).unwrap()
}

/// Rows with the ranges of TPC-H's `lineitem`.
fn line_items(secret: &SecretKey, rows: u64) -> (Data, Schema, Table) {
    let column = |name: &str, cell: &dyn Fn(u64) -> Cell| {
        let spread = |row: u64| (row + name.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20;
        (name.to_owned(), (0..rows).map(spread).map(cell).collect())
    };
    let cents = |cents: u64| Cell::Number(format!("{cents}e-2").parse().unwrap());
    let date = |n: u64| format!("{}-{}-{}", 1992 + n % 7, 1 + n % 12, 1 + n % 27);
    let data = Data::from_columns(vec![
        column("flag", &|n| ["A", "N", "R"][n as usize % 3].into()),
        column("status", &|n| ["F", "O"][n as usize % 2].into()),
        column("quantity", &|n| (1 + n as i64 % 50).into()),
        column("price", &|n| cents(90_000 + n % 10_400_000)),
        column("discount", &|n| cents(n % 11)),
        column("tax", &|n| cents(n % 9)),
        column("shipped", &|n| Cell::Date(date(n).parse().unwrap())),
    ]);
    let data = data.unwrap();
    let schema = Inference::new().infer(&data, &options()).unwrap();
    let table = query::encrypt(
        &secret.into(),
        &data,
        &schema,
        &Destination::temporary(),
        &options(),
    );
    (data, schema, table.unwrap())
}

fn check_the_noise_of_q1(preset: &str, every: usize) {
    let (secret, server) = keys(preset);
    let (params, tables) = (server.params(), &server.context.tables);
    let (_, schema, table) = line_items(&secret, params.slots() as u64);
    let query = Query::new(Q1, &schema).unwrap();
    let lowered = query
        .inner
        .aggregation()
        .lower(params.modulus(), table.rows())
        .unwrap();

    // The same steps, with inner ones as outputs too. Cutting those to their primes keeps their capacity.
    let steps = lowered.program().steps();
    let watched: Vec<usize> = (0..steps.len())
        .step_by(every)
        .chain(lowered.program().outputs().iter().copied())
        .collect();
    let program = Arithmetic::new(params.modulus(), steps, &watched);
    let record =
        |&(column, part): &(usize, usize)| Some(table.chunks[0].columns[column][part].clone());
    let tasks = [Task {
        rows: params.slots(),
        inputs: lowered.parts().iter().map(record).collect(),
    }];
    let (to, options) = (Destination::temporary(), options());
    let job = Job::new(
        ("the query", &program, Aim::Reuse),
        &tasks,
        &server,
        &to,
        &options,
    )
    .unwrap();
    let mut margins = Vec::new();
    let measure = |_, outputs: Vec<store::Packed>| {
        for output in outputs {
            let x = output.unpack(tables, "").unwrap();
            let bound = f64::from_bits(x.wear().words()[2]);
            margins.push(bound - secret.key.true_noise(tables, &x));
        }
        Ok(())
    };
    job.run(None, measure).unwrap();
    let least = margins.iter().copied().fold(f64::INFINITY, f64::min);
    println!(
        "{} ciphertexts, at least {least:.1} bits under their bounds",
        margins.len()
    );
    assert!(margins.len() > 50 && least > 0.0, "{least}");
}

#[test]
fn true_noise_stays_under_its_bound_in_q1() {
    check_the_noise_of_q1("slots-toy", 1);
}

#[test]
#[ignore = "takes a minute"]
fn true_noise_stays_under_its_bound_in_q1_at_the_secure_preset() {
    check_the_noise_of_q1("slots", 8);
}

#[test]
fn a_result_holds_its_totals_and_zeros() {
    let (secret, server) = keys("slots-toy");
    let (data, schema, table) = line_items(&secret, 300);
    let query = Query::new("select count(*) from t where flag = 'A'", &schema).unwrap();
    let response = query
        .run(&table, None, &server, &Destination::temporary(), &options())
        .unwrap();
    let mut coefficients = response.sums.coefficients(&secret).unwrap();
    assert_eq!(coefficients.len(), 128);
    coefficients.retain(|&coefficient| coefficient != 0);
    let count = &query.simulate(&data, &[], &options()).unwrap().rows[0][0];
    assert_eq!(format!("{coefficients:?}"), format!("[{count}]"));
}

#[test]
fn a_cancelled_query_resumes_from_its_checkpoint() {
    let (secret, server) = keys("slots-toy");
    let (data, schema, table) = line_items(&secret, 600);
    let query = Query::new(
        "select flag, sum(tax), min(quantity) from t group by flag",
        &schema,
    )
    .unwrap();
    let directory = tempfile::tempdir().unwrap();
    let place = directory.path().join("checkpoint");
    let to = Destination::temporary()
        .checkpoint(&place)
        .checkpoint_every(Duration::ZERO);
    let stop_if = |stops: fn(f64) -> bool| {
        options().threads(1).on_progress(move |progress| {
            match stops(progress.done as f64 / progress.total as f64) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        })
    };
    let cancelled = query.run(&table, None, &server, &to, &stop_if(|done| done > 0.5));
    assert_eq!(cancelled.unwrap_err().kind(), ErrorKind::Cancelled);
    let resumed = query
        .run(&table, None, &server, &to, &stop_if(|done| done < 0.39))
        .unwrap();
    assert_eq!(
        resumed.decrypt(&secret, None).unwrap(),
        query.simulate(&data, &[], &options()).unwrap()
    );
    assert!(!place.exists());
}

#[test]
fn a_column_that_a_query_does_not_name_is_not_read() {
    let (secret, server) = keys("slots-toy");
    let (_, schema, table) = line_items(&secret, 100);
    let mut bytes = table.to_bytes().unwrap();
    let in_last_column = bytes.len() - 200;
    bytes[in_last_column] ^= 1;
    let table = Table::from_bytes(&bytes).unwrap();
    let run = |sql| {
        Query::new(sql, &schema)?.run(&table, None, &server, &Destination::temporary(), &options())
    };
    assert!(run("select sum(tax) from t").is_ok());
    let refusal = run("select count(*) from t where shipped < '1995-01-01'").unwrap_err();
    assert!(
        refusal.to_string().contains("checksum is wrong"),
        "{refusal}"
    );
    assert!(table.verify().is_err() && Table::from_bytes(&bytes[..bytes.len() - 1]).is_err());
}

/// Rounds of a small permutation, which no rewriting makes shallow.
fn rounds_of_mixing(rounds: usize) -> Circuit {
    let mut text = String::from_iter((0..11).map(|bit| format!("INPUT(x0_{bit})\n")));
    for (round, bit) in (0..rounds).flat_map(|round| (0..11).map(move |bit| (round, bit))) {
        let (next, second, third) = (round + 1, (bit + 1) % 11, (bit + 4) % 11);
        text += &format!("t{round}_{bit} = NAND(x{round}_{second}, x{round}_{third})\n");
        text += &format!("x{next}_{bit} = XOR(x{round}_{bit}, t{round}_{bit})\n");
    }
    Circuit::from_bytes(format!("{text}OUTPUT(x{rounds}_0)\n").as_bytes()).unwrap()
}

#[test]
fn a_deep_circuit_is_refused_at_once_and_runs_under_a_recrypting_preset() {
    let circuit = rounds_of_mixing(14);
    let rows: Vec<Vec<Value>> = (0..70u32)
        .map(|row| (0..11).map(|bit| ((row * 29) >> bit & 1).into()).collect())
        .collect();
    let run = |preset| {
        let ((secret, server), to) = (keys(preset), Destination::temporary());
        let table = Table::encrypt(
            &(&secret).into(),
            circuit.inputs(),
            rows.iter().cloned().map(Ok),
            &to,
            &options(),
        )?;
        let result = Table::run(
            &Program::new(&circuit, server.params())?,
            &[table],
            &server,
            &to,
            &options(),
        )?;
        result.decrypt(&secret)?.collect::<crate::Result<Vec<_>>>()
    };
    let refusal = run("slots-toy").unwrap_err().to_string();
    assert!(
        refusal.contains("products in a row") && refusal.contains("gate, bgv-bits"),
        "{refusal}"
    );
    let by_gates = circuit
        .compile(&crate::Params::default(), &options())
        .unwrap();
    let expected: Vec<_> = rows
        .iter()
        .map(|row| by_gates.simulate(row).unwrap())
        .collect();
    assert_eq!(run("bgv-toy-bits").unwrap(), expected);
}

#[test]
fn folds_equal_plain_arithmetic_after_a_change_of_key() {
    let ((old, _), (new, server)) = (keys("slots-toy"), keys("slots-toy"));
    let ports = [crate::Port::new("x", crate::Type::signed(5)).unwrap()];
    let (values, to) = (
        Vec::from_iter((0..200i64).map(|row| row * 7 % 23 - 9)),
        Destination::temporary(),
    );
    let rows = values.iter().map(|&value| Ok(vec![value.into()]));
    let table = Table::encrypt(
        &(&old.public_key().unwrap()).into(),
        &ports,
        rows,
        &to,
        &options(),
    )
    .unwrap();
    let switch = bgv::SwitchKey::generate(&old, &new.public_key().unwrap(), &options()).unwrap();
    let table = switch.apply_table(&table, &to, &options()).unwrap();
    let count = values.iter().filter(|&&value| value != 0).count() as i64;
    for (fold, expected) in [
        (Fold::Sum, values.iter().sum()),
        (Fold::Count, count),
        (Fold::Min, -9),
        (Fold::Max, 13),
    ] {
        let folded = table.fold(&fold, &server, &to, &options()).unwrap();
        assert_eq!(
            Folded::from_bytes(&folded.to_bytes())
                .unwrap()
                .decrypt(&new)
                .unwrap(),
            [expected.into()]
        );
    }
}
