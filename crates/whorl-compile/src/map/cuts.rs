//! Cuts: small sets of earlier nodes that decide a node, with its truth table over them.

pub const MAX_LEAVES: usize = 6;

/// Each variable's truth table.
const VARIABLES: [u64; MAX_LEAVES] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
    0xffff_ffff_0000_0000,
];

#[derive(Clone, Copy, Debug, Default)]
pub struct Cut {
    /// In increasing order, then zeros.
    pub nodes: [u32; MAX_LEAVES],
    pub size: u8,
    /// Bit `x` is the value where leaf `i` is bit `i` of `x`. It repeats to fill the word.
    pub truth: u64,
}

impl Cut {
    /// The cut of a node by itself.
    pub fn of_node(node: usize) -> Self {
        Self {
            nodes: [node as u32, 0, 0, 0, 0, 0],
            size: 1,
            truth: VARIABLES[0],
        }
    }

    pub fn leaves(&self) -> &[u32] {
        &self.nodes[..self.size.into()]
    }

    /// A cut with the leaves of both, if they are at most `limit`, and each one's table over them.
    pub fn union(&self, other: &Self, limit: usize) -> Option<(Self, u64, u64)> {
        let mut union = Self::default();
        let (mut left, mut right) = (self.leaves(), other.leaves());
        loop {
            let next = match (left.first(), right.first()) {
                (Some(&a), Some(&b)) => a.min(b),
                (Some(&leaf), None) | (None, Some(&leaf)) => leaf,
                (None, None) => {
                    return Some((union, self.truth_over(&union), other.truth_over(&union)));
                }
            };
            if usize::from(union.size) == limit {
                return None;
            }
            union.nodes[usize::from(union.size)] = next;
            union.size += 1;
            left = &left[usize::from(left.first() == Some(&next))..];
            right = &right[usize::from(right.first() == Some(&next))..];
        }
    }

    fn truth_over(&self, wider: &Self) -> u64 {
        let (mut truth, mut place) = (self.truth, usize::from(wider.size));
        for (variable, &leaf) in self.leaves().iter().enumerate().rev() {
            place -= 1;
            while wider.nodes[place] != leaf {
                place -= 1;
            }
            truth = (variable..place).fold(truth, swap_with_next);
        }
        truth
    }

    /// These leaves under `truth`, less those that it ignores.
    pub fn computing(mut self, truth: u64) -> Self {
        self.truth = truth;
        for variable in (0..usize::from(self.size)).rev() {
            if (self.truth ^ self.truth >> (1 << variable)) & !VARIABLES[variable] == 0 {
                let last = usize::from(self.size) - 1;
                self.truth = (variable..last).fold(self.truth, swap_with_next);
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
}

fn swap_with_next(truth: u64, variable: usize) -> u64 {
    let (rising, shift) = (
        VARIABLES[variable] & !VARIABLES[variable + 1],
        1 << variable,
    );
    truth & !(rising | rising << shift) | (truth & rising) << shift | (truth >> shift) & rising
}

/// The table or its complement, whichever is 0 where all leaves are 0, and whether that is the complement.
pub fn normalised(truth: u64) -> (u64, bool) {
    (truth ^ (truth & 1).wrapping_neg(), truth & 1 == 1)
}
