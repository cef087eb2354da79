//! Operations as data, for bindings and interpreters.

use num_bigint::BigInt;
use whorl_compile::integer::{self as inner, Binary, Operand, Ratio, Unary};
use whorl_compile::text::CaseFolding;

use crate::error::{Error, ErrorKind, Result, bail};
use crate::types::Type;
use crate::value::Value;

/// What to do with some [`Argument`]s. [`Int`](super::Int) says what each operation means.
///
/// Each gives one result, unless it says otherwise. A *record* is a table's entry of one or more fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `a * b`.
    Multiply,
    /// `a / b`, for fixed-point numbers only.
    Divide,
    /// `a / b`, rounded down to a whole number.
    FloorDivide,
    /// `a % b`.
    Remainder,
    /// `a` to a clear power.
    Power,
    /// `a` to a clear power, modulo a third argument.
    PowerModulo,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// `a << b`.
    ShiftLeft,
    /// `a >> b`.
    ShiftRight,
    /// `a < b`.
    Less,
    /// `a <= b`.
    LessOrEqual,
    /// `a > b`.
    Greater,
    /// `a >= b`.
    GreaterOrEqual,
    /// `a == b`.
    Equal,
    /// `a != b`.
    NotEqual,
    /// Gives `a + b`, and whether it wrapped.
    OverflowingAdd,
    /// Gives `a - b`, and whether it wrapped.
    OverflowingSubtract,
    /// Gives `a * b`, and whether it wrapped.
    OverflowingMultiply,
    /// `-a`.
    Negate,
    /// `a` with each bit inverted.
    Not,
    /// The magnitude of `a`.
    Absolute,
    /// −1, 0 or 1.
    Signum,
    /// The nearest multiple of 2 to this power.
    Round(i32),
    /// `a` rounded down and wrapped to this type.
    Cast(Type),
    /// `a` under this type; refused if that could change it.
    Convert(Type),
    /// `a` without its declared type.
    Exact,
    /// `a` times 2 to this power, exactly and at no cost: it has that many fraction bits fewer, or none.
    MovePoint(i32),
    /// `a`, with every wrap on the way to it marked as deliberate.
    Wrapping,
    /// Takes a condition and two sides.
    Select,
    /// The exact sum of any number of arguments.
    Sum,
    /// The greatest of one or more arguments.
    Maximum,
    /// The least of one or more arguments.
    Minimum,
    /// Takes an index and then each field's column of entries, clear or encrypted. Gives a record.
    Lookup {
        /// The fields of a record.
        fields: usize,
        /// The type of every field, if one is declared.
        ty: Option<Type>,
    },
    /// Takes an index, a value and a list. Gives the list with the value at that index.
    Update,
    /// Takes a key, the record for a missing key, the clear keys, and then each field's column of clear
    /// values. Gives a record.
    LookupKey {
        /// The fields of a record.
        fields: usize,
        /// The type of every field, if one is declared.
        ty: Option<Type>,
    },
    /// Takes a key and then some clear keys. Gives whether it is among them.
    IsIn,
    /// Takes a clear regular expression and a text. Gives whether it matches anywhere.
    Matches,
    /// A text with every letter in one case.
    Casefold,
    /// A text with A to Z made a to z.
    CasefoldAscii,
}

/// An encrypted value of type `T`, or a clear one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Argument<T> {
    /// An encrypted value.
    Encrypted(T),
    /// A clear integer or decimal fraction.
    Number(Value),
    /// A clear float, beside a fixed-point number.
    Float(f64),
    /// A clear numerator and denominator.
    Ratio(Value, Value),
    /// A clear text.
    Text(String),
}

impl<T> Argument<T> {
    pub(super) fn encrypted(&self) -> Option<&T> {
        match self {
            Self::Encrypted(value) => Some(value),
            _ => None,
        }
    }

    /// The same argument, with `convert` applied if it is encrypted.
    pub(super) fn map<U>(&self, convert: impl FnOnce(&T) -> U) -> Argument<U> {
        match self {
            Self::Encrypted(value) => Argument::Encrypted(convert(value)),
            Self::Number(number) => Argument::Number(number.clone()),
            Self::Float(number) => Argument::Float(*number),
            Self::Ratio(above, below) => Argument::Ratio(above.clone(), below.clone()),
            Self::Text(text) => Argument::Text(text.clone()),
        }
    }

    pub(super) fn operand(&self, term: impl FnOnce(&T) -> Result<inner::Term>) -> Result<Operand> {
        let (numerator, denominator) = match self {
            Self::Encrypted(value) => return term(value).map(Operand::Encrypted),
            Self::Float(number) => return Ok(Operand::Float(*number)),
            Self::Text(text) => return Ok(Operand::Text(text.clone())),
            Self::Number(number) => number.ratio(),
            Self::Ratio(above, below) => {
                let (above, below) = (above.ratio(), below.ratio());
                (above.0 * below.1, above.1 * below.0)
            }
        };
        if denominator == BigInt::from(1) {
            return Ok(Operand::Integer(numerator));
        }
        match Ratio::new(numerator, denominator) {
            Some(ratio) => Ok(Operand::Ratio(ratio)),
            None => bail!(Value, "a fraction's denominator must not be 0"),
        }
    }
}

impl Operation {
    /// Records it, and gives its results.
    pub(super) fn record(
        &self,
        trace: &mut inner::Trace,
        operands: &[Operand],
    ) -> Result<Vec<inner::Term>> {
        let misfit = || {
            let count = operands.len();
            Error::new(
                ErrorKind::Circuit,
                format!("{self:?} does not take {count} arguments"),
            )
        };
        let one = |result: Result<inner::Term, inner::Error>| result.map(|term| vec![term]);
        let results = match (self, operands) {
            (Self::PowerModulo, [base, exponent, modulus]) => {
                one(trace.power_modulo(base, exponent, modulus))
            }
            (Self::OverflowingAdd, [a, b]) => trace.overflowing(Binary::Add, a, b).map(Vec::from),
            (Self::OverflowingSubtract, [a, b]) => {
                trace.overflowing(Binary::Subtract, a, b).map(Vec::from)
            }
            (Self::OverflowingMultiply, [a, b]) => {
                trace.overflowing(Binary::Multiply, a, b).map(Vec::from)
            }
            (Self::Negate, [value]) => one(trace.unary(Unary::Negate, value)),
            (Self::Not, [value]) => one(trace.unary(Unary::Not, value)),
            (Self::Absolute, [value]) => one(trace.unary(Unary::Absolute, value)),
            (Self::Signum, [value]) => one(trace.unary(Unary::Signum, value)),
            (Self::Round(position), [value]) => one(trace.round(value, *position)),
            (Self::Cast(ty), [value]) => one(trace.cast(value, ty.0)),
            (Self::Convert(ty), [value]) => one(trace.convert(value, ty.0)),
            (Self::Exact, [value]) => one(trace.exact(value)),
            (Self::MovePoint(places), [value]) => one(trace.move_point(value, *places)),
            (Self::Wrapping, [value]) => one(trace.wrapping(value)),
            (Self::Select, [condition, a, b]) => one(trace.select(condition, a, b)),
            (Self::Sum, values) => one(trace.sum(values)),
            (Self::Maximum, values) => one(trace.extreme(Binary::Maximum, values)),
            (Self::Minimum, values) => one(trace.extreme(Binary::Minimum, values)),
            (Self::Lookup { fields, ty }, [index, entries @ ..]) => {
                let columns = columns(entries, *fields).ok_or_else(misfit)?;
                trace.lookup_record(&columns, index, ty.map(|ty| ty.0))
            }
            (Self::Update, [index, value, list @ ..]) => trace.updated(list, index, value),
            (Self::LookupKey { fields, ty }, [key, rest @ ..]) => {
                let (default, entries) = rest.split_at_checked(*fields).ok_or_else(misfit)?;
                let columns = columns(entries, fields + 1).ok_or_else(misfit)?;
                trace.find(columns[0], &columns[1..], key, default, ty.map(|ty| ty.0))
            }
            (Self::IsIn, [key, keys @ ..]) => one(trace.contains(keys, key)),
            (Self::Matches, [pattern, text]) => one(trace.matches(pattern, text)),
            (Self::Casefold, [text]) => one(trace.casefold(text, CaseFolding::unicode())),
            (Self::CasefoldAscii, [text]) => one(trace.casefold(text, CaseFolding::ascii())),
            (_, [a, b]) => one(trace.binary(self.binary().ok_or_else(misfit)?, a, b)),
            _ => return Err(misfit()),
        };
        results.map_err(refusal)
    }

    /// Rust has one `/`, which divides integers as whole numbers.
    pub(super) fn for_operands(self, mut types: impl Iterator<Item = Type>) -> Self {
        if self == Self::Divide && types.all(|ty| ty.fraction_bits() == 0) {
            return Self::FloorDivide;
        }
        self
    }

    fn binary(&self) -> Option<Binary> {
        Some(match self {
            Self::Add => Binary::Add,
            Self::Subtract => Binary::Subtract,
            Self::Multiply => Binary::Multiply,
            Self::Divide => Binary::Divide,
            Self::FloorDivide => Binary::FloorDivide,
            Self::Remainder => Binary::Remainder,
            Self::Power => Binary::Power,
            Self::And => Binary::And,
            Self::Or => Binary::Or,
            Self::Xor => Binary::Xor,
            Self::ShiftLeft => Binary::ShiftLeft,
            Self::ShiftRight => Binary::ShiftRight,
            Self::Less => Binary::Less,
            Self::LessOrEqual => Binary::LessOrEqual,
            Self::Greater => Binary::Greater,
            Self::GreaterOrEqual => Binary::GreaterOrEqual,
            Self::Equal => Binary::Equal,
            Self::NotEqual => Binary::NotEqual,
            _ => return None,
        })
    }
}

/// `entries` cut into this many columns of one length; `None` if they cannot be.
fn columns(entries: &[Operand], count: usize) -> Option<Vec<&[Operand]>> {
    let length = entries.len().checked_div(count)?;
    if length * count != entries.len() || count > entries.len().max(MAX_EMPTY_COLUMNS) {
        return None;
    }
    Some(
        (0..count)
            .map(|column| &entries[column * length..][..length])
            .collect(),
    )
}

/// An empty table takes no arguments, so they do not bound its columns.
const MAX_EMPTY_COLUMNS: usize = 1 << 20;

pub(super) fn refusal(error: inner::Error) -> Error {
    let kind = match error {
        inner::Error::Type(_) => ErrorKind::Circuit,
        inner::Error::Value(_) => ErrorKind::Value,
        inner::Error::Limit(_) => ErrorKind::Limit,
        inner::Error::OverBudget(_) => ErrorKind::Params,
    };
    Error::new(kind, error)
}
