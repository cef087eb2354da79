//! Packed results: wires merged into ring samples with short words, under the ordinary ring key.
//!
//! [`whorl_params::packing`] has the parameters and the noise.

mod key;
mod rekey;
#[cfg(test)]
mod tests;
mod wires;

pub use key::{PackingKey, StoredPackingKey};
pub use rekey::RingRekey;
pub use wires::PackedWires;
