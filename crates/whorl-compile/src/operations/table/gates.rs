//! A table as gates.
//!
//! Each output is a polynomial over GF(2). Products of the low index bits are shared by all outputs,
//! and XOR is nearly free, so only the high index bits cost each output anything.

use super::TruthTable;
use crate::logic::{Logic, Signal};

/// With more shared bits, the sums of their products need more refreshes than the sharing saves.
const MAX_SHARED_BITS: usize = 8;

/// About the bootstraps of a random table of this size, with this many shared bits.
fn bootstraps(table: &TruthTable, shared_bits: usize) -> usize {
    (1 << shared_bits) + 2 * table.columns.len() * (table.rows() >> shared_bits)
}

fn shared_bits(table: &TruthTable) -> usize {
    let candidates = 0..=table.index_bits.min(MAX_SHARED_BITS);
    let best = candidates.min_by_key(|&shared| bootstraps(table, shared));
    best.unwrap_or(0)
}

pub fn most_bootstraps(table: &TruthTable) -> usize {
    bootstraps(table, shared_bits(table))
}

pub fn polynomial(table: &TruthTable, logic: &mut Logic, index: &[Signal]) -> Vec<Signal> {
    let (low_bits, high_bits) = index.split_at(shared_bits(table));
    let mut monomials = vec![Signal::TRUE];
    for &bit in low_bits {
        for lower in 0..monomials.len() {
            monomials.push(logic.and(monomials[lower], bit));
        }
    }

    let mut outputs = Vec::with_capacity(table.columns.len());
    for column in &table.columns {
        let coefficients = column.moebius(index.len());
        // One polynomial in the low bits for each product of the high bits.
        let mut parts = vec![Signal::FALSE; 1 << high_bits.len()];
        for row in (0..table.rows()).filter(|&row| coefficients.get(row)) {
            let part = &mut parts[row / monomials.len()];
            *part = logic.xor(*part, monomials[row % monomials.len()]);
        }
        for &bit in high_bits {
            let mut joined = Vec::with_capacity(parts.len() / 2);
            for pair in parts.chunks(2) {
                let product = logic.and(bit, pair[1]);
                joined.push(logic.xor(pair[0], product));
            }
            parts = joined;
        }
        outputs.push(parts[0]);
    }
    outputs
}
