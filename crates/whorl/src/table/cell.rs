//! One value of a table: a ciphertext, or the small form of one that can only be decrypted.

use std::borrow::Cow;
use std::sync::Arc;

use whorl_tfhe::slice::GlweSlice;
use whorl_tfhe::{Lwe, rounded};

use super::{Row, Table};
use crate::ciphertext::{Bits, Ciphertexts};
use crate::error::{Result, bail};
use crate::file::{Reader, Writer};
use crate::key::{Owner, SecretKey, ServerKey};
use crate::program::unit;
use crate::types::Type;
use crate::value::Value;

#[derive(Clone)]
pub(super) enum Cell {
    Full(Arc<Bits>),
    /// Fresh from a public key, under a mask that its neighbours share.
    Shared {
        slice: GlweSlice,
        polynomial_size: usize,
    },
    /// Each bit as a [`rounded`] sample.
    Shrunk(Arc<[u8]>),
}

impl From<Bits> for Cell {
    fn from(bits: Bits) -> Self {
        Self::Full(Arc::new(bits))
    }
}

impl Cell {
    pub fn zero(owner: &Owner, ty: Type) -> Self {
        let zero = Lwe::trivial(owner.literal().wire_dimension(), 0);
        Bits::Wires(vec![zero; ty.width() as usize]).into()
    }

    pub fn row_of(values: &Ciphertexts) -> Row {
        let each = values.values().iter();
        each.map(|value| value.bits().clone().into()).collect()
    }

    pub fn full(&self) -> Result<Cow<'_, Bits>> {
        match self {
            Self::Full(bits) => Ok(Cow::Borrowed(bits)),
            Self::Shared {
                slice,
                polynomial_size,
            } => Ok(Cow::Owned(Bits::Packed(slice.to_packed(*polynomial_size)))),
            Self::Shrunk(..) => bail!(File, "a shrunk table can only be decrypted"),
        }
    }

    /// The caller has checked that the cell is this key's.
    pub fn decrypt(&self, key: &SecretKey, ty: Type) -> Result<Value> {
        let Self::Shrunk(bytes) = self else {
            return key.decrypt_value(&*self.full()?, ty);
        };
        let Some(bits) = rounded::decrypt(bytes, key.inner(), unit(key.params())) else {
            bail!(
                Noise,
                "the table does not decrypt to bits: it was altered, or a key or the server was not what \
                 it claimed"
            );
        };
        Ok(Value::from_bits(&bits, ty))
    }

    /// Its wires, if it holds them as a run gave them.
    pub fn wires(&self) -> Option<&[Lwe]> {
        let Self::Full(bits) = self else { return None };
        if let Bits::Wires(wires) = &**bits {
            Some(wires)
        } else {
            None
        }
    }
}

pub(super) fn write_wire(file: &mut Writer<'_>, wire: &Lwe) -> Result<()> {
    file.lwe(wire)
}

pub(super) fn read_wire(file: &mut Reader<'_>, owner: &Owner) -> Result<Lwe> {
    file.lwe(owner.literal().wire_dimension())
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
