//! Yosys's JSON netlists. Flat gate-level modules are read here; others go through Yosys first.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value};

use super::graph::{Gate, Graph, Net, Register, Side};
use super::{Error, listed, quoted, yosys};
use crate::circuit::Circuit;
use whorl_program::port::Port;

pub fn parse(text: &str, top: Option<&str>) -> Result<Circuit, Error> {
    let mut modules = modules(text)?;
    let top = choose_top(&modules, top)?;
    keep_hierarchy(&mut modules, &top)?;
    if members(&modules[&top], "cells").any(|(_, cell)| Cell::of(kind(cell)).is_none()) {
        modules.values().try_for_each(check_drivers)?;
        modules[&top]["attributes"] = serde_json::json!({ "top": 1 });
        modules = self::modules(&yosys::synthesise(
            &serde_json::json!({ "modules": modules }).to_string(),
        )?)?;
    }
    flat_module(
        modules
            .get(&top)
            .ok_or_else(|| malformed("the top module"))?,
    )
}

fn malformed(what: &str) -> Error {
    Error::new(format!(
        "{what} is missing or malformed; write the file with Yosys's write_json"
    ))
}

fn modules(text: &str) -> Result<Map<String, Value>, Error> {
    let mut design: Value = serde_json::from_str(text)
        .map_err(|error| Error::at(error.line() as u32, format!("invalid JSON: {error}")))?;
    match design.get_mut("modules").map(Value::take) {
        Some(Value::Object(modules)) if modules.values().all(Value::is_object) => Ok(modules),
        _ => Err(malformed("`modules`")),
    }
}

fn members<'a>(
    value: &'a Value,
    key: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    value[key].as_object().into_iter().flatten()
}

fn elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn kind(cell: &Value) -> &str {
    cell["type"].as_str().unwrap_or_default()
}

/// Bit `index` of a constant, which is a number or a string of bits, most significant first.
fn bit_of(constant: &Value, index: usize) -> bool {
    match constant {
        Value::String(bits) => bits.bytes().rev().nth(index) == Some(b'1'),
        _ => constant
            .as_i64()
            .is_some_and(|number| number >> index.min(63) & 1 == 1),
    }
}

fn choose_top(modules: &Map<String, Value>, asked: Option<&str>) -> Result<String, Error> {
    // A module that was instantiated with parameters has a copy named `$paramod...\name...`.
    let source = |name| match str::strip_prefix(name, "$paramod") {
        Some(derived) => derived.split('\\').nth(1).unwrap_or(name),
        None => name,
    };
    let used: FxHashSet<&str> = modules
        .values()
        .flat_map(|module| members(module, "cells"))
        .map(|(_, cell)| source(kind(cell)))
        .collect();
    let written = || {
        modules
            .keys()
            .map(String::as_str)
            .filter(|name| !name.starts_with("$paramod"))
    };
    let has = |name: &str, attribute: &str| bit_of(&modules[name]["attributes"][attribute], 0);
    let mut candidates: Vec<&str> = written()
        .filter(|&name| asked.map_or(has(name, "top"), |asked| asked == name))
        .collect();
    if candidates.is_empty() && asked.is_none() {
        candidates = written()
            .filter(|name| !used.contains(name) && !has(name, "blackbox"))
            .collect();
    }
    match (&candidates[..], asked) {
        ([top], _) => Ok((*top).to_owned()),
        _ if modules.is_empty() => Err(Error::new("the file defines no module")),
        (_, Some(asked)) => Err(Error::new(format!(
            "there is no module {}; choose among {}",
            quoted(asked),
            listed(written())
        ))),
        ([], None) => Err(Error::new(format!(
            "no module is fit to be the top; choose among {} with --top",
            listed(written())
        ))),
        _ => Err(Error::new(format!(
            "several modules could be the top; choose among {} with --top",
            listed(candidates)
        ))),
    }
}

/// Drops the modules that `top` does not use, and refuses one that contains itself.
fn keep_hierarchy(modules: &mut Map<String, Value>, top: &str) -> Result<(), Error> {
    let mut finished: FxHashMap<String, bool> = [(top.to_owned(), false)].into_iter().collect();
    let mut stack = vec![(top, members(&modules[top], "cells"))];
    while let Some((parent, cells)) = stack.last_mut() {
        let Some(child) = cells
            .map(|(_, cell)| kind(cell))
            .find(|&child| modules.contains_key(child))
        else {
            finished.insert((*parent).to_owned(), true);
            stack.pop();
            continue;
        };
        match finished.get(child) {
            Some(true) => {}
            Some(false) => {
                return Err(Error::new(format!(
                    "module {} contains itself; end the recursion",
                    quoted(child)
                )));
            }
            None => {
                finished.insert(child.to_owned(), false);
                stack.push((child, members(&modules[child], "cells")));
            }
        }
    }
    drop(stack);
    modules.retain(|name, _| finished.contains_key(name));
    for attributes in modules
        .values_mut()
        .filter_map(|module| module.get_mut("attributes")?.as_object_mut())
    {
        attributes.remove("top");
    }
    Ok(())
}

/// Yosys would merge two drivers of a wire, and ground a floating one, so both are refused first.
fn check_drivers(module: &Value) -> Result<(), Error> {
    for (name, cell) in members(module, "cells") {
        if members(cell, "connections")
            .flat_map(|(_, bits)| elements(bits))
            .any(|bit| bit == "z")
        {
            let wire = cell["connections"]["Y"][0]
                .as_u64()
                .and_then(|bit| name_of(module, bit));
            return Err(floating(wire.as_ref().unwrap_or(name)));
        }
    }
    let ports = members(module, "ports")
        .filter(|(_, port)| port["direction"] == "input")
        .map(|(_, port)| &port["bits"]);
    let pins = members(module, "cells").flat_map(|(_, cell)| {
        members(cell, "connections")
            .filter(|(pin, _)| cell["port_directions"][pin] == "output")
            .map(|(_, bits)| bits)
    });
    let mut driven = FxHashSet::default();
    match ports
        .chain(pins)
        .flat_map(elements)
        .filter_map(Value::as_u64)
        .find(|&bit| !driven.insert(bit))
    {
        Some(bit) => Err(Error::new(format!(
            "wire {} has two drivers; keep one",
            quoted(&name_of(module, bit).unwrap_or_default())
        ))),
        None => Ok(()),
    }
}

/// The name that the author would know best. For messages only: it searches all names.
fn name_of(module: &Value, bit: u64) -> Option<String> {
    let names = members(module, "netnames")
        .chain(members(module, "ports"))
        .filter_map(|(name, wire)| {
            let bits = elements(&wire["bits"]);
            let at = bits.iter().position(|other| other == bit)?;
            let index = if wire["upto"] == 1 {
                bits.len() - 1 - at
            } else {
                at
            } as i64;
            let index = index.saturating_add(wire["offset"].as_i64().unwrap_or(0));
            Some(if bits.len() == 1 {
                name.clone()
            } else {
                format!("{name}[{index}]")
            })
        });
    names.min_by_key(|name| (name.starts_with('$'), name.len()))
}

/// A gate-level cell. A pin's name in lower case stands for its complement.
enum Cell {
    Gate {
        gate: Gate,
        operands: &'static str,
        output: char,
    },
    Register {
        clock: char,
    },
}

impl Cell {
    fn of(kind: &str) -> Option<Self> {
        let (gate, operands, output) = match kind {
            "$_BUF_" => (Gate::And, "A", 'Y'),
            "$_NOT_" => (Gate::And, "A", 'y'),
            "$_AND_" => (Gate::And, "AB", 'Y'),
            "$_NAND_" => (Gate::And, "AB", 'y'),
            "$_ANDNOT_" => (Gate::And, "Ab", 'Y'),
            "$_OR_" => (Gate::Or, "AB", 'Y'),
            "$_NOR_" => (Gate::Or, "AB", 'y'),
            "$_ORNOT_" => (Gate::Or, "Ab", 'Y'),
            "$_XOR_" => (Gate::Xor, "AB", 'Y'),
            "$_XNOR_" => (Gate::Xor, "AB", 'y'),
            "$_MUX_" => (Gate::Mux, "SBA", 'Y'),
            "$_NMUX_" => (Gate::Mux, "SBA", 'y'),
            "$_DFF_P_" => return Some(Self::Register { clock: 'C' }),
            "$_DFF_N_" => return Some(Self::Register { clock: 'c' }),
            _ => return None,
        };
        Some(Self::Gate {
            gate,
            operands,
            output,
        })
    }
}

#[derive(Default)]
struct Wiring {
    graph: Graph,
    nets: FxHashMap<u64, Net>,
}

impl Wiring {
    /// An undefined constant is 0.
    fn net(&mut self, bit: &Value) -> Option<Net> {
        match (bit.as_u64(), bit.as_str()) {
            (Some(bit), _) => Some(*self.nets.entry(bit).or_insert_with(|| self.graph.net())),
            (_, Some(value @ ("0" | "1" | "x"))) => {
                Some(self.graph.gate(Gate::Or, &[], 0).inverted_if(value == "1"))
            }
            _ => None,
        }
    }

    fn pin(&mut self, name: &str, cell: &Value, pin: char) -> Result<Net, Error> {
        let net = match elements(&cell["connections"][pin.to_ascii_uppercase().to_string()]) {
            [bit] if bit == "z" => return Err(floating(name)),
            [bit] => self.net(bit),
            _ => None,
        };
        let net = net.ok_or_else(|| {
            malformed(&format!(
                "pin {} of cell {}",
                pin.to_ascii_uppercase(),
                quoted(name)
            ))
        })?;
        Ok(net.inverted_if(pin.is_ascii_lowercase()))
    }

    fn side(&mut self, module: &Value, direction: &str) -> Result<Side, Error> {
        let (mut names, mut nets, mut signed) = (Vec::new(), Vec::new(), FxHashSet::default());
        for (name, port) in
            members(module, "ports").filter(|(_, port)| port["direction"] == direction)
        {
            let fault = || malformed(&format!("port {}", quoted(name)));
            let bits = port["bits"].as_array().ok_or_else(fault)?;
            for (index, bit) in bits.iter().enumerate() {
                names.push(if bits.len() == 1 {
                    name.clone()
                } else {
                    format!("{name}[{index}]")
                });
                nets.push((
                    self.net(bit)
                        .ok_or_else(|| if bit == "z" { floating(name) } else { fault() })?,
                    0,
                ));
            }
            if bit_of(&port["signed"], 0) {
                signed.insert(name);
            }
        }
        let mut ports = Port::group(&names);
        ports
            .iter_mut()
            .for_each(|port| port.ty.signed = signed.contains(&port.name));
        Ok(Side { ports, nets })
    }
}

fn floating(name: &str) -> Error {
    Error::new(format!(
        "{} can be high-impedance, which has no value here; drive it with 0 or 1",
        quoted(name)
    ))
}

fn flat_module(module: &Value) -> Result<Circuit, Error> {
    let is_plain = |port: &Value| port["direction"] == "input" || port["direction"] == "output";
    if let Some((name, _)) = members(module, "ports").find(|(_, port)| !is_plain(port)) {
        return Err(Error::new(format!(
            "port {} is neither an input nor an output; split it in two",
            quoted(name)
        )));
    }
    let mut starts_at_one = FxHashSet::default();
    for (_, wire) in members(module, "netnames") {
        let bits = elements(&wire["bits"]).iter().enumerate();
        starts_at_one.extend(
            bits.filter(|&(at, _)| bit_of(&wire["attributes"]["init"], at))
                .filter_map(|(_, bit)| bit.as_u64()),
        );
    }
    let mut wiring = Wiring::default();
    let (inputs, outputs) = (
        wiring.side(module, "input")?,
        wiring.side(module, "output")?,
    );
    for (name, cell) in members(module, "cells") {
        let state = cell["connections"]["Q"][0].as_u64();
        match Cell::of(kind(cell)) {
            Some(Cell::Gate {
                gate,
                operands,
                output,
            }) => {
                let operands = operands
                    .chars()
                    .map(|pin| wiring.pin(name, cell, pin))
                    .collect::<Result<Vec<_>, _>>()?;
                let output = wiring.pin(name, cell, output)?;
                wiring.graph.drive(output, gate, &operands, 0);
                wiring.graph.gates += 1;
            }
            Some(Cell::Register { clock }) => {
                let initial = state.is_some_and(|state| starts_at_one.contains(&state));
                let [state, next, clock] = ['Q', 'D', clock].map(|pin| wiring.pin(name, cell, pin));
                wiring.graph.register(Register {
                    state: state?,
                    next: next?,
                    initial,
                    clock: Some(clock?),
                    line: 0,
                });
            }
            None if kind(cell).starts_with("$_DLATCH") || kind(cell).starts_with("$_SR_") => {
                let name = quoted(
                    &state
                        .and_then(|state| name_of(module, state))
                        .unwrap_or_default(),
                );
                let cure = "assign it on every path, or on a clock's edge";
                return Err(Error::new(format!(
                    "wire {name} is a level-sensitive latch; {cure}"
                )));
            }
            None => {
                let (name, kind) = (quoted(name), quoted(kind(cell)));
                return Err(Error::new(format!(
                    "cell {name} of type {kind} cannot be made of gates; define or replace it"
                )));
            }
        }
    }
    let Wiring { graph, nets } = wiring;
    let name = |index| {
        name_of(
            module,
            *nets.iter().find(|(_, net)| net.index() == index)?.0,
        )
    };
    graph.finish(inputs, outputs, &name)
}
