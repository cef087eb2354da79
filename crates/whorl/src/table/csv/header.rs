//! Finding the header: its row, its separator, and the place of each wanted column.

use std::collections::HashMap;

use super::Source;
use super::records::{Record, Records};
use crate::error::{Error, ErrorKind, Result, bail};

/// Titles and blank rows may push the header down as far as this.
const MAX_HEADER_ROW: u64 = 100;
const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub(super) struct Header {
    /// `None` in a file of one column.
    pub separator: Option<u8>,
    pub record: Record,
    /// The cell of each wanted column.
    pub places: Vec<usize>,
}

/// The first row that holds every name, under any separator.
pub(super) fn find(source: &Source, names: &[&str]) -> Result<Header> {
    let mut best: Option<(usize, Header, Vec<Option<usize>>)> = None;
    let mut first_error = None;
    for separator in SEPARATORS {
        let mut records = Records::new(source.open()?, Some(separator))?;
        loop {
            let record = match records.next() {
                Ok(Some(record)) if record.number <= MAX_HEADER_ROW => record,
                Ok(_) => break,
                Err(error) => {
                    first_error.get_or_insert(error);
                    break;
                }
            };
            if record.cells.iter().all(String::is_empty) {
                continue;
            }
            let places = match_names(&record, names)?;
            let found = places.iter().flatten().count();
            let rank = |found, record: &Record| {
                (found, std::cmp::Reverse(record.number), record.cells.len())
            };
            if best
                .as_ref()
                .is_none_or(|best| rank(found, &record) > rank(best.0, &best.1.record))
            {
                let separator = (record.cells.len() > 1).then_some(separator);
                let header = Header {
                    separator,
                    record,
                    places: places.iter().flatten().copied().collect(),
                };
                best = Some((found, header, places));
            }
            if found == names.len() {
                break;
            }
        }
    }
    match (best, first_error) {
        (Some((found, header, _)), _) if found == names.len() => Ok(header),
        (None | Some((0, ..)), Some(error)) => Err(error),
        (None, None) => bail!(
            Value,
            "it is empty; it needs a header row with {}",
            listed(names.iter())
        ),
        (Some((_, Header { record, .. }, places)), _) => {
            let missing = names
                .iter()
                .zip(places)
                .filter(|(_, place)| place.is_none());
            let message = format!(
                "no column is named {}; the nearest thing to a header is row {}, with {}. Name the columns as \
                 the circuit's inputs, and separate them by commas, semicolons or tabs",
                listed(missing.map(|(name, _)| name)),
                record.number,
                listed(record.cells.iter())
            );
            Err(Error::new(ErrorKind::Value, message))
        }
    }
}

/// Exact names come first, so that inputs `a` and `A` each get their own column.
fn match_names(record: &Record, names: &[&str]) -> Result<Vec<Option<usize>>> {
    let exact = |name: &str| name.to_owned();
    let any_case = |name: &str| name.strip_prefix('\'').unwrap_or(name).to_lowercase();
    let any_spacing = |name: &str| {
        name.to_lowercase()
            .replace(|c: char| c.is_whitespace() || "_-#'".contains(c), "")
    };
    let mut places = vec![None; names.len()];
    let mut taken = vec![false; record.cells.len()];
    let mut twice = None;
    for simplify in [&exact as &dyn Fn(&str) -> String, &any_case, &any_spacing] {
        let mut free: HashMap<String, Vec<usize>> = HashMap::new();
        for (place, cell) in record
            .cells
            .iter()
            .enumerate()
            .filter(|&(place, _)| !taken[place])
        {
            free.entry(simplify(cell)).or_default().push(place);
        }
        let mut rivals: HashMap<String, usize> = HashMap::new();
        let open: Vec<_> = names
            .iter()
            .zip(&mut places)
            .filter(|(_, place)| place.is_none())
            .collect();
        open.iter()
            .for_each(|(name, _)| *rivals.entry(simplify(name)).or_default() += 1);
        for (name, place) in open {
            let key = simplify(name);
            let Some(cells) = free
                .get(&key)
                .filter(|_| rivals[&key] == 1 && !key.is_empty())
            else {
                continue;
            };
            if let [first, second, ..] = cells[..] {
                twice.get_or_insert((name, first + 1, second + 1));
            }
            (*place, taken[cells[0]]) = (Some(cells[0]), true);
        }
    }
    if let Some((name, first, second)) = twice.filter(|_| places.iter().all(Option::is_some)) {
        let row = record.number;
        bail!(
            Value,
            "row {row}: columns {first} and {second} are both named {name:?}; rename or remove one"
        );
    }
    Ok(places)
}

/// Some names, quoted, for a message.
fn listed(names: impl Iterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 12;
    let names: Vec<String> = names.map(|name| quoted(name.as_ref())).collect();
    match names.len() {
        0 => "nothing".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names[..SHOWN].join(", "), count - SHOWN),
    }
}

/// A file's text, made short and harmless for a terminal.
pub(super) fn quoted(text: &str) -> String {
    let short: String = text.chars().take(60).collect();
    format!(
        "{short:?}{}",
        if short.len() < text.len() { "…" } else { "" }
    )
}
