//! ChaCha20 generators and samplers. Public masks and secrets come from different types, so that a
//! published seed can never feed noise or a key.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::block::BlockRng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use zeroize::Zeroizing;

use crate::keystream::Keystream;
use crate::simd::Backend;
use crate::torus::Word;

pub type Seed = [u8; 32];

/// Uniform bits.
pub trait Source {
    fn fill_bytes(&mut self, bytes: &mut [u8]);
    fn next_u64(&mut self) -> u64;

    fn fill_uniform<W: Word>(&mut self, words: &mut [W]) {
        let mut bytes = [0; 1024];
        for chunk in words.chunks_mut(bytes.len() / size_of::<W>()) {
            let bytes = &mut bytes[..size_of_val(chunk)];
            self.fill_bytes(bytes);
            for (word, bytes) in chunk.iter_mut().zip(bytes.chunks_exact(size_of::<W>())) {
                *word = W::from_bytes(bytes);
            }
        }
        bytes.fill(0);
        std::hint::black_box(&bytes);
    }

    /// A number below `bound`, without branches and with a bias under 2^-64.
    fn below(&mut self, bound: u64) -> u64 {
        let [high, low] =
            [self.next_u64(), self.next_u64()].map(|bits| u128::from(bits) * u128::from(bound));
        ((high + (low >> 64)) >> 64) as u64
    }
}

/// Expands a public seed into masks. Its output is part of the file formats.
pub struct MaskRng(BlockRng<Keystream>);

impl MaskRng {
    /// One of a seed's independent streams.
    pub fn new(seed: &Seed, stream: u64) -> Self {
        let keystream = Keystream::new(Backend::detect(), seed, stream);
        Self(BlockRng::new(keystream))
    }
}

impl Source for MaskRng {
    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }
    fn next_u64(&mut self) -> u64 {
        self.0.next_u64_from_u32()
    }
}

/// The source of keys and noise. Make one for each operation and keep none, so that a forked
/// process never repeats its parent's numbers.
pub struct SecretRng(ChaCha20Rng);

impl Source for SecretRng {
    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        self.0.fill_bytes(bytes);
    }
    fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }
}

impl SecretRng {
    pub fn from_system() -> std::io::Result<Self> {
        let mut seed = Zeroizing::new(Seed::default());
        getrandom::fill(&mut *seed).map_err(|error| {
            std::io::Error::other(format!("the system gave no random numbers: {error}"))
        })?;
        Ok(Self(ChaCha20Rng::from_seed(*seed)))
    }

    /// The generator of a key that is derived from a secret seed. Such keys rely on its output never changing.
    pub fn from_secret_seed(seed: &Seed) -> Self {
        Self(ChaCha20Rng::from_seed(*seed))
    }

    /// Repeatable, and so of no use for secrecy.
    pub fn insecure_for_tests(seed: u64) -> Self {
        Self(ChaCha20Rng::seed_from_u64(seed))
    }

    /// An independent generator, for another thread.
    pub fn split(&mut self) -> Self {
        Self(ChaCha20Rng::from_seed(*Zeroizing::new(self.seed())))
    }

    /// A fresh seed, which may be published.
    pub fn seed(&mut self) -> Seed {
        let mut seed = Seed::default();
        self.fill_bytes(&mut seed);
        seed
    }

    pub fn bit(&mut self) -> i8 {
        (self.0.next_u32() & 1) as i8
    }

    /// +1 and −1, each with this probability, and otherwise 0.
    pub fn ternary(&mut self, probability: f64) -> i8 {
        let (draw, share) = (
            self.next_u64() >> 1,
            (probability * (1u64 << 63) as f64) as u64,
        );
        i8::from(draw < 2 * share) - 2 * i8::from(draw < share)
    }

    /// A uniform choice among the vectors with exactly `weight` nonzero entries, of which half, rounded up, are +1.
    pub fn fixed_weight_ternary(&mut self, len: usize, weight: usize) -> Zeroizing<Vec<i8>> {
        let mut positive = weight.div_ceil(2) as u64;
        let mut nonzero = weight as u64;
        let mut entries = Zeroizing::new(vec![0; len]);
        // Each place takes one of the values that are left, so no secret steers a branch or an index.
        for (place, entry) in entries.iter_mut().enumerate() {
            let draw = self.below((len - place) as u64);
            let (is_positive, is_nonzero) = (draw < positive, draw < nonzero);
            *entry = 2 * i8::from(is_positive) - i8::from(is_nonzero);
            positive -= u64::from(is_positive);
            nonzero -= u64::from(is_nonzero);
        }
        entries
    }

    /// Two independent standard normal numbers, by Box and Muller's method without branches or tables.
    #[inline]
    pub fn normal_pair(&mut self) -> [f64; 2] {
        let uniform = ((self.next_u64() >> 1 | 1) as i64) as f64 / (1u64 << 63) as f64;
        let radius = (-2.0 * logarithm(uniform)).abs().sqrt() * FRAC_1_SQRT_2;
        let bits = self.next_u64();
        let (cos, sin) = cos_sin(((bits as i64 >> 2) as f64) / (1u64 << 62) as f64 * FRAC_PI_2);
        // The angle covers one quadrant, and the two spare bits choose which.
        let signed = |x: f64, bit: u64| f64::from_bits(x.to_bits() ^ bit << 63);
        [
            signed(radius * (cos - sin), bits & 1),
            signed(radius * (cos + sin), bits >> 1 & 1),
        ]
    }

    /// Adds rounded Gaussian noise to each word. `sigma` is relative to the torus and at most 2^-4.
    pub fn add_noise<W: Word>(&mut self, sigma: f64, words: &mut [W]) {
        let units = sigma * 2f64.powi(W::BITS as i32);
        // An `f64` cannot supply the low bits of very wide noise, so those are uniform.
        let low_bits = (units.log2().ceil() - 44.0).max(0.0) as u32;
        let scale = units / 2f64.powi(low_bits as i32);
        for pair in words.chunks_mut(2) {
            for (word, normal) in pair.iter_mut().zip(self.normal_pair()) {
                *word = word.plus(W::from_signed(nearest_integer(normal * scale)) << low_bits);
            }
        }
        if low_bits > 0 {
            let mut low = Zeroizing::new(vec![W::default(); words.len()]);
            self.fill_uniform(&mut low);
            let centre = W::from_signed(1) << (low_bits - 1);
            for (word, &low) in words.iter_mut().zip(low.iter()) {
                *word = word.plus(low >> (W::BITS - low_bits)).minus(centre);
            }
        }
    }
}

impl Drop for SecretRng {
    fn drop(&mut self) {
        // The generator has no wipe of its own: overwrite it, and keep the write from being elided.
        self.0 = ChaCha20Rng::from_seed(Seed::default());
        self.0.next_u32();
        std::hint::black_box(&self.0);
    }
}

/// The integer nearest to a number of magnitude below 2^51, without branches.
#[inline(always)]
pub fn nearest_integer(x: f64) -> i64 {
    const SHIFT: f64 = (3u64 << 51) as f64;
    (x + SHIFT).to_bits().wrapping_sub(SHIFT.to_bits()) as i64
}

/// ln x for a positive normal number, from the series of artanh on [1/√2, √2).
#[inline(always)]
fn logarithm(x: f64) -> f64 {
    let exponent = (x.to_bits() as i64 - FRAC_1_SQRT_2.to_bits() as i64) >> 52;
    let mantissa = f64::from_bits((x.to_bits() as i64 - (exponent << 52)) as u64);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let series = (0..11).rev().fold(0.0, |sum, term| {
        sum * (z * z) + 1.0 / f64::from(2 * term + 1)
    });
    exponent as f64 * LN_2 + 2.0 * z * series
}

/// The cosine and sine of an angle within ±π/4, from their series.
#[inline(always)]
fn cos_sin(angle: f64) -> (f64, f64) {
    let series = |odd: i32| {
        let factors = (1..9)
            .rev()
            .map(|term| 1.0 / f64::from((2 * term + odd) * (2 * term + odd - 1)));
        factors.fold(1.0, |sum, factor| 1.0 - sum * (angle * angle * factor))
    };
    (series(0), angle * series(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_are_the_published_chacha20_stream() {
        let mut words = [0u32; 2];
        MaskRng::new(&[0; 32], 0).fill_uniform(&mut words);
        assert_eq!(words, [0xade0_b876, 0x903d_f1a0]);
    }

    #[test]
    fn system_generators_differ() {
        let [mut a, mut b] = [(); 2].map(|()| SecretRng::from_system().unwrap());
        assert_ne!(a.seed(), b.seed());
        assert_ne!(a.split().seed(), a.split().seed());
    }

    #[test]
    fn series_match_the_library() {
        for step in 1..2000 {
            let x = (f64::from(step) / 2000.0).powi(5);
            assert!((logarithm(x) - x.ln()).abs() < 1e-14);
            let angle = (f64::from(step) / 2000.0 - 0.5) * FRAC_PI_2;
            let (cos, sin) = cos_sin(angle);
            assert!((cos - angle.cos()).abs() < 1e-15 && (sin - angle.sin()).abs() < 1e-15);
        }
    }

    #[test]
    fn noise_follows_the_normal_law_at_any_width() {
        for log2_sigma in [-118, -99, -20] {
            let (sigma, mut words) = (2f64.powi(log2_sigma), vec![0u128; 100_000]);
            SecretRng::insecure_for_tests(1).add_noise(sigma, &mut words);
            for threshold in [-3.0, -1.5, -0.5, 0.0, 1.0, 2.5] {
                let expected = libm::erfc(-threshold * FRAC_1_SQRT_2) / 2.0;
                let found = words
                    .iter()
                    .filter(|word| word.to_fraction() < threshold * sigma)
                    .count();
                let deviation = (1e5 * expected * (1.0 - expected)).sqrt();
                assert!(
                    (found as f64 - 1e5 * expected).abs() < 4.0 * deviation,
                    "{threshold}: {found}"
                );
            }
            assert!((49_000..51_000).contains(&words.iter().filter(|&word| word & 1 == 1).count()));
        }
    }

    #[test]
    fn a_fixed_weight_is_exact_and_evenly_spread() {
        let mut rng = SecretRng::insecure_for_tests(3);
        let mut positives_at = [0; 8];
        for _ in 0..8000 {
            let entries = rng.fixed_weight_ternary(8, 3);
            let count = |value| entries.iter().filter(|&&entry| entry == value).count();
            assert_eq!([count(1), count(-1)], [2, 1]);
            for (positives, &entry) in positives_at.iter_mut().zip(entries.iter()) {
                *positives += i32::from(entry == 1);
            }
        }
        assert!(
            positives_at
                .iter()
                .all(|count| (1850..2150).contains(count))
        );
    }

    #[test]
    fn small_distributions_have_their_frequencies() {
        let mut rng = SecretRng::insecure_for_tests(2);
        let (mut ternary, mut below) = ([0i32; 3], [0i32; 3]);
        for _ in 0..30_000 {
            ternary[(rng.ternary(0.1) + 1) as usize] += 1;
            below[rng.below(3) as usize] += 1;
        }
        for (found, expected) in ternary
            .into_iter()
            .chain(below)
            .zip([3000, 24_000, 3000, 10_000, 10_000, 10_000])
        {
            assert!((found - expected).abs() < 300, "{found} against {expected}");
        }
    }
}
