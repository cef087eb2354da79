//! The one parameter set of the leveled gates, as files and `whorl params` show it.

use serde_json::{Value, json};
use whorl_params::security::{Estimator, Problem, Secret};
use whorl_tfhe::leveled::Parameters;

use crate::error::{Result, bail};
use crate::file::Reader;
use crate::identity::{KeyId, KeyIdentity, KeyParams};
use crate::parameter_set::{KeySummary, Scheme, Summary};

pub(super) const SET: Parameters = Parameters::SEARCH;

/// The parameters of a search. There is one set, the preset `search`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Params;

impl Params {
    /// The preset's name.
    pub fn name(&self) -> &'static str {
        SET.name
    }

    /// Whether the set meets the security policy.
    pub fn is_secure(&self) -> bool {
        summary().secure
    }

    /// Its security, failure rate and sizes.
    pub fn summary(&self) -> Summary {
        summary()
    }
}

impl KeyParams for Params {
    fn stored(&self) -> Value {
        stored_form()
    }

    fn read(file: &Reader<'_>) -> Result<Self> {
        check_known(&file.header().params, file)?;
        Ok(Self)
    }

    fn same_as(&self, _: &Self) -> bool {
        true
    }
}

/// The identity of the search key of that name.
pub(super) fn identity(id: KeyId) -> KeyIdentity<Params> {
    KeyIdentity::new(id, Params)
}

/// Gives `key_id` and `params` to types with a field `identity`.
macro_rules! with_identity {
    ($type:ty) => {
        $crate::identity::identified!($crate::search::Params => $type);

        impl $type {
            pub(super) fn identity(&self) -> &KeyIdentity<$crate::search::Params> {
                &self.identity
            }
        }
    };
}
pub(super) use with_identity;

pub(super) fn stored_form() -> Value {
    json!({
        "name": SET.name,
        "glwe_rank": SET.glwe_rank,
        "polynomial_size": SET.polynomial_size,
        "log2_sigma": SET.log2_sigma,
        "gadget": SET.gadget,
    })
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

fn summary() -> Summary {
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
