//! The branching program that every source lowers to.

use super::layers::{Layers, Source, Wire};
use super::reach::Reach;
use super::{Error, Limits};

/// A deterministic machine that reads one bit a step.
#[derive(Clone, Debug, Default)]
pub(super) struct Machine {
    pub next: Vec<[u32; 2]>,
    /// The constant that each state gives if the reads end there.
    pub answers: Vec<Wire>,
    /// Where each result starts.
    pub starts: Vec<u32>,
}

/// Which input each step reads.
#[derive(Clone, Debug)]
pub(super) enum Reads {
    InOrder { letter_bits: usize },
    Listed(Vec<usize>),
}

/// A layered branching program. Its wires carry rows of bits, which under encryption are the
/// coefficients of a polynomial; only a table uses more of a row than its first bit.
#[derive(Clone, Debug)]
pub struct Branching {
    pub(super) machine: Machine,
    pub(super) reach: Reach,
    pub(super) reads: Reads,
    inputs: usize,
    /// The rows that [`Source::Constant`] names. Row 0 is empty, and so all zero.
    pub(super) constants: Vec<Vec<bool>>,
    /// After the machine, each (input, distance) moves the results' rows down if that input is set.
    pub(super) shifts: Vec<(usize, usize)>,
    pub(super) result_bits: usize,
}

/// What one run of a program takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cost {
    /// The CMux gates.
    pub gates: u64,
    /// The ciphertexts held at once.
    pub slots: usize,
}

impl Branching {
    pub(super) fn new(
        machine: Machine,
        inputs: usize,
        reads: Reads,
        limits: &Limits,
    ) -> Result<Self, Error> {
        limits.check_states(machine.next.len())?;
        let reach = match &reads {
            Reads::InOrder { letter_bits } => Reach::new(&machine, inputs, *letter_bits, limits)?,
            Reads::Listed(list) => Reach::new(&machine, list.len(), 1, limits)?,
        };
        Ok(Self {
            machine,
            reach,
            reads,
            inputs,
            constants: vec![vec![]],
            shifts: vec![],
            result_bits: 1,
        })
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The states of the machine over bits: the #Q of Chillotti et al.'s Theorem 5.4.
    pub fn states(&self) -> usize {
        self.machine.next.len()
    }

    pub(super) fn steps(&self) -> usize {
        match &self.reads {
            Reads::InOrder { .. } => self.inputs,
            Reads::Listed(list) => list.len(),
        }
    }

    /// The number of layers, which bounds the gates on any path.
    pub fn depth(&self) -> usize {
        self.steps() + self.shifts.len()
    }

    /// A bound on [`Cost::slots`] that takes no run to find.
    pub fn max_slots(&self) -> usize {
        2 * self.reach.width()
    }

    /// The outputs are this many bits from the start of each result's row.
    pub fn result_bits(&self) -> usize {
        self.result_bits
    }

    /// The first bits of a constant row; the rest are zero.
    pub fn constant(&self, index: u32) -> &[bool] {
        &self.constants[index as usize]
    }

    /// The layers in the order that they are evaluated, which for a word is last bit first.
    pub fn layers(&self) -> Layers<'_> {
        Layers::new(self)
    }

    pub fn cost(&self) -> Cost {
        let mut layers = self.layers();
        let gates = layers.by_ref().map(|layer| layer.gates.len() as u64).sum();
        Cost {
            gates,
            slots: layers.slots(),
        }
    }

    /// Runs the very layers that encryption would, in the clear.
    pub fn evaluate(&self, inputs: &[bool]) -> Vec<bool> {
        assert_eq!(inputs.len(), self.inputs, "one bit for each input");
        // Gates only select, so a row is always a constant's, shifted and perhaps negated.
        let mut slots: Vec<(u32, usize, bool)> = Vec::new();
        let read = |slots: &[(u32, usize, bool)], wire: Wire| match wire.source {
            Source::Constant(index) => (index, 0, wire.negated),
            Source::Slot(slot) => {
                let (index, shift, negated) = slots[slot as usize];
                (index, shift, negated != wire.negated)
            }
        };
        let mut layers = self.layers();
        while let Some(layer) = layers.next() {
            slots.resize(layers.slots(), (0, 0, false));
            for gate in &layer.gates {
                let (wire, distance) = if inputs[layer.input] {
                    (gate.high, layer.shift)
                } else {
                    (gate.low, 0)
                };
                let (index, shift, negated) = read(&slots, wire);
                slots[gate.output as usize] = (index, shift + distance, negated);
            }
        }
        let rows = layers.results().iter().map(|&wire| read(&slots, wire));
        rows.flat_map(|(index, shift, negated)| {
            let row = self.constant(index);
            (shift..shift + self.result_bits)
                .map(move |at| (row.get(at) == Some(&true)) != (negated && at == 0))
        })
        .collect()
    }
}
