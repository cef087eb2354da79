//! Netlists, integers and automata lowered to programs.
//!
//! Nothing here is cryptography, so every lowering can be tested exhaustively in the clear.

pub mod arithmetic;
pub mod branching;
pub mod circuit;
pub mod integer;
pub mod logic;
pub mod map;
pub mod model;
pub mod netlist;
pub mod operations;
pub mod plan;
pub mod reduce;
pub mod restructure;
pub mod slots;
pub mod text;
