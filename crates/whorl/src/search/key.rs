//! The client's key for private search.

use std::fmt;
use std::sync::Arc;

use rayon::prelude::*;
use whorl_math::random::{SecretRng, Seed};
use whorl_tfhe::leveled;
use zeroize::Zeroizing;

use super::preset::{self, SET};
use crate::error::Result;
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::KeyId;
use crate::key::system_rng;

/// The secret key that encrypts texts and indices, and decrypts answers. The server needs no key.
#[derive(Clone)]
pub struct SearchKey {
    id: KeyId,
    inner: Arc<leveled::Key>,
}

impl SearchKey {
    /// Makes a new key for the `search` preset.
    pub fn generate() -> Result<Self> {
        Ok(Self {
            id: KeyId::random()?,
            inner: Arc::new(leveled::Key::generate(&SET, &mut system_rng()?)),
        })
    }

    /// The identity that it shares with all that is made from it.
    pub fn key_id(&self) -> KeyId {
        self.id
    }

    pub(super) fn inner(&self) -> &leveled::Key {
        &self.inner
    }
}

/// Encrypts a run of controls under one fresh seed: the i-th takes the seed's stream i.
pub(super) struct Encryptor<'a> {
    key: &'a leveled::Key,
    rng: SecretRng,
    pub seed: Seed,
    done: u64,
}

impl<'a> Encryptor<'a> {
    pub fn new(key: &'a SearchKey) -> Result<Self> {
        let mut rng = system_rng()?;
        Ok(Self {
            key: &key.inner,
            seed: rng.seed(),
            rng,
            done: 0,
        })
    }

    /// Fills `stored` with the next controls; `bit` gives each one's value from its number in the run.
    pub fn fill(
        &mut self,
        stored: &mut [u8],
        bit: impl Fn(usize) -> bool + Sync,
        pool: &rayon::ThreadPool,
    ) {
        let count = stored.len() / SET.control_bytes();
        // The generators are used where they lie, so that they are wiped there.
        let mut rngs: Vec<SecretRng> = (0..count).map(|_| self.rng.split()).collect();
        let controls = stored
            .par_chunks_mut(SET.control_bytes())
            .zip(&mut rngs)
            .enumerate();
        pool.install(|| {
            controls.for_each(|(index, (stored, rng))| {
                let stream = self.done + index as u64;
                self.key
                    .encrypt(bit(stream as usize), &self.seed, stream, rng, stored);
            });
        });
        self.done += count as u64;
    }
}

impl Stored for SearchKey {
    const KIND: Kind = Kind::secret("search key", 1);

    fn header(&self) -> Header {
        preset::header(Self::KIND, self.id)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(&self.inner.to_bytes())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let id = preset::read_key(body)?;
        let inner = leveled::Key::from_bytes(&SET, &Zeroizing::new(body.bytes(SET.dimension())?));
        Ok(Self {
            id,
            inner: Arc::new(inner.ok_or_else(|| body.damaged("it is not a binary key"))?),
        })
    }
}

stored!(secret SearchKey);

impl fmt::Debug for SearchKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SearchKey({})", self.id)
    }
}
