//! Gates that are given by their rows: BLIF's covers, and the truth tables of LUTs.

use super::graph::{Gate, Graph};
use crate::restructure::{cover, from_truth_table};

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
