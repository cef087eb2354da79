//! A network of CMux gates over rows: a tree, a table, a shifter or an automaton.
//!
//! One CMux is too small a task for the scheduler, so a whole network is one node.

use std::sync::Arc;

use crate::sum::{Torus, Wire};

/// Where a row comes from. The numbers index a branch's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Clear(u32),
    /// A wire of the kind [`WireKind::Row`](super::WireKind::Row).
    Wire(u32),
    Step(u32),
}

/// The polynomial `X^rotation · source + offset`. Neither change costs noise, or much time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    pub source: Source,
    /// Below twice the row's length. What passes the row's end comes back negated.
    pub rotation: u32,
    /// Added to coefficient 0.
    pub offset: Torus,
}

impl From<Source> for Row {
    fn from(source: Source) -> Self {
        Self {
            source,
            rotation: 0,
            offset: 0,
        }
    }
}

impl Row {
    /// A coefficient of this row is `sign · source[place] + constant`. Gives those three.
    pub fn locate(self, coefficient: usize, row_len: usize) -> (i32, usize, Torus) {
        let place = (coefficient + 2 * row_len - self.rotation as usize) % (2 * row_len);
        let sign = if place < row_len { 1 } else { -1 };
        let constant = if coefficient == 0 { self.offset } else { 0 };
        (sign, place % row_len, constant)
    }
}

/// Makes one row from two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// With a control this is a CMux, which gives `rows[1]` if the control is set and `rows[0]` if not.
    /// Without one it adds the rows.
    pub control: Option<u32>,
    pub rows: [Row; 2],
}

impl Step {
    /// The earlier steps that it reads.
    pub fn reads(&self) -> impl Iterator<Item = usize> + use<> {
        self.rows.into_iter().filter_map(|row| match row.source {
            Source::Step(step) => Some(step as usize),
            _ => None,
        })
    }
}

/// One coefficient of a step's row, which leaves the branch as a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extraction {
    pub step: u32,
    pub coefficient: u32,
}

/// A public row. Large tables are mostly these, so each value keeps only the top bits that any of them uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClearRow {
    /// A power of two, so that no value spans two words.
    value_bits: u32,
    words: Arc<[u32]>,
}

impl ClearRow {
    /// The row that starts with these values, and goes on with zeros.
    pub fn new(values: &[Torus]) -> Self {
        let used = values.iter().rposition(|&value| value != 0);
        let values = &values[..used.map_or(0, |last| last + 1)];
        let all = values.iter().fold(0, |all, value| all | value);
        let value_bits = (32 - all.trailing_zeros()).next_power_of_two();
        let pack = |values: &[Torus]| {
            let mut word = 0;
            for (place, value) in (0..).zip(values) {
                word |= value >> (place * value_bits);
            }
            word
        };
        Self {
            value_bits,
            words: values.chunks(32 / value_bits as usize).map(pack).collect(),
        }
    }

    /// The stored form: the bits of each value, and words that hold values from their top down.
    pub fn parts(&self) -> (u32, &[u32]) {
        (self.value_bits, &self.words)
    }

    pub fn from_parts(value_bits: u32, words: Vec<u32>) -> Option<Self> {
        (value_bits.is_power_of_two() && value_bits <= 32).then(|| Self {
            value_bits,
            words: words.into(),
        })
    }

    pub fn get(&self, coefficient: usize) -> Torus {
        let bit = coefficient * self.value_bits as usize;
        let word = self.words.get(bit / 32).copied().unwrap_or(0);
        word << (bit % 32) & self.mask()
    }

    /// Writes the first `values.len()` coefficients.
    pub fn write_to(&self, values: &mut [Torus]) {
        values.fill(0);
        let mask = self.mask();
        let chunks = values.chunks_mut(32 / self.value_bits as usize);
        for (values, word) in chunks.zip(self.words.iter()) {
            for (place, value) in (0..).zip(values) {
                *value = word << (place * self.value_bits) & mask;
            }
        }
    }

    /// Writes the whole row `X^rotation · self + offset`.
    pub fn write_moved(&self, rotation: usize, offset: Torus, values: &mut [Torus]) {
        self.write_to(values);
        let distance = rotation % values.len();
        let is_negated = rotation >= values.len();
        values.rotate_right(distance);
        let (wrapped, straight) = values.split_at_mut(distance);
        for value in if is_negated { straight } else { wrapped } {
            *value = value.wrapping_neg();
        }
        values[0] = values[0].wrapping_add(offset);
    }

    fn mask(&self) -> Torus {
        Torus::MAX << (32 - self.value_bits)
    }
}

/// Steps in dependency order. The node's outputs are its results, and then its kept rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Branch {
    pub controls: Vec<Wire>,
    pub rows: Vec<Wire>,
    pub clear: Vec<ClearRow>,
    pub steps: Vec<Step>,
    /// In the order of their steps.
    pub results: Vec<Extraction>,
    /// The steps whose rows leave whole, for a later part of the same network, in increasing order.
    pub kept: Vec<u32>,
}

/// A step's operand as an engine sees it: `X^rotation · data + offset`.
pub struct Operand<'a, R> {
    pub data: RowData<'a, R>,
    pub rotation: usize,
    pub offset: Torus,
}

pub enum RowData<'a, R> {
    Clear(&'a ClearRow),
    Encrypted(&'a R),
}

/// The arithmetic on rows that an engine lends to [`Branch::run`].
pub trait RowArithmetic {
    type Row;
    type Control;
    type Sample;

    /// A row with any contents, to be written to.
    fn blank(&mut self) -> Self::Row;

    /// Takes back a row that no step will read again.
    fn recycle(&mut self, row: Self::Row);

    /// Writes the row that the control selects or, without a control, the rows' sum.
    fn step(
        &mut self,
        control: Option<&Self::Control>,
        rows: [Operand<'_, Self::Row>; 2],
        output: &mut Self::Row,
    );

    fn extract(&mut self, row: &Self::Row, coefficients: &[usize]) -> Vec<Self::Sample>;
}

impl Branch {
    /// The CMux gates among its steps.
    pub fn cmux(&self) -> usize {
        let selects = self.steps.iter().filter(|step| step.control.is_some());
        selects.count()
    }

    /// For each step, the last one that reads its row; itself if none does.
    fn last_readers(&self) -> Vec<usize> {
        let mut last: Vec<usize> = (0..self.steps.len()).collect();
        for (index, step) in self.steps.iter().enumerate() {
            for read in step.reads() {
                last[read] = index;
            }
        }
        last
    }

    /// Whether every number in it names something, and every step reads only earlier ones.
    pub(super) fn is_well_formed(&self, row_len: usize) -> bool {
        let has = |index: u32, count: usize| (index as usize) < count;
        let step_is_sound = |(index, step): (usize, &Step)| {
            let row_is_sound = |row: &Row| {
                has(row.rotation, 2 * row_len)
                    && match row.source {
                        Source::Clear(clear) => has(clear, self.clear.len()),
                        Source::Wire(wire) => has(wire, self.rows.len()),
                        Source::Step(step) => has(step, index),
                    }
            };
            step.rows.iter().all(row_is_sound)
                && step.control.is_none_or(|at| has(at, self.controls.len()))
        };
        let result_is_sound = |result: &Extraction| {
            has(result.step, self.steps.len()) && has(result.coefficient, row_len)
        };
        self.steps.iter().enumerate().all(step_is_sound)
            && self.results.is_sorted()
            && self.results.iter().all(result_is_sound)
            && self.kept.is_sorted_by(|a, b| a < b)
            && self.kept.iter().all(|&step| has(step, self.steps.len()))
    }

    /// Runs the steps, holding each row only until its last use. Gives the results and the kept rows.
    pub fn run<A: RowArithmetic>(
        &self,
        arithmetic: &mut A,
        controls: &[&A::Control],
        rows: &[&A::Row],
    ) -> (Vec<A::Sample>, Vec<A::Row>) {
        let mut last_readers = self.last_readers();
        for &step in &self.kept {
            last_readers[step as usize] = usize::MAX;
        }
        let mut made: Vec<Option<A::Row>> = Vec::with_capacity(self.steps.len());
        let mut samples = Vec::with_capacity(self.results.len());
        for (index, step) in self.steps.iter().enumerate() {
            let operands = step.rows.map(|row| Operand {
                data: match row.source {
                    Source::Clear(clear) => RowData::Clear(&self.clear[clear as usize]),
                    Source::Wire(wire) => RowData::Encrypted(rows[wire as usize]),
                    Source::Step(step) => {
                        let row = made[step as usize].as_ref();
                        RowData::Encrypted(row.expect("a row lives until its last use"))
                    }
                },
                rotation: row.rotation as usize,
                offset: row.offset,
            });
            let mut output = arithmetic.blank();
            let control = step.control.map(|control| controls[control as usize]);
            arithmetic.step(control, operands, &mut output);

            let coefficients: Vec<usize> = self.results[samples.len()..]
                .iter()
                .take_while(|result| result.step as usize == index)
                .map(|result| result.coefficient as usize)
                .collect();
            if !coefficients.is_empty() {
                samples.extend(arithmetic.extract(&output, &coefficients));
            }
            made.push(Some(output));
            for used in step.reads().chain([index]) {
                if let Some(row) = made[used].take_if(|_| last_readers[used] == index) {
                    arithmetic.recycle(row);
                }
            }
        }
        (samples, made.into_iter().flatten().collect())
    }
}
