//! A bare list of whole numbers, with no header.

use std::io::Read;

use whorl_program::message::quoted;

use super::number::{self, DecimalMark, Holds, MarkInUse, Reading};
use super::records::{decode, text_of, unreadable};
use super::rows::RowNumbers;
use crate::error::{Result, bail};
use crate::value::Value;

/// The numbers, and a warning for each kind of line that may have been meant otherwise.
pub(super) fn read_list(
    bytes: &[u8],
    decimal: Option<DecimalMark>,
) -> Result<(Vec<Value>, Vec<String>)> {
    let mut utf8 = Vec::new();
    text_of(bytes)?.read_to_end(&mut utf8).map_err(unreadable)?;
    let text = decode(&utf8).replace("\r\n", "\n");
    let mut list = List {
        decimal,
        values: Vec::new(),
        split_numbers: RowNumbers::default(),
    };
    let mut blank_lines = RowNumbers::default();
    let mut is_column = true;
    for (number, line) in (1..).zip(text.trim_end().split(['\r', '\n'])) {
        let before = list.values.len();
        if line.trim().is_empty() {
            blank_lines.push(number);
            continue;
        }
        list.push_line(line, number)
            .map_err(|error| error.at(format_args!("line {number}")))?;
        is_column &= list.values.len() == before + 1;
    }
    let mut warnings = Vec::new();
    if let Some(lines) = list.split_numbers.named("line") {
        warnings.push(format!(
            "{lines}: a comma or a space before three digits was taken to part two values; if it groups \
             thousands, remove it"
        ));
    }
    if let Some(lines) = blank_lines.named("line")
        && (is_column || !warnings.is_empty())
        && !list.values.is_empty()
    {
        warnings.push(format!(
            "{lines}: blank and skipped, so later values move up; write 0 if a value is missing"
        ));
    }
    Ok((list.values, warnings))
}

struct List {
    decimal: Option<DecimalMark>,
    values: Vec<Value>,
    /// Lines such as `1,200`, which were read as several values and may be one.
    split_numbers: RowNumbers,
}

impl List {
    fn push_line(&mut self, line: &str, number: u64) -> Result<()> {
        let line = line.trim();
        let unquoted = line.strip_prefix('"').and_then(|l| l.strip_suffix('"'));
        if let Some(cell) = unquoted.filter(|cell| !cell.contains('"')) {
            return self.push(cell);
        }
        let mut parts = line.split([',', ' ']).skip(1).peekable();
        if parts.peek().is_some() && is_one_number(line) {
            if self.decimal.is_some() {
                return self.push(line);
            }
            if parts.any(|part| part.starts_with('0')) {
                bail!(
                    Value,
                    "{} may be one number or several; remove what groups its digits, or put it in quotes",
                    quoted(line)
                );
            }
            self.split_numbers.push(number);
        }
        for cell in line.split([',', ';']) {
            // Skipping an empty cell would shift every later value.
            if cell.trim().is_empty() {
                self.push("")?;
            }
            for word in cell.split([' ', '\t']).filter(|word| !word.is_empty()) {
                self.push(word.trim_matches('"'))?;
            }
        }
        Ok(())
    }

    fn push(&mut self, cell: &str) -> Result<()> {
        // A bare number may have `_` wherever it likes, as on the command line.
        let plain = cell.replace('_', "");
        let mark = self.decimal.map_or(MarkInUse::Unknown, MarkInUse::Given);
        let literal = number::literal(&plain, Holds::Whole, mark, None)?;
        self.values.push(literal.parse()?);
        Ok(())
    }
}

/// Whether the whole line reads as a number with its digits grouped, as `1,200` and `1 200` do.
fn is_one_number(line: &str) -> bool {
    matches!(
        number::read(line),
        Ok(Reading::Plain(_) | Reading::Either { .. } | Reading::Only(DecimalMark::Point, _))
    )
}
