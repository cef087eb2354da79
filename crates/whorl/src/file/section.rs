//! Reading one stretch of a file's body, without what comes before it.
//!
//! A *section* is bytes that were written between two calls of [`Writer::end_chunk`](super::Writer::end_chunk). The
//! checksum before it stands just in front of it in the file, so it can be checked alone.

use std::io::Read;
use std::path::Path;

use super::{Checksum, MAX_CHUNK_BYTES, SharedFile, chained};
use crate::error::{Error, Result, bail};

/// A chunk's length and its checksum.
const FRAME_BYTES: usize = size_of::<u32>() + size_of::<Checksum>();

/// What a section of this many bytes takes in the file. The end of a file takes as much as one of none.
pub(crate) fn framed(bytes: usize) -> u64 {
    (bytes + FRAME_BYTES * bytes.div_ceil(MAX_CHUNK_BYTES).max(1)) as u64
}

/// The section of `len` bytes at `offset`, which the caller has checked to lie within the file called `name`.
pub(crate) fn read(file: &SharedFile, name: &str, offset: u64, len: usize) -> Result<Vec<u8>> {
    let mut file = file.clone();
    file.position = offset - size_of::<Checksum>() as u64;
    let mut fill = |bytes: &mut [u8]| {
        let filled = file.read_exact(bytes);
        filled.map_err(|error| Error::io("read", Path::new(name), error))
    };
    let (mut previous, mut section) = (Checksum::default(), vec![0; len]);
    fill(&mut previous)?;
    for chunk in section.chunks_mut(MAX_CHUNK_BYTES) {
        let (mut length, mut checksum) = ([0; 4], Checksum::default());
        fill(&mut length)?;
        fill(chunk)?;
        fill(&mut checksum)?;
        if u32::from_le_bytes(length) as usize != chunk.len()
            || checksum != chained(&previous, chunk)
        {
            bail!(
                File,
                "{name} is damaged: its checksum is wrong, so it was altered; copy or make it again"
            );
        }
        previous = checksum;
    }
    Ok(section)
}
