//! The secret key of the leveled gates.

use whorl_math::random::{MaskRng, SecretRng, Seed};
use whorl_math::torus::Word;
use zeroize::Zeroizing;

use super::Parameters;
use super::parameters::BODY_BYTES;
use crate::ggsw;
use crate::glwe::RingKey;
use crate::lwe::Lwe;

/// Encrypts controls and decrypts results.
pub struct Key {
    pub(super) parameters: Parameters,
    pub(super) coefficients: Zeroizing<Vec<i8>>,
    ring: RingKey<u64>,
}

impl Key {
    pub fn generate(parameters: &Parameters, rng: &mut SecretRng) -> Self {
        Self::new(
            parameters,
            (0..parameters.dimension()).map(|_| rng.bit()).collect(),
        )
    }

    fn new(parameters: &Parameters, coefficients: Vec<i8>) -> Self {
        let ring = RingKey::new(&coefficients, parameters.polynomial_size);
        Self {
            parameters: *parameters,
            coefficients: Zeroizing::new(coefficients),
            ring,
        }
    }

    /// One byte, 0 or 1, for each coefficient.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(self.coefficients.iter().map(|&bit| bit as u8).collect())
    }

    pub fn from_bytes(parameters: &Parameters, bytes: &[u8]) -> Option<Self> {
        let valid = bytes.len() == parameters.dimension()
            && bytes.iter().fold(0, |all, bit| all | bit) <= 1;
        valid.then(|| Self::new(parameters, bytes.iter().map(|&bit| bit as i8).collect()))
    }

    /// Writes the stored form of a control. No two controls may share both `seed` and `stream`.
    pub fn encrypt(
        &self,
        bit: bool,
        seed: &Seed,
        stream: u64,
        rng: &mut SecretRng,
        stored: &mut [u8],
    ) {
        let Parameters {
            gadget, log2_sigma, ..
        } = self.parameters;
        assert_eq!(stored.len(), self.parameters.control_bytes());
        let (masks, mut bodies) = (
            MaskRng::new(seed, stream),
            vec![0u64; stored.len() / BODY_BYTES],
        );
        ggsw::encrypt_seeded(
            &self.ring,
            bit.into(),
            gadget,
            log2_sigma,
            masks,
            rng,
            &mut bodies,
        );
        let half_unit = u64::power(8 * BODY_BYTES as u32 + 1);
        for (bytes, word) in stored
            .as_chunks_mut::<BODY_BYTES>()
            .0
            .iter_mut()
            .zip(bodies)
        {
            bytes.copy_from_slice(&word.plus(half_unit).to_le_bytes()[8 - BODY_BYTES..]);
        }
    }

    /// The distance of a sample's phase from the nearer of 0 and 1/2.
    pub(super) fn error(&self, sample: &Lwe) -> f64 {
        (sample.phase(&self.coefficients) << 1).to_fraction() / 2.0
    }

    /// A sample's bit; `None` if its noise is more than any gates within the limit leave.
    pub fn decrypt(&self, sample: &Lwe) -> Option<bool> {
        let bit = sample.phase(&self.coefficients).plus(1 << 30) >> 31 == 1;
        (self.error(sample).abs() <= self.parameters.result_error()).then_some(bit)
    }
}
