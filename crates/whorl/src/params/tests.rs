use whorl_params::{Gadget, KeySwitch, Literal, Order, RingSecret, Rotation, presets};
use whorl_tfhe::{Backend, SecretRng};

use super::*;
use crate::{ErrorKind, Options};

fn measure(params: &Params, backend: Backend, samples: usize) -> Measurement {
    let options = Options::new().threads(2).insecure(true);
    params
        .measure_with(
            backend,
            samples,
            &mut SecretRng::insecure_for_tests(1),
            &options,
        )
        .unwrap()
}

fn toy() -> Literal {
    Literal {
        lwe_dimension: 96,
        ..presets::get("toy").unwrap().literal().clone()
    }
}

/// `tolerance` is for the standard deviations.
fn assert_bootstraps_within(tolerance: f64, name: &str, found: &Measurement) {
    for sigma in [
        found.rotation,
        found.key_switch,
        found.modulus_switch,
        found.at_rotation,
    ] {
        let ratio = sigma.measured / sigma.predicted;
        assert!((ratio - 1.0).abs() < tolerance, "{name}: {sigma:?}");
    }
    assert_eq!((found.errors, found.fresh_errors), (0, 0), "{name}");
}

/// Allows three and a half standard errors, and 5% for the key. The variance of a CMux is as uncertain as the errors
/// of its `controls` are few, however many coefficients are read.
fn assert_stages_as_predicted(controls: usize, found: &Measurement) {
    for stage in &found.stages {
        let independent = if stage.name.contains("CMux") {
            (2 * controls).min(stage.samples)
        } else {
            stage.samples
        };
        let within = |ratio: f64, spread: f64| {
            (ratio - 1.0).abs() < 0.05 + 3.5 * (spread / independent as f64).sqrt()
        };
        let ratio = stage.measured_variance / stage.predicted_variance;
        assert!(within(ratio, 2.0), "{stage:?}");
        // The kurtosis of fewer errors is ruled by the largest of them.
        if independent >= 400 {
            let ratio = stage.measured_kurtosis / stage.predicted_kurtosis;
            assert!(within(ratio, 24.0 / 9.0), "{stage:?}");
        }
    }
}

fn secure_presets() -> Vec<Params> {
    let all = presets::all().into_iter();
    all.map(|preset| Params::from_inner(preset.params))
        .filter(Params::is_secure)
        .collect()
}

#[test]
fn the_main_presets_have_the_predicted_noise() {
    for (name, stages) in [("gate", 18), ("lut5", 1)] {
        let found = measure(&Params::preset(name).unwrap(), Backend::detect(), 480);
        assert_bootstraps_within(0.1, name, &found);
        assert_stages_as_predicted(40, &found);
        assert_eq!((found.samples, found.stages.len()), (480, stages));
    }
}

/// The rotation's variance is proportional to its steps, so a short LWE key tests every other number of a preset.
#[test]
fn every_secure_preset_has_the_predicted_noise_with_a_short_lwe_key() {
    for params in secure_presets() {
        let short = Literal {
            lwe_dimension: 48 / params.parties(),
            ..params.inner().literal().clone()
        };
        let found = measure(
            &Params::from_literal(short).unwrap(),
            Backend::detect(),
            128,
        );
        assert_bootstraps_within(0.25, params.name(), &found);
        assert_stages_as_predicted(0, &found);
    }
}

#[test]
#[ignore = "takes hours"]
fn every_secure_preset_keeps_its_failure_bound_on_every_backend() {
    for params in secure_presets() {
        for backend in Backend::available() {
            let found = measure(&params, backend, 10_000);
            assert_bootstraps_within(0.1, params.name(), &found);
            assert_stages_as_predicted(840, &found);
            assert!(found.log2_failure_at_99 <= -128.0, "{}", params.name());
        }
    }
}

/// Each of these sets is ruled by another term of the model.
#[test]
fn every_term_of_the_model_is_met() {
    let gadget = |base_log, levels| Gadget { base_log, levels };
    let switch = |gadget, shared| KeySwitch {
        gadget,
        shared,
        word_bits: 32,
    };
    let sets = [
        (
            "key noise",
            Literal {
                glwe_log2_sigma: -26.0,
                rotation_gadget: gadget(7, 3),
                ..toy()
            },
        ),
        (
            "rounding",
            Literal {
                rotation: Rotation::Addends(3),
                rotation_gadget: gadget(15, 1),
                ..toy()
            },
        ),
        (
            "quiet",
            Literal {
                rotation: Rotation::QuietBlock(2),
                ring_secret: RingSecret::Ternary(0.2),
                ..toy()
            },
        ),
        (
            "fft",
            Literal {
                glwe_log2_sigma: -63.0,
                polynomial_size: 1024,
                rotation_gadget: gadget(29, 1),
                ..toy()
            },
        ),
        (
            "switch rounding",
            Literal {
                lwe_log2_sigma: -30.0,
                key_switch: switch(gadget(5, 2), false),
                ..toy()
            },
        ),
        (
            "other order",
            Literal {
                order: Order::RotateThenSwitch,
                max_squared_weight: 7,
                ..toy()
            },
        ),
    ];
    for (name, set) in sets {
        assert_bootstraps_within(
            0.1,
            name,
            &measure(&Params::from_literal(set).unwrap(), Backend::detect(), 1000),
        );
    }
}

#[test]
fn a_noisy_set_fails_as_often_as_predicted() {
    // With 4,000 samples in the key switch, one key is much like another.
    let noisy = Literal {
        lwe_dimension: 24,
        lwe_log2_sigma: -10.7,
        polynomial_size: 1024,
        ..toy()
    };
    let found = measure(
        &Params::from_literal(noisy).unwrap(),
        Backend::detect(),
        2500,
    );
    let (errors, predicted) = (found.errors as f64, found.predicted_errors);
    assert!(
        predicted > 100.0 && (errors / predicted - 1.0).abs() < 0.25,
        "{errors} against {predicted}"
    );
    assert!(found.log2_failure_at_99 > -128.0);

    let svg = found.to_svg();
    assert!(
        svg.starts_with("<svg ") && svg.matches("<rect").count() > 40 && svg.contains("<polyline")
    );
    assert!(!svg.contains("NaN") && !svg.contains("inf"));
}

#[test]
fn the_confidence_limit_matches_the_chi_squared_table() {
    for (samples, quantile) in [(30.0, 14.953), (100.0, 70.065)] {
        assert!(
            (measure::lowest_percentile_of_variance(samples) * samples - quantile).abs() < 0.03
        );
    }
}

#[test]
fn measuring_is_refused_before_any_key_is_made() {
    let kind = |name, samples, options| {
        Params::preset(name)
            .unwrap()
            .measure(samples, &options)
            .unwrap_err()
            .kind()
    };
    assert_eq!(kind("toy", 100, Options::new()), ErrorKind::Insecure);
    assert_eq!(
        kind("lut8", 100, Options::new().memory_limit(1 << 20)),
        ErrorKind::Limit
    );
    assert_eq!(kind("gate", 0, Options::new()), ErrorKind::Limit);
}

#[test]
fn a_planner_gets_exactly_the_stated_weight_and_failure_rate() {
    for preset in presets::all() {
        let (set, budget) = (
            preset.params.clone(),
            Params::from_inner(preset.params).budget(),
        );
        assert_eq!(
            budget.max_weight(set.table_bits),
            set.max_squared_weight,
            "{}",
            set.name
        );
        let failure = budget
            .failure(set.table_bits, set.max_squared_weight)
            .log2()
            .max(-1000.0);
        assert!(
            (failure - set.log2_failure().max(-1000.0)).abs() < 0.01,
            "{}",
            set.name
        );
    }
}

#[test]
fn preset_names_are_distinct_and_all_can_be_shown() {
    let summaries = list();
    for summary in &summaries {
        assert_eq!(
            summaries
                .iter()
                .filter(|other| other.name == summary.name)
                .count(),
            1
        );
        if summary.scheme == Scheme::Tfhe || summary.secure {
            assert_eq!(&show(&summary.name).unwrap(), summary);
        }
        assert!(
            !summary.secure
                || summary.security_bits.unwrap() >= 128.0 && summary.log2_failure <= -128.0
        );
    }
}
