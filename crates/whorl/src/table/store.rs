//! Tables in files: the format, and the unnamed files that hold results until they are delivered.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use super::codec::Codec;
use super::{Cell, Row, RowStream, Shape, Table};
use crate::ciphertext::Ciphertexts;
use crate::error::{Error, Result, bail};
use crate::file::{FileInfo, Header, Kind, Reader, Replace, Writer};
use crate::key::Owner;
use crate::options::Options;
use crate::port::StoredPort;

const KIND: Kind = Kind::public("table", 1);

impl Shape {
    fn header(&self) -> Header {
        let header = self
            .owner
            .header(KIND)
            .with("rows", &self.rows)
            .with("role", &self.naming);
        header
            .with("shrunk", &self.shrunk)
            .with("ports", &StoredPort::list(&self.columns))
    }

    fn read(file: &Reader<'_>, size: u64) -> Result<Self> {
        let (owner, columns) = (Owner::read(file)?, StoredPort::read(file, "ports")?);
        let (rows, naming, shrunk) = (
            file.detail("rows")?,
            file.detail("role")?,
            file.detail("shrunk")?,
        );
        if columns.is_empty() {
            return Err(file.damaged("it has no columns"));
        } else if rows > size {
            return Err(file.damaged("it is truncated; copy or make it again"));
        }
        Ok(Self {
            owner,
            columns: columns.into(),
            naming,
            rows,
            shrunk,
        })
    }
}

/// One of several independent places in an open file. The file stays the same even if its name is reused.
#[derive(Clone)]
struct SharedFile {
    file: Arc<Mutex<File>>,
    position: u64,
}

impl SharedFile {
    fn new(file: File) -> Self {
        Self {
            file: Arc::new(Mutex::new(file)),
            position: 0,
        }
    }

    fn temporary(directory: &Path) -> Result<Self> {
        tempfile::tempfile_in(directory)
            .map(Self::new)
            .map_err(|error| Error::io("write in", directory, error))
    }

    fn size(&self) -> Option<u64> {
        Some(self.file.lock().ok()?.metadata().ok()?.len())
    }
}

impl Read for SharedFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        // A forked process shares the file's own position, so it must not be relied on.
        #[cfg(unix)]
        let count = std::os::unix::fs::FileExt::read_at(&*file, bytes, self.position)?;
        #[cfg(not(unix))]
        let count = (&*file)
            .seek(SeekFrom::Start(self.position))
            .and_then(|_| (&*file).read(bytes))?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Write for SharedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::End(0))?;
        file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Rows on their way to an unnamed file, which no kill can leave behind.
pub(super) struct Spool {
    shape: Shape,
    file: SharedFile,
    name: String,
    writer: Writer<'static>,
    codec: Codec,
}

impl Spool {
    /// It starts with no rows, whatever `shape` says.
    pub fn new(shape: &Shape, directory: &Path) -> Result<Self> {
        let (shape, file) = (
            Shape {
                rows: 0,
                ..shape.clone()
            },
            SharedFile::temporary(directory)?,
        );
        let name = format!("a temporary file in {}", directory.display());
        let writer = Writer::to_stream(Box::new(file.clone()), name.clone(), &shape.header())?;
        Ok(Self {
            codec: Codec::new(&shape),
            shape,
            file,
            name,
            writer,
        })
    }

    pub fn rows(&self) -> u64 {
        self.shape.rows
    }

    pub fn push(&mut self, row: &[Cell]) -> Result<()> {
        self.shape.rows += 1;
        self.codec.write(&mut self.writer, row)
    }

    pub fn finish(self) -> Result<Table> {
        let Self {
            shape,
            file,
            name,
            writer,
            ..
        } = self;
        writer.finish()?;
        Ok(Table::stored(shape, move || {
            Reader::from_stream(Box::new(file.clone()), name.clone(), file.size())
        }))
    }
}

struct StoredRows {
    /// `None` after the last row or an error.
    reader: Option<Reader<'static>>,
    /// Its rows are those that are left.
    shape: Shape,
    codec: Codec,
}

impl StoredRows {
    fn read(&mut self, mut reader: Reader<'static>) -> Result<Option<Row>> {
        let row = (self.shape.rows > 0)
            .then(|| self.codec.read(&mut reader, &self.shape))
            .transpose()?;
        self.shape.rows = self.shape.rows.saturating_sub(1);
        // The file's end is checked with its last row, after which a join asks for no more.
        match self.shape.rows {
            0 => drop(reader.finish()?),
            _ => self.reader = Some(reader),
        }
        Ok(row)
    }
}

impl Iterator for StoredRows {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        let reader = self.reader.take()?;
        self.read(reader).transpose()
    }
}

impl Table {
    fn stored(
        shape: Shape,
        open: impl Fn() -> Result<Reader<'static>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(shape.clone(), move || -> RowStream {
            match open() {
                Ok(reader) => Box::new(StoredRows {
                    reader: Some(reader),
                    shape: shape.clone(),
                    codec: Codec::new(&shape),
                }),
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        })
    }

    fn from_source(
        size: u64,
        open: impl Fn() -> Result<Reader<'static>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let reader = open()?;
        if reader.header().kind == <Ciphertexts as crate::file::Stored>::KIND.name {
            return Ok(Self::from(&crate::file::read::<Ciphertexts>(reader)?));
        }
        let reader = reader.expect(KIND)?;
        Ok(Self {
            name: reader.name().into(),
            ..Self::stored(Shape::read(&reader, size)?, open)
        })
    }

    /// Opens a table's file. Its rows are read, and checked, only as they are needed. A file of ordinary
    /// [`Ciphertexts`] opens as one row that repeats.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let cannot = |error| Error::io("read", path, error);
        let mut source = File::open(path).map_err(cannot)?;
        let file = if source.metadata().map_err(cannot)?.is_file() {
            SharedFile::new(source)
        } else {
            // A pipe is copied, because rows may be read more than once. What is no table is refused first.
            let (mut copy, mut start) = (SharedFile::temporary(&std::env::temp_dir())?, Vec::new());
            (&mut source)
                .take(8)
                .read_to_end(&mut start)
                .map_err(cannot)?;
            let rest = source.take(if crate::file::starts_as_container(&start) {
                u64::MAX
            } else {
                0
            });
            io::copy(&mut start.chain(rest), &mut copy).map_err(cannot)?;
            copy
        };
        let size = file.size();
        Self::from_source(size.unwrap_or(0), move || {
            Reader::from_stream(Box::new(file.clone()), name.clone(), size)
        })
    }

    /// Like [`Self::load`], but the file is open only while it is read: a checkpoint has thousands.
    pub(super) fn load_closed(path: &Path) -> Result<Self> {
        let path = path.to_owned();
        Self::from_source(u64::MAX, move || Reader::open(&path))
    }

    /// Whether a file's header says that it holds a table.
    pub fn is_kind_of(info: &FileInfo) -> bool {
        info.kind() == KIND.name
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (bytes, size) = (Arc::<[u8]>::from(bytes), bytes.len() as u64);
        let open = move || {
            Reader::from_stream(
                Box::new(io::Cursor::new(bytes.clone())),
                "the data".into(),
                Some(size),
            )
        };
        Self::from_source(size, open)
    }

    /// Writes a file atomically. It replaces any file but a secret key.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path.as_ref(), &Options::new())
    }

    pub(super) fn save_with(&self, path: &Path, options: &Options) -> Result<()> {
        self.write(
            Writer::create(path, &self.shape.header(), Replace::NoSecret)?,
            "rows written",
            options,
        )
    }

    /// The bytes that [`Self::save`] would write. It fails if the table's own file is damaged.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(
            Writer::in_memory(&mut bytes, &self.shape.header())?,
            "",
            &Options::new(),
        )?;
        Ok(bytes)
    }

    /// A hash of all that [`Self::save`] would write. Making it checks every row.
    pub(super) fn digest(&self, options: &Options) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        self.write(
            Writer::to_stream(Box::new(&mut hasher), String::new(), &self.shape.header())?,
            "rows checked",
            options,
        )?;
        Ok(hasher.finalize().to_string())
    }

    /// A copy that no longer depends on this table's files.
    pub(super) fn spooled(&self, directory: &Path, options: &Options) -> Result<Self> {
        let mut spool = Spool::new(&self.shape, directory)?;
        self.each_row("rows written", options, |row| spool.push(&row))?;
        spool.finish()
    }

    fn write(&self, mut writer: Writer<'_>, stage: &'static str, options: &Options) -> Result<()> {
        if self.columns().is_empty() {
            bail!(Value, "a table needs at least one column");
        }
        let mut codec = Codec::new(&self.shape);
        self.each_row(stage, options, |row| codec.write(&mut writer, &row))?;
        writer.finish()
    }

    fn each_row(
        &self,
        stage: &'static str,
        options: &Options,
        mut take: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        (0u64..).zip(self.stream()).try_for_each(|(done, row)| {
            if done.is_multiple_of(16) {
                options.report(stage, done, self.rows())?;
            }
            take(row?)
        })
    }
}
