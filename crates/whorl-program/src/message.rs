//! Users' text and long lists, cut to a length that suits a message.

use std::fmt::Display;

/// Long enough for a 256-bit number in hexadecimal.
const MAX_CHARACTERS: usize = 72;
/// About two lines of a terminal.
const MAX_ITEMS: usize = 16;

/// The start of `text`, with "..." if more followed.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// The start of `text` in quotes, with control characters escaped.
pub fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text))
}

/// Such as "a, b, and 3 more", or "none".
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let mut shown = Vec::new();
    for item in items.by_ref().take(MAX_ITEMS) {
        shown.push(item.to_string());
    }
    let left = items.count();
    if left > 0 {
        shown.push(format!("and {left} more"));
    }
    if shown.is_empty() {
        "none".to_owned()
    } else {
        shown.join(", ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!(shortened(&"é".repeat(72)), "é".repeat(72));
        assert_eq!(shortened(&"é".repeat(73)), "é".repeat(72) + "...");
        assert_eq!(quoted("a\u{1b}b"), "\"a\\u{1b}b\"");
    }

    #[test]
    fn a_long_list_counts_its_rest() {
        assert_eq!(listed(0..0), "none");
        assert_eq!(listed(1..4), "1, 2, 3");
        assert!(listed(1..=20).ends_with("15, 16, and 4 more"));
    }
}
