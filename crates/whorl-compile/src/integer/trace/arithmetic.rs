//! The rules of arithmetic: each operation's type, rounding and wrapping.

use num_bigint::BigInt;
use num_traits::Zero;

use super::{Trace, refuse_text};
use crate::integer::Error;
use crate::integer::evaluate::distance;
use crate::integer::graph::{Id, Op};
use crate::integer::range::{is_negative, power_of_two, wrapped};
use crate::integer::ratio::Ratio;
use crate::integer::typing::{Common, MAX_EXACT_WIDTH, Operand, Term, name, too_wide};
use crate::integer::wraps::{Doubt, Unwrapped, is_at_least};

/// A product with a clear fraction is exactly rounded down if the denominator has at most this many
/// bits, as those of prices and percentages have. Each bit lengthens the multiplication.
const SIMPLE_DENOMINATOR_BITS: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Not,
    Absolute,
    /// Exact: −1, 0 or 1.
    Signum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Subtract,
    /// A fixed-point product is rounded down.
    Multiply,
    /// For fixed-point numbers only; rounded down.
    Divide,
    FloorDivide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    /// The exponent is clear.
    Power,
    Maximum,
    Minimum,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
}

impl Trace {
    pub fn unary(&mut self, operation: Unary, operand: &Operand) -> Result<Term, Error> {
        refuse_text(&[operand])?;
        let (common, [value]) = self.unify([operand])?;
        let is_unsigned = common.declared.is_some_and(|ty| !ty.signed);
        match operation {
            Unary::Negate => {
                let zero = self.constant(0);
                let negative = self.graph.push(Op::Subtract(zero, value));
                if is_unsigned {
                    return self.possible_wrap("negation", common, negative, &[operand]);
                }
                Ok(self
                    .foreseen_wrap("negation", common, negative)?
                    .inheriting(&[operand]))
            }
            Unary::Absolute => {
                let wrap = operand.term().and_then(|term| term.wrap);
                if is_unsigned
                    && wrap.is_some_and(|at| self.wraps.place(at).operation == "difference")
                {
                    self.doubt(operand, Doubt::UnsignedMagnitude);
                }
                let magnitude = self.graph.push(Op::Absolute(value));
                Ok(self
                    .foreseen_wrap("magnitude", common, magnitude)?
                    .inheriting(&[operand]))
            }
            Unary::Signum => self.apply(Common::EXACT_INTEGER, Op::Signum(value)),
            Unary::Not => {
                let ones = match common.declared {
                    Some(ty) => wrapped(&(-1).into(), ty.width, ty.signed),
                    None if self.is_truth(value, common.fraction) => 1.into(),
                    None => {
                        return Err(Error::Type(
                            "the bits of a value without a declared type cannot be inverted: cast it".into(),
                        ));
                    }
                };
                let ones = self.constant(ones);
                self.apply(common, Op::Xor(value, ones))
            }
        }
    }

    pub fn binary(&mut self, operation: Binary, a: &Operand, b: &Operand) -> Result<Term, Error> {
        if !matches!(operation, Binary::Equal | Binary::NotEqual) {
            refuse_text(&[a, b])?;
        }
        match operation {
            Binary::Add => self.add(a, b),
            Binary::Subtract => self.subtract(a, b),
            Binary::Multiply => {
                let (common, product) = self.product(a, b)?;
                self.possible_wrap("product", common, product, &[a, b])
            }
            Binary::Divide | Binary::FloorDivide => {
                let (common, quotient) = self.quotient(a, b, operation == Binary::FloorDivide)?;
                Ok(self
                    .foreseen_wrap("quotient", common, quotient)?
                    .inheriting(&[a, b]))
            }
            Binary::Remainder => self.remainder(a, b),
            Binary::And => self.within_type(Op::And, a, b),
            Binary::Or => self.within_type(Op::Or, a, b),
            Binary::Xor => self.within_type(Op::Xor, a, b),
            Binary::Maximum => Ok(self.within_type(Op::Maximum, a, b)?.inheriting(&[a, b])),
            Binary::Minimum => Ok(self.within_type(Op::Minimum, a, b)?.inheriting(&[a, b])),
            Binary::ShiftLeft => self.shift_left(a, b),
            Binary::ShiftRight => self.shift_right(a, b),
            Binary::Power => self.power(a, b),
            Binary::Less => self.compare(Op::Less, a, b),
            Binary::Greater => self.compare(Op::Less, b, a),
            Binary::Equal => self.compare(Op::Equal, a, b),
            Binary::GreaterOrEqual => self.opposite_of(Binary::Less, a, b),
            Binary::LessOrEqual => self.opposite_of(Binary::Greater, a, b),
            Binary::NotEqual => self.opposite_of(Binary::Equal, a, b),
        }
    }

    /// The sum, difference or product, and whether it wrapped.
    pub fn overflowing(
        &mut self,
        operation: Binary,
        a: &Operand,
        b: &Operand,
    ) -> Result<[Term; 2], Error> {
        refuse_text(&[a, b])?;
        let (common, unwrapped) = match operation {
            Binary::Add => self.unwrapped(Op::Add, a, b)?,
            Binary::Subtract => self.unwrapped(Op::Subtract, a, b)?,
            Binary::Multiply => self.product(a, b)?,
            _ => {
                return Err(Error::Type(format!(
                    "{operation:?} does not report overflow"
                )));
            }
        };
        let result = self.result(common, unwrapped)?;
        let fits = self.apply(Common::EXACT_INTEGER, Op::Equal(unwrapped, result.node))?;
        Ok([result, self.unary(Unary::Not, &fits.into())?])
    }

    /// The greatest or the least of at least one value, by a balanced tree.
    pub fn extreme(&mut self, operation: Binary, values: &[Operand]) -> Result<Term, Error> {
        // Two clear floats have no type until they meet an encrypted value, so they are given one first.
        let mut round = values.to_vec();
        let fraction = Common::exact(values).fraction;
        for value in &mut round {
            if matches!(value, Operand::Float(_) | Operand::Ratio(_)) {
                let common = Common::exact_with(fraction);
                let node = self.admit(common, value)?;
                *value = self.result(common, node)?.into();
            }
        }
        while round.len() > 1 {
            let mut winners = Vec::new();
            for pair in round.chunks(2) {
                winners.push(match pair {
                    [a, b] => self.binary(operation, a, b)?.into(),
                    _ => pair[0].clone(),
                });
            }
            round = winners;
        }
        match round.first() {
            Some(winner) => self.term(winner),
            None => Err(Error::Value(
                "a maximum or minimum needs at least one value".into(),
            )),
        }
    }

    /// The nearest multiple of 2^position, ties upward.
    pub fn round(&mut self, operand: &Operand, position: i32) -> Result<Term, Error> {
        refuse_text(&[operand])?;
        let (common, [value]) = self.unify([operand])?;
        let beyond_the_top = self.graph.range(value).width() + 1;
        let in_units = i64::from(position) + i64::from(common.fraction);
        let position = in_units.clamp(0, beyond_the_top.into()) as u32;
        let nearest = match position {
            0 => value,
            _ => self.graph.push(Op::Round { value, position }),
        };
        Ok(self
            .foreseen_wrap("rounding", common, nearest)?
            .inheriting(&[operand]))
    }

    /// The exact sum of values of any types.
    pub fn sum(&mut self, values: &[Operand]) -> Result<Term, Error> {
        let common = Common::exact(values);
        let mut total = self.constant(0);
        for value in values {
            refuse_text(&[value])?;
            self.doubt(value, Doubt::MadeExact);
            let node = self.admit(common, value)?;
            total = self.apply(common, Op::Add(total, node))?.node;
        }
        self.result(common, total)
    }

    /// `base` to a clear power, modulo `modulus`. Nothing wraps on the way.
    pub fn power_modulo(
        &mut self,
        base: &Operand,
        exponent: &Operand,
        modulus: &Operand,
    ) -> Result<Term, Error> {
        refuse_text(&[base, modulus])?;
        let exponent = clear_exponent(exponent)?;
        let (common, [base, modulus]) = self.unify([base, modulus])?;
        if common.fraction > 0 {
            return Err(Error::Type(
                "a power with a modulus is for integers: cast to one".into(),
            ));
        } else if self.graph.range(modulus).holds_zero() {
            return Err(Error::Value(
                "the modulus of a power must be unable to be 0: bound an encrypted one with maximum".into(),
            ));
        }
        let one = self.constant(1);
        let base = self.graph.push(Op::Remainder(base, modulus));
        let mut power = self.graph.push(Op::Remainder(one, modulus));
        for position in (0..exponent.bits()).rev() {
            power = self.product_modulo(power, power, modulus)?;
            if exponent.bit(position) {
                power = self.product_modulo(power, base, modulus)?;
            }
        }
        self.result(common, power)
    }

    fn product_modulo(&mut self, a: Id, b: Id, modulus: Id) -> Result<Id, Error> {
        let product = self.graph.push(Op::Multiply(a, b));
        Ok(self
            .apply(Common::EXACT_INTEGER, Op::Remainder(product, modulus))?
            .node)
    }

    fn unwrapped(
        &mut self,
        op: fn(Id, Id) -> Op,
        a: &Operand,
        b: &Operand,
    ) -> Result<(Common, Id), Error> {
        let (common, [a, b]) = self.unify([a, b])?;
        Ok((common, self.graph.push(op(a, b))))
    }

    /// An operation whose result always fits its type.
    fn within_type(
        &mut self,
        op: fn(Id, Id) -> Op,
        a: &Operand,
        b: &Operand,
    ) -> Result<Term, Error> {
        let (common, node) = self.unwrapped(op, a, b)?;
        self.result(common, node)
    }

    fn add(&mut self, a: &Operand, b: &Operand) -> Result<Term, Error> {
        let (common, sum) = self.unwrapped(Op::Add, a, b)?;
        let term = self.possible_wrap("sum", common, sum, &[a, b])?;
        if term.ty.width == 1 {
            self.doubt(&term.into(), Doubt::SumOfBits);
        }
        Ok(term)
    }

    fn subtract(&mut self, a: &Operand, b: &Operand) -> Result<Term, Error> {
        let (common, [x, y]) = self.unify([a, b])?;
        let difference = self.graph.push(Op::Subtract(x, y));
        if !self.graph.range(y).is_signed() && is_at_least(&self.graph, x, y) {
            return Ok(self.result(common, difference)?.inheriting(&[a, b]));
        }
        self.possible_wrap("difference", common, difference, &[a, b])
    }

    /// The product before it wraps.
    fn product(&mut self, a: &Operand, b: &Operand) -> Result<(Common, Id), Error> {
        let (common, [x, y]) = match (a, b) {
            (Operand::Encrypted(term), Operand::Float(_) | Operand::Ratio(_))
                if term.ty.fraction > 0 =>
            {
                return self.product_with_fraction(*term, b);
            }
            (Operand::Float(_) | Operand::Ratio(_), Operand::Encrypted(_)) => {
                return self.product(b, a);
            }
            _ => self.unify([a, b])?,
        };
        let fraction = match common.declared {
            Some(ty) => ty.fraction,
            None => a.fraction(common.fraction) + b.fraction(common.fraction),
        };
        let product = self.graph.push(Op::Multiply(x, y));
        let places = i64::from(fraction) - 2 * i64::from(common.fraction);
        Ok((
            Common { fraction, ..common },
            self.graph.scaled(product, places),
        ))
    }

    /// The factor keeps its precision. How the result is rounded depends on the term's type, and never
    /// on its range, which is narrower inside another circuit.
    fn product_with_fraction(
        &mut self,
        term: Term,
        factor: &Operand,
    ) -> Result<(Common, Id), Error> {
        let common = Common::of([&term.into()])?;
        let ratio = factor.as_meant(common.fraction)?;
        let Some(ty) = common.declared else {
            let product = ratio
                .scaled(common.fraction.into())
                .times(&mut self.graph, term.node);
            return Ok((Common::exact_with(2 * common.fraction), product));
        };
        // A factor below 1 need not be a number of the type, but the sign must suit it.
        let is_small = ratio.numerator.magnitude() < ratio.denominator.magnitude();
        if !is_small || (is_negative(&ratio.numerator) && !ty.signed) {
            self.admit(common, factor)?;
        }
        let is_simple = ratio.denominator.bits() <= SIMPLE_DENOMINATOR_BITS
            || ratio.is_multiple_of_unit(ty.fraction);
        let product = if is_simple {
            ratio.times(&mut self.graph, term.node)
        } else {
            ratio.times_within(&mut self.graph, term.node, ty.width, 1)
        };
        Ok((common, product))
    }

    /// The quotient before it wraps: rounded down to a whole number if `whole`, and else to the last bit.
    fn quotient(&mut self, a: &Operand, b: &Operand, whole: bool) -> Result<(Common, Id), Error> {
        let common = Common::of([a, b])?;
        let fraction = i64::from(common.fraction);
        if !whole && fraction == 0 {
            return Err(Error::Type(
                "/ is for fixed-point numbers: divide integers with //".into(),
            ));
        }
        // The quotient is first found in units of 2^-places.
        let places = if whole { 0 } else { fraction };
        let quotient = if let Some(divisor) = clear_divisor(common, b)? {
            let dividend = self.admit(common, a)?;
            let factor = divisor.reciprocal().expect("the divisor is not 0");
            factor
                .scaled(places - fraction)
                .times(&mut self.graph, dividend)
        } else {
            let dividend = match a {
                Operand::Float(_) | Operand::Ratio(_) if !whole => {
                    self.admit(common, a)?;
                    self.constant(
                        a.as_meant(common.fraction)?
                            .nearest_units(2 * common.fraction),
                    )
                }
                _ => {
                    let units = self.admit(common, a)?;
                    self.graph.scaled(units, places)
                }
            };
            let divisor = self.admit(common, b)?;
            self.graph.push(Op::Quotient(dividend, divisor))
        };
        Ok((common, self.graph.scaled(quotient, fraction - places)))
    }

    fn remainder(&mut self, a: &Operand, b: &Operand) -> Result<Term, Error> {
        let common = Common::of([a, b])?;
        let divisor = clear_divisor(common, b)?.map(|ratio| ratio.scaled(common.fraction.into()));
        let Some(Ratio {
            numerator,
            denominator,
        }) = divisor
        else {
            let term = self.within_type(Op::Remainder, a, b)?;
            // Wrapping changes no remainder modulo a power of two.
            let is_mask =
                matches!(b, Operand::Integer(divisor) if divisor.magnitude().count_ones() == 1);
            return Ok(if is_mask {
                term
            } else {
                term.inheriting(&[a, b])
            });
        };
        // x mod p/q is (x·q mod p) / q.
        let dividend = self.admit(common, a)?;
        let dividend = Ratio::whole(denominator.clone()).times(&mut self.graph, dividend);
        let modulus = self.constant(numerator);
        let remainder = self.graph.push(Op::Remainder(dividend, modulus));
        let share = Ratio::new(1.into(), denominator).expect("the denominator is not 0");
        let remainder = share.times(&mut self.graph, remainder);
        Ok(self
            .foreseen_wrap("remainder", common, remainder)?
            .inheriting(&[a]))
    }

    /// The kind of a shift's result, the value and the amount.
    fn shift_operands(
        &mut self,
        value: &Operand,
        amount: &Operand,
        can_grow: bool,
    ) -> Result<(Common, [Id; 2]), Error> {
        let (kind, [by]) = self.unify([amount])?;
        match amount {
            Operand::Encrypted(term) if term.ty.fraction > 0 => {
                return Err(Error::Type(format!(
                    "a shift's amount must be an integer, not {}: cast it",
                    name(term.ty)
                )));
            }
            Operand::Integer(by) if is_negative(by) => {
                return Err(Error::Value(format!(
                    "cannot shift by {by}: shift the other way"
                )));
            }
            _ => {}
        }
        // A value without a type takes the amount's, unless it is exact and cannot grow.
        let own = Common::of([value])?;
        let needs_a_type = own.declared.is_none() && (can_grow || value.term().is_none());
        let common = if needs_a_type && kind.declared.is_some() {
            kind
        } else {
            own
        };
        Ok((common, [self.admit(common, value)?, by]))
    }

    fn shift_right(&mut self, operand: &Operand, by: &Operand) -> Result<Term, Error> {
        let (common, [value, amount]) = self.shift_operands(operand, by, false)?;
        let shifted = match by {
            Operand::Integer(by) => {
                let by = distance(by, furthest_shift(common));
                self.graph.scaled(value, -i64::from(by))
            }
            _ => self.graph.push(Op::ShiftRightBy { value, amount }),
        };
        Ok(self.result(common, shifted)?.inheriting(&[operand]))
    }

    fn shift_left(&mut self, operand: &Operand, by: &Operand) -> Result<Term, Error> {
        let (common, [value, amount]) = self.shift_operands(operand, by, true)?;
        let furthest = furthest_shift(common);
        let most = distance(&self.graph.range(amount).high, furthest);
        let reach = self.graph.range(value).map(|end| end << most);
        let shifted = if let Operand::Integer(_) = by {
            self.graph.scaled(value, most.into())
        } else {
            let range = self.graph.range(value);
            let (width, signed) = match common.declared {
                Some(ty) => (ty.width, ty.signed),
                None if most == furthest => return Err(too_wide()),
                None => (range.width() + most, range.is_signed()),
            };
            let value = self.graph.push(Op::ShiftLeftBy {
                value,
                amount,
                width,
            });
            self.graph.push(Op::Wrap {
                value,
                width,
                signed,
            })
        };
        let mut term = self.result(common, shifted)?;
        if !term.exact && !term.type_range().holds(&reach) {
            let unwrapped = Unwrapped::Shifted { value, amount };
            term.wrap = Some(self.note_wrap("shift", &[operand, by], unwrapped, term));
        }
        Ok(term.inheriting(&[operand]))
    }

    fn power(&mut self, base: &Operand, exponent: &Operand) -> Result<Term, Error> {
        let exponent = clear_exponent(exponent)?;
        let mut power = self.term(base)?;
        if exponent.is_zero() {
            let common = Common::of([base])?;
            let one = self.constant(power_of_two(common.fraction));
            return self.foreseen_wrap("power", common, one);
        }
        for position in (0..exponent.bits() - 1).rev() {
            power = self.binary(Binary::Multiply, &power.into(), &power.into())?;
            if exponent.bit(position) {
                power = self.binary(Binary::Multiply, &power.into(), base)?;
            }
        }
        Ok(power)
    }

    /// Values of any two types compare as the numbers that they are.
    fn compare(&mut self, op: fn(Id, Id) -> Op, a: &Operand, b: &Operand) -> Result<Term, Error> {
        let common = if a.text_type().or(b.text_type()).is_some() {
            Common::of([a, b])?
        } else {
            Common::exact([a, b])
        };
        let x = self.admit(common, a)?;
        let y = self.admit(common, b)?;
        let answer = self.apply(Common::EXACT_INTEGER, op(x, y))?;
        let is_constant = x != y && self.graph.constant_value(answer.node).is_some();
        for (side, other) in [(a, b), (b, a)] {
            match other.term() {
                _ if is_constant => self.doubt(side, Doubt::ConstantComparison),
                Some(other) => self.doubt_if_widened(side, other.ty),
                None => {}
            }
        }
        Ok(answer)
    }

    fn opposite_of(&mut self, comparison: Binary, a: &Operand, b: &Operand) -> Result<Term, Error> {
        let answer = self.binary(comparison, a, b)?;
        self.unary(Unary::Not, &answer.into())
    }
}

/// The divisor of a fixed-point number, if it is clear and no number of the type, so that rounding it
/// would change it. Such a divisor is not 0.
fn clear_divisor(common: Common, divisor: &Operand) -> Result<Option<Ratio>, Error> {
    if common.fraction == 0 || divisor.term().is_some() {
        return Ok(None);
    }
    let ratio = divisor.as_meant(common.fraction)?;
    let is_a_number_of_the_type =
        ratio.is_multiple_of_unit(common.fraction) && common.clear_units(divisor).is_ok();
    let has_wrong_sign =
        is_negative(&ratio.numerator) && common.declared.is_some_and(|ty| !ty.signed);
    Ok((!is_a_number_of_the_type && !has_wrong_sign).then_some(ratio))
}

fn clear_exponent(exponent: &Operand) -> Result<&BigInt, Error> {
    match exponent {
        Operand::Integer(exponent) if !is_negative(exponent) => Ok(exponent),
        _ => Err(Error::Type(
            "an exponent must be a clear integer, 0 or more".into(),
        )),
    }
}

/// Shifting further than this changes nothing more.
fn furthest_shift(common: Common) -> u32 {
    common.declared.map_or(MAX_EXACT_WIDTH + 1, |ty| ty.width)
}
