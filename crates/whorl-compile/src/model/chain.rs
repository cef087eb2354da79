//! Sums of many terms that controls choose, such as the leaves of trees.
//!
//! One row holds the running totals of all outputs, each at every scale. A term is a network of CMux gates
//! whose leaves are that row plus a public one. So the terms form a chain, and their noise adds as variances
//! do, along the one path that the controls select.
//!
//! A chain with too much noise is cut. The totals of its first part become bits, and those become terms of
//! the next part.

use whorl_program::program::{Builder, Digit, Row, WideSum};

use super::Error;

/// A program of this many gates takes about a minute to run, and some gigabytes to build.
pub const MAX_CMUX: usize = 8_000_000;
/// The heavy tail of a control's noise usually leaves this share of the variance that a Gaussian may have.
const SHARE_AFTER_TAIL: f64 = 0.6;
/// Lanes run on separate threads. Their noises count as correlated, so only a quiet chain has many.
const MAX_LANES: usize = 8;

/// Gives the row for a leaf that adds these values, one to each output.
pub type Leaf<'a> = dyn FnMut(&mut Builder, &[i64]) -> Row + 'a;

/// Something that adds one of its leaves to the outputs.
pub trait Term {
    /// The most variance that its gates add on one path, under the quietest controls that it can have.
    fn variance(&self) -> f64;

    /// The row that its controls choose among the leaves'.
    fn select(&self, builder: &mut Builder, leaf: &mut Leaf) -> Row;
}

/// A term that is a table of some digits, the first one lowest.
pub struct TableTerm {
    digits: Vec<Digit>,
    /// For each value of the digits, an index into `leaves`.
    choices: Vec<u8>,
    leaves: Vec<Vec<i64>>,
    variance: f64,
}

impl TableTerm {
    /// The digits come from circuit bootstraps. There is a choice for each of their values.
    pub fn new(
        builder: &Builder,
        digits: &[Digit],
        choices: Vec<u8>,
        leaves: Vec<Vec<i64>>,
    ) -> Self {
        let quietest = builder
            .budget()
            .controls
            .map(|controls| controls.gadgets[2]);
        let each = quietest.map_or(0.0, |gadget| gadget.cmux_gaussian + gadget.cmux_product);
        let depth = deciding_bits(digits, &choices);
        Self {
            digits: digits.to_vec(),
            choices,
            leaves,
            variance: depth as f64 * each,
        }
    }
}

/// The bits of those digits that ever change the choice. Only they can lie on a path.
fn deciding_bits(digits: &[Digit], choices: &[u8]) -> usize {
    let (mut shift, mut deciding) = (0, 0);
    for digit in digits {
        let mask = ((1 << digit.bits()) - 1) << shift;
        if (0..choices.len()).any(|index| choices[index] != choices[index & !mask]) {
            deciding += digit.bits();
        }
        shift += digit.bits();
    }
    deciding
}

impl Term for TableTerm {
    fn variance(&self) -> f64 {
        self.variance
    }

    fn select(&self, builder: &mut Builder, leaf: &mut Leaf) -> Row {
        let leaves: Vec<Row> = self
            .leaves
            .iter()
            .map(|values| leaf(builder, values))
            .collect();
        let chosen = self
            .choices
            .iter()
            .map(|&choice| leaves[usize::from(choice)]);
        let mut rows: Vec<Row> = chosen.collect();
        // Equal gates are made once, so this tree comes out as a reduced decision diagram.
        for &digit in &self.digits {
            let groups = rows.chunks(1 << digit.bits());
            rows = groups.map(|group| builder.choose(digit, group)).collect();
        }
        rows[0]
    }
}

/// How a sum is made.
#[derive(Clone, Copy)]
pub struct Chain {
    /// The totals are taken modulo 2^bits.
    pub bits: u32,
    /// Of the variance that a chain could probably have, the share to plan for.
    pub share_of_noise: f64,
}

/// The outputs that one row holds: those from `first` on, with the values that they start from.
#[derive(Clone, Copy)]
struct Outputs<'a> {
    first: usize,
    start: &'a [i64],
}

impl Chain {
    /// For each output, its `start` plus the leaf of every term.
    pub fn sum(
        self,
        builder: &mut Builder,
        start: &[i64],
        terms: &[&dyn Term],
    ) -> Result<Vec<WideSum>, Error> {
        let budget = builder.budget();
        let room = budget.allowed_variance(2) - budget.lookup_variance - budget.wire_variance;
        let limit = room * SHARE_AFTER_TAIL * self.share_of_noise;
        let per_row = builder.row_len() / self.bits as usize;
        let mut totals = Vec::with_capacity(start.len());
        for (row, start) in start.chunks(per_row).enumerate() {
            let first = row * per_row;
            totals.extend(self.sum_in_parts(builder, Outputs { first, start }, terms, limit)?);
        }
        Ok(totals)
    }

    fn sum_in_parts(
        self,
        builder: &mut Builder,
        outputs: Outputs,
        mut terms: &[&dyn Term],
        limit: f64,
    ) -> Result<Vec<WideSum>, Error> {
        let zeros = vec![0; outputs.start.len()];
        let mut start = outputs.start;
        let mut carried: Vec<TableTerm> = Vec::new();
        loop {
            let mut part: Vec<&dyn Term> = carried.iter().map(|term| term as _).collect();
            let mut variance: f64 = carried.iter().map(Term::variance).sum();
            // Each part takes one new term at least, so that the cutting ends.
            while let Some((&term, rest)) = terms.split_first()
                && (part.len() == carried.len() || variance + term.variance() <= limit)
            {
                variance += term.variance();
                part.push(term);
                terms = rest;
            }
            let lanes = ((limit / variance) as usize).clamp(1, MAX_LANES);
            let row = self.add_up(builder, Outputs { start, ..outputs }, &part, lanes);
            let totals = builder.extract_wide(row, start.len(), self.bits)?;
            if terms.is_empty() {
                return Ok(totals);
            }
            carried = carry(builder, outputs.first, &totals)?;
            start = &zeros;
        }
    }

    fn add_up(
        self,
        builder: &mut Builder,
        outputs: Outputs,
        terms: &[&dyn Term],
        lanes: usize,
    ) -> Row {
        let mut total = builder.wide_row(outputs.start, self.bits);
        for lane in terms.chunks(terms.len().div_ceil(lanes).max(1)) {
            let mut running: Option<Row> = None;
            for term in lane {
                let mut leaf = |builder: &mut Builder, values: &[i64]| {
                    let values = &values[outputs.first..][..outputs.start.len()];
                    match running {
                        Some(row) if values.iter().all(|&value| value == 0) => row,
                        Some(row) => {
                            let added = builder.wide_row(values, self.bits);
                            builder.add_rows(row, added)
                        }
                        None => builder.wide_row(values, self.bits),
                    }
                };
                running = Some(term.select(builder, &mut leaf));
            }
            total = builder.add_rows(total, running.expect("a lane has a term"));
        }
        total
    }
}

/// Terms that add up to these totals, which are those of the outputs from `first` on.
fn carry(builder: &mut Builder, first: usize, totals: &[WideSum]) -> Result<Vec<TableTerm>, Error> {
    let mut terms = Vec::new();
    for (output, total) in totals.iter().enumerate() {
        let bits = builder.exact_bits(total)?;
        for (place, digit) in builder.digits(&bits)?.into_iter().enumerate() {
            let choices: Vec<u8> = (0..1 << digit.bits()).collect();
            let mut leaves = vec![vec![0; first + totals.len()]; choices.len()];
            for (value, leaf) in (0i64..).zip(&mut leaves) {
                leaf[first + output] = value << (2 * place);
            }
            terms.push(TableTerm::new(builder, &[digit], choices, leaves));
        }
    }
    Ok(terms)
}
