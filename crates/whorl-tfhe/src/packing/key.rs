//! The key that packs wires.

use std::collections::HashMap;
use std::sync::Arc;

use whorl_math::parallel;
use whorl_math::random::{SecretRng, Seed};
use whorl_math::ring::{Ring, Scratch};
use whorl_math::simd::Backend;
use whorl_math::torus::{Word, nearest_u32};
use whorl_params::packing::Packing;
use whorl_params::{Gadget, Literal};

use super::wires::{PackedWire, PackedWires, Place};
use crate::glwe::RingKey;
use crate::lwe::Lwe;
use crate::ring_switch::{SwitchReader, SwitchWriter, Target};
use crate::secret::SecretKey;
use crate::switch::{self, expected_share};
use crate::trace::Automorphisms;

const BODY_BYTES: usize = size_of::<u64>();

/// The part of a server key that packing needs: the automorphisms of the ordinary ring.
#[derive(Clone, PartialEq, Eq)]
pub struct StoredPackingKey {
    pub seed: Seed,
    pub bodies: Vec<u8>,
}

impl StoredPackingKey {
    /// The length of `bodies`; `None` for a set whose wires cannot be packed.
    pub fn byte_len(set: &Literal) -> Option<usize> {
        Some(Packing::of(set)?.stored_bytes() as usize)
    }

    /// `None` for a set whose wires cannot be packed.
    pub fn generate(secret: &SecretKey, rng: &mut SecretRng) -> Option<Self> {
        let set = secret.literal();
        let gadget = Packing::of(set)?.gadget;
        let target = Target {
            key: RingKey::new(secret.ring_key(), set.polynomial_size),
            log2_sigma: set.glwe_log2_sigma,
        };
        let seed = rng.seed();
        let mut bodies = Vec::new();
        let mut writer = SwitchWriter::new(&seed, BODY_BYTES, &mut bodies, rng);
        Automorphisms::write(&mut writer, &target, secret.ring_key(), gadget);
        Some(Self { seed, bodies })
    }
}

/// The automorphism keys in Fourier form. They are immutable, so threads share them.
pub struct PackingKey {
    set: Literal,
    word_bits: u32,
    automorphisms: Automorphisms,
}

/// One rounded ring sample.
struct Sample {
    masks: Arc<[u32]>,
    /// The distance between its wires' coefficients.
    spacing: usize,
    /// One for each wire, not yet rounded.
    bodies: Vec<u32>,
}

/// Which of the distinct wires a wire is, up to its sign and a constant.
#[derive(Clone, Copy)]
struct Original {
    index: usize,
    negated: bool,
}

impl PackingKey {
    /// `stored` has the length that [`StoredPackingKey::byte_len`] gives for `set`.
    pub fn prepare(set: &Literal, stored: &StoredPackingKey) -> Self {
        let packing = Packing::of(set).expect("a stored packing key has a set that packs");
        let Gadget { base_log, levels } = packing.gadget;
        let backend = Backend::detect();
        let ring = Ring::new(
            set.glwe_rank,
            set.polynomial_size,
            base_log,
            levels,
            backend,
        );
        let mut reader = SwitchReader::new(&stored.seed, BODY_BYTES, &stored.bodies);
        Self {
            set: set.clone(),
            word_bits: packing.word_bits,
            automorphisms: Automorphisms::read(&mut reader, ring),
        }
    }

    /// Packs wires, N to a sample. Constants stay public. Copies and complements share a coefficient, so they still have
    /// equal or opposite masks when they are unpacked.
    ///
    /// Packing adds a little noise and changes every mask. So a wire that was packed or bootstrapped in an earlier run
    /// must be bootstrapped again first: else its noise would grow with each run, and nothing could tell it for a copy.
    pub fn pack(&self, wires: &[Lwe], threads: usize) -> PackedWires {
        let size = self.set.polynomial_size;
        let (distinct, originals) = find_originals(wires);
        let groups: Vec<_> = distinct.chunks(size).collect();
        let samples = parallel::map(threads, &groups, |group| self.merge(group));

        let mut packed = Vec::with_capacity(wires.len());
        for (wire, original) in wires.iter().zip(originals) {
            let Some(Original { index, negated }) = original else {
                packed.push(PackedWire {
                    place: None,
                    body: self.round(wire.body),
                });
                continue;
            };
            let (sample, slot) = (&samples[index / size], index % size);
            let change = sample.bodies[slot].minus(distinct[index].body);
            let (change, half_turns) = if negated {
                (change.negated(), size)
            } else {
                (change, 0)
            };
            packed.push(PackedWire {
                place: Some(Place {
                    masks: sample.masks.clone(),
                    exponent: slot * sample.spacing + half_turns,
                }),
                body: self.round(wire.body.plus(change)),
            });
        }
        PackedWires::new(&self.set, self.word_bits, packed)
    }

    fn merge(&self, wires: &[&Lwe]) -> Sample {
        let size = self.set.polynomial_size;
        let steps = wires.len().next_power_of_two().ilog2();
        let slots: Vec<_> = wires.iter().copied().enumerate().collect();
        let merged = self
            .automorphisms
            .merge(steps, &slots, &mut Scratch::default())
            .expect("a group has a wire");
        let words: Vec<u32> = merged
            .iter()
            .map(|&fraction| nearest_u32(fraction))
            .collect();
        let (masks, body) = words.split_at(self.set.glwe_dimension());

        let errors: Vec<u32> = masks
            .iter()
            .map(|&word| word.minus(self.round(word)))
            .collect();
        let spacing = size >> steps;
        let mut bodies = Vec::with_capacity(wires.len());
        for coefficient in (0..size).step_by(spacing).take(wires.len()) {
            let errors = Lwe::extract(&errors, size, coefficient, 0).mask;
            bodies.push(body[coefficient].minus(self.expected_error(&errors)));
        }
        Sample {
            masks: masks.iter().map(|&word| self.round(word)).collect(),
            spacing,
            bodies,
        }
    }

    /// What these errors of a wire's mask add to its phase, on average over the keys.
    ///
    /// A binary key's mean would give neighbouring wires nearly the same error. What is left is almost uncorrelated.
    fn expected_error(&self, errors: &[u32]) -> u32 {
        let shape = switch::Shape::of(&self.set);
        let shared_mean = 1.0 / (self.set.rotation.block_length() + 1) as f64;
        let (shared, own) = errors.split_at(shape.shared);
        let sum = |errors: &[u32]| errors.iter().map(|error| error.to_signed()).sum();
        expected_share(sum(shared), shared_mean).plus(expected_share(sum(own), shape.switched_mean))
    }

    fn round(&self, word: u32) -> u32 {
        let unit = u32::power(self.word_bits);
        word.plus(unit / 2) & unit.negated()
    }
}

/// The wires with distinct masks, and for each wire which of them it is; `None` for a constant.
fn find_originals(wires: &[Lwe]) -> (Vec<&Lwe>, Vec<Option<Original>>) {
    let mut distinct = Vec::new();
    let mut originals = Vec::with_capacity(wires.len());
    let mut seen: HashMap<&[u32], usize> = HashMap::new();
    for wire in wires {
        if wire.is_trivial() {
            originals.push(None);
            continue;
        }
        let opposite: Vec<u32> = wire.mask.iter().map(|word| word.negated()).collect();
        let (index, negated) = match seen.get(&opposite[..]) {
            Some(&index) => (index, true),
            None => (*seen.entry(&wire.mask).or_insert(distinct.len()), false),
        };
        if index == distinct.len() {
            distinct.push(wire);
        }
        originals.push(Some(Original { index, negated }));
    }
    (distinct, originals)
}
