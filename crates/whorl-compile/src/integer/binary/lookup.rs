//! A clear table at an encrypted index.
//!
//! Each output bit is a polynomial over GF(2). Products of the low index bits are shared by all outputs,
//! and XOR is nearly free, so only the high index bits cost each output anything.

use num_bigint::BigInt;

use super::gates::{FALSE, Gates, TRUE};
use crate::logic::Signal;

pub fn lookup(
    gates: &mut dyn Gates,
    index: &[Signal],
    entries: &[BigInt],
    width: usize,
) -> Vec<Signal> {
    let cost = |shared: &usize| (1 << shared) + 2 * width * (1usize << (index.len() - shared));
    let shared = (0..=index.len().min(8)).min_by_key(cost).unwrap_or(0);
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
    let output = |position: usize| {
        let mut parts: Vec<Signal> = Vec::new();
        for block in coefficients.chunks(monomials.len()) {
            let present = block
                .iter()
                .zip(&monomials)
                .filter(|(coefficient, _)| coefficient.bit(position as u64));
            parts.push(gates.parity(&present.map(|(_, &monomial)| monomial).collect::<Vec<_>>()));
        }
        for &bit in &index[shared..] {
            let join =
                |two: &[Signal]| gates.flip_if(two[0], bit, two.get(1).copied().unwrap_or(FALSE));
            parts = parts.chunks(2).map(join).collect();
        }
        parts[0]
    };
    (0..width).map(output).collect()
}
