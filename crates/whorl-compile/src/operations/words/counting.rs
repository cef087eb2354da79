//! A sum of many small encrypted numbers, counted in the exponent of a rotation.
//!
//! An *addend* is any clear function of one or two digits, such as their product. The sum is found four
//! bits at a time. For one such *window*, a clear row is rotated by each of its addends in turn, which
//! takes CMux gates and no bootstrap. The row is a table of the count, so its start then holds whatever
//! was wanted of the count: the window's own bits, or digits to carry. Only those digits are bootstrapped,
//! and they are addends of later windows.

use num_bigint::BigInt;
use num_traits::Zero;

use whorl_program::program::{Bit, Builder, Control, Digit, OverBudget, Row};
use whorl_program::sum::{Torus, torus};

/// Wider windows have fewer carries, but the count must stay below a row's length. With four bits, the
/// widest column of a 32-bit product just does.
const WINDOW_BITS: usize = 4;
const WINDOW_VALUES: usize = 1 << WINDOW_BITS;
/// A value up to this stays in its window, where a larger one is split. A product of digits is 36 at most.
const MAX_ADDEND: usize = 63;
/// A count takes at least four addends and gives back two, so that the counting ends.
pub const LEAST_ROW_LEN: usize = 5 * (MAX_ADDEND + 1);
/// The CMux gates in a row after which a digit is still quiet enough under the cheapest gadget.
const MAX_DEPTH: usize = 160;

struct Addend {
    digits: Vec<Digit>,
    /// For each setting of the digits, the first one lowest.
    values: Vec<usize>,
}

impl Addend {
    fn most(&self) -> usize {
        self.values.iter().copied().max().unwrap_or(0)
    }

    fn depth(&self) -> usize {
        self.digits.iter().map(Digit::bits).sum()
    }

    /// The row moved down by the addend's value times `stride`.
    fn rotate(&self, builder: &mut Builder, row: Row, stride: usize) -> Row {
        let moved = |&value: &usize| builder.rotate(row, -((value * stride) as i32));
        let mut rows: Vec<Row> = self.values.iter().map(moved).collect();
        for &digit in &self.digits {
            let groups = rows.chunks(1 << digit.bits());
            rows = groups.map(|group| builder.choose(digit, group)).collect();
        }
        rows[0]
    }
}

/// Addends of one window that are counted together.
struct Count {
    start: usize,
    addends: Vec<Addend>,
}

impl Count {
    fn most(&self) -> usize {
        self.start + self.addends.iter().map(Addend::most).sum::<usize>()
    }

    fn rotated(&self, builder: &mut Builder, table: &[Torus], stride: usize) -> Row {
        let mut row = builder.row(table);
        row = builder.rotate(row, -((self.start * stride) as i32));
        for addend in &self.addends {
            row = addend.rotate(builder, row, stride);
        }
        row
    }

    /// Where the count's low bits are, at 1/2. The table goes once round the row, so the rotation takes
    /// the count modulo its length. Passing the end negates, which changes nothing at 1/2.
    fn bit_places(&self, builder: &mut Builder, bits: usize) -> Vec<(Row, usize)> {
        let stride = builder.row_len() / WINDOW_VALUES;
        let mut table = vec![0; builder.row_len()];
        for count in 0..WINDOW_VALUES {
            for bit in 0..bits {
                table[count * stride + bit] = torus((count >> bit & 1) as i32, 1);
            }
        }
        let row = self.rotated(builder, &table, stride);
        (0..bits).map(|bit| (row, bit)).collect()
    }

    /// Where the count's digits from these bits up are. As many tables share a row as fit.
    fn digit_places(&self, builder: &mut Builder, first_bits: &[usize]) -> Vec<(Row, usize)> {
        let span = self.most() + 1;
        let mut places = Vec::new();
        for group in first_bits.chunks(builder.row_len() / span) {
            let mut tables = Vec::new();
            for &first in group {
                tables.extend((0..span).map(|count| torus((count >> first & 3) as i32, 2)));
            }
            let row = self.rotated(builder, &tables, 1);
            places.extend((0..group.len()).map(|table| (row, table * span)));
        }
        places
    }
}

/// A sum modulo 2^width.
pub struct CountedSum {
    width: usize,
    constant: BigInt,
    windows: Vec<Vec<Addend>>,
}

impl CountedSum {
    pub fn new(width: usize, constant: BigInt) -> Self {
        Self {
            width,
            constant,
            windows: (0..width.div_ceil(WINDOW_BITS))
                .map(|_| Vec::new())
                .collect(),
        }
    }

    /// Adds `2^position · value(the digits' values)`.
    pub fn add(&mut self, digits: &[Digit], position: usize, value: impl Fn(&[usize]) -> BigInt) {
        let settings = settings(digits);
        let values: Vec<Option<BigInt>> = settings
            .iter()
            .map(|setting| setting.as_deref().map(&value))
            .collect();
        // Addends are never negative, so the least value goes into the constant.
        let least = values
            .iter()
            .flatten()
            .min()
            .expect("the digits have some value")
            .clone();
        let above_least =
            |value: &Option<BigInt>| value.as_ref().map_or(BigInt::ZERO, |value| value - &least);
        let mut rest: Vec<BigInt> = values
            .iter()
            .map(|value| above_least(value) << (position % WINDOW_BITS))
            .collect();
        self.constant += least << position;

        for window in self.windows.iter_mut().skip(position / WINDOW_BITS) {
            let is_last = rest.iter().all(|value| *value <= BigInt::from(MAX_ADDEND));
            let mask = if is_last {
                MAX_ADDEND
            } else {
                WINDOW_VALUES - 1
            };
            let values: Vec<usize> = rest.iter().map(|value| masked(value, mask)).collect();
            if values.iter().any(|value| !value.is_zero()) {
                let digits = digits.to_vec();
                window.push(Addend { digits, values });
            }
            if is_last {
                break;
            }
            for value in &mut rest {
                *value >>= WINDOW_BITS;
            }
        }
    }

    /// The sum's bits, at 1/2.
    pub fn total(mut self, builder: &mut Builder) -> Result<Vec<Bit>, OverBudget> {
        let mut bits = Vec::with_capacity(self.width);
        for window in 0..self.windows.len() {
            let position = window * WINDOW_BITS;
            let mut start = masked(&(&self.constant >> position), WINDOW_VALUES - 1);
            loop {
                let count = self.take_count(window, std::mem::take(&mut start), builder.row_len());
                // A count that leaves addends over is turned wholly into digits, to be counted with them.
                let is_whole = self.windows[window].is_empty();
                let own_bits = if is_whole {
                    WINDOW_BITS.min(self.width - position)
                } else {
                    0
                };
                bits.extend(self.read_count(builder, &count, position, own_bits)?);
                if is_whole {
                    break;
                }
            }
        }
        Ok(bits)
    }

    /// As many of the window's first addends as one row can count.
    fn take_count(&mut self, window: usize, start: usize, row_len: usize) -> Count {
        let (mut most, mut depth, mut taken) = (start, 0, 0);
        for addend in &self.windows[window] {
            most += addend.most();
            depth += addend.depth();
            if most >= row_len || depth > MAX_DEPTH {
                break;
            }
            taken += 1;
        }
        let addends = self.windows[window].drain(..taken).collect();
        Count { start, addends }
    }

    /// Gives the count's low `own_bits` bits, and adds the rest of it back as digits.
    fn read_count(
        &mut self,
        builder: &mut Builder,
        count: &Count,
        position: usize,
        own_bits: usize,
    ) -> Result<Vec<Bit>, OverBudget> {
        let most = count.most();
        let count_bits = (usize::BITS - most.leading_zeros()) as usize;
        let first_bits: Vec<usize> = (own_bits..count_bits.min(self.width - position))
            .step_by(2)
            .collect();
        let mut places = count.bit_places(builder, own_bits);
        places.extend(count.digit_places(builder, &first_bits));
        let mut sums = builder.extract(&places)?;
        for (sum, first) in sums.split_off(own_bits).into_iter().zip(first_bits) {
            let digit = builder.digit(sum)?;
            let largest = most >> first;
            self.add(&[digit], position + first, |values| {
                values[0].min(largest).into()
            });
        }
        Ok(sums.into_iter().map(|sum| Bit::new(sum, 1)).collect())
    }
}

/// The digits' values in every setting, the first digit lowest; `None` where a constant rules it out.
fn settings(digits: &[Digit]) -> Vec<Option<Vec<usize>>> {
    let mut settings = vec![Some(Vec::new())];
    for digit in digits {
        let mut longer = Vec::new();
        for value in 0..1 << digit.bits() {
            for setting in &settings {
                let possible = setting.as_ref().filter(|_| can_be(digit, value));
                longer.push(possible.map(|earlier| [earlier, &[value][..]].concat()));
            }
        }
        settings = longer;
    }
    settings
}

fn can_be(digit: &Digit, value: usize) -> bool {
    let is_possible = |code: usize| {
        let mut controls = digit.controls().iter().enumerate();
        controls.all(|(bit, &control)| control != Control::Constant(code >> bit & 1 == 0))
    };
    (0..1 << digit.bits()).any(|code| digit.value(code) == value && is_possible(code))
}

fn masked(value: &BigInt, mask: usize) -> usize {
    usize::try_from(value & BigInt::from(mask)).expect("a mask leaves a small number")
}
