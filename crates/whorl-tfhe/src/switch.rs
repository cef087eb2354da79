//! The key switch, with balanced digits and with shared coefficients skipped (Lee et al. §4.2).

use whorl_math::matrix::Matrix;
use whorl_math::random::{MaskRng, SecretRng, Seed, Source};
use whorl_math::simd::Backend;
use whorl_math::torus::{Word, decompose};
use whorl_params::{Gadget, Literal, RingSecret};

use crate::lwe::{Lwe, inner_product};

/// A key's rows take their masks from the streams from here on, apart from a rotation key's.
const FIRST_STREAM: u64 = 1 << 63;

/// A switch between any two keys. It has one row for each switched coefficient and level.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// The leading coefficients that both keys have in common.
    pub shared: usize,
    /// The source key's coefficients after those.
    pub switched: usize,
    /// Their expected value.
    pub switched_mean: f64,
    pub target_dimension: usize,
    pub gadget: Gadget,
    /// Rows are samples modulo 2^16 or 2^32, held in the top bits of 32-bit words.
    pub word_bits: u32,
}

impl Shape {
    /// From the ring key to one party's LWE key.
    pub fn of(set: &Literal) -> Self {
        Self {
            shared: set.glwe_dimension() - set.switched_coefficients(),
            switched: set.switched_coefficients(),
            switched_mean: if set.ring_secret == RingSecret::Binary {
                0.5
            } else {
                0.0
            },
            target_dimension: set.lwe_dimension,
            gadget: set.key_switch.gadget,
            word_bits: set.key_switch.word_bits,
        }
    }

    pub fn rows(&self) -> usize {
        self.switched * self.gadget.levels
    }

    /// The bodies of a key from `source` to `target`, whose masks come from `seed`.
    pub fn generate(
        &self,
        source: &[i8],
        target: &[i8],
        log2_sigma: f64,
        seed: &Seed,
        rng: &mut SecretRng,
    ) -> Vec<u32> {
        let unused_bits = 32 - self.word_bits;
        let (mut bodies, mut mask) = (vec![0u32; self.rows()], vec![0; self.target_dimension]);
        rng.add_noise((log2_sigma - f64::from(unused_bits)).exp2(), &mut bodies);
        for (row, body) in bodies.iter_mut().enumerate() {
            let (coefficient, level) = (
                source[self.shared + row / self.gadget.levels],
                row % self.gadget.levels,
            );
            let message =
                u32::power((level as u32 + 1) * self.gadget.base_log).times(coefficient as u32);
            self.mask(seed, row, &mut mask);
            *body = (*body << unused_bits)
                .plus(message)
                .plus(inner_product(&mask, target));
        }
        bodies
    }

    /// Writes a seeded row's mask.
    pub fn mask(&self, seed: &Seed, row: usize, mask: &mut [u32]) {
        MaskRng::new(seed, FIRST_STREAM + row as u64).fill_uniform(mask);
        mask.iter_mut()
            .for_each(|word| *word &= u32::MAX << (32 - self.word_bits));
    }
}

pub struct SwitchKey {
    shape: Shape,
    rows: Matrix,
    backend: Backend,
}

impl SwitchKey {
    /// `fill_row` writes a row's mask and then its body.
    pub fn new(shape: Shape, backend: Backend, fill_row: impl FnMut(usize, &mut [u32])) -> Self {
        Self {
            shape,
            backend,
            rows: Matrix::new(
                shape.rows(),
                shape.target_dimension + 1,
                shape.word_bits,
                fill_row,
            ),
        }
    }

    pub fn from_seeded(shape: Shape, backend: Backend, seed: &Seed, bodies: &[u32]) -> Self {
        Self::new(shape, backend, |index, row| {
            shape.mask(seed, index, &mut row[..shape.target_dimension]);
            row[shape.target_dimension] = bodies[index];
        })
    }

    /// Switches a batch, reading the key once.
    pub fn switch<'a>(&self, samples: impl ExactSizeIterator<Item = &'a Lwe>) -> Vec<Lwe> {
        let Shape {
            shared,
            switched,
            target_dimension,
            gadget,
            ..
        } = self.shape;
        let (digits_len, product_len) = (self.rows.digits_len(), self.rows.product_len());
        let (mut digits, mut sums) = (
            vec![0; samples.len() * digits_len],
            vec![0; samples.len() * product_len],
        );
        let mut levels = vec![0; gadget.levels];
        for ((sample, digits), sum) in samples
            .zip(digits.chunks_exact_mut(digits_len))
            .zip(sums.chunks_exact_mut(product_len))
        {
            assert_eq!(sample.mask.len(), shared + switched);
            let mut left_out = 0;
            for (&word, digits) in sample.mask[shared..]
                .iter()
                .zip(digits.chunks_exact_mut(gadget.levels))
            {
                left_out += decompose(word, gadget.base_log, &mut levels).to_signed();
                digits
                    .iter_mut()
                    .zip(&levels)
                    .for_each(|(digit, &level)| *digit = -level as i32);
            }
            sum[..shared].copy_from_slice(&sample.mask[..shared]);
            sum[target_dimension] = sample
                .body
                .minus(expected_share(left_out, self.shape.switched_mean));
        }
        self.rows.multiply_add(self.backend, &digits, &mut sums);
        let sample = |sum: &[u32]| Lwe {
            mask: sum[..target_dimension].to_vec(),
            body: sum[target_dimension],
        };
        sums.chunks_exact(product_len).map(sample).collect()
    }
}

/// What rounding errors of this sum add to a phase on average over the keys. Taking it off the body
/// leaves an error that follows the key's variance instead of its second moment.
pub(crate) fn expected_share(errors: i64, key_mean: f64) -> u32 {
    (errors as f64 * key_mean) as i64 as u32
}
