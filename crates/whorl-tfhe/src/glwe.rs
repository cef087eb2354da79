//! GLWE samples on any torus word: k mask polynomials, then the body.

use std::marker::PhantomData;

use whorl_math::polynomial::{ExactProduct, Spectra};
use whorl_math::random::{SecretRng, Source};
use whorl_math::simd::Backend;
use whorl_math::torus::Word;
use zeroize::Zeroizing;

/// A ring key made ready for exact products with masks of `W`.
pub struct RingKey<W> {
    coefficients: Zeroizing<Vec<i8>>,
    spectra: Vec<Spectra>,
    exact: ExactProduct,
    word: PhantomData<W>,
}

impl<W: Word> RingKey<W> {
    /// `coefficients` are k polynomials of this size, one after another, with entries in −1..=1.
    pub fn new(coefficients: &[i8], size: usize) -> Self {
        let exact = ExactProduct::new::<W>(size, 0, coefficients.len() / size, Backend::detect());
        let spectra = coefficients
            .chunks_exact(size)
            .map(|polynomial| exact.integer_spectra(polynomial))
            .collect();
        Self {
            coefficients: Zeroizing::new(coefficients.to_vec()),
            spectra,
            exact,
            word: PhantomData,
        }
    }

    pub fn size(&self) -> usize {
        self.exact.size()
    }

    pub fn rank(&self) -> usize {
        self.spectra.len()
    }

    pub(crate) fn polynomial(&self, index: usize) -> &[i8] {
        &self.coefficients[index * self.size()..][..self.size()]
    }

    /// Turns the message in `body` into the body of its encryption with these masks.
    pub fn seal(&self, masks: &[W], body: &mut [W], log2_sigma: f64, rng: &mut SecretRng) {
        rng.add_noise(log2_sigma.exp2(), body);
        self.add_key_product(masks, body);
    }

    pub fn encrypt(&self, message: &[W], log2_sigma: f64, rng: &mut SecretRng) -> Vec<W> {
        let mut sample = vec![W::default(); self.coefficients.len() + self.size()];
        let (masks, body) = sample.split_at_mut(self.coefficients.len());
        rng.fill_uniform(masks);
        body.copy_from_slice(message);
        self.seal(masks, body, log2_sigma, rng);
        sample
    }

    /// The message with its noise, which gives the key away to anyone who also has the sample.
    pub fn phase(&self, sample: &[W]) -> Zeroizing<Vec<W>> {
        let (masks, body) = sample.split_at(self.coefficients.len());
        let mut phase = Zeroizing::new(vec![W::default(); self.size()]);
        self.add_key_product(masks, &mut phase);
        phase
            .iter_mut()
            .zip(body)
            .for_each(|(phase, body)| *phase = body.minus(*phase));
        phase
    }

    fn add_key_product(&self, masks: &[W], sum: &mut [W]) {
        assert_eq!(masks.len(), self.coefficients.len());
        let masks: Vec<_> = masks
            .chunks_exact(self.size())
            .map(|mask| self.exact.torus_spectra(mask))
            .collect();
        self.exact
            .add_products(masks.iter().zip(&self.spectra), sum);
    }
}
