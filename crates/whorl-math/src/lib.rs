//! Torus arithmetic, transforms, sampling and vector kernels for whorl.

pub mod fft;
pub mod fractions;
pub mod matrix;
pub mod modular;
pub mod parallel;
pub mod polynomial;
pub mod random;
pub mod ring;
pub mod simd;
pub mod torus;
