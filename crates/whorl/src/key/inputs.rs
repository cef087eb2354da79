//! Encrypted bits of every form as the wires that a program takes.

use whorl_math::parallel;
use whorl_tfhe::{Lwe, SeededLwes, ServerKey, Table, Threading};

use crate::ciphertext::Bits;
use crate::parameter_set::Params;
use crate::program::unit;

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
        Bits::Rotated(packed, _) => rotate_each(key, params, bits.len(), threads, |batch| {
            let wires: Vec<Lwe> = batch.iter().map(|&bit| packed.wire(bit)).collect();
            key.switch_key(wires.iter())
        }),
        Bits::Member(seeded, place) => rotate_each(key, params, bits.len(), threads, |batch| {
            batch
                .iter()
                .map(|&bit| padded(key, seeded, *place, bit))
                .collect()
        }),
    }
}

/// A member's sample under the joint LWE key, which is the members' LWE keys in a row.
fn padded(key: &ServerKey, seeded: &SeededLwes, place: u32, bit: usize) -> Lwe {
    let own_dimension = key.literal().lwe_dimension;
    let own = seeded.get(own_dimension, bit);
    let mut mask = vec![0; place as usize * own_dimension];
    mask.extend(own.mask);
    mask.resize(key.plan().dimension(), 0);
    Lwe {
        mask,
        body: own.body,
    }
}

/// New wires for `count` bits, which `samples` gives under the LWE key, a batch at a time.
fn rotate_each(
    key: &ServerKey,
    params: &Params,
    count: usize,
    threads: usize,
    samples: impl Fn(&[usize]) -> Vec<Lwe> + Sync,
) -> Vec<Lwe> {
    // Less one unit, a clear bit lies in the torus's upper half, where a constant table gives its opposite.
    let unit = unit(params);
    let table = vec![unit / 2; 1 << (params.table_bits() - 1)];

    let indices: Vec<usize> = (0..count).collect();
    let batch_size = count.div_ceil(threads).clamp(1, key.batch_size());
    let batches: Vec<&[usize]> = indices.chunks(batch_size).collect();
    let rotated = parallel::map(threads, &batches, |batch| {
        let mut samples = samples(batch);
        let mut workspace = key.workspace();
        workspace.set_dithers(samples.iter().map(dither));
        for sample in &mut samples {
            sample.body = sample.body.wrapping_sub(unit);
        }
        let lookups: Vec<_> = samples
            .iter()
            .map(|sample| (sample, Table::Clear(&table)))
            .collect();
        let mut wires = key.to_wires(key.rotate(&mut workspace, &lookups, Threading::One));
        for wire in &mut wires {
            wire.body = wire.body.wrapping_add(unit / 2);
        }
        // A constant stays public.
        for (wire, sample) in wires.iter_mut().zip(&samples) {
            if sample.is_trivial() {
                *wire = Lwe::trivial(key.wire_dimension(), sample.body.wrapping_add(unit));
            }
        }
        wires
    });
    rotated.into_iter().flatten().collect()
}

/// It follows from the sample, so that a run can be repeated, and a copy of an input is still seen to be one.
fn dither(sample: &Lwe) -> u64 {
    let mut hasher = blake3::Hasher::new_derive_key("whorl input dither 1");
    let words = sample.mask.iter().chain([&sample.body]);
    hasher.update(
        &words
            .flat_map(|word| word.to_le_bytes())
            .collect::<Vec<u8>>(),
    );
    let mut bytes = [0; 8];
    hasher.finalize_xof().fill(&mut bytes);
    u64::from_le_bytes(bytes)
}
