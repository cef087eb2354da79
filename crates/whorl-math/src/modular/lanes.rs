//! Modular arithmetic on vectors, and the one pointwise kernel: a sum of products.

use super::Modulus;
use crate::simd::{Backend, Kernel, Simd, cast, cast_mut};

/// Every slice given to a kernel is a whole number of these, and aligned as in a `Buffer`.
pub const WIDTH: usize = 8;

/// A modulus q in every lane.
#[derive(Clone, Copy)]
pub(super) struct Lanes<S: Simd> {
    pub simd: S,
    modulus: S::V,
    reciprocal: S::V,
}

impl<S: Simd> Lanes<S> {
    #[inline(always)]
    pub fn new(simd: S, modulus: Modulus) -> Self {
        let q = modulus.get() as f64;
        Self {
            simd,
            modulus: simd.splat(q),
            reciprocal: simd.splat(1.0 / q),
        }
    }

    /// Takes away the nearest multiple of q.
    #[inline(always)]
    pub fn reduce(self, x: S::V) -> S::V {
        let s = self.simd;
        s.fused_neg_mul_add(s.round(s.mul(x, self.reciprocal)), self.modulus, x)
    }

    /// For |a| ≤ n·q ≤ 16·q and |b| ≤ q/2, a residue of a·b within (1/2 + n/20)·q.
    #[inline(always)]
    pub fn mul(self, a: S::V, b: S::V) -> S::V {
        let s = self.simd;
        let rounded = s.mul(a, b);
        s.sub(self.reduce(rounded), s.fused_neg_mul_add(a, b, rounded))
    }
}

/// One term of a sum. Its first factor may be a residue of any other modulus.
#[derive(Clone, Copy)]
pub enum Term<'a> {
    Product(&'a [f64], &'a [f64]),
    Scaled(&'a [f64], f64),
}

/// Sets `out` to the pointwise sum of `terms` modulo `modulus`.
pub fn sum_terms(backend: Backend, modulus: Modulus, out: &mut [f64], terms: &[Term]) {
    assert!(out.len().is_multiple_of(WIDTH));
    backend.run(SumTerms {
        modulus,
        out,
        terms,
    });
}

struct SumTerms<'a> {
    modulus: Modulus,
    out: &'a mut [f64],
    terms: &'a [Term<'a>],
}

impl Kernel for SumTerms<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let lanes = Lanes::new(simd, self.modulus);
        let (blocks, rest) = cast_mut::<S::V>(self.out).as_chunks_mut::<4>();
        for (index, block) in blocks.iter_mut().enumerate() {
            *block = sum_at(lanes, self.terms, 4 * index * S::LANES);
        }
        for (index, vector) in rest.iter_mut().enumerate() {
            [*vector] = sum_at(lanes, self.terms, (4 * blocks.len() + index) * S::LANES);
        }
    }
}

/// Products are taken from a number so large that it keeps only multiples of 2^48, and what each
/// loses is summed apart. Both sums are exact for 16 terms, and cost half of 16 reductions.
#[inline(always)]
fn sum_at<S: Simd, const N: usize>(lanes: Lanes<S>, terms: &[Term], start: usize) -> [S::V; N] {
    let s = lanes.simd;
    let (origin, range) = (s.splat((3u128 << 99) as f64), start..start + N * S::LANES);
    let mut sum = [s.splat(0.0); N];
    for group in terms.chunks(16) {
        let mut high = [origin; N];
        for term in group {
            let mut right = [origin; N];
            let left = match *term {
                Term::Scaled(left, scalar) => {
                    right = [s.splat(scalar); N];
                    &left[range.clone()]
                }
                Term::Product(left, factors) => {
                    let factors = &factors[range.clone()];
                    for (i, factor) in right.iter_mut().enumerate() {
                        *factor = s.load(&factors[i * S::LANES..]);
                    }
                    &left[range.clone()]
                }
            };
            for i in 0..N {
                let left = s.load(&left[i * S::LANES..]);
                let next = s.fused_neg_mul_add(left, right[i], high[i]);
                sum[i] = s.sub(
                    sum[i],
                    s.fused_neg_mul_add(left, right[i], s.sub(high[i], next)),
                );
                high[i] = next;
            }
        }
        for i in 0..N {
            sum[i] = lanes.reduce(s.add(lanes.reduce(s.sub(origin, high[i])), sum[i]));
        }
    }
    sum
}

/// Sets `out` to the integers nearest to Σ residue/modulus: how often the moduli's product must be
/// taken from a Chinese-remainder sum to centre it.
pub fn whole_multiples(backend: Backend, out: &mut [f64], residues: &[(&[f64], Modulus)]) {
    struct Count<'a>(&'a mut [f64], &'a [(&'a [f64], Modulus)]);
    impl Kernel for Count<'_> {
        type Output = ();

        #[inline(always)]
        fn run<S: Simd>(self, s: S) {
            let out = cast_mut::<S::V>(self.0);
            out.fill(s.splat(0.0));
            for &(values, modulus) in self.1 {
                let reciprocal = s.splat(1.0 / modulus.get() as f64);
                for (sum, &value) in out.iter_mut().zip(cast::<S::V>(values)) {
                    *sum = s.mul_add(value, reciprocal, *sum);
                }
            }
            for sum in out {
                *sum = s.round(*sum);
            }
        }
    }
    backend.run(Count(out, residues));
}
