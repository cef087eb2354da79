//! A circuit in the making, which keeps the first mistake so that operators need not fail.

use std::cell::RefCell;
use std::fmt;
use std::panic::Location;

use super::Form;
use super::int::{Int, Operand};
use super::operation::{Argument, Operation};
use super::trace::{Term, Trace};
use super::wraps::{Wrap, WrapWarning};
use crate::circuit::Circuit;
use crate::error::{Error, Result};
use crate::options::Options;
use crate::types::Type;
use crate::value::Value;

/// Records the operations on its inputs.
#[derive(Default)]
pub struct Builder {
    trace: RefCell<Trace>,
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
        self.int(self.attempt(|trace| trace.input(name, ty)).as_ref())
    }

    /// A clear number under a type that holds it.
    #[track_caller]
    pub fn constant<'a>(&'a self, value: impl Into<Operand<'a>>, ty: Type) -> Int<'a> {
        self.record(Operation::Convert(ty), [value.into()])
    }

    /// The [exact](Int::exact) sum of values of any types, in one carry-save tree. Cast it to wrap: bits
    /// that are dropped are never computed.
    #[track_caller]
    pub fn sum<'a>(&'a self, values: impl IntoIterator<Item = impl Into<Operand<'a>>>) -> Int<'a> {
        self.record(Operation::Sum, values.into_iter().map(Into::into))
    }

    /// The greatest of one or more values, by a balanced tree.
    #[track_caller]
    pub fn maximum<'a>(
        &'a self,
        values: impl IntoIterator<Item = impl Into<Operand<'a>>>,
    ) -> Int<'a> {
        self.record(Operation::Maximum, values.into_iter().map(Into::into))
    }

    /// The least of one or more values, by a balanced tree.
    #[track_caller]
    pub fn minimum<'a>(
        &'a self,
        values: impl IntoIterator<Item = impl Into<Operand<'a>>>,
    ) -> Int<'a> {
        self.record(Operation::Minimum, values.into_iter().map(Into::into))
    }

    /// Declares the next output.
    #[track_caller]
    pub fn output<'a>(&'a self, name: &str, value: impl Into<Operand<'a>>) {
        let value = value.into();
        self.attempt(|trace| trace.output(name, &value.within(self, trace)?));
    }

    /// The circuit so far, or the first mistake with its place in the source.
    pub fn finish(&self, form: Form, options: &Options) -> Result<Circuit> {
        self.check()?;
        self.trace.borrow().finish(form, options)
    }

    /// The operations that can wrap where that looks unintended, as when the result is widened next.
    pub fn warnings(&self) -> Vec<WrapWarning> {
        self.trace.borrow().warnings()
    }

    /// The wraps that happen on one clear value for each input, each with its place in the source.
    pub fn wraps_on(&self, inputs: &[Value]) -> Result<Vec<Wrap>> {
        self.check()?;
        self.trace.borrow().wraps_on(inputs)
    }

    /// Records an operation of one result.
    #[track_caller]
    pub(super) fn record<'a>(
        &'a self,
        operation: Operation,
        operands: impl IntoIterator<Item = Operand<'a>>,
    ) -> Int<'a> {
        self.record_several(operation, operands, 1)[0]
    }

    /// Records an operation of `count` results.
    #[track_caller]
    pub(super) fn record_several<'a>(
        &'a self,
        operation: Operation,
        operands: impl IntoIterator<Item = Operand<'a>>,
        count: usize,
    ) -> Vec<Int<'a>> {
        // The iterator may itself record, so it is finished before the trace is borrowed.
        let operands: Vec<_> = operands.into_iter().collect();
        let results = self.attempt(|trace| {
            let arguments = operands.iter().map(|operand| operand.within(self, trace));
            let arguments = arguments.collect::<Result<Vec<_>>>()?;
            let encrypted = arguments.iter().filter_map(Argument::encrypted);
            trace.apply(&operation.for_operands(encrypted.map(Term::ty)), &arguments)
        });
        let results = results.unwrap_or_default();
        (0..count).map(|at| self.int(results.get(at))).collect()
    }

    /// Takes one step on the trace, from the caller's line. `None` if that is a mistake.
    #[track_caller]
    pub(super) fn attempt<T>(&self, step: impl FnOnce(&mut Trace) -> Result<T>) -> Option<T> {
        let place = Location::caller();
        let mut trace = self.trace.borrow_mut();
        trace.at(place.file(), place.line());
        match step(&mut trace) {
            Ok(result) => Some(result),
            Err(error) => {
                self.mistake.borrow_mut().get_or_insert(error.at(place));
                None
            }
        }
    }

    fn int(&self, term: Option<&Term>) -> Int<'_> {
        Int {
            builder: self,
            term: term.map(|term| term.inner),
        }
    }

    fn check(&self) -> Result<()> {
        self.mistake.borrow().clone().map_or(Ok(()), Err)
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("mistake", &self.mistake.borrow())
            .finish_non_exhaustive()
    }
}
