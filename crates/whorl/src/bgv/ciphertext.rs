//! Encrypted vectors, and what all values of one key share.

use std::sync::Arc;

use whorl_bgv::{Context, Recryptable, Slots};
use whorl_math::random::Seed;

use super::Params;
use crate::Result;
use crate::error::bail;
use crate::identity::KeyIdentity;

/// The most ciphertexts that one vector takes: gigabytes under any secure preset.
pub(super) const MAX_PARTS: usize = 4096;

/// A key's identity, with the tables of its parameters.
pub(crate) struct KeyContext {
    pub identity: KeyIdentity<Params>,
    pub tables: Context,
}

impl KeyContext {
    pub fn new(identity: KeyIdentity<Params>) -> Arc<Self> {
        let tables = Context::new((*identity.params.0).clone());
        Arc::new(Self { identity, tables })
    }
}

/// Clear values, each of which fits a slot.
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
        let capacity = MAX_PARTS * params.slots();
        if len == 0 {
            bail!(Value, "there are no values: give from 1 to {capacity}");
        } else if len > capacity {
            bail!(
                Value,
                "{len} values are more than the {capacity} of a vector under the parameters {:?}: split them",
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

    /// The values that go to each part of a vector.
    pub fn parts(&self, params: &Params) -> Vec<&[Vec<u32>]> {
        self.slots.chunks(params.slots()).collect()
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

/// As many of a vector's values as there are slots.
pub(super) struct Part {
    pub value: Recryptable,
    /// That of its mask, if it is fresh from the secret key.
    pub seed: Option<Seed>,
}

impl Part {
    pub fn new(raw: whorl_bgv::Ciphertext, seed: Option<Seed>, layout: Layout) -> Arc<Self> {
        let slots = if layout.integers {
            Slots::Integers
        } else {
            Slots::Elements
        };
        Arc::new(Self {
            value: Recryptable::new(raw, slots),
            seed,
        })
    }
}

/// An encrypted vector of any length. Clones are cheap.
#[derive(Clone)]
pub struct Ciphertext {
    pub(crate) context: Arc<KeyContext>,
    pub(super) layout: Layout,
    pub(super) parts: Vec<Arc<Part>>,
}

impl Ciphertext {
    /// A vector of the parts that `part` gives for each index.
    pub(super) fn from_parts(
        context: &Arc<KeyContext>,
        layout: Layout,
        part: impl FnMut(usize) -> Result<Arc<Part>>,
    ) -> Result<Self> {
        let count = layout.len.div_ceil(context.identity.params.slots());
        let parts = (0..count).map(part).collect::<Result<_>>()?;
        Ok(Self {
            context: Arc::clone(context),
            layout,
            parts,
        })
    }

    /// The same for parts that were computed, and so have no seed.
    pub(super) fn computed(
        context: &Arc<KeyContext>,
        layout: Layout,
        mut raw: impl FnMut(usize) -> Result<whorl_bgv::Ciphertext>,
    ) -> Result<Self> {
        Self::from_parts(context, layout, |index| {
            Ok(Part::new(raw(index)?, None, layout))
        })
    }

    /// The form of a part that has the most capacity.
    pub(super) fn raw(&self, index: usize) -> &whorl_bgv::Ciphertext {
        self.parts[index].value.best(&self.context.tables)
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
        let of_part = |index| self.context.tables.capacity(self.raw(index));
        (0..self.parts.len())
            .map(of_part)
            .fold(f64::INFINITY, f64::min)
    }
}

/// Gives a type with a `context` its public facts, and a `Debug` that shows no more than those.
macro_rules! with_context {
    ($($type:ident),+) => {$(
        $crate::identity::identified!(super::Params => $type);

        impl $type {
            pub(crate) fn identity(&self) -> &$crate::identity::KeyIdentity<super::Params> {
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
