//! A prepared server key, and the one path by which programs run under it.

#[cfg(test)]
mod noise_tests;
mod pool;
mod run;
mod speed;
#[cfg(test)]
mod tests;
mod torus;

use std::sync::Arc;

use whorl_tfhe::ServerKey;

pub use pool::Pool;
pub(crate) use pool::schedule_error;
pub(crate) use run::Run;
#[cfg(test)]
pub(super) use run::find_copies;
pub(crate) use torus::{TorusEngine, TorusWire};

use crate::parameter_set::Params;

/// A server key whose main part is prepared.
#[derive(Clone, Copy)]
pub(crate) struct Engine<'a> {
    pub key: &'a ServerKey,
    pub params: &'a Params,
    pub(super) torus: &'a Arc<TorusEngine>,
    pub(super) pool: Option<&'a Pool>,
}
