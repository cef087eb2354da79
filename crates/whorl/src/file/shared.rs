//! An open file that several readers share.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Error, Result};

/// One of several independent places in an open file. The file stays the same even if its name is reused.
#[derive(Clone)]
pub(crate) struct SharedFile {
    file: Arc<Mutex<File>>,
    pub position: u64,
}

impl SharedFile {
    pub fn new(file: File) -> Self {
        Self {
            file: Arc::new(Mutex::new(file)),
            position: 0,
        }
    }

    pub fn temporary(directory: &Path) -> Result<Self> {
        tempfile::tempfile_in(directory)
            .map(Self::new)
            .map_err(|error| Error::io("write in", directory, error))
    }

    pub fn size(&self) -> Option<u64> {
        Some(self.file.lock().ok()?.metadata().ok()?.len())
    }

    /// The last checksum, which vouches for all that comes before it.
    pub fn last_checksum(&self) -> Option<[u8; 32]> {
        let mut checksum = [0; 32];
        let mut end = self.clone();
        end.position = self.size()?.checked_sub(checksum.len() as u64)?;
        end.read_exact(&mut checksum).ok()?;
        Some(checksum)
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
