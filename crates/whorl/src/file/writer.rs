//! Writing a container as a stream.

use std::io::Write;
use std::path::Path;

use whorl_tfhe::Lwe;
use zeroize::Zeroizing;

use super::{AtomicFile, Checksum, Header, MAGIC, MAX_CHUNK_BYTES, MAX_HEADER_BYTES};
use super::{Replace, chained, container_version};
use crate::error::{Error, Result, bail};

/// A length and a checksum.
const EMPTY_CHUNK_BYTES: usize = size_of::<u32>() + size_of::<Checksum>();

enum Sink<'a> {
    File(AtomicFile),
    Memory(&'a mut Vec<u8>),
    Stream(Box<dyn Write + Send + 'a>, String),
}

impl Sink<'_> {
    fn put(&mut self, parts: &[&[u8]]) -> Result<()> {
        match self {
            Self::File(file) => {
                write_parts(file, parts).map_err(|error| Error::io("write", file.path(), error))
            }
            Self::Stream(stream, name) => write_parts(stream, parts)
                .map_err(|error| Error::io("write", Path::new(name), error)),
            Self::Memory(bytes) => {
                // With room for the closing chunk, so that growing leaves no copy of a secret behind.
                let length: usize = parts.iter().map(|part| part.len()).sum();
                if length > EMPTY_CHUNK_BYTES {
                    bytes.reserve(length + EMPTY_CHUNK_BYTES);
                }
                for part in parts {
                    bytes.extend_from_slice(part);
                }
                Ok(())
            }
        }
    }
}

fn write_parts(sink: &mut impl Write, parts: &[&[u8]]) -> std::io::Result<()> {
    for part in parts {
        sink.write_all(part)?;
    }
    sink.flush()
}

/// Numbers are little-endian, and slices carry no length. Without [`Self::finish`], no file appears.
pub(crate) struct Writer<'a> {
    sink: Sink<'a>,
    chunk: Zeroizing<Vec<u8>>,
    checksum: Checksum,
}

impl<'a> Writer<'a> {
    pub fn create(path: &Path, header: &Header, replace: Replace) -> Result<Self> {
        Self::start(
            Sink::File(AtomicFile::create(
                path,
                Some(&header.kind),
                header.secret,
                replace,
            )?),
            header,
        )
    }

    pub fn in_memory(bytes: &'a mut Vec<u8>, header: &Header) -> Result<Self> {
        Self::start(Sink::Memory(bytes), header)
    }

    /// `name` stands in errors.
    pub fn to_stream(
        stream: Box<dyn Write + Send + 'a>,
        name: String,
        header: &Header,
    ) -> Result<Self> {
        Self::start(Sink::Stream(stream, name), header)
    }

    fn start(mut sink: Sink<'a>, header: &Header) -> Result<Self> {
        let text = serde_json::to_vec(header).expect("a header is plain JSON");
        if text.len() > MAX_HEADER_BYTES && !matches!(sink, Sink::Memory(_)) {
            bail!(
                Limit,
                "the names in this {} take more than {} MiB",
                header.kind,
                MAX_HEADER_BYTES >> 20
            );
        }
        sink.put(&[&MAGIC, &container_version(header).to_le_bytes()])?;
        // A secret's buffer must never be reallocated.
        let chunk = Zeroizing::new(Vec::with_capacity(if header.secret {
            MAX_CHUNK_BYTES
        } else {
            0
        }));
        let mut writer = Self {
            sink,
            chunk,
            checksum: [0; 32],
        };
        writer.checksum = put_chunk(&mut writer.sink, &writer.checksum, &text)?;
        Ok(writer)
    }

    pub fn bytes(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min(MAX_CHUNK_BYTES - self.chunk.len()));
            self.chunk.extend_from_slice(now);
            bytes = later;
            if self.chunk.len() == MAX_CHUNK_BYTES {
                self.end_chunk()?;
            }
        }
        Ok(())
    }

    pub fn u64(&mut self, number: u64) -> Result<()> {
        self.bytes(&number.to_le_bytes())
    }

    /// A length and that many bytes, for [`super::Reader::blob`].
    pub fn blob(&mut self, bytes: &[u8]) -> Result<()> {
        self.u64(bytes.len() as u64)?;
        self.bytes(bytes)
    }

    pub fn u32s(&mut self, words: &[u32]) -> Result<()> {
        self.words(words, u32::to_le_bytes)
    }

    pub fn u64s(&mut self, words: &[u64]) -> Result<()> {
        self.words(words, u64::to_le_bytes)
    }

    /// A sample's mask, then its body.
    pub fn lwe(&mut self, sample: &Lwe) -> Result<()> {
        self.u32s(&sample.mask)?;
        self.u32s(&[sample.body])
    }

    /// Words of any size: `words(values, u128::to_le_bytes)`.
    pub fn words<T: Copy, const N: usize>(
        &mut self,
        words: &[T],
        encode: impl Fn(T) -> [u8; N],
    ) -> Result<()> {
        let mut staged = Zeroizing::new(Vec::with_capacity(words.len().min(1024) * N));
        for run in words.chunks(1024) {
            staged.clear();
            staged.extend(run.iter().flat_map(|&word| encode(word)));
            self.bytes(&staged)?;
        }
        Ok(())
    }

    /// Hands all that was written so far to the file, where a reader of a pipe can see it.
    pub fn end_chunk(&mut self) -> Result<()> {
        if !self.chunk.is_empty() {
            self.checksum = put_chunk(&mut self.sink, &self.checksum, &self.chunk)?;
            self.chunk.clear();
        }
        Ok(())
    }

    /// Closes the stream and gives the file its name.
    pub fn finish(mut self) -> Result<()> {
        self.end_chunk()?;
        put_chunk(&mut self.sink, &self.checksum, &[])?;
        match self.sink {
            Sink::File(file) => file.commit(),
            Sink::Memory(_) | Sink::Stream(..) => Ok(()),
        }
    }
}

fn put_chunk(sink: &mut Sink<'_>, previous: &Checksum, chunk: &[u8]) -> Result<Checksum> {
    let checksum = chained(previous, chunk);
    sink.put(&[&(chunk.len() as u32).to_le_bytes(), chunk, &checksum])?;
    Ok(checksum)
}
