//! External products and blind rotation on GLWE accumulators held as `f64`.
//!
//! An accumulator is k + 1 polynomials, masks first, with coefficients in [−1/2, 1/2]. A GGSW has one
//! row for each polynomial and level, in that order. The GGSWs that one step reads lie in the order
//! that they are read: frequency vector, GGSW, row, column.

mod bundles;
mod handover;
mod pair;
mod product;
mod rotation;
mod step;
#[cfg(test)]
mod tests;

use crate::fft::Fft;
use crate::simd::{Backend, Buffer};
use crate::torus::Word;
pub use rotation::{RotationKey, Update};

/// Spectra lie this many numbers further apart than their length, so that their cache sets differ.
const PADDING: usize = 16;

/// The kernels for one shape of GLWE and gadget.
pub struct Ring {
    fft: Fft,
    columns: usize,
    base_log: u32,
    levels: usize,
}

/// One thread's working memory. It grows to the largest batch that it has served.
pub struct Scratch(Buffer);

impl Default for Scratch {
    fn default() -> Self {
        Self(Buffer::zeroed(0))
    }
}

impl Scratch {
    fn take(&mut self, len: usize) -> &mut [f64] {
        if self.0.len() < len {
            self.0 = Buffer::zeroed(len);
        }
        &mut self.0[..len]
    }
}

impl Ring {
    pub const MAX_RANK: usize = 31;

    /// `base_log · levels` is at most 52.
    pub fn new(rank: usize, size: usize, base_log: u32, levels: usize, backend: Backend) -> Self {
        assert!(
            (1..=Self::MAX_RANK).contains(&rank)
                && (1..=52).contains(&(base_log as usize * levels))
        );
        Self {
            fft: Fft::new(size, backend),
            columns: rank + 1,
            base_log,
            levels,
        }
    }

    pub fn size(&self) -> usize {
        self.fft.size()
    }

    pub fn backend(&self) -> Backend {
        self.fft.backend()
    }

    pub fn rows(&self) -> usize {
        self.columns * self.levels
    }

    /// The numbers in an accumulator, and the words in a GGSW's row.
    pub fn glwe_len(&self) -> usize {
        self.columns * self.size()
    }

    /// The numbers in a GGSW, in either form.
    pub fn ggsw_len(&self) -> usize {
        self.rows() * self.glwe_len()
    }

    /// Brings GGSWs, given one after another, into the Fourier form in which one step reads them.
    pub fn transform<W: Word>(&self, ggsws: &[W], transformed: &mut [f64], scratch: &mut Scratch) {
        assert!(ggsws.len() == transformed.len() && ggsws.len().is_multiple_of(self.ggsw_len()));
        let (size, vector) = (self.size(), 2 * self.backend().lanes());
        let tile = ggsws.len() / size * vector;
        let (fractions, spectrum) = scratch.take(2 * size).split_at_mut(size);
        for (index, polynomial) in ggsws.chunks_exact(size).enumerate() {
            fractions
                .iter_mut()
                .zip(polynomial)
                .for_each(|(fraction, word)| *fraction = word.to_fraction());
            self.fft
                .forward(fractions, self.fft.normalisation(), spectrum);
            for (tile, points) in transformed
                .chunks_exact_mut(tile)
                .zip(spectrum.chunks_exact(vector))
            {
                tile[index * vector..][..vector].copy_from_slice(points);
            }
        }
    }

    /// The numbers that the spectra of one accumulator's digits take.
    fn spectra_len(&self) -> usize {
        self.rows() * (self.size() + PADDING)
    }
}
