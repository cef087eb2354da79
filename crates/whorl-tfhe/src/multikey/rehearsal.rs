//! All parties in one process, for measurements: a joint server key with the joint secret keys, which the real
//! protocol never forms.

use std::sync::Mutex;

use whorl_math::fft::Fft;
use whorl_math::random::SecretRng;
use whorl_math::simd::{Backend, Buffer};
use whorl_math::torus::Word;
use whorl_params::Literal;
use zeroize::Zeroizing;

use super::encryptor::Encryptor;
use super::joint::joint_switch;
use super::party::{PartySecret, ring_masks};
use super::rows::{message_place, split, temporary_key};
use super::sum;
use crate::ServerKey;

/// How key generation multiplies polynomials: the two sides of the thesis's §4.5.2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Products {
    Exact,
    /// One `f64` FFT of the whole words, whose error the joint ring key then multiplies.
    Fft,
}

pub struct Rehearsal {
    pub server: ServerKey,
    pub lwe_key: Zeroizing<Vec<i8>>,
    pub ring_key: Zeroizing<Vec<i8>>,
}

impl Rehearsal {
    /// The static variant. Each GGSW goes straight into Fourier form, so only the prepared key takes memory.
    pub fn new(
        backend: Backend,
        set: &Literal,
        parties: usize,
        rng: &mut SecretRng,
        threads: usize,
    ) -> Self {
        Self::with_products(Products::Exact, backend, set, parties, rng, threads)
    }

    pub fn with_products(
        products: Products,
        backend: Backend,
        set: &Literal,
        parties: usize,
        rng: &mut SecretRng,
        threads: usize,
    ) -> Self {
        let (size, masks, temporary) = (
            set.polynomial_size,
            ring_masks(set, &rng.seed()),
            rng.seed(),
        );
        let secrets: Vec<_> = (0..parties)
            .map(|_| PartySecret::generate(set, rng))
            .collect();
        let (mut lwe_key, mut ring_key) = (Vec::new(), vec![0i8; set.glwe_dimension()]);
        let (mut bodies, mut switches) = (Vec::new(), Vec::new());
        for secret in &secrets {
            lwe_key.extend(secret.key.lwe_key());
            ring_key
                .iter_mut()
                .zip(secret.key.ring_key())
                .for_each(|(sum, own)| *sum += own);
            bodies.push(masks.bodies(secret.key.ring_key(), set.glwe_log2_sigma, rng));
            switches.push(secret.switch_share(rng));
        }
        let mut public = masks.columns();
        public.push(sum(bodies.iter().map(Vec::as_slice)));
        let exact = Encryptor::new(&public, set.glwe_rank, size, set.glwe_log2_sigma);
        let inexact = Inexact::new(&public, set, backend);
        let switch = joint_switch(set, backend, &switches.iter().collect::<Vec<_>>());
        let (messages, rng) = (
            crate::rotation::Plan::new(set, parties).messages(&lwe_key),
            Mutex::new(rng),
        );
        let server = ServerKey::assemble(backend, set, parties, switch, threads, |index, words| {
            let (mut rng, rows) = (split(&rng), words.len() / (public.len() * size));
            words.fill(0);
            for (row, words) in words.chunks_exact_mut(public.len() * size).enumerate() {
                let (column, weight) = message_place(set, row);
                words[column * size] = weight.times(u64::from_signed(messages[index].into()));
                let key = temporary_key(set, &temporary, index * rows + row);
                match products {
                    Products::Exact => exact.add_zero(&key, &mut rng, words.chunks_exact_mut(size)),
                    Products::Fft => inexact.add_zero(&key, &mut rng, words),
                }
            }
        });
        Self {
            server,
            lwe_key: Zeroizing::new(lwe_key),
            ring_key: Zeroizing::new(ring_key),
        }
    }
}

/// [`Encryptor`] with [`Products::Fft`].
struct Inexact {
    fft: Fft,
    columns: Vec<Vec<Buffer>>,
    sigma: f64,
}

impl Inexact {
    fn new(public: &[Vec<u64>], set: &Literal, backend: Backend) -> Self {
        let fft = Fft::new(set.polynomial_size, backend);
        let columns = public
            .iter()
            .map(|column| spectra(&fft, column, 1.0, u64::to_fraction))
            .collect();
        Self {
            fft,
            columns,
            sigma: set.glwe_log2_sigma.exp2(),
        }
    }

    fn add_zero(&self, temporary: &[i8], rng: &mut SecretRng, row: &mut [u64]) {
        let (fft, size) = (&self.fft, self.fft.size());
        let temporary = spectra(fft, temporary, fft.normalisation(), f64::from);
        rng.add_noise(self.sigma, row);
        for (column, words) in self.columns.iter().zip(row.chunks_exact_mut(size)) {
            let [mut spectrum, mut product] = [(); 2].map(|()| Buffer::zeroed(size));
            column
                .iter()
                .zip(&temporary)
                .for_each(|(left, right)| fft.multiply_add(left, right, &mut spectrum));
            fft.inverse(&mut spectrum, &mut product);
            for (word, turns) in words.iter_mut().zip(product.iter()) {
                *word = word.plus((turns * 2f64.powi(64)) as i128 as u64);
            }
        }
    }
}

fn spectra<T: Copy>(fft: &Fft, polynomials: &[T], scale: f64, number: fn(T) -> f64) -> Vec<Buffer> {
    let spectrum = |polynomial: &[T]| {
        let numbers =
            Buffer::from_slice(&polynomial.iter().copied().map(number).collect::<Vec<_>>());
        let mut spectrum = Buffer::zeroed(fft.size());
        fft.forward(&numbers, scale, &mut spectrum);
        spectrum
    };
    polynomials.chunks_exact(fft.size()).map(spectrum).collect()
}
