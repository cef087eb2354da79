//! The program graph, its noise account, its ports, and the scheduler that runs it.
//!
//! Nothing here is cryptography, and nothing here knows where a program came from.

pub mod arithmetic;
pub mod budget;
pub mod cancel;
pub mod cost;
pub mod message;
pub mod names;
pub mod noise;
pub mod port;
pub mod program;
pub mod schedule;
pub mod sum;
