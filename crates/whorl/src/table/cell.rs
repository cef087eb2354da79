//! One value of a table: a ciphertext, or the small form of one that can only be decrypted.

use std::borrow::Cow;
use std::sync::Arc;

use whorl_params::{Literal, Order};
use whorl_tfhe::{Lwe, parallel};
use zeroize::Zeroizing;

use super::shared::Slice;
use super::store::Spool;
use super::{Destination, Row, Shape, Table};
use crate::ciphertext::{Bits, wire_dimension};
use crate::error::{Result, bail};
use crate::file::{Reader, Writer};
use crate::key::{Engine, Owner, SecretKey, ServerKey};
use crate::options::Options;
use crate::port::Type;
use crate::program::unit;
use crate::value::Value;

/// The samples that share one reading of the switching key.
const SWITCH_BATCH: usize = 32;

#[derive(Clone)]
pub(super) enum Cell {
    Full(Arc<Bits>),
    Shared(Slice),
    /// Each bit as a sample under the LWE key, its mask and then its body in fields of [`field_bits`].
    Shrunk(Arc<[u8]>),
}

/// A bootstrap rounds its sample to 2N points, and keeps its failure bound at a margin no wider than
/// decryption's. One bit more makes up for any finer way in which it rounds.
fn field_bits(set: &Literal) -> u32 {
    set.polynomial_size.ilog2() + 2
}

pub(super) fn sample_bytes(set: &Literal) -> usize {
    ((set.lwe_dimension + 1) * field_bits(set) as usize).div_ceil(8)
}

fn pack(sample: &Lwe, bits: u32, bytes: &mut Vec<u8>) {
    let (mut pending, mut count) = (0u64, 0);
    for word in sample.mask.iter().chain([&sample.body]) {
        pending |= u64::from(word.wrapping_add(1 << (31 - bits)) >> (32 - bits)) << count;
        count += bits;
        while count >= 8 {
            bytes.push(pending as u8);
            (pending, count) = (pending >> 8, count - 8);
        }
    }
    bytes.extend((count > 0).then_some(pending as u8));
}

fn unpack(bytes: &[u8], set: &Literal) -> Lwe {
    let bits = field_bits(set) as usize;
    let field = |index: usize| {
        let window = bytes[index * bits / 8..]
            .iter()
            .take(4)
            .rev()
            .fold(0, |word, &byte| word << 8 | u32::from(byte));
        window >> (index * bits % 8) << (32 - bits)
    };
    Lwe {
        mask: (0..set.lwe_dimension).map(field).collect(),
        body: field(set.lwe_dimension),
    }
}

/// Rounding leaves more noise than a wire has, so each bit gets a lookup's whole margin.
fn decode_rounded(phases: &[u32], unit: u32) -> Result<Vec<bool>> {
    let slots = phases
        .iter()
        .map(|phase| phase.wrapping_add(unit / 2) >> unit.ilog2());
    if slots.clone().fold(0, |all, slot| all | slot) > 1 {
        bail!(
            Noise,
            "the table does not decrypt to bits: it was altered, or a key or the server was not what it claimed"
        );
    }
    Ok(slots.map(|slot| slot == 1).collect())
}

impl From<Bits> for Cell {
    fn from(bits: Bits) -> Self {
        Self::Full(Arc::new(bits))
    }
}

impl Cell {
    pub fn zero(owner: &Owner, ty: Type) -> Self {
        Bits::Wires(vec![
            Lwe::trivial(wire_dimension(owner.literal()), 0);
            ty.width() as usize
        ])
        .into()
    }

    pub fn full(&self) -> Result<Cow<'_, Bits>> {
        match self {
            Self::Full(bits) => Ok(Cow::Borrowed(bits)),
            Self::Shared(slice) => Ok(Cow::Owned(Bits::Packed(slice.packed()))),
            Self::Shrunk(..) => bail!(File, "a shrunk table can only be decrypted"),
        }
    }

    /// The caller has checked that the cell is this key's.
    pub fn decrypt(&self, key: &SecretKey, ty: Type) -> Result<Value> {
        let set = key.owner().literal();
        let phase = |sample| unpack(sample, set).phase(key.inner().lwe_key());
        let bits = match self {
            Self::Full(_) | Self::Shared(_) => key.decrypt_bits(self.full()?.as_ref())?,
            Self::Shrunk(bytes) => {
                let phases = Zeroizing::new(
                    bytes
                        .chunks(sample_bytes(set))
                        .map(phase)
                        .collect::<Vec<_>>(),
                );
                decode_rounded(&phases, unit(key.params()))?
            }
        };
        Ok(Value::from_bits(&bits, ty))
    }

    fn wires(&self) -> Option<&[Lwe]> {
        let Self::Full(bits) = self else { return None };
        if let Bits::Wires(wires) = &**bits {
            Some(wires)
        } else {
            None
        }
    }
}

pub(super) fn write_wire(file: &mut Writer<'_>, wire: &Lwe) -> Result<()> {
    file.u32s(&wire.mask).and_then(|()| file.u32s(&[wire.body]))
}

pub(super) fn read_wire(file: &mut Reader<'_>, owner: &Owner) -> Result<Lwe> {
    Ok(Lwe {
        mask: file.u32s(wire_dimension(owner.literal()))?,
        body: u32::from_le_bytes(file.array()?),
    })
}

pub(super) fn check_not_shrunk(table: &Table) -> Result<()> {
    if table.shape.shrunk {
        bail!(
            File,
            "{} was shrunk, so it can only be decrypted; compute on the table that it was made from",
            table.name
        );
    }
    Ok(())
}

pub(super) fn check_shrinkable(server: &ServerKey) -> Result<()> {
    if server.params().parties() > 1 {
        bail!(
            Params,
            "a table under a joint key cannot be shrunk, as the parties decrypt it together"
        );
    }
    Ok(())
}

/// Shrinks the cells that hold wires. Those that are fresh or shrunk are small already.
fn shrink_rows(rows: &mut [Row], engine: Engine<'_>, set: &Literal, threads: usize) {
    let samples: Vec<&Lwe> = rows
        .iter()
        .flatten()
        .filter_map(Cell::wires)
        .flatten()
        .collect();
    let mut packed = vec![Vec::new(); samples.len().div_ceil(SWITCH_BATCH)];
    parallel::for_each(
        samples.chunks(SWITCH_BATCH).zip(&mut packed),
        threads,
        |_: &mut (), (samples, bytes)| {
            let samples = samples.iter().copied();
            let short = if set.order == Order::SwitchThenRotate {
                engine.key.switch_key(samples)
            } else {
                samples.cloned().collect()
            };
            short
                .iter()
                .for_each(|sample| pack(sample, field_bits(set), bytes));
        },
    );
    let mut packed = packed.into_iter().flatten();
    for cell in rows.iter_mut().flatten() {
        if let Some(wires) = cell.wires() {
            *cell = Cell::Shrunk(
                packed
                    .by_ref()
                    .take(wires.len() * sample_bytes(set))
                    .collect(),
            );
        }
    }
}

impl Table {
    /// A table several times smaller, for the trip back. It can be joined and decrypted, but not computed on.
    pub fn shrink(&self, server: &ServerKey, to: &Destination, options: &Options) -> Result<Self> {
        self.shape
            .owner
            .check(&self.name, server.owner(), "the server key")?;
        check_shrinkable(server)?;
        to.check()?;
        let (engine, threads) = (server.engine(options)?, options.thread_count());
        let mut spool = Spool::new(
            &Shape {
                shrunk: true,
                ..self.shape.clone()
            },
            &to.scratch_directory(),
        )?;
        let at_once =
            (8 * SWITCH_BATCH * threads).div_ceil(crate::Port::total_width(self.columns()));
        let mut stream = self.stream();
        loop {
            options.report("rows shrunk", spool.rows(), self.rows())?;
            let mut rows = stream.by_ref().take(at_once).collect::<Result<Vec<_>>>()?;
            if rows.is_empty() {
                return to.deliver(spool.finish()?, options);
            }
            shrink_rows(&mut rows, engine, server.owner().literal(), threads);
            rows.iter().try_for_each(|row| spool.push(row))?;
        }
    }
}
