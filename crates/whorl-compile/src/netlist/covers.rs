//! Gates that are given by their rows: BLIF's covers, and the truth tables of LUTs.

use super::graph::{Gate, Graph};
use crate::logic::{Logic, Signal};

/// Far more than any FPGA's LUT has.
pub const MAX_LUT_INPUTS: usize = 16;

impl Graph {
    /// The OR of cubes, each with a `0`, `1` or `-` for every operand.
    pub fn cover(&mut self, cubes: Vec<Vec<u8>>) -> Gate {
        self.function(move |logic, inputs| vec![cover(logic, inputs, &cubes)])
    }

    /// The gate whose value is `rows[i]` when its operands, lowest first, are the bits of `i`.
    pub fn lookup_table(&mut self, rows: Vec<bool>) -> Gate {
        self.function(move |logic, inputs| vec![from_truth_table(logic, inputs, |row| rows[row])])
    }
}

fn cover(logic: &mut Logic, inputs: &[Signal], cubes: &[Vec<u8>]) -> Signal {
    let mut terms = Vec::new();
    for cube in cubes {
        let mut literals = Vec::new();
        for (input, &symbol) in inputs.iter().zip(cube) {
            if symbol != b'-' {
                literals.push(input.inverted_if(symbol == b'0'));
            }
        }
        terms.push(super::resolve::balanced(
            logic,
            &literals,
            Signal::TRUE,
            Logic::and,
        ));
    }
    super::resolve::balanced(logic, &terms, Signal::FALSE, Logic::or)
}

fn from_truth_table(logic: &mut Logic, inputs: &[Signal], bit: impl Fn(usize) -> bool) -> Signal {
    let mut rows: Vec<Signal> = (0..1 << inputs.len())
        .map(|row| Signal::constant(bit(row)))
        .collect();
    for &input in inputs {
        let pairs = rows.chunks(2);
        rows = pairs
            .map(|pair| logic.mux(input, pair[1], pair[0]))
            .collect();
    }
    rows[0]
}
