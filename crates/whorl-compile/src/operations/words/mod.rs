//! Operations on words of bits, each with one form by gates and one by CMux.
//!
//! The functions here build an operation on some [`Gates`]. It stays whole where CMux might be quicker,
//! and is spelled out in gates at once otherwise.

mod counting;
mod divide;
mod read;
mod shift;
mod sum;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use num_bigint::{BigInt, Sign};

pub use self::divide::divide;
pub use self::read::{extreme, read, select};
pub use self::shift::shift_down;
pub use self::sum::{Polynomial, sum};
use crate::arithmetic::carry::{Network, Networks};
use crate::arithmetic::{Gates, LogicGates};
use crate::logic::{Logic, Operation, Signal};

/// The most bits in a word of an operation that stays whole. It bounds what a saved circuit can ask for.
const MAX_WORD_BITS: usize = 1 << 16;

/// The operation that was saved as these words, or `None` if they are not one of that kind.
pub(super) fn load(kind: &str, words: &[u64]) -> Option<Arc<dyn Operation>> {
    let mut saved = SavedWords(words);
    let operation = match kind {
        divide::Divide::KIND => divide::Divide::load(&mut saved)?.shared(),
        read::Read::KIND => read::Read::load(&mut saved)?.shared(),
        shift::Shift::KIND => shift::Shift::load(&mut saved)?.shared(),
        Polynomial::KIND => Polynomial::load(&mut saved)?.shared(),
        _ => return None,
    };
    saved.0.is_empty().then_some(operation)
}

trait WordOperation: Operation + Sized {
    fn by_gates(&self, gates: &mut dyn Gates, operands: &[Signal]) -> Vec<Signal>;

    /// Whether CMux has a chance on these operands. The planner's trial takes time, so it is spared the rest.
    fn may_gain(&self, operands: &[Signal]) -> bool;

    /// The carry networks of its gates.
    fn networks(&self) -> Networks {
        Networks::RIPPLES
    }

    fn build(self, gates: &mut dyn Gates, operands: &[Signal]) -> Vec<Signal> {
        if gates.keeps_arithmetic_whole() && self.may_gain(operands) {
            gates.apply(&self.shared(), operands)
        } else {
            self.by_gates(gates, operands)
        }
    }

    fn spell_out(&self, logic: &mut Logic, operands: &[Signal]) -> Vec<Signal> {
        self.by_gates(
            &mut LogicGates::spelled_out(logic, self.networks()),
            operands,
        )
    }

    /// For [`Operation::fold`].
    fn spell_out_unless_it_may_gain(
        &self,
        logic: &mut Logic,
        operands: &[Signal],
    ) -> Option<Vec<Signal>> {
        (!self.may_gain(operands)).then(|| self.spell_out(logic, operands))
    }
}

fn count_unknown(bits: &[Signal]) -> usize {
    bits.iter()
        .filter(|bit| bit.as_constant().is_none())
        .count()
}

/// The unsigned number with these bits, lowest first.
fn number(bits: &[bool]) -> BigInt {
    let mut number = BigInt::ZERO;
    for (position, &bit) in bits.iter().enumerate() {
        number.set_bit(position as u64, bit);
    }
    number
}

fn low_bits(number: &BigInt, width: usize) -> Vec<bool> {
    (0..width as u64)
        .map(|position| number.bit(position))
        .collect()
}

/// What is left of an operation's saved words.
struct SavedWords<'a>(&'a [u64]);

impl SavedWords<'_> {
    fn size(&mut self, most: usize) -> Option<usize> {
        let word = *self.0.split_off_first()?;
        usize::try_from(word).ok().filter(|&size| size <= most)
    }

    fn flag(&mut self) -> Option<bool> {
        Some(self.size(1)? == 1)
    }

    fn integer(&mut self) -> Option<BigInt> {
        let sign = if self.flag()? {
            Sign::Minus
        } else {
            Sign::Plus
        };
        let length = self.size(MAX_WORD_BITS / 64 + 1)?;
        let digits = self.0.split_off(..length)?;
        let bytes: Vec<u8> = digits
            .iter()
            .flat_map(|digit| digit.to_le_bytes())
            .collect();
        Some(BigInt::from_bytes_le(sign, &bytes))
    }

    fn networks(&mut self) -> Option<Networks> {
        let mut network = || match self.size(u32::MAX as usize)? {
            0 => Some(Network::Divided),
            code => Some(Network::Paired(code as u32 - 1)),
        };
        Some(Networks {
            adder: network()?,
            comparator: network()?,
        })
    }
}

fn save_integer(words: &mut Vec<u64>, integer: &BigInt) {
    words.push(u64::from(integer.sign() == Sign::Minus));
    words.push(integer.iter_u64_digits().len() as u64);
    words.extend(integer.iter_u64_digits());
}

fn save_networks(words: &mut Vec<u64>, networks: Networks) {
    for network in [networks.adder, networks.comparator] {
        words.push(match network {
            Network::Divided => 0,
            Network::Paired(levels) => u64::from(levels) + 1,
        });
    }
}
