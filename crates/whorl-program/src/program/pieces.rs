//! The form in which a program runs: large branches cut into pieces, and controls made late.
//!
//! The pieces of a tree can run on many threads. Those of a long automaton run one after another, each
//! holding only its own controls, so its memory does not grow with its length.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::rows::Numbering;
use super::{Branch, Extraction, Node, Program, Source};
use crate::sum::{Sum, Wire};

/// About two bootstraps' time: enough to hide the scheduler's own.
const PIECE_STEPS: usize = 256;
/// About 10 MB of controls.
const PIECE_CONTROLS: usize = 64;

impl Program {
    /// The same computation in tasks that suit the scheduler. The results do not change by a bit, so
    /// the noise account of this program holds for that one.
    pub fn in_pieces(&self) -> Cow<'_, Self> {
        if !self.needs_controls() || !self.is_whole() {
            return Cow::Borrowed(self);
        }
        let mut cut = Self::empty(self.unit_bits, self.row_len, self.input_kinds().to_vec());
        let mut numbers: Vec<Wire> = (0..self.inputs as u32).map(Wire).collect();
        for node in &self.nodes {
            let mut node = node.clone();
            node.renumber(|wire| numbers[wire.index()]);
            match node {
                Node::Branch(branch) => numbers.extend(push_pieces(&mut cut, &branch)),
                _ => {
                    cut.push(node);
                    numbers.extend(cut.outputs_of(cut.nodes.len() - 1));
                }
            }
        }
        let renumbered = |sum: &Sum| sum.renumbered(|wire| numbers[wire.index()]);
        cut.outputs = self.outputs.iter().map(renumbered).collect();
        cut.has_wide_outputs = self.has_wide_outputs;
        cut.tables = self.tables.clone();
        let order = lazy_order(&cut);
        Cow::Owned(cut.reordered(order))
    }
}

/// Steps that run as one node. A piece reads only itself and pieces of lower tiers.
#[derive(Default)]
struct Piece {
    tier: usize,
    steps: Vec<usize>,
    controls: Numbering<u32>,
}

/// Deals the steps out to pieces. Each tier has one open piece, and a step joins that of the lowest tier
/// that it can, so the subtrees of a tree become pieces of tier 0 that do not wait for each other.
fn deal(branch: &Branch) -> (Vec<Piece>, Vec<usize>) {
    let mut pieces: Vec<Piece> = Vec::new();
    let mut open: FxHashMap<usize, usize> = FxHashMap::default();
    let mut piece_of = vec![0; branch.steps.len()];
    for index in thrifty_order(branch) {
        let step = &branch.steps[index];
        let mut tier = 0;
        for read in step.reads() {
            let its_tier = pieces[piece_of[read]].tier;
            let is_open = open.get(&its_tier) == Some(&piece_of[read]);
            tier = tier.max(its_tier + usize::from(!is_open));
        }
        piece_of[index] = *open.entry(tier).or_insert_with(|| {
            pieces.push(Piece {
                tier,
                ..Piece::default()
            });
            pieces.len() - 1
        });
        let piece = &mut pieces[piece_of[index]];
        piece.steps.push(index);
        if let Some(control) = step.control {
            piece.controls.number(control);
        }
        if piece.steps.len() == PIECE_STEPS || piece.controls.values.len() == PIECE_CONTROLS {
            open.remove(&tier);
        }
    }
    (pieces, piece_of)
}

/// Adds a branch's pieces to a program, and gives the wires of its results.
fn push_pieces(program: &mut Program, branch: &Branch) -> Vec<Wire> {
    let (mut pieces, piece_of) = deal(branch);
    pieces.sort_by_key(|piece| piece.tier);
    let mut is_kept = vec![false; branch.steps.len()];
    for (index, step) in branch.steps.iter().enumerate() {
        for read in step.reads() {
            is_kept[read] |= piece_of[read] != piece_of[index];
        }
    }

    // For each step: its number in its piece and, if it is kept, its wire.
    let mut own_numbers = vec![0; branch.steps.len()];
    let mut kept_wires = vec![Wire(0); branch.steps.len()];
    let mut result_wires = vec![Wire(0); branch.results.len()];
    for mut piece in pieces {
        let mut part = Branch::default();
        let (mut rows, mut clear) = (Numbering::default(), Numbering::default());
        let mut its_results = Vec::new();
        for (own_number, &index) in (0..).zip(&piece.steps) {
            own_numbers[index] = own_number;
            let mut step = branch.steps[index];
            step.control = step.control.map(|control| piece.controls.number(control));
            for row in &mut step.rows {
                row.source = match row.source {
                    Source::Clear(at) => Source::Clear(clear.number(at)),
                    Source::Wire(at) => Source::Wire(rows.number(branch.rows[at as usize])),
                    Source::Step(read) if piece_of[read as usize] == piece_of[index] => {
                        Source::Step(own_numbers[read as usize])
                    }
                    Source::Step(read) => Source::Wire(rows.number(kept_wires[read as usize])),
                };
            }
            part.steps.push(step);
            if is_kept[index] {
                part.kept.push(own_number);
            }
            let first = branch
                .results
                .partition_point(|at| (at.step as usize) < index);
            let end = branch
                .results
                .partition_point(|at| at.step as usize <= index);
            for result in first..end {
                its_results.push(result);
                part.results.push(Extraction {
                    step: own_number,
                    ..branch.results[result]
                });
            }
        }
        let control = |&at: &u32| branch.controls[at as usize];
        part.controls = piece.controls.values.iter().map(control).collect();
        let clear_row = |&at: &u32| branch.clear[at as usize].clone();
        part.clear = clear.values.iter().map(clear_row).collect();
        part.rows = rows.values;

        program.push(Node::Branch(Box::new(part)));
        let mut outputs = program.outputs_of(program.nodes.len() - 1);
        for (result, wire) in its_results.into_iter().zip(&mut outputs) {
            result_wires[result] = wire;
        }
        let kept = piece.steps.iter().filter(|&&index| is_kept[index]);
        for (&index, wire) in kept.zip(outputs) {
            kept_wires[index] = wire;
        }
    }
    result_wires
}

/// The steps that the results need, in whichever order holds fewer rows at once: depth first, which
/// suits a tree, or as they were given, which suits an automaton that was built layer by layer.
fn thrifty_order(branch: &Branch) -> Vec<usize> {
    let results = branch.results.iter().map(|result| result.step as usize);
    let depth_first = post_order(branch.steps.len(), results, |step| {
        branch.steps[step].reads().collect()
    });
    let mut as_given = depth_first.clone();
    as_given.sort_unstable();
    if rows_held(branch, &depth_first) < rows_held(branch, &as_given) {
        depth_first
    } else {
        as_given
    }
}

/// The most rows that wait for a reader at once, if the steps run in this order.
fn rows_held(branch: &Branch, order: &[usize]) -> usize {
    let mut readers = vec![0u32; branch.steps.len()];
    for read in order.iter().flat_map(|&step| branch.steps[step].reads()) {
        readers[read] += 1;
    }
    let (mut held, mut most) = (0, 0);
    for &step in order {
        held += usize::from(readers[step] > 0);
        most = most.max(held);
        for read in branch.steps[step].reads() {
            readers[read] -= 1;
            held -= usize::from(readers[read] == 0);
        }
    }
    most
}

/// The nodes in their order, but with those that give only controls and rows put off until they are read.
/// When memory is short the scheduler keeps to this order.
fn lazy_order(program: &Program) -> Vec<usize> {
    let gives_samples = |&node: &usize| {
        let mut outputs = program.outputs_of(node);
        outputs.any(|wire| program.kind(wire).is_point())
    };
    let nodes = program.nodes.len();
    post_order(nodes, (0..nodes).filter(gives_samples), |node| {
        let operands = program.nodes[node].operands();
        let mut drivers: Vec<usize> = operands.filter_map(|wire| program.driver(wire)).collect();
        // The latest has the most behind it, so the others' outputs need not wait through that.
        drivers.sort_unstable_by(|a, b| b.cmp(a));
        drivers.dedup();
        drivers
    })
}

/// All that the roots depend on, each after its own dependencies.
fn post_order(
    count: usize,
    roots: impl Iterator<Item = usize>,
    dependencies: impl Fn(usize) -> Vec<usize>,
) -> Vec<usize> {
    let mut is_seen = vec![false; count];
    let mut order = Vec::new();
    let mut path = Vec::new();
    for root in roots {
        if !std::mem::replace(&mut is_seen[root], true) {
            path.push((root, dependencies(root).into_iter()));
        }
        while let Some((item, rest)) = path.last_mut() {
            match rest.find(|&next| !is_seen[next]) {
                Some(next) => {
                    is_seen[next] = true;
                    path.push((next, dependencies(next).into_iter()));
                }
                None => {
                    order.push(*item);
                    path.pop();
                }
            }
        }
    }
    order
}
