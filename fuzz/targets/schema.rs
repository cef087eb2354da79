//! Any schema is refused, or reads the same once it is written out, and can be queried.
#![no_main]

use std::sync::LazyLock;

use whorl::Result;
use whorl::query::{Data, Inference, Query, Schema};
use whorl::table::CsvFormat;
use whorl_fuzz::{in_repository, options};

static ORDERS: LazyLock<Data> =
    LazyLock::new(|| Data::csv(in_repository("examples/orders.csv"), &CsvFormat::new()).unwrap());

fn declared(text: &str) -> Result<Schema> {
    Inference::new().declared(text)?.infer(&ORDERS, &options())
}

/// Checks that a schema survives its JSON, and asks about its first columns. A query may be refused.
fn query_each_column(schema: &Schema, data: &Data) {
    assert!(Schema::from_json(&schema.to_json()).unwrap() == *schema);
    for name in schema.names().into_iter().take(4) {
        let name = format!("\"{}\"", name.replace('"', "\"\""));
        for sql in [
            format!("SELECT AVG({name}) FROM t"),
            format!("SELECT COUNT(*) FROM t WHERE {name} IS NULL"),
        ] {
            drop(Query::new(&sql, schema).and_then(|query| query.simulate(data, &[], &options())));
        }
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    for schema in [Schema::from_json(text), declared(text)]
        .into_iter()
        .flatten()
    {
        query_each_column(&schema, &ORDERS);
    }
});
