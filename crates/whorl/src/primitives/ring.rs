//! Polynomials modulo X^N + 1 on a 64-bit torus, and the samples made of them.

use whorl_math::fft::Fft;
use whorl_math::polynomial::ExactProduct;
use whorl_math::simd::{Backend, Buffer};
use whorl_tfhe::ggsw::{self, ExactGgswProduct};
use whorl_tfhe::glwe::RingKey;

use crate::SecretKey;
use crate::error::{Result, bail};
use crate::identity::{KeyIdentity, system_rng};

const MAX_SIZE: usize = 1 << 16;

fn check_sizes(left: usize, right: usize) -> Result<usize> {
    if left != right || !left.is_power_of_two() || !(Fft::MIN_SIZE..=MAX_SIZE).contains(&left) {
        bail!(
            Value,
            "polynomials of {left} and {right} coefficients have no product; give both one power of two from {} to {MAX_SIZE}",
            Fft::MIN_SIZE
        );
    }
    Ok(left)
}

/// The product modulo X^N + 1 through the FFT that bootstrapping uses, with its rounding error.
pub fn fft_product(left: &[f64], right: &[f64]) -> Result<Vec<f64>> {
    let fft = Fft::new(check_sizes(left.len(), right.len())?, Backend::detect());
    let [
        mut left_spectrum,
        mut right_spectrum,
        mut spectrum,
        mut product,
    ] = [(); 4].map(|()| Buffer::zeroed(fft.size()));
    fft.forward(&Buffer::from_slice(left), 1.0, &mut left_spectrum);
    fft.forward(
        &Buffer::from_slice(right),
        fft.normalisation(),
        &mut right_spectrum,
    );
    fft.multiply_add(&left_spectrum, &right_spectrum, &mut spectrum);
    fft.inverse(&mut spectrum, &mut product);
    Ok(product.to_vec())
}

/// The product modulo X^N + 1 and 2^64, with no error, as key generation computes it.
pub fn exact_product(torus: &[u64], integers: &[i32]) -> Result<Vec<u64>> {
    let exact = ExactProduct::new::<u64>(
        check_sizes(torus.len(), integers.len())?,
        31,
        1,
        Backend::detect(),
    );
    let mut product = vec![0; torus.len()];
    exact.add_products(
        [(
            &exact.torus_spectra(torus),
            &exact.integer_spectra(integers),
        )]
        .into_iter(),
        &mut product,
    );
    Ok(product)
}

fn ring_key(secret: &SecretKey) -> RingKey<u64> {
    RingKey::new(
        secret.inner().ring_key(),
        secret.owner().literal().polynomial_size,
    )
}

/// The message, filled up with zeros to the key's N coefficients.
fn padded<T: Copy + Default>(
    secret: &SecretKey,
    message: impl ExactSizeIterator<Item = T>,
) -> Result<Vec<T>> {
    let size = secret.owner().literal().polynomial_size;
    if message.len() > size {
        bail!(
            Value,
            "a message of {} coefficients does not fit this key's {size}",
            message.len()
        );
    }
    Ok(message
        .chain(std::iter::repeat(T::default()))
        .take(size)
        .collect())
}

/// An encrypted polynomial of torus points, each in units of 2^-64. Its noise is not tracked.
#[derive(Clone, Debug)]
pub struct Glwe {
    owner: KeyIdentity,
    words: Vec<u64>,
}

impl Glwe {
    /// Encrypts up to N coefficients under the ring key; the rest are 0.
    pub fn encrypt(secret: &SecretKey, message: &[u64]) -> Result<Self> {
        let (owner, message) = (
            secret.owner().clone(),
            padded(secret, message.iter().copied())?,
        );
        Ok(Self {
            words: ring_key(secret).encrypt(
                &message,
                owner.literal().glwe_log2_sigma,
                &mut system_rng()?,
            ),
            owner,
        })
    }

    /// The N coefficients with their noise. Keep them secret: phases give the key away.
    pub fn phase(&self, secret: &SecretKey) -> Result<Vec<u64>> {
        self.owner
            .check("the sample", secret.owner(), "the secret key")?;
        Ok(ring_key(secret).phase(&self.words).to_vec())
    }
}

/// An encrypted polynomial of small integers, on the gadget of the key's rotation.
#[derive(Clone, Debug)]
pub struct Ggsw {
    owner: KeyIdentity,
    words: Vec<u64>,
}

impl Ggsw {
    /// Encrypts up to N coefficients under the ring key; the rest are 0.
    pub fn encrypt(secret: &SecretKey, message: &[i32]) -> Result<Self> {
        let (set, message) = (
            secret.owner().literal(),
            padded(secret, message.iter().map(|&integer| i64::from(integer)))?,
        );
        let words = ggsw::encrypt(
            &ring_key(secret),
            &message,
            set.rotation_gadget,
            set.glwe_log2_sigma,
            &mut system_rng()?,
        );
        Ok(Self {
            owner: secret.owner().clone(),
            words,
        })
    }

    /// A GLWE sample of the product of the two messages (Chillotti et al. §3).
    pub fn external_product(&self, other: &Glwe) -> Result<Glwe> {
        Ok(Glwe {
            owner: self.owner.clone(),
            words: self.times(&other.owner, &other.words)?,
        })
    }

    /// A GGSW sample of the product of the two messages. Using it multiplies the noise of an external product by
    /// the gadget's digits once more, so it needs a gadget of several small digits.
    pub fn internal_product(&self, other: &Self) -> Result<Self> {
        Ok(Self {
            owner: self.owner.clone(),
            words: self.times(&other.owner, &other.words)?,
        })
    }

    fn times(&self, owner: &KeyIdentity, samples: &[u64]) -> Result<Vec<u64>> {
        self.owner.check("one factor", owner, "the other")?;
        let set = self.owner.literal();
        Ok(
            ExactGgswProduct::new::<u64>(set.glwe_rank, set.polynomial_size, set.rotation_gadget)
                .product(&self.words, samples),
        )
    }
}
