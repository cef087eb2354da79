//! The Berkeley Logic Interchange Format: covers, latches and subcircuits.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Gate, Graph, NamedGraph, Net, Register, too_large};
use super::{Error, lines, listed, quoted};
use crate::circuit::{Circuit, MAX_NODES};

/// Timing and annotations, which do not change what a model computes.
const IGNORED: &str = ".area .delay .wire_load_slope .wire .input_arrival .default_input_arrival \
    .output_required .default_output_required .input_drive .default_input_drive .output_load \
    .default_output_load .max_input_load .default_max_input_load .and_gate_delay .cycle .clock_event \
    .latch_order .code .attr .param .cname .attrib";

#[derive(Default)]
struct Model<'a> {
    name: &'a str,
    named: NamedGraph<'a>,
    instances: Vec<Instance<'a>>,
    /// Clocks that come from outside without being inputs.
    clocks: FxHashSet<&'a str>,
    black_box: bool,
}

struct Instance<'a> {
    model: &'a str,
    pins: Vec<(&'a str, Net)>,
    line: u32,
}

/// A statement's words and the line where it starts.
type Statement<'a> = (u32, Vec<&'a str>);

pub fn parse(text: &str, top: Option<&str>) -> Result<Circuit, Error> {
    let mut models = read_models(text)?;
    let index: FxHashMap<&str, usize> = models
        .iter()
        .enumerate()
        .map(|(at, model)| (model.name, at))
        .collect();
    let top = top.map_or(Ok(0), |top| {
        index.get(top).copied().ok_or_else(|| {
            let known = listed(models.iter().map(|model| model.name));
            Error::new(format!(
                "there is no model {}; choose among {known}",
                quoted(top)
            ))
        })
    })?;
    check_hierarchy(&models, &index, top)?;
    // For each model's ports: the net, and whether it is an input.
    let ports: Vec<FxHashMap<&str, (Net, bool)>> = models
        .iter_mut()
        .map(|Model { named, .. }| {
            let outputs = named.outputs.iter().map(|&(name, _)| (name, false));
            let declared: Vec<_> = outputs
                .chain(named.inputs.iter().map(|&(name, _)| (name, true)))
                .collect();
            declared
                .into_iter()
                .map(|(name, is_input)| (name, (named.net(name), is_input)))
                .collect()
        })
        .collect();
    let (inputs, outputs) = models[top].named.sides();

    let mut graph = Graph::default();
    let mut copies = vec![(top, graph.append(&models[top].named.graph))];
    let mut expanded = 0;
    while let Some(&(parent, parent_offset)) = copies.get(expanded) {
        expanded += 1;
        for &Instance {
            model,
            ref pins,
            line,
        } in &models[parent].instances
        {
            let child = index[model];
            let offset = graph.append(&models[child].named.graph);
            copies.push((child, offset));
            for &(formal, actual) in pins {
                match ports[child].get(formal) {
                    Some(&(net, true)) => {
                        graph.connect(net.moved(offset), actual.moved(parent_offset), line)
                    }
                    Some(&(net, false)) => {
                        graph.connect(actual.moved(parent_offset), net.moved(offset), line)
                    }
                    None if models[child].clocks.contains(formal) => {}
                    None => {
                        return Err(Error::at(
                            line,
                            format!("model {} has no port {}", quoted(model), quoted(formal)),
                        ));
                    }
                }
            }
        }
    }
    graph.finish(inputs, outputs, &|net| {
        let (model, offset) = copies[copies.partition_point(|&(_, offset)| offset <= net) - 1];
        let name = models[model].named.name(net - offset)?;
        Some(if model == top {
            name
        } else {
            format!("{}.{name}", models[model].name)
        })
    })
}

/// Refuses missing and recursive models, and a hierarchy too large to flatten.
fn check_hierarchy(
    models: &[Model],
    index: &FxHashMap<&str, usize>,
    top: usize,
) -> Result<(), Error> {
    let mut sizes: Vec<Option<usize>> = vec![None; models.len()];
    let mut open = vec![false; models.len()];
    let mut stack = vec![(top, 0, models[top].named.graph.size())];
    open[top] = true;
    while let Some((model, next, size)) = stack.last_mut() {
        if *size > 2 * MAX_NODES {
            return Err(too_large());
        }
        let Some(instance) = models[*model].instances.get(*next) else {
            sizes[*model] = Some(*size);
            stack.pop();
            continue;
        };
        let fault = |what: &str| {
            Error::at(
                instance.line,
                format!("model {} {what}", quoted(instance.model)),
            )
        };
        let child = index
            .get(instance.model)
            .copied()
            .filter(|&child| !models[child].black_box);
        let child = child.ok_or_else(|| fault("is not defined in this file; add its .model"))?;
        if let Some(child_size) = sizes[child] {
            (*next, *size) = (*next + 1, *size + child_size + instance.pins.len() + 1);
        } else if std::mem::replace(&mut open[child], true) {
            return Err(fault("contains itself; a hierarchy cannot be recursive"));
        } else {
            let named = &models[child].named;
            stack.push((
                child,
                0,
                named.graph.size() + named.inputs.len() + named.outputs.len(),
            ));
        }
    }
    Ok(())
}

fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut lines = lines(text);
    std::iter::from_fn(move || {
        let (line, mut part) = lines.next()?;
        let mut words = Vec::new();
        while let Some(continued) = part.strip_suffix('\\') {
            words.extend(continued.split_ascii_whitespace());
            part = lines.next().map_or("", |(_, part)| part);
        }
        words.extend(part.split_ascii_whitespace());
        Some((line, words))
    })
    .filter(|(_, words)| !words.is_empty())
}

fn read_models(text: &str) -> Result<Vec<Model<'_>>, Error> {
    let mut statements = statements(text).peekable();
    let mut models: Vec<Model> = Vec::new();
    let mut names = FxHashSet::default();
    while let Some(&(start, _)) = statements.peek() {
        let mut model = Model::default();
        match statements.next_if(|(_, words)| words[0] == ".model") {
            Some((_, words)) => model.name = words.get(1).unwrap_or(&""),
            None if models.is_empty() => {}
            None => return Err(Error::at(start, "only another .model may follow .end")),
        }
        if !names.insert(model.name) {
            return Err(Error::at(
                start,
                format!("model {} is defined twice; rename one", quoted(model.name)),
            ));
        }
        while let Some((line, words)) = statements.next_if(|(_, words)| words[0] != ".model") {
            match words[0] {
                ".end" => break,
                ".exdc" => {
                    while statements
                        .next_if(|(_, words)| ![".end", ".model"].contains(&words[0]))
                        .is_some()
                    {}
                }
                ".start_kiss" => {
                    while statements
                        .next()
                        .is_some_and(|(_, words)| words[0] != ".end_kiss")
                    {}
                }
                ".names" => {
                    let rows = std::iter::from_fn(|| {
                        statements.next_if(|(_, words)| !words[0].starts_with('.'))
                    });
                    model.add_cover(line, &words[1..], rows)?;
                }
                directive => model.add(line, directive, &words[1..])?,
            }
        }
        models.push(model);
    }
    Ok(models)
}

impl<'a> Model<'a> {
    fn add(&mut self, line: u32, directive: &str, words: &[&'a str]) -> Result<(), Error> {
        let named = &mut self.named;
        match (directive, words) {
            (".inputs", _) => named.inputs.extend(words.iter().map(|&name| (name, line))),
            (".outputs", _) => named.outputs.extend(words.iter().map(|&name| (name, line))),
            (".clock", _) => self.clocks.extend(words),
            (".blackbox", _) => self.black_box = true,
            (".latch", _) => return self.add_latch(line, words),
            (".conn" | ".barbuf", &[from, to]) => {
                let (from, to) = (named.net(from), named.net(to));
                named.graph.connect(to, from, line);
            }
            (".subckt", &[model, ref pins @ ..]) => {
                let pins = pins.iter().map(|pin| match pin.split_once('=') {
                    Some((formal, actual)) if !actual.is_empty() => Ok((formal, named.net(actual))),
                    _ => Err(Error::at(
                        line,
                        format!("expected `port=wire`, found {}", quoted(pin)),
                    )),
                });
                self.instances.push(Instance {
                    model,
                    pins: pins.collect::<Result<_, _>>()?,
                    line,
                });
            }
            (".gate" | ".mlatch", _) => {
                return Err(Error::at(
                    line,
                    "library gates need their library; write the netlist with .names and .latch",
                ));
            }
            (".search", _) => {
                return Err(Error::at(
                    line,
                    ".search is not followed; append that file's models to this one",
                ));
            }
            _ if IGNORED.split(' ').any(|ignored| ignored == directive) => {}
            _ => {
                return Err(Error::at(
                    line,
                    format!(
                        "{} is not a BLIF statement, or lacks its operands",
                        quoted(directive)
                    ),
                ));
            }
        }
        Ok(())
    }

    fn add_latch(&mut self, line: u32, words: &[&'a str]) -> Result<(), Error> {
        let malformed = || {
            Error::at(
                line,
                "expected `.latch input output [re|fe clock] [0|1|2|3]`",
            )
        };
        let [next, state, options @ ..] = words else {
            return Err(malformed());
        };
        let (clocking, initial) = options.split_at(options.len() & !1);
        let clock = match *clocking {
            [] => None,
            ["re" | "fe", clock] if clock == "NIL" || self.clocks.contains(clock) => None,
            [edge @ ("re" | "fe"), clock] => Some(self.named.net(clock).inverted_if(edge == "fe")),
            ["ah" | "al" | "as", _] => {
                let message = format!(
                    "latch {} is level-sensitive or asynchronous; use an edge, `re` or `fe`",
                    quoted(state)
                );
                return Err(Error::at(line, message));
            }
            _ => return Err(malformed()),
        };
        if !matches!(initial, [] | ["0" | "1" | "2" | "3"]) {
            return Err(malformed());
        }
        let (next, state) = (self.named.net(next), self.named.net(state));
        self.named.graph.register(Register {
            state,
            next,
            initial: initial == ["1"],
            clock,
            line,
        });
        Ok(())
    }

    fn add_cover(
        &mut self,
        line: u32,
        names: &[&'a str],
        rows: impl Iterator<Item = Statement<'a>>,
    ) -> Result<(), Error> {
        let nets: Vec<Net> = names.iter().map(|name| self.named.net(name)).collect();
        let (&output, inputs) = nets
            .split_last()
            .ok_or_else(|| Error::at(line, ".names needs an output"))?;
        let graph = &mut self.named.graph;
        let (mut cubes, mut value) = (Vec::new(), None);
        for (row, words) in rows {
            let (&last, cube) = words.split_last().expect("statements have words");
            let cube = cube.concat();
            if cube.len() != inputs.len()
                || cube.contains(|c| !"01-".contains(c))
                || !["0", "1"].contains(&last)
            {
                let (count, found) = (inputs.len(), quoted(&words.join(" ")));
                return Err(Error::at(
                    row,
                    format!(
                        "expected {count} of `0`, `1` or `-` and then `0` or `1`, found {found}"
                    ),
                ));
            }
            if *value.get_or_insert(last) != last {
                return Err(Error::at(
                    row,
                    "this cover mixes rows that end in 0 and in 1; use one kind",
                ));
            }
            let literals = inputs
                .iter()
                .zip(cube.bytes())
                .filter(|&(_, symbol)| symbol != b'-');
            let literals: Vec<Net> = literals
                .map(|(net, symbol)| net.inverted_if(symbol == b'0'))
                .collect();
            cubes.push(graph.gate(Gate::And, &literals, line));
        }
        if cubes.is_empty() {
            // A cover with no rows is 0, but its inputs must exist: a file cut short often ends so.
            let zero = graph.gate(Gate::Or, &[], line);
            cubes.push(graph.gate(Gate::And, &[inputs, &[zero]].concat(), line));
        }
        graph.drive(
            output.inverted_if(value == Some("0")),
            Gate::Or,
            &cubes,
            line,
        );
        graph.gates += 1;
        Ok(())
    }
}
