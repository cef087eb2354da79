//! What every row of a run shares: who reads each wire, and how urgent each lookup is.

use crate::program::Program;
use crate::sum::Sum;

pub(super) struct Plan<'p> {
    pub program: &'p Program,
    pub lookups: Vec<&'p crate::program::Lookup>,
    /// For each lookup, the lookups on the longest path that starts at it.
    pub heights: Vec<u32>,
    /// The readers of wire `w` are `readers[starts[w]..starts[w + 1]]`.
    starts: Vec<usize>,
    readers: Vec<u32>,
}

impl<'p> Plan<'p> {
    pub fn new(program: &'p Program) -> Self {
        let (inputs, lookups) = (program.inputs(), program.lookups());
        let mut starts = vec![0; inputs + lookups.len() + 1];
        lookups
            .iter()
            .flat_map(|lookup| operands(&lookup.sum))
            .for_each(|wire| starts[wire] += 1);
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let (mut readers, mut heights) = (vec![0; total], vec![1; lookups.len()]);
        for (index, lookup) in lookups.iter().enumerate().rev() {
            for wire in operands(&lookup.sum) {
                starts[wire] -= 1;
                readers[starts[wire]] = index as u32;
                if let Some(driver) = wire.checked_sub(inputs) {
                    heights[driver] = heights[driver].max(heights[index] + 1);
                }
            }
        }
        Self {
            program,
            lookups,
            heights,
            starts,
            readers,
        }
    }

    pub fn wires(&self) -> usize {
        self.starts.len() - 1
    }

    /// The lookups whose sums hold this wire.
    pub fn readers(&self, wire: usize) -> &[u32] {
        &self.readers[self.starts[wire]..self.starts[wire + 1]]
    }
}

pub(super) fn operands(sum: &Sum) -> impl Iterator<Item = usize> {
    sum.terms().iter().map(|&(wire, _)| wire.0 as usize)
}
