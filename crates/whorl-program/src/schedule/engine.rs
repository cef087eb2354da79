//! What the scheduler needs from a way of computing.

use std::sync::Arc;

use crate::cost::{BatchCost, Costs};
use crate::program::{Node, Program};
use crate::sum::Sum;

/// A way to compute on some kind of wire: in the clear, on the processor's kernels, or on a device.
pub trait Engine: Send + Sync + 'static {
    /// Whatever a wire of any kind carries.
    type Wire: Send + Sync + 'static;
    /// One thread's buffers.
    type Scratch: Send + 'static;

    fn scratch(&self) -> Self::Scratch;

    /// What its operations take, and the batches that suit them.
    fn costs(&self) -> Costs;

    /// How many further threads one lone bootstrap can put to use.
    fn max_helpers(&self) -> usize {
        0
    }

    /// The outputs of every task, one task after another.
    fn run(
        &self,
        scratch: &mut Self::Scratch,
        batch: &Batch<'_, Self::Wire>,
    ) -> Result<Vec<Self::Wire>, String>;

    /// The value of each sum. The scheduler asks only for a program's outputs.
    fn sums(&self, sums: &[Terms<'_, Self::Wire>]) -> Result<Vec<Self::Wire>, String>;
}

/// What a node asks of an engine. The scheduler has a queue for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Lookup,
    /// A lookup of public wires, which needs no key.
    PublicLookup,
    Promote,
    Expand,
    Pack,
    Branch,
}

impl Operation {
    pub(super) const ALL: [Self; 6] = [
        Self::Lookup,
        Self::PublicLookup,
        Self::Promote,
        Self::Expand,
        Self::Pack,
        Self::Branch,
    ];

    pub fn of(program: &Program, node: &Node) -> Self {
        match node {
            Node::Lookup(lookup) if program.is_public(&lookup.sum) => Self::PublicLookup,
            Node::Lookup(_) => Self::Lookup,
            Node::Promote(_) => Self::Promote,
            Node::Expand(_) => Self::Expand,
            Node::Pack(_) => Self::Pack,
            Node::Branch(_) => Self::Branch,
        }
    }

    /// Only bootstraps gain from batches.
    pub(super) fn batch_cost(self, costs: &Costs) -> Option<BatchCost> {
        match self {
            Self::Lookup => Some(costs.lookup),
            Self::Promote => Some(costs.promote),
            Self::PublicLookup | Self::Expand | Self::Pack | Self::Branch => None,
        }
    }

    pub(super) fn batch_size(self, costs: &Costs) -> usize {
        self.batch_cost(costs)
            .map_or(1, |cost| cost.batch_size.max(1))
    }
}

/// Nodes of one operation, which may come from several rows and several programs.
pub struct Batch<'a, W> {
    pub operation: Operation,
    pub tasks: Vec<Task<'a, W>>,
    /// The threads that were left idle so that a lone bootstrap can start as many of its own.
    pub helpers: usize,
}

/// One node of one row.
pub struct Task<'a, W> {
    pub program: &'a Program,
    pub node: &'a Node,
    /// In the order of [`Node::operands`].
    pub operands: &'a [Arc<W>],
    /// Differs from node to node, and depends only on the node's place and its row's seed. It keeps the
    /// noise of two equal bootstraps independent.
    pub dither: u64,
}

impl<'a, W> Task<'a, W> {
    /// Each of the node's sums, with its wires.
    pub fn sums(&self) -> impl Iterator<Item = Terms<'a, W>> + use<'a, W> {
        Terms::of_each(self.node.sums(), self.operands)
    }
}

/// A sum, and the wire of each of its terms.
pub struct Terms<'a, W> {
    pub sum: &'a Sum,
    wires: &'a [Arc<W>],
}

impl<'a, W> Terms<'a, W> {
    /// `wires` holds those of each sum in turn.
    pub(super) fn of_each(sums: &'a [Sum], mut wires: &'a [Arc<W>]) -> impl Iterator<Item = Self> {
        sums.iter().map(move |sum| {
            let (its_wires, rest) = wires.split_at(sum.terms().len());
            wires = rest;
            Self {
                sum,
                wires: its_wires,
            }
        })
    }

    /// The wire that the sum is, if it is nothing more.
    pub(super) fn lone_wire(&self) -> Option<&'a Arc<W>> {
        let is_lone = matches!(self.sum.terms(), [(_, 1)]) && self.sum.constant() == 0;
        self.wires.first().filter(|_| is_lone)
    }

    /// Each wire, with its weight.
    pub fn iter(&self) -> impl Iterator<Item = (&'a W, i32)> + use<'a, W> {
        let weights = self.sum.terms().iter().map(|&(_, weight)| weight);
        self.wires.iter().map(|wire| &**wire).zip(weights)
    }
}
