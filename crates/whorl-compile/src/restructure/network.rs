//! A hashed graph of AND, XOR and majority gates.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::logic::{Logic, Signal};

/// Costs are in quarters of a bootstrap. An AND or a majority takes one bootstrap.
pub const AND_COST: usize = 4;
/// An XOR is a free sum, but its result often needs a bootstrap before a gate can read it.
pub const XOR_COST: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gate {
    /// The constant, or a leaf.
    None,
    And([Signal; 2]),
    Xor([Signal; 2]),
    Majority([Signal; 3]),
}

/// A gate once it is simplified and its operands are in order.
pub enum Normal {
    Signal(Signal),
    Gate { gate: Gate, inverted: bool },
}

impl Gate {
    pub fn operands(&self) -> &[Signal] {
        match self {
            Self::None => &[],
            Self::And(operands) | Self::Xor(operands) => operands,
            Self::Majority(operands) => operands,
        }
    }

    pub fn cost(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Xor(_) => XOR_COST,
            Self::And(_) | Self::Majority(_) => AND_COST,
        }
    }

    pub fn map(self, operand: impl FnMut(Signal) -> Signal) -> Self {
        match self {
            Self::None => Self::None,
            Self::And(operands) => Self::And(operands.map(operand)),
            Self::Xor(operands) => Self::Xor(operands.map(operand)),
            Self::Majority(operands) => Self::Majority(operands.map(operand)),
        }
    }

    pub fn normal(self) -> Normal {
        let gate = |gate, inverted| Normal::Gate { gate, inverted };
        match self {
            Self::None => Normal::Signal(Signal::FALSE),
            Self::And([a, b]) if a > b => Self::And([b, a]).normal(),
            Self::And([a, b]) if a == Signal::FALSE || a == !b => Normal::Signal(Signal::FALSE),
            Self::And([a, b]) if a == Signal::TRUE || a == b => Normal::Signal(b),
            Self::And(_) => gate(self, false),
            Self::Xor([a, b]) if a > b => Self::Xor([b, a]).normal(),
            Self::Xor([a, b]) if a.node() == b.node() => Normal::Signal(Signal::constant(a != b)),
            Self::Xor([a, b]) if a.node() == 0 => Normal::Signal(b.inverted_if(a.is_inverted())),
            Self::Xor([a, b]) => {
                let plain = self.map(|operand| Signal::new(operand.node(), false));
                gate(plain, a.is_inverted() != b.is_inverted())
            }
            Self::Majority(mut operands) => {
                operands.sort_unstable();
                let [a, b, c] = operands;
                if a == b || b == c {
                    Normal::Signal(b)
                } else if a == !b {
                    Normal::Signal(c)
                } else if b == !c {
                    Normal::Signal(a)
                } else {
                    // Inverting all operands inverts a majority, so the first need never be inverted.
                    let inverted = a.is_inverted();
                    let [a, b, c] = operands.map(|operand| operand.inverted_if(inverted));
                    if a == Signal::FALSE {
                        return gate(Self::And([b, c]), inverted);
                    }
                    gate(Self::Majority([a, b, c]), inverted)
                }
            }
        }
    }
}

/// Where gates can be built: a network, or the compiler's own logic.
pub trait Gates {
    fn gate(&mut self, gate: Gate) -> Signal;
}

impl Gates for Logic {
    fn gate(&mut self, gate: Gate) -> Signal {
        match gate {
            Gate::None => Signal::FALSE,
            Gate::And([a, b]) => self.and(a, b),
            Gate::Xor([a, b]) => self.xor(a, b),
            Gate::Majority([a, b, c]) => self.majority(a, b, c),
        }
    }
}

impl Gates for Network {
    fn gate(&mut self, gate: Gate) -> Signal {
        self.add(gate)
    }
}

pub fn or(gates: &mut impl Gates, a: Signal, b: Signal) -> Signal {
    !gates.gate(Gate::And([!a, !b]))
}

/// One AND and two XORs, which is cheaper than three ANDs.
pub fn mux(gates: &mut impl Gates, select: Signal, if_true: Signal, if_false: Signal) -> Signal {
    let difference = gates.gate(Gate::Xor([if_true, if_false]));
    let change = gates.gate(Gate::And([select, difference]));
    gates.gate(Gate::Xor([if_false, change]))
}

/// Node 0 is the constant false, the leaves follow, and then the gates.
#[derive(Clone)]
pub struct Network {
    pub gates: Vec<Gate>,
    pub leaves: usize,
    pub known: FxHashMap<Gate, usize>,
}

impl Network {
    pub fn new(leaves: usize) -> Self {
        Self {
            gates: vec![Gate::None; 1 + leaves],
            leaves,
            known: FxHashMap::default(),
        }
    }

    pub fn leaf(index: usize) -> Signal {
        Signal::new(1 + index, false)
    }

    pub fn is_gate(&self, node: usize) -> bool {
        node > self.leaves
    }

    pub fn add(&mut self, gate: Gate) -> Signal {
        match gate.normal() {
            Normal::Signal(signal) => signal,
            Normal::Gate { gate, inverted } => {
                let node = *self.known.entry(gate).or_insert_with(|| {
                    self.gates.push(gate);
                    self.gates.len() - 1
                });
                Signal::new(node, inverted)
            }
        }
    }

    /// The gates that `roots` depend on, each after its operands.
    pub fn cone(&self, roots: &[Signal]) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        self.new_in_cone(roots, |node| seen.insert(node))
    }

    /// The same, without going past a gate for which `is_new` is false.
    fn new_in_cone(&self, roots: &[Signal], mut is_new: impl FnMut(usize) -> bool) -> Vec<usize> {
        enum Step {
            Enter(usize),
            Leave(usize),
        }
        let mut order = Vec::new();
        let mut steps: Vec<Step> = roots.iter().rev().map(|r| Step::Enter(r.node())).collect();
        while let Some(step) = steps.pop() {
            match step {
                Step::Leave(node) => order.push(node),
                Step::Enter(node) if self.is_gate(node) && is_new(node) => {
                    steps.push(Step::Leave(node));
                    for operand in self.gates[node].operands() {
                        steps.push(Step::Enter(operand.node()));
                    }
                }
                Step::Enter(_) => {}
            }
        }
        order
    }

    pub fn cost(&self, roots: &[Signal]) -> usize {
        let cone = self.cone(roots);
        cone.iter().map(|&node| self.gates[node].cost()).sum()
    }

    /// The first of the cheapest.
    pub fn cheapest(&self, candidates: impl IntoIterator<Item = Signal>) -> Signal {
        let cheapest = candidates.into_iter().min_by_key(|&one| self.cost(&[one]));
        cheapest.expect("there is a candidate")
    }

    /// `root` in `target`, where the first leaves stand for `leaves`.
    pub fn copy_to(&self, target: &mut impl Gates, root: Signal, leaves: &[Signal]) -> Signal {
        self.copier(leaves).copy(target, &[root])[0]
    }

    /// `root` with other signals of this network for its first leaves.
    pub fn substituted(&mut self, root: Signal, leaves: &[Signal]) -> Signal {
        let mut copies = self.copier(leaves).copies;
        for node in self.cone(&[root]) {
            let gate = self.gates[node].map(|operand| copy_of(operand, &copies));
            copies.insert(node, self.add(gate));
        }
        copy_of(root, &copies)
    }

    pub fn copier(&self, leaves: &[Signal]) -> Copier<'_> {
        let mut copies: FxHashMap<_, _> = (1..).zip(leaves.iter().copied()).collect();
        copies.insert(0, Signal::FALSE);
        Copier {
            source: self,
            copies,
        }
    }
}

/// Copies parts of a network, each gate once.
pub struct Copier<'a> {
    source: &'a Network,
    copies: FxHashMap<usize, Signal>,
}

impl Copier<'_> {
    pub fn set_leaf(&mut self, leaf: usize, signal: Signal) {
        self.copies.insert(Network::leaf(leaf).node(), signal);
    }

    pub fn copy(&mut self, target: &mut impl Gates, roots: &[Signal]) -> Vec<Signal> {
        let copies = &mut self.copies;
        let is_new =
            |node| !copies.contains_key(&node) && copies.insert(node, Signal::FALSE).is_none();
        for node in self.source.new_in_cone(roots, is_new) {
            let gate = self.source.gates[node].map(|operand| copy_of(operand, copies));
            copies.insert(node, target.gate(gate));
        }
        roots.iter().map(|&root| copy_of(root, copies)).collect()
    }
}

fn copy_of(signal: Signal, copies: &FxHashMap<usize, Signal>) -> Signal {
    copies[&signal.node()].inverted_if(signal.is_inverted())
}
