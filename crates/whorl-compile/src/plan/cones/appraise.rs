//! Weighs cuts as tables.

use rustc_hash::FxHashMap;

use super::MIN_SAVING_RATIO;
use super::closure::{Closures, Cone, ConeGates};
use super::edges::{Derivatives, LeafClass};
use crate::logic::{Logic, Node};
use whorl_program::budget::Budget;

/// The most outputs of a cone whose leaves are tried as a smaller cone, or for their classes.
const MAX_OUTPUTS_TRIED: usize = 24;

/// A program holds four bytes for each bit of a table, so this is 8 MB.
const MAX_TABLE_BITS: usize = 1 << 21;

/// A cone that would be quicker as a table.
pub struct TableCandidate {
    /// Without the gates that would stay gates.
    pub cone: Cone,
    /// What its table would take, in g.
    pub cost: f64,
    /// What its gates take.
    pub lookups: f64,
}

impl TableCandidate {
    pub fn ratio(&self) -> f64 {
        self.lookups / self.cost
    }
}

pub struct Appraiser<'a> {
    logic: &'a Logic,
    lookups_by_node: &'a [u8],
    budget: &'a Budget,
    closures: Closures<'a>,
    /// For each set of leaves so far, the best candidate among them, if any pays.
    known: FxHashMap<Vec<u32>, Option<usize>>,
    pub candidates: Vec<TableCandidate>,
}

impl<'a> Appraiser<'a> {
    pub fn new(
        logic: &'a Logic,
        fanouts: &'a [u32],
        lookups_by_node: &'a [u8],
        budget: &'a Budget,
    ) -> Self {
        Self {
            logic,
            lookups_by_node,
            budget,
            closures: Closures::new(logic, fanouts),
            known: FxHashMap::default(),
            candidates: Vec::new(),
        }
    }

    /// Adds the candidates that pay on these leaves or some of them, and gives the best.
    pub fn appraise(&mut self, leaves: Vec<u32>) -> Option<usize> {
        if let Some(&best) = self.known.get(&leaves) {
            return best;
        }
        let cone = self.closures.cone_of(leaves.clone());
        // Blurring seldom more than doubles the leaves, and then each index bit is an XOR.
        let halved = leaves.len().div_ceil(2);
        let least_cost = self
            .cost(halved, halved, 1)
            .min(self.cost(leaves.len(), 0, 1));
        if self.lookups_in(&cone.gates) <= MIN_SAVING_RATIO * least_cost {
            return None;
        }
        let gates = ConeGates::new(self.logic, &cone);
        let supports = gates.supports();
        let inner = self.densest_part(&cone, &gates, &supports);
        let inner = inner.and_then(|leaves| self.appraise(leaves));
        let whole = self.candidate(&cone, &gates, &supports).map(|candidate| {
            self.candidates.push(candidate);
            self.candidates.len() - 1
        });
        let best = self.best_of(inner.into_iter().chain(whole));
        self.known.insert(leaves, best);
        best
    }

    pub fn best_of(&self, candidates: impl Iterator<Item = usize>) -> Option<usize> {
        let ratio = |&index: &usize| self.candidates[index].ratio();
        candidates.max_by(|a, b| ratio(a).total_cmp(&ratio(b)))
    }

    fn cost(&self, index_bits: usize, at_half: usize, outputs: usize) -> f64 {
        if outputs << index_bits > MAX_TABLE_BITS {
            return f64::INFINITY;
        }
        let cost = self.budget.table_cost(index_bits, at_half, outputs);
        cost.unwrap_or(f64::INFINITY)
    }

    fn lookups_in(&self, gates: &[u32]) -> f64 {
        let each = gates
            .iter()
            .map(|&gate| self.lookups_by_node[gate as usize]);
        each.map(f64::from).sum()
    }

    /// The leaves of one of the cone's outputs, if they have more lookups for each than the whole has. A
    /// root that joins an S-box to something else is never cut at just the S-box's inputs.
    fn densest_part(&self, cone: &Cone, gates: &ConeGates, supports: &[u32]) -> Option<Vec<u32>> {
        let support_of = |gate: u32| supports[gates.place(gate as usize)];
        let mut parts: Vec<u32> = cone.outputs.iter().map(|&gate| support_of(gate)).collect();
        // The outputs of an S-box that only the joining gates read are not outputs of the cone.
        for &gate in cone.outputs.iter().rev().take(MAX_OUTPUTS_TRIED) {
            let operands = self.logic.operands(gate as usize);
            parts.extend(operands.map(|operand| support_of(operand.node() as u32)));
        }
        parts.sort_unstable_by_key(|&part| std::cmp::Reverse((part.count_ones(), part)));
        parts.dedup();
        parts.truncate(MAX_OUTPUTS_TRIED);

        let mut best = None;
        let mut best_density = self.lookups_in(&cone.gates) / cone.leaves.len() as f64;
        let gate_supports = &supports[cone.leaves.len()..];
        for part in parts {
            let mut lookups = 0.0;
            for (&gate, &support) in cone.gates.iter().zip(gate_supports) {
                if support & !part == 0 {
                    lookups += f64::from(self.lookups_by_node[gate as usize]);
                }
            }
            let density = lookups / f64::from(part.count_ones());
            if density > best_density {
                best_density = density;
                best = Some(part);
            }
        }
        let part = best?;
        let places = (0..cone.leaves.len()).filter(|place| part >> place & 1 == 1);
        Some(places.map(|place| cone.leaves[place]).collect())
    }

    /// The cone as a table of its leaves or, if that saves more, of the XORs that one output reads.
    fn candidate(
        &self,
        cone: &Cone,
        gates: &ConeGates,
        supports: &[u32],
    ) -> Option<TableCandidate> {
        let each_leaf: Vec<LeafClass> = (0..cone.leaves.len()).map(|leaf| vec![leaf]).collect();
        let mut best = self.with_index(cone, gates, &each_leaf, |_| true);

        let derivatives = Derivatives::new(gates);
        let width = |place: usize| supports[place].count_ones();
        let outputs = || cone.outputs.iter().map(|&gate| gates.place(gate as usize));
        let widest = outputs().map(width).max()?;
        let widest_outputs = outputs().filter(|&place| width(place) == widest);
        let classes = (widest_outputs.take(MAX_OUTPUTS_TRIED))
            .map(|place| derivatives.classes(place))
            .min_by_key(Vec::len)?;
        if classes.len() < each_leaf.len() {
            // An output that tells a class's leaves apart would need the whole index again.
            let fits = |place| derivatives.respects(&classes, place);
            let merged = self.with_index(cone, gates, &classes, fits);
            if merged.lookups - merged.cost > best.lookups - best.cost {
                best = merged;
            }
        }
        (best.ratio() > MIN_SAVING_RATIO).then_some(best)
    }

    /// The table with one index bit for each class, that gives the outputs whose places `fit`.
    fn with_index(
        &self,
        cone: &Cone,
        gates: &ConeGates,
        classes: &[LeafClass],
        fits: impl Fn(usize) -> bool,
    ) -> TableCandidate {
        // The table is read after its last leaf, which might depend on an earlier output.
        let cone = self.without_misfits(cone, gates, |gate| {
            Some(&gate) > cone.leaves.last() && fits(gates.place(gate as usize))
        });
        let is_xor = |class: &&LeafClass| {
            let first = self.logic.nodes()[cone.leaves[class[0]] as usize];
            class.len() > 1 || matches!(first, Node::Xor(..))
        };
        let at_half = classes.iter().filter(is_xor).count();
        TableCandidate {
            cost: self.cost(classes.len(), at_half, cone.outputs.len()),
            lookups: self.lookups_in(&cone.gates),
            cone,
        }
    }

    /// The cone without the gates that are needed outside but do not `fit` its table. They stay gates, and
    /// so need their own operands.
    fn without_misfits(&self, cone: &Cone, gates: &ConeGates, fits: impl Fn(u32) -> bool) -> Cone {
        let mut is_needed = vec![false; gates.nodes()];
        for &output in &cone.outputs {
            is_needed[gates.place(output as usize)] = true;
        }
        let mut kept = Vec::new();
        let mut outputs = Vec::new();
        for &gate in cone.gates.iter().rev() {
            if !is_needed[gates.place(gate as usize)] {
                kept.push(gate);
            } else if fits(gate) {
                kept.push(gate);
                outputs.push(gate);
            } else {
                for operand in self.logic.operands(gate as usize) {
                    is_needed[gates.place(operand.node())] = true;
                }
            }
        }
        kept.reverse();
        Cone {
            leaves: cone.leaves.clone(),
            gates: kept,
            outputs,
        }
    }
}
