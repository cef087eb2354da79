//! An encrypted number inside a circuit, and its operators.

use std::{fmt, ops, ptr};

use num_bigint::BigInt;
use whorl_compile::integer::{self as inner, Binary, Term, Unary};

use super::Builder;
use crate::error::{Result, bail};
use crate::{Type, Value};

/// An encrypted integer or fixed-point number of a [`Builder`]'s circuit.
///
/// It has `+ - * / % & | ^ << >>`, with clear numbers on either side, and unary `-` and `!`. Unlike
/// Rust's integers, `/` rounds down and `%` has the divisor's sign; `x / 0` has all bits set and `x % 0` is
/// `x`. A shift by the width or more, or by an encrypted negative amount, gives 0 (or −1 for `>>` of a
/// negative value). Fixed-point products and quotients are rounded down to the type's last bit.
#[derive(Clone, Copy)]
pub struct Int<'a> {
    pub(super) builder: &'a Builder,
    /// `None` after a mistake, which the builder keeps.
    pub(super) term: Option<Term>,
}

/// An [`Int`] or a clear number: any primitive integer, a [`Value`], or an `f64` beside a fixed-point number.
#[derive(Clone, Debug)]
pub struct Operand<'a>(Source<'a>);

#[derive(Clone, Debug)]
enum Source<'a> {
    Encrypted(Int<'a>),
    Clear(inner::Operand),
}

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident => $operation:ident;)+) => {$(
        $(#[$doc])*
        #[must_use]
        #[track_caller]
        pub fn $name(self, other: impl Into<Operand<'a>>) -> Self {
            self.builder.binary(Binary::$operation, self.into(), other.into())
        }
    )+};
}

impl<'a> Int<'a> {
    /// The declared type or, for an exact value, the smallest that holds it.
    pub fn ty(self) -> Type {
        self.term.map_or(Type::unsigned(1), |term| Type(term.ty()))
    }

    /// The same value without a declared type. Arithmetic among exact values and clear numbers never wraps:
    /// results grow, up to 1,024 bits. Comparisons, sums, signums and table entries are exact already.
    ///
    /// Under [`Form::SignedDigits`](super::Form::SignedDigits) these are PARMESAN's growing integers.
    #[must_use]
    #[doc(alias = "growing")]
    pub fn exact(self) -> Self {
        Self {
            term: self.term.map(Term::into_exact),
            ..self
        }
    }

    /// Rounds down to the type's fraction bits, and wraps to its width.
    #[must_use]
    #[track_caller]
    pub fn cast(self, ty: Type) -> Self {
        self.builder
            .record(&[self.into()], |trace, value| trace.cast(&value[0], ty.0))
    }

    methods! {
        /// 1 if `self < other`, else 0. Values of any two types compare as the numbers that they are.
        lt => Less;
        /// 1 if `self <= other`, else 0.
        le => LessOrEqual;
        /// 1 if `self > other`, else 0.
        gt => Greater;
        /// 1 if `self >= other`, else 0.
        ge => GreaterOrEqual;
        /// 1 if `self == other`, else 0.
        eq => Equal;
        /// 1 if `self != other`, else 0.
        ne => NotEqual;
        /// The greater of the two.
        max => Maximum;
        /// The lesser of the two.
        min => Minimum;
    }

    /// `if_true` where `self`, which must be 0 or 1, is 1; otherwise `if_false`.
    #[must_use]
    #[track_caller]
    pub fn select(self, if_true: impl Into<Operand<'a>>, if_false: impl Into<Operand<'a>>) -> Self {
        let operands = [self.into(), if_true.into(), if_false.into()];
        self.builder.record(&operands, |trace, values| {
            trace.select(&values[0], &values[1], &values[2])
        })
    }

    /// The magnitude; that of a signed type's least value wraps to itself.
    #[must_use]
    #[track_caller]
    pub fn abs(self) -> Self {
        self.unary(Unary::Absolute)
    }

    /// −1, 0 or 1.
    #[must_use]
    #[track_caller]
    pub fn signum(self) -> Self {
        self.unary(Unary::Signum)
    }

    /// The same as `self * self`, which costs less than another product.
    #[must_use]
    #[track_caller]
    pub fn square(self) -> Self {
        self * self
    }

    /// `self` to a clear power.
    #[must_use]
    #[track_caller]
    pub fn pow(self, exponent: u32) -> Self {
        self.builder
            .binary(Binary::Power, self.into(), exponent.into())
    }

    /// The nearest multiple of 2^position, ties upward. Position 0 rounds a fixed-point number to a whole one.
    #[must_use]
    #[track_caller]
    pub fn round(self, position: i32) -> Self {
        self.builder.record(&[self.into()], |trace, value| {
            trace.round(&value[0], position)
        })
    }

    /// The entry of a clear table of integers at the index `self`. The table must cover all that `self` can be.
    #[must_use]
    #[track_caller]
    pub fn lookup(self, table: impl IntoIterator<Item = impl Into<Operand<'a>>>) -> Self {
        self.entry(table.into_iter().map(Into::into), None)
    }

    /// Like [`Self::lookup`], for entries of a declared type, which may be fixed-point.
    #[must_use]
    #[track_caller]
    pub fn lookup_as(
        self,
        table: impl IntoIterator<Item = impl Into<Operand<'a>>>,
        ty: Type,
    ) -> Self {
        self.entry(table.into_iter().map(Into::into), Some(ty))
    }

    #[track_caller]
    fn entry(self, table: impl Iterator<Item = Operand<'a>>, ty: Option<Type>) -> Self {
        let operands: Vec<_> = std::iter::once(self.into()).chain(table).collect();
        self.builder.record(&operands, |trace, values| {
            trace.lookup(&values[1..], &values[0], ty.map(|ty| ty.0))
        })
    }

    #[track_caller]
    fn unary(self, operation: Unary) -> Self {
        self.builder.record(&[self.into()], |trace, value| {
            trace.unary(operation, &value[0])
        })
    }
}

impl Builder {
    #[track_caller]
    fn binary(&self, operation: Binary, a: Operand<'_>, b: Operand<'_>) -> Int<'_> {
        self.record(&[a, b], |trace, values| {
            let is_fixed =
                |value: &_| matches!(value, inner::Operand::Encrypted(term) if term.ty().fraction > 0);
            let is_whole = operation == Binary::Divide && !values.iter().any(is_fixed);
            trace.binary(if is_whole { Binary::FloorDivide } else { operation }, &values[0], &values[1])
        })
    }
}

impl Operand<'_> {
    pub(super) fn within(&self, builder: &Builder) -> Result<inner::Operand> {
        match &self.0 {
            Source::Clear(number) => Ok(number.clone()),
            Source::Encrypted(Int {
                builder: own,
                term: Some(term),
            }) if ptr::eq(*own, builder) => Ok((*term).into()),
            Source::Encrypted(_) => {
                bail!(
                    Circuit,
                    "a value from another builder is used: declare it as an input"
                )
            }
        }
    }
}

impl fmt::Debug for Int<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Int({})", self.ty())
    }
}

impl<'a> From<Int<'a>> for Operand<'a> {
    fn from(value: Int<'a>) -> Self {
        Self(Source::Encrypted(value))
    }
}

impl<'a> From<&Int<'a>> for Operand<'a> {
    fn from(value: &Int<'a>) -> Self {
        (*value).into()
    }
}

impl From<f64> for Operand<'_> {
    fn from(number: f64) -> Self {
        Self(Source::Clear(inner::Operand::Real(number)))
    }
}

impl From<Value> for Operand<'_> {
    fn from(value: Value) -> Self {
        match value.to_signed_bytes() {
            Some(bytes) => Self(Source::Clear(inner::Operand::Integer(
                BigInt::from_signed_bytes_le(&bytes),
            ))),
            None => value.to_f64().into(),
        }
    }
}

macro_rules! clear_integers {
    ($($integer:ty),+) => {$(
        impl From<$integer> for Operand<'_> {
            fn from(integer: $integer) -> Self {
                Self(Source::Clear(inner::Operand::Integer(integer.into())))
            }
        }
    )+};
}

clear_integers!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);

macro_rules! operators {
    ($($operator:ident $method:ident, $assign:ident $assign_method:ident => $operation:ident;)+) => {$(
        impl<'a, T: Into<Operand<'a>>> ops::$operator<T> for Int<'a> {
            type Output = Self;
            #[track_caller]
            fn $method(self, other: T) -> Self {
                self.builder.binary(Binary::$operation, self.into(), other.into())
            }
        }

        impl<'a, T: Into<Operand<'a>>> ops::$assign<T> for Int<'a> {
            #[track_caller]
            fn $assign_method(&mut self, other: T) {
                *self = ops::$operator::$method(*self, other);
            }
        }

        operators!(clear $operator $method $operation: u8, u16, u32, u64, u128, i8, i16, i32, i64, i128, f64, Value);
    )+};
    (clear $operator:ident $method:ident $operation:ident: $($clear:ty),+) => {$(
        impl<'a> ops::$operator<Int<'a>> for $clear {
            type Output = Int<'a>;
            #[track_caller]
            fn $method(self, other: Int<'a>) -> Int<'a> {
                other.builder.binary(Binary::$operation, self.into(), other.into())
            }
        }
    )+};
}

operators! {
    Add add, AddAssign add_assign => Add;
    Sub sub, SubAssign sub_assign => Subtract;
    Mul mul, MulAssign mul_assign => Multiply;
    Div div, DivAssign div_assign => Divide;
    Rem rem, RemAssign rem_assign => Remainder;
    BitAnd bitand, BitAndAssign bitand_assign => And;
    BitOr bitor, BitOrAssign bitor_assign => Or;
    BitXor bitxor, BitXorAssign bitxor_assign => Xor;
    Shl shl, ShlAssign shl_assign => ShiftLeft;
    Shr shr, ShrAssign shr_assign => ShiftRight;
}

impl ops::Neg for Int<'_> {
    type Output = Self;
    #[track_caller]
    fn neg(self) -> Self {
        self.unary(Unary::Negate)
    }
}

impl ops::Not for Int<'_> {
    type Output = Self;
    #[track_caller]
    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
