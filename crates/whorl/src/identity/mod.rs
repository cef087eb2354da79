//! Which key something belongs to, for every scheme.

mod encrypting;
mod members;

use std::fmt::Display;

use whorl_math::random::SecretRng;
use whorl_params::Literal;
use whorl_program::message::{listed, shortened};
use zeroize::Zeroizing;

pub(crate) use encrypting::encrypting;
pub(crate) use members::Members;

use crate::error::{Error, ErrorKind, Result, bail};
pub use crate::file::KeyId;
use crate::file::{Header, Kind, Reader};
use crate::parameter_set::Params;

/// A scheme's parameter set, as a file's header holds it.
pub(crate) trait KeyParams: Clone {
    /// The header's field `params`.
    fn stored(&self) -> serde_json::Value;

    /// The inverse of [`Self::stored`]. It refuses a set that is inconsistent.
    fn read(file: &Reader<'_>) -> Result<Self>;

    /// Whether keys and ciphertexts of both sets have the same shape and meaning.
    fn same_as(&self, other: &Self) -> bool;
}

/// A key's public name and its parameters. Every key and ciphertext carries one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeyIdentity<P = Params> {
    pub id: KeyId,
    pub params: P,
    pub members: Members,
}

impl<P: KeyParams> KeyIdentity<P> {
    pub fn new(id: KeyId, params: P) -> Self {
        Self {
            id,
            params,
            members: Members::default(),
        }
    }

    /// The identity of a new key.
    pub fn generate(params: &P) -> Result<Self> {
        Ok(Self::new(KeyId::random()?, params.clone()))
    }

    /// The identity of the key that `seed` stands for, and the generator to draw that key from.
    ///
    /// Both depend on the parameters, so one seed gives unrelated keys under different sets.
    /// docs/keys.md gives the derivation, which can never change.
    pub fn from_seed(params: &P, seed: &[u8; 32]) -> (Self, SecretRng) {
        let mut stored = params.stored();
        stored.sort_all_objects();
        let derive = |purpose: &str| {
            let label = format!("whorl key from a seed 1 {purpose} {stored}");
            Zeroizing::new(*blake3::keyed_hash(seed, label.as_bytes()).as_bytes())
        };
        let generator_seed = derive("generator");
        let digest = derive("identity");
        let id = std::array::from_fn(|index| digest[index]);

        let identity = Self::new(KeyId::from_bytes(id), params.clone());
        (identity, SecretRng::from_secret_seed(&generator_seed))
    }

    pub fn read(file: &Reader<'_>) -> Result<Self> {
        Ok(Self {
            id: file.key(),
            params: P::read(file)?,
            members: Members::read(file)?,
        })
    }

    pub fn header(&self, kind: Kind) -> Header {
        self.members
            .describe(Header::new(kind, self.id, &self.params.stored()))
    }

    /// Refuses a mismatch, naming both sides. After it, the sizes of both agree.
    pub fn check(&self, what: impl Display, other: &Self, other_what: impl Display) -> Result<()> {
        if self.id != other.id && !self.members.names.is_empty() && !other.members.names.is_empty()
        {
            bail!(
                KeyMismatch,
                "key mismatch: {what} belongs to {}, but {other_what} belongs to {}",
                self.described(),
                other.described()
            );
        }
        self.id.check(&what, other.id, &other_what)?;
        if !self.params.same_as(&other.params) {
            bail!(
                KeyMismatch,
                "{what} and {other_what} name one key, {}, but differ in its parameters",
                self.id
            );
        }
        Ok(())
    }

    /// The party whose own key this is, if it is one.
    pub fn own_party(&self) -> Option<&str> {
        (*self.members.keys == [self.id]).then(|| self.members.names[0].as_str())
    }

    fn described(&self) -> String {
        match self.own_party() {
            Some(party) => format!("{}'s own key {}", shortened(party), self.id),
            None => format!(
                "the joint key of {} ({})",
                listed(self.members.names.iter()),
                self.id
            ),
        }
    }
}

impl KeyIdentity {
    pub fn literal(&self) -> &Literal {
        self.params.inner().literal()
    }
}

impl KeyParams for Params {
    fn stored(&self) -> serde_json::Value {
        serde_json::to_value(self.inner().literal()).expect("a parameter set is plain data")
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        Self::from_literal(file.params()?).map_err(|error| file.damaged(error))
    }

    fn same_as(&self, other: &Self) -> bool {
        self.inner().literal() == other.inner().literal()
    }
}

/// A generator for one operation. None is kept, so a forked process never repeats its parent's numbers.
pub(crate) fn system_rng() -> Result<SecretRng> {
    SecretRng::from_system().map_err(|error| Error::new(ErrorKind::Io, error))
}

/// Gives `key_id` and `params` to types that have an `identity()`: `identified!(Params => A, B)`.
macro_rules! identified {
    ($params:ty => $($type:ty),+) => {$(
        impl $type {
            /// The identity that a secret key shares with all that is made from it.
            pub fn key_id(&self) -> $crate::KeyId {
                self.identity().id
            }

            /// The key's parameters.
            pub fn params(&self) -> &$params {
                &self.identity().params
            }
        }
    )+};
}
pub(crate) use identified;
