//! The noise of keys that several parties made together (Klemsa, chapter 4), and of their joint decryption.

use crate::noise::{self, KeyNoise};
use crate::presets::Preset;
use crate::security::{self, Problem, Secret};
use crate::{Gadget, KeySwitch, Literal, Order, Params, RingSecret, Rotation};

/// The ternary distribution with one bit of entropy (equation 4.4).
const RING_PROBABILITY: f64 = 0.1135;

/// The ring key is the sum of the parties' keys, the LWE key is their concatenation, and the rotation keys are
/// encrypted under the joint public key.
pub(crate) fn key_noise(set: &Literal, single: KeyNoise) -> KeyNoise {
    let parties = set.parties as f64;
    let ring_norm = parties * single.ring_norm;
    KeyNoise {
        // The body's noise, the temporary key times the public key's, and the masks' times the ring key. Lemma 4.1
        // counts two rows at once, and its 3 + 6pkN should read 2 + 8pkN: its proof drops the ring key from a term.
        rotation_row: single.rotation_row * (1.0 + 2.0 * ring_norm),
        switch_row: parties * single.switch_row,
        ring_norm,
        switched_spread: parties * single.switched_spread,
        lwe_spread: parties * single.lwe_spread,
    }
}

/// Turns the search's single-key starting point into one for `set.parties` parties.
pub(crate) fn adapt_search(set: &mut Literal) {
    set.key_switch.shared = false;
    set.ring_secret = RingSecret::Ternary(RING_PROBABILITY);
}

/// V0 by the thesis's equation 4.12, as printed, for comparison. No set is chosen or judged by it.
pub fn thesis_variance(set: &Literal) -> f64 {
    let (parties, size) = (set.parties as f64, set.polynomial_size as f64);
    let (steps, ring_norm) = (
        parties * set.lwe_dimension as f64,
        2.0 * RING_PROBABILITY * parties * size,
    );
    let digits = |gadget: Gadget| size * gadget.levels as f64 * noise::digit_moment(gadget);
    let rounding =
        |gadget: Gadget| noise::rounding_variance(gadget.base_log * gadget.levels as u32);
    let (rotation, switch) = (set.rotation_gadget, set.key_switch.gadget);
    let step =
        3.0 * digits(rotation) * (2.0 * set.glwe_log2_sigma).exp2() + rounding(rotation) / 2.0;
    steps * step * (1.0 + ring_norm)
        + parties * digits(switch) * (2.0 * set.lwe_log2_sigma).exp2()
        + ring_norm * rounding(switch)
}

/// Joint decryption among some number of parties, in a ring on the 128-bit torus. These numbers are part of the
/// file formats, and the same under every parameter set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decryption {
    pub parties: usize,
    pub gadget: Gadget,
    /// A share's noise is uniform within ±2^-`flood_depth`. All shares' noise together stays below 1/4.
    pub flood_depth: u32,
}

impl Decryption {
    pub const SIZE: usize = 4096;
    pub const LOG2_SIGMA: f64 = -100.0;
    /// Samples are rounded to this many bytes a word before they are sent.
    pub const SENT_BYTES: usize = 13;
    /// What an attacker faces in a party's wide key, and in each temporary key.
    pub const PROBLEM: Problem = Problem {
        dimension: Self::SIZE,
        log2_sigma: Self::LOG2_SIGMA,
        secret: Secret::Ternary,
    };

    pub fn among(parties: usize) -> Self {
        let (base_log, levels) = match parties {
            ..=16 => (31, 2),
            17..=128 => (23, 3),
            _ => (19, 4),
        };
        Self {
            parties,
            gadget: Gadget { base_log, levels },
            flood_depth: 3 + parties.ilog2(),
        }
    }

    /// The words that the party in this place sends for one bit: a GLWE sample from the first, else a GGSW.
    pub fn term_len(&self, place: usize) -> usize {
        2 * Self::SIZE
            * if place == 0 {
                1
            } else {
                2 * self.gadget.levels
            }
    }

    /// The expected variance of the wide ciphertext that the shares decrypt.
    pub fn variance(&self) -> f64 {
        let (products, ring_norm) = (
            (self.parties - 1) as f64,
            (self.parties * Self::SIZE) as f64 * 2.0 / 3.0,
        );
        let row = (1.0 + 2.0 * ring_norm) * (2.0 * Self::LOG2_SIGMA).exp2()
            + (1.0 + ring_norm) * noise::rounding_variance(8 * Self::SENT_BYTES as u32);
        let digits =
            (2 * self.gadget.levels * Self::SIZE) as f64 * noise::digit_moment(self.gadget);
        let rounding = noise::rounding_variance(self.gadget.base_log * self.gadget.levels as u32);
        row + products * (digits * row + (1.0 + ring_norm) * rounding)
    }

    /// The wide ciphertext's noise passes this less than once in 2^128 times.
    pub fn noise_bound(&self) -> f64 {
        (self.variance() / noise::allowed_variance(0, security::LOG2_FAILURE)).sqrt()
            * noise::margin(0)
    }

    /// log2 of the standard deviation of one share's noise over [`Self::noise_bound`].
    pub fn log2_margin(&self) -> f64 {
        -f64::from(self.flood_depth) - (3f64.sqrt() * self.noise_bound()).log2()
    }
}

/// Parties, n, log2 α, the key switch's base bits and levels, N, and the rotation's base bits and levels.
type ThesisRow = (usize, usize, f64, (u32, usize), usize, (u32, usize));

const TABLE_4_3: [ThesisRow; 11] = [
    (2, 520, -13.52, (3, 3), 1024, (7, 2)),
    (3, 510, -13.26, (2, 5), 1024, (7, 2)),
    (4, 510, -13.26, (2, 5), 1024, (6, 3)),
    (5, 520, -13.52, (2, 5), 1024, (6, 3)),
    (8, 540, -14.04, (2, 5), 1024, (4, 4)),
    (16, 590, -15.34, (3, 4), 2048, (26, 1)),
    (32, 620, -16.12, (3, 4), 2048, (26, 1)),
    (64, 650, -16.90, (3, 4), 2048, (25, 1)),
    (128, 670, -17.42, (3, 5), 2048, (24, 1)),
    (256, 740, -19.24, (2, 8), 2048, (18, 2)),
    (512, 730, -18.98, (3, 5), 4096, (27, 1)),
];

fn thesis_set(
    (parties, lwe_dimension, lwe_log2_sigma, switch, size, rotation): ThesisRow,
) -> Literal {
    let [switch, rotation_gadget] =
        [switch, rotation].map(|(base_log, levels)| Gadget { base_log, levels });
    Literal {
        name: format!("paper-multikey{parties}"),
        lwe_dimension,
        lwe_log2_sigma,
        glwe_rank: 1,
        polynomial_size: size,
        glwe_log2_sigma: if size == 1024 { -30.7 } else { -62.0 },
        ring_secret: RingSecret::Ternary(RING_PROBABILITY),
        rotation: Rotation::Classic,
        rotation_gadget,
        key_switch: KeySwitch {
            gadget: switch,
            shared: false,
            word_bits: 32,
        },
        order: Order::RotateThenSwitch,
        table_bits: 2,
        max_squared_weight: 2,
        parties,
    }
}

struct Row {
    name: &'static str,
    about: &'static str,
    parties: usize,
    /// Table bits and squared weight.
    table: (u32, u64),
    /// n and log2 σ.
    lwe: (usize, f64),
    /// k, N and log2 σ.
    ring: (usize, usize, f64),
    /// The method, base bits and levels.
    rotation: (Rotation, u32, usize),
    /// Base bits, levels and word bits.
    switch: (u32, usize, u32),
}

impl Row {
    fn literal(&self) -> Literal {
        let switch = Gadget {
            base_log: self.switch.0,
            levels: self.switch.1,
        };
        Literal {
            name: self.name.into(),
            lwe_dimension: self.lwe.0,
            lwe_log2_sigma: self.lwe.1,
            glwe_rank: self.ring.0,
            polynomial_size: self.ring.1,
            glwe_log2_sigma: self.ring.2,
            ring_secret: RingSecret::Ternary(RING_PROBABILITY),
            rotation: self.rotation.0,
            rotation_gadget: Gadget {
                base_log: self.rotation.1,
                levels: self.rotation.2,
            },
            key_switch: KeySwitch {
                gadget: switch,
                shared: false,
                word_bits: self.switch.2,
            },
            order: Order::SwitchThenRotate,
            table_bits: self.table.0,
            max_squared_weight: self.table.1,
            parties: self.parties,
        }
    }
}

/// The secure ones are the search's answers for a failure rate of 2^-140, so that some thousands of measured
/// bootstraps can confirm 2^-128.
const ROWS: &[Row] = &[
    Row {
        name: "multikey2",
        about: "Boolean circuits among up to 2 parties",
        parties: 2,
        table: (2, 400),
        lwe: (788, -15.0),
        ring: (2, 1024, -48.25),
        rotation: (Rotation::Block(4), 20, 1),
        switch: (2, 6, 16),
    },
    Row {
        name: "multikey4",
        about: "Boolean circuits among up to 4 parties",
        parties: 4,
        table: (2, 45),
        lwe: (792, -16.0),
        ring: (2, 1024, -48.25),
        rotation: (Rotation::Block(4), 20, 1),
        switch: (3, 4, 32),
    },
    Row {
        name: "multikey8",
        about: "Boolean circuits among up to 8 parties",
        parties: 8,
        table: (2, 16),
        lwe: (844, -17.3),
        ring: (2, 1024, -48.25),
        rotation: (Rotation::Block(4), 20, 1),
        switch: (3, 4, 32),
    },
    Row {
        name: "multikey16",
        about: "Boolean circuits among up to 16 parties",
        parties: 16,
        table: (2, 8),
        lwe: (868, -17.9),
        ring: (1, 2048, -48.25),
        rotation: (Rotation::Block(4), 20, 1),
        switch: (3, 5, 32),
    },
    Row {
        name: "toy-multikey",
        about: "for tests: like multikey4, with no security",
        parties: 4,
        table: (2, 16),
        lwe: (12, -20.0),
        ring: (1, 256, -48.0),
        rotation: (Rotation::Block(3), 20, 1),
        switch: (4, 3, 32),
    },
];

/// The presets for more than one party.
pub(crate) fn presets() -> Vec<Preset> {
    let ours = ROWS.iter().map(|row| (row.about, row.literal()));
    // The set for 512 parties is left out: the rounding errors of an `f64` FFT alone would make it fail.
    let thesis = TABLE_4_3
        .into_iter()
        .filter(|row| row.0 < 512)
        .map(|row| ("Klemsa, Table 4.3", thesis_set(row)));
    let preset = |(about, set)| Preset {
        about,
        params: Params::new(set).expect("the tests check every preset"),
    };
    ours.chain(thesis).map(preset).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::presets;
    use crate::search::{Request, search};
    use crate::security::Estimator;

    #[test]
    fn the_calculated_variances_of_table_4_3() {
        let printed = [
            4.69, 4.64, 3.96, 3.76, 4.43, 4.56, 3.58, 3.41, 2.40, 0.187, 2.53,
        ];
        for (row, printed) in TABLE_4_3.into_iter().zip(printed) {
            let set = thesis_set(row);
            let calculated = thesis_variance(&set) * 1e4;
            assert!(
                (calculated / printed - 1.0).abs() < 0.003,
                "{}: {calculated}",
                set.name
            );
            assert_eq!(
                presets::get(&set.name).map(|set| set.is_secure()),
                (set.parties < 512).then_some(false)
            );
        }
    }

    #[test]
    fn flooding_has_its_margin_and_leaves_room_to_decrypt_for_any_number_of_parties() {
        for parties in 1..=1024 {
            let decryption = Decryption::among(parties);
            assert!(
                decryption.log2_margin() >= 40.0,
                "{parties}: {}",
                decryption.log2_margin()
            );
            let floods = parties as f64 * 0.5f64.powi(decryption.flood_depth as i32);
            assert!(floods + decryption.noise_bound() < 0.25 - 1e-6);
            assert!(
                noise::log2_tail(decryption.noise_bound() / decryption.variance().sqrt()) < -128.0
            );
        }
    }

    #[test]
    fn the_search_reaches_128_parties() {
        let request = Request {
            parties: 128,
            rotations: vec![Rotation::Block(4)],
            ..Request::new(2, 16)
        };
        let set = search(&request).unwrap();
        assert!(set.is_secure() && set.parties == 128);
    }

    #[test]
    fn the_presets_for_2_to_16_parties_are_secure() {
        for parties in [2, 4, 8, 16] {
            let set = presets::get(&format!("multikey{parties}")).unwrap();
            assert!(
                set.is_secure() && set.parties == parties,
                "{:?}",
                set.security()
            );
        }
    }

    #[test]
    fn the_wide_key_is_secure() {
        assert!(Estimator::new().bits(&Decryption::PROBLEM).unwrap() >= 132.0);
    }
}
