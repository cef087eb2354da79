//! Sums of decision trees, as branching programs over their features' controls.

use serde::Deserialize;
use whorl_program::budget::Budget;
use whorl_program::port::{Encoding, Scales, Type};
use whorl_program::program::{Builder, Control, Row, WireKind};
use whorl_program::sum::Wire;

use super::chain::{Chain, Leaf, MAX_CMUX, Term};
use super::{Error, Lowered, Range, require};

/// Three levels. Two round too coarsely for a chain of a few trees, and four only cost more.
const GADGET: u8 = 1;
const MAX_FEATURE_BITS: u32 = 31;

/// It goes left if the feature's low `bits` bits are below the threshold.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Split {
    pub feature: usize,
    pub bits: u32,
    pub threshold: u32,
    /// Later nodes of the tree.
    pub left: usize,
    pub right: usize,
}

/// Its nodes are the splits and then the leaves, and the first is the root.
#[derive(Clone, Debug, Deserialize)]
pub struct Tree {
    pub splits: Vec<Split>,
    /// A value for each output of the ensemble.
    pub leaves: Vec<Vec<i64>>,
}

/// Trees that add to the same scores.
#[derive(Clone, Debug, Deserialize)]
pub struct Ensemble {
    pub start: Vec<i64>,
    pub trees: Vec<Tree>,
}

/// The scores of each ensemble in turn.
#[derive(Clone, Debug, Deserialize)]
pub struct Trees {
    pub feature_bits: Vec<u32>,
    pub ensembles: Vec<Ensemble>,
}

impl Split {
    /// The bits below the threshold's lowest set one decide nothing.
    fn gates(&self) -> usize {
        self.bits.saturating_sub(self.threshold.trailing_zeros()) as usize
    }

    /// From the lowest bit up, `row` is the side that the bits so far would take.
    fn select(&self, builder: &mut Builder, bits: &[Control], left: Row, right: Row) -> Row {
        if self.threshold >> self.bits != 0 {
            return left;
        }
        let mut row = right;
        for (place, &bit) in bits[..self.bits as usize].iter().enumerate() {
            row = match self.threshold >> place & 1 {
                1 => builder.select(bit, left, row),
                _ => builder.select(bit, row, right),
            };
        }
        row
    }
}

impl Tree {
    fn check(&self, feature_bits: &[u32], outputs: usize) -> Result<(), Error> {
        let has_values = self.leaves.iter().all(|leaf| leaf.len() == outputs);
        require(
            has_values && !self.leaves.is_empty(),
            "a leaf lacks a value",
        )?;
        let nodes = self.splits.len() + self.leaves.len();
        for (index, split) in self.splits.iter().enumerate() {
            let width = feature_bits.get(split.feature);
            let has_bits = width.is_some_and(|&width| split.bits <= width);
            require(has_bits, "a split reads bits that no feature has")?;
            let later = index + 1..nodes;
            let leads_on = later.contains(&split.left) && later.contains(&split.right);
            require(leads_on, "a split does not lead to later nodes")?;
        }
        Ok(())
    }

    /// The most CMux gates on one path.
    fn depth(&self) -> usize {
        let mut depths = vec![0; self.splits.len() + self.leaves.len()];
        for (index, split) in self.splits.iter().enumerate().rev() {
            depths[index] = split.gates() + depths[split.left].max(depths[split.right]);
        }
        depths[0]
    }
}

struct TreeTerm<'a> {
    tree: &'a Tree,
    /// Each feature's bits, lowest first.
    features: &'a [Vec<Control>],
    cmux_variance: f64,
}

impl Term for TreeTerm<'_> {
    fn variance(&self) -> f64 {
        self.tree.depth() as f64 * self.cmux_variance
    }

    fn select(&self, builder: &mut Builder, leaf: &mut Leaf) -> Row {
        let Tree { splits, leaves } = self.tree;
        let mut rows: Vec<Option<Row>> = vec![None; splits.len()];
        // A leaf's row is made just before it is read, so that a run holds few at once.
        let mut row_of =
            |builder: &mut Builder, rows: &[Option<Row>], node: usize| match rows.get(node) {
                Some(row) => row.expect("later nodes are made first"),
                None => leaf(builder, &leaves[node - splits.len()]),
            };
        for (index, split) in splits.iter().enumerate().rev() {
            let left = row_of(builder, &rows, split.left);
            let right = row_of(builder, &rows, split.right);
            rows[index] = Some(split.select(builder, &self.features[split.feature], left, right));
        }
        row_of(builder, &rows, 0)
    }
}

impl Ensemble {
    fn ranges(&self) -> Vec<Range> {
        let mut ranges: Vec<Range> = self.start.iter().copied().map(Range::of).collect();
        for tree in &self.trees {
            for (output, range) in ranges.iter_mut().enumerate() {
                range.add(tree.leaves.iter().map(|leaf| leaf[output].into()));
            }
        }
        ranges
    }
}

impl Trees {
    fn check(&self) -> Result<(), Error> {
        let is_width = |bits| (1..=MAX_FEATURE_BITS).contains(bits);
        let has_features = !self.feature_bits.is_empty() && self.feature_bits.iter().all(is_width);
        require(has_features, "a feature has an impossible width")?;
        require(!self.ensembles.is_empty(), "it has no scores")?;
        let mut gates = 0;
        for ensemble in &self.ensembles {
            require(!ensemble.start.is_empty(), "an ensemble has no scores")?;
            for tree in &ensemble.trees {
                tree.check(&self.feature_bits, ensemble.start.len())?;
                gates += tree.splits.iter().map(Split::gates).sum::<usize>();
            }
        }
        if gates > MAX_CMUX {
            return Err(Error::TooLarge(gates));
        }
        Ok(())
    }

    pub(super) fn lower(&self, budget: &Budget, share_of_noise: f64) -> Result<Lowered, Error> {
        self.check()?;
        let gadget = budget.controls.ok_or(Error::TooNoisy)?.gadgets[usize::from(GADGET)];
        let encoding = Encoding::Controls(Scales {
            base_log: gadget.base_log,
            levels: gadget.levels,
        });
        let wires = self.feature_bits.iter().sum::<u32>() * gadget.levels;
        let mut builder = Builder::with_inputs(*budget, &vec![WireKind::Fresh; wires as usize]);
        let (mut inputs, mut features, mut first) = (Vec::new(), Vec::new(), 0);
        for &bits in &self.feature_bits {
            inputs.push(Type {
                encoding,
                ..Type::unsigned(bits * gadget.levels)
            });
            features.push(builder.fresh_controls(Wire(first), bits as usize, GADGET)?);
            first += bits * gadget.levels;
        }

        let ranges: Vec<Range> = self.ensembles.iter().flat_map(Ensemble::ranges).collect();
        let chain = Chain {
            bits: Range::signed_bits(&ranges)?,
            share_of_noise,
        };
        let mut scores = Vec::with_capacity(ranges.len());
        for ensemble in &self.ensembles {
            let term = |tree| TreeTerm {
                tree,
                features: &features,
                cmux_variance: gadget.cmux_gaussian + gadget.fresh_cmux_product,
            };
            let terms: Vec<TreeTerm> = ensemble.trees.iter().map(term).collect();
            let terms: Vec<&dyn Term> = terms.iter().map(|term| term as _).collect();
            scores.extend(chain.sum(&mut builder, &ensemble.start, &terms)?);
        }
        Ok(Lowered {
            builder,
            inputs,
            scores,
        })
    }
}
