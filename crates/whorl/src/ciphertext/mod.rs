//! Encrypted values.

mod bits;
mod format;
mod set;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

pub(crate) use crate::binding::{Naming, Offer};
pub(crate) use bits::{Bits, Rotations, decode, encode};
pub use set::Ciphertexts;

use crate::bounds::Bounds;
use crate::error::{Result, bail};
use crate::identity::{KeyIdentity, identified};
use crate::parameter_set::Params;
use crate::port::Port;
use crate::types::Type;

/// One encrypted value of a [`Type`], bit by bit. Clones are cheap.
#[derive(Clone)]
pub struct Ciphertext {
    identity: KeyIdentity,
    ty: Type,
    bounds: Bounds,
    bits: Arc<Bits>,
}

impl Ciphertext {
    /// `bits` holds `ty.width()` bits, the least significant first.
    pub(crate) fn new(identity: &KeyIdentity, ty: Type, bits: Bits) -> Self {
        Self {
            identity: identity.clone(),
            ty,
            bounds: Bounds::default(),
            bits: Arc::new(bits),
        }
    }

    #[allow(dead_code)]
    pub(crate) fn owner(&self) -> &KeyIdentity {
        &self.identity
    }

    pub(crate) fn identity(&self) -> &KeyIdentity {
        &self.identity
    }

    pub(crate) fn bits(&self) -> &Bits {
        &self.bits
    }

    /// The type of the value inside, which is public.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// Whether no type was declared for it, so that arithmetic on it grows instead of wrapping.
    pub fn is_exact(&self) -> bool {
        self.bounds.exact
    }

    pub(crate) fn bounds(&self) -> &Bounds {
        &self.bounds
    }

    pub(crate) fn with_bounds(self, bounds: Bounds) -> Self {
        Self { bounds, ..self }
    }

    /// The same value in the type of `port`. Only an exact value changes its type, and only to one that holds it.
    pub(crate) fn fitted(&self, port: &Port) -> Result<Self> {
        let Err(refusal) = port.check_type(self.ty) else {
            return Ok(self.clone());
        };
        let ty = port.ty();
        if !self.is_exact() || !ty.holds(self.ty, &self.bounds) {
            return Err(refusal);
        }
        let shift = (ty.fraction_bits() - self.ty.fraction_bits()) as usize;
        let set = self.identity.literal();
        match self
            .bits
            .extended(set, shift, self.ty.is_signed(), ty.width() as usize)
        {
            Some(bits) => Ok(Self::new(&self.identity, ty, bits)),
            None => Err(refusal),
        }
    }

    /// How many of its bits are not encrypted, because the circuit that made them sets them to a constant.
    pub fn public_bits(&self) -> usize {
        self.bits.public_count()
    }

    /// Writes a file of one unnamed value, atomically. It replaces no key.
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

    /// Writes the bytes of [`Self::to_bytes`] to any sink.
    pub fn write_to(&self, sink: impl std::io::Write) -> Result<()> {
        Ciphertexts::from(self).write_to(sink)
    }

    /// The inverse of [`Self::write_to`], with the checks of [`Self::load`]. It stops at the file's end.
    pub fn read_from(source: impl std::io::Read) -> Result<Self> {
        Self::only(&Ciphertexts::read_from(source)?)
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

identified!(Params => Ciphertext);
#[cfg(feature = "serde")]
crate::file::serde_as_file!(Ciphertext);

impl fmt::Debug for Ciphertext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ciphertext({}, key {})", self.ty, self.identity.id)
    }
}
