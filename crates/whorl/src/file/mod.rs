//! The container that every key and ciphertext is stored in; docs/files.md gives its layout.
//!
//! A JSON header says what the file is. The body is a stream of bytes, cut into chunks whose checksums
//! form a chain, so a reader never sees an unchecked byte and never holds more than it asks for.

mod atomic;
mod guard;
mod header;
mod info;
mod input;
mod key_id;
mod passphrase;
mod reader;
#[cfg(feature = "slots")]
pub(crate) mod section;
mod seed;
#[cfg(feature = "serde")]
pub(crate) mod serialized;
mod shared;
mod stream;
#[cfg(test)]
pub(crate) mod testing;
mod writer;

use std::path::Path;

pub(crate) use atomic::AtomicFile;
pub use atomic::StagedFiles;
pub use guard::OutputGuard;
pub(crate) use guard::Replace;
pub(crate) use header::{Header, Kind};
pub use info::FileInfo;
pub use input::{InputFile, read_limited, read_limited_from};
pub use key_id::KeyId;
pub use passphrase::{OldFile, Passphrase, PassphraseSource, relock, with_passphrases};
pub(crate) use reader::Reader;
pub use seed::read_seed;
#[cfg(feature = "serde")]
pub(crate) use serialized::serde_as_file;
pub(crate) use shared::SharedFile;
#[allow(unused_imports)]
pub(crate) use stream::{read_from, relay, write_to};
pub(crate) use writer::Writer;

use crate::error::Result;

/// The high bit and the line ending expose transfers in text mode.
const MAGIC: [u8; 8] = *b"\x89whorl\r\n";
/// The second is for files under a passphrase, which release 0.1 must not take for damaged ones.
const CONTAINER_VERSIONS: [u32; 2] = [1, 2];
const MAX_HEADER_BYTES: usize = 16 << 20;
const MAX_CHUNK_BYTES: usize = 1 << 20;

type Checksum = [u8; 32];

fn container_version(header: &Header) -> u32 {
    CONTAINER_VERSIONS[usize::from(header.is_locked())]
}

/// True also if the magic number's line ending was altered.
pub(crate) fn starts_as_container(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC[..6])
}

/// The checksum of a chunk, which also vouches for its place after all earlier ones.
fn chained(previous: &Checksum, chunk: &[u8]) -> Checksum {
    *blake3::keyed_hash(previous, chunk).as_bytes()
}

/// A value that is written and read whole. `stored!` gives it the public methods.
pub(crate) trait Stored: Sized {
    const KIND: Kind;

    fn header(&self) -> Header;

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()>;

    /// Anyone can forge a checksum, so this must check all that later code relies on.
    fn read_body(body: &mut Reader<'_>) -> Result<Self>;
}

pub(crate) fn save<T: Stored>(value: &T, path: &Path, replace: Replace) -> Result<()> {
    if T::KIND.secret {
        let clear = zeroize::Zeroizing::new(to_bytes(value));
        return passphrase::save_secret(&clear, T::KIND.name, path, replace);
    }
    let mut writer = Writer::create(path, &value.header(), replace)?;
    value.write_body(&mut writer)?;
    writer.finish()
}

pub(crate) fn to_bytes<T: Stored>(value: &T) -> Vec<u8> {
    let mut bytes = Vec::new();
    let written = Writer::in_memory(&mut bytes, &value.header()).and_then(|mut writer| {
        value.write_body(&mut writer)?;
        writer.finish()
    });
    written.expect("writing to memory cannot fail");
    bytes
}

/// Reads all of `reader` as a `T`.
pub(crate) fn read<T: Stored>(reader: Reader<'_>) -> Result<T> {
    let mut reader = reader.expect(T::KIND)?;
    let value = T::read_body(&mut reader)?;
    reader.finish()?;
    Ok(value)
}

/// Gives a `Stored` type its methods for files, bytes and streams. `stored!(secret Type)` adds `replace`, and passphrases.
macro_rules! stored {
    (secret $type:ty) => {
        $crate::file::stored!(@with $type,
            "Writes a file that only its owner can read, atomically. An existing file is never overwritten.");
        impl $type {
            /// Like [`Self::save`], but overwrites. What the old file could decrypt is lost for good.
            pub fn replace(&self, path: impl AsRef<std::path::Path>) -> $crate::Result<()> {
                $crate::file::save(self, path.as_ref(), $crate::file::Replace::Anything)
            }

            /// Like [`Self::save`], under a passphrase. The key never reaches the disk in the clear.
            pub fn save_locked(&self, path: impl AsRef<std::path::Path>, passphrase: &$crate::Passphrase) -> $crate::Result<()> {
                $crate::file::with_passphrases(std::rc::Rc::new(passphrase.clone()), || self.save(path))
            }

            /// Like [`Self::replace`], under a passphrase.
            pub fn replace_locked(&self, path: impl AsRef<std::path::Path>, passphrase: &$crate::Passphrase) -> $crate::Result<()> {
                $crate::file::with_passphrases(std::rc::Rc::new(passphrase.clone()), || self.replace(path))
            }

            /// Like [`Self::load`], for a file that may be under a passphrase.
            pub fn load_locked(path: impl AsRef<std::path::Path>, passphrase: &$crate::Passphrase) -> $crate::Result<Self> {
                $crate::file::with_passphrases(std::rc::Rc::new(passphrase.clone()), || Self::load(path))
            }
        }
    };
    (@with $type:ty, $save_doc:literal) => {
        #[cfg(feature = "serde")]
        $crate::file::serde_as_file!($type);

        impl $type {
            #[doc = $save_doc]
            pub fn save(&self, path: impl AsRef<std::path::Path>) -> $crate::Result<()> {
                $crate::file::save(self, path.as_ref(), $crate::file::Replace::NoSecret)
            }

            /// Reads and checks a file that [`Self::save`] wrote, in this release or an earlier one.
            pub fn load(path: impl AsRef<std::path::Path>) -> $crate::Result<Self> {
                $crate::file::read($crate::file::Reader::open(path.as_ref())?)
            }

            /// The bytes that [`Self::save`] would write.
            pub fn to_bytes(&self) -> Vec<u8> {
                $crate::file::to_bytes(self)
            }

            /// The inverse of [`Self::to_bytes`], with the checks of [`Self::load`].
            pub fn from_bytes(bytes: &[u8]) -> $crate::Result<Self> {
                $crate::file::read($crate::file::Reader::in_memory(bytes)?)
            }

            /// Writes the bytes of [`Self::to_bytes`] to any sink.
            pub fn write_to(&self, sink: impl std::io::Write) -> $crate::Result<()> {
                $crate::file::write_to(self, sink)
            }

            /// The inverse of [`Self::write_to`], with the checks of [`Self::load`]. It stops at the file's end, so
            /// files may follow one another. Bound a stranger's stream with [`take`](std::io::Read::take).
            pub fn read_from(source: impl std::io::Read) -> $crate::Result<Self> {
                $crate::file::read_from(source)
            }

            #[doc(hidden)]
            pub fn from_input(input: $crate::file::InputFile) -> $crate::Result<Self> {
                $crate::file::read(input.into_reader()?)
            }
        }
    };
    ($type:ty) => {
        $crate::file::stored!(@with $type, "Writes a file atomically. It replaces no secret key, and no key of another kind.");
    };
}
pub(crate) use stored;

#[cfg(test)]
mod tests;
