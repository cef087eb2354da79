use std::fs;

use serde_json::json;

use super::testing::{forge, join, split};
use super::*;
use crate::{ErrorKind, KeyId};

#[derive(Debug, PartialEq)]
struct Words<const SECRET: bool>(Vec<u64>);

impl<const SECRET: bool> Stored for Words<SECRET> {
    const KIND: Kind = if SECRET {
        Kind::secret("password", 1)
    } else {
        Kind::public("index", 1)
    };

    fn header(&self) -> Header {
        Header::new(
            Self::KIND,
            KeyId::derive("test", &[]),
            &json!({"name": "toy"}),
        )
        .with("count", &self.0.len())
    }

    fn write_body(&self, body: &mut Writer<'_>) -> Result<()> {
        body.u64s(&self.0)
    }

    fn read_body(body: &mut Reader<'_>) -> Result<Self> {
        body.u64s(body.detail("count")?).map(Self)
    }
}

fn words<const SECRET: bool>(count: u64) -> Words<SECRET> {
    Words(
        (0..count)
            .map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15))
            .collect(),
    )
}

fn parse(bytes: &[u8]) -> Result<Words<false>> {
    read(Reader::in_memory(bytes)?)
}

#[test]
fn bodies_round_trip_across_chunk_edges() {
    let full = MAX_CHUNK_BYTES as u64 / 8;
    for count in [0, 1, full - 1, full, 2 * full + 1] {
        assert!(parse(&to_bytes(&words::<false>(count))).unwrap() == words(count));
    }
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let file = to_bytes(&words::<false>(5));
    for index in 0..file.len() {
        assert_eq!(parse(&file[..index]).unwrap_err().kind(), ErrorKind::File);
        let mut altered = file.clone();
        altered[index] ^= 1 << (index % 8);
        assert_eq!(parse(&altered).unwrap_err().kind(), ErrorKind::File);
    }
    assert!(parse(&[&file[..], &[0]].concat()).is_err());
}

#[test]
fn chunks_cannot_change_places() {
    let mut file = to_bytes(&words::<false>(MAX_CHUNK_BYTES as u64 / 4));
    let (framed, end) = (MAX_CHUNK_BYTES + 36, file.len() - 36);
    file[end - 2 * framed..end].rotate_left(framed);
    assert!(parse(&file).unwrap_err().to_string().contains("checksum"));
}

#[test]
fn other_kinds_and_newer_versions_say_so() {
    let error = parse(&to_bytes(&words::<true>(1))).unwrap_err();
    assert_eq!(
        error.to_string(),
        "the data is a password, but an index is needed"
    );
    let (mut header, body) = split(&to_bytes(&words::<false>(1)));
    header.version = 2;
    assert!(
        parse(&join(&header, &body))
            .unwrap_err()
            .to_string()
            .contains("newer whorl")
    );
}

#[test]
fn claimed_sizes_are_not_allocated() {
    let mut refused = 0;
    forge(&to_bytes(&words::<false>(9)), |forged| {
        match parse(forged) {
            Ok(words) => assert!(words.0.len() <= 9),
            Err(_) => refused += 1,
        }
    });
    assert!(refused > 10);
}

#[test]
fn secrets_are_private_and_never_overwritten_unasked() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("key");
    save(&words::<true>(1), &path, Replace::NoSecret).unwrap();
    assert!(save(&words::<true>(2), &path, Replace::NoSecret).is_err());
    assert!(save(&words::<false>(2), &path, Replace::NoSecret).is_err());
    assert_eq!(fs::read(&path).unwrap(), to_bytes(&words::<true>(1)));
    save(&words::<true>(3), &path, Replace::Anything).unwrap();
    assert_eq!(fs::read(&path).unwrap(), to_bytes(&words::<true>(3)));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(&path).unwrap()) & 0o777,
        0o600
    );
}

#[test]
fn an_unfinished_write_leaves_the_old_file_and_nothing_else() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out");
    fs::write(&path, "old").unwrap();
    let mut writer = Writer::create(&path, &words::<false>(0).header(), Replace::NoSecret).unwrap();
    writer.bytes(&vec![0; 2 * MAX_CHUNK_BYTES]).unwrap();
    drop(writer);
    assert_eq!(fs::read(&path).unwrap(), b"old");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}
