//! Unrolls a branching program into layers of multiplexers, one at a time.
//!
//! Only states that some word reaches get a gate. States that agree on all the bits still to be
//! read share one, as do states that always disagree, and a state that ignores its bit needs none.
//! So each layer is minimal for the length at hand, and none is stored.

use rustc_hash::FxHashMap;

use super::program::{Branching, Reads};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A public row: see [`Branching::constant`].
    Constant(u32),
    /// The output of an earlier layer's gate.
    Slot(u32),
}

/// A row of bits, perhaps with its first bit negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Wire {
    pub source: Source,
    pub negated: bool,
}

impl Wire {
    pub(super) fn of_bit(bit: bool) -> Self {
        Self {
            source: Source::Constant(0),
            negated: bit,
        }
    }

    fn negated_if(self, negate: bool) -> Self {
        Self {
            negated: self.negated != negate,
            ..self
        }
    }
}

/// `output = if input { high } else { low }`, where `low` is never negated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gate {
    pub low: Wire,
    pub high: Wire,
    /// A slot that no other gate of the layer reads or writes.
    pub output: u32,
}

/// Independent gates under one control bit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layer {
    pub input: usize,
    /// Each gate reads its `high` row moved down by this many places.
    pub shift: usize,
    pub gates: Vec<Gate>,
}

/// An iterator over a program's layers.
pub struct Layers<'a> {
    program: &'a Branching,
    done: usize,
    /// The wire of each state that the next layer's gates lead to.
    wires: Vec<Wire>,
    fresh: Vec<Wire>,
    known: FxHashMap<(Wire, Wire), u32>,
    results: Vec<Wire>,
    live: Vec<u32>,
    free: Vec<u32>,
    /// For each slot, the last layer that wrote it or passed it on.
    last_needed: Vec<usize>,
}

impl<'a> Layers<'a> {
    pub(super) fn new(program: &'a Branching) -> Self {
        let machine = &program.machine;
        Self {
            program,
            done: 0,
            wires: machine.answers.clone(),
            fresh: Vec::new(),
            known: FxHashMap::default(),
            results: machine
                .starts
                .iter()
                .map(|&state| machine.answers[state as usize])
                .collect(),
            live: Vec::new(),
            free: Vec::new(),
            last_needed: Vec::new(),
        }
    }

    /// The slots that the layers so far have used.
    pub fn slots(&self) -> usize {
        self.last_needed.len()
    }

    /// The slots that the next layer may read.
    pub(super) fn live(&self) -> &[u32] {
        &self.live
    }

    /// The results' wires, once the layers have run out.
    pub fn results(&self) -> &[Wire] {
        &self.results
    }

    fn select(&mut self, layer: &mut Layer, low: Wire, high: Wire) -> Wire {
        if low == high && layer.shift == 0 {
            if let Source::Slot(slot) = low.source {
                self.last_needed[slot as usize] = self.done;
            }
            return low;
        }
        let negated = low.negated;
        let (low, high) = (low.negated_if(negated), high.negated_if(negated));
        let slot = *self.known.entry((low, high)).or_insert_with(|| {
            let output = self.free.pop().unwrap_or_else(|| {
                self.last_needed.push(0);
                self.last_needed.len() as u32 - 1
            });
            self.last_needed[output as usize] = self.done;
            self.live.push(output);
            layer.gates.push(Gate { low, high, output });
            output
        });
        Wire {
            source: Source::Slot(slot),
            negated,
        }
    }

    fn read_layer(&mut self, step: usize) -> Layer {
        let Branching {
            machine,
            reach,
            reads,
            ..
        } = self.program;
        let input = match reads {
            Reads::InOrder { .. } => step,
            Reads::Listed(list) => list[step],
        };
        let mut layer = Layer {
            input,
            shift: 0,
            gates: Vec::new(),
        };
        let states = reach.after(step);
        for &state in states {
            let [low, high] = machine.next[state as usize].map(|next| self.wires[next as usize]);
            let wire = self.select(&mut layer, low, high);
            self.fresh.push(wire);
        }
        for (&state, wire) in states.iter().zip(self.fresh.drain(..)) {
            self.wires[state as usize] = wire;
        }
        if step == 0 {
            self.results = machine
                .starts
                .iter()
                .map(|&state| self.wires[state as usize])
                .collect();
        }
        layer
    }

    fn shift_layer(&mut self, input: usize, shift: usize) -> Layer {
        let mut layer = Layer {
            input,
            shift,
            gates: Vec::new(),
        };
        let rows = std::mem::take(&mut self.results);
        self.results = rows
            .into_iter()
            .map(|row| self.select(&mut layer, row, row))
            .collect();
        layer
    }
}

impl Iterator for Layers<'_> {
    type Item = Layer;

    fn next(&mut self) -> Option<Layer> {
        let steps = self.program.steps();
        let shift = match self.done.checked_sub(steps) {
            Some(index) => Some(*self.program.shifts.get(index)?),
            None => None,
        };
        self.done += 1;
        self.known.clear();
        let layer = match shift {
            Some((input, distance)) => self.shift_layer(input, distance),
            None => self.read_layer(steps - self.done),
        };
        self.free.extend(
            self.live
                .extract_if(.., |slot| self.last_needed[*slot as usize] != self.done),
        );
        Some(layer)
    }
}
