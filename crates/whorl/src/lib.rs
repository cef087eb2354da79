//! Fully homomorphic encryption: run circuits on data that the server cannot read.
//!
//! A [`Circuit`] says what to compute, and compiles to a [`Program`] for some [`Params`]. [`keygen`] makes a
//! [`SecretKey`], which encrypts and decrypts, and a [`ServerKey`], which runs programs on [`Ciphertexts`].
//!
//! ```
//! use whorl::{Circuit, Options, Params};
//!
//! let (params, options) = (Params::default(), Options::new());
//! let and = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)\n")?;
//!
//! let (secret, server) = whorl::keygen(&params, &options)?;
//! let inputs = secret.encrypt_inputs(and.inputs(), &[1.into(), 1.into()])?;
//! let outputs = server.run(&and.compile(&params, &options)?, &[inputs], &options)?;
//! assert_eq!(secret.decrypt_all(&outputs)?, [1.into()]);
//! # Ok::<(), whorl::Error>(())
//! ```
//!
//! # Cargo features
//!
//! All are on by default. With none, the crate makes keys, encrypts, decrypts, and reads and writes their files,
//! which is all that a client needs.
//!
//! | Feature | Adds |
//! |---|---|
//! | `compile` | Circuits, netlist readers, integers and the planner |
//! | `yosys` | Verilog and ABC's rewriting. Without it, no other program is ever started |
//! | `tables` | Tables, CSV, models and sequential runs |
//! | `bgv` | The BGV scheme |
//! | `slots` | Tables with a row in each BGV slot, and SQL |
//! | `search` | Patterns over encrypted text |
//! | `serde` | `Serialize` and `Deserialize` for keys and ciphertexts |

#![warn(missing_docs)]
// The shared plumbing serves every feature, so a smaller build leaves some of it unused.
#![cfg_attr(
    not(all(feature = "slots", feature = "search")),
    allow(dead_code, unused_imports)
)]

#[cfg(feature = "bgv")]
pub mod bgv;
#[doc(hidden)]
pub mod frontend;
#[cfg(feature = "compile")]
pub mod integer;
#[cfg(feature = "tables")]
pub mod ml;
pub mod params;
pub mod party;
pub mod primitives;
#[cfg(feature = "slots")]
pub mod query;
pub mod rekey;
#[cfg(feature = "search")]
pub mod search;
#[cfg(feature = "tables")]
pub mod sequential;
#[cfg(feature = "slots")]
pub mod slots;
#[cfg(feature = "tables")]
pub mod table;

mod binding;
mod bounds;
mod ciphertext;
#[cfg(feature = "compile")]
mod circuit;
mod described_ports;
mod error;
mod file;
mod identity;
mod key;
mod notice;
mod once;
mod options;
mod outline;
mod parameter_set;
mod port;
mod program;
mod reporting;
mod text;
mod types;
mod value;

pub use ciphertext::{Ciphertext, Ciphertexts};
#[cfg(feature = "compile")]
pub use circuit::{Circuit, CircuitLoader};
pub use error::{Error, ErrorKind, Result};
pub use file::{FileInfo, Passphrase};
pub use identity::KeyId;
pub use key::{EncryptionKey, Pool, PublicKey, SecretKey, ServerKey, keygen};
pub use notice::Notice;
pub use options::{Options, Progress};
#[doc(no_inline)]
pub use params::Params;
pub use port::Port;
pub use program::{Program, Speed, Stats};
pub use types::Type;
pub use value::Value;

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
