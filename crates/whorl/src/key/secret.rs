//! The key that decrypts.

use std::sync::Arc;

use whorl_math::random::SecretRng;
use whorl_params::Order;
use whorl_program::port::Encoding;
use whorl_tfhe::packing::PackedWires;
use whorl_tfhe::{self as tfhe, SeededLwes};
use zeroize::Zeroizing;

use super::{PublicKey, ServerKey};
use crate::ciphertext::{Bits, Ciphertext, Ciphertexts, decode};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyIdentity, system_rng};
use crate::options::Options;
use crate::parameter_set::Params;
use crate::types::Type;
use crate::value::Value;

/// The key that encrypts and decrypts. It never goes to the server, and is wiped when its last clone is dropped.
#[derive(Clone)]
pub struct SecretKey {
    identity: KeyIdentity,
    inner: Arc<tfhe::SecretKey>,
}

impl SecretKey {
    /// Makes a new key alone. [`keygen`](crate::keygen) also makes its server key.
    pub fn generate(params: &Params, options: &Options) -> Result<Self> {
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

    pub(crate) fn of_party(identity: KeyIdentity, key: tfhe::SecretKey) -> Self {
        Self {
            identity,
            inner: Arc::new(key),
        }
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
        ServerKey::generate(&self.identity, &self.inner, options)
    }

    /// Decrypts one value. It refuses another key's ciphertext, and one whose noise has passed all bounds.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<Value> {
        ciphertext
            .identity()
            .check("the ciphertext", &self.identity, "the secret key")?;
        self.decrypt_value(ciphertext.bits(), ciphertext.ty())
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

    pub(crate) fn encrypt_points(&self, points: &[u32], rng: &mut SecretRng) -> Bits {
        let (key, log2_sigma) = self.encrypting_key();
        Bits::Seeded(SeededLwes::encrypt(key, log2_sigma, points, rng))
    }

    /// The caller has checked that the bits are this key's.
    pub(crate) fn decrypt_value(&self, bits: &Bits, ty: Type) -> Result<Value> {
        if ty.encoding() == Encoding::Bits {
            return Ok(Value::from_bits(&self.decrypt_bits(bits)?, ty));
        }
        let (phases, _) = self.noisy_points(bits)?;
        let Some(bits) = ty.encoding().decode(&phases) else {
            bail!(
                Noise,
                "the ciphertext does not decrypt to a number: it was altered, or a key or the server was not what it claimed"
            );
        };
        Ok(Value::from_bits(&bits, ty))
    }

    /// The caller has checked that the bits are this key's.
    pub(crate) fn decrypt_bits(&self, bits: &Bits) -> Result<Vec<bool>> {
        let (phases, variance) = self.noisy_points(bits)?;
        decode(&phases, &self.identity.params, variance)
    }

    /// Each wire's phase, and the most variance that its noise has if it is a plain bit.
    fn noisy_points(&self, bits: &Bits) -> Result<(Zeroizing<Vec<u32>>, f64)> {
        let params = &self.identity.params;
        let mut variance = params.inner().wire_variance();
        let phases = Zeroizing::new(match bits {
            Bits::Seeded(seeded) => {
                let (key, log2_sigma) = self.encrypting_key();
                variance = variance.max((2.0 * log2_sigma).exp2());
                (0..bits.len())
                    .map(|bit| seeded.get(key.len(), bit).phase(key))
                    .collect()
            }
            Bits::Packed(packed) => packed.phases(&self.inner),
            Bits::Wires(wires) => wires.iter().map(|wire| self.inner.phase(wire)).collect(),
            Bits::Results(packed) => self.phases(packed),
            Bits::Rotated(packed, rotations) => {
                variance = variance.max(rotations.variance(params));
                self.phases(packed)
            }
            Bits::Member(..) => bail!(KeyMismatch, "the ciphertext is under a joint key"),
        });
        Ok((phases, variance))
    }

    fn phases(&self, packed: &PackedWires) -> Vec<u32> {
        (0..packed.len())
            .map(|bit| self.inner.phase(&packed.wire(bit)))
            .collect()
    }

    /// The key that fresh ciphertexts are under, with log2 σ of their noise.
    fn encrypting_key(&self) -> (&[i8], f64) {
        let set = self.identity.literal();
        // A party's ring key is only one term of a joint key, so its own ciphertexts are under its LWE key.
        if set.parties > 1 || set.order == Order::RotateThenSwitch {
            (self.inner.lwe_key(), set.lwe_log2_sigma)
        } else {
            (self.inner.ring_key(), set.glwe_log2_sigma)
        }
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
