//! Encrypted bits in their three forms, and their place on the torus.

use whorl_params::Literal;
use whorl_tfhe::{Lwe, PackedLwes, SeededLwes, wire_dimension};
use zeroize::Zeroizing;

use crate::error::{Result, bail};
use crate::file::{Reader, Writer};
use crate::params::Params;
use crate::program::unit;

/// A wire's noise passes this many standard deviations with a probability below 2^-188.
const TOLERATED_SIGMAS: f64 = 16.0;

const SEEDED: u8 = 0;
const PACKED: u8 = 1;
const WIRES: u8 = 2;

#[derive(Clone)]
pub(crate) enum Bits {
    /// Fresh from a secret key.
    Seeded(SeededLwes),
    /// Fresh from a public key.
    Packed(PackedLwes),
    /// From a run.
    Wires(Vec<Lwe>),
}

/// Whether anyone can read the wire.
pub(crate) fn is_public(wire: &Lwe) -> bool {
    wire.mask.iter().all(|&word| word == 0)
}

impl Bits {
    pub fn public_count(&self) -> usize {
        match self {
            Self::Seeded(_) | Self::Packed(_) => 0,
            Self::Wires(wires) => wires.iter().filter(|wire| is_public(wire)).count(),
        }
    }

    pub fn write(&self, body: &mut Writer<'_>) -> Result<()> {
        match self {
            Self::Seeded(SeededLwes { seed, bodies }) => {
                body.bytes(&[SEEDED])?;
                body.bytes(seed)?;
                body.u32s(bodies)
            }
            Self::Packed(PackedLwes { masks, bodies }) => {
                body.bytes(&[PACKED])?;
                body.u32s(masks)?;
                body.u32s(bodies)
            }
            Self::Wires(wires) => {
                body.bytes(&[WIRES])?;
                wires.iter().try_for_each(|wire| body.lwe(wire))
            }
        }
    }

    pub fn read(body: &mut Reader<'_>, set: &Literal, count: usize) -> Result<Self> {
        Ok(match body.array()? {
            [SEEDED] => Self::Seeded(SeededLwes {
                seed: body.array()?,
                bodies: body.u32s(count)?,
            }),
            [PACKED] => {
                let masks = body.u32s(PackedLwes::masks_len(set, count))?;
                Self::Packed(PackedLwes {
                    masks,
                    bodies: body.u32s(count)?,
                })
            }
            [WIRES] => {
                let dimension = wire_dimension(set);
                Self::Wires(
                    (0..count)
                        .map(|_| body.lwe(dimension))
                        .collect::<Result<_>>()?,
                )
            }
            _ => return Err(body.damaged("a value is in no known form")),
        })
    }
}

/// The points of the torus that stand for `bits`.
pub(crate) fn encode(bits: &[bool], params: &Params) -> Zeroizing<Vec<u32>> {
    let unit = unit(params);
    Zeroizing::new(bits.iter().map(|&bit| u32::from(bit) * unit).collect())
}

/// The inverse of [`encode`], for points with a wire's noise. Any other point is refused.
pub(crate) fn decode(phases: &[u32], params: &Params) -> Result<Vec<bool>> {
    let unit = unit(params);
    let noise = TOLERATED_SIGMAS * params.inner().wire_variance().sqrt() * 2f64.powi(32);
    let tolerance = (noise as u32).min(unit / 2);
    let near =
        |phase: u32, point: u32| (phase.wrapping_sub(point) as i32).unsigned_abs() <= tolerance;
    // `&` and `|`, so that no phase steers a branch.
    if !phases.iter().fold(true, |valid, &phase| {
        valid & (near(phase, 0) | near(phase, unit))
    }) {
        bail!(
            Noise,
            "the ciphertext does not decrypt to bits: it was altered, or a key or the server was not what it claimed"
        );
    }
    Ok(phases.iter().map(|&phase| near(phase, unit)).collect())
}
