//! The key that decrypts.

use std::sync::Arc;

use whorl_math::random::SecretRng;
use whorl_tfhe as tfhe;
use zeroize::Zeroizing;

use super::{PublicKey, ServerKey};
use crate::ciphertext::{Bits, Ciphertext, Ciphertexts, decode, encode};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyIdentity, system_rng};
use crate::options::Options;
use crate::params::Params;
use crate::value::Value;

/// The key that encrypts and decrypts. It never goes to the server, and is wiped when its last clone is dropped.
#[derive(Clone)]
pub struct SecretKey {
    identity: KeyIdentity,
    inner: Arc<tfhe::SecretKey>,
}

impl SecretKey {
    pub(super) fn generate(params: &Params, options: &Options) -> Result<Self> {
        Self::draw(KeyIdentity::generate(params)?, &mut system_rng()?, options)
    }

    /// The key that a secret, uniformly random seed stands for. It is the same on every machine and in every release.
    pub fn from_seed(params: &Params, seed: &[u8; 32], options: &Options) -> Result<Self> {
        let (identity, mut rng) = KeyIdentity::from_seed(params, seed);
        Self::draw(identity, &mut rng, options)
    }

    fn draw(identity: KeyIdentity, rng: &mut SecretRng, options: &Options) -> Result<Self> {
        let params = &identity.params;
        if params.parties() > 1 {
            bail!(
                Params,
                "{:?} is a multi-key set, whose keys the parties make together: see `whorl party`",
                params.name()
            );
        }
        options.check_secure(params.name(), params.is_secure())?;
        let inner = Arc::new(tfhe::SecretKey::generate(identity.literal(), rng));
        Ok(Self { identity, inner })
    }

    /// Makes a public key, with which anyone can encrypt for this key.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(PublicKey::new(
            &self.identity,
            tfhe::PublicKey::generate(&self.inner, &mut system_rng()?),
        ))
    }

    /// Makes another server key, as good as the one from [`keygen`](crate::keygen).
    pub fn server_key(&self, options: &Options) -> Result<ServerKey> {
        ServerKey::check_memory(&self.identity.params, options)?;
        options.report("making keys", 0, 1)?;
        let stored = tfhe::StoredServerKey::generate(
            &self.inner,
            &mut system_rng()?,
            options.thread_count(),
        );
        options.report("making keys", 1, 1)?;
        Ok(ServerKey::new(&self.identity, stored))
    }

    /// Decrypts one value. It refuses another key's ciphertext, and one whose noise has passed all bounds.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<Value> {
        ciphertext
            .identity()
            .check("the ciphertext", &self.identity, "the secret key")?;
        Ok(Value::from_bits(
            &self.decrypt_bits(ciphertext.bits())?,
            ciphertext.ty(),
        ))
    }

    /// Decrypts one value for each of [`Ciphertexts::ports`].
    pub fn decrypt_all(&self, ciphertexts: &Ciphertexts) -> Result<Vec<Value>> {
        ciphertexts
            .identity()
            .check(ciphertexts.name(), &self.identity, "the secret key")?;
        ciphertexts
            .values()
            .iter()
            .map(|ciphertext| self.decrypt(ciphertext))
            .collect()
    }

    pub(crate) fn identity(&self) -> &KeyIdentity {
        &self.identity
    }

    pub(crate) fn inner(&self) -> &tfhe::SecretKey {
        &self.inner
    }

    pub(crate) fn encrypt_bits(&self, bits: &[bool], rng: &mut SecretRng) -> Bits {
        Bits::Seeded(
            self.inner
                .encrypt(&encode(bits, &self.identity.params), rng),
        )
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
        decode(&phases, &self.identity.params)
    }
}

impl Stored for SecretKey {
    const KIND: Kind = Kind::secret("secret key", 1);

    fn header(&self) -> Header {
        self.identity.header(Self::KIND)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.blob(&self.inner.to_bytes())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let identity = KeyIdentity::read(body)?;
        let inner = tfhe::SecretKey::from_bytes(identity.literal(), &Zeroizing::new(body.blob()?));
        let inner = inner
            .filter(|_| identity.params.parties() == 1)
            .ok_or_else(|| body.damaged("it is no key for its parameters"))?;
        Ok(Self {
            identity,
            inner: Arc::new(inner),
        })
    }
}

stored!(secret SecretKey);
