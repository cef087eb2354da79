//! Writes a cover out as sums and lookups, counting noise exactly and refreshing where it runs out.

use rustc_hash::FxHashMap;

use super::choices::{Choices, HALF, Item, QUARTER, Recipe, WideUse, encoding_for};
use super::cover::Cover;
use super::draft::{Draft, DraftCall, DraftLookup, WireSource};
use super::shape::ShapeLibrary;
use crate::logic::Signal;
use crate::operations::TruthTable;
use whorl_program::budget::Budget;
use whorl_program::cancel::{Cancel, Cancelled};
use whorl_program::program::Bit;
use whorl_program::sum::{Sum, Wire, torus};

/// The noisiest bit at 1/4 that is offered to a circuit bootstrap as it is. Doubled to 1/2, as one bit
/// of each pair must be, this still leaves room for the other.
const MAX_CONTROL_WEIGHT: u64 = 3;

pub fn emit<'a>(
    cover: &Cover<'a>,
    budget: &'a Budget,
    inputs: usize,
    cancel: Cancel,
) -> Result<Draft<'a>, Cancelled> {
    let choices = cover.choices;
    let fresh = choices.fresh();
    let mut emitter = Emitter {
        choices,
        cover,
        draft: Draft::new(budget, &choices.shapes, inputs, choices.finest_bits()),
        forms: vec![None; choices.forms()],
        lookup_bits: lookup_encodings(cover),
        lookup_wires: vec![None; choices.lookups.len()],
        control_bits: FxHashMap::default(),
    };
    emitter.share(0, fresh, &Sum::default());
    for &(node, input) in &choices.inputs {
        emitter.share(node, fresh, &Wire(input).into());
    }
    let mut wide_uses = choices.wide_uses.iter().peekable();
    for node in 0..choices.nodes() {
        cancel.check()?;
        if let Some(wide) = wide_uses.next_if(|wide| wide.call.first_node == node) {
            emitter.emit_wide(wide);
        }
        for encoding in (0..=fresh).rev() {
            emitter.emit_form(node, encoding);
        }
    }
    for &output in &choices.outputs {
        let bit = emitter.bit(output.node(), fresh);
        emitter.draft.outputs.push(with_sign_of(output, bit).sum);
    }
    Ok(emitter.draft)
}

/// A signal's bit, given its node's.
fn with_sign_of(signal: Signal, bit: Bit) -> Bit {
    if signal.is_inverted() {
        Bit::new((-&bit.sum).shifted(torus(1, bit.bits)), bit.bits)
    } else {
        bit
    }
}

/// A recipe's weights and constant count multiples of `1 / 2^bits`.
fn weight_bits(choices: &Choices, form: Item, recipe: &Recipe) -> u32 {
    if recipe.is_product {
        2
    } else {
        choices.unit_bits_of(form)
    }
}

/// For each lookup, the unit bits of the coarsest encoding that serves all its readers. A finer one
/// would have to be multiplied, noise and all.
fn lookup_encodings(cover: &Cover) -> Vec<u32> {
    let choices = cover.choices;
    let mut unit_bits = vec![0; choices.lookups.len()];
    for form in 0..choices.forms() as Item {
        if let Some(recipe) = cover.recipe_in_use(form)
            && let Some(lookup) = choices.lookup_index(recipe.first_item())
        {
            let encoding = encoding_for(recipe.weights()[0], weight_bits(choices, form, recipe));
            unit_bits[lookup] = choices.unit_bits[encoding].max(unit_bits[lookup]);
        }
    }
    unit_bits
}

/// `Σ weight·item / 2^bits`.
#[derive(Clone, Copy)]
struct WeightedItems<'a> {
    items: &'a [Item],
    weights: &'a [i8],
    bits: u32,
}

struct Emitter<'a, 'b> {
    choices: &'a Choices,
    cover: &'b Cover<'a>,
    draft: Draft<'a>,
    /// The quietest sum so far for each form in use.
    forms: Vec<Option<Sum>>,
    lookup_bits: Vec<u32>,
    lookup_wires: Vec<Option<Wire>>,
    /// The bit that each node's control is made from. It never changes, so that controls are shared.
    control_bits: FxHashMap<usize, Bit>,
}

impl<'a> Emitter<'a, '_> {
    fn form(&self, form: Item) -> &Sum {
        let sum = self.forms[form as usize].as_ref();
        sum.expect("a cover's operands come first")
    }

    fn known_form(&self, node: usize, encoding: usize) -> Option<&Sum> {
        self.forms[self.choices.form(node, encoding) as usize].as_ref()
    }

    fn bit(&self, node: usize, encoding: usize) -> Bit {
        let sum = self.form(self.choices.form(node, encoding));
        Bit::new(sum.clone(), self.choices.unit_bits[encoding])
    }

    /// Offers a node's form to its own encoding and the coarser ones, which take it if it is quieter.
    fn share(&mut self, node: usize, encoding: usize, sum: &Sum) {
        let choices = self.choices;
        for coarser in 0..=encoding {
            let form = choices.form(node, coarser);
            if self.cover.readers(form) == 0 {
                continue;
            }
            let (from_bits, to_bits) = (choices.unit_bits[encoding], choices.unit_bits[coarser]);
            let offered = self.draft.coarsened(sum, from_bits, to_bits);
            let known = &mut self.forms[form as usize];
            let is_noisier = |known: &Sum| known.squared_weight() > offered.squared_weight();
            if known.as_ref().is_none_or(is_noisier) {
                *known = Some(offered);
            }
        }
    }

    fn emit_form(&mut self, node: usize, encoding: usize) {
        let form = self.choices.form(node, encoding);
        let Some(recipe) = self.cover.recipe_in_use(form) else {
            return;
        };
        self.emit_lookup(recipe.first_item(), node);
        let bits = self.choices.unit_bits_of(form);
        let terms = WeightedItems {
            items: recipe.items(),
            weights: recipe.weights(),
            bits: weight_bits(self.choices, form, recipe),
        };
        let constant = torus(recipe.constant.into(), terms.bits);
        // A form must stay quiet enough to be refreshed, by a 1-bit table on its multiple at 1/2.
        let can_be_refreshed = |draft: &Draft, sum: &Sum| {
            draft.fits(&draft.coarsened(sum, bits, 1), 1) && draft.is_short(sum)
        };
        let Some(from_finer) = self.known_form(node, encoding) else {
            let sum = self.fitted_sum(terms, can_be_refreshed).shifted(constant);
            self.share(node, encoding, &sum);
            return;
        };
        // The cover had a reason to pass the finer form by: this one is ready sooner. So it is
        // taken even if noisier, while it leaves half of a table's room to other terms.
        let tolerated = from_finer
            .squared_weight()
            .max(self.draft.allowed(bits) / 2);
        let own = self.sum_of(terms).shifted(constant);
        if own.squared_weight() <= tolerated && can_be_refreshed(&self.draft, &own) {
            self.share(node, encoding, &own);
            self.forms[form as usize] = Some(own);
        }
    }

    /// Gives the item a wire, if it is a lookup that has none yet.
    fn emit_lookup(&mut self, item: Item, node: usize) {
        let choices = self.choices;
        let Some(index) = choices.lookup_index(item) else {
            return;
        };
        if self.lookup_wires[index].is_some() {
            return;
        }
        let choice = &choices.lookups[index];
        let shape = &choices.shapes[choice.shape];
        let terms = WeightedItems {
            items: choices.operands_of(choice),
            weights: &shape.weights,
            bits: shape.bits,
        };
        let source = WireSource::Lookup(DraftLookup {
            sum: self.fitted_sum(terms, |draft, sum| draft.fits(sum, shape.bits)),
            shape: choice.shape,
            node,
            equal: None,
        });
        self.lookup_wires[index] = Some(self.draft.push(source, self.lookup_bits[index]));
    }

    fn emit_wide(&mut self, wide: &'a WideUse) {
        let choices = self.choices;
        let call = &wide.call;
        let data_operands = call.operation.data_operands();
        let mut operands = Vec::with_capacity(call.operands.len());
        for (position, &operand) in call.operands.iter().enumerate() {
            let bit = if data_operands.contains(&position) {
                self.bit(operand.node(), choices.fresh())
            } else {
                self.control_bit(operand.node())
            };
            operands.push(with_sign_of(operand, bit));
        }

        let position = self.draft.wires.len();
        // A table can hold its outputs in any encoding, so it takes the coarsest that serves.
        let is_table = call.operation_as::<TruthTable>().is_some();
        let mut outputs = Vec::with_capacity(call.nodes().len());
        for node in call.nodes() {
            let is_read = |&encoding: &usize| self.cover.readers(choices.form(node, encoding)) > 0;
            let Some(finest_read) = (0..choices.encodings()).rfind(is_read) else {
                outputs.push(None);
                continue;
            };
            let encoding = if is_table {
                finest_read
            } else {
                choices.fresh()
            };
            let wire = self
                .draft
                .push(WireSource::Wide, choices.unit_bits[encoding]);
            self.share(node, encoding, &wire.into());
            outputs.push(Some(wire));
        }
        self.draft.calls.push(DraftCall {
            call,
            operands,
            position,
            outputs,
        });
    }

    /// A node's bit at 1/4 where that is at hand and quiet, since a pair of controls needs one such.
    fn control_bit(&mut self, node: usize) -> Bit {
        if let Some(bit) = self.control_bits.get(&node) {
            return bit.clone();
        }
        let bit = match (self.known_form(node, QUARTER), self.known_form(node, HALF)) {
            (Some(sum), _) if sum.squared_weight() <= MAX_CONTROL_WEIGHT => {
                Bit::new(sum.clone(), 2)
            }
            (Some(sum), None) => Bit::new(self.draft.coarsened(sum, 2, 1), 1),
            _ => self.bit(node, HALF),
        };
        self.control_bits.insert(node, bit.clone());
        bit
    }

    fn sum_of(&self, terms: WeightedItems) -> Sum {
        let lookup = self.choices.lookup_index(terms.items[0]);
        let lookup_sum = lookup.and_then(|index| self.lookup_wires[index].map(Sum::from));
        let mut fixed = Vec::with_capacity(terms.items.len());
        let mut of_either_sign = Vec::new();
        for (position, (&item, &weight)) in terms.items.iter().zip(terms.weights).enumerate() {
            let (sum, unit_bits) = match (lookup, &lookup_sum) {
                (Some(index), Some(sum)) if position == 0 => (sum, self.lookup_bits[index]),
                _ => (self.form(item), self.choices.unit_bits_of(item)),
            };
            let factor = (i32::from(weight) << unit_bits) >> terms.bits;
            // A bit at 1/2 is its own negative, but its terms need not be.
            if unit_bits == 1 && !self.draft.is_plain_xor(sum) {
                of_either_sign.push((sum, factor));
            } else {
                fixed.push((sum, factor));
            }
        }
        let mut total = self.draft.combine(fixed);
        for (sum, factor) in of_either_sign {
            total = self.draft.xor(&total, sum, factor);
        }
        total
    }

    /// The same, with operands refreshed until it `fits`. Fresh operands always do, but where two
    /// are one wire; the program's builder then has the last word.
    fn fitted_sum(&mut self, terms: WeightedItems, fits: impl Fn(&Draft, &Sum) -> bool) -> Sum {
        let mut refreshed = 0u32;
        loop {
            let mut sum = self.sum_of(terms);
            if terms.bits == 1 {
                let draft = &self.draft;
                sum = draft.quietened(&sum, draft.wires.len(), draft.allowed(1));
            }
            if fits(&self.draft, &sum) {
                return sum;
            }
            let can_refresh = |&position: &usize| {
                let is_form = self.choices.lookup_index(terms.items[position]).is_none();
                is_form && refreshed >> position & 1 == 0
            };
            let gain = |at: usize| self.gain_of_refresh(terms.items[at], terms.weights[at]);
            let positions = (0..terms.items.len()).filter(can_refresh);
            let Some(best) = positions.max_by(|&a, &b| gain(a).total_cmp(&gain(b))) else {
                return sum;
            };
            refreshed |= 1 << best;
            self.refresh(terms.items[best]);
        }
    }

    /// The noise that this term brings to its sum, raised for a node with many readers, who gain too.
    fn gain_of_refresh(&self, form: Item, weight: i8) -> f32 {
        let sum = self.form(form);
        if sum.terms().len() <= 1 {
            return 0.0;
        }
        let scale = f32::from(weight).powi(2) * 4f32.powi(self.choices.unit_bits_of(form) as i32);
        let readers = self.cover.readers_of_node(self.choices.node_of(form));
        sum.squared_weight() as f32 * scale * (readers as f32).sqrt()
    }

    /// Replaces a node's forms by one new wire.
    fn refresh(&mut self, form: Item) {
        let choices = self.choices;
        let node = choices.node_of(form);
        let is_known = |&encoding: &usize| self.known_form(node, encoding).is_some();
        let coarsest = (0..choices.fresh()).find(is_known);
        let finest = (0..choices.fresh()).rfind(is_known);
        let (Some(coarsest), Some(finest)) = (coarsest, finest) else {
            return;
        };
        let noisy = self.bit(node, coarsest);
        let source = WireSource::Lookup(DraftLookup {
            sum: self.draft.coarsened(&noisy.sum, noisy.bits, 1),
            shape: ShapeLibrary::REFRESH,
            node,
            equal: self.known_form(node, finest).cloned(),
        });
        let wire = self.draft.push(source, choices.unit_bits[finest]);
        self.forms[form as usize] = None;
        self.share(node, finest, &wire.into());
    }
}
