//! Building networks of CMux gates.
//!
//! Rows are only noted as they are asked for. [`Builder::extract`] then makes one branch of all the
//! steps that its results need.

use std::collections::BTreeSet;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::{
    Branch, Builder, ClearRow, Control, Digit, Extraction, Node, OverBudget, Pack, Row, Source,
    Step,
};
use crate::sum::{Sum, Torus, Wire};

/// Every row that a builder was asked for. Here a step's control and a [`Source::Wire`] are wires' numbers.
#[derive(Clone, Default)]
pub(super) struct Network {
    clear: Numbering<ClearRow>,
    steps: Numbering<Step>,
    packs: FxHashMap<Pack, Wire>,
}

/// Numbers distinct values in the order that they are first seen.
#[derive(Clone)]
pub(super) struct Numbering<T> {
    numbers: FxHashMap<T, u32>,
    pub values: Vec<T>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self {
            numbers: FxHashMap::default(),
            values: Vec::new(),
        }
    }
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}

/// The methods on rows panic unless the budget has controls, but for those that can refuse.
impl Builder {
    /// The coefficients in a row.
    pub fn row_len(&self) -> usize {
        assert!(self.program.row_len > 0, "the budget has no controls");
        self.program.row_len
    }

    /// The public row that starts with these values, and goes on with zeros.
    pub fn row(&mut self, values: &[Torus]) -> Row {
        assert!(values.len() <= self.row_len(), "the values fit a row");
        Source::Clear(self.network.clear.number(ClearRow::new(values))).into()
    }

    /// The row whose coefficient `i·stride` is sum `i`, and whose others are zero. The stride is a power
    /// of two. The largest that fits costs least: see [`Costs::pack_at`](crate::cost::Costs::pack_at).
    pub fn pack(&mut self, sums: &[Sum], stride: usize) -> Result<Row, OverBudget> {
        if self.budget().controls.is_none() {
            return Err(OverBudget::NO_CONTROLS);
        }
        assert!(
            stride.is_power_of_two() && sums.len() * stride <= self.row_len(),
            "the sums fit a row"
        );
        if sums.iter().all(|sum| sum.terms().is_empty()) {
            let mut values = vec![0; sums.len() * stride];
            for (index, sum) in sums.iter().enumerate() {
                values[index * stride] = sum.constant();
            }
            return Ok(self.row(&values));
        }
        let pack = Pack {
            sums: sums.to_vec(),
            stride,
        };
        let wire = *self.network.packs.entry(pack).or_insert_with_key(|pack| {
            let wire = self.program.push(Node::Pack(pack.clone()));
            self.account
                .record(&self.program, self.program.nodes.len() - 1);
            wire
        });
        Ok(Source::Wire(wire.0).into())
    }

    /// `high` if the control is set, and `low` if not: one CMux at most.
    pub fn select(&mut self, control: Control, low: Row, high: Row) -> Row {
        match control {
            _ if low == high => low,
            Control::Constant(false) => low,
            Control::Constant(true) => high,
            Control::Wire { wire, inverted } => {
                let rows = if inverted { [high, low] } else { [low, high] };
                self.step(Some(wire.0), rows)
            }
        }
    }

    /// `rows[digit]`, of two rows or four: three CMux gates at most, two deep.
    pub fn choose(&mut self, digit: Digit, rows: &[Row]) -> Row {
        assert_eq!(rows.len(), 1 << digit.bits(), "one row for each value");
        let by_code = (0..rows.len()).map(|code| rows[digit.value(code)]);
        self.select_among(digit.controls(), by_code.collect())
    }

    /// `rows[code]`, where control `i` is bit `i` of the code.
    pub(super) fn select_among(&mut self, controls: &[Control], mut rows: Vec<Row>) -> Row {
        for &control in controls {
            let pairs = rows.chunks_exact(2);
            rows = pairs
                .map(|pair| self.select(control, pair[0], pair[1]))
                .collect();
        }
        rows[0]
    }

    /// The sum of two rows. Their noises are taken to be correlated.
    pub fn add_rows(&mut self, a: Row, b: Row) -> Row {
        self.step(None, [a, b])
    }

    fn step(&mut self, control: Option<u32>, rows: [Row; 2]) -> Row {
        Source::Step(self.network.steps.number(Step { control, rows })).into()
    }

    /// The row times X^exponent. Coefficients move up, and those that pass either end change sign.
    pub fn rotate(&mut self, mut row: Row, exponent: i32) -> Row {
        let row_len = self.row_len() as u32;
        let exponent = exponent.rem_euclid(2 * row_len as i32) as u32;
        if exponent == row_len {
            row.offset = row.offset.wrapping_neg();
        } else if exponent != 0 && row.offset != 0 {
            // An offset is added after the rotation, so this one must first be made part of the row.
            let zero = self.row(&[]);
            row = self.add_rows(row, zero);
        }
        row.rotation = (row.rotation + exponent) % (2 * row_len);
        row
    }

    pub fn negate(&mut self, row: Row) -> Row {
        self.rotate(row, self.row_len() as i32)
    }

    /// The row with a public value added to its coefficient 0.
    pub fn offset(&mut self, row: Row, by: Torus) -> Row {
        Row {
            offset: row.offset.wrapping_add(by),
            ..row
        }
    }

    /// These coefficients of these rows, as sums. Steps that two calls both need are run twice.
    pub fn extract(&mut self, places: &[(Row, usize)]) -> Result<Vec<Sum>, OverBudget> {
        let row_len = self.row_len();
        let mut wanted = BTreeSet::new();
        for &(row, coefficient) in places {
            assert!(coefficient < row_len, "a coefficient of the row");
            if let Source::Step(step) = row.source {
                let coefficient = row.locate(coefficient, row_len).1 as u32;
                wanted.insert(Extraction { step, coefficient });
            }
        }
        let wanted: Vec<Extraction> = wanted.into_iter().collect();
        let first = self.program.wires() as u32;
        if !wanted.is_empty() {
            self.add_branch(&wanted);
        }

        let mut sums = Vec::with_capacity(places.len());
        for &(row, coefficient) in places {
            let (sign, place, constant) = row.locate(coefficient, row_len);
            let value = match row.source {
                Source::Clear(clear) => {
                    Sum::of_constant(self.network.clear.values[clear as usize].get(place))
                }
                Source::Wire(wire) => {
                    let packed = self.program.pack_of(Wire(wire)).at(place);
                    packed.cloned().unwrap_or_default()
                }
                Source::Step(step) => {
                    let coefficient = place as u32;
                    let index = wanted.partition_point(|&at| at < Extraction { step, coefficient });
                    Wire(first + index as u32).into()
                }
            };
            sums.push((&value * sign).shifted(constant));
        }
        Ok(sums)
    }

    /// Adds the node that gives these results, with its own numbers for all that it uses.
    fn add_branch(&mut self, wanted: &[Extraction]) {
        let all_steps = &self.network.steps.values;
        let mut unvisited: BTreeSet<usize> = wanted.iter().map(|at| at.step as usize).collect();
        let mut needed = Vec::new();
        while let Some(step) = unvisited.pop_last() {
            needed.push(step as u32);
            unvisited.extend(all_steps[step].reads());
        }
        needed.reverse();
        let own_number = |step: u32| needed.partition_point(|&other| other < step) as u32;

        let mut controls = Numbering::default();
        let mut rows = Numbering::default();
        let mut clear = Numbering::default();
        let mut steps = Vec::with_capacity(needed.len());
        for &step in &needed {
            let mut step = all_steps[step as usize];
            if let Some(control) = &mut step.control {
                *self.promotions.gates.entry(Wire(*control)).or_default() += 1;
                *control = controls.number(Wire(*control));
            }
            for row in &mut step.rows {
                row.source = match row.source {
                    Source::Clear(index) => Source::Clear(clear.number(index)),
                    Source::Wire(wire) => Source::Wire(rows.number(Wire(wire))),
                    Source::Step(earlier) => Source::Step(own_number(earlier)),
                };
            }
            steps.push(step);
        }
        let clear_row = |&index: &u32| self.network.clear.values[index as usize].clone();
        let result = |at: &Extraction| Extraction {
            step: own_number(at.step),
            ..*at
        };
        let branch = Branch {
            controls: controls.values,
            rows: rows.values,
            clear: clear.values.iter().map(clear_row).collect(),
            steps,
            results: wanted.iter().map(result).collect(),
            kept: Vec::new(),
        };
        self.program.push(Node::Branch(Box::new(branch)));
        self.account
            .record(&self.program, self.program.nodes.len() - 1);
    }
}
