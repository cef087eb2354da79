//! Cuts: small sets of earlier nodes that decide a node, with its truth table over them.

use crate::logic::VARIABLES;

/// A truth table of six leaves fills a word.
pub const MAX_LEAVES: usize = VARIABLES.len();

#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    /// The leaves in increasing order, then zeros.
    pub nodes: [u32; MAX_LEAVES],
    pub size: u8,
    /// Bit `x` is the value where leaf `i` is bit `i` of `x`. It repeats to fill the word.
    pub truth: u64,
}

impl Cut {
    /// The cut of a node by itself. The constant's has no leaves.
    pub fn of_node(node: usize) -> Self {
        if node == 0 {
            return Self::default();
        }
        Self {
            nodes: [node as u32, 0, 0, 0, 0, 0],
            size: 1,
            truth: VARIABLES[0],
        }
    }

    pub fn leaves(&self) -> &[u32] {
        &self.nodes[..self.size.into()]
    }

    /// The node's value, 0 or 1, where leaf `i` is bit `i` of `row`.
    pub fn value(&self, row: usize) -> i32 {
        (self.truth >> row & 1) as i32
    }

    /// The leaves of both, if they are at most `limit`. Its truth table is left at 0.
    pub fn union(&self, other: &Self, limit: usize) -> Option<Self> {
        let mut union = Self::default();
        let mut left = self.leaves();
        let mut right = other.leaves();
        loop {
            let next = match (left.first(), right.first()) {
                (Some(&a), Some(&b)) => a.min(b),
                (Some(&leaf), None) | (None, Some(&leaf)) => leaf,
                (None, None) => return Some(union),
            };
            if usize::from(union.size) == limit {
                return None;
            }
            union.nodes[usize::from(union.size)] = next;
            union.size += 1;
            if left.first() == Some(&next) {
                left = &left[1..];
            }
            if right.first() == Some(&next) {
                right = &right[1..];
            }
        }
    }

    /// This cut's truth table over the leaves of a cut that contains it.
    pub fn truth_over(&self, wider: &Self) -> u64 {
        let mut truth = self.truth;
        let mut place = usize::from(wider.size);
        for (variable, &leaf) in self.leaves().iter().enumerate().rev() {
            place -= 1;
            while wider.nodes[place] != leaf {
                place -= 1;
            }
            truth = move_variable_up(truth, variable, place);
        }
        truth
    }

    /// These leaves under `truth`, less those that it ignores.
    pub fn computing(mut self, truth: u64) -> Self {
        self.truth = truth;
        for variable in (0..usize::from(self.size)).rev() {
            let changes = (self.truth ^ (self.truth >> (1 << variable))) & !VARIABLES[variable];
            if changes == 0 {
                let last = usize::from(self.size) - 1;
                self.truth = move_variable_up(self.truth, variable, last);
                self.nodes.copy_within(variable + 1..=last, variable);
                self.nodes[last] = 0;
                self.size -= 1;
            }
        }
        self
    }

    pub fn contains(&self, other: &Self) -> bool {
        other
            .leaves()
            .iter()
            .all(|leaf| self.leaves().contains(leaf))
    }

    /// The truth table or its complement, whichever is 0 where all leaves are 0.
    pub fn normalised_truth(&self) -> u64 {
        complemented_if(self.truth, self.is_complemented())
    }

    /// Whether the node is the complement of [`Self::normalised_truth`].
    pub fn is_complemented(&self) -> bool {
        self.value(0) == 1
    }
}

pub fn complemented_if(truth: u64, complement: bool) -> u64 {
    if complement { !truth } else { truth }
}

/// Moves a variable to a higher place, and those that it passes down by one.
fn move_variable_up(mut truth: u64, from: usize, to: usize) -> u64 {
    for variable in from..to {
        // Swapping two neighbours exchanges the rows in which they differ.
        let rising = VARIABLES[variable] & !VARIABLES[variable + 1];
        let distance = 1 << variable;
        let staying = truth & !(rising | (rising << distance));
        truth = staying | ((truth & rising) << distance) | ((truth >> distance) & rising);
    }
    truth
}
