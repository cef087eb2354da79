//! The nodes of a program, and the kinds of wire between them.

use super::branch::Branch;
use crate::sum::{Sum, Torus, Wire, torus};

/// What a wire carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WireKind {
    /// An encrypted point of the torus. Sums are made of these, and of public wires.
    Sample,
    /// An input that comes straight from an encryption, so that it has next to no noise. It may hold any point.
    Fresh,
    /// A point that the server knows. It has no noise, and a lookup of such points alone is free.
    Public,
    /// An encrypted bit in the form that selects between two rows.
    Control,
    /// An encrypted polynomial modulo X^N + 1, with a point of the torus in each coefficient.
    Row,
}

impl WireKind {
    /// Whether a sum may hold it.
    pub fn is_point(self) -> bool {
        matches!(self, Self::Sample | Self::Fresh | Self::Public)
    }
}

/// One operation. Its outputs are consecutive wires.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Lookup(Lookup),
    Promote(Promote),
    Expand(Expand),
    Pack(Pack),
    Branch(Box<Branch>),
}

impl Node {
    /// The sums that it reads.
    pub fn sums(&self) -> &[Sum] {
        match self {
            Self::Lookup(Lookup { sum, .. }) | Self::Promote(Promote { sum, .. }) => {
                std::slice::from_ref(sum)
            }
            Self::Expand(Expand { sums, .. }) | Self::Pack(Pack { sums, .. }) => sums,
            Self::Branch(_) => &[],
        }
    }

    /// The wires that it reads: the terms of each sum in turn, or a branch's controls and then its rows.
    pub fn operands(&self) -> impl Iterator<Item = Wire> {
        let (controls, rows) = match self {
            Self::Branch(branch) => (&branch.controls[..], &branch.rows[..]),
            _ => (&[][..], &[][..]),
        };
        let terms = self.sums().iter().flat_map(Sum::wires);
        terms.chain(controls.iter().chain(rows).copied())
    }

    /// The number of wires that it drives.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Lookup(_) | Self::Pack(_) => 1,
            Self::Promote(promote) => promote.bits() as usize,
            Self::Expand(expand) => 1 + usize::from(expand.pair),
            Self::Branch(branch) => branch.results.len() + branch.kept.len(),
        }
    }

    /// Gives each operand another number.
    pub(super) fn renumber(&mut self, number: impl Fn(Wire) -> Wire) {
        match self {
            Self::Lookup(Lookup { sum, .. }) | Self::Promote(Promote { sum, .. }) => {
                *sum = sum.renumbered(&number);
            }
            Self::Expand(Expand { sums, .. }) | Self::Pack(Pack { sums, .. }) => {
                for sum in sums {
                    *sum = sum.renumbered(&number);
                }
            }
            Self::Branch(branch) => {
                for wire in branch.controls.iter_mut().chain(&mut branch.rows) {
                    *wire = number(*wire);
                }
            }
        }
    }
}

/// One bootstrap. Noise aside, the sum always lies where the table is [sure](Table::is_sure_at).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lookup {
    pub sum: Sum,
    /// An index into [`Program::tables`](super::Program::tables).
    pub table: u32,
}

/// One circuit bootstrap. It turns x/2 into the control x, or x/2 + y/4 into the controls x and x ⊕ y:
/// both bits of a Gray code are negacyclic, so one rotation gives them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Promote {
    pub sum: Sum,
    pub pair: bool,
    /// An index into [`Controls::gadgets`](crate::budget::Controls::gadgets).
    pub gadget: u8,
}

impl Promote {
    /// The bits that its sum holds, and the controls that it makes.
    pub fn bits(&self) -> u32 {
        1 + u32::from(self.pair)
    }

    /// The controls' values, given the sum's.
    pub fn evaluate(&self, point: Torus) -> impl Iterator<Item = bool> + use<> {
        let nearest = point.wrapping_add(torus(1, self.bits() + 1));
        let x = nearest >> 31 == 1;
        let y = nearest >> 30 & 1 == 1;
        [x, x != y].into_iter().take(self.bits() as usize)
    }
}

/// Makes controls of one bit or two without a rotation, from fresh inputs that hold each bit at every level
/// of the gadget.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expand {
    /// Each is one fresh wire: the levels of one bit, and then those of the other.
    pub sums: Vec<Sum>,
    pub pair: bool,
    /// An index into [`Controls::gadgets`](crate::budget::Controls::gadgets).
    pub gadget: u8,
}

impl Expand {
    /// The sums that each bit has.
    pub fn levels(&self) -> usize {
        self.sums.len() / (1 + usize::from(self.pair))
    }

    /// The controls' values, given the sums'.
    pub fn evaluate(&self, points: &[Torus]) -> Vec<bool> {
        let first_levels = points.iter().step_by(self.levels());
        first_levels.map(|&point| point != 0).collect()
    }
}

/// Makes a row whose coefficient `i·stride` is sum `i`, and whose others are zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pack {
    pub sums: Vec<Sum>,
    /// A power of two.
    pub stride: usize,
}

impl Pack {
    /// The sum at a coefficient, unless that is zero.
    pub fn at(&self, coefficient: usize) -> Option<&Sum> {
        if coefficient.is_multiple_of(self.stride) {
            self.sums.get(coefficient / self.stride)
        } else {
            None
        }
    }
}

/// A negacyclic function on the `2^bits` points `slot / 2^bits`: f(x + 1/2) = −f(x).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    entries: Vec<Torus>,
}

impl Table {
    /// The table with these values on the lower half of the torus. `bits` is at least 1.
    pub fn new(bits: u32, lower_half: impl FnMut(u32) -> Torus) -> Self {
        Self {
            entries: (0..1 << (bits - 1)).map(lower_half).collect(),
        }
    }

    pub fn bits(&self) -> u32 {
        self.entries.len().ilog2() + 1
    }

    /// The values on the lower half of the torus.
    pub fn entries(&self) -> &[Torus] {
        &self.entries
    }

    /// Whether `point` has a slot's whole margin: it lies on a slot, or between two with the same value.
    pub fn is_sure_at(&self, point: Torus) -> bool {
        let slot_width = torus(1, self.bits());
        let below = point & !(slot_width - 1);
        point == below || self.evaluate(below) == self.evaluate(below.wrapping_add(slot_width))
    }

    /// The value at the slot nearest to `point`.
    pub fn evaluate(&self, point: Torus) -> Torus {
        let bits = self.bits();
        let slot = (point.wrapping_add(torus(1, bits + 1)) >> (32 - bits)) as usize;
        match slot.checked_sub(self.entries.len()) {
            None => self.entries[slot],
            Some(mirrored) => self.entries[mirrored].wrapping_neg(),
        }
    }
}
