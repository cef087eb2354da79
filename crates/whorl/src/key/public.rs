//! The key that only encrypts.

use std::sync::Arc;

use whorl_math::random::SecretRng;
use whorl_tfhe as tfhe;

use crate::ciphertext::Bits;
use crate::error::Result;
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::KeyIdentity;

/// A key that encrypts and cannot decrypt, so anyone may hold it.
#[derive(Clone)]
pub struct PublicKey {
    identity: KeyIdentity,
    inner: Arc<tfhe::PublicKey>,
}

impl PublicKey {
    pub(crate) fn new(identity: &KeyIdentity, key: tfhe::PublicKey) -> Self {
        Self {
            identity: identity.clone(),
            inner: Arc::new(key),
        }
    }

    pub(crate) fn identity(&self) -> &KeyIdentity {
        &self.identity
    }

    pub(crate) fn inner(&self) -> &tfhe::PublicKey {
        &self.inner
    }

    pub(crate) fn encrypt_points(&self, points: &[u32], rng: &mut SecretRng) -> Bits {
        Bits::Packed(self.inner.encrypt(self.identity.literal(), points, rng))
    }
}

impl Stored for PublicKey {
    const KIND: Kind = Kind::public("public key", 1);

    fn header(&self) -> Header {
        self.identity.header(Self::KIND)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(&self.inner.seed)?;
        body.u32s(&self.inner.bodies)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let identity = KeyIdentity::read(body)?;
        let key = tfhe::PublicKey {
            seed: body.array()?,
            bodies: body.u32s(identity.literal().glwe_dimension())?,
        };
        Ok(Self::new(&identity, key))
    }
}

stored!(PublicKey);
