//! A long run of cycles, unrolled a stretch at a time.
//!
//! Each bit of a register is either public or one of a list of secret wires. Public inputs and
//! registers enter a stretch as constants, so logic that depends on nothing else folds away, and
//! a register that it feeds stays public. What is left is a circuit without state, whose results
//! extend the list of wires.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use whorl_program::port::{Port, Type};

use super::{Body, Circuit, Error};
use crate::logic::{Logic, Node, Signal, Subcircuit};

/// A stretch ends once this many nodes are in use, which takes about 50 MB and a second to plan.
/// Each end costs up to a bootstrap for every secret register, so stretches should not be short.
const MAX_NODES_IN_USE: usize = 1 << 16;
/// Or once this many were built, most of them for values that a public select then dropped.
const MAX_NODES_BUILT: usize = 1 << 21;
/// Or once its inputs and outputs are this many wires, which take about 6 kB each.
const MAX_PORT_WIRES: usize = 1 << 13;
/// Or after this many cycles, whose inputs and outputs are all held meanwhile.
const MAX_CYCLES: usize = 1 << 10;

/// A register's or an output's bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bit {
    Public(bool),
    Secret { wire: u32, inverted: bool },
}

/// One cycle of a circuit.
pub struct Step<'a> {
    circuit: &'a Circuit,
    logic: &'a Logic,
    outputs: &'a [Signal],
    next: Vec<Signal>,
}

impl Circuit {
    pub fn step(&self) -> Result<Step<'_>, Error> {
        let Body::Logic {
            logic,
            outputs,
            latches,
        } = &self.body
        else {
            return Err(Error::NotLogic);
        };
        Ok(Step {
            circuit: self,
            logic,
            outputs,
            next: latches.iter().map(|latch| latch.next).collect(),
        })
    }

    /// The registers before the first cycle.
    pub fn initial_registers(&self) -> Vec<Bit> {
        let Body::Logic { latches, .. } = &self.body else {
            return Vec::new();
        };
        let initial = latches.iter().map(|latch| Bit::Public(latch.initial));
        initial.collect()
    }

    /// The circuit without the inputs that have a value here, lowest bit first, which fold away.
    pub fn with_public(&self, values: &[Option<Vec<bool>>]) -> Result<Self, Error> {
        let step = self.step()?;
        let mut known = vec![None; step.logic.inputs()];
        let mut ports = Vec::new();
        for (port, value) in self.inputs.iter().zip(values) {
            let Some(bits) = value else {
                ports.push(port.clone());
                continue;
            };
            for (&position, &bit) in port.positions.iter().zip(bits) {
                known[position as usize] = Some(Signal::constant(bit));
            }
        }
        let mut logic = Logic::default();
        let mut inputs = Vec::new();
        let mut new_positions = Vec::new();
        for constant in known {
            new_positions.push(logic.inputs() as u32);
            inputs.push(constant.unwrap_or_else(|| logic.input()));
        }
        for position in ports.iter_mut().flat_map(|port| &mut port.positions) {
            *position = new_positions[*position as usize];
        }
        let roots = [step.outputs, &step.next].concat();
        let mut outputs = Subcircuit::new(step.logic, &roots).instantiate(&mut logic, &inputs);
        let mut latches = Vec::new();
        let next = outputs.split_off(step.outputs.len());
        for (next, bit) in next.into_iter().zip(self.initial_registers()) {
            let initial = bit == Bit::Public(true);
            latches.push(super::Latch { next, initial });
        }
        let body = Body::Logic {
            logic,
            outputs,
            latches,
        };
        let clock = self.clock.filter(|&port| values[port].is_none());
        let clock = clock.map(|port| new_positions[self.inputs[port].positions[0] as usize]);
        let circuit = Self::new(ports, self.outputs.clone(), self.gates, body);
        let circuit = circuit.expect("the ports that are left cover the inputs that are left");
        Ok(circuit.clocked_by(clock).with_rewriter(self.rewriter))
    }
}

impl Step<'_> {
    /// Gives `word` a description that tells this design from any other, and that no later
    /// release changes, since stored states hold its hash.
    pub fn describe(&self, mut word: impl FnMut(u64)) {
        let code = |signal: &Signal| (signal.node() as u64) << 1 | u64::from(signal.is_inverted());
        let mut list = |words: &mut dyn Iterator<Item = u64>| {
            words.for_each(&mut word);
            word(u64::MAX);
        };
        for (index, node) in self.logic.nodes().iter().enumerate() {
            match *node {
                Node::False | Node::Input(_) => list(&mut [0].into_iter()),
                Node::And(a, b) => list(&mut [1, code(&a), code(&b)].into_iter()),
                Node::Xor(a, b) => list(&mut [2, code(&a), code(&b)].into_iter()),
                Node::Wide { call, .. } if self.logic.call(call).first_node == index => {
                    let call = self.logic.call(call);
                    list(&mut call.operation.kind().bytes().map(u64::from));
                    list(&mut call.operation.save().into_iter());
                    list(&mut call.operands.iter().map(code));
                }
                Node::Wide { .. } => {}
            }
        }
        list(&mut self.outputs.iter().map(code));
        list(&mut self.next.iter().map(code));
        let initial = self.circuit.initial_registers().into_iter();
        list(&mut initial.map(|bit| u64::from(bit == Bit::Public(true))));
    }
}

/// A stretch that is being unrolled.
pub struct Unrolling<'a> {
    step: &'a Step<'a>,
    advance: Subcircuit<'a>,
    observe: Subcircuit<'a>,
    /// Its first inputs are the wires that the registers started with.
    logic: Logic,
    wires: usize,
    /// The nodes of each secret value that was declared.
    values: Vec<Range<usize>>,
    registers: Vec<Signal>,
    observed: Vec<Signal>,
    cycles: usize,
    /// The size at which the nodes in use are counted again.
    next_count: usize,
}

/// Some cycles, as one circuit without state.
pub struct Stretch {
    /// `None` if nothing has to be computed. It takes each of `values`, and then `wires` as one
    /// more value unless there are none. Its one output is the new wires, which follow the old.
    pub circuit: Option<Circuit>,
    /// The secret values that it reads, numbered as they were declared.
    pub values: Vec<usize>,
    /// The old wires that it reads.
    pub wires: Vec<u32>,
    /// The output bits of each cycle that was observed, one cycle after another.
    pub outputs: Vec<Bit>,
    pub registers: Vec<Bit>,
}

impl<'a> Unrolling<'a> {
    /// Starts from `registers`, whose secret bits are among the first `wires` wires.
    pub fn new(step: &'a Step<'a>, registers: &[Bit], wires: usize) -> Self {
        let (logic, inputs) = Logic::with_inputs(wires);
        let signal = |bit: &Bit| match *bit {
            Bit::Public(value) => Signal::constant(value),
            Bit::Secret { wire, inverted } => inputs[wire as usize].inverted_if(inverted),
        };
        Self {
            step,
            advance: Subcircuit::new(step.logic, &step.next),
            observe: Subcircuit::new(step.logic, step.outputs),
            logic,
            wires,
            values: Vec::new(),
            registers: registers.iter().map(signal).collect(),
            observed: Vec::new(),
            cycles: 0,
            next_count: MAX_PORT_WIRES,
        }
    }

    /// Declares the next secret value, and gives its bits.
    pub fn secret_value(&mut self, width: usize) -> Vec<Signal> {
        let first = self.logic.nodes().len();
        self.values.push(first..first + width);
        (0..width).map(|_| self.logic.input()).collect()
    }

    /// Adds a cycle with these bits for each input port. Its outputs are taken before its edge.
    pub fn cycle(&mut self, values: &[Vec<Signal>], is_observed: bool) {
        let mut inputs = vec![Signal::FALSE; self.step.logic.inputs() - self.registers.len()];
        for (port, bits) in self.step.circuit.inputs.iter().zip(values) {
            for (&position, &bit) in port.positions.iter().zip(bits) {
                inputs[position as usize] = bit;
            }
        }
        inputs.extend(&self.registers);
        if is_observed {
            let outputs = self.observe.instantiate(&mut self.logic, &inputs);
            self.observed.extend(outputs);
        }
        self.registers = self.advance.instantiate(&mut self.logic, &inputs);
        self.cycles += 1;
    }

    /// Whether the stretch should end here.
    pub fn is_full(&mut self) -> bool {
        let built = self.logic.nodes().len();
        if self.cycles >= MAX_CYCLES || built.max(self.observed.len()) >= MAX_NODES_BUILT {
            return true;
        }
        if built < self.next_count {
            return false;
        }
        // Counting at each growth by a quarter keeps the total work linear.
        self.next_count = built + built / 4;
        let used = self
            .logic
            .nodes_in_use(&[&self.observed[..], &self.registers].concat());
        let outputs: FxHashSet<usize> = self.observed.iter().map(|bit| bit.node()).collect();
        let values = self.values_in_use(&used).into_iter();
        let input_wires: usize = values.map(|value| self.values[value].len()).sum();
        let nodes = used[1 + self.wires..].iter().filter(|&&used| used).count();
        nodes >= MAX_NODES_IN_USE || input_wires + outputs.len() >= MAX_PORT_WIRES
    }

    fn values_in_use(&self, used: &[bool]) -> Vec<usize> {
        let is_used = |&value: &usize| used[self.values[value].clone()].contains(&true);
        (0..self.values.len()).filter(is_used).collect()
    }

    /// Ends the stretch. Unless `keeps_registers`, nothing is computed for them.
    pub fn finish(self, keeps_registers: bool) -> Stretch {
        let mut results = Vec::new();
        let mut wire_of_node = FxHashMap::default();
        let mut place = |signal: &Signal| {
            let node = signal.node();
            let wire = match signal.as_constant() {
                Some(value) => return Bit::Public(value),
                None if node <= self.wires => node - 1,
                None => *wire_of_node.entry(node).or_insert_with(|| {
                    results.push(Signal::new(node, false));
                    self.wires + results.len() - 1
                }),
            };
            Bit::Secret {
                wire: wire as u32,
                inverted: signal.is_inverted(),
            }
        };
        let outputs = self.observed.iter().map(&mut place).collect();
        let kept = if keeps_registers {
            &self.registers[..]
        } else {
            &[]
        };
        let registers = kept.iter().map(&mut place).collect();

        let used = self.logic.nodes_in_use(&results);
        let values = self.values_in_use(&used);
        let wires: Vec<u32> = (0..self.wires as u32)
            .filter(|&wire| used[wire as usize + 1])
            .collect();
        Stretch {
            circuit: (!results.is_empty()).then(|| self.circuit(&values, &wires, &results)),
            values,
            wires,
            outputs,
            registers,
        }
    }

    fn circuit(&self, values: &[usize], wires: &[u32], results: &[Signal]) -> Circuit {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        groups.extend(
            values
                .iter()
                .map(|&value| self.values[value].clone().collect()),
        );
        if !wires.is_empty() {
            groups.push(wires.iter().map(|&wire| wire as usize + 1).collect());
        }
        let mut logic = Logic::default();
        let mut inputs = vec![Signal::FALSE; self.logic.inputs()];
        for &node in groups.iter().flatten() {
            let Node::Input(input) = self.logic.nodes()[node] else {
                unreachable!("values and wires are inputs")
            };
            inputs[input as usize] = logic.input();
        }
        let outputs = Subcircuit::new(&self.logic, results).instantiate(&mut logic, &inputs);
        let port =
            |(number, width): (usize, usize)| (number.to_string(), Type::unsigned(width as u32));
        let input_ports = Port::consecutive(groups.iter().map(Vec::len).enumerate().map(port));
        let output_ports = Port::consecutive([port((0, outputs.len()))]);
        Circuit::from_logic(input_ports, output_ports, logic, outputs)
            .with_rewriter(self.step.circuit.rewriter)
    }
}
