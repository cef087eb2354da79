//! What the fuzz targets share: options that bound their work, and files with valid checksums.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use whorl::Options;

/// The fuzzer sees this much of a file, as `scripts/fuzz` tells it. The rest comes from the sample.
const MUTATED_BYTES: usize = 4096;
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

/// The stored samples of one scheme, each with a body of one chunk.
pub struct Samples(Vec<(String, Vec<u8>)>);

impl Samples {
    pub fn load(scheme: &str) -> Self {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../crates/whorl/samples/v1")
            .join(scheme);
        let files = folder.read_dir().unwrap().map(Result::unwrap);
        Self(
            files
                .map(|file| {
                    (
                        file.file_name().into_string().unwrap(),
                        std::fs::read(file.path()).unwrap(),
                    )
                })
                .collect(),
        )
    }

    pub fn get(&self, name: &str) -> &[u8] {
        &self.0.iter().find(|(known, _)| known == name).unwrap().1
    }

    /// Mends the lengths and checksums of a mutated sample. Its header's old checksum tells which one it was.
    pub fn forge(&self, mutated: &[u8]) -> Option<(&str, Vec<u8>)> {
        // The container's own checks see the bytes as they are.
        drop(whorl::FileInfo::from_bytes(mutated));
        let (header, checksum, start) = split(mutated)?;
        let (name, sample) = self
            .0
            .iter()
            .find(|(_, sample)| split(sample).unwrap().1 == checksum)?;
        let rest = [start, sample.get(MUTATED_BYTES..).unwrap_or_default()].concat();
        let body = &rest[..rest.len().saturating_sub(CHECKSUM + LENGTH + CHECKSUM)];

        let (mut file, mut previous) = (mutated[..MAGIC_AND_VERSION].to_vec(), [0; CHECKSUM]);
        for chunk in [header, body]
            .into_iter()
            .filter(|chunk| !chunk.is_empty())
            .chain([&[][..]])
        {
            previous = *blake3::keyed_hash(&previous, chunk).as_bytes();
            file.extend([&(chunk.len() as u32).to_le_bytes(), chunk, &previous].concat());
        }
        Some((name, file))
    }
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
