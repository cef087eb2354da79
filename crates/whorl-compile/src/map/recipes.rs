//! Turns each node's matches into recipes.

use rustc_hash::FxHashMap;

use super::choices::{Item, NONE, Recipe};
use super::cuts::{Cut, normalised};
use super::finder::{Finder, Match};
use super::shape::{Shapes, linear};

impl Finder {
    pub fn write_recipes(&mut self) {
        let (mut recipes, mut products) = (Vec::new(), FxHashMap::default());
        for index in 0..self.matches.len() {
            let found = self.matches[index];
            self.choices
                .recipe_starts
                .resize(found.node as usize + 1, recipes.len() as u32);
            if found.gate != NONE {
                let inverted = i8::from(normalised(found.cut.truth).1);
                let whole = Recipe {
                    constant: inverted,
                    level: self.choices.fresh_level() as u8,
                    ..Recipe::default()
                };
                recipes.push(whole.plus((found.gate, 1 - 2 * inverted)));
            }
            if found.cut.size <= 3 {
                (0..self.choices.fresh_level())
                    .for_each(|level| self.write_free_recipes(index, level, &mut recipes));
                for select in 0..found.cut.size.into() {
                    recipes.extend(self.product_recipe(&found.cut, select, &mut products));
                }
            }
        }
        self.choices
            .recipe_starts
            .resize(self.choices.fanouts.len() + 1, recipes.len() as u32);
        self.choices.recipes = recipes;
    }

    fn write_free_recipes(&self, index: usize, level: usize, recipes: &mut Vec<Recipe>) {
        let (choices, found) = (&self.choices, &self.matches[index]);
        if let Some(recipe) = self.free_recipe(found, None, level) {
            return recipes.push(recipe);
        }
        let is_nonlinear = |other: &&Match| {
            choices
                .gate(other.gate)
                .is_some_and(|gate| choices.shapes[gate.shape].bits > 1)
        };
        let factors = &[1, 2, -1, -2][..[1, 3, 4][level]];
        for other in self
            .group(index as u32)
            .skip(1)
            .filter(is_nonlinear)
            .take(8)
        {
            recipes.extend(
                factors
                    .iter()
                    .find_map(|&factor| self.free_recipe(found, Some((other, factor)), level)),
            );
        }
    }

    /// A node's form as a sum of its leaves and a multiple of another node's gate on the same leaves.
    fn free_recipe(
        &self,
        found: &Match,
        helper: Option<(&Match, i8)>,
        level: usize,
    ) -> Option<Recipe> {
        let (choices, bits) = (&self.choices, self.choices.level_bits[level]);
        let bit = |truth: u64, x: usize| (truth >> x & 1) as i32;
        let value = |x: usize| match (found.never, helper) {
            // The pair that never occurs takes the value that makes the function linear.
            (Some(never), None) if x == usize::from(never) => {
                2 * bit(found.cut.truth, x ^ 1) - bit(found.cut.truth, x ^ 3)
            }
            (_, Some((other, factor))) => {
                bit(found.cut.truth, x) - i32::from(factor) * bit(normalised(other.cut.truth).0, x)
            }
            _ => bit(found.cut.truth, x),
        };
        let (weights, constant) = linear(value, found.cut.size.into(), bits)?;
        let leaves = found
            .cut
            .leaves()
            .iter()
            .zip(weights)
            .filter(|&(_, weight)| weight != 0);
        let leaves = leaves.map(|(&leaf, weight)| {
            (
                choices.form(leaf as usize, choices.level_for(weight, bits)),
                weight,
            )
        });
        let operands = helper
            .map(|(other, factor)| (other.gate, factor))
            .into_iter()
            .chain(leaves);
        let mut recipe = operands.fold(
            Recipe {
                constant,
                level: level as u8,
                ..Recipe::default()
            },
            Recipe::plus,
        );
        let load = choices.shapes.load(bits, recipe.weights);
        recipe.cost = load * if level == 0 { 0.2 } else { 0.75 };
        (load < 1.0).then_some(recipe)
    }

    /// The form at 1/2 of `s·x ⊕ (an XOR of leaves)`, where `s` is leaf `select` and `x` is the XOR of
    /// the others. Only `s` is needed at 1/4, so a multiplexer, `s·(a ⊕ b) ⊕ b`, is one lookup.
    fn product_recipe(
        &mut self,
        cut: &Cut,
        select: usize,
        gates: &mut FxHashMap<[Item; 3], Item>,
    ) -> Option<Recipe> {
        let (size, choices) = (usize::from(cut.size), &mut self.choices);
        let others = || (0..size).filter(|&leaf| leaf != select);
        // Any other AND has both operands at 1/4 at no cost.
        if size == 2 && !self.is_xor[cut.nodes[1 - select] as usize] {
            return None;
        }
        let product =
            |x: usize| (x >> select & 1) as i32 * (x & !(1 << select)).count_ones() as i32;
        let (xored, constant) = linear(|x| ((cut.truth >> x) as i32 ^ product(x)) & 1, size, 1)?;
        let shape = Shapes::PRODUCTS[size - 2];
        if choices.shapes[shape].load > 1.0 {
            return None;
        }
        let mut operands = [choices.form(cut.nodes[select] as usize, 1), 0, 0];
        others()
            .zip(&mut operands[1..])
            .for_each(|(leaf, operand)| *operand = choices.form(cut.nodes[leaf] as usize, 0));
        let gate = *gates
            .entry(operands)
            .or_insert_with(|| choices.add_gate(shape, &operands[..size], 1.0));
        let empty = Recipe {
            constant: 2 * constant,
            is_product: true,
            cost: 0.15,
            ..Recipe::default()
        };
        let halves = others()
            .zip(&operands[1..])
            .filter(|&(leaf, _)| xored[leaf] != 0)
            .map(|(_, &operand)| (operand, 2));
        Some(
            [(gate, 1), (operands[0], 2 * xored[select] - 1)]
                .into_iter()
                .chain(halves)
                .fold(empty, Recipe::plus),
        )
    }
}
