//! All the gates that some leaves decide.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use crate::logic::{Logic, Node, Signal};

/// The most readers that one closure looks at. Past this it is cut short, which keeps it correct.
const MAX_READERS_TRIED: usize = 100_000;

/// The gates that depend on nothing but a few leaves.
pub struct Cone {
    /// In increasing order, as are the gates.
    pub leaves: Vec<u32>,
    pub gates: Vec<u32>,
    /// The gates that something outside the cone reads.
    pub outputs: Vec<u32>,
}

/// A cone's gates by themselves, to be simulated. Its nodes have *places*: the leaves, and then the gates.
pub struct ConeGates {
    leaves: usize,
    places: FxHashMap<usize, usize>,
    /// Their operands are places.
    gates: Vec<Node>,
}

impl ConeGates {
    /// All the gates between `cone`'s leaves and its gates.
    pub fn new(logic: &Logic, cone: &Cone) -> Self {
        let leaves = cone.leaves.iter().map(|&leaf| leaf as usize);
        let mut places: FxHashMap<usize, usize> = leaves.zip(0..).collect();
        let mut gates = Vec::with_capacity(cone.gates.len());
        let mut stack: Vec<usize> = cone.gates.iter().rev().map(|&gate| gate as usize).collect();
        while let Some(&node) = stack.last() {
            if places.contains_key(&node) {
                stack.pop();
                continue;
            }
            let (Node::And(a, b) | Node::Xor(a, b)) = logic.nodes()[node] else {
                unreachable!("a cone's leaves decide its gates");
            };
            let placed =
                |bit: Signal| Some(Signal::new(*places.get(&bit.node())?, bit.is_inverted()));
            let (Some(a), Some(b)) = (placed(a), placed(b)) else {
                stack.extend([a.node(), b.node()]);
                continue;
            };
            places.insert(node, places.len());
            gates.push(match logic.nodes()[node] {
                Node::And(..) => Node::And(a, b),
                _ => Node::Xor(a, b),
            });
        }
        Self {
            leaves: cone.leaves.len(),
            places,
            gates,
        }
    }

    pub fn leaves(&self) -> usize {
        self.leaves
    }

    pub fn nodes(&self) -> usize {
        self.places.len()
    }

    pub fn place(&self, node: usize) -> usize {
        self.places[&node]
    }

    /// For each place, the set of leaves that it is wired to.
    pub fn supports(&self) -> Vec<u32> {
        let mut supports: Vec<u32> = (0..self.leaves).map(|leaf| 1 << leaf).collect();
        for gate in &self.gates {
            if let Node::And(a, b) | Node::Xor(a, b) = gate {
                supports.push(supports[a.node()] | supports[b.node()]);
            }
        }
        supports
    }

    /// Fills `values` with the word of each place, given those of the leaves.
    pub fn simulate(&self, leaves: &[u64], values: &mut Vec<u64>) {
        values.clear();
        values.extend(leaves);
        for gate in &self.gates {
            values.push(match *gate {
                Node::And(a, b) => a.read(values) & b.read(values),
                Node::Xor(a, b) => a.read(values) ^ b.read(values),
                _ => unreachable!("a cone holds only gates"),
            });
        }
    }
}

pub struct Closures<'a> {
    logic: &'a Logic,
    fanouts: &'a [u32],
    /// Each gate is listed under its operand with fewer readers, so a busy leaf costs little.
    /// The lists are chained: a node's first gate, and each gate's next, with 0 at the end.
    first_reader: Vec<u32>,
    next_reader: Vec<u32>,
    /// For each node of the cone being made, its readers in the cone.
    inner_readers: Vec<Option<u32>>,
}

impl<'a> Closures<'a> {
    pub fn new(logic: &'a Logic, fanouts: &'a [u32]) -> Self {
        let mut first_reader = vec![0; fanouts.len()];
        let mut next_reader = vec![0; fanouts.len()];
        for (index, node) in logic.nodes().iter().enumerate() {
            if let Node::And(a, b) | Node::Xor(a, b) = *node
                && fanouts[index] > 0
            {
                let quieter = std::cmp::min_by_key(a.node(), b.node(), |&node| fanouts[node]);
                next_reader[index] = first_reader[quieter];
                first_reader[quieter] = index as u32;
            }
        }
        Self {
            logic,
            fanouts,
            first_reader,
            next_reader,
            inner_readers: vec![None; fanouts.len()],
        }
    }

    pub fn cone_of(&mut self, leaves: Vec<u32>) -> Cone {
        // In the order of the nodes, both operands of a gate are settled by its turn.
        let mut waiting = BinaryHeap::new();
        for &leaf in &leaves {
            self.admit(leaf, &mut waiting);
        }
        let mut gates = Vec::new();
        for _ in 0..MAX_READERS_TRIED {
            let Some(Reverse(gate)) = waiting.pop() else {
                break;
            };
            let operands = || self.logic.operands(gate as usize);
            let is_inside = |node: usize| self.inner_readers[node].is_some();
            if is_inside(gate as usize) || !operands().all(|operand| is_inside(operand.node())) {
                continue;
            }
            for operand in operands() {
                *self.inner_readers[operand.node()].get_or_insert(0) += 1;
            }
            self.admit(gate, &mut waiting);
            gates.push(gate);
        }
        let is_output =
            |&&gate: &&u32| self.inner_readers[gate as usize] != Some(self.fanouts[gate as usize]);
        let outputs = gates.iter().filter(is_output).copied().collect();
        for &node in leaves.iter().chain(&gates) {
            self.inner_readers[node as usize] = None;
        }
        Cone {
            leaves,
            gates,
            outputs,
        }
    }

    fn admit(&mut self, node: u32, waiting: &mut BinaryHeap<Reverse<u32>>) {
        self.inner_readers[node as usize] = Some(0);
        let mut reader = self.first_reader[node as usize];
        while reader != 0 && waiting.len() < MAX_READERS_TRIED {
            waiting.push(Reverse(reader));
            reader = self.next_reader[reader as usize];
        }
    }
}
