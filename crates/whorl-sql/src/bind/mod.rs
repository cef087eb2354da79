//! Expressions on a row, as logic and integers on its encrypted bits.
//!
//! NULL follows SQL. A value has a signal for whether it is known, and a condition has one signal for "true"
//! and one for "false", which are both off where it is NULL.

mod domain;
mod lower;
mod parameter;
mod set;
mod term;

use num_bigint::BigInt;
use num_traits::{One, Zero};
use rustc_hash::FxHashMap;
use whorl_compile::logic::Signal;

pub use self::domain::Domain;
use self::lower::Lowering;
pub use self::parameter::Parameter;
pub use self::set::Set;
use self::term::{Form, Term};
use crate::cell::power_of_ten;
use crate::error::{Error, Result, refuse};
use crate::expression::{Comparison, Expression, Function, Like, Node, Operation};
use crate::schema::{Schema, text_code, width};
use crate::value::{Kind, Value};

/// A function such as EXTRACT is worked out for every value of its operand, if that has no more than these.
pub const MAX_VALUES: usize = 1 << 16;
/// Of any integer that a row has.
const MAX_BITS: u64 = 512;

/// A value that each row has.
#[derive(Clone)]
pub struct Bound {
    pub term: Term,
    pub known: Signal,
    pub domain: Domain,
}

#[derive(Clone, Copy)]
pub struct Truth {
    pub yes: Signal,
    no: Signal,
}

impl Bound {
    fn null() -> Self {
        Self {
            term: Term::default(),
            known: Signal::FALSE,
            domain: Domain::Null,
        }
    }

    fn constant(value: &Value) -> Result<Self> {
        let domain = Domain::holding(std::slice::from_ref(value));
        Ok(Self {
            term: Term::constant(domain.locate(value)?.0),
            known: Signal::constant(*value != Value::Null),
            domain,
        })
    }

    /// 1 for dates and booleans.
    pub fn denominator(&self) -> BigInt {
        match &self.domain {
            Domain::Number(denominator) => denominator.clone(),
            _ => BigInt::one(),
        }
    }

    /// Its codes in a domain that holds all its values.
    fn term_in(&self, wider: &Domain) -> Result<Term> {
        Ok(match (&self.domain, wider) {
            (Domain::Number(own), Domain::Number(common)) => self.term.scaled(&(common / own)),
            (Domain::Text(own), Domain::Text(common)) => {
                self.term.scaled(&(BigInt::one() << (8 * (common - own))))
            }
            (Domain::Labels(labels), _) => {
                let mut codes = Vec::new();
                for (rank, label) in labels.iter().enumerate() {
                    codes.push((rank.into(), wider.locate(&Value::Text(label.clone()))?.0));
                }
                match usize::try_from(&self.term.constant) {
                    Ok(rank) if self.term.multiples.is_empty() => {
                        Term::constant(codes.swap_remove(rank).1)
                    }
                    _ => self.term.mapped(codes),
                }
            }
            _ => self.term.clone(),
        })
    }
}

pub struct Binder<'a> {
    pub lowering: Lowering,
    pub parameters: Vec<Parameter>,
    schema: &'a Schema,
    values: FxHashMap<Expression, Bound>,
    truths: FxHashMap<Expression, Truth>,
}

impl<'a> Binder<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self {
            lowering: Lowering::default(),
            parameters: Vec::new(),
            schema,
            values: FxHashMap::default(),
            truths: FxHashMap::default(),
        }
    }

    pub fn value(&mut self, node: &Expression) -> Result<Bound> {
        if let Some(bound) = self.values.get(node) {
            return Ok(bound.clone());
        }
        let bound = match &node.operation {
            Operation::Literal(value) => Bound::constant(value)?,
            Operation::Column(column) => self.column(*column),
            Operation::Case => self.case(node)?,
            Operation::Cast(kind, range)
                if !node.uses.column && node.operands[0].kind == Kind::Unknown =>
            {
                self.typed_parameter(node, *kind, range.clone())?
            }
            Operation::Parameter(_) => return Err(untyped(node)),
            Operation::Not
            | Operation::And
            | Operation::Or
            | Operation::IsNull
            | Operation::Compare(_) => {
                let Truth { yes, no } = self.truth(node)?;
                Bound {
                    term: Term::bit(yes),
                    known: self.lowering.or(yes, no),
                    domain: Domain::Boolean,
                }
            }
            _ => {
                let operands = node.operands.iter().map(|operand| self.value(operand));
                let operands = operands.collect::<Result<Vec<_>>>()?;
                self.compute(node, &operands)
                    .map_err(|error| node.refusal(error))?
            }
        };
        let (min, max) = bound.term.bounds();
        if min.bits().max(max.bits()).max(bound.denominator().bits()) > MAX_BITS {
            return Err(node.refusal(format_args!(
                "its exact value takes more than {MAX_BITS} bits; ROUND it"
            )));
        }
        self.values.insert(node.clone(), bound.clone());
        Ok(bound)
    }

    fn column(&mut self, index: usize) -> Bound {
        let columns = self.schema.columns();
        let place = columns[..index]
            .iter()
            .map(|column| column.stored().len())
            .sum();
        let (column, aggregation) = (&columns[index], &mut self.lowering.aggregation);
        let stored = &column.stored()[0];
        let form = match stored.limb_bits {
            None => Form::Bits(aggregation.bits(place, stored.width as u32)),
            Some(bits) => {
                let limbs = aggregation.limbs(place, stored.width as u32, bits as u32);
                Form::Limbs(limbs, column.name.clone())
            }
        };
        Bound {
            term: above(form, &column.min, &column.max),
            known: match column.nullable {
                true => aggregation.bits(place + 1, 1)[0],
                false => Signal::TRUE,
            },
            domain: Domain::of(column),
        }
    }

    fn typed_parameter(
        &mut self,
        node: &Expression,
        kind: Kind,
        range: Option<(BigInt, BigInt)>,
    ) -> Result<Bound> {
        let (domain, (min, max)) = match (kind, range) {
            (Kind::Exact(scale), Some(range)) => (Domain::Number(power_of_ten(scale)), range),
            (Kind::Boolean, Some(range)) => (Domain::Boolean, range),
            (Kind::Date, _) => {
                let day = |text: &str| text.parse().map(crate::Date::days);
                (Domain::Date, (day("0001-01-01")?, day("9999-12-31")?))
            }
            _ => return Err(untyped(node)),
        };
        let term = self.parameter(Parameter {
            expression: node.clone(),
            domain: domain.clone(),
            min,
            max,
            is_doubled: false,
        });
        Ok(Bound {
            term,
            known: Signal::TRUE,
            domain,
        })
    }

    /// Parameters are stored after the table's columns.
    fn parameter(&mut self, parameter: Parameter) -> Term {
        let known = self.parameters.iter().position(|known| *known == parameter);
        let place = self.schema.stored().len() + known.unwrap_or(self.parameters.len());
        let (min, max) = (&parameter.min, &parameter.max);
        let bits = self
            .lowering
            .aggregation
            .bits(place, width(min, max) as u32);
        let term = above(Form::Bits(bits), min, max);
        self.parameters.extend(known.is_none().then_some(parameter));
        term
    }

    fn case(&mut self, node: &Node) -> Result<Bound> {
        let (mut results, mut domain) = (Vec::new(), Domain::Null);
        let (mut undecided, mut unknown) = (Signal::TRUE, Signal::FALSE);
        for branch in node.operands.chunks(2) {
            let holds = match branch {
                [test, _] => self.truth(test)?.yes,
                _ => Signal::TRUE,
            };
            let chosen = self.lowering.and(undecided, holds);
            undecided = self.lowering.and(undecided, !holds);
            let result = self.value(&branch[branch.len() - 1])?;
            domain = domain
                .join(&result.domain)
                .map_err(|error| node.refusal(error))?;
            let chosen_null = self.lowering.and(chosen, !result.known);
            unknown = self.lowering.or(unknown, chosen_null);
            results.push((chosen, result));
        }
        // Where a NULL is chosen any term will do, so the last of the others stands in for it.
        let count = results.len();
        results.retain(|(_, result)| result.domain != Domain::Null);
        let (mut branches, mut earlier) = (Vec::new(), Signal::FALSE);
        for (index, (chosen, result)) in results.iter().enumerate() {
            let stands_in = results.len() < count && index + 1 == results.len();
            branches.push((
                if stands_in { !earlier } else { *chosen },
                result.term_in(&domain)?,
            ));
            earlier = self.lowering.or(earlier, *chosen);
        }
        Ok(Bound {
            term: Term::choice(branches),
            known: !unknown,
            domain,
        })
    }

    /// Arithmetic and functions, all of which are NULL if an operand is.
    fn compute(&mut self, node: &Expression, operands: &[Bound]) -> Result<Bound> {
        if operands
            .iter()
            .any(|operand| operand.domain == Domain::Null)
        {
            return Ok(Bound::null());
        }
        let (a, b) = (&operands[0], &operands[operands.len() - 1]);
        let known = self.lowering.and(a.known, b.known);
        let is_number = |bound: &Bound| matches!(bound.domain, Domain::Number(_));
        let (term, domain) = match (&node.operation, &a.domain) {
            (Operation::Add | Operation::Subtract, _) => {
                let common =
                    Domain::Number(a.denominator()).join(&Domain::Number(b.denominator()))?;
                let (left, right) = (a.term_in(&common)?, b.term_in(&common)?);
                let domain = if is_number(a) == is_number(b) {
                    common
                } else {
                    Domain::Date
                };
                match node.operation {
                    Operation::Add => (left.plus(&right), domain),
                    _ => (left.minus(&right), domain),
                }
            }
            (Operation::Multiply, _) => (
                a.term.times(&b.term),
                Domain::Number(a.denominator() * b.denominator()),
            ),
            (Operation::Divide, _) if node.operands[1].as_literal().is_some() => {
                let divisor = &b.term.constant;
                if divisor.is_zero() {
                    return Ok(Bound::null());
                }
                let factor = BigInt::from_biguint(divisor.sign(), b.denominator().into_parts().1);
                (
                    a.term.scaled(&factor),
                    Domain::Number(a.denominator() * BigInt::from(divisor.magnitude().clone())),
                )
            }
            (Operation::Cast(Kind::Quotient, _), _) => {
                (a.term.clone(), Domain::Number(a.denominator()))
            }
            (Operation::Cast(Kind::Exact(scale), _), _)
                if (power_of_ten(*scale) % a.denominator()).is_zero() =>
            {
                (a.term.clone(), Domain::Number(a.denominator()))
            }
            (Operation::Cast(Kind::Date, _), Domain::Date) => (a.term.clone(), Domain::Date),
            (Operation::Function(Function::Like(like)), Domain::Text(bytes)) => {
                let matches = self
                    .lowering
                    .within(&a.term, &starting_with(like, *bytes)?)?;
                (Term::bit(matches), Domain::Boolean)
            }
            _ => return self.tabulate(node, operands),
        };
        Ok(Bound {
            term,
            known,
            domain,
        })
    }

    /// Works the operation out for every value of its one operand that is no constant.
    fn tabulate(&mut self, node: &Expression, operands: &[Bound]) -> Result<Bound> {
        const CURE: &str =
            "apply it to an aggregate, or add its result as a column before encrypting";
        let mut varying = node
            .operands
            .iter()
            .zip(operands)
            .filter(|(part, _)| part.as_literal().is_none());
        let (Some((part, operand)), None) = (varying.next(), varying.next()) else {
            refuse!("on each row, this needs a constant on one side; {CURE}");
        };
        let Some(codes) = operand.term.values(MAX_VALUES) else {
            refuse!(
                "on each row, this takes an operand of at most {MAX_VALUES} values, and {} may have more; {CURE}",
                part.source
            );
        };
        self.lowering.spend(4 * codes.len())?;
        let function = node.with_given(&mut |other| (other == part).then_some(0));
        let result_at = |code| function.evaluate(&[operand.domain.value(code)?]);
        let results = codes.iter().map(result_at).collect::<Result<Vec<_>>>()?;
        let domain = Domain::holding(&results);
        let (mut defined, mut table) = (Set::constant(results[0] != Value::Null), Vec::new());
        for (code, result) in codes.into_iter().zip(&results) {
            defined.continue_from(code.clone(), *result != Value::Null);
            if *result != Value::Null {
                table.push((code, domain.locate(result)?.0));
            }
        }
        if table.is_empty() {
            return Ok(Bound::null());
        }
        let is_total = table.len() == results.len();
        let is_defined = self.lowering.within(&operand.term, &defined)?;
        Ok(Bound {
            term: match is_total {
                true => operand.term.mapped(table),
                false => operand.term.steps(table),
            },
            known: self.lowering.and(operand.known, is_defined),
            domain,
        })
    }

    pub fn truth(&mut self, node: &Expression) -> Result<Truth> {
        if let Some(&truth) = self.truths.get(node) {
            return Ok(truth);
        }
        let is_set = Set::around(Comparison::EQUAL, &BigInt::one());
        let truth = match &node.operation {
            _ if node.uses.parameter && !node.uses.column => {
                let bit = self.typed_parameter(node, Kind::Boolean, Some((0.into(), 1.into())))?;
                self.test(node, &bit, &is_set)?
            }
            Operation::Not => {
                let Truth { yes, no } = self.truth(&node.operands[0])?;
                Truth { yes: no, no: yes }
            }
            Operation::And | Operation::Or => self.connective(node)?,
            Operation::IsNull => {
                let known = self.value(&node.operands[0])?.known;
                Truth {
                    yes: !known,
                    no: known,
                }
            }
            Operation::Compare(test) => self.compare(node, *test)?,
            _ => {
                let value = self.value(node)?;
                self.test(node, &value, &is_set)?
            }
        };
        self.truths.insert(node.clone(), truth);
        Ok(truth)
    }

    fn test(&mut self, node: &Node, value: &Bound, set: &Set) -> Result<Truth> {
        let inside = self
            .lowering
            .within(&value.term, set)
            .map_err(|error| node.refusal(error))?;
        Ok(Truth {
            yes: self.lowering.and(value.known, inside),
            no: self.lowering.and(value.known, !inside),
        })
    }

    /// Comparisons of one operand with constants, as in BETWEEN and IN, become one set.
    fn connective(&mut self, node: &Expression) -> Result<Truth> {
        let is_and = node.operation == Operation::And;
        let (mut truths, mut subjects) = (Vec::new(), Vec::<(&Expression, Vec<Set>)>::new());
        for part in links(node, &node.operation) {
            let Some((subject, set)) = self.as_set(part)? else {
                truths.push(self.truth(part)?);
                continue;
            };
            match subjects.iter_mut().find(|known| known.0 == subject) {
                Some((_, sets)) => sets.push(set),
                None => subjects.push((subject, vec![set])),
            }
        }
        for (subject, sets) in subjects {
            let set = Set::in_at_least(&sets, if is_and { sets.len() } else { 1 });
            let value = self.value(subject)?;
            truths.push(self.test(subject, &value, &set)?);
        }
        let (mut all, mut any) = (Signal::TRUE, Signal::FALSE);
        for Truth { yes, no } in truths {
            all = self.lowering.and(all, if is_and { yes } else { no });
            any = self.lowering.or(any, if is_and { no } else { yes });
        }
        let (yes, no) = if is_and { (all, any) } else { (any, all) };
        Ok(Truth { yes, no })
    }

    /// For a comparison with a constant: the other side, and its codes that pass.
    fn as_set<'n>(&mut self, node: &'n Expression) -> Result<Option<(&'n Expression, Set)>> {
        let (Operation::Compare(test), [a, b], true) =
            (&node.operation, &node.operands[..], node.uses.column)
        else {
            return Ok(None);
        };
        let (subject, test, constant) = match (a.as_literal(), b.as_literal()) {
            (Some(Value::Null), _) | (_, Some(Value::Null)) | (None, None) => return Ok(None),
            (_, Some(constant)) => (a, *test, constant),
            (Some(constant), _) => (b, test.mirrored(), constant),
        };
        let place = self.value(subject)?.domain.locate(constant);
        let (first, after) = place.map_err(|error| node.refusal(error))?;
        Ok(Some((subject, Set::comparing(test, first, after))))
    }

    fn compare(&mut self, node: &Expression, test: Comparison) -> Result<Truth> {
        if let Some((subject, set)) = self.as_set(node)? {
            let value = self.value(subject)?;
            return self.test(node, &value, &set);
        }
        let (a, b, test) = match &node.operands[..] {
            [a, b] if !a.uses.column => (b, a, test.mirrored()),
            sides => (&sides[0], &sides[1], test),
        };
        let mut difference = self.value(a)?;
        if b.uses.parameter && !b.uses.column {
            let doubled = difference.term.scaled(&2.into());
            let (min, max) = doubled.bounds();
            difference.term = doubled.minus(&self.parameter(Parameter {
                expression: b.clone(),
                domain: difference.domain.clone(),
                min: min - 1u8,
                max: max + 1u8,
                is_doubled: true,
            }));
        } else {
            let b = self.value(b)?;
            let common = difference
                .domain
                .join(&b.domain)
                .map_err(|error| node.refusal(error))?;
            difference.term = difference.term_in(&common)?.minus(&b.term_in(&common)?);
            difference.known = self.lowering.and(difference.known, b.known);
        }
        self.test(node, &difference, &Set::around(test, &BigInt::ZERO))
    }
}

/// A stored number, which counts from `min`.
fn above(form: Form, min: &BigInt, max: &BigInt) -> Term {
    Term::atom(form, BigInt::ZERO, max - min).plus(&Term::constant(min.clone()))
}

/// The operands of a run of ANDs or of ORs, however it is bracketed.
pub fn links<'n>(node: &'n Expression, joint: &Operation) -> Vec<&'n Expression> {
    if node.operation != *joint {
        return vec![node];
    }
    node.operands
        .iter()
        .flat_map(|part| links(part, joint))
        .collect()
}

/// The codes of the texts that match.
fn starting_with(like: &Like, bytes: usize) -> Result<Set> {
    let Some((start, may_continue)) = like.as_prefix() else {
        refuse!(
            "on a text column a pattern can only fix the start, as in LIKE 'ab%'; declare it a category"
        );
    };
    let Some(free_bytes) = bytes.checked_sub(start.len()) else {
        return Ok(Set::constant(false));
    };
    let first = text_code(start, bytes);
    let after = &first + (BigInt::one() << if may_continue { 8 * free_bytes } else { 0 });
    Ok(Set::comparing(Comparison::EQUAL, first, after))
}

fn untyped(node: &Node) -> Error {
    node.refusal("a parameter takes its type from what it is compared with; elsewhere give it one, as in CAST(:rate AS DECIMAL(3,2))")
}
