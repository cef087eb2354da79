//! Making controls, and choosing their gadgets.

use std::collections::BTreeSet;
use std::ops::Not;

use rustc_hash::FxHashMap;

use super::account::Account;
use super::{Bit, Builder, GADGETS, Node, OverBudget, Program, Promote, WireKind};
use crate::sum::{Sum, Wire};

/// A bit that can select between rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Control {
    Constant(bool),
    Wire { wire: Wire, inverted: bool },
}

impl Not for Control {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Constant(is_set) => Self::Constant(!is_set),
            Self::Wire { wire, inverted } => Self::Wire {
                wire,
                inverted: !inverted,
            },
        }
    }
}

/// One bit or two of an encrypted number, as controls.
///
/// The controls of a pair are not its bits but a Gray code of them, so a digit also says which value
/// each setting of its controls stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digit {
    controls: [Control; 2],
    bits: usize,
    values: [u8; 4],
}

impl Digit {
    /// The digit that is this control.
    pub fn of_bit(control: Control) -> Self {
        Self {
            bits: 1,
            ..Self::of_bits(control, Control::Constant(false))
        }
    }

    /// The digit whose bits are these controls.
    pub fn of_bits(low: Control, high: Control) -> Self {
        Self {
            controls: [low, high],
            bits: 2,
            values: [0, 1, 2, 3],
        }
    }

    /// From the controls `high` and `high ⊕ low`.
    fn of_pair([high, difference]: [Control; 2]) -> Self {
        Self {
            values: [0, 1, 3, 2],
            ..Self::of_bits(difference, high)
        }
    }

    fn with_bits_swapped(self) -> Self {
        Self {
            values: self.values.map(|value| value >> 1 | (value & 1) << 1),
            ..self
        }
    }

    pub fn bits(&self) -> usize {
        self.bits
    }

    pub fn controls(&self) -> &[Control] {
        &self.controls[..self.bits]
    }

    /// The digit's value when each control `i` is bit `i` of `code`.
    pub fn value(&self, code: usize) -> usize {
        self.values[code].into()
    }
}

/// What a builder knows of its circuit bootstraps.
#[derive(Clone, Default)]
pub(super) struct Promotions {
    /// The first control of each sum, alone or as a pair.
    known: FxHashMap<(Sum, bool), Wire>,
    /// The CMux gates under each control.
    pub gates: FxHashMap<Wire, usize>,
}

/// Each changed node, with the gadget that it had.
type Changes = Vec<(usize, u8)>;

impl Builder {
    /// A bit as a control, by one circuit bootstrap at most.
    pub fn promote(&mut self, bit: &Bit) -> Result<Control, OverBudget> {
        let [control, _] = self.add_promote(bit.coarsened(1), false, f64::INFINITY)?;
        Ok(control)
    }

    /// The controls `high` and `high ⊕ low`, by one circuit bootstrap. A bit is refreshed first if it is
    /// too noisy, as `low` is if it lies at 1/2: that still costs less than a second circuit bootstrap.
    pub fn promote_pair(&mut self, high: &Bit, low: &Bit) -> Result<[Control; 2], OverBudget> {
        let mut at_half = high.coarsened(1);
        let mut at_quarter = match low.bits {
            1 => self.refresh(&low.sum, 1, 2)?,
            _ => low.coarsened(2),
        };
        let worth = self.refreshes_of_branches(&(&at_half + &at_quarter));
        if let Ok(controls) = self.add_promote(&at_half + &at_quarter, true, worth) {
            return Ok(controls);
        }
        if self.weight(&at_half) > 1.0 {
            at_half = self.refresh(&at_half, 1, 1)?;
            if let Ok(controls) = self.add_promote(&at_half + &at_quarter, true, worth) {
                return Ok(controls);
            }
        }
        at_quarter = self.refresh(&low.coarsened(1), 1, 2)?;
        self.add_promote(&at_half + &at_quarter, true, f64::INFINITY)
    }

    /// The digit `d` of a sum whose value is `d / 4`.
    pub fn digit(&mut self, sum: Sum) -> Result<Digit, OverBudget> {
        Ok(Digit::of_pair(self.add_promote(
            sum,
            true,
            f64::INFINITY,
        )?))
    }

    /// A number's bits, lowest first, as digits of two bits. The last has one if their count is odd.
    pub fn digits(&mut self, bits: &[Bit]) -> Result<Vec<Digit>, OverBudget> {
        let is_constant = |bit: &Bit| bit.sum.terms().is_empty();
        let mut digits = Vec::new();
        for chunk in bits.chunks(2) {
            digits.push(match chunk {
                [low, high] if is_constant(low) || is_constant(high) => {
                    Digit::of_bits(self.promote(low)?, self.promote(high)?)
                }
                // Only one bit of a pair may lie at 1/2, and it need not be the higher.
                [low, high] if low.bits == 1 && high.bits > 1 => {
                    Digit::of_pair(self.promote_pair(low, high)?).with_bits_swapped()
                }
                [low, high] => Digit::of_pair(self.promote_pair(high, low)?),
                _ => Digit::of_bit(self.promote(&chunk[0])?),
            });
        }
        Ok(digits)
    }

    /// The second control means nothing unless it is a pair.
    fn add_promote(
        &mut self,
        sum: Sum,
        pair: bool,
        worth: f64,
    ) -> Result<[Control; 2], OverBudget> {
        let promote = Promote {
            sum,
            pair,
            gadget: 0,
        };
        let mut controls = [Control::Constant(false); 2];
        if promote.sum.terms().is_empty() {
            let values = promote.evaluate(promote.sum.constant());
            for (control, is_set) in controls.iter_mut().zip(values) {
                *control = Control::Constant(is_set);
            }
            return Ok(controls);
        }
        // Adding 1/2 inverts every control, so a bit and its complement share one bootstrap.
        let inverted = promote.sum.constant() >> 31 == 1;
        let key = (promote.sum.clone().shifted(u32::from(inverted) << 31), pair);
        let first = match self.promotions.known.get(&key) {
            Some(&first) => first,
            None => {
                self.require(&promote.sum, worth, |account, program| {
                    account.check_promote(program, &promote)
                })?;
                let sum = key.0.clone();
                let first = self.program.push(Node::Promote(Promote { sum, ..promote }));
                self.promotions.known.insert(key, first);
                first
            }
        };
        for (index, control) in (0..=u32::from(pair)).zip(&mut controls) {
            let wire = Wire(first.0 + index);
            *control = Control::Wire { wire, inverted };
        }
        Ok(controls)
    }

    /// What it would cost to refresh every result of the branches that a sum reads.
    fn refreshes_of_branches(&self, sum: &Sum) -> f64 {
        let derived = sum.wires().filter(|&wire| self.account.is_derived(wire));
        let nodes: BTreeSet<usize> = derived
            .filter_map(|wire| self.program.driver(wire))
            .collect();
        let results: usize = nodes
            .iter()
            .map(|&node| self.program.nodes[node].outputs())
            .sum();
        results as f64 * self.budget().costs.lookup.batched
    }

    /// Makes a check on a sum pass, by quieter gadgets that cost at most `worth` more if it needs them.
    pub(super) fn require(
        &mut self,
        sum: &Sum,
        worth: f64,
        check: impl Fn(&Account, &Program) -> Result<(), OverBudget>,
    ) -> Result<(), OverBudget> {
        let Err(refusal) = check(&self.account, &self.program) else {
            return Ok(());
        };
        let passes = |account: &Account, program: &Program| check(account, program).is_ok();
        if self.quieten(&[sum], worth, passes) {
            Ok(())
        } else {
            Err(refusal)
        }
    }

    /// Whether a test on these sums passes, once the controls behind them have the cheapest gadget that
    /// makes it so. If none does at a cost of `worth` or less, nothing changes.
    pub(super) fn quieten(
        &mut self,
        sums: &[&Sum],
        worth: f64,
        passes: impl Fn(&Account, &Program) -> bool,
    ) -> bool {
        self.raise_gadgets(sums, worth, passes).is_some()
    }

    /// Whether [`Self::quieten`] could make the test pass, at any cost.
    pub(super) fn could_quieten(
        &mut self,
        sum: &Sum,
        passes: impl Fn(&Account, &Program) -> bool,
    ) -> bool {
        let Some(changes) = self.raise_gadgets(&[sum], f64::INFINITY, passes) else {
            return false;
        };
        if !changes.is_empty() {
            self.undo(changes, &self.nodes_behind(&[sum]));
        }
        true
    }

    fn raise_gadgets(
        &mut self,
        sums: &[&Sum],
        worth: f64,
        passes: impl Fn(&Account, &Program) -> bool,
    ) -> Option<Changes> {
        let mut changes = Changes::new();
        if passes(&self.account, &self.program) {
            return Some(changes);
        }
        let behind = self.nodes_behind(sums);
        let mut promotes = BTreeSet::new();
        for &node in &behind {
            for wire in self.program.nodes[node].operands() {
                if self.program.kind(wire) == WireKind::Control {
                    promotes.extend(self.program.driver(wire));
                }
            }
        }
        // The first round changes no gadget. It finds what other branches' needs have changed already.
        let mut spent = 0.0;
        for gadget in 0..GADGETS {
            for &node in &promotes {
                spent += self.raise_gadget(node, gadget, &mut changes);
            }
            if spent > worth {
                break;
            }
            for &node in &behind {
                self.account.record(&self.program, node);
            }
            if passes(&self.account, &self.program) {
                return Some(changes);
            }
        }
        self.undo(changes, &behind);
        None
    }

    /// Gives a circuit bootstrap a quieter gadget, if its own sum allows: more levels round that more
    /// coarsely. Gives the added cost.
    fn raise_gadget(&mut self, node: usize, gadget: u8, changes: &mut Changes) -> f64 {
        let Node::Promote(promote) = &self.program.nodes[node] else {
            return 0.0;
        };
        let old = promote.gadget;
        let raised = Promote {
            gadget,
            ..promote.clone()
        };
        if gadget <= old || self.account.check_promote(&self.program, &raised).is_err() {
            return 0.0;
        }
        self.program.nodes[node] = Node::Promote(raised);
        changes.push((node, old));
        let controls = self.program.outputs_of(node);
        let gates: usize = controls
            .filter_map(|wire| self.promotions.gates.get(&wire))
            .sum();
        let costs = &self.budget().costs;
        f64::from(gadget - old) * (costs.promote_per_gadget + gates as f64 * costs.cmux_per_gadget)
    }

    fn undo(&mut self, changes: Changes, behind: &BTreeSet<usize>) {
        for (node, gadget) in changes.into_iter().rev() {
            if let Node::Promote(promote) = &mut self.program.nodes[node] {
                promote.gadget = gadget;
            }
        }
        for &node in behind {
            self.account.record(&self.program, node);
        }
    }

    /// The packs and branches whose noise reaches these sums.
    fn nodes_behind(&self, sums: &[&Sum]) -> BTreeSet<usize> {
        let mut nodes = BTreeSet::new();
        let mut wires: Vec<Wire> = sums.iter().flat_map(|sum| sum.wires()).collect();
        while let Some(wire) = wires.pop() {
            if self.account.is_derived(wire)
                && let Some(node) = self.program.driver(wire)
                && nodes.insert(node)
            {
                wires.extend(self.program.nodes[node].operands());
            }
        }
        nodes
    }
}
