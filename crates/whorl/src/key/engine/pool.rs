//! Threads that outlast one run.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use whorl_program::schedule;

use super::TorusEngine;
use crate::error::{Error, ErrorKind};
use crate::options::Options;

/// One set of threads for many runs at once, as a server needs. Without a pool, each run starts its own.
///
/// The runs take turns, and those under one key share batches, so many small requests cost no more than
/// one large one. Clones share the threads, which end when the last is dropped.
///
/// ```
/// # use whorl::{Options, Params, Pool};
/// # let options = Options::new().insecure(true);
/// # let (_, server) = whorl::keygen(&Params::preset("toy")?, &options)?;
/// let pool = Pool::new(&Options::new().threads(4));
/// let server = server.with_pool(&pool);
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Clone)]
pub struct Pool(pub(super) Arc<schedule::Pool<TorusEngine>>);

impl Pool {
    /// A pool of the options' threads. They start with its first run.
    pub fn new(options: &Options) -> Self {
        let threads = NonZeroUsize::new(options.thread_count());
        Self(Arc::new(schedule::Pool::new(schedule::Options::new(
            threads,
        ))))
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pool({} threads)", self.0.options().threads)
    }
}

pub(crate) fn schedule_error(error: schedule::Error) -> Error {
    let kind = match error {
        schedule::Error::Cancelled => ErrorKind::Cancelled,
        schedule::Error::Inputs { .. } => ErrorKind::Value,
        schedule::Error::Snapshot => ErrorKind::File,
        schedule::Error::Worker(_) => ErrorKind::Io,
    };
    Error::new(kind, error)
}
