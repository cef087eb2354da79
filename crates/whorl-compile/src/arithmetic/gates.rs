//! The gates that operations on bits are made of, each about one bootstrap in either form.

use std::sync::Arc;

use num_bigint::BigInt;

use super::carry::Networks;
use crate::logic::{Logic, Operation, Signal};

pub const FALSE: Signal = Signal::FALSE;
pub const TRUE: Signal = Signal::TRUE;

/// Equal bits of a parity cancel. That is only a saving, so a long list is searched just this far back.
const CANCELLING_DISTANCE: usize = 8;

/// The bits of a value, least significant first: all of them, or as many as its users want.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub bits: Vec<Signal>,
    pub signed: bool,
}

impl Word {
    pub fn unsigned(bits: Vec<Signal>) -> Self {
        Self {
            bits,
            signed: false,
        }
    }

    /// The low bits of a clear number.
    pub fn constant(value: &BigInt, width: usize) -> Self {
        let bit = |position: u64| Signal::constant(value.bit(position));
        Self::unsigned((0..width as u64).map(bit).collect())
    }

    pub fn sign(&self) -> Signal {
        match self.bits.last() {
            Some(&top) if self.signed => top,
            _ => FALSE,
        }
    }

    pub fn bit(&self, position: usize) -> Signal {
        self.bits
            .get(position)
            .copied()
            .unwrap_or_else(|| self.sign())
    }

    /// The low bits, extended if need be.
    pub fn low(&self, width: usize) -> Vec<Signal> {
        (0..width).map(|position| self.bit(position)).collect()
    }

    /// The same value modulo 2^width.
    pub fn truncated(&self, width: usize) -> Self {
        Self {
            bits: self.low(width.min(self.bits.len())),
            signed: self.signed,
        }
    }

    /// Whether this bit counts negatively.
    pub fn is_sign(&self, position: usize) -> bool {
        self.signed && position + 1 == self.bits.len()
    }
}

/// The required methods are given distinct signals, none constant but a majority's third.
pub trait Gates {
    fn new_majority(&mut self, a: Signal, b: Signal, c: Signal) -> Signal;

    fn new_parity(&mut self, bits: &[Signal]) -> Signal;

    /// The bootstraps on the longest path to `bit`.
    fn arrival(&self, bit: Signal) -> u32;

    fn networks(&self) -> Networks;

    /// The logic that the gates go into; `None` where they go straight into a program.
    fn logic(&mut self) -> Option<&mut Logic> {
        None
    }

    /// Whether large operations on words are to be given to [`Self::apply`].
    fn keeps_arithmetic_whole(&self) -> bool {
        false
    }

    /// A wide operation, for the planner. Only gates that have a [`Self::logic`] take one.
    fn apply(&mut self, operation: &Arc<dyn Operation>, operands: &[Signal]) -> Vec<Signal> {
        let logic = self.logic().expect("these gates go into logic");
        logic.apply(operation, operands)
    }

    fn new_mux(&mut self, select: Signal, if_true: Signal, if_false: Signal) -> Signal {
        let differ = self.parity(&[if_true, if_false]);
        self.flip_if(if_false, select, differ)
    }

    /// `bit ⊕ (a ∧ b)`, on any signals.
    fn flip_if(&mut self, bit: Signal, a: Signal, b: Signal) -> Signal {
        let both = self.and(a, b);
        self.parity(&[bit, both])
    }

    fn majority(&mut self, a: Signal, b: Signal, c: Signal) -> Signal {
        for (x, y, third) in [(a, b, c), (a, c, b), (b, c, a)] {
            if x.node() == y.node() {
                return if x == y { x } else { third };
            }
        }
        match (a.node(), b.node()) {
            (0, _) => self.new_majority(b, c, a),
            (_, 0) => self.new_majority(a, c, b),
            _ => self.new_majority(a, b, c),
        }
    }

    fn parity(&mut self, bits: &[Signal]) -> Signal {
        let mut kept: Vec<Signal> = Vec::with_capacity(bits.len());
        let mut is_inverted = false;
        for bit in bits {
            is_inverted ^= bit.is_inverted();
            let plain = Signal::new(bit.node(), false);
            let mut recent = kept.len().saturating_sub(CANCELLING_DISTANCE)..kept.len();
            if let Some(place) = recent.rfind(|&place| kept[place] == plain) {
                kept.remove(place);
            } else if plain != FALSE {
                kept.push(plain);
            }
        }
        let plain = match kept[..] {
            [] => FALSE,
            [only] => only,
            _ => self.new_parity(&kept),
        };
        plain.inverted_if(is_inverted)
    }

    fn and(&mut self, a: Signal, b: Signal) -> Signal {
        self.majority(a, b, FALSE)
    }

    fn or(&mut self, a: Signal, b: Signal) -> Signal {
        self.majority(a, b, TRUE)
    }

    fn mux(&mut self, select: Signal, if_true: Signal, if_false: Signal) -> Signal {
        match (select, if_true, if_false) {
            _ if select == TRUE || if_true == if_false => if_true,
            (FALSE, ..) => if_false,
            (_, TRUE, _) => self.or(select, if_false),
            (_, FALSE, _) => self.and(!select, if_false),
            (_, _, TRUE) => self.or(!select, if_true),
            (_, _, FALSE) => self.and(select, if_true),
            _ => self.new_mux(select, if_true, if_false),
        }
    }

    fn any(&mut self, bits: &[Signal]) -> Signal {
        if bits.len() < 2 {
            return bits.first().copied().unwrap_or(FALSE);
        }
        let (low, high) = bits.split_at(bits.len() / 2);
        let (low, high) = (self.any(low), self.any(high));
        self.or(low, high)
    }
}
