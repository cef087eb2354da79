//! Ordinary operators on encrypted integers and fixed-point numbers.
//!
//! [`Encrypted`] computes on ciphertexts of Rust's own integer types. A [`Builder`] makes a circuit that can be
//! saved, served or run over a table, with any width, fixed point and text:
//!
//! ```
//! use whorl::integer::{Builder, Form};
//! use whorl::{Options, Params, Type};
//!
//! let builder = Builder::new();
//! let (a, b) = (builder.input("a", Type::unsigned(32)), builder.input("b", Type::unsigned(32)));
//! builder.output("larger_triple", a.max(b) * 3);
//!
//! let options = Options::new();
//! let program = builder.finish(Form::TwosComplement, &options)?.compile(&Params::default(), &options)?;
//! assert_eq!(program.simulate(&[5.into(), 7.into()])?, [21.into()]);
//! # Ok::<(), whorl::Error>(())
//! ```
//!
//! Arithmetic wraps at the type's width. Two declared types meet in the one that holds all values of the
//! other. Clear numbers and [exact](Int::exact) values take the type that they meet, if it holds them.
//! Anything else is refused: operators cannot fail, so [`Builder::finish`] reports the first mistake.
//! [`Builder::warnings`] lists the wraps that look unintended.

mod builder;
mod encrypted;
mod evaluator;
mod int;
mod lookup;
pub(crate) mod operation;
#[cfg(test)]
mod tests;
mod text;
pub(crate) mod trace;
mod wraps;

use whorl_compile::circuit::Body;

pub use self::builder::Builder;
pub use self::encrypted::{Encrypted, EncryptedOrClear, Plain, PlainInteger, Results};
pub use self::evaluator::Evaluator;
pub use self::int::{Int, Operand};
use self::operation::{Argument, Operation};
use self::trace::{Term, Trace};
pub use self::wraps::{Wrap, WrapWarning};
use crate::{Circuit, Params};

/// How a circuit holds numbers between its inputs and outputs, which are two's-complement bits either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Form {
    /// The fewest bootstraps, with prefix adders where the options' threads would otherwise be idle.
    #[default]
    TwosComplement,
    /// PARMESAN's signed binary digits: more and slower bootstraps in fewer levels, under `lut5`.
    SignedDigits,
}

impl Form {
    /// The preset that this form is meant for.
    pub fn params(self) -> Params {
        match self {
            Self::TwosComplement => Params::default(),
            Self::SignedDigits => Params::built_in("lut5"),
        }
    }
}

impl Circuit {
    /// The form that it was built in, whose [`params`](Form::params) it is meant for. A saved circuit
    /// keeps it, and a netlist's is the default.
    pub fn form(&self) -> Form {
        match self.inner().body() {
            // A model is a program too, but not one on bits.
            Body::Program(program) if program.is_on_bits() => Form::SignedDigits,
            Body::Program(_) | Body::Logic { .. } => Form::TwosComplement,
        }
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/integers.md")]
struct Manual;
