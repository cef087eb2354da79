//! Memories: a table if nothing writes to them, and otherwise a register for each bit.

use rustc_hash::FxHashMap;

use super::design::{Bit, Cell, Memory};
use super::{Lowering, MAX_BUFFERS, MAX_NODES, malformed};
use crate::netlist::Error;
use crate::netlist::graph::{Gate, Net, Register};
use crate::netlist::text::quoted;

/// Whether a cell of this type reads, writes or fills a memory.
pub fn is_port(kind: &str) -> bool {
    let kind = kind.strip_suffix("_v2").unwrap_or(kind);
    matches!(kind, "$memrd" | "$memwr" | "$meminit")
}

/// The cells of one memory. Later fillings and writes win.
#[derive(Default)]
struct Ports<'a> {
    fillings: Vec<&'a Cell>,
    writes: Vec<&'a Cell>,
    reads: Vec<&'a Cell>,
}

impl<'a> Lowering<'a> {
    pub(super) fn add_memories(&mut self) -> Result<(), Error> {
        let mut ports: FxHashMap<&str, Ports> = FxHashMap::default();
        for (name, cell) in self.module.cells.iter() {
            if !is_port(cell.kind()) {
                continue;
            }
            let memory = cell.parameters.get("MEMID");
            let memory = memory.ok_or_else(|| malformed("cell", name))?.text();
            let entry = ports.entry(memory.trim_start_matches('\\')).or_default();
            match cell.kind().trim_end_matches("_v2") {
                "$meminit" => entry.fillings.push(cell),
                "$memwr" => entry.writes.push(cell),
                _ => entry.reads.push(cell),
            }
        }
        for (name, memory) in self.module.memories.iter() {
            if let Some(ports) = ports.remove(name.trim_start_matches('\\')) {
                self.add_memory(name, memory, ports)?;
            }
        }
        match ports.keys().min() {
            Some(name) => Err(malformed("memory", name)),
            None => Ok(()),
        }
    }

    fn add_memory(&mut self, name: &str, memory: &Memory, mut ports: Ports) -> Result<(), Error> {
        let refusal = |cause: &str| Error::new(format!("memory {} {cause}", quoted(name)));
        let width = memory.width as usize;
        let bits = memory.size as usize * width;
        if bits == 0 {
            return Err(malformed("memory", name));
        }
        let copies = 1 + ports.reads.len() + 4 * ports.writes.len();
        if self.graph.size() + bits.saturating_mul(copies) > 4 * MAX_NODES || bits > MAX_NODES {
            return Err(Error::too_large());
        }
        if memory.start_offset < 0 {
            return Err(refusal("has negative addresses; number it from 0"));
        }
        let mut accesses = ports.reads.iter().chain(&ports.writes);
        if accesses.any(|cell| cell.bits("DATA").len() != width) {
            return Err(refusal("has a wide port; run Yosys's memory_narrow"));
        }
        ports.fillings.sort_by_key(|cell| cell.number("PRIORITY"));
        let initial = self.initial_contents(memory, &ports.fillings);
        let initial = initial.ok_or_else(|| refusal("starts with values that are not constant"))?;

        ports
            .writes
            .sort_by_key(|cell| (cell.number("PORTID"), cell.number("PRIORITY")));
        let contents = match ports.writes[..] {
            [] => initial
                .iter()
                .map(|&bit| self.graph.constant(bit))
                .collect(),
            _ => self
                .add_storage(memory, &initial, &ports.writes)
                .ok_or_else(|| refusal("is not written on one edge of one clock"))?,
        };
        for cell in ports.reads {
            self.add_read(memory, &contents, cell);
        }
        Ok(())
    }

    /// Every bit at the start. One that nothing fills is 0.
    fn initial_contents(&self, memory: &Memory, fillings: &[&Cell]) -> Option<Vec<bool>> {
        let width = memory.width as usize;
        let mut contents = vec![false; memory.size as usize * width];
        for cell in fillings {
            let mut address = 0i64;
            for (position, bit) in self.constants(cell, "ADDR")?.into_iter().enumerate() {
                address |= i64::from(bit) << position.min(32);
            }
            let first_word = address - i64::from(memory.start_offset);
            let enables = self.constants(cell, "EN")?;
            for (position, bit) in self.constants(cell, "DATA")?.into_iter().enumerate() {
                let word = usize::try_from(first_word + (position / width) as i64);
                let slot = word.map(|word| contents.get_mut(word * width + position % width));
                if let (Ok(Some(slot)), None | Some(true)) = (slot, enables.get(position % width)) {
                    *slot = bit;
                }
            }
        }
        Some(contents)
    }

    fn constants(&self, cell: &Cell, pin: &str) -> Option<Vec<bool>> {
        let value = |bit| match bit {
            Bit::Constant(value) => Some(value),
            Bit::Undefined => Some(false),
            Bit::Net(_) | Bit::Floating => None,
        };
        self.origins(cell, pin).into_iter().map(value).collect()
    }

    /// The registers of a memory that is written.
    fn add_storage(
        &mut self,
        memory: &Memory,
        initial: &[bool],
        writes: &[&Cell],
    ) -> Option<Vec<Net>> {
        let edge_of = |cell: &Cell| (self.origins(cell, "CLK"), cell.flag("CLK_POLARITY"));
        let edge = edge_of(writes[0]);
        if !writes
            .iter()
            .all(|cell| cell.flag("CLK_ENABLE") && edge_of(cell) == edge)
        {
            return None;
        }
        let clock = self.control(writes[0], "CLK").pop()?;
        let states: Vec<Net> = initial.iter().map(|_| self.graph.net()).collect();
        let mut next = states.clone();
        for cell in writes {
            let enables = self.nets_read_by(cell, &self.origins(cell, "EN"));
            let [address, data] = ["ADDR", "DATA"].map(|pin| self.nets_when_written(cell, pin));
            let words = next.chunks_mut(memory.width as usize);
            for (word, bits) in (memory.start_offset as u64..).zip(words) {
                let is_addressed = self.is_equal(&address, word);
                for ((bit, &value), &enable) in bits.iter_mut().zip(&data).zip(&enables) {
                    let is_written = self.graph.gate(Gate::And, &[enable, is_addressed], 0);
                    *bit = self.graph.mux(is_written, value, *bit);
                }
            }
        }
        for ((&state, next), &initial) in states.iter().zip(next).zip(initial) {
            self.graph.register(Register {
                initial,
                clock: Some(clock),
                ..Register::new(state, next, 0)
            });
        }
        Some(states)
    }

    /// A write's address or data. Yosys makes them undefined on the paths that do not write, and
    /// skipping those multiplexers keeps a public address public under a secret condition.
    fn nets_when_written(&mut self, cell: &Cell, pin: &str) -> Vec<Net> {
        let mut bits = self.origins(cell, pin);
        for bit in &mut bits {
            for _ in 0..MAX_BUFFERS {
                match self.defined_side(*bit) {
                    Some(side) => *bit = side,
                    None => break,
                }
            }
        }
        self.nets_read_by(cell, &bits)
    }

    /// The other side, if `bit` comes from a multiplexer with one side undefined.
    fn defined_side(&self, bit: Bit) -> Option<Bit> {
        let (cell, position) = self.driver(bit)?;
        if cell.kind() != "$mux" {
            return None;
        }
        let side = |pin| Some(self.origin(*cell.bits(pin).get(position)?));
        match (side("A")?, side("B")?) {
            (Bit::Undefined, other) | (other, Bit::Undefined) => Some(other),
            _ => None,
        }
    }

    fn is_equal(&mut self, address: &[Net], word: u64) -> Net {
        if address.len() < 64 && word >> address.len() != 0 {
            return self.graph.constant(false);
        }
        let mut literals = Vec::new();
        for (position, net) in address.iter().enumerate() {
            literals.push(net.inverted_if(word >> position.min(63) & 1 == 0));
        }
        self.graph.gate(Gate::And, &literals, 0)
    }

    /// A read outside the memory is undefined, so only the address bits that tell its words apart
    /// are looked at.
    fn add_read(&mut self, memory: &Memory, contents: &[Net], cell: &Cell) {
        let width = memory.width as usize;
        let rows = (memory.size as usize).next_power_of_two();
        let zero = self.graph.constant(false);
        let mut index = self.pin(cell, "ADDR");
        index.resize(rows.ilog2() as usize, zero);
        let mut words = contents.to_vec();
        words.resize(rows * width, zero);
        words.rotate_right(memory.start_offset as usize % rows * width);
        let value = self.read(&index, &words, width);
        self.drive(cell, "DATA", &value);
    }
}
