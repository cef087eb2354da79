//! One of many encrypted words, at an encrypted index. A selection is a read among two.
//!
//! By gates, every bit of every entry but one takes a multiplexer. By CMux, the entries are packed into
//! rows. The index's high digits choose a row, and its low digits rotate the entry to the row's start.

use std::ops::Range;

use super::{MAX_WORD_BITS, SavedWords, WordOperation};
use crate::arithmetic::{Gates, LogicGates, Word, carry};
use crate::logic::{Logic, Operation, Signal};
use crate::operations::TruthTable;
use whorl_program::program::{Bit, Builder, Digit, OverBudget, Row};

/// Below this many multiplexers, gates cost less than one control does.
const LEAST_MULTIPLEXERS: usize = 4;
/// The mapper makes this many bootstraps of a multiplexer in a tree, at the least.
const BOOTSTRAPS_PER_MULTIPLEXER: f64 = 1.0;

/// `entries[index]`. The entries have one width. An index past the last entry gives one of them.
pub fn read(gates: &mut dyn Gates, index: &[Signal], entries: &[Vec<Signal>]) -> Vec<Signal> {
    let index_bits = index
        .len()
        .min(entries.len().next_power_of_two().ilog2() as usize);
    let operation = Read {
        index_bits,
        width: entries[0].len(),
    };
    let mut operands = index[..index_bits].to_vec();
    for place in 0..1 << index_bits {
        operands.extend(&entries[nearest_entry(place, entries.len())]);
    }
    operation.build(gates, &operands)
}

/// The low `width` bits of one side.
pub fn select(
    gates: &mut dyn Gates,
    condition: Signal,
    if_true: &Word,
    if_false: &Word,
    width: usize,
) -> Vec<Signal> {
    read(
        gates,
        &[condition],
        &[if_false.low(width), if_true.low(width)],
    )
}

/// The low `width` bits of the greater or the lesser value.
pub fn extreme(
    gates: &mut dyn Gates,
    a: &Word,
    b: &Word,
    greatest: bool,
    width: usize,
) -> Vec<Signal> {
    let take_b = carry::less(gates, a, b).inverted_if(!greatest);
    select(gates, take_b, b, a, width)
}

/// The place without those of its bits that lead past the last entry, so that filling up the tree takes
/// no multiplexer.
fn nearest_entry(place: usize, entries: usize) -> usize {
    let mut entry = 0;
    for position in (0..usize::BITS - place.leading_zeros()).rev() {
        let step = place & 1 << position;
        if entry + step < entries {
            entry += step;
        }
    }
    entry
}

/// Its operands are the index, and then an entry for each of its values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Read {
    index_bits: usize,
    width: usize,
}

impl Read {
    pub const KIND: &'static str = "read";

    pub fn load(saved: &mut SavedWords) -> Option<Self> {
        let operation = Self {
            index_bits: saved.size(TruthTable::MAX_INDEX_BITS)?,
            width: saved.size(MAX_WORD_BITS)?,
        };
        (operation.width > 0).then_some(operation)
    }

    /// The same read without the index's constant bits, and the entries that they rule out.
    fn narrowed(&self, logic: &mut Logic, index: &[Signal], data: &[Signal]) -> Vec<Signal> {
        let is_possible = |place: usize| {
            let agrees = |(position, bit): (usize, &Signal)| {
                bit.as_constant() != Some(place >> position & 1 == 0)
            };
            index.iter().enumerate().all(agrees)
        };
        let mut entries = Vec::new();
        for (place, entry) in data.chunks(self.width).enumerate() {
            if is_possible(place) {
                entries.push(entry.to_vec());
            }
        }
        let mut unknown = index.to_vec();
        unknown.retain(|bit| bit.as_constant().is_none());
        read(
            &mut LogicGates::new(logic, self.networks()),
            &unknown,
            &entries,
        )
    }

    /// The places of some of the result's bits.
    fn choose_columns(
        &self,
        builder: &mut Builder,
        index: &[Digit],
        data: &[Bit],
        columns: Range<usize>,
    ) -> Result<Vec<(Row, usize)>, OverBudget> {
        let column_slots = columns.len().next_power_of_two();
        let (mut low_digits, mut entries_per_row) = (0, 1);
        for digit in index {
            if (entries_per_row << digit.bits()) * column_slots > builder.row_len() {
                break;
            }
            low_digits += 1;
            entries_per_row <<= digit.bits();
        }
        let stride = builder.row_len() / (entries_per_row * column_slots);

        let mut rows = Vec::new();
        for entries in data.chunks(entries_per_row * self.width) {
            let mut sums = Vec::new();
            for column in columns.clone() {
                sums.extend(
                    entries
                        .chunks(self.width)
                        .map(|entry| entry[column].sum.clone()),
                );
            }
            rows.push(builder.pack(&sums, stride)?);
        }
        for &digit in &index[low_digits..] {
            let groups = rows.chunks(1 << digit.bits());
            rows = groups.map(|group| builder.choose(digit, group)).collect();
        }
        let mut row = rows[0];
        let mut distance = stride as i32;
        for &digit in &index[..low_digits] {
            let values = 0..1 << digit.bits();
            let moved: Vec<Row> = values
                .map(|value| builder.rotate(row, -value * distance))
                .collect();
            row = builder.choose(digit, &moved);
            distance <<= digit.bits();
        }
        let places = (0..columns.len()).map(|column| (row, column * entries_per_row * stride));
        Ok(places.collect())
    }

    fn by_cmux(&self, builder: &mut Builder, operands: &[Bit]) -> Result<Vec<Bit>, OverBudget> {
        let (index, data) = operands.split_at(self.index_bits);
        let index = builder.digits(index)?;
        let mut places = Vec::with_capacity(self.width);
        for first in (0..self.width).step_by(builder.row_len()) {
            let columns = first..self.width.min(first + builder.row_len());
            places.extend(self.choose_columns(builder, &index, data, columns)?);
        }
        let sums = builder.extract(&places)?;
        Ok(sums.into_iter().map(|sum| Bit::new(sum, 2)).collect())
    }
}

impl WordOperation for Read {
    fn by_gates(&self, gates: &mut dyn Gates, operands: &[Signal]) -> Vec<Signal> {
        let (index, data) = operands.split_at(self.index_bits);
        let mut bits = data.to_vec();
        for &select in index {
            let mut chosen = Vec::with_capacity(bits.len() / 2);
            for pair in bits.chunks(2 * self.width) {
                for (&even, &odd) in pair.iter().zip(&pair[self.width..]) {
                    chosen.push(gates.mux(select, odd, even));
                }
            }
            bits = chosen;
        }
        bits
    }

    fn may_gain(&self, operands: &[Signal]) -> bool {
        if self.width > MAX_WORD_BITS || self.index_bits > TruthTable::MAX_INDEX_BITS {
            return false;
        }
        match self.index_bits {
            0 => false,
            // With a constant on one side a multiplexer is an AND, which costs what a refresh would.
            1 => {
                let sides = operands[1..].iter().zip(&operands[1 + self.width..]);
                let is_needed =
                    |(a, b): &(&Signal, &Signal)| a != b && a.node() != 0 && b.node() != 0;
                sides.filter(is_needed).count() >= LEAST_MULTIPLEXERS
            }
            _ => true,
        }
    }
}

impl Operation for Read {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn inputs(&self) -> usize {
        self.index_bits + (self.width << self.index_bits)
    }

    fn outputs(&self) -> usize {
        self.width
    }

    fn evaluate(&self, operands: &[bool]) -> Vec<bool> {
        let (index, data) = operands.split_at(self.index_bits);
        let place = index
            .iter()
            .rev()
            .fold(0, |place, &bit| 2 * place + usize::from(bit));
        data[place * self.width..][..self.width].to_vec()
    }

    fn fold(&self, logic: &mut Logic, operands: &[Signal]) -> Option<Vec<Signal>> {
        let (index, data) = operands.split_at(self.index_bits);
        if index.iter().any(|bit| bit.as_constant().is_some()) {
            return Some(self.narrowed(logic, index, data));
        } else if data.iter().all(|bit| bit.as_constant().is_some()) {
            let value = |row: usize, column: usize| data[row * self.width + column] == Signal::TRUE;
            let table = TruthTable::new(self.index_bits, self.width, value);
            return Some(logic.apply(&table.shared(), index));
        }
        self.spell_out_unless_it_may_gain(logic, operands)
    }

    fn gates(&self, logic: &mut Logic, operands: &[Signal], _threads: usize) -> Vec<Signal> {
        self.spell_out(logic, operands)
    }

    fn estimated_bootstraps(&self) -> Option<f64> {
        // Half the entries may only be filling.
        let multiplexers = (self.width << self.index_bits) / 2;
        Some(multiplexers as f64 * BOOTSTRAPS_PER_MULTIPLEXER)
    }

    fn cmux(
        &self,
        builder: &mut Builder,
        operands: &[Bit],
    ) -> Option<Result<Vec<Bit>, OverBudget>> {
        Some(self.by_cmux(builder, operands))
    }

    fn data_operands(&self) -> Range<usize> {
        self.index_bits..self.inputs()
    }

    fn save(&self) -> Vec<u64> {
        vec![self.index_bits as u64, self.width as u64]
    }
}
