//! Picks one recipe for each form, by area flow and then by exact local area, as LUT mappers do
//! (Mishchenko, Chatterjee and Brayton, "Improvements to technology mapping for LUT-based FPGAs").

use super::choices::{Choices, Item, NONE};

/// In place of a recipe: the next finer form of the same node, multiplied.
pub const FINER: u32 = NONE - 1;

/// A tie goes to a form's own recipe, whose wires are coarser and so add less noise.
const FINER_COST: f32 = 0.001;

/// Flow can grow exponentially through reconvergent paths; it must stay finite and keep its units.
const MAX_FLOW: f32 = 1e6;

/// How far below a form its exact area is counted. The bound keeps the work linear.
const HORIZON: u32 = 5;

/// What the cover spends last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    Count,
    /// The least depth, and the least count at that depth.
    Depth,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Measure {
    Arrival,
    Flow,
    Exact,
}

#[derive(Clone, Copy)]
struct Form {
    pick: u32,
    /// The form's cost to one of its readers.
    flow: f32,
    arrival: u32,
    required: u32,
}

pub struct Cover<'a> {
    pub choices: &'a Choices,
    /// Whether recipes that are products may be picked.
    products: bool,
    forms: Vec<Form>,
    /// For each item, the items in use that read it.
    readers: Vec<u32>,
    expected_readers: Vec<f32>,
    /// The items whose readers a trial has changed.
    trail: Vec<Item>,
}

impl<'a> Cover<'a> {
    pub fn new(choices: &'a Choices, goal: Goal, products: bool) -> Self {
        let mut cover = Self {
            choices,
            products,
            forms: vec![
                Form {
                    pick: NONE,
                    flow: 0.0,
                    arrival: 0,
                    required: u32::MAX
                };
                choices.forms()
            ],
            readers: vec![0; choices.forms() + choices.gates.len()],
            expected_readers: choices
                .fanouts
                .iter()
                .map(|&fanout| fanout as f32)
                .collect(),
            trail: Vec::new(),
        };
        let start: &[_] = if goal == Goal::Depth {
            &[Measure::Arrival]
        } else {
            &[Measure::Flow, Measure::Flow]
        };
        for &measure in start.iter().chain(&[Measure::Exact, Measure::Exact]) {
            cover.pass(measure);
            if goal == Goal::Depth {
                cover.require_present_depth();
            }
        }
        cover
    }

    /// A form's recipe, [`FINER`], or [`NONE`] for an input.
    pub fn pick(&self, form: Item) -> u32 {
        self.forms[form as usize].pick
    }

    pub fn readers(&self, item: Item) -> u32 {
        self.readers[item as usize]
    }

    pub fn has_products(&self) -> bool {
        let mut in_use = self
            .forms
            .iter()
            .zip(&self.readers)
            .filter(|&(_, &readers)| readers > 0);
        in_use.any(|(form, _)| {
            self.choices
                .recipes
                .get(form.pick as usize)
                .is_some_and(|recipe| recipe.is_product)
        })
    }

    fn outputs(&self) -> impl Iterator<Item = Item> + use<'a> {
        let choices = self.choices;
        choices
            .outputs
            .iter()
            .map(move |signal| choices.form(signal.node(), choices.fresh_level()))
    }

    /// Calls `visit` on what `pick` reads as the recipe of `form`, and returns its own cost.
    fn each_read(choices: &Choices, form: Item, pick: u32, mut visit: impl FnMut(Item)) -> f32 {
        match pick {
            NONE => 0.0,
            FINER => {
                visit(form + 1);
                FINER_COST
            }
            recipe => {
                let recipe = &choices.recipes[recipe as usize];
                recipe.operands().iter().for_each(|&item| visit(item));
                recipe.cost
            }
        }
    }

    /// The same for any item as it stands.
    fn each_operand(&mut self, item: Item, mut visit: impl FnMut(&mut Self, Item)) -> f32 {
        let choices = self.choices;
        match choices.gate(item) {
            Some(gate) => {
                choices
                    .gate_operands(gate)
                    .iter()
                    .for_each(|&operand| visit(self, operand));
                gate.cost
            }
            None => Self::each_read(choices, item, self.pick(item), |operand| {
                visit(self, operand)
            }),
        }
    }

    fn pass(&mut self, measure: Measure) {
        let (choices, fresh, products) = (self.choices, self.choices.fresh_level(), self.products);
        if self.outputs().all(|output| self.readers(output) == 0) {
            self.outputs()
                .for_each(|output| self.readers[output as usize] += 1);
        }
        for node in (0..choices.fanouts.len()).filter(|&node| !choices.recipes_of(node).is_empty())
        {
            let is_output = self.readers(choices.form(node, fresh)) > 0;
            for level in (0..fresh + usize::from(is_output)).rev() {
                let finer = (level + 1 < fresh + usize::from(is_output)).then_some(FINER);
                let serves = |&recipe: &u32| {
                    let recipe = &choices.recipes[recipe as usize];
                    [level, fresh].contains(&recipe.level.into())
                        && (products || !recipe.is_product)
                };
                let recipes = choices.recipes_of(node).filter(serves);
                // Neither a sum nor a carry gains by moving to a full adder alone, so both start there.
                let adds = |&recipe: &u32| {
                    choices
                        .gate(choices.recipes[recipe as usize].items[0])
                        .is_some_and(|gate| gate.frees_sum)
                };
                let start_there =
                    measure == Measure::Flow && recipes.clone().any(|recipe| adds(&recipe));
                let recipes = recipes.filter(|recipe| !start_there || adds(recipe));
                self.choose(
                    node,
                    choices.form(node, level),
                    recipes.chain(finer),
                    measure,
                );
            }
        }
        if measure != Measure::Exact {
            self.readers.fill(0);
            self.outputs().for_each(|output| self.add_reader(output));
            for (expected, forms) in self
                .expected_readers
                .iter_mut()
                .zip(self.readers.chunks(choices.levels()))
            {
                *expected = ((*expected + 2.0 * forms.iter().sum::<u32>() as f32) / 3.0).max(1.0);
            }
        }
    }

    fn choose(
        &mut self,
        node: usize,
        form: Item,
        picks: impl Iterator<Item = u32>,
        measure: Measure,
    ) {
        let (choices, old) = (self.choices, self.forms[form as usize]);
        let in_use = measure == Measure::Exact && self.readers(form) > 0;
        if in_use {
            self.each_operand(form, |cover, operand| cover.try_removing(operand, HORIZON));
        }
        let removed = self.trail.len();
        let mut best = (f32::INFINITY, old);
        for pick in picks {
            let (flow, arrival) = self.estimate(form, pick);
            if arrival > old.required && pick != old.pick {
                continue;
            }
            let score = match measure {
                Measure::Arrival => arrival as f32 + flow / (flow + 1.0),
                Measure::Flow => flow,
                Measure::Exact => {
                    let mut area = 0.0;
                    area += Self::each_read(choices, form, pick, |operand| {
                        area += self.try_adding(operand, HORIZON + 3)
                    });
                    self.trail
                        .drain(removed..)
                        .for_each(|item| self.readers[item as usize] -= 1);
                    area
                }
            };
            let margin = 0.01 * (best.1.arrival as f32 - arrival as f32).clamp(-3.0, 3.0);
            if score < best.0 + margin {
                best = (
                    score,
                    Form {
                        pick,
                        flow: (flow / self.expected_readers[node]).min(MAX_FLOW),
                        arrival,
                        ..old
                    },
                );
            }
        }
        self.trail
            .drain(..)
            .for_each(|item| self.readers[item as usize] += 1);
        self.forms[form as usize] = best.1;
        if in_use && best.1.pick != old.pick {
            Self::each_read(choices, form, best.1.pick, |operand| {
                self.add_reader(operand)
            });
            Self::each_read(choices, form, old.pick, |operand| {
                self.remove_reader(operand)
            });
        }
    }

    /// The area flow and the depth of `form` under `pick`.
    fn estimate(&self, form: Item, pick: u32) -> (f32, u32) {
        if pick == FINER {
            let finer = self.forms[form as usize + 1];
            return (self.estimate(form + 1, finer.pick).0, finer.arrival);
        }
        let recipe = &self.choices.recipes[pick as usize];
        let (mut flow, mut arrival) = (recipe.cost, 0);
        for operand in recipe
            .operands()
            .iter()
            .filter_map(|&item| self.forms.get(item as usize))
        {
            (flow, arrival) = (flow + operand.flow, arrival.max(operand.arrival));
        }
        if let Some(gate) = self.choices.gate(recipe.items[0]) {
            // The recipe's leaves are among the gate's.
            flow = recipe.cost + gate.cost;
            for operand in self
                .choices
                .gate_operands(gate)
                .iter()
                .map(|&item| self.forms[item as usize])
            {
                (flow, arrival) = (flow + operand.flow, arrival.max(operand.arrival + 1));
            }
        }
        (flow, arrival)
    }

    fn try_removing(&mut self, item: Item, horizon: u32) {
        if horizon == 0 && self.readers(item) == 1 {
            return;
        }
        self.readers[item as usize] -= 1;
        self.trail.push(item);
        if self.readers(item) == 0 {
            self.each_operand(item, |cover, operand| {
                cover.try_removing(operand, horizon - 1)
            });
        }
    }

    /// The cost of all that one more reader of `item` brings into use.
    fn try_adding(&mut self, item: Item, horizon: u32) -> f32 {
        if self.readers(item) > 0 {
            return 0.0;
        }
        if horizon == 0 {
            return 1.0 + self.forms.get(item as usize).map_or(1.0, |form| form.flow);
        }
        self.readers[item as usize] += 1;
        self.trail.push(item);
        let mut area = 0.0;
        self.each_operand(item, |cover, operand| {
            area += cover.try_adding(operand, horizon - 1)
        }) + area
    }

    fn add_reader(&mut self, item: Item) {
        self.trail.push(item);
        while let Some(item) = self.trail.pop() {
            self.readers[item as usize] += 1;
            if self.readers(item) == 1 {
                self.each_operand(item, |cover, operand| cover.trail.push(operand));
            }
        }
    }

    fn remove_reader(&mut self, item: Item) {
        self.trail.push(item);
        while let Some(item) = self.trail.pop() {
            self.readers[item as usize] -= 1;
            if self.readers(item) == 0 {
                self.each_operand(item, |cover, operand| cover.trail.push(operand));
            }
        }
    }

    /// Bounds each form's arrival so that no output comes later than the last one does now.
    fn require_present_depth(&mut self) {
        let choices = self.choices;
        let depth = self
            .outputs()
            .map(|output| self.forms[output as usize].arrival)
            .max()
            .unwrap_or(0);
        self.forms
            .iter_mut()
            .for_each(|form| form.required = u32::MAX);
        self.outputs()
            .for_each(|output| self.forms[output as usize].required = depth);
        let forms = (0..choices.fanouts.len())
            .rev()
            .flat_map(|node| (0..choices.levels()).map(move |level| choices.form(node, level)));
        for form in forms {
            let required = self.forms[form as usize].required;
            if required == u32::MAX {
                continue;
            }
            self.each_operand(form, |cover, item| {
                let mut bound = |operand: Item, by: u32| {
                    let required = &mut cover.forms[operand as usize].required;
                    *required = by.min(*required);
                };
                match choices.gate(item) {
                    Some(gate) => choices
                        .gate_operands(gate)
                        .iter()
                        .for_each(|&operand| bound(operand, required.saturating_sub(1))),
                    None => bound(item, required),
                }
            });
        }
    }
}
