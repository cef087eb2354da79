//! Circuit bootstrapping, and computing with the controls that it makes.
//!
//! ```text
//!            promote                                   lower
//!   wires ───────────► controls ──► CMux on rows ───────────────► wires
//!     └──────────────────────────────────► rows
//!                       lift
//! ```
//!
//! Controls and rows are under a key of their own, in a larger and quieter ring; [`whorl_params::control`] has its
//! parameters and noise. Only wires enter and leave, so that key is wiped as soon as the server's keys are made.

mod bridge;
mod key;
mod promote;
mod row;
mod stored;
#[cfg(test)]
mod tests;

pub use key::{Control, ControlKey};
pub use promote::{Digit, Promotion};
pub use row::Row;
pub use stored::{ControlSecret, StoredControlKey};
