//! A TFHE parameter set as plain data. Noise levels are relative to the torus.

use serde::{Deserialize, Serialize};

/// A signed decomposition into `levels` digits of `base_log` bits, from the top of the word down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gadget {
    pub base_log: u32,
    pub levels: usize,
}

impl Gadget {
    pub const fn new(base_log: u32, levels: usize) -> Self {
        Self { base_log, levels }
    }

    /// The bits that all the digits keep.
    pub const fn bits(self) -> u32 {
        self.base_log * self.levels as u32
    }
}

/// How blind rotation walks through the LWE key, which also fixes that key's distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rotation {
    /// One uniform bit a step (Chillotti et al. §4).
    Classic,
    /// A group of g uniform bits a step, with 2^g − 1 keys; the last group may be shorter (Zhou et al.).
    Addends(usize),
    /// A block of ℓ bits, at most one of them set, with ℓ keys (Lee et al. Algorithm 2).
    Block(usize),
    /// The same with one more key a block, for less noise (Lee et al. §4.1).
    QuietBlock(usize),
}

/// The distribution of the ring key's own coefficients.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RingSecret {
    Binary,
    /// +1 and −1, each with this probability: 1/3 is uniform.
    Ternary(f64),
}

/// Which half of a bootstrap comes first, and so which key a wire is under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Wires are under the ring key, so a weighted sum amplifies only the rotation's noise.
    SwitchThenRotate,
    /// Wires are under the shorter LWE key, as in the papers.
    RotateThenSwitch,
}

/// The switch from the ring key's k·N coefficients to the LWE key. Digits are balanced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeySwitch {
    pub gadget: Gadget,
    /// The ring key starts with the LWE key, so those coefficients need no switch (Lee et al. §4.2).
    pub shared: bool,
    /// The key's samples are taken modulo 2^16 or 2^32.
    pub word_bits: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Literal {
    pub name: String,
    /// n, for one party.
    pub lwe_dimension: usize,
    pub lwe_log2_sigma: f64,
    /// k.
    pub glwe_rank: usize,
    /// N, a power of two.
    pub polynomial_size: usize,
    /// The ring keys are made on a 64-bit torus.
    pub glwe_log2_sigma: f64,
    pub ring_secret: RingSecret,
    pub rotation: Rotation,
    pub rotation_gadget: Gadget,
    pub key_switch: KeySwitch,
    pub order: Order,
    /// The negacyclic table width that the set is made for. A bit is encoded as `bit / 2^table_bits`.
    pub table_bits: u32,
    /// The largest Σ weight² that a table of that width may be given.
    pub max_squared_weight: u64,
    /// The parties whose keys a server key may join; 1 for single-key use.
    pub parties: usize,
}

impl Literal {
    /// k·N.
    pub fn glwe_dimension(&self) -> usize {
        self.glwe_rank * self.polynomial_size
    }
}
