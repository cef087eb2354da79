//! Encrypted bits of every form as the wires that a program takes.

use whorl_math::parallel;
use whorl_tfhe::{Lwe, ServerKey};

use crate::ciphertext::Bits;
use crate::parameter_set::Params;
use crate::program::first_word;

/// The caller has checked that the bits are this key's. Only two forms cost a rotation for each bit: a member's own
/// input, and a result that was moved from another key. Equal bits always give equal wires.
pub(crate) fn input_wires(
    key: &ServerKey,
    params: &Params,
    bits: &Bits,
    threads: usize,
) -> Vec<Lwe> {
    match bits {
        Bits::Seeded(seeded) => (0..bits.len())
            .map(|bit| seeded.get(key.wire_dimension(), bit))
            .collect(),
        Bits::Packed(packed) => key.unpack(packed),
        Bits::Wires(wires) => wires.clone(),
        Bits::Results(packed) => packed.wires(),
        Bits::Rotated(packed, rotations) if !rotations.need_bootstrap(params) => packed.wires(),
        Bits::Rotated(packed, _) => rotate_each(key, bits.len(), threads, |batch| {
            let wires: Vec<Lwe> = batch.iter().map(|&bit| packed.wire(bit)).collect();
            key.switch_key(wires.iter())
        }),
        Bits::Member(seeded, place) => rotate_each(key, bits.len(), threads, |batch| {
            let own = |bit| seeded.get(key.literal().lwe_dimension, bit);
            let padded = |&bit| key.padded(own(bit), *place as usize);
            batch.iter().map(padded).collect()
        }),
    }
}

/// New wires for `count` bits, which `samples` gives under the LWE key, a batch at a time.
fn rotate_each(
    key: &ServerKey,
    count: usize,
    threads: usize,
    samples: impl Fn(&[usize]) -> Vec<Lwe> + Sync,
) -> Vec<Lwe> {
    let indices: Vec<usize> = (0..count).collect();
    let batch_size = count.div_ceil(threads).clamp(1, key.batch_size());
    let batches: Vec<&[usize]> = indices.chunks(batch_size).collect();
    let rotated = parallel::map(threads, &batches, |batch| {
        let samples = samples(batch);
        key.bits_to_wires(&samples, samples.iter().map(dither))
    });
    rotated.into_iter().flatten().collect()
}

/// It follows from the sample, so that a run can be repeated, and a copy of an input is still seen to be one.
fn dither(sample: &Lwe) -> u64 {
    let mut hasher = blake3::Hasher::new_derive_key("whorl input dither 1");
    first_word(hasher.update(&sample.to_bytes()).finalize())
}
