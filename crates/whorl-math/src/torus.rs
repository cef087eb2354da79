//! The torus R/Z in a machine word, and its signed gadget decomposition.

use std::fmt::Debug;
use std::ops::{Shl, Shr};

/// An unsigned word read as a fraction of a turn. All arithmetic wraps.
pub trait Word:
    Copy
    + Eq
    + Debug
    + Send
    + Sync
    + zeroize::DefaultIsZeroes
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
    + 'static
{
    const BITS: u32;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    /// An integer modulo 2^BITS.
    fn from_signed(integer: i64) -> Self;
    /// The low 64 bits, with the word's sign where it is shorter.
    fn to_signed(self) -> i64;
    /// The point as a number in [−1/2, 1/2].
    fn to_fraction(self) -> f64;
    /// Reads `BITS / 8` little-endian bytes.
    fn from_bytes(bytes: &[u8]) -> Self;

    fn negated(self) -> Self {
        Self::default().minus(self)
    }

    /// The point 2^-depth, for `depth` from 1 to `BITS`.
    fn power(depth: u32) -> Self {
        Self::from_signed(1) << (Self::BITS - depth)
    }
}

macro_rules! words {
    ($($word:ty: $signed:ty),+) => {$(
        impl Word for $word {
            const BITS: u32 = <$word>::BITS;

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
            #[inline(always)]
            fn minus(self, other: Self) -> Self {
                self.wrapping_sub(other)
            }
            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.wrapping_mul(other)
            }
            #[inline(always)]
            fn from_signed(integer: i64) -> Self {
                integer as Self
            }
            #[inline(always)]
            fn to_signed(self) -> i64 {
                self as $signed as i64
            }
            #[inline(always)]
            fn to_fraction(self) -> f64 {
                self as $signed as f64 * (-0.5 / <$signed>::MIN as f64)
            }
            #[inline(always)]
            fn from_bytes(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.try_into().expect("one word of bytes"))
            }
        }
    )+};
}

words!(u16: i16, u32: i32, u64: i64, u128: i128);

/// The 32-bit point nearest to a number of magnitude below 2^18.
#[inline(always)]
pub fn nearest_u32(fraction: f64) -> u32 {
    // At this magnitude the last bit of an `f64` is worth 2^-32.
    (fraction + (3u32 << 19) as f64).to_bits() as u32
}

/// Writes the digits d_1..d_levels of `value`, most significant first, and returns what they leave out:
/// `value − Σ d_i / B^i` for B = 2^base_log.
///
/// Each digit is what remains, rounded to nearest. So it lies in [−B/2, B/2] and, but for the ties of
/// a word that is used to its last bit, has mean 0 and second moment (B² + 2)/12.
/// `base_log` is at most 62 and below the word's size, and `base_log · levels` at most the word's size.
#[inline(always)]
pub fn decompose<W: Word>(value: W, base_log: u32, digits: &mut [i64]) -> W {
    let one = W::from_signed(1);
    let mut rest = value;
    for (level, digit) in (0u32..).zip(digits) {
        // One bit more than the digit, sign-extended, then halved with rounding.
        let aligned = rest << (level * base_log);
        let spare = 63 - base_log;
        let doubled = (aligned >> (W::BITS - base_log - 1)).to_signed() << spare >> spare;
        *digit = (doubled + 1) >> 1;
        rest = rest.minus(W::from_signed(*digit).times(one << (W::BITS - (level + 1) * base_log)));
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{MaskRng, Source};

    fn check_every_gadget<W: Word>() {
        let mut values = vec![W::default(); 40];
        MaskRng::new(&[1; 32], 0).fill_uniform(&mut values);
        let ties = (1..=W::BITS).map(W::power);
        values.extend(ties.flat_map(|tie| [tie, tie.negated(), tie.minus(W::from_signed(1))]));
        for base_log in 1..W::BITS.min(63) {
            for levels in 1..=W::BITS / base_log {
                let mut digits = vec![0; levels as usize];
                for &value in &values {
                    let rest = decompose(value, base_log, &mut digits);
                    let parts = (1..)
                        .zip(&digits)
                        .map(|(i, &d)| W::from_signed(d).times(W::power(i * base_log)));
                    assert_eq!(parts.fold(rest, W::plus), value);
                    assert!(
                        digits
                            .iter()
                            .all(|digit| digit.abs() <= 1 << (base_log - 1))
                    );
                    assert!(
                        rest.to_fraction().abs() <= 0.5f64.powi((base_log * levels + 1) as i32)
                    );
                }
            }
        }
    }

    #[test]
    fn digits_recompose_up_to_the_full_word_and_at_ties() {
        check_every_gadget::<u16>();
        check_every_gadget::<u32>();
        check_every_gadget::<u64>();
        check_every_gadget::<u128>();
    }

    #[test]
    fn digits_are_balanced() {
        let (mut sums, mut squares, mut digits) = ([0; 3], [0; 3], [0; 3]);
        for value in 0..=u16::MAX {
            decompose(value, 2, &mut digits);
            for level in 0..3 {
                sums[level] += digits[level];
                squares[level] += digits[level].pow(2);
            }
        }
        assert_eq!((sums, squares), ([0; 3], [65536 * (16 + 2) / 12; 3]));
    }

    #[test]
    fn fractions_round_to_the_nearest_word() {
        for word in [0, 1, u32::MAX, 1 << 31, 0x1234_5678] {
            assert_eq!(nearest_u32(word.to_fraction() + 1e-10), word);
            assert_eq!(nearest_u32(word.to_fraction() - 3.0), word);
        }
    }
}
