//! Bristol Fashion, with its MAND extension, and the older Bristol format.

use super::graph::{Gate, Graph, Net, Side};
use super::text::{at_most, lines, number, quoted};
use super::{Error, MAX_PORT_BITS};
use crate::circuit::{Circuit, MAX_NODES};
use whorl_program::port::{Port, Type};

pub fn parse(text: &str) -> Result<Circuit, Error> {
    let mut lines = lines(text).peekable();
    let (first, counts) = header_line(lines.next())?;
    let [gates, wires] = counts[..] else {
        return Err(Error::at(
            first,
            "a Bristol file starts with two numbers: its gates and its wires",
        ));
    };
    at_most(first, gates, MAX_NODES, "gates")?;
    at_most(first, wires, MAX_NODES + MAX_PORT_BITS, "wires")?;
    let second = header_line(lines.next())?;
    // Gate lines end in a name, so a third line of numbers tells the dialects apart.
    let third = lines.next_if(|(_, line)| line.ends_with(|c: char| c.is_ascii_digit()));
    let (input_widths, output_widths) = match (second, third) {
        (second, Some(_)) => (counted(second)?, counted(header_line(third)?)?),
        ((line, widths), None) if widths.len() == 3 => {
            ((line, widths[..2].to_vec()), (line, widths[2..].to_vec()))
        }
        ((line, _), None) => {
            let message = "the header lacks its line of output widths";
            return Err(Error::at(line, message));
        }
    };
    let inputs = side("in", input_widths, wires, |_| 0)?;
    let outputs = side("out", output_widths, wires, |bits| wires - bits)?;
    let found = lines.clone().count();
    if found != gates {
        let message = format!(
            "the header claims {gates} gates, but {found} follow; the file is truncated or its header is wrong"
        );
        return Err(Error::at(first, message));
    }
    at_most(
        first,
        wires,
        inputs.nets.len() + text.len() + (1 << 20),
        "wires for a file of this size",
    )?;
    let mut graph = Graph::with_nets(wires);
    let mut numbers = Vec::new();
    for (line, statement) in lines {
        let mut words = statement.split_ascii_whitespace();
        let kind = words.next_back().unwrap_or_default();
        numbers.clear();
        for word in words {
            numbers.push(number(line, word)?);
        }
        add_gate(&mut graph, kind, &numbers, wires, line)?;
    }
    graph.finish(inputs, outputs, &|index| Some(index.to_string()))
}

/// A header line's number, and the numbers on it.
type Numbers = (u32, Vec<usize>);

fn header_line(line: Option<(u32, &str)>) -> Result<Numbers, Error> {
    let (line, text) =
        line.ok_or_else(|| Error::new("the file ends inside its Bristol header; it is truncated"))?;
    Ok((
        line,
        text.split_ascii_whitespace()
            .map(|word| number(line, word))
            .collect::<Result<_, _>>()?,
    ))
}

fn counted((line, numbers): Numbers) -> Result<Numbers, Error> {
    match &numbers[..] {
        [count, widths @ ..] if *count == widths.len() => Ok((line, widths.to_vec())),
        _ => Err(Error::at(
            line,
            "expected the number of values and then one width for each",
        )),
    }
}

fn side(
    prefix: &str,
    (line, widths): Numbers,
    wires: usize,
    start: impl Fn(usize) -> usize,
) -> Result<Side, Error> {
    let bits = widths
        .iter()
        .fold(0usize, |total, &width| total.saturating_add(width));
    if at_most(line, bits, MAX_PORT_BITS, &format!("{prefix}put bits"))? > wires {
        return Err(Error::at(
            line,
            format!("the header claims {bits} {prefix}put bits but only {wires} wires"),
        ));
    }
    let values = widths.iter().enumerate().filter(|&(_, &width)| width > 0);
    let ports = Port::consecutive(
        values.map(|(index, &width)| (format!("{prefix}{index}"), Type::unsigned(width as u32))),
    );
    Ok(Side {
        ports,
        nets: (start(bits)..)
            .take(bits)
            .map(|wire| (Net::new(wire), line))
            .collect(),
    })
}

fn add_gate(
    graph: &mut Graph,
    kind: &str,
    numbers: &[usize],
    wires: usize,
    line: u32,
) -> Result<(), Error> {
    let (operands, results) = match numbers {
        [operands, results, rest @ ..] if operands.checked_add(*results) == Some(rest.len()) => {
            rest.split_at(*operands)
        }
        _ => {
            return Err(Error::at(
                line,
                "expected two counts, that many input and output wires, and a gate's name",
            ));
        }
    };
    let net = |wire: usize| {
        let fault = || {
            Error::at(
                line,
                format!("wire {wire} does not exist; the header declares {wires} wires"),
            )
        };
        (wire < wires).then(|| Net::new(wire)).ok_or_else(fault)
    };
    match (kind, operands, results) {
        ("XOR", &[a, b], &[y]) => graph.drive(net(y)?, Gate::Xor, &[net(a)?, net(b)?], line),
        ("OR", &[a, b], &[y]) => graph.drive(net(y)?, Gate::Or, &[net(a)?, net(b)?], line),
        ("INV" | "NOT", &[a], &[y]) => graph.connect(net(y)?, !net(a)?, line),
        ("EQW", &[a], &[y]) => graph.connect(net(y)?, net(a)?, line),
        ("EQ", &[value @ (0 | 1)], &[y]) => graph.tie(net(y)?, value == 1, line),
        ("AND", _, [_]) | ("MAND", ..) if operands.len() == 2 * results.len() => {
            for (index, &y) in results.iter().enumerate() {
                graph.drive(
                    net(y)?,
                    Gate::And,
                    &[net(operands[index])?, net(operands[results.len() + index])?],
                    line,
                );
            }
        }
        _ => {
            let (kind, shape) = (
                quoted(kind),
                format!("{} inputs and {} outputs", operands.len(), results.len()),
            );
            let known = "XOR, AND and OR take two wires, INV and EQW one, EQ a 0 or a 1, and MAND two for each output";
            return Err(Error::at(
                line,
                format!("gate {kind} with these {shape} is unknown; {known}"),
            ));
        }
    }
    graph.gates += results.len();
    Ok(())
}
