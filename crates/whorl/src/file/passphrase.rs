//! Secret keys under a passphrase: Argon2id makes a key of it, and ChaCha20-Poly1305 encrypts the whole clear file.

use std::cell::RefCell;
use std::fmt;
use std::io::{Cursor, Write};
use std::path::Path;
use std::rc::Rc;

use argon2::{Algorithm, Argon2, Version};
use chacha20poly1305::aead::{Aead, KeyInit};
use chacha20poly1305::{ChaCha20Poly1305, Nonce};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::header::LOCK_FIELD;
use super::{AtomicFile, Reader, Replace, Writer, read_limited};
use crate::error::{Error, ErrorKind, Result, bail};

/// The memory and passes of RFC 9106's second recommendation.
const MEMORY_KIB: u32 = 64 << 10;
const PASSES: u32 = 3;
/// A file names its own cost, so that a later release can raise it. These bound what a damaged one can ask for.
const MAX_MEMORY_KIB: u32 = 1 << 20;
const MAX_PASSES: u32 = 16;
const SCHEME: &str = "argon2id, chacha20-poly1305";
const MAX_PASSPHRASE_FILE_BYTES: u64 = 4096;

thread_local! {
    /// Set only for the length of [`with_passphrases`].
    static SOURCE: RefCell<Option<Rc<dyn PassphraseSource>>> = const { RefCell::new(None) };
}

/// What a secret key's file is locked with. It is wiped when dropped, and never printed.
#[derive(Clone, PartialEq, Eq)]
pub struct Passphrase(Zeroizing<Vec<u8>>);

/// The header's field that says how a file was locked.
#[derive(Serialize, Deserialize)]
struct Lock {
    scheme: String,
    memory_kib: u32,
    passes: u32,
    /// Random hexadecimal digits, which are hashed as they stand.
    salt: String,
}

impl Passphrase {
    /// The bytes count exactly as given, and there must be some.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let bytes = Zeroizing::new(bytes.into());
        if bytes.is_empty() {
            bail!(Value, "a passphrase cannot be empty");
        }
        Ok(Self(bytes))
    }

    /// The one line of a text file, without its line ending.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = Zeroizing::new(read_limited(
            path,
            MAX_PASSPHRASE_FILE_BYTES,
            "a passphrase",
        )?);
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let text = Zeroizing::new(text.into_owned());
        let line = text.trim_end_matches(['\r', '\n']);
        if is_malformed || line.contains(['\r', '\n']) {
            bail!(
                Value,
                "{} must hold the passphrase as one line of UTF-8 text",
                path.display()
            );
        }
        Self::new(line).map_err(|error| error.at(path.display()))
    }

    /// The locked form of a secret key's file, as its `to_bytes` gives it.
    pub fn lock(&self, file: &[u8]) -> Result<Vec<u8>> {
        let header = Reader::in_memory(file)?.header().clone();
        if !header.secret || header.is_locked() {
            bail!(
                File,
                "only a secret key that is not locked yet can be locked"
            );
        }
        let mut salt = [0; 16];
        getrandom::fill(&mut salt).map_err(|error| {
            Error::new(ErrorKind::Io, error).at("the system gave no randomness")
        })?;
        let lock = Lock {
            scheme: SCHEME.into(),
            memory_kib: MEMORY_KIB,
            passes: PASSES,
            salt: format!("{:032x}", u128::from_be_bytes(salt)),
        };
        // Each salt gives a key that is used once, so the nonce may be zero.
        let sealed = (self.cipher(&lock)?.encrypt(&Nonce::default(), file))
            .map_err(|error| Error::new(ErrorKind::Limit, error))?;

        let mut locked = Vec::new();
        let mut writer = Writer::in_memory(&mut locked, &header.with(LOCK_FIELD, &lock))?;
        writer.blob(&sealed)?;
        writer.finish()?;
        Ok(locked)
    }

    /// The inverse of [`Self::lock`]: bytes for a secret key's `from_bytes`.
    pub fn unlock(&self, file: &[u8]) -> Result<Zeroizing<Vec<u8>>> {
        let reader = Reader::in_memory(file)?;
        if !reader.header().is_locked() {
            bail!(File, "the data is not locked with a passphrase");
        }
        self.open(reader)
    }

    fn open(&self, mut reader: Reader<'_>) -> Result<Zeroizing<Vec<u8>>> {
        let name = reader.name().to_owned();
        let lock: Lock = reader.detail(LOCK_FIELD)?;
        if lock.scheme != SCHEME || lock.memory_kib > MAX_MEMORY_KIB || lock.passes > MAX_PASSES {
            bail!(
                File,
                "{name} is locked in a way that this release does not know; upgrade whorl"
            );
        }
        let mut header = reader.header().clone();
        let sealed = reader.blob()?;
        let cipher = self.cipher(&lock).map_err(|error| reader.damaged(error))?;
        reader.finish()?;
        let Ok(file) = cipher
            .decrypt(&Nonce::default(), &sealed[..])
            .map(Zeroizing::new)
        else {
            bail!(KeyMismatch, "wrong passphrase for {name}");
        };

        header.details.shift_remove(LOCK_FIELD);
        let inner = Reader::named(&file, name)?;
        if *inner.header() != header {
            return Err(inner.damaged("its header is not that of the key inside"));
        }
        drop(inner);
        Ok(file)
    }

    fn cipher(&self, lock: &Lock) -> Result<ChaCha20Poly1305> {
        let refused = |error| Error::new(ErrorKind::Value, error).at("the passphrase's hash");
        let mut key = Zeroizing::new([0; 32]);
        let cost = argon2::Params::new(lock.memory_kib, lock.passes, 1, Some(key.len()))
            .map_err(refused)?;
        Argon2::new(Algorithm::Argon2id, Version::V0x13, cost)
            .hash_password_into(&self.0, lock.salt.as_bytes(), &mut *key)
            .map_err(refused)?;
        Ok(ChaCha20Poly1305::new_from_slice(&*key).expect("the cipher takes 32 bytes"))
    }
}

impl fmt::Debug for Passphrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Passphrase(..)")
    }
}

/// What is in the place where a secret key is about to be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OldFile {
    /// No secret key.
    Nothing,
    /// A secret key without a passphrase.
    Clear,
    /// A secret key with one.
    Locked,
}

/// Where a front end gets passphrases from. An error is a message for the user.
pub trait PassphraseSource {
    /// The passphrase of the locked file `name`.
    fn to_unlock(&self, name: &str) -> Result<Passphrase, String>;

    /// The passphrase, if any, for a secret key that is to be saved as `name`.
    fn to_lock(&self, name: &str, old: OldFile) -> Result<Option<Passphrase>, String>;
}

impl PassphraseSource for Passphrase {
    fn to_unlock(&self, _: &str) -> Result<Passphrase, String> {
        Ok(self.clone())
    }

    fn to_lock(&self, _: &str, _: OldFile) -> Result<Option<Passphrase>, String> {
        Ok(Some(self.clone()))
    }
}

/// Runs `work`, and asks `source` about every secret key that it loads or saves on this thread.
pub fn with_passphrases<T>(source: Rc<dyn PassphraseSource>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Rc<dyn PassphraseSource>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            SOURCE.set(self.0.take());
        }
    }

    let _restore = Restore(SOURCE.replace(Some(source)));
    work()
}

/// Saves the secret key of any kind at `path` under another passphrase or none: as `out`, or else in place.
pub fn relock(
    path: &Path,
    out: Option<&Path>,
    new: impl FnOnce() -> Result<Option<Passphrase>, String>,
) -> Result<()> {
    let mut reader = Reader::open(path)?;
    if !reader.header().secret {
        return Err(reader.wrong_kind("secret key"));
    }
    if reader.header().is_locked() {
        reader = unlocked(reader)?;
    }
    let header = reader.header().clone();
    let mut clear = Zeroizing::new(Vec::new());
    let mut writer = Writer::in_memory(&mut clear, &header)?;
    reader.copy_body(&mut writer)?;
    reader.finish()?;
    writer.finish()?;

    let (out, replace) = match out {
        Some(out) => (out, Replace::NoSecret),
        None => (path, Replace::Anything),
    };
    let file = AtomicFile::create(out, Some(&header.kind), true, replace)?;
    write_secret(file, &clear, new().map_err(refusal)?.as_ref())
}

/// Saves a secret key's bytes, locked if the caller has a passphrase for them.
pub(super) fn save_secret(clear: &[u8], kind: &str, path: &Path, replace: Replace) -> Result<()> {
    let file = AtomicFile::create(path, Some(kind), true, replace)?;
    let header = path
        .is_file()
        .then(|| super::guard::header_of(path))
        .flatten();
    let old = match header {
        Some(header) if header.is_locked() => OldFile::Locked,
        Some(header) if header.secret => OldFile::Clear,
        _ => OldFile::Nothing,
    };
    let name = path.display().to_string();
    let passphrase = match SOURCE.with_borrow(Clone::clone) {
        Some(source) => source.to_lock(&name, old).map_err(refusal)?,
        None if old == OldFile::Locked => bail!(
            Io,
            "will not put a key without a passphrase in place of {name}, which has one; give a passphrase"
        ),
        None => None,
    };
    write_secret(file, clear, passphrase.as_ref())
}

fn write_secret(mut file: AtomicFile, clear: &[u8], passphrase: Option<&Passphrase>) -> Result<()> {
    let locked = passphrase
        .map(|passphrase| passphrase.lock(clear))
        .transpose()?;
    file.write_all(locked.as_deref().unwrap_or(clear))
        .map_err(|error| Error::io("write", file.path(), error))?;
    file.commit()
}

/// A reader of the clear file inside a locked one.
pub(super) fn unlocked(reader: Reader<'_>) -> Result<Reader<'static>> {
    let name = reader.name().to_owned();
    let Some(source) = SOURCE.with_borrow(Clone::clone) else {
        bail!(File, "{name} is locked; give its passphrase");
    };
    let clear = source.to_unlock(&name).map_err(refusal)?.open(reader)?;
    let size = clear.len() as u64;
    Reader::from_stream(Box::new(Cursor::new(clear)), name, Some(size))
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Value, message)
}
