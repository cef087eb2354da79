//! Running a program in the clear.

use std::collections::BTreeMap;

use super::{Branch, Extraction, Node, Program, Source};
use crate::sum::{Sum, Torus, torus};

impl Program {
    /// Every wire's value in the clear. A control is 0 or 1/2, and a row stands as 0.
    ///
    /// The program must be whole: each of its rows comes from a [`Pack`](super::Pack).
    pub fn trace(&self, inputs: &[bool]) -> Vec<Torus> {
        assert_eq!(inputs.len(), self.inputs, "one bit for each input");
        let encode = |&bit: &bool| torus(bit.into(), self.unit_bits);
        let mut wires: Vec<Torus> = inputs.iter().map(encode).collect();
        for node in &self.nodes {
            match node {
                Node::Lookup(lookup) => {
                    let table = &self.tables[lookup.table as usize];
                    wires.push(table.evaluate(lookup.sum.evaluate(&wires)));
                }
                Node::Promote(promote) => {
                    let controls = promote.evaluate(promote.sum.evaluate(&wires));
                    wires.extend(controls.map(|is_set| torus(is_set.into(), 1)));
                }
                Node::Pack(_) => wires.push(0),
                Node::Branch(branch) => {
                    for &result in &branch.results {
                        wires.push(self.follow(branch, result, &wires));
                    }
                }
            }
        }
        wires
    }

    /// One result of a branch, found by following the selected rows back from it.
    fn follow(&self, branch: &Branch, result: Extraction, wires: &[Torus]) -> Torus {
        // The result is `total` plus these multiples of steps' coefficients. Only an addition makes
        // more than one of them.
        let start = (result.step, result.coefficient as usize);
        let mut pending: BTreeMap<(u32, usize), Torus> = BTreeMap::from([(start, 1)]);
        let mut total: Torus = 0;
        while let Some(((step, coefficient), multiple)) = pending.pop_last() {
            let step = &branch.steps[step as usize];
            let rows = match step.control {
                Some(control) => {
                    let is_set = wires[branch.controls[control as usize].index()] != 0;
                    std::slice::from_ref(&step.rows[usize::from(is_set)])
                }
                None => &step.rows,
            };
            for row in rows {
                let (sign, place, constant) = row.locate(coefficient, self.row_len);
                total = total.wrapping_add(constant.wrapping_mul(multiple));
                let multiple = multiple.wrapping_mul(sign as u32);
                let value = match row.source {
                    Source::Clear(clear) => branch.clear[clear as usize].get(place),
                    Source::Wire(wire) => {
                        let sum = self.pack_of(branch.rows[wire as usize]).at(place);
                        sum.map_or(0, |sum| sum.evaluate(wires))
                    }
                    Source::Step(earlier) => {
                        let entry = pending.entry((earlier, place)).or_default();
                        *entry = entry.wrapping_add(multiple);
                        0
                    }
                };
                total = total.wrapping_add(value.wrapping_mul(multiple));
            }
        }
        total
    }

    /// Runs the program in the clear.
    pub fn evaluate(&self, inputs: &[bool]) -> Vec<bool> {
        let wires = self.trace(inputs);
        debug_assert!(
            self.is_exact(&wires),
            "a sum is off its table's slots, or an output is not a bit"
        );
        let is_set = |sum: &Sum| sum.evaluate(&wires) != 0;
        self.outputs.iter().map(is_set).collect()
    }

    /// Whether, on these inputs, every bootstrap's sum lies on one of its slots and every output is a
    /// bit. A sum off its slots would have less margin than the noise account gives it.
    pub fn is_exact_on(&self, inputs: &[bool]) -> bool {
        self.is_exact(&self.trace(inputs))
    }

    fn is_exact(&self, wires: &[Torus]) -> bool {
        let is_on_slot = |node: &Node| {
            self.rotation_of(node)
                .is_none_or(|(sum, bits)| sum.evaluate(wires) << bits == 0)
        };
        let is_bit = |sum: &Sum| sum.evaluate(wires) & !torus(1, self.unit_bits) == 0;
        self.nodes.iter().all(is_on_slot) && self.outputs.iter().all(is_bit)
    }

    /// The checks of a stored program that need no budget: it is whole, and exact on a few trial inputs.
    pub fn is_plausible(&self) -> bool {
        let trial = |period: usize| -> Vec<bool> {
            (0..self.inputs).map(|index| index % period == 1).collect()
        };
        let has_quiet_outputs =
            self.needs_controls() || self.outputs.iter().all(|sum| sum.squared_weight() <= 1);
        self.is_whole()
            && has_quiet_outputs
            && (1..=3).all(|period| self.is_exact_on(&trial(period)))
    }
}
