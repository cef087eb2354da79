//! Forged packed results, tables, register states, circuits with tables and parties' messages about rows are
//! refused, or can be used without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::party::{Message, Party, ResultRows, aggregate, combine_rows};
use whorl::rekey::SwitchKey;
use whorl::sequential::{State, Stimulus};
use whorl::table::{Destination, Fold, Table};
use whorl::{Ciphertexts, Circuit, Result, SecretKey, ServerKey, Value};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<[Samples; 3]> =
    LazyLock::new(|| ["tfhe", "table", "party"].map(Samples::load_newer));
static KEYS: LazyLock<(SecretKey, ServerKey, SwitchKey)> = LazyLock::new(|| {
    let get = |name| SAMPLES[0].get(name);
    (
        SecretKey::from_bytes(get("secret.key")).unwrap(),
        ServerKey::from_bytes(get("server.key")).unwrap(),
        SwitchKey::from_bytes(get("switch.key")).unwrap(),
    )
});
const BOTH: &[u8] = b"INPUT(a)\nINPUT(b)\nOUTPUT(both)\nboth = AND(a, b)\n";

fn values(name: &str, get: &dyn Fn(&str) -> Vec<u8>) -> Result<()> {
    let (secret, server, switch) = &*KEYS;
    match name {
        "packed.ct" | "moved.ct" => {
            let values = Ciphertexts::from_bytes(&get(name))?;
            drop(SecretKey::from_bytes(&get("new-secret.key"))?.decrypt_all(&values));
            drop((
                secret.decrypt_all(&values),
                switch.apply(&values, &options()),
            ));
            let low_bits = b".model m\n.inputs x[0] x[1] x[2] x[3] x[4] x[5] x[6] x[7] x[8]\n.outputs y\n.names x[0] x[1] y\n11 1\n.end\n";
            let program = Circuit::from_bytes(low_bits)?.compile_for(server, &options())?;
            server.run(&program, &[values], &options()).map(drop)
        }
        "state.ct" | "toggle.circuit" => {
            let (toggle, state) = (
                Circuit::from_bytes(&get("toggle.circuit"))?,
                State::from_bytes(&get("state.ct"))?,
            );
            let stimulus = Stimulus::new(&toggle)
                .hold("go", 1)
                .hold("a", 1)
                .public(["go", "a"]);
            stimulus
                .cycles(2)
                .resume(&state)
                .run(server, &options())?
                .try_for_each(|row| row.map(drop))
        }
        "mixed.circuit" | "echo.circuit" => {
            let circuit = Circuit::from_bytes(&get(name))?;
            let zeros = vec![Value::from(0); circuit.inputs().len()];
            circuit
                .compile(&whorl::Params::default(), &options())?
                .simulate(&zeros)
                .map(drop)
        }
        _ => Ok(()),
    }
}

fn rows(name: &str, get: &dyn Fn(&str) -> Vec<u8>) -> Result<()> {
    let ((secret, server, switch), to) = (&*KEYS, Destination::temporary());
    let table = Table::from_bytes(&get(name))?;
    drop(
        table
            .decrypt(secret)
            .map(|rows| rows.collect::<Result<Vec<_>>>()),
    );
    drop((
        table.slice(1..2).and_then(|row| row.to_bytes()),
        switch.apply_table(&table, &to, &options()),
    ));
    table.fold(&Fold::Max, server, &to, &options()).map(drop)
}

fn parties(name: &str, get: &dyn Fn(&str) -> Vec<u8>) -> Result<()> {
    let message = |name| Message::from_bytes(&get(name)).map(|message| [message]);
    let result = || ResultRows::from(&Table::from_bytes(&get("result.ct"))?).select(2..3);
    match name {
        "bob.keyshare" => aggregate(&message(name)?, &options()).map(drop),
        "bob.opening" => Party::from_bytes(&get("bob.key"))?
            .share_rows(&result()?, &message(name)?, None, &options())
            .map(drop),
        "joint.key" | "own.ct" | "own-rows.ct" => {
            let server = ServerKey::from_bytes(&get("joint.key"))?;
            let program = Circuit::from_bytes(BOTH)?.compile_for(&server, &options())?;
            server.run(
                &program,
                &[Ciphertexts::from_bytes(&get("own.ct"))?],
                &options(),
            )?;
            let table = Table::from_bytes(&get("own-rows.ct"))?;
            Table::run(
                &program,
                &[table],
                &server,
                &Destination::temporary(),
                &options(),
            )
            .map(drop)
        }
        _ => {
            drop(combine_rows(&result()?, &message("bob.share")?, None));
            let analyst = SecretKey::from_bytes(&get("analyst.key"))?;
            combine_rows(&result()?, &message("addressed.share")?, Some(&analyst)).map(drop)
        }
    }
}

libfuzzer_sys::fuzz_target!(|mutated: &[u8]| {
    SAMPLES[0].try_forged(mutated, values);
    SAMPLES[1].try_forged(mutated, rows);
    SAMPLES[2].try_forged(mutated, parties);
});
