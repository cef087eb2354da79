//! A server key on its way to a server.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use whorl::frontend::{KeyOutline, error, report};
use whorl::{Ciphertexts, Error, ErrorKind, Options, Result, ServerKey};
use whorl_protocol::{KeyHash, KeyHasher};

/// A server key with its hash. Hashing takes tens of milliseconds, so keep one for many calls.
#[derive(Clone, Debug)]
pub struct Upload {
    hash: KeyHash,
    outline: KeyOutline,
    source: Source,
}

#[derive(Clone, Debug)]
enum Source {
    Key(Box<ServerKey>),
    File(PathBuf),
}

impl Upload {
    /// For a key in memory.
    pub fn new(key: &ServerKey) -> Result<Self> {
        let bytes = key.to_bytes();
        Ok(Self {
            hash: KeyHash::of(&bytes),
            outline: KeyOutline::from_start(&bytes, "the server key")?,
            source: Source::Key(key.clone().into()),
        })
    }

    /// For a key's file, which is never held in memory. A file of any other kind is refused here, so it is never sent.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // A pipe can be read only once.
        if path.exists() && !path.is_file() {
            return Self::new(&ServerKey::load(path)?);
        }
        let outline = KeyOutline::read(path)?;
        let mut hasher = KeyHasher::default();
        File::open(path)
            .and_then(|mut file| io::copy(&mut file, &mut hasher))
            .map_err(|cause| cannot_read(path, cause))?;
        Ok(Self {
            hash: hasher.finish(),
            outline,
            source: Source::File(path.into()),
        })
    }

    /// The key's name on every server.
    pub fn hash(&self) -> &KeyHash {
        &self.hash
    }

    /// Refuses inputs that are under another key. A run does this before it sends anything.
    #[doc(hidden)]
    pub fn check(&self, inputs: &[Ciphertexts]) -> Result<()> {
        self.outline.check_owner(inputs)
    }

    pub(crate) fn body<'a>(&self, options: &'a Options) -> Result<Body<'a>> {
        let (source, size): (Box<dyn Read>, u64) = match &self.source {
            Source::Key(key) => {
                let bytes = key.to_bytes();
                let size = bytes.len() as u64;
                (Box::new(Cursor::new(bytes)), size)
            }
            Source::File(path) => {
                // Another file may have taken its place since it was hashed.
                KeyOutline::read(path)?;
                let file = File::open(path).map_err(|cause| cannot_read(path, cause))?;
                let metadata = file.metadata().map_err(|cause| cannot_read(path, cause))?;
                (Box::new(file), metadata.len())
            }
        };
        Ok(Body {
            source,
            size,
            sent: 0,
            options,
            stop: Ok(()),
        })
    }
}

fn cannot_read(path: &Path, cause: io::Error) -> Error {
    error(
        ErrorKind::Io,
        format_args!("cannot read {}: {cause}", path.display()),
    )
}

/// A key's bytes, which report their progress as they are read.
pub(crate) struct Body<'a> {
    source: Box<dyn Read>,
    size: u64,
    sent: u64,
    options: &'a Options,
    stop: Result<()>,
}

impl Body<'_> {
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Fails if the hook has stopped the upload.
    pub fn finish(self) -> Result<()> {
        self.stop
    }
}

impl Read for Body<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(bytes)?;
        if count > 0 && self.stop.is_ok() {
            self.sent += count as u64;
            self.stop = report(self.options, "bytes of the key", self.sent, self.size);
        }
        self.stop.clone().map(|()| count).map_err(io::Error::other)
    }
}
