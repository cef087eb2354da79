//! Savings that show only once the noise of every sum is known.

use super::draft::{Draft, WireSource};
use whorl_program::cancel::{Cancel, Cancelled};
use whorl_program::sum::{Sum, Wire};

/// A wire with more readers than this stays as it is, which keeps the work linear.
const MAX_READERS: usize = 96;

/// The gates that one XOR tries to absorb, latest first, which keeps the work linear too.
const MAX_GATES_TRIED: usize = 4;

/// The squared weight of a gate on two fresh wires, for which an XOR must leave room.
const PLAIN_GATE_WEIGHT: u64 = 2;

/// New sums for some wires' lookups.
type Rewrites = Vec<(usize, Sum)>;

pub fn polish(draft: &mut Draft, cancel: Cancel) -> Result<(), Cancelled> {
    // Outputs and operands of wide operations are not rewritten, so the wires that they read stay.
    let mut pinned = vec![false; draft.wires.len()];
    let wide_operands = draft.calls.iter().flat_map(|call| &call.operands);
    for sum in wide_operands.map(|bit| &bit.sum).chain(&draft.outputs) {
        for wire in sum.wires() {
            pinned[wire.index()] = true;
        }
    }
    let unpinned = (0..pinned.len()).filter(|&wire| !pinned[wire]);
    for wire in unpinned.clone().rev() {
        if draft.lookup(wire).is_some() && draft.live_readers(wire).next().is_none() {
            draft.wires[wire].source = WireSource::Dropped;
        }
    }
    for wire in unpinned {
        cancel.check()?;
        draft.drop_refresh(wire);
    }
    for wire in 0..pinned.len() {
        cancel.check()?;
        draft.absorb_gate(wire, &pinned);
    }
    Ok(())
}

impl Draft<'_> {
    fn live_readers(&self, wire: usize) -> impl Iterator<Item = usize> {
        let readers = self.wires[wire].readers.iter();
        let readers = readers.map(|&reader| reader as usize);
        readers.filter(|&reader| self.lookup(reader).is_some())
    }

    fn is_dropped(&self, wire: Wire) -> bool {
        matches!(self.wires[wire.index()].source, WireSource::Dropped)
    }

    /// The sums of `wire`'s readers, bar `except`, with `value` in its place; `None` unless all come
    /// after `except` and still fit.
    fn substitution(&self, wire: usize, value: &Sum, except: usize) -> Option<Rewrites> {
        if self.wires[wire].readers.len() > MAX_READERS {
            return None;
        }
        let change = value - &Wire(wire as u32).into();
        let mut rewrites = Vec::new();
        for reader in self.live_readers(wire) {
            let lookup = self.lookup(reader)?;
            let weight = lookup.sum.weight_of(Wire(wire as u32));
            if reader == except || weight == 0 {
                continue;
            }
            let sum = self.combine([(&lookup.sum, 1), (&change, weight)]);
            if reader < except || !self.fits(&sum, self.shapes[lookup.shape].bits) {
                return None;
            }
            rewrites.push((reader, sum));
        }
        Some(rewrites)
    }

    fn rewrite(&mut self, rewrites: Rewrites) {
        for (wire, sum) in rewrites {
            let WireSource::Lookup(lookup) = &mut self.wires[wire].source else {
                continue;
            };
            let is_new = |&operand: &Wire| lookup.sum.weight_of(operand) == 0;
            let new_operands: Vec<Wire> = sum.wires().filter(is_new).collect();
            lookup.sum = sum;
            for operand in new_operands {
                self.wires[operand.index()].readers.push(wire as u32);
            }
        }
    }

    /// A noisy sum with the very value of a wire, if the wire is a refresh.
    fn unrefreshed(&self, wire: usize) -> Option<&Sum> {
        match self.repeated(wire) {
            Some(sum) if self.wires[wire].unit_bits == 1 => Some(sum),
            _ => self.lookup(wire)?.equal.as_ref(),
        }
    }

    /// Drops a refresh whose readers can take the noise after all, as later refreshes may allow.
    fn drop_refresh(&mut self, wire: usize) {
        let Some(noisy) = self.unrefreshed(wire) else {
            return;
        };
        if noisy.wires().any(|operand| self.is_dropped(operand)) {
            return;
        }
        if let Some(rewrites) = self.substitution(wire, noisy, wire) {
            self.rewrite(rewrites);
            self.wires[wire].source = WireSource::Dropped;
        }
    }

    /// Merges a gate into a lookup of its XOR with other bits. Half a turn complements the gate's
    /// table, so the other bits can join its sum; its later readers undo that XOR for free.
    ///
    /// So `g = AND(a/4 + b/4)` and `w = refresh(g + c/2)` become `w = AND(a/4 + b/4 + c/2)`, and
    /// `g` is `w + c/2`.
    fn absorb_gate(&mut self, wire: usize, pinned: &[bool]) {
        let Some(xor) = self.repeated(wire) else {
            return;
        };
        let latest_first = xor.terms().iter().rev().map(|(operand, _)| operand.index());
        let gates: Vec<usize> = latest_first
            .filter(|&gate| !pinned[gate] && self.can_move_to(gate, wire))
            .collect();
        // Nothing earlier reads these gates, so none of them can be cancelled.
        if gates.is_empty() || gates.len() as u64 > self.allowed(2) {
            return;
        }
        let room = self.allowed(2).saturating_sub(PLAIN_GATE_WEIGHT);
        let xor = self.quietened(xor, wire, room);
        for gate in gates.into_iter().take(MAX_GATES_TRIED) {
            if self.try_absorbing(gate, wire, &xor).is_some() {
                return;
            }
        }
    }

    /// Whether a wire is a gate that a half turn complements, and that nothing reads before `wire`.
    fn can_move_to(&self, gate: usize, wire: usize) -> bool {
        let Some(lookup) = self.lookup(gate) else {
            return false;
        };
        self.wires[gate].unit_bits == 1
            && self.shapes[lookup.shape].mirror_sum == 1
            && self.wires[gate].readers.len() <= MAX_READERS
            && self.live_readers(gate).all(|reader| reader >= wire)
    }

    fn try_absorbing(&mut self, gate: usize, wire: usize, xor: &Sum) -> Option<()> {
        let gate_lookup = self.lookup(gate)?;
        let shape = gate_lookup.shape;
        let others = self.combine([(xor, 1), (&self.at_half(gate), 1)]);
        let merged = self.combine([(&gate_lookup.sum, 1), (&others, 1)]);
        if others.weight_of(Wire(gate as u32)) != 0 || !self.fits(&merged, self.shapes[shape].bits)
        {
            return None;
        }
        let gate_again = self.combine([(&self.at_half(wire), 1), (&others, 1)]);
        let mut rewrites = self.substitution(gate, &gate_again, wire)?;
        rewrites.push((wire, merged));
        self.rewrite(rewrites);
        self.wires[gate].source = WireSource::Dropped;
        if let WireSource::Lookup(lookup) = &mut self.wires[wire].source {
            lookup.shape = shape;
        }
        Some(())
    }
}
