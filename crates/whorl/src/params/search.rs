//! The search for the fastest parameter set that meets a need.

use std::str::FromStr;

use whorl_params::search::{self, Request};

use crate::error::{Error, Result, bail};
use crate::parameter_set::{Params, refusal};

/// What a parameter set must provide. By default it is secure and for one key.
///
/// ```
/// use whorl::params::Search;
///
/// let params = Search::new(4).squared_weight(30).run()?;
/// assert!(params.is_secure() && params.table_bits() == 4);
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Search(Request);

/// How blind rotation walks through the key. It parses from `classic`, `addends2`, `block3`, `quiet-block3` and
/// the like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// One bit of a uniform key a step (Chillotti et al.).
    Classic,
    /// 2 or 3 bits of a uniform key a step (Zhou et al.).
    Addends(usize),
    /// A block of 2 to 6 bits a step, at most one of them set (Lee et al.). Blocks above 4 do not count as secure.
    Block(usize),
    /// The same with one more key a block, for less noise.
    QuietBlock(usize),
}

impl Search {
    /// Asks for negacyclic tables of 1 to 8 bits. Boolean gates need 2.
    pub fn new(table_bits: u32) -> Self {
        Self(Request::new(table_bits, 16))
    }

    /// The sum of squared weights that one lookup must bear; 16 by default. The result may allow more.
    pub fn squared_weight(self, squared_weight: u64) -> Self {
        Self(Request {
            squared_weight,
            ..self.0
        })
    }

    /// The security level, from 70 to 240 bits; 128 by default. A set below 128 does not count as secure.
    pub fn security_bits(self, bits: u32) -> Self {
        Self(Request {
            security: bits.into(),
            ..self.0
        })
    }

    /// The failure rate of one bootstrap; −128 by default. A set above that does not count as secure.
    pub fn log2_failure(self, log2_failure: f64) -> Self {
        Self(Request {
            log2_failure,
            ..self.0
        })
    }

    /// Considers this rotation alone.
    pub fn method(self, method: Method) -> Self {
        let rotation = match method {
            Method::Classic => whorl_params::Rotation::Classic,
            Method::Addends(group) => whorl_params::Rotation::Addends(group),
            Method::Block(length) => whorl_params::Rotation::Block(length),
            Method::QuietBlock(length) => whorl_params::Rotation::QuietBlock(length),
        };
        Self(Request {
            rotations: vec![rotation],
            ..self.0
        })
    }

    /// Asks for a multi-key set for up to this many parties.
    pub fn parties(self, parties: usize) -> Self {
        Self(Request { parties, ..self.0 })
    }

    /// Limits the size of the stored server key.
    pub fn max_server_key_bytes(self, max_server_key_bytes: u64) -> Self {
        Self(Request {
            max_server_key_bytes,
            ..self.0
        })
    }

    /// Names the result; `searched` by default.
    pub fn name(self, name: &str) -> Self {
        Self(Request {
            name: name.into(),
            ..self.0
        })
    }

    /// Finds the fastest set by the cost model. If there is none, the error says which constraint binds.
    pub fn run(&self) -> Result<Params> {
        search::search(&self.0)
            .map(Params::from_inner)
            .map_err(refusal)
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (kind, width) = text.split_at(
            text.find(|c: char| c.is_ascii_digit())
                .unwrap_or(text.len()),
        );
        Ok(match (kind, width.parse()) {
            ("classic", _) if width.is_empty() => Self::Classic,
            ("addends", Ok(group @ 2..=3)) => Self::Addends(group),
            ("block", Ok(length @ 2..=6)) => Self::Block(length),
            ("quiet-block", Ok(length @ 2..=6)) => Self::QuietBlock(length),
            _ => bail!(
                Params,
                "{text:?} is not classic, addends2..3, block2..6 or quiet-block2..6"
            ),
        })
    }
}
