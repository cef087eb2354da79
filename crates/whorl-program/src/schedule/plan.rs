//! What every row of a run shares: who reads each wire, and how urgent each node is.

use std::ops::Range;

use super::Operation;
use crate::cost::Costs;
use crate::program::{Program, WireKind};
use crate::sum::{Sum, Wire};

/// Heights are whole numbers of this fraction of a g.
const HEIGHT_UNITS: f64 = 8.0;

/// A program's graph. Wires and nodes are plain indices here.
pub(super) struct Plan {
    pub costs: Costs,
    pub inputs: usize,
    pub operations: Vec<Operation>,
    /// For each node, the time of the longest path that starts at it.
    pub heights: Vec<u32>,
    /// The wires of each output's sum in turn.
    pub output_wires: Vec<usize>,
    pub bootstraps: u64,
    kinds: Vec<WireKind>,
    /// For each wire but the inputs.
    drivers: Vec<u32>,
    /// For each node, and then the number of wires.
    first_outputs: Vec<u32>,
    operands: Lists,
    readers: Lists,
}

/// Many short lists in one allocation. List `i` is `items[starts[i]..starts[i + 1]]`.
struct Lists {
    starts: Vec<usize>,
    items: Vec<u32>,
}

impl Lists {
    fn get(&self, list: usize) -> impl Iterator<Item = usize> + use<'_> {
        let items = &self.items[self.starts[list]..self.starts[list + 1]];
        items.iter().map(|&item| item as usize)
    }

    /// For each item below `count`, the lists that hold it.
    fn transposed(&self, count: usize) -> Self {
        let mut starts = vec![0; count + 1];
        for &item in &self.items {
            starts[item as usize + 1] += 1;
        }
        for item in 0..count {
            starts[item + 1] += starts[item];
        }
        let mut next = starts.clone();
        let mut items = vec![0; self.items.len()];
        for list in 0..self.starts.len() - 1 {
            for item in self.get(list) {
                items[next[item]] = list as u32;
                next[item] += 1;
            }
        }
        Self { starts, items }
    }
}

impl Plan {
    pub fn new(program: &Program, costs: Costs) -> Self {
        let nodes = program.nodes();
        let mut operands = Lists {
            starts: vec![0],
            items: Vec::new(),
        };
        let mut drivers = Vec::new();
        let mut first_outputs = vec![program.inputs() as u32];
        for (index, node) in (0..).zip(nodes) {
            operands.items.extend(node.operands().map(|wire| wire.0));
            operands.starts.push(operands.items.len());
            drivers.resize(drivers.len() + node.outputs(), index);
            first_outputs.push((program.inputs() + drivers.len()) as u32);
        }
        let output_wires = program.outputs().iter().flat_map(Sum::wires);
        let mut plan = Self {
            costs,
            inputs: program.inputs(),
            operations: nodes
                .iter()
                .map(|node| Operation::of(program, node))
                .collect(),
            heights: vec![0; nodes.len()],
            output_wires: output_wires.map(Wire::index).collect(),
            bootstraps: program.mix().bootstraps() as u64,
            kinds: (0..program.wires() as u32)
                .map(|wire| program.kind(Wire(wire)))
                .collect(),
            drivers,
            first_outputs,
            readers: operands.transposed(program.wires()),
            operands,
        };
        for (index, node) in nodes.iter().enumerate().rev() {
            let readers = plan.outputs(index).flat_map(|wire| plan.readers(wire));
            let after = readers.map(|reader| plan.heights[reader]).max();
            let own = (program.cost(node, &costs) * HEIGHT_UNITS).ceil() as u32;
            plan.heights[index] = after.unwrap_or(0).saturating_add(own);
        }
        plan
    }

    pub fn nodes(&self) -> usize {
        self.operations.len()
    }

    pub fn wires(&self) -> usize {
        self.kinds.len()
    }

    pub fn operands(&self, node: usize) -> impl Iterator<Item = usize> + use<'_> {
        self.operands.get(node)
    }

    pub fn outputs(&self, node: usize) -> Range<usize> {
        self.first_outputs[node] as usize..self.first_outputs[node + 1] as usize
    }

    /// The nodes that read a wire, once for each time that they do.
    pub fn readers(&self, wire: usize) -> impl Iterator<Item = usize> + use<'_> {
        self.readers.get(wire)
    }

    /// `None` for an input.
    pub fn driver(&self, wire: usize) -> Option<usize> {
        Some(self.drivers[wire.checked_sub(self.inputs)?] as usize)
    }

    pub fn is_bootstrap(&self, node: usize) -> bool {
        self.operations[node].batch_cost(&self.costs).is_some()
    }

    /// Controls and rows are large and quickly made again, so snapshots leave them out.
    pub fn is_transient(&self, wire: usize) -> bool {
        !self.kinds[wire].is_point()
    }

    /// About how many samples' memory a wire takes.
    pub fn size(&self, wire: usize) -> usize {
        match self.kinds[wire] {
            WireKind::Sample | WireKind::Fresh | WireKind::Public => 1,
            WireKind::Row => 4,
            WireKind::Control => 36,
        }
    }
}
