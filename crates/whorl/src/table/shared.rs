//! Cells from a public key that share one mask.
//!
//! A public key encrypts N bits under one mask of several kilobytes, and a cell has few bits. Each cell keeps
//! only its own bodies, so a selection of columns holds nothing of the others.

use std::sync::Arc;

use whorl_math::random::SecretRng;
use whorl_tfhe::PackedLwes;
use zeroize::Zeroizing;

use super::Cell;
use crate::ciphertext::Bits;
use crate::key::EncryptionKey;

pub(super) type Masks = Arc<[u32]>;

/// The coefficients of a GLWE sample from `first` on.
#[derive(Clone)]
pub(super) struct Slice {
    pub masks: Masks,
    /// N, which is at least `first + bodies.len()`.
    pub size: usize,
    pub first: usize,
    pub bodies: Vec<u32>,
}

impl Slice {
    /// The sample times X^−first, whose first coefficients are the slice's.
    pub fn packed(&self) -> PackedLwes {
        let rotated = self.masks.chunks_exact(self.size).flat_map(|polynomial| {
            let (wrapped, straight) = polynomial.split_at(self.first);
            straight
                .iter()
                .copied()
                .chain(wrapped.iter().map(|word| word.wrapping_neg()))
        });
        PackedLwes {
            masks: rotated.collect(),
            bodies: self.bodies.clone(),
        }
    }
}

/// One cell for each of `values`, given as bits.
pub(super) fn encrypt_cells(
    key: &EncryptionKey,
    mut values: &[Vec<bool>],
    rng: &mut SecretRng,
) -> Vec<Cell> {
    let size = key.owner().literal().polynomial_size;
    let mut cells = Vec::with_capacity(values.len());
    while !values.is_empty() {
        let mut bits = 0;
        let fitting = values.iter().take_while(|value| {
            bits += value.len();
            key.is_public() && bits <= size
        });
        let (group, rest) = values.split_at(fitting.count().max(1));
        match key.encrypt_bits(&Zeroizing::new(group.concat()), rng) {
            Bits::Packed(PackedLwes { masks, bodies }) if group.len() > 1 => {
                let (masks, mut next) = (Masks::from(masks), 0);
                cells.extend(group.iter().map(|value| {
                    let first = next;
                    next += value.len();
                    Cell::Shared(Slice {
                        masks: masks.clone(),
                        size,
                        first,
                        bodies: bodies[first..next].into(),
                    })
                }));
            }
            bits => cells.push(bits.into()),
        }
        values = rest;
    }
    cells
}
