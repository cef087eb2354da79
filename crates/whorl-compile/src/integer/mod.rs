//! Integer operations lowered to logic or to signed digits.
//!
//! A [`Trace`] applies the type rules and records a graph of exact integers, in which wrapping is an
//! operation like any other. Each node knows its range and how many of its low bits are wanted, so
//! neither lowering computes a bit that is known or unused.

mod binary;
#[cfg(test)]
mod cost_tests;
mod custom;
mod dictionary;
mod digits;
mod evaluate;
mod graph;
mod plan;
mod range;
mod ratio;
#[cfg(test)]
pub(crate) mod tests;
mod text;
mod trace;
mod typing;
pub mod words;
mod wraps;

pub use custom::Custom;
pub use range::Range;
pub use ratio::Ratio;
pub use trace::{Binary, Form, Trace, Unary};
pub use typing::{MAX_TEXT_BYTES, MAX_WIDTH, Operand, Term};
pub use wraps::{Occurrence, PossibleWrap, SourceLine, Warning};

/// Why an operation was refused. The text names the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The operands' types do not suit the operation or each other.
    #[error("{0}")]
    Type(String),
    /// A clear value is out of range.
    #[error("{0}")]
    Value(String),
    #[error("{0}")]
    Limit(String),
    #[error("signed digits need the lut5 parameters: {0}")]
    OverBudget(#[from] whorl_program::program::OverBudget),
}
