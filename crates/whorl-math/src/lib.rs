//! Torus arithmetic, transforms, sampling and vector kernels for whorl.

pub mod fft;
pub mod fractions;
mod keystream;
pub mod matrix;
pub mod modular;
pub mod parallel;
pub mod polynomial;
pub mod random;
pub mod ring;
pub mod simd;
pub mod torus;

/// False if this crate was built at `opt-level = 0`, as a dependency is in a plain `cargo run`.
pub const IS_OPTIMISED: bool = !cfg!(unoptimised);
