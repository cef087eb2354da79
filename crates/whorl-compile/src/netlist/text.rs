//! The text of a netlist: its lines and numbers, and its names in messages.

use std::borrow::Cow;

use whorl_program::message;

use super::Error;

/// UTF-8, or whatever a byte-order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Every line, under any of the three line endings.
pub fn all_lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.lines().flat_map(|line| line.split('\r'))
}

/// The lines that say something, trimmed and without `#` comments, each with its number.
pub fn lines(text: &str) -> impl Iterator<Item = (u32, &str)> + Clone {
    let bare = all_lines(text).map(|line| {
        let code = line.split_once('#').map_or(line, |(code, _)| code);
        code.trim_ascii()
    });
    (1..).zip(bare).filter(|(_, line)| !line.is_empty())
}

/// A name as the netlist writes it, made short and safe to print. Nothing is escaped, since
/// backslashes are common in names.
pub fn quoted(text: &str) -> String {
    let shown = message::shortened(text).replace(char::is_control, "?");
    format!("`{shown}`")
}

/// Some of `names`, for a message that offers a choice.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    message::listed(names.into_iter().map(quoted))
}

pub fn number(line: u32, word: &str) -> Result<usize, Error> {
    word.parse().map_err(|_| {
        let message = if word.bytes().all(|byte| byte.is_ascii_digit()) {
            format!("the number {} is too large for any circuit", quoted(word))
        } else {
            format!("expected a number, found {}", quoted(word))
        };
        Error::at(line, message)
    })
}

/// Refuses a header's figure before anything is allocated for it.
pub fn at_most(line: u32, claimed: usize, limit: usize, what: &str) -> Result<usize, Error> {
    if claimed > limit {
        let message = format!(
            "the header claims {claimed} {what}, and the limit is {limit}; check the header"
        );
        return Err(Error::at(line, message));
    }
    Ok(claimed)
}
