//! Writes a cover out as sums and lookups, counting noise exactly and refreshing where it runs out.

use super::choices::{Choices, Item, NONE, Recipe};
use super::cover::{Cover, FINER};
use super::plan::{Plan, Step};
use super::shape::Shapes;
use whorl_program::budget::Budget;
use whorl_program::sum::{Sum, Wire, torus};

pub fn emit<'a>(cover: &Cover<'a>, budget: &'a Budget, inputs: usize) -> Plan<'a> {
    let choices = cover.choices;
    let (fresh, finest) = (
        choices.fresh_level(),
        choices.level_bits[choices.fresh_level()],
    );
    let mut emitter = Emitter {
        choices,
        cover,
        plan: Plan::new(budget, &choices.shapes, inputs, finest),
        forms: vec![None; choices.forms()],
        gates: vec![(0, NONE); choices.gates.len()],
    };
    emitter.encode_gates();
    emitter.share(0, fresh, Sum::default());
    choices
        .inputs
        .iter()
        .for_each(|&(node, input)| emitter.share(node, fresh, Wire(input).into()));
    for node in 0..choices.fanouts.len() {
        (0..=fresh)
            .rev()
            .for_each(|level| emitter.emit_form(node, level));
    }
    for signal in &choices.outputs {
        let bit = emitter.form(choices.form(signal.node(), fresh));
        let bit = if signal.is_inverted() {
            (-bit).shifted(torus(1, finest))
        } else {
            bit.clone()
        };
        emitter.plan.outputs.push(bit);
    }
    emitter.plan
}

struct Emitter<'a, 'b> {
    choices: &'a Choices,
    cover: &'b Cover<'a>,
    plan: Plan<'a>,
    forms: Vec<Option<Sum>>,
    /// Each gate's encoding, and its wire once it has one.
    gates: Vec<(u32, u32)>,
}

impl<'a> Emitter<'a, '_> {
    fn form(&self, form: Item) -> &Sum {
        self.forms[form as usize]
            .as_ref()
            .expect("a cover's operands come first")
    }

    fn bits_of(&self, form: Item) -> u32 {
        self.choices.level_bits[form as usize % self.choices.levels()]
    }

    fn recipe(&self, form: Item) -> Option<&'a Recipe> {
        let pick = self.cover.pick(form);
        (self.cover.readers(form) > 0 && pick != FINER && pick != NONE)
            .then(|| &self.choices.recipes[pick as usize])
    }

    /// A recipe's weights and constant count multiples of `1 / 2^bits`.
    fn weight_bits(&self, form: Item, recipe: &Recipe) -> u32 {
        if recipe.is_product {
            2
        } else {
            self.bits_of(form)
        }
    }

    /// Gives each gate the coarsest encoding, and so the least noise, that serves all its readers.
    fn encode_gates(&mut self) {
        for form in 0..self.choices.forms() as Item {
            let Some(recipe) = self.recipe(form) else {
                continue;
            };
            if let Some(gate) = (recipe.items[0] as usize).checked_sub(self.choices.forms()) {
                let bits = self.choices.level_bits[self
                    .choices
                    .level_for(recipe.weights[0], self.weight_bits(form, recipe))];
                self.gates[gate].0 = bits.max(self.gates[gate].0);
            }
        }
    }

    /// Offers a node's form to its own level and the coarser ones, which take it if it is quieter.
    fn share(&mut self, node: usize, level: usize, sum: Sum) {
        let choices = self.choices;
        for coarser in
            (0..=level).filter(|&coarser| self.cover.readers(choices.form(node, coarser)) > 0)
        {
            let scaled = self.plan.combine([(
                &sum,
                1 << (choices.level_bits[level] - choices.level_bits[coarser]),
            )]);
            let form = &mut self.forms[choices.form(node, coarser) as usize];
            if form
                .as_ref()
                .is_none_or(|old| scaled.squared_weight() < old.squared_weight())
            {
                *form = Some(scaled);
            }
        }
    }

    fn emit_form(&mut self, node: usize, level: usize) {
        let form = self.choices.form(node, level);
        let Some(recipe) = self.recipe(form) else {
            return;
        };
        let (bits, weight_bits) = (self.bits_of(form), self.weight_bits(form, recipe));
        self.emit_gate(recipe.items[0]);
        let constant = torus(recipe.constant.into(), weight_bits);
        // A form must stay quiet enough to be refreshed, by a 1-bit table on its multiple at 1/2.
        let fits = |plan: &Plan, sum: &Sum| {
            plan.fits(&plan.combine([(sum, 1 << (bits - 1))]), 1) && plan.is_short(sum)
        };
        if self.forms[form as usize].is_some() {
            let own = self
                .weighted(recipe.operands(), &recipe.weights, weight_bits)
                .shifted(constant);
            // The cover had a reason to pass the finer form by: this one is ready sooner.
            if own.squared_weight()
                <= self
                    .form(form)
                    .squared_weight()
                    .max(self.plan.allowed(bits) / 2)
                && fits(&self.plan, &own)
            {
                self.share(node, level, own.clone());
                self.forms[form as usize] = Some(own);
            }
            return;
        }
        let sum = self
            .fitted(recipe.operands(), &recipe.weights, weight_bits, fits)
            .shifted(constant);
        self.share(node, level, sum);
    }

    fn emit_gate(&mut self, item: Item) {
        let Some(gate) = self.choices.gate(item) else {
            return;
        };
        let index = item as usize - self.choices.forms();
        if self.gates[index].1 == NONE {
            let shape = &self.choices.shapes[gate.shape];
            let sum = self.fitted(
                self.choices.gate_operands(gate),
                &shape.weights,
                shape.bits,
                |plan, sum| plan.fits(sum, shape.bits),
            );
            self.gates[index].1 = self.plan.steps.len() as u32;
            self.plan.push(
                Step {
                    sum,
                    shape: gate.shape,
                    equal: None,
                },
                self.gates[index].0,
            );
        }
    }

    /// `Σ weight·item / 2^bits`.
    fn weighted(&self, items: &[Item], weights: &[i8], bits: u32) -> Sum {
        let gate = (items[0] as usize)
            .checked_sub(self.choices.forms())
            .map(|gate| self.gates[gate]);
        let gate = gate.map(|(unit_bits, wire)| (Sum::from(Wire(wire)), unit_bits));
        let terms = items
            .iter()
            .zip(weights)
            .enumerate()
            .map(|(index, (&item, &weight))| {
                let (sum, unit_bits) = match &gate {
                    Some((wire, unit_bits)) if index == 0 => (wire, *unit_bits),
                    _ => (self.form(item), self.bits_of(item)),
                };
                (
                    sum,
                    (i32::from(weight) << unit_bits) >> bits,
                    unit_bits == 1 && !self.plan.is_plain_xor(sum),
                )
            });
        let fixed = self.plan.combine(
            terms
                .clone()
                .filter(|&(.., free_sign)| !free_sign)
                .map(|(sum, factor, _)| (sum, factor)),
        );
        terms
            .filter(|&(.., free_sign)| free_sign)
            .fold(fixed, |total, (sum, factor, _)| {
                self.plan.xor(&total, sum, factor)
            })
    }

    /// The same, with operands refreshed until it `fits`. Fresh operands always do, but where two
    /// are one wire; the program's builder then has the last word.
    fn fitted(
        &mut self,
        items: &[Item],
        weights: &[i8],
        bits: u32,
        fits: impl Fn(&Plan, &Sum) -> bool,
    ) -> Sum {
        let mut refreshed = 0u32;
        loop {
            let mut sum = self.weighted(items, weights, bits);
            if bits == 1 {
                sum = self
                    .plan
                    .quietened(&sum, self.plan.steps.len(), self.plan.allowed(1));
            }
            if fits(&self.plan, &sum) {
                return sum;
            }
            let relief = |&index: &usize| {
                let (form, levels) = (items[index], self.choices.levels() as Item);
                let noise = self.form(form).squared_weight() as f32
                    * f32::from(weights[index]).powi(2)
                    * 4f32.powi(self.bits_of(form) as i32);
                let readers: u32 = (0..levels)
                    .map(|level| self.cover.readers(form - form % levels + level))
                    .sum();
                let is_wire = self.form(form).terms().len() <= 1;
                if is_wire {
                    0.0
                } else {
                    noise * (readers as f32).sqrt()
                }
            };
            let open = (0..items.len()).filter(|&index| {
                refreshed >> index & 1 == 0 && self.choices.gate(items[index]).is_none()
            });
            let Some(index) = open.max_by(|a, b| relief(a).total_cmp(&relief(b))) else {
                return sum;
            };
            refreshed |= 1 << index;
            self.refresh(items[index]);
        }
    }

    /// Replaces a node's forms by one new wire.
    fn refresh(&mut self, form: Item) {
        let (choices, node) = (self.choices, form as usize / self.choices.levels());
        let known = || {
            (0..choices.fresh_level())
                .filter(|&level| self.forms[choices.form(node, level) as usize].is_some())
        };
        let (Some(coarsest), Some(finest)) = (known().next(), known().next_back()) else {
            return;
        };
        let halves = self.plan.combine([(
            self.form(choices.form(node, coarsest)),
            1 << (choices.level_bits[coarsest] - 1),
        )]);
        let equal = Some(self.form(choices.form(node, finest)).clone());
        let wire = self.plan.push(
            Step {
                sum: halves,
                shape: Shapes::REFRESH,
                equal,
            },
            choices.level_bits[finest],
        );
        self.forms[form as usize] = None;
        self.share(node, finest, wire);
    }
}
