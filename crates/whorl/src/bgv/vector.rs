//! Computing on encrypted vectors with operators.

use std::ops::{Add, Mul, Neg, Sub};

use whorl_bgv::{Ciphertext as Raw, Evaluator};

use super::ciphertext::{Layout, Part, Plain};
use super::{Ciphertext, ServerKey};
use crate::error::bail;
use crate::{Options, Result};

/// A ciphertext joined to its server key, so that `+`, `-` and `*` act on it, value by value.
///
/// Each operation runs at once, and first recrypts its operands if their noise calls for it. An error
/// passes through all later operations, and [`finish`](Self::finish) returns it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Vector {
    pub(super) server: ServerKey,
    pub(super) options: Options,
    value: Result<Ciphertext>,
}

/// The right side of an operator on a [`Vector`]: another vector, an `i64` for every position, or plain
/// values as `&[u64]` or, for elements of the Galois ring, `&[Vec<u64>]`.
#[derive(Clone, Debug)]
pub struct Operand<'a>(Side<'a>);

#[derive(Clone, Debug)]
enum Side<'a> {
    Encrypted(Result<Ciphertext>),
    Scalar(i64),
    Plain(Vec<&'a [u64]>),
}

macro_rules! operands {
    ($([$($generics:tt)*] $type:ty => |$value:ident| $side:expr;)+) => {$(
        impl<'a, $($generics)*> From<$type> for Operand<'a> {
            fn from($value: $type) -> Self {
                Self($side)
            }
        }
    )+};
}
operands! {
    [] Vector => |vector| Side::Encrypted(vector.value);
    [] &'a Vector => |vector| Side::Encrypted(vector.value.clone());
    [] &'a Ciphertext => |ciphertext| Side::Encrypted(Ok(ciphertext.clone()));
    [] i64 => |scalar| Side::Scalar(scalar);
    [] &'a [u64] => |values| Side::Plain(values.chunks(1).collect());
    [] &'a Vec<u64> => |values| Side::Plain(values.chunks(1).collect());
    [const N: usize] &'a [u64; N] => |values| Side::Plain(values.chunks(1).collect());
    [] &'a [Vec<u64>] => |elements| Side::Plain(elements.iter().map(Vec::as_slice).collect());
}

impl ServerKey {
    /// Starts a computation on `ciphertext`, with these threads and this progress hook.
    pub fn attach(&self, ciphertext: &Ciphertext, options: &Options) -> Vector {
        let value =
            ciphertext
                .identity()
                .check("the ciphertext", self.identity(), "the server key");
        Vector {
            server: self.clone(),
            options: options.clone(),
            value: value.map(|()| ciphertext.clone()),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    /// The left side plus this many times the right.
    Add(i64),
    Multiply,
}

impl Operator {
    /// The layout of the result.
    fn layout(self, left: Layout, right: Layout) -> Result<Layout> {
        if left.len != right.len {
            bail!(
                Value,
                "a vector of {} values meets one of {}: they must be equally long",
                left.len,
                right.len
            );
        }
        let zero_padded = match self {
            Self::Add(_) => left.zero_padded && right.zero_padded,
            Self::Multiply => left.zero_padded || right.zero_padded,
        };
        Ok(Layout {
            len: left.len,
            integers: left.integers && right.integers,
            zero_padded,
        })
    }
}

impl Vector {
    /// The result, or the first error on the way to it.
    pub fn finish(&self) -> Result<Ciphertext> {
        self.value.clone()
    }

    pub(super) fn then(&self, step: impl FnOnce(&Ciphertext) -> Result<Ciphertext>) -> Self {
        Self {
            value: self.value.as_ref().map_err(Clone::clone).and_then(step),
            server: self.server.clone(),
            options: self.options.clone(),
        }
    }

    /// Runs `operation` on the parts at each index, and first recrypts them if their noise calls for it.
    fn compute<const N: usize>(
        &self,
        inputs: [&Ciphertext; N],
        layout: Layout,
        operation: impl Fn(Evaluator, usize, [&Raw; N]) -> Raw,
    ) -> Result<Ciphertext> {
        Ciphertext::computed(&self.server.context, layout, |index| {
            let operands = inputs.map(|input| &input.parts[index].value);
            self.server.compute(&self.options, |work| {
                work.run(operands, |evaluator, raws| {
                    operation(evaluator, index, raws)
                })
            })
        })
    }

    fn binary(&self, operator: Operator, Operand(right): Operand) -> Self {
        self.then(|x| match right {
            Side::Encrypted(y) => self.with_ciphertext(x, operator, &y?),
            Side::Scalar(scalar) => self.with_scalar(x, operator, scalar),
            Side::Plain(values) => {
                self.with_plain(x, operator, &Plain::new(x.params(), values.into_iter())?)
            }
        })
    }

    fn with_ciphertext(
        &self,
        x: &Ciphertext,
        operator: Operator,
        y: &Ciphertext,
    ) -> Result<Ciphertext> {
        y.identity().check(
            "the right operand",
            self.server.identity(),
            "the server key",
        )?;
        let layout = operator.layout(x.layout, y.layout)?;
        self.compute([x, y], layout, |evaluator, _, [x, y]| match operator {
            Operator::Add(sign) => evaluator.weighted_sum(&[(1, x), (sign, y)], 0),
            Operator::Multiply => evaluator.multiply(x, y),
        })
    }

    fn with_scalar(&self, x: &Ciphertext, operator: Operator, scalar: i64) -> Result<Ciphertext> {
        let largest = x.params().modulus() - 1;
        if scalar.unsigned_abs() > largest {
            bail!(
                Value,
                "the constant {scalar} is outside -{largest}..={largest}"
            );
        }
        let in_every_slot = Layout {
            len: x.len(),
            integers: true,
            zero_padded: scalar == 0,
        };
        let layout = operator.layout(x.layout, in_every_slot)?;
        self.compute([x], layout, |evaluator, _, [x]| match operator {
            Operator::Add(sign) => evaluator.weighted_sum(&[(1, x)], sign * scalar),
            Operator::Multiply => evaluator.weighted_sum(&[(scalar, x)], 0),
        })
    }

    fn with_plain(&self, x: &Ciphertext, operator: Operator, plain: &Plain) -> Result<Ciphertext> {
        let layout = operator.layout(x.layout, plain.layout)?;
        let parts = plain.parts(x.params());
        self.compute([x], layout, |evaluator, index, [x]| match operator {
            Operator::Add(sign) => evaluator.add_plain(x, sign, parts[index]),
            Operator::Multiply => evaluator.multiply_plain(x, parts[index]),
        })
    }

    /// Raises every value to a power, in the fewest products in a row. Zero to the power 0 is 1.
    pub fn pow(&self, exponent: u32) -> Self {
        let mut square = self.clone();
        let mut product: Option<Self> = None;
        for bit in 0..u32::BITS - exponent.leading_zeros() {
            if bit > 0 {
                square = &square * &square;
            }
            if exponent >> bit & 1 == 1 {
                product = Some(match product {
                    Some(product) => product * &square,
                    None => square.clone(),
                });
            }
        }
        product.unwrap_or_else(|| self.binary(Operator::Multiply, 0.into()) + 1)
    }

    /// The sum of the products with `other`, at every position.
    pub fn dot<'a>(&self, other: impl Into<Operand<'a>>) -> Self {
        self.binary(Operator::Multiply, other.into()).sum()
    }

    /// The sum of all values, at every position.
    pub fn sum(&self) -> Self {
        self.then(|x| {
            let in_last = x.len() % x.params().slots();
            let layout = Layout {
                zero_padded: in_last == 0,
                ..x.layout
            };
            let add_up = |evaluator: Evaluator, parts: &[&Raw]| {
                let mut terms: Vec<(i64, &Raw)> = parts.iter().map(|&part| (1, part)).collect();
                let masked;
                if !(x.layout.zero_padded || layout.zero_padded) {
                    masked = evaluator.mask(parts[parts.len() - 1], |slot| slot < in_last);
                    terms[parts.len() - 1].1 = &masked;
                }
                evaluator.sum_slots(&evaluator.weighted_sum(&terms, 0), layout.integers)
            };
            let parts: Vec<_> = x.parts.iter().map(|part| &part.value).collect();
            let sum = self
                .server
                .compute(&self.options, |work| work.run_on_all(&parts, add_up))?;
            let sum = Part::new(sum, None, layout);
            Ciphertext::from_parts(&x.context, layout, |_| Ok(sum.clone()))
        })
    }

    /// Rotates along one dimension of [`Params::shape`](super::Params::shape), which is cheaper than
    /// [`rotate`](Self::rotate). The vector must fill all slots.
    pub fn rotate_along(&self, dimension: usize, steps: i64) -> Self {
        self.then(|x| {
            let shape = x.params().shape();
            let slots = x.params().slots();
            if dimension >= shape.len() {
                bail!(Value, "the slots have the shape {shape:?}, which has no dimension {dimension}");
            } else if x.len() != slots {
                bail!(
                    Value,
                    "a rotation along a dimension needs all {slots} slots filled, and no more, not {}: pad with zeros",
                    x.len()
                );
            }
            self.compute([x], x.layout, |evaluator, _, [x]| evaluator.rotate_along(x, dimension, steps))
        })
    }

    /// Applies the Frobenius map of the slots' Galois ring `times` times. For r = 1 it is x → x^p.
    pub fn frobenius(&self, times: i64) -> Self {
        self.then(|x| match x.holds_integers() {
            true => Ok(x.clone()),
            false => self.compute([x], x.layout, |evaluator, _, [x]| {
                evaluator.frobenius(x, times)
            }),
        })
    }

    /// Recrypts now, without waiting until the noise calls for it.
    pub fn recrypt(&self) -> Self {
        self.then(|x| {
            Ciphertext::computed(&x.context, x.layout, |index| {
                self.server
                    .compute(&self.options, |work| work.recrypt(&x.parts[index].value))
            })
        })
    }
}

macro_rules! operators {
    ($($type:ty),+) => {$(
        operators!(@binary $type, Add add Operator::Add(1), Sub sub Operator::Add(-1), Mul mul Operator::Multiply);

        impl Neg for $type {
            type Output = Vector;

            fn neg(self) -> Vector {
                self.binary(Operator::Multiply, (-1).into())
            }
        }
    )+};
    (@binary $type:ty, $($name:ident $method:ident $operator:expr),+) => {$(
        impl<'a, Right: Into<Operand<'a>>> $name<Right> for $type {
            type Output = Vector;

            fn $method(self, right: Right) -> Vector {
                self.binary($operator, right.into())
            }
        }
    )+};
}
operators!(Vector, &Vector);
