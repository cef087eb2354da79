//! Finding the header: its row, its separator, and the place of each wanted column.

use std::cmp::Reverse;

use whorl_program::message::{listed, quoted};
use whorl_program::names::{Found, match_names};

use super::records::{Record, Records};
use super::source::CsvSource;
use crate::error::{Result, bail};

/// Titles and blank rows may push the header down as far as this.
pub(super) const MAX_HEADER_ROW: u64 = 100;
pub(super) const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

pub(super) struct HeaderRow {
    /// `None` in a file of one column.
    pub separator: Option<u8>,
    pub record: Record,
    /// The cell of each wanted column.
    pub places: Vec<usize>,
}

/// A row that may be the header.
struct Candidate {
    separator: u8,
    record: Record,
    found: Vec<Found>,
}

impl Candidate {
    fn names_found(&self) -> usize {
        let is_found = |found: &&Found| **found != Found::Nowhere;
        self.found.iter().filter(is_found).count()
    }

    /// More names are better, then an earlier row, then a separator that parts more cells.
    fn rank(&self) -> (usize, Reverse<u64>, usize) {
        (
            self.names_found(),
            Reverse(self.record.number),
            self.record.len(),
        )
    }
}

/// The first row that holds every name, under `separator` or else under any of the usual ones.
pub(super) fn find(source: &CsvSource, names: &[&str], separator: Option<u8>) -> Result<HeaderRow> {
    let mut best: Option<Candidate> = None;
    let mut first_error = None;
    for separator in separator.map_or(SEPARATORS.to_vec(), |given| vec![given]) {
        let records = Records::new(source.open()?, Some(separator))?;
        if let Err(error) = scan(records, separator, names, &mut best) {
            first_error.get_or_insert(error);
        }
    }
    let names_found = best.as_ref().map_or(0, Candidate::names_found);
    if let Some(error) = first_error.filter(|_| names_found == 0) {
        return Err(error);
    }
    let Some(best) = best else {
        let names = listed(names.iter().map(|name| quoted(name)));
        bail!(Value, "it is empty; it needs a header row with {names}");
    };
    Ok(HeaderRow {
        places: places(&best, names)?,
        separator: (separator.is_some() || best.record.len() > 1).then_some(best.separator),
        record: best.record,
    })
}

/// Reads rows up to the first that holds every name, and keeps the best so far.
fn scan(
    mut records: Records,
    separator: u8,
    names: &[&str],
    best: &mut Option<Candidate>,
) -> Result<()> {
    for _ in 0..MAX_HEADER_ROW {
        let Some(record) = records.next()? else {
            break;
        };
        if record.filled_cells().next().is_none() {
            continue;
        }
        let found = match_names(names, &record.cells().collect::<Vec<_>>());
        let candidate = Candidate {
            separator,
            record,
            found,
        };
        let is_complete = candidate.names_found() == names.len();
        if best.as_ref().map(Candidate::rank) < Some(candidate.rank()) {
            *best = Some(candidate);
        }
        if is_complete {
            break;
        }
    }
    Ok(())
}

fn places(header: &Candidate, names: &[&str]) -> Result<Vec<usize>> {
    let row = header.record.number;
    let (mut places, mut missing) = (Vec::new(), Vec::new());
    for (name, found) in names.iter().zip(&header.found) {
        match *found {
            Found::At(place) => places.push(place),
            Found::Nowhere => missing.push(quoted(name)),
            Found::Twice(first, second) => bail!(
                Value,
                "row {row}: columns {} and {} are both named {name:?}; rename or remove one",
                first + 1,
                second + 1
            ),
        }
    }
    if !missing.is_empty() {
        bail!(
            Value,
            "no column is named {}; the nearest thing to a header is row {row}, with {}. Name the columns \
             as the circuit's inputs, and separate them by commas, semicolons or tabs",
            listed(missing),
            listed(header.record.cells().map(quoted))
        );
    }
    Ok(places)
}
