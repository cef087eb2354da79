//! Circuits written with ordinary operators on encrypted integers and fixed-point numbers.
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

mod int;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::fmt;
use std::panic::Location;

use whorl_compile::integer::{self as inner, Term, Trace};

pub use self::int::{Int, Operand};
use crate::error::{Error, ErrorKind, Result};
use crate::{Circuit, Options, Params, Type};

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
            Self::SignedDigits => Params::preset("lut5").expect("lut5 is a preset"),
        }
    }

    /// For the Python package; not part of the stable interface.
    #[doc(hidden)]
    pub fn lower(
        self,
        trace: &Trace,
        outputs: &[(String, Term)],
        options: &Options,
    ) -> Result<Circuit> {
        let form = match self {
            Self::TwosComplement => inner::Form::TwosComplement {
                threads: options.thread_count(),
            },
            Self::SignedDigits => inner::Form::SignedDigits(self.params().budget()),
        };
        trace
            .lower(outputs, form)
            .map(Circuit::new)
            .map_err(refusal)
    }
}

/// Records the operations on its inputs.
#[derive(Default)]
pub struct Builder {
    trace: RefCell<Trace>,
    outputs: RefCell<Vec<(String, Term)>>,
    mistake: RefCell<Option<Error>>,
}

impl Builder {
    /// A circuit with no inputs or outputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Declares the next input, of 1 to 256 bits.
    #[track_caller]
    pub fn input(&self, name: &str, ty: Type) -> Int<'_> {
        self.record(&[], |trace, _| trace.input(name, ty.0))
    }

    /// A clear number under a type that holds it.
    #[track_caller]
    pub fn constant<'a>(&'a self, value: impl Into<Operand<'a>>, ty: Type) -> Int<'a> {
        self.record(&[value.into()], |trace, value| {
            trace.convert(&value[0], ty.0)
        })
    }

    /// The [exact](Int::exact) sum of values of any types, in one carry-save tree. Cast it to wrap: bits
    /// that are dropped are never computed.
    #[track_caller]
    pub fn sum<'a>(&'a self, values: impl IntoIterator<Item = impl Into<Operand<'a>>>) -> Int<'a> {
        self.record(
            &values.into_iter().map(Into::into).collect::<Vec<_>>(),
            Trace::sum,
        )
    }

    /// Declares the next output.
    #[track_caller]
    pub fn output<'a>(&'a self, name: &str, value: impl Into<Operand<'a>>) {
        let term = self
            .record(&[value.into()], |trace, value| trace.term(&value[0]))
            .term;
        self.outputs
            .borrow_mut()
            .extend(term.map(|term| (name.to_owned(), term)));
    }

    /// The circuit so far, or the first mistake with its place in the source.
    pub fn finish(&self, form: Form, options: &Options) -> Result<Circuit> {
        match self.mistake.borrow().clone() {
            Some(mistake) => Err(mistake),
            None => form.lower(&self.trace.borrow(), &self.outputs.borrow(), options),
        }
    }

    #[track_caller]
    fn record(
        &self,
        operands: &[Operand<'_>],
        operation: impl FnOnce(&mut Trace, &[inner::Operand]) -> Result<Term, inner::Error>,
    ) -> Int<'_> {
        let operands: Result<Vec<_>> = operands
            .iter()
            .map(|operand| operand.within(self))
            .collect();
        let result = operands.and_then(|operands| {
            operation(&mut self.trace.borrow_mut(), &operands).map_err(refusal)
        });
        if let Err(error) = &result {
            self.mistake
                .borrow_mut()
                .get_or_insert(error.clone().at(Location::caller()));
        }
        Int {
            builder: self,
            term: result.ok(),
        }
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("mistake", &self.mistake.borrow())
            .finish_non_exhaustive()
    }
}

fn refusal(error: inner::Error) -> Error {
    let kind = match error {
        inner::Error::Type(_) => ErrorKind::Circuit,
        inner::Error::Value(_) => ErrorKind::Value,
        inner::Error::Limit(_) => ErrorKind::Limit,
        inner::Error::OverBudget(_) => ErrorKind::Params,
    };
    Error::new(kind, error)
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/integers.md")]
struct Manual;
