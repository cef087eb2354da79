//! Copying logic from one graph into another, folding it on the way.

use std::convert::Infallible;

use rustc_hash::FxHashMap;

use super::{Call, Logic, Node, Signal};

/// The part of a graph that some outputs depend on, ready to be copied many times.
pub struct Subcircuit<'a> {
    source: &'a Logic,
    outputs: &'a [Signal],
    /// The nodes to copy, in order. A call's first output stands for them all.
    steps: Vec<usize>,
    /// What each node became in the latest copy.
    copies: Vec<Signal>,
}

impl<'a> Subcircuit<'a> {
    pub fn new(source: &'a Logic, outputs: &'a [Signal]) -> Self {
        let mut steps = Vec::new();
        for (index, used) in source.nodes_in_use(outputs).into_iter().enumerate() {
            let step = match source.nodes[index] {
                Node::Wide { call, .. } => source.call(call).first_node,
                _ => index,
            };
            if used && steps.last() != Some(&step) {
                steps.push(step);
            }
        }
        Self {
            source,
            outputs,
            steps,
            copies: vec![Signal::FALSE; source.nodes.len()],
        }
    }

    /// The outputs of a copy in `target` that reads `inputs`. Constants fold, through wide
    /// operations too.
    pub fn instantiate(&mut self, target: &mut Logic, inputs: &[Signal]) -> Vec<Signal> {
        self.instantiate_with(target, inputs, |target, call, operands| {
            target.apply(&call.operation, operands)
        })
    }

    /// The same, with `copy_call` building each call's outputs from the copies of its operands.
    pub fn instantiate_with(
        &mut self,
        target: &mut Logic,
        inputs: &[Signal],
        mut copy_call: impl FnMut(&mut Logic, &Call, &[Signal]) -> Vec<Signal>,
    ) -> Vec<Signal> {
        let Ok(outputs) = self.try_instantiate(target, inputs, |target, call, operands| {
            Ok::<_, Infallible>(copy_call(target, call, operands))
        });
        outputs
    }

    /// The same where `copy_call` can fail.
    pub fn try_instantiate<E>(
        &mut self,
        target: &mut Logic,
        inputs: &[Signal],
        mut copy_call: impl FnMut(&mut Logic, &Call, &[Signal]) -> Result<Vec<Signal>, E>,
    ) -> Result<Vec<Signal>, E> {
        let copies = &mut self.copies;
        for &index in &self.steps {
            if let Node::Wide { call, .. } = self.source.nodes[index] {
                let call = self.source.call(call);
                let operands = translated(&call.operands, copies);
                copies[call.nodes()].copy_from_slice(&copy_call(target, call, &operands)?);
            } else {
                self.source.copy_node(index, target, inputs, copies);
            }
        }
        Ok(translated(self.outputs, copies))
    }
}

fn translated(signals: &[Signal], nodes: &[Signal]) -> Vec<Signal> {
    signals.iter().map(|bit| bit.translated(nodes)).collect()
}

impl Logic {
    /// An empty graph with this many inputs, and their signals.
    pub fn with_inputs(count: usize) -> (Self, Vec<Signal>) {
        let mut logic = Self::default();
        let inputs = (0..count).map(|_| logic.input()).collect();
        (logic, inputs)
    }

    /// Builds one node in `target` from the `copies` of its operands, and adds it to them. A call's
    /// first output stands for them all.
    pub fn copy_node(
        &self,
        node: usize,
        target: &mut Logic,
        inputs: &[Signal],
        copies: &mut [Signal],
    ) {
        match self.nodes[node] {
            Node::False | Node::Wide { output: 1.., .. } => {}
            Node::Input(input) => copies[node] = inputs[input as usize],
            Node::And(a, b) => {
                copies[node] = target.and(a.translated(copies), b.translated(copies))
            }
            Node::Xor(a, b) => {
                copies[node] = target.xor(a.translated(copies), b.translated(copies))
            }
            Node::Wide { call, .. } => {
                let call = self.call(call);
                let operands = translated(&call.operands, copies);
                copies[call.nodes()].copy_from_slice(&target.apply(&call.operation, &operands));
            }
        }
    }

    /// The same function of the same inputs with no wide operation, to suit `threads` threads.
    pub fn in_gates(&self, outputs: &[Signal], threads: usize) -> (Logic, Vec<Signal>) {
        let (mut target, inputs) = Self::with_inputs(self.inputs());
        let outputs = self.copy_as_gates(outputs, &mut target, &inputs, threads);
        (target, outputs)
    }

    fn copy_as_gates(
        &self,
        outputs: &[Signal],
        target: &mut Logic,
        inputs: &[Signal],
        threads: usize,
    ) -> Vec<Signal> {
        // An operation is lowered apart, since its gates may call smaller operations.
        let mut lowered: FxHashMap<(u32, Vec<Signal>), (Logic, Vec<Signal>)> = FxHashMap::default();
        Subcircuit::new(self, outputs).instantiate_with(target, inputs, |target, call, operands| {
            let (pattern, distinct) = operand_pattern(operands);
            let entry = lowered.entry((call.operation_number, pattern));
            let (body, results) = entry.or_insert_with_key(|(_, pattern)| {
                let (mut body, _) = Self::with_inputs(distinct.len());
                let results = call.operation.gates(&mut body, pattern, threads);
                (body, results)
            });
            body.copy_as_gates(results, target, &distinct, threads)
        })
    }
}

/// The operands as signals of a graph with one input for each node among them, and what those inputs
/// stand for. Calls of one operation with one pattern are lowered alike.
pub(crate) fn operand_pattern(operands: &[Signal]) -> (Vec<Signal>, Vec<Signal>) {
    let mut distinct = Vec::new();
    let mut in_pattern = FxHashMap::from_iter([(0, Signal::FALSE)]);
    let mut pattern = Vec::with_capacity(operands.len());
    for &operand in operands {
        let node = *in_pattern.entry(operand.node()).or_insert_with(|| {
            distinct.push(operand);
            Signal::new(distinct.len(), operand.is_inverted())
        });
        pattern.push(node.inverted_if(operand.is_inverted()));
    }
    (pattern, distinct)
}
