//! From the sums of limbs, which are residues, to exact totals.

use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

/// What a result's holder needs besides the sums. It follows from the query and the number of rows, so it is public.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readout {
    /// The least that each limb's sum can be. The greatest is less than a modulus above it.
    least: Vec<i64>,
    /// Whether each limb's sum is multiplied by a random unit, which leaves only whether it is zero.
    blinded: Vec<bool>,
    /// Each total's limbs, with their weights in hexadecimal.
    totals: Vec<Vec<(usize, String)>>,
}

impl Readout {
    pub(super) fn add_limb(&mut self, least: i64, is_blinded: bool) -> usize {
        self.least.push(least);
        self.blinded.push(is_blinded);
        self.least.len() - 1
    }

    pub(super) fn add_total(&mut self, limbs: Vec<(usize, BigInt)>) {
        let written = |(limb, weight): (usize, BigInt)| (limb, weight.to_str_radix(16));
        self.totals.push(limbs.into_iter().map(written).collect());
    }

    /// One flag for each limb.
    pub fn blinded(&self) -> &[bool] {
        &self.blinded
    }

    /// `None` if it was read from a file and does not suit these sums.
    pub fn totals(&self, sums: &[u64], modulus: u64) -> Option<Vec<BigInt>> {
        let value = |limb: usize| {
            let sum = i128::from(*sums.get(limb)?);
            let least = i128::from(*self.least.get(limb)?);
            Some(match self.blinded.get(limb)? {
                true => i128::from(sum != 0),
                false => least + (sum - least).rem_euclid(modulus.into()),
            })
        };
        let term = |(limb, weight): &(usize, String)| {
            Some(BigInt::parse_bytes(weight.as_bytes(), 16)? * value(*limb)?)
        };
        let total = |limbs: &Vec<_>| limbs.iter().map(term).sum();
        self.totals.iter().map(total).collect()
    }
}
