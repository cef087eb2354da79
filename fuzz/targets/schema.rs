//! Any schema is refused, or reads the same once it is written out, and can be queried.
#![no_main]

use std::sync::LazyLock;

use whorl::Result;
use whorl::query::{Data, Inference, Schema};
use whorl::table::CsvFormat;
use whorl_fuzz::{in_repository, options, query_each_column};

static ORDERS: LazyLock<Data> =
    LazyLock::new(|| Data::csv(in_repository("examples/orders.csv"), &CsvFormat::new()).unwrap());

fn declared(text: &str) -> Result<Schema> {
    Inference::new().declared(text)?.infer(&ORDERS, &options())
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    for schema in [Schema::from_json(text), declared(text)]
        .into_iter()
        .flatten()
    {
        query_each_column(&schema, &ORDERS);
    }
});
