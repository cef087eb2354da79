//! The AVX2+FMA and AVX-512 backends.

use std::arch::x86_64::*;

use super::{Kernel, Plain, Simd, intrinsics};

// SAFETY: four `f64`s, aligned to 32 bytes.
unsafe impl Plain for __m256d {}
// SAFETY: eight `f64`s, aligned to 64 bytes.
unsafe impl Plain for __m512d {}

/// Defines a token that only detection can make, and the dispatch that it permits.
macro_rules! token {
    ($name:ident, $($feature:tt),+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(());

        impl $name {
            pub fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&+).then_some(Self(()))
            }

            #[inline]
            pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
                $(#[target_feature(enable = $feature)])+
                fn with_features<K: Kernel>(simd: $name, kernel: K) -> K::Output {
                    kernel.run(simd)
                }
                // SAFETY: `self` exists, so the CPU has these features.
                unsafe { with_features(self, kernel) }
            }
        }
    };
}

token!(Avx2, "avx2", "fma");
token!(
    Avx512, "avx2", "fma", "avx512f", "avx512dq", "avx512bw", "avx512vl"
);

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;

impl Simd for Avx2 {
    type V = __m256d;
    const LANES: usize = 4;

    intrinsics! {
        fn splat(x: f64) -> Self::V { _mm256_set1_pd(x) }
        fn add(a: Self::V, b: Self::V) -> Self::V { _mm256_add_pd(a, b) }
        fn sub(a: Self::V, b: Self::V) -> Self::V { _mm256_sub_pd(a, b) }
        fn mul(a: Self::V, b: Self::V) -> Self::V { _mm256_mul_pd(a, b) }
        fn mul_add(a: Self::V, b: Self::V, c: Self::V) -> Self::V { _mm256_fmadd_pd(a, b, c) }
        fn neg_mul_add(a: Self::V, b: Self::V, c: Self::V) -> Self::V { _mm256_fnmadd_pd(a, b, c) }
        fn round(a: Self::V) -> Self::V { _mm256_round_pd::<NEAREST>(a) }
        fn exchange(bit: u32, a: Self::V, b: Self::V) -> (Self::V, Self::V) {
            match bit {
                0 => (_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b)),
                _ => (_mm256_permute2f128_pd::<0x20>(a, b), _mm256_permute2f128_pd::<0x31>(a, b)),
            }
        }
    }
}

impl Simd for Avx512 {
    type V = __m512d;
    const LANES: usize = 8;

    intrinsics! {
        fn splat(x: f64) -> Self::V { _mm512_set1_pd(x) }
        fn add(a: Self::V, b: Self::V) -> Self::V { _mm512_add_pd(a, b) }
        fn sub(a: Self::V, b: Self::V) -> Self::V { _mm512_sub_pd(a, b) }
        fn mul(a: Self::V, b: Self::V) -> Self::V { _mm512_mul_pd(a, b) }
        fn mul_add(a: Self::V, b: Self::V, c: Self::V) -> Self::V { _mm512_fmadd_pd(a, b, c) }
        fn neg_mul_add(a: Self::V, b: Self::V, c: Self::V) -> Self::V { _mm512_fnmadd_pd(a, b, c) }
        fn round(a: Self::V) -> Self::V { _mm512_roundscale_pd::<NEAREST>(a) }
        fn modulo_one(a: Self::V) -> Self::V { _mm512_reduce_pd::<NEAREST>(a) }
        fn exchange(bit: u32, a: Self::V, b: Self::V) -> (Self::V, Self::V) {
            match bit {
                0 => (_mm512_unpacklo_pd(a, b), _mm512_unpackhi_pd(a, b)),
                1 => (
                    _mm512_permutex2var_pd(a, _mm512_setr_epi64(0, 1, 8, 9, 4, 5, 12, 13), b),
                    _mm512_permutex2var_pd(a, _mm512_setr_epi64(2, 3, 10, 11, 6, 7, 14, 15), b),
                ),
                _ => (_mm512_shuffle_f64x2::<0x44>(a, b), _mm512_shuffle_f64x2::<0xee>(a, b)),
            }
        }
    }
}
