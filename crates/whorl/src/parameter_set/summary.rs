//! The facts by which to choose a parameter set, in one form for every scheme.

use std::fmt::{self, Display};

use serde_json::{Map, Value, json};
use whorl_params::control::ControlSet;
use whorl_params::cost::Cost;
use whorl_params::packing::Packing;
use whorl_params::security::{Attacks, Security};
use whorl_params::{RingSecret, presets};

use super::Params;

/// The kind of computation that a parameter set serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheme {
    /// Bootstrapped circuits under one key.
    Tfhe,
    /// Bootstrapped circuits under several parties' keys.
    Multikey,
    /// Private search, without bootstrapping.
    Leveled,
    /// Packed arithmetic.
    Bgv,
}

/// The facts by which to choose a parameter set.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The name that selects it.
    pub name: String,
    /// The kind of computation that it serves.
    pub scheme: Scheme,
    /// What a preset is for, in a few words.
    pub about: String,
    /// Whether keys can be made for it without the `insecure` option.
    pub secure: bool,
    /// The cost of the cheapest modelled attack; `None` if the set is too far from any estimate to say.
    pub security_bits: Option<f64>,
    /// The bound on the failure of one bootstrap, recryption or search.
    pub log2_failure: f64,
    /// One party's LWE key, if the scheme has one.
    pub lwe: Option<KeySummary>,
    /// The ring key.
    pub glwe: Option<KeySummary>,
    /// The size of the stored server key, if it is known.
    pub server_key_bytes: Option<u64>,
    /// The expected time of a bootstrap in a batch, on one thread.
    pub batched_ms: Option<f64>,
    /// A JSON object of the scheme's own facts.
    pub(crate) details: Value,
}

/// One secret key and the noise that hides it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeySummary {
    /// The number of coefficients.
    pub dimension: usize,
    /// The standard deviation of the noise, relative to the modulus.
    pub log2_sigma: f64,
    /// `binary`, `ternary`, or `block2`, `block3` and so on.
    pub secret: String,
}

impl Params {
    /// Its security, failure rate, key sizes and expected time.
    pub fn summary(&self) -> Summary {
        let set = &self.0;
        let security = set.security();
        let sizes = set.sizes();
        let cost = Cost::of(set);
        let noise = set.noise();
        let control = ControlSet::of(set);
        let packing = Packing::of(set);
        let further_bytes = control.as_ref().map_or(0, ControlSet::stored_bytes)
            + packing.as_ref().map_or(0, Packing::stored_bytes);
        let preset = presets::all()
            .into_iter()
            .find(|preset| preset.params == *set);
        let lwe_secret = match set.rotation.block_length() {
            1 => "binary".into(),
            length => format!("block{length}"),
        };
        let ring_secret = if set.ring_secret == RingSecret::Binary {
            "binary"
        } else {
            "ternary"
        };
        Summary {
            name: self.name().into(),
            scheme: if set.parties > 1 {
                Scheme::Multikey
            } else {
                Scheme::Tfhe
            },
            about: preset.map_or("", |preset| preset.about).into(),
            secure: security.is_secure(),
            security_bits: security.bits(),
            log2_failure: set.log2_failure(),
            lwe: Some(KeySummary {
                dimension: set.lwe_dimension,
                log2_sigma: set.lwe_log2_sigma,
                secret: lwe_secret,
            }),
            glwe: Some(KeySummary {
                dimension: set.glwe_dimension(),
                log2_sigma: set.glwe_log2_sigma,
                secret: ring_secret.into(),
            }),
            server_key_bytes: Some(sizes.server_key + further_bytes),
            batched_ms: Some(cost.batched_ms),
            details: json!({
                "latency_ms": cost.latency_ms,
                "small_server_key_bytes": sizes.server_key,
                "prepared_key_bytes": sizes.prepared_key,
                "public_key_bytes": sizes.public_key,
                "wire_bytes": sizes.wire,
                "shortfalls": security.shortfalls,
                "secrets": security.figures(),
                "lwe_attacks": security.attacks_on(Security::LWE_KEY).map(attacks),
                "glwe_attacks": security.attacks_on(Security::RING_KEY).map(attacks),
                "sigma": {
                    "rotation": noise.rotation.sqrt(),
                    "key_switch": noise.key_switch.sqrt(),
                    "modulus_switch": noise.modulus_switch.sqrt(),
                },
                "table_bits": set.table_bits,
                "max_squared_weight": set.max_squared_weight,
                "parties": set.parties,
                "glwe_rank": set.glwe_rank,
                "polynomial_size": set.polynomial_size,
                "rotation": set.rotation,
                "rotation_gadget": set.rotation_gadget,
                "key_switch": set.key_switch,
                "order": set.order,
                "circuit_bootstrapping": control.map_or(json!(false), |control| control_facts(&control)),
                "packed_word_bits": packing.map_or(json!(false), |packing| json!(packing.word_bits)),
            }),
        }
    }
}

fn control_facts(control: &ControlSet) -> Value {
    json!({
        "glwe_rank": control.glwe_rank,
        "polynomial_size": control.polynomial_size,
        "log2_sigma": control.log2_sigma,
        "key_weight": control.key_weight,
        "prepared_key_bytes": control.prepared_bytes(),
    })
}

fn attacks(attacks: &Attacks) -> Value {
    let lattice = if attacks.direct {
        "estimator"
    } else {
        "fitted_model"
    };
    let figures = [
        (lattice, attacks.lattice),
        ("may", attacks.may),
        ("block_guessing", attacks.block_hybrid),
    ];
    figures
        .into_iter()
        .filter_map(|(attack, bits)| Some((attack, bits?)))
        .collect()
}

impl Summary {
    /// One JSON object: the fields of this type, and the scheme's own facts after them.
    pub fn to_json(&self) -> String {
        Value::Object(self.fields()).to_string()
    }

    fn fields(&self) -> Map<String, Value> {
        let key = |key: &KeySummary| json!({ "dimension": key.dimension, "log2_sigma": key.log2_sigma, "secret": key.secret });
        let fields = [
            ("name", Some(json!(self.name))),
            ("scheme", Some(json!(self.scheme.to_string()))),
            ("about", Some(json!(self.about))),
            ("secure", Some(json!(self.secure))),
            ("security_bits", Some(json!(self.security_bits))),
            ("log2_failure", Some(json!(self.log2_failure))),
            ("lwe", self.lwe.as_ref().map(key)),
            ("glwe", self.glwe.as_ref().map(key)),
            ("server_key_bytes", self.server_key_bytes.map(Value::from)),
            ("batched_ms", self.batched_ms.map(Value::from)),
        ];
        let fields = fields
            .into_iter()
            .filter_map(|(name, value)| Some((name.to_owned(), value?)));
        fields
            .chain(self.details.as_object().cloned().unwrap_or_default())
            .collect()
    }
}

/// One line for each fact of [`Summary::to_json`].
impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, value) in self.fields() {
            let text = plain(&value);
            if !text.is_empty() {
                writeln!(f, "{name:24}{text}")?;
            }
        }
        Ok(())
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "unknown".into(),
        Value::String(text) => text.clone(),
        Value::Number(number) => match number.as_f64().filter(|_| number.is_f64()) {
            Some(small) if small.abs() < 0.1 => format!("{small:.2e}"),
            Some(real) => ((real * 100.0).round() / 100.0).to_string(),
            None => number.to_string(),
        },
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| format!("{name} {}", plain(value)))
            .collect::<Vec<_>>()
            .join(", "),
        Value::Bool(truth) => truth.to_string(),
    }
}

impl Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tfhe => "tfhe",
            Self::Multikey => "multikey",
            Self::Leveled => "leveled",
            Self::Bgv => "bgv",
        })
    }
}
