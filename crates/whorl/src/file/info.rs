//! The public facts about a file of any kind.

use std::io::Read;
use std::path::Path;

use super::{Header, Reader, starts_as_container};
use crate::error::Result;
use crate::identity::KeyId;

/// What a key or ciphertext file says about itself. None of it is secret.
#[derive(Clone, Debug)]
pub struct FileInfo {
    header: Header,
}

impl FileInfo {
    /// Reads the header alone, which is quick for a file of any size.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self {
            header: Reader::open(path.as_ref())?.header().clone(),
        })
    }

    /// Like [`Self::read`], for a file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self {
            header: Reader::in_memory(bytes)?.header().clone(),
        })
    }

    /// Like [`Self::read`], but checks every checksum to the end of the file.
    pub fn verify(path: impl AsRef<Path>) -> Result<Self> {
        let mut reader = Reader::open(path.as_ref())?;
        let header = reader.header().clone();
        reader.skip_body()?;
        reader.finish()?;
        Ok(Self { header })
    }

    /// Whether `path` is a regular file that starts as keys and ciphertexts do. A pipe is left unread.
    pub fn recognises(path: impl AsRef<Path>) -> bool {
        let mut start = [0; 6];
        path.as_ref().is_file()
            && std::fs::File::open(path)
                .and_then(|mut file| file.read_exact(&mut start))
                .is_ok()
            && starts_as_container(&start)
    }

    /// Fails now if saving a ciphertext or circuit to `path` is bound to fail after a long computation.
    pub fn check_writable(path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        // Opening and closing a pipe would end its reader's input.
        if path.exists() && !path.is_file() && !path.is_dir() {
            return Ok(());
        }
        super::AtomicFile::create(path, false, super::Replace::NoSecret).map(drop)
    }

    /// What the file holds, such as "server key" or "ciphertext".
    pub fn kind(&self) -> &str {
        &self.header.kind
    }

    /// Whether the file must be kept from others.
    pub fn is_secret(&self) -> bool {
        self.header.secret
    }

    /// The key that the file belongs to; a circuit has none.
    pub fn key_id(&self) -> Option<KeyId> {
        Some(self.header.key).filter(|&key| key != KeyId::NONE)
    }

    /// The whole header: `kind`, `version`, `secret`, `key`, `params` and the kind's own `details`.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.header).expect("a header is plain JSON")
    }
}
