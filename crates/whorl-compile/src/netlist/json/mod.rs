//! Yosys's JSON netlists, in one-bit cells or in word-level ones.
//!
//! Words are lowered here and not by Yosys, so that tables and memories reach the planner whole,
//! and so that no result depends on the optimisations of one Yosys release.

mod cases;
mod design;
mod functions;
mod memory;
mod registers;
mod words;

use rustc_hash::{FxHashMap, FxHashSet};
use whorl_program::port::Port;

pub use self::design::Design;
use self::design::{Bit, Cell, Module};
#[cfg(feature = "yosys")]
pub use self::design::{MAPPED_BY_YOSYS, TopCandidate, choose_top};
use super::Error;
use super::cells::BitCell;
use super::graph::{Defect, Graph, Net, Side};
use super::text::quoted;
use crate::circuit::{Circuit, MAX_NODES};

/// Cells that compute nothing: names of scopes, printing, checks and timing.
const IGNORED: [&str; 11] = [
    "$scopeinfo",
    "$print",
    "$check",
    "$assert",
    "$assume",
    "$cover",
    "$live",
    "$fair",
    "$specify2",
    "$specify3",
    "$specrule",
];

/// More buffers in a row than any hierarchy makes. It ends the search on a loop of them.
const MAX_BUFFERS: usize = 256;

/// The circuit of a flat module.
pub fn lower(module: &Module, count: GateCount) -> Result<Circuit, Error> {
    // Each bit of a table depends on all its rows, which can close a loop that no single bit has.
    let circuit = Lowering::new(module, true).circuit();
    let circuit = circuit.or_else(|_| Lowering::new(module, false).circuit())?;
    let mut cells = module.cells.iter();
    let has_words = cells
        .any(|(_, cell)| BitCell::of(cell.kind()).is_none() && !IGNORED.contains(&cell.kind()));
    Ok(match (count, has_words) {
        (GateCount::Cells, false) => circuit,
        _ => circuit.counting_logic_gates(),
    })
}

/// What [`Circuit::gates`] counts.
#[derive(Clone, Copy)]
pub enum GateCount {
    /// The file's cells, if all are gates.
    Cells,
    /// Two-input gates, since the cells are not the author's.
    #[cfg_attr(not(feature = "yosys"), allow(dead_code))]
    Logic,
}

struct Lowering<'a> {
    module: &'a Module,
    /// Whether a `case` statement may become an indexed read.
    finds_tables: bool,
    graph: Graph,
    nets: FxHashMap<u64, Net>,
    /// The cell that drives each net, and which bit of its output that is; `None` if several do.
    drivers: FxHashMap<u64, Option<(&'a Cell, usize)>>,
    starts_at_one: FxHashSet<Bit>,
}

impl<'a> Lowering<'a> {
    fn new(module: &'a Module, finds_tables: bool) -> Self {
        let mut drivers = FxHashMap::default();
        let mut note_driver = |bit: Bit, driver| {
            if let Bit::Net(net) = bit {
                let entry = drivers.entry(net);
                entry.and_modify(|first| *first = None).or_insert(driver);
            }
        };
        for (_, port) in module.ports.iter() {
            if port.direction.as_deref() == Some("input") {
                for &bit in &port.bits {
                    note_driver(bit, None);
                }
            }
        }
        for (_, cell) in module.cells.iter() {
            let output = match cell.kind() {
                "$memrd" | "$memrd_v2" => "DATA",
                _ if cell.bits("Y").is_empty() => "Q",
                _ => "Y",
            };
            for (position, &bit) in cell.bits(output).iter().enumerate() {
                note_driver(bit, Some((cell, position)));
            }
        }
        let mut starts_at_one = FxHashSet::default();
        for (_, wire) in module.netnames.iter() {
            if let Some(initial) = &wire.attributes.init {
                let ones = (0..wire.bits.len()).filter(|&at| initial.bit(at));
                starts_at_one.extend(ones.map(|at| wire.bits[at]));
            }
        }
        Self {
            module,
            finds_tables,
            graph: Graph::default(),
            nets: FxHashMap::default(),
            drivers,
            starts_at_one,
        }
    }

    fn circuit(mut self) -> Result<Circuit, Error> {
        for (name, port) in self.module.ports.iter() {
            if !matches!(port.direction.as_deref(), Some("input" | "output")) {
                return Err(Error::new(format!(
                    "port {} is neither an input nor an output; split it in two",
                    quoted(name)
                )));
            }
        }
        let inputs = self.side("input")?;
        let outputs = self.side("output")?;
        for (name, cell) in self.module.cells.iter() {
            self.add_cell(name, cell)?;
            if self.graph.size() > 4 * MAX_NODES {
                return Err(Error::too_large());
            }
        }
        self.add_memories()?;
        let name = |index| {
            let (&net, _) = self.nets.iter().find(|(_, net)| net.index() == index)?;
            self.module.name_of(net)
        };
        self.graph.finish(inputs, outputs, &name)
    }

    fn side(&mut self, direction: &str) -> Result<Side, Error> {
        let mut names = Vec::new();
        let mut nets = Vec::new();
        let mut signed = FxHashSet::default();
        for (name, port) in self.module.ports.iter() {
            if port.direction.as_deref() != Some(direction) {
                continue;
            }
            for (index, &bit) in port.bits.iter().enumerate() {
                match bit {
                    Bit::Net(_) => {}
                    _ if direction == "input" => return Err(malformed("port", name)),
                    Bit::Floating => {
                        return Err(Error::new(format!(
                            "port {} is high-impedance, which has no value here; drive it with 0 or 1",
                            quoted(name)
                        )));
                    }
                    Bit::Constant(_) | Bit::Undefined => {}
                }
                names.push(match port.bits.len() {
                    1 => name.to_owned(),
                    _ => format!("{name}[{index}]"),
                });
                nets.push((self.net(bit, bit), 0));
            }
            if port.signed != 0 {
                signed.insert(name);
            }
        }
        let mut ports = Port::group(&names);
        for port in &mut ports {
            port.ty.signed = signed.contains(&*port.name);
        }
        Ok(Side { ports, nets })
    }

    fn add_cell(&mut self, name: &str, cell: &'a Cell) -> Result<(), Error> {
        let kind = cell.kind();
        if let Some(bit_cell) = BitCell::of(kind) {
            return self.add_bit_cell(name, cell, bit_cell);
        }
        if IGNORED.contains(&kind) || memory::is_port(kind) {
            return Ok(());
        }
        let added = match kind {
            "$pmux" => self.add_case(cell),
            _ if registers::KINDS.contains(&kind) => self.add_registers(cell),
            _ if words::KINDS.contains(&kind) => self.add_word_cell(cell),
            _ => return Err(unknown(name, kind)),
        };
        added.ok_or_else(|| malformed("cell", name))
    }

    fn add_bit_cell(&mut self, name: &str, cell: &Cell, kind: BitCell) -> Result<(), Error> {
        let mut nets = Vec::new();
        for (pin, bits) in cell.connections.iter() {
            let is_output = pin == "Y" || pin == "Q";
            match bits[..] {
                [bit] if is_output => nets.push((pin, self.driven_net(bit))),
                [_] => nets.push((pin, self.pin(cell, pin)[0])),
                _ => {}
            }
        }
        let mut pins = |wanted: &str| {
            let found = nets.iter().find(|&&(pin, _)| pin == wanted);
            let missing = || malformed(&format!("pin {wanted} of cell"), name);
            found.map(|&(_, net)| net).ok_or_else(missing)
        };
        let state = cell.bits("Q").first();
        let initial = state.is_some_and(|state| self.starts_at_one.contains(state));
        kind.add(&mut self.graph, &mut pins, initial, 0)
    }

    /// An undefined bit is 0. A floating one has no value, and is blamed on the net `reader`.
    fn net(&mut self, bit: Bit, reader: Bit) -> Net {
        match bit {
            Bit::Net(net) => *self.nets.entry(net).or_insert_with(|| self.graph.net()),
            Bit::Constant(value) => self.graph.constant(value),
            Bit::Undefined => self.graph.constant(false),
            Bit::Floating => {
                let shown = self.driven_net(reader);
                self.graph.defective(Defect::HighImpedance, shown, 0)
            }
        }
    }

    /// The net for a cell's output. A constant there is an output that goes nowhere.
    fn driven_net(&mut self, bit: Bit) -> Net {
        match bit {
            Bit::Net(_) => self.net(bit, bit),
            _ => self.graph.net(),
        }
    }

    /// The nets on an input pin.
    fn pin(&mut self, cell: &Cell, pin: &str) -> Vec<Net> {
        self.nets_read_by(cell, cell.bits(pin))
    }

    /// The net on an input pin of one bit.
    fn single(&mut self, cell: &Cell, pin: &str) -> Option<Net> {
        match self.pin(cell, pin)[..] {
            [net] => Some(net),
            _ => None,
        }
    }

    fn nets_read_by(&mut self, cell: &Cell, bits: &[Bit]) -> Vec<Net> {
        let output = cell.bits("Y").first().or(cell.bits("Q").first());
        let reader = output.copied().unwrap_or(Bit::Undefined);
        bits.iter().map(|&bit| self.net(bit, reader)).collect()
    }

    /// Drives an output pin with `value`, and with 0 past its end.
    fn drive(&mut self, cell: &Cell, pin: &str, value: &[Net]) {
        let zero = self.graph.constant(false);
        for (position, &bit) in cell.bits(pin).iter().enumerate() {
            let output = self.driven_net(bit);
            let source = value.get(position).copied().unwrap_or(zero);
            self.graph.connect(output, source, 0);
        }
    }

    /// The only cell that drives `bit`, and which bit of its output that is.
    fn driver(&self, bit: Bit) -> Option<(&'a Cell, usize)> {
        match bit {
            Bit::Net(net) => *self.drivers.get(&net)?,
            _ => None,
        }
    }

    /// The bit that `bit` is a copy of, through any buffers.
    fn origin(&self, mut bit: Bit) -> Bit {
        for _ in 0..MAX_BUFFERS {
            let source = match self.driver(bit) {
                Some((cell, position)) if matches!(cell.kind(), "$_BUF_" | "$buf" | "$pos") => {
                    cell.bits("A").get(position)
                }
                _ => None,
            };
            match source {
                Some(&source) => bit = source,
                None => break,
            }
        }
        bit
    }

    fn origins(&self, cell: &Cell, pin: &str) -> Vec<Bit> {
        cell.bits(pin).iter().map(|&bit| self.origin(bit)).collect()
    }
}

fn malformed(what: &str, name: &str) -> Error {
    Error::new(format!(
        "{what} {} is missing or malformed; write the file with Yosys's write_json",
        quoted(name)
    ))
}

fn unknown(name: &str, kind: &str) -> Error {
    let name = quoted(name);
    Error::new(match kind.starts_with('$') {
        true => format!(
            "cell {name} of type {} cannot be made of gates; replace it",
            quoted(kind)
        ),
        false => format!(
            "module {}, used as {name}, is missing or a black box; add the source that defines it",
            quoted(kind)
        ),
    })
}
