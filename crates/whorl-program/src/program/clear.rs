//! Running a program in the clear.

use std::collections::BTreeMap;

use super::{Branch, Extraction, Node, Program, Row, Source};
use crate::sum::{Sum, Torus, torus};

impl Program {
    /// Every wire's value in the clear. A control is 0 or 1/2, and a row stands as 0.
    ///
    /// The program must be whole: each of its rows comes from a [`Pack`](super::Pack).
    pub fn trace(&self, inputs: &[bool]) -> Vec<Torus> {
        let encode = |&bit: &bool| torus(bit.into(), self.unit_bits);
        self.trace_points(inputs.iter().map(encode).collect())
    }

    /// Adds every other wire's value to the inputs'.
    fn trace_points(&self, mut wires: Vec<Torus>) -> Vec<Torus> {
        assert_eq!(wires.len(), self.inputs, "one value for each input");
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
                Node::Expand(expand) => {
                    let points: Vec<Torus> =
                        expand.sums.iter().map(|sum| sum.evaluate(&wires)).collect();
                    let controls = expand.evaluate(&points).into_iter();
                    wires.extend(controls.map(|is_set| torus(is_set.into(), 1)));
                }
                Node::Pack(_) => wires.push(0),
                Node::Branch(branch) => {
                    for results in branch.results.chunk_by(|a, b| a.step == b.step) {
                        wires.extend(self.follow(branch, results, &wires));
                    }
                }
            }
        }
        wires
    }

    /// The results of a branch that come from one step, found by following the selected rows back from it.
    fn follow(&self, branch: &Branch, results: &[Extraction], wires: &[Torus]) -> Vec<Torus> {
        // The step's row is what `totals` has so far, plus these multiples of earlier steps' rows, each
        // rotated. Only an addition makes more than one of them.
        let mut pending: BTreeMap<(u32, u32), Torus> = BTreeMap::from([((results[0].step, 0), 1)]);
        let mut totals: Vec<Torus> = vec![0; results.len()];
        let full_turn = 2 * self.row_len as u32;
        while let Some(((step, rotation), multiple)) = pending.pop_last() {
            // Adds the multiple of X^rotation times the polynomial with these coefficients.
            let mut add = |source, rotation, coefficient: &dyn Fn(usize) -> Torus| {
                let moved = Row {
                    rotation,
                    ..Row::from(source)
                };
                for (total, result) in totals.iter_mut().zip(results) {
                    let (sign, place, _) = moved.locate(result.coefficient as usize, self.row_len);
                    let value = coefficient(place).wrapping_mul(sign as u32);
                    *total = total.wrapping_add(value.wrapping_mul(multiple));
                }
            };
            let step = &branch.steps[step as usize];
            let rows = match step.control {
                Some(control) => {
                    let is_set = wires[branch.controls[control as usize].index()] != 0;
                    std::slice::from_ref(&step.rows[usize::from(is_set)])
                }
                None => &step.rows,
            };
            for row in rows {
                if row.offset != 0 {
                    let constant = |place| if place == 0 { row.offset } else { 0 };
                    add(row.source, rotation, &constant);
                }
                let rotation = (rotation + row.rotation) % full_turn;
                match row.source {
                    Source::Clear(clear) => {
                        let clear = &branch.clear[clear as usize];
                        add(row.source, rotation, &|place| clear.get(place));
                    }
                    Source::Wire(wire) => {
                        let pack = self.pack_of(branch.rows[wire as usize]);
                        let packed = |place| pack.at(place).map_or(0, |sum| sum.evaluate(wires));
                        add(row.source, rotation, &packed);
                    }
                    Source::Step(earlier) => {
                        let entry = pending.entry((earlier, rotation)).or_default();
                        *entry = entry.wrapping_add(multiple);
                    }
                }
            }
        }
        totals
    }

    /// Runs the program in the clear on each input's point, and gives each output's; `None` where it is not
    /// [exact](Self::is_exact_on).
    pub fn evaluate_points(&self, inputs: &[Torus]) -> Option<Vec<Torus>> {
        let wires = self.trace_points(inputs.to_vec());
        let outputs = self.outputs.iter().map(|sum| sum.evaluate(&wires));
        self.is_exact(&wires).then(|| outputs.collect())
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

    /// Whether, on these inputs, every bootstrap's sum has the whole margin that the noise account gives
    /// it, and every output that should be a bit is one.
    pub fn is_exact_on(&self, inputs: &[bool]) -> bool {
        self.is_exact(&self.trace(inputs))
    }

    fn is_exact(&self, wires: &[Torus]) -> bool {
        let has_margin = |node: &Node| match node {
            Node::Lookup(lookup) => {
                self.tables[lookup.table as usize].is_sure_at(lookup.sum.evaluate(wires))
            }
            Node::Promote(promote) => promote.sum.evaluate(wires) << promote.bits() == 0,
            Node::Expand(_) | Node::Pack(_) | Node::Branch(_) => true,
        };
        let is_bit = |sum: &Sum| sum.evaluate(wires) & !torus(1, self.unit_bits) == 0;
        self.nodes.iter().all(has_margin)
            && (self.has_wide_outputs || self.outputs.iter().all(is_bit))
    }

    /// The checks of a stored program that need no budget: it is whole, and exact on a few trial inputs.
    pub fn is_plausible(&self) -> bool {
        let trial = |period: usize| -> Vec<bool> {
            (0..self.inputs).map(|index| index % period == 1).collect()
        };
        // Of the trials, only the one of zeros is sure to be a value in every encoding.
        let trials = if self.is_on_bits() { 3 } else { 1 };
        let has_quiet_outputs = self.needs_controls()
            || self.has_wide_outputs
            || self.outputs.iter().all(|sum| sum.squared_weight() <= 1);
        self.is_whole()
            && has_quiet_outputs
            && (1..=trials).all(|period| self.is_exact_on(&trial(period)))
    }
}
