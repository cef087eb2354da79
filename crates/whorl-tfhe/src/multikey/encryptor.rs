//! Public-key encryption of GLWE samples, with exact products (the thesis's RLwePubEncr, at any rank).
//!
//! A public key is k samples of zero, one above the other. An encryption is their sum weighted by a temporary key
//! of k polynomials, plus noise. Each column of it is thus a sample under the temporary key.

use std::marker::PhantomData;

use whorl_math::polynomial::{ExactProduct, Spectra};
use whorl_math::random::{MaskRng, SecretRng, Seed, Source};
use whorl_math::simd::Backend;
use whorl_math::torus::Word;

use crate::glwe::RingKey;

/// The masks of a public key, which all parties take from one seed.
pub(super) struct CommonMasks<W> {
    size: usize,
    /// k·N words for each of k samples.
    samples: Vec<Vec<W>>,
}

impl<W: Word> CommonMasks<W> {
    pub fn new(seed: &Seed, rank: usize, size: usize) -> Self {
        let sample = |stream| {
            let mut masks = vec![W::default(); rank * size];
            MaskRng::new(seed, stream).fill_uniform(&mut masks);
            masks
        };
        Self {
            size,
            samples: (0..rank as u64).map(sample).collect(),
        }
    }

    /// One party's column of bodies. Making a second one for the same masks would weaken the key.
    pub fn bodies(&self, key: &[i8], log2_sigma: f64, rng: &mut SecretRng) -> Vec<W> {
        let (mut bodies, key) = (vec![W::default(); key.len()], RingKey::new(key, self.size));
        for (masks, body) in self.samples.iter().zip(bodies.chunks_exact_mut(self.size)) {
            key.seal(masks, body, log2_sigma, rng);
        }
        bodies
    }

    /// The k columns of masks.
    pub fn columns(&self) -> Vec<Vec<W>> {
        let column = |index: usize| {
            self.samples
                .iter()
                .flat_map(|masks| &masks[index * self.size..][..self.size])
                .copied()
                .collect()
        };
        (0..self.samples.len()).map(column).collect()
    }
}

/// Some columns of a public key, made ready for encryption.
pub(super) struct Encryptor<W> {
    exact: ExactProduct,
    columns: Vec<Vec<Spectra>>,
    sigma: f64,
    word: PhantomData<W>,
}

impl<W: Word> Encryptor<W> {
    pub fn new(columns: &[Vec<W>], rank: usize, size: usize, log2_sigma: f64) -> Self {
        let exact = ExactProduct::new::<W>(size, 0, rank, Backend::detect());
        let spectra = |column: &Vec<W>| {
            column
                .chunks_exact(size)
                .map(|part| exact.torus_spectra(part))
                .collect()
        };
        Self {
            columns: columns.iter().map(spectra).collect(),
            exact,
            sigma: log2_sigma.exp2(),
            word: PhantomData,
        }
    }

    /// Adds an encryption of zero to `polynomials`, one for each column.
    pub fn add_zero<'a>(
        &self,
        temporary: &[i8],
        rng: &mut SecretRng,
        polynomials: impl Iterator<Item = &'a mut [W]>,
    ) {
        let temporary: Vec<_> = temporary
            .chunks_exact(self.exact.size())
            .map(|part| self.exact.integer_spectra(part))
            .collect();
        for (column, polynomial) in self.columns.iter().zip(polynomials) {
            rng.add_noise(self.sigma, polynomial);
            self.exact
                .add_products(column.iter().zip(&temporary), polynomial);
        }
    }
}
