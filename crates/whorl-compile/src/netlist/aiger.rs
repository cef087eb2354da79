//! AIGER 1.9, ASCII and binary (Biere, Heljanko and Wieringa), without its model-checking sections.

use super::graph::{Gate, Graph, Net, Register, Side};
use super::text::{at_most, decode, number, quoted};
use super::{Error, MAX_PORT_BITS};
use crate::circuit::{Circuit, MAX_NODES};
use whorl_program::port::Port;

/// Whether a file with this first line is meant to be AIGER.
pub fn opens(line: &str) -> bool {
    let mut words = line.split_ascii_whitespace();
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    matches!(words.next(), Some("aag" | "aig")) && words.next().is_some_and(is_number)
}

/// `text` is `bytes` decoded, which suits only the ASCII form.
pub fn parse(bytes: &[u8], text: &str, warnings: &mut Vec<Error>) -> Result<Circuit, Error> {
    let binary = text.trim_ascii_start().starts_with("aig");
    let bytes = if binary { bytes } else { text.as_bytes() };
    let mut from = Cursor {
        rest: bytes,
        binary,
        line: 0,
        variables: 0,
    };
    let header = from.line().unwrap_or_default();
    let first = from.line;
    let counts = header
        .split_ascii_whitespace()
        .skip(1)
        .map(|word| number(first, word));
    let counts = counts.collect::<Result<Vec<_>, _>>()?;
    let [
        variables,
        inputs,
        latches,
        outputs,
        ands,
        ref properties @ ..,
    ] = counts[..]
    else {
        return Err(Error::at(
            first,
            "an AIGER header has five numbers: M I L O A",
        ));
    };
    if properties.iter().any(|&count| count > 0) {
        return Err(Error::at(
            first,
            "bad states, constraints, justice and fairness are not run; make them outputs",
        ));
    }
    at_most(first, ands, MAX_NODES, "gates")?;
    at_most(
        first,
        inputs.max(outputs).max(latches),
        MAX_PORT_BITS,
        "inputs, outputs or latches",
    )?;
    if latches + outputs + ands > bytes.len() {
        let message = format!(
            "the header claims {ands} gates, {latches} latches and {outputs} outputs, but the file is too short; it is truncated or its header is wrong"
        );
        return Err(Error::at(first, message));
    }
    from.variables = at_most(
        first,
        variables,
        inputs + bytes.len() + (1 << 20),
        "variables for a file of this size",
    )?;
    if variables < inputs + latches + ands {
        return Err(Error::at(
            first,
            format!(
                "the header's {variables} variables are fewer than its inputs, latches and gates"
            ),
        ));
    }

    let mut graph = Graph::with_nets(variables + 1);
    graph.tie(Net::new(0), false, first);
    let mut input_nets = Vec::new();
    for variable in 1..=inputs {
        let literals = if binary {
            vec![2 * variable]
        } else {
            from.literals("an input", 1, 1)?
        };
        input_nets.push((from.defined(literals[0])?, from.line));
    }
    for variable in (inputs + 1..).take(latches) {
        let literals = match binary {
            true => [vec![2 * variable], from.literals("a latch", 1, 2)?].concat(),
            false => from.literals("a latch", 2, 3)?,
        };
        let initial = literals.get(2).copied().unwrap_or(0);
        if initial > 1 && initial != literals[0] {
            return Err(Error::at(
                from.line,
                format!("a latch starts at 0, 1 or its own literal, not at {initial}"),
            ));
        }
        graph.register(Register {
            initial: initial == 1,
            ..Register::new(from.defined(literals[0])?, net(literals[1]), from.line)
        });
    }
    let mut output_nets = Vec::new();
    for _ in 0..outputs {
        let literals = from.literals("an output", 1, 1)?;
        output_nets.push((net(literals[0]), from.line));
    }
    for variable in (inputs + latches + 1..).take(ands) {
        if binary {
            let left = from.step_down(2 * variable)?;
            let right = from.step_down(left)?;
            graph.drive(Net::new(variable), Gate::And, &[net(left), net(right)], 0);
        } else {
            let literals = from.literals("an AND gate", 3, 3)?;
            graph.drive(
                from.defined(literals[0])?,
                Gate::And,
                &[net(literals[1]), net(literals[2])],
                from.line,
            );
        }
    }
    graph.gates = ands;
    if !binary && from.rest.is_empty() && text.ends_with(|c: char| c.is_ascii_digit()) {
        let message = "the last line has no end, so its number may be cut short; check that the file is whole";
        warnings.push(Error::at(from.line, message));
    }

    let unnamed = |prefix: char, count: usize| {
        (0..count)
            .map(|index| format!("{prefix}{index}"))
            .collect::<Vec<_>>()
    };
    let mut names = [
        unnamed('i', inputs),
        unnamed('l', latches),
        unnamed('o', outputs),
    ];
    while let Some(symbol) = from.line().filter(|line| !opens_comment(line)) {
        let slot = symbol.split_once([' ', '\t']).and_then(|(key, name)| {
            let (kind, index) = key.split_at_checked(1)?;
            Some((
                names["ilo".find(kind)?].get_mut(index.parse::<usize>().ok()?)?,
                name,
            ))
        });
        let Some((slot, name)) = slot else {
            let message = format!(
                "expected a symbol such as `i0 name` after the header's {ands} gates, found {}",
                quoted(&symbol)
            );
            return Err(Error::at(if binary { 0 } else { from.line }, message));
        };
        *slot = name.trim_ascii().to_owned();
    }
    let inputs = Side {
        ports: Port::group(&names[0]),
        nets: input_nets,
    };
    let outputs = Side {
        ports: Port::group(&names[2]),
        nets: output_nets,
    };
    graph.finish(inputs, outputs, &|variable| {
        Some((2 * variable).to_string())
    })
}

/// The comment starts with `c`, where a constraint's symbol starts with `c` and a number.
fn opens_comment(line: &str) -> bool {
    let rest = line.strip_prefix('c');
    rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn net(literal: usize) -> Net {
    Net::new(literal / 2).inverted_if(literal % 2 == 1)
}

struct Cursor<'a> {
    rest: &'a [u8],
    binary: bool,
    line: u32,
    variables: usize,
}

impl Cursor<'_> {
    /// The next line that is not blank.
    fn line(&mut self) -> Option<String> {
        while !self.rest.is_empty() {
            let rest = self.rest;
            let is_lone_return = |at: usize| rest[at] == b'\r' && rest.get(at + 1) != Some(&b'\n');
            let ends_line = |&at: &usize| rest[at] == b'\n' || !self.binary && is_lone_return(at);
            let end = (0..rest.len())
                .find(ends_line)
                .map_or(rest.len(), |at| at + 1);
            let line = self.rest.split_off(..end)?.trim_ascii();
            self.line += 1;
            if !line.is_empty() {
                return Some(decode(line).into_owned());
            }
        }
        None
    }

    fn literals(&mut self, what: &str, fewest: usize, most: usize) -> Result<Vec<usize>, Error> {
        let ended = || {
            Error::new(format!(
                "the file ends where the header promises {what}; it is truncated"
            ))
        };
        let text = self.line().ok_or_else(ended)?;
        let literals = text
            .split_ascii_whitespace()
            .map(|word| number(self.line, word));
        let literals = literals.collect::<Result<Vec<_>, _>>()?;
        if !(fewest..=most).contains(&literals.len()) {
            return Err(Error::at(
                self.line,
                format!("expected {what}, found {}", quoted(&text)),
            ));
        }
        if let Some(literal) = literals
            .iter()
            .find(|&&literal| literal / 2 > self.variables)
        {
            let message = format!(
                "literal {literal} is past the header's {} variables",
                self.variables
            );
            return Err(Error::at(self.line, message));
        }
        Ok(literals)
    }

    fn defined(&self, literal: usize) -> Result<Net, Error> {
        if literal < 2 || literal % 2 == 1 {
            return Err(Error::at(
                self.line,
                format!("literal {literal} cannot be defined; use an even one from 2 on"),
            ));
        }
        Ok(net(literal))
    }

    /// `literal` less the next binary delta.
    fn step_down(&mut self, literal: usize) -> Result<usize, Error> {
        let mut delta = 0u64;
        for shift in (0..35).step_by(7) {
            let ended = || Error::new("the file ends inside its binary gates; it is truncated");
            let byte = *self.rest.split_off_first().ok_or_else(ended)?;
            delta |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                match (literal as u64).checked_sub(delta) {
                    Some(lower) => return Ok(lower as usize),
                    None => break,
                }
            }
        }
        Err(Error::new(format!(
            "the binary gate at literal {literal} is damaged; copy the file again, in binary mode"
        )))
    }
}
