//! Bearer tokens, and the users that they stand for.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use whorl::frontend::{error, read_limited};
use whorl::{ErrorKind, Result};

const MIN_TOKEN_LEN: usize = 16;
const MAX_NAME_LEN: usize = 64;
const MAX_FILE_BYTES: u64 = 16 << 20;

/// The owner of keys and jobs. It is no secret, and it is safe as a folder's name on every system.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct User(Arc<str>);

impl User {
    /// Everyone, on a server with no tokens.
    pub fn local() -> Self {
        Self("local".into())
    }
}

impl Display for User {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Only hashes are kept and compared, so the time that a lookup takes says nothing of a token.
pub struct Tokens(HashMap<[u8; 32], User>);

impl Tokens {
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = read_limited(path, MAX_FILE_BYTES, "a file of tokens")?;
        Self::parse(&String::from_utf8_lossy(&bytes))
            .map_err(|cause| error(ErrorKind::File, format_args!("{}: {cause}", path.display())))
    }

    /// No message repeats a word of the file.
    fn parse(text: &str) -> Result<Self, String> {
        let mut users = HashMap::new();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            let words = line
                .split_whitespace()
                .take_while(|word| !word.starts_with('#'));
            let (name, token) = match words.collect::<Vec<_>>()[..] {
                [] => continue,
                [token] => (None, token),
                [name, token] => (Some(name), token),
                _ => {
                    return Err(format!(
                        "line {number}: write a token, or a name and a token"
                    ));
                }
            };
            let user = user_of(name, token).map_err(|cause| format!("line {number}: {cause}"))?;
            if users.insert(digest(token), user).is_some() {
                return Err(format!("line {number}: an earlier line has the same token"));
            }
        }
        if users.is_empty() {
            return Err("it holds no token; `openssl rand -hex 32` makes one".into());
        }
        Ok(Self(users))
    }

    pub fn user(&self, token: &str) -> Option<User> {
        self.0.get(&digest(token)).cloned()
    }
}

fn user_of(name: Option<&str>, token: &str) -> Result<User, String> {
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("a token is printable ASCII; save the file as UTF-8".into());
    } else if token.len() < MIN_TOKEN_LEN {
        return Err(format!(
            "a token needs at least {MIN_TOKEN_LEN} characters; `openssl rand -hex 32` makes one"
        ));
    }
    let Some(name) = name else {
        let hash: String = digest(token)[..16]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        return Ok(User(format!("token-{hash}").into()));
    };
    // Some file systems do not tell capitals from small letters.
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c);
    if name.len() > MAX_NAME_LEN || !name.chars().all(is_allowed) {
        return Err(format!(
            "the name comes first, and has up to {MAX_NAME_LEN} small letters, digits, - and _"
        ));
    }
    Ok(User(format!("user-{name}").into()))
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_of_one_name_are_one_user() {
        let [old, new, other] = ["a", "b", "c"].map(|letter| letter.repeat(16));
        let text =
            format!("\u{feff}# staff\r\nann {old}\r\n\r\n ann\t{new} # since May\r\n{other}");
        let tokens = Tokens::parse(&text).unwrap();
        assert_eq!(tokens.user(&old).unwrap().to_string(), "user-ann");
        assert_eq!(tokens.user(&old), tokens.user(&new));
        assert_ne!(tokens.user(&old).unwrap(), tokens.user(&other).unwrap());
        assert_eq!(tokens.user("ann"), None);
    }

    #[test]
    fn a_bad_line_is_named_and_not_repeated() {
        for (text, cause) in [
            ("# nobody\n", "no token"),
            ("\nhunter2", "line 2: a token needs"),
            ("../ann hunter2hunter2hunter2", "small letters"),
            ("a b hunter2hunter2hunter2", "a name and a token"),
            (
                "a hunter2hunter2hunter2\nb hunter2hunter2hunter2",
                "same token",
            ),
            ("h\0u\0n\0t\0e\0r\0h\0u\0n\0", "UTF-8"),
        ] {
            let message = Tokens::parse(text).err().unwrap();
            assert!(
                message.contains(cause) && !message.contains("hunter2"),
                "{message}"
            );
        }
    }
}
