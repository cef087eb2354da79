//! Moving ciphertexts to a new key, on the server.

use std::sync::Arc;

use whorl_bgv::Rekey;

use super::ciphertext::{KeyContext, with_context};
use super::{Ciphertext, Params, PublicKey, SecretKey, refusal};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyId, KeyIdentity, system_rng};
use crate::options::Options;

/// Moves ciphertexts from an old key to a new one, without decrypting them. Clones are cheap.
///
/// It holds the old secret key, encrypted under the new one. So it is safe with the server, but whoever has both
/// it and the new secret key can read all that the old key ever encrypted. Its `key_id` is the new key's.
#[derive(Clone)]
pub struct SwitchKey {
    source: KeyId,
    pub(crate) context: Arc<KeyContext>,
    pub(crate) key: Arc<Rekey>,
}

with_context!(SwitchKey);

impl SwitchKey {
    /// Makes the key from `old` to `new`, which must have the same parameters. If those are not secure, the
    /// options must allow that.
    pub fn generate(old: &SecretKey, new: &PublicKey, options: &Options) -> Result<Self> {
        let params = new.params();
        if old.params() != params {
            bail!(
                Params,
                "the old key has the parameters {:?} and the new one {:?}, which differ: make the new key with \
                 those of the old",
                old.params().name(),
                params.name()
            );
        } else if old.key_id() == new.key_id() {
            bail!(
                KeyMismatch,
                "the old and the new key are both {}: make a new key first",
                old.key_id()
            );
        }
        options.check_secure(params.name(), params.is_secure())?;
        options.check_memory("the BGV switch key", params.0.sizes().rekey_memory)?;
        let key = Rekey::generate(&new.context.tables, &old.key, &new.key, &mut system_rng()?);
        Ok(Self {
            source: old.key_id(),
            context: Arc::clone(&new.context),
            key: Arc::new(key),
        })
    }

    /// The identity of the key whose ciphertexts it takes.
    pub fn old_key_id(&self) -> KeyId {
        self.source
    }

    /// The same values under the new key. A ciphertext that is nearly fresh loses some capacity, once.
    pub fn apply(&self, ciphertext: &Ciphertext, options: &Options) -> Result<Ciphertext> {
        self.check_source("the ciphertext", ciphertext.identity())?;
        Ciphertext::computed(&self.context, ciphertext.layout, |index| {
            let moved = self.key.apply(
                &self.context.tables,
                ciphertext.raw(index),
                options.thread_count(),
            );
            moved.map_err(refusal)
        })
    }

    pub(crate) fn check_source(&self, name: &str, identity: &KeyIdentity<Params>) -> Result<()> {
        let old = KeyIdentity::new(self.source, self.params().clone());
        identity.check(name, &old, "the switch key's old key")
    }
}

impl Stored for SwitchKey {
    const KIND: Kind = Kind::public("BGV switch key", 1);

    fn header(&self) -> Header {
        self.identity()
            .header(Self::KIND)
            .with("old_key", &self.source.to_string())
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        self.key
            .write(&self.context.tables, &mut |bytes| body.bytes(bytes))
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let Some(source) = KeyId::parse(&body.detail::<String>("old_key")?) else {
            return Err(body.damaged("it names no old key"));
        };
        let context = KeyContext::new(KeyIdentity::read(body)?);
        let key = Arc::new(Rekey::read(&context.tables, body)?);
        Ok(Self {
            source,
            context,
            key,
        })
    }
}

stored!(SwitchKey);
