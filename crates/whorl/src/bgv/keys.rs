//! The three keys.

use std::slice;
use std::sync::Arc;

use whorl_bgv::{Computation, Server};
use whorl_math::random::{SecretRng, Seed};

use super::ciphertext::{KeyContext, Part, Plain, with_context};
use super::{Ciphertext, Params, refusal};
use crate::error::bail;
use crate::identity::{KeyIdentity, encrypting, system_rng};
use crate::{Options, Result};

/// Encrypts and decrypts. Clones share one copy, which is wiped when the last is dropped.
#[derive(Clone)]
pub struct SecretKey {
    pub(crate) context: Arc<KeyContext>,
    pub(crate) key: Arc<whorl_bgv::SecretKey>,
}

/// Encrypts, and can be given to anyone. Clones are cheap.
#[derive(Clone)]
pub struct PublicKey {
    pub(crate) context: Arc<KeyContext>,
    pub(crate) key: Arc<whorl_bgv::PublicKey>,
}

/// Computes on ciphertexts, and cannot decrypt them. Clones are cheap.
#[derive(Clone)]
pub struct ServerKey {
    pub(crate) context: Arc<KeyContext>,
    pub(crate) server: Arc<Server>,
}

with_context!(SecretKey, PublicKey, ServerKey);

/// Makes a secret key and its server key, after checking that they are secure and will fit in memory.
pub fn keygen(params: &Params, options: &Options) -> Result<(SecretKey, ServerKey)> {
    let secret = SecretKey::generate(params, options)?;
    let server = secret.server_key(options)?;
    Ok((secret, server))
}

encrypting!(Params, "BGV secret key or a BGV public key", {
    /// Encrypts integers, each below [`Params::modulus`], in a ciphertext for every [`Params::slots`] of them.
    /// [`Params::residues`] makes those of negative numbers.
    pub fn encrypt(&self, values: &[u64]) -> Result<Ciphertext> {
        self.encrypt_plain(&Plain::new(
            self.params(),
            values.iter().map(slice::from_ref),
        )?)
    }

    /// Encrypts elements of the slots' Galois ring, each as up to [`Params::slot_degree`]
    /// coefficients from the constant up. See [`Self::slot_polynomial`].
    pub fn encrypt_elements(&self, values: &[Vec<u64>]) -> Result<Ciphertext> {
        self.encrypt_plain(&Plain::new(
            self.params(),
            values.iter().map(Vec::as_slice),
        )?)
    }

    /// The coefficients of f from the constant up, where a slot is Z\[Y\]/(p^r, f).
    pub fn slot_polynomial(&self) -> Vec<u64> {
        let coefficients = self.context().tables.slot_polynomial();
        coefficients.into_iter().map(u64::from).collect()
    }
});

impl EncryptionKey {
    pub(crate) fn context(&self) -> &KeyContext {
        match &self.0 {
            Either::Secret(key) => key.context(),
            Either::Public(key) => key.context(),
        }
    }

    fn encrypt_plain(&self, plain: &Plain) -> Result<Ciphertext> {
        match &self.0 {
            Either::Secret(key) => key.encrypt_plain(plain),
            Either::Public(key) => key.encrypt_plain(plain),
        }
    }

    /// One ciphertext of residues, with the seed of its mask if it has one.
    #[cfg(feature = "slots")]
    pub(crate) fn encrypt_integers(
        &self,
        values: &[u32],
    ) -> Result<(whorl_bgv::Ciphertext, Option<Seed>)> {
        let (tables, rng) = (&self.context().tables, &mut system_rng()?);
        Ok(match &self.0 {
            Either::Secret(key) => key.key.encrypt_integers(tables, values, rng),
            Either::Public(key) => (key.key.encrypt_integers(tables, values, rng), None),
        })
    }
}

macro_rules! encrypt_plain {
    ($($type:ty),+) => {$(
        impl $type {
            fn context(&self) -> &KeyContext {
                &self.context
            }

            fn encrypt_plain(&self, plain: &Plain) -> Result<Ciphertext> {
                let (parts, rng) = (plain.parts(self.params()), &mut system_rng()?);
                Ciphertext::from_parts(&self.context, plain.layout, |index| {
                    let (raw, seed) = self.encrypt_part(parts[index], rng);
                    Ok(Part::new(raw, seed, plain.layout))
                })
            }
        }
    )+};
}
encrypt_plain!(SecretKey, PublicKey);

impl PublicKey {
    fn encrypt_part(
        &self,
        slots: &[Vec<u32>],
        rng: &mut SecretRng,
    ) -> (whorl_bgv::Ciphertext, Option<Seed>) {
        (self.key.encrypt(&self.context.tables, slots, rng), None)
    }
}

impl SecretKey {
    fn encrypt_part(
        &self,
        slots: &[Vec<u32>],
        rng: &mut SecretRng,
    ) -> (whorl_bgv::Ciphertext, Option<Seed>) {
        self.key.encrypt_seeded(&self.context.tables, slots, rng)
    }

    /// Makes a secret key alone. It refuses an insecure set unless the options allow one.
    pub fn generate(params: &Params, options: &Options) -> Result<Self> {
        Self::draw(KeyIdentity::generate(params)?, &mut system_rng()?, options)
    }

    /// The key that `seed` stands for under these parameters, the same on every machine and in every release.
    /// The seed must be 32 random bytes, and is as secret as the key.
    pub fn from_seed(params: &Params, seed: &[u8; 32], options: &Options) -> Result<Self> {
        let (identity, mut rng) = KeyIdentity::from_seed(params, seed);
        Self::draw(identity, &mut rng, options)
    }

    fn draw(identity: KeyIdentity<Params>, rng: &mut SecretRng, options: &Options) -> Result<Self> {
        options.check_secure(identity.params.name(), identity.params.is_secure())?;
        let context = KeyContext::new(identity);
        let key = Arc::new(whorl_bgv::SecretKey::generate(&context.tables, rng));
        Ok(Self { context, key })
    }

    /// Makes a server key. Any number of them can serve one secret key.
    pub fn server_key(&self, options: &Options) -> Result<ServerKey> {
        options.check_memory(
            "the BGV server key",
            self.params().0.sizes().server_key_memory,
        )?;
        let progress = |done, total| {
            options
                .report("rotation keys", done as u64, total as u64)
                .is_ok()
        };
        let threads = options.thread_count();
        let key = self
            .key
            .server_key(&self.context.tables, &mut system_rng()?, threads, &progress);
        Ok(ServerKey {
            context: Arc::clone(&self.context),
            server: Arc::new(Server::new(key.map_err(refusal)?)),
        })
    }

    /// Makes a key that only encrypts.
    pub fn public_key(&self) -> Result<PublicKey> {
        let key = self
            .key
            .public_key(&self.context.tables, &mut system_rng()?);
        Ok(PublicKey {
            context: Arc::clone(&self.context),
            key: Arc::new(key),
        })
    }

    /// The integers that a ciphertext holds, from 0 up. [`Params::signed`] reads the upper half as negative.
    pub fn decrypt(&self, ciphertext: &Ciphertext) -> Result<Vec<u64>> {
        let elements = self.decrypt_elements(ciphertext)?;
        if !ciphertext.holds_integers() {
            bail!(
                Value,
                "the ciphertext holds elements of a Galois ring, not integers: use decrypt_elements"
            );
        }
        Ok(elements.iter().map(|element| element[0]).collect())
    }

    /// Every coefficient of every element that a ciphertext holds.
    pub fn decrypt_elements(&self, ciphertext: &Ciphertext) -> Result<Vec<Vec<u64>>> {
        ciphertext
            .identity()
            .check("the ciphertext", self.identity(), "the secret key")?;
        let mut slots = Vec::new();
        for index in 0..ciphertext.parts.len() {
            let part = self
                .key
                .decrypt(&self.context.tables, ciphertext.raw(index));
            slots.extend_from_slice(&part.map_err(refusal)?);
        }
        let widened = |slot: &Vec<u32>| slot.iter().copied().map(u64::from).collect();
        Ok(slots[..ciphertext.len()].iter().map(widened).collect())
    }
}

impl ServerKey {
    /// Runs `work` under these options, and gives its refusals their cures.
    pub(crate) fn compute<T>(
        &self,
        options: &Options,
        work: impl FnOnce(&Computation) -> Result<T, whorl_bgv::Error>,
    ) -> Result<T> {
        let computation = Computation {
            context: &self.context.tables,
            server: &self.server,
            threads: options.thread_count(),
            memory_limit: options.memory_bytes(),
            progress: &|stage, done, total| {
                options.report(stage, done as u64, total as u64).is_ok()
            },
        };
        let error = match work(&computation) {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        let name = self.params().name();
        match error {
            whorl_bgv::Error::Memory { bytes } => options.check_memory("recryption", bytes)?,
            whorl_bgv::Error::NoRecryption => {
                bail!(
                    Params,
                    "the parameters {name:?} have no recryption; bgv-bits and bgv-bytes have"
                )
            }
            whorl_bgv::Error::Exhausted { .. } => {
                let cure = if self.params().definition().recryption {
                    "leave too little after a recryption: raise modulus_bits"
                } else {
                    "have no recryption: use fewer products in a row, or a set that recrypts"
                };
                bail!(Noise, "{error}, and the parameters {name:?} {cure}")
            }
            _ => {}
        }
        Err(refusal(error))
    }
}
