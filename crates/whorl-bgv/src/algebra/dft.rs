//! A plain Fourier transform of any length over any ring, for slots and for norms.

use whorl_math::modular::Cyclotomic;

/// The values of a polynomial at each power of a root of unity whose order is its length.
/// `evaluate(coefficients, k)` gives a shorter polynomial's value at the root's k-th power.
pub fn dft<T: Clone>(coefficients: &[T], evaluate: &impl Fn(&[T], usize) -> T) -> Vec<T> {
    strided(coefficients, coefficients.len(), 1, evaluate)
}

fn strided<T: Clone>(
    values: &[T],
    len: usize,
    stride: usize,
    evaluate: &impl Fn(&[T], usize) -> T,
) -> Vec<T> {
    let Some(radix) = (2..=len).find(|&radix| len.is_multiple_of(radix)) else {
        return vec![values[0].clone()];
    };
    let part = |first| {
        strided(
            &values[first * stride..],
            len / radix,
            stride * radix,
            evaluate,
        )
        .into_iter()
    };
    let mut parts: Vec<_> = (0..radix).map(part).collect();
    let mut columns = Vec::with_capacity(len);
    for _ in 0..len / radix {
        columns.extend(parts.iter_mut().filter_map(Iterator::next));
    }
    columns
        .chunks(radix)
        .cycle()
        .zip(0..len)
        .map(|(column, k)| evaluate(column, k * stride))
        .collect()
}

/// 0, `step`, 2·`step`, ... modulo `order`.
pub fn multiples(step: usize, order: usize) -> impl Iterator<Item = usize> {
    let step = step % order;
    std::iter::successors(Some(0), move |&at| {
        Some(if at + step >= order {
            at + step - order
        } else {
            at + step
        })
    })
}

/// The logarithm of an element's largest magnitude over the primitive complex roots of unity.
pub fn log2_norm(shape: &Cyclotomic, coefficients: &[f64]) -> f64 {
    let m = shape.index() as usize;
    let roots: Vec<_> = (0..m)
        .map(|k| libm::sincos(std::f64::consts::TAU * k as f64 / m as f64))
        .collect();
    let evaluate = |column: &[[f64; 2]], k: usize| {
        column
            .iter()
            .zip(multiples(k, m))
            .fold([0.0; 2], |[x, y], ([re, im], power)| {
                let (sin, cos) = roots[power];
                [x + (re * cos - im * sin), y + (re * sin + im * cos)]
            })
    };
    let complex =
        zeroize::Zeroizing::new(coefficients.iter().map(|&x| [x, 0.0]).collect::<Vec<_>>());
    let cyclic = zeroize::Zeroizing::new(shape.spread(&complex));
    let values = zeroize::Zeroizing::new(dft(&cyclic, &evaluate));
    // A nonzero algebraic integer has a conjugate of magnitude at least 1; zero is given the same bound.
    let largest = shape
        .points()
        .iter()
        .map(|&point| values[point as usize])
        .fold(1.0, |most: f64, [x, y]| most.max(x.hypot(y)));
    largest.log2() + 1e-9
}
