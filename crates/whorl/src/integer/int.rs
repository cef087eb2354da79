//! An encrypted number inside a circuit, and its operators.

use std::{fmt, ops, ptr};

use whorl_compile::integer as inner;

use super::builder::Builder;
use super::operation::{Argument, Operation};
use super::trace::{Term, Trace};
use crate::error::{Result, bail};
use crate::types::Type;
use crate::value::Value;

/// An encrypted integer or fixed-point number of a [`Builder`]'s circuit.
///
/// It has `+ - * / % & | ^ << >>`, with clear numbers on either side, and unary `-` and `!`. Unlike
/// Rust's integers, `/` rounds down and `%` has the divisor's sign; `x / 0` has all bits set and `x % 0` is
/// `x`. A shift by the width or more, or by an encrypted negative amount, gives 0 (or −1 for `>>` of a
/// negative value). Fixed-point products and quotients are rounded down to the type's last bit; a
/// clear factor or divisor is not rounded first.
#[derive(Clone, Copy)]
pub struct Int<'a> {
    pub(super) builder: &'a Builder,
    /// `None` after a mistake, which the builder keeps.
    pub(super) term: Option<inner::Term>,
}

/// An [`Int`] or a clear number: any primitive integer, a [`Value`], or an `f64` beside a fixed-point number.
/// Beside a text, a `&str`.
#[derive(Clone, Debug)]
pub struct Operand<'a>(Argument<Int<'a>>);

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident => $operation:ident;)+) => {$(
        $(#[$doc])*
        #[must_use]
        #[track_caller]
        pub fn $name(self, other: impl Into<Operand<'a>>) -> Self {
            self.builder.record(Operation::$operation, [self.into(), other.into()])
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
    #[track_caller]
    pub fn exact(self) -> Self {
        self.unary(Operation::Exact)
    }

    /// The same value, with every wrap on the way to it marked as deliberate, as in a hash. Neither
    /// [`Builder::warnings`] nor [`Builder::wraps_on`] reports those.
    #[must_use]
    #[track_caller]
    pub fn wrapping(self) -> Self {
        self.unary(Operation::Wrapping)
    }

    /// `self + other`, and 1 if that wrapped.
    #[must_use]
    #[track_caller]
    pub fn overflowing_add(self, other: impl Into<Operand<'a>>) -> (Self, Self) {
        self.overflowing(Operation::OverflowingAdd, other.into())
    }

    /// `self - other`, and 1 if that wrapped.
    #[must_use]
    #[track_caller]
    pub fn overflowing_sub(self, other: impl Into<Operand<'a>>) -> (Self, Self) {
        self.overflowing(Operation::OverflowingSubtract, other.into())
    }

    /// `self * other`, and 1 if that wrapped.
    #[must_use]
    #[track_caller]
    pub fn overflowing_mul(self, other: impl Into<Operand<'a>>) -> (Self, Self) {
        self.overflowing(Operation::OverflowingMultiply, other.into())
    }

    /// Rounds down to the type's fraction bits, and wraps to its width.
    #[must_use]
    #[track_caller]
    pub fn cast(self, ty: Type) -> Self {
        self.unary(Operation::Cast(ty))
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
        self.builder.record(Operation::Select, operands)
    }

    /// The magnitude; that of a signed type's least value wraps to itself.
    #[must_use]
    #[track_caller]
    pub fn abs(self) -> Self {
        self.unary(Operation::Absolute)
    }

    /// −1, 0 or 1.
    #[must_use]
    #[track_caller]
    pub fn signum(self) -> Self {
        self.unary(Operation::Signum)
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
            .record(Operation::Power, [self.into(), exponent.into()])
    }

    /// `self` to a clear power, modulo `modulus`, which must be unable to be 0. Nothing wraps on the way.
    #[must_use]
    #[track_caller]
    pub fn pow_mod(self, exponent: impl Into<Value>, modulus: impl Into<Operand<'a>>) -> Self {
        let operands = [self.into(), exponent.into().into(), modulus.into()];
        self.builder.record(Operation::PowerModulo, operands)
    }

    /// The nearest multiple of 2^position, ties upward. Position 0 rounds a fixed-point number to a whole one.
    #[must_use]
    #[track_caller]
    pub fn round(self, position: i32) -> Self {
        self.unary(Operation::Round(position))
    }

    #[track_caller]
    fn unary(self, operation: Operation) -> Self {
        self.builder.record(operation, [self.into()])
    }

    #[track_caller]
    fn overflowing(self, operation: Operation, other: Operand<'a>) -> (Self, Self) {
        let results = self
            .builder
            .record_several(operation, [self.into(), other], 2);
        (results[0], results[1])
    }
}

impl Operand<'_> {
    /// This operand as an argument for the builder's trace.
    pub(super) fn within(&self, builder: &Builder, trace: &Trace) -> Result<Argument<Term>> {
        if let Some(int) = self.0.encrypted()
            && (int.term.is_none() || !ptr::eq(int.builder, builder))
        {
            bail!(
                Circuit,
                "a value from another builder is used: declare it as an input"
            );
        }
        Ok(self
            .0
            .map(|int| trace.own(int.term.expect("it was checked above"))))
    }
}

impl fmt::Debug for Int<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Int({})", self.ty())
    }
}

impl<'a> From<Int<'a>> for Operand<'a> {
    fn from(value: Int<'a>) -> Self {
        Self(Argument::Encrypted(value))
    }
}

impl<'a> From<&Int<'a>> for Operand<'a> {
    fn from(value: &Int<'a>) -> Self {
        (*value).into()
    }
}

impl From<f64> for Operand<'_> {
    fn from(number: f64) -> Self {
        Self(Argument::Float(number))
    }
}

impl From<Value> for Operand<'_> {
    fn from(value: Value) -> Self {
        Self(Argument::Number(value))
    }
}

impl From<&str> for Operand<'_> {
    fn from(text: &str) -> Self {
        Self(Argument::Text(text.into()))
    }
}

macro_rules! clear_integers {
    ($($integer:ty),+) => {$(
        impl From<$integer> for Operand<'_> {
            fn from(integer: $integer) -> Self {
                Self(Argument::Number(integer.into()))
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
                self.builder.record(Operation::$operation, [self.into(), other.into()])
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
                other.builder.record(Operation::$operation, [self.into(), other.into()])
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
        self.unary(Operation::Negate)
    }
}

impl ops::Not for Int<'_> {
    type Output = Self;
    #[track_caller]
    fn not(self) -> Self {
        self.unary(Operation::Not)
    }
}
