//! A party's own key, under which it encrypts from the moment that it exists, for every subset that includes it.

use super::keygen::Party;
use crate::ciphertext::Ciphertexts;
use crate::error::Result;
use crate::file::{FileInfo, InputFile, Stored};
use crate::identity::{KeyId, KeyIdentity, Members};
use crate::key::{EncryptionKey, SecretKey};
use crate::value::Value;

impl Party {
    /// The key that encrypts this party's values and tables. The server key of any subset that includes it takes them.
    pub fn encryption_key(&self) -> EncryptionKey {
        (&self.own_key()).into()
    }

    /// Decrypts what [`Self::encryption_key`] has encrypted. A run's result needs every member instead.
    pub fn decrypt_own(&self, ciphertexts: &Ciphertexts) -> Result<Vec<Value>> {
        self.own_key().decrypt_all(ciphertexts)
    }

    /// It follows from the nonce, which never changes.
    pub(super) fn own_key_id(&self) -> KeyId {
        KeyId::derive("whorl multi-key own identity 1", &self.nonce)
    }

    /// Only for encrypting and decrypting: it is no key to save, nor to make a server key from.
    #[doc(hidden)]
    pub fn own_key(&self) -> SecretKey {
        let id = self.own_key_id();
        let identity = KeyIdentity {
            id,
            params: self.setup().params.clone(),
            members: Members {
                names: [self.name.clone()].into(),
                keys: [id].into(),
            },
        };
        SecretKey::of_party(identity, self.secret.key().clone())
    }
}

/// Reads a secret key, a public key, or a party's key.
pub fn load_encryption_key(input: InputFile) -> Result<EncryptionKey> {
    if input
        .info()
        .is_some_and(|info| info.kind() == Party::KIND.name)
    {
        Ok(Party::from_input(input)?.encryption_key())
    } else {
        EncryptionKey::from_input(input)
    }
}

/// Whether a file was encrypted under a party's own key.
pub fn is_under_own_key(info: &FileInfo) -> bool {
    let member_keys = info.header().details.get("member_keys");
    info.key_id()
        .is_some_and(|key| member_keys == Some(&serde_json::json!([key.to_string()])))
}
