//! A clear table at an encrypted index.

mod column;
mod gates;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

pub(crate) use self::column::TruthColumn;
use crate::logic::{Logic, Operation, Signal, operand_pattern};
use whorl_program::program::{Bit, Builder, OverBudget};
use whorl_program::sum::torus;

/// Up to this many index bits, a table's gates are quick to build, and may be far fewer than most.
const MAX_COUNTED_BITS: usize = 12;

/// Its operands are the index and its outputs the row, both lowest bit first.
#[derive(Clone, Debug)]
pub struct TruthTable {
    index_bits: usize,
    columns: Vec<TruthColumn>,
    /// Whether every index bit matters, and every column is new. Found on first use.
    is_reduced: OnceLock<bool>,
}

/// Where an output of a table can be had from.
#[derive(Clone, Copy, PartialEq)]
enum ColumnSource {
    Zero,
    IndexBit(usize),
    /// The first column that equals it or its complement.
    Column(usize),
}

impl TruthTable {
    pub(super) const KIND: &'static str = "table";
    /// Each output then takes 2 MB.
    pub const MAX_INDEX_BITS: usize = 24;

    /// The table with `width` outputs, given by `value(row, output)`.
    /// Panics past [`Self::MAX_INDEX_BITS`].
    pub fn new(
        index_bits: usize,
        width: usize,
        mut value: impl FnMut(usize, usize) -> bool,
    ) -> Self {
        assert!(index_bits <= Self::MAX_INDEX_BITS, "the index is too wide");
        let column = |output| TruthColumn::new(index_bits, |row| value(row, output));
        Self::of_columns(index_bits, (0..width).map(column).collect())
    }

    /// The same where only the first `rows` rows matter. The rest get the values that cost no gate.
    pub fn with_free_rows(
        index_bits: usize,
        width: usize,
        rows: usize,
        mut value: impl FnMut(usize, usize) -> bool,
    ) -> Self {
        let mut table = Self::new(index_bits, width, |row, output| {
            row < rows && value(row, output)
        });
        for column in &mut table.columns {
            // A row's value depends only on the coefficients up to it.
            let coefficients = column.moebius(index_bits);
            let kept = TruthColumn::new(index_bits, |row| row < rows && coefficients.get(row));
            let values = kept.moebius(index_bits);
            *column = TruthColumn::new(index_bits, |row| values.get(row));
        }
        table
    }

    fn of_columns(index_bits: usize, columns: Vec<TruthColumn>) -> Self {
        Self {
            index_bits,
            columns,
            is_reduced: OnceLock::new(),
        }
    }

    pub fn rows(&self) -> usize {
        1 << self.index_bits
    }

    pub fn get(&self, row: usize, output: usize) -> bool {
        self.columns[output].get(row)
    }

    pub(super) fn load(words: &[u64]) -> Option<Self> {
        let (&index_bits, words) = words.split_first()?;
        let index_bits = usize::try_from(index_bits).ok()?;
        if index_bits > Self::MAX_INDEX_BITS {
            return None;
        }
        let each = TruthColumn::word_count(index_bits);
        let value = |row: usize, output| words[output * each + row / 64] >> (row % 64) & 1 == 1;
        (words.len() % each == 0).then(|| Self::new(index_bits, words.len() / each, value))
    }

    /// The table over `index_bits` new bits, where `index` gives each old bit as a constant or as
    /// a signal of node 1, 2, ... for new bit 0, 1, ...
    fn reindexed(&self, index: &[Signal], index_bits: usize) -> Self {
        let old_row = |row: usize| {
            let mut old = 0;
            for (position, bit) in index.iter().enumerate() {
                old |= ((row << 1) >> bit.node() & 1 ^ usize::from(bit.is_inverted())) << position;
            }
            old
        };
        let old_rows: Vec<usize> = (0..1 << index_bits).map(old_row).collect();
        Self::new(index_bits, self.columns.len(), |row, output| {
            self.get(old_rows[row], output)
        })
    }

    fn reads(&self, position: usize) -> bool {
        self.columns
            .iter()
            .any(|column| column.depends_on(position))
    }

    /// Each column's source, up to a complement.
    fn sources(&self) -> Vec<ColumnSource> {
        let mut known = FxHashMap::default();
        for position in 0..self.index_bits {
            let variable = TruthColumn::variable(self.index_bits, position);
            known.insert(variable, ColumnSource::IndexBit(position));
        }
        let mut sources = Vec::with_capacity(self.columns.len());
        for (output, column) in self.columns.iter().enumerate() {
            let plain = column.inverted_if(column.get(0));
            sources.push(if plain.is_zero() {
                ColumnSource::Zero
            } else {
                *known.entry(plain).or_insert(ColumnSource::Column(output))
            });
        }
        sources
    }

    fn is_reduced(&self) -> bool {
        *self.is_reduced.get_or_init(|| {
            let mut sources = self.sources().into_iter().enumerate();
            sources.all(|(output, source)| source == ColumnSource::Column(output))
                && (0..self.index_bits).all(|position| self.reads(position))
        })
    }

    /// Applies the table without its constant and repeated columns, or the index bits it ignores.
    fn apply_reduced(&self, logic: &mut Logic, index: &[Signal]) -> Vec<Signal> {
        let sources = self.sources();
        let mut kept = Vec::new();
        let mut place_in_kept = vec![0; sources.len()];
        for (output, column) in self.columns.iter().enumerate() {
            if sources[output] == ColumnSource::Column(output) {
                place_in_kept[output] = kept.len();
                kept.push(column.inverted_if(column.get(0)));
            }
        }
        let narrow = Self::of_columns(self.index_bits, kept);
        let mut read_index = index.to_vec();
        for position in (0..index.len()).filter(|&position| !narrow.reads(position)) {
            read_index[position] = Signal::FALSE;
        }
        let results = logic.apply(&narrow.shared(), &read_index);

        let output = |(source, column): (&ColumnSource, &TruthColumn)| {
            let plain = match *source {
                ColumnSource::Zero => Signal::FALSE,
                ColumnSource::IndexBit(position) => index[position],
                ColumnSource::Column(first) => results[place_in_kept[first]],
            };
            plain.inverted_if(column.get(0))
        };
        sources.iter().zip(&self.columns).map(output).collect()
    }
}

impl Operation for TruthTable {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn inputs(&self) -> usize {
        self.index_bits
    }

    fn outputs(&self) -> usize {
        self.columns.len()
    }

    fn evaluate(&self, index: &[bool]) -> Vec<bool> {
        let highest_first = index.iter().rev();
        let row = highest_first.fold(0, |row, &bit| 2 * row + usize::from(bit));
        self.columns.iter().map(|column| column.get(row)).collect()
    }

    fn fold(&self, logic: &mut Logic, index: &[Signal]) -> Option<Vec<Signal>> {
        let (pattern, distinct) = operand_pattern(index);
        if distinct.len() < index.len() {
            let smaller = self.reindexed(&pattern, distinct.len());
            Some(logic.apply(&smaller.shared(), &distinct))
        } else if self.is_reduced() {
            None
        } else {
            Some(self.apply_reduced(logic, index))
        }
    }

    fn gates(&self, logic: &mut Logic, index: &[Signal], _threads: usize) -> Vec<Signal> {
        gates::polynomial(self, logic, index)
    }

    fn estimated_bootstraps(&self) -> Option<f64> {
        (self.index_bits > MAX_COUNTED_BITS).then(|| gates::most_bootstraps(self) as f64)
    }

    fn cmux(&self, builder: &mut Builder, index: &[Bit]) -> Option<Result<Vec<Bit>, OverBudget>> {
        let entry = |row, output| torus(self.get(row, output).into(), 2);
        let sums = builder.table(index, self.columns.len(), entry);
        Some(sums.map(|sums| sums.into_iter().map(|sum| Bit::new(sum, 2)).collect()))
    }

    fn save(&self) -> Vec<u64> {
        let mut words = vec![self.index_bits as u64];
        for column in &self.columns {
            words.extend(column.words());
        }
        words
    }
}
