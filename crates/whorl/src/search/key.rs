//! The client's key for private search.

use std::fmt;
use std::sync::Arc;

use whorl_math::parallel;
use whorl_math::random::{SecretRng, Seed};
use whorl_tfhe::leveled;
use zeroize::Zeroizing;

use super::preset::{Params, SET, with_identity};
use crate::error::Result;
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyIdentity, system_rng};

/// The secret key that encrypts texts and indices, and decrypts answers. The server needs no key.
#[derive(Clone)]
pub struct SearchKey {
    identity: KeyIdentity<Params>,
    inner: Arc<leveled::Key>,
}

with_identity!(SearchKey);

impl SearchKey {
    /// Makes a new key for the `search` preset.
    pub fn generate() -> Result<Self> {
        Ok(Self::draw(
            KeyIdentity::generate(&Params)?,
            &mut system_rng()?,
        ))
    }

    /// The key that `seed` stands for, the same on every machine and in every release.
    /// The seed must be 32 random bytes, and is as secret as the key.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let (identity, mut rng) = KeyIdentity::from_seed(&Params, seed);
        Self::draw(identity, &mut rng)
    }

    fn draw(identity: KeyIdentity<Params>, rng: &mut SecretRng) -> Self {
        let inner = Arc::new(leveled::Key::generate(&SET, rng));
        Self { identity, inner }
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
    pub fn fill(&mut self, stored: &mut [u8], bit: impl Fn(usize) -> bool + Sync, threads: usize) {
        let count = stored.len() / SET.control_bytes();
        // The generators are used where they lie, so that they are wiped there.
        let mut rngs: Vec<SecretRng> = (0..count).map(|_| self.rng.split()).collect();
        let controls = stored
            .chunks_mut(SET.control_bytes())
            .zip(&mut rngs)
            .enumerate();
        parallel::for_each(controls, threads, |(), (index, (stored, rng))| {
            let stream = self.done + index as u64;
            self.key
                .encrypt(bit(stream as usize), &self.seed, stream, rng, stored);
        });
        self.done += count as u64;
    }
}

impl Stored for SearchKey {
    const KIND: Kind = Kind::secret("search key", 1);

    fn header(&self) -> Header {
        self.identity.header(Self::KIND)
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.bytes(&self.inner.to_bytes())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let identity = KeyIdentity::read(body)?;
        let inner = leveled::Key::from_bytes(&SET, &Zeroizing::new(body.bytes(SET.dimension())?));
        Ok(Self {
            identity,
            inner: Arc::new(inner.ok_or_else(|| body.damaged("it is not a binary key"))?),
        })
    }
}

stored!(secret SearchKey);

impl fmt::Debug for SearchKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SearchKey({})", self.key_id())
    }
}
