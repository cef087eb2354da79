//! Sees through a cone's blurred edge, by simulating a few random rows.
//!
//! Synthesis merges an S-box with the XORs before it. Where it should read `x = a ⊕ k`, parts of it then
//! read `a` and `k`, so its cone has more leaves than the S-box has inputs. But flipping `a` changes an
//! output in just the rows where flipping `k` does: they have one *derivative*, and need one index bit.
//!
//! What is found here only steers the choice of cones. Their tables are made from every row.

use super::closure::ConeGates;
use crate::logic::Xorshift;

/// 128 rows tell the derivatives of an S-box apart, and take little time.
const WORDS: usize = 2;

/// A derivative that is set in fewer rows than this, as a decoder's is, may equal another by chance.
const MIN_TELLING_ROWS: u32 = 8;

type SampledRows = [u64; WORDS];

/// Leaves that a node reads only through their XOR, by their places.
pub type LeafClass = Vec<usize>;

/// For each node of a cone and each leaf, the rows in which flipping the leaf flips the node.
pub struct Derivatives {
    leaves: usize,
    rows: Vec<SampledRows>,
}

impl Derivatives {
    pub fn new(gates: &ConeGates) -> Self {
        let leaves = gates.leaves();
        let mut random = Xorshift::default();
        let mut rows = vec![[0; WORDS]; gates.nodes() * leaves];
        let mut plain = Vec::new();
        let mut flipped = Vec::new();
        #[expect(clippy::needless_range_loop, reason = "`word` is a column of `rows`")]
        for word in 0..WORDS {
            let mut inputs: Vec<u64> = (0..leaves).map(|_| random.word()).collect();
            gates.simulate(&inputs, &mut plain);
            for leaf in 0..leaves {
                inputs[leaf] = !inputs[leaf];
                gates.simulate(&inputs, &mut flipped);
                inputs[leaf] = !inputs[leaf];
                for (place, (plain, flipped)) in plain.iter().zip(&flipped).enumerate() {
                    rows[place * leaves + leaf][word] = plain ^ flipped;
                }
            }
        }
        Self { leaves, rows }
    }

    fn of(&self, place: usize) -> &[SampledRows] {
        &self.rows[place * self.leaves..][..self.leaves]
    }

    /// The leaves in classes, as the node at `place` reads them.
    pub fn classes(&self, place: usize) -> Vec<LeafClass> {
        let derivatives = self.of(place);
        let mut classes: Vec<LeafClass> = Vec::new();
        for (leaf, derivative) in derivatives.iter().enumerate() {
            let set: u32 = derivative.iter().map(|word| word.count_ones()).sum();
            // Leaves that always flip the node are alike too, but only for this node.
            let is_telling = set >= MIN_TELLING_ROWS && *derivative != [u64::MAX; WORDS];
            match classes
                .iter_mut()
                .find(|class| derivatives[class[0]] == *derivative)
            {
                Some(class) if is_telling => class.push(leaf),
                _ => classes.push(vec![leaf]),
            }
        }
        classes
    }

    /// Whether the node at `place` reads each class only through its XOR.
    pub fn respects(&self, classes: &[LeafClass], place: usize) -> bool {
        let derivatives = self.of(place);
        let is_alike = |class: &LeafClass| {
            let mut leaves = class.iter();
            leaves.all(|&leaf| derivatives[leaf] == derivatives[class[0]])
        };
        classes.iter().all(is_alike)
    }
}
