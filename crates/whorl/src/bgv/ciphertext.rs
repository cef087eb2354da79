//! Encrypted vectors, and what all values of one key share.

use std::sync::Arc;

use whorl_bgv::{Context, Recryptable, Slots};

use super::Params;
use crate::Result;
use crate::error::bail;
use crate::identity::KeyIdentity;

/// A key's identity, with the tables of its parameters.
pub(super) struct KeyContext {
    pub identity: KeyIdentity<Params>,
    pub tables: Context,
}

impl KeyContext {
    pub fn new(identity: KeyIdentity<Params>) -> Arc<Self> {
        let tables = Context::new((*identity.params.0).clone());
        Arc::new(Self { identity, tables })
    }
}

/// Clear values that fit the slots.
pub(super) struct Plain {
    pub slots: Vec<Vec<u32>>,
    pub layout: Layout,
}

impl Plain {
    /// Checks values, each a list of coordinates.
    pub fn new<'a>(
        params: &Params,
        values: impl ExactSizeIterator<Item = &'a [u64]>,
    ) -> Result<Self> {
        let len = values.len();
        let capacity = params.slots();
        if len == 0 {
            bail!(Value, "there are no values: give from 1 to {capacity}");
        } else if len > capacity {
            bail!(
                Value,
                "{len} values do not fit in the {capacity} slots of the parameters {:?}: split them",
                params.name()
            );
        }
        let degree = params.slot_degree();
        let largest = params.modulus() - 1;
        let mut slots: Vec<Vec<u32>> = Vec::with_capacity(len);
        for (index, value) in values.enumerate() {
            if value.len() > degree {
                bail!(
                    Value,
                    "the element at index {index} has {} coordinates, but a slot has {degree}",
                    value.len()
                );
            } else if let Some(large) = value.iter().find(|&&coordinate| coordinate > largest) {
                bail!(
                    Value,
                    "the value {large} at index {index} is outside 0..={largest}"
                );
            }
            slots.push(value.iter().map(|&coordinate| coordinate as u32).collect());
        }
        let layout = Layout {
            len,
            integers: slots.iter().all(|slot| slot.len() <= 1),
            zero_padded: true,
        };
        Ok(Self { slots, layout })
    }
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

/// An encrypted vector. Clones are cheap.
#[derive(Clone)]
pub struct Ciphertext {
    pub(super) context: Arc<KeyContext>,
    pub(super) layout: Layout,
    pub(super) body: Arc<Recryptable>,
}

impl Ciphertext {
    pub(super) fn new(
        context: &Arc<KeyContext>,
        layout: Layout,
        raw: whorl_bgv::Ciphertext,
    ) -> Self {
        let slots = if layout.integers {
            Slots::Integers
        } else {
            Slots::Elements
        };
        Self {
            context: Arc::clone(context),
            layout,
            body: Arc::new(Recryptable::new(raw, slots)),
        }
    }

    /// The form with the most capacity.
    pub(super) fn raw(&self) -> &whorl_bgv::Ciphertext {
        self.body.best(&self.context.tables)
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
        self.context.tables.capacity(self.raw())
    }
}

/// Gives a type with a `context` its public facts, and a `Debug` that shows no more than those.
macro_rules! with_context {
    ($($type:ident),+) => {$(
        $crate::identity::identified!(super::Params => $type);

        impl $type {
            pub(super) fn identity(&self) -> &$crate::identity::KeyIdentity<super::Params> {
                &self.context.identity
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "bgv::{}(key {}, {})", stringify!($type), self.key_id(), self.params().name())
            }
        }
    )+};
}
pub(super) use with_context;

with_context!(Ciphertext);
