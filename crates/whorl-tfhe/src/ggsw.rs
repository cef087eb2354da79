//! GGSW samples, and their exact external and internal products (Chillotti et al. §3).
//!
//! A GGSW has one GLWE row for each polynomial of a sample and each level, in that order. The row of
//! mask polynomial i at level l has the phase −m·s_i / B^l, and that of the body m / B^l.

use whorl_math::polynomial::{ExactProduct, Spectra};
use whorl_math::random::{MaskRng, SecretRng, Source};
use whorl_math::simd::Backend;
use whorl_math::torus::{Word, decompose};
use whorl_params::Gadget;

use crate::glwe::RingKey;

/// For each row, the polynomial that it belongs to and its level's weight 1/B^l.
fn rows<W: Word>(rank: usize, gadget: Gadget) -> impl Iterator<Item = (usize, W)> {
    let weights = (1..=gadget.levels as u32).map(move |level| W::power(level * gadget.base_log));
    (0..=rank).flat_map(move |column| weights.clone().map(move |weight| (column, weight)))
}

/// Writes the bodies, (k + 1)·levels·N words, of a GGSW of `message` whose masks come from `masks`.
pub fn encrypt_seeded<W: Word>(
    key: &RingKey<W>,
    message: i8,
    gadget: Gadget,
    log2_sigma: f64,
    mut masks: MaskRng,
    rng: &mut SecretRng,
    bodies: &mut [W],
) {
    let mut mask = vec![W::default(); key.rank() * key.size()];
    for ((column, weight), body) in
        rows::<W>(key.rank(), gadget).zip(bodies.chunks_exact_mut(key.size()))
    {
        let scaled = weight.times(W::from_signed(message.into()));
        if column < key.rank() {
            for (word, &coefficient) in body.iter_mut().zip(key.polynomial(column)) {
                *word = scaled.times(W::from_signed(coefficient.into())).negated();
            }
        } else {
            body.fill(W::default());
            body[0] = scaled;
        }
        masks.fill_uniform(&mut mask);
        key.seal(&mask, body, log2_sigma, rng);
    }
}

/// Writes the whole GGSW that [`encrypt_seeded`] gave the bodies of.
pub fn expand<W: Word>(bodies: &[W], size: usize, mut masks: MaskRng, ggsw: &mut [W]) {
    let row_len = ggsw.len() / (bodies.len() / size);
    for (row, body) in ggsw
        .chunks_exact_mut(row_len)
        .zip(bodies.chunks_exact(size))
    {
        let (mask, place) = row.split_at_mut(row_len - size);
        masks.fill_uniform(mask);
        place.copy_from_slice(body);
    }
}

/// A whole GGSW of an integer polynomial: encryptions of zero, plus the message times the gadget.
pub fn encrypt<W: Word>(
    key: &RingKey<W>,
    message: &[i64],
    gadget: Gadget,
    log2_sigma: f64,
    rng: &mut SecretRng,
) -> Vec<W> {
    let zero = vec![W::default(); key.size()];
    let row = |(column, weight): (usize, W)| {
        let mut row = key.encrypt(&zero, log2_sigma, rng);
        for (word, &integer) in row[column * key.size()..][..key.size()]
            .iter_mut()
            .zip(message)
        {
            *word = word.plus(weight.times(W::from_signed(integer)));
        }
        row
    };
    rows(key.rank(), gadget).flat_map(row).collect()
}

/// Products with no error but the gadget's rounding, on any word. They are many times slower than
/// the `f64` kernels, which bootstrapping uses.
pub struct ExactGgswProduct {
    exact: ExactProduct,
    columns: usize,
    gadget: Gadget,
}

impl ExactGgswProduct {
    pub fn new<W: Word>(rank: usize, size: usize, gadget: Gadget) -> Self {
        let terms = (rank + 1) * gadget.levels;
        let exact = ExactProduct::new::<W>(size, gadget.base_log - 1, terms, Backend::detect());
        Self {
            exact,
            columns: rank + 1,
            gadget,
        }
    }

    /// The spectra of every polynomial of a GGSW.
    pub fn prepare<W: Word>(&self, ggsw: &[W]) -> Vec<Spectra> {
        ggsw.chunks_exact(self.exact.size())
            .map(|polynomial| self.exact.torus_spectra(polynomial))
            .collect()
    }

    /// The spectra of a GLWE sample's digits, one for each row of a GGSW.
    pub fn decompose<W: Word>(&self, glwe: &[W]) -> Vec<Spectra> {
        let (size, Gadget { base_log, levels }) = (self.exact.size(), self.gadget);
        let mut digits = vec![0; glwe.len() * levels];
        for (&word, digits) in glwe.iter().zip(digits.chunks_exact_mut(levels)) {
            decompose(word, base_log, digits);
        }
        let level_of = |digits: &[i64], level: usize| {
            digits[level..]
                .iter()
                .step_by(levels)
                .copied()
                .collect::<Vec<_>>()
        };
        let rows = digits
            .chunks_exact(size * levels)
            .flat_map(|digits| (0..levels).map(move |level| level_of(digits, level)));
        rows.map(|row| self.exact.integer_spectra(&row)).collect()
    }

    /// Adds ggsw ⊡ glwe to `sum`, given the results of [`Self::prepare`] and [`Self::decompose`].
    pub fn add_external<W: Word>(&self, ggsw: &[Spectra], digits: &[Spectra], sum: &mut [W]) {
        for (column, sum) in sum.chunks_exact_mut(self.exact.size()).enumerate() {
            self.exact
                .add_products(ggsw[column..].iter().step_by(self.columns).zip(digits), sum);
        }
    }

    /// The external product of `ggsw` with each GLWE sample of `samples`. When those are the rows of
    /// a GGSW, this is the internal product: a GGSW of the product of the two messages.
    pub fn product<W: Word>(&self, ggsw: &[W], samples: &[W]) -> Vec<W> {
        let (ggsw, glwe_len) = (self.prepare(ggsw), self.columns * self.exact.size());
        let mut products = vec![W::default(); samples.len()];
        for (sample, product) in samples
            .chunks_exact(glwe_len)
            .zip(products.chunks_exact_mut(glwe_len))
        {
            self.add_external(&ggsw, &self.decompose(sample), product);
        }
        products
    }
}
