//! Enumerates each node's cuts, merges nodes that they show to be equal, and matches them to gates.

use rustc_hash::FxHashMap;

use super::choices::{Choices, Column, Item, NONE};
use super::cuts::{Cut, MAX_LEAVES, normalised};
use crate::logic::{Logic, Node, Signal};

/// One node's function over one cut.
#[derive(Clone, Copy)]
pub struct Match {
    pub node: u32,
    pub cut: Cut,
    pub gate: Item,
    /// Its leaves never take the values `leaves & 1` and `leaves >> 1` together.
    pub never: Option<u8>,
    /// The matches with the same three leaves or fewer form a ring.
    next: u32,
}

pub struct Finder {
    pub choices: Choices,
    /// How many cuts of each size a node keeps.
    quotas: &'static [usize],
    cuts: Vec<Vec<Cut>>,
    /// A rough cost of each node to one of its readers, by which cuts are ranked.
    flows: Vec<f32>,
    /// Whether each node is an XOR of others, and so has its form at 1/2 for free.
    pub is_xor: Vec<bool>,
    pub matches: Vec<Match>,
    groups: FxHashMap<[u32; 3], u32>,
}

impl Finder {
    /// Fills in the gates, columns and recipes of empty `choices`.
    pub fn complete(choices: Choices, logic: &Logic, outputs: &[Signal]) -> Choices {
        let (count, finest) = (
            logic.nodes().len(),
            choices.level_bits[choices.fresh_level()],
        );
        let mut finder = Finder {
            choices,
            quotas: match finest {
                2 => &[0, 0, 4, 8],
                3 => &[0, 0, 4, 8, 5],
                _ => &[0, 0, 4, 6, 6, 3, 3],
            },
            cuts: vec![Vec::new(); count],
            flows: vec![0.0; count],
            is_xor: vec![false; count],
            matches: Vec::new(),
            groups: FxHashMap::default(),
        };
        finder.enumerate(logic, outputs);
        finder.find_columns();
        (finder.groups, finder.cuts) = Default::default();
        finder.write_recipes();
        finder.choices
    }

    fn enumerate(&mut self, logic: &Logic, outputs: &[Signal]) {
        let used = logic.nodes_in_use(outputs);
        let nodes = || {
            logic
                .nodes()
                .iter()
                .enumerate()
                .filter(|&(index, _)| used[index])
        };
        outputs
            .iter()
            .for_each(|signal| self.choices.fanouts[signal.node()] += 1);
        for (_, node) in nodes() {
            if let Node::And(a, b) | Node::Xor(a, b) = node {
                [a, b]
                    .iter()
                    .for_each(|operand| self.choices.fanouts[operand.node()] += 1);
            }
        }
        let mut unread = self.choices.fanouts.clone();
        for (index, node) in nodes() {
            match *node {
                Node::False => {}
                Node::Wide { .. } => unreachable!("the mapper is given gates alone"),
                Node::Input(input) => self.choices.inputs.push((index, input)),
                Node::And(a, b) | Node::Xor(a, b) => {
                    let operands = [a, b].map(|operand| self.choices.representative(operand));
                    if let Some(equal) = self.visit(index, operands, matches!(node, Node::Xor(..)))
                    {
                        self.choices.representatives[index] = equal;
                        self.choices.fanouts[equal.node()] +=
                            std::mem::take(&mut self.choices.fanouts[index]);
                        unread[equal.node()] += unread[index];
                    }
                    for operand in operands.map(Signal::node) {
                        unread[operand] -= 1;
                        if unread[operand] == 0 {
                            self.cuts[operand] = Vec::new();
                        }
                    }
                }
            }
        }
        self.choices.outputs = outputs
            .iter()
            .map(|&signal| self.choices.representative(signal))
            .collect();
    }

    /// Records a node's cuts and their gates, or returns an earlier signal that equals it.
    fn visit(&mut self, node: usize, operands: [Signal; 2], is_xor: bool) -> Option<Signal> {
        let (mut cuts, never) = self.merged_cuts(operands, is_xor);
        let equal = cuts.iter().find_map(|cut| self.equal_signal(cut));
        let flow = |cut: &Cut| {
            cut.leaves()
                .iter()
                .map(|&leaf| self.flows[leaf as usize])
                .sum::<f32>()
        };
        cuts.sort_by(|a, b| {
            a.size
                .cmp(&b.size)
                .then_with(|| flow(a).total_cmp(&flow(b)))
        });
        let mut kept: Vec<Cut> = Vec::with_capacity(cuts.len().min(24));
        let mut counts = [0; MAX_LEAVES + 1];
        for cut in cuts {
            let size = usize::from(cut.size);
            if counts[size] < self.quotas[size] && !kept.iter().any(|smaller| cut.contains(smaller))
            {
                counts[size] += 1;
                kept.push(cut);
            }
        }
        if let Some(equal) = equal {
            // The earlier node may have lost its cuts with its last reader.
            if self.cuts[equal.node()].is_empty() {
                kept.retain(|cut| {
                    cut.size > 1
                        && cut
                            .leaves()
                            .iter()
                            .all(|&leaf| (leaf as usize) < equal.node())
                });
                kept.iter_mut()
                    .for_each(|cut| cut.truth ^= u64::from(equal.is_inverted()).wrapping_neg());
                self.cuts[equal.node()] = kept;
            }
            return Some(equal);
        }
        let cheapest = kept.iter().map(flow).fold(f32::INFINITY, f32::min);
        self.flows[node] = ((1.0 + cheapest) / self.choices.fanouts[node] as f32).min(4.0);
        let on_operands = |cut: &Cut| {
            cut.size == 2
                && operands
                    .iter()
                    .all(|operand| cut.leaves().contains(&(operand.node() as u32)))
        };
        kept.iter()
            .for_each(|cut| self.record(node, *cut, never.filter(|_| on_operands(cut))));
        self.cuts[node] = kept;
        None
    }

    /// The node's cuts, and any pair of values that its operands never take. Such a pair makes the
    /// node their sum or difference, as the OR that ends a multiplexer is.
    fn merged_cuts(&self, operands: [Signal; 2], is_xor: bool) -> (Vec<Cut>, Option<u8>) {
        let [a, b] = if operands[0] < operands[1] {
            operands
        } else {
            [operands[1], operands[0]]
        };
        let own = [a, b].map(|operand| {
            if operand.node() == 0 {
                Cut::default()
            } else {
                Cut::of_node(operand.node())
            }
        });
        let flip = |invert: bool| u64::from(invert).wrapping_neg();
        let apply = |left: u64, right: u64| {
            let (left, right) = (left ^ flip(a.is_inverted()), right ^ flip(b.is_inverted()));
            if is_xor { left ^ right } else { left & right }
        };
        let (mut cuts, mut never) = (Vec::with_capacity(16), None);
        for left in std::iter::once(&own[0]).chain(&self.cuts[a.node()]) {
            for right in std::iter::once(&own[1]).chain(&self.cuts[b.node()]) {
                let Some((union, left, right)) = left.union(right, self.quotas.len() - 1) else {
                    continue;
                };
                cuts.push(union.computing(apply(left, right)));
                never = never.or((0..4u8).find(|pair| {
                    (left ^ flip(pair & 1 == 0)) & (right ^ flip(pair & 2 == 0)) == 0
                }));
            }
        }
        // An AND changed at that pair is an XOR, one of its operands or a constant.
        if let Some(never) = never.filter(|_| !is_xor && cuts[0].size == 2) {
            cuts[0] = cuts[0].computing(cuts[0].truth ^ 0x1111_1111_1111_1111 << never);
        }
        (cuts, never)
    }

    /// The matches on the same leaves as `member`, itself first.
    pub fn group(&self, member: u32) -> impl Iterator<Item = &Match> {
        let first = self.matches.get(member as usize);
        let next = move |at: &&Match| (at.next != member).then(|| &self.matches[at.next as usize]);
        std::iter::successors(first, next).take(24)
    }

    fn equal_signal(&self, cut: &Cut) -> Option<Signal> {
        let (truth, inverted) = normalised(cut.truth);
        match cut.size {
            0 | 1 => Some(Signal::new(cut.nodes[0] as usize, inverted)),
            2 | 3 => {
                let member = *self.groups.get(&cut.nodes[..3])?;
                let equal = self
                    .group(member)
                    .find(|other| normalised(other.cut.truth).0 == truth)?;
                Some(Signal::new(
                    equal.node as usize,
                    equal.cut.truth != cut.truth,
                ))
            }
            _ => None,
        }
    }

    fn record(&mut self, node: usize, cut: Cut, never: Option<u8>) {
        let choices = &mut self.choices;
        let mut gate = NONE;
        if let Some(index) = choices.shapes.find(normalised(cut.truth).0, cut.size) {
            let shape = &choices.shapes[index];
            let levels = || {
                shape
                    .weights
                    .iter()
                    .map(|&weight| choices.level_for(weight, shape.bits))
            };
            self.is_xor[node] |= shape.bits == 1;
            // XORs can be long sums. Where noise is scarce they join a gate later, if they fit.
            let halves = || {
                cut.leaves()
                    .iter()
                    .zip(levels())
                    .filter(|&(_, level)| level == 0)
            };
            if shape.bits == 1
                || shape.load < 0.05
                || halves().all(|(&leaf, _)| !self.is_xor[leaf as usize])
            {
                // A tie goes to the plain gate, which others can borrow, and then to the one that can absorb it.
                let cost = match (shape.bits, halves().count()) {
                    (1, _) => 1.05,
                    (_, 0) => 1.0,
                    _ => 1.12,
                } + 0.02 * shape.load;
                let mut operands = [0; MAX_LEAVES];
                for ((operand, &leaf), level) in operands.iter_mut().zip(cut.leaves()).zip(levels())
                {
                    *operand = choices.form(leaf as usize, level);
                }
                gate = choices.add_gate(index, &operands[..cut.size.into()], cost);
            }
        }
        if gate == NONE && cut.size > 3 {
            return;
        }
        let index = self.matches.len() as u32;
        self.matches.push(Match {
            node: node as u32,
            cut,
            gate,
            never,
            next: index,
        });
        if cut.size <= 3 {
            let member = *self
                .groups
                .entry([cut.nodes[0], cut.nodes[1], cut.nodes[2]])
                .or_insert(index);
            self.matches[index as usize].next =
                std::mem::replace(&mut self.matches[member as usize].next, index);
        }
    }

    fn find_columns(&mut self) {
        let is_xor = |found: &Match| {
            normalised(found.cut.truth).0 as u8 == if found.cut.size == 2 { 0x66 } else { 0x96 }
        };
        let is_majority = |found: &&Match| {
            [0xe8, 0xd4, 0xb2, 0x8e].contains(&(normalised(found.cut.truth).0 as u8))
        };
        for (index, found) in self
            .matches
            .iter()
            .enumerate()
            .filter(|(_, found)| found.cut.size == 3 && is_xor(found))
        {
            let carries: Vec<Item> = self
                .group(index as u32)
                .filter(is_majority)
                .map(|carry| carry.gate)
                .collect();
            let [x, y, z, ..] = found.cut.nodes;
            let has_xor = |&[a, b, _]: &[u32; 3]| {
                self.groups.get(&[a, b, 0]).is_some_and(|&member| {
                    self.group(member)
                        .any(|pair| is_xor(pair) && pair.never.is_none())
                })
            };
            let nodes = [[x, y, z], [x, z, y], [y, z, x]].into_iter().find(has_xor);
            self.choices.columns.extend(nodes.map(|nodes| Column {
                nodes,
                ripples: !carries.is_empty(),
            }));
            let forms = self.choices.forms();
            carries
                .iter()
                .filter(|&&gate| gate != NONE)
                .for_each(|&gate| self.choices.gates[gate as usize - forms].frees_sum = true);
        }
    }
}
