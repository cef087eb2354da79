//! From a file's bytes to rows of cells.
//!
//! The `csv` crate finds the cells. It passes over blank lines and forgives an open quote, so each row's own
//! text is kept and looked at too.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, ErrorKind, Result, bail};

pub(super) const MAX_ROW_BYTES: usize = 16 << 20;
/// The separator of a file with one column: a control character that no text holds.
const NO_SEPARATOR: u8 = 0x1f;
const BLANKS: [char; 2] = [' ', '\t'];

pub(super) type Bytes = Box<dyn Read + Send>;

/// A file's text without its byte-order mark. UTF-16 becomes UTF-8, and all else is left for [`decode`].
pub(super) fn text_of<R: Read>(source: R) -> Result<impl Read> {
    let mut source = BufReader::new(source);
    let unmarked = match source.fill_buf().map_err(unreadable)? {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            bail!(Value, "it is UTF-32; save it as UTF-8")
        }
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => bail!(
            Value,
            "it is a workbook or an archive, not CSV; save the sheet as CSV"
        ),
        [0x1f, 0x8b, ..] => bail!(Value, "it is compressed; unpack it first"),
        [0x89, b'w', b'h', b'o', b'r', b'l', ..] => {
            bail!(Value, "it is a key or a ciphertext, not CSV")
        }
        // Without a mark, UTF-16 shows by the zero half of its digits and separators.
        start if is_often_zero(start.iter().step_by(2)) => Some(UTF_16BE),
        start if is_often_zero(start.iter().skip(1).step_by(2)) => Some(UTF_16LE),
        _ => None,
    };
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(unmarked)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source))
}

fn is_often_zero<'a>(bytes: impl ExactSizeIterator<Item = &'a u8>) -> bool {
    let half = bytes.len() / 2;
    bytes.filter(|&&byte| byte == 0).count() > half
}

/// UTF-8 or, where it is not that, Windows-1252.
pub(super) fn decode(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(bytes).0.into(),
    }
}

pub(super) fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Io, format_args!("it cannot be read: {error}"))
}

/// One row of a file. A blank line has one empty cell.
pub(super) struct Record {
    /// As a spreadsheet numbers it, from 1.
    pub number: u64,
    cells: Vec<String>,
    pub starts_with_quote: bool,
}

impl Record {
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// A cell as it is written; empty past the row's end.
    pub fn verbatim(&self, place: usize) -> &str {
        self.cells.get(place).map_or("", String::as_str)
    }

    /// A cell without the white space around it.
    pub fn cell(&self, place: usize) -> &str {
        let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}');
        self.verbatim(place).trim_matches(is_blank)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|place| self.cell(place))
    }

    pub fn filled_cells(&self) -> impl Iterator<Item = &str> {
        self.cells().filter(|cell| !cell.is_empty())
    }
}

/// Keeps what the tokeniser has read and no row has claimed yet.
struct Recorder {
    text: Bytes,
    kept: Vec<u8>,
    /// How much of `kept` belongs to earlier rows.
    claimed: usize,
}

impl Recorder {
    fn unclaimed(&self) -> &[u8] {
        &self.kept[self.claimed..]
    }
}

impl Read for Recorder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.kept.drain(..self.claimed);
        self.claimed = 0;
        if self.kept.len() > MAX_ROW_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let count = self.text.read(buffer)?;
        self.kept.extend(&buffer[..count]);
        Ok(count)
    }
}

pub(super) struct Records {
    reader: csv::Reader<Recorder>,
    separator: u8,
    /// The number of the last row that was given.
    given: u64,
    /// The next row that is not a blank line.
    ahead: Option<Record>,
    after_carriage_return: bool,
}

impl Records {
    pub fn new(source: Bytes, separator: Option<u8>) -> Result<Self> {
        let separator = separator.unwrap_or(NO_SEPARATOR);
        let recorder = Recorder {
            // With one more line ending, any quote that is left open holds a line break.
            text: Box::new(text_of(source)?.chain(&b"\n"[..])),
            kept: Vec::new(),
            claimed: 0,
        };
        Ok(Self {
            reader: tokeniser(separator).from_reader(recorder),
            separator,
            given: 0,
            ahead: None,
            after_carriage_return: false,
        })
    }

    /// The next row. Blank lines at the end of the file are not given.
    pub fn next(&mut self) -> Result<Option<Record>> {
        if self.ahead.is_none() {
            self.ahead = self.read()?;
        }
        let Some(ahead) = &self.ahead else {
            return Ok(None);
        };
        self.given += 1;
        if ahead.number == self.given {
            return Ok(self.ahead.take());
        }
        Ok(Some(Record {
            number: self.given,
            cells: vec![String::new()],
            starts_with_quote: false,
        }))
    }

    fn read(&mut self) -> Result<Option<Record>> {
        let start = self.reader.position().byte();
        let mut fields = csv::ByteRecord::new();
        match self.reader.read_byte_record(&mut fields) {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(_) if self.reader.get_ref().unclaimed().len() > MAX_ROW_BYTES => bail!(
                Limit,
                "row {} is longer than {} MiB, or a quote in it is left open",
                self.given + 1,
                MAX_ROW_BYTES >> 20
            ),
            Err(error) => return Err(unreadable(error)),
        }
        let length = (self.reader.position().byte() - start) as usize;
        let recorder = self.reader.get_mut();
        let lines = decode(&recorder.unclaimed()[..length]);
        recorder.claimed += length;

        let text = lines.trim_start_matches(['\r', '\n']);
        let blank_lines = self.count_blank_lines(&lines[..lines.len() - text.len()]);
        self.after_carriage_return = text.ends_with('\r');
        let mut record = Record {
            number: self.given + 1 + blank_lines,
            cells: fields.iter().map(decode).collect(),
            starts_with_quote: text.trim_start().starts_with('"'),
        };
        if record.cells.iter().any(|cell| has_padded_quote(cell)) {
            let text = self.without_padding(text) + "\n";
            let mut reader = tokeniser(self.separator).from_reader(text.as_bytes());
            reader.read_byte_record(&mut fields).map_err(unreadable)?;
            record.cells = fields.iter().map(decode).collect();
            check_quotes(&record, &fields, &text)?;
        } else {
            check_quotes(&record, &fields, text)?;
        }
        Ok(Some(record))
    }

    /// `endings` stand between the last row, which took the first byte of its own ending, and the next.
    fn count_blank_lines(&self, endings: &str) -> u64 {
        if endings.is_empty() {
            return 0;
        }
        let own = if self.after_carriage_return { "\r" } else { "" };
        // Python's csv module ends a line with CR CR LF on Windows, unless it is told not to.
        let endings = format!("{own}{endings}")
            .replace("\r\r\n", "\n")
            .replace("\r\n", "\n");
        (endings.len() - own.len()) as u64
    }

    /// Drops the blanks between a separator and a quote, as in `1, "2,5"`.
    fn without_padding(&self, text: &str) -> String {
        let separator = char::from(self.separator);
        let pieces = text.split_inclusive(separator).map(|piece| {
            let unpadded = piece.trim_start_matches(|c| c != separator && BLANKS.contains(&c));
            if unpadded.starts_with('"') {
                unpadded
            } else {
                piece
            }
        });
        pieces.collect()
    }
}

fn tokeniser(separator: u8) -> csv::ReaderBuilder {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .delimiter(separator)
        .has_headers(false)
        .flexible(true);
    builder
}

fn has_padded_quote(cell: &str) -> bool {
    cell.starts_with(BLANKS) && cell.trim_start_matches(BLANKS).starts_with('"')
}

/// A quote that is left open swallows the rows up to the next quote. So a cell that spans lines must stand
/// in the row's `text` between quotes of its own.
fn check_quotes(record: &Record, fields: &csv::ByteRecord, text: &str) -> Result<()> {
    if !fields.as_slice().iter().any(|byte| b"\r\n".contains(byte)) {
        return Ok(());
    }
    // Cells and rows are decoded apart, so only their ASCII is sure to agree.
    let ascii = |text: &str| text.replace(|c: char| !c.is_ascii(), "");
    let text = ascii(text);
    let mut rest = text.as_str();
    for (place, cell) in record.cells.iter().enumerate() {
        if !cell.contains(['\r', '\n']) {
            continue;
        }
        let escaped = ascii(cell).trim_end_matches(BLANKS).replace('"', "\"\"");
        match rest.split_once(&format!("\"{escaped}")) {
            Some((_, after)) if after.trim_start_matches(BLANKS).starts_with('"') => rest = after,
            _ => bail!(
                Value,
                "row {}, column {}: a quote is left open; close it, or remove it",
                record.number,
                place + 1
            ),
        }
    }
    Ok(())
}
