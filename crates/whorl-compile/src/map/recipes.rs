//! Turns each node's cut functions into recipes.

use rustc_hash::FxHashMap;

use super::choices::{HALF, Item, QUARTER, Recipe, encoding_for};
use super::cuts::Cut;
use super::finder::{CutFunction, Finder, MAX_GROUPED_LEAVES};
use super::shape::{AffineForm, ShapeLibrary};
use whorl_program::cancel::{Cancel, Cancelled};

/// The most lookups of other nodes that one function tries to borrow, which keeps the work linear.
const MAX_BORROWED: usize = 8;

// The refreshes that a free sum is expected to cause, for each whole table's budget that it takes.
// A sum at 1/2 causes fewer: its terms can cancel, and a 1-bit table has the most room.
const REFRESHES_AT_HALF: f32 = 0.2;
const REFRESHES_AT_FINER: f32 = 0.75;

/// The refreshes that a product is expected to cause: it leaves two terms where a gate leaves one.
const PRODUCT_COST: f32 = 0.15;

/// Another node's lookup on the same leaves, times a factor, as a term of a free sum.
#[derive(Clone, Copy)]
struct Borrowed {
    lookup: Item,
    truth: u64,
    factor: i8,
}

/// The factors of a borrowed lookup that differ in this encoding: modulo 2, modulo 4, and beyond.
fn factors_to_try(encoding: usize) -> &'static [i8] {
    match encoding {
        HALF => &[1],
        QUARTER => &[1, 2, -1],
        _ => &[1, 2, -1, -2],
    }
}

impl Finder {
    pub fn write_recipes(&mut self, cancel: Cancel) -> Result<(), Cancelled> {
        let mut recipes = Vec::new();
        let mut product_lookups = FxHashMap::default();
        for index in 0..self.functions.len() {
            cancel.check()?;
            let function = self.functions[index];
            let starts = &mut self.choices.recipe_starts;
            starts.resize(function.node as usize + 1, recipes.len() as u32);

            if let Some(lookup) = function.lookup {
                // The node is the lookup, or 1 − lookup.
                let complemented = function.cut.is_complemented();
                let mut recipe = Recipe::new(self.choices.fresh(), complemented.into());
                recipe.add(lookup, if complemented { -1 } else { 1 });
                recipes.push(recipe);
            }
            if function.cut.size <= MAX_GROUPED_LEAVES {
                for encoding in 0..self.choices.fresh() {
                    self.write_free_recipes(index, encoding, &mut recipes);
                }
                for select in 0..function.cut.size.into() {
                    let product = self.product_recipe(&function.cut, select, &mut product_lookups);
                    recipes.extend(product);
                }
            }
        }
        let nodes = self.choices.nodes();
        let starts = &mut self.choices.recipe_starts;
        starts.resize(nodes + 1, recipes.len() as u32);
        self.choices.recipes = recipes;
        Ok(())
    }

    /// The sum of the function's leaves that equals it, or else those that borrow a lookup.
    fn write_free_recipes(&self, index: usize, encoding: usize, recipes: &mut Vec<Recipe>) {
        let function = &self.functions[index];
        if let Some(recipe) = self.free_recipe(function, None, encoding) {
            recipes.push(recipe);
            return;
        }
        let others = self.group(index as u32).skip(1);
        let gates = others.filter_map(|other| Some((self.nonlinear_lookup(other)?, other)));
        for (lookup, other) in gates.take(MAX_BORROWED) {
            for &factor in factors_to_try(encoding) {
                let borrowed = Borrowed {
                    lookup,
                    truth: other.cut.normalised_truth(),
                    factor,
                };
                if let Some(recipe) = self.free_recipe(function, Some(borrowed), encoding) {
                    recipes.push(recipe);
                    break;
                }
            }
        }
    }

    fn nonlinear_lookup(&self, function: &CutFunction) -> Option<Item> {
        let item = function.lookup?;
        let shape = self.choices.lookup(item)?.shape;
        (self.choices.shapes[shape].bits > 1).then_some(item)
    }

    /// A node's form as a sum of its leaves and of `borrowed`.
    fn free_recipe(
        &self,
        function: &CutFunction,
        borrowed: Option<Borrowed>,
        encoding: usize,
    ) -> Option<Recipe> {
        let choices = &self.choices;
        let bits = choices.unit_bits[encoding];
        let cut = &function.cut;
        let left_to_leaves = |row: usize| match borrowed {
            Some(Borrowed { truth, factor, .. }) => {
                cut.value(row) - i32::from(factor) * (truth >> row & 1) as i32
            }
            // The row that never occurs takes the value that makes the function affine.
            None if function.impossible_row == Some(row as u8) => {
                2 * cut.value(row ^ 1) - cut.value(row ^ 3)
            }
            None => cut.value(row),
        };
        let affine = AffineForm::matching(left_to_leaves, cut.size.into(), bits)?;

        let mut recipe = Recipe::new(encoding, affine.constant);
        if let Some(Borrowed { lookup, factor, .. }) = borrowed {
            recipe.add(lookup, factor);
        }
        for (&leaf, weight) in cut.leaves().iter().zip(affine.weights) {
            if weight != 0 {
                let form = choices.form(leaf as usize, encoding_for(weight, bits));
                recipe.add(form, weight);
            }
        }
        let noise_share = choices.shapes.noise_share(bits, recipe.weights());
        let refreshes = match encoding {
            HALF => REFRESHES_AT_HALF,
            _ => REFRESHES_AT_FINER,
        };
        recipe.cost = noise_share * refreshes;
        (noise_share < 1.0).then_some(recipe)
    }

    /// The form at 1/2 of `s·x ⊕ (an XOR of leaves)`, where `s` is leaf `select` and `x` is the XOR of
    /// the others. Only `s` is needed at 1/4, so a multiplexer, `s·(a ⊕ b) ⊕ b`, is one lookup.
    fn product_recipe(
        &mut self,
        cut: &Cut,
        select: usize,
        known_lookups: &mut FxHashMap<[Item; 3], Item>,
    ) -> Option<Recipe> {
        let size = usize::from(cut.size);
        // Any other AND has both operands at 1/4 at no cost.
        if size == 2 && !self.is_xor[cut.nodes[1 - select] as usize] {
            return None;
        }
        let without_product = |row: usize| {
            let s = (row >> select & 1) as i32;
            let x = (row & !(1 << select)).count_ones() as i32;
            (cut.value(row) + s * x) % 2
        };
        let xored = AffineForm::matching(without_product, size, 1)?;
        let choices = &mut self.choices;
        let shape = ShapeLibrary::PRODUCTS[size - 2];
        if choices.shapes[shape].noise_share > 1.0 {
            return None;
        }

        let others = || (0..size).filter(|&leaf| leaf != select);
        let s = choices.form(cut.nodes[select] as usize, QUARTER);
        let mut operands = [s, 0, 0];
        for (operand, leaf) in operands[1..].iter_mut().zip(others()) {
            *operand = choices.form(cut.nodes[leaf] as usize, HALF);
        }
        let lookup = *known_lookups
            .entry(operands)
            .or_insert_with(|| choices.add_lookup(shape, &operands[..size], 1.0));

        // In quarters: the lookup, less the s that it carries along, plus each XORed leaf twice.
        let mut recipe = Recipe::new(HALF, 2 * xored.constant);
        recipe.is_product = true;
        recipe.cost = PRODUCT_COST;
        recipe.add(lookup, 1);
        recipe.add(s, 2 * xored.weights[select] - 1);
        for (&operand, leaf) in operands[1..].iter().zip(others()) {
            if xored.weights[leaf] != 0 {
                recipe.add(operand, 2);
            }
        }
        Some(recipe)
    }
}
