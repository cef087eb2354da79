//! A table of values at an index, packed many to a row.

use super::layers::{Source, Wire};
use super::program::{Branching, Machine, Reads};
use super::{Error, Limits, Numbering};

impl Branching {
    /// `values[index]`, where the inputs are the index and the outputs are `value_bits` bits, both
    /// lowest bit first. A tree of gates on the index's high bits picks a row of `row_bits` bits,
    /// and one gate for each low bit shifts the value to the row's start.
    pub fn from_table(
        values: &[u64],
        value_bits: usize,
        row_bits: usize,
        limits: &Limits,
    ) -> Result<Self, Error> {
        check_table(values, value_bits, row_bits)?;
        let index_bits = values.len().ilog2() as usize;
        let low_bits = index_bits.min((row_bits / value_bits).ilog2() as usize);
        let rows = values.len() >> low_bits;
        limits.check_width(rows)?;

        let mut constants = Numbering::new();
        constants.number(Vec::new());
        // A complete binary tree, laid out as a heap, whose leaves are the rows.
        let branches = rows as u32 - 1;
        let mut machine = Machine {
            next: (0..branches)
                .map(|state| [2 * state + 1, 2 * state + 2])
                .collect(),
            answers: vec![Wire::of_bit(false); rows - 1],
            starts: vec![0],
        };
        for (row, leaf) in values.chunks(1 << low_bits).zip(branches..) {
            let bits = row
                .iter()
                .flat_map(|value| (0..value_bits).map(move |bit| value >> bit & 1 == 1));
            let source = Source::Constant(constants.number(bits.collect()));
            machine.next.push([leaf; 2]);
            machine.answers.push(Wire {
                source,
                negated: false,
            });
        }
        let reads = Reads::Listed((low_bits..index_bits).rev().collect());
        let mut program = Self::new(machine, index_bits, reads, limits)?;
        program.constants = constants.values;
        program.shifts = (0..low_bits).map(|bit| (bit, value_bits << bit)).collect();
        program.result_bits = value_bits;
        Ok(program)
    }
}

/// Refuses a table that some index would fall outside of, or whose values do not fit.
pub(super) fn check_table(values: &[u64], value_bits: usize, row_bits: usize) -> Result<(), Error> {
    let (entries, widest) = (values.len(), row_bits.min(64));
    if entries < 2 || !entries.is_power_of_two() {
        return Err(Error::Invalid(format!(
            "the table has {entries} entries, so an index could fall outside it; fill it up to {}",
            entries.next_power_of_two().max(2)
        )));
    }
    if !(1..=widest).contains(&value_bits) {
        return Err(Error::Invalid(format!(
            "a table's values have 1 to {widest} bits, not {value_bits}"
        )));
    }
    let largest = u64::MAX >> (64 - value_bits);
    match values.iter().position(|&value| value > largest) {
        Some(index) => Err(Error::Invalid(format!(
            "entry {index} of the table is {}, outside the {value_bits}-bit range 0 to {largest}",
            values[index]
        ))),
        None => Ok(()),
    }
}
