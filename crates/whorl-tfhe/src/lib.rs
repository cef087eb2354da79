//! The TFHE scheme: keys, bootstrapping, circuit bootstrapping, packing, leveled gates and multi-key generation.
//!
//! A sample's phase is `body − ⟨mask, key⟩`. Functions here trust their arguments: parameters have
//! been checked by `whorl-params`, and lengths and key identities by the caller.

pub mod control;
mod entry;
pub mod experiment;
pub mod ggsw;
pub mod glwe;
pub mod leveled;
mod lwe;
pub mod multikey;
mod pace;
pub mod packing;
mod public;
mod ring_switch;
pub mod rotation;
mod rotator;
pub mod rounded;
mod secret;
mod server;
pub mod slice;
mod stored;
pub mod switch;
#[cfg(test)]
mod tests;
mod trace;

pub use lwe::{Lwe, SeededLwes};
pub use pace::Threading;
pub use public::{PackedLwes, PublicKey};
pub use rotator::Workspace;
pub use secret::SecretKey;
pub use server::{ServerKey, Table};
pub use stored::StoredServerKey;
pub use whorl_math::random::{SecretRng, Seed};
pub use whorl_math::simd::Backend;
