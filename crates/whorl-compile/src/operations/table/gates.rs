//! A table as gates.
//!
//! Each output is a polynomial over GF(2). Products of the low index bits are shared by all outputs,
//! and XOR is nearly free, so only the high index bits cost each output anything.

use super::TruthTable;
use crate::logic::{Logic, Signal};

/// With more shared bits, the sums of their products need more refreshes than the sharing saves.
const MAX_SHARED_BITS: usize = 8;

pub fn polynomial(table: &TruthTable, logic: &mut Logic, index: &[Signal]) -> Vec<Signal> {
    let width = table.columns.len();
    let bootstraps = |shared: &usize| (1usize << shared) + 2 * (width << (index.len() - shared));
    let candidates = 0..=index.len().min(MAX_SHARED_BITS);
    let (low_bits, high_bits) = index.split_at(candidates.min_by_key(bootstraps).unwrap_or(0));

    let mut monomials = vec![Signal::TRUE];
    for &bit in low_bits {
        for lower in 0..monomials.len() {
            monomials.push(logic.and(monomials[lower], bit));
        }
    }

    let mut outputs = Vec::with_capacity(width);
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
