//! Enumerates each node's cuts, merges nodes that they show to be equal, and matches them to lookups.

use rustc_hash::FxHashMap;

use super::choices::{AdderColumn, Choices, HALF, Item, QUARTER, WideUse, encoding_for};
use super::cuts::{Cut, MAX_LEAVES, complemented_if};
use crate::logic::{Call, Logic, Node, Signal};
use whorl_program::budget::Budget;
use whorl_program::cancel::{Cancel, Cancelled};

/// Functions of this many leaves or fewer are compared with one another, and tried as free sums.
pub const MAX_GROUPED_LEAVES: u8 = 3;

/// The most members of a group that are looked at, which keeps the work linear.
const MAX_GROUP: usize = 24;

/// Flow grows with depth. Past this it would rank cuts by their depth alone.
const MAX_CUT_FLOW: f32 = 4.0;

/// A shape that takes less of its table's budget than this has room for long sums as operands.
const ROOMY_SHARE: f32 = 0.05;

// A lookup costs one bootstrap, and a little more to break ties. A tie goes to a plain gate, which
// other nodes can borrow; then to a refresh of an XOR, which can absorb that gate later; and last to
// a gate with an XOR already inside. Among equals it goes to the quieter.
const PLAIN_GATE_COST: f32 = 1.0;
const XOR_COST: f32 = 1.05;
const GATE_WITH_XOR_COST: f32 = 1.12;
const NOISE_SHARE_COST: f32 = 0.02;

// Normalised truth tables. A majority has four, by which of its leaves is inverted.
const XOR_OF_TWO: u8 = 0x66;
const XOR_OF_THREE: u8 = 0x96;
const MAJORITIES: [u8; 4] = [0xe8, 0xd4, 0xb2, 0x8e];

/// Row 0 of a truth table of two leaves, as it repeats to fill the word.
const FIRST_OF_FOUR_ROWS: u64 = 0x1111_1111_1111_1111;

/// How many cuts a node keeps, by their number of leaves. Wider tables can use more leaves. Time
/// grows with the square of these numbers, and counts fall little beyond them.
fn cut_quotas(table_bits: u32) -> &'static [usize] {
    match table_bits {
        2 => &[0, 0, 4, 8],
        3 => &[0, 0, 4, 8, 5],
        _ => &[0, 0, 4, 6, 6, 3, 3],
    }
}

/// One node's function over one cut.
#[derive(Clone, Copy)]
pub struct CutFunction {
    pub node: u32,
    pub cut: Cut,
    /// The lookup that computes its normalised truth table, if one does.
    pub lookup: Option<Item>,
    /// A row of a two-leaf cut that never occurs.
    pub impossible_row: Option<u8>,
    /// The functions of the same few leaves are a *group*, and form a ring through this index.
    next_in_group: u32,
}

impl CutFunction {
    fn truth_of_three(&self) -> u8 {
        self.cut.normalised_truth() as u8
    }
}

pub struct Finder {
    pub choices: Choices,
    quotas: &'static [usize],
    /// Each node's cuts, until its last reader has been visited.
    cuts: Vec<Vec<Cut>>,
    /// A rough cost of each node to one of its readers, by which cuts are ranked.
    flows: Vec<f32>,
    /// Whether each node is an XOR of others, and so has its form at 1/2 for free.
    pub is_xor: Vec<bool>,
    pub functions: Vec<CutFunction>,
    /// A member of the group of each set of leaves.
    groups: FxHashMap<[u32; 3], u32>,
}

/// The lookups, adder columns and recipes of the logic that `outputs` depend on.
pub fn find_choices(
    logic: &Logic,
    outputs: &[Signal],
    budget: &Budget,
    cancel: Cancel,
) -> Result<Choices, Cancelled> {
    let nodes = logic.nodes().len();
    let choices = Choices::empty(nodes, budget);
    let mut finder = Finder {
        quotas: cut_quotas(choices.finest_bits()),
        choices,
        cuts: vec![Vec::new(); nodes],
        flows: vec![0.0; nodes],
        is_xor: vec![false; nodes],
        functions: Vec::new(),
        groups: FxHashMap::default(),
    };
    finder.visit_nodes(logic, outputs, cancel)?;
    finder.find_adder_columns();
    // Recipes take much memory, so what they do not need goes first.
    finder.groups = FxHashMap::default();
    finder.cuts = Vec::new();
    finder.write_recipes(cancel)?;
    Ok(finder.choices)
}

impl Finder {
    fn visit_nodes(
        &mut self,
        logic: &Logic,
        outputs: &[Signal],
        cancel: Cancel,
    ) -> Result<(), Cancelled> {
        self.choices.fanouts = logic.fanouts(outputs);
        let mut unread = self.choices.fanouts.clone();
        let mut latest_call = None;
        for (index, node) in logic.nodes().iter().enumerate() {
            if self.choices.fanouts[index] == 0 {
                continue;
            }
            cancel.check()?;
            match *node {
                Node::False => {}
                Node::Input(input) => self.choices.inputs.push((index, input)),
                Node::Wide { call, .. } if latest_call == Some(call) => {}
                Node::Wide { call, .. } => {
                    latest_call = Some(call);
                    self.record_wide_use(logic.call(call));
                }
                Node::And(a, b) | Node::Xor(a, b) => {
                    let operands = [a, b].map(|operand| self.choices.representative(operand));
                    let is_xor = matches!(node, Node::Xor(..));
                    if let Some(equal) = self.visit_gate(index, operands, is_xor) {
                        self.choices.representatives[index] = equal;
                        self.choices.fanouts[equal.node()] += self.choices.fanouts[index];
                        self.choices.fanouts[index] = 0;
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
        for &output in outputs {
            let output = self.choices.representative(output);
            self.choices.outputs.push(output);
        }
        Ok(())
    }

    /// An operand that becomes a control is wanted in the form that it has for free.
    fn record_wide_use(&mut self, call: &Call) {
        let mut call = call.clone();
        let data_operands = call.operation.data_operands();
        let mut operand_forms = Vec::with_capacity(call.operands.len());
        for (position, operand) in call.operands.iter_mut().enumerate() {
            *operand = self.choices.representative(*operand);
            let encoding = if data_operands.contains(&position) {
                self.choices.fresh()
            } else if self.is_xor[operand.node()] {
                HALF
            } else {
                QUARTER
            };
            operand_forms.push(self.choices.form(operand.node(), encoding));
        }
        self.choices.wide_uses.push(WideUse {
            call,
            operand_forms,
        });
    }

    /// Records a node's cuts and their lookups, or returns an earlier signal that equals it.
    fn visit_gate(&mut self, node: usize, operands: [Signal; 2], is_xor: bool) -> Option<Signal> {
        let (cuts, impossible_row) = self.merged_cuts(operands, is_xor);
        let equal = cuts.iter().find_map(|cut| self.equal_signal(cut));
        let cuts = self.best_cuts(cuts);
        if let Some(equal) = equal {
            self.lend_cuts(cuts, equal);
            return Some(equal);
        }
        let flows = cuts.iter().map(|cut| self.flow_into(cut));
        let cheapest = flows.fold(f32::INFINITY, f32::min);
        let shared = (1.0 + cheapest) / self.choices.fanouts[node] as f32;
        self.flows[node] = shared.min(MAX_CUT_FLOW);

        let operand_nodes = operands.map(|operand| operand.node() as u32);
        for cut in &cuts {
            let has_both = operand_nodes.iter().all(|node| cut.leaves().contains(node));
            let is_on_operands = cut.size == 2 && has_both;
            self.record(node, *cut, impossible_row.filter(|_| is_on_operands));
        }
        self.cuts[node] = cuts;
        None
    }

    fn flow_into(&self, cut: &Cut) -> f32 {
        let leaves = cut.leaves().iter();
        leaves.map(|&leaf| self.flows[leaf as usize]).sum()
    }

    /// Each size's quota of the cuts with the least flow, but none that contains another.
    fn best_cuts(&self, mut cuts: Vec<Cut>) -> Vec<Cut> {
        cuts.sort_by(|a, b| {
            let by_flow = || self.flow_into(a).total_cmp(&self.flow_into(b));
            a.size.cmp(&b.size).then_with(by_flow)
        });
        let mut kept: Vec<Cut> = Vec::with_capacity(cuts.len().min(self.quotas.iter().sum()));
        let mut counts = [0; MAX_LEAVES + 1];
        for cut in cuts {
            let size = usize::from(cut.size);
            if counts[size] < self.quotas[size] && !kept.iter().any(|other| cut.contains(other)) {
                counts[size] += 1;
                kept.push(cut);
            }
        }
        kept
    }

    /// Gives a node's cuts to the earlier node that equals it, if that one has lost its own.
    fn lend_cuts(&mut self, mut cuts: Vec<Cut>, equal: Signal) {
        if !self.cuts[equal.node()].is_empty() {
            return;
        }
        let is_earlier = |&leaf: &u32| (leaf as usize) < equal.node();
        cuts.retain(|cut| cut.size > 1 && cut.leaves().iter().all(is_earlier));
        for cut in &mut cuts {
            cut.truth = complemented_if(cut.truth, equal.is_inverted());
        }
        self.cuts[equal.node()] = cuts;
    }

    /// The node's cuts, the one on its operands first, and any row of that one that never occurs.
    /// Such a row makes the node its operands' sum or difference, as the OR that ends a multiplexer is.
    fn merged_cuts(&self, mut operands: [Signal; 2], is_xor: bool) -> (Vec<Cut>, Option<u8>) {
        operands.sort();
        let [a, b] = operands;
        let cuts_of = |operand: Signal| {
            let own = std::iter::once(Cut::of_node(operand.node()));
            own.chain(self.cuts[operand.node()].iter().copied())
        };
        let mut cuts = Vec::with_capacity(16);
        let mut impossible_row = None;
        for a_cut in cuts_of(a) {
            for b_cut in cuts_of(b) {
                let Some(union) = a_cut.union(&b_cut, self.quotas.len() - 1) else {
                    continue;
                };
                let a_truth = a_cut.truth_over(&union);
                let b_truth = b_cut.truth_over(&union);
                if impossible_row.is_none() {
                    impossible_row = row_never_taken(a_truth, b_truth);
                }
                let left = complemented_if(a_truth, a.is_inverted());
                let right = complemented_if(b_truth, b.is_inverted());
                cuts.push(union.computing(if is_xor { left ^ right } else { left & right }));
            }
        }
        // An AND whose value in that row is changed is an XOR, one of its operands or a constant.
        if let Some(row) = impossible_row
            && !is_xor
            && cuts[0].size == 2
        {
            let changed = cuts[0].truth ^ (FIRST_OF_FOUR_ROWS << row);
            cuts[0] = cuts[0].computing(changed);
        }
        (cuts, impossible_row)
    }

    /// The functions on the same leaves as `member`, itself first.
    pub fn group(&self, member: u32) -> impl Iterator<Item = &CutFunction> {
        let first = &self.functions[member as usize];
        let ring = std::iter::successors(Some(first), move |function| {
            let next = function.next_in_group;
            (next != member).then(|| &self.functions[next as usize])
        });
        ring.take(MAX_GROUP)
    }

    /// An earlier signal with this cut's function.
    fn equal_signal(&self, cut: &Cut) -> Option<Signal> {
        if cut.size <= 1 {
            return Some(Signal::new(cut.nodes[0] as usize, cut.is_complemented()));
        }
        if cut.size > MAX_GROUPED_LEAVES {
            return None;
        }
        let member = *self.groups.get(&cut.nodes[..3])?;
        let is_equal =
            |other: &&CutFunction| other.cut.normalised_truth() == cut.normalised_truth();
        let equal = self.group(member).find(is_equal)?;
        let inverted = equal.cut.truth != cut.truth;
        Some(Signal::new(equal.node as usize, inverted))
    }

    fn record(&mut self, node: usize, cut: Cut, impossible_row: Option<u8>) {
        let lookup = self.add_lookup(node, &cut);
        if lookup.is_none() && cut.size > MAX_GROUPED_LEAVES {
            return;
        }
        let index = self.functions.len() as u32;
        self.functions.push(CutFunction {
            node: node as u32,
            cut,
            lookup,
            impossible_row,
            next_in_group: index,
        });
        if cut.size <= MAX_GROUPED_LEAVES {
            let [x, y, z, ..] = cut.nodes;
            let member = *self.groups.entry([x, y, z]).or_insert(index) as usize;
            self.functions[index as usize].next_in_group = self.functions[member].next_in_group;
            self.functions[member].next_in_group = index;
        }
    }

    /// The lookup for a node's function over this cut, if it has a shape that is worth offering.
    fn add_lookup(&mut self, node: usize, cut: &Cut) -> Option<Item> {
        let choices = &mut self.choices;
        let shape_index = choices.shapes.find(cut.normalised_truth(), cut.size)?;
        let shape = &choices.shapes[shape_index];
        self.is_xor[node] |= shape.bits == 1;

        let mut operands = [0; MAX_LEAVES];
        let mut reads_a_half = false;
        let mut reads_an_xor_at_half = false;
        for (position, &leaf) in cut.leaves().iter().enumerate() {
            let encoding = encoding_for(shape.weights[position], shape.bits);
            operands[position] = choices.form(leaf as usize, encoding);
            reads_a_half |= encoding == HALF;
            reads_an_xor_at_half |= encoding == HALF && self.is_xor[leaf as usize];
        }
        // XORs can be long sums. Where noise is scarce they join a gate later, if they fit.
        if shape.bits > 1 && reads_an_xor_at_half && shape.noise_share >= ROOMY_SHARE {
            return None;
        }
        let base_cost = if shape.bits == 1 {
            XOR_COST
        } else if reads_a_half {
            GATE_WITH_XOR_COST
        } else {
            PLAIN_GATE_COST
        };
        let cost = base_cost + NOISE_SHARE_COST * shape.noise_share;
        Some(choices.add_lookup(shape_index, &operands[..cut.size.into()], cost))
    }

    /// Notes each XOR of three nodes, and marks the majorities of the same three as its carries.
    fn find_adder_columns(&mut self) {
        for (index, sum) in self.functions.iter().enumerate() {
            if sum.cut.size != 3 || sum.truth_of_three() != XOR_OF_THREE {
                continue;
            }
            let is_majority = |other: &&CutFunction| MAJORITIES.contains(&other.truth_of_three());
            let majorities = self.group(index as u32).filter(is_majority);
            let carries: Vec<Option<Item>> = majorities.map(|carry| carry.lookup).collect();

            // The column's own two bits are the pair whose XOR is a node.
            let [x, y, z, ..] = sum.cut.nodes;
            let orders = [[x, y, z], [x, z, y], [y, z, x]];
            if let Some(&nodes) = orders.iter().find(|&&[a, b, _]| self.has_xor_of(a, b)) {
                let ripples = !carries.is_empty();
                self.choices.columns.push(AdderColumn { nodes, ripples });
            }
            for carry in carries.into_iter().flatten() {
                let carry = carry as usize - self.choices.forms();
                self.choices.lookups[carry].frees_sum = true;
            }
        }
    }

    fn has_xor_of(&self, a: u32, b: u32) -> bool {
        let Some(&member) = self.groups.get(&[a, b, 0]) else {
            return false;
        };
        self.group(member)
            .any(|pair| pair.truth_of_three() == XOR_OF_TWO && pair.impossible_row.is_none())
    }
}

/// A pair of values that two functions never take together, as `first + 2·second`.
fn row_never_taken(first: u64, second: u64) -> Option<u8> {
    (0..4).find(|row| {
        let first_has_value = complemented_if(first, row & 1 == 0);
        let second_has_value = complemented_if(second, row & 2 == 0);
        first_has_value & second_has_value == 0
    })
}
