//! The figures that a secure set must reach.

/// The level that a secure set claims, in bits.
pub const LEVEL: f64 = 128.0;
/// What the lattice estimator must give above the level, since its figures fall as attacks improve.
pub(super) const MARGIN_BITS: f64 = 4.0;
/// The same for a key of blocks, whose structure the estimator does not see.
pub(super) const BLOCK_MARGIN_BITS: f64 = 6.0;
/// Failures leak the key to whoever sees decrypted results, so their rate is part of the policy.
pub const LOG2_FAILURE: f64 = -128.0;
/// The longest block that a secure set may use.
pub const MAX_BLOCK_LENGTH: usize = 4;

/// Noise must be at least 2 units of the word that holds it.
pub fn least_log2_sigma(word_bits: u32) -> f64 {
    1.0 - f64::from(word_bits)
}
