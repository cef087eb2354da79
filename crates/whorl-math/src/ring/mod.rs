//! External products and blind rotation on GLWE accumulators held as `f64`.
//!
//! An accumulator is k + 1 polynomials, masks first, with coefficients in [−1/2, 1/2]. A GGSW has one
//! row for each polynomial and level, in that order. The GGSWs that one step reads lie in the order
//! that they are read: frequency vector, GGSW, row, column.

mod bundles;
mod handover;
mod multiply;
mod pair;
mod product;
mod rotation;
mod step;
mod switch;
#[cfg(test)]
mod tests;

use crate::fft::Fft;
use crate::simd::{Backend, Buffer};
use crate::torus::Word;
pub use rotation::{RotationKey, Update};
pub use switch::Operands;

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

    pub fn rank(&self) -> usize {
        self.columns - 1
    }

    pub fn levels(&self) -> usize {
        self.levels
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

    /// Brings rows, such as those of one step's GGSWs, into the Fourier form in which a product reads them.
    pub fn transform<W: Word>(&self, rows: &[W], transformed: &mut [f64], scratch: &mut Scratch) {
        self.transform_as(rows, W::to_fraction, transformed, scratch);
    }

    /// [`Self::transform`] for rows that are fractions already.
    pub fn transform_fractions(
        &self,
        rows: &[f64],
        transformed: &mut [f64],
        scratch: &mut Scratch,
    ) {
        self.transform_as(rows, |fraction| fraction, transformed, scratch);
    }

    fn transform_as<T: Copy>(
        &self,
        rows: &[T],
        to_fraction: impl Fn(T) -> f64,
        transformed: &mut [f64],
        scratch: &mut Scratch,
    ) {
        assert!(rows.len() == transformed.len() && rows.len().is_multiple_of(self.glwe_len()));
        let size = self.size();
        let vector_len = 2 * self.backend().lanes();
        let tile_len = rows.len() / size * vector_len;
        let (fractions, spectrum) = scratch.take(2 * size).split_at_mut(size);
        for (index, polynomial) in rows.chunks_exact(size).enumerate() {
            for (fraction, &coefficient) in fractions.iter_mut().zip(polynomial) {
                *fraction = to_fraction(coefficient);
            }
            self.fft
                .forward(fractions, self.fft.normalisation(), spectrum);
            let tiles = transformed.chunks_exact_mut(tile_len);
            for (tile, points) in tiles.zip(spectrum.chunks_exact(vector_len)) {
                tile[index * vector_len..][..vector_len].copy_from_slice(points);
            }
        }
    }

    /// The distance from one spectrum to the next.
    fn padded_size(&self) -> usize {
        self.size() + PADDING
    }

    /// The numbers that the spectra of one accumulator's digits take.
    fn spectra_len(&self) -> usize {
        self.rows() * self.padded_size()
    }
}
