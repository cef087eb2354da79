//! A cone as a table.
//!
//! Synthesis blurs an S-box's edge: where it should read `x = a ⊕ k`, parts of it read `a` and `k`. Its
//! cone then has more leaves than the S-box has inputs, yet depends on them only through a few XORs. Those
//! XORs are the frequencies in its Walsh spectrum, and a basis of them is the table's index.

use rustc_hash::FxHashMap;

use super::closure::Cone;
use crate::logic::{Logic, Node, Operation, Signal};
use crate::operations::{TruthColumn, TruthTable};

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
    let leaves = cone.leaves.len();
    let nodes = cone.leaves.iter().chain(&cone.gates);
    let places: FxHashMap<usize, usize> = nodes.map(|&node| node as usize).zip(0..).collect();
    let place = |signal: Signal| Signal::new(places[&signal.node()], signal.is_inverted());
    let renumbered = |&gate: &u32| match logic.nodes()[gate as usize] {
        Node::And(a, b) => Node::And(place(a), place(b)),
        Node::Xor(a, b) => Node::Xor(place(a), place(b)),
        other => other,
    };
    let gates: Vec<Node> = cone.gates.iter().map(renumbered).collect();
    let variables: Vec<_> = (0..leaves)
        .map(|leaf| TruthColumn::variable(leaves, leaf))
        .collect();

    let mut columns = vec![Vec::new(); wanted.len()];
    let mut values = Vec::with_capacity(places.len());
    for word in 0..TruthColumn::word_count(leaves) {
        values.clear();
        values.extend(variables.iter().map(|variable| variable.words()[word]));
        for gate in &gates {
            values.push(match *gate {
                Node::And(a, b) => a.read(&values) & b.read(&values),
                Node::Xor(a, b) => a.read(&values) ^ b.read(&values),
                _ => unreachable!("a cone holds only gates"),
            });
        }
        for (column, &gate) in columns.iter_mut().zip(wanted) {
            column.push(values[places[&(gate as usize)]]);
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
    // Rows that are alike in every column get one number, so one transform serves all the columns.
    let mut spectrum = vec![0i64; 1 << leaves];
    for column in columns {
        let mut numbers: FxHashMap<(i64, bool), i64> = FxHashMap::default();
        for (row, number) in spectrum.iter_mut().enumerate() {
            let next = numbers.len() as i64;
            *number = *numbers.entry((*number, column.get(row))).or_insert(next);
        }
    }
    walsh_transform(&mut spectrum);

    let mut span = Span::default();
    for frequency in (0..spectrum.len()).filter(|&frequency| spectrum[frequency] != 0) {
        span.insert(frequency);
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
