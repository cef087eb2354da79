//! Private search without bootstrapping.
//!
//! A client encrypts a [`Text`] or an index with a [`SearchKey`]. A server, which needs no key, runs a
//! [`Matcher`] or a [`Diagram`] on it and gets an encrypted [`Answer`]. Each step of that run is one
//! CMux gate, which takes microseconds.
//!
//! ```
//! use whorl::Options;
//! use whorl::search::{Matcher, SearchKey, Text};
//!
//! let (key, options) = (SearchKey::generate()?, Options::new());
//! let text = key.encrypt_text(&Text::new("call 555-0199"), &options)?;
//! let answer = Matcher::new("[0-9]{3}-[0-9]{4}")?.run(&text, &options)?;
//! assert_eq!(key.decrypt_bits(&answer)?, [true]);
//! # Ok::<(), whorl::Error>(())
//! ```

mod answer;
mod diagram;
mod engine;
mod evaluate;
pub mod gates;
mod inputs;
mod key;
mod matcher;
mod preset;
mod recycling;
mod switch;
#[cfg(test)]
mod tests;
mod text;

use whorl_compile::branching;

pub use answer::Answer;
pub use diagram::Diagram;
pub use inputs::EncryptedInputs;
pub use key::SearchKey;
pub use matcher::{Evaluation, Matcher};
pub use preset::Params;
pub(crate) use preset::{summaries, summary_of_stored};
pub use switch::SwitchKey;
pub use text::{EncryptedText, Text};

use crate::error::{Error, ErrorKind};
use crate::options::Options;

/// The sizes past which a pattern, an automaton or a diagram is refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits(branching::Limits);

impl Limits {
    /// 1,048,576 states, and 32,768 of them in one layer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows this many states in an automaton over bits, or nodes in a decision diagram.
    #[must_use]
    pub fn max_states(mut self, states: usize) -> Self {
        self.0.max_states = states;
        self
    }

    /// Allows this many states in one layer. Each takes up to 24 KiB during a run.
    #[must_use]
    pub fn max_width(mut self, states: usize) -> Self {
        self.0.max_width = states;
        self
    }

    /// Also refuses what would pass the memory limit of `options` while it is built.
    #[must_use]
    pub fn within(mut self, options: &Options) -> Self {
        self.0.max_bytes = self.0.max_bytes.min(options.memory_bytes());
        self
    }
}

fn refusal(error: branching::Error) -> Error {
    let (flag, option) = match error {
        branching::Error::Invalid(_) => return Error::new(ErrorKind::Circuit, error),
        branching::Error::TooManyStates { .. } => ("--max-states", "max_states"),
        branching::Error::TooWide { .. } => ("--max-width", "max_width"),
        branching::Error::TooLarge { .. } => ("--memory-limit", "memory_limit"),
    };
    Error::new(
        ErrorKind::Limit,
        format_args!("{error} with {flag} ({option} in Rust and Python)"),
    )
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/search.md")]
struct Manual;
