//! The kernels against integer arithmetic.
//!
//! The keys are random multiples of 2^-12 and the gadget keeps 12 bits, so no rounding can steer a
//! digit and every backend must give the schoolbook result, whatever a key would decrypt to.

use super::*;
use crate::polynomial::{rotate, schoolbook_product};
use crate::random::{MaskRng, Source};
use crate::torus::{decompose, nearest_u32};

const SHAPES: [(usize, usize, u32, usize); 9] = [
    (1, 128, 6, 2),
    (2, 128, 12, 1),
    (3, 128, 4, 3),
    (1, 64, 12, 1),
    (1, 1024, 4, 3),
    (2, 256, 6, 2),
    (3, 512, 12, 1),
    (4, 128, 12, 1),
    (6, 256, 6, 2),
];

fn coarse_words(rng: &mut MaskRng, len: usize) -> Vec<u32> {
    (0..len).map(|_| (rng.next_u64() as u32) << 20).collect()
}

fn fractions(words: &[u32]) -> Buffer {
    Buffer::from_slice(
        &words
            .iter()
            .map(|word| word.to_fraction())
            .collect::<Vec<_>>(),
    )
}

/// Rounds away the FFT's error.
fn words(fractions: &[f64]) -> Vec<u32> {
    fractions
        .iter()
        .map(|&fraction| nearest_u32(fraction).wrapping_add(1 << 3) & !0xf)
        .collect()
}

/// A GGSW whose rows are `matrix` times the gadget, so that ties between digits cannot matter.
fn ggsw_of(ring: &Ring, matrix: &[u32]) -> Vec<u32> {
    let rows = matrix
        .chunks(ring.glwe_len())
        .flat_map(|row| (1..=ring.levels as u32).map(move |level| (row, level)));
    rows.flat_map(|(row, level)| {
        row.iter()
            .map(move |word| word << (12 - level * ring.base_log))
    })
    .collect()
}

fn external_product(ring: &Ring, ggsw: &[u32], input: &[u32]) -> Vec<u32> {
    let (mut product, mut digits) = (vec![0u32; input.len()], vec![0; ring.levels]);
    for (index, row) in ggsw.chunks(ring.glwe_len()).enumerate() {
        let polynomial = &input[index / ring.levels * ring.size()..][..ring.size()];
        let digit = |&word: &u32| {
            decompose(word, ring.base_log, &mut digits);
            digits[index % ring.levels]
        };
        let digits: Vec<i64> = polynomial.iter().map(digit).collect();
        add(
            &mut product,
            &row.chunks(ring.size())
                .flat_map(|entry| schoolbook_product(entry, &digits))
                .collect::<Vec<_>>(),
            1,
        );
    }
    product
}

fn add(sum: &mut [u32], term: &[u32], factor: i32) {
    sum.iter_mut()
        .zip(term)
        .for_each(|(sum, term)| *sum = sum.plus(term.times(factor as u32)));
}

fn random_ggsws(ring: &Ring, rng: &mut MaskRng, count: usize) -> Vec<u32> {
    (0..count)
        .flat_map(|_| ggsw_of(ring, &coarse_words(rng, ring.columns * ring.glwe_len())))
        .collect()
}

#[test]
fn every_rotation_on_every_backend_matches_schoolbook_products() {
    let (mut rng, scratch) = (MaskRng::new(&[4; 32], 0), &mut Scratch::default());
    let steps = [0..3, 3..4];
    for ((rank, size, base_log, levels), update) in SHAPES
        .into_iter()
        .zip([Update::Add, Update::Replace].into_iter().cycle())
    {
        let ring = Ring::new(rank, size, base_log, levels, Backend::PORTABLE);
        let ggsws = random_ggsws(&ring, &mut rng, 4);
        let start = coarse_words(&mut rng, 2 * ring.glwe_len());
        let exponents: Vec<u32> = (0..8).map(|_| rng.below(2 * size as u64) as u32).collect();
        let mut expected = start.clone();
        for (accumulator, exponents) in expected
            .chunks_mut(ring.glwe_len())
            .zip(exponents.chunks(4))
        {
            for step in steps.clone() {
                let before = accumulator.to_vec();
                add(accumulator, &before, -i32::from(update == Update::Replace));
                for index in step {
                    let product = external_product(
                        &ring,
                        &ggsws[index * ring.ggsw_len()..][..ring.ggsw_len()],
                        &before,
                    );
                    let mut rotated = product.clone();
                    product
                        .chunks(size)
                        .zip(rotated.chunks_mut(size))
                        .for_each(|(from, to)| rotate(from, exponents[index] as usize, to));
                    add(accumulator, &rotated, 1);
                    add(accumulator, &product, -i32::from(update == Update::Add));
                }
            }
        }
        for backend in Backend::available() {
            let ring = Ring::new(rank, size, base_log, levels, backend);
            let mut spectra = Buffer::zeroed(ggsws.len());
            for step in &steps {
                let range = step.start * ring.ggsw_len()..step.end * ring.ggsw_len();
                ring.transform(&ggsws[range.clone()], &mut spectra[range], scratch);
            }
            let key = RotationKey {
                steps: &steps,
                spectra: &spectra,
                update,
            };
            for (method, batch) in [
                (
                    Ring::rotate as fn(&Ring, RotationKey, &[u32], &mut [f64], &mut Scratch),
                    2,
                ),
                (Ring::rotate_in_halves, 1),
                (Ring::rotate_with_bundles, 1),
            ] {
                let mut found = fractions(&start[..batch * ring.glwe_len()]);
                method(&ring, key, &exponents[..batch * 4], &mut found, scratch);
                assert!(
                    words(&found) == expected[..found.len()],
                    "rank {rank}, size {size}, {}",
                    backend.name()
                );
            }
        }
    }
}

#[test]
fn multiplexers_on_every_backend_match_schoolbook_products() {
    let (mut rng, scratch) = (MaskRng::new(&[5; 32], 0), &mut Scratch::default());
    for (rank, size, base_log, levels) in SHAPES {
        let ring = Ring::new(rank, size, base_log, levels, Backend::PORTABLE);
        let ggsws = [(); 2].map(|()| random_ggsws(&ring, &mut rng, 1));
        let [base, inputs @ ..] = [(); 3].map(|()| coarse_words(&mut rng, ring.glwe_len()));
        let mut expected = base.clone();
        for (ggsw, mut difference) in ggsws.iter().zip(inputs.clone()) {
            add(&mut difference, &base, -1);
            add(
                &mut expected,
                &external_product(&ring, ggsw, &difference),
                1,
            );
        }
        for backend in Backend::available() {
            let ring = Ring::new(rank, size, base_log, levels, backend);
            let spectra = ggsws.each_ref().map(|ggsw| {
                let mut spectra = Buffer::zeroed(ggsw.len());
                ring.transform(ggsw, &mut spectra, scratch);
                spectra
            });
            let (inputs, mut found) = (
                inputs.each_ref().map(|input| fractions(input)),
                fractions(&base),
            );
            ring.select(
                &[(&spectra[0], &inputs[0]), (&spectra[1], &inputs[1])],
                &mut found,
                scratch,
            );
            assert!(
                words(&found) == expected,
                "rank {rank}, size {size}, {}",
                backend.name()
            );
        }
    }
}
