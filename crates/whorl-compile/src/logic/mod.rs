//! Boolean logic as a graph of AND and XOR nodes with inverted edges, folded and hashed as it is built.
//!
//! Tables, products and other wide [`Operation`]s stay whole in the graph, so that the planner can
//! choose between gates and CMux for each.

mod bdd;
mod copy;
mod operation;
mod patterns;

use std::ops::Not;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use self::bdd::Bdd;
pub use self::copy::Subcircuit;
pub(crate) use self::copy::operand_pattern;
use self::operation::Calls;
pub use self::operation::{Call, Operation};
pub(crate) use self::patterns::Xorshift;

/// The truth table of each of six variables: bit `row` of word `i` is bit `i` of `row`.
pub(crate) const VARIABLES: [u64; 6] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

/// A node's value or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signal(u32);

impl Signal {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn new(node: usize, inverted: bool) -> Self {
        Self((node as u32) << 1 | u32::from(inverted))
    }

    pub fn node(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn inverted_if(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }

    pub fn constant(value: bool) -> Self {
        Self::FALSE.inverted_if(value)
    }

    /// The value, if this is one of the two constants.
    pub fn as_constant(self) -> Option<bool> {
        (self.node() == 0).then_some(self.is_inverted())
    }

    /// This signal in another graph, given what each node has become there.
    pub fn translated(self, nodes: &[Signal]) -> Self {
        nodes[self.node()].inverted_if(self.is_inverted())
    }

    /// This signal's word, given each node's.
    pub(crate) fn read(self, words: &[u64]) -> u64 {
        words[self.node()] ^ u64::from(self.is_inverted()).wrapping_neg()
    }
}

impl Not for Signal {
    type Output = Self;
    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    False,
    Input(u32),
    And(Signal, Signal),
    /// Its operands are never inverted.
    Xor(Signal, Signal),
    /// One output of [`Logic::call`]. A call's outputs are consecutive nodes.
    Wide {
        call: u32,
        output: u32,
    },
}

/// Nodes in dependency order. Node 0 is the constant false.
#[derive(Clone, Debug)]
pub struct Logic {
    nodes: Vec<Node>,
    inputs: u32,
    known: FxHashMap<Node, Signal>,
    calls: Calls,
}

impl Default for Logic {
    fn default() -> Self {
        Self {
            nodes: vec![Node::False],
            inputs: 0,
            known: FxHashMap::default(),
            calls: Calls::default(),
        }
    }
}

impl Logic {
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn inputs(&self) -> usize {
        self.inputs as usize
    }

    /// Declares the next input.
    pub fn input(&mut self) -> Signal {
        self.inputs += 1;
        self.intern(Node::Input(self.inputs - 1))
    }

    pub fn and(&mut self, a: Signal, b: Signal) -> Signal {
        let (a, b) = (a.min(b), a.max(b));
        if a == Signal::FALSE || a == !b {
            Signal::FALSE
        } else if a == Signal::TRUE || a == b {
            b
        } else {
            self.intern(Node::And(a, b))
        }
    }

    pub fn or(&mut self, a: Signal, b: Signal) -> Signal {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Signal, b: Signal) -> Signal {
        let invert = a.is_inverted() != b.is_inverted();
        let (a, b) = (
            Signal::new(a.node().min(b.node()), false),
            Signal::new(a.node().max(b.node()), false),
        );
        let plain = if a == b {
            Signal::FALSE
        } else if a == Signal::FALSE {
            b
        } else {
            self.intern(Node::Xor(a, b))
        };
        plain.inverted_if(invert)
    }

    pub fn mux(&mut self, select: Signal, if_true: Signal, if_false: Signal) -> Signal {
        let (kept_true, kept_false) = (self.and(select, if_true), self.and(!select, if_false));
        self.or(kept_true, kept_false)
    }

    pub fn majority(&mut self, a: Signal, b: Signal, c: Signal) -> Signal {
        let (both, one) = (self.and(a, b), self.xor(a, b));
        let carried = self.and(one, c);
        self.xor(both, carried)
    }

    /// The outputs of `operation` on `operands`. Panics unless it takes that many.
    pub fn apply(&mut self, operation: &Arc<dyn Operation>, operands: &[Signal]) -> Vec<Signal> {
        assert_eq!(operands.len(), operation.inputs(), "one for each input");
        let constants: Option<Vec<bool>> = operands.iter().map(|bit| bit.as_constant()).collect();
        if let Some(constants) = constants {
            let values = operation.evaluate(&constants);
            return values.into_iter().map(Signal::constant).collect();
        }
        if let Some(simpler) = operation.fold(self, operands) {
            return simpler;
        }
        let call = self.calls.intern(operation, operands, self.nodes.len());
        if self.call(call).first_node == self.nodes.len() {
            for output in 0..operation.outputs() as u32 {
                self.nodes.push(Node::Wide { call, output });
            }
        }
        let nodes = self.call(call).nodes();
        nodes.map(|node| Signal::new(node, false)).collect()
    }

    pub fn call(&self, call: u32) -> &Call {
        &self.calls()[call as usize]
    }

    /// Every use of a wide operation, in dependency order.
    pub fn calls(&self) -> &[Call] {
        self.calls.all()
    }

    /// The signals that a node reads. Each output of a call reads all the call's operands.
    pub fn operands(&self, node: usize) -> impl DoubleEndedIterator<Item = Signal> + '_ {
        let (gate, wide) = match self.nodes[node] {
            Node::False | Node::Input(_) => (None, &[][..]),
            Node::And(a, b) | Node::Xor(a, b) => (Some([a, b]), &[][..]),
            Node::Wide { call, .. } => (None, &self.call(call).operands[..]),
        };
        gate.into_iter().flatten().chain(wide.iter().copied())
    }

    /// For each node, how often it is read: as one of `outputs`, or by a gate or call that they depend on.
    pub fn fanouts(&self, outputs: &[Signal]) -> Vec<u32> {
        let mut fanouts = vec![0; self.nodes.len()];
        for signal in outputs {
            fanouts[signal.node()] += 1;
        }
        let mut counted_call = None;
        for index in (0..self.nodes.len()).rev() {
            if fanouts[index] == 0 {
                continue;
            }
            if let Node::Wide { call, .. } = self.nodes[index] {
                if counted_call == Some(call) {
                    continue;
                }
                counted_call = Some(call);
            }
            for operand in self.operands(index) {
                fanouts[operand.node()] += 1;
            }
        }
        fanouts
    }

    /// For each node, whether any of `outputs` depends on it.
    pub fn nodes_in_use(&self, outputs: &[Signal]) -> Vec<bool> {
        let fanouts = self.fanouts(outputs);
        fanouts.into_iter().map(|fanout| fanout > 0).collect()
    }

    /// The number of AND and XOR nodes that `outputs` depend on. Wide operations are not counted.
    pub fn gates_in_use(&self, outputs: &[Signal]) -> usize {
        let nodes = self.nodes.iter().zip(self.nodes_in_use(outputs));
        nodes
            .filter(|(node, used)| *used && matches!(node, Node::And(..) | Node::Xor(..)))
            .count()
    }

    /// The values of `outputs` on 64 input patterns at once, one in each bit position.
    pub fn simulate(&self, inputs: &[u64], outputs: &[Signal]) -> Vec<u64> {
        let values = self.simulate_nodes(inputs);
        outputs.iter().map(|signal| signal.read(&values)).collect()
    }

    /// The same for every node.
    pub(crate) fn simulate_nodes(&self, inputs: &[u64]) -> Vec<u64> {
        let mut values = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            match *node {
                Node::False => values.push(0),
                Node::Input(index) => values.push(inputs[index as usize]),
                Node::And(a, b) => values.push(a.read(&values) & b.read(&values)),
                Node::Xor(a, b) => values.push(a.read(&values) ^ b.read(&values)),
                Node::Wide { call, output: 0 } => values.extend(self.call(call).simulate(&values)),
                Node::Wide { .. } => {}
            }
        }
        values
    }

    fn intern(&mut self, node: Node) -> Signal {
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Signal::new(self.nodes.len() - 1, false)
        })
    }
}
