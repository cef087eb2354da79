//! Encrypted integers that carry their Rust type, and compute when a result is asked for.

mod operators;
mod pending;
mod plain;
#[cfg(test)]
mod tests;

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;

pub use self::operators::EncryptedOrClear;
use self::pending::Node;
pub use self::pending::Results;
pub use self::plain::{Plain, PlainInteger};
use super::operation::{Argument, Operation};
use crate::bounds::Bounds;
use crate::ciphertext::Ciphertext;
use crate::error::{Error, Result, bail};
use crate::key::{EncryptionKey, SecretKey, ServerKey};
use crate::options::Options;
use crate::port::Port;

/// An encrypted `bool`, or integer of 8 to 128 bits.
///
/// Operators only record, and need no key. [`compute`](Self::compute) plans all that a result depends on as one
/// circuit, so sums merge, unused bits are dropped, and independent operations run side by side.
///
/// ```
/// use whorl::integer::Encrypted;
/// use whorl::{Options, Params};
///
/// let (secret, server) = whorl::keygen(&Params::default(), &Options::new())?;
/// let (a, b) = (Encrypted::encrypt(200u8, &secret)?, Encrypted::encrypt(9u8, &secret)?);
/// let gap = a.gt(&b).select(&a - &b, 0).compute(&server)?;
/// assert_eq!(gap.decrypt(&secret)?, 191);
/// # Ok::<(), whorl::Error>(())
/// ```
///
/// Arithmetic is that of Rust's `wrapping_` methods, and shifts are those of `unbounded_shl` and `unbounded_shr`.
/// Nothing can panic on a value that it cannot see: `x / 0` has all bits set, and `x % 0` is `x`.
///
/// Clones are cheap, and share one result.
#[derive(Clone)]
pub struct Encrypted<T> {
    node: Arc<Node>,
    plain: PhantomData<T>,
}

impl<T: Plain> Encrypted<T> {
    /// Encrypts under a `&SecretKey` or a `&PublicKey`.
    pub fn encrypt(value: T, key: impl Into<EncryptionKey>) -> Result<Self> {
        key.into().encrypt(value, T::TYPE)?.try_into()
    }

    /// A value that is **not** encrypted, such as the start of a running total.
    pub fn public(value: T) -> Self {
        Self::record(
            Operation::Convert(T::TYPE),
            [Argument::Number(value.into())],
        )
    }

    /// Runs the operations that this value is waiting for, on all cores, and gives a clone of it.
    /// [`ServerKey::compute`] takes options, and several values.
    pub fn compute(&self, server: &ServerKey) -> Result<Self> {
        server.compute(self, &Options::new())?;
        Ok(self.clone())
    }

    /// Whether it waits for no operation, and so can be decrypted or stored.
    pub fn is_computed(&self) -> bool {
        self.node.ciphertext().is_some()
    }

    /// Refuses another key's value, and one that is not computed yet.
    pub fn decrypt(&self, secret: &SecretKey) -> Result<T> {
        T::from_value(&secret.decrypt(&self.ciphertext()?)?)
    }

    /// The value without its Rust type, as [`ServerKey::run`] takes it. `try_from` is the inverse.
    pub fn ciphertext(&self) -> Result<Ciphertext> {
        match self.node.ciphertext() {
            Some(ciphertext) => Ok(ciphertext),
            None => bail!(
                Value,
                "this {} is not computed yet: call .compute(&server) on it first",
                T::TYPE
            ),
        }
    }

    /// Writes an ordinary ciphertext file of one value, atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.ciphertext()?.save(path)
    }

    /// Reads a ciphertext file of one value, which must have this type.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::try_from(Ciphertext::load(path)?).map_err(|error| error.at(path.display()))
    }

    /// The bytes that [`Self::save`] would write.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(self.ciphertext()?.to_bytes())
    }

    /// The inverse of [`Self::to_bytes`], with the checks of [`Self::load`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ciphertext::from_bytes(bytes)?.try_into()
    }

    /// The first result of an operation, wrapped to this type.
    fn record(
        operation: Operation,
        arguments: impl IntoIterator<Item = Argument<Arc<Node>>>,
    ) -> Self {
        Self::of(Node::pending(operation, arguments, 0, T::TYPE))
    }

    fn of(node: Arc<Node>) -> Self {
        Self {
            node,
            plain: PhantomData,
        }
    }
}

/// Takes a ciphertext of this type, or an [exact](Ciphertext::is_exact) result whose range it holds.
impl<T: Plain> TryFrom<Ciphertext> for Encrypted<T> {
    type Error = Error;

    fn try_from(ciphertext: Ciphertext) -> Result<Self> {
        let (ty, wanted) = (ciphertext.ty(), T::TYPE);
        let Ok(fitted) = ciphertext.fitted(&Port::new("value", wanted)?) else {
            bail!(Value, "the ciphertext holds {ty}, and {wanted} is wanted");
        };
        let declared = Bounds {
            exact: false,
            ..fitted.bounds().clone()
        };
        Ok(Self::of(Node::ready(fitted.with_bounds(declared))))
    }
}

impl<T: Plain> fmt::Debug for Encrypted<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.node.ciphertext() {
            Some(ciphertext) => write!(f, "Encrypted({}, key {})", T::TYPE, ciphertext.key_id()),
            None => write!(f, "Encrypted({}, not computed)", T::TYPE),
        }
    }
}

#[cfg(feature = "serde")]
impl<T: Plain> serde::Serialize for Encrypted<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ciphertext = self.ciphertext().map_err(serde::ser::Error::custom)?;
        ciphertext.serialize(serializer)
    }
}

#[cfg(feature = "serde")]
impl<'de, T: Plain> serde::Deserialize<'de> for Encrypted<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::try_from(Ciphertext::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
