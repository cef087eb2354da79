//! Records operations that are given as data.

use std::fmt;
use std::sync::Arc;

use whorl_compile::integer::{self as inner, Range};

use super::Form;
use super::operation::{Argument, Operation, refusal};
use super::wraps::{Wrap, WrapWarning};
use crate::bounds::Bounds;
use crate::ciphertext::Ciphertext;
use crate::circuit::Circuit;
use crate::error::{Result, bail};
use crate::options::Options;
use crate::port::Port;
use crate::types::Type;
use crate::value::Value;

/// An encrypted value of a [`Trace`].
#[derive(Clone, Debug)]
pub struct Term {
    pub(super) inner: inner::Term,
    trace: Arc<()>,
}

impl Term {
    /// The declared type or, for an exact value, the smallest that holds it.
    pub fn ty(&self) -> Type {
        Type(self.inner.ty())
    }

    /// Whether it has no declared type, so that arithmetic on it grows instead of wrapping.
    pub fn is_exact(&self) -> bool {
        self.inner.is_exact()
    }
}

/// What a [`Builder`](super::Builder) records on, for bindings and interpreters: operations are data, and
/// each fails at once.
///
/// ```
/// use whorl::frontend::{Argument, Operation, Trace};
/// use whorl::integer::Form;
/// use whorl::{Options, Params, Type};
///
/// let mut trace = Trace::new();
/// let x = Argument::Encrypted(trace.input("x", Type::unsigned(8))?);
/// let triple = trace.apply(&Operation::Multiply, &[x, Argument::Number(3.into())])?.remove(0);
/// trace.output("y", &Argument::Encrypted(triple))?;
///
/// let options = Options::new();
/// let program = trace.finish(Form::default(), &options)?.compile(&Params::default(), &options)?;
/// assert_eq!(program.simulate(&[7.into()])?, [21.into()]);
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Default)]
pub struct Trace {
    pub(super) inner: inner::Trace,
    outputs: Vec<(String, inner::Term)>,
    /// Its address tells this trace's terms from another's.
    identity: Arc<()>,
}

impl Trace {
    /// A circuit with no inputs or outputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Says which line of the user's program the next operations come from, for reports of wraps.
    pub fn at(&mut self, file: &str, line: u32) {
        self.inner.at(file, line);
    }

    /// Declares the next input.
    pub fn input(&mut self, name: &str, ty: Type) -> Result<Term> {
        let term = self.inner.input(name, ty.0).map_err(refusal)?;
        Ok(self.own(term))
    }

    /// Declares an input for this ciphertext, with all that is known of its range.
    pub fn input_for(&mut self, name: &str, value: &Ciphertext) -> Result<Term> {
        self.input_within(name, value.ty(), value.bounds())
    }

    /// The least and the greatest value that a term can have, in units of its last bit.
    pub fn range(&self, term: &Term) -> Result<[Value; 2]> {
        let range = self.inner.range(self.inner_term(term)?);
        Ok([&range.low, &range.high].map(|end| Value::integer(end.clone())))
    }

    /// Declares an input that stands for an earlier result.
    pub(super) fn input_within(&mut self, name: &str, ty: Type, bounds: &Bounds) -> Result<Term> {
        let range = match bounds.range.clone() {
            Some((least, greatest)) => Range::new(least, greatest),
            None => Range::of_bits(ty.width(), ty.is_signed()),
        };
        let term = self.inner.input_within(name, ty.0, range, bounds.exact);
        Ok(self.own(term.map_err(refusal)?))
    }

    /// Records an operation, and gives its results.
    pub fn apply(
        &mut self,
        operation: &Operation,
        arguments: &[Argument<Term>],
    ) -> Result<Vec<Term>> {
        let operands = arguments.iter().map(|argument| self.operand(argument));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let results = operation.record(&mut self.inner, &operands)?;
        Ok(results.into_iter().map(|term| self.own(term)).collect())
    }

    /// Declares the next output, and gives its type.
    pub fn output(&mut self, name: &str, value: &Argument<Term>) -> Result<Type> {
        let operand = self.operand(value)?;
        let term = self.inner.term(&operand).map_err(refusal)?;
        self.outputs.push((name.into(), term));
        Ok(Type(term.ty()))
    }

    /// The circuit so far.
    pub fn finish(&self, form: Form, options: &Options) -> Result<Circuit> {
        let form = match form {
            Form::TwosComplement => inner::Form::TwosComplement {
                threads: options.thread_count(),
                costs: form.params().budget().costs,
            },
            Form::SignedDigits => inner::Form::SignedDigits(form.params().budget()),
        };
        let circuit = self.inner.lower(&self.outputs, form).map_err(refusal)?;
        let bounds = self.outputs.iter().map(|&(_, term)| self.bounds(term));
        Ok(Circuit::new(circuit).with_output_bounds(bounds.collect()))
    }

    /// The wraps that look unintended, one for each line.
    pub fn warnings(&self) -> Vec<WrapWarning> {
        self.inner.warnings().into_iter().map(WrapWarning).collect()
    }

    /// The wraps that happen on one clear value for each input, in order.
    pub fn wraps_on(&self, inputs: &[Value]) -> Result<Vec<Wrap>> {
        let mut ports = Vec::new();
        let mut first = 0;
        for (name, ty) in self.inner.inputs() {
            ports.push(Port::lone(name, Type(*ty), first));
            first += ty.width;
        }
        let bits = Port::bits_of(&ports, inputs)?;
        let occurrences = self.inner.wraps_on(&bits, &self.outputs);
        Ok(occurrences.into_iter().map(Wrap::new).collect())
    }

    pub(super) fn own(&self, inner: inner::Term) -> Term {
        Term {
            inner,
            trace: Arc::clone(&self.identity),
        }
    }

    fn operand(&self, argument: &Argument<Term>) -> Result<inner::Operand> {
        argument.operand(|term| self.inner_term(term))
    }

    fn inner_term(&self, term: &Term) -> Result<inner::Term> {
        if !Arc::ptr_eq(&term.trace, &self.identity) {
            bail!(
                Circuit,
                "a value from another trace is used: declare it as an input"
            );
        }
        Ok(term.inner)
    }

    fn bounds(&self, term: inner::Term) -> Bounds {
        let range = self.inner.range(term);
        let is_narrower = *range != term.type_range() && !term.ty().text;
        Bounds {
            exact: term.is_exact(),
            range: is_narrower.then(|| (range.low.clone(), range.high.clone())),
        }
    }
}

impl fmt::Debug for Trace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trace").finish_non_exhaustive()
    }
}
