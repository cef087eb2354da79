//! Operators on ciphertexts.

use std::ops;

use super::evaluator::Evaluator;
use super::operation::{Argument, Operation};
use crate::ciphertext::Ciphertext;
use crate::error::Result;
use crate::key::ServerKey;
use crate::options::Options;
use crate::port::Type;
use crate::value::Value;

/// A ciphertext joined to its server key, so that the operators of [`Int`](super::Int) act on it.
///
/// Each operation runs at once. An error passes through all later operations, and
/// [`finish`](Self::finish) returns it. [`Evaluator::apply`] has the operations that are no method here.
///
/// ```
/// use whorl::{Options, Params, Type};
///
/// let options = Options::new();
/// let (secret, server) = whorl::keygen(&Params::default(), &options)?;
/// let (x, y) = (secret.encrypt(200, Type::unsigned(8))?, secret.encrypt(9, Type::unsigned(8))?);
/// let x = server.attach(&x, &options);
/// let gap = x.gt(&y).select(&x - &y, 0).finish()?;
/// assert_eq!(secret.decrypt(&gap)?, 191.into());
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Attached {
    evaluator: Evaluator,
    options: Options,
    value: Result<Ciphertext>,
}

/// The other side of an operator on an [`Attached`]: one more, a `&Ciphertext`, or a clear number.
#[derive(Clone, Debug)]
pub struct AttachedOperand(Result<Argument<Ciphertext>>);

impl ServerKey {
    /// Starts a computation on `ciphertext`, with these threads and this progress hook.
    pub fn attach(&self, ciphertext: &Ciphertext, options: &Options) -> Attached {
        Evaluator::new(self).attach(ciphertext, options)
    }
}

impl Evaluator {
    /// Like [`ServerKey::attach`], sharing the programs that this evaluator keeps.
    pub fn attach(&self, ciphertext: &Ciphertext, options: &Options) -> Attached {
        Attached {
            evaluator: self.clone(),
            options: options.clone(),
            value: Ok(ciphertext.clone()),
        }
    }
}

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident => $operation:ident;)+) => {$(
        $(#[$doc])*
        pub fn $name(&self, other: impl Into<AttachedOperand>) -> Self {
            self.apply(Operation::$operation, [other.into()])
        }
    )+};
}

impl Attached {
    /// The result, or the first error on the way to it.
    pub fn finish(self) -> Result<Ciphertext> {
        self.value
    }

    methods! {
        /// 1 if `self < other`, else 0.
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
    pub fn select(
        &self,
        if_true: impl Into<AttachedOperand>,
        if_false: impl Into<AttachedOperand>,
    ) -> Self {
        self.apply(Operation::Select, [if_true.into(), if_false.into()])
    }

    /// Rounds down to the type's fraction bits, and wraps to its width.
    pub fn cast(&self, ty: Type) -> Self {
        self.apply(Operation::Cast(ty), [])
    }

    /// The same value without a declared type, so that arithmetic on it grows instead of wrapping.
    pub fn exact(&self) -> Self {
        self.apply(Operation::Exact, [])
    }

    /// The magnitude.
    pub fn abs(&self) -> Self {
        self.apply(Operation::Absolute, [])
    }

    /// The entry at the index `self`, of a table that covers all that `self` can be.
    pub fn lookup(&self, table: impl IntoIterator<Item = impl Into<AttachedOperand>>) -> Self {
        let operation = Operation::Lookup {
            fields: 1,
            ty: None,
        };
        self.apply(operation, table.into_iter().map(Into::into))
    }

    fn apply(
        &self,
        operation: Operation,
        others: impl IntoIterator<Item = AttachedOperand>,
    ) -> Self {
        let operands = std::iter::once(AttachedOperand::from(self)).chain(others);
        let arguments: Result<Vec<_>> = operands.map(|operand| operand.0).collect();
        let results = arguments.and_then(|arguments| {
            let encrypted = arguments.iter().filter_map(Argument::encrypted);
            let operation = operation.for_operands(encrypted.map(Ciphertext::ty));
            self.evaluator.apply(&operation, &arguments, &self.options)
        });
        Self {
            value: results.map(|mut results| results.swap_remove(0)),
            ..self.clone()
        }
    }
}

macro_rules! operands {
    ($($type:ty => |$value:ident| $argument:expr;)+) => {$(
        impl From<$type> for AttachedOperand {
            fn from($value: $type) -> Self {
                Self($argument)
            }
        }
    )+};
    (integers $($integer:ty),+) => {
        operands!($($integer => |integer| Ok(Argument::Number(integer.into()));)+);
    };
}

operands! {
    Attached => |attached| attached.value.map(Argument::Encrypted);
    &Attached => |attached| attached.value.clone().map(Argument::Encrypted);
    &Ciphertext => |ciphertext| Ok(Argument::Encrypted(ciphertext.clone()));
    Value => |number| Ok(Argument::Number(number));
    f64 => |number| Ok(Argument::Float(number));
    &str => |text| Ok(Argument::Text(text.into()));
}
operands!(integers u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! operators {
    ($($operator:ident $method:ident => $operation:ident;)+) => {$(
        impl<T: Into<AttachedOperand>> ops::$operator<T> for &Attached {
            type Output = Attached;
            fn $method(self, other: T) -> Attached {
                self.apply(Operation::$operation, [other.into()])
            }
        }

        impl<T: Into<AttachedOperand>> ops::$operator<T> for Attached {
            type Output = Self;
            fn $method(self, other: T) -> Self {
                ops::$operator::$method(&self, other)
            }
        }
    )+};
    (unary $($operator:ident $method:ident => $operation:ident;)+) => {$(
        impl ops::$operator for &Attached {
            type Output = Attached;
            fn $method(self) -> Attached {
                self.apply(Operation::$operation, [])
            }
        }

        impl ops::$operator for Attached {
            type Output = Self;
            fn $method(self) -> Self {
                ops::$operator::$method(&self)
            }
        }
    )+};
}

operators! {
    Add add => Add;
    Sub sub => Subtract;
    Mul mul => Multiply;
    Div div => Divide;
    Rem rem => Remainder;
    BitAnd bitand => And;
    BitOr bitor => Or;
    BitXor bitxor => Xor;
    Shl shl => ShiftLeft;
    Shr shr => ShiftRight;
}

operators! {
    unary
    Neg neg => Negate;
    Not not => Not;
}
