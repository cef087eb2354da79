//! The negacyclic FFT of Klemsa's thesis, §2.2: N real coefficients fold into N/2 complex ones.
//!
//! The folded polynomial is taken modulo X^(N/2) − i, and each butterfly splits a modulus X^2m − w²
//! into X^m ∓ w. That merges the twist into the twiddles. The points are never put back in order, so
//! a spectrum has meaning only to the plan that made it.

mod butterflies;
pub(crate) mod passes;
mod twiddles;

use crate::simd::complex::{Complex, ComplexOps};
use crate::simd::{Backend, Kernel, Simd, cast, cast_mut};
use passes::{NoPrefetch, Scaled};
pub(crate) use twiddles::{LANE_PERIOD, Twiddles};

/// The tables for one polynomial size on one backend. Polynomials and spectra are both N numbers,
/// aligned as in a [`Buffer`](crate::simd::Buffer).
pub struct Fft {
    size: usize,
    backend: Backend,
    pub(crate) twiddles: Twiddles,
}

impl Fft {
    pub const MIN_SIZE: usize = 64;

    /// `size` is a power of two from [`Self::MIN_SIZE`] up. Small sizes get narrower vectors.
    pub fn new(size: usize, widest: Backend) -> Self {
        assert!(
            size.is_power_of_two() && size >= Self::MIN_SIZE,
            "no FFT of size {size}"
        );
        let fits = |backend: &Backend| backend.lanes() * 32 <= size;
        let narrower = || Backend::available().into_iter().rfind(fits);
        let backend = Some(widest)
            .filter(fits)
            .or_else(narrower)
            .unwrap_or(Backend::PORTABLE);
        Self {
            size,
            backend,
            twiddles: Twiddles::new(size, backend.lanes()),
        }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// The factor that one operand of a product must carry for [`Self::inverse`] to return it unscaled.
    pub fn normalisation(&self) -> f64 {
        2.0 / self.size as f64
    }

    /// The spectrum of `scale · polynomial`.
    pub fn forward(&self, polynomial: &[f64], scale: f64, spectrum: &mut [f64]) {
        struct Forward<'a>(&'a Twiddles, &'a [f64], f64, &'a mut [f64]);
        impl Kernel for Forward<'_> {
            type Output = ();
            #[inline(always)]
            fn run<S: Simd>(self, s: S) {
                passes::forward(
                    s,
                    self.0,
                    cast(self.1),
                    Scaled(self.2),
                    cast_mut(self.3),
                    &mut NoPrefetch,
                );
            }
        }
        self.backend.run(Forward(
            &self.twiddles,
            &polynomial[..self.size],
            scale,
            &mut spectrum[..self.size],
        ));
    }

    /// N/2 times the polynomial with this spectrum, which is used up.
    pub fn inverse(&self, spectrum: &mut [f64], polynomial: &mut [f64]) {
        struct Inverse<'a>(&'a Twiddles, &'a mut [f64], &'a mut [f64]);
        impl Kernel for Inverse<'_> {
            type Output = ();
            #[inline(always)]
            fn run<S: Simd>(self, s: S) {
                passes::inverse(
                    s,
                    self.0,
                    cast_mut(self.1),
                    passes::Overwrite,
                    cast_mut(self.2),
                    &mut NoPrefetch,
                );
            }
        }
        self.backend.run(Inverse(
            &self.twiddles,
            &mut spectrum[..self.size],
            &mut polynomial[..self.size],
        ));
    }

    /// Adds the product of two spectra to a third.
    pub fn multiply_add(&self, a: &[f64], b: &[f64], sum: &mut [f64]) {
        struct MultiplyAdd<'a>(&'a [f64], &'a [f64], &'a mut [f64]);
        impl Kernel for MultiplyAdd<'_> {
            type Output = ();
            #[inline(always)]
            fn run<S: Simd>(self, s: S) {
                let operands = cast::<Complex<S>>(self.0)
                    .iter()
                    .zip(cast::<Complex<S>>(self.1));
                for (sum, (&a, &b)) in cast_mut::<Complex<S>>(self.2).iter_mut().zip(operands) {
                    *sum = s.c_mul_add(a, b, *sum);
                }
            }
        }
        self.backend.run(MultiplyAdd(
            &a[..self.size],
            &b[..self.size],
            &mut sum[..self.size],
        ));
    }
}

/// The operand bits, log2 ‖f‖∞ + log2 ‖g‖∞, up to which a rounded FFT product of size N is exact
/// (Klemsa's thesis, Corollary 2.5, equation 2.37, with 53 bits of precision).
pub fn exact_operand_bits(size: usize) -> f64 {
    let growth = (std::f64::consts::SQRT_2 + 1.0).log2();
    53.0 - 2.0 * growth * f64::from(size.ilog2()) - (5.5 + 3f64.log2() - 4.0 * growth)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::polynomial::schoolbook_product;
    use crate::random::{MaskRng, Source, nearest_integer};
    use crate::simd::Buffer;
    use crate::torus::Word;

    #[test]
    fn every_backend_and_size_matches_schoolbook_products() {
        let mut rng = MaskRng::new(&[2; 32], 0);
        for size in (6..=13).map(|log| 1 << log) {
            let bits = exact_operand_bits(size) as u32 / 2;
            let [a, b]: [Vec<i64>; 2] = [(); 2].map(|()| {
                (0..size)
                    .map(|_| rng.below(2 << bits) as i64 - (1 << bits))
                    .collect()
            });
            let expected = schoolbook_product(&a.iter().map(|&x| x as u64).collect::<Vec<_>>(), &b);
            for backend in Backend::available() {
                let fft = Fft::new(size, backend);
                let [mut left, mut right, mut sum, mut product] =
                    [(); 4].map(|()| Buffer::zeroed(size));
                let floats = |integers: &[i64]| {
                    Buffer::from_slice(&integers.iter().map(|&x| x as f64).collect::<Vec<_>>())
                };
                fft.forward(&floats(&a), 1.0, &mut left);
                fft.forward(&floats(&b), fft.normalisation(), &mut right);
                fft.multiply_add(&left, &right, &mut sum);
                fft.inverse(&mut sum, &mut product);
                let found: Vec<u64> = product
                    .iter()
                    .map(|&x| u64::from_signed(nearest_integer(x)))
                    .collect();
                assert!(found == expected, "size {size} on {}", backend.name());
            }
        }
    }
}
