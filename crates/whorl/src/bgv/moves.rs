//! Operations that move a vector's values to other positions.

use std::collections::BTreeSet;

use whorl_bgv::{Ciphertext as Raw, Evaluator};

use super::ciphertext::Layout;
use super::{Ciphertext, Vector};
use crate::Result;
use crate::error::bail;

/// A dot product takes about as long as this many diagonals of a matrix.
const DIAGONALS_IN_A_DOT: usize = 32;

impl Vector {
    /// Moves the value at i to i + `steps`, wrapping around the vector's length.
    pub fn rotate(&self, steps: i64) -> Self {
        self.then(|x| {
            let len = x.len();
            let steps = steps.rem_euclid(len as i64) as usize;
            self.gather(x, len, |place| Some((place + len - steps) % len))
        })
    }

    /// `len` values, of which that at i is the one at i + `offset`, or zero if there is none.
    fn window(&self, offset: isize, len: usize) -> Self {
        self.then(|x| {
            self.gather(x, len, |place| {
                place
                    .checked_add_signed(offset)
                    .filter(|&from| from < x.len())
            })
        })
    }

    fn gather(
        &self,
        x: &Ciphertext,
        len: usize,
        source: impl Fn(usize) -> Option<usize>,
    ) -> Result<Ciphertext> {
        let slots = x.params().slots();
        let layout = Layout {
            len,
            zero_padded: true,
            ..x.layout
        };
        Ciphertext::computed(&x.context, layout, |index| {
            let source = |slot| {
                Some(index * slots + slot)
                    .filter(|&place| place < len)
                    .and_then(&source)
            };
            let mut used: BTreeSet<usize> = (0..slots)
                .filter_map(|slot| Some(source(slot)? / slots))
                .collect();
            if used.is_empty() {
                used.insert(0);
            }
            let collect = |evaluator: Evaluator, raws: &[&Raw]| {
                let from_part = |(&part, raw): (&usize, &&Raw)| {
                    evaluator.gather(raw, |slot| {
                        source(slot)
                            .filter(|from| from / slots == part)
                            .map(|from| from % slots)
                    })
                };
                let pieces = used.iter().zip(raws).filter_map(from_part);
                let sum = pieces
                    .reduce(|sum, piece| evaluator.weighted_sum(&[(1, &sum), (1, &piece)], 0));
                sum.unwrap_or_else(|| evaluator.weighted_sum(&[(0, raws[0])], 0))
            };
            let parts: Vec<_> = used.iter().map(|&part| &x.parts[part].value).collect();
            self.server
                .compute(&self.options, |work| work.run_on_all(&parts, collect))
        })
    }

    /// The product of a clear matrix with this vector: for each of its rows, one value.
    /// It takes the capacity of three products with a clear vector.
    pub fn transform(&self, rows: &[Vec<u64>]) -> Self {
        self.then(|x| {
            let (len, largest) = (x.len(), x.params().modulus() - 1);
            if rows.is_empty() {
                bail!(Value, "the matrix has no rows");
            }
            for (index, row) in rows.iter().enumerate() {
                if row.len() != len {
                    bail!(
                        Value,
                        "row {index} of the matrix has {} values, and the vector has {len}",
                        row.len()
                    );
                } else if let Some(large) = row.iter().find(|&&value| value > largest) {
                    bail!(
                        Value,
                        "the value {large} in row {index} of the matrix is outside 0..={largest}"
                    );
                }
            }
            match DIAGONALS_IN_A_DOT * rows.len() < len {
                true => self.by_rows(rows).finish(),
                false => self.by_diagonals(rows).finish(),
            }
        })
    }

    fn by_rows(&self, rows: &[Vec<u64>]) -> Self {
        let in_its_place = |(index, row): (usize, &Vec<u64>)| {
            let dot = self.dot(row);
            dot.then(|x| dot.gather(x, rows.len(), |place| (place == index).then_some(place)))
        };
        let terms = rows.iter().enumerate().map(in_its_place);
        terms
            .reduce(|sum, term| sum + term)
            .expect("there is a row")
    }

    /// Baby steps and giant steps: the diagonal j − i = giant − baby meets the vector moved on by `baby`, and the
    /// sum for each `giant` is moved back by that.
    fn by_diagonals(&self, rows: &[Vec<u64>]) -> Self {
        let (height, width) = (rows.len() as isize, rows[0].len() as isize);
        let stride = (height + width).isqrt();
        let span = width + stride - 1;
        let babies: Vec<Self> = (0..stride)
            .map(|baby| self.window(-baby, span as usize))
            .collect();
        let entry = |i: isize, j: isize| {
            rows.get(usize::try_from(i).ok()?)?
                .get(usize::try_from(j).ok()?)
        };
        let of_giant = |giant: isize| {
            let product = |(baby, moved): (isize, &Self)| {
                let diagonal: Vec<u64> = (0..span)
                    .map(|at| *entry(at - giant, at - baby).unwrap_or(&0))
                    .collect();
                diagonal
                    .iter()
                    .any(|&value| value != 0)
                    .then(|| moved * &diagonal)
            };
            let sum = (0..)
                .zip(&babies)
                .filter_map(product)
                .reduce(|sum, term| sum + term)?;
            Some(sum.window(giant, rows.len()))
        };
        let terms = (1 - height..span)
            .step_by(stride as usize)
            .filter_map(of_giant);
        terms
            .reduce(|sum, term| sum + term)
            .unwrap_or_else(|| self.window(width, rows.len()))
    }
}
