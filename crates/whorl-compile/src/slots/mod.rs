//! Lowering for the slot engine: logic and totals as sums and products modulo t.
//!
//! A bit is the integer 0 or 1. So NOT a is 1 − a, AND is a·b, and XOR is a + b − 2·a·b, which modulo 2 takes no
//! product. The lowering first finds the least depth that it can, and then the fewest products at that depth.
//!
//! - `forms` builds the program, and shares equal products.
//! - `cuts` sees each gate as a polynomial in up to three signals, and `exclusive` finds the ORs that are mere sums.
//! - `chains` chooses among those, and turns ripples into trees.
//! - `aggregation` describes totals over rows, and `limbs` splits them so that none wraps.

mod aggregation;
mod chains;
mod cuts;
mod exclusive;
mod forms;
mod limbs;
mod readout;
#[cfg(test)]
mod tests;

use whorl_program::arithmetic::Arithmetic;

pub use self::aggregation::{Aggregation, Digits, Error, Lowered, MAX_LIMBS, Number};
use self::forms::Builder;
pub use self::readout::Readout;
use crate::logic::{Logic, Signal};

/// The program modulo `modulus` whose input and output `i` are the logic's.
pub fn lower(logic: &Logic, outputs: &[Signal], modulus: u64) -> Arithmetic {
    let mut builder = Builder::new(modulus);
    let roots: Vec<_> = outputs.iter().map(|&signal| (signal, 0)).collect();
    let forms = chains::lower(logic, &roots, &mut builder);
    let steps: Vec<_> = forms.iter().map(|form| builder.step(form)).collect();
    builder.finish(&steps)
}
