//! SQL's values and their types, for what is worked out in the clear.

use std::fmt;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::ToPrimitive;

use crate::cell::{Cell, Date, Decimal};
use crate::error::Result;

/// Values of one type are ordered as SQL orders them, with NULL last.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Boolean(bool),
    Number(BigRational),
    Date(Date),
    Text(String),
    Null,
}

/// The type of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// Of the literal NULL, which suits every type.
    Null,
    /// Of a parameter, and of a column before its file has been read. It suits every type too.
    Unknown,
    Boolean,
    /// A number with so many decimal places.
    Exact(u32),
    /// A number whose places need not end. It is shown as a float.
    Quotient,
    Date,
    Text,
}

impl Value {
    pub fn integer(number: impl Into<BigInt>) -> Self {
        Self::Number(BigRational::from_integer(number.into()))
    }

    pub fn from_cell(cell: &Cell) -> Result<Self> {
        Ok(match cell {
            Cell::Null => Self::Null,
            Cell::Float(number) if number.is_nan() => Self::Null,
            Cell::Float(_) => Self::Number(cell.to_string().parse::<Decimal>()?.to_ratio()),
            Cell::Boolean(truth) => Self::Boolean(*truth),
            Cell::Number(number) => Self::Number(number.to_ratio()),
            Cell::Date(date) => Self::Date(*date),
            Cell::Text(text) => Self::Text(text.clone()),
        })
    }

    pub fn into_cell(self, kind: Kind) -> Cell {
        match (self, kind) {
            (Self::Null, _) => Cell::Null,
            (Self::Boolean(truth), _) => Cell::Boolean(truth),
            (Self::Number(number), Kind::Exact(scale)) => {
                Cell::Number(Decimal::nearest(&number, scale))
            }
            (Self::Number(number), _) => Cell::Float(number.to_f64().unwrap_or(f64::NAN)),
            (Self::Date(date), _) => Cell::Date(date),
            (Self::Text(text), _) => Cell::Text(text),
        }
    }

    pub fn is_true(&self) -> bool {
        *self == Self::Boolean(true)
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Boolean(_) => Kind::Boolean,
            Self::Number(number) if number.is_integer() => Kind::Exact(0),
            Self::Number(_) => Kind::Quotient,
            Self::Date(_) => Kind::Date,
            Self::Text(_) => Kind::Text,
        }
    }
}

impl Kind {
    /// The type that holds the values of both, if they can be compared.
    pub fn join(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => Some(Self::Unknown),
            (Self::Null, kind) | (kind, Self::Null) => Some(kind),
            (Self::Exact(a), Self::Exact(b)) => Some(Self::Exact(a.max(b))),
            (Self::Exact(_), Self::Quotient) | (Self::Quotient, Self::Exact(_)) => {
                Some(Self::Quotient)
            }
            (a, b) => (a == b).then_some(a),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "NULL",
            Self::Unknown => "a parameter",
            Self::Boolean => "a boolean",
            Self::Exact(0) => "an integer",
            Self::Exact(_) | Self::Quotient => "a number",
            Self::Date => "a date",
            Self::Text => "text",
        })
    }
}
