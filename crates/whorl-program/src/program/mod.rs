//! The program graph that everything lowers to.
//!
//! A program is a list of nodes joined by wires. Most wires are *samples*: encrypted points of the torus,
//! of which weighted sums are free. There are five kinds of node:
//!
//! | Node | Reads | Gives | Time in g |
//! |---|---|---|---|
//! | [`Lookup`] | a sum | a fresh sample, through a small table | 1 |
//! | [`Promote`] | a sum of one bit or two | a *control* for each | 2.7 |
//! | [`Expand`] | fresh inputs | a control for each of one bit or two | 0.3 |
//! | [`Pack`] | many sums | a *row*, which holds one in each coefficient | 0.01 a sum |
//! | [`Branch`] | controls and rows | samples, through a network of CMux gates | 0.007 a gate |
//!
//! A [`WideSum`] is no node, but a sum at each of many scales.
//!
//! A [`Builder`] makes programs, and refuses any node that would break the failure bound.
//!
//! ```
//! use whorl_program::budget::Budget;
//! use whorl_program::program::{Bit, Builder};
//! use whorl_program::sum::{Wire, torus};
//!
//! // The square of a 4-bit number, from a table.
//! let mut builder = Builder::new(Budget::EXAMPLE, 4);
//! let index: Vec<Bit> = (0..4).map(|input| Bit::new(Wire(input).into(), 2)).collect();
//! let square = builder.table(&index, 8, |x, bit| torus(((x * x) >> bit & 1) as i32, 2))?;
//! let program = builder.finish(square)?;
//! assert_eq!((program.mix().promotes, program.mix().lookups), (2, 0));
//! let nine = [true, false, false, true, false, false, false, false];
//! assert_eq!(program.evaluate(&[true, true, false, false]), nine);
//! # Ok::<(), whorl_program::program::OverBudget>(())
//! ```

mod account;
mod branch;
mod builder;
mod clear;
mod controls;
mod node;
mod pieces;
mod rows;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod wide;

pub use branch::{
    Branch, ClearRow, Extraction, Operand, Row, RowArithmetic, RowData, Source, Step,
};
pub use builder::{Bit, Builder, OverBudget};
pub use controls::{Control, Digit};
pub use node::{Expand, Lookup, Node, Pack, Promote, Table, WireKind};
pub use wide::{WideInput, WideSum};

use self::account::Account;
use crate::budget::Budget;
use crate::cost::Costs;
use crate::noise::Noise;
use crate::sum::{Sum, Wire};

/// Rows are polynomials of a ring that a processor's cache can hold.
const MAX_ROW_LEN: usize = 1 << 16;
/// As many as [`Controls::gadgets`](crate::budget::Controls::gadgets) has.
const GADGETS: u8 = 3;

/// Nodes in dependency order. The inputs are the first wires, and each node's outputs follow in turn.
///
/// The inputs and outputs of a program that [fits](Self::fits) a budget are bits in its encoding, and
/// the outputs are quiet enough to be another run's inputs. Fresh inputs and wide outputs are the exceptions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    unit_bits: u32,
    /// 0 if there are no rows.
    row_len: usize,
    inputs: usize,
    /// Of every wire.
    kinds: Vec<WireKind>,
    tables: Vec<Table>,
    nodes: Vec<Node>,
    /// Each node's first output.
    first_outputs: Vec<Wire>,
    outputs: Vec<Sum>,
    has_wide_outputs: bool,
}

/// All that a [`Program`] is made of.
#[derive(Clone, Debug, Default)]
pub struct Parts {
    pub unit_bits: u32,
    pub row_len: usize,
    pub inputs: Vec<WireKind>,
    pub tables: Vec<Table>,
    pub nodes: Vec<Node>,
    /// A control or a row is an output as the sum of itself alone.
    pub outputs: Vec<Sum>,
    pub has_wide_outputs: bool,
}

/// How many operations of each kind one run takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mix {
    /// Ordinary bootstraps. Lookups of public wires are not among them.
    pub lookups: usize,
    /// Circuit bootstraps.
    pub promotes: usize,
    /// The controls that those make, or that fresh inputs give.
    pub controls: usize,
    pub cmux: usize,
    /// The samples that are packed into rows.
    pub packed: usize,
}

impl Mix {
    /// The blind rotations, of both kinds.
    pub fn bootstraps(&self) -> usize {
        self.lookups + self.promotes
    }
}

impl Program {
    fn empty(unit_bits: u32, row_len: usize, inputs: Vec<WireKind>) -> Self {
        Self {
            unit_bits,
            row_len,
            inputs: inputs.len(),
            kinds: inputs,
            tables: Vec::new(),
            nodes: Vec::new(),
            first_outputs: Vec::new(),
            outputs: Vec::new(),
            has_wide_outputs: false,
        }
    }

    /// Adds a node, and gives its first output.
    fn push(&mut self, node: Node) -> Wire {
        let first = Wire(self.kinds.len() as u32);
        let (kind, count) = match &node {
            Node::Lookup(lookup) if self.is_public(&lookup.sum) => (WireKind::Public, 1),
            Node::Lookup(_) => (WireKind::Sample, 1),
            Node::Promote(_) | Node::Expand(_) => (WireKind::Control, node.outputs()),
            Node::Pack(_) => (WireKind::Row, 1),
            Node::Branch(branch) => (WireKind::Sample, branch.results.len()),
        };
        self.kinds.resize(first.index() + count, kind);
        self.kinds
            .resize(first.index() + node.outputs(), WireKind::Row);
        self.nodes.push(node);
        self.first_outputs.push(first);
        first
    }

    /// The program of these parts, or `None` if a node reads a wire too early or of the wrong kind, or
    /// names something that is not there. Nothing is known of its noise until it is found to fit a budget.
    pub fn from_parts(parts: Parts) -> Option<Self> {
        let has_sound_rows =
            parts.row_len == 0 || (parts.row_len.is_power_of_two() && parts.row_len <= MAX_ROW_LEN);
        if !(1..=12).contains(&parts.unit_bits) || !has_sound_rows {
            return None;
        }
        let mut program = Self::empty(parts.unit_bits, parts.row_len, parts.inputs);
        program.tables = parts.tables;
        for node in parts.nodes {
            if !program.can_add(&node) {
                return None;
            }
            program.push(node);
        }
        let is_sound = |sum: &Sum| match sum.terms() {
            &[(wire, 1)] if sum.constant() == 0 => wire.index() < program.wires(),
            _ => program.holds_points(sum),
        };
        if !parts.outputs.iter().all(is_sound) {
            return None;
        }
        program.outputs = parts.outputs;
        program.has_wide_outputs = parts.has_wide_outputs;
        Some(program)
    }

    fn holds_points(&self, sum: &Sum) -> bool {
        let kind = |wire: Wire| self.kinds.get(wire.index());
        sum.wires()
            .all(|wire| kind(wire).is_some_and(|kind| kind.is_point()))
    }

    fn can_add(&self, node: &Node) -> bool {
        let all_are = |wires: &[Wire], kind| {
            let is_of_kind = |wire: &Wire| self.kinds.get(wire.index()) == Some(&kind);
            wires.iter().all(is_of_kind)
        };
        let is_sound = match node {
            Node::Lookup(lookup) => {
                (lookup.table as usize) < self.tables.len() && !lookup.sum.terms().is_empty()
            }
            Node::Promote(promote) => promote.gadget < GADGETS,
            Node::Expand(expand) => {
                let is_fresh_wire = |sum: &Sum| match sum.terms() {
                    &[(wire, 1)] => sum.constant() == 0 && all_are(&[wire], WireKind::Fresh),
                    _ => false,
                };
                expand.gadget < GADGETS
                    && self.row_len > 0
                    && expand.levels() > 0
                    && expand.levels() * node.outputs() == expand.sums.len()
                    && expand.sums.iter().all(is_fresh_wire)
            }
            Node::Pack(pack) => {
                pack.stride.is_power_of_two()
                    && (1..=self.row_len / pack.stride).contains(&pack.sums.len())
            }
            Node::Branch(branch) => {
                branch.is_well_formed(self.row_len)
                    && all_are(&branch.controls, WireKind::Control)
                    && all_are(&branch.rows, WireKind::Row)
            }
        };
        is_sound && node.outputs() > 0 && node.sums().iter().all(|sum| self.holds_points(sum))
    }

    /// An input or output bit is encoded as `bit / 2^unit_bits`.
    pub fn unit_bits(&self) -> u32 {
        self.unit_bits
    }

    /// The coefficients in a row; 0 if the program has no rows.
    pub fn row_len(&self) -> usize {
        self.row_len
    }

    pub fn inputs(&self) -> usize {
        self.inputs
    }

    pub fn input_kinds(&self) -> &[WireKind] {
        &self.kinds[..self.inputs]
    }

    pub fn wires(&self) -> usize {
        self.kinds.len()
    }

    pub fn kind(&self, wire: Wire) -> WireKind {
        self.kinds[wire.index()]
    }

    /// Whether the server knows the sum's value.
    pub fn is_public(&self, sum: &Sum) -> bool {
        sum.wires().all(|wire| self.kind(wire) == WireKind::Public)
    }

    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The wires that a node drives.
    pub fn outputs_of(&self, node: usize) -> impl Iterator<Item = Wire> + use<> {
        let first = self.first_outputs[node].0;
        (first..first + self.nodes[node].outputs() as u32).map(Wire)
    }

    /// The node that drives a wire; `None` for an input.
    pub fn driver(&self, wire: Wire) -> Option<usize> {
        let after = self.first_outputs.partition_point(|&first| first <= wire);
        after.checked_sub(1)
    }

    /// The lookups among its nodes. If it has no others, lookup `i` drives wire `inputs + i`.
    pub fn lookups(&self) -> Vec<&Lookup> {
        let mut lookups = Vec::new();
        for node in &self.nodes {
            if let Node::Lookup(lookup) = node {
                lookups.push(lookup);
            }
        }
        lookups
    }

    pub fn outputs(&self) -> &[Sum] {
        &self.outputs
    }

    /// Whether the outputs are the scales of [`WideSum`]s, in place of bits.
    pub fn has_wide_outputs(&self) -> bool {
        self.has_wide_outputs
    }

    /// Whether every input and output is a bit in the budget's encoding.
    pub fn is_on_bits(&self) -> bool {
        !self.has_wide_outputs && !self.input_kinds().contains(&WireKind::Fresh)
    }

    /// Whether it takes a key that can make controls.
    pub fn needs_controls(&self) -> bool {
        // A branch of public rows alone reads no control, but its results still cross the bridge.
        let is_branch = |node: &Node| matches!(node, Node::Branch(_));
        self.kinds.iter().any(|kind| !kind.is_point()) || self.nodes.iter().any(is_branch)
    }

    pub fn mix(&self) -> Mix {
        let mut mix = Mix::default();
        for node in &self.nodes {
            match node {
                Node::Lookup(lookup) => mix.lookups += usize::from(!self.is_public(&lookup.sum)),
                Node::Promote(_) => {
                    mix.promotes += 1;
                    mix.controls += node.outputs();
                }
                Node::Expand(_) => mix.controls += node.outputs(),
                Node::Pack(pack) => mix.packed += pack.sums.len(),
                Node::Branch(branch) => mix.cmux += branch.cmux(),
            }
        }
        mix
    }

    /// Whether a node takes a blind rotation.
    pub fn is_bootstrap(&self, node: &Node) -> bool {
        match node {
            Node::Lookup(lookup) => !self.is_public(&lookup.sum),
            Node::Promote(_) => true,
            Node::Expand(_) | Node::Pack(_) | Node::Branch(_) => false,
        }
    }

    /// The sum that a node rounds to the nearest of `2^bits` slots, with those bits.
    pub fn rotation_of<'a>(&self, node: &'a Node) -> Option<(&'a Sum, u32)> {
        match node {
            Node::Lookup(lookup) => Some((&lookup.sum, self.tables[lookup.table as usize].bits())),
            Node::Promote(promote) => Some((&promote.sum, promote.bits())),
            Node::Expand(_) | Node::Pack(_) | Node::Branch(_) => None,
        }
    }

    /// Whether it goes from bits to bits, and each of its branches is a whole network.
    fn is_whole(&self) -> bool {
        let keeps_rows =
            |node: &Node| matches!(node, Node::Branch(branch) if !branch.kept.is_empty());
        self.input_kinds().iter().all(|kind| kind.is_point())
            && self.outputs.iter().all(|sum| self.holds_points(sum))
            && !self.nodes.iter().any(keeps_rows)
    }

    /// The node that drives a row of a whole program.
    fn pack_of(&self, row: Wire) -> &Pack {
        match self.driver(row).map(|node| &self.nodes[node]) {
            Some(Node::Pack(pack)) => pack,
            _ => panic!("the program is part of a longer network"),
        }
    }

    /// The number of bootstraps, of both kinds, on the longest path.
    pub fn depth(&self) -> usize {
        let mut depths = vec![0; self.inputs];
        for node in &self.nodes {
            let deepest = node.operands().map(|wire| depths[wire.index()]).max();
            let depth = deepest.unwrap_or(0) + usize::from(self.is_bootstrap(node));
            depths.resize(depths.len() + node.outputs(), depth);
        }
        depths.into_iter().max().unwrap_or(0)
    }

    /// The gadget of a control. One that is an input has the first.
    pub fn gadget(&self, control: Wire) -> u8 {
        match self.driver(control).map(|node| &self.nodes[node]) {
            Some(Node::Promote(promote)) => promote.gadget,
            Some(Node::Expand(expand)) => expand.gadget,
            _ => 0,
        }
    }

    /// What a node takes in a full batch, in g.
    pub fn cost(&self, node: &Node, costs: &Costs) -> f64 {
        match node {
            Node::Lookup(lookup) if self.is_public(&lookup.sum) => 0.0,
            Node::Lookup(_) => costs.lookup.batched,
            Node::Promote(promote) => {
                costs.promote.batched + f64::from(promote.gadget) * costs.promote_per_gadget
            }
            Node::Expand(expand) => costs.expand(expand.levels(), node.outputs(), self.row_len),
            Node::Pack(pack) => costs.pack_at(pack.sums.len(), pack.stride, self.row_len),
            Node::Branch(branch) => {
                let cmux_under = |&control: &Wire| costs.cmux_with(self.gadget(control));
                let each: Vec<f64> = branch.controls.iter().map(cmux_under).collect();
                let controls = branch.steps.iter().filter_map(|step| step.control);
                let gates: f64 = controls.map(|control| each[control as usize]).sum();
                let rows = branch.results.chunk_by(|a, b| a.step == b.step).count();
                gates + rows as f64 * costs.bridge + branch.results.len() as f64 * costs.extract
            }
        }
    }

    /// What one run takes on one thread if all batches are full, in g.
    pub fn work(&self, budget: &Budget) -> f64 {
        let each = self.nodes.iter().map(|node| self.cost(node, &budget.costs));
        each.sum()
    }

    /// Whether the encoding is the budget's, every bootstrap keeps its failure bound, and the outputs
    /// are fit to be inputs.
    pub fn fits(&self, budget: &Budget) -> bool {
        self.unit_bits == budget.unit_bits
            && Account::of(self, budget).is_some_and(|account| account.check(self).is_ok())
    }

    /// A bound on the probability that any bootstrap or wide output of one run fails, as a base-2 logarithm.
    pub fn log2_failure(&self, budget: &Budget) -> f64 {
        let Some(account) = Account::of(self, budget) else {
            return 0.0;
        };
        let each = self.nodes.iter().map(|node| account.failure(self, node));
        let wide_outputs = self.outputs.iter().filter(|_| self.has_wide_outputs);
        let each = each.chain(wide_outputs.map(|sum| account.wide_output_failure(self, sum)));
        each.sum::<f64>().clamp(f64::MIN_POSITIVE, 1.0).log2()
    }

    /// The bound on each of these sums' noise; `None` if the budget cannot run the program.
    pub fn noise<'a>(
        &self,
        budget: &Budget,
        sums: impl IntoIterator<Item = &'a Sum>,
    ) -> Option<Vec<Noise>> {
        let account = Account::of(self, budget)?;
        let each = sums.into_iter().map(|sum| account.noise(self, sum));
        Some(each.collect())
    }

    /// The same program with only these nodes, in this order. They must include all that they read.
    fn reordered(self, order: impl IntoIterator<Item = usize>) -> Self {
        let inputs = self.input_kinds().to_vec();
        let mut reordered = Self::empty(self.unit_bits, self.row_len, inputs);
        let mut numbers: Vec<Wire> = (0..self.wires() as u32).map(Wire).collect();
        let mut nodes: Vec<Option<Node>> = self.nodes.into_iter().map(Some).collect();
        for index in order {
            let mut node = nodes[index].take().expect("each node is placed once");
            node.renumber(|wire| numbers[wire.index()]);
            let (old, count) = (self.first_outputs[index], node.outputs());
            let new = reordered.push(node);
            for output in 0..count {
                numbers[old.index() + output] = Wire(new.0 + output as u32);
            }
        }
        let renumbered = |sum: &Sum| sum.renumbered(|wire| numbers[wire.index()]);
        reordered.outputs = self.outputs.iter().map(renumbered).collect();
        reordered.has_wide_outputs = self.has_wide_outputs;
        reordered.tables = self.tables;
        if !reordered.needs_controls() {
            reordered.row_len = 0;
        }
        reordered
    }
}
