//! From a file's bytes to rows of cells: encodings, line endings and quotes.

use std::io::{self, BufRead, BufReader, Read};

use crate::error::{Error, ErrorKind, Result, bail};

pub(super) const MAX_ROW_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Encoding {
    /// UTF-8, or Windows-1252 in each cell that is not valid UTF-8.
    Bytes,
    Utf16 {
        big_endian: bool,
    },
}

/// A file's text as UTF-8 or single bytes, without its byte-order mark.
struct Text<'a> {
    source: BufReader<Box<dyn Read + Send + 'a>>,
    encoding: Encoding,
    /// Decoded bytes that are yet to be read, last first.
    pending: Vec<u8>,
}

impl<'a> Text<'a> {
    fn new(source: Box<dyn Read + Send + 'a>) -> Result<Self> {
        let mut source = BufReader::with_capacity(1 << 16, source);
        let (encoding, mark) = match source.fill_buf().map_err(unreadable)? {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                bail!(Value, "it is UTF-32; save it as UTF-8")
            }
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                bail!(
                    Value,
                    "it is a workbook or an archive, not CSV; save the sheet as CSV"
                )
            }
            [0x1f, 0x8b, ..] => bail!(Value, "it is compressed; unpack it first"),
            [0x89, b'w', b'h', b'o', b'r', b'l', ..] => {
                bail!(Value, "it is a key or a ciphertext, not CSV")
            }
            [0xef, 0xbb, 0xbf, ..] => (Encoding::Bytes, 3),
            [0xff, 0xfe, ..] => (Encoding::Utf16 { big_endian: false }, 2),
            [0xfe, 0xff, ..] => (Encoding::Utf16 { big_endian: true }, 2),
            start => {
                // Without a mark, UTF-16 shows by the zero half of its digits and separators.
                let start = &start[..start.len().min(4096)];
                let zeros = |from| {
                    start
                        .iter()
                        .skip(from)
                        .step_by(2)
                        .filter(|&&byte| byte == 0)
                        .count()
                };
                let (even, odd) = (zeros(0), zeros(1));
                let wide = even.max(odd) > start.len() / 4;
                (
                    if wide {
                        Encoding::Utf16 {
                            big_endian: even > odd,
                        }
                    } else {
                        Encoding::Bytes
                    },
                    0,
                )
            }
        };
        source.consume(mark);
        Ok(Self {
            source,
            encoding,
            pending: Vec::new(),
        })
    }

    fn raw(&mut self) -> Result<Option<u8>> {
        let byte = self.source.fill_buf().map_err(unreadable)?.first().copied();
        self.source.consume(byte.is_some().into());
        Ok(byte)
    }

    fn unit(&mut self, big_endian: bool) -> Result<Option<u16>> {
        let Some(first) = self.raw()? else {
            return Ok(None);
        };
        let Some(second) = self.raw()? else {
            bail!(Value, "its UTF-16 text is cut short; save it again")
        };
        Ok(Some(u16::from_be_bytes(if big_endian {
            [first, second]
        } else {
            [second, first]
        })))
    }

    fn next(&mut self) -> Result<Option<u8>> {
        if let Some(byte) = self.pending.pop() {
            return Ok(Some(byte));
        }
        let Encoding::Utf16 { big_endian } = self.encoding else {
            return self.raw();
        };
        let Some(first) = self.unit(big_endian)? else {
            return Ok(None);
        };
        let second = if (0xd800..0xdc00).contains(&first) {
            self.unit(big_endian)?
        } else {
            None
        };
        let Some(Ok(letter)) = char::decode_utf16([first].into_iter().chain(second)).next() else {
            bail!(Value, "its UTF-16 text is malformed; save it again")
        };
        self.pending
            .extend(letter.encode_utf8(&mut [0; 4]).bytes().rev());
        Ok(self.pending.pop())
    }

    fn skip(&mut self, wanted: u8) -> Result<bool> {
        let byte = self.next()?;
        self.pending.extend(byte.filter(|&byte| byte != wanted));
        Ok(byte == Some(wanted))
    }
}

fn unreadable(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format_args!("it cannot be read: {error}"))
}

fn decode(bytes: &[u8]) -> String {
    const WINDOWS_0X80: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
    let windows = |&byte: &u8| match byte {
        0x80..0xa0 => WINDOWS_0X80
            .chars()
            .nth(usize::from(byte - 0x80))
            .unwrap_or('?'),
        _ => char::from(byte),
    };
    let text =
        str::from_utf8(bytes).map_or_else(|_| bytes.iter().map(windows).collect(), str::to_owned);
    text.trim_matches(|letter: char| {
        letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}')
    })
    .into()
}

/// One row of a file, its cells trimmed.
pub(super) struct Record {
    /// As a spreadsheet numbers it, from 1.
    pub number: u64,
    pub cells: Vec<String>,
    pub has_quotes: bool,
}

pub(super) struct Records<'a> {
    text: Text<'a>,
    separator: Option<u8>,
    count: u64,
}

impl<'a> Records<'a> {
    pub fn new(source: Box<dyn Read + Send + 'a>, separator: Option<u8>) -> Result<Self> {
        Ok(Self {
            text: Text::new(source)?,
            separator,
            count: 0,
        })
    }

    pub fn next(&mut self) -> Result<Option<Record>> {
        self.count += 1;
        let mut record = Record {
            number: self.count,
            cells: Vec::new(),
            has_quotes: false,
        };
        let (mut cell, mut length) = (Vec::new(), 0);
        let (mut at_start, mut in_quotes, mut spans_lines) = (true, false, false);
        // A quote that opens a cell and is not its own closes on a later row, and swallows those between.
        let open_quote = |record: &Record| {
            let (row, column) = (record.number, record.cells.len() + 1);
            let cure = "close it, or remove it";
            Error::new(
                ErrorKind::Value,
                format_args!("row {row}, column {column}: a quote is left open; {cure}"),
            )
        };
        loop {
            length += 1;
            match self.text.next()? {
                None if in_quotes => return Err(open_quote(&record)),
                None if length == 1 => return Ok(None),
                None => break,
                _ if length > MAX_ROW_BYTES && in_quotes => return Err(open_quote(&record)),
                _ if length > MAX_ROW_BYTES => {
                    bail!(
                        Limit,
                        "row {} is longer than {} MiB",
                        record.number,
                        MAX_ROW_BYTES >> 20
                    )
                }
                Some(b'"') if in_quotes => match self.text.skip(b'"')? {
                    true => cell.push(b'"'),
                    false => in_quotes = false,
                },
                Some(byte) if in_quotes => {
                    spans_lines |= matches!(byte, b'\r' | b'\n');
                    cell.push(byte);
                }
                Some(b'\n') => break,
                Some(b'\r') => {
                    self.text.skip(b'\n')?;
                    break;
                }
                byte if byte == self.separator => {
                    record.cells.push(decode(&cell));
                    cell.clear();
                    (at_start, spans_lines) = (true, false);
                }
                Some(b'"') if at_start => {
                    (at_start, in_quotes, record.has_quotes) = (false, true, true)
                }
                Some(byte @ (b' ' | b'\t')) => cell.push(byte),
                Some(_) if spans_lines => return Err(open_quote(&record)),
                Some(byte) => {
                    at_start = false;
                    cell.push(byte);
                }
            }
        }
        record.cells.push(decode(&cell));
        Ok(Some(record))
    }
}
