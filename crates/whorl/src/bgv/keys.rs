//! The three keys.

use std::slice;
use std::sync::{Arc, OnceLock};

use whorl_bgv::{Context, Evaluator, Recryptor, Slots};
use whorl_math::random::SecretRng;

use super::ciphertext::{Plain, Space};
use super::{Ciphertext, Params, convert};
use crate::error::bail;
use crate::{Error, ErrorKind, KeyId, Options, Result};

/// Encrypts and decrypts. It is wiped when dropped.
pub struct SecretKey {
    pub(super) space: Arc<Space>,
    pub(super) key: whorl_bgv::SecretKey,
}

/// Encrypts, and can be given to anyone.
pub struct PublicKey {
    pub(super) space: Arc<Space>,
    pub(super) key: whorl_bgv::PublicKey,
}

/// Computes on ciphertexts, and cannot decrypt them. Clones are cheap.
#[derive(Clone)]
pub struct ServerKey {
    pub(super) space: Arc<Space>,
    pub(super) key: Arc<whorl_bgv::ServerKey>,
    /// For integers and for elements, each made when it is first needed.
    pub(super) recryptors: Arc<[OnceLock<Recryptor>; 2]>,
}

pub(super) fn system_rng() -> Result<SecretRng> {
    SecretRng::from_system().map_err(|error| Error::new(ErrorKind::Io, error))
}

/// Makes a secret key and its server key, after checking that they are secure and will fit in memory.
pub fn keygen(params: &Params, options: &Options) -> Result<(SecretKey, ServerKey)> {
    options.check_secure(params.name(), params.is_secure())?;
    options.check_memory("the BGV server key", params.0.sizes().server_key_memory)?;
    let (space, mut rng) = (Space::new(KeyId::random()?, params), system_rng()?);
    let secret = whorl_bgv::SecretKey::generate(&space.context, &mut rng);
    let progress = |done, total| {
        options
            .report("rotation keys", done as u64, total as u64)
            .is_ok()
    };
    let server = secret
        .server_key(&space.context, &mut rng, options.thread_count(), &progress)
        .map_err(convert)?;
    let server = ServerKey {
        space: Arc::clone(&space),
        key: Arc::new(server),
        recryptors: Arc::default(),
    };
    Ok((SecretKey { space, key: secret }, server))
}

macro_rules! encrypting {
    ($($type:ty),+) => {$(
        impl $type {
            /// Encrypts up to [`Params::slots`] integers, each below [`Params::modulus`].
            pub fn encrypt(&self, values: &[u64]) -> Result<Ciphertext> {
                self.encrypt_plain(self.space.slots(values.iter().map(slice::from_ref))?)
            }

            /// Encrypts elements of the slots' Galois ring, each as up to [`Params::slot_degree`]
            /// coefficients from the constant up. See [`Self::slot_polynomial`].
            pub fn encrypt_elements(&self, values: &[Vec<u64>]) -> Result<Ciphertext> {
                self.encrypt_plain(self.space.slots(values.iter().map(Vec::as_slice))?)
            }

            /// The coefficients of f from the constant up, where a slot is Z\[Y\]/(p^r, f).
            pub fn slot_polynomial(&self) -> Vec<u64> {
                self.space.context.slot_polynomial().into_iter().map(u64::from).collect()
            }

            fn encrypt_plain(&self, Plain { slots, layout }: Plain) -> Result<Ciphertext> {
                let raw = self.key.encrypt(&self.space.context, &slots, &mut system_rng()?);
                Ok(Ciphertext::new(&self.space, layout, raw))
            }
        }
    )+};
}
encrypting!(SecretKey, PublicKey);

impl SecretKey {
    /// Makes a key that only encrypts.
    pub fn public_key(&self) -> Result<PublicKey> {
        let key = self.key.public_key(&self.space.context, &mut system_rng()?);
        Ok(PublicKey {
            space: Arc::clone(&self.space),
            key,
        })
    }

    /// The integers that a ciphertext holds.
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
            .space
            .check("the ciphertext", &self.space, "the secret key")?;
        let slots = self
            .key
            .decrypt(&self.space.context, ciphertext.raw())
            .map_err(convert)?;
        Ok(slots
            .iter()
            .take(ciphertext.len())
            .map(|slot| slot.iter().map(|&c| c.into()).collect())
            .collect())
    }
}

impl ServerKey {
    pub(super) fn evaluator(&self, options: &Options) -> Evaluator<'_> {
        Evaluator::new(&self.space.context, &self.key, options.thread_count())
    }

    pub(super) fn recryptor(&self, integers: bool, options: &Options) -> Result<&Recryptor> {
        let (params, cell) = (&self.space.params, &self.recryptors[usize::from(integers)]);
        let sizes = params.0.sizes();
        options.check_memory(
            "recryption",
            sizes.server_key_memory + sizes.recryption_memory,
        )?;
        if let Some(recryptor) = cell.get() {
            return Ok(recryptor);
        }
        // Made outside the cell, so that no thread, and no forked child, ever waits for another.
        let slots = if integers {
            Slots::Integers
        } else {
            Slots::Elements
        };
        match Recryptor::new(&self.space.context, slots, options.thread_count()) {
            Some(recryptor) => Ok(cell.get_or_init(|| recryptor)),
            None => bail!(
                Params,
                "the parameters {:?} have no recryption; bgv-bits and bgv-bytes have",
                params.name()
            ),
        }
    }

    pub(super) fn recrypt(
        &self,
        x: &Ciphertext,
        options: &Options,
    ) -> Result<whorl_bgv::Ciphertext> {
        let (
            Space {
                params, context, ..
            },
            integers,
        ) = (&*self.space, x.holds_integers());
        let (sizes, mut threads) = (params.0.sizes(), options.thread_count());
        if !integers {
            // Each thread then works on a coordinate of its own.
            let spare = options
                .memory_bytes()
                .saturating_sub(sizes.server_key_memory + sizes.recryption_memory);
            threads = (threads as u64).min(1 + spare / sizes.memory_per_thread) as usize;
        }
        let progress = |done, total| {
            options
                .report("recryption steps", done as u64, total as u64)
                .is_ok()
        };
        let evaluator = Evaluator::new(context, &self.key, threads);
        let fresh = self
            .recryptor(integers, options)?
            .recrypt(evaluator, x.raw(), &progress)
            .map_err(convert)?;
        let lacking = (Context::LEAST_CAPACITY - context.capacity(&fresh)).ceil();
        if lacking > 0.0 {
            bail!(
                Params,
                "recryption uses up the whole modulus: raise modulus_bits by more than {lacking}"
            );
        }
        Ok(fresh)
    }
}
