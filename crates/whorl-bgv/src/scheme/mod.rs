//! Keys, ciphertexts and what can be computed on them.

mod arithmetic;
mod compact;
mod keys;
mod measure;
mod rekey;
mod rotation;
mod storage;
mod switching;

use whorl_math::modular::Modulus;
use whorl_math::simd::Backend;

pub use compact::Wear;
pub use keys::{PublicKey, SecretKey, ServerKey};
pub use rekey::Rekey;
pub use storage::Input;
pub(crate) use switching::NEGLIGIBLE;
use switching::Switcher;

use crate::Params;
use crate::algebra::galois::Element;
use crate::algebra::ring::{LARGE_DEGREE, Poly, Ring};
use crate::algebra::slots::Encoder;
use crate::algebra::split::SplitEncoder;
use crate::params::chain::PrimeSet;

/// A parameter set with its tables.
pub struct Context {
    pub(crate) params: Params,
    pub(crate) ring: Ring,
    pub(crate) encoder: Encoder,
    pub(crate) split: Option<SplitEncoder>,
}

impl Context {
    pub fn new(params: Params) -> Self {
        Self::on_backend(params, Backend::detect())
    }

    pub fn on_backend(params: Params, backend: Backend) -> Self {
        let factors = [&params.hypercube.outer[..], &[params.hypercube.inner]].concat();
        let ring = Ring::new(&factors, &params.chain, backend);
        let encoder = Encoder::new(&params);
        Self {
            split: SplitEncoder::new(&params, &ring, &encoder),
            ring,
            encoder,
            params,
        }
    }

    pub fn params(&self) -> &Params {
        &self.params
    }

    /// The coefficients of f, from the constant up, where each slot is Z[Y]/(p^r, f).
    pub fn slot_polynomial(&self) -> Vec<u32> {
        self.encoder
            .galois
            .polynomial
            .iter()
            .copied()
            .chain([1])
            .collect()
    }

    /// The bits by which a ciphertext's noise may still grow. Below zero it may decrypt wrongly.
    pub fn capacity(&self, ciphertext: &Ciphertext) -> f64 {
        self.params.capacity(ciphertext.primes(), ciphertext.noise)
    }

    /// The product of two slots, in the clear.
    pub fn slot_product(&self, a: &Element, b: &Element) -> Element {
        let t = self.params.plaintext_modulus();
        self.encoder
            .galois
            .mul(a, b)
            .into_iter()
            .map(|c| (u64::from(c) % t) as u32)
            .collect()
    }

    pub(crate) fn encode(&self, slots: &[Element]) -> Vec<f64> {
        let t = self.params.plaintext_modulus();
        match &self.split {
            Some(split) => split.encode(slots.iter().map(|slot| slot.first().map_or(0, |&x| x))),
            None => self.encoder.encode(&self.ring.shape, slots, t),
        }
    }

    pub(crate) fn encode_integers(&self, values: &[u32]) -> Vec<f64> {
        match &self.split {
            Some(split) => split.encode(values.iter().copied()),
            None => self.encode(&values.iter().map(|&x| vec![x]).collect::<Vec<_>>()),
        }
    }

    /// Small rings lose more by starting threads than they gain.
    pub(crate) fn useful_threads(&self, threads: usize) -> usize {
        if self.ring.shape.degree() < LARGE_DEGREE {
            1
        } else {
            threads
        }
    }
}

/// A pair (b, a) whose phase b + a·s is small, and equals `factor` times the message modulo `modulus`.
#[derive(Clone)]
pub struct Ciphertext {
    pub(crate) parts: [Poly; 2],
    pub(crate) modulus: Modulus,
    /// A unit. Switching moduli changes it, and correcting it each time would add noise.
    pub(crate) factor: u64,
    /// The bound on the phase, in the terms of [`crate::params::noise`].
    pub(crate) noise: f64,
}

impl Ciphertext {
    pub(crate) fn primes(&self) -> PrimeSet {
        self.parts[0].primes
    }
}

/// Computes on ciphertexts with public material only. It tracks noise but refuses nothing: callers
/// read [`Context::capacity`].
#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    pub(crate) context: &'a Context,
    pub(crate) key: &'a ServerKey,
    pub(crate) threads: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(context: &'a Context, key: &'a ServerKey, threads: usize) -> Self {
        Self {
            context,
            key,
            threads: context.useful_threads(threads),
        }
    }

    pub(crate) fn switcher(&self) -> Switcher<'a> {
        Switcher::new(self.context, self.threads)
    }
}

pub(crate) fn pair(parts: Vec<Poly>) -> [Poly; 2] {
    parts.try_into().ok().expect("a ciphertext has two parts")
}
