//! Decision diagrams of truth tables and small netlists as branching programs (Chillotti et al., Lemma 5.5).

use super::layers::Wire;
use super::lookup::check_table;
use super::program::{Branching, Machine, Reads};
use super::{Error, Limits, MAX_INPUTS, Numbering};
use crate::logic::{Bdd, Logic, Node, Signal};
use whorl_program::port::Port;

/// The operations allowed for each node of the limit, so that refusal is quick.
const STEPS_PER_NODE: usize = 2;

/// A signal has 31 bits for its node, whatever the limit is raised to.
const MAX_NODES: usize = 1 << 30;

impl Branching {
    /// The function whose outputs at the inputs x are the bits of `rows[x]`, both lowest bit first.
    pub fn from_truth_table(rows: &[u64], outputs: usize, limits: &Limits) -> Result<Self, Error> {
        check_table(rows, outputs, 64)?;
        let inputs = rows.len().ilog2() as usize;
        let highest_first = (0..inputs).rev().collect();
        Self::from_bdd(highest_first, inputs, limits, |bdd, _| {
            (0..outputs)
                .map(|output| column_diagram(bdd, rows, output))
                .collect()
        })
    }

    /// The diagram of a netlist's outputs, in the best of a few orders of its inputs. `ports` are
    /// the input ports, whose bits of equal weight are tried side by side.
    pub fn from_logic(
        logic: &Logic,
        outputs: &[Signal],
        ports: &[Port],
        limits: &Limits,
    ) -> Result<Self, Error> {
        let inputs = logic.inputs();
        if inputs > MAX_INPUTS {
            return Err(Error::Invalid(format!(
                "a diagram has at most {MAX_INPUTS} inputs, not {inputs}"
            )));
        }
        if !logic.calls().is_empty() {
            let (logic, outputs) = logic.in_gates(outputs, 1);
            return Self::from_logic(&logic, &outputs, ports, limits);
        }
        let attempts = input_orders(logic, outputs, ports)
            .into_iter()
            .map(|order| {
                Self::from_bdd(order, inputs, limits, |bdd, order| {
                    logic_diagrams(bdd, logic, outputs, order)
                })
            });
        let gates = |attempt: &Result<Self, Error>| match attempt {
            Ok(found) => found.cost().gates,
            Err(_) => u64::MAX,
        };
        attempts
            .min_by_key(gates)
            .expect("there is at least one order")
    }

    /// The program for the diagrams that `build` makes, whose level `i` reads input `order[i]`.
    fn from_bdd(
        order: Vec<usize>,
        inputs: usize,
        limits: &Limits,
        build: impl FnOnce(&mut Bdd, &[usize]) -> Option<Vec<Signal>>,
    ) -> Result<Self, Error> {
        let limit = limits.max_states.min(MAX_NODES);
        let mut bdd = Bdd::new(limit, STEPS_PER_NODE * (limit + 1));
        let roots = build(&mut bdd, &order).ok_or(Error::TooManyStates { limit })?;

        // An edge that skips levels waits in a state at each; those states cost no gate.
        let mut states = Numbering::new();
        let starts = roots.iter().map(|&root| states.number((0, root))).collect();
        let mut machine = Machine {
            starts,
            ..Machine::default()
        };
        while let Some(&(level, edge)) = states.values.get(machine.next.len()) {
            limits.check_states(states.values.len())?;
            let below = order.len().min(level + 1);
            let children = bdd.cofactors(edge, level);
            machine
                .next
                .push(children.map(|child| states.number((below, child))));
            machine.answers.push(Wire::of_bit(edge == Signal::TRUE));
        }
        Branching::new(machine, inputs, Reads::Listed(order), limits)
    }
}

/// The diagram of one bit of the rows, with the highest index bit at level 0.
fn column_diagram(bdd: &mut Bdd, rows: &[u64], output: usize) -> Option<Signal> {
    let bit = |row: &u64| Signal::constant(row >> output & 1 == 1);
    let mut edges: Vec<Signal> = rows.iter().map(bit).collect();
    for level in (0..rows.len().ilog2() as usize).rev() {
        edges = edges
            .chunks(2)
            .map(|pair| bdd.decision(level, pair[0], pair[1]))
            .collect::<Option<_>>()?;
    }
    Some(edges[0])
}

/// The inputs in use, by their weight in their ports and as a walk meets them, each both ways.
fn input_orders(logic: &Logic, outputs: &[Signal], ports: &[Port]) -> Vec<Vec<usize>> {
    let as_met = inputs_depth_first(logic, outputs);
    let mut weights = vec![0; logic.inputs()];
    for port in ports {
        for (bit, &position) in port.positions.iter().enumerate() {
            weights[position as usize] = bit;
        }
    }
    let mut by_weight = as_met.clone();
    by_weight.sort_by_key(|&input| (weights[input], input));

    let mut orders = Numbering::new();
    for order in [by_weight, as_met] {
        orders.number(order.iter().rev().copied().collect());
        orders.number(order);
    }
    orders.values
}

fn inputs_depth_first(logic: &Logic, outputs: &[Signal]) -> Vec<usize> {
    let mut seen = vec![false; logic.nodes().len()];
    let mut inputs = Vec::new();
    let mut stack: Vec<Signal> = outputs.iter().rev().copied().collect();
    while let Some(signal) = stack.pop() {
        if seen[signal.node()] {
            continue;
        }
        seen[signal.node()] = true;
        if let Node::Input(index) = logic.nodes()[signal.node()] {
            inputs.push(index as usize);
        }
        stack.extend(logic.operands(signal.node()).rev());
    }
    inputs
}

/// The diagram of each output of logic that has no wide operation.
fn logic_diagrams(
    bdd: &mut Bdd,
    logic: &Logic,
    outputs: &[Signal],
    order: &[usize],
) -> Option<Vec<Signal>> {
    let mut level_of = vec![0; logic.inputs()];
    for (level, &input) in order.iter().enumerate() {
        level_of[input] = level;
    }
    let mut edges = Vec::with_capacity(logic.nodes().len());
    for (node, used) in logic.nodes().iter().zip(logic.nodes_in_use(outputs)) {
        edges.push(match *node {
            Node::Input(input) if used => bdd.variable(level_of[input as usize])?,
            Node::And(a, b) if used => bdd.and(a.translated(&edges), b.translated(&edges))?,
            Node::Xor(a, b) if used => bdd.xor(a.translated(&edges), b.translated(&edges))?,
            _ => Signal::FALSE,
        });
    }
    Some(outputs.iter().map(|bit| bit.translated(&edges)).collect())
}
