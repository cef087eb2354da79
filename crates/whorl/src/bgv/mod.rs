//! Packed arithmetic with the BGV scheme: one ciphertext holds a vector of thousands of integers, and
//! one operation acts on them all.
//!
//! ```
//! use whorl::{Options, bgv};
//!
//! let options = Options::new().insecure(true);
//! let (secret, server) = bgv::keygen(&bgv::Params::preset("bgv-toy")?, &options)?;
//! let readings = secret.encrypt(&[3, 1, 4])?;
//!
//! let x = server.attach(&readings, &options);
//! let result = (&x * &x + 1).finish()?;
//! assert_eq!(secret.decrypt(&result)?, [10, 2, 17]);
//! # Ok::<(), whorl::Error>(())
//! ```

mod ciphertext;
mod expression;
mod files;
mod keys;
mod measure;
mod moves;
mod params;
mod switch;
mod vector;

pub use ciphertext::Ciphertext;
pub use expression::Expression;
pub use keys::{EncryptionKey, PublicKey, SecretKey, ServerKey, keygen};
pub use measure::{Measurement, measure_recryption};
pub(crate) use params::summaries;
pub use params::{Definition, Params};
pub use switch::SwitchKey;
pub use vector::{Operand, Vector};

use crate::{Error, ErrorKind};

pub(crate) fn refusal(error: whorl_bgv::Error) -> Error {
    use whorl_bgv::Error::{Cancelled, Exhausted, Memory, NoRecryption, Noise, Params};
    let kind = match error {
        Params(_) | NoRecryption => ErrorKind::Params,
        Noise { .. } | Exhausted { .. } => ErrorKind::Noise,
        Memory { .. } => ErrorKind::Limit,
        Cancelled => ErrorKind::Cancelled,
    };
    Error::new(kind, error)
}

#[cfg(test)]
mod tests;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/bgv.md")]
struct Manual;
