//! The engine that computes in the clear. It is the reference for the others.

use super::{Batch, Engine, Task, Terms};
use crate::cost::Costs;
use crate::program::{Node, Operand, RowArithmetic, RowData};
use crate::sum::Torus;

/// Computes on plain points of the torus.
#[derive(Clone, Copy, Debug)]
pub struct Clear;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClearWire {
    Point(Torus),
    Control(bool),
    Row(Vec<Torus>),
}

const WRONG_KIND: &str = "a wire is of the wrong kind";

impl Clear {
    /// The value of a sum, given how to see its wires as clear ones.
    pub fn point<W>(terms: &Terms<'_, W>, view: fn(&W) -> &ClearWire) -> Result<Torus, String> {
        let mut total = terms.sum.constant();
        for (wire, weight) in terms.iter() {
            let ClearWire::Point(point) = view(wire) else {
                return Err(WRONG_KIND.into());
            };
            total = total.wrapping_add(point.wrapping_mul(weight as u32));
        }
        Ok(total)
    }

    /// The outputs of one task.
    pub fn outputs<W>(
        task: &Task<'_, W>,
        view: fn(&W) -> &ClearWire,
    ) -> Result<Vec<ClearWire>, String> {
        let points = task.sums().map(|terms| Self::point(&terms, view));
        let points = points.collect::<Result<Vec<_>, _>>()?;
        let row_len = task.program.row_len();
        Ok(match task.node {
            Node::Lookup(lookup) => {
                let table = &task.program.tables()[lookup.table as usize];
                vec![ClearWire::Point(table.evaluate(points[0]))]
            }
            Node::Promote(promote) => promote
                .evaluate(points[0])
                .map(ClearWire::Control)
                .collect(),
            Node::Expand(expand) => {
                let bits = expand.evaluate(&points).into_iter();
                bits.map(ClearWire::Control).collect()
            }
            Node::Pack(pack) => {
                let mut row = vec![0; row_len];
                for (index, point) in points.into_iter().enumerate() {
                    row[index * pack.stride] = point;
                }
                vec![ClearWire::Row(row)]
            }
            Node::Branch(branch) => {
                let (mut controls, mut rows) = (Vec::new(), Vec::new());
                for wire in task.operands {
                    match view(wire) {
                        ClearWire::Control(control) => controls.push(control),
                        ClearWire::Row(row) => rows.push(row),
                        ClearWire::Point(_) => return Err(WRONG_KIND.into()),
                    }
                }
                let (points, rows) = branch.run(&mut Polynomials { row_len }, &controls, &rows);
                let points = points.into_iter().map(ClearWire::Point);
                points.chain(rows.into_iter().map(ClearWire::Row)).collect()
            }
        })
    }
}

impl Engine for Clear {
    type Wire = ClearWire;
    type Scratch = ();

    fn scratch(&self) {}

    fn costs(&self) -> Costs {
        Costs::CPU
    }

    fn run(&self, _: &mut (), batch: &Batch<'_, ClearWire>) -> Result<Vec<ClearWire>, String> {
        let mut outputs = Vec::new();
        for task in &batch.tasks {
            outputs.extend(Self::outputs(task, |wire| wire)?);
        }
        Ok(outputs)
    }

    fn sums(&self, sums: &[Terms<'_, ClearWire>]) -> Result<Vec<ClearWire>, String> {
        let value = |terms| Self::point(terms, |wire| wire).map(ClearWire::Point);
        sums.iter().map(value).collect()
    }
}

struct Polynomials {
    row_len: usize,
}

impl Polynomials {
    fn add(&self, operand: &Operand<'_, Vec<Torus>>, output: &mut [Torus]) {
        for place in 0..self.row_len {
            let value = match operand.data {
                RowData::Clear(row) => row.get(place),
                RowData::Encrypted(row) => row[place],
            };
            let moved = place + operand.rotation;
            let wraps = moved / self.row_len % 2 == 1;
            let target = &mut output[moved % self.row_len];
            *target = target.wrapping_add(if wraps { value.wrapping_neg() } else { value });
        }
        output[0] = output[0].wrapping_add(operand.offset);
    }
}

impl RowArithmetic for Polynomials {
    type Row = Vec<Torus>;
    type Control = bool;
    type Sample = Torus;

    fn blank(&mut self) -> Vec<Torus> {
        vec![0; self.row_len]
    }

    fn recycle(&mut self, _: Vec<Torus>) {}

    fn step(
        &mut self,
        control: Option<&bool>,
        rows: [Operand<'_, Vec<Torus>>; 2],
        output: &mut Vec<Torus>,
    ) {
        for (row, is_high) in rows.iter().zip([false, true]) {
            if control.is_none_or(|&is_set| is_set == is_high) {
                self.add(row, output);
            }
        }
    }

    fn extract(&mut self, row: &Vec<Torus>, coefficients: &[usize]) -> Vec<Torus> {
        coefficients.iter().map(|&at| row[at]).collect()
    }
}
