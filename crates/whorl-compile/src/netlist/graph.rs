//! Gates and nets in any order, as readers find them.

use std::ops::Not;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use whorl_program::port::Port;

use crate::logic::{Logic, Signal};

/// A net or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Net(u32);

impl Net {
    pub fn new(index: usize) -> Self {
        Self((index as u32) << 1)
    }

    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn inverted_if(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }

    /// The same net in a copy that [`Graph::append`] put at `offset`.
    pub fn moved(self, offset: usize) -> Self {
        Self(self.0 + Self::new(offset).0)
    }
}

impl Not for Net {
    type Output = Self;
    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    /// AND, OR and XOR take any number of operands.
    And,
    Or,
    Xor,
    /// Its select, then its true and false sides.
    Mux,
    Majority,
    /// The first result of the graph's function with this number.
    Function(u32),
    /// A later result of the function that drives its one operand.
    Result(u32),
}

/// Builds logic once its operands are known, and so can see which of them are constant.
pub type Function = dyn Fn(&mut Logic, &[Signal]) -> Vec<Signal>;

/// Why a net has no value. It matters only if an output depends on the net.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defect {
    TwoDrivers,
    HighImpedance,
    LevelSensitive,
}

#[derive(Clone, Copy)]
pub(super) enum Driver {
    None,
    /// An input or a register.
    Source,
    Gate {
        gate: Gate,
        inverted: bool,
        /// Its operands are `start..end` of the graph's.
        start: u32,
        end: u32,
        line: u32,
    },
    Defective {
        defect: Defect,
        /// The net to name in the message.
        shown: Net,
        line: u32,
    },
}

/// One bit of state. It takes `next` on the rising edge of `clock`, or at each cycle if it has none.
#[derive(Clone, Copy)]
pub struct Register {
    pub state: Net,
    pub next: Net,
    pub initial: bool,
    pub clock: Option<Net>,
    /// The net to name in messages.
    pub shown: Net,
    pub line: u32,
}

impl Register {
    /// A register that starts at 0 and steps at each cycle.
    pub fn new(state: Net, next: Net, line: u32) -> Self {
        Self {
            state,
            next,
            initial: false,
            clock: None,
            shown: state,
            line,
        }
    }
}

#[derive(Default)]
pub struct Graph {
    pub(super) drivers: Vec<Driver>,
    pub(super) operands: Vec<Net>,
    pub(super) functions: Vec<Rc<Function>>,
    pub(super) registers: Vec<Register>,
    /// Clocks that come from outside without being inputs.
    pub(super) outside_clocks: Vec<Net>,
    zero: Option<Net>,
    /// The gates as the source counts them.
    pub gates: usize,
}

/// A circuit's inputs or its outputs: the ports, and the net at each position with the line that
/// declares it.
#[derive(Default)]
pub struct Side {
    pub ports: Vec<Port>,
    pub nets: Vec<(Net, u32)>,
}

impl Graph {
    pub fn with_nets(count: usize) -> Self {
        Self {
            drivers: vec![Driver::None; count],
            ..Self::default()
        }
    }

    /// A measure of the memory that this graph takes.
    pub fn size(&self) -> usize {
        self.drivers.len() + self.operands.len() / 2 + self.registers.len()
    }

    pub fn net(&mut self) -> Net {
        self.drivers.push(Driver::None);
        Net::new(self.drivers.len() - 1)
    }

    pub fn constant(&mut self, value: bool) -> Net {
        let zero = self.zero.unwrap_or_else(|| self.gate(Gate::Or, &[], 0));
        self.zero = Some(zero);
        zero.inverted_if(value)
    }

    pub fn is_driven(&self, net: Net) -> bool {
        !matches!(self.drivers[net.index()], Driver::None)
    }

    /// Makes `output`, which may be a complement, the gate of `operands`.
    pub fn drive(&mut self, output: Net, gate: Gate, operands: &[Net], line: u32) {
        let start = self.operands.len() as u32;
        self.operands.extend(operands);
        let driver = Driver::Gate {
            gate,
            inverted: output.is_inverted(),
            start,
            end: self.operands.len() as u32,
            line,
        };
        self.set_driver(output, driver, line);
    }

    pub fn connect(&mut self, output: Net, input: Net, line: u32) {
        self.drive(output, Gate::And, &[input], line);
    }

    pub fn tie(&mut self, output: Net, value: bool, line: u32) {
        self.drive(output.inverted_if(value), Gate::Or, &[], line);
    }

    /// A gate on a new net.
    pub fn gate(&mut self, gate: Gate, operands: &[Net], line: u32) -> Net {
        let output = self.net();
        self.drive(output, gate, operands, line);
        output
    }

    pub fn mux(&mut self, select: Net, if_true: Net, if_false: Net) -> Net {
        self.gate(Gate::Mux, &[select, if_true, if_false], 0)
    }

    /// The gate that gives the first result of `function`.
    pub fn function(
        &mut self,
        function: impl Fn(&mut Logic, &[Signal]) -> Vec<Signal> + 'static,
    ) -> Gate {
        self.functions.push(Rc::new(function));
        Gate::Function(self.functions.len() as u32 - 1)
    }

    /// New nets for the `width` results of `function`. Each depends on all the operands.
    pub fn word(
        &mut self,
        operands: &[Net],
        width: usize,
        function: impl Fn(&mut Logic, &[Signal]) -> Vec<Signal> + 'static,
    ) -> Vec<Net> {
        if width == 0 {
            return Vec::new();
        }
        let gate = self.function(function);
        let mut results = vec![self.gate(gate, operands, 0)];
        for position in 1..width as u32 {
            results.push(self.gate(Gate::Result(position), &[results[0]], 0));
        }
        results
    }

    /// A new net with no value, which messages call by the name of `shown`.
    pub fn defective(&mut self, defect: Defect, shown: Net, line: u32) -> Net {
        let net = self.net();
        self.drivers[net.index()] = Driver::Defective {
            defect,
            shown,
            line,
        };
        net
    }

    pub fn register(&mut self, register: Register) {
        self.set_driver(register.state, Driver::Source, register.line);
        self.registers.push(register);
    }

    pub(super) fn set_driver(&mut self, net: Net, driver: Driver, line: u32) {
        let slot = &mut self.drivers[net.index()];
        let second_line = match *slot {
            Driver::None => {
                *slot = driver;
                return;
            }
            Driver::Defective { .. } => return,
            Driver::Source => line,
            Driver::Gate { line: other, .. } => line.max(other),
        };
        *slot = Driver::Defective {
            defect: Defect::TwoDrivers,
            shown: net,
            line: second_line,
        };
    }

    /// Adds a copy of `part` and returns the index of its first net.
    pub fn append(&mut self, part: &Self) -> usize {
        let offset = self.drivers.len();
        for mut driver in part.drivers.iter().copied() {
            match &mut driver {
                Driver::Gate {
                    gate, start, end, ..
                } => {
                    *start += self.operands.len() as u32;
                    *end += self.operands.len() as u32;
                    if let Gate::Function(number) = gate {
                        *number += self.functions.len() as u32;
                    }
                }
                Driver::Defective { shown, .. } => *shown = shown.moved(offset),
                Driver::None | Driver::Source => {}
            }
            self.drivers.push(driver);
        }
        self.operands
            .extend(part.operands.iter().map(|net| net.moved(offset)));
        self.functions.extend_from_slice(&part.functions);
        for register in &part.registers {
            self.registers.push(Register {
                state: register.state.moved(offset),
                next: register.next.moved(offset),
                clock: register.clock.map(|net| net.moved(offset)),
                shown: register.shown.moved(offset),
                ..*register
            });
        }
        self.gates += part.gates;
        offset
    }
}

/// A graph whose nets are known by name.
#[derive(Default)]
pub struct NamedGraph<'a> {
    pub graph: Graph,
    /// Each name with the line that declares it.
    pub inputs: Vec<(&'a str, u32)>,
    pub outputs: Vec<(&'a str, u32)>,
    nets: FxHashMap<&'a str, Net>,
}

impl<'a> NamedGraph<'a> {
    pub fn net(&mut self, name: &'a str) -> Net {
        *self.nets.entry(name).or_insert_with(|| self.graph.net())
    }

    /// For messages only: it searches all names.
    pub fn name(&self, index: usize) -> Option<String> {
        let (&name, _) = self.nets.iter().find(|(_, net)| net.index() == index)?;
        Some(name.to_owned())
    }

    /// The inputs and the outputs.
    pub fn sides(&mut self) -> (Side, Side) {
        let inputs = self.side(self.inputs.clone());
        (inputs, self.side(self.outputs.clone()))
    }

    fn side(&mut self, declared: Vec<(&'a str, u32)>) -> Side {
        let mut names = Vec::new();
        let mut nets = Vec::new();
        for (name, line) in declared {
            names.push(name);
            nets.push((self.net(name), line));
        }
        Side {
            ports: Port::group(&names),
            nets,
        }
    }
}
