//! A clear dictionary, and the tables in which an encrypted key is sought.
//!
//! The keys are spread over two tables by cuckoo hashing, so that a key can be in one slot of each. A
//! key's slot is its low bits XOR some parities of its high bits, which costs few bootstraps. The slot
//! stores the high bits as a *tag*. Slot and tag together give back the whole key, so comparing the tag
//! compares the key: there is no false positive.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_traits::Zero;

use super::range::{Range, wrapped};

/// Two-way cuckoo hashing fails above a load of 1/2, and grows slow near it.
const MAX_LOAD: f64 = 0.48;
/// The hash functions that are tried before the tables are doubled.
const ATTEMPTS: u64 = 6;
/// The evictions after which a key is taken to be going round in circles.
const MAX_EVICTIONS: usize = 500;

/// Unsigned records by key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dictionary {
    pub records: BTreeMap<BigInt, BigInt>,
    /// The record for any other key.
    pub missing: BigInt,
}

/// One of a dictionary's two tables.
pub struct HashTable<'a> {
    /// For each bit of a slot's number, the bits of the tag that flip it.
    pub masks: Vec<BigInt>,
    /// Each slot's tag and record.
    pub slots: Vec<Option<(BigInt, &'a BigInt)>>,
}

impl Dictionary {
    pub fn get(&self, key: &BigInt) -> &BigInt {
        self.records.get(key).unwrap_or(&self.missing)
    }

    pub fn range(&self) -> Range {
        Range::around(self.records.values().chain([&self.missing]))
    }

    /// The tables for keys of `key_bits` bits; `None` if a table of all keys would be no larger.
    pub fn hash_tables(&self, key_bits: usize) -> Option<[HashTable<'_>; 2]> {
        let keys: Vec<BigInt> = self
            .records
            .keys()
            .map(|key| wrapped(key, key_bits as u32, false))
            .collect();
        let records: Vec<&BigInt> = self.records.values().collect();
        let least_slots = (keys.len() as f64 / MAX_LOAD / 2.0).ceil() as usize;
        let least_bits = least_slots.next_power_of_two().ilog2() as usize;
        let mut random = SplitMix(0);
        // The tags and the second table take about four times the records' room.
        for slot_bits in least_bits..key_bits.saturating_sub(2) {
            for attempt in 0..ATTEMPTS {
                let tags: Vec<BigInt> = keys.iter().map(|key| key >> slot_bits).collect();
                // Sparse parities are cheaper, and do for most keys.
                let is_sparse = attempt < ATTEMPTS / 2;
                let masks =
                    [(); 2].map(|()| random.masks(slot_bits, key_bits - slot_bits, is_sparse));
                let mut choices = Vec::with_capacity(keys.len());
                for (key, tag) in keys.iter().zip(&tags) {
                    choices.push([slot_of(key, tag, &masks[0]), slot_of(key, tag, &masks[1])]);
                }
                let Some(owners) = place(&choices, 1 << slot_bits) else {
                    continue;
                };
                let content =
                    |owner: &Option<usize>| owner.map(|at| (tags[at].clone(), records[at]));
                return Some([0, 1].map(|side| HashTable {
                    masks: masks[side].clone(),
                    slots: owners[side].iter().map(content).collect(),
                }));
            }
        }
        None
    }
}

fn slot_of(key: &BigInt, tag: &BigInt, masks: &[BigInt]) -> usize {
    let mut slot = 0;
    for (position, mask) in masks.iter().enumerate() {
        let words = tag.iter_u64_digits().zip(mask.iter_u64_digits());
        let ones: u32 = words.map(|(tag, mask)| (tag & mask).count_ones()).sum();
        let bit = key.bit(position as u64) != (ones % 2 == 1);
        slot |= usize::from(bit) << position;
    }
    slot
}

/// For each table, the key in each slot; `None` if the keys cannot all have one of their two choices.
fn place(choices: &[[usize; 2]], slots: usize) -> Option<[Vec<Option<usize>>; 2]> {
    let mut owners = [vec![None; slots], vec![None; slots]];
    for key in 0..choices.len() {
        let mut homeless = Some(key);
        for step in 0..MAX_EVICTIONS {
            let Some(key) = homeless else { break };
            let side = step % 2;
            homeless = owners[side][choices[key][side]].replace(key);
        }
        if homeless.is_some() {
            return None;
        }
    }
    Some(owners)
}

/// A fixed stream of numbers, so that a dictionary always gives the same circuit. It keeps no secret.
struct SplitMix(u64);

impl SplitMix {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    /// Each bit of the tag flips up to three bits of the slot if `is_sparse`, and about half otherwise.
    fn masks(&mut self, slot_bits: usize, tag_bits: usize, is_sparse: bool) -> Vec<BigInt> {
        let mut masks = vec![BigInt::zero(); slot_bits];
        let flips = if is_sparse { 3 } else { slot_bits };
        for position in 0..tag_bits as u64 {
            for _ in 0..flips.min(slot_bits) {
                masks[self.next() as usize % slot_bits].set_bit(position, true);
            }
        }
        masks
    }
}
