//! The rings that ciphertexts and plaintexts live in.

pub mod dft;
pub mod galois;
pub mod reorder;
pub mod ring;
pub mod slots;
pub mod split;
