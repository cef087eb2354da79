//! The record of a clear dictionary for an encrypted key.

use num_bigint::BigInt;

use super::table::lookup;
use crate::arithmetic::{Gates, Word, carry};
use crate::integer::dictionary::{Dictionary, HashTable};
use crate::integer::range::wrapped;
use crate::logic::Signal;
use crate::operations::words::read;

/// The low `width` bits of the record.
pub fn find(
    gates: &mut dyn Gates,
    key: &Word,
    dictionary: &Dictionary,
    width: usize,
) -> Vec<Signal> {
    let key_bits = key.bits.len();
    let Some(tables) = dictionary.hash_tables(key_bits) else {
        let record =
            |bits: usize| dictionary.get(&wrapped(&bits.into(), key_bits as u32, key.signed));
        let entries: Vec<BigInt> = (0..1 << key_bits).map(record).cloned().collect();
        return lookup(gates, &key.bits, &entries, width);
    };
    let (is_in_first, first) = probe(gates, &key.bits, &tables[0], width);
    let (is_in_second, second) = probe(gates, &key.bits, &tables[1], width);
    // No key is in both tables.
    let missing = Word::constant(&dictionary.missing, width).bits;
    read(
        gates,
        &[is_in_first, is_in_second],
        &[missing, first, second],
    )
}

/// Whether the key's slot holds that key, and the slot's record.
fn probe(
    gates: &mut dyn Gates,
    key: &[Signal],
    table: &HashTable,
    width: usize,
) -> (Signal, Vec<Signal>) {
    let (low, tag) = key.split_at(table.masks.len());
    let mut slot = Vec::new();
    for (&bit, mask) in low.iter().zip(&table.masks) {
        let mut terms = vec![bit];
        terms.extend(
            (0..tag.len())
                .filter(|&at| mask.bit(at as u64))
                .map(|at| tag[at]),
        );
        slot.push(gates.parity(&terms));
    }

    // From the lowest bit up, an entry holds whether the slot is taken, the tag, and the record.
    let record_start = 1 + tag.len();
    let mut entries = Vec::with_capacity(table.slots.len());
    for content in &table.slots {
        entries.push(match content {
            Some((tag, record)) => (*record << record_start) + (tag << 1) + 1,
            None => BigInt::ZERO,
        });
    }
    let entry = lookup(gates, &slot, &entries, record_start + width);
    let stored_tag = Word::unsigned(entry[1..record_start].to_vec());
    let is_same = carry::equal(gates, &stored_tag, &Word::unsigned(tag.to_vec()));
    (gates.and(entry[0], is_same), entry[record_start..].to_vec())
}
