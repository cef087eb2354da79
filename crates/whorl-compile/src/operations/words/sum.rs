//! A sum of words, of their clear multiples and of their products.
//!
//! By gates it is one carry-save tree. By CMux each operand is cut into digits of two bits, and every
//! multiple of a digit and product of two is [counted in the exponent](super::counting).

use num_bigint::BigInt;

use super::counting::{CountedSum, LEAST_ROW_LEN};
use super::{
    MAX_WORD_BITS, SavedWords, WordOperation, count_unknown, low_bits, number, save_integer,
    save_networks,
};
use crate::arithmetic::carry::Networks;
use crate::arithmetic::heap::{Heap, signed_digits};
use crate::arithmetic::multiply::{self, Place};
use crate::arithmetic::{Gates, Word};
use crate::logic::{Logic, Operation, Signal};
use whorl_program::program::{Bit, Builder, Digit, OverBudget};

/// About the bootstraps that counting takes for each bit of an operand, if a few sums share its controls,
/// and for each bit of the result.
const COUNTING_PER_OPERAND_BIT: f64 = 0.7;
const COUNTING_PER_RESULT_BIT: f64 = 1.5;
/// A plain addition takes a full adder for each bit. Counting never wins without twice as many.
const LEAST_ADDERS_PER_OPERAND_BIT: f64 = 1.5;
/// As many as the operations on bits that a traced function may have.
const MAX_ADDERS: usize = 1 << 23;

/// `constant + Σ factor·word + Σ ±2^shift·word·word`, modulo 2^width. Words are named by their places.
#[derive(Clone, Debug)]
pub struct Polynomial {
    width: usize,
    constant: BigInt,
    /// Each word's length and whether it is signed. Their bits in turn are the operands.
    words: Vec<(usize, bool)>,
    multiples: Vec<(usize, BigInt)>,
    products: Vec<(usize, usize, Place)>,
    networks: Networks,
}

/// The low `width` bits of `constant`, plus the multiples and products of these `words`.
pub fn sum(
    gates: &mut dyn Gates,
    words: &[Word],
    constant: BigInt,
    multiples: Vec<(usize, BigInt)>,
    products: Vec<(usize, usize, Place)>,
    width: usize,
) -> Vec<Signal> {
    let words: Vec<Word> = words.iter().map(|word| word.truncated(width)).collect();
    let operation = Polynomial {
        width,
        constant,
        words: words
            .iter()
            .map(|word| (word.bits.len(), word.signed))
            .collect(),
        multiples,
        products,
        networks: gates.networks(),
    };
    let operands: Vec<Signal> = words.into_iter().flat_map(|word| word.bits).collect();
    operation.build(gates, &operands)
}

impl Polynomial {
    pub(super) const KIND: &'static str = "sum";

    pub(super) fn load(saved: &mut SavedWords) -> Option<Self> {
        let mut operation = Self {
            width: saved.size(MAX_WORD_BITS)?,
            constant: saved.integer()?,
            networks: saved.networks()?,
            words: Vec::new(),
            multiples: Vec::new(),
            products: Vec::new(),
        };
        for _ in 0..saved.size(usize::MAX)? {
            let length = saved.size(operation.width).filter(|&length| length > 0)?;
            operation.words.push((length, saved.flag()?));
        }
        let last_word = operation.words.len().checked_sub(1)?;
        for _ in 0..saved.size(usize::MAX)? {
            operation
                .multiples
                .push((saved.size(last_word)?, saved.integer()?));
        }
        for _ in 0..saved.size(usize::MAX)? {
            let (a, b) = (saved.size(last_word)?, saved.size(last_word)?);
            let place = Place {
                shift: saved.size(MAX_WORD_BITS)?,
                subtract: saved.flag()?,
            };
            operation.products.push((a, b, place));
        }
        operation.is_in_bounds().then_some(operation)
    }

    fn is_in_bounds(&self) -> bool {
        let factors = self.multiples.iter().map(|(_, factor)| factor);
        let longest = factors
            .chain([&self.constant])
            .map(BigInt::bits)
            .max()
            .unwrap_or(0);
        let furthest = self
            .products
            .iter()
            .map(|(.., place)| place.shift)
            .max()
            .unwrap_or(0);
        self.width.max(longest as usize).max(furthest) <= MAX_WORD_BITS
            && self.adders_at_most() <= MAX_ADDERS
    }

    /// Each word's share of the operands.
    fn split<'a, T>(&self, mut operands: &'a [T]) -> Vec<&'a [T]> {
        let lengths = self.words.iter().map(|&(length, _)| length);
        lengths
            .map(|length| {
                operands
                    .split_off(..length)
                    .expect("there is an operand for each bit")
            })
            .collect()
    }

    fn adders_at_most(&self) -> usize {
        let lengths: Vec<usize> = self.words.iter().map(|&(length, _)| length).collect();
        self.adders(&lengths)
    }

    /// The bits that enter the carry-save tree, if each word has so many unknown bits.
    fn adders(&self, unknown: &[usize]) -> usize {
        let in_row =
            |word: usize, shift: usize| unknown[word].min(self.width.saturating_sub(shift));
        let mut adders = 0;
        for (word, factor) in &self.multiples {
            for (shift, _) in signed_digits(factor, self.width) {
                adders += in_row(*word, shift);
            }
        }
        for &(a, b, place) in &self.products {
            let bits: usize = (0..unknown[b])
                .map(|row| in_row(a, place.shift + row))
                .sum();
            adders += if a == b { bits.div_ceil(2) } else { bits };
        }
        adders
    }

    /// The value of a word's digit at this place, in which a sign bit counts negatively.
    fn digit_value(&self, word: usize, place: usize, value: usize) -> i64 {
        let (length, signed) = self.words[word];
        let bits = length - 2 * place;
        let is_negative = signed && bits <= 2 && value >> (bits - 1) == 1;
        value as i64 - if is_negative { 1 << bits } else { 0 }
    }

    fn by_cmux(&self, builder: &mut Builder, operands: &[Bit]) -> Result<Vec<Bit>, OverBudget> {
        let mut digits: Vec<Vec<Digit>> = Vec::new();
        for bits in self.split(operands) {
            digits.push(builder.digits(bits)?);
        }
        let mut sum = CountedSum::new(self.width, self.constant.clone());
        for (word, factor) in &self.multiples {
            for (place, &digit) in digits[*word].iter().enumerate() {
                sum.add(&[digit], 2 * place, |values| {
                    factor * self.digit_value(*word, place, values[0])
                });
            }
        }
        for &(a, b, place) in &self.products {
            self.count_product(&mut sum, &digits, [a, b], place);
        }
        sum.total(builder)
    }

    fn count_product(
        &self,
        sum: &mut CountedSum,
        digits: &[Vec<Digit>],
        [a, b]: [usize; 2],
        place: Place,
    ) {
        let sign = if place.subtract { -1 } else { 1 };
        for (i, &x) in digits[a].iter().enumerate() {
            for (j, &y) in digits[b].iter().enumerate() {
                let position = place.shift + 2 * (i + j);
                let product = |x: usize, y: usize| {
                    sign * self.digit_value(a, i, x) * self.digit_value(b, j, y)
                };
                if position >= self.width {
                    break;
                } else if a != b {
                    sum.add(&[x, y], position, |values| {
                        product(values[0], values[1]).into()
                    });
                } else if i == j {
                    sum.add(&[x], position, |values| {
                        product(values[0], values[0]).into()
                    });
                } else if i < j {
                    // In a square, each product of two different digits stands twice.
                    sum.add(&[x, y], position + 1, |values| {
                        product(values[0], values[1]).into()
                    });
                }
            }
        }
    }
}

impl WordOperation for Polynomial {
    fn by_gates(&self, gates: &mut dyn Gates, operands: &[Signal]) -> Vec<Signal> {
        let mut words = Vec::new();
        for (bits, &(_, signed)) in self.split(operands).into_iter().zip(&self.words) {
            let bits = bits.to_vec();
            words.push(Word { bits, signed });
        }
        let mut heap = Heap::new(self.width, self.constant.clone());
        for (word, factor) in &self.multiples {
            heap.put_multiple(&words[*word], factor);
        }
        for &(a, b, place) in &self.products {
            if a == b {
                multiply::put_square(gates, &mut heap, &words[a], place);
            } else {
                multiply::put_product(gates, &mut heap, &words[a], &words[b], place);
            }
        }
        heap.total(gates)
    }

    fn may_gain(&self, operands: &[Signal]) -> bool {
        let unknown: Vec<usize> = self
            .split(operands)
            .into_iter()
            .map(count_unknown)
            .collect();
        let operand_bits = unknown.iter().sum::<usize>() as f64;
        let counting =
            COUNTING_PER_OPERAND_BIT * operand_bits + COUNTING_PER_RESULT_BIT * self.width as f64;
        let adders = self.adders(&unknown) as f64;
        adders > counting.max(LEAST_ADDERS_PER_OPERAND_BIT * operand_bits) && self.is_in_bounds()
    }

    fn networks(&self) -> Networks {
        self.networks
    }
}

impl Operation for Polynomial {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn inputs(&self) -> usize {
        self.words.iter().map(|&(length, _)| length).sum()
    }

    fn outputs(&self) -> usize {
        self.width
    }

    fn evaluate(&self, operands: &[bool]) -> Vec<bool> {
        let mut values = Vec::new();
        for (bits, &(length, signed)) in self.split(operands).into_iter().zip(&self.words) {
            let is_negative = signed && bits[length - 1];
            values.push(number(bits) - (BigInt::from(is_negative) << length));
        }
        let mut total = self.constant.clone();
        for (word, factor) in &self.multiples {
            total += &values[*word] * factor;
        }
        for &(a, b, place) in &self.products {
            let product = (&values[a] * &values[b]) << place.shift;
            total += if place.subtract { -product } else { product };
        }
        low_bits(&total, self.width)
    }

    fn fold(&self, logic: &mut Logic, operands: &[Signal]) -> Option<Vec<Signal>> {
        self.spell_out_unless_it_may_gain(logic, operands)
    }

    fn gates(&self, logic: &mut Logic, operands: &[Signal], _threads: usize) -> Vec<Signal> {
        self.spell_out(logic, operands)
    }

    fn estimated_bootstraps(&self) -> Option<f64> {
        Some(self.adders_at_most() as f64)
    }

    fn cmux(
        &self,
        builder: &mut Builder,
        operands: &[Bit],
    ) -> Option<Result<Vec<Bit>, OverBudget>> {
        (builder.row_len() >= LEAST_ROW_LEN).then(|| self.by_cmux(builder, operands))
    }

    fn save(&self) -> Vec<u64> {
        let mut saved = vec![self.width as u64];
        save_integer(&mut saved, &self.constant);
        save_networks(&mut saved, self.networks);
        saved.push(self.words.len() as u64);
        for &(length, signed) in &self.words {
            saved.extend([length as u64, signed.into()]);
        }
        saved.push(self.multiples.len() as u64);
        for (word, factor) in &self.multiples {
            saved.push(*word as u64);
            save_integer(&mut saved, factor);
        }
        saved.push(self.products.len() as u64);
        for &(a, b, place) in &self.products {
            saved.extend([
                a as u64,
                b as u64,
                place.shift as u64,
                place.subtract.into(),
            ]);
        }
        saved
    }
}
