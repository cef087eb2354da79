//! What both lowerings work out first: the bits wanted of each node, and which sums merge into one.

use std::collections::BTreeMap;

use num_bigint::BigInt;

use super::graph::{Graph, Id, Op};
use super::range::exact_log2;

/// `constant + Σ coefficient·node + Σ coefficient·a·b`, congruent to a node modulo 2^width.
#[derive(Default)]
pub struct Linear {
    pub constant: BigInt,
    pub multiples: BTreeMap<Id, BigInt>,
    /// Each coefficient is plus or minus a power of two.
    pub products: Vec<(Id, Id, BigInt)>,
}

pub struct Plan<'a> {
    pub graph: &'a Graph,
    /// The low bits to compute; 0 for a node that no output needs.
    widths: Vec<u32>,
    /// Whether a node is only a part of its one user's sum.
    merged: Vec<bool>,
}

impl<'a> Plan<'a> {
    /// A node is computed to at most `spare_bits` more than its range needs.
    pub fn new(graph: &'a Graph, outputs: &[(Id, u32)], spare_bits: u32) -> Self {
        let mut wanted = vec![0; graph.len()];
        let mut uses = vec![0u32; graph.len()];
        let mut merging_into = vec![None; graph.len()];
        for &(id, width) in outputs {
            wanted[id] = width.max(wanted[id]);
            uses[id] += 1;
        }
        let mut plan = Self {
            graph,
            widths: vec![0; graph.len()],
            merged: vec![false; graph.len()],
        };
        for id in (0..graph.len()).rev() {
            if wanted[id] == 0 {
                continue;
            }
            let op = graph.op(id);
            let into = merging_into[id].filter(|&width| {
                uses[id] == 1
                    && match *op {
                        Op::Add(..) | Op::Subtract(..) | Op::Multiply(..) => true,
                        Op::Wrap { width: kept, .. } => kept >= width,
                        _ => false,
                    }
            });
            plan.merged[id] = into.is_some();
            plan.widths[id] = into.unwrap_or(wanted[id].min(graph.range(id).width() + spare_bits));
            let takes_sums = match *op {
                Op::Add(..) | Op::Subtract(..) => true,
                Op::Multiply(_, factor) => {
                    graph.constant_value(factor).and_then(exact_log2).is_some()
                }
                Op::Wrap { .. } => into.is_some(),
                _ => false,
            };
            for (operand, bits) in op.operands(wanted[id]) {
                wanted[operand] = bits.max(wanted[operand]);
                uses[operand] += 1;
                merging_into[operand] = takes_sums.then_some(plan.widths[id]);
            }
        }
        plan
    }

    /// The nodes to compute, in order, each with its number of low bits.
    pub fn steps(&self) -> impl Iterator<Item = (Id, usize)> {
        (0..self.graph.len())
            .filter(|&id| self.widths[id] > 0 && !self.merged[id])
            .map(|id| (id, self.width(id)))
    }

    pub fn width(&self, id: Id) -> usize {
        self.widths[id] as usize
    }

    /// The terms of an addition, subtraction or multiplication and of all that merged into it.
    pub fn linear(&self, root: Id) -> Linear {
        let mut linear = Linear::default();
        let mut pending = vec![(root, BigInt::from(1))];
        while let Some((id, coefficient)) = pending.pop() {
            match *self.graph.op(id) {
                Op::Constant(ref value) => linear.constant += value * coefficient,
                _ if id != root && !self.merged[id] => {
                    *linear.multiples.entry(id).or_default() += coefficient
                }
                Op::Add(a, b) => pending.extend([(a, coefficient.clone()), (b, coefficient)]),
                Op::Subtract(a, b) => pending.extend([(b, -&coefficient), (a, coefficient)]),
                Op::Wrap { value, .. } => pending.push((value, coefficient)),
                Op::Multiply(a, b) => match self.graph.constant_value(b) {
                    Some(factor) => pending.push((a, coefficient * factor)),
                    None => linear.products.push((a, b, coefficient)),
                },
                _ => unreachable!("only sums and products are linear"),
            }
        }
        linear
    }
}
