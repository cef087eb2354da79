//! A pattern, a line feed and a text: the pattern is refused, or agrees with the `regex` crate.
#![no_main]

use whorl::search::{Limits, Matcher};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (pattern, text) = input.split_once('\n').unwrap_or((input, ""));
    let Ok(matcher) = Matcher::from_patterns(&[pattern], &Limits::new().max_states(2000)) else {
        return;
    };
    if let (Ok(found), Ok(reference)) = (matcher.simulate(&text.into()), regex::Regex::new(pattern))
    {
        assert_eq!(found, [reference.is_match(text)]);
    }
});
