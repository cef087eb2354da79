//! Rows: the data that controls choose between.

use whorl_math::fractions::{Term, combine, modulo_one};
use whorl_math::ring::{Operands, Ring};
use whorl_math::simd::{Backend, Buffer};
use whorl_math::torus::Word;

/// A GLWE sample under the control key, with a point of the torus in each coefficient.
#[derive(Clone)]
pub struct Row {
    /// The masks, then the body.
    pub(super) fractions: Buffer,
    /// If anyone can read the row: how many of the top bits of its words may be set.
    pub(super) clear_bits: Option<u32>,
    size: usize,
    backend: Backend,
}

impl Row {
    pub(super) fn zero(ring: &Ring) -> Self {
        Self {
            fractions: Buffer::zeroed(ring.glwe_len()),
            clear_bits: Some(0),
            size: ring.size(),
            backend: ring.backend(),
        }
    }

    /// Whether the masks are zero, so that anyone can read it.
    pub fn is_clear(&self) -> bool {
        self.clear_bits.is_some()
    }

    /// Becomes the clear row that starts with these words and goes on with zeros.
    pub fn set_clear(&mut self, words: &[u32]) {
        let body_start = self.body_start();
        if !self.is_clear() {
            self.fractions[..body_start].fill(0.0);
        }
        let (given, rest) = self.fractions[body_start..].split_at_mut(words.len());
        for (fraction, word) in given.iter_mut().zip(words) {
            *fraction = word.to_fraction();
        }
        rest.fill(0.0);
        self.clear_bits = Some(top_bits(words));
    }

    /// Adds these words to the first coefficients.
    pub fn add_clear(&mut self, words: &[u32]) {
        let body_start = self.body_start();
        let body = &mut self.fractions[body_start..][..words.len()];
        for (fraction, word) in body.iter_mut().zip(words) {
            *fraction = modulo_one(*fraction + word.to_fraction());
        }
        self.clear_bits = self.clear_bits.map(|bits| bits.max(top_bits(words)));
    }

    /// Adds `weight · other`.
    pub fn add_scaled(&mut self, other: &Self, weight: i32) {
        self.add_rotated(other, weight, 0);
    }

    /// Adds `weight · X^exponent · other`.
    pub fn add_rotated(&mut self, other: &Self, weight: i32, exponent: i64) {
        let term = Term::new(&other.fractions, weight.into(), exponent);
        combine(self.backend, self.size, 1.0, &mut self.fractions, term);
        self.clear_bits = self.joint_clear_bits(other);
    }

    pub fn negate(&mut self) {
        for fraction in self.fractions.iter_mut() {
            *fraction = -*fraction;
        }
    }

    /// X^exponent times the row: coefficients move up, and those that pass either end come back negated.
    pub fn rotated(&self, exponent: i64) -> Self {
        let mut rotated = self.clone();
        rotated.set_rotated(self, exponent);
        rotated
    }

    /// Becomes X^exponent times `other`.
    pub fn set_rotated(&mut self, other: &Self, exponent: i64) {
        let term = Term::new(&other.fractions, 1.0, exponent);
        combine(self.backend, self.size, 0.0, &mut self.fractions, term);
        self.clear_bits = other.clear_bits;
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.fractions.copy_from_slice(&other.fractions);
        self.clear_bits = other.clear_bits;
    }

    /// What a CMux between the two rows has to decompose.
    pub(super) fn operands_with(&self, other: &Self) -> Operands {
        match self.joint_clear_bits(other) {
            Some(bits) => Operands::Clear { bits },
            None => Operands::Encrypted,
        }
    }

    fn joint_clear_bits(&self, other: &Self) -> Option<u32> {
        Some(self.clear_bits?.max(other.clear_bits?))
    }

    fn body_start(&self) -> usize {
        self.fractions.len() - self.size
    }
}

/// How many bits, from the top down, hold all of these words.
fn top_bits(words: &[u32]) -> u32 {
    u32::BITS
        - words
            .iter()
            .fold(0, |any, word| any | word)
            .trailing_zeros()
}
