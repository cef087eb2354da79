//! The papers' own formulas, for comparison. No set is chosen or judged by them.

use std::f64::consts::{LN_2, PI};

use crate::Literal;

/// Security by the 2016 cost model of Chillotti et al. §6, for Gaussian parameter `alpha`, which is σ·√(π/2) in
/// that paper's variances. It is historical: today's attacks cost far less.
pub fn historical_security_bits(dimension: usize, alpha: f64) -> f64 {
    let n = dimension as f64;
    let attack = |log2_advantage: f64| {
        let smoothing = -log2_advantage * LN_2 / PI;
        let noise_term = (smoothing / (alpha * alpha)).ln();
        // The key's mean square S² is 1/2.
        let key_term = (4.0 * smoothing / PI).ln();
        let t = noise_term / (2.0 * (noise_term - key_term));
        let log2_delta = (t * t * key_term + t * (1.0 - t) * noise_term) / (2.0 * n * LN_2);
        n.log2() - 2.0 * log2_advantage + 0.009 / (log2_delta * log2_delta) - 27.0
    };
    // The paper's Figure 1 also counts the collision attack.
    (1..=256)
        .map(|bits| attack(-f64::from(bits)))
        .fold(n / 2.0, f64::min)
}

/// The bound on a bootstrap's output variance in Chillotti et al., Corollary 4.7, or for groups of addends in
/// Zhou et al., Theorem 4.1. Both take every digit at its largest and a key switch in base 2.
pub fn variance_bound(set: &Literal) -> f64 {
    let (ring, gadget) = (set.glwe_dimension() as f64, set.rotation_gadget);
    let group = set.rotation.width();
    let steps = set.lwe_dimension as f64 / group as f64;
    let rows = ((set.glwe_rank + 1) * gadget.levels * set.polynomial_size) as f64;
    let digit = (f64::from(gadget.base_log) - 1.0).exp2();
    let precision = (-f64::from(gadget.base_log) * gadget.levels as f64 - 1.0).exp2();
    let switch_levels = set.key_switch.gadget.levels as f64;
    steps * (group as f64).exp2() * rows * digit * digit * (2.0 * set.glwe_log2_sigma).exp2()
        + steps * (1.0 + ring) * precision * precision
        + ring * switch_levels * (2.0 * set.lwe_log2_sigma).exp2()
        + ring * (-2.0 * (switch_levels + 1.0)).exp2()
}

/// The rotation key and the switching key as Lee et al. store them, in MiB: 32-bit words, no seeds, and one
/// sample for each positive balanced digit (their Table 3).
pub fn block_paper_key_mib(set: &Literal) -> (f64, f64) {
    let columns = set.glwe_rank + 1;
    let rotation =
        set.rotation_keys() * columns * columns * set.rotation_gadget.levels * set.polynomial_size;
    let gadget = set.key_switch.gadget;
    let switch = ((set.switched_coefficients() * gadget.levels) << (gadget.base_log - 1))
        * (set.lwe_dimension + 1);
    let mib = |words: usize| words as f64 / f64::from(1 << 18);
    (mib(rotation), mib(switch))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::security::Key;
    use crate::{noise, presets};

    fn preset(name: &str) -> Literal {
        presets::get(name).unwrap().literal().clone()
    }

    #[test]
    fn the_security_table_of_chillotti_et_al() {
        for (dimension, alpha, bits) in [
            (500, 0.5f64.powi(15), 136.0),
            (1024, 9e-9, 194.0),
            (1024, 3.25e-10, 141.0),
        ] {
            assert_eq!(historical_security_bits(dimension, alpha).floor(), bits);
        }
    }

    #[test]
    fn the_output_noise_of_chillotti_et_al() {
        let sigma = variance_bound(&preset("paper-tfhe")).sqrt();
        assert_eq!(format!("{sigma:.5}"), "0.00961");
        assert!((noise::log2_tail(1.0 / 16.0 / sigma) + 33.56).abs() < 0.05);
    }

    #[test]
    fn the_output_variance_of_zhou_et_al() {
        assert_eq!(
            format!("{:.2e}", variance_bound(&preset("paper-addends2"))),
            "2.41e-5"
        );
        assert_eq!(
            format!("{:.2e}", variance_bound(&preset("paper-addends3"))),
            "2.84e-5"
        );
    }

    #[test]
    fn the_meet_in_the_middle_column_and_key_sizes_of_lee_et_al() {
        let tables = [
            (139.793, 30.0, 30.0),
            (128.24, 32.0, 28.0),
            (128.078, 37.0, 23.0),
            (128.111, 41.0, 15.0),
            (128.128, 46.0, 6.0),
        ];
        for (length, (may, rotation, switch)) in (2..).zip(tables) {
            let set = preset(&format!("paper-block{length}"));
            assert!(
                (Key::lwe(&set).may_bits().unwrap() - may).abs() < 0.002,
                "{length}"
            );
            let sizes = block_paper_key_mib(&set);
            // The paper rounds 5.497 up.
            assert!(
                (sizes.0 - rotation).abs().max((sizes.1 - switch).abs()) < 0.51,
                "{length}: {sizes:?}"
            );
        }
    }
}
