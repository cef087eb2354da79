//! Tables with a row in each BGV slot. A shallow circuit runs on tens of thousands of rows at once.
//!
//! A *chunk* is as many rows as a ciphertext has slots, and takes one ciphertext for each bit of a row. The keys
//! are those of [`bgv`](crate::bgv), usually under the preset `slots`. [`query`](crate::query) puts SQL in front.
//!
//! ```
//! use whorl::slots::{Program, Table};
//! use whorl::table::{Destination, Fold};
//! use whorl::{Circuit, Options, bgv};
//!
//! let (options, to) = (Options::new().insecure(true), Destination::temporary());
//! let (secret, server) = bgv::keygen(&bgv::Params::preset("slots-toy")?, &options)?;
//! let both = Circuit::from_bytes(b"INPUT(a)\nINPUT(b)\nOUTPUT(y)\ny = AND(a, b)\n")?;
//!
//! let rows = (0..300u32).map(|row| Ok(vec![(row % 2).into(), (row % 3 / 2).into()]));
//! let table = Table::encrypt(&(&secret).into(), both.inputs(), rows, &to, &options)?;
//! let each = Table::run(&Program::new(&both, server.params())?, &[table], &server, &to, &options)?;
//! let count = each.fold(&Fold::Count, &server, &to, &options)?;
//! assert_eq!(count.decrypt(&secret)?, [50.into()]);
//! # Ok::<(), whorl::Error>(())
//! ```

mod checkpoint;
mod clear;
mod fold;
mod job;
mod plan;
mod program;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod totals;

pub(crate) use clear::encrypt_chunks;
pub use fold::Folded;
#[doc(hidden)]
pub use job::Worker;
pub use program::Program;
pub(crate) use table::Layout;
pub use table::Table;
pub(crate) use totals::{Sums, add_up};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/slots.md")]
struct Manual;
