//! Reduced ordered decision diagrams of truth tables and small netlists (Chillotti et al., Lemma 5.5).

use rustc_hash::FxHashMap;

use super::layers::Wire;
use super::lookup::check_table;
use super::program::{Branching, Machine, Reads};
use super::{Error, Limits, MAX_INPUTS, Numbering};
use crate::logic::{Logic, Node, Signal};
use whorl_program::port::Port;

/// The operations allowed for each node of the limit, so that refusal is quick.
const WORK_PER_NODE: usize = 2;

impl Branching {
    /// The function whose outputs at the inputs x are the bits of `rows[x]`, both lowest bit first.
    pub fn from_truth_table(rows: &[u64], outputs: usize, limits: &Limits) -> Result<Self, Error> {
        check_table(rows, outputs, 64)?;
        let inputs = rows.len().ilog2() as usize;
        let mut diagram = Diagram::new(limits);
        let mut roots = Vec::new();
        for output in 0..outputs {
            let mut edges: Vec<Signal> = rows
                .iter()
                .map(|row| Signal::FALSE.inverted_if(row >> output & 1 == 1))
                .collect();
            for level in (0..inputs).rev() {
                edges = edges
                    .chunks(2)
                    .map(|pair| diagram.node(level, pair[0], pair[1]))
                    .collect::<Result<_, _>>()?;
            }
            roots.push(edges[0]);
        }
        diagram.into_program(&roots, (0..inputs).rev().collect(), inputs)
    }

    /// The diagram of a netlist's outputs, in the best of a few orders of its inputs. `ports` are
    /// the input ports, whose bits of equal weight are tried side by side.
    pub fn from_logic(
        logic: &Logic,
        outputs: &[Signal],
        ports: &[Port],
        limits: &Limits,
    ) -> Result<Self, Error> {
        if logic.inputs() > MAX_INPUTS {
            let inputs = logic.inputs();
            return Err(Error::Invalid(format!(
                "a diagram has at most {MAX_INPUTS} inputs, not {inputs}"
            )));
        }
        if !logic.calls().is_empty() {
            let (logic, outputs) = logic.in_gates(outputs, 1);
            return Self::from_logic(&logic, &outputs, ports, limits);
        }
        let (needed, met) = cone(logic, outputs);
        let mut weight = vec![0; logic.inputs()];
        for port in ports {
            port.positions
                .iter()
                .enumerate()
                .for_each(|(bit, &position)| weight[position as usize] = bit);
        }
        let mut by_weight = met.clone();
        by_weight.sort_by_key(|&input| (weight[input], input));
        let reversed = |order: &[usize]| order.iter().rev().copied().collect();
        let mut orders = Numbering::new();
        for order in [reversed(&by_weight), by_weight, reversed(&met), met] {
            orders.number(order);
        }

        let attempts = orders.values.into_iter().map(|order: Vec<usize>| {
            let mut diagram = Diagram::new(limits);
            let roots = diagram.add_logic(logic, outputs, &needed, &order)?;
            diagram.into_program(&roots, order, logic.inputs())
        });
        let gates = |attempt: &Result<Self, Error>| {
            attempt
                .as_ref()
                .map_or(u64::MAX, |found| found.cost().gates)
        };
        attempts
            .min_by_key(gates)
            .expect("there is at least one order")
    }
}

/// The nodes that the outputs depend on, and their inputs in the order that a depth-first walk meets them.
fn cone(logic: &Logic, outputs: &[Signal]) -> (Vec<bool>, Vec<usize>) {
    let (mut needed, mut inputs) = (vec![false; logic.nodes().len()], Vec::new());
    let mut stack: Vec<Signal> = outputs.iter().rev().copied().collect();
    while let Some(signal) = stack.pop() {
        if !std::mem::replace(&mut needed[signal.node()], true) {
            match logic.nodes()[signal.node()] {
                Node::Input(index) => inputs.push(index as usize),
                _ => stack.extend(logic.operands(signal.node()).rev()),
            }
        }
    }
    (needed, inputs)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    And,
    Xor,
}

/// Nodes as (level, low, high) with complemented edges; `low` is never inverted. Node 0 is false.
struct Diagram<'a> {
    nodes: Numbering<(u16, Signal, Signal)>,
    results: FxHashMap<(Operation, Signal, Signal), Signal>,
    limits: &'a Limits,
}

impl<'a> Diagram<'a> {
    fn new(limits: &'a Limits) -> Self {
        let mut nodes = Numbering::new();
        nodes.number((u16::MAX, Signal::FALSE, Signal::FALSE));
        Self {
            nodes,
            results: FxHashMap::default(),
            limits,
        }
    }

    fn node(&mut self, level: usize, low: Signal, high: Signal) -> Result<Signal, Error> {
        if low == high {
            return Ok(low);
        }
        let invert = low.is_inverted();
        let node = self.nodes.number((
            level as u16,
            low.inverted_if(invert),
            high.inverted_if(invert),
        ));
        self.limits.check_states(self.nodes.values.len())?;
        Ok(Signal::new(node as usize, invert))
    }

    fn level(&self, edge: Signal) -> usize {
        self.nodes.values[edge.node()].0.into()
    }

    /// The function with the variable of `level` set to 0 and to 1.
    fn cofactors(&self, edge: Signal, level: usize) -> [Signal; 2] {
        let (own_level, low, high) = self.nodes.values[edge.node()];
        let children = [low, high].map(|child| child.inverted_if(edge.is_inverted()));
        if usize::from(own_level) == level {
            children
        } else {
            [edge; 2]
        }
    }

    /// Recurses once a level, so at most [`MAX_INPUTS`] deep.
    fn apply(&mut self, operation: Operation, a: Signal, b: Signal) -> Result<Signal, Error> {
        let (a, b) = (a.min(b), a.max(b));
        match operation {
            Operation::And if a == Signal::FALSE || a == !b => return Ok(Signal::FALSE),
            Operation::And if a == Signal::TRUE || a == b => return Ok(b),
            Operation::Xor if a.node() == 0 => return Ok(b.inverted_if(a.is_inverted())),
            Operation::Xor if a.node() == b.node() => return Ok(Signal::FALSE.inverted_if(a != b)),
            _ => {}
        }
        if let Some(&known) = self.results.get(&(operation, a, b)) {
            return Ok(known);
        }
        self.limits
            .check_states(self.results.len() / WORK_PER_NODE)?;
        let level = self.level(a).min(self.level(b));
        let ([a0, a1], [b0, b1]) = (self.cofactors(a, level), self.cofactors(b, level));
        let (low, high) = (
            self.apply(operation, a0, b0)?,
            self.apply(operation, a1, b1)?,
        );
        let result = self.node(level, low, high)?;
        self.results.insert((operation, a, b), result);
        Ok(result)
    }

    fn add_logic(
        &mut self,
        logic: &Logic,
        outputs: &[Signal],
        needed: &[bool],
        order: &[usize],
    ) -> Result<Vec<Signal>, Error> {
        let mut level_of = vec![0; logic.inputs()];
        order
            .iter()
            .enumerate()
            .for_each(|(level, &input)| level_of[input] = level);
        let read = |edges: &[Signal], signal: Signal| {
            edges[signal.node()].inverted_if(signal.is_inverted())
        };
        let mut edges = Vec::with_capacity(needed.len());
        for (node, &needed) in logic.nodes().iter().zip(needed) {
            edges.push(match *node {
                Node::Input(input) if needed => {
                    self.node(level_of[input as usize], Signal::FALSE, Signal::TRUE)?
                }
                Node::And(a, b) if needed => {
                    self.apply(Operation::And, read(&edges, a), read(&edges, b))?
                }
                Node::Xor(a, b) if needed => {
                    self.apply(Operation::Xor, read(&edges, a), read(&edges, b))?
                }
                _ => Signal::FALSE,
            });
        }
        Ok(outputs.iter().map(|&output| read(&edges, output)).collect())
    }

    /// An edge that skips levels waits in a state at each; those states cost no gate.
    fn into_program(
        self,
        roots: &[Signal],
        order: Vec<usize>,
        inputs: usize,
    ) -> Result<Branching, Error> {
        let mut states = Numbering::new();
        let starts = roots.iter().map(|&root| states.number((0, root))).collect();
        let mut machine = Machine {
            starts,
            ..Machine::default()
        };
        while let Some(&(level, edge)) = states.values.get(machine.next.len()) {
            self.limits.check_states(states.values.len())?;
            let below = order.len().min(level + 1);
            machine.next.push(
                self.cofactors(edge, level)
                    .map(|child| states.number((below, child))),
            );
            machine.answers.push(Wire::of_bit(edge == Signal::TRUE));
        }
        Branching::new(machine, inputs, Reads::Listed(order), self.limits)
    }
}
