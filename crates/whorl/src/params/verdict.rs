//! The security verdict on a parameter set of any scheme, wherever its numbers come from.

use std::path::Path;

use serde_json::{Map, Value};

use super::{Params, Summary};
#[cfg(feature = "bgv")]
use crate::bgv;
use crate::error::{Result, bail};
use crate::file::FileInfo;

impl FileInfo {
    /// Whether the parameters of the file's key are secure, under any scheme. This is worked out from their
    /// numbers, whatever name the file gives them. `None` for a file that has no key, such as a circuit, or
    /// whose parameters this release cannot read.
    pub fn is_secure(&self) -> Option<bool> {
        self.summary().map(|summary| summary.secure)
    }

    /// The facts about the parameters of the file's key, if [`Self::is_secure`] has an answer.
    pub fn summary(&self) -> Option<Summary> {
        let header: Value = serde_json::from_str(&self.to_json()).ok()?;
        let stored = &header["params"];
        #[cfg(feature = "search")]
        if let Some(summary) = crate::search::summary_of_stored(stored) {
            return Some(summary);
        }
        #[cfg(feature = "bgv")]
        if let Some(definition) = stored.get("definition") {
            let params = bgv::Params::from_json(&definition.to_string());
            return Some(params.ok()?.summary());
        }
        Some(Params::from_json(&stored.to_string()).ok()?.summary())
    }
}

/// The summary of a parameter file, read as one of the scheme that knows most of its fields. So a mistake in it
/// is reported in that scheme's terms.
pub(super) fn summary_of_file(path: &Path) -> Result<Summary> {
    let text = crate::parameter_set::read_file(path)?;
    summary_of_json(&text).map_err(|error| error.at(path.display()))
}

fn summary_of_json(text: &str) -> Result<Summary> {
    let Some(given) = fields(text) else {
        // Either reader says where the JSON breaks.
        return Params::from_json(text).map(|params| params.summary());
    };
    let known = |example: String| {
        let example = fields(&example).unwrap_or_default();
        given
            .keys()
            .filter(|name| example.contains_key(*name))
            .count()
    };
    let for_circuits = known(Params::default().to_json());
    #[cfg(feature = "bgv")]
    if known(bgv::Params::default().to_json()) > for_circuits {
        return bgv::Params::from_json(text).map(|params| params.summary());
    }
    if for_circuits > 0 {
        Params::from_json(text).map(|params| params.summary())
    } else {
        let found = match given.keys().next() {
            Some(name) => format!("{name:?} is no field of a parameter set"),
            None => "it has no fields".into(),
        };
        bail!(
            Params,
            "{found}: a set for circuits has `lwe_dimension`, `polynomial_size` and so on, and a BGV set has \
             some of `m`, `p`, `r` and `modulus_bits`"
        )
    }
}

fn fields(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::params::{Scheme, show};
    use crate::{Circuit, Options};

    fn shown(text: &[u8]) -> Result<Summary> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        show(file.path())
    }

    #[test]
    fn a_mistake_in_a_parameter_file_is_told_in_its_own_scheme() {
        for (text, cause) in [
            ("{}", "it has no fields"),
            (r#"{"modulus_bit": 400}"#, "\"modulus_bit\" is no field"),
            (
                r#"{"m": 256, "modulus_bit": 400}"#,
                "unknown field `modulus_bit`",
            ),
            (r#"{"m": 256, "p": 15}"#, "15 is not a prime"),
            (r#"{"m": "256"}"#, "not BGV parameters"),
            (r#"{"m": 256,}"#, "trailing comma"),
            (
                r#"{"name": "mine", "lwe_dimension": 700}"#,
                "`lwe_log2_sigma` is missing",
            ),
            ("[]", "object"),
        ] {
            let message = shown(text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(cause), "{text}: {message}");
        }
    }

    #[test]
    fn a_parameter_file_may_start_with_a_byte_order_mark() {
        let text = "\u{feff}{\"m\": 256}\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            let summary = shown(bytes).unwrap();
            assert_eq!((summary.scheme, &*summary.name), (Scheme::Bgv, "bgv-toy"));
        }
        let gate = format!("\u{feff}{}", Params::default().to_json());
        assert!(shown(gate.as_bytes()).unwrap().secure);
    }

    #[test]
    fn every_scheme_has_a_verdict_on_its_files() {
        let verdict = |bytes: &[u8]| FileInfo::from_bytes(bytes).unwrap().is_secure();
        let options = Options::new().insecure(true);
        let (secret, _) = bgv::keygen(&bgv::Params::preset("bgv-toy").unwrap(), &options).unwrap();
        assert_eq!(verdict(&secret.to_bytes()), Some(false));
        assert_eq!(
            verdict(&secret.encrypt(&[1]).unwrap().to_bytes()),
            Some(false)
        );
        assert_eq!(
            verdict(&crate::search::SearchKey::generate().unwrap().to_bytes()),
            Some(true)
        );
        let circuit = Circuit::from_bytes(b"INPUT(a)\nOUTPUT(y)\ny = NOT(a)\n").unwrap();
        assert_eq!(verdict(&circuit.to_bytes()), None);
    }

    #[test]
    fn other_numbers_cannot_borrow_the_name_of_a_preset() {
        let toy = Params::preset("toy").unwrap().to_json();
        for name in ["gate", "lut5", "multikey2"] {
            let params = Params::from_json(&toy.replace("\"toy\"", &format!("{name:?}"))).unwrap();
            assert_eq!(
                (params.name(), &*params.summary().name),
                ("custom", "custom")
            );
            let (secret, _) = crate::keygen(&params, &Options::new().insecure(true)).unwrap();
            let summary = FileInfo::from_bytes(&secret.to_bytes())
                .unwrap()
                .summary()
                .unwrap();
            assert_eq!((summary.secure, &*summary.name), (false, "custom"));
        }
    }
}
