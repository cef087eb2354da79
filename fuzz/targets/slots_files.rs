//! Forged slot tables, query results and folds are refused, or can be used without a panic.
#![no_main]

use std::sync::LazyLock;

use whorl::bgv::{SecretKey, ServerKey};
use whorl::query::{Query, Response, Schema};
use whorl::slots::{Folded, Program, Table};
use whorl::table::{Destination, Fold};
use whorl::{Circuit, Result};
use whorl_fuzz::{Samples, options};

static SAMPLES: LazyLock<Samples> = LazyLock::new(|| Samples::load_newer("slots"));
static KEYS: LazyLock<(SecretKey, ServerKey)> = LazyLock::new(|| {
    let secret = SecretKey::from_bytes(SAMPLES.get("secret.key")).unwrap();
    (
        secret,
        ServerKey::from_bytes(SAMPLES.get("server.key")).unwrap(),
    )
});
const BOTH: &[u8] = b"INPUT(a)\nINPUT(b)\nOUTPUT(both)\nboth = AND(a, b)\n";
const QUERY: &str = "SELECT city, SUM(price) AS total FROM t WHERE items >= :least GROUP BY city";

fn load_and_use(name: &str, get: &dyn Fn(&str) -> Vec<u8>) -> Result<()> {
    let ((secret, server), to) = (&*KEYS, Destination::temporary());
    let ask = |sql, table, parameters: Option<&Table>| {
        let table = Table::from_bytes(&get(table))?;
        let response = Query::new(sql, &Schema::of(&table)?)?.run(
            &table,
            parameters,
            server,
            &to,
            &options(),
        )?;
        response.decrypt(secret, None).map(drop)
    };
    match name {
        "answer.ct" => Response::from_bytes(&get(name))?
            .decrypt(secret, None)
            .map(drop),
        "count.ct" => Folded::from_bytes(&get(name))?.decrypt(secret).map(drop),
        "cities.ct" => ask("SELECT COUNT(*) FROM t GROUP BY city", name, None),
        "orders.ct" | "parameters.ct" => ask(
            QUERY,
            "orders.ct",
            Some(&Table::from_bytes(&get("parameters.ct"))?),
        ),
        "rows.ct" | "both.ct" => {
            let table = Table::from_bytes(&get(name))?;
            let twice = Table::join_rows(&[table.clone(), table.clone()])?;
            drop(
                twice
                    .decrypt(secret)
                    .map(|rows| rows.collect::<Result<Vec<_>>>()),
            );
            drop(table.fold(&Fold::Sum, server, &to, &options()));
            let program = Program::new(&Circuit::from_bytes(BOTH)?, server.params())?;
            Table::run(&program, &[table], server, &to, &options()).map(drop)
        }
        _ => Ok(()),
    }
}

libfuzzer_sys::fuzz_target!(|mutated: &[u8]| SAMPLES.try_forged(mutated, load_and_use));
