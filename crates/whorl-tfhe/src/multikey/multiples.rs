//! A joint key switch with precomputed multiples of its rows (the thesis's appendix A).
//!
//! A plain switch multiplies a row's noise by the digit. Here a digit picks rows that were encrypted with that
//! multiple already. The server key does not use this: the key grows by more than the noise falls.

use whorl_math::random::{SecretRng, Source};
use whorl_math::torus::{Word, decompose};
use whorl_params::{Gadget, Literal, noise};

use crate::lwe::{Lwe, inner_product};

/// The multiples of each row that a key holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Multiples {
    /// The row itself, which the digit multiplies.
    None,
    /// 1 to B/2.
    All,
    /// The powers of two up to B/2, which a digit combines in its non-adjacent form.
    PowersOfTwo,
}

impl Multiples {
    fn stored(self, gadget: Gadget) -> Vec<u32> {
        match self {
            Self::None => vec![1],
            Self::All => (1..=1 << (gadget.base_log - 1)).collect(),
            Self::PowersOfTwo => (0..gadget.base_log).map(|power| 1 << power).collect(),
        }
    }

    /// The stored multiples, by index, whose weighted sum is the digit.
    fn recipe(self, digit: i64) -> Vec<(usize, i32)> {
        match self {
            _ if digit == 0 => Vec::new(),
            Self::None => vec![(0, digit as i32)],
            Self::All => vec![(digit.unsigned_abs() as usize - 1, digit.signum() as i32)],
            Self::PowersOfTwo => {
                let signed_bit =
                    |bit: usize| (((3 * digit) >> (bit + 1) & 1) - (digit >> (bit + 1) & 1)) as i32;
                (0..32)
                    .map(|bit| (bit, signed_bit(bit)))
                    .filter(|&(_, weight)| weight != 0)
                    .collect()
            }
        }
    }

    /// The expected variance that a switch among `set.parties` parties adds.
    pub fn variance(self, set: &Literal) -> f64 {
        let (keys, gadget) = (noise::KeyNoise::of(set), set.key_switch.gadget);
        let half = 1i64 << (gadget.base_log - 1);
        let squares = |digit| {
            self.recipe(digit)
                .iter()
                .map(|&(_, weight)| f64::from(weight).powi(2))
                .sum::<f64>()
        };
        let moment = (-half..half).map(squares).sum::<f64>() / (2 * half) as f64;
        let rows = (set.glwe_dimension() * gadget.levels) as f64;
        keys.key_switch(set) - rows * keys.switch_row * (noise::digit_moment(gadget) - moment)
    }
}

/// An aggregated key on 32-bit words.
pub struct MultiplesKey {
    gadget: Gadget,
    /// For each digit from −B/2 up.
    recipes: Vec<Vec<(usize, i32)>>,
    /// For each coefficient and level, its multiples.
    rows: Vec<Vec<Lwe>>,
}

impl MultiplesKey {
    /// One party's share, from its ring key to its LWE key.
    pub fn share(
        set: &Literal,
        multiples: Multiples,
        ring: &[i8],
        lwe: &[i8],
        rng: &mut SecretRng,
    ) -> Self {
        let (gadget, stored) = (
            set.key_switch.gadget,
            multiples.stored(set.key_switch.gadget),
        );
        let mut encrypt = |message: u32| {
            let (mut mask, mut noisy) = (vec![0; lwe.len()], [message]);
            rng.fill_uniform(&mut mask);
            rng.add_noise(set.lwe_log2_sigma.exp2(), &mut noisy);
            Lwe {
                body: noisy[0].plus(inner_product(&mask, lwe)),
                mask,
            }
        };
        let mut rows = Vec::new();
        for &coefficient in ring {
            for level in 1..=gadget.levels as u32 {
                let message = u32::power(level * gadget.base_log).times(coefficient as u32);
                rows.push(
                    stored
                        .iter()
                        .map(|&multiple| encrypt(message.times(multiple)))
                        .collect(),
                );
            }
        }
        let half = 1 << (gadget.base_log - 1);
        Self {
            gadget,
            recipes: (-half..=half)
                .map(|digit| multiples.recipe(digit))
                .collect(),
            rows,
        }
    }

    /// Takes in the next party's share: masks side by side, bodies summed.
    #[must_use]
    pub fn join(mut self, next: Self) -> Self {
        for (row, share) in self
            .rows
            .iter_mut()
            .flatten()
            .zip(next.rows.into_iter().flatten())
        {
            row.mask.extend(share.mask);
            row.body = row.body.plus(share.body);
        }
        self
    }

    pub fn bytes(&self) -> usize {
        self.rows
            .iter()
            .flatten()
            .map(|row| 4 * (row.mask.len() + 1))
            .sum()
    }

    pub fn switch(&self, sample: &Lwe) -> Lwe {
        let mut switched = Lwe::trivial(self.rows[0][0].mask.len(), sample.body);
        let mut digits = vec![0; self.gadget.levels];
        for (&word, levels) in sample
            .mask
            .iter()
            .zip(self.rows.chunks_exact(self.gadget.levels))
        {
            decompose(word, self.gadget.base_log, &mut digits);
            for (&digit, multiples) in digits.iter().zip(levels) {
                for &(index, weight) in
                    &self.recipes[(digit + (1 << (self.gadget.base_log - 1))) as usize]
                {
                    switched.add_scaled(&multiples[index], -weight);
                }
            }
        }
        switched
    }
}
