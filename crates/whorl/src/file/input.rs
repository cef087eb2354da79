//! Files as users name them: of any kind, and perhaps pipes that can be read only once.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::{FileInfo, MAGIC, Reader, starts_as_container};
use crate::error::{Error, Result, bail};

/// An open file whose header has been looked at, and that can still be read from its first byte.
pub struct InputFile {
    name: String,
    /// What was read to find the header. It holds no secret.
    start: io::Cursor<Vec<u8>>,
    rest: Box<dyn Read + Send>,
    /// A second handle, unless it is a pipe.
    regular: Option<File>,
    info: Option<FileInfo>,
}

impl InputFile {
    /// Opens any file. One that starts as whorl's files do must have a whole header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let cannot = |error| Error::io("read", path, error);
        let file = File::open(path).map_err(cannot)?;
        let regular = if file.metadata().map_err(cannot)?.is_file() {
            Some(file.try_clone().map_err(cannot)?)
        } else {
            None
        };
        let input = Self::from_stream(Box::new(file), path.display().to_string())?;
        Ok(Self { regular, ..input })
    }

    pub(crate) fn from_stream(mut source: Box<dyn Read + Send>, name: String) -> Result<Self> {
        let mut start = Vec::new();
        (&mut source)
            .take(MAGIC.len() as u64)
            .read_to_end(&mut start)
            .map_err(|error| Error::io("read", Path::new(&name), error))?;
        let mut info = None;
        if starts_as_container(&start) {
            let magic = io::Cursor::new(start.clone());
            let recorded = Recording {
                source: &mut source,
                copy: &mut start,
            };
            let reader = Reader::from_stream(Box::new(magic.chain(recorded)), name.clone(), None)?;
            info = Some(FileInfo::of(&reader));
        }
        Ok(Self {
            name,
            start: io::Cursor::new(start),
            rest: source,
            regular: None,
            info,
        })
    }

    /// The path, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `None` unless whorl wrote the file.
    pub fn info(&self) -> Option<&FileInfo> {
        self.info.as_ref()
    }

    /// All the bytes. `what`, such as "a circuit", stands in the error if there are too many.
    pub fn read_limited(self, max_bytes: u64, what: &str) -> Result<Vec<u8>> {
        let name = self.name.clone();
        check_size(self.size().unwrap_or(0), &name, max_bytes, what)?;
        read_limited_from(self, name, max_bytes, what)
    }

    /// Checks every checksum, and gives the header and the file's size.
    pub fn verify(self) -> Result<(FileInfo, u64)> {
        let mut reader = self.into_reader()?;
        let info = FileInfo::of(&reader);
        reader.skip_body()?;
        Ok((info, reader.finish()?))
    }

    /// The file itself, at no particular position. A pipe comes back as the error.
    pub fn into_regular_file(mut self) -> Result<File, Box<Self>> {
        self.regular.take().ok_or_else(|| Box::new(self))
    }

    pub(crate) fn into_reader(self) -> Result<Reader<'static>> {
        let name = self.name.clone();
        let size = self.size();
        Reader::from_stream(Box::new(self), name, size)
    }

    fn size(&self) -> Option<u64> {
        Some(self.regular.as_ref()?.metadata().ok()?.len())
    }
}

impl Read for InputFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        match self.start.read(bytes)? {
            0 => self.rest.read(bytes),
            count => Ok(count),
        }
    }
}

/// A source that keeps a copy of all that is read from it.
struct Recording<'a, R> {
    source: R,
    copy: &'a mut Vec<u8>,
}

impl<R: Read> Read for Recording<'_, R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.source.read(bytes)?;
        self.copy.extend_from_slice(&bytes[..count]);
        Ok(count)
    }
}

/// All of a file or pipe. `what`, such as "a parameter file", stands in the error if it is too large.
pub fn read_limited(path: &Path, max_bytes: u64, what: &str) -> Result<Vec<u8>> {
    let file = File::open(path).map_err(|error| Error::io("read", path, error))?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    check_size(size, path.display(), max_bytes, what)?;
    read_limited_from(file, path.display(), max_bytes, what)
}

/// Like [`read_limited`], for a source that errors call `name`.
pub fn read_limited_from(
    source: impl Read,
    name: impl Display,
    max_bytes: u64,
    what: &str,
) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source
        .take(max_bytes.saturating_add(1))
        .read_to_end(&mut bytes)
        .map_err(|error| Error::io("read", Path::new(&name.to_string()), error))?;
    check_size(bytes.len() as u64, name, max_bytes, what)?;
    Ok(bytes)
}

fn check_size(size: u64, name: impl Display, max_bytes: u64, what: &str) -> Result<()> {
    if size <= max_bytes {
        return Ok(());
    }
    let limit = if max_bytes > 0 && max_bytes.is_multiple_of(1 << 20) {
        format!("{} MiB", max_bytes >> 20)
    } else {
        format!("{max_bytes} bytes")
    };
    bail!(Limit, "{name} is larger than {limit}, the limit for {what}")
}
