//! The public facts about a file of any kind.

use std::io::Read;
use std::path::Path;

use super::KeyId;
use super::{Header, InputFile, OutputGuard, Reader, starts_as_container};
use crate::error::Result;

/// What a key or ciphertext file says about itself. None of it is secret.
#[derive(Clone, Debug)]
pub struct FileInfo {
    header: Header,
}

impl FileInfo {
    pub(crate) fn of(reader: &Reader<'_>) -> Self {
        Self {
            header: reader.header().clone(),
        }
    }

    pub(crate) fn header(&self) -> &Header {
        &self.header
    }

    /// Reads the header alone, which is quick for a file of any size.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::of(&Reader::open(path.as_ref())?))
    }

    /// Like [`Self::read`], for a file's bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Ok(Self::of(&Reader::in_memory(bytes)?))
    }

    /// Like [`Self::read`], but checks every checksum to the end of the file.
    pub fn verify(path: impl AsRef<Path>) -> Result<Self> {
        let (info, _size) = InputFile::open(path)?.verify()?;
        Ok(info)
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
        OutputGuard::new().check(path)
    }

    /// What the file holds, such as "server key" or "ciphertext".
    pub fn kind(&self) -> &str {
        &self.header.kind
    }

    /// Whether the file must be kept from others.
    pub fn is_secret(&self) -> bool {
        self.header.secret
    }

    /// Whether it is a secret key under a passphrase.
    pub fn is_locked(&self) -> bool {
        self.header.is_locked()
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
