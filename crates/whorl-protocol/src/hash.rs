//! The name of a stored key.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const DIGITS: usize = 64;

/// The SHA-256 hash of a server key's file, in lower-case hexadecimal. Every language and shell can compute it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct KeyHash(String);

impl KeyHash {
    /// The hash of a whole file.
    pub fn of(bytes: &[u8]) -> Self {
        let mut hasher = KeyHasher::default();
        hasher.update(bytes);
        hasher.finish()
    }
}

impl FromStr for KeyHash {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.len() != DIGITS || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return Err("a key's hash is the 64 hexadecimal digits of its file's SHA-256");
        }
        Ok(Self(text.to_ascii_lowercase()))
    }
}

impl TryFrom<String> for KeyHash {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl Display for KeyHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Hashes a file piece by piece.
#[derive(Default)]
pub struct KeyHasher(Sha256);

impl KeyHasher {
    /// Adds the next piece.
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The hash of all the pieces.
    pub fn finish(self) -> KeyHash {
        let bytes = self.0.finalize();
        KeyHash(bytes.iter().map(|byte| format!("{byte:02x}")).collect())
    }
}

impl Write for KeyHasher {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
