//! One party's secret keys, and its shares of the joint public keys and of the key switch.

use whorl_math::random::{SecretRng, Seed};
use whorl_params::Literal;
use whorl_params::multikey::Decryption;
use zeroize::Zeroizing;

use super::encryptor::CommonMasks;
use super::sum;
use crate::switch::Shape;
use crate::{PublicKey, SecretKey};

/// An ordinary secret key, and a wide ring key that serves only joint decryption.
#[derive(Clone)]
pub struct PartySecret {
    pub(super) key: SecretKey,
    pub(super) wide: Zeroizing<Vec<i8>>,
}

/// One party's bodies for the three common masks. Summed over any parties, they are those parties' public keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicShare {
    /// For inputs: k·N words.
    pub input: Vec<u32>,
    /// For rotation keys: k·N words.
    pub ring: Vec<u64>,
    /// For joint decryption: [`Decryption::SIZE`] words.
    pub wide: Vec<u128>,
}

/// A seeded key switch from one party's ring key to its LWE key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SwitchShare {
    pub seed: Seed,
    pub bodies: Vec<u32>,
}

impl PartySecret {
    pub fn generate(set: &Literal, rng: &mut SecretRng) -> Self {
        let key = SecretKey::generate(set, rng);
        Self {
            key,
            wide: Zeroizing::new(
                (0..Decryption::SIZE)
                    .map(|_| rng.ternary(1.0 / 3.0))
                    .collect(),
            ),
        }
    }

    pub fn key(&self) -> &SecretKey {
        &self.key
    }

    /// Call it once for one `common` seed: a second share would be the same samples with other noise.
    pub fn public_share(&self, common: &Seed, rng: &mut SecretRng) -> PublicShare {
        let set = self.key.literal();
        PublicShare {
            input: PublicKey::with_seed(&self.key, input_seed(common), rng).bodies,
            ring: ring_masks(set, common).bodies(self.key.ring_key(), set.glwe_log2_sigma, rng),
            wide: wide_masks(common).bodies(&self.wide, Decryption::LOG2_SIGMA, rng),
        }
    }

    pub fn switch_share(&self, rng: &mut SecretRng) -> SwitchShare {
        let (key, seed) = (&self.key, rng.seed());
        let log2_sigma = key.literal().lwe_log2_sigma;
        let bodies = Shape::of(key.literal()).generate(
            key.ring_key(),
            key.lwe_key(),
            log2_sigma,
            &seed,
            rng,
        );
        SwitchShare { seed, bodies }
    }

    pub fn byte_len(set: &Literal) -> usize {
        SecretKey::byte_len(set) + Decryption::SIZE
    }

    /// The ordinary key's bytes, then a signed byte for each coefficient of the wide key.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        let wide = self.wide.iter().map(|&coefficient| coefficient as u8);
        Zeroizing::new(self.key.to_bytes().iter().copied().chain(wide).collect())
    }

    /// `None` unless the bytes are keys that these parameters can produce.
    pub fn from_bytes(set: &Literal, bytes: &[u8]) -> Option<Self> {
        let (key, wide) = bytes.split_at_checked(SecretKey::byte_len(set))?;
        let ternary = wide
            .iter()
            .fold(true, |valid, byte| valid & (byte.wrapping_add(1) <= 2));
        let wide = Zeroizing::new(wide.iter().map(|&byte| byte as i8).collect::<Vec<_>>());
        let key = SecretKey::from_bytes(set, key)?;
        (ternary && wide.len() == Decryption::SIZE).then_some(Self { key, wide })
    }
}

/// The key under which anyone encrypts inputs for these parties.
pub fn joint_public_key(common: &Seed, members: &[&PublicShare]) -> PublicKey {
    PublicKey {
        seed: input_seed(common),
        bodies: sum(members.iter().map(|share| &share.input[..])),
    }
}

fn input_seed(common: &Seed) -> Seed {
    blake3::derive_key("whorl multi-key input masks 1", common)
}

pub(super) fn ring_masks(set: &Literal, common: &Seed) -> CommonMasks<u64> {
    let seed = blake3::derive_key("whorl multi-key ring masks 1", common);
    CommonMasks::new(&seed, set.glwe_rank, set.polynomial_size)
}

pub(super) fn wide_masks(common: &Seed) -> CommonMasks<u128> {
    CommonMasks::new(
        &blake3::derive_key("whorl multi-key wide masks 1", common),
        1,
        Decryption::SIZE,
    )
}
