//! Errors, types, ports and values as Python sees them.

use std::fmt::Display;

use pyo3::prelude::*;
use whorl::{Port, Type, Value};

/// A `whorl.Error`; `kind` is the name of a [`whorl::ErrorKind`].
pub fn error(kind: &str, message: impl Display) -> PyErr {
    Python::attach(|py| {
        let made = py
            .import("whorl._errors")
            .and_then(|errors| errors.call_method1("Error", (message.to_string(), kind)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

pub trait OrRaise<T> {
    /// Turns a failure into a `whorl.Error`.
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for whorl::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|failure| error(&format!("{:?}", failure.kind()), failure))
    }
}

/// Width, whether signed, fraction bits, and whether text.
pub type TypeTuple = (u32, bool, u32, bool);

pub fn type_from((width, is_signed, fraction_bits, is_text): TypeTuple) -> Type {
    let whole = if is_text {
        Type::text(width / 8)
    } else if is_signed {
        Type::signed(width)
    } else {
        Type::unsigned(width)
    };
    whole.with_fraction_bits(fraction_bits)
}

pub fn type_tuple(ty: Type) -> TypeTuple {
    (
        ty.plain().width(),
        ty.is_signed(),
        ty.fraction_bits(),
        ty.text_bytes().is_some(),
    )
}

/// A Python `int` of any size.
pub fn integer_from(object: &Bound<'_, PyAny>) -> PyResult<Value> {
    if let Ok(small) = object.extract::<i128>() {
        return Ok(small.into());
    }
    let text: String = object.call_method1("__format__", ("#x",))?.extract()?;
    text.parse().or_raise()
}

pub fn port_tuples(ports: &[Port]) -> Vec<(String, TypeTuple)> {
    ports
        .iter()
        .map(|port| (port.name().into(), type_tuple(port.ty())))
        .collect()
}

/// Values cross as text, which `Type._text` writes.
pub fn values_from(texts: &[String]) -> whorl::Result<Vec<Value>> {
    texts.iter().map(|text| text.parse()).collect()
}

/// What `Type._number` reads. Integers are in hexadecimal, for which Python has no limit of length.
pub fn value_text(value: &Value) -> String {
    value.to_hex(0).unwrap_or_else(|| value.to_string())
}
