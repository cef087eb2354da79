//! Any CSV text is refused, or gives rows that read the same once they are written out clean.
#![no_main]

use std::sync::LazyLock;

use whorl::integer::{Builder, Form};
use whorl::table::{Csv, DecimalMark, csv_header, csv_row};
use whorl::{Circuit, Options, Port, Result, Type, Value};
use whorl_fuzz::options;

static CIRCUIT: LazyLock<Circuit> = LazyLock::new(|| {
    let builder = Builder::new();
    for (name, ty) in [
        ("a", Type::signed(32)),
        ("b", Type::signed(24).with_fraction_bits(4)),
        ("c", Type::unsigned(1)),
    ] {
        builder.output(&format!("{name}_again"), builder.input(name, ty));
    }
    builder
        .finish(Form::TwosComplement, &Options::new())
        .unwrap()
});

fn rows(text: &[u8], ports: &[Port], decimal: Option<DecimalMark>) -> Result<Vec<Vec<Value>>> {
    Ok(Csv::from_bytes(text, ports, decimal, &options())?
        .map(Result::unwrap)
        .collect())
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    for ports in [CIRCUIT.inputs(), &CIRCUIT.inputs()[..1]] {
        for decimal in [None, Some(DecimalMark::Point), Some(DecimalMark::Comma)] {
            let Ok(found) = rows(text, ports, decimal) else {
                continue;
            };
            let clean =
                csv_header(ports) + &found.iter().map(|row| csv_row(row)).collect::<String>();
            assert_eq!(
                rows(clean.as_bytes(), ports, Some(DecimalMark::Point)).unwrap(),
                found
            );
        }
    }
});
