//! What the known attacks cost, and the one verdict on a parameter set of any scheme.
//!
//! A scheme lists every secret that an attacker could go for, temporary ones too. Each is an LWE
//! [`Problem`], whose cost comes from a recorded run of the lattice estimator (`runs`) or from a model fitted to
//! those runs (`fit`); a key of blocks also meets two attacks that use them (`hybrid`). A set is secure if every
//! secret, and the rate of failures, meets the `policy`. [`Security`] holds the figures and each shortfall.

mod fit;
mod hybrid;
mod key;
mod policy;
mod runs;
mod schemes;
mod verdict;

pub use fit::Estimator;
pub use key::{Key, Problem, Secret};
pub(crate) use key::{RING_WORD_BITS, WIRE_WORD_BITS};
pub use policy::{LEVEL, LOG2_FAILURE, MAX_BLOCK_LENGTH, least_log2_sigma};
pub use schemes::BgvProblems;
pub use verdict::{Attacks, Security};
