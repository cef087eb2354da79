//! The key that decrypts.

use std::sync::Arc;

use whorl_math::random::SecretRng;
use whorl_tfhe as tfhe;
use zeroize::Zeroizing;

use super::{Owner, PublicKey, ServerKey, system_rng};
use crate::ciphertext::{Bits, Ciphertext, Ciphertexts, decode, encode};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::KeyId;
use crate::options::Options;
use crate::params::Params;
use crate::value::Value;

/// The key that encrypts and decrypts. It never goes to the server, and is wiped when its last clone is dropped.
#[derive(Clone)]
pub struct SecretKey {
    owner: Owner,
    inner: Arc<tfhe::SecretKey>,
}

impl SecretKey {
    pub(super) fn generate(params: &Params, options: &Options) -> Result<Self> {
        if params.parties() > 1 {
            bail!(
                Params,
                "{:?} is a multi-key set, whose keys the parties make together: see `whorl party`",
                params.name()
            );
        }
        options.check_secure(params.name(), params.is_secure())?;
        let owner = Owner {
            id: KeyId::random()?,
            params: params.clone(),
        };
        let inner = Arc::new(tfhe::SecretKey::generate(
            owner.literal(),
            &mut system_rng()?,
        ));
        Ok(Self { owner, inner })
    }

    /// Makes a public key, with which anyone can encrypt for this key.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(PublicKey::new(
            &self.owner,
            tfhe::PublicKey::generate(&self.inner, &mut system_rng()?),
        ))
    }

    /// Makes another server key, as good as the one from [`keygen`](crate::keygen).
    pub fn server_key(&self, options: &Options) -> Result<ServerKey> {
        ServerKey::check_memory(&self.owner.params, options)?;
        options.report("making keys", 0, 1)?;
        let stored = tfhe::StoredServerKey::generate(
            &self.inner,
            &mut system_rng()?,
            options.thread_count(),
        );
        options.report("making keys", 1, 1)?;
        Ok(ServerKey::new(&self.owner, stored))
    }

    /// Decrypts one value. It refuses another key's ciphertext, and one whose noise has passed all bounds.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<Value> {
        ciphertext
            .owner()
            .check("the ciphertext", &self.owner, "the secret key")?;
        Ok(Value::from_bits(
            &self.decrypt_bits(ciphertext.bits())?,
            ciphertext.ty(),
        ))
    }

    /// Decrypts one value for each of [`Ciphertexts::ports`].
    pub fn decrypt_all(&self, ciphertexts: &Ciphertexts) -> Result<Vec<Value>> {
        ciphertexts
            .owner()
            .check(ciphertexts.name(), &self.owner, "the secret key")?;
        ciphertexts
            .values()
            .iter()
            .map(|ciphertext| self.decrypt(ciphertext))
            .collect()
    }

    pub(crate) fn owner(&self) -> &Owner {
        &self.owner
    }

    pub(crate) fn inner(&self) -> &tfhe::SecretKey {
        &self.inner
    }

    pub(crate) fn encrypt_bits(&self, bits: &[bool], rng: &mut SecretRng) -> Bits {
        Bits::Seeded(self.inner.encrypt(&encode(bits, &self.owner.params), rng))
    }

    /// The caller has checked that the bits are this key's.
    pub(crate) fn decrypt_bits(&self, bits: &Bits) -> Result<Vec<bool>> {
        let dimension = self.inner.wire_key().len();
        let phases = Zeroizing::new(match bits {
            Bits::Seeded(seeded) => (0..seeded.bodies.len())
                .map(|bit| self.inner.phase(&seeded.get(dimension, bit)))
                .collect(),
            Bits::Packed(packed) => packed.phases(&self.inner),
            Bits::Wires(wires) => wires.iter().map(|wire| self.inner.phase(wire)).collect(),
        });
        decode(&phases, &self.owner.params)
    }
}

impl Stored for SecretKey {
    const KIND: Kind = Kind::secret("secret key", 1);

    fn header(&self) -> Header {
        self.owner.header(Self::KIND)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.blob(&self.inner.to_bytes())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let owner = Owner::read(body)?;
        let inner = tfhe::SecretKey::from_bytes(owner.literal(), &Zeroizing::new(body.blob()?));
        let inner = inner
            .filter(|_| owner.params.parties() == 1)
            .ok_or_else(|| body.damaged("it is no key for its parameters"))?;
        Ok(Self {
            owner,
            inner: Arc::new(inner),
        })
    }
}

stored!(secret SecretKey);
