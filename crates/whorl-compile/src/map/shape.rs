//! Which functions one weighted sum and one negacyclic table compute.

use rustc_hash::FxHashMap;

use super::cuts::MAX_LEAVES;
use whorl_program::budget::Budget;
use whorl_program::program::Table;
use whorl_program::sum::torus;

/// The widest table that is searched for: its slots fill a word.
const MAX_BITS: u32 = 6;

/// A Boolean function as `table(Σ weight·leaf / 2^bits)`.
#[derive(Clone, Debug)]
pub struct Shape {
    pub bits: u32,
    pub weights: Vec<i8>,
    /// The slots that the sum reaches where the function is 0, and where it is 1.
    slots: [u64; 2],
    /// The function's value at a slot plus its value half a turn on: 0, 1 or 2.
    pub mirror: u8,
    /// The share of the table's noise budget that fresh operands take.
    pub load: f32,
}

impl Shape {
    /// The table that yields the function at `1 / 2^unit_bits`, less [`Self::offset`].
    pub fn table(&self, unit_bits: u32) -> Table {
        let mirror = i32::from(self.mirror);
        let half_units = |slot: u32| {
            (0..2)
                .find(|&value| self.slots[value] >> slot & 1 == 1)
                .map(|value| 2 * value as i32 - mirror)
        };
        let opposite = |slot: u32| half_units(slot + (1 << (self.bits - 1))).map(|value| -value);
        Table::new(self.bits, |slot| {
            torus(
                half_units(slot).or(opposite(slot)).unwrap_or(-mirror),
                unit_bits + 1,
            )
        })
    }

    pub fn offset(&self, unit_bits: u32) -> u32 {
        torus(self.mirror.into(), unit_bits + 1)
    }
}

/// The shapes found so far under one budget.
pub struct Shapes {
    budget: Budget,
    /// The finest encoding of any wire.
    finest: u32,
    found: Vec<Shape>,
    known: FxHashMap<(u64, u8), Option<u32>>,
}

impl std::ops::Index<u32> for Shapes {
    type Output = Shape;
    fn index(&self, index: u32) -> &Shape {
        &self.found[index as usize]
    }
}

impl Shapes {
    /// The shape that returns a bit at 1/2 unchanged: a refresh.
    pub const REFRESH: u32 = 0;

    /// With `s` at 1/4 and the XOR `x` of one or two bits at 1/2, the table (0, 1, 0, −1)/4 yields
    /// `s/4 + s·x/2`: no bit, but the product at 1/2 once `s` is taken away.
    pub const PRODUCTS: [u32; 2] = [1, 2];

    pub fn new(budget: &Budget, finest: u32) -> Self {
        let refresh = Shape {
            bits: 1,
            weights: vec![1],
            slots: [1, 2],
            mirror: 1,
            load: 0.0,
        };
        let mut shapes = Self {
            budget: *budget,
            finest,
            found: vec![refresh],
            known: FxHashMap::default(),
        };
        for weights in [vec![1, 2], vec![1, 2, 2]] {
            let load = shapes.load(2, weights.iter().copied());
            shapes.found.push(Shape {
                bits: 2,
                weights,
                slots: [0b01, 0b10],
                mirror: 0,
                load,
            });
        }
        shapes
    }

    /// The share of a `bits`-bit table's budget that these weights take on fresh wires, each in the
    /// finest encoding. At most 1 means that refreshing the operands always makes the sum fit.
    pub fn load(&self, bits: u32, weights: impl IntoIterator<Item = i8>) -> f32 {
        let squares: u64 = weights
            .into_iter()
            .map(|weight| u64::from(weight.unsigned_abs()).pow(2))
            .sum();
        (squares << (2 * (self.finest - bits))) as f32 / self.budget.max_weight(bits) as f32
    }

    /// The narrowest table for a function of `size` leaves, with the least noise.
    pub fn find(&mut self, truth: u64, size: u8) -> Option<u32> {
        if let Some(&known) = self.known.get(&(truth, size)) {
            return known;
        }
        let shape =
            (1..=self.finest.min(MAX_BITS)).find_map(|bits| self.search(truth, size.into(), bits));
        let index = shape.map(|shape| {
            self.found.push(shape);
            self.found.len() as u32 - 1
        });
        self.known.insert((truth, size), index);
        index
    }

    fn search(&self, truth: u64, size: usize, bits: u32) -> Option<Shape> {
        let allowed = self.budget.max_weight(bits) >> (2 * (self.finest - bits));
        let mut search = Search {
            bits,
            size,
            weights: [0; MAX_LEAVES],
            bound: allowed.saturating_add(1),
            best: None,
        };
        let cofactors: Vec<[u64; 2]> = (0..1 << size)
            .map(|x| if truth >> x & 1 == 1 { [0, 1] } else { [1, 0] })
            .collect();
        search.extend(&cofactors, 0, 0);
        search.best.map(|shape| Shape {
            load: self.load(bits, shape.weights.iter().copied()),
            ..shape
        })
    }
}

/// Branch and bound over the weights, one leaf at a time.
struct Search {
    bits: u32,
    size: usize,
    weights: [i8; MAX_LEAVES],
    bound: u64,
    best: Option<Shape>,
}

impl Search {
    /// `cofactors` holds, for each value of the leaves from `leaf` on, the slots that the earlier ones reach.
    fn extend(&mut self, cofactors: &[[u64; 2]], leaf: usize, squares: u64) {
        let Some(mirror) = [1, 0, 2]
            .into_iter()
            .find(|&mirror| cofactors.iter().all(|&slots| self.allows(slots, mirror)))
        else {
            return;
        };
        if leaf == self.size {
            let weights = self.weights[..leaf].to_vec();
            self.best = Some(Shape {
                bits: self.bits,
                weights,
                slots: cofactors[0],
                mirror,
                load: 0.0,
            });
            self.bound = squares;
            return;
        }
        let half = 1i8 << (self.bits - 1);
        // Small weights, the binary weight that tells all inputs apart, and the half turn that is an XOR.
        let small = if self.size <= 4 { 4 } else { 2 };
        let magnitudes =
            (1..=half).filter(|&weight| weight <= small || weight == half || weight == 1 << leaf);
        let mut merged = [[0; 2]; 1 << (MAX_LEAVES - 1)];
        for magnitude in magnitudes {
            let squares = squares + (magnitude as u64).pow(2);
            let signs = if leaf == 0 || magnitude == half || magnitude > small {
                1
            } else {
                2
            };
            for weight in [magnitude, -magnitude].into_iter().take(signs) {
                if squares + (self.size - leaf - 1) as u64 >= self.bound {
                    return;
                }
                for (slots, pair) in merged.iter_mut().zip(cofactors.chunks_exact(2)) {
                    *slots =
                        [0, 1].map(|value| pair[0][value] | self.turned(pair[1][value], weight));
                }
                self.weights[leaf] = weight;
                self.extend(&merged[..cofactors.len() / 2], leaf + 1, squares);
            }
        }
    }

    fn turned(&self, slots: u64, by: i8) -> u64 {
        let count = 1u32 << self.bits;
        let wide = u128::from(slots) << (by as u32 % count);
        (wide | wide >> count) as u64 & u64::MAX >> (64 - count)
    }

    /// Whether a table with this mirror sum can be 0 on `zeros` and 1 on `ones`.
    fn allows(&self, [zeros, ones]: [u64; 2], mirror: u8) -> bool {
        let opposite = |slots| self.turned(slots, 1 << (self.bits - 1));
        let clashes = match mirror {
            0 => ones & opposite(zeros | ones),
            1 => zeros & opposite(zeros) | ones & opposite(ones),
            _ => zeros & opposite(zeros | ones),
        };
        clashes | zeros & ones == 0
    }
}

/// `value` modulo `2^bits`, nearest to zero.
pub fn centred(value: i32, bits: u32) -> i32 {
    ((value.wrapping_neg() << (32 - bits)) >> (32 - bits)).wrapping_neg()
}

/// The weights and constant with which `value(x) ≡ constant + Σ weight·leaf` modulo `2^bits`.
pub fn linear(value: impl Fn(usize) -> i32, size: usize, bits: u32) -> Option<([i8; 3], i8)> {
    let constant = value(0);
    let weights = [0, 1, 2].map(|leaf| {
        if leaf < size {
            centred(value(1 << leaf) - constant, bits)
        } else {
            0
        }
    });
    let predicted = |x: usize| {
        constant
            + (0..size)
                .map(|leaf| weights[leaf] * (x >> leaf & 1) as i32)
                .sum::<i32>()
    };
    (3..1 << size)
        .all(|x| centred(value(x) - predicted(x), bits) == 0)
        .then(|| (weights.map(|weight| weight as i8), constant as i8))
}
