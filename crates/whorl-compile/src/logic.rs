//! Boolean logic as a graph of AND and XOR nodes with inverted edges, folded and hashed as it is built.

use std::ops::Not;

use rustc_hash::FxHashMap;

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
}

/// Nodes in dependency order. Node 0 is the constant false.
#[derive(Clone, Debug)]
pub struct Logic {
    nodes: Vec<Node>,
    inputs: u32,
    known: FxHashMap<Node, Signal>,
}

impl Default for Logic {
    fn default() -> Self {
        Self {
            nodes: vec![Node::False],
            inputs: 0,
            known: FxHashMap::default(),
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

    /// For each node, whether any of `outputs` depends on it.
    pub fn nodes_in_use(&self, outputs: &[Signal]) -> Vec<bool> {
        let mut used = vec![false; self.nodes.len()];
        outputs.iter().for_each(|signal| used[signal.node()] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let (true, Node::And(a, b) | Node::Xor(a, b)) = (used[index], node) {
                (used[a.node()], used[b.node()]) = (true, true);
            }
        }
        used
    }

    /// The number of AND and XOR nodes that `outputs` depend on.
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
            values.push(match *node {
                Node::False => 0,
                Node::Input(index) => inputs[index as usize],
                Node::And(a, b) => a.read(&values) & b.read(&values),
                Node::Xor(a, b) => a.read(&values) ^ b.read(&values),
            });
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
