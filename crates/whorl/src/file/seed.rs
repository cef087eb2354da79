//! The file that holds the seed of a key.

use std::path::Path;

use zeroize::Zeroizing;

use super::read_limited;
use crate::error::{Result, bail};

/// Far more than 64 digits take in any encoding, with blank lines after them.
const MAX_BYTES: u64 = 4096;

/// Reads 32 raw bytes, or 64 hexadecimal digits.
pub fn read_seed(path: &Path) -> Result<Zeroizing<[u8; 32]>> {
    let bytes = Zeroizing::new(read_limited(path, MAX_BYTES, "a seed")?);
    // 32 random bytes are all text less than once in 2^43 times, and typed text is too easy to guess.
    let is_text = bytes
        .iter()
        .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    if let (Ok(seed), false) = (<[u8; 32]>::try_from(&bytes[..]), is_text) {
        return Ok(Zeroizing::new(seed));
    }
    let text = Zeroizing::new(encoding_rs::UTF_8.decode(&bytes).0.into_owned());
    match blake3::Hash::from_hex(text.trim()) {
        Ok(seed) => Ok(Zeroizing::new(seed.into())),
        Err(_) => bail!(
            Value,
            "{} is no seed: it must hold 32 random bytes, raw or as 64 hexadecimal digits",
            path.display()
        ),
    }
}
