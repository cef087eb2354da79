//! A clear table at an encrypted index.
//!
//! A row holds many entries. A tree of CMux gates on the index's high bits picks the row, and one gate
//! for each low bit rotates the entry to the row's start. With 16 outputs, say, a row of 1,024 holds 64
//! entries, and output `j` of entry `e` is its coefficient `64·j + e`.

use std::ops::Range;

use super::{Bit, Builder, Control, Digit, OverBudget};
use crate::budget::Budget;
use crate::sum::{Sum, Torus};

impl Builder {
    /// `entry(index, output)` for each of `width` outputs. The index's bits come lowest first.
    pub fn table(
        &mut self,
        index: &[Bit],
        width: usize,
        entry: impl Fn(usize, usize) -> Torus,
    ) -> Result<Vec<Sum>, OverBudget> {
        if self.budget().controls.is_none() {
            return Err(OverBudget::NO_CONTROLS);
        }
        let digits = self.digits(index)?;
        self.table_at(&digits, width, entry)
    }

    /// The same for an index that is already made of controls, lowest digit first.
    pub fn table_at(
        &mut self,
        index: &[Digit],
        width: usize,
        entry: impl Fn(usize, usize) -> Torus,
    ) -> Result<Vec<Sum>, OverBudget> {
        let controls: Vec<Control> = index.iter().flat_map(Digit::controls).copied().collect();
        let row_len = self.row_len();
        let mut places = Vec::with_capacity(width);
        for outputs in output_groups(controls.len(), 0..width, row_len) {
            let low_bits = low_bits(controls.len(), outputs.len(), row_len);
            let (low_controls, high_controls) = controls.split_at(low_bits);
            let entries = 1 << low_bits;

            // Entries stand in the order of the controls' values, which undoes the digits' Gray codes.
            let mut values = vec![0; entries * outputs.len()];
            let mut rows = Vec::with_capacity(1 << high_controls.len());
            for high in 0..1 << high_controls.len() {
                for low in 0..entries {
                    let at = decode(index, high << low_bits | low);
                    for (place, output) in outputs.clone().enumerate() {
                        values[place * entries + low] = entry(at, output);
                    }
                }
                rows.push(self.row(&values));
            }

            let mut row = self.select_among(high_controls, rows);
            for (bit, &control) in low_controls.iter().enumerate() {
                let moved = self.rotate(row, -(1 << bit));
                row = self.select(control, row, moved);
            }
            places.extend((0..outputs.len()).map(|place| (row, place * entries)));
        }
        self.extract(&places)
    }
}

impl Budget {
    /// What [`Builder::table`] takes in full batches, in g, with the cheapest gadget, if `bits_at_half`
    /// of the index's bits lie at 1/2. `None` without controls.
    pub fn table_cost(&self, index_bits: usize, bits_at_half: usize, width: usize) -> Option<f64> {
        let (row_len, costs) = (self.controls?.row_len, &self.costs);
        let mut total = index_bits.div_ceil(2) as f64 * costs.promote.batched;
        total += (bits_at_half / 2) as f64 * costs.lookup.batched;
        for outputs in output_groups(index_bits, 0..width, row_len) {
            total += gates(index_bits, outputs.len(), row_len) * costs.cmux + costs.bridge;
        }
        Some(total + width as f64 * costs.extract)
    }
}

/// The index that its digits' controls stand for.
fn decode(digits: &[Digit], code: usize) -> usize {
    let (mut index, mut shift) = (0, 0);
    for digit in digits {
        let mask = (1 << digit.bits()) - 1;
        index |= digit.value(code >> shift & mask) << shift;
        shift += digit.bits();
    }
    index
}

/// The index bits that choose within a row.
fn low_bits(index_bits: usize, width: usize, row_len: usize) -> usize {
    index_bits.min((row_len / width).ilog2() as usize)
}

/// The CMux gates for one group of outputs.
fn gates(index_bits: usize, width: usize, row_len: usize) -> f64 {
    let low_bits = low_bits(index_bits, width, row_len);
    ((index_bits - low_bits) as f64).exp2() - 1.0 + low_bits as f64
}

/// Splits the outputs into groups that each get a tree. A row holds a power of two of entries, so in a
/// large table 80 outputs are better served as 64 and 16.
fn output_groups(
    index_bits: usize,
    mut outputs: Range<usize>,
    row_len: usize,
) -> Vec<Range<usize>> {
    let mut groups = Vec::new();
    while outputs.len() > row_len {
        groups.push(outputs.start..outputs.start + row_len);
        outputs.start += row_len;
    }
    if outputs.is_empty() {
        return groups;
    }
    let middle = outputs.start + (1 << outputs.len().ilog2());
    let mut split = output_groups(index_bits, middle..outputs.end, row_len);
    split.insert(0, outputs.start..middle);
    let gates_of = |group: &Range<usize>| gates(index_bits, group.len(), row_len);
    if split.iter().map(gates_of).sum::<f64>() < gates_of(&outputs) {
        groups.extend(split);
    } else {
        groups.push(outputs);
    }
    groups
}
