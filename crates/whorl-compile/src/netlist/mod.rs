//! Readers for netlist formats.

mod aiger;
mod bench;
mod blif;
mod bristol;
mod graph;
mod json;
mod yosys;

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::circuit::Circuit;

/// The largest netlist file, in bytes.
pub const MAX_BYTES: usize = 1 << 30;

/// The most input bits, and the most output bits, of a netlist.
pub const MAX_PORT_BITS: usize = 1 << 22;

/// How to read a netlist.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The module or model to run, where the file holds several.
    pub top: Option<String>,
}

/// Why a netlist cannot be read: the file, the line where there is one, the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}, line {line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

impl Error {
    fn new(message: impl Into<String>) -> Self {
        Self {
            file: String::new(),
            line: None,
            message: message.into(),
        }
    }

    /// Lines count from 1; 0 stands for none.
    fn at(line: u32, message: impl Into<String>) -> Self {
        Self {
            line: (line > 0).then_some(line as usize),
            ..Self::new(message)
        }
    }

    fn in_file(self, path: &Path) -> Self {
        Self {
            file: path.display().to_string(),
            ..self
        }
    }
}

/// Reads the netlist in a file, telling its format from its content.
pub fn read(path: &Path, options: &Options) -> Result<Circuit, Error> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::new(error.to_string()).in_file(path))?;
    parse(path, &bytes, options)
}

/// Reads a netlist that is already in memory. `path` names it in errors, and Verilog includes are
/// looked for beside it.
pub fn parse(path: &Path, bytes: &[u8], options: &Options) -> Result<Circuit, Error> {
    parse_any(path, bytes, options.top.as_deref()).map_err(|error| error.in_file(path))
}

fn parse_any(path: &Path, bytes: &[u8], top: Option<&str>) -> Result<Circuit, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::new(
            "the file is larger than 1 GiB, the limit for a netlist; split the circuit",
        ));
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(Error::new("the file is UTF-16 text; save it as UTF-8"));
    }
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if bytes.contains(&b'\r') && !bytes.contains(&b'\n') {
        let bytes: Vec<u8> = bytes
            .iter()
            .map(|&byte| if byte == b'\r' { b'\n' } else { byte })
            .collect();
        if !bytes.starts_with(b"aig") {
            return parse_any(path, &bytes, top);
        }
    }
    let flat = |format: &str| match top {
        Some(top) => Err(Error::new(format!(
            "{format} has no modules, so {} cannot be the top; drop --top",
            quoted(top)
        ))),
        None => Ok(()),
    };
    if let [b'a', b'a' | b'i', b'g', b' ' | b'\t', rest @ ..] = bytes.trim_ascii_start()
        && rest
            .trim_ascii_start()
            .first()
            .is_some_and(u8::is_ascii_digit)
    {
        return flat("AIGER").and_then(|()| aiger::parse(bytes));
    }
    let text = decode(bytes);
    let Some((line, first)) = lines(&text).next() else {
        return Err(Error::new("the file is empty; give a netlist"));
    };
    let opens_with = |openings: &[&str]| openings.iter().any(|opening| first.starts_with(opening));
    let has_module = || {
        text.split(|c: char| !c.is_ascii_alphanumeric())
            .any(|word| word == "module")
    };
    if first.starts_with('.') {
        blif::parse(&text, top)
    } else if first.starts_with('{') {
        json::parse(&text, top)
    } else if first
        .split_ascii_whitespace()
        .all(|word| word.bytes().all(|byte| byte.is_ascii_digit()))
    {
        flat("Bristol").and_then(|()| bristol::parse(&text))
    } else if opens_with(&["module", "//", "/*", "(*", "`"]) && has_module() {
        yosys::read_verilog(path, bytes, top)
    } else if bench::opens(first) {
        flat("bench").and_then(|()| bench::parse(&text))
    } else if text.contains("endmodule") {
        yosys::read_verilog(path, bytes, top)
    } else {
        let formats = "Bristol, BLIF, ISCAS bench, AIGER, Verilog or Yosys JSON";
        Err(Error::at(
            line,
            format!("this is not the start of a netlist; give {formats}"),
        ))
    }
}

/// UTF-8 where it is valid and Latin-1 elsewhere, so that distinct names stay distinct.
fn decode(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(
        |_| bytes.iter().map(|&byte| char::from(byte)).collect(),
        Cow::Borrowed,
    )
}

/// The lines that say something, trimmed and without `#` comments, each with its number.
fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> + Clone {
    let bare = text.lines().map(|line| {
        line.split_once('#')
            .map_or(line, |(code, _)| code)
            .trim_ascii()
    });
    (1..).zip(bare).filter(|(_, line)| !line.is_empty())
}

/// Text from the file, made short and safe to print.
fn quoted(text: &str) -> String {
    let shown: String = text
        .chars()
        .take(80)
        .map(|c| if c.is_control() { '?' } else { c })
        .collect();
    format!(
        "`{shown}{}`",
        if text.chars().nth(80).is_some() {
            "..."
        } else {
            ""
        }
    )
}

/// Some of `names`, for a message that offers a choice.
fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let shown = names.into_iter().take(11).enumerate();
    shown
        .map(|(index, name)| {
            if index < 10 {
                quoted(name)
            } else {
                "...".into()
            }
        })
        .collect::<Vec<_>>()
        .join(", ")
}

fn number(line: u32, word: &str) -> Result<usize, Error> {
    match word.parse() {
        Ok(number) => Ok(number),
        Err(_) if word.bytes().all(|byte| byte.is_ascii_digit()) => Err(Error::at(
            line,
            format!("the number {} is too large for any circuit", quoted(word)),
        )),
        Err(_) => Err(Error::at(
            line,
            format!("expected a number, found {}", quoted(word)),
        )),
    }
}

/// Refuses a header's figure before anything is allocated for it.
fn at_most(line: u32, claimed: usize, limit: usize, what: &str) -> Result<usize, Error> {
    if claimed > limit {
        return Err(Error::at(
            line,
            format!(
                "the header claims {claimed} {what}, and the limit is {limit}; check the header"
            ),
        ));
    }
    Ok(claimed)
}
