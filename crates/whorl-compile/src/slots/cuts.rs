//! Each gate as a polynomial in up to three earlier nodes.
//!
//! Three are enough to see a carry, a multiplexer or an XOR whole, however its gates were spelled.

use super::exclusive::Prover;
use super::forms::centred;
use crate::logic::{Logic, Node, Signal};

/// More cuts to a node seldom find anything better.
const MAX_CUTS: usize = 8;

/// The truth table of each of three leaves.
const LEAVES: [u8; 3] = [0xaa, 0xcc, 0xf0];

/// A node as A + B·pivot. A and B are polynomials in the two `others`, u and v: multiples of 1, u, v and u·v.
/// A place that no leaf takes holds node 0, and has no multiple.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub pivot: usize,
    pub others: [usize; 2],
    pub a: [i8; 4],
    pub b: [i8; 4],
}

#[derive(Clone, PartialEq)]
struct Cut {
    leaves: Vec<usize>,
    truth: u8,
}

impl Cut {
    fn of(node: usize) -> Self {
        Self {
            leaves: vec![node],
            truth: LEAVES[0],
        }
    }

    /// The truth table over more leaves.
    fn over(&self, leaves: &[usize]) -> u8 {
        let mut truth = 0;
        for row in 0..8 {
            let mut own_row = 0;
            for (place, leaf) in leaves.iter().enumerate() {
                if let Some(own) = self.leaves.iter().position(|own| own == leaf) {
                    own_row |= (row >> place & 1) << own;
                }
            }
            truth |= (self.truth >> own_row & 1) << row;
        }
        truth
    }

    /// The multiple of each product of leaves, by Möbius's inversion.
    fn polynomial(&self) -> [i8; 8] {
        let mut multiples = std::array::from_fn(|row| (self.truth >> row & 1) as i8);
        for leaf in 0..3 {
            for row in (0..8).filter(|row| row >> leaf & 1 == 1) {
                multiples[row] -= multiples[row ^ 1 << leaf];
            }
        }
        multiples
    }
}

/// For each node, the ways to write it. Inputs have none. The logic has no wide operations.
pub fn links(logic: &Logic, modulus: u64) -> Vec<Vec<Link>> {
    let mut prover = Prover::new(logic);
    let mut cuts: Vec<Vec<Cut>> = Vec::with_capacity(logic.nodes().len());
    let mut all = Vec::with_capacity(logic.nodes().len());
    for (index, &node) in logic.nodes().iter().enumerate() {
        let mut own = Vec::new();
        let mut links = Vec::new();
        if let Node::And(x, y) | Node::Xor(x, y) = node {
            let is_and = matches!(node, Node::And(..));
            own = merged(&cuts, x, y, is_and);
            for cut in &own {
                pivots(&cut.leaves, cut.polynomial(), modulus, &mut links);
            }
            // An AND is an inverted OR. Either that or an XOR is a sum if its operands are never both 1.
            if prover.never_both(x.inverted_if(is_and), y.inverted_if(is_and)) {
                let mut sum = [-i8::from(is_and), 0, 0, 0, 0, 0, 0, 0];
                for (place, operand) in [(1, x), (2, y)] {
                    sum[0] += i8::from(operand.is_inverted());
                    sum[place] = if operand.is_inverted() { -1 } else { 1 };
                }
                pivots(&[x.node(), y.node()], sum, modulus, &mut links);
            }
        }
        own.insert(0, Cut::of(index));
        cuts.push(own);
        all.push(links);
    }
    all
}

fn merged(cuts: &[Vec<Cut>], x: Signal, y: Signal, is_and: bool) -> Vec<Cut> {
    let mut found: Vec<Cut> = Vec::new();
    for x_cut in &cuts[x.node()] {
        for y_cut in &cuts[y.node()] {
            let mut leaves = [&x_cut.leaves[..], &y_cut.leaves].concat();
            leaves.sort_unstable();
            leaves.dedup();
            if leaves.len() > 3 || found.iter().any(|cut| cut.leaves == leaves) {
                continue;
            }
            let read = |cut: &Cut, signal: Signal| {
                cut.over(&leaves) ^ u8::from(signal.is_inverted()).wrapping_neg()
            };
            let (x_truth, y_truth) = (read(x_cut, x), read(y_cut, y));
            let truth = if is_and {
                x_truth & y_truth
            } else {
                x_truth ^ y_truth
            };
            found.push(Cut { leaves, truth });
        }
    }
    // The gate's own operands stay first. Of the rest, those that reach furthest back see the most.
    found[1..].sort_by_key(|cut| cut.leaves.last().copied());
    found.truncate(MAX_CUTS);
    found
}

/// Adds a link for each leaf as the pivot, the latest first.
fn pivots(leaves: &[usize], polynomial: [i8; 8], modulus: u64, links: &mut Vec<Link>) {
    for (pivot, &leaf) in leaves.iter().enumerate().rev() {
        let [u, v] = [[1, 2], [0, 2], [0, 1]][pivot];
        let part = |base: usize| {
            [0, 1 << u, 1 << v, 1 << u | 1 << v]
                .map(|row| centred(polynomial[base | row].into(), modulus) as i8)
        };
        links.push(Link {
            pivot: leaf,
            others: [u, v].map(|place| leaves.get(place).copied().unwrap_or(0)),
            a: part(0),
            b: part(1 << pivot),
        });
    }
}
