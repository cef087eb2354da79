//! `whorl match bench`: the standard workloads, each checked against the clear result.

use std::hint::black_box;
use std::time::Instant;

use serde_json::json;
use whorl::search::gates::{Data, Gates};
use whorl::search::{Diagram, Limits, Matcher, SearchKey};
use whorl::{Options, Value};

use crate::bench::peak_memory;
use crate::failure::{Failure, Outcome};
use crate::ui::{Ui, columns, duration, size};

const ADDRESS: &str = r"[A-Za-z0-9._%+-]+@[A-Za-z0-9.-]+\.[A-Za-z]{2,}";

/// Time one CMux, a search for an e-mail address, a bit of a product and a table lookup
#[derive(clap::Args)]
pub struct Args {
    /// The lengths of the searched texts
    #[arg(
        long,
        value_name = "BYTES",
        value_delimiter = ',',
        default_value = "400,4096"
    )]
    #[arg(value_parser = clap::value_parser!(u32).range(16..1 << 20))]
    lengths: Vec<u32>,
}

struct Row {
    name: String,
    cmux: u64,
    seconds: f64,
    peak_bytes: Option<u64>,
}

impl Row {
    fn checked(name: &str, cmux: u64, seconds: f64, right: bool) -> Outcome<Self> {
        if !right {
            return Err(Failure::error(format_args!(
                "{name}: the decrypted result is wrong"
            )));
        }
        Ok(Self {
            name: name.into(),
            cmux,
            seconds,
            peak_bytes: peak_memory(),
        })
    }
}

pub fn run(args: Args, ui: &Ui) -> Outcome {
    let key = SearchKey::generate()?;
    let options = ui.options();
    let limits = Limits::new();
    let mut rows = vec![one_gate(&key)?];
    for length in args.lengths {
        rows.push(search(length as usize, &options)?);
    }
    let a = 0xdead_beef_u64;
    let b = 0x1234_5679_u64;
    let product = Diagram::product_bit(32, &limits)?;
    rows.push(diagram(
        "product bit, p = 32",
        &product,
        &[a.into(), b.into()],
        (a * b) >> 32 & 1,
        &key,
        &options,
    )?);
    let values: Vec<u64> = (0..1u64 << 16)
        .map(|index| (index * index).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48)
        .collect();
    let table = Diagram::from_table(&values, 16, &limits)?;
    rows.push(diagram(
        "table, 16 bits to 16 bits",
        &table,
        &[54_321.into()],
        values[54_321],
        &key,
        &options,
    )?);

    let entry = |row: &Row| json!({"name": row.name, "cmux": row.cmux, "seconds": row.seconds, "peak_bytes": row.peak_bytes});
    let cells = |row: &Row| {
        let each = format!("{:.2} µs", row.seconds * 1e6 / row.cmux.max(1) as f64);
        [
            row.name.clone(),
            row.cmux.to_string(),
            duration(row.seconds),
            each,
            row.peak_bytes.map_or("".into(), size),
        ]
    };
    let heading = ["work", "CMux", "time", "each", "peak memory so far"].map(String::from);
    let table: Vec<_> = [heading]
        .into_iter()
        .chain(rows.iter().map(cells))
        .collect();
    ui.result(rows.iter().map(entry).collect(), columns(&table))
}

fn one_gate(key: &SearchKey) -> Outcome<Row> {
    const GATES: u64 = 50_001;
    let mut gates = Gates::new();
    let one = gates.control(key, true)?;
    let mut low = Data::constant(false);
    let mut high = gates.and(&one, &Data::constant(true))?;
    let start = Instant::now();
    for _ in 0..GATES {
        // The two bits change places at every gate.
        let selected = black_box(gates.cmux(&one, &high, &low)?);
        high = std::mem::replace(&mut low, selected);
    }
    let seconds = start.elapsed().as_secs_f64();
    let right = key.decrypt_bits(&low.to_answer(key.key_id())?)? == [true];
    Row::checked("a chain of gates, one thread", GATES, seconds, right)
}

fn search(length: usize, options: &Options) -> Outcome<Row> {
    let address = " ann@example.org";
    let filler: String = "Write to us. "
        .chars()
        .cycle()
        .take(length - address.len())
        .collect();
    let text = filler + address;
    let evaluation = Matcher::new(ADDRESS)?.eval(&text.as_str().into(), options)?;
    let name = format!("e-mail address, {length} bytes");
    Row::checked(
        &name,
        evaluation.cmux,
        evaluation.seconds,
        evaluation.matched == [true],
    )
}

fn diagram(
    name: &str,
    diagram: &Diagram,
    values: &[Value],
    expected: u64,
    key: &SearchKey,
    options: &Options,
) -> Outcome<Row> {
    let inputs = key.encrypt_inputs(diagram.inputs(), values, options)?;
    let start = Instant::now();
    let answer = diagram.run(&inputs, options)?;
    let seconds = start.elapsed().as_secs_f64();
    Row::checked(
        name,
        answer.cmux(),
        seconds,
        key.decrypt(&answer)? == [expected.into()],
    )
}
