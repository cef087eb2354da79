//! The one parameter set of the leveled gates, as files and `whorl params` show it.

use serde_json::{Value, json};
use whorl_params::security::{Estimator, Problem, Secret};
use whorl_tfhe::leveled::Parameters;

use crate::error::{Result, bail};
use crate::file::{Header, Kind, Reader};
use crate::identity::KeyId;
use crate::params::{KeySummary, Scheme, Summary};

pub(super) const SET: Parameters = Parameters::SEARCH;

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
    vec![summary()]
}

/// The summary of the parameters in a file's header, if they are a search's.
pub(crate) fn summary_of_stored(params: &Value) -> Option<Summary> {
    (*params == stored_form()).then(summary)
}

pub(super) fn summary() -> Summary {
    let key = Problem {
        dimension: SET.dimension(),
        log2_sigma: SET.log2_sigma,
        secret: Secret::Binary,
    };
    let log2_failure = SET.log2_failure(SET.max_depth());
    let security = Estimator::new().assess_leveled(key, log2_failure);
    Summary {
        name: SET.name.into(),
        scheme: Scheme::Leveled,
        about: "patterns and tables, with `whorl match`".into(),
        secure: security.is_secure(),
        security_bits: security.bits(),
        log2_failure,
        lwe: None,
        glwe: Some(KeySummary {
            dimension: key.dimension,
            log2_sigma: key.log2_sigma,
            secret: "binary".into(),
        }),
        server_key_bytes: Some(0),
        batched_ms: None,
        details: json!({
            "shortfalls": security.shortfalls,
            "secrets": security.figures(),
            "glwe_rank": SET.glwe_rank,
            "polynomial_size": SET.polynomial_size,
            "gadget": SET.gadget,
            "max_depth": SET.max_depth(),
            "max_text_bytes": SET.max_depth() / 8,
            "encrypted_bit_bytes": SET.control_bytes(),
            "cmux_sigma": SET.gate_variance(true).sqrt(),
        }),
    }
}
