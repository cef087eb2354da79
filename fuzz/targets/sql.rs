//! Any query is refused, or is answered in the clear by the program that would run under encryption.
#![no_main]

use std::sync::LazyLock;

use whorl::query::{self, Data, Inference, Query, Schema};
use whorl::table::CsvFormat;
use whorl_fuzz::{in_repository, options};

static ORDERS: LazyLock<(Data, Schema)> = LazyLock::new(|| {
    let data = Data::csv(in_repository("examples/orders.csv"), &CsvFormat::new()).unwrap();
    let schema = Inference::new().infer(&data, &options()).unwrap();
    (data, schema)
});

libfuzzer_sys::fuzz_target!(|sql: &str| {
    let (data, schema) = &*ORDERS;
    drop(Query::columns_in(sql, data));
    let answer = Query::new(sql, schema).and_then(|query| query.simulate(data, &[], &options()));
    drop(answer.map(|answer| query::to_csv(&answer)));
});
