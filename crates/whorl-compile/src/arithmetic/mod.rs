//! Adders, comparators, multipliers and dividers on bits.
//!
//! They are written against [`Gates`], so one description serves as logic for the mapper and as the
//! lookups of the signed-digit form.

pub mod carry;
pub mod divide;
mod gates;
pub mod heap;
mod logic;
pub mod multiply;

pub use self::gates::{FALSE, Gates, TRUE, Word};
pub use self::logic::LogicGates;
