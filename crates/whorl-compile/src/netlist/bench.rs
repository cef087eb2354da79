//! The ISCAS bench format.

use super::graph::{Gate, NamedGraph, Net, Register};
use super::{Error, lines, quoted};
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
    let graph = &mut named.graph;
    match (kind, operands) {
        ("AND", [_, ..]) | ("BUF" | "BUFF", [_]) => graph.drive(output, Gate::And, operands, line),
        ("NAND", [_, ..]) | ("NOT" | "INV", [_]) => graph.drive(!output, Gate::And, operands, line),
        ("OR", [_, ..]) => graph.drive(output, Gate::Or, operands, line),
        ("NOR", [_, ..]) => graph.drive(!output, Gate::Or, operands, line),
        ("XOR", [_, ..]) => graph.drive(output, Gate::Xor, operands, line),
        ("XNOR" | "NXOR", [_, ..]) => graph.drive(!output, Gate::Xor, operands, line),
        ("VDD" | "GND", []) => graph.tie(output, kind == "VDD", line),
        ("DFF", &[next]) => graph.register(Register {
            state: output,
            next,
            initial: false,
            clock: None,
            line,
        }),
        _ => {
            let (kind, count) = (quoted(kind), operands.len());
            let known =
                "AND, NAND, OR, NOR, XOR and XNOR take one or more, and NOT, BUF and DFF take one";
            return Err(Error::at(
                line,
                format!("there is no gate {kind} with {count} operands; {known}"),
            ));
        }
    }
    graph.gates += usize::from(kind != "DFF");
    Ok(())
}
