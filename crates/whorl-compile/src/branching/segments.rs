//! Lowers a branching program to typed programs, a few layers at a time.
//!
//! A long text has too many layers to hold, so it runs as a series of *segments*. Each takes the outputs of the
//! one before it, and then the input bits that its own layers are the first to read. A [`Promote`] turns such a
//! bit into a control, and [`Branch`] nodes hold the gates. Narrow layers share a node. A wide one is cut
//! into several, which can run side by side.

use rustc_hash::FxHashMap;
use whorl_program::program::{
    self as typed, Branch, ClearRow, Extraction, Node, Parts, Program, Promote, Row, Step, WireKind,
};
use whorl_program::sum::{self, Sum, Torus};

use super::layers::{Gate, Layer, Layers, Source, Wire};
use super::program::{Branching, Reads};

/// The most input bits that a segment is the first to read. Their controls may all be in memory at once.
pub const SEGMENT_INPUTS: usize = 64;
/// A segment ends once it has this many gates, which take a few megabytes to describe.
const SEGMENT_GATES: usize = 1 << 16;
/// A node reads few controls, so that each is still in the cache from being made.
const NODE_CONTROLS: usize = 4;
/// Past this many gates, a node only holds more rows.
const NODE_GATES: usize = 256;
/// Fewer gates than this take less time than waking a thread for them.
const MIN_SHARE: usize = 8;
/// A set bit in a row.
const HALF: Torus = 1 << 31;

/// Some consecutive layers.
pub struct Segment {
    /// It takes the last segment's outputs, and then `new_inputs`. The last gives the result's bits, each at 1/2.
    pub program: Program,
    /// Which of the branching program's inputs it is the first to read.
    pub new_inputs: Vec<usize>,
    /// The layers that are finished after it.
    pub layers_done: usize,
}

/// An iterator over a program's segments. There is at least one.
pub struct Segments<'a> {
    source: &'a Branching,
    layers: Layers<'a>,
    row_len: usize,
    threads: usize,
    layers_done: usize,
    is_finished: bool,
    /// For each input that layers share, the last of them. Any other is read once.
    last_reader: FxHashMap<usize, usize>,
    /// What the last segment's outputs are: these inputs' controls, and then these slots' rows.
    carried_inputs: Vec<usize>,
    live_slots: Vec<u32>,
}

impl Branching {
    /// The program in the form that the scheduler runs, for rows of `row_len` coefficients.
    pub fn segments(&self, row_len: usize, threads: usize) -> Segments<'_> {
        let mut last_reader = FxHashMap::default();
        if let Reads::Listed(list) = &self.reads {
            last_reader.extend(list.iter().rev().copied().zip(0..));
        }
        let shifting = self.shifts.iter().map(|&(input, _)| input);
        last_reader.extend(shifting.zip(self.steps()..));
        Segments {
            source: self,
            layers: self.layers(),
            row_len,
            threads,
            layers_done: 0,
            is_finished: false,
            last_reader,
            carried_inputs: Vec::new(),
            live_slots: Vec::new(),
        }
    }
}

impl Iterator for Segments<'_> {
    type Item = Segment;

    fn next(&mut self) -> Option<Segment> {
        if self.is_finished {
            return None;
        }
        let (layers, new_inputs) = self.take_layers();
        let mut draft = Draft::new(self, &new_inputs);
        for (layer, live_after) in layers {
            draft.add_layer(&layer, &self.live_slots, self.threads);
            self.live_slots = live_after;
            self.layers_done += 1;
        }
        draft.close_node(&self.live_slots);

        self.is_finished = self.layers_done == self.source.depth();
        let outputs = if self.is_finished {
            draft.extract(self.layers.results())
        } else {
            self.carried_inputs.extend(&new_inputs);
            self.carried_inputs.retain(|input| {
                let last = self.last_reader.get(input);
                last.is_some_and(|&last| last >= self.layers_done)
            });
            draft.carry(&self.carried_inputs, &self.live_slots)
        };
        Some(Segment {
            program: draft.finish(outputs),
            new_inputs,
            layers_done: self.layers_done,
        })
    }
}

impl Segments<'_> {
    /// The next segment's layers, each with the slots that are live after it, and its new inputs.
    fn take_layers(&mut self) -> (Vec<(Layer, Vec<u32>)>, Vec<usize>) {
        let mut layers = Vec::new();
        let mut new_inputs = Vec::new();
        let mut gates = 0;
        while new_inputs.len() < SEGMENT_INPUTS
            && gates < SEGMENT_GATES
            && let Some(layer) = self.layers.next()
        {
            if !self.carried_inputs.contains(&layer.input) && !new_inputs.contains(&layer.input) {
                new_inputs.push(layer.input);
            }
            gates += layer.gates.len();
            layers.push((layer, self.layers.live().to_vec()));
        }
        (layers, new_inputs)
    }
}

/// An input of the branching program, as far as a segment has brought it.
#[derive(Clone, Copy)]
enum Input {
    Bit(sum::Wire),
    Control(sum::Wire),
}

/// Where a slot's row is.
#[derive(Clone, Copy)]
enum Holder {
    /// A step of the open node.
    Step(u32),
    Wire(sum::Wire),
}

/// A segment's program while it is written.
struct Draft<'a> {
    source: &'a Branching,
    parts: Parts,
    wires: u32,
    inputs: FxHashMap<usize, Input>,
    slots: Vec<Holder>,
    /// The node that gates are being added to, and its own numbers for the rows that it reads.
    open: Branch,
    open_sources: FxHashMap<Origin, typed::Source>,
}

/// A row from outside a node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Constant(u32),
    Wire(sum::Wire),
}

impl<'a> Draft<'a> {
    fn new(segments: &Segments<'a>, new_inputs: &[usize]) -> Self {
        let mut draft = Self {
            source: segments.source,
            parts: Parts {
                unit_bits: 1,
                row_len: segments.row_len,
                ..Parts::default()
            },
            wires: 0,
            inputs: FxHashMap::default(),
            slots: vec![Holder::Step(0); segments.layers.slots()],
            open: Branch::default(),
            open_sources: FxHashMap::default(),
        };
        for &input in &segments.carried_inputs {
            let wire = draft.add_input(WireKind::Control);
            draft.inputs.insert(input, Input::Control(wire));
        }
        for &slot in &segments.live_slots {
            draft.slots[slot as usize] = Holder::Wire(draft.add_input(WireKind::Row));
        }
        for &input in new_inputs {
            let wire = draft.add_input(WireKind::Sample);
            draft.inputs.insert(input, Input::Bit(wire));
        }
        draft
    }

    fn add_input(&mut self, kind: WireKind) -> sum::Wire {
        self.parts.inputs.push(kind);
        self.wires += 1;
        sum::Wire(self.wires - 1)
    }

    /// Gives the number of its first output.
    fn add_node(&mut self, node: Node) -> u32 {
        let first = self.wires;
        self.wires += node.outputs() as u32;
        self.parts.nodes.push(node);
        first
    }

    /// An input's control, which is made only if something needs it.
    fn control(&mut self, input: usize) -> sum::Wire {
        match self.inputs[&input] {
            Input::Control(control) => control,
            Input::Bit(bit) => {
                let control = sum::Wire(self.add_node(Node::Promote(Promote {
                    sum: bit.into(),
                    pair: false,
                    gadget: 0,
                })));
                self.inputs.insert(input, Input::Control(control));
                control
            }
        }
    }

    fn add_layer(&mut self, layer: &Layer, live_before: &[u32], threads: usize) {
        let gates = &layer.gates;
        if gates.is_empty() {
            return;
        }
        let most_shares = threads.min(gates.len() / MIN_SHARE);
        let shares = most_shares.max(gates.len().div_ceil(NODE_GATES));
        let is_full = self.open.controls.len() >= NODE_CONTROLS
            || self.open.steps.len() + gates.len() > NODE_GATES;
        if shares > 1 || is_full {
            self.close_node(live_before);
        }
        if shares == 1 {
            return self.add_gates(layer, gates);
        }
        for share in gates.chunks(gates.len().div_ceil(shares)) {
            self.add_gates(layer, share);
            let written: Vec<u32> = share.iter().map(|gate| gate.output).collect();
            self.close_node(&written);
        }
    }

    fn add_gates(&mut self, layer: &Layer, gates: &[Gate]) {
        let wire = self.control(layer.input);
        let control = Some(self.open.controls.len() as u32);
        self.open.controls.push(wire);
        for gate in gates {
            let rows = [self.row(gate.low, 0), self.row(gate.high, layer.shift)];
            self.slots[gate.output as usize] = Holder::Step(self.open.steps.len() as u32);
            self.open.steps.push(Step { control, rows });
        }
    }

    /// A wire's row as the open node reads it, moved down by `shift` places.
    fn row(&mut self, wire: Wire, shift: usize) -> Row {
        let source = match wire.source {
            Source::Constant(index) => self.import(Origin::Constant(index)),
            Source::Slot(slot) => match self.slots[slot as usize] {
                Holder::Step(step) => typed::Source::Step(step),
                Holder::Wire(wire) => self.import(Origin::Wire(wire)),
            },
        };
        let full_turn = 2 * self.parts.row_len;
        Row {
            source,
            rotation: ((full_turn - shift) % full_turn) as u32,
            offset: if wire.negated { HALF } else { 0 },
        }
    }

    fn import(&mut self, origin: Origin) -> typed::Source {
        let open = &mut self.open;
        *self
            .open_sources
            .entry(origin)
            .or_insert_with(|| match origin {
                Origin::Constant(index) => {
                    open.clear.push(row_of_bits(self.source.constant(index)));
                    typed::Source::Clear(open.clear.len() as u32 - 1)
                }
                Origin::Wire(wire) => {
                    open.rows.push(wire);
                    typed::Source::Wire(open.rows.len() as u32 - 1)
                }
            })
    }

    /// Ends the open node. It keeps the rows that it has made for these slots.
    fn close_node(&mut self, needed_slots: &[u32]) {
        let mut branch = std::mem::take(&mut self.open);
        self.open_sources.clear();
        let mut kept = Vec::new();
        for &slot in needed_slots {
            if let Holder::Step(step) = self.slots[slot as usize] {
                kept.push((step, slot));
            }
        }
        if kept.is_empty() {
            return;
        }
        kept.sort_unstable();
        branch.kept = kept.iter().map(|&(step, _)| step).collect();
        let first = self.add_node(Node::Branch(Box::new(branch)));
        for (wire, (_, slot)) in (first..).zip(kept) {
            self.slots[slot as usize] = Holder::Wire(sum::Wire(wire));
        }
    }

    /// The outputs that the next segment takes.
    fn carry(&mut self, inputs: &[usize], slots: &[u32]) -> Vec<Sum> {
        let mut outputs = Vec::new();
        for &input in inputs {
            outputs.push(self.control(input).into());
        }
        for &slot in slots {
            let Holder::Wire(wire) = self.slots[slot as usize] else {
                unreachable!("every node is closed");
            };
            outputs.push(wire.into());
        }
        outputs
    }

    /// The results' bits. Only a step's row can be extracted, so each result is first added to zero.
    fn extract(&mut self, results: &[Wire]) -> Vec<Sum> {
        let zero = self.row(Wire::of_bit(false), 0);
        for (step, &result) in (0..).zip(results) {
            let rows = [self.row(result, 0), zero];
            self.open.steps.push(Step {
                control: None,
                rows,
            });
            for coefficient in 0..self.source.result_bits() as u32 {
                self.open.results.push(Extraction { step, coefficient });
            }
        }
        if self.open.results.is_empty() {
            return Vec::new();
        }
        let branch = std::mem::take(&mut self.open);
        let first = self.add_node(Node::Branch(Box::new(branch)));
        let bits = first..self.wires;
        bits.map(|wire| sum::Wire(wire).into()).collect()
    }

    fn finish(mut self, outputs: Vec<Sum>) -> Program {
        self.parts.outputs = outputs;
        Program::from_parts(self.parts).expect("a segment reads only what it has")
    }
}

/// The row that has 1/2 for each set bit.
fn row_of_bits(bits: &[bool]) -> ClearRow {
    let mut words = Vec::with_capacity(bits.len().div_ceil(32));
    for bits in bits.chunks(32) {
        let mut word = 0;
        for (place, &bit) in (0..).zip(bits) {
            word |= (Torus::from(bit) * HALF) >> place;
        }
        words.push(word);
    }
    ClearRow::from_parts(1, words).expect("a value may have one bit")
}
