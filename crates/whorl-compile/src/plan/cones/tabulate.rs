//! A cone as a table.
//!
//! A cone with a blurred edge depends on its leaves only through a few XORs of them. Those are the
//! frequencies in its Walsh spectrum, and a basis of them is the table's index.

use super::closure::{Cone, ConeGates};
use crate::logic::{Logic, Operation, Signal};
use crate::operations::{TruthColumn, TruthTable};

/// The columns that are transformed together, as the bits of one number. The rest of its 64 bits are
/// room for the sums.
const COLUMNS_AT_ONCE: usize = 62 - super::MAX_LEAVES;

/// Builds the gates `wanted` of a cone in `target`, whose signals for its leaves are `leaves`.
pub fn tabulate(
    source: &Logic,
    cone: &Cone,
    wanted: &[u32],
    target: &mut Logic,
    leaves: &[Signal],
) -> Vec<Signal> {
    let columns = truth_columns(source, cone, wanted);
    // An XOR of leaves is free as it is, and would widen the index.
    let mut results = Vec::with_capacity(wanted.len());
    let mut nonlinear = Vec::new();
    for (output, column) in columns.iter().enumerate() {
        match xored_leaves(column, leaves.len()) {
            Some(mask) => results.push(xor_of(target, leaves, mask).inverted_if(column.get(0))),
            None => {
                results.push(Signal::FALSE);
                nonlinear.push(output);
            }
        }
    }
    let columns: Vec<&TruthColumn> = nonlinear.iter().map(|&output| &columns[output]).collect();
    let masks = index_masks(&columns, leaves.len());

    // Rows of the leaves that have one index agree, so any of them gives that index's entry.
    let mut row_of_index = vec![0; 1 << masks.len()];
    for row in 0..1 << leaves.len() {
        let bit = |mask: &usize| (mask & row).count_ones() as usize % 2;
        row_of_index[masks
            .iter()
            .rev()
            .fold(0, |index, mask| 2 * index + bit(mask))] = row;
    }
    let table = TruthTable::new(masks.len(), columns.len(), |index, output| {
        columns[output].get(row_of_index[index])
    });
    let index: Vec<Signal> = masks
        .iter()
        .map(|&mask| xor_of(target, leaves, mask))
        .collect();
    for (output, signal) in nonlinear
        .into_iter()
        .zip(target.apply(&table.shared(), &index))
    {
        results[output] = signal;
    }
    results
}

fn xor_of(logic: &mut Logic, leaves: &[Signal], mask: usize) -> Signal {
    let mut sum = Signal::FALSE;
    for (position, &leaf) in leaves.iter().enumerate() {
        if mask >> position & 1 == 1 {
            sum = logic.xor(sum, leaf);
        }
    }
    sum
}

/// The functions of the `wanted` gates over the leaves, by simulating every row.
fn truth_columns(logic: &Logic, cone: &Cone, wanted: &[u32]) -> Vec<TruthColumn> {
    let gates = ConeGates::new(logic, cone);
    let count = gates.leaves();
    let variables: Vec<_> = (0..count)
        .map(|leaf| TruthColumn::variable(count, leaf))
        .collect();
    let places: Vec<usize> = wanted
        .iter()
        .map(|&gate| gates.place(gate as usize))
        .collect();

    let mut columns = vec![Vec::new(); wanted.len()];
    let mut values = Vec::new();
    for word in 0..TruthColumn::word_count(count) {
        let leaves: Vec<u64> = variables.iter().map(|leaf| leaf.words()[word]).collect();
        gates.simulate(&leaves, &mut values);
        for (column, &place) in columns.iter_mut().zip(&places) {
            column.push(values[place]);
        }
    }
    columns.into_iter().map(TruthColumn::from_words).collect()
}

/// The leaves whose XOR a column is, up to a complement, if it is one.
fn xored_leaves(column: &TruthColumn, leaves: usize) -> Option<usize> {
    let flips = |row: usize| column.get(row) != column.get(0);
    let mask: usize = (0..leaves)
        .map(|leaf| 1 << leaf)
        .filter(|&row| flips(row))
        .sum();
    let agrees = |row: usize| flips(row) == ((row & mask).count_ones() % 2 == 1);
    (0..1 << leaves).all(agrees).then_some(mask)
}

/// The fewest XORs of leaves that decide every column, each as a mask. XORs of few leaves are preferred,
/// since each leaf adds noise.
fn index_masks(columns: &[&TruthColumn], leaves: usize) -> Vec<usize> {
    let mut span = Span::default();
    for columns in columns.chunks(COLUMNS_AT_ONCE) {
        let mut spectrum = vec![0i64; 1 << leaves];
        for column in columns {
            for (row, number) in spectrum.iter_mut().enumerate() {
                *number = 2 * *number + i64::from(column.get(row));
            }
        }
        walsh_transform(&mut spectrum);
        for frequency in (0..spectrum.len()).filter(|&frequency| spectrum[frequency] != 0) {
            span.insert(frequency);
        }
    }
    let mut members = span.members();
    members.sort_by_key(|&mask| (mask.count_ones(), mask));
    let mut chosen = Span::default();
    members.retain(|&mask| chosen.insert(mask));
    members
}

fn walsh_transform(values: &mut [i64]) {
    for level in 0..values.len().ilog2() {
        for block in values.chunks_mut(2 << level) {
            let (lows, highs) = block.split_at_mut(1 << level);
            for (low, high) in lows.iter_mut().zip(highs) {
                (*low, *high) = (*low + *high, *low - *high);
            }
        }
    }
}

/// A space of masks under XOR.
#[derive(Default)]
struct Span {
    /// No member has the highest bit of an earlier one.
    basis: Vec<usize>,
}

impl Span {
    /// Adds a mask, and says whether it was new.
    fn insert(&mut self, mut mask: usize) -> bool {
        for &member in &self.basis {
            mask = mask.min(mask ^ member);
        }
        if mask != 0 {
            self.basis.push(mask);
        }
        mask != 0
    }

    fn members(&self) -> Vec<usize> {
        let mut members = vec![0];
        for &mask in &self.basis {
            for earlier in 0..members.len() {
                members.push(members[earlier] ^ mask);
            }
        }
        members
    }
}
