//! Samples cut down for a last trip: under the short LWE key, and rounded to a few bits a word.
//!
//! A sample is its mask and then its body, in fields of log2(N) + 2 bits, low bits first, padded to a byte.
//! It can be decrypted, but has too much noise to be computed on.

use whorl_math::parallel;
use whorl_params::{Literal, Order};
use zeroize::Zeroizing;

use crate::{Lwe, SecretKey, ServerKey};

/// The samples that share one reading of the switching key.
pub const BATCH: usize = 32;

/// A bootstrap rounds its sample to 2N points, and keeps its failure bound at a margin no wider than
/// decryption's. One bit more makes up for any finer way in which it rounds.
fn field_bits(set: &Literal) -> u32 {
    set.polynomial_size.ilog2() + 2
}

/// The size of one rounded sample.
pub fn sample_bytes(set: &Literal) -> usize {
    ((set.lwe_dimension + 1) * field_bits(set) as usize).div_ceil(8)
}

/// The rounded form of each wire, one after another.
pub fn round(key: &ServerKey, set: &Literal, wires: &[Lwe], threads: usize) -> Vec<u8> {
    let mut batches = vec![Vec::new(); wires.len().div_ceil(BATCH)];
    let jobs = wires.chunks(BATCH).zip(&mut batches);
    parallel::for_each(jobs, threads, |_: &mut (), (wires, bytes)| {
        let short = match set.order {
            Order::SwitchThenRotate => key.switch_key(wires.iter()),
            Order::RotateThenSwitch => wires.to_vec(),
        };
        for sample in &short {
            write_fields(sample, field_bits(set), bytes);
        }
    });
    batches.concat()
}

/// The bits that rounded samples hold as 0 or `unit`; `None` if any holds something else.
pub fn decrypt(bytes: &[u8], key: &SecretKey, unit: u32) -> Option<Vec<bool>> {
    let set = key.literal();
    // Rounding leaves more noise than a wire has, so each bit gets a lookup's whole margin.
    let message = |sample: &[u8]| {
        let phase = read_fields(sample, set).phase(key.lwe_key());
        phase.wrapping_add(unit / 2) >> unit.ilog2()
    };
    let messages: Zeroizing<Vec<u32>> =
        Zeroizing::new(bytes.chunks(sample_bytes(set)).map(message).collect());
    let all_bits = messages.iter().fold(0, |all, message| all | message);
    (all_bits <= 1).then(|| messages.iter().map(|&message| message == 1).collect())
}

fn write_fields(sample: &Lwe, bits: u32, bytes: &mut Vec<u8>) {
    let mut pending = 0u64;
    let mut pending_bits = 0;
    for word in sample.mask.iter().chain([&sample.body]) {
        let field = word.wrapping_add(1 << (31 - bits)) >> (32 - bits);
        pending |= u64::from(field) << pending_bits;
        pending_bits += bits;
        while pending_bits >= 8 {
            bytes.push(pending as u8);
            pending >>= 8;
            pending_bits -= 8;
        }
    }
    if pending_bits > 0 {
        bytes.push(pending as u8);
    }
}

fn read_fields(bytes: &[u8], set: &Literal) -> Lwe {
    let bits = field_bits(set) as usize;
    let field = |index: usize| {
        let start = index * bits;
        let mut window = [0; 4];
        for (place, &byte) in window.iter_mut().zip(&bytes[start / 8..]) {
            *place = byte;
        }
        (u32::from_le_bytes(window) >> (start % 8)) << (32 - bits)
    };
    Lwe {
        mask: (0..set.lwe_dimension).map(field).collect(),
        body: field(set.lwe_dimension),
    }
}
