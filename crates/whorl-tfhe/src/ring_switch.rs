//! Key switches within and between rings, and their stored form.
//!
//! A switch's key has one GLWE row for each polynomial of its source and each level. A stored key is a run of such
//! switches: their bodies one after another, and one seed, whose next stream gives each switch its masks.

use whorl_math::random::{MaskRng, SecretRng, Seed, Source};
use whorl_math::ring::{Ring, Scratch};
use whorl_math::simd::Buffer;
use whorl_math::torus::Word;
use whorl_params::Gadget;
use zeroize::Zeroizing;

use crate::ggsw;
use crate::glwe::RingKey;

/// Switches take their masks from the streams from here on, apart from a rotation key's.
const FIRST_STREAM: u64 = 1 << 62;

/// Rounds each word to its top `width` bytes.
pub(crate) fn store_bodies(words: &[u64], width: usize, bytes: &mut [u8]) {
    let half_unit = (1u64 << (64 - 8 * width)) >> 1;
    for (word, bytes) in words.iter().zip(bytes.chunks_exact_mut(width)) {
        bytes.copy_from_slice(&word.plus(half_unit).to_le_bytes()[8 - width..]);
    }
}

/// The inverse of [`store_bodies`].
pub(crate) fn load_bodies(bytes: &[u8], width: usize) -> Vec<u64> {
    let word = |bytes: &[u8]| {
        bytes
            .iter()
            .fold(0, |word: u64, &byte| word >> 8 | u64::from(byte) << 56)
    };
    bytes.chunks_exact(width).map(word).collect()
}

/// The coefficients of a key, negated, as a switch from that key encrypts them.
pub(crate) fn negated_words(key: &[i8]) -> Zeroizing<Vec<u64>> {
    let negated = |&coefficient: &i8| u64::from_signed(-i64::from(coefficient));
    Zeroizing::new(key.iter().map(negated).collect())
}

/// A key that switches lead to, with the noise of the rows under it.
pub(crate) struct Target {
    pub key: RingKey<u64>,
    pub log2_sigma: f64,
}

pub(crate) struct SwitchWriter<'a> {
    seed: &'a Seed,
    stream: u64,
    body_bytes: usize,
    bytes: &'a mut Vec<u8>,
    rng: &'a mut SecretRng,
}

impl<'a> SwitchWriter<'a> {
    pub fn new(
        seed: &'a Seed,
        body_bytes: usize,
        bytes: &'a mut Vec<u8>,
        rng: &'a mut SecretRng,
    ) -> Self {
        Self {
            seed,
            stream: FIRST_STREAM,
            body_bytes,
            bytes,
            rng,
        }
    }

    /// Appends the rows of these integer polynomials, which are given modulo 2^64.
    pub fn write(&mut self, target: &Target, gadget: Gadget, polynomials: &[u64]) {
        let size = target.key.size();
        let mut masks = MaskRng::new(self.seed, self.stream);
        self.stream += 1;
        let mut mask = vec![0; target.key.rank() * size];
        for polynomial in polynomials.chunks_exact(size) {
            for level in 1..=gadget.levels as u32 {
                let weight = u64::power(level * gadget.base_log);
                let mut body: Vec<u64> = polynomial.iter().map(|word| word.times(weight)).collect();
                masks.fill_uniform(&mut mask);
                target
                    .key
                    .seal(&mask, &mut body, target.log2_sigma, self.rng);
                let start = self.bytes.len();
                self.bytes.resize(start + size * self.body_bytes, 0);
                store_bodies(&body, self.body_bytes, &mut self.bytes[start..]);
            }
        }
    }
}

/// Reads switches in the order in which a [`SwitchWriter`] wrote them.
pub(crate) struct SwitchReader<'a> {
    seed: &'a Seed,
    stream: u64,
    body_bytes: usize,
    rest: &'a [u8],
    scratch: Scratch,
}

impl<'a> SwitchReader<'a> {
    pub fn new(seed: &'a Seed, body_bytes: usize, bytes: &'a [u8]) -> Self {
        Self {
            seed,
            stream: FIRST_STREAM,
            body_bytes,
            rest: bytes,
            scratch: Scratch::default(),
        }
    }

    /// The next `count` switches, each of that many `polynomials`, as [`Ring::add_switched`] takes them.
    pub fn read(&mut self, ring: &Ring, polynomials: usize, count: usize) -> Buffer {
        let rows = polynomials * ring.levels();
        let mut words = vec![0; rows * ring.glwe_len()];
        let mut spectra = Buffer::zeroed(count * words.len());
        for spectra in spectra.chunks_exact_mut(words.len()) {
            let bytes;
            (bytes, self.rest) = self.rest.split_at(rows * ring.size() * self.body_bytes);
            let masks = MaskRng::new(self.seed, self.stream);
            self.stream += 1;
            let bodies = load_bodies(bytes, self.body_bytes);
            ggsw::expand(&bodies, ring.size(), masks, &mut words);
            ring.transform(&words, spectra, &mut self.scratch);
        }
        spectra
    }
}
