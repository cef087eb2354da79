//! Computation among several parties, each of which keeps its own key.
//!
//! Each [`Party`] publishes four [`Message`]s, in rounds. Anyone can then [`aggregate`] an ordinary
//! [`ServerKey`](crate::ServerKey). Opening a result takes two more messages from every member, and [`combine`].
//! [`Group`] plays all the parties in one process.
//!
//! The parties are trusted to follow the protocol, and messages must travel over channels that prove their sender.
//!
//! ```
//! use whorl::party::{Party, Setup, aggregate};
//! use whorl::{Options, Params};
//!
//! let options = Options::new().insecure(true);
//! let setup = Setup::fixed(&Params::preset("toy-multikey")?, &["alice", "bob"])?;
//! let mut alice = Party::new(&setup, "alice", &options)?;
//! let mut bob = Party::new(&setup, "bob", &options)?;
//!
//! let round = [alice.hello()?, bob.hello()?];
//! let round = [alice.commit(&round)?, bob.commit(&round)?];
//! let round = [alice.reveal(&round)?, bob.reveal(&round)?];
//! let round = [alice.contribute(&round, &options)?, bob.contribute(&round, &options)?];
//!
//! let server = aggregate(&round, &options)?;
//! assert_eq!(server.key_id(), alice.public_key(None)?.key_id());
//! # Ok::<(), whorl::Error>(())
//! ```

mod aggregate;
mod decryption;
mod format;
mod group;
mod keygen;
mod message;
mod opening;
mod own;
mod result;
mod setup;
#[cfg(test)]
mod tests;

pub use aggregate::aggregate;
pub use decryption::{combine, combine_rows};
pub use group::Group;
pub use keygen::Party;
pub use message::Message;
#[doc(hidden)]
pub use own::{is_under_own_key, load_encryption_key};
pub use result::{ResultRows, fingerprint};
pub use setup::{Setup, Sizes, preset_for};

/// A BLAKE3 hash.
type Digest = [u8; 32];

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/multikey.md")]
struct Manual;
