//! Encrypted values.

mod binding;
mod bits;
mod set;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub(crate) use binding::{Naming, Offer, bind};
pub(crate) use bits::{Bits, decode, encode, is_public, wire_dimension};
pub use set::Ciphertexts;

use crate::error::{Result, bail};
use crate::key::Owner;
use crate::port::Type;

/// One encrypted value of a [`Type`], bit by bit. Clones are cheap.
#[derive(Clone)]
pub struct Ciphertext {
    owner: Owner,
    ty: Type,
    bits: Arc<Bits>,
}

impl Ciphertext {
    /// `bits` holds `ty.width()` bits, the least significant first.
    pub(crate) fn new(owner: &Owner, ty: Type, bits: Bits) -> Self {
        Self {
            owner: owner.clone(),
            ty,
            bits: Arc::new(bits),
        }
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.owner
    }

    pub(crate) fn bits(&self) -> &Bits {
        &self.bits
    }

    /// The type of the value inside, which is public.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// How many of its bits are not encrypted, because the circuit that made them sets them to a constant.
    pub fn public_bits(&self) -> usize {
        self.bits.public_count()
    }

    /// Writes a file of one unnamed value, atomically. It replaces any file but a secret key.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Ciphertexts::from(self).save(path)
    }

    /// Reads and checks a file that holds exactly one value.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::only(&Ciphertexts::load(path)?)
    }

    /// The bytes that [`Self::save`] would write.
    pub fn to_bytes(&self) -> Vec<u8> {
        Ciphertexts::from(self).to_bytes()
    }

    /// The inverse of [`Self::to_bytes`], with the checks of [`Self::load`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::only(&Ciphertexts::from_bytes(bytes)?)
    }

    fn only(set: &Ciphertexts) -> Result<Self> {
        match set.values() {
            [value] => Ok(value.clone()),
            values => bail!(
                File,
                "{} holds {} values, and one is needed",
                set.name(),
                values.len()
            ),
        }
    }
}

impl fmt::Debug for Ciphertext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ciphertext({}, key {})", self.ty, self.owner.id)
    }
}
