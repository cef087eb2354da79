//! Records the operations of a Python function.

use pyo3::prelude::*;
use pyo3::types::PyFloat;
use whorl::integer::Form;
use whorl_compile::integer::{self as inner, Binary, Operand, Unary};
use whorl_program::port::Type;

use crate::call::Options;
use crate::circuit::Circuit;
use crate::convert::{TypeTuple, error};

#[pyclass(frozen, module = "whorl._native")]
pub struct Term(inner::Term);

#[pymethods]
impl Term {
    #[getter]
    fn r#type(&self) -> TypeTuple {
        let Type {
            width,
            signed,
            fraction,
            ..
        } = self.0.ty();
        (width, signed, fraction)
    }

    #[getter]
    fn is_exact(&self) -> bool {
        self.0.is_exact()
    }
}

/// Operands are this trace's own terms, `int`s or `float`s.
#[pyclass(module = "whorl._native")]
pub struct Trace(inner::Trace);

#[pymethods]
impl Trace {
    #[new]
    fn new() -> Self {
        Self(inner::Trace::default())
    }

    fn input(&mut self, name: &str, ty: TypeTuple) -> PyResult<Term> {
        raised(self.0.input(name, type_from(ty)))
    }

    fn apply(
        &mut self,
        name: &str,
        operands: Vec<Bound<'_, PyAny>>,
        ty: Option<TypeTuple>,
    ) -> PyResult<Term> {
        let operands = operands.iter().map(operand).collect::<PyResult<Vec<_>>>()?;
        let unknown = || {
            error(
                "Circuit",
                format_args!("{name} is no operation on {} operands", operands.len()),
            )
        };
        let trace = &mut self.0;
        raised(match (name, &operands[..], ty.map(type_from)) {
            ("convert", [value], Some(ty)) => trace.convert(value, ty),
            ("cast", [value], Some(ty)) => trace.cast(value, ty),
            ("term", [value], _) => trace.term(value),
            ("exact", [value], _) => trace.term(value).map(inner::Term::into_exact),
            ("neg", [value], _) => trace.unary(Unary::Negate, value),
            ("invert", [value], _) => trace.unary(Unary::Not, value),
            ("abs", [value], _) => trace.unary(Unary::Absolute, value),
            ("signum", [value], _) => trace.unary(Unary::Signum, value),
            ("round", [value, Operand::Integer(position)], _) => {
                trace.round(value, position.try_into().map_err(|_| unknown())?)
            }
            ("select", [condition, if_true, if_false], _) => {
                trace.select(condition, if_true, if_false)
            }
            ("sum", values, _) => trace.sum(values),
            ("lookup", [index, table @ ..], ty) => trace.lookup(table, index, ty),
            (_, [a, b], _) => trace.binary(binary(name).ok_or_else(unknown)?, a, b),
            _ => return Err(unknown()),
        })
    }

    fn lower(
        this: &Bound<'_, Self>,
        outputs: Vec<(String, PyRef<'_, Term>)>,
        signed_digits: bool,
        options: &Options,
    ) -> PyResult<Circuit> {
        let trace = this.borrow().0.clone();
        let outputs: Vec<_> = outputs
            .into_iter()
            .map(|(name, term)| (name, term.0))
            .collect();
        let form = if signed_digits {
            Form::SignedDigits
        } else {
            Form::TwosComplement
        };
        options.run_abandonable(this.py(), move |options| {
            form.lower(&trace, &outputs, options).map(Circuit)
        })
    }
}

fn binary(name: &str) -> Option<Binary> {
    Some(match name {
        "add" => Binary::Add,
        "sub" => Binary::Subtract,
        "mul" => Binary::Multiply,
        "truediv" => Binary::Divide,
        "floordiv" => Binary::FloorDivide,
        "mod" => Binary::Remainder,
        "and" => Binary::And,
        "or" => Binary::Or,
        "xor" => Binary::Xor,
        "lshift" => Binary::ShiftLeft,
        "rshift" => Binary::ShiftRight,
        "pow" => Binary::Power,
        "maximum" => Binary::Maximum,
        "minimum" => Binary::Minimum,
        "lt" => Binary::Less,
        "le" => Binary::LessOrEqual,
        "gt" => Binary::Greater,
        "ge" => Binary::GreaterOrEqual,
        "eq" => Binary::Equal,
        "ne" => Binary::NotEqual,
        _ => return None,
    })
}

fn operand(object: &Bound<'_, PyAny>) -> PyResult<Operand> {
    Ok(match object.cast::<Term>() {
        Ok(term) => Operand::Encrypted(term.get().0),
        Err(_) if object.is_instance_of::<PyFloat>() => Operand::Real(object.extract()?),
        Err(_) => Operand::Integer(object.extract()?),
    })
}

fn type_from((width, signed, fraction): TypeTuple) -> Type {
    Type {
        width,
        signed,
        fraction,
        text: false,
    }
}

fn raised(result: Result<inner::Term, inner::Error>) -> PyResult<Term> {
    result.map(Term).map_err(|failure| match failure {
        inner::Error::Value(_) => error("Value", failure),
        inner::Error::Limit(_) => error("Limit", failure),
        _ => error("Circuit", failure),
    })
}
