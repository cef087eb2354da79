//! Parameter sets: presets, files, search and measurement.
//!
//! ```
//! use whorl::params::Params;
//!
//! let params = Params::preset("lut5")?;
//! assert!(params.is_secure());
//! assert_eq!(Params::from_json(&params.to_json())?, params);
//! # Ok::<(), whorl::Error>(())
//! ```

mod catalogue;
mod measure;
mod plot;
mod search;
mod stages;
#[cfg(test)]
mod tests;
mod verdict;

pub use crate::parameter_set::{KeySummary, Params, Scheme, Summary};
pub use catalogue::{list, show};
pub use measure::{Measurement, Sigma};
pub use search::{Method, Search};
pub use stages::Stage;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/parameters.md")]
struct Manual;
