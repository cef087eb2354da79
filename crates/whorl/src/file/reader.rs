//! Reading a container as a stream, trusting none of its sizes.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use whorl_tfhe::Lwe;
use zeroize::Zeroizing;

use super::KeyId;
use super::{
    CONTAINER_VERSIONS, Checksum, Header, Kind, MAGIC, MAX_CHUNK_BYTES, MAX_HEADER_BYTES, Writer,
    chained, container_version,
};
use crate::error::{Error, ErrorKind, Result, bail};

/// The checked chunks of a file.
struct Chunks<'a> {
    source: Box<dyn Read + Send + 'a>,
    name: String,
    /// The source's size, unless it is a pipe.
    size: Option<u64>,
    consumed: u64,
    checksum: Checksum,
    current: Zeroizing<Vec<u8>>,
}

impl Chunks<'_> {
    fn damaged(&self, reason: impl Display) -> Error {
        Error::new(
            ErrorKind::File,
            format_args!("{} is damaged: {reason}", self.name),
        )
    }

    fn truncated(&self) -> Error {
        self.damaged("it is truncated; copy or make it again")
    }

    /// Whether all of `bytes` could be filled.
    fn fill(&mut self, bytes: &mut [u8]) -> Result<bool> {
        match self.source.read_exact(bytes) {
            Ok(()) => self.consumed += bytes.len() as u64,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(false),
            Err(error) => return Err(Error::io("read", Path::new(&self.name), error)),
        }
        Ok(true)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        if self.fill(&mut bytes)? {
            Ok(bytes)
        } else {
            Err(self.truncated())
        }
    }

    fn advance(&mut self, max_bytes: usize) -> Result<()> {
        let length = u32::from_le_bytes(self.array()?) as usize;
        if length > max_bytes {
            return Err(self.damaged("a chunk has an impossible length; copy or make it again"));
        }
        let mut chunk = std::mem::take(&mut self.current);
        if chunk.capacity() < length {
            chunk = Zeroizing::new(vec![0; length]);
        }
        chunk.resize(length, 0);
        if !self.fill(&mut chunk)? {
            return Err(self.truncated());
        }
        self.checksum = chained(&self.checksum, &chunk);
        if self.array()? != self.checksum {
            return Err(
                self.damaged("its checksum is wrong, so it was altered; copy or make it again")
            );
        }
        self.current = chunk;
        Ok(())
    }
}

/// The mirror of [`super::Writer`]. Every error names the file.
pub(crate) struct Reader<'a> {
    chunks: Chunks<'a>,
    header: Header,
    position: usize,
    closed: bool,
}

impl<'a> Reader<'a> {
    /// Reads the header of a file of any kind.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(|error| Error::io("read", path, error))?;
        let size = file
            .metadata()
            .ok()
            .filter(|metadata| metadata.is_file())
            .map(|metadata| metadata.len());
        Self::from_stream(Box::new(file), path.display().to_string(), size)
    }

    pub fn in_memory(bytes: &'a [u8]) -> Result<Self> {
        Self::named(bytes, "the data".into())
    }

    pub fn named(bytes: &'a [u8], name: String) -> Result<Self> {
        Self::from_stream(Box::new(bytes), name, Some(bytes.len() as u64))
    }

    /// `size` is that of the whole stream, where it is known.
    pub fn from_stream(
        source: Box<dyn Read + Send + 'a>,
        name: String,
        size: Option<u64>,
    ) -> Result<Self> {
        let mut chunks = Chunks {
            source,
            name,
            size,
            consumed: 0,
            checksum: [0; 32],
            current: <_>::default(),
        };
        let mut magic = [0; MAGIC.len()];
        if !chunks.fill(&mut magic)? || magic != MAGIC {
            match size {
                Some(0) => bail!(File, "{} is empty", chunks.name),
                _ if super::starts_as_container(&magic) => {
                    return Err(chunks.damaged("it was cut or sent as text"));
                }
                _ => bail!(File, "{} is not a whorl key or ciphertext", chunks.name),
            }
        }
        let version = u32::from_le_bytes(chunks.array()?);
        if !CONTAINER_VERSIONS.contains(&version) {
            bail!(
                File,
                "{} is damaged, or from a newer whorl (container version {version})",
                chunks.name
            );
        }
        chunks.advance(MAX_HEADER_BYTES)?;
        let header = serde_json::from_slice(&chunks.current)
            .map_err(|error| chunks.damaged(format_args!("its header is malformed: {error}")))?;
        if version != container_version(&header) {
            return Err(chunks.damaged("its header contradicts its version"));
        }
        Ok(Self {
            position: chunks.current.len(),
            chunks,
            header,
            closed: false,
        })
    }

    /// Refuses another kind, or a newer version of this one. It unlocks a secret key that has a passphrase.
    pub fn expect(self, kind: Kind) -> Result<Self> {
        let Header {
            kind: found,
            version,
            ..
        } = &self.header;
        if found != kind.name {
            return Err(self.wrong_kind(kind.name));
        } else if *version > kind.version {
            let (name, known) = (self.name(), kind.version);
            bail!(
                File,
                "{name} is from a newer whorl: its format is version {version}, and this release reads \
                 up to {known}; upgrade whorl"
            );
        } else if *version == 0 || self.header.secret != kind.secret {
            return Err(self.damaged("its header contradicts its kind"));
        } else if self.header.is_locked() {
            return super::passphrase::unlocked(self);
        }
        Ok(self)
    }

    /// The error for a file that is not the `wanted` noun.
    pub fn wrong_kind(&self, wanted: &str) -> Error {
        let (found, wanted) = (with_article(&self.header.kind), with_article(wanted));
        Error::new(
            ErrorKind::File,
            format_args!("{} is {found}, but {wanted} is needed", self.name()),
        )
    }

    /// The error for contents that cannot be right.
    pub fn damaged(&self, reason: impl Display) -> Error {
        self.chunks.damaged(reason)
    }

    /// The path, or "the data".
    pub fn name(&self) -> &str {
        &self.chunks.name
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// How much of the source has been read. Before any of the body is, that is where the body starts.
    pub fn offset(&self) -> u64 {
        self.chunks.consumed
    }

    /// The version of the kind's layout that the file has.
    pub fn version(&self) -> u32 {
        self.header.version
    }

    pub fn key(&self) -> KeyId {
        self.header.key
    }

    /// The parameters as they stand in the file: check them before use.
    pub fn params<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.header.params)
            .map_err(|error| self.damaged(format_args!("its parameters: {error}")))
    }

    /// What [`Header::with`] added. An `Option` may be missing.
    pub fn detail<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        T::deserialize(
            self.header
                .details
                .get(name)
                .unwrap_or(&serde_json::Value::Null),
        )
        .map_err(|error| self.damaged(format_args!("its field {name}: {error}")))
    }

    /// Whether the body is used up.
    pub fn at_end(&mut self) -> Result<bool> {
        if !self.closed && self.position == self.chunks.current.len() {
            self.position = 0;
            self.chunks.advance(MAX_CHUNK_BYTES)?;
            self.closed = self.chunks.current.is_empty();
        }
        Ok(self.closed)
    }

    pub fn fill(&mut self, mut bytes: &mut [u8]) -> Result<()> {
        while !bytes.is_empty() {
            if self.at_end()? {
                return Err(self.damaged("it holds less than its header promises"));
            }
            let ready = &self.chunks.current[self.position..];
            let (now, later) = bytes.split_at_mut(bytes.len().min(ready.len()));
            now.copy_from_slice(&ready[..now.len()]);
            self.position += now.len();
            bytes = later;
        }
        Ok(())
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn bytes(&mut self, count: usize) -> Result<Vec<u8>> {
        self.words(count, u8::from_le_bytes)
    }

    /// What [`super::Writer::blob`] wrote.
    pub fn blob(&mut self) -> Result<Vec<u8>> {
        let count = self.u64()?;
        self.bytes(usize::try_from(count).unwrap_or(usize::MAX))
    }

    pub fn u32s(&mut self, count: usize) -> Result<Vec<u32>> {
        self.words(count, u32::from_le_bytes)
    }

    pub fn u64s(&mut self, count: usize) -> Result<Vec<u64>> {
        self.words(count, u64::from_le_bytes)
    }

    /// What [`super::Writer::lwe`] wrote.
    pub fn lwe(&mut self, dimension: usize) -> Result<Lwe> {
        Ok(Lwe {
            mask: self.u32s(dimension)?,
            body: u32::from_le_bytes(self.array()?),
        })
    }

    /// `count` may be anything: no more is allocated than the file can fill.
    pub fn words<T, const N: usize>(
        &mut self,
        count: usize,
        decode: impl Fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        let buffered = (self.chunks.current.len() - self.position) as u64;
        let room = match self.chunks.size {
            Some(size)
                if count as u64
                    > (size.saturating_sub(self.chunks.consumed) + buffered) / N as u64 =>
            {
                return Err(self.chunks.truncated());
            }
            Some(_) => count,
            None => count.min(MAX_CHUNK_BYTES),
        };
        let mut words = Vec::new();
        if words.try_reserve_exact(room).is_err() {
            bail!(Limit, "{} does not fit in memory", self.name());
        }
        let mut staged = Zeroizing::new(vec![[0; N]; count.min(1024)]);
        while words.len() < count {
            let run = &mut staged[..(count - words.len()).min(1024)];
            self.fill(run.as_flattened_mut())?;
            words.extend(run.iter().map(|&bytes| decode(bytes)));
        }
        Ok(words)
    }

    /// Checks the chunks that are left without keeping them.
    pub fn skip_body(&mut self) -> Result<()> {
        while !self.at_end()? {
            self.position = self.chunks.current.len();
        }
        Ok(())
    }

    /// Writes the rest of the body to another file.
    pub fn copy_body(&mut self, to: &mut Writer<'_>) -> Result<()> {
        while !self.at_end()? {
            to.bytes(&self.chunks.current[self.position..])?;
            self.position = self.chunks.current.len();
        }
        Ok(())
    }

    /// Checks that the file ends here, and gives its size.
    pub fn finish(mut self) -> Result<u64> {
        if !self.at_end()? || self.chunks.fill(&mut [0])? {
            return Err(self.damaged("it holds more than its header promises"));
        }
        Ok(self.chunks.consumed)
    }
}

pub(super) fn with_article(noun: &str) -> String {
    let article = if noun.starts_with(['a', 'e', 'i', 'o', 'u']) {
        "an"
    } else {
        "a"
    };
    format!(
        "{article} {}",
        noun.chars()
            .take(60)
            .flat_map(char::escape_debug)
            .collect::<String>()
    )
}
