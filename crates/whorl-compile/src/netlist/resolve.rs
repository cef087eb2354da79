//! Orders a graph's gates into logic.
//!
//! A net with no driver, with two, or on a loop gets a fault in place of a value, and passes it to
//! the gates that depend on it. Only a fault that reaches an output is an error, since real designs
//! are full of loop counters, unconnected pins and other wires that nothing reads.

use rustc_hash::FxHashMap;

use super::graph::{Defect, Driver, Gate, Graph, Net, Register, Side};
use super::text::{listed, quoted};
use super::{Error, MAX_PORT_BITS};
use crate::circuit::{Body, Circuit, Latch, MAX_NODES};
use crate::logic::{Logic, Node, Signal, Subcircuit};

/// The nets of a loop that are kept for its message.
const LOOP_NETS_KEPT: usize = 64;

/// Gives the name of the net with an index, if it has one.
type Namer<'a> = &'a dyn Fn(usize) -> Option<String>;

impl Graph {
    /// The circuit between these ports, without the registers that no output depends on.
    pub fn finish(mut self, inputs: Side, outputs: Side, name: Namer) -> Result<Circuit, Error> {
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
            return Err(Error::too_large());
        }
        for &(net, line) in &inputs.nets {
            self.set_driver(net, Driver::Source, line);
        }
        let mut sources: Vec<Net> = inputs.nets.iter().map(|&(net, _)| net).collect();
        let input_bits = sources.len();
        sources.extend(self.registers.iter().map(|register| register.state));

        let mut resolver = Resolver::new(&self, &sources, name);
        // The file's own order of gates tends to keep neighbours together, which the mapper likes.
        for (index, driver) in self.drivers.iter().enumerate() {
            if let Driver::Gate { line, .. } = driver {
                resolver.settle(Net::new(index), *line)?;
            }
        }
        let mut roots = Vec::new();
        for &(net, line) in &outputs.nets {
            roots.push(resolver.resolve(net, line)?);
        }
        let mut clocks = Clocks::new(&self, &sources, input_bits, name);
        let latches = resolver.live_latches(&roots, input_bits, &mut clocks)?;
        let (body, unused) = body(resolver.logic, roots, &latches, input_bits);
        let clock = clocks.input().filter(|&position| unused[position as usize]);
        let circuit = Circuit::new(inputs.ports, outputs.ports, self.gates, body);
        Ok(circuit
            .expect("readers give each net a position")
            .clocked_by(clock))
    }
}

/// The logic without the latches that are `None`, and for each input whether nothing reads it.
fn body(
    mut logic: Logic,
    mut roots: Vec<Signal>,
    latches: &[Option<Latch>],
    input_bits: usize,
) -> (Body, Vec<bool>) {
    let output_bits = roots.len();
    let mut live: Vec<Latch> = latches.iter().flatten().copied().collect();
    roots.extend(live.iter().map(|latch| latch.next));
    if live.len() < latches.len() {
        let (mut smaller, mut inputs) = Logic::with_inputs(input_bits);
        for latch in latches {
            inputs.push(latch.map_or(Signal::FALSE, |_| smaller.input()));
        }
        roots = Subcircuit::new(&logic, &roots).instantiate(&mut smaller, &inputs);
        logic = smaller;
    }
    // Input i is node i + 1.
    let used = logic.nodes_in_use(&roots);
    let unused = used[1..=input_bits].iter().map(|used| !used).collect();
    for (latch, next) in live.iter_mut().zip(roots.split_off(output_bits)) {
        latch.next = next;
    }
    let body = Body::Logic {
        logic,
        outputs: roots,
        latches: live,
    };
    (body, unused)
}

/// Why a net has no value.
struct Fault {
    kind: FaultKind,
    line: u32,
}

enum FaultKind {
    Undriven(Net),
    Defective(Defect, Net),
    Loop(Vec<usize>),
}

/// A net's signal, or the number of its fault.
type Outcome = Result<Signal, u32>;

#[derive(Clone, Copy)]
enum Visit {
    New,
    /// At this depth of the stack.
    Open(u32),
    Done(Outcome),
}

/// A gate whose operands are being resolved.
struct Frame {
    net: usize,
    /// Its operands' outcomes so far start here in [`Resolver::outcomes`].
    first_outcome: usize,
}

struct Resolver<'a> {
    graph: &'a Graph,
    name: Namer<'a>,
    logic: Logic,
    visits: Vec<Visit>,
    stack: Vec<Frame>,
    outcomes: Vec<Outcome>,
    faults: Vec<Fault>,
    /// All results of the functions that have several, by the net of the first.
    results: FxHashMap<usize, Vec<Signal>>,
}

impl<'a> Resolver<'a> {
    /// `sources` become the logic's inputs, in order.
    fn new(graph: &'a Graph, sources: &[Net], name: Namer<'a>) -> Self {
        let mut logic = Logic::default();
        let mut visits = vec![Visit::New; graph.drivers.len()];
        for net in sources {
            let signal = logic.input();
            if !matches!(graph.drivers[net.index()], Driver::Defective { .. }) {
                visits[net.index()] = Visit::Done(Ok(signal));
            }
        }
        Self {
            graph,
            name,
            logic,
            visits,
            stack: Vec::new(),
            outcomes: Vec::new(),
            faults: Vec::new(),
            results: FxHashMap::default(),
        }
    }

    /// The signal of a net that `line` needs.
    fn resolve(&mut self, net: Net, line: u32) -> Result<Signal, Error> {
        self.settle(net, line)?;
        let outcome = self.outcome(net, line).expect("the net is settled");
        outcome.map_err(|fault| self.explain(&self.faults[fault as usize]))
    }

    /// Finds the outcome of `root`, with a stack of its own since netlists can be very deep.
    fn settle(&mut self, root: Net, line: u32) -> Result<(), Error> {
        self.outcome(root, line);
        while let Some(&Frame { net, first_outcome }) = self.stack.last() {
            let Driver::Gate {
                gate,
                inverted,
                start,
                end,
                line,
            } = self.graph.drivers[net]
            else {
                unreachable!("only gates are opened")
            };
            let operands = &self.graph.operands[start as usize..end as usize];
            let known = &self.outcomes[first_outcome..];
            if let Some(&operand) = operands.get(known.len()) {
                let outcome = match is_masked(gate, known) {
                    true => known.last().copied(),
                    false => self.outcome(operand, line),
                };
                self.outcomes.extend(outcome);
                continue;
            }
            let known = self.outcomes.split_off(first_outcome);
            let outcome = self.build(net, gate, operands, &known);
            self.visits[net] = Visit::Done(outcome.map(|signal| signal.inverted_if(inverted)));
            self.stack.pop();
            if self.logic.nodes().len() - self.logic.inputs() > MAX_NODES {
                return Err(Error::too_large());
            }
        }
        Ok(())
    }

    /// The net's outcome, or `None` if its gate has been opened to find that.
    fn outcome(&mut self, net: Net, line: u32) -> Option<Outcome> {
        let index = net.index();
        let fault = match (self.visits[index], self.graph.drivers[index]) {
            (Visit::Done(outcome), _) => {
                return Some(outcome.map(|signal| signal.inverted_if(net.is_inverted())));
            }
            (Visit::New, Driver::Gate { .. }) => {
                self.visits[index] = Visit::Open(self.stack.len() as u32);
                self.stack.push(Frame {
                    net: index,
                    first_outcome: self.outcomes.len(),
                });
                return None;
            }
            (
                Visit::New,
                Driver::Defective {
                    defect,
                    shown,
                    line,
                },
            ) => Fault {
                kind: FaultKind::Defective(defect, shown),
                line,
            },
            (Visit::New, _) => Fault {
                kind: FaultKind::Undriven(net),
                line,
            },
            (Visit::Open(depth), _) => {
                let on_loop = self.stack[depth as usize..].iter().take(LOOP_NETS_KEPT);
                Fault {
                    kind: FaultKind::Loop(on_loop.map(|frame| frame.net).collect()),
                    line,
                }
            }
        };
        self.faults.push(fault);
        Some(Err(self.faults.len() as u32 - 1))
    }

    fn build(&mut self, net: usize, gate: Gate, nets: &[Net], outcomes: &[Outcome]) -> Outcome {
        // A constant decides some gates, whatever faults their other operands have.
        match (gate, outcomes) {
            (Gate::And, _) if outcomes.contains(&Ok(Signal::FALSE)) => return Ok(Signal::FALSE),
            (Gate::Or, _) if outcomes.contains(&Ok(Signal::TRUE)) => return Ok(Signal::TRUE),
            (Gate::Mux, &[Ok(Signal::TRUE), chosen, _] | &[Ok(Signal::FALSE), _, chosen]) => {
                return chosen;
            }
            _ => {}
        }
        let operands: Vec<Signal> = outcomes.iter().copied().collect::<Result<_, _>>()?;
        let logic = &mut self.logic;
        Ok(match gate {
            Gate::And => balanced(logic, &operands, Signal::TRUE, Logic::and),
            Gate::Or => balanced(logic, &operands, Signal::FALSE, Logic::or),
            Gate::Xor => balanced(logic, &operands, Signal::FALSE, Logic::xor),
            Gate::Mux => logic.mux(operands[0], operands[1], operands[2]),
            Gate::Majority => logic.majority(operands[0], operands[1], operands[2]),
            Gate::Function(number) => {
                let results = self.graph.functions[number as usize](logic, &operands);
                let first = results[0];
                if results.len() > 1 {
                    self.results.insert(net, results);
                }
                first
            }
            Gate::Result(position) => self.results[&nets[0].index()][position as usize],
        })
    }

    /// For each register, its latch if an output depends on it in some cycle.
    fn live_latches(
        &mut self,
        outputs: &[Signal],
        input_bits: usize,
        clocks: &mut Clocks,
    ) -> Result<Vec<Option<Latch>>, Error> {
        let registers = &self.graph.registers;
        let mut latches = vec![None; registers.len()];
        let mut seen = vec![false; self.logic.nodes().len()];
        let mut waiting = outputs.to_vec();
        while let Some(signal) = waiting.pop() {
            if std::mem::replace(&mut seen[signal.node()], true) {
                continue;
            }
            match self.logic.nodes()[signal.node()] {
                Node::Input(position) if position as usize >= input_bits => {
                    let number = position as usize - input_bits;
                    let register = &registers[number];
                    let next = match clocks.ticks(register)? {
                        true => self.resolve(register.next, register.line)?,
                        false => Signal::new(signal.node(), false),
                    };
                    latches[number] = Some(Latch {
                        next,
                        initial: register.initial,
                    });
                    waiting.push(next);
                }
                // The later results of a call have the operands of its first.
                Node::Wide { call, output } if output > 0 => {
                    waiting.push(Signal::new(self.logic.call(call).first_node, false));
                }
                _ => waiting.extend(self.logic.operands(signal.node())),
            }
        }
        Ok(latches)
    }

    fn name(&self, net: Net) -> String {
        (self.name)(net.index()).map_or_else(|| "(unnamed)".into(), |name| quoted(&name))
    }

    fn explain(&self, fault: &Fault) -> Error {
        let message = match fault.kind {
            FaultKind::Undriven(net) => format!(
                "wire {} is undriven; drive it or declare it as an input",
                self.name(net)
            ),
            FaultKind::Defective(defect, net) => {
                let cause = match defect {
                    Defect::TwoDrivers => "has two drivers; keep one",
                    Defect::HighImpedance => {
                        "can be high-impedance, which has no value here; drive it with 0 or 1"
                    }
                    Defect::LevelSensitive => {
                        "is a level-sensitive latch; assign it on every path, or on a clock's edge"
                    }
                };
                format!("wire {} {cause}", self.name(net))
            }
            FaultKind::Loop(ref nets) => {
                let mut names: Vec<String> = nets.iter().copied().filter_map(self.name).collect();
                // Yosys's own wires mean nothing to the author.
                if names.iter().any(|name| !name.starts_with('$')) {
                    names.retain(|name| !name.starts_with('$'));
                }
                let names = listed(names.iter().map(String::as_str));
                format!("a combinational loop runs through {names}; break it with a latch")
            }
        };
        Error::at(fault.line, message)
    }
}

/// Whether the operands so far make the next one irrelevant. It is then not visited, so a loop
/// that a constant cuts is no loop.
fn is_masked(gate: Gate, known: &[Outcome]) -> bool {
    matches!(
        (gate, known),
        (Gate::And, [.., Ok(Signal::FALSE)])
            | (Gate::Or, [.., Ok(Signal::TRUE)])
            | (Gate::Mux, [Ok(Signal::FALSE)] | [Ok(Signal::TRUE), _])
    )
}

fn balanced(
    logic: &mut Logic,
    operands: &[Signal],
    empty: Signal,
    join: fn(&mut Logic, Signal, Signal) -> Signal,
) -> Signal {
    if operands.len() < 2 {
        return operands.first().copied().unwrap_or(empty);
    }
    let (left, right) = operands.split_at(operands.len() / 2);
    let left = balanced(logic, left, empty, join);
    let right = balanced(logic, right, empty, join);
    join(logic, left, right)
}

/// Checks that the registers share one edge of one clock. A cycle updates every latch once, which
/// would be wrong for a second, gated or derived clock.
struct Clocks<'a> {
    /// Apart from the circuit's, since outside clocks are inputs only here.
    resolver: Option<Resolver<'a>>,
    input_bits: usize,
    found: Option<Signal>,
}

impl<'a> Clocks<'a> {
    fn new(graph: &'a Graph, sources: &[Net], input_bits: usize, name: Namer<'a>) -> Self {
        let mut clocks = graph.registers.iter().map(|register| register.clock);
        let resolver = clocks.any(|clock| clock.is_some()).then(|| {
            let sources = [sources, &graph.outside_clocks].concat();
            Resolver::new(graph, &sources, name)
        });
        Self {
            resolver,
            input_bits,
            found: None,
        }
    }

    /// Whether the register steps at each cycle. One whose clock is tied off never does.
    fn ticks(&mut self, register: &Register) -> Result<bool, Error> {
        let (Some(net), Some(resolver)) = (register.clock, &mut self.resolver) else {
            return Ok(true);
        };
        let signal = resolver.resolve(net, register.line)?;
        let states = self.input_bits..self.input_bits + resolver.graph.registers.len();
        let fault = match resolver.logic.nodes()[signal.node()] {
            Node::False => return Ok(false),
            Node::Input(position) if !states.contains(&(position as usize)) => {
                if *self.found.get_or_insert(signal) == signal {
                    return Ok(true);
                }
                "another clock or edge than other latches"
            }
            _ => "a clock that is not an input",
        };
        let message = format!(
            "latch {} has {fault} ({}); use one edge of one input clock, with enables",
            resolver.name(register.shown),
            resolver.name(net)
        );
        Err(Error::at(register.line, message))
    }

    /// The clock's position among the inputs. With no register in use, the first one tells it.
    fn input(&mut self) -> Option<u32> {
        let resolver = self.resolver.as_ref()?;
        let first = resolver.graph.registers.first().copied()?;
        if self.found.is_none() {
            self.ticks(&first).ok()?;
        }
        let position = self.found?.node() - 1;
        (position < self.input_bits).then_some(position as u32)
    }
}
