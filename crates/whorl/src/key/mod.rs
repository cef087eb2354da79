//! The keys for running circuits.

mod engine;
mod public;
mod secret;
mod server;
#[cfg(test)]
mod tests;

use std::path::Path;

use whorl_math::random::SecretRng;
use whorl_params::Literal;

pub(crate) use engine::Engine;
pub use public::PublicKey;
pub use secret::SecretKey;
pub(crate) use server::Material;
pub use server::ServerKey;

use crate::ciphertext::{Bits, Ciphertext, Ciphertexts};
use crate::error::{Error, ErrorKind, Result, bail};
use crate::file::{self, Header, Kind, Reader, Stored};
use crate::identity::KeyId;
use crate::options::Options;
use crate::params::Params;
use crate::port::{Port, Type};
use crate::value::Value;

/// Makes a new secret key, and the server key that computes on its ciphertexts.
///
/// It refuses an insecure set unless the options allow one, and keys that would pass their memory limit.
pub fn keygen(params: &Params, options: &Options) -> Result<(SecretKey, ServerKey)> {
    let secret = SecretKey::generate(params, options)?;
    let server = secret.server_key(options)?;
    Ok((secret, server))
}

/// The key that something belongs to, with its parameters.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Owner {
    pub id: KeyId,
    pub params: Params,
}

impl Owner {
    pub fn read(file: &Reader<'_>) -> Result<Self> {
        let params = Params::from_literal(file.params()?).map_err(|error| file.damaged(error))?;
        Ok(Self {
            id: file.key(),
            params,
        })
    }

    pub fn header(&self, kind: Kind) -> Header {
        Header::new(kind, self.id, self.literal())
    }

    pub fn literal(&self) -> &Literal {
        self.params.inner().literal()
    }

    /// Refuses a mismatch, naming both sides. After it, the sizes of both agree.
    pub fn check(&self, what: &str, other: &Self, other_what: &str) -> Result<()> {
        self.id.check(what, other.id, other_what)?;
        if self.literal() != other.literal() {
            bail!(
                KeyMismatch,
                "{what} and {other_what} name one key, {}, but differ in its parameters",
                self.id
            );
        }
        Ok(())
    }
}

/// A generator for one operation. None is kept, so a forked process never repeats its parent's numbers.
pub(crate) fn system_rng() -> Result<SecretRng> {
    SecretRng::from_system().map_err(|error| Error::new(ErrorKind::Io, error))
}

/// A secret or a public key, for code that encrypts with either.
#[derive(Clone, Debug)]
pub struct EncryptionKey(Either);

#[derive(Clone, Debug)]
enum Either {
    Secret(SecretKey),
    Public(PublicKey),
}

impl EncryptionKey {
    /// Reads the file of a secret key or of a public key.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let reader = Reader::open(path.as_ref())?;
        match reader.header().kind.as_str() {
            kind if kind == SecretKey::KIND.name => {
                file::read(reader).map(Either::Secret).map(Self)
            }
            kind if kind == PublicKey::KIND.name => {
                file::read(reader).map(Either::Public).map(Self)
            }
            _ => Err(reader.wrong_kind("secret key or a public key")),
        }
    }

    pub(crate) fn owner(&self) -> &Owner {
        match &self.0 {
            Either::Secret(key) => key.owner(),
            Either::Public(key) => key.owner(),
        }
    }

    pub(crate) fn is_public(&self) -> bool {
        matches!(self.0, Either::Public(_))
    }

    pub(crate) fn encrypt_bits(&self, bits: &[bool], rng: &mut SecretRng) -> Bits {
        match &self.0 {
            Either::Secret(key) => key.encrypt_bits(bits, rng),
            Either::Public(key) => key.encrypt_bits(bits, rng),
        }
    }
}

impl From<&SecretKey> for EncryptionKey {
    fn from(key: &SecretKey) -> Self {
        Self(Either::Secret(key.clone()))
    }
}

impl From<&PublicKey> for EncryptionKey {
    fn from(key: &PublicKey) -> Self {
        Self(Either::Public(key.clone()))
    }
}

/// Gives types that have an `owner()` the methods that say what it is.
macro_rules! owned {
    ($($type:ty),+) => {$(
        impl $type {
            /// The identity that a secret key shares with all that is made from it.
            pub fn key_id(&self) -> $crate::KeyId {
                self.owner().id
            }

            /// The key's parameters.
            pub fn params(&self) -> &$crate::Params {
                &self.owner().params
            }
        }
    )+};
}

owned!(SecretKey, PublicKey, ServerKey, EncryptionKey, Ciphertext);

macro_rules! encrypting {
    ($($key:ty),+) => {$(
        impl $key {
            /// Encrypts one value, which must fit its type.
            pub fn encrypt(&self, value: impl Into<Value>, ty: Type) -> Result<Ciphertext> {
                let bits = self.encrypt_bits(&value.into().to_bits(ty)?, &mut system_rng()?);
                Ok(Ciphertext::new(self.owner(), ty, bits))
            }

            /// Encrypts one value for each of `ports`, which may be all of a circuit's inputs or only some.
            pub fn encrypt_inputs(&self, ports: &[Port], values: &[Value]) -> Result<Ciphertexts> {
                Port::check_count(ports, values.len())?;
                let mut rng = system_rng()?;
                let encrypted = ports.iter().zip(values).map(|(port, value)| {
                    Ok(Ciphertext::new(self.owner(), port.ty(), self.encrypt_bits(&port.bits(value)?, &mut rng)))
                });
                Ok(Ciphertexts::inputs(self.owner(), ports, encrypted.collect::<Result<_>>()?))
            }
        }
    )+};
}

encrypting!(SecretKey, PublicKey, EncryptionKey);

macro_rules! debug_without_contents {
    ($($key:ident),+) => {$(
        impl std::fmt::Debug for $key {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({}, {})", stringify!($key), self.key_id(), self.params().name())
            }
        }
    )+};
}

debug_without_contents!(SecretKey, PublicKey, ServerKey);
