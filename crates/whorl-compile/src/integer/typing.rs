//! The rule for mixed types.
//!
//! Operands with declared types meet in the one that holds all the others. Clear numbers and exact
//! values (comparisons, sums, table entries) have no declared type: they take the one that they meet
//! if it holds all that they can be, and among themselves they never wrap. Anything else is refused.

use num_bigint::BigInt;

use super::Error;
use super::graph::{Graph, Id, Op};
use super::range::Range;
use whorl_program::port::Type;

/// The most bits in a declared type.
pub const MAX_WIDTH: u32 = 256;
/// The most bits in an exact value.
pub const MAX_EXACT_WIDTH: u32 = 1024;

/// An encrypted value of a [`Trace`](super::Trace).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub(super) node: Id,
    pub(super) ty: Type,
    pub(super) exact: bool,
}

impl Term {
    /// The declared type or, for an exact value, the smallest that holds it.
    pub fn ty(self) -> Type {
        self.ty
    }

    pub fn is_exact(self) -> bool {
        self.exact
    }

    /// The same value without its declared type, so that arithmetic on it grows instead of wrapping.
    #[must_use]
    pub fn into_exact(self) -> Self {
        Self {
            exact: true,
            ..self
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Encrypted(Term),
    Integer(BigInt),
    /// It becomes the nearest number with the other operands' fraction bits.
    Real(f64),
}

impl From<Term> for Operand {
    fn from(term: Term) -> Self {
        Self::Encrypted(term)
    }
}

impl Operand {
    pub(super) fn term(&self) -> Option<Term> {
        if let Self::Encrypted(term) = *self {
            Some(term)
        } else {
            None
        }
    }

    /// The fraction bits that it needs, where a real number is given `for_reals`.
    pub(super) fn fraction(&self, for_reals: u32) -> u32 {
        match self {
            Self::Encrypted(term) => term.ty.fraction,
            Self::Integer(_) => 0,
            Self::Real(_) => for_reals,
        }
    }
}

/// The kind of result that some operands give.
#[derive(Clone, Copy)]
pub struct Common {
    /// `None` for an exact result.
    pub declared: Option<Type>,
    pub fraction: u32,
}

impl Common {
    pub const EXACT_INTEGER: Self = Self {
        declared: None,
        fraction: 0,
    };

    pub fn declared(ty: Type) -> Result<Self, Error> {
        if !(1..=MAX_WIDTH).contains(&ty.width) || ty.fraction > MAX_WIDTH {
            return Err(Error::Type(format!(
                "{} is no type for arithmetic: use 1 to {MAX_WIDTH} bits, and at most {MAX_WIDTH} fraction bits",
                name(ty)
            )));
        }
        Ok(Self {
            declared: Some(ty),
            fraction: ty.fraction,
        })
    }

    /// An exact result with as many fraction bits as any operand.
    pub fn exact(operands: &[Operand]) -> Self {
        Self {
            declared: None,
            fraction: operands
                .iter()
                .map(|operand| operand.fraction(0))
                .max()
                .unwrap_or(0),
        }
    }

    pub fn of(operands: &[Operand]) -> Result<Self, Error> {
        let declared = || {
            operands
                .iter()
                .filter_map(Operand::term)
                .filter(|term| !term.exact)
                .map(Term::ty)
        };
        let Some(widest) = declared().reduce(|a, b| if holds(a, b) { a } else { b }) else {
            return Ok(Self::exact(operands));
        };
        match declared().find(|&ty| !holds(widest, ty)) {
            Some(other) => Err(Error::Type(format!(
                "neither {} nor {} holds all values of the other: cast one operand",
                name(other),
                name(widest)
            ))),
            None => Self::declared(widest),
        }
    }

    /// The operand as a whole number of the result's units, refused unless the declared type holds it.
    pub fn admit(self, graph: &mut Graph, operand: &Operand) -> Result<Id, Error> {
        let own_fraction = operand.fraction(self.fraction);
        let node = match *operand {
            Operand::Encrypted(term) => term.node,
            Operand::Integer(ref value) if value.bits() > MAX_EXACT_WIDTH.into() => {
                return Err(too_wide());
            }
            Operand::Integer(ref value) => graph.constant(value.clone()),
            Operand::Real(value) => graph.constant(nearest_units(value, self.fraction)?),
        };
        let node = graph.scaled(node, i64::from(self.fraction) - i64::from(own_fraction));
        let Some(ty) = self.declared else {
            return Ok(node);
        };
        let allowed = Range::of_bits(ty.width, ty.signed);
        if own_fraction <= self.fraction && allowed.holds(graph.range(node)) {
            return Ok(node);
        }
        let misfit = |value: String| {
            let (ty, range) = (name(ty), describe(&allowed, ty.fraction));
            Error::Value(format!(
                "{value} does not fit {ty}, whose range is {range}: cast to a type that holds it"
            ))
        };
        Err(match *operand {
            Operand::Integer(ref value) => misfit(value.to_string()),
            Operand::Real(value) => misfit(value.to_string()),
            Operand::Encrypted(term) => Error::Type(format!(
                "a value of type {}, in the range {}, may not fit {}: cast it to wrap, or use a wider type",
                name(term.ty),
                describe(graph.range(term.node), own_fraction),
                name(ty)
            )),
        })
    }

    /// Wraps a result into the declared type, or finds an exact one's type.
    pub fn result(self, graph: &mut Graph, value: Id) -> Result<Term, Error> {
        if let Some(ty) = self.declared {
            let node = graph.push(Op::Wrap {
                value,
                width: ty.width,
                signed: ty.signed,
            });
            return Ok(Term {
                node,
                ty,
                exact: false,
            });
        }
        let range = graph.range(value);
        let ty = Type {
            width: range.width(),
            signed: range.is_signed(),
            fraction: self.fraction,
            text: false,
        };
        if ty.width.max(ty.fraction) > MAX_EXACT_WIDTH {
            return Err(too_wide());
        }
        Ok(Term {
            node: value,
            ty,
            exact: true,
        })
    }
}

pub fn too_wide() -> Error {
    Error::Limit(format!(
        "a value would need more than {MAX_EXACT_WIDTH} bits: cast it to a type that wraps"
    ))
}

pub fn name(ty: Type) -> String {
    let fraction = if ty.fraction > 0 {
        format!(".{}", ty.fraction)
    } else {
        String::new()
    };
    format!(
        "{}{}{fraction}",
        if ty.signed { 'i' } else { 'u' },
        ty.width
    )
}

pub fn describe(range: &Range, fraction: u32) -> String {
    let show = |end: &BigInt| match end.to_string().parse::<f64>() {
        Ok(units) if fraction > 0 => (units * 0.5f64.powi(fraction as i32)).to_string(),
        _ => end.to_string(),
    };
    format!("{} to {}", show(&range.low), show(&range.high))
}

fn holds(outer: Type, inner: Type) -> bool {
    let whole_bits = |ty: Type| i64::from(ty.width) - i64::from(ty.fraction) - i64::from(ty.signed);
    outer.fraction >= inner.fraction
        && outer.signed >= inner.signed
        && whole_bits(outer) >= whole_bits(inner)
}

/// `value · 2^fraction` rounded to the nearest integer, ties away from zero.
fn nearest_units(value: f64, fraction: u32) -> Result<BigInt, Error> {
    if fraction == 0 {
        return Err(Error::Type(format!(
            "{value:?} is a float where an integer is needed: use an integer, or cast to a fixed-point type"
        )));
    }
    let units = (value * 2f64.powi(fraction as i32)).round();
    match format!("{units:.0}").parse() {
        Ok(_) if units == 0.0 && value != 0.0 => Err(Error::Value(format!(
            "{value} would become 0 with {fraction} fraction bits: use a type with more of them"
        ))),
        Ok(units) => Ok(units),
        Err(_) => Err(Error::Value(format!(
            "{value} does not fit any fixed-point type"
        ))),
    }
}
