//! The one parameter set of the leveled gates, as files and `whorl params` show it.

use serde_json::{Value, json};
use whorl_params::security::{Problem, Secret};
use whorl_tfhe::leveled::Parameters;

use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader};
use crate::identity::KeyId;
use crate::params::{KeySummary, Scheme, Summary};

pub(super) const SET: Parameters = Parameters::SEARCH;

/// What the lattice estimator must give for a ring key.
const REQUIRED_BITS: f64 = 132.0;

pub(super) fn stored_form() -> Value {
    json!({
        "name": SET.name,
        "glwe_rank": SET.glwe_rank,
        "polynomial_size": SET.polynomial_size,
        "log2_sigma": SET.log2_sigma,
        "gadget": SET.gadget,
    })
}

pub(super) fn header(kind: Kind, key: KeyId) -> Header {
    Header::new(kind, key, &stored_form())
}

/// The key that a file belongs to, if its parameters are known.
pub(super) fn read_key(file: &Reader<'_>) -> Result<KeyId> {
    check_known(&file.header().params, file).map(|()| file.key())
}

pub(super) fn check_known(params: &Value, file: &Reader<'_>) -> Result<()> {
    if *params != stored_form() {
        bail!(
            File,
            "{} has search parameters that this release does not know; upgrade whorl",
            file.name()
        );
    }
    Ok(())
}

pub(crate) fn summaries() -> Vec<Summary> {
    let (dimension, log2_sigma) = (SET.dimension(), SET.log2_sigma);
    let security_bits = Problem {
        dimension,
        log2_sigma,
        secret: Secret::Binary,
    }
    .bits();
    vec![Summary {
        name: SET.name.into(),
        scheme: Scheme::Leveled,
        about: "patterns and tables, with `whorl match`".into(),
        secure: security_bits.is_some_and(|bits| bits >= REQUIRED_BITS),
        security_bits,
        log2_failure: SET.log2_failure(SET.max_depth()),
        lwe: None,
        glwe: Some(KeySummary {
            dimension,
            log2_sigma,
            secret: "binary".into(),
        }),
        server_key_bytes: Some(0),
        batched_ms: None,
        details: json!({
            "glwe_rank": SET.glwe_rank,
            "polynomial_size": SET.polynomial_size,
            "gadget": SET.gadget,
            "max_depth": SET.max_depth(),
            "max_text_bytes": SET.max_depth() / 8,
            "encrypted_bit_bytes": SET.control_bytes(),
            "cmux_sigma": SET.gate_variance(true).sqrt(),
        }),
    }]
}
