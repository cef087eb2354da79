//! Parameter sets, with their noise, security and cost models.

mod check;
pub mod control;
pub mod cost;
mod file;
mod literal;
pub mod multikey;
pub mod noise;
pub mod packing;
pub mod papers;
mod params;
pub mod presets;
pub mod search;
mod secrets;
pub mod security;
mod shape;
#[cfg(test)]
mod tests;

pub use check::Error;
pub use literal::{Gadget, KeySwitch, Literal, Order, RingSecret, Rotation};
pub use noise::Noise;
pub use params::Params;
pub use shape::Sizes;
