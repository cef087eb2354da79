//! One user's secret key.

use whorl_math::random::SecretRng;
use whorl_params::{Literal, Order, RingSecret};
use zeroize::Zeroizing;

use crate::lwe::{Lwe, SeededLwes};
use crate::rotation::sample_lwe_key;

/// The LWE key and the ring key. It is wiped when dropped, and cannot be printed.
#[derive(Clone)]
pub struct SecretKey {
    set: Literal,
    lwe: Zeroizing<Vec<i8>>,
    ring: Zeroizing<Vec<i8>>,
}

impl SecretKey {
    pub fn generate(set: &Literal, rng: &mut SecretRng) -> Self {
        let lwe = sample_lwe_key(set, rng);
        let coefficient = |_| match set.ring_secret {
            RingSecret::Binary => rng.bit(),
            RingSecret::Ternary(probability) => rng.ternary(probability),
        };
        let mut ring = Zeroizing::new(
            (0..set.glwe_dimension())
                .map(coefficient)
                .collect::<Vec<_>>(),
        );
        if set.key_switch.shared {
            ring[..lwe.len()].copy_from_slice(&lwe);
        }
        Self {
            set: set.clone(),
            lwe,
            ring,
        }
    }

    pub fn literal(&self) -> &Literal {
        &self.set
    }

    pub fn lwe_key(&self) -> &[i8] {
        &self.lwe
    }

    /// The k polynomials, one after another.
    pub fn ring_key(&self) -> &[i8] {
        &self.ring
    }

    /// The key that wires are under.
    pub fn wire_key(&self) -> &[i8] {
        match self.set.order {
            Order::SwitchThenRotate => &self.ring,
            Order::RotateThenSwitch => &self.lwe,
        }
    }

    /// Encrypts points of the torus as wires.
    pub fn encrypt(&self, messages: &[u32], rng: &mut SecretRng) -> SeededLwes {
        let log2_sigma = match self.set.order {
            Order::SwitchThenRotate => self.set.glwe_log2_sigma,
            Order::RotateThenSwitch => self.set.lwe_log2_sigma,
        };
        SeededLwes::encrypt(self.wire_key(), log2_sigma, messages, rng)
    }

    /// A wire's message with its noise.
    pub fn phase(&self, wire: &Lwe) -> u32 {
        wire.phase(self.wire_key())
    }

    pub fn byte_len(set: &Literal) -> usize {
        set.lwe_dimension + set.glwe_dimension()
    }

    /// One signed byte for each coefficient: the LWE key, then the ring key.
    pub fn to_bytes(&self) -> Zeroizing<Vec<u8>> {
        Zeroizing::new(
            self.lwe
                .iter()
                .chain(self.ring.iter())
                .map(|&coefficient| coefficient as u8)
                .collect(),
        )
    }

    /// `None` unless the bytes are a key that these parameters can produce.
    pub fn from_bytes(set: &Literal, bytes: &[u8]) -> Option<Self> {
        if bytes.len() != Self::byte_len(set) {
            return None;
        }
        let signed =
            |bytes: &[u8]| Zeroizing::new(bytes.iter().map(|&byte| byte as i8).collect::<Vec<_>>());
        let (lwe, ring) = (
            signed(&bytes[..set.lwe_dimension]),
            signed(&bytes[set.lwe_dimension..]),
        );
        let lowest = if set.ring_secret == RingSecret::Binary {
            0
        } else {
            -1
        };
        let weight = |block: &[i8]| block.iter().map(|&bit| u32::from(bit as u8)).sum::<u32>();
        // `&` and not `&&`, so that a good key's bits steer no branch.
        let mut valid = lwe
            .chunks(set.rotation.block_length())
            .fold(true, |valid, block| valid & (weight(block) <= 1));
        valid &= ring.iter().fold(true, |valid, &coefficient| {
            valid & (coefficient >= lowest) & (coefficient <= 1)
        });
        valid &= !set.key_switch.shared || ring[..lwe.len()] == lwe[..];
        valid.then(|| Self {
            set: set.clone(),
            lwe,
            ring,
        })
    }
}
