//! Which functions one weighted sum and one negacyclic table compute.
//!
//! AND has the shape `table(a/4 + b/4)`: the sum reaches slots 0 and 1 where the function is 0, and
//! slot 2 where it is 1. A table is negacyclic, so its values at opposite slots add up to one number,
//! the shape's *mirror sum*. Here slots 0 and 2 make that 1.

use rustc_hash::FxHashMap;

use super::cuts::MAX_LEAVES;
use whorl_program::budget::Budget;
use whorl_program::program::Table;
use whorl_program::sum::{Torus, torus};

/// The widest table that is searched for: its slots fill a word.
const MAX_BITS: u32 = 6;

/// A Boolean function as `table(Σ weight·leaf / 2^bits)`.
#[derive(Clone, Debug)]
pub struct LookupShape {
    pub bits: u32,
    pub weights: Vec<i8>,
    slots: Slots,
    /// The function's value at a slot plus its value half a turn on: 0, 1 or 2.
    pub mirror_sum: u8,
    /// The share of the table's noise budget that fresh operands take.
    pub noise_share: f32,
}

/// The slots that a sum reaches where a function is 0, and where it is 1, as bit sets.
#[derive(Clone, Copy, Debug, Default)]
struct Slots {
    zeros: u64,
    ones: u64,
}

impl Slots {
    fn value_at(self, slot: u32) -> Option<i32> {
        if self.zeros >> slot & 1 == 1 {
            Some(0)
        } else if self.ones >> slot & 1 == 1 {
            Some(1)
        } else {
            None
        }
    }
}

impl LookupShape {
    /// The table that yields the function at `1 / 2^unit_bits`, less [`Self::offset`].
    pub fn table(&self, unit_bits: u32) -> Table {
        let mirror_sum = i32::from(self.mirror_sum);
        let half_turn = 1 << (self.bits - 1);
        Table::new(self.bits, |slot| {
            let opposite = self.slots.value_at(slot + half_turn);
            let mirrored = opposite.map(|value| mirror_sum - value);
            let value = self.slots.value_at(slot).or(mirrored).unwrap_or(0);
            // Less half the mirror sum, opposite values are each other's negatives.
            torus(2 * value - mirror_sum, unit_bits + 1)
        })
    }

    pub fn offset(&self, unit_bits: u32) -> Torus {
        torus(self.mirror_sum.into(), unit_bits + 1)
    }
}

/// The shapes found so far under one budget.
pub struct ShapeLibrary {
    budget: Budget,
    /// The finest encoding of any wire.
    finest: u32,
    shapes: Vec<LookupShape>,
    /// By truth table and number of leaves. `None` if the function has no shape.
    known: FxHashMap<(u64, u8), Option<u32>>,
}

impl std::ops::Index<u32> for ShapeLibrary {
    type Output = LookupShape;
    fn index(&self, index: u32) -> &LookupShape {
        &self.shapes[index as usize]
    }
}

impl ShapeLibrary {
    /// The shape that returns a bit at 1/2 unchanged: a refresh.
    pub const REFRESH: u32 = 0;

    /// With `s` at 1/4 and the XOR `x` of one or two bits at 1/2, the table (0, 1, 0, −1)/4 yields
    /// `s/4 + s·x/2`: no bit, but the product at 1/2 once `s` is taken away.
    pub const PRODUCTS: [u32; 2] = [1, 2];

    pub fn new(budget: &Budget, finest: u32) -> Self {
        let identity = Slots {
            zeros: 0b01,
            ones: 0b10,
        };
        let refresh = LookupShape {
            bits: 1,
            weights: vec![1],
            slots: identity,
            mirror_sum: 1,
            noise_share: 0.0,
        };
        let mut library = Self {
            budget: *budget,
            finest,
            shapes: vec![refresh],
            known: FxHashMap::default(),
        };
        for weights in [vec![1, 2], vec![1, 2, 2]] {
            library.shapes.push(LookupShape {
                bits: 2,
                noise_share: library.noise_share(2, &weights),
                weights,
                slots: identity,
                mirror_sum: 0,
            });
        }
        library
    }

    /// The share of a `bits`-bit table's budget that these weights take on fresh wires, each in the
    /// finest encoding. At most 1 means that refreshing the operands always makes the sum fit.
    pub fn noise_share(&self, bits: u32, weights: &[i8]) -> f32 {
        let squares: u64 = weights.iter().map(|&weight| square(weight)).sum();
        (squares << (2 * (self.finest - bits))) as f32 / self.budget.max_weight(bits) as f32
    }

    /// The narrowest table for a function of `leaves` leaves, with the least noise.
    pub fn find(&mut self, truth: u64, leaves: u8) -> Option<u32> {
        if let Some(&known) = self.known.get(&(truth, leaves)) {
            return known;
        }
        let mut widths = 1..=self.finest.min(MAX_BITS);
        let shape = widths.find_map(|bits| self.search(truth, leaves.into(), bits));
        let index = shape.is_some().then_some(self.shapes.len() as u32);
        self.shapes.extend(shape);
        self.known.insert((truth, leaves), index);
        index
    }

    fn search(&self, truth: u64, leaves: usize, bits: u32) -> Option<LookupShape> {
        let allowed = self.budget.max_weight(bits) >> (2 * (self.finest - bits));
        let mut search = WeightSearch {
            bits,
            leaves,
            weights: [0; MAX_LEAVES],
            bound: allowed.saturating_add(1),
            best: None,
        };
        // With no weight chosen yet, every row lies on slot 0.
        let on_slot_0 = |row: usize| Slots {
            zeros: !truth >> row & 1,
            ones: truth >> row & 1,
        };
        let rows: Vec<Slots> = (0..1 << leaves).map(on_slot_0).collect();
        search.extend(&rows, 0, 0);
        let mut shape = search.best?;
        shape.noise_share = self.noise_share(bits, &shape.weights);
        Some(shape)
    }
}

fn square(weight: i8) -> u64 {
    u64::from(weight.unsigned_abs()).pow(2)
}

/// Branch and bound over the weights, one leaf at a time.
struct WeightSearch {
    bits: u32,
    leaves: usize,
    weights: [i8; MAX_LEAVES],
    /// A better shape's squared weight is below this.
    bound: u64,
    best: Option<LookupShape>,
}

impl WeightSearch {
    /// `cofactors` holds, for each value of the leaves from `leaf` on, the slots that the earlier
    /// ones reach. Their weights' squares add up to `squares`.
    fn extend(&mut self, cofactors: &[Slots], leaf: usize, squares: u64) {
        let suits_all = |&sum: &u8| cofactors.iter().all(|&slots| self.allows(slots, sum));
        // A mirror sum of 1 comes first, since only such a lookup can absorb an XOR.
        let Some(mirror_sum) = [1, 0, 2].into_iter().find(suits_all) else {
            return;
        };
        if leaf == self.leaves {
            self.best = Some(LookupShape {
                bits: self.bits,
                weights: self.weights[..leaf].to_vec(),
                slots: cofactors[0],
                mirror_sum,
                noise_share: 0.0,
            });
            self.bound = squares;
            return;
        }
        let mut merged = [Slots::default(); 1 << (MAX_LEAVES - 1)];
        for weight in self.weights_to_try(leaf) {
            let squares = squares + square(weight);
            let least_to_come = (self.leaves - leaf - 1) as u64;
            if squares + least_to_come >= self.bound {
                return;
            }
            for (slots, pair) in merged.iter_mut().zip(cofactors.chunks_exact(2)) {
                slots.zeros = pair[0].zeros | self.turned(pair[1].zeros, weight);
                slots.ones = pair[0].ones | self.turned(pair[1].ones, weight);
            }
            self.weights[leaf] = weight;
            self.extend(&merged[..cofactors.len() / 2], leaf + 1, squares);
        }
    }

    /// By rising size: small weights, the binary weight that tells all rows apart, and the half turn
    /// that is an XOR.
    fn weights_to_try(&self, leaf: usize) -> impl Iterator<Item = i8> + use<> {
        let half_turn = 1i8 << (self.bits - 1);
        // The search is exponential in the leaves, so many leaves get fewer weights.
        let small = if self.leaves <= 4 { 4 } else { 2 };
        let is_tried = move |&weight: &i8| {
            if weight > 0 {
                weight <= small || weight == half_turn || weight == 1 << leaf
            } else {
                // Negating every weight changes nothing, and neither does negating a half turn.
                leaf > 0 && -weight <= small && -weight != half_turn
            }
        };
        let both_signs = (1..=half_turn).flat_map(|size| [size, -size]);
        both_signs.filter(is_tried)
    }

    /// A set of slots, each moved `by` slots round the torus.
    fn turned(&self, slots: u64, by: i8) -> u64 {
        let count = 1u32 << self.bits;
        let moved = u128::from(slots) << (by as u32 % count);
        let wrapped = (moved | (moved >> count)) as u64;
        wrapped & (u64::MAX >> (64 - count))
    }

    /// Whether a table with this mirror sum can take these values.
    fn allows(&self, Slots { zeros, ones }: Slots, mirror_sum: u8) -> bool {
        let opposite = |slots| self.turned(slots, 1 << (self.bits - 1));
        let clashes = match mirror_sum {
            0 => ones & opposite(zeros | ones),
            1 => (zeros & opposite(zeros)) | (ones & opposite(ones)),
            _ => zeros & opposite(zeros | ones),
        };
        clashes == 0 && zeros & ones == 0
    }
}

/// `value` modulo `2^bits`, nearest to zero. A half turn is positive.
pub fn centred(value: i32, bits: u32) -> i32 {
    let unused_bits = 32 - bits;
    // Sign extension makes a half turn negative, so it is done on the negative.
    ((value.wrapping_neg() << unused_bits) >> unused_bits).wrapping_neg()
}

/// `constant + Σ weight·leaf`, over three leaves at most.
pub struct AffineForm {
    pub weights: [i8; 3],
    pub constant: i8,
}

impl AffineForm {
    /// The form that equals `value(row)` modulo `2^bits` on every row of `leaves` leaves, if any does.
    pub fn matching(value: impl Fn(usize) -> i32, leaves: usize, bits: u32) -> Option<Self> {
        let constant = value(0);
        let mut weights = [0; 3];
        for (leaf, weight) in weights.iter_mut().enumerate().take(leaves) {
            *weight = centred(value(1 << leaf) - constant, bits) as i8;
        }
        for row in 0..1 << leaves {
            let set_leaves = (0..leaves).filter(|leaf| row >> leaf & 1 == 1);
            let sum: i32 = set_leaves.map(|leaf| i32::from(weights[leaf])).sum();
            if centred(value(row) - constant - sum, bits) != 0 {
                return None;
            }
        }
        Some(Self {
            weights,
            constant: constant as i8,
        })
    }
}
