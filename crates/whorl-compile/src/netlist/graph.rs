//! Gates and nets in any order, as readers find them, and their resolution into logic.

use std::ops::Not;

use rustc_hash::FxHashMap;

use super::{Error, MAX_PORT_BITS, quoted};
use crate::circuit::{Body, Circuit, Latch, MAX_NODES};
use crate::logic::{Logic, Node, Signal};
use whorl_program::port::Port;

/// A net or its complement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Net(u32);

impl Net {
    pub fn new(index: usize) -> Self {
        Self((index as u32) << 1)
    }

    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn inverted_if(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }

    /// The same net in a copy that [`Graph::append`] put at `offset`.
    pub fn moved(self, offset: usize) -> Self {
        Self(self.0 + Self::new(offset).0)
    }

    fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Not for Net {
    type Output = Self;
    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

/// AND, OR and XOR take any number of operands; a MUX takes its select, then its true and false sides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    And,
    Or,
    Xor,
    Mux,
}

#[derive(Clone, Copy)]
enum Driver {
    None,
    /// An input or a latch.
    Source,
    Gate {
        gate: Gate,
        inverted: bool,
        operands: (u32, u32),
        line: u32,
    },
}

/// A latch. It takes `next` on the rising edge of `clock`, or at each cycle if it has none.
#[derive(Clone, Copy)]
pub struct Register {
    pub state: Net,
    pub next: Net,
    pub initial: bool,
    pub clock: Option<Net>,
    pub line: u32,
}

#[derive(Default)]
pub struct Graph {
    drivers: Vec<Driver>,
    operands: Vec<Net>,
    registers: Vec<Register>,
    /// The first net found with two drivers, and the second one's line.
    clash: Option<(Net, u32)>,
    /// The gates as the source counts them.
    pub gates: usize,
}

/// A circuit's boundary: its ports, and the net at each position with the line that declares it.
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

    /// Makes `output`, which may be a complement, the gate of `operands`.
    pub fn drive(&mut self, output: Net, gate: Gate, operands: &[Net], line: u32) {
        let start = self.operands.len() as u32;
        self.operands.extend(operands);
        let operands = (start, self.operands.len() as u32);
        self.set_driver(
            output,
            Driver::Gate {
                gate,
                inverted: output.is_inverted(),
                operands,
                line,
            },
            line,
        );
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

    pub fn register(&mut self, register: Register) {
        self.set_driver(register.state, Driver::Source, register.line);
        self.registers.push(register);
    }

    fn set_driver(&mut self, net: Net, driver: Driver, line: u32) {
        match std::mem::replace(&mut self.drivers[net.index()], driver) {
            Driver::None => {}
            Driver::Source => _ = self.clash.get_or_insert((net, line)),
            Driver::Gate { line: other, .. } => {
                _ = self.clash.get_or_insert((net, line.max(other)))
            }
        }
    }

    /// Adds a copy of `part` and returns the index of its first net.
    pub fn append(&mut self, part: &Self) -> usize {
        let (offset, shift) = (self.drivers.len(), self.operands.len() as u32);
        self.drivers
            .extend(part.drivers.iter().map(|&driver| match driver {
                Driver::Gate {
                    gate,
                    inverted,
                    operands: (start, end),
                    line,
                } => Driver::Gate {
                    gate,
                    inverted,
                    operands: (start + shift, end + shift),
                    line,
                },
                other => other,
            }));
        self.operands
            .extend(part.operands.iter().map(|net| net.moved(offset)));
        self.registers
            .extend(part.registers.iter().map(|register| Register {
                state: register.state.moved(offset),
                next: register.next.moved(offset),
                clock: register.clock.map(|net| net.moved(offset)),
                ..*register
            }));
        self.clash = self
            .clash
            .or(part.clash.map(|(net, line)| (net.moved(offset), line)));
        self.gates += part.gates;
        offset
    }

    /// Orders the gates. A net with no driver or two, or on a loop, is refused by its `name`.
    pub fn finish(
        mut self,
        inputs: Side,
        outputs: Side,
        name: &dyn Fn(usize) -> Option<String>,
    ) -> Result<Circuit, Error> {
        if outputs.nets.is_empty() {
            return Err(Error::new(
                "the circuit has no outputs; declare one, or check that the file is whole",
            ));
        }
        if inputs.nets.len().max(outputs.nets.len()) > MAX_PORT_BITS {
            return Err(Error::new(format!(
                "the circuit has more than {MAX_PORT_BITS} input or output bits; split it"
            )));
        }
        if self.drivers.len().max(self.operands.len() / 2) > 2 * MAX_NODES {
            return Err(too_large());
        }
        inputs
            .nets
            .iter()
            .for_each(|&(net, line)| self.set_driver(net, Driver::Source, line));
        let mut resolver = Resolver {
            graph: &self,
            name,
            logic: Logic::default(),
            states: vec![State::New; self.drivers.len()],
            stack: Vec::new(),
            operands: Vec::new(),
        };
        if let Some((net, line)) = self.clash {
            return Err(Error::at(
                line,
                format!(
                    "wire {} has two drivers; keep one",
                    resolver.name(net.index())
                ),
            ));
        }
        for net in inputs
            .nets
            .iter()
            .map(|&(net, _)| net)
            .chain(self.registers.iter().map(|register| register.state))
        {
            resolver.states[net.index()] = State::Done(resolver.logic.input());
        }
        for (index, driver) in self.drivers.iter().enumerate() {
            if let Driver::Gate { line, .. } = driver {
                resolver.resolve(Net::new(index), *line)?;
            }
        }
        let output_bits = outputs
            .nets
            .iter()
            .map(|&(net, line)| resolver.resolve(net, line));
        let output_bits = output_bits.collect::<Result<Vec<_>, _>>()?;
        let latches = self.registers.iter().map(
            |&Register {
                 next,
                 initial,
                 line,
                 ..
             }| {
                Ok(Latch {
                    next: resolver.resolve(next, line)?,
                    initial,
                })
            },
        );
        let latches = latches.collect::<Result<Vec<_>, Error>>()?;
        let clock = resolver.clock(inputs.nets.len())?;
        let logic = resolver.logic;
        let roots: Vec<Signal> = output_bits
            .iter()
            .copied()
            .chain(latches.iter().map(|latch| latch.next))
            .collect();
        let clock = clock
            .filter(|&(signal, _)| !logic.nodes_in_use(&roots)[signal.node()])
            .map(|(_, position)| position);
        let body = Body::Logic {
            logic,
            outputs: output_bits,
            latches,
        };
        let circuit = Circuit::new(inputs.ports, outputs.ports, self.gates, body);
        Ok(circuit
            .expect("readers give each net a position")
            .clocked_by(clock))
    }
}

pub fn too_large() -> Error {
    Error::new(format!(
        "the circuit comes to more than {MAX_NODES} two-input gates; split it"
    ))
}

#[derive(Clone, Copy)]
enum State {
    New,
    Open,
    Done(Signal),
}

struct Resolver<'a> {
    graph: &'a Graph,
    name: &'a dyn Fn(usize) -> Option<String>,
    logic: Logic,
    states: Vec<State>,
    /// The open nets, each with the number of its operands visited so far.
    stack: Vec<(usize, usize)>,
    operands: Vec<Signal>,
}

impl Resolver<'_> {
    fn name(&self, index: usize) -> String {
        (self.name)(index).map_or_else(|| "(unnamed)".into(), |name| quoted(&name))
    }

    fn signal(&self, net: Net) -> Signal {
        let State::Done(signal) = self.states[net.index()] else {
            unreachable!("operands are resolved first")
        };
        signal.inverted_if(net.is_inverted())
    }

    fn resolve(&mut self, root: Net, line: u32) -> Result<Signal, Error> {
        self.visit(root, line)?;
        while let Some((index, visited)) = self.stack.last_mut() {
            let index = *index;
            let Driver::Gate {
                gate,
                inverted,
                operands: (start, end),
                line,
            } = self.graph.drivers[index]
            else {
                unreachable!("only gates are opened")
            };
            let operands = &self.graph.operands[start as usize..end as usize];
            if let Some(&operand) = operands.get(*visited) {
                *visited += 1;
                self.visit(operand, line)?;
            } else {
                self.states[index] = State::Done(self.build(gate, operands).inverted_if(inverted));
                self.stack.pop();
            }
        }
        if self.logic.nodes().len() - self.logic.inputs() > MAX_NODES {
            return Err(too_large());
        }
        Ok(self.signal(root))
    }

    fn visit(&mut self, net: Net, line: u32) -> Result<(), Error> {
        let index = net.index();
        match (self.states[index], self.graph.drivers[index]) {
            (State::Done(_), _) => Ok(()),
            (State::New, Driver::Gate { .. }) => {
                self.states[index] = State::Open;
                self.stack.push((index, 0));
                Ok(())
            }
            (State::New, _) => {
                let name = self.name(index);
                Err(Error::at(
                    line,
                    format!("wire {name} is undriven; drive it or declare it as an input"),
                ))
            }
            (State::Open, _) => {
                let on_loop = self
                    .stack
                    .iter()
                    .map(|&(open, _)| open)
                    .skip_while(|&open| open != index);
                let names: Vec<String> = on_loop.take(64).filter_map(self.name).take(11).collect();
                let names = super::listed(names.iter().map(String::as_str));
                Err(Error::at(
                    line,
                    format!("a combinational loop runs through {names}; break it with a latch"),
                ))
            }
        }
    }

    fn build(&mut self, gate: Gate, nets: &[Net]) -> Signal {
        let mut operands = std::mem::take(&mut self.operands);
        operands.clear();
        operands.extend(nets.iter().map(|&net| self.signal(net)));
        let signal = match gate {
            Gate::And => self.balanced(&operands, Signal::TRUE, Logic::and),
            Gate::Or => self.balanced(&operands, Signal::FALSE, Logic::or),
            Gate::Xor => self.balanced(&operands, Signal::FALSE, Logic::xor),
            Gate::Mux => self.logic.mux(operands[0], operands[1], operands[2]),
        };
        self.operands = operands;
        signal
    }

    fn balanced(
        &mut self,
        operands: &[Signal],
        empty: Signal,
        join: fn(&mut Logic, Signal, Signal) -> Signal,
    ) -> Signal {
        if operands.len() < 2 {
            return operands.first().copied().unwrap_or(empty);
        }
        let (left, right) = operands.split_at(operands.len() / 2);
        let (left, right) = (
            self.balanced(left, empty, join),
            self.balanced(right, empty, join),
        );
        join(&mut self.logic, left, right)
    }

    /// The one clock and its position among the inputs. A cycle updates every latch once, which
    /// would be wrong for a second, gated or derived clock.
    fn clock(&mut self, input_bits: usize) -> Result<Option<(Signal, u32)>, Error> {
        let mut found: Option<(Signal, u32)> = None;
        for &Register {
            clock, line, state, ..
        } in &self.graph.registers
        {
            let Some(net) = clock else { continue };
            let signal = self.resolve(net, line)?;
            let fault = match self.logic.nodes()[signal.node()] {
                Node::Input(position) if (position as usize) < input_bits => {
                    if found.get_or_insert((signal, position)).0 == signal {
                        continue;
                    }
                    "another clock or edge than the latches before it"
                }
                _ => "a clock that is not an input",
            };
            let (latch, clock) = (self.name(state.index()), self.name(net.index()));
            let cure = "use one edge of one input clock, with enables";
            return Err(Error::at(
                line,
                format!("latch {latch} has {fault} ({clock}); {cure}"),
            ));
        }
        Ok(found)
    }
}

/// A graph whose nets are known by name.
#[derive(Default)]
pub struct NamedGraph<'a> {
    pub graph: Graph,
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
        self.nets
            .iter()
            .find(|(_, net)| net.index() == index)
            .map(|(&name, _)| name.to_owned())
    }

    /// The inputs and the outputs.
    pub fn sides(&mut self) -> (Side, Side) {
        let mut side = |declared: Vec<(&'a str, u32)>| Side {
            ports: Port::group(&declared.iter().map(|&(name, _)| name).collect::<Vec<_>>()),
            nets: declared
                .iter()
                .map(|&(name, line)| {
                    (
                        *self.nets.entry(name).or_insert_with(|| self.graph.net()),
                        line,
                    )
                })
                .collect(),
        };
        (side(self.inputs.clone()), side(self.outputs.clone()))
    }
}
