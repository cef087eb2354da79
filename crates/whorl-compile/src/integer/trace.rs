//! Records typed operations and lowers them to a circuit.

use num_bigint::BigInt;
use rustc_hash::FxHashSet;

use super::graph::{Graph, Id, Op};
use super::range::{Range, is_negative, wrapped};
use super::typing::{Common, MAX_EXACT_WIDTH, Operand, Term, describe, name, too_wide};
use super::{Error, binary, digits};
use crate::circuit::Circuit;
use whorl_program::budget::Budget;
use whorl_program::port::{Port, Type};

/// The most operations on bits in one circuit: hours of bootstraps on a few cores.
const MAX_WORK: u64 = 1 << 23;
const MAX_TABLE_ENTRIES: usize = 1 << 16;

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

/// How to lower a trace.
#[derive(Clone, Copy, Debug)]
#[allow(clippy::large_enum_variant)] // There is only ever one, and it is passed by value.
pub enum Form {
    /// Logic on two's-complement bits, with the carry networks that are quickest on this many threads.
    TwosComplement { threads: usize },
    /// PARMESAN's signed binary digits, as a program of 5-bit tables.
    SignedDigits(Budget),
}

#[derive(Clone, Debug, Default)]
pub struct Trace {
    graph: Graph,
    inputs: Vec<(String, Type)>,
}

impl Trace {
    /// Declares the next input.
    pub fn input(&mut self, name: &str, ty: Type) -> Result<Term, Error> {
        let common = Common::declared(ty)?;
        let node = self.graph.input(ty.width, ty.signed);
        self.inputs.push((name.into(), ty));
        self.result(common, node)
    }

    /// The same value under `ty`; refused if that could change it.
    pub fn convert(&mut self, value: &Operand, ty: Type) -> Result<Term, Error> {
        let common = Common::declared(ty)?;
        let node = common.admit(&mut self.graph, value)?;
        self.result(common, node)
    }

    /// Rounds down to `ty`'s fraction bits and wraps to its width. A clear number must fit.
    pub fn cast(&mut self, value: &Operand, ty: Type) -> Result<Term, Error> {
        let Some(term) = value.term() else {
            return self.convert(value, ty);
        };
        let common = Common::declared(ty)?;
        let node = self.graph.scaled(
            term.node,
            i64::from(ty.fraction) - i64::from(term.ty.fraction),
        );
        self.result(common, node)
    }

    pub fn unary(&mut self, operation: Unary, value: &Operand) -> Result<Term, Error> {
        let (common, [value]) = self.unify([value])?;
        let op = match operation {
            Unary::Negate => Op::Subtract(self.graph.constant(0), value),
            Unary::Absolute => Op::Absolute(value),
            Unary::Signum => return self.apply(Common::EXACT_INTEGER, Op::Signum(value)),
            Unary::Not => {
                let ones = match common.declared {
                    Some(ty) => wrapped(&(-1).into(), ty.width, ty.signed),
                    None if self.is_truth(value, common.fraction) => 1.into(),
                    None => {
                        let message = "the bits of a value without a declared type cannot be inverted: cast it";
                        return Err(Error::Type(message.into()));
                    }
                };
                Op::Xor(value, self.graph.constant(ones))
            }
        };
        self.apply(common, op)
    }

    pub fn binary(&mut self, operation: Binary, a: &Operand, b: &Operand) -> Result<Term, Error> {
        let op = match operation {
            Binary::Add => Op::Add,
            Binary::Subtract => Op::Subtract,
            Binary::Remainder => Op::Remainder,
            Binary::And => Op::And,
            Binary::Or => Op::Or,
            Binary::Xor => Op::Xor,
            Binary::Maximum => Op::Maximum,
            Binary::Minimum => Op::Minimum,
            Binary::Multiply => return self.multiply(a, b),
            Binary::Divide | Binary::FloorDivide => {
                return self.divide(a, b, operation == Binary::FloorDivide);
            }
            Binary::ShiftLeft | Binary::ShiftRight => {
                return self.shift(a, b, operation == Binary::ShiftLeft);
            }
            Binary::Power => return self.power(a, b),
            Binary::Less => return self.compare(Op::Less, a, b, false),
            Binary::GreaterOrEqual => return self.compare(Op::Less, a, b, true),
            Binary::Greater => return self.compare(Op::Less, b, a, false),
            Binary::LessOrEqual => return self.compare(Op::Less, b, a, true),
            Binary::Equal => return self.compare(Op::Equal, a, b, false),
            Binary::NotEqual => return self.compare(Op::Equal, a, b, true),
        };
        let (common, [a, b]) = self.unify([a, b])?;
        self.apply(common, op(a, b))
    }

    pub fn select(
        &mut self,
        condition: &Operand,
        if_true: &Operand,
        if_false: &Operand,
    ) -> Result<Term, Error> {
        let (kind, [condition]) = self.unify([condition])?;
        if !self.is_truth(condition, kind.fraction) {
            let range = describe(self.graph.range(condition), kind.fraction);
            return Err(Error::Type(format!(
                "a condition must be 0 or 1, and this one has the range {range}: compare it, as in x != 0"
            )));
        }
        let (common, [if_true, if_false]) = self.unify([if_true, if_false])?;
        self.apply(
            common,
            Op::Select {
                condition,
                if_true,
                if_false,
            },
        )
    }

    /// The nearest multiple of 2^position, ties upward.
    pub fn round(&mut self, value: &Operand, position: i32) -> Result<Term, Error> {
        let (common, [value]) = self.unify([value])?;
        let beyond_the_top = self.graph.range(value).width() + 1;
        match (i64::from(position) + i64::from(common.fraction)).clamp(0, beyond_the_top.into()) {
            0 => self.result(common, value),
            position => self.apply(
                common,
                Op::Round {
                    value,
                    position: position as u32,
                },
            ),
        }
    }

    /// The exact sum of values of any types.
    pub fn sum(&mut self, values: &[Operand]) -> Result<Term, Error> {
        let common = Common::exact(values);
        let mut total = self.graph.constant(0);
        for value in values {
            let node = common.admit(&mut self.graph, value)?;
            total = self.apply(common, Op::Add(total, node))?.node;
        }
        self.result(common, total)
    }

    /// The clear entry at an encrypted index: of type `ty`, or exact without one.
    pub fn lookup(
        &mut self,
        table: &[Operand],
        index: &Operand,
        ty: Option<Type>,
    ) -> Result<Term, Error> {
        if table.len() > MAX_TABLE_ENTRIES {
            return Err(Error::Limit(format!(
                "a table may have {MAX_TABLE_ENTRIES} entries, not {}",
                table.len()
            )));
        }
        let (kind, [index]) = self.unify([index])?;
        if kind.fraction > 0
            || !Range::new(0, table.len() as i64 - 1).holds(self.graph.range(index))
        {
            return Err(Error::Type(format!(
                "the index has the range {}, but the table has {} entries: fill the table, or bound the index \
                 with minimum and maximum",
                describe(self.graph.range(index), kind.fraction),
                table.len()
            )));
        }
        let common = ty.map_or(Ok(Common::EXACT_INTEGER), Common::declared)?;
        let mut entries = Vec::with_capacity(table.len());
        for entry in table {
            let node = common.admit(&mut self.graph, entry)?;
            let message =
                "a table's entries must be clear: choose among encrypted values with select";
            entries.push(
                self.graph
                    .constant_value(node)
                    .ok_or(Error::Type(message.into()))?
                    .clone(),
            );
        }
        self.apply(
            common,
            Op::Lookup {
                index,
                entries: entries.into(),
            },
        )
    }

    /// An operand as a value of this trace; a clear integer becomes an exact one.
    pub fn term(&mut self, value: &Operand) -> Result<Term, Error> {
        let (common, [node]) = self.unify([value])?;
        self.result(common, node)
    }

    /// The circuit from all inputs declared so far to `outputs`.
    pub fn lower(&self, outputs: &[(String, Term)], form: Form) -> Result<Circuit, Error> {
        if outputs.is_empty() {
            return Err(Error::Type(
                "the circuit has no output: give it at least one".into(),
            ));
        }
        let output_types: Vec<_> = outputs
            .iter()
            .map(|(name, term)| (name.clone(), term.ty))
            .collect();
        for (side, values) in [("inputs", &self.inputs), ("outputs", &output_types)] {
            let mut names = FxHashSet::default();
            if let Some((name, _)) = values
                .iter()
                .find(|(name, _)| name.is_empty() || !names.insert(name))
            {
                return Err(Error::Type(format!(
                    "the {side} need names of their own, and {name:?} is not one"
                )));
            }
        }
        let wanted: Vec<_> = outputs
            .iter()
            .map(|(_, term)| (term.node, term.ty.width))
            .collect();
        let (inputs, outputs) = (
            Port::consecutive(self.inputs.clone()),
            Port::consecutive(output_types),
        );
        Ok(match form {
            Form::TwosComplement { threads } => {
                let (logic, bits) = binary::lower(&self.graph, &wanted, threads);
                Circuit::from_logic(inputs, outputs, logic, bits)
            }
            Form::SignedDigits(budget) => Circuit::from_program(
                inputs,
                outputs,
                digits::lower(&self.graph, &wanted, budget)?,
            ),
        })
    }

    fn multiply(&mut self, a: &Operand, b: &Operand) -> Result<Term, Error> {
        let (common, [x, y]) = self.unify([a, b])?;
        let product = self.graph.push(Op::Multiply(x, y));
        let fraction = match common.declared {
            Some(ty) => ty.fraction,
            None => a.fraction(common.fraction) + b.fraction(common.fraction),
        };
        let product = self.graph.scaled(
            product,
            i64::from(fraction) - 2 * i64::from(common.fraction),
        );
        self.result(Common { fraction, ..common }, product)
    }

    fn divide(&mut self, a: &Operand, b: &Operand, whole: bool) -> Result<Term, Error> {
        let (common, [a, b]) = self.unify([a, b])?;
        if !whole && common.fraction == 0 {
            return Err(Error::Type(
                "/ is for fixed-point numbers: divide integers with //".into(),
            ));
        }
        let (before, after) = if whole {
            (0, common.fraction)
        } else {
            (common.fraction, 0)
        };
        let dividend = self.graph.scaled(a, before.into());
        let quotient = self.graph.push(Op::Quotient(dividend, b));
        let quotient = self.graph.scaled(quotient, after.into());
        self.result(common, quotient)
    }

    fn shift(&mut self, value: &Operand, amount: &Operand, left: bool) -> Result<Term, Error> {
        let (kind, [by]) = self.unify([amount])?;
        if let Some(ty) = amount.term().map(Term::ty).filter(|ty| ty.fraction > 0) {
            return Err(Error::Type(format!(
                "a shift's amount must be an integer, not {}: cast it",
                name(ty)
            )));
        }
        let own = Common::of(std::slice::from_ref(value))?;
        // An exact value stays so when shifted right, where it cannot grow.
        let needs_a_type = own.declared.is_none() && (left || value.term().is_none());
        let common = if needs_a_type && kind.declared.is_some() {
            kind
        } else {
            own
        };
        let value = common.admit(&mut self.graph, value)?;
        let furthest = common.declared.map_or(MAX_EXACT_WIDTH + 1, |ty| ty.width);
        let capped = |by: &BigInt| u32::try_from(by).map_or(furthest, |by| by.min(furthest));
        if let Operand::Integer(by) = amount {
            if is_negative(by) {
                return Err(Error::Value(format!(
                    "cannot shift by {by}: shift the other way"
                )));
            }
            let shifted = self
                .graph
                .scaled(value, i64::from(capped(by)) * if left { 1 } else { -1 });
            return self.result(common, shifted);
        } else if !left {
            return self.apply(common, Op::ShiftRightBy { value, amount: by });
        }
        let (range, most) = (self.graph.range(value), capped(&self.graph.range(by).high));
        let (width, signed) = match common.declared {
            Some(ty) => (ty.width, ty.signed),
            None if most == furthest => return Err(too_wide()),
            None => (range.width() + most, range.is_signed()),
        };
        let value = self.graph.push(Op::ShiftLeftBy {
            value,
            amount: by,
            width,
        });
        self.apply(
            common,
            Op::Wrap {
                value,
                width,
                signed,
            },
        )
    }

    fn power(&mut self, base: &Operand, exponent: &Operand) -> Result<Term, Error> {
        let exponent = match exponent {
            Operand::Integer(exponent) if !is_negative(exponent) => exponent,
            _ => {
                return Err(Error::Type(
                    "an exponent must be a clear integer, 0 or more".into(),
                ));
            }
        };
        let mut power = self.term(base)?;
        if exponent.bits() == 0 {
            let (common, _) = self.unify([base])?;
            let one = self.graph.constant(BigInt::from(1) << common.fraction);
            return self.result(common, one);
        }
        for position in (0..exponent.bits() - 1).rev() {
            power = self.multiply(&power.into(), &power.into())?;
            if exponent.bit(position) {
                power = self.multiply(&power.into(), base)?;
            }
        }
        Ok(power)
    }

    /// Values of any two types compare as the numbers that they are.
    fn compare(
        &mut self,
        op: fn(Id, Id) -> Op,
        a: &Operand,
        b: &Operand,
        invert: bool,
    ) -> Result<Term, Error> {
        let common = Common::exact(&[a.clone(), b.clone()]);
        let op = op(
            common.admit(&mut self.graph, a)?,
            common.admit(&mut self.graph, b)?,
        );
        let op = if invert {
            Op::Xor(self.graph.push(op), self.graph.constant(1))
        } else {
            op
        };
        self.apply(Common::EXACT_INTEGER, op)
    }

    fn is_truth(&self, node: Id, fraction: u32) -> bool {
        fraction == 0 && Range::new(0, 1).holds(self.graph.range(node))
    }

    fn unify<const N: usize>(
        &mut self,
        operands: [&Operand; N],
    ) -> Result<(Common, [Id; N]), Error> {
        let common = Common::of(&operands.map(Operand::clone))?;
        let mut nodes = [0; N];
        for (node, operand) in nodes.iter_mut().zip(operands) {
            *node = common.admit(&mut self.graph, operand)?;
        }
        Ok((common, nodes))
    }

    fn apply(&mut self, common: Common, op: Op) -> Result<Term, Error> {
        let node = self.graph.push(op);
        self.result(common, node)
    }

    fn result(&mut self, common: Common, node: Id) -> Result<Term, Error> {
        if self.graph.work() > MAX_WORK {
            return Err(Error::Limit(format!(
                "the circuit passes {MAX_WORK} operations on bits: split it, use narrower types, or run it over \
                 the rows of a table"
            )));
        }
        common.result(&mut self.graph, node)
    }
}
