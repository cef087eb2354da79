//! Savings that show only once the noise of every sum is known.

use super::plan::Plan;
use whorl_program::sum::{Sum, Wire};

/// A wire with more readers than this stays as it is, which keeps the work linear.
const MAX_READERS: usize = 96;

pub fn polish(plan: &mut Plan) {
    let mut pinned = vec![false; plan.steps.len()];
    plan.outputs
        .iter()
        .flat_map(Sum::terms)
        .for_each(|&(wire, _)| pinned[wire.0 as usize] = true);
    for wire in (0..pinned.len()).rev().filter(|&wire| !pinned[wire]) {
        if plan.readers[wire]
            .iter()
            .all(|&reader| plan.steps[reader as usize].is_none())
        {
            plan.steps[wire] = None;
        }
    }
    (0..pinned.len())
        .filter(|&wire| !pinned[wire])
        .for_each(|wire| plan.drop_refresh(wire));
    (0..pinned.len()).for_each(|wire| plan.absorb_gate(wire));
}

impl Plan<'_> {
    /// The sums of `wire`'s readers, bar `except`, with `value` in its place; `None` unless all come
    /// after `except` and still fit.
    fn rewritten(&self, wire: usize, value: &Sum, except: usize) -> Option<Vec<(usize, Sum)>> {
        if self.readers[wire].len() > MAX_READERS {
            return None;
        }
        let change = value - &Wire(wire as u32).into();
        let mut sums = Vec::new();
        for reader in self.readers[wire]
            .iter()
            .map(|&reader| reader as usize)
            .filter(|&reader| reader != except)
        {
            let Some(step) = &self.steps[reader] else {
                continue;
            };
            let weight = step.sum.weight_of(Wire(wire as u32));
            if weight != 0 {
                let sum = self.combine([(&step.sum, 1), (&change, weight)]);
                if reader < except || !self.fits(&sum, self.shapes[step.shape].bits) {
                    return None;
                }
                sums.push((reader, sum));
            }
        }
        Some(sums)
    }

    fn set_sum(&mut self, wire: usize, sum: Sum) {
        let Some(step) = &mut self.steps[wire] else {
            return;
        };
        for &(operand, _) in sum
            .terms()
            .iter()
            .filter(|&&(operand, _)| step.sum.weight_of(operand) == 0)
        {
            self.readers[operand.0 as usize].push(wire as u32);
        }
        step.sum = sum;
    }

    fn is_live(&self, wire: Wire) -> bool {
        (wire.0 as usize) < self.inputs || self.steps[wire.0 as usize].is_some()
    }

    /// Drops a refresh whose readers can take the noise after all, as later refreshes may allow.
    fn drop_refresh(&mut self, wire: usize) {
        let Some(step) = &self.steps[wire] else {
            return;
        };
        let equal = self
            .repeated(wire)
            .filter(|_| self.unit_bits[wire] == 1)
            .or(step.equal.as_ref());
        let equal = equal.filter(|equal| equal.terms().iter().all(|&(wire, _)| self.is_live(wire)));
        if let Some(sums) = equal.and_then(|equal| self.rewritten(wire, equal, wire)) {
            sums.into_iter()
                .for_each(|(reader, sum)| self.set_sum(reader, sum));
            self.steps[wire] = None;
        }
    }

    /// Merges a gate into a lookup of its XOR with other bits. Half a turn complements the gate's
    /// table, so the other bits can join its sum; its later readers undo that XOR for free.
    fn absorb_gate(&mut self, wire: usize) {
        let Some(sum) = self.repeated(wire) else {
            return;
        };
        let is_candidate = |operand: usize| {
            self.unit_bits[operand] == 1
                && self.steps[operand]
                    .as_ref()
                    .is_some_and(|gate| self.shapes[gate.shape].mirror == 1)
                && self.readers[operand].len() <= MAX_READERS
                && self.readers[operand]
                    .iter()
                    .all(|&reader| reader as usize >= wire || self.steps[reader as usize].is_none())
        };
        let candidates: Vec<usize> = sum
            .terms()
            .iter()
            .rev()
            .map(|&(operand, _)| operand.0 as usize)
            .filter(|&operand| is_candidate(operand))
            .collect();
        // Nothing earlier reads a candidate, so none of them can be cancelled.
        if candidates.is_empty() || candidates.len() as u64 > self.allowed(2) {
            return;
        }
        let sum = self.quietened(sum, wire, self.allowed(2).saturating_sub(2));
        for operand in candidates.into_iter().take(4) {
            let Some(gate) = &self.steps[operand] else {
                continue;
            };
            let rest = self.combine([(&sum, 1), (&self.halves(operand), 1)]);
            let (merged, shape) = (self.combine([(&gate.sum, 1), (&rest, 1)]), gate.shape);
            if rest.weight_of(Wire(operand as u32)) != 0
                || !self.fits(&merged, self.shapes[shape].bits)
            {
                continue;
            }
            let undone = self.combine([(&self.halves(wire), 1), (&rest, 1)]);
            let Some(sums) = self.rewritten(operand, &undone, wire) else {
                continue;
            };
            sums.into_iter()
                .chain([(wire, merged)])
                .for_each(|(reader, sum)| self.set_sum(reader, sum));
            self.steps[operand] = None;
            self.steps[wire]
                .iter_mut()
                .for_each(|step| step.shape = shape);
            return;
        }
    }
}
