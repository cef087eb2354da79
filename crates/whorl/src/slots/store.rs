//! A table's file; docs/files.md gives its layout. Each ciphertext is a section, which can be read alone.

use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value as Json;
use whorl_bgv::{Ciphertext, Context, Wear};
use whorl_math::random::Seed;
use whorl_sql::Schema;

use super::table::{Chunk, Layout, Table};
use crate::bgv::Params;
use crate::error::{Error, ErrorKind, Result, bail};
use crate::file::{
    FileInfo, Header, InputFile, Kind, Reader, Replace, SharedFile, Writer, section,
};
use crate::identity::KeyIdentity;
use crate::port::StoredPort;
use crate::table::Destination;

const KIND: Kind = Kind::public("slot table", 1);
/// A ciphertext's wear, and whether its mask is a seed.
const HEAD_BYTES: usize = 32;

/// A ciphertext in as few bytes as it takes.
pub(crate) struct Packed {
    pub wear: Wear,
    pub bytes: Vec<u8>,
}

impl Packed {
    pub fn of(context: &Context, ciphertext: &Ciphertext, seed: Option<&Seed>) -> Self {
        Self {
            wear: ciphertext.wear(),
            bytes: ciphertext.pack(context, seed),
        }
    }

    /// `name` is that of the file that it came from.
    pub fn unpack(&self, context: &Context, name: &str) -> Result<Ciphertext> {
        let unpacked = Ciphertext::unpack(context, self.wear, &self.bytes);
        Ok(unpacked.ok_or_else(|| damaged(name))?.0)
    }

    fn head(&self, params: &Params) -> [u64; 4] {
        let [primes, factor, noise] = self.wear.words();
        let is_seeded = self.bytes.len() == self.wear.packed_bytes(&params.0, true);
        [primes, factor, noise, is_seeded.into()]
    }

    /// The wear and the length of the bytes that follow a head.
    fn read_head(head: &[u8], params: &Params) -> Option<(Wear, usize)> {
        let [primes, factor, noise, is_seeded] = *head.as_chunks().0.first_chunk()?;
        let wear = Wear::from_words(&params.0, [primes, factor, noise].map(u64::from_le_bytes))?;
        Some((wear, wear.packed_bytes(&params.0, is_seeded != [0; 8])))
    }

    /// Several in a row, each after its head.
    pub fn join(list: &[Self], params: &Params) -> Vec<u8> {
        let mut bytes = Vec::new();
        for packed in list {
            bytes.extend(packed.head(params).map(u64::to_le_bytes).as_flattened());
            bytes.extend(&packed.bytes);
        }
        bytes
    }

    /// The inverse of [`Self::join`].
    pub fn split(mut bytes: &[u8], params: &Params) -> Option<Vec<Self>> {
        let mut list = Vec::new();
        while !bytes.is_empty() {
            let (wear, len) = Self::read_head(bytes.split_off(..HEAD_BYTES)?, params)?;
            let bytes = bytes.split_off(..len)?.to_vec();
            list.push(Self { wear, bytes });
        }
        Some(list)
    }
}

pub(super) fn damaged(name: &str) -> Error {
    let message = format_args!("{name} is damaged: it holds an impossible ciphertext");
    Error::new(ErrorKind::File, message)
}

struct Source {
    file: SharedFile,
    name: String,
    /// It vouches for the whole file as it was when it was opened.
    last_checksum: Option<[u8; 32]>,
}

/// Where one ciphertext lies.
#[derive(Clone)]
pub(crate) struct Record {
    source: Arc<Source>,
    offset: u64,
    len: usize,
    pub wear: Wear,
}

impl Record {
    pub fn read(&self) -> Result<Packed> {
        let Source {
            file,
            name,
            last_checksum,
        } = &*self.source;
        let bytes = section::read(file, name, self.offset, self.len);
        if file.last_checksum() != *last_checksum {
            bail!(
                Io,
                "{name} was overwritten while it was in use; load it again"
            );
        }
        Ok(Packed {
            wear: self.wear,
            bytes: bytes?,
        })
    }

    /// Tells it from every other ciphertext.
    pub fn identify(&self, hasher: &mut blake3::Hasher) {
        hasher.update(&self.source.last_checksum.unwrap_or_default());
        hasher.update(&self.offset.to_le_bytes());
    }
}

/// A table's file in the making.
pub(super) struct TableWriter<'a> {
    writer: Writer<'a>,
    params: &'a Params,
}

impl TableWriter<'_> {
    /// Its ciphertexts must follow, column after column.
    pub fn start_chunk(&mut self, rows: usize) -> Result<()> {
        self.writer.u64(rows as u64)?;
        self.writer.end_chunk()
    }

    pub fn push(&mut self, packed: &Packed) -> Result<()> {
        self.writer.u64s(&packed.head(self.params))?;
        self.writer.end_chunk()?;
        self.writer.bytes(&packed.bytes)?;
        self.writer.end_chunk()
    }
}

fn header(identity: &KeyIdentity<Params>, layout: &Layout, rows: u64) -> Header {
    let header = identity.header(KIND).with("rows", &rows);
    match layout {
        Layout::Ports(ports, naming) => header
            .with("role", naming)
            .with("ports", &StoredPort::list(ports)),
        Layout::Schema(schema) => header.with("schema", &schema.to_json()),
        Layout::Parameters {
            fingerprint,
            widths,
        } => header.with("query", fingerprint).with("widths", widths),
    }
}

fn read_layout(file: &Reader<'_>) -> Result<Layout> {
    if let Some(schema) = file.detail::<Option<Json>>("schema")? {
        let schema = Schema::from_json(&schema).map_err(|cause| file.damaged(cause))?;
        return Ok(Layout::Schema(schema));
    }
    Ok(match file.detail("query")? {
        Some(fingerprint) => Layout::Parameters {
            fingerprint,
            widths: file.detail("widths")?,
        },
        None => Layout::Ports(StoredPort::read(file, "ports")?, file.detail("role")?),
    })
}

impl Table {
    /// Writes a table where `to` says, by `fill`, and opens it.
    pub(super) fn write(
        identity: &KeyIdentity<Params>,
        (layout, rows): (&Layout, u64),
        to: &Destination,
        fill: impl FnOnce(&mut TableWriter<'_>) -> Result<()>,
    ) -> Result<Self> {
        to.check()?;
        let (header, params) = (header(identity, layout, rows), &identity.params);
        let write = |writer| {
            let mut table = TableWriter { writer, params };
            fill(&mut table)?;
            table.writer.finish()
        };
        if let Some(path) = to.regular_file() {
            write(Writer::create(path, &header, Replace::NoSecret)?)?;
            return Self::load(path);
        }
        let file = SharedFile::temporary(&to.scratch_directory())?;
        write(Writer::to_stream(
            Box::new(file.clone()),
            "a temporary file".into(),
            &header,
        )?)?;
        let table = Self::open(file, "the table".into())?;
        to.path.as_ref().map_or(Ok(()), |path| table.save(path))?;
        Ok(table)
    }

    /// Writes a file atomically. It replaces any file but a key.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.copy_to(Writer::create(
            path.as_ref(),
            &self.header(),
            Replace::NoSecret,
        )?)
    }

    /// Writes the bytes of [`Self::save`] to any sink.
    pub fn write_to(&self, sink: impl Write + Send) -> Result<()> {
        self.copy_to(Writer::to_stream(
            Box::new(sink),
            "the stream".into(),
            &self.header(),
        )?)
    }

    /// The bytes that [`Self::save`] would write.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).map(|()| bytes)
    }

    /// The inverse of [`Self::write_to`]. It copies the whole stream to a temporary file.
    pub fn read_from(source: impl Read) -> Result<Self> {
        Self::open_copy(source, "the table".into())
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read_from(bytes)
    }

    fn header(&self) -> Header {
        header(&self.identity, &self.layout, self.rows())
    }

    fn copy_to(&self, writer: Writer<'_>) -> Result<()> {
        let mut table = TableWriter {
            writer,
            params: self.params(),
        };
        for chunk in self.chunks.iter() {
            table.start_chunk(chunk.rows)?;
            for record in chunk.columns.iter().flatten() {
                table.push(&record.read()?)?;
            }
        }
        table.writer.finish()
    }

    /// Opens a file, which stays in use. Each ciphertext is checked when it is read.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(InputFile::open(path)?)
    }

    /// Checks every ciphertext's checksum now, and not only when it is read.
    pub fn verify(&self) -> Result<()> {
        let mut records = self
            .chunks
            .iter()
            .flat_map(|chunk| chunk.columns.iter().flatten());
        records.try_for_each(|record| record.read().map(drop))
    }

    /// Whether a file with this header is such a table.
    #[doc(hidden)]
    pub fn is_kind_of(info: &FileInfo) -> bool {
        info.kind() == KIND.name
    }

    #[doc(hidden)]
    pub fn from_input(input: InputFile) -> Result<Self> {
        let name = input.name().to_owned();
        match input.into_regular_file() {
            Ok(file) => Self::open(SharedFile::new(file), name),
            Err(pipe) => Self::open_copy(pipe, name),
        }
    }

    fn open_copy(mut source: impl Read, name: String) -> Result<Self> {
        let mut copy = SharedFile::temporary(&std::env::temp_dir())?;
        io::copy(&mut source, &mut copy)
            .map_err(|error| Error::io("read", Path::new(&name), error))?;
        Self::open(copy, name)
    }

    /// Walks from head to head, and notes where each ciphertext lies.
    fn open(file: SharedFile, name: String) -> Result<Self> {
        let size = file.size().unwrap_or(0);
        let reader =
            Reader::from_stream(Box::new(file.clone()), name.clone(), Some(size))?.expect(KIND)?;
        let (identity, layout) = (KeyIdentity::<Params>::read(&reader)?, read_layout(&reader)?);
        let last_checksum = file.last_checksum();
        let source = Arc::new(Source {
            file,
            name: name.clone(),
            last_checksum,
        });

        let end = size.saturating_sub(section::framed(0));
        let mut next = reader.offset();
        let mut pass = |len: usize| {
            let offset = next;
            next += section::framed(len);
            let truncated = || reader.damaged("it is truncated; copy or make it again");
            (next <= end).then_some(offset).ok_or_else(truncated)
        };
        let (parts, mut rows_left) = (layout.parts(), reader.detail::<u64>("rows")?);
        let mut chunks = Vec::new();
        while rows_left > 0 {
            let count = section::read(&source.file, &name, pass(8)?, 8)?;
            let rows = u64::from_le_bytes(count.as_chunks().0[0]);
            if !(1..=rows_left.min(identity.params.slots() as u64)).contains(&rows) {
                return Err(reader.damaged("a chunk has an impossible number of rows"));
            }
            rows_left -= rows;
            let mut record = || {
                let head = section::read(&source.file, &name, pass(HEAD_BYTES)?, HEAD_BYTES)?;
                let (wear, len) =
                    Packed::read_head(&head, &identity.params).ok_or_else(|| damaged(&name))?;
                Ok(Record {
                    source: source.clone(),
                    offset: pass(len)?,
                    len,
                    wear,
                })
            };
            let column = |&count: &usize| (0..count).map(|_| record()).collect();
            let columns = parts.iter().map(column).collect::<Result<_>>()?;
            chunks.push(Chunk {
                rows: rows as usize,
                columns,
            });
        }
        if next != end {
            return Err(reader.damaged("its length is not what its header promises"));
        }
        Ok(Self {
            identity,
            layout,
            chunks: chunks.into(),
            name,
        })
    }
}
