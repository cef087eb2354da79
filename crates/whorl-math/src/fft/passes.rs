//! The FFT's passes over memory: the root, radix-4 passes, and the leaves.
//!
//! The pass at the root touches the coefficients, so decomposition and accumulation are fused into it.

use super::Twiddles;
use super::butterflies::*;
use crate::simd::complex::Complex;
use crate::simd::{Simd, cast, gather, scatter};

/// What a coefficient becomes as the forward transform reads it.
pub trait Read: Copy {
    fn read<S: Simd>(self, s: S, coefficients: S::V) -> S::V;
}

/// How the inverse transform's result meets the coefficient that it replaces.
pub trait Write: Copy {
    fn write<S: Simd>(self, s: S, old: S::V, result: S::V) -> S::V;
}

/// Fetches memory that later work needs, a little at each butterfly.
pub trait Prefetch {
    fn advance(&mut self, shares: usize);
}

#[derive(Clone, Copy)]
pub struct Scaled(pub f64);

impl Read for Scaled {
    #[inline(always)]
    fn read<S: Simd>(self, s: S, coefficients: S::V) -> S::V {
        s.mul(coefficients, s.splat(self.0))
    }
}

#[derive(Clone, Copy)]
pub struct Overwrite;

impl Write for Overwrite {
    #[inline(always)]
    fn write<S: Simd>(self, _: S, _: S::V, result: S::V) -> S::V {
        result
    }
}

pub struct NoPrefetch;

impl Prefetch for NoPrefetch {
    #[inline(always)]
    fn advance(&mut self, _: usize) {}
}

/// The root takes three stages if that leaves an even number, and two if not.
#[inline(always)]
fn root_radix(vectors: usize) -> usize {
    if vectors.trailing_zeros() % 2 == 1 {
        8
    } else {
        4
    }
}

#[inline(always)]
pub fn forward<S: Simd>(
    s: S,
    twiddles: &Twiddles,
    polynomial: &[S::V],
    read: impl Read,
    spectrum: &mut [Complex<S>],
    prefetch: &mut impl Prefetch,
) {
    let mut blocks = root_radix(spectrum.len());
    match blocks {
        8 => forward_root_pass::<S, 8>(s, twiddles, polynomial, read, spectrum, prefetch),
        _ => forward_root_pass::<S, 4>(s, twiddles, polynomial, read, spectrum, prefetch),
    }
    while blocks * 4 < spectrum.len() {
        middle_pass::<S, true>(s, twiddles, blocks, spectrum);
        blocks *= 4;
    }
    leaf_pass::<S, true>(s, twiddles, spectrum, prefetch);
}

#[inline(always)]
pub fn inverse<S: Simd>(
    s: S,
    twiddles: &Twiddles,
    spectrum: &mut [Complex<S>],
    write: impl Write,
    polynomial: &mut [S::V],
    prefetch: &mut impl Prefetch,
) {
    leaf_pass::<S, false>(s, twiddles, spectrum, prefetch);
    let mut blocks = spectrum.len() / 16;
    while blocks >= 4 {
        middle_pass::<S, false>(s, twiddles, blocks, spectrum);
        blocks /= 4;
    }
    match root_radix(spectrum.len()) {
        8 => inverse_root_pass::<S, 8>(s, twiddles, spectrum, write, polynomial, prefetch),
        _ => inverse_root_pass::<S, 4>(s, twiddles, spectrum, write, polynomial, prefetch),
    }
}

#[inline(always)]
fn forward_root_pass<S: Simd, const R: usize>(
    s: S,
    twiddles: &Twiddles,
    polynomial: &[S::V],
    read: impl Read,
    spectrum: &mut [Complex<S>],
    prefetch: &mut impl Prefetch,
) {
    let (stride, nodes) = (spectrum.len() / R, &twiddles.nodes[..4]);
    let (low, high) = polynomial[..2 * spectrum.len()].split_at(spectrum.len());
    for first in 0..stride {
        prefetch.advance(R / 4);
        let (re, im) = (
            gather::<_, R>(low, first, stride),
            gather::<_, R>(high, first, stride),
        );
        let mut x = [[re[0]; 2]; R];
        for (index, x) in x.iter_mut().enumerate() {
            *x = [read.read(s, re[index]), read.read(s, im[index])];
        }
        forward_root(s, &mut x, nodes);
        scatter(spectrum, first, stride, x);
    }
}

#[inline(always)]
fn inverse_root_pass<S: Simd, const R: usize>(
    s: S,
    twiddles: &Twiddles,
    spectrum: &[Complex<S>],
    write: impl Write,
    polynomial: &mut [S::V],
    prefetch: &mut impl Prefetch,
) {
    let (stride, nodes) = (spectrum.len() / R, &twiddles.nodes[..4]);
    let (low, high) = polynomial[..2 * spectrum.len()].split_at_mut(spectrum.len());
    for first in 0..stride {
        prefetch.advance(R / 4);
        let mut x = gather::<_, R>(spectrum, first, stride);
        inverse_root(s, &mut x, nodes);
        write_half(s, write, &x, 0, low, first);
        write_half(s, write, &x, 1, high, first);
    }
}

#[inline(always)]
fn write_half<S: Simd, const R: usize>(
    s: S,
    write: impl Write,
    x: &[Complex<S>; R],
    part: usize,
    half: &mut [S::V],
    first: usize,
) {
    let stride = half.len() / R;
    let mut values = gather::<_, R>(half, first, stride);
    for (value, x) in values.iter_mut().zip(x) {
        *value = write.write(s, *value, x[part]);
    }
    scatter(half, first, stride, values);
}

#[inline(always)]
fn middle_pass<S: Simd, const FORWARD: bool>(
    s: S,
    twiddles: &Twiddles,
    blocks: usize,
    spectrum: &mut [Complex<S>],
) {
    let (stride, mut rest) = (spectrum.len() >> (blocks.trailing_zeros() + 2), spectrum);
    for powers in &twiddles.nodes[blocks..2 * blocks] {
        let block;
        (block, rest) = rest.split_at_mut(4 * stride);
        let powers = splat_powers(s, powers);
        for first in 0..stride {
            let x = gather(block, first, stride);
            scatter(
                block,
                first,
                stride,
                if FORWARD {
                    forward4(s, x, powers)
                } else {
                    inverse4(s, x, powers)
                },
            );
        }
    }
}

#[inline(always)]
fn leaf_pass<S: Simd, const FORWARD: bool>(
    s: S,
    twiddles: &Twiddles,
    spectrum: &mut [Complex<S>],
    prefetch: &mut impl Prefetch,
) {
    let leaves = spectrum.as_chunks_mut::<4>().0;
    let vectors = cast::<Complex<S>>(&twiddles.leaves).chunks_exact(leaf_twiddles::<S>());
    let tables = twiddles.nodes[leaves.len()..].iter().zip(vectors);
    for (x, (powers, vectors)) in leaves.iter_mut().zip(tables) {
        prefetch.advance(1);
        *x = if FORWARD {
            forward_leaf(s, *x, powers, vectors)
        } else {
            inverse_leaf(s, *x, powers, vectors)
        };
    }
}
