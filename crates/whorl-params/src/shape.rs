//! The counts and sizes that follow from a parameter set.

use crate::{Literal, Order, Rotation};

/// Predicted sizes in bytes, without file headers. Stored keys hold seeds in place of masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    pub server_key: u64,
    /// The server key in memory: masks expanded, polynomials in Fourier form.
    pub prepared_key: u64,
    pub public_key: u64,
    /// One evaluated wire.
    pub wire: u64,
}

impl Rotation {
    /// The key bits that one full step consumes.
    pub fn width(self) -> usize {
        match self {
            Self::Classic => 1,
            Self::Addends(width) | Self::Block(width) | Self::QuietBlock(width) => width,
        }
    }

    /// The GGSW keys of a step over `width` key bits.
    pub fn keys_in_step(self, width: usize) -> usize {
        match self {
            Self::Classic | Self::Addends(_) => (1 << width) - 1,
            Self::Block(_) => width,
            Self::QuietBlock(_) => width + 1,
        }
    }

    /// The length of the blocks in which at most one key bit is set; 1 for a uniform key.
    pub fn block_length(self) -> usize {
        match self {
            Self::Classic | Self::Addends(_) => 1,
            Self::Block(length) | Self::QuietBlock(length) => length,
        }
    }
}

impl Literal {
    /// Σ `term(width)` over the steps of a rotation under all parties' keys. Each key's last step may be short.
    pub(crate) fn sum_over_steps(&self, term: impl Fn(usize) -> f64) -> f64 {
        let width = self.rotation.width();
        let (full, rest) = (self.lwe_dimension / width, self.lwe_dimension % width);
        self.parties as f64 * (full as f64 * term(width) + if rest > 0 { term(rest) } else { 0.0 })
    }

    /// The steps of one blind rotation.
    pub fn rotation_steps(&self) -> usize {
        self.parties * self.lwe_dimension.div_ceil(self.rotation.width())
    }

    /// The GGSW samples in the rotation key.
    pub fn rotation_keys(&self) -> usize {
        self.sum_over_steps(|width| self.rotation.keys_in_step(width) as f64) as usize
    }

    /// The ring key's coefficients that the key switch must work on.
    pub fn switched_coefficients(&self) -> usize {
        self.glwe_dimension()
            - if self.key_switch.shared {
                self.lwe_dimension
            } else {
                0
            }
    }

    pub(crate) fn prepared_rotation_bytes(&self) -> u64 {
        self.stored_rotation_bytes() * (self.glwe_rank as u64 + 1)
    }

    pub(crate) fn prepared_switch_bytes(&self) -> u64 {
        let words = (self.parties * self.lwe_dimension + 1) as u64;
        self.switch_rows() * words * u64::from(self.key_switch.word_bits / 8)
    }

    fn stored_rotation_bytes(&self) -> u64 {
        let rows = self.rotation_keys() as u64
            * ((self.glwe_rank + 1) * self.rotation_gadget.levels) as u64;
        rows * self.polynomial_size as u64 * 8
    }

    fn switch_rows(&self) -> u64 {
        (self.switched_coefficients() * self.key_switch.gadget.levels) as u64
    }

    /// The length of a wire's mask, under all the parties' keys.
    pub fn wire_dimension(&self) -> usize {
        match self.order {
            Order::SwitchThenRotate => self.glwe_dimension(),
            Order::RotateThenSwitch => self.parties * self.lwe_dimension,
        }
    }

    pub fn sizes(&self) -> Sizes {
        let prepared_key = self.prepared_rotation_bytes() + self.prepared_switch_bytes();
        Sizes {
            // Joint rotation keys are encrypted under a public key, so their masks have no seed.
            server_key: match self.parties {
                1 => self.stored_rotation_bytes() + 4 * self.switch_rows(),
                _ => self.prepared_rotation_bytes() + 4 * self.parties as u64 * self.switch_rows(),
            },
            prepared_key,
            public_key: 4 * self.glwe_dimension() as u64,
            wire: 4 * (self.wire_dimension() as u64 + 1),
        }
    }
}
