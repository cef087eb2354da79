//! Fitted models, in integers, lowered straight to programs.
//!
//! Every model ends in *scores*, which are [wide sums](WideSum):
//!
//! | Model | Its inputs | The sums |
//! |---|---|---|
//! | A [`Network`]'s first layer, or a linear model | wide values | weighted sums of the inputs |
//! | A later layer | the exact top bits of the sums before, as controls | a [chain](chain) of tables |
//! | [`Trees`] | bits that become controls without a rotation | a chain of trees |
//!
//! Each sum gets as many bits as its value can have on any input of the ports' types, so none wraps.

mod chain;
mod class;
mod network;
#[cfg(test)]
mod tests;
mod trees;

use serde::Deserialize;
use whorl_program::budget::Budget;
use whorl_program::port::{Encoding, Port, Scales, Type};
use whorl_program::program::{Builder, OverBudget, WideSum};

pub use self::network::{Hidden, Network, Neuron};
pub use self::trees::{Ensemble, Split, Tree, Trees};
use crate::circuit::Circuit;

/// The torus has no finer scale.
const MAX_SUM_BITS: u32 = 32;
/// Each try gives a chain half the noise of the one before.
const TRIES: u32 = 4;

/// Why a model has no program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the model is malformed: {0}")]
    Malformed(&'static str),
    #[error("the model's sums need more than {MAX_SUM_BITS} bits; compile it with fewer bits")]
    TooWide,
    #[error(
        "the model takes about {0} CMux gates, and the limit is {limit}; fit fewer or shallower trees, or a smaller network, or compile it with fewer bits",
        limit = chain::MAX_CMUX
    )]
    TooLarge(usize),
    #[error("the model's sums are too noisy for these parameters; compile it with fewer bits")]
    TooNoisy,
}

impl From<OverBudget> for Error {
    fn from(_: OverBudget) -> Self {
        Self::TooNoisy
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Model {
    Network(Network),
    Trees(Trees),
}

/// What the client is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reveal {
    /// Each score, as a signed integer.
    Scores,
    /// The place of the first greatest score. One score alone gives 1 if it is positive.
    Class,
}

/// A model's program up to its scores, which are signed.
struct Lowered {
    builder: Builder,
    inputs: Vec<Type>,
    scores: Vec<WideSum>,
}

impl Model {
    /// The circuit whose ports are `x0`, `x1`, ... and either `score0`, `score1`, ... or `class`, each after `prefix`.
    pub fn lower(&self, reveal: Reveal, budget: &Budget, prefix: &str) -> Result<Circuit, Error> {
        // A chain is planned by its variance. The account also knows the tail, and has the last word.
        for attempt in 0..TRIES {
            match self.try_lower(reveal, budget, prefix, 0.5f64.powi(attempt as i32)) {
                Err(Error::TooNoisy) => {}
                outcome => return outcome,
            }
        }
        Err(Error::TooNoisy)
    }

    fn try_lower(
        &self,
        reveal: Reveal,
        budget: &Budget,
        prefix: &str,
        share_of_noise: f64,
    ) -> Result<Circuit, Error> {
        let Lowered {
            mut builder,
            inputs,
            scores,
        } = match self {
            Self::Network(network) => network.lower(budget, share_of_noise)?,
            Self::Trees(trees) => trees.lower(budget, share_of_noise)?,
        };
        let numbered = |name: &str, types: Vec<Type>| {
            let each = types.into_iter().enumerate();
            Port::consecutive(each.map(|(index, ty)| (format!("{prefix}{name}{index}"), ty)))
        };
        let (outputs, program) = match reveal {
            Reveal::Scores => (
                numbered("score", scores.iter().map(score_type).collect()),
                builder.finish_wide(&scores)?,
            ),
            Reveal::Class => {
                let bits = class::of_scores(&mut builder, &scores)?;
                let port = (format!("{prefix}class"), Type::unsigned(bits.len() as u32));
                (Port::consecutive([port]), builder.finish(bits)?)
            }
        };
        let inputs = numbered("x", inputs);
        Ok(Circuit::from_program(inputs, outputs, program))
    }
}

fn score_type(score: &WideSum) -> Type {
    let bits = score.scales.len() as u32;
    let scales = Scales {
        base_log: 1,
        levels: bits,
    };
    Type {
        signed: true,
        encoding: Encoding::Wide { bits, scales },
        ..Type::unsigned(bits)
    }
}

/// The least and the greatest value that a sum can have.
#[derive(Clone, Copy, Debug)]
struct Range {
    least: i128,
    greatest: i128,
}

impl Range {
    fn of(value: i64) -> Self {
        Self {
            least: value.into(),
            greatest: value.into(),
        }
    }

    /// Adds a term that is one of these values.
    fn add(&mut self, values: impl Iterator<Item = i128> + Clone) {
        self.least += values.clone().min().unwrap_or(0);
        self.greatest += values.max().unwrap_or(0);
    }

    /// The bits that hold all of these ranges, in two's complement. They hold one less than each too, which
    /// is how a class is found.
    fn signed_bits(ranges: &[Self]) -> Result<u32, Error> {
        let fits = |bits: &u32| {
            let limit = 1 << (bits - 1);
            ranges
                .iter()
                .all(|range| -limit < range.least && range.greatest < limit)
        };
        (1..=MAX_SUM_BITS).find(fits).ok_or(Error::TooWide)
    }
}

fn require(holds: bool, fault: &'static str) -> Result<(), Error> {
    holds.then_some(()).ok_or(Error::Malformed(fault))
}
