//! Regular expressions and case folding on texts of a fixed length, as decision diagrams.
//!
//! A text is its UTF-8, the first byte lowest, with zero bytes after its end.

mod casefold;
mod matching;
#[cfg(test)]
mod tests;

pub use casefold::CaseFolding;
pub use matching::matching;
