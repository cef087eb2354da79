//! A clear table at an encrypted index.

use num_bigint::BigInt;

use crate::arithmetic::{FALSE, Gates, TRUE};
use crate::logic::{Operation, Signal};
use crate::operations::TruthTable;

/// The most index bits whose products are shared. More would give parities too long to be nearly free.
const MAX_SHARED_BITS: usize = 8;

/// The low `width` bits of `entries[index]`. The index is never past the last entry.
pub fn lookup(
    gates: &mut dyn Gates,
    index: &[Signal],
    entries: &[BigInt],
    width: usize,
) -> Vec<Signal> {
    if gates.logic().is_none() {
        return polynomial(gates, index, entries, width);
    }
    let bit = |row: usize, position: usize| entries[row].bit(position as u64);
    let table = if entries.len() < 1 << index.len() {
        TruthTable::with_free_rows(index.len(), width, entries.len(), bit)
    } else {
        TruthTable::new(index.len(), width, bit)
    };
    gates.apply(&table.shared(), index)
}

/// For signed digits, which have no planner. Each output bit is a polynomial over GF(2). Products of the
/// low index bits are shared by all outputs, so only the high index bits cost each output much.
fn polynomial(
    gates: &mut dyn Gates,
    index: &[Signal],
    entries: &[BigInt],
    width: usize,
) -> Vec<Signal> {
    let cost = |shared: &usize| (1 << shared) + 2 * width * (1usize << (index.len() - shared));
    let shared = (0..=index.len().min(MAX_SHARED_BITS))
        .min_by_key(cost)
        .unwrap_or(0);
    let mut monomials = vec![TRUE];
    for &bit in &index[..shared] {
        for lower in 0..monomials.len() {
            monomials.push(gates.and(monomials[lower], bit));
        }
    }
    // The Möbius transform. Missing entries are free, so their coefficients are left out.
    let mut coefficients = entries[..entries.len().min(1 << index.len())].to_vec();
    for variable in (0..index.len()).map(|position| 1 << position) {
        for with in (0..coefficients.len()).filter(|with| with & variable != 0) {
            coefficients[with] = &coefficients[with] ^ &coefficients[with ^ variable];
        }
    }
    let mut outputs = Vec::with_capacity(width);
    for position in 0..width as u64 {
        let mut parts = Vec::new();
        for block in coefficients.chunks(monomials.len()) {
            let mut terms = Vec::new();
            for (coefficient, &monomial) in block.iter().zip(&monomials) {
                if coefficient.bit(position) {
                    terms.push(monomial);
                }
            }
            parts.push(gates.parity(&terms));
        }
        for &bit in &index[shared..] {
            let join =
                |two: &[Signal]| gates.flip_if(two[0], bit, two.get(1).copied().unwrap_or(FALSE));
            parts = parts.chunks(2).map(join).collect();
        }
        outputs.push(parts[0]);
    }
    outputs
}
