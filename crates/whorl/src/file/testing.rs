//! Forgeries for tests: files with valid checksums and wrong contents.

use serde_json::{Value, json};

use super::{Header, Reader, Writer};

/// A file's header and body.
pub(crate) fn split(file: &[u8]) -> (Header, Vec<u8>) {
    let mut reader = Reader::in_memory(file).unwrap();
    let mut body = Vec::new();
    while !reader.at_end().unwrap() {
        body.extend(reader.array::<1>().unwrap());
    }
    (reader.header().clone(), body)
}

/// The inverse of [`split`].
pub(crate) fn join(header: &Header, body: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut writer = Writer::in_memory(&mut file, header).unwrap();
    writer.bytes(body).unwrap();
    writer.finish().unwrap();
    file
}

/// Hands `load_and_use` variants of `file`: each header field in turn at extreme values, and the body cut,
/// lengthened and overwritten. Each must be refused or be usable; a panic or a hang fails the test.
pub(crate) fn forge(file: &[u8], mut load_and_use: impl FnMut(&[u8])) {
    let (header, body) = split(file);
    for variant in variants(&serde_json::to_value(&header).unwrap()) {
        if let Ok(header) = serde_json::from_value(variant) {
            load_and_use(&join(&header, &body));
        }
    }
    for length in [
        0,
        1,
        body.len() / 2,
        body.len().saturating_sub(1),
        body.len() + 1,
        body.len() + 64,
    ] {
        let mut resized = body.clone();
        resized.resize(length, 0);
        load_and_use(&join(&header, &resized));
    }
    let starts = (0..48)
        .step_by(4)
        .chain([body.len() / 2, body.len().saturating_sub(8)]);
    for filler in [0, 1, 0x80, 0xff] {
        load_and_use(&join(&header, &vec![filler; body.len()]));
        for start in starts.clone() {
            let mut changed = body.clone();
            changed
                .iter_mut()
                .skip(start)
                .take(8)
                .for_each(|byte| *byte = filler);
            load_and_use(&join(&header, &changed));
        }
    }
}

/// `value` with one part of it changed, in every way that is tried.
fn variants(value: &Value) -> Vec<Value> {
    let mut found = vec![Value::Null];
    match value {
        Value::Null => found.extend([json!(0), json!("")]),
        Value::Bool(flag) => found.push(json!(!flag)),
        Value::Number(number) => match number.as_u64() {
            Some(n) => {
                let near = [n.wrapping_sub(1), n.wrapping_add(1), n.wrapping_mul(2)];
                found.extend(
                    near.into_iter()
                        .chain([0, 1, 64, u32::MAX.into(), u64::MAX])
                        .map(Value::from),
                );
            }
            None => found.extend([0.0, -1.0, 1e300, -1e300].map(Value::from)),
        },
        Value::String(_) => found.extend([json!(""), json!("\u{1b}[2J\n")]),
        Value::Array(items) => {
            found.extend([json!([]), Value::Array([&items[..], &items[..]].concat())]);
            for (index, item) in items.iter().enumerate().take(2) {
                found.extend(
                    variants(item)
                        .into_iter()
                        .map(|variant| with(value, index, variant)),
                );
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                found.extend(
                    variants(field)
                        .into_iter()
                        .map(|variant| with(value, name, variant)),
                );
            }
        }
    }
    found
}

fn with(whole: &Value, index: impl serde_json::value::Index, part: Value) -> Value {
    let mut whole = whole.clone();
    whole[index] = part;
    whole
}
