//! A plain Fourier transform of any length over any ring, for slots and for norms.

use whorl_math::modular::Cyclotomic;
use zeroize::Zeroizing;

/// Puts in `values` a polynomial's value at each power of a root of unity whose order is its length.
/// `evaluate(coefficients, k)` gives a shorter polynomial's value at the root's k-th power.
///
/// The three slices are equally long. Nothing else is allocated, so a caller can wipe all traces of a secret.
pub fn dft<T: Clone>(
    coefficients: &[T],
    values: &mut [T],
    scratch: &mut [T],
    evaluate: &impl Fn(&[T], usize) -> T,
) {
    strided(coefficients, 1, values, scratch, evaluate);
}

/// Transforms every `stride`-th coefficient, by splitting them into `radix` interleaved parts.
fn strided<T: Clone>(
    coefficients: &[T],
    stride: usize,
    values: &mut [T],
    scratch: &mut [T],
    evaluate: &impl Fn(&[T], usize) -> T,
) {
    let len = values.len();
    let Some(radix) = (2..=len).find(|&radix| len.is_multiple_of(radix)) else {
        values[0] = coefficients[0].clone();
        return;
    };
    let part_len = len / radix;
    for (first, part) in values.chunks_mut(part_len).enumerate() {
        strided(
            &coefficients[first * stride..],
            stride * radix,
            part,
            scratch,
            evaluate,
        );
    }
    // Column j gathers the j-th value of each part.
    for (first, part) in values.chunks_mut(part_len).enumerate() {
        for (j, value) in part.iter_mut().enumerate() {
            std::mem::swap(value, &mut scratch[j * radix + first]);
        }
    }
    let columns = scratch[..len].chunks(radix).cycle();
    for (k, (value, column)) in values.iter_mut().zip(columns).enumerate() {
        *value = evaluate(column, k * stride);
    }
}

/// 0, `step`, 2·`step`, ... modulo `order`.
pub fn multiples(step: usize, order: usize) -> impl Iterator<Item = usize> {
    let step = if step < order { step } else { step % order };
    std::iter::successors(Some(0), move |&at| {
        Some(if at + step >= order {
            at + step - order
        } else {
            at + step
        })
    })
}

/// The logarithm of an element's largest magnitude over the primitive complex roots of unity.
/// The element may be a secret key.
pub fn log2_norm(shape: &Cyclotomic, coefficients: &[f64]) -> f64 {
    /// More than the transform's rounding errors can take off the logarithm.
    const ROUNDING: f64 = 1e-9;
    let m = shape.index() as usize;
    let roots: Vec<_> = (0..m)
        .map(|k| libm::sincos(std::f64::consts::TAU * k as f64 / m as f64))
        .collect();
    let evaluate = |column: &[[f64; 2]], k: usize| {
        let mut sum = [0.0; 2];
        for ([re, im], power) in column.iter().zip(multiples(k, m)) {
            let (sin, cos) = roots[power];
            sum[0] += re * cos - im * sin;
            sum[1] += re * sin + im * cos;
        }
        sum
    };
    let [mut cyclic, mut values, mut scratch] = [(); 3].map(|()| Zeroizing::new(vec![[0.0; 2]; m]));
    for (&exponent, &coefficient) in shape.exponents().iter().zip(coefficients) {
        cyclic[exponent as usize][0] = coefficient;
    }
    dft(&cyclic, &mut values, &mut scratch, &evaluate);
    // A nonzero algebraic integer has a conjugate of magnitude at least 1; zero is given the same bound.
    let mut largest_square = 1f64;
    for &point in shape.points() {
        let [re, im] = values[point as usize];
        largest_square = largest_square.max(re * re + im * im);
    }
    largest_square.log2() / 2.0 + ROUNDING
}
