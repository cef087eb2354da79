//! One output of a table, as a bit for each row.

use crate::logic::VARIABLES;

/// A Boolean function of a table's index. With fewer than 64 rows it repeats to fill one word.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TruthColumn(Vec<u64>);

impl TruthColumn {
    pub fn new(index_bits: usize, mut value: impl FnMut(usize) -> bool) -> Self {
        let mut words = vec![0; Self::word_count(index_bits)];
        for row in 0..1 << index_bits {
            words[row / 64] |= u64::from(value(row)) << (row % 64);
        }
        for unused in index_bits..6 {
            words[0] |= words[0] << (1 << unused);
        }
        Self(words)
    }

    /// From as many words as [`Self::word_count`] says.
    pub fn from_words(words: Vec<u64>) -> Self {
        Self(words)
    }

    /// The function that is index bit `variable` itself.
    pub fn variable(index_bits: usize, variable: usize) -> Self {
        let word = |position: usize| match variable.checked_sub(6) {
            None => VARIABLES[variable],
            Some(high) => (position as u64 >> high & 1).wrapping_neg(),
        };
        Self((0..Self::word_count(index_bits)).map(word).collect())
    }

    pub fn word_count(index_bits: usize) -> usize {
        1 << index_bits.saturating_sub(6)
    }

    pub fn words(&self) -> &[u64] {
        &self.0
    }

    pub fn get(&self, row: usize) -> bool {
        self.0[row / 64] >> (row % 64) & 1 == 1
    }

    pub fn is_zero(&self) -> bool {
        self.0.iter().all(|&word| word == 0)
    }

    pub fn inverted_if(&self, invert: bool) -> Self {
        let mask = u64::from(invert).wrapping_neg();
        Self(self.0.iter().map(|word| word ^ mask).collect())
    }

    pub fn depends_on(&self, variable: usize) -> bool {
        match variable.checked_sub(6) {
            None => {
                let differences =
                    |word: &u64| (word ^ word << (1 << variable)) & VARIABLES[variable];
                self.0.iter().any(|word| differences(word) != 0)
            }
            Some(high) => {
                let half = 1 << high;
                let mut blocks = self.0.chunks(2 * half);
                blocks.any(|block| block[..half] != block[half..])
            }
        }
    }

    /// The Möbius transform, which is its own inverse: row `m` of the result is the coefficient,
    /// in the function's polynomial over GF(2), of the product of the index bits set in `m`.
    pub fn moebius(&self, index_bits: usize) -> Self {
        let mut words = self.0.clone();
        for (variable, rows) in VARIABLES.iter().enumerate().take(index_bits) {
            for word in &mut words {
                *word ^= *word << (1 << variable) & rows;
            }
        }
        for variable in 6..index_bits {
            let step = 1 << (variable - 6);
            for position in (0..words.len()).filter(|position| position & step != 0) {
                words[position] ^= words[position - step];
            }
        }
        Self(words)
    }
}
