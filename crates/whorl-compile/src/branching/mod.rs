//! Layered branching programs from automata, patterns and decision diagrams (Chillotti et al. §5.2).
//!
//! Every source becomes a machine over bits. [`Branching`] unrolls it into layers of multiplexers,
//! last read first, as they are needed, and [`Segments`] lowers those to the programs that the scheduler runs.

mod automaton;
mod diagram;
mod layers;
mod lookup;
mod minimise;
mod nfa;
mod pattern;
mod product;
mod program;
mod reach;
mod segments;
#[cfg(test)]
mod tests;

pub use automaton::Automaton;
pub use layers::{Gate, Layer, Layers, Source, Wire};
pub use pattern::Pattern;
pub use program::{Branching, Cost};
pub use segments::{SEGMENT_INPUTS, Segment, Segments};

/// The most inputs of a decision diagram or a product, which are all held in memory at once.
pub const MAX_INPUTS: usize = 4096;
/// What a state takes while a machine is built: its moves, its place in a hash table, and the sets that hold it.
const BYTES_PER_STATE: usize = 128;

/// The sizes past which a branching program is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most states of an automaton over bits, or nodes of a decision diagram.
    pub max_states: usize,
    /// The most states that one layer may hold. Each takes up to two ciphertexts of memory.
    pub max_width: usize,
    /// The most memory that building may take.
    pub max_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_states: 1 << 20,
            max_width: 1 << 15,
            max_bytes: u64::MAX,
        }
    }
}

impl Limits {
    pub fn check_states(&self, states: usize) -> Result<(), Error> {
        // States are numbered in 32 bits, whatever the limit is raised to.
        let limit = self.max_states.min(1 << 30);
        if states > limit {
            Err(Error::TooManyStates { limit })
        } else {
            self.check_bytes(states.saturating_mul(BYTES_PER_STATE))
        }
    }

    fn check_bytes(&self, bytes: usize) -> Result<(), Error> {
        let limit = self.max_bytes;
        if bytes as u64 > limit {
            return Err(Error::TooLarge { limit });
        }
        Ok(())
    }

    fn check_width(&self, width: usize) -> Result<(), Error> {
        if width > self.max_width {
            Err(Error::TooWide {
                width,
                limit: self.max_width,
            })
        } else {
            Ok(())
        }
    }
}

/// Why a branching program cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error(
        "the automaton or diagram grows past the limit of {limit} states; simplify it (in a pattern, \
         shorten counted repeats or use ASCII classes) or raise the limit"
    )]
    TooManyStates { limit: usize },
    #[error(
        "one layer would hold {width} states, past the limit of {limit}; simplify the pattern, diagram \
         or table, or raise the limit"
    )]
    TooWide { width: usize, limit: usize },
    #[error(
        "building the automaton or diagram would pass the limit of {} MiB of memory; simplify it or raise \
         the limit",
        limit >> 20
    )]
    TooLarge { limit: u64 },
}

/// Numbers distinct values in the order that they are first seen.
struct Numbering<T> {
    numbers: rustc_hash::FxHashMap<T, u32>,
    values: Vec<T>,
}

impl<T: Clone + Eq + std::hash::Hash> Numbering<T> {
    fn new() -> Self {
        Self {
            numbers: Default::default(),
            values: Vec::new(),
        }
    }

    fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}
