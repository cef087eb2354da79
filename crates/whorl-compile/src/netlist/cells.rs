//! Yosys's one-bit cells, such as `$_AND_` and `$_SDFFE_PP0P_`, which it writes into Verilog, BLIF
//! and JSON alike.

use super::Error;
use super::graph::{Defect, Gate, Graph, Net, Register};

/// Gives the net on the pin with a name.
pub type Pins<'a> = &'a mut dyn FnMut(&str) -> Result<Net, Error>;

/// A one-bit cell's type, such as `SDFFE` with the letters `PP0P`.
#[derive(Clone, Copy)]
pub struct BitCell<'a> {
    family: &'a str,
    /// For each control pin its polarity, `P` or `N`; after a reset's, the value that it sets.
    letters: &'a [u8],
}

/// The flip-flop families, with what each letter of the type describes: a pin, or `V` for the
/// reset's value.
const FLIP_FLOPS: [(&str, &str); 12] = [
    ("FF", ""),
    ("DFF", "C"),
    ("DFF", "CRV"),
    ("DFFE", "CE"),
    ("DFFE", "CRVE"),
    ("SDFF", "CRV"),
    ("SDFFE", "CRVE"),
    ("SDFFCE", "CRVE"),
    ("ALDFF", "CL"),
    ("ALDFFE", "CLE"),
    ("DFFSR", "CSR"),
    ("DFFSRE", "CSRE"),
];

const GATES: [&str; 20] = [
    "BUF", "NOT", "AND", "NAND", "ANDNOT", "OR", "NOR", "ORNOT", "XOR", "XNOR", "MUX", "NMUX",
    "MUX4", "MUX8", "MUX16", "AOI3", "OAI3", "AOI4", "OAI4", "TBUF",
];

const LATCHES: [&str; 3] = ["DLATCH", "DLATCHSR", "SR"];

impl<'a> BitCell<'a> {
    pub fn of(kind: &'a str) -> Option<Self> {
        let name = kind.strip_prefix("$_")?.strip_suffix('_')?;
        let (family, letters) = name.split_once('_').unwrap_or((name, ""));
        let cell = Self {
            family,
            letters: letters.as_bytes(),
        };
        let is_gate = letters.is_empty() && GATES.contains(&family);
        (is_gate || LATCHES.contains(&family) || cell.is_flip_flop()).then_some(cell)
    }

    pub fn is_flip_flop(self) -> bool {
        self.roles().is_some()
    }

    fn roles(self) -> Option<&'static str> {
        let fits = |(role, letter): (char, &u8)| match role {
            'V' => b"01".contains(letter),
            _ => b"PN".contains(letter),
        };
        let (_, roles) = FLIP_FLOPS.into_iter().find(|(family, roles)| {
            *family == self.family
                && roles.len() == self.letters.len()
                && roles.chars().zip(self.letters).all(fits)
        })?;
        Some(roles)
    }

    /// Adds the cell to `graph`. A flip-flop starts at `initial`.
    pub fn add(self, graph: &mut Graph, pins: Pins, initial: bool, line: u32) -> Result<(), Error> {
        if let Some(roles) = self.roles() {
            self.flip_flop(roles, graph, pins)?
                .add(graph, initial, line);
        } else if LATCHES.contains(&self.family) {
            let output = pins("Q")?;
            let latched = graph.defective(Defect::LevelSensitive, output, line);
            graph.connect(output, latched, line);
        } else {
            self.add_gate(graph, pins, line)?;
            graph.gates += 1;
        }
        Ok(())
    }

    fn add_gate(self, graph: &mut Graph, pins: Pins, line: u32) -> Result<(), Error> {
        let names = match self.family {
            "BUF" | "NOT" => "A",
            "MUX" | "NMUX" => "SBA",
            "MUX4" => "STABCD",
            "MUX8" => "STUABCDEFGH",
            "MUX16" => "STUVABCDEFGHIJKLMNOP",
            "AOI3" | "OAI3" => "ABC",
            "AOI4" | "OAI4" => "ABCD",
            "TBUF" => "EA",
            _ => "AB",
        };
        let mut nets = Vec::new();
        for at in 0..names.len() {
            nets.push(pins(&names[at..=at])?);
        }
        let output = pins("Y")?;
        match self.family {
            "BUF" | "AND" => graph.drive(output, Gate::And, &nets, line),
            "NOT" | "NAND" => graph.drive(!output, Gate::And, &nets, line),
            "ANDNOT" => graph.drive(output, Gate::And, &[nets[0], !nets[1]], line),
            "OR" => graph.drive(output, Gate::Or, &nets, line),
            "NOR" => graph.drive(!output, Gate::Or, &nets, line),
            "ORNOT" => graph.drive(output, Gate::Or, &[nets[0], !nets[1]], line),
            "XOR" => graph.drive(output, Gate::Xor, &nets, line),
            "XNOR" => graph.drive(!output, Gate::Xor, &nets, line),
            "MUX" => graph.drive(output, Gate::Mux, &nets, line),
            "NMUX" => graph.drive(!output, Gate::Mux, &nets, line),
            "AOI3" | "AOI4" | "OAI3" | "OAI4" => {
                let (inner, outer) = match self.family.starts_with("AOI") {
                    true => (Gate::And, Gate::Or),
                    false => (Gate::Or, Gate::And),
                };
                let left = graph.gate(inner, &nets[..2], line);
                let right = graph.gate(inner, &nets[2..], line);
                graph.drive(!output, outer, &[left, right], line);
            }
            "TBUF" => {
                let floating = graph.defective(Defect::HighImpedance, output, line);
                graph.drive(output, Gate::Mux, &[nets[0], nets[1], floating], line);
            }
            _ => {
                let (selects, ways) = nets.split_at(nets.len().ilog2() as usize);
                let mut ways = ways.to_vec();
                for &select in selects {
                    let pairs = ways.chunks(2);
                    ways = pairs.map(|way| graph.mux(select, way[1], way[0])).collect();
                }
                graph.connect(output, ways[0], line);
            }
        }
        Ok(())
    }

    fn flip_flop(self, roles: &str, graph: &mut Graph, pins: Pins) -> Result<FlipFlop, Error> {
        let mut cell = FlipFlop::new(pins("Q")?, pins("D")?);
        let sets_one = self.letters.contains(&b'1');
        for (at, &letter) in self.letters.iter().enumerate() {
            let role = &roles[at..=at];
            if role == "V" {
                continue;
            }
            let active = pins(role)?.inverted_if(letter == b'N');
            match role {
                "C" => cell.clock = Some(active),
                "E" => cell.enable = Some(active),
                "L" => cell.asynchronous.push((active, pins("AD")?)),
                "S" => cell.asynchronous.push((active, graph.constant(true))),
                _ => {
                    let reset = (active, graph.constant(sets_one));
                    match self.family {
                        "SDFF" | "SDFFE" => cell.reset = Some(reset),
                        "SDFFCE" => cell.data = graph.mux(reset.0, reset.1, cell.data),
                        _ => cell.asynchronous.push(reset),
                    }
                }
            }
        }
        Ok(cell)
    }
}

/// One bit of any of Yosys's flip-flops. Every control is active when high.
pub struct FlipFlop {
    pub output: Net,
    pub data: Net,
    pub clock: Option<Net>,
    pub enable: Option<Net>,
    /// A condition and a value that the next edge takes, enabled or not.
    pub reset: Option<(Net, Net)>,
    /// Conditions and values that show at once. The last one wins.
    pub asynchronous: Vec<(Net, Net)>,
}

impl FlipFlop {
    pub fn new(output: Net, data: Net) -> Self {
        Self {
            output,
            data,
            clock: None,
            enable: None,
            reset: None,
            asynchronous: Vec::new(),
        }
    }

    /// Adds it as a plain register. Inputs hold still within a cycle, so an asynchronous control
    /// is a multiplexer on both sides of that.
    pub fn add(self, graph: &mut Graph, initial: bool, line: u32) {
        let state = graph.net();
        let mut next = self.data;
        if let Some(enable) = self.enable {
            next = graph.mux(enable, next, state);
        }
        if let Some((condition, value)) = self.reset {
            next = graph.mux(condition, value, next);
        }
        let mut present = state;
        for (condition, value) in self.asynchronous {
            next = graph.mux(condition, value, next);
            present = graph.mux(condition, value, present);
        }
        graph.connect(self.output, present, line);
        graph.register(Register {
            state,
            next,
            initial,
            clock: self.clock,
            shown: self.output,
            line,
        });
    }
}
