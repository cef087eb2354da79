//! The ISCAS bench format, with the LUTs and constants that ABC writes in it.

use super::Error;
use super::covers::MAX_LUT_INPUTS;
use super::graph::{Gate, NamedGraph, Net, Register};
use super::text::{lines, quoted};
use crate::circuit::Circuit;

/// Whether a file with this first line is meant to be bench.
pub fn opens(line: &str) -> bool {
    let head = line.split('(').next().unwrap_or_default().trim_ascii();
    let is_port = ["INPUT", "OUTPUT"]
        .iter()
        .any(|word| head.eq_ignore_ascii_case(word));
    is_port || (head.contains('=') && line.ends_with(')'))
}

pub fn parse(text: &str) -> Result<Circuit, Error> {
    let mut named = NamedGraph::default();
    for (line, statement) in lines(text) {
        let malformed = || {
            let found = quoted(statement);
            Error::at(
                line,
                format!("expected `INPUT(a)`, `OUTPUT(y)` or `y = GATE(a, b)`, found {found}"),
            )
        };
        let (output, call) = statement
            .split_once('=')
            .map_or((None, statement), |(output, call)| {
                (Some(output.trim_ascii()), call)
            });
        let (kind, names) = match call.split_once('(') {
            Some((kind, rest)) => (
                kind,
                rest.strip_suffix(')').ok_or_else(malformed)?.trim_ascii(),
            ),
            None => (call, ""),
        };
        let kind = kind.trim_ascii().to_ascii_uppercase();
        let names: Vec<&str> = if names.is_empty() {
            vec![]
        } else {
            names.split(',').map(str::trim_ascii).collect()
        };
        if names
            .iter()
            .chain(&output)
            .any(|name| name.is_empty() || name.contains([' ', '\t']))
        {
            return Err(malformed());
        }
        match (output, &*kind, &names[..]) {
            (None, "INPUT", &[name]) => named.inputs.push((name, line)),
            (None, "OUTPUT", &[name]) => named.outputs.push((name, line)),
            (None, ..) => return Err(malformed()),
            (Some(output), ..) => {
                let operands: Vec<Net> = names.iter().map(|name| named.net(name)).collect();
                let output = named.net(output);
                add_gate(&mut named, output, &kind, &operands, line)?;
            }
        }
    }
    let (inputs, outputs) = named.sides();
    std::mem::take(&mut named.graph).finish(inputs, outputs, &|index| named.name(index))
}

fn add_gate(
    named: &mut NamedGraph,
    output: Net,
    kind: &str,
    operands: &[Net],
    line: u32,
) -> Result<(), Error> {
    let ground = named.net("gnd");
    let graph = &mut named.graph;
    match (kind, operands) {
        ("AND", [_, ..]) | ("BUF" | "BUFF", [_]) => graph.drive(output, Gate::And, operands, line),
        ("NAND", [_, ..]) | ("NOT" | "INV", [_]) => graph.drive(!output, Gate::And, operands, line),
        ("OR", [_, ..]) => graph.drive(output, Gate::Or, operands, line),
        ("NOR", [_, ..]) => graph.drive(!output, Gate::Or, operands, line),
        ("XOR", [_, ..]) => graph.drive(output, Gate::Xor, operands, line),
        ("XNOR" | "NXOR", [_, ..]) => graph.drive(!output, Gate::Xor, operands, line),
        ("VDD" | "GND", []) => graph.tie(output, kind == "VDD", line),
        ("DFF", &[next]) => graph.register(Register::new(output, next, line)),
        // ABC's flip-flop, whose reset, set, clock and enable it writes as `gnd`.
        ("DFFRSE", &[next, ref controls @ ..]) if controls == [ground; 4] => {
            graph.register(Register::new(output, next, line));
        }
        _ if kind.starts_with("LUT") => {
            let rows = lut_rows(&kind["LUT".len()..], operands.len(), line)?;
            let gate = graph.lookup_table(rows);
            graph.drive(output, gate, operands, line);
        }
        _ => {
            let kind = quoted(kind);
            let count = operands.len();
            let known =
                "AND, NAND, OR, NOR, XOR and XNOR take one or more, and NOT, BUF and DFF take one";
            return Err(Error::at(
                line,
                format!("there is no gate {kind} with {count} operands; {known}"),
            ));
        }
    }
    graph.gates += usize::from(!kind.starts_with("DFF"));
    Ok(())
}

/// The rows of a truth table such as `0X8`, whose lowest bit is the first row.
fn lut_rows(table: &str, inputs: usize, line: u32) -> Result<Vec<bool>, Error> {
    let malformed = || {
        let message = format!(
            "expected `LUT 0x... (a, b, ...)` with at most {MAX_LUT_INPUTS} operands, and a table \
             with one bit for each of their values"
        );
        Error::at(line, message)
    };
    let digits = table.trim_ascii().strip_prefix("0X").unwrap_or_default();
    if digits.is_empty() || inputs > MAX_LUT_INPUTS {
        return Err(malformed());
    }
    let mut rows = Vec::new();
    for digit in digits.chars().rev() {
        let digit = digit.to_digit(16).ok_or_else(malformed)?;
        rows.extend((0..4).map(|bit| digit >> bit & 1 == 1));
    }
    // ABC repeats a table that is shorter than a digit.
    if rows.iter().skip(4.max(1 << inputs)).any(|&row| row) {
        return Err(malformed());
    }
    rows.resize(1 << inputs, false);
    Ok(rows)
}
