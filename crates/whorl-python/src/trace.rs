//! Operations on encrypted values: recorded while a Python function is traced, or run at once.

use std::sync::{Arc, RwLock};

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyString, PyTuple};
use whorl::frontend::{self, Argument};
use whorl::integer::{self, Form};

use crate::call::{Options, released};
use crate::circuit::Circuit;
use crate::convert::{
    OrRaise, TypeTuple, error, integer_from, type_from, type_tuple, value_text, values_from,
};
use crate::keys::{Ciphertext, ServerKey};

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(has_signed_digits, module)?)?;
    module.add_function(wrap_pyfunction!(made_exact, module)?)?;
    module.add_class::<Operation>()?;
    module.add_class::<Term>()?;
    module.add_class::<Trace>()?;
    module.add_class::<Evaluator>()
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Operation(pub frontend::Operation);

#[pymethods]
impl Operation {
    /// `number` is the position to round at, the places to move a point, or the fields of a table's records.
    #[new]
    #[pyo3(signature = (name, ty = None, number = 0))]
    fn new(name: &str, ty: Option<TypeTuple>, number: i32) -> PyResult<Self> {
        use frontend::Operation::*;
        let fields = number.unsigned_abs() as usize;
        Ok(Self(match (name, ty.map(type_from)) {
            ("add", _) => Add,
            ("sub", _) => Subtract,
            ("mul", _) => Multiply,
            ("truediv", _) => Divide,
            ("floordiv", _) => FloorDivide,
            ("mod", _) => Remainder,
            ("pow", _) => Power,
            ("pow_mod", _) => PowerModulo,
            ("and", _) => And,
            ("or", _) => Or,
            ("xor", _) => Xor,
            ("lshift", _) => ShiftLeft,
            ("rshift", _) => ShiftRight,
            ("lt", _) => Less,
            ("le", _) => LessOrEqual,
            ("gt", _) => Greater,
            ("ge", _) => GreaterOrEqual,
            ("eq", _) => Equal,
            ("ne", _) => NotEqual,
            ("overflowing_add", _) => OverflowingAdd,
            ("overflowing_sub", _) => OverflowingSubtract,
            ("overflowing_mul", _) => OverflowingMultiply,
            ("neg", _) => Negate,
            ("invert", _) => Not,
            ("abs", _) => Absolute,
            ("signum", _) => Signum,
            ("round", _) => Round(number),
            ("cast", Some(ty)) => Cast(ty),
            ("convert", Some(ty)) => Convert(ty),
            ("exact", _) => Exact,
            ("move_point", _) => MovePoint(number),
            ("wrapping", _) => Wrapping,
            ("select", _) => Select,
            ("sum", _) => Sum,
            ("maximum", _) => Maximum,
            ("minimum", _) => Minimum,
            ("lookup", ty) => Lookup { fields, ty },
            ("update", _) => Update,
            ("lookup_key", ty) => LookupKey { fields, ty },
            ("is_in", _) => IsIn,
            ("matches", _) => Matches,
            ("casefold", _) => Casefold,
            ("casefold_ascii", _) => CasefoldAscii,
            _ => return Err(error("Circuit", format_args!("{name} is no operation"))),
        }))
    }
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Term(frontend::Term);

#[pymethods]
impl Term {
    #[getter]
    fn r#type(&self) -> TypeTuple {
        type_tuple(self.0.ty())
    }

    #[getter]
    fn is_exact(&self) -> bool {
        self.0.is_exact()
    }
}

/// A wrap's file, line, operation, type, true result and wrapped result.
type WrapTuple = (String, u32, &'static str, TypeTuple, String, String);

/// It is written only while its function is traced, and only read from then on, so nothing waits for the
/// lock. Sharing it spares each lowering a copy.
#[pyclass(frozen, module = "whorl._native")]
pub struct Trace(Arc<RwLock<frontend::Trace>>);

const NOT_POISONED: &str = "no step of the trace has panicked";

#[pymethods]
impl Trace {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    fn input(&self, name: &str, ty: TypeTuple) -> PyResult<Term> {
        let mut trace = self.0.write().expect(NOT_POISONED);
        trace.input(name, type_from(ty)).map(Term).or_raise()
    }

    fn input_for(&self, name: &str, value: &Ciphertext) -> PyResult<Term> {
        let mut trace = self.0.write().expect(NOT_POISONED);
        trace.input_for(name, &value.0).map(Term).or_raise()
    }

    /// The term's least and greatest units, in hexadecimal.
    fn range(&self, term: &Term) -> PyResult<(String, String)> {
        let trace = self.0.read().expect(NOT_POISONED);
        let [least, greatest] = trace.range(&term.0).or_raise()?;
        Ok((value_text(&least), value_text(&greatest)))
    }

    fn apply(
        &self,
        operation: &Operation,
        operands: Vec<Bound<'_, PyAny>>,
        file: &Bound<'_, PyString>,
        line: u32,
    ) -> PyResult<Vec<Term>> {
        let arguments = operands
            .iter()
            .map(term_argument)
            .collect::<PyResult<Vec<_>>>()?;
        let mut trace = self.0.write().expect(NOT_POISONED);
        trace.at(&file.to_string_lossy(), line);
        let results = trace.apply(&operation.0, &arguments).or_raise()?;
        Ok(results.into_iter().map(Term).collect())
    }

    fn output(&self, name: &str, operand: &Bound<'_, PyAny>) -> PyResult<TypeTuple> {
        let argument = term_argument(operand)?;
        let mut trace = self.0.write().expect(NOT_POISONED);
        trace.output(name, &argument).map(type_tuple).or_raise()
    }

    fn finish(&self, py: Python<'_>, signed_digits: bool, options: &Options) -> PyResult<Circuit> {
        let trace = Arc::clone(&self.0);
        let form = if signed_digits {
            Form::SignedDigits
        } else {
            Form::TwosComplement
        };
        options.run_abandonable(py, move |options| {
            trace
                .read()
                .expect(NOT_POISONED)
                .finish(form, options)
                .map(Circuit)
        })
    }

    /// Each warning's file, line and message.
    fn warnings(&self) -> Vec<(String, u32, String)> {
        let warnings = self.0.read().expect(NOT_POISONED).warnings();
        let parts = |warning: &integer::WrapWarning| {
            (
                warning.file().into(),
                warning.line(),
                warning.message().into(),
            )
        };
        warnings.iter().map(parts).collect()
    }

    fn wraps_on(&self, py: Python<'_>, values: Vec<String>) -> PyResult<Vec<WrapTuple>> {
        let wraps = released(py, || {
            self.0
                .read()
                .expect(NOT_POISONED)
                .wraps_on(&values_from(&values)?)
        })?;
        let parts = |wrap: integer::Wrap| {
            let (exact, wrapped) = (value_text(&wrap.exact), value_text(&wrap.wrapped));
            (
                wrap.file,
                wrap.line,
                wrap.operation,
                type_tuple(wrap.ty),
                exact,
                wrapped,
            )
        };
        Ok(wraps.into_iter().map(parts).collect())
    }
}

#[pyfunction]
fn made_exact(ciphertext: &Ciphertext) -> Ciphertext {
    Ciphertext(ciphertext.0.exact())
}

/// Whether a circuit, perhaps from a file, was built in signed digits.
#[pyfunction]
fn has_signed_digits(circuit: &Circuit) -> bool {
    circuit.0.form() == Form::SignedDigits
}

#[pyclass(frozen, module = "whorl._native")]
pub struct Evaluator(integer::Evaluator);

#[pymethods]
impl Evaluator {
    #[new]
    fn new(server: &ServerKey) -> Self {
        Self(integer::Evaluator::new(&server.0))
    }

    fn apply(
        &self,
        py: Python<'_>,
        operation: &Operation,
        operands: Vec<Bound<'_, PyAny>>,
        options: &Options,
    ) -> PyResult<Vec<Ciphertext>> {
        let mut arguments = Vec::new();
        for operand in &operands {
            arguments.push(match operand.cast::<Ciphertext>() {
                Ok(ciphertext) => Argument::Encrypted(ciphertext.get().0.clone()),
                Err(_) => clear_argument(operand)?,
            });
        }
        let results = options.run(py, |options| {
            self.0.apply(&operation.0, &arguments, options)
        })?;
        Ok(results.into_iter().map(Ciphertext).collect())
    }
}

fn term_argument(object: &Bound<'_, PyAny>) -> PyResult<Argument<frontend::Term>> {
    match object.cast::<Term>() {
        Ok(term) => Ok(Argument::Encrypted(term.get().0.clone())),
        Err(_) => clear_argument(object),
    }
}

/// An `int`, a `float`, a `str`, or a numerator and a denominator.
fn clear_argument<T>(object: &Bound<'_, PyAny>) -> PyResult<Argument<T>> {
    if object.is_instance_of::<PyFloat>() {
        Ok(Argument::Float(object.extract()?))
    } else if object.is_instance_of::<PyString>() {
        let invalid = |_| error("Value", "a text holds a lone surrogate, which UTF-8 cannot");
        Ok(Argument::Text(object.extract().map_err(invalid)?))
    } else if object.is_instance_of::<PyTuple>() {
        let numerator = integer_from(&object.get_item(0)?)?;
        Ok(Argument::Ratio(
            numerator,
            integer_from(&object.get_item(1)?)?,
        ))
    } else {
        Ok(Argument::Number(integer_from(object)?))
    }
}
