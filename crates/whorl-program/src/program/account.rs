//! The noise account: a bound on every wire's noise, and on every sum's.
//!
//! Inputs and lookups' results have one variance, and are independent of each other. A branch's results
//! are neither. Each carries the noise of the CMux gates on its path, and that of whichever packed wire
//! it selected. So the account keeps their *sources*: those controls and wires. Terms of a sum that
//! have a source in common, such as two results of one branch, add before they are squared.
//!
//! Fresh inputs are far quieter, but not independent: a public key leaves some of the same noise in all
//! that it encrypts. So all those in a sum add before they are squared too.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::rows::Numbering;
use super::{Branch, Node, OverBudget, Pack, Program, Promote, Source, WireKind};
use crate::budget::{Budget, ControlGadget, Controls, margin};
use crate::noise::Noise;
use crate::sum::{Sum, Wire};

/// Counting controls' repeats exactly may visit each step this often; past that, all their uses count.
const VISITS_PER_STEP: usize = 256;
/// One visit counts for this many controls, side by side in a vector.
const CONTROLS_PER_VISIT: usize = 16;
/// A wide output has the margin of a table of this many bits, with room for what a lookup would add.
const WIDE_OUTPUT_BITS: u32 = 2;
/// The mixtures of branch results and gates' outputs that are tried for a later run's sums.
const MIXTURES: u32 = 8;

#[derive(Clone)]
pub(super) struct Account {
    pub budget: Budget,
    /// For the outputs of packs and branches.
    derived: FxHashMap<Wire, Derived>,
}

#[derive(Clone)]
struct Derived {
    noise: Noise,
    /// In increasing order. The outputs of one node share the list.
    sources: Arc<[Wire]>,
}

impl Account {
    pub fn new(budget: Budget) -> Self {
        Self {
            budget,
            derived: FxHashMap::default(),
        }
    }

    /// `None` if the program is not whole, or needs controls that the budget lacks.
    pub fn of(program: &Program, budget: &Budget) -> Option<Self> {
        let mut account = Self::new(*budget);
        if program.needs_controls() {
            if !program.is_whole() || budget.controls?.row_len != program.row_len {
                return None;
            }
            for node in 0..program.nodes.len() {
                if let Node::Expand(expand) = &program.nodes[node] {
                    let gadget = account.controls().gadgets[usize::from(expand.gadget)];
                    if expand.levels() != gadget.levels as usize {
                        return None;
                    }
                }
                account.record(program, node);
            }
        }
        Some(account)
    }

    fn controls(&self) -> &Controls {
        let controls = self.budget.controls.as_ref();
        controls.expect("only a budget with controls has such nodes")
    }

    /// Whether a wire's noise comes from a pack or a branch.
    pub fn is_derived(&self, wire: Wire) -> bool {
        self.derived.contains_key(&wire)
    }

    /// Whether a sum's noise is more than its squared weight tells.
    fn has_unusual_wire(&self, program: &Program, sum: &Sum) -> bool {
        let is_unusual = |wire| self.is_derived(wire) || program.kind(wire) == WireKind::Fresh;
        sum.wires().any(is_unusual)
    }

    /// What a CMux under this control adds.
    fn gadget_of(&self, program: &Program, control: Wire) -> ControlGadget {
        let mut gadget = self.controls().gadgets[usize::from(program.gadget(control))];
        let driver = program.driver(control).map(|node| &program.nodes[node]);
        if let Some(Node::Expand(_)) = driver {
            gadget.cmux_product = gadget.fresh_cmux_product;
        }
        gadget
    }

    /// The wires that one wire's noise comes from.
    fn sources<'a>(&'a self, wire: &'a Wire) -> &'a [Wire] {
        match self.derived.get(wire) {
            Some(derived) => &derived.sources,
            None => std::slice::from_ref(wire),
        }
    }

    fn wire_noise(&self, program: &Program, wire: Wire) -> Noise {
        match self.derived.get(&wire) {
            Some(derived) => derived.noise,
            None if program.kind(wire) == WireKind::Public => Noise::default(),
            None => Noise::gaussian(self.budget.wire_variance),
        }
    }

    /// The noise of a sum.
    pub fn noise(&self, program: &Program, sum: &Sum) -> Noise {
        if !self.has_unusual_wire(program, sum) {
            return Noise::gaussian(secret_weight(program, sum) as f64 * self.budget.wire_variance);
        }
        let is_fresh = |&(wire, _): &(Wire, i32)| program.kind(wire) == WireKind::Fresh;
        let (fresh, terms): (Vec<_>, Vec<_>) = sum.terms().iter().copied().partition(is_fresh);
        let fresh_weight: f64 = fresh.iter().map(|&(_, w)| f64::from(w).abs()).sum();
        let mut total = Noise::gaussian(fresh_weight.powi(2) * self.budget.fresh_variance);
        let wires: Vec<Vec<Wire>> = terms.iter().map(|&(wire, _)| vec![wire]).collect();
        for family in self.families(&wires) {
            let mut together = Noise::default();
            for term in family {
                let (wire, weight) = terms[term];
                let noise = self.wire_noise(program, wire);
                together = together.plus_correlated(noise.scaled(f64::from(weight).powi(2)));
            }
            total = total.plus_independent(together);
        }
        total
    }

    /// Sorts the items, each a list of wires, into families so that no two families share a source.
    fn families(&self, items: &[Vec<Wire>]) -> Vec<Vec<usize>> {
        let mut parents: Vec<usize> = (0..items.len()).collect();
        let mut first_with_source: FxHashMap<Wire, usize> = FxHashMap::default();
        // The outputs of a node share one list, which need only be read once.
        let mut first_with_list: FxHashMap<*const Wire, usize> = FxHashMap::default();
        for (item, wires) in items.iter().enumerate() {
            for wire in wires {
                let sources = self.sources(wire);
                if let Some(&first) = first_with_list.get(&sources.as_ptr()) {
                    unite(&mut parents, first, item);
                    continue;
                }
                first_with_list.insert(sources.as_ptr(), item);
                for &source in sources {
                    let first = *first_with_source.entry(source).or_insert(item);
                    unite(&mut parents, first, item);
                }
            }
        }
        let mut families = vec![Vec::new(); items.len()];
        for item in 0..items.len() {
            families[root(&mut parents, item)].push(item);
        }
        families.retain(|family| !family.is_empty());
        families
    }

    /// Works out the noise of a node's outputs, from what the account holds for its operands.
    pub fn record(&mut self, program: &Program, node: usize) {
        let noises = match &program.nodes[node] {
            Node::Pack(pack) => vec![self.pack_noise(program, pack)],
            Node::Branch(branch) => self.branch_noise(program, branch),
            Node::Lookup(_) | Node::Promote(_) | Node::Expand(_) => return,
        };
        let sources = match self.derived.get(&program.first_outputs[node]) {
            Some(known) => known.sources.clone(),
            None => self.gather_sources(program, node),
        };
        for (wire, noise) in program.outputs_of(node).zip(noises) {
            let sources = sources.clone();
            self.derived.insert(wire, Derived { noise, sources });
        }
    }

    fn gather_sources(&self, program: &Program, node: usize) -> Arc<[Wire]> {
        let operands: Vec<Wire> = program.nodes[node].operands().collect();
        let mut sources = vec![program.first_outputs[node]];
        let mut lists_read = FxHashSet::default();
        for wire in &operands {
            let list = self.sources(wire);
            if program.kind(*wire) != WireKind::Public && lists_read.insert(list.as_ptr()) {
                sources.extend(list);
            }
        }
        sources.sort_unstable();
        sources.dedup();
        sources.into()
    }

    fn pack_noise(&self, program: &Program, pack: &Pack) -> Noise {
        let each = pack.sums.iter().map(|sum| self.noise(program, sum));
        let worst = each.fold(Noise::default(), Noise::max);
        worst.plus_independent(Noise::gaussian(self.controls().pack_variance))
    }

    /// The noise of each result, on the worst path that leads to it.
    fn branch_noise(&self, program: &Program, branch: &Branch) -> Vec<Noise> {
        let controls = self.controls();
        let gadget_of = |&wire: &Wire| self.gadget_of(program, wire);
        let gadgets: Vec<_> = branch.controls.iter().map(gadget_of).collect();
        let mut own_peak = 0.0f64;
        for (gadget, repeats) in gadgets.iter().zip(repeats(branch)) {
            let one_level = gadget.cmux_product / f64::from(gadget.levels);
            own_peak = own_peak.max(f64::from(repeats) * one_level);
        }
        // Along the steps a row's peak is only what it was given. That may have come from these very
        // controls, so theirs is added to it.
        let with_own_peak = |noise: Noise| Noise {
            peak: (noise.peak + own_peak).min(noise.product),
            ..noise
        };

        let mut noises: Vec<Noise> = Vec::with_capacity(branch.steps.len());
        for step in &branch.steps {
            let [low, high] = step.rows.map(|row| match row.source {
                Source::Clear(_) => Noise::default(),
                Source::Wire(wire) => self.wire_noise(program, branch.rows[wire as usize]),
                Source::Step(step) => noises[step as usize],
            });
            noises.push(match step.control {
                Some(control) => {
                    let gadget = &gadgets[control as usize];
                    let mut noise = low.max(high);
                    noise.gaussian += gadget.cmux_gaussian;
                    noise.product += gadget.cmux_product;
                    noise
                }
                None if low.variance() == 0.0 || high.variance() == 0.0 => low.max(high),
                None => with_own_peak(low).plus_correlated(with_own_peak(high)),
            });
        }
        let bridge = Noise::gaussian(controls.bridge_variance);
        let steps = branch.results.iter().map(|result| result.step as usize);
        steps
            .map(|step| with_own_peak(noises[step]).plus_independent(bridge))
            .collect()
    }

    /// Refuses a lookup that would break the failure bound.
    pub fn check_lookup(&self, program: &Program, sum: &Sum, bits: u32) -> Result<(), OverBudget> {
        if self.has_unusual_wire(program, sum) {
            return self.check_rotation(program, sum, bits, self.budget.lookup_variance);
        }
        let (weight, allowed) = (secret_weight(program, sum), self.budget.max_weight(bits));
        if weight > allowed {
            return Err(OverBudget {
                bits,
                weight,
                allowed,
            });
        }
        Ok(())
    }

    /// The same for a circuit bootstrap.
    pub fn check_promote(&self, program: &Program, promote: &Promote) -> Result<(), OverBudget> {
        let added = self.promote_variance(promote);
        self.check_rotation(program, &promote.sum, promote.bits(), added)
    }

    /// The same for a scale of a wide sum that the client will read.
    pub fn check_wide_output(&self, program: &Program, sum: &Sum) -> Result<(), OverBudget> {
        self.check_rotation(program, sum, WIDE_OUTPUT_BITS, self.budget.lookup_variance)
    }

    /// A bound on the probability that the client misreads it.
    pub fn wide_output_failure(&self, program: &Program, sum: &Sum) -> f64 {
        let room = Noise::gaussian(self.budget.lookup_variance);
        let noise = self.noise(program, sum).plus_independent(room);
        noise.tail(margin(WIDE_OUTPUT_BITS))
    }

    fn promote_variance(&self, promote: &Promote) -> f64 {
        match &self.budget.controls {
            Some(controls) => controls.gadgets[usize::from(promote.gadget)].promote_variance,
            None => f64::INFINITY,
        }
    }

    fn check_rotation(
        &self,
        program: &Program,
        sum: &Sum,
        bits: u32,
        added_variance: f64,
    ) -> Result<(), OverBudget> {
        let noise = self.noise(program, sum);
        let at_rotation = noise.plus_independent(Noise::gaussian(added_variance));
        if self.budget.forgives(bits, at_rotation) {
            return Ok(());
        }
        let budget = Budget {
            lookup_variance: added_variance,
            ..self.budget
        };
        let allowed = budget.max_weight(bits);
        // A heavy tail can be refused at a variance that a Gaussian would be allowed.
        let weight = (noise.variance() / budget.wire_variance).ceil() as u64;
        Err(OverBudget {
            bits,
            weight: weight.max(allowed + 1),
            allowed,
        })
    }

    /// The probability that a node rounds its sum to the wrong slot.
    pub fn failure(&self, program: &Program, node: &Node) -> f64 {
        let Some((sum, bits)) = program.rotation_of(node) else {
            return 0.0;
        };
        let added = match node {
            Node::Promote(promote) => self.promote_variance(promote),
            _ if program.is_public(sum) => return 0.0,
            _ => self.budget.lookup_variance,
        };
        let noise = self.noise(program, sum);
        noise
            .plus_independent(Noise::gaussian(added))
            .tail(margin(bits))
    }

    /// Refuses a program that has a bootstrap past the bound, or an output that is not fit to be an input.
    pub fn check(&self, program: &Program) -> Result<(), OverBudget> {
        for node in &program.nodes {
            match node {
                Node::Lookup(lookup) => {
                    let bits = program.tables[lookup.table as usize].bits();
                    self.check_lookup(program, &lookup.sum, bits)?;
                }
                Node::Promote(promote) => self.check_promote(program, promote)?,
                Node::Expand(_) | Node::Pack(_) | Node::Branch(_) => {}
            }
        }
        if program.has_wide_outputs {
            let mut outputs = program.outputs.iter();
            return outputs.try_for_each(|sum| self.check_wide_output(program, sum));
        }
        for family in self.doubtful_families(program, &program.outputs) {
            let bits: Vec<&Sum> = family.iter().map(|&bit| &program.outputs[bit]).collect();
            if !self.pass_as_inputs(program, &bits) {
                return Err(OverBudget {
                    bits: self.budget.unit_bits,
                    weight: bits[0].squared_weight().max(2),
                    allowed: 1,
                });
            }
        }
        Ok(())
    }

    /// Of these bits, the ones that are not simply an input or a gate's output, in correlated families.
    pub fn doubtful_families(&self, program: &Program, bits: &[Sum]) -> Vec<Vec<usize>> {
        let mut families = Vec::new();
        let (mut derived, mut their_wires) = (Vec::new(), Vec::new());
        for (index, bit) in bits.iter().enumerate() {
            if self.has_unusual_wire(program, bit) {
                derived.push(index);
                their_wires.push(bit.wires().collect());
            } else if secret_weight(program, bit) > 1 {
                families.push(vec![index]);
            }
        }
        for family in self.families(&their_wires) {
            families.push(family.into_iter().map(|item| derived[item]).collect());
        }
        families.sort();
        families
    }

    /// Whether a family of bits may be taken for independent gate outputs, as a later run will take them.
    ///
    /// If k of them meet in a sum, (Σ|w|)² ≤ k·Σw², so each counts as k times its noise. That must be no
    /// more than a gate's variance, and its heavier tail must pass in the heaviest sum that a table
    /// allows, whatever share of the sum's weight is the family's.
    pub fn pass_as_inputs(&self, program: &Program, family: &[&Sum]) -> bool {
        let budget = &self.budget;
        let each = family.iter().map(|bit| self.noise(program, bit));
        let worst = each.fold(Noise::default(), Noise::max);
        for bits in 1..=budget.unit_bits {
            // To stay on the slots of a coarser table, each input needs a larger weight.
            let max_weight = budget.max_weight(bits);
            let max_terms = (max_weight >> (2 * (budget.unit_bits - bits))).max(1);
            let noise = worst.scaled(max_terms.min(family.len() as u64) as f64);
            if noise.variance() > budget.wire_variance {
                return false;
            }
            for mixture in 1..=MIXTURES {
                let theirs = max_weight as f64 * f64::from(mixture) / f64::from(MIXTURES);
                let gates = (max_weight as f64 - theirs) * budget.wire_variance;
                let rest = Noise::gaussian(gates + budget.lookup_variance);
                if !budget.forgives(bits, noise.scaled(theirs).plus_independent(rest)) {
                    return false;
                }
            }
        }
        true
    }
}

/// The squared weight of a sum's encrypted wires.
fn secret_weight(program: &Program, sum: &Sum) -> u64 {
    let mut total = 0u64;
    for &(wire, weight) in sum.terms() {
        if program.kind(wire) != WireKind::Public {
            total = total.saturating_add(u64::from(weight.unsigned_abs()).pow(2));
        }
    }
    total
}

/// For each of a branch's controls, the most times that one path through the steps uses it.
fn repeats(branch: &Branch) -> Vec<u32> {
    // A stored branch could list one wire twice, so uses are gathered by wire.
    let mut wires = Numbering::default();
    let mut uses: Vec<Vec<usize>> = Vec::new();
    let mut wire_of_step = Vec::with_capacity(branch.steps.len());
    for (index, step) in branch.steps.iter().enumerate() {
        let control = step.control.map(|at| branch.controls[at as usize]);
        let wire = control.map(|control| wires.number(control) as usize);
        if let Some(wire) = wire {
            uses.resize(wires.values.len(), Vec::new());
            uses[wire].push(index);
        }
        wire_of_step.push(wire);
    }

    let mut repeats: Vec<u32> = uses.iter().map(|uses| uses.len() as u32).collect();
    let mut visits_left = VISITS_PER_STEP * branch.steps.len();
    let mut counts: Vec<[u32; CONTROLS_PER_VISIT]> = Vec::new();
    for (group, uses) in uses.chunks(CONTROLS_PER_VISIT).enumerate() {
        // Paths follow the steps' order, so only those between the first use and the last matter.
        let first = uses[0][0];
        let last = uses.iter().flatten().fold(first, |last, &at| last.max(at));
        if last - first > visits_left {
            continue;
        }
        visits_left -= last - first;
        counts.clear();
        let mut most = [0; CONTROLS_PER_VISIT];
        for (step, wire) in branch
            .steps
            .iter()
            .zip(&wire_of_step)
            .take(last + 1)
            .skip(first)
        {
            let mut count = [0; CONTROLS_PER_VISIT];
            for read in step.reads().filter(|&read| read >= first) {
                for (count, &before) in count.iter_mut().zip(&counts[read - first]) {
                    *count = before.max(*count);
                }
            }
            if let Some(wire) = wire.filter(|wire| wire / CONTROLS_PER_VISIT == group) {
                let lane = wire % CONTROLS_PER_VISIT;
                count[lane] += 1;
                most[lane] = most[lane].max(count[lane]);
            }
            counts.push(count);
        }
        repeats[group * CONTROLS_PER_VISIT..][..uses.len()].copy_from_slice(&most[..uses.len()]);
    }
    let of_control = |&control: &Wire| repeats.get(wires.number(control) as usize).copied();
    let each = branch.controls.iter().map(of_control);
    each.map(Option::unwrap_or_default).collect()
}

fn root(parents: &mut [usize], mut item: usize) -> usize {
    while parents[item] != item {
        parents[item] = parents[parents[item]];
        item = parents[item];
    }
    item
}

fn unite(parents: &mut [usize], a: usize, b: usize) {
    let (a, b) = (root(parents, a), root(parents, b));
    parents[a.max(b)] = a.min(b);
}
