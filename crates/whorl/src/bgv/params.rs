//! Parameter sets: presets, files and summaries.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;
use whorl_bgv::presets;
use whorl_bgv::{Literal, Recryption};
use whorl_params::security::{Estimator, Security};

use crate::error::bail;
use crate::file::AtomicFile;
use crate::parameter_set::{KeySummary, Scheme, Summary, read_file};
use crate::{Error, ErrorKind, Result};

const CUSTOM: &str = "custom";

/// The numbers that define a parameter set. A parameter file holds them as a JSON object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Definition {
    /// The ring is Z\[X\]/Φ_m.
    pub m: u64,
    /// Values are integers modulo p^r, for a prime p that does not divide m.
    pub p: u64,
    /// See `p`.
    pub r: u32,
    /// The size of the ciphertext modulus. More allows deeper work, and is slower and less secure.
    pub modulus_bits: u32,
    /// How many of its 48-bit primes are kept for key switching. More make keys smaller, and leave less depth.
    pub switching_primes: usize,
    /// Whether the server key can recrypt.
    pub recryption: bool,
    /// The number of nonzero coefficients of the key that recryption decrypts under.
    pub sparse_weight: usize,
    /// Recryption decrypts at the modulus u·p^e + v.
    pub u: u64,
    /// See `u`.
    pub v: i64,
}

impl Default for Definition {
    /// That of the preset `bgv`.
    fn default() -> Self {
        Self::of(presets::ALL[0].literal)
    }
}

impl Definition {
    fn of(
        Literal {
            m,
            p,
            r,
            modulus_bits,
            switching_primes,
            recryption,
        }: Literal,
    ) -> Self {
        let Recryption { weight, u, v, .. } = recryption.unwrap_or(Recryption::USUAL);
        Self {
            m,
            p,
            r,
            modulus_bits,
            switching_primes,
            recryption: recryption.is_some(),
            sparse_weight: weight,
            u,
            v,
        }
    }

    fn literal(self) -> Literal {
        let Self {
            m,
            p,
            r,
            modulus_bits,
            switching_primes,
            recryption,
            sparse_weight,
            u,
            v,
        } = self;
        let recryption = recryption.then_some(Recryption {
            weight: sparse_weight,
            u,
            v,
            ..Recryption::USUAL
        });
        Literal {
            m,
            p,
            r,
            modulus_bits,
            switching_primes,
            recryption,
        }
    }
}

/// A checked BGV parameter set.
#[derive(Clone)]
pub struct Params(pub(crate) Arc<whorl_bgv::Params>);

impl Params {
    /// Checks a definition.
    pub fn new(definition: Definition) -> Result<Self> {
        whorl_bgv::Params::new(definition.literal())
            .map(|params| Self(Arc::new(params)))
            .map_err(super::refusal)
    }

    /// A named set, such as `bgv`, `bgv-bits` or `bgv-bytes`.
    pub fn preset(name: &str) -> Result<Self> {
        let Some(preset) = presets::get(name) else {
            let names: Vec<_> = presets::ALL.iter().map(|preset| preset.name).collect();
            bail!(
                Params,
                "{name:?} is not a BGV preset; the presets are {}",
                names.join(", ")
            );
        };
        Self::new(Definition::of(preset.literal))
    }

    /// A preset or, failing that, a JSON file with the fields of a [`Definition`].
    pub fn find(name_or_path: impl AsRef<Path>) -> Result<Self> {
        let path = name_or_path.as_ref();
        let name = path.to_string_lossy();
        if presets::get(&name).is_some() || !path.exists() {
            return Self::preset(&name);
        }
        Self::load(path)
    }

    /// Reads a parameter file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_json(&read_file(path)?).map_err(|error| error.at(path.display()))
    }

    /// Writes a parameter file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        AtomicFile::write_whole(path.as_ref(), self.to_json().as_bytes())
    }

    /// Reads the text of a parameter file: a JSON object with any of the fields of a [`Definition`].
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let refusal = |error| Error::new(ErrorKind::Params, error).at("not BGV parameters");
        // An array would be read as the fields in order.
        serde_json::from_str::<serde_json::Map<_, _>>(text).map_err(refusal)?;
        Self::new(serde_json::from_str(text).map_err(refusal)?)
    }

    /// The text of a parameter file.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(&self.definition()).expect("a definition is plain data") + "\n"
    }

    /// The first preset on this ring that can recrypt, or else a set for bits like that of the paper's first ring.
    pub fn for_ring(m: u64) -> Result<Self> {
        let mut recrypting = presets::ALL
            .iter()
            .filter(|preset| preset.literal.recryption.is_some());
        match recrypting.find(|preset| preset.literal.m == m) {
            Some(preset) => Self::preset(preset.name),
            None => Self::new(Definition {
                m,
                ..Self::preset("bgv-21845")?.definition()
            }),
        }
    }

    /// The preset's name, or `custom`.
    pub fn name(&self) -> &'static str {
        presets::of(self.0.literal()).map_or(CUSTOM, |preset| preset.name)
    }

    /// The numbers that define it.
    pub fn definition(&self) -> Definition {
        Definition::of(*self.0.literal())
    }

    /// How many values a ciphertext holds.
    pub fn slots(&self) -> usize {
        self.0.slots()
    }

    /// Values are integers below this, and arithmetic wraps at it.
    pub fn modulus(&self) -> u64 {
        self.0.plaintext_modulus()
    }

    /// Integers of either sign as the values that stand for them: −k becomes the modulus less k.
    /// It refuses one whose size reaches the modulus.
    pub fn residues(&self, values: &[i64]) -> Result<Vec<u64>> {
        let modulus = self.modulus();
        let largest = modulus - 1;
        let mut residues = Vec::with_capacity(values.len());
        for (index, &value) in values.iter().enumerate() {
            if value.unsigned_abs() > largest {
                bail!(
                    Value,
                    "the value {value} at index {index} is outside -{largest}..={largest}"
                );
            }
            residues.push(value.rem_euclid(modulus as i64) as u64);
        }
        Ok(residues)
    }

    /// The integer nearest to zero that a decrypted value stands for. Half an even modulus is negative, as in
    /// two's complement.
    pub fn signed(&self, value: u64) -> i64 {
        let modulus = self.modulus();
        let value = value % modulus;
        if 2 * value < modulus {
            value as i64
        } else {
            value as i64 - modulus as i64
        }
    }

    /// The size of the ciphertext modulus, rounded up, with the primes kept for key switching.
    pub fn modulus_bits(&self) -> u32 {
        self.0.modulus_bits()
    }

    /// How many coordinates a slot has when it is used as an element of a Galois ring.
    pub fn slot_degree(&self) -> usize {
        self.0.slot_degree()
    }

    /// The slots as an array: the length of each dimension, the last varying fastest.
    pub fn shape(&self) -> Vec<usize> {
        self.0
            .dimensions()
            .iter()
            .map(|dimension| dimension.len)
            .collect()
    }

    /// Whether keys can be made for it without the `insecure` option.
    pub fn is_secure(&self) -> bool {
        self.0.security(&Estimator::new()).is_secure()
    }

    /// Its security, failure rate and sizes.
    pub fn summary(&self) -> Summary {
        self.summary_by(&Estimator::new())
    }

    fn summary_by(&self, estimator: &Estimator) -> Summary {
        let set = &self.0;
        let definition = self.definition();
        let sizes = set.sizes();
        let security = set.security(estimator);
        let key = set.problems().key;
        let sparse = security
            .attacks_on(Security::SPARSE_KEY)
            .and_then(|attacks| attacks.bits());
        let recryption = set.exponents().map(|exponents| {
            json!({
                "e": exponents.e,
                "e_prime": exponents.e_prime,
                "q": exponents.q,
                "sparse_weight": definition.sparse_weight,
                "sparse_modulus_bits": set.sparse_modulus_bits().ceil() as u32,
                "sparse_key_bits": sparse,
                "reserve_bits": set.recryption_reserve(),
                "memory_bytes": sizes.recryption_memory,
            })
        });
        Summary {
            name: self.name().into(),
            scheme: Scheme::Bgv,
            about: presets::of(set.literal())
                .map_or("", |preset| preset.about)
                .into(),
            secure: security.is_secure(),
            security_bits: security.bits(),
            log2_failure: set.log2_failure(),
            lwe: None,
            glwe: Some(KeySummary {
                dimension: key.dimension,
                log2_sigma: key.log2_sigma,
                secret: "ternary".into(),
            }),
            server_key_bytes: Some(sizes.server_key_file),
            batched_ms: None,
            details: json!({
                "shortfalls": security.shortfalls,
                "secrets": security.figures(),
                "m": definition.m,
                "plaintext_modulus": self.modulus(),
                "slots": self.slots(),
                "slot_degree": self.slot_degree(),
                "shape": self.shape(),
                "modulus_bits": self.modulus_bits(),
                "fresh_capacity_bits": set.fresh_capacity(),
                "ciphertext_bytes": sizes.ciphertext_file,
                "prepared_key_bytes": sizes.server_key_memory,
                "recryption": recryption.unwrap_or(false.into()),
            }),
        }
    }
}

impl Default for Params {
    /// The preset `bgv`: 16,384 integers modulo 65,537, without recryption.
    fn default() -> Self {
        Self::new(Definition::default()).expect("presets are valid")
    }
}

impl PartialEq for Params {
    fn eq(&self, other: &Self) -> bool {
        self.0.literal() == other.0.literal()
    }
}

impl Eq for Params {}

impl fmt::Debug for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Params({}, {:?})", self.name(), self.definition())
    }
}

/// Every BGV preset, for `whorl params list`.
pub(crate) fn summaries() -> Vec<Summary> {
    let estimator = Estimator::new();
    let presets = presets::ALL
        .iter()
        .filter_map(|preset| Params::preset(preset.name).ok());
    presets
        .map(|params| params.summary_by(&estimator))
        .collect()
}
