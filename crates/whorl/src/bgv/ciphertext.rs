//! Encrypted vectors, and what all values of one key share.

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use whorl_bgv::Context;

use super::Params;
use crate::error::bail;
use crate::{KeyId, Result};

/// A key's identity, its parameters and their tables.
pub(super) struct Space {
    pub id: KeyId,
    pub params: Params,
    pub context: Context,
}

impl Space {
    pub fn new(id: KeyId, params: &Params) -> Arc<Self> {
        Arc::new(Self {
            id,
            params: params.clone(),
            context: Context::new((*params.0).clone()),
        })
    }

    pub fn check(&self, what: impl Display, other: &Self, other_what: impl Display) -> Result<()> {
        self.id.check(&what, other.id, &other_what)?;
        if self.params != other.params {
            bail!(
                KeyMismatch,
                "{what} and {other_what} name the same key but different parameters"
            );
        }
        Ok(())
    }

    /// Checks values, each a list of coordinates.
    pub fn slots<'a>(&self, values: impl ExactSizeIterator<Item = &'a [u64]>) -> Result<Plain> {
        let (params, len) = (&self.params, values.len());
        let (name, slots, degree, modulus) = (
            params.name(),
            params.slots(),
            params.slot_degree(),
            params.modulus(),
        );
        if len == 0 {
            bail!(Value, "there are no values: give from 1 to {slots}");
        } else if len > slots {
            bail!(
                Value,
                "{len} values do not fit in the {slots} slots of the parameters {name:?}: split them"
            );
        }
        let slot = |(index, value): (usize, &[u64])| {
            if value.len() > degree {
                bail!(
                    Value,
                    "the element at index {index} has {} coordinates, but a slot has {degree}",
                    value.len()
                );
            } else if let Some(large) = value.iter().find(|&&coordinate| coordinate >= modulus) {
                bail!(
                    Value,
                    "the value {large} at index {index} is outside 0..={}",
                    modulus - 1
                );
            }
            Ok(value.iter().map(|&coordinate| coordinate as u32).collect())
        };
        let slots: Vec<Vec<u32>> = values.enumerate().map(slot).collect::<Result<_>>()?;
        let layout = Layout {
            len,
            integers: slots.iter().all(|slot| slot.len() <= 1),
            zero_padded: true,
        };
        Ok(Plain { slots, layout })
    }
}

pub(super) struct Plain {
    pub slots: Vec<Vec<u32>>,
    pub layout: Layout,
}

/// What is public about a ciphertext's slots.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub len: usize,
    /// Whether they are known to hold integers, which recrypt many times faster.
    pub integers: bool,
    /// Whether the slots after the first `len` are known to hold zero.
    pub zero_padded: bool,
}

pub(super) struct Body {
    pub original: whorl_bgv::Ciphertext,
    /// Kept so that a value which is used many times is recrypted once.
    pub recrypted: OnceLock<whorl_bgv::Ciphertext>,
}

/// An encrypted vector. Clones are cheap.
#[derive(Clone)]
pub struct Ciphertext {
    pub(super) space: Arc<Space>,
    pub(super) layout: Layout,
    pub(super) body: Arc<Body>,
}

impl Ciphertext {
    pub(super) fn new(space: &Arc<Space>, layout: Layout, original: whorl_bgv::Ciphertext) -> Self {
        Self {
            space: Arc::clone(space),
            layout,
            body: Arc::new(Body {
                original,
                recrypted: OnceLock::new(),
            }),
        }
    }

    /// The form with the most capacity.
    pub(super) fn raw(&self) -> &whorl_bgv::Ciphertext {
        let (original, context) = (&self.body.original, &self.space.context);
        self.body
            .recrypted
            .get()
            .filter(|fresh| context.capacity(fresh) > context.capacity(original))
            .unwrap_or(original)
    }

    /// The number of values, which is at least 1.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.layout.len
    }

    /// Whether it holds integers, and not wider elements of the slots' Galois ring.
    pub fn holds_integers(&self) -> bool {
        self.layout.integers
    }

    /// The bits by which its noise may still grow.
    pub fn capacity(&self) -> f64 {
        self.space.context.capacity(self.raw())
    }
}

/// Gives a type with a `space` its public facts, and a `Debug` that shows no more than those.
macro_rules! identified {
    ($($type:ident),+) => {$(
        impl super::$type {
            /// The identity of the key generation that it belongs to.
            pub fn key_id(&self) -> KeyId {
                self.space.id
            }

            /// Its parameter set.
            pub fn params(&self) -> &Params {
                &self.space.params
            }
        }

        impl fmt::Debug for super::$type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "bgv::{}(key {}, {})", stringify!($type), self.space.id, self.space.params.name())
            }
        }
    )+};
}
identified!(Ciphertext, SecretKey, PublicKey, ServerKey);
