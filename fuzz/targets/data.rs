//! Any CSV text is refused, or has a schema that takes all its rows.
#![no_main]

use whorl::Result;
use whorl::query::{Data, Inference, Query, Schema};
use whorl::table::CsvFormat;
use whorl_fuzz::options;

fn check(text: &[u8]) -> Result<()> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let data = Data::csv(&file, &CsvFormat::new())?;
    let schema = Inference::new()
        .withhold(text.len() % 2 == 1)
        .infer(&data, &options())?;
    let count = Query::new("SELECT COUNT(*) FROM t", &schema).unwrap();
    count.simulate(&data, &[], &whorl::Options::new()).unwrap();
    assert!(Schema::from_json(&schema.to_json()).unwrap() == schema);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| drop(check(text)));
