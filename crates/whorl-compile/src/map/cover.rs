//! Picks one recipe for each form, by area flow and then by exact local area, as LUT mappers do
//! (Mishchenko, Chatterjee and Brayton, "Improvements to technology mapping for LUT-based FPGAs").
//!
//! *Area* is bootstraps. A form's *area flow* is its own area and its operands' flows, shared among
//! its readers. Its *exact area* is what would go out of use with it. Its *arrival* is the number of
//! lookups on the longest path to it.

use super::choices::{Choices, Item, Recipe};
use whorl_program::cancel::{Cancel, Cancelled};

/// A tie goes to a form's own recipe, whose wires are coarser and so add less noise.
const FINER_COST: f32 = 0.001;

/// Flow can grow exponentially through reconvergent paths; it must stay finite and keep its units.
const MAX_FLOW: f32 = 1e6;

/// How far below a form its exact area is counted. The bound keeps the work linear.
const REMOVAL_DEPTH: u32 = 5;
/// A rival recipe is followed a little further, so that it finds all that the removal freed.
const ADDITION_DEPTH: u32 = REMOVAL_DEPTH + 3;

/// A near tie goes to the earlier arrival: each lookup less on the path is worth this much area...
const AREA_PER_ARRIVAL: f32 = 0.01;
/// ...for so few lookups that it never outweighs a real difference.
const MAX_ARRIVAL_CREDIT: f32 = 3.0;

/// A form that nothing waits for.
const NO_DEADLINE: u32 = u32::MAX;

/// What a cover makes least.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CoverGoal {
    Count,
    /// The depth, and then the count at that depth.
    Depth,
}

/// What one pass over the forms picks by.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Criterion {
    Arrival,
    AreaFlow,
    ExactArea,
}

/// Where a form comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pick {
    /// It is an input or a wide operation's output, or nothing is picked yet.
    Given,
    /// The next finer form of the same node, multiplied.
    Finer,
    Recipe(u32),
}

#[derive(Clone, Copy)]
struct FormState {
    pick: Pick,
    flow: f32,
    arrival: u32,
    deadline: u32,
}

pub struct Cover<'a> {
    pub choices: &'a Choices,
    /// Whether recipes that are products may be picked.
    with_products: bool,
    forms: Vec<FormState>,
    /// For each item, the items in use that read it.
    readers: Vec<u32>,
    /// For each node, the readers that its flow is shared among.
    expected_readers: Vec<f32>,
    /// The items whose readers a trial has changed, so that it can be undone.
    changed: Vec<Item>,
}

impl<'a> Cover<'a> {
    pub fn new(
        choices: &'a Choices,
        goal: CoverGoal,
        with_products: bool,
        cancel: Cancel,
    ) -> Result<Self, Cancelled> {
        use Criterion::{AreaFlow, Arrival, ExactArea};
        let unpicked = FormState {
            pick: Pick::Given,
            flow: 0.0,
            arrival: 0,
            deadline: NO_DEADLINE,
        };
        let mut cover = Self {
            choices,
            with_products,
            forms: vec![unpicked; choices.forms()],
            readers: vec![0; choices.forms() + choices.lookups.len()],
            expected_readers: choices.fanouts.iter().map(|&count| count as f32).collect(),
            changed: Vec::new(),
        };
        for form in cover.wanted_forms() {
            cover.readers[form as usize] += 1;
        }
        // Each criterion's second pass gains a little, and a third next to nothing.
        let passes: &[Criterion] = match goal {
            CoverGoal::Count => &[AreaFlow, AreaFlow, ExactArea, ExactArea],
            CoverGoal::Depth => &[Arrival, ExactArea, ExactArea],
        };
        for &criterion in passes {
            for node in 0..choices.nodes() {
                cancel.check()?;
                cover.pick_for_node(node, criterion);
            }
            if criterion != ExactArea {
                cover.recount_readers();
            }
            if goal == CoverGoal::Depth {
                cover.set_deadlines();
            }
        }
        Ok(cover)
    }

    pub fn readers(&self, item: Item) -> u32 {
        self.readers[item as usize]
    }

    /// The readers of all the forms of a node.
    pub fn readers_of_node(&self, node: usize) -> u32 {
        let encodings = 0..self.choices.encodings();
        encodings
            .map(|encoding| self.readers(self.choices.form(node, encoding)))
            .sum()
    }

    /// A form's recipe, if the form is in use and has one of its own.
    pub fn recipe_in_use(&self, form: Item) -> Option<&'a Recipe> {
        match self.forms[form as usize].pick {
            Pick::Recipe(index) if self.readers(form) > 0 => Some(self.recipe(index)),
            _ => None,
        }
    }

    pub fn has_products(&self) -> bool {
        let mut recipes = (0..self.forms.len() as Item).filter_map(|form| self.recipe_in_use(form));
        recipes.any(|recipe| recipe.is_product)
    }

    fn recipe(&self, index: u32) -> &'a Recipe {
        &self.choices.recipes[index as usize]
    }

    fn output_forms(&self) -> impl Iterator<Item = Item> + use<'a> {
        let choices = self.choices;
        let outputs = choices.outputs.iter();
        outputs.map(|signal| choices.form(signal.node(), choices.fresh()))
    }

    fn wide_operand_forms(&self) -> impl Iterator<Item = Item> + use<'a> {
        let uses = self.choices.wide_uses.iter();
        uses.flat_map(|wide| wide.operand_forms.iter().copied())
    }

    /// The forms that are read from outside the cover.
    fn wanted_forms(&self) -> impl Iterator<Item = Item> + use<'a> {
        self.output_forms().chain(self.wide_operand_forms())
    }

    /// What `form` reads under `pick`.
    fn operands_under(&self, form: Item, pick: Pick) -> ItemOperands<'a> {
        match pick {
            Pick::Given => ItemOperands::Listed(&[]),
            Pick::Finer => ItemOperands::One([form + 1]),
            Pick::Recipe(index) => ItemOperands::Listed(self.recipe(index).items()),
        }
    }

    /// What an item reads as the cover stands.
    fn operands(&self, item: Item) -> ItemOperands<'a> {
        match self.choices.lookup(item) {
            Some(lookup) => ItemOperands::Listed(self.choices.operands_of(lookup)),
            None => self.operands_under(item, self.forms[item as usize].pick),
        }
    }

    fn cost_of_pick(&self, pick: Pick) -> f32 {
        match pick {
            Pick::Given => 0.0,
            Pick::Finer => FINER_COST,
            Pick::Recipe(index) => self.recipe(index).cost,
        }
    }

    /// An item's own area as the cover stands.
    fn cost(&self, item: Item) -> f32 {
        match self.choices.lookup(item) {
            Some(lookup) => lookup.cost,
            None => self.cost_of_pick(self.forms[item as usize].pick),
        }
    }

    /// Picks for each form of a node, the finest first, since a coarser one may use it.
    fn pick_for_node(&mut self, node: usize, criterion: Criterion) {
        let choices = self.choices;
        if choices.recipes_of(node).is_empty() {
            return;
        }
        let fresh = choices.fresh();
        let is_wanted_fresh = self.readers(choices.form(node, fresh)) > 0;
        let finest = if is_wanted_fresh { fresh } else { fresh - 1 };
        let with_products = self.with_products;
        for encoding in (0..=finest).rev() {
            let serves = |&index: &u32| {
                let recipe = &choices.recipes[index as usize];
                [encoding, fresh].contains(&recipe.encoding.into())
                    && (with_products || !recipe.is_product)
            };
            let uses_carry = |index: u32| {
                let lookup = choices.lookup(choices.recipes[index as usize].first_item());
                lookup.is_some_and(|lookup| lookup.frees_sum)
            };
            let recipes = choices.recipes_of(node).filter(serves);
            // Neither a sum nor a carry gains by moving to a full adder alone, so both start there.
            let only_adders = criterion == Criterion::AreaFlow && recipes.clone().any(uses_carry);
            let recipes = recipes.filter(|&index| !only_adders || uses_carry(index));
            let finer = (encoding < finest).then_some(Pick::Finer);
            let picks = recipes.map(Pick::Recipe).chain(finer);
            self.pick_best(choices.form(node, encoding), picks, criterion);
        }
    }

    fn pick_best(&mut self, form: Item, picks: impl Iterator<Item = Pick>, criterion: Criterion) {
        let old = self.forms[form as usize];
        // Exact areas are taken with the form's present operands out of the cover.
        let is_counted = criterion == Criterion::ExactArea && self.readers(form) > 0;
        if is_counted {
            for &operand in self.operands(form).iter() {
                self.try_removing(operand, REMOVAL_DEPTH);
            }
        }
        let expected_readers = self.expected_readers[self.choices.node_of(form)];
        let mut best = old;
        let mut best_score = f32::INFINITY;
        for pick in picks {
            let (flow, arrival) = self.flow_and_arrival(form, pick);
            if arrival > old.deadline && pick != old.pick {
                continue;
            }
            let score = match criterion {
                // The flow, squeezed below 1, breaks ties.
                Criterion::Arrival => arrival as f32 + flow / (flow + 1.0),
                Criterion::AreaFlow => flow,
                Criterion::ExactArea => self.exact_area(form, pick),
            };
            let sooner_by = best.arrival as f32 - arrival as f32;
            let credit = sooner_by.clamp(-MAX_ARRIVAL_CREDIT, MAX_ARRIVAL_CREDIT);
            if score < best_score + AREA_PER_ARRIVAL * credit {
                best_score = score;
                best.pick = pick;
                best.flow = (flow / expected_readers).min(MAX_FLOW);
                best.arrival = arrival;
            }
        }
        for removed in self.changed.drain(..) {
            self.readers[removed as usize] += 1;
        }
        self.forms[form as usize] = best;
        if is_counted && best.pick != old.pick {
            for &operand in self.operands_under(form, best.pick).iter() {
                self.add_reader(operand);
            }
            for &operand in self.operands_under(form, old.pick).iter() {
                self.remove_reader(operand);
            }
        }
    }

    /// The area flow, before it is shared, and the arrival of `form` under `pick`.
    fn flow_and_arrival(&self, form: Item, pick: Pick) -> (f32, u32) {
        let recipe = match pick {
            Pick::Given => return (0.0, 0),
            Pick::Finer => {
                let finer = self.forms[form as usize + 1];
                return (self.flow_and_arrival(form + 1, finer.pick).0, finer.arrival);
            }
            Pick::Recipe(index) => self.recipe(index),
        };
        let mut flow = recipe.cost;
        let mut arrival = 0;
        for &item in recipe.items() {
            if let Some(operand) = self.forms.get(item as usize) {
                flow += operand.flow;
                arrival = arrival.max(operand.arrival);
            }
        }
        if let Some(lookup) = self.choices.lookup(recipe.first_item()) {
            // The recipe's leaves are among the lookup's, and their flow counts once.
            flow = recipe.cost + lookup.cost;
            for &item in self.choices.operands_of(lookup) {
                let operand = self.forms[item as usize];
                flow += operand.flow;
                arrival = arrival.max(operand.arrival + 1);
            }
        }
        (flow, arrival)
    }

    /// The area that `pick` would bring into use.
    fn exact_area(&mut self, form: Item, pick: Pick) -> f32 {
        let changed_before = self.changed.len();
        let mut area = 0.0;
        for &operand in self.operands_under(form, pick).iter() {
            area += self.try_adding(operand, ADDITION_DEPTH);
        }
        for added in self.changed.drain(changed_before..) {
            self.readers[added as usize] -= 1;
        }
        area + self.cost_of_pick(pick)
    }

    /// Takes a reader from `item`, and from all that goes out of use with it, down to `depth`.
    fn try_removing(&mut self, item: Item, depth: u32) {
        if depth == 0 && self.readers(item) == 1 {
            return;
        }
        self.readers[item as usize] -= 1;
        self.changed.push(item);
        if self.readers(item) == 0 {
            for &operand in self.operands(item).iter() {
                self.try_removing(operand, depth - 1);
            }
        }
    }

    /// The area of all that one more reader of `item` brings into use.
    fn try_adding(&mut self, item: Item, depth: u32) -> f32 {
        if self.readers(item) > 0 {
            return 0.0;
        }
        if depth == 0 {
            // What lies deeper is guessed, on the dear side.
            return 1.0 + self.forms.get(item as usize).map_or(1.0, |form| form.flow);
        }
        self.readers[item as usize] += 1;
        self.changed.push(item);
        let mut area = 0.0;
        for &operand in self.operands(item).iter() {
            area += self.try_adding(operand, depth - 1);
        }
        self.cost(item) + area
    }

    fn add_reader(&mut self, item: Item) {
        let mut stack = vec![item];
        while let Some(item) = stack.pop() {
            self.readers[item as usize] += 1;
            if self.readers(item) == 1 {
                stack.extend(self.operands(item).iter());
            }
        }
    }

    fn remove_reader(&mut self, item: Item) {
        let mut stack = vec![item];
        while let Some(item) = stack.pop() {
            self.readers[item as usize] -= 1;
            if self.readers(item) == 0 {
                stack.extend(self.operands(item).iter());
            }
        }
    }

    fn recount_readers(&mut self) {
        self.readers.fill(0);
        for form in self.wanted_forms() {
            self.add_reader(form);
        }
        for node in 0..self.choices.nodes() {
            // A third of the old guess stays, or two covers could take turns for ever.
            let counted = self.readers_of_node(node) as f32;
            let blended = (self.expected_readers[node] + 2.0 * counted) / 3.0;
            self.expected_readers[node] = blended.max(1.0);
        }
    }

    /// Bounds each form's arrival so that no output comes later than the last one does now, and no
    /// operand of a wide operation later than it does now.
    fn set_deadlines(&mut self) {
        let choices = self.choices;
        for form in &mut self.forms {
            form.deadline = NO_DEADLINE;
        }
        let arrivals = self.output_forms();
        let arrivals = arrivals.map(|form| self.forms[form as usize].arrival);
        let depth = arrivals.max().unwrap_or(0);
        for form in self.output_forms() {
            self.require(form, depth);
        }
        for form in self.wide_operand_forms() {
            self.require(form, self.forms[form as usize].arrival);
        }
        // Readers come first: later nodes, and a node's coarser forms.
        for node in (0..choices.nodes()).rev() {
            for encoding in 0..choices.encodings() {
                self.pass_on_deadline(choices.form(node, encoding));
            }
        }
    }

    fn pass_on_deadline(&mut self, form: Item) {
        let choices = self.choices;
        let deadline = self.forms[form as usize].deadline;
        if deadline == NO_DEADLINE {
            return;
        }
        for &item in self.operands(form).iter() {
            let Some(lookup) = choices.lookup(item) else {
                self.require(item, deadline);
                continue;
            };
            for &operand in choices.operands_of(lookup) {
                self.require(operand, deadline.saturating_sub(1));
            }
        }
    }

    fn require(&mut self, form: Item, deadline: u32) {
        let form = &mut self.forms[form as usize];
        form.deadline = form.deadline.min(deadline);
    }
}

/// The items that one item reads. It borrows nothing from the cover, which may change meanwhile.
enum ItemOperands<'a> {
    Listed(&'a [Item]),
    One([Item; 1]),
}

impl ItemOperands<'_> {
    fn iter(&self) -> std::slice::Iter<'_, Item> {
        match self {
            Self::Listed(items) => items.iter(),
            Self::One(item) => item.iter(),
        }
    }
}
