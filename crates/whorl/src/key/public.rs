//! The key that only encrypts.

use std::sync::Arc;

use whorl_math::random::SecretRng;
use whorl_tfhe as tfhe;

use super::Owner;
use crate::ciphertext::{Bits, encode};
use crate::error::Result;
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};

/// A key that encrypts and cannot decrypt, so anyone may hold it.
#[derive(Clone)]
pub struct PublicKey {
    owner: Owner,
    inner: Arc<tfhe::PublicKey>,
}

impl PublicKey {
    pub(crate) fn new(owner: &Owner, key: tfhe::PublicKey) -> Self {
        Self {
            owner: owner.clone(),
            inner: Arc::new(key),
        }
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.owner
    }

    pub(crate) fn encrypt_bits(&self, bits: &[bool], rng: &mut SecretRng) -> Bits {
        Bits::Packed(self.inner.encrypt(
            self.owner.literal(),
            &encode(bits, &self.owner.params),
            rng,
        ))
    }
}

impl Stored for PublicKey {
    const KIND: Kind = Kind::public("public key", 1);

    fn header(&self) -> Header {
        self.owner.header(Self::KIND)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(&self.inner.seed)?;
        body.u32s(&self.inner.bodies)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let owner = Owner::read(body)?;
        let key = tfhe::PublicKey {
            seed: body.array()?,
            bodies: body.u32s(owner.literal().glwe_dimension())?,
        };
        Ok(Self::new(&owner, key))
    }
}

stored!(PublicKey);
