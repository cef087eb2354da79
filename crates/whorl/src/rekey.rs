//! Key rotation: stored ciphertexts move to a new key without being decrypted.
//!
//! ```
//! use whorl::rekey::SwitchKey;
//! use whorl::{Options, Params, Type};
//!
//! let (params, options) = (Params::preset("toy")?, Options::new().insecure(true));
//! let (old, _) = whorl::keygen(&params, &options)?;
//! let (new, _) = whorl::keygen(&params, &options)?;
//! let stored = old.encrypt(42, Type::unsigned(8))?.into();
//!
//! let switch = SwitchKey::generate(&old, &new.public_key()?, &options)?;
//! assert_eq!(new.decrypt_all(&switch.apply(&stored, &options)?)?, [42.into()]);
//! # Ok::<(), whorl::Error>(())
//! ```

use std::fmt;
use std::sync::Arc;

use whorl_params::{Literal, Order};
use whorl_tfhe::PackedLwes;
use whorl_tfhe::packing::{PackedWires, PackingKey, RingRekey, StoredPackingKey};

use crate::ciphertext::{Bits, Ciphertexts, Rotations};
use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader, Stored, Writer, stored};
use crate::identity::{KeyId, KeyIdentity, KeyParams, identified, system_rng};
use crate::key::{PublicKey, SecretKey};
use crate::options::Options;
use crate::parameter_set::Params;

/// Lets a server move ciphertexts from an old key to a new one. Its `key_id` is the new key's. Clones are cheap.
///
/// It holds the old secret key encrypted under the new key. So it is safe with the server, but whoever has both it and
/// the new secret key can read all that the old key ever encrypted.
#[derive(Clone)]
pub struct SwitchKey {
    old: KeyId,
    new: KeyIdentity,
    rows: Arc<PackedLwes>,
    /// The old key's, which merges loose wires into ring samples before they are switched.
    packing: Option<Arc<StoredPackingKey>>,
}

/// A switch key in the form that its products read.
pub(crate) struct Switcher {
    params: Params,
    rekey: RingRekey,
    packing: Option<PackingKey>,
}

impl SwitchKey {
    /// Makes the key that moves ciphertexts from `old` to the owner of `new`. Both must have one parameter set.
    pub fn generate(old: &SecretKey, new: &PublicKey, options: &Options) -> Result<Self> {
        if !old.params().same_as(new.params()) {
            bail!(
                Params,
                "the old key has the parameters {:?} and the new key {:?}; a rotation needs one set for both",
                old.params().name(),
                new.params().name()
            );
        } else if !can_rotate(old.identity().literal()) {
            bail!(
                Params,
                "keys for {:?} cannot be rotated, because its wires are not under the ring key",
                old.params().name()
            );
        } else if old.key_id() == new.key_id() {
            bail!(
                KeyMismatch,
                "the old key and the new key are the same, {}; make a new pair of keys first",
                old.key_id()
            );
        }
        options.report("making keys", 0, 1)?;
        let mut rng = system_rng()?;
        Ok(Self {
            old: old.key_id(),
            new: new.identity().clone(),
            rows: Arc::new(RingRekey::generate(old.inner(), new.inner(), &mut rng)),
            packing: StoredPackingKey::generate(old.inner(), &mut rng).map(Arc::new),
        })
    }

    /// The key that it moves ciphertexts from.
    pub fn old_key_id(&self) -> KeyId {
        self.old
    }

    /// The same names, types and values under the new key.
    pub fn apply(&self, ciphertexts: &Ciphertexts, options: &Options) -> Result<Ciphertexts> {
        self.check_source(ciphertexts.identity(), ciphertexts.name())?;
        let values: Vec<Bits> = ciphertexts
            .values()
            .iter()
            .map(|value| value.bits().clone())
            .collect();
        let bits: usize = values.iter().map(Bits::len).sum();
        options.check_memory(
            format_args!("rotating {bits} bits at once"),
            bits as u64 * self.new.literal().sizes().wire,
        )?;
        let moved = self.switcher().switch(&values, options.thread_count());
        let moved = moved.map_err(|error| error.at(ciphertexts.name()))?;
        Ok(ciphertexts.with_bits(&self.new, moved))
    }

    pub(crate) fn identity(&self) -> &KeyIdentity {
        &self.new
    }

    /// Refuses data that is not under the old key.
    pub(crate) fn check_source(&self, source: &KeyIdentity, name: &str) -> Result<()> {
        if source.id == self.new.id {
            bail!(
                KeyMismatch,
                "{name} is under the new key {} already",
                source.id
            );
        } else if source.id != self.old {
            bail!(
                KeyMismatch,
                "key mismatch: {name} belongs to key {}, but the switch key moves data from key {} to key {}",
                source.id,
                self.old,
                self.new.id
            );
        }
        let old = KeyIdentity::new(self.old, self.new.params.clone());
        source.check(name, &old, "the switch key")
    }

    pub(crate) fn switcher(&self) -> Switcher {
        let set = self.new.literal();
        Switcher {
            params: self.new.params.clone(),
            rekey: RingRekey::prepare(set, &self.rows),
            packing: self
                .packing
                .as_ref()
                .map(|stored| PackingKey::prepare(set, stored)),
        }
    }
}

fn can_rotate(set: &Literal) -> bool {
    set.parties == 1 && set.order == Order::SwitchThenRotate
}

impl Switcher {
    /// The caller has checked that the values are under the old key.
    pub fn switch(&self, values: &[Bits], threads: usize) -> Result<Vec<Bits>> {
        let Some(all) = PackedWires::concat(&self.in_ring_samples(values, threads)?) else {
            return Ok(Vec::new());
        };
        let switched = self.rekey.switch(&all, threads);

        let mut moved = Vec::with_capacity(values.len());
        let mut next = 0;
        for value in values {
            let rotations = match value {
                Bits::Rotated(_, rotations) => Rotations {
                    count: rotations.count.saturating_add(1),
                    ..*rotations
                },
                _ => Rotations {
                    count: 1,
                    evaluated: !value.is_fresh(),
                },
            };
            if !rotations.are_within_bounds(&self.params) {
                bail!(
                    Noise,
                    "another rotation would pass the failure bound; run a circuit on the values first"
                );
            }
            moved.push(Bits::Rotated(
                switched.slice(next..next + value.len()),
                rotations,
            ));
            next += value.len();
        }
        Ok(moved)
    }

    /// One part for each value. Those with loose wires are packed together.
    fn in_ring_samples(&self, values: &[Bits], threads: usize) -> Result<Vec<PackedWires>> {
        let set = self.params.inner().literal();
        let mut loose = Vec::new();
        for value in values {
            match value {
                Bits::Seeded(seeded) => loose.extend(seeded.expand(set)),
                Bits::Packed(packed) => {
                    loose.extend((0..value.len()).map(|bit| packed.extract(set, bit)))
                }
                Bits::Wires(wires) => loose.extend_from_slice(wires),
                Bits::Results(_) | Bits::Rotated(..) => {}
                Bits::Member(..) => bail!(KeyMismatch, "a value is under a joint key"),
            }
        }
        let merged = match &self.packing {
            Some(packing) => packing.pack(&loose, threads),
            None => PackedWires::unmerged(set, &loose),
        };

        let mut parts = Vec::with_capacity(values.len());
        let mut next = 0;
        for value in values {
            if let Bits::Results(packed) | Bits::Rotated(packed, _) = value {
                parts.push(packed.clone());
            } else {
                parts.push(merged.slice(next..next + value.len()));
                next += value.len();
            }
        }
        Ok(parts)
    }
}

impl Stored for SwitchKey {
    const KIND: Kind = Kind::public("switch key", 1);

    fn header(&self) -> Header {
        self.new
            .header(Self::KIND)
            .with("old_key", &self.old.to_string())
            .with("packs", &self.packing.is_some())
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.u32s(&self.rows.masks)?;
        body.u32s(&self.rows.bodies)?;
        if let Some(packing) = &self.packing {
            body.bytes(&packing.seed)?;
            body.bytes(&packing.bodies)?;
        }
        Ok(())
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        let new: KeyIdentity = KeyIdentity::read(body)?;
        let set = new.literal();
        let old = KeyId::parse(&body.detail::<String>("old_key")?);
        let Some(old) = old.filter(|_| can_rotate(set)) else {
            return Err(body.damaged("it names no key that can be rotated"));
        };
        let count = RingRekey::message_count(set);
        let rows = PackedLwes {
            masks: body.u32s(PackedLwes::masks_len(set, count))?,
            bodies: body.u32s(count)?,
        };
        let mut packing = None;
        if body.detail("packs")? {
            let length = StoredPackingKey::byte_len(set)
                .ok_or_else(|| body.damaged("its parameters cannot pack wires"))?;
            packing = Some(Arc::new(StoredPackingKey {
                seed: body.array()?,
                bodies: body.bytes(length)?,
            }));
        }
        Ok(Self {
            old,
            new,
            rows: Arc::new(rows),
            packing,
        })
    }
}

stored!(SwitchKey);
identified!(Params => SwitchKey);

impl fmt::Debug for SwitchKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SwitchKey({} to {})", self.old, self.new.id)
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/keys.md")]
struct Manual;
