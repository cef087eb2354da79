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
mod files;
mod keys;
mod measure;
mod params;
mod vector;

pub use ciphertext::Ciphertext;
pub use keys::{PublicKey, SecretKey, ServerKey, keygen};
pub use measure::{Measurement, measure_recryption};
pub use params::{Definition, Params};
pub(crate) use params::{read_parameter_file, summaries};
pub use vector::{Operand, Vector};

use crate::{Error, ErrorKind};

fn convert(error: whorl_bgv::Error) -> Error {
    let kind = match error {
        whorl_bgv::Error::Params(_) => ErrorKind::Params,
        whorl_bgv::Error::Noise { .. } => ErrorKind::Noise,
        whorl_bgv::Error::Cancelled => ErrorKind::Cancelled,
    };
    Error::new(kind, error)
}

#[cfg(test)]
mod tests;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/bgv.md")]
struct Manual;
