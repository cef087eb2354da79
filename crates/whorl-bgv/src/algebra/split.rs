//! Slots and coefficients where the plaintext prime splits the ring completely.
//!
//! The slots are then the plaintext's values at the roots of unity modulo that prime, so the transform that serves the
//! ciphertext's primes encodes too.

use std::collections::HashMap;

use whorl_math::modular::{Modulus, Transform};
use zeroize::Zeroizing;

use super::ring::{Limb, Ring};
use super::slots::{Encoder, centred};
use crate::Params;

pub struct SplitEncoder {
    transform: Transform,
    /// Where each slot stands among the transform's values.
    positions: Vec<usize>,
    padded_len: usize,
}

impl SplitEncoder {
    /// It has the slots of `encoder`, in their order. `None` unless the plaintext modulus has the ring's transform.
    pub fn new(params: &Params, ring: &Ring, encoder: &Encoder) -> Option<Self> {
        let shape = &ring.shape;
        let p = params.literal().p;
        let splits = (p - 1).is_multiple_of(shape.root_order()) && params.hypercube.inner == 1;
        if params.widest_plaintext_modulus() != p || !splits {
            return None;
        }
        let t = Modulus::new(p);
        let transform = Transform::new(shape, t, ring.backend);
        // The values of X are the roots themselves.
        let x = centred(shape, (0..shape.index()).map(|e| u32::from(e == 1)), p);
        let mut roots = ring.zero();
        roots[..x.len()].copy_from_slice(&x);
        transform.forward(&mut roots);
        let roots = roots[..x.len()].iter().map(|&root| t.reduce(root as i64));
        let position_of: HashMap<u64, usize> = roots.zip(0..).collect();
        let position = |&unit: &usize| position_of[&encoder.outer_roots[unit][0].into()];
        Some(Self {
            transform,
            positions: encoder.outer_units.iter().map(position).collect(),
            padded_len: shape.padded_len(),
        })
    }

    /// The centred coefficients of the plaintext that starts with these slots, each below the modulus.
    pub fn encode(&self, slots: impl Iterator<Item = u32>) -> Vec<f64> {
        let mut values = Zeroizing::new(Limb::zeroed(self.padded_len));
        for (&position, slot) in self.positions.iter().zip(slots) {
            values[position] = self.centred(slot);
        }
        self.transform.inverse(&mut values);
        values[..self.positions.len()].to_vec()
    }

    pub fn decode(&self, coefficients: &[u32]) -> impl Iterator<Item = u32> {
        let t = self.transform.modulus();
        let mut values = Zeroizing::new(Limb::zeroed(self.padded_len));
        for (value, &coefficient) in values.iter_mut().zip(coefficients) {
            *value = self.centred(coefficient);
        }
        self.transform.forward(&mut values);
        let slots = self.positions.iter();
        slots.map(move |&position| t.reduce(values[position] as i64) as u32)
    }

    /// Without a branch or a division, since the residue is a user's data.
    fn centred(&self, residue: u32) -> f64 {
        let t = self.transform.modulus().get() as i64;
        let residue = i64::from(residue);
        (residue - (t & (t / 2 - residue) >> 63)) as f64
    }
}
