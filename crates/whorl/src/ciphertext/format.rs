//! Encrypted bits as bytes; docs/files.md gives the layout.

use whorl_params::Literal;
use whorl_tfhe::packing::PackedWires;
use whorl_tfhe::{PackedLwes, SeededLwes};

use super::{Bits, Rotations};
use crate::error::Result;
use crate::file::{Reader, Writer};

const SEEDED: u8 = 0;
const PACKED: u8 = 1;
const WIRES: u8 = 2;
const RESULTS: u8 = 3;
const ROTATED: u8 = 4;
const MEMBER: u8 = 5;

/// A value as its own bytes give it.
enum Entry {
    Whole(Bits),
    /// Its bits are among the shared samples that follow the last value.
    Shared(Option<Rotations>),
}

impl Bits {
    /// Whether release 0.1 knows this form.
    pub fn fits_version_1(&self) -> bool {
        matches!(self, Self::Seeded(_) | Self::Packed(_) | Self::Wires(_))
    }

    pub fn read(body: &mut Reader<'_>, set: &Literal, width: usize) -> Result<Self> {
        Ok(Self::read_all(body, set, &[width])?.remove(0))
    }

    /// Writes several values, with the ring samples that they share written once.
    pub fn write_all<'a>(
        values: impl IntoIterator<Item = &'a Self>,
        body: &mut Writer<'_>,
    ) -> Result<()> {
        let mut shared = Vec::new();
        for value in values {
            match value {
                Self::Seeded(seeded) => {
                    body.bytes(&[SEEDED])?;
                    write_seeded(seeded, body)?;
                }
                Self::Packed(packed) => {
                    body.bytes(&[PACKED])?;
                    body.u32s(&packed.masks)?;
                    body.u32s(&packed.bodies)?;
                }
                Self::Wires(wires) => {
                    body.bytes(&[WIRES])?;
                    for wire in wires {
                        body.lwe(wire)?;
                    }
                }
                Self::Results(packed) => {
                    body.bytes(&[RESULTS])?;
                    shared.push(packed);
                }
                Self::Rotated(packed, rotations) => {
                    body.bytes(&[ROTATED, rotations.evaluated.into()])?;
                    body.u32s(&[rotations.count])?;
                    shared.push(packed);
                }
                Self::Member(seeded, place) => {
                    body.bytes(&[MEMBER])?;
                    body.u32s(&[*place])?;
                    write_seeded(seeded, body)?;
                }
            }
        }
        match PackedWires::concat(shared) {
            Some(shared) => body.blob(&shared.to_bytes()),
            None => Ok(()),
        }
    }

    /// The inverse of [`Self::write_all`], for values of these widths.
    pub fn read_all(body: &mut Reader<'_>, set: &Literal, widths: &[usize]) -> Result<Vec<Self>> {
        let mut entries = Vec::new();
        let mut shared_bits = 0usize;
        for &width in widths {
            let entry = read_entry(body, set, width)?;
            if let Entry::Shared(_) = entry {
                shared_bits = shared_bits.saturating_add(width);
            }
            entries.push(entry);
        }
        let shared = if shared_bits == 0 {
            PackedWires::unmerged(set, &[])
        } else {
            PackedWires::from_bytes(set, shared_bits, &body.blob()?)
                .ok_or_else(|| body.damaged("its packed values do not fit its ports"))?
        };

        let mut values = Vec::with_capacity(entries.len());
        let mut next = 0;
        for (entry, width) in entries.into_iter().zip(widths) {
            values.push(match entry {
                Entry::Whole(bits) => bits,
                Entry::Shared(rotations) => {
                    let packed = shared.slice(next..next + width);
                    next += width;
                    match rotations {
                        Some(rotations) => Self::Rotated(packed, rotations),
                        None => Self::Results(packed),
                    }
                }
            });
        }
        Ok(values)
    }
}

fn read_entry(body: &mut Reader<'_>, set: &Literal, width: usize) -> Result<Entry> {
    let is_joint = set.parties > 1;
    let bits = match body.array()? {
        [SEEDED] => Bits::Seeded(read_seeded(body, width)?),
        [PACKED] => Bits::Packed(PackedLwes {
            masks: body.u32s(PackedLwes::masks_len(set, width))?,
            bodies: body.u32s(width)?,
        }),
        [WIRES] => {
            let wires = (0..width).map(|_| body.lwe(set.wire_dimension()));
            Bits::Wires(wires.collect::<Result<_>>()?)
        }
        [RESULTS] if !is_joint => return Ok(Entry::Shared(None)),
        [ROTATED] if !is_joint => {
            let evaluated = body.array()? != [0];
            let count = u32::from_le_bytes(body.array()?);
            return Ok(Entry::Shared(Some(Rotations { count, evaluated })));
        }
        [MEMBER] if is_joint => {
            let place = u32::from_le_bytes(body.array()?);
            if place as usize >= set.parties {
                return Err(body.damaged("a value belongs to no member of its key"));
            }
            Bits::Member(read_seeded(body, width)?, place)
        }
        _ => return Err(body.damaged("a value is in no known form")),
    };
    Ok(Entry::Whole(bits))
}

fn write_seeded(seeded: &SeededLwes, body: &mut Writer<'_>) -> Result<()> {
    body.bytes(&seeded.seed)?;
    body.u32s(&seeded.bodies)
}

fn read_seeded(body: &mut Reader<'_>, width: usize) -> Result<SeededLwes> {
    Ok(SeededLwes {
        seed: body.array()?,
        bodies: body.u32s(width)?,
    })
}
