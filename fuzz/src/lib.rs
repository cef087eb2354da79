//! What the fuzz targets share: options that bound their work, and files with valid checksums.

use std::fs::DirEntry;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use whorl::Options;

/// The fuzzer sees this much of a file, as `scripts/fuzz` tells it. The rest comes from the sample.
pub const MUTATED_BYTES: usize = 4096;
const MAGIC_AND_VERSION: usize = 12;
const LENGTH: usize = 4;
const CHECKSUM: usize = 32;

/// A file's parameters choose its cost, so long work is cancelled and not reported.
pub fn options() -> Options {
    let deadline = Instant::now() + Duration::from_millis(300);
    let in_time = move |_| {
        if Instant::now() < deadline {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    Options::new()
        .threads(1)
        .insecure(true)
        .memory_limit(64 << 20)
        .on_progress(in_time)
}

/// A file of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// Sample files by name.
pub struct Samples(Vec<(String, Vec<u8>)>);

impl Samples {
    /// Those that the first release wrote for one scheme.
    pub fn load(scheme: &str) -> Self {
        Self::in_folder(&in_repository("crates/whorl/samples/v1").join(scheme))
    }

    /// Those of release 0.2.
    pub fn load_newer(scheme: &str) -> Self {
        Self::in_folder(&in_repository("crates/whorl/samples/0.2").join(scheme))
    }

    pub fn in_folder(folder: &Path) -> Self {
        let files = folder.read_dir().unwrap().map(Result::unwrap);
        let named = |file: DirEntry| {
            (
                file.file_name().into_string().unwrap(),
                std::fs::read(file.path()).unwrap(),
            )
        };
        Self(files.map(named).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(name, bytes)| (&**name, &**bytes))
    }

    /// Gives `work` the name of the sample that was mutated, and every sample with that one replaced.
    pub fn try_forged<T>(
        &self,
        mutated: &[u8],
        work: impl FnOnce(&str, &dyn Fn(&str) -> Vec<u8>) -> T,
    ) {
        if let Some((name, file)) = self.forge(mutated) {
            work(name, &|wanted| {
                if wanted == name {
                    file.clone()
                } else {
                    self.get(wanted).into()
                }
            });
        }
    }

    pub fn get(&self, name: &str) -> &[u8] {
        &self.0.iter().find(|(known, _)| known == name).unwrap().1
    }

    /// Mends a mutated sample. Its header's old checksum tells which one it was.
    pub fn forge(&self, mutated: &[u8]) -> Option<(&str, Vec<u8>)> {
        // The container's own checks see the bytes as they are.
        drop(whorl::FileInfo::from_bytes(mutated));
        let (_, checksum, _) = split(mutated)?;
        let is_it =
            |(_, sample): &(&str, &[u8])| split(sample).is_some_and(|(_, own, _)| own == checksum);
        let mut containers = self.iter().filter(|(name, _)| !name.ends_with(".json"));
        let (name, sample) = containers.find(is_it)?;
        Some((name, Self::mend(sample, mutated)?))
    }

    /// The sample with its first bytes replaced by `mutated`, and with valid lengths and checksums.
    pub fn mend(sample: &[u8], mutated: &[u8]) -> Option<Vec<u8>> {
        let (header, _, start) = split(mutated)?;
        let rest = [start, sample.get(MUTATED_BYTES..).unwrap_or_default()].concat();

        // Some readers seek by chunks, so each keeps its length, and the last takes what was added or removed.
        let mut chunks = vec![header];
        let mut rest = &rest[..rest.len().saturating_sub(CHECKSUM + LENGTH + CHECKSUM)];
        for length in chunk_lengths(sample)
            .into_iter()
            .skip(1)
            .rev()
            .skip(2)
            .rev()
        {
            chunks.push(rest.get(..length)?);
            rest = rest.get(length + CHECKSUM + LENGTH..)?;
        }
        chunks.extend([rest].into_iter().filter(|last| !last.is_empty()));
        chunks.push(&[]);

        let (mut file, mut previous) = (mutated[..MAGIC_AND_VERSION].to_vec(), [0; CHECKSUM]);
        for chunk in chunks {
            previous = *blake3::keyed_hash(&previous, chunk).as_bytes();
            file.extend([&(chunk.len() as u32).to_le_bytes(), chunk, &previous].concat());
        }
        Some(file)
    }
}

/// Of a whole file: the header's, the body's, and the closing zero.
fn chunk_lengths(file: &[u8]) -> Vec<usize> {
    let (mut lengths, mut rest) = (Vec::new(), &file[MAGIC_AND_VERSION..]);
    while let Some((length, after)) = rest.split_first_chunk() {
        let length = u32::from_le_bytes(*length) as usize;
        lengths.push(length);
        rest = &after[length + CHECKSUM..];
    }
    lengths
}

/// The header, its checksum, and all from the body's first byte on.
fn split(file: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let text = file.get(MAGIC_AND_VERSION + LENGTH..)?;
    let mut values = serde_json::Deserializer::from_slice(text).into_iter::<serde_json::Value>();
    values.next()?.ok()?;
    let (header, rest) = text.split_at(values.byte_offset());
    Some((
        header,
        rest.get(..CHECKSUM)?,
        rest.get(CHECKSUM + LENGTH..)?,
    ))
}
