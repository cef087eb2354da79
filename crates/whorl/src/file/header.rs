//! What a file says about itself.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::KeyId;

/// The detail that marks a file whose body is under a passphrase.
pub(super) const LOCK_FIELD: &str = "locked";

/// A kind of file. Each feature declares its own as constants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Kind {
    /// A noun that reads well after "a", such as "server key". It is stored, so it never changes.
    pub name: &'static str,
    /// The newest layout, which is written by default. All earlier ones are read too. The first is 1.
    pub version: u32,
    pub secret: bool,
}

impl Kind {
    pub const fn public(name: &'static str, version: u32) -> Self {
        Self {
            name,
            version,
            secret: false,
        }
    }

    pub const fn secret(name: &'static str, version: u32) -> Self {
        Self {
            name,
            version,
            secret: true,
        }
    }
}

/// All of it is public, also in a secret key's file: `inspect` prints it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Header {
    pub kind: String,
    pub version: u32,
    pub secret: bool,
    #[serde(with = "hexadecimal")]
    pub key: KeyId,
    /// The whole parameter set, with its "name".
    pub params: Value,
    pub details: Map<String, Value>,
}

impl Header {
    pub fn new(kind: Kind, key: KeyId, params: &impl Serialize) -> Self {
        let Kind {
            name,
            version,
            secret,
        } = kind;
        Self {
            kind: name.into(),
            version,
            secret,
            key,
            params: json(params),
            details: Map::new(),
        }
    }

    /// For a value that an older layout of its kind can hold, so that older releases read it too.
    pub fn at_version(self, version: u32) -> Self {
        Self { version, ..self }
    }

    pub fn is_locked(&self) -> bool {
        self.details.contains_key(LOCK_FIELD)
    }

    /// Adds a small public fact, such as a count of rows.
    pub fn with(mut self, name: &str, detail: &impl Serialize) -> Self {
        self.details.insert(name.into(), json(detail));
        self
    }
}

fn json(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("headers hold plain data with string keys")
}

mod hexadecimal {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::KeyId;

    pub fn serialize<S: Serializer>(id: &KeyId, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(id)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<KeyId, D::Error> {
        KeyId::parse(&String::deserialize(deserializer)?)
            .ok_or_else(|| Error::custom("bad key identity"))
    }
}
