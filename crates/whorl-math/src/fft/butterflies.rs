//! The FFT's butterflies, on values in registers. Each inverse undoes its twin, times the radix.

use crate::simd::Simd;
use crate::simd::complex::{Complex, ComplexOps};

type Four<S> = [Complex<S>; 4];
type Powers<S> = [Complex<S>; 3];
type Nodes = [[[f64; 2]; 3]];

#[inline(always)]
pub fn splat_powers<S: Simd>(s: S, powers: &[[f64; 2]; 3]) -> Powers<S> {
    [
        s.c_splat(powers[0]),
        s.c_splat(powers[1]),
        s.c_splat(powers[2]),
    ]
}

#[inline(always)]
fn forward2<S: Simd>(
    s: S,
    a: Complex<S>,
    b: Complex<S>,
    twiddle: Complex<S>,
) -> (Complex<S>, Complex<S>) {
    s.c_add_sub(a, s.c_mul(b, twiddle))
}

#[inline(always)]
fn inverse2<S: Simd>(
    s: S,
    a: Complex<S>,
    b: Complex<S>,
    twiddle: Complex<S>,
) -> (Complex<S>, Complex<S>) {
    let (sum, difference) = s.c_add_sub(a, b);
    (sum, s.c_mul_conj(difference, twiddle))
}

#[inline(always)]
pub fn forward4<S: Simd>(s: S, x: Four<S>, u: Powers<S>) -> Four<S> {
    let even = forward2(s, x[0], x[2], u[1]);
    let odd = forward2(s, s.c_mul(x[1], u[0]), x[3], u[2]);
    let (low, high) = (s.c_add_sub(even.0, odd.0), s.c_add_sub_i(even.1, odd.1));
    [low.0, low.1, high.0, high.1]
}

#[inline(always)]
pub fn inverse4<S: Simd>(s: S, x: Four<S>, u: Powers<S>) -> Four<S> {
    let (low, high) = (s.c_add_sub(x[0], x[1]), s.c_add_sub(x[2], x[3]));
    let (even, odd) = (
        inverse2(s, low.0, high.0, u[1]),
        s.c_add_sub_i(low.1, high.1),
    );
    [
        even.0,
        s.c_mul_conj(odd.1, u[0]),
        even.1,
        s.c_mul_conj(odd.0, u[2]),
    ]
}

/// The butterfly at the tree's root, of radix 4 or 8.
#[inline(always)]
pub fn forward_root<S: Simd, const R: usize>(s: S, x: &mut [Complex<S>; R], nodes: &Nodes) {
    if R == 8 {
        for index in 0..R / 2 {
            (x[index], x[index + R / 2]) =
                forward2(s, x[index], x[index + R / 2], s.c_splat(nodes[1][1]));
        }
    }
    for (index, four) in x.as_chunks_mut().0.iter_mut().enumerate() {
        *four = forward4(s, *four, splat_powers(s, &nodes[R / 4 + index]));
    }
}

#[inline(always)]
pub fn inverse_root<S: Simd, const R: usize>(s: S, x: &mut [Complex<S>; R], nodes: &Nodes) {
    for (index, four) in x.as_chunks_mut().0.iter_mut().enumerate() {
        *four = inverse4(s, *four, splat_powers(s, &nodes[R / 4 + index]));
    }
    if R == 8 {
        for index in 0..R / 2 {
            (x[index], x[index + R / 2]) =
                inverse2(s, x[index], x[index + R / 2], s.c_splat(nodes[1][1]));
        }
    }
}

/// The twiddle vectors of one leaf.
pub const fn leaf_twiddles<S: Simd>() -> usize {
    (if S::LANES >= 4 { 3 } else { 0 }) + (if S::LANES != 4 { 2 } else { 0 })
}

/// Swaps the two top bits of the lane's index with the two bits of the vector's.
#[inline(always)]
fn transpose<S: Simd>(s: S, x: Four<S>) -> Four<S> {
    let top = S::LANES.ilog2() - 1;
    let (even, odd) = (s.c_exchange(top, x[0], x[2]), s.c_exchange(top, x[1], x[3]));
    let (low, high) = (
        s.c_exchange(top - 1, even.0, odd.0),
        s.c_exchange(top - 1, even.1, odd.1),
    );
    [low.0, low.1, high.0, high.1]
}

/// All remaining stages on four neighbouring vectors. Lanes that must meet first move to different vectors.
#[inline(always)]
pub fn forward_leaf<S: Simd>(
    s: S,
    x: Four<S>,
    powers: &[[f64; 2]; 3],
    twiddles: &[Complex<S>],
) -> Four<S> {
    let mut x = forward4(s, x, splat_powers(s, powers));
    if S::LANES >= 4 {
        x = forward4(s, transpose(s, x), [twiddles[0], twiddles[1], twiddles[2]]);
    }
    if S::LANES != 4 {
        for pair in 0..2 {
            let (a, b) = s.c_exchange(0, x[2 * pair], x[2 * pair + 1]);
            (x[2 * pair], x[2 * pair + 1]) =
                forward2(s, a, b, twiddles[leaf_twiddles::<S>() - 2 + pair]);
        }
    }
    x
}

#[inline(always)]
pub fn inverse_leaf<S: Simd>(
    s: S,
    mut x: Four<S>,
    powers: &[[f64; 2]; 3],
    twiddles: &[Complex<S>],
) -> Four<S> {
    if S::LANES != 4 {
        for pair in 0..2 {
            let (a, b) = inverse2(
                s,
                x[2 * pair],
                x[2 * pair + 1],
                twiddles[leaf_twiddles::<S>() - 2 + pair],
            );
            (x[2 * pair], x[2 * pair + 1]) = s.c_exchange(0, a, b);
        }
    }
    if S::LANES >= 4 {
        x = transpose(s, inverse4(s, x, [twiddles[0], twiddles[1], twiddles[2]]));
    }
    inverse4(s, x, splat_powers(s, powers))
}
