//! Presets, files and the search, through the crate's interface.

use serde_json::{Value, json};

use crate::cost::Cost;
use crate::search::{Request, search};
use crate::security::{Estimator, Key, Problem, Secret};
use crate::{Error, Literal, Noise, Params, Rotation, noise, presets};

fn gate() -> Params {
    presets::get("gate").unwrap()
}

fn single_key_presets() -> impl Iterator<Item = Params> {
    presets::all()
        .into_iter()
        .map(|preset| preset.params)
        .filter(|params| params.parties == 1)
}

#[test]
fn only_the_papers_sets_and_the_toys_are_insecure() {
    for params in single_key_presets() {
        let labelled = params.name.starts_with("toy") || params.name.starts_with("paper");
        assert_eq!(
            params.is_secure(),
            !labelled,
            "{}: {:?}",
            params.name,
            params.security()
        );
    }
}

#[test]
fn every_secure_preset_has_its_own_estimator_runs() {
    let estimator = Estimator::new();
    let secure = presets::all()
        .into_iter()
        .map(|preset| preset.params)
        .filter(Params::is_secure);
    let keys = secure.flat_map(|params| [Key::lwe(&params), Key::ring(&params)]);
    let missing: Vec<Problem> = keys
        .map(|key| key.problem)
        .filter(|problem| estimator.recorded(problem).is_none())
        .collect();
    assert!(
        missing.is_empty(),
        "add to data/preset-runs.csv: {missing:?}"
    );
}

#[test]
fn presets_are_what_the_search_finds() {
    for preset in single_key_presets().filter(Params::is_secure) {
        let mut request = Request::new(preset.table_bits, preset.max_squared_weight);
        if preset.rotation.block_length() == 1 {
            request.rotations = vec![preset.rotation];
        }
        // Presets stay as they are when the cost model is calibrated anew.
        let ratio =
            Cost::of(&preset).typical_ms() / Cost::of(&search(&request).unwrap()).typical_ms();
        assert!((0.8..1.03).contains(&ratio), "{}: {ratio}", preset.name);
    }
}

#[test]
fn presets_keep_their_promises() {
    assert!(presets::get("lut5").unwrap().max_squared_weight >= 85);
    assert!(gate().sizes().server_key <= 20_000_000);
    for bits in 2..=8 {
        let params = presets::get(&format!("lut{bits}")).unwrap();
        assert_eq!(params.table_bits, bits);
        assert!(params.sizes().public_key < 99_000);
    }
}

#[test]
fn each_rule_of_the_policy_can_fail() {
    let shortfall = |change: fn(&mut Literal)| {
        let mut set = gate().literal().clone();
        change(&mut set);
        Params::new(set).unwrap().security().shortfalls.join("; ")
    };
    assert!(shortfall(|set| set.lwe_dimension -= 24).contains("LWE key has"));
    assert!(shortfall(|set| set.glwe_log2_sigma -= 1.0).contains("ring key has"));
    assert!(shortfall(|set| set.max_squared_weight += 1).contains("fails at a rate"));
    assert!(shortfall(|set| set.rotation = Rotation::Block(5)).contains("longer than 4"));
    assert!(
        shortfall(|set| (set.rotation, set.lwe_dimension) = (Rotation::Block(4), 780))
            .contains("May")
    );
    assert!(
        shortfall(|set| (set.key_switch.word_bits, set.lwe_log2_sigma) = (16, -15.1))
            .contains("2 units")
    );
    assert!(shortfall(|set| set.lwe_dimension = 90).contains("too far"));
}

#[test]
fn the_model_agrees_with_published_sets() {
    // The Homomorphic Encryption Standard's 128-bit moduli for ternary keys and σ = 3.2.
    for (dimension, log2_q) in [
        (1024, 27.0),
        (2048, 54.0),
        (4096, 109.0),
        (8192, 218.0),
        (16384, 438.0),
    ] {
        let problem = Problem {
            dimension,
            log2_sigma: 1.68 - log2_q,
            secret: Secret::Ternary,
        };
        let bits = Estimator::new().modelled(&problem).unwrap();
        assert!((123.0..130.0).contains(&bits), "{dimension}: {bits}");
    }
}

#[test]
fn gaussian_tails_match_known_values() {
    assert!((noise::log2_tail(3.0).exp2() - 0.002_699_796).abs() < 1e-9);
    assert!((noise::log2_tail(13.108_6) + 128.0).abs() < 0.01);
    assert!((noise::log2_tail(29.999_999) - noise::log2_tail(30.0)).abs() < 0.01);
}

#[test]
fn a_search_meets_its_request() {
    for (table_bits, squared_weight, security, log2_failure) in [
        (1, 1, 128.0, -128.0),
        (3, 500, 80.0, -40.0),
        (6, 3, 192.0, -160.0),
        (8, 1000, 128.0, -128.0),
    ] {
        let request = Request {
            security,
            log2_failure,
            ..Request::new(table_bits, squared_weight)
        };
        let found = search(&request).unwrap();
        assert!(found.table_bits == table_bits && found.max_squared_weight >= squared_weight);
        assert!(
            found.log2_failure() <= log2_failure && found.security().bits().unwrap() >= security
        );
        assert_eq!(found.is_secure(), security >= 128.0);
    }
}

#[test]
fn no_neighbour_of_a_found_set_is_faster_and_as_good() {
    let found = search(&Request::new(4, 50)).unwrap();
    let changes: [fn(&mut Literal); 4] = [
        |set| set.key_switch.gadget.levels -= 1,
        |set| set.polynomial_size /= 2,
        |set| set.lwe_dimension -= 24,
        |set| {
            (set.key_switch.gadget.levels, set.key_switch.gadget.base_log) = (
                set.key_switch.gadget.levels - 1,
                set.key_switch.gadget.base_log + 1,
            )
        },
    ];
    for change in changes {
        let mut set = Literal {
            max_squared_weight: 50,
            ..found.literal().clone()
        };
        change(&mut set);
        assert!(Cost::of(&set).typical_ms() < Cost::of(&found).typical_ms());
        assert!(!Params::new(set).is_ok_and(|params| params.is_secure()));
    }
}

#[test]
fn an_impossible_request_names_the_constraint_that_binds() {
    let block = |bits, weight| Request {
        rotations: vec![Rotation::Block(4)],
        ..Request::new(bits, weight)
    };
    for (request, constraint) in [
        (block(8, u64::MAX), "squared weight binds"),
        (
            Request {
                log2_failure: -5000.0,
                ..block(8, 1)
            },
            "failure rate bind",
        ),
        (
            Request {
                max_server_key_bytes: 1_000_000,
                ..block(2, 2)
            },
            "server key binds",
        ),
        (block(9, 1), "`table_bits`"),
        (
            Request {
                security: 1000.0,
                ..block(2, 2)
            },
            "`security`",
        ),
        (
            Request {
                log2_failure: f64::NAN,
                ..block(2, 2)
            },
            "`log2_failure`",
        ),
    ] {
        let message = search(&request).unwrap_err().to_string();
        assert!(message.contains(constraint), "{message}");
    }
}

#[test]
fn files_round_trip() {
    for presets::Preset { params, .. } in presets::all() {
        assert_eq!(Params::from_json(&params.to_json()).unwrap(), params);
        assert_eq!(
            Params::from_json(&format!(
                "\u{feff}{}",
                params.to_json().replace('\n', "\r\n")
            ))
            .unwrap(),
            params
        );
    }
}

#[test]
fn a_version_1_file_keeps_loading() {
    let params = Params::from_json(include_str!("../data/version1.json")).unwrap();
    assert_eq!(
        (
            params.lwe_dimension,
            params.rotation,
            params.glwe_dimension()
        ),
        (783, Rotation::Block(3), 1536)
    );
    assert!(params.is_secure());
}

fn gate_with(pointer: &str, value: Value) -> Result<Params, Error> {
    let mut file: Value = serde_json::from_str(&gate().to_json()).unwrap();
    *file.pointer_mut(pointer).unwrap() = value;
    Params::from_json(&file.to_string())
}

#[test]
fn an_absurd_value_in_any_field_is_refused_by_name() {
    let fields = [
        "version",
        "name",
        "lwe_dimension",
        "lwe_log2_sigma",
        "glwe_rank",
        "polynomial_size",
        "glwe_log2_sigma",
        "ring_secret",
        "rotation",
        "rotation_gadget",
        "rotation_gadget.base_log",
        "rotation_gadget.levels",
        "key_switch.gadget.base_log",
        "key_switch.gadget.levels",
        "key_switch.shared",
        "key_switch.word_bits",
        "order",
        "table_bits",
        "max_squared_weight",
        "parties",
    ];
    let values = json!([0, -1000, u32::MAX as u64 * 1024, u64::MAX, 1e300, "\u{1b}<", null, [], {"block": 0}]);
    for field in fields {
        for value in values.as_array().unwrap() {
            let message = gate_with(&format!("/{}", field.replace('.', "/")), value.clone())
                .unwrap_err()
                .to_string();
            assert!(
                message.starts_with(&format!("`{field}")) && !message.contains('\u{1b}'),
                "{value}: {message}"
            );
        }
    }
}

#[test]
fn an_inconsistent_file_is_refused_by_name() {
    for (pointer, value, field) in [
        ("/polynomial_size", json!(1000), "polynomial_size"),
        ("/lwe_dimension", json!(16000), "lwe_dimension"),
        ("/rotation_gadget/levels", json!(9), "rotation_gadget"),
        ("/key_switch/gadget/levels", json!(30), "key_switch.gadget"),
        ("/parties", json!(2), "key_switch.shared"),
        (
            "/max_squared_weight",
            json!(1u64 << 39),
            "max_squared_weight",
        ),
        ("/rotation_gadget/base_log", json!(2), "rotation_gadget"),
        ("/lwe_log2_sigma", json!(-3), "key_switch.gadget"),
    ] {
        let error = gate_with(pointer, value).unwrap_err();
        assert!(
            matches!(&error, Error::Field { field: named, .. } if named == field),
            "{error}"
        );
    }
    let huge = Literal {
        polynomial_size: 65536,
        glwe_rank: 16,
        lwe_dimension: 16000,
        ..gate().literal().clone()
    };
    assert!(Params::new(huge).unwrap_err().to_string().contains("GiB"));
    let claim = gate().to_json().replacen('{', r#"{"secure": true,"#, 1);
    assert!(
        Params::from_json(&claim)
            .unwrap_err()
            .to_string()
            .starts_with("`secure` is not a field")
    );
    for (given, typed, cause) in [
        (
            "\"word_bits\"",
            "\"wordbits\"",
            "`key_switch.wordbits` is not a field",
        ),
        ("\"shared\": true,", "", "`key_switch.shared` is missing"),
        ("\"table_bits\": 2,", "", "`table_bits` is missing"),
    ] {
        let error = Params::from_json(&gate().to_json().replace(given, typed)).unwrap_err();
        assert!(error.to_string().starts_with(cause), "{error}");
    }
    for text in ["", "[]", "{", &"[".repeat(100_000)] {
        assert!(matches!(Params::from_json(text), Err(Error::Syntax(_))));
    }
}

#[test]
fn a_short_last_step_is_counted() {
    let set = |rotation| Literal {
        lwe_dimension: 500,
        rotation,
        ..gate().literal().clone()
    };
    let counts = |rotation| {
        (
            set(rotation).rotation_steps(),
            set(rotation).rotation_keys(),
        )
    };
    assert_eq!(counts(Rotation::Addends(3)), (167, 166 * 7 + 3));
    assert_eq!(counts(Rotation::QuietBlock(3)), (167, 667));
    assert!(
        Noise::of(&set(Rotation::QuietBlock(3))).rotation
            < Noise::of(&set(Rotation::Block(3))).rotation
    );
}
