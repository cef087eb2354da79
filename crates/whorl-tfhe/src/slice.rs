//! Some neighbouring messages of one GLWE sample.
//!
//! A sample's mask takes several kilobytes and serves up to N messages. Slices share it, and each keeps only
//! its own bodies, so a slice holds nothing of its neighbours' messages.

use std::sync::Arc;

use crate::PackedLwes;

/// The coefficients of a GLWE sample from `first` on.
#[derive(Clone, Debug)]
pub struct GlweSlice {
    /// k·N words.
    pub masks: Arc<[u32]>,
    pub first: usize,
    /// No more than N − `first`.
    pub bodies: Vec<u32>,
}

impl GlweSlice {
    /// Cuts one sample into slices of these lengths, which add up to its messages.
    pub fn split(sample: PackedLwes, lengths: impl IntoIterator<Item = usize>) -> Vec<Self> {
        let masks = Arc::<[u32]>::from(sample.masks);
        let mut slices = Vec::new();
        let mut first = 0;
        for length in lengths {
            slices.push(Self {
                masks: masks.clone(),
                first,
                bodies: sample.bodies[first..first + length].into(),
            });
            first += length;
        }
        slices
    }

    /// The sample times X^−first, whose first coefficients are the slice's.
    pub fn to_packed(&self, polynomial_size: usize) -> PackedLwes {
        let mut masks = Vec::with_capacity(self.masks.len());
        for polynomial in self.masks.chunks_exact(polynomial_size) {
            let (wrapped, straight) = polynomial.split_at(self.first);
            masks.extend_from_slice(straight);
            masks.extend(wrapped.iter().map(|word| word.wrapping_neg()));
        }
        PackedLwes {
            masks,
            bodies: self.bodies.clone(),
        }
    }
}
