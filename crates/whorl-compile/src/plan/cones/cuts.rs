//! Narrow cuts far below a node, by maximum flow.
//!
//! Inside an S-box a cut is wide, and at its inputs it narrows to eight. Paths from the root downwards that
//! share no node bound every cut from below, and where no more can be added, they show a narrowest one
//! (Menger). So the search keeps such paths and a region around the root. It takes one leaf of the cut into
//! the region, adds any path that this allows, and reads off the next cut, until there are too many paths
//! (Hamann and Strasser's FlowCutter). It stays near the root, so its time does not grow with the logic.

use crate::logic::{Logic, Node};

/// A path that gets this many gates below the root has escaped. S-boxes are 15 to 40 deep.
const MAX_DEPTH: u32 = 64;

/// A region stops growing at this many gates, which bounds the search from one root.
const MAX_REGION: usize = 20_000;

/// A region with this many gates for each leaf may be a table, and is worth the dearer, careful search.
const GATES_PER_LEAF_FOR_CARE: usize = 3;

/// A decoder is a thin tree below each of its outputs, so some widths are offered whatever their gates.
const ALWAYS_EVERY: usize = 4;

/// Stands for the reader of a node that no path passes through. Node 0 reads nothing.
const NO_PATH: u32 = 0;

/// Each node is split in two, so that only one path can pass between its halves.
#[derive(Clone, Copy)]
enum Half {
    /// Where its readers' edges arrive.
    Top(u32),
    /// Where the edges to its operands leave.
    Bottom(u32),
}

impl Half {
    fn index(self) -> usize {
        match self {
            Self::Top(node) => 2 * node as usize,
            Self::Bottom(node) => 2 * node as usize + 1,
        }
    }
}

pub struct CutSearch<'a> {
    logic: &'a Logic,
    /// The gates on the longest path to each node.
    depths: Vec<u32>,
    /// For each node that a path passes through, the reader that the path comes from.
    path_from: Vec<u32>,
    on_paths: Vec<u32>,
    paths: usize,
    /// Paths end at or below this depth.
    floor: u32,
    /// For each half, the latest visit that reached it. Visits count up, so nothing needs clearing.
    visited: Vec<u32>,
    visit: u32,
    /// A half is in the region if this is the number of the root's first visit.
    in_region: Vec<u32>,
    region: u32,
    /// The gates that are wholly in the region.
    pub gates: Vec<u32>,
    /// The nodes that have only their top in it.
    leaves: Vec<u32>,
    reached: Vec<Half>,
    /// The halves from where a visit started to where it is, each with the edges that it has tried.
    stack: Vec<(Half, u8)>,
}

impl<'a> CutSearch<'a> {
    pub fn new(logic: &'a Logic) -> Self {
        let nodes = logic.nodes().len();
        let mut depths: Vec<u32> = Vec::with_capacity(nodes);
        for node in logic.nodes() {
            depths.push(match *node {
                Node::And(a, b) | Node::Xor(a, b) => 1 + depths[a.node()].max(depths[b.node()]),
                _ => 0,
            });
        }
        Self {
            logic,
            depths,
            path_from: vec![NO_PATH; nodes],
            on_paths: Vec::new(),
            paths: 0,
            floor: 0,
            visited: vec![0; 2 * nodes],
            visit: 0,
            in_region: vec![0; 2 * nodes],
            region: 0,
            gates: Vec::new(),
            leaves: Vec::new(),
            reached: Vec::new(),
            stack: Vec::new(),
        }
    }

    /// The promising cuts below the gate `root`, of at most `max_leaves` leaves, each in increasing order.
    pub fn cuts_below(&mut self, root: usize, max_leaves: usize) -> Vec<Vec<u32>> {
        self.start_at(root);
        // For each width, the deepest cut and the gates above it.
        let mut cuts: Vec<(Vec<u32>, usize)> = Vec::new();
        let mut next = Some(root as u32);
        while let Some(node) = next
            && self.take_in(node, max_leaves)
        {
            if self.gates.len() >= GATES_PER_LEAF_FOR_CARE * self.paths {
                self.take_in_free_leaves();
            }
            cuts.pop_if(|(shallower, _)| shallower.len() == self.leaves.len());
            cuts.push((self.leaves.clone(), self.gates.len()));
            // The latest leaf is the likeliest to lie inside the same block as the root.
            let open = self
                .leaves
                .iter()
                .copied()
                .filter(|&leaf| !self.is_end(leaf));
            next = open.max_by_key(|&leaf| (self.depths[leaf as usize], leaf));
            next = next.filter(|_| self.gates.len() < MAX_REGION);
        }
        let mut promising = Vec::new();
        for (index, (leaves, gates)) in cuts.iter().enumerate() {
            // A block ends where one more leaf brings in fewer gates than those before it did.
            let thins_out =
                |(wider, more): &(Vec<u32>, usize)| more * leaves.len() < gates * wider.len();
            if cuts.get(index + 1).is_none_or(thins_out) || leaves.len() % ALWAYS_EVERY == 0 {
                let mut leaves = leaves.clone();
                leaves.sort_unstable();
                promising.push(leaves);
            }
        }
        promising
    }

    fn start_at(&mut self, root: usize) {
        for node in self.on_paths.drain(..) {
            self.path_from[node as usize] = NO_PATH;
        }
        // One root takes far fewer visits than the half of the numbers that is left.
        if self.visit > u32::MAX / 2 {
            self.visited.fill(0);
            self.in_region.fill(0);
            self.visit = 0;
        }
        self.visit += 1;
        self.region = self.visit;
        self.paths = 0;
        self.floor = self.depths[root].saturating_sub(MAX_DEPTH);
        self.gates.clear();
        self.leaves.clear();
    }

    /// Whether paths end at this node. Inputs and wide operations' outputs have depth 0.
    fn is_end(&self, node: u32) -> bool {
        self.depths[node as usize] <= self.floor
    }

    /// Takes a node into the region, with all that then cannot escape. False if the cut grows too wide.
    fn take_in(&mut self, node: u32, max_leaves: usize) -> bool {
        while self.finds_escape(node) {
            self.add_path();
            if self.paths > max_leaves {
                return false;
            }
        }
        self.grow_region();
        true
    }

    /// Takes in every leaf that leaves the cut as narrow as it is.
    fn take_in_free_leaves(&mut self) {
        // A leaf from which a path escapes stays so until a path is added.
        let mut kept: Vec<u32> = Vec::new();
        while let Some(&leaf) = self.leaves.iter().find(|leaf| !kept.contains(leaf)) {
            if self.is_end(leaf) || self.finds_escape(leaf) {
                kept.push(leaf);
            } else {
                self.grow_region();
            }
        }
    }

    /// Looks for one more path from the bottom of `start`. It is left on the stack; or if there is none,
    /// all that could be reached is left in `reached`.
    fn finds_escape(&mut self, start: u32) -> bool {
        self.visit += 1;
        self.reached.clear();
        self.stack.clear();
        self.enter(Half::Bottom(start));
        while let Some(&mut (half, ref mut tried)) = self.stack.last_mut() {
            let edge = *tried;
            *tried += 1;
            match self.step(half, edge) {
                Some(Half::Bottom(node)) if self.is_end(node) => {
                    self.stack.push((Half::Bottom(node), 0));
                    return true;
                }
                Some(next) => self.enter(next),
                None => drop(self.stack.pop()),
            }
        }
        false
    }

    fn enter(&mut self, half: Half) {
        if self.visited[half.index()] != self.visit && self.in_region[half.index()] != self.region {
            self.visited[half.index()] = self.visit;
            self.reached.push(half);
            self.stack.push((half, 0));
        }
    }

    /// Where a new path may go from `half`: down a free edge, or back up one that a path uses.
    fn step(&self, half: Half, edge: u8) -> Option<Half> {
        match half {
            Half::Top(_) if edge > 0 => None,
            Half::Top(node) => Some(match self.path_from[node as usize] {
                NO_PATH => Half::Bottom(node),
                reader => Half::Bottom(reader),
            }),
            Half::Bottom(node) => {
                let (Node::And(a, b) | Node::Xor(a, b)) = self.logic.nodes()[node as usize] else {
                    return None;
                };
                // The shallower operand comes first: it is nearer an end.
                let mut operands = [a.node(), b.node()];
                if self.depths[operands[1]] < self.depths[operands[0]] {
                    operands.reverse();
                }
                match operands.get(usize::from(edge)) {
                    Some(&operand) => Some(Half::Top(operand as u32)),
                    None if edge == 2 && self.path_from[node as usize] != NO_PATH => {
                        Some(Half::Top(node))
                    }
                    None => None,
                }
            }
        }
    }

    /// Adds the path on the stack, rerouting those that it ran against.
    fn add_path(&mut self) {
        for pair in self.stack.windows(2) {
            if let (Half::Bottom(from), Half::Top(to)) = (pair[0].0, pair[1].0) {
                self.path_from[to as usize] = if from == to { NO_PATH } else { from };
                self.on_paths.push(to);
            }
        }
        self.paths += 1;
    }

    fn grow_region(&mut self) {
        for &half in &self.reached {
            self.in_region[half.index()] = self.region;
            match half {
                Half::Top(node) => self.leaves.push(node),
                Half::Bottom(node) => self.gates.push(node),
            }
        }
        let is_leaf = |&node: &u32| self.in_region[Half::Bottom(node).index()] != self.region;
        self.leaves.retain(is_leaf);
    }
}
