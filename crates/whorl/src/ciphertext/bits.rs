//! Encrypted bits in each of their forms, and their place on the torus.

use std::borrow::Cow;

use whorl_params::Literal;
use whorl_params::packing::Packing;
use whorl_tfhe::packing::{PackedWires, RingRekey};
use whorl_tfhe::{Lwe, PackedLwes, SeededLwes};
use zeroize::Zeroizing;

use crate::error::{Result, bail};
use crate::parameter_set::Params;
use crate::program::unit;

/// A wire's noise passes this many standard deviations with a probability below 2^-188.
const TOLERATED_SIGMAS: f64 = 16.0;

/// Part of a public key's noise is the same in all that it encrypts, so a switch key's noise varies from key to key far
/// more than a server key's does. The account charges this multiple of the average, which costs next to nothing.
const SWITCH_HEADROOM: f64 = 16.0;

#[derive(Clone)]
pub(crate) enum Bits {
    /// Fresh from a secret key.
    Seeded(SeededLwes),
    /// Fresh from a public key.
    Packed(PackedLwes),
    /// From a run, each bit with a mask of its own.
    Wires(Vec<Lwe>),
    /// From a run, in shared ring samples.
    Results(PackedWires),
    /// Moved here from another key, in shared ring samples.
    Rotated(PackedWires, Rotations),
    /// Fresh from the LWE key of the member in this place of a joint key.
    Member(SeededLwes, u32),
}

/// What has happened to bits since they were encrypted or last bootstrapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rotations {
    pub count: u32,
    /// Whether they started with a bootstrap's noise, and not with an encryption's.
    pub evaluated: bool,
}

impl Rotations {
    /// A bound on the variance of such bits.
    pub fn variance(self, params: &Params) -> f64 {
        let set = params.inner();
        let packing = Packing::of(set).map_or(0.0, |packing| packing.variance());
        let start = if self.evaluated {
            set.wire_variance()
        } else {
            RingRekey::fresh_variance(set)
        };
        start + packing + f64::from(self.count) * SWITCH_HEADROOM * RingRekey::variance(set)
    }

    /// Whether they have more noise than a program expects of its inputs.
    pub fn need_bootstrap(self, params: &Params) -> bool {
        self.variance(params) > params.inner().wire_variance()
    }

    /// Whether a bootstrap of one such bit, and so its decryption too, keeps the set's failure bound.
    pub fn are_within_bounds(self, params: &Params) -> bool {
        let set = params.inner();
        self.variance(params) <= set.max_squared_weight as f64 * set.wire_variance()
    }
}

impl Bits {
    pub fn len(&self) -> usize {
        match self {
            Self::Seeded(seeded) | Self::Member(seeded, _) => seeded.bodies.len(),
            Self::Packed(packed) => packed.bodies.len(),
            Self::Wires(wires) => wires.len(),
            Self::Results(packed) | Self::Rotated(packed, _) => packed.len(),
        }
    }

    pub fn public_count(&self) -> usize {
        match self {
            Self::Seeded(_) | Self::Packed(_) | Self::Member(..) => 0,
            Self::Wires(wires) => wires.iter().filter(|wire| wire.is_trivial()).count(),
            Self::Results(packed) | Self::Rotated(packed, _) => (0..packed.len())
                .filter(|&bit| packed.is_public(bit))
                .count(),
        }
    }

    /// Whether they come straight from an encryption, and so have next to no noise once they are wires.
    pub fn is_fresh(&self) -> bool {
        matches!(self, Self::Seeded(_) | Self::Packed(_))
    }

    /// The wires of a run's result; `None` for any other form.
    pub fn result_wires(&self) -> Option<Cow<'_, [Lwe]>> {
        match self {
            Self::Wires(wires) => Some(wires.into()),
            Self::Results(packed) => Some(packed.wires().into()),
            _ => None,
        }
    }

    /// The same number in `width` bits, with `shift` zeros below it. `None` for a fresh form.
    pub(super) fn extended(
        &self,
        set: &Literal,
        shift: usize,
        signed: bool,
        width: usize,
    ) -> Option<Self> {
        let last = self.len().checked_sub(1)?;
        let source = |bit: usize| match bit.checked_sub(shift) {
            Some(index) if index <= last || signed => Some(index.min(last)),
            _ => None,
        };
        let zero = Lwe::trivial(set.wire_dimension(), 0);
        let repacked = |packed: &PackedWires| {
            let zero = PackedWires::unmerged(set, std::slice::from_ref(&zero));
            let parts: Vec<_> = (0..width)
                .map(|bit| {
                    source(bit).map_or_else(|| zero.clone(), |index| packed.slice(index..index + 1))
                })
                .collect();
            PackedWires::concat(&parts)
        };
        match self {
            Self::Wires(wires) => {
                let wire = |bit| source(bit).map_or(&zero, |index| &wires[index]).clone();
                Some(Self::Wires((0..width).map(wire).collect()))
            }
            Self::Results(packed) => Some(Self::Results(repacked(packed)?)),
            Self::Rotated(packed, rotations) => Some(Self::Rotated(repacked(packed)?, *rotations)),
            Self::Seeded(_) | Self::Packed(_) | Self::Member(..) => None,
        }
    }
}

/// The points of the torus that stand for `bits`.
pub(crate) fn encode(bits: &[bool], params: &Params) -> Zeroizing<Vec<u32>> {
    let unit = unit(params);
    Zeroizing::new(bits.iter().map(|&bit| u32::from(bit) * unit).collect())
}

/// The inverse of [`encode`], for points with noise of at most that variance. Any other point is refused.
pub(crate) fn decode(phases: &[u32], params: &Params, variance: f64) -> Result<Vec<bool>> {
    let unit = unit(params);
    let noise = TOLERATED_SIGMAS * variance.sqrt() * 2f64.powi(32);
    let tolerance = (noise as u32).min(unit / 2);
    let near =
        |phase: u32, point: u32| (phase.wrapping_sub(point) as i32).unsigned_abs() <= tolerance;
    // `&` and `|`, so that no phase steers a branch.
    let mut valid = true;
    for &phase in phases {
        valid &= near(phase, 0) | near(phase, unit);
    }
    if !valid {
        bail!(
            Noise,
            "the ciphertext does not decrypt to bits: it was altered, or a key or the server was not what it claimed"
        );
    }
    Ok(phases.iter().map(|&phase| near(phase, unit)).collect())
}
