//! The rule for mixed types.
//!
//! Operands with declared types meet in the one that holds all the others. Clear numbers and exact
//! values (comparisons, sums, table entries) have no declared type: they take the one that they meet
//! if it holds all that they can be, and among themselves they never wrap. Text meets only text, and is
//! held as the number whose little-endian bytes are its UTF-8. Anything else is refused.

use std::fmt;

use num_bigint::{BigInt, Sign};
use num_traits::Zero;

use super::Error;
use super::graph::{Graph, Id, Op};
use super::range::Range;
use super::ratio::Ratio;
use super::wraps::WrapId;
use whorl_program::port::Type;

/// The most bits in a declared type.
pub const MAX_WIDTH: u32 = 256;
/// The most bits in an exact value.
pub const MAX_EXACT_WIDTH: u32 = 1024;
/// The most bytes in a text.
pub const MAX_TEXT_BYTES: u32 = 4096;

/// An encrypted value of a [`Trace`](super::Trace).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Term {
    pub(super) node: Id,
    pub(super) ty: Type,
    pub(super) exact: bool,
    /// The first operation on the way to this value that may have wrapped unforeseen.
    pub(super) wrap: Option<WrapId>,
}

impl Term {
    /// The declared type or, for an exact value, the smallest that holds it.
    pub fn ty(self) -> Type {
        self.ty
    }

    pub fn is_exact(self) -> bool {
        self.exact
    }

    /// All the values of its type, in units of the last bit.
    pub fn type_range(self) -> Range {
        Range::of_bits(self.ty.width, self.ty.signed)
    }

    /// Remembers an operand's wrap in place of its own. A widened operand's has been doubted already.
    pub(super) fn inheriting(self, operands: &[&Operand]) -> Self {
        let terms = operands.iter().filter_map(|operand| operand.term());
        let mut not_widened = terms.filter(|term| whole_bits(term.ty) >= whole_bits(self.ty));
        let wrap = not_widened.find_map(|term| term.wrap).or(self.wrap);
        Self { wrap, ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    Encrypted(Term),
    Integer(BigInt),
    /// A factor or divisor keeps its precision. Any other becomes the nearest number with the other
    /// operands' fraction bits.
    Float(f64),
    /// Treated as a float is.
    Ratio(Ratio),
    Text(String),
}

impl From<Term> for Operand {
    fn from(term: Term) -> Self {
        Self::Encrypted(term)
    }
}

impl Operand {
    pub(super) fn term(&self) -> Option<Term> {
        match *self {
            Self::Encrypted(term) => Some(term),
            _ => None,
        }
    }

    /// The fraction bits that it needs, where a clear fraction is given `for_fractions`.
    pub(super) fn fraction(&self, for_fractions: u32) -> u32 {
        match self {
            Self::Encrypted(term) => term.ty.fraction,
            Self::Integer(_) | Self::Text(_) => 0,
            Self::Float(_) | Self::Ratio(_) => for_fractions,
        }
    }

    /// Its type, if it is text.
    pub(super) fn text_type(&self) -> Option<Type> {
        self.declared_type().filter(|ty| ty.text)
    }

    /// A clear factor or divisor. A float that `fraction` bits cannot hold stands for the simple fraction
    /// next to it, so that 1000 · 1.19 is not a hair below 1190.
    pub(super) fn as_meant(&self, fraction: u32) -> Result<Ratio, Error> {
        let ratio = self.ratio()?;
        let is_rounded = matches!(self, Self::Float(_)) && !ratio.is_multiple_of_unit(fraction);
        Ok(if is_rounded {
            ratio.simplified()
        } else {
            ratio
        })
    }

    fn declared_type(&self) -> Option<Type> {
        match self {
            Self::Encrypted(term) if !term.exact => Some(term.ty),
            Self::Text(text) => Some(text_type(text.len())),
            _ => None,
        }
    }

    fn ratio(&self) -> Result<Ratio, Error> {
        let ratio = match self {
            Self::Integer(value) => Ratio::whole(value.clone()),
            Self::Ratio(ratio) => ratio.clone(),
            Self::Float(value) => Ratio::of_float(*value).ok_or_else(|| {
                Error::Value(format!("{value} does not fit any fixed-point type"))
            })?,
            Self::Encrypted(_) | Self::Text(_) => {
                return Err(Error::Type(format!("{self} is no clear number")));
            }
        };
        if ratio.numerator.bits() > ratio.denominator.bits() + u64::from(MAX_EXACT_WIDTH) {
            return Err(too_wide());
        }
        Ok(ratio)
    }
}

/// For messages.
impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Encrypted(term) => write!(f, "a value of type {}", name(term.ty)),
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Ratio(ratio) => write!(f, "{ratio}"),
            Self::Text(text) => write!(f, "{text:?}"),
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
    pub const EXACT_INTEGER: Self = Self::exact_with(0);

    pub const fn exact_with(fraction: u32) -> Self {
        Self {
            declared: None,
            fraction,
        }
    }

    pub fn declared(ty: Type) -> Result<Self, Error> {
        if ty.text && !(1..=MAX_TEXT_BYTES).contains(&(ty.width / 8)) {
            return Err(Error::Limit(format!(
                "a text may have 1 to {MAX_TEXT_BYTES} bytes, not {}",
                ty.width / 8
            )));
        } else if !ty.text && (!(1..=MAX_WIDTH).contains(&ty.width) || ty.fraction > MAX_WIDTH) {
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
    pub fn exact<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> Self {
        let fractions = operands.into_iter().map(|operand| operand.fraction(0));
        Self::exact_with(fractions.max().unwrap_or(0))
    }

    /// What holds any clear value that can be compared with one of this type.
    pub fn for_comparing_with(ty: Type) -> Self {
        Self {
            declared: ty.text.then(|| text_type(MAX_TEXT_BYTES as usize)),
            fraction: ty.fraction,
        }
    }

    pub fn of<'a>(operands: impl IntoIterator<Item = &'a Operand> + Copy) -> Result<Self, Error> {
        let declared = || operands.into_iter().filter_map(Operand::declared_type);
        let Some(widest) = declared().reduce(|a, b| if holds(a, b) { a } else { b }) else {
            return Ok(Self::exact(operands));
        };
        match declared().find(|&ty| !holds(widest, ty)) {
            Some(other) if other.text != widest.text => Err(text_and_number()),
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
        let Some(term) = operand.term() else {
            return Ok(graph.constant(self.clear_units(operand)?));
        };
        if term.ty.text != self.is_text() {
            return Err(text_and_number());
        }
        let node = graph.scaled(
            term.node,
            i64::from(self.fraction) - i64::from(term.ty.fraction),
        );
        let Some(ty) = self.declared else {
            return Ok(node);
        };
        if term.ty.fraction > ty.fraction
            || !Range::of_bits(ty.width, ty.signed).holds(graph.range(node))
        {
            let range = if ty.text {
                String::new()
            } else {
                format!(
                    ", in the range {},",
                    describe(graph.range(term.node), term.ty.fraction)
                )
            };
            return Err(Error::Type(format!(
                "{operand}{range} may not fit {}: cast it to wrap, or use a wider type",
                name(ty)
            )));
        }
        Ok(node)
    }

    /// A clear operand as a whole number of units. It is rounded as an input is, but not down to 0.
    pub fn clear_units(self, operand: &Operand) -> Result<BigInt, Error> {
        let units = self.entry_units(operand)?;
        let is_fraction = matches!(operand, Operand::Float(_) | Operand::Ratio(_));
        if is_fraction && units.is_zero() && !operand.ratio()?.numerator.is_zero() {
            return Err(Error::Value(format!(
                "{operand} would become 0 with {} fraction bits: use a type with more of them",
                self.fraction
            )));
        }
        Ok(units)
    }

    /// A table's entry as a whole number of units. It may be rounded to 0, as the tail of a curve is.
    pub fn entry_units(self, operand: &Operand) -> Result<BigInt, Error> {
        let units = match operand {
            Operand::Text(text) if text.contains('\0') => {
                return Err(Error::Value(format!(
                    "{operand} holds a zero byte, which ends a text"
                )));
            }
            Operand::Text(text) if self.is_text() => {
                BigInt::from_bytes_le(Sign::Plus, text.as_bytes())
            }
            Operand::Text(_) => return Err(text_and_number()),
            _ if self.is_text() => return Err(text_and_number()),
            Operand::Integer(value) if value.bits() > MAX_EXACT_WIDTH.into() => {
                return Err(too_wide());
            }
            Operand::Integer(value) => value << self.fraction,
            _ if self.fraction == 0 => {
                return Err(Error::Type(format!(
                    "{operand} is a float where an integer is needed: use an integer, or cast to a fixed-point type"
                )));
            }
            _ => operand.ratio()?.nearest_units(self.fraction),
        };
        let Some(ty) = self.declared else {
            return Ok(units);
        };
        let needed = Range::new(units.clone(), units.clone());
        if needed.fits(ty.width, ty.signed) {
            return Ok(units);
        } else if ty.text {
            return Err(Error::Value(format!(
                "{operand} is longer than {}",
                name(ty)
            )));
        }
        Err(Error::Value(format!(
            "{operand} does not fit {}, whose range is {}: cast to a type that holds it",
            name(ty),
            describe(&Range::of_bits(ty.width, ty.signed), ty.fraction)
        )))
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
                wrap: None,
            });
        }
        let range = graph.range(value);
        let ty = Type {
            signed: range.is_signed(),
            fraction: self.fraction,
            ..Type::unsigned(range.width())
        };
        if ty.width.max(ty.fraction) > MAX_EXACT_WIDTH {
            return Err(too_wide());
        }
        Ok(Term {
            node: value,
            ty,
            exact: true,
            wrap: None,
        })
    }

    fn is_text(self) -> bool {
        self.declared.is_some_and(|ty| ty.text)
    }
}

pub fn too_wide() -> Error {
    Error::Limit(format!(
        "a value would need more than {MAX_EXACT_WIDTH} bits: cast it to a type that wraps"
    ))
}

fn text_and_number() -> Error {
    Error::Type("text and a number do not mix: give both as text, or both as numbers".into())
}

fn text_type(bytes: usize) -> Type {
    let bytes = bytes.clamp(1, (u32::MAX / 8) as usize) as u32;
    Type {
        text: true,
        ..Type::unsigned(8 * bytes)
    }
}

pub fn name(ty: Type) -> String {
    let sign = if ty.signed { 'i' } else { 'u' };
    match ty.fraction {
        _ if ty.text => format!("text{}", ty.width / 8),
        0 => format!("{sign}{}", ty.width),
        fraction => format!("{sign}{}.{fraction}", ty.width),
    }
}

pub fn describe(range: &Range, fraction: u32) -> String {
    let show = |end: &BigInt| match end.to_string().parse::<f64>() {
        Ok(units) if fraction > 0 => (units * 0.5f64.powi(fraction as i32)).to_string(),
        _ => end.to_string(),
    };
    format!("{} to {}", show(&range.low), show(&range.high))
}

/// The bits before the point, a sign included.
pub fn whole_bits(ty: Type) -> i64 {
    i64::from(ty.width) - i64::from(ty.fraction)
}

fn holds(outer: Type, inner: Type) -> bool {
    let magnitude_bits = |ty: Type| whole_bits(ty) - i64::from(ty.signed);
    outer.text == inner.text
        && outer.fraction >= inner.fraction
        && outer.signed >= inner.signed
        && magnitude_bits(outer) >= magnitude_bits(inner)
}
