//! What can be done with an [`Encrypted`] value. Nothing here runs: it only records.

use std::sync::Arc;
use std::{iter, ops};

use super::{Encrypted, Node, Plain, PlainInteger};
use crate::integer::{Argument, Operation};

/// The other side of an operation: an [`Encrypted<T>`], a reference to one, or a clear `T`.
pub trait EncryptedOrClear<T> {
    #[doc(hidden)]
    fn argument(&self) -> Argument<Arc<Node>>;
}

impl<T: Plain> EncryptedOrClear<T> for T {
    fn argument(&self) -> Argument<Arc<Node>> {
        Argument::Number((*self).into())
    }
}

impl<T: Plain> EncryptedOrClear<T> for Encrypted<T> {
    fn argument(&self) -> Argument<Arc<Node>> {
        Argument::Encrypted(self.node.clone())
    }
}

impl<T: Plain> EncryptedOrClear<T> for &Encrypted<T> {
    fn argument(&self) -> Argument<Arc<Node>> {
        Argument::Encrypted(self.node.clone())
    }
}

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident => $operation:ident, $result:ty;)+) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $name(&self, other: impl EncryptedOrClear<T>) -> Encrypted<$result> {
            self.binary(Operation::$operation, other.argument())
        }
    )+};
}

impl<T: Plain> Encrypted<T> {
    methods! {
        /// `self == other`.
        eq => Equal, bool;
        /// `self != other`.
        ne => NotEqual, bool;
    }

    /// Rust's `self as U`.
    #[must_use]
    pub fn cast<U: PlainInteger>(&self) -> Encrypted<U> {
        self.unary(Operation::Cast(U::TYPE))
    }

    fn unary<U: Plain>(&self, operation: Operation) -> Encrypted<U> {
        Encrypted::record(operation, [self.as_argument()])
    }

    fn binary<U: Plain>(&self, operation: Operation, other: Argument<Arc<Node>>) -> Encrypted<U> {
        Encrypted::record(operation, [self.as_argument(), other])
    }

    fn as_argument(&self) -> Argument<Arc<Node>> {
        Argument::Encrypted(self.node.clone())
    }
}

impl Encrypted<bool> {
    /// `if self { if_true } else { if_false }`. Both sides are computed.
    #[must_use]
    #[doc(alias = "if_then_else")]
    pub fn select<T: Plain>(
        &self,
        if_true: impl EncryptedOrClear<T>,
        if_false: impl EncryptedOrClear<T>,
    ) -> Encrypted<T> {
        let arguments = [self.as_argument(), if_true.argument(), if_false.argument()];
        Encrypted::record(Operation::Select, arguments)
    }
}

impl<T: PlainInteger> Encrypted<T> {
    methods! {
        /// `self < other`.
        lt => Less, bool;
        /// `self <= other`.
        le => LessOrEqual, bool;
        /// `self > other`.
        gt => Greater, bool;
        /// `self >= other`.
        ge => GreaterOrEqual, bool;
        /// The greater of the two.
        max => Maximum, T;
        /// The lesser of the two.
        min => Minimum, T;
    }

    /// The magnitude; that of `MIN` is `MIN`.
    #[must_use]
    pub fn abs(&self) -> Self {
        self.unary(Operation::Absolute)
    }

    /// `self` to a clear power.
    #[must_use]
    pub fn pow(&self, exponent: u32) -> Self {
        self.binary(Operation::Power, Argument::Number(exponent.into()))
    }

    /// `self + other`, and whether that wrapped.
    #[must_use]
    pub fn overflowing_add(&self, other: impl EncryptedOrClear<T>) -> (Self, Encrypted<bool>) {
        self.overflowing(Operation::OverflowingAdd, other.argument())
    }

    /// `self - other`, and whether that wrapped.
    #[must_use]
    pub fn overflowing_sub(&self, other: impl EncryptedOrClear<T>) -> (Self, Encrypted<bool>) {
        self.overflowing(Operation::OverflowingSubtract, other.argument())
    }

    /// `self * other`, and whether that wrapped.
    #[must_use]
    pub fn overflowing_mul(&self, other: impl EncryptedOrClear<T>) -> (Self, Encrypted<bool>) {
        self.overflowing(Operation::OverflowingMultiply, other.argument())
    }

    /// Rotates the bits toward the most significant.
    #[must_use]
    pub fn rotate_left(&self, places: u32) -> Self {
        let (bits, width) = (self.cast::<T::Unsigned>(), T::TYPE.width());
        ((&bits << (places % width)) | (&bits >> (width - places % width))).cast()
    }

    /// Rotates the bits toward the least significant.
    #[must_use]
    pub fn rotate_right(&self, places: u32) -> Self {
        let width = T::TYPE.width();
        self.rotate_left(width - places % width)
    }

    /// How many bits are set.
    #[must_use]
    pub fn count_ones(&self) -> Encrypted<u32> {
        let bit = |place: u32| ((self >> place) & T::ONE).cast::<u32>();
        (0..T::TYPE.width()).map(bit).sum()
    }

    /// The entry of `table` at the index `self`. Computing it fails unless the table covers all that `self`
    /// can be, which `&`, `%` and [`min`](Self::min) narrow.
    #[must_use]
    pub fn lookup<U: Plain>(
        &self,
        table: impl IntoIterator<Item = impl EncryptedOrClear<U>>,
    ) -> Encrypted<U> {
        let entries = table.into_iter().map(|entry| entry.argument());
        let operation = Operation::Lookup {
            fields: 1,
            ty: Some(U::TYPE),
        };
        Encrypted::record(operation, iter::once(self.as_argument()).chain(entries))
    }

    fn overflowing(
        &self,
        operation: Operation,
        other: Argument<Arc<Node>>,
    ) -> (Self, Encrypted<bool>) {
        let arguments = [self.as_argument(), other];
        let wrapped = Node::pending(operation.clone(), arguments.clone(), 1, bool::TYPE);
        (Self::record(operation, arguments), Encrypted::of(wrapped))
    }

    /// `/` or `%`. Circuits round a quotient down and Rust rounds it toward zero, so signed numbers are divided
    /// by their magnitudes.
    fn divide(&self, operation: Operation, divisor: Argument<Arc<Node>>) -> Self {
        let divisor = Self::record(Operation::Convert(T::TYPE), [divisor]);
        if !T::TYPE.is_signed() {
            return self.binary(operation, divisor.as_argument());
        }
        let is_negative = if operation == Operation::Remainder {
            self.lt(T::ZERO)
        } else {
            (self.lt(T::ZERO) ^ divisor.lt(T::ZERO)) & divisor.ne(T::ZERO)
        };
        let [above, below] = [self, &divisor].map(|value| value.abs().cast::<T::Unsigned>());
        let magnitude: Self = above.binary(operation, below.as_argument());
        is_negative.select(-&magnitude, &magnitude)
    }
}

/// An operator by value, by reference and as an assignment. `$record` is the method that records it.
macro_rules! operator {
    ([$($generics:tt)*] $other:ty, $operator:ident $method:ident, $assign:ident $assign_method:ident, $record:ident $operation:ident) => {
        impl<$($generics)*> ops::$operator<$other> for &Encrypted<T> {
            type Output = Encrypted<T>;
            fn $method(self, other: $other) -> Encrypted<T> {
                self.$record(Operation::$operation, other.argument())
            }
        }

        impl<$($generics)*> ops::$operator<$other> for Encrypted<T> {
            type Output = Self;
            fn $method(self, other: $other) -> Self {
                self.$record(Operation::$operation, other.argument())
            }
        }

        impl<$($generics)*> ops::$assign<$other> for Encrypted<T> {
            fn $assign_method(&mut self, other: $other) {
                *self = self.$record(Operation::$operation, other.argument());
            }
        }
    };
}

/// An operator between values of one type, with the clear one on either side.
macro_rules! operators {
    ($bound:ident $clear:tt $($operator:ident $method:ident, $assign:ident $assign_method:ident => $record:ident $operation:ident;)+) => {$(
        operator!([T: $bound, R: EncryptedOrClear<T>] R, $operator $method, $assign $assign_method, $record $operation);
        operators!(@clear $clear $operator $method);
    )+};
    (@clear [$($clear:ty),+] $operator:ident $method:ident) => {$(
        impl ops::$operator<&Encrypted<$clear>> for $clear {
            type Output = Encrypted<$clear>;
            fn $method(self, other: &Encrypted<$clear>) -> Encrypted<$clear> {
                ops::$operator::$method(Encrypted::public(self), other)
            }
        }

        impl ops::$operator<Encrypted<$clear>> for $clear {
            type Output = Encrypted<$clear>;
            fn $method(self, other: Encrypted<$clear>) -> Encrypted<$clear> {
                ops::$operator::$method(self, &other)
            }
        }
    )+};
}

operators! {
    PlainInteger [u8, u16, u32, u64, u128, i8, i16, i32, i64, i128]
    Add add, AddAssign add_assign => binary Add;
    Sub sub, SubAssign sub_assign => binary Subtract;
    Mul mul, MulAssign mul_assign => binary Multiply;
    Div div, DivAssign div_assign => divide FloorDivide;
    Rem rem, RemAssign rem_assign => divide Remainder;
}

operators! {
    Plain [bool, u8, u16, u32, u64, u128, i8, i16, i32, i64, i128]
    BitAnd bitand, BitAndAssign bitand_assign => binary And;
    BitOr bitor, BitOrAssign bitor_assign => binary Or;
    BitXor bitxor, BitXorAssign bitxor_assign => binary Xor;
}

/// A shift by a clear `u32`, or by an encrypted integer of any type.
macro_rules! shifts {
    ($($operator:ident $method:ident, $assign:ident $assign_method:ident => $operation:ident;)+) => {$(
        operator!([T: PlainInteger] u32, $operator $method, $assign $assign_method, binary $operation);
        operator!([T: PlainInteger, U: PlainInteger] Encrypted<U>, $operator $method, $assign $assign_method, binary $operation);
        operator!([T: PlainInteger, U: PlainInteger] &Encrypted<U>, $operator $method, $assign $assign_method, binary $operation);
    )+};
}

shifts! {
    Shl shl, ShlAssign shl_assign => ShiftLeft;
    Shr shr, ShrAssign shr_assign => ShiftRight;
}

macro_rules! unary_operators {
    ($($bound:ident: $operator:ident $method:ident => $operation:ident;)+) => {$(
        impl<T: $bound> ops::$operator for &Encrypted<T> {
            type Output = Encrypted<T>;
            fn $method(self) -> Encrypted<T> {
                self.unary(Operation::$operation)
            }
        }

        impl<T: $bound> ops::$operator for Encrypted<T> {
            type Output = Self;
            fn $method(self) -> Self {
                self.unary(Operation::$operation)
            }
        }
    )+};
}

unary_operators! {
    PlainInteger: Neg neg => Negate;
    Plain: Not not => Not;
}

impl<T: PlainInteger, R: EncryptedOrClear<T>> iter::Sum<R> for Encrypted<T> {
    fn sum<I: Iterator<Item = R>>(values: I) -> Self {
        let terms = values.map(|value| value.argument());
        Self::record(Operation::Sum, terms.chain([T::ZERO.argument()]))
    }
}

impl<T: PlainInteger, R: EncryptedOrClear<T>> iter::Product<R> for Encrypted<T> {
    fn product<I: Iterator<Item = R>>(values: I) -> Self {
        values.fold(Self::public(T::ONE), ops::Mul::mul)
    }
}
