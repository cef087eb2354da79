//! Linear maps on torus polynomials whose coefficients are `f64` fractions in [−1/2, 1/2].

use crate::simd::{Backend, Kernel, Simd};

/// `weight · X^exponent` times polynomials that lie one after another.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub polynomials: &'a [f64],
    pub weight: f64,
    pub exponent: i64,
}

impl<'a> Term<'a> {
    pub fn new(polynomials: &'a [f64], weight: f64, exponent: i64) -> Self {
        Self {
            polynomials,
            weight,
            exponent,
        }
    }
}

/// Sets `sum` to `keep · sum + term`, modulo 1 and modulo X^size + 1.
pub fn combine(backend: Backend, size: usize, keep: f64, sum: &mut [f64], term: Term) {
    assert_eq!(sum.len(), term.polynomials.len());
    backend.run(Combine {
        size,
        keep,
        sum,
        term,
    });
}

struct Combine<'a> {
    size: usize,
    keep: f64,
    sum: &'a mut [f64],
    term: Term<'a>,
}

impl Kernel for Combine<'_> {
    type Output = ();

    /// Plain loops, which the compiler vectorises with the backend's instructions.
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let Self { size, keep, .. } = self;
        let exponent = self.term.exponent.rem_euclid(2 * size as i64) as usize;
        let shift = exponent % size;
        let weight = if exponent < size {
            self.term.weight
        } else {
            -self.term.weight
        };
        let polynomials = self.term.polynomials.chunks_exact(size);
        for (sum, polynomial) in self.sum.chunks_exact_mut(size).zip(polynomials) {
            let (straight, wrapped) = polynomial.split_at(size - shift);
            let (low, high) = sum.split_at_mut(shift);
            for (sum, &fraction) in low.iter_mut().zip(wrapped) {
                *sum = modulo_one(keep * *sum - weight * fraction);
            }
            for (sum, &fraction) in high.iter_mut().zip(straight) {
                *sum = modulo_one(keep * *sum + weight * fraction);
            }
        }
    }
}

/// Writes polynomial(X^power), for an odd `power`. That permutes the coefficients and negates some.
pub fn substitute(polynomial: &[f64], power: usize, image: &mut [f64]) {
    let size = polynomial.len();
    assert!(size.is_power_of_two() && image.len() == size);
    let sign_shift = 63 - size.ilog2();
    let mut target = 0;
    for fraction in polynomial {
        let sign = ((target & size) as u64) << sign_shift;
        image[target & (size - 1)] = f64::from_bits(fraction.to_bits() ^ sign);
        target += power;
    }
}

/// A number of magnitude below 2^51, reduced to [−1/2, 1/2].
#[inline(always)]
pub fn modulo_one(number: f64) -> f64 {
    // At this magnitude an `f64` has no bits left for a fraction.
    const SHIFT: f64 = (3u64 << 51) as f64;
    number - ((number + SHIFT) - SHIFT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_rotated_negacyclically_and_the_sum_is_reduced() {
        let polynomial = [0.125, 0.25, 0.375, 0.0625];
        for backend in Backend::available() {
            for (exponent, expected) in [
                (0, [0.375, -0.375, -0.125, 0.25]),
                (1, [0.0, 0.375, -0.375, -0.125]),
                (-3, [0.25, -0.125, -0.375, 0.375]),
            ] {
                let mut sum = [0.25; 4];
                let term = Term::new(&polynomial, 2.0, exponent);
                combine(backend, 4, 0.5, &mut sum, term);
                assert_eq!(sum, expected, "{exponent}");
            }
        }
    }

    #[test]
    fn substitution_follows_the_powers_of_x() {
        // Modulo X^4 + 1, X^6 is −X² and X^9 is X.
        let mut image = [0.0; 4];
        substitute(&[1.0, 2.0, 3.0, 4.0], 3, &mut image);
        assert_eq!(image, [1.0, 4.0, -3.0, 2.0]);
    }
}
