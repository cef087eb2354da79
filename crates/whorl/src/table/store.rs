//! Tables in files: the format, and the unnamed files that hold results until they are delivered.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use super::codec::{RowReader, RowWriter};
use super::job::same_columns;
use super::{Cell, Destination, Row, RowStream, Shape, Table};
use crate::ciphertext::{Ciphertexts, Naming};
use crate::error::{Error, Result, bail};
use crate::file::{self, FileInfo, Header, InputFile, Kind, Reader, Replace, SharedFile, Writer};
use crate::key::{Owner, ServerKey};
use crate::options::Options;
use crate::port::{Port, StoredPort};

const KIND: Kind = Kind::public("table", 2);
/// A row can be megabytes, so even this many can take a noticeable time.
const ROWS_BETWEEN_REPORTS: u64 = 16;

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
        let owner = Owner::read(file)?;
        let columns = StoredPort::read(file, "ports")?;
        let rows = file.detail("rows")?;
        if columns.is_empty() {
            return Err(file.damaged("it has no columns"));
        } else if rows > size {
            return Err(file.damaged("it is truncated; copy or make it again"));
        }
        Ok(Self {
            owner,
            columns: columns.into(),
            naming: file.detail("role")?,
            rows,
            shrunk: file.detail("shrunk")?,
        })
    }
}

/// Rows on their way to an unnamed file, which no kill can leave behind.
pub(super) struct Spool {
    shape: Shape,
    file: SharedFile,
    name: String,
    writer: RowWriter<'static>,
}

impl Spool {
    /// It starts with no rows, whatever `shape` says.
    pub fn new(shape: &Shape, directory: &Path) -> Result<Self> {
        let shape = shape.with_rows(0);
        let file = SharedFile::temporary(directory)?;
        let name = format!("a temporary file in {}", directory.display());
        let writer = Writer::to_stream(Box::new(file.clone()), name.clone(), &shape.header())?;
        Ok(Self {
            writer: RowWriter::new(writer, &shape),
            shape,
            file,
            name,
        })
    }

    pub fn rows(&self) -> u64 {
        self.shape.rows
    }

    pub fn push(&mut self, row: &[Cell]) -> Result<()> {
        self.shape.rows += 1;
        self.writer.push(row.to_vec())
    }

    pub fn finish(self) -> Result<Table> {
        let Self {
            shape,
            file,
            name,
            writer,
        } = self;
        writer.finish()?;
        Ok(Table::stored(shape, move || {
            Reader::from_stream(Box::new(file.clone()), name.clone(), file.size())
        }))
    }
}

impl Table {
    fn stored(
        shape: Shape,
        open: impl Fn() -> Result<Reader<'static>> + Send + Sync + 'static,
    ) -> Self {
        Self::new(shape.clone(), move || -> RowStream {
            match open() {
                Ok(reader) => Box::new(RowReader::new(reader, &shape)),
                Err(error) => Box::new(std::iter::once(Err(error))),
            }
        })
    }

    fn from_source(
        size: u64,
        open: impl Fn() -> Result<Reader<'static>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let reader = open()?;
        if reader.header().kind == <Ciphertexts as file::Stored>::KIND.name {
            return Ok(Self::from(&file::read::<Ciphertexts>(reader)?));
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
        Self::from_input(InputFile::open(path)?)
    }

    /// Like [`Self::load`], for a file that was opened to see what it is.
    #[doc(hidden)]
    pub fn from_input(input: InputFile) -> Result<Self> {
        let name = input.name().to_owned();
        match input.into_regular_file() {
            Ok(file) => Self::in_file(SharedFile::new(file), name),
            Err(pipe) => Self::copied(pipe, name),
        }
    }

    /// The inverse of [`Self::write_to`]. The rows go to a temporary file, since they may be read more than
    /// once. It stops at the table's end, so files may follow one another.
    pub fn read_from(source: impl Read) -> Result<Self> {
        Self::copied(source, "the data".into())
    }

    fn copied(source: impl Read, name: String) -> Result<Self> {
        let directory = std::env::temp_dir();
        let mut copy = SharedFile::temporary(&directory)?;
        file::relay(source, |bytes| {
            copy.write_all(bytes)
                .map_err(|error| Error::io("write in", &directory, error))
        })?;
        Self::in_file(copy, name)
    }

    fn in_file(file: SharedFile, name: String) -> Result<Self> {
        let size = file.size();
        let checksum = file.last_checksum();
        Self::from_source(size.unwrap_or(0), move || {
            // A copy over the file changes it in place. During a read, the chain of checksums shows that.
            if file.last_checksum() != checksum {
                bail!(
                    File,
                    "{name} was overwritten after it was opened; load it again"
                );
            }
            Reader::from_stream(Box::new(file.clone()), name.clone(), size)
        })
    }

    /// Gathers rows that have the same names, types and key, such as the outputs of successive runs. They
    /// are stored as they come, and delivered as a run's are. There must be at least one.
    ///
    /// Loose wires stay loose. One wire may be in many rows, and packing would hide that from a later run.
    pub fn from_rows(
        rows: impl IntoIterator<Item = Result<Ciphertexts>>,
        server: &ServerKey,
        to: &Destination,
        options: &Options,
    ) -> Result<Self> {
        to.check()?;
        let mut rows = rows.into_iter();
        let Some(first) = rows.next().transpose()? else {
            bail!(Value, "at least one row is needed");
        };
        let shape = Shape {
            owner: server.owner().clone(),
            columns: super::columns::detached(first.ports()).into(),
            naming: Naming::Outputs,
            rows: 0,
            shrunk: false,
        };
        let mut spool = Spool::new(&shape, &to.scratch_directory())?;
        for row in std::iter::once(Ok(first)).chain(rows) {
            let row = row?;
            let name = format!("the row at index {}", spool.rows());
            row.identity()
                .check(&name, &shape.owner, "the server key")?;
            if !same_columns(row.ports(), &shape.columns) {
                let (own, wanted) = (Port::list(row.ports()), Port::list(&*shape.columns));
                bail!(Value, "{name} holds {own}, but the first holds {wanted}");
            }
            spool.push(&Cell::row_of(&row))?;
        }
        spool.finish()?.delivered(server, to, options)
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
        let size = bytes.len() as u64;
        let bytes = Arc::<[u8]>::from(bytes);
        let open = move || {
            Reader::from_stream(
                Box::new(io::Cursor::new(bytes.clone())),
                "the data".into(),
                Some(size),
            )
        };
        Self::from_source(size, open)
    }

    /// Writes a file atomically. It replaces any file but a key.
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

    /// Writes the bytes of [`Self::to_bytes`] to any sink, a few rows at a time.
    pub fn write_to(&self, sink: impl Write + Send) -> Result<()> {
        let writer = Writer::to_stream(Box::new(sink), "the data".into(), &self.shape.header())?;
        self.write(writer, "", &Options::new())
    }

    /// Reads every row, and fails if any part of its files is damaged.
    pub fn verify(&self) -> Result<()> {
        self.each_row("", &Options::new(), |_| Ok(()))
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

    fn write(&self, writer: Writer<'_>, stage: &'static str, options: &Options) -> Result<()> {
        if self.columns().is_empty() {
            bail!(Value, "a table needs at least one column");
        }
        let mut writer = RowWriter::new(writer, &self.shape);
        self.each_row(stage, options, |row| writer.push(row))?;
        writer.finish()
    }

    pub(super) fn each_row(
        &self,
        stage: &'static str,
        options: &Options,
        mut take: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        for (done, row) in (0u64..).zip(self.stream()) {
            if done.is_multiple_of(ROWS_BETWEEN_REPORTS) {
                options.report(stage, done, self.rows())?;
            }
            take(row?)?;
        }
        Ok(())
    }
}
