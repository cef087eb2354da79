//! Files on a caller's own `Read` or `Write`, which may carry other data before and after.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::path::Path;

use zeroize::Zeroizing;

use super::{Checksum, MAGIC, MAX_CHUNK_BYTES, MAX_HEADER_BYTES, Reader, Stored, chained};
use crate::error::{Error, Result};

const NAME: &str = "the data";

/// Hands `put` the bytes of one file, piece by piece, and reads nothing beyond its end.
///
/// It stops early, without an error, at the first sign of damage. A [`Reader`] of the copy then says what is wrong.
pub(crate) fn relay(mut source: impl Read, mut put: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut next = |count: usize| -> Result<Option<Zeroizing<Vec<u8>>>> {
        // The spare byte keeps `read_to_end` from moving a secret to a larger buffer.
        let mut piece = Zeroizing::new(Vec::with_capacity(count + 1));
        (&mut source)
            .take(count as u64)
            .read_to_end(&mut piece)
            .map_err(|error| Error::io("read", Path::new(NAME), error))?;
        put(&piece)?;
        Ok((piece.len() == count).then_some(piece))
    };
    if !next(MAGIC.len() + size_of::<u32>())?.is_some_and(|start| start.starts_with(&MAGIC)) {
        return Ok(());
    }
    let mut checksum = Checksum::default();
    let mut max_length = MAX_HEADER_BYTES;
    while let Some(length) = next(size_of::<u32>())? {
        let length = u32::from_le_bytes([length[0], length[1], length[2], length[3]]) as usize;
        if length > max_length {
            break;
        }
        let Some(chunk) = next(length + checksum.len())? else {
            break;
        };
        checksum = chained(&checksum, &chunk[..length]);
        if length == 0 || chunk[length..] != checksum {
            break;
        }
        max_length = MAX_CHUNK_BYTES;
    }
    Ok(())
}

/// Bytes in pieces, each of which is wiped and freed once it has been read.
#[derive(Default)]
struct Pieces {
    pieces: VecDeque<Zeroizing<Vec<u8>>>,
    position: usize,
}

impl Read for Pieces {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while let Some(piece) = self.pieces.front() {
            if self.position < piece.len() {
                let count = (&piece[self.position..]).read(bytes)?;
                self.position += count;
                return Ok(count);
            }
            self.pieces.pop_front();
            self.position = 0;
        }
        Ok(0)
    }
}

impl Reader<'static> {
    /// Takes one whole file from `source` into memory.
    pub fn buffered(source: impl Read) -> Result<Self> {
        let mut copy = Pieces::default();
        let mut size = 0;
        relay(source, |piece| {
            size += piece.len() as u64;
            copy.pieces.push_back(Zeroizing::new(piece.to_vec()));
            Ok(())
        })?;
        Self::from_stream(Box::new(copy), NAME.into(), Some(size))
    }
}

pub(crate) fn read_from<T: Stored>(source: impl Read) -> Result<T> {
    super::read(Reader::buffered(source)?)
}

pub(crate) fn write_to<T: Stored>(value: &T, mut sink: impl Write) -> Result<()> {
    let bytes = Zeroizing::new(super::to_bytes(value));
    sink.write_all(&bytes)
        .and_then(|()| sink.flush())
        .map_err(|error| Error::io("write", Path::new(NAME), error))
}
