//! Expressions on clear values: constants, parameters, decrypted groups, and tables of functions.

use std::hash::{Hash, Hasher};

use chrono::{Datelike, Months, NaiveDate};
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};
use regex_automata::meta::Regex;

use super::{DatePart, Function, Node, Operation};
use crate::cell::{Cell, Date, Decimal, power_of_ten};
use crate::error::{Result, refuse};
use crate::value::{Kind, Value};

/// Keeps long chains of products quick.
const MAX_NUMBER_BITS: u64 = 4096;

impl Node {
    /// `given` has a value for each [`Operation::Given`].
    pub fn evaluate(&self, given: &[Value]) -> Result<Value> {
        let values = self.operands.iter().map(|operand| operand.evaluate(given));
        match &self.operation {
            Operation::Literal(value) => Ok(value.clone()),
            Operation::Given(index) => Ok(given[*index].clone()),
            Operation::Case => {
                for branch in self.operands.chunks(2) {
                    if branch.len() == 1 || branch[0].evaluate(given)?.is_true() {
                        return branch[branch.len() - 1].evaluate(given);
                    }
                }
                Ok(Value::Null)
            }
            operation => apply(operation, &values.collect::<Result<Vec<_>>>()?)
                .map_err(|error| self.refusal(error)),
        }
    }
}

fn apply(operation: &Operation, values: &[Value]) -> Result<Value> {
    use Value::{Boolean, Null, Number};
    let result = match (operation, values) {
        (Operation::IsNull, [value]) => Boolean(*value == Null),
        (Operation::And, _) if values.contains(&Boolean(false)) => Boolean(false),
        (Operation::Or, _) if values.contains(&Boolean(true)) => Boolean(true),
        _ if values.contains(&Null) => Null,
        (Operation::And, _) => Boolean(true),
        (Operation::Or, _) => Boolean(false),
        (Operation::Not, [Boolean(truth)]) => Boolean(!truth),
        (Operation::Compare(test), [a, b]) if a.kind().join(b.kind()).is_some() => {
            Boolean(test.holds(a.cmp(b)))
        }
        (Operation::Add, [Number(a), Number(b)]) => Number(a + b),
        (Operation::Subtract, [Number(a), Number(b)]) => Number(a - b),
        (Operation::Multiply, [Number(a), Number(b)]) => Number(a * b),
        (Operation::Divide, [Number(_), Number(b)]) if b.is_zero() => Null,
        (Operation::Divide, [Number(a), Number(b)]) => Number(a / b),
        (Operation::Add, [Value::Date(date), Number(days)] | [Number(days), Value::Date(date)]) => {
            days_after(*date, days)?
        }
        (Operation::Subtract, [Value::Date(date), Number(days)]) => days_after(*date, &-days)?,
        (Operation::Subtract, [Value::Date(a), Value::Date(b)]) => {
            Value::integer(a.days() - b.days())
        }
        (Operation::Cast(kind, _), [value]) => cast(value, *kind)?,
        (Operation::Function(function), _) => call(function, values)?,
        _ => return mismatch(values),
    };
    if let Number(number) = &result
        && number.numer().bits().max(number.denom().bits()) > MAX_NUMBER_BITS
    {
        refuse!("a number takes more than {MAX_NUMBER_BITS} bits");
    }
    Ok(result)
}

/// Only a parameter's value can cause this, since all else is checked beforehand.
fn mismatch(values: &[Value]) -> Result<Value> {
    let kinds: Vec<String> = values
        .iter()
        .map(|value| value.kind().to_string())
        .collect();
    refuse!(
        "it cannot take {}; check the parameters",
        kinds.join(" and ")
    )
}

fn days_after(date: Date, days: &BigRational) -> Result<Value> {
    if !days.is_integer() {
        refuse!("only whole days can be added to a date");
    }
    Date::from_days(&(date.days() + days.to_integer())).map(Value::Date)
}

fn cast(value: &Value, to: Kind) -> Result<Value> {
    Ok(match (value, to) {
        (Value::Text(text), Kind::Date) => Value::Date(text.parse()?),
        (Value::Text(text), Kind::Exact(_) | Kind::Quotient) => {
            cast(&Value::Number(text.parse::<Decimal>()?.to_ratio()), to)?
        }
        (Value::Text(text), Kind::Boolean) if Cell::truth(text).is_some() => {
            Value::Boolean(Cell::truth(text) == Some(true))
        }
        (Value::Number(number), Kind::Exact(scale)) => {
            Value::Number(Decimal::nearest(number, scale).to_ratio())
        }
        (Value::Number(number), Kind::Boolean) => Value::Boolean(!number.is_zero()),
        (Value::Boolean(truth), Kind::Exact(_) | Kind::Quotient) => {
            Value::integer(u8::from(*truth))
        }
        _ if value.kind().join(to).is_some() => value.clone(),
        _ => refuse!("{} cannot be made {to}", value.kind()),
    })
}

fn call(function: &Function, values: &[Value]) -> Result<Value> {
    use Value::{Number, Text};
    Ok(match (function, values) {
        (Function::Remainder | Function::IntegerDivide, [_, Number(b)]) if b.is_zero() => {
            Value::Null
        }
        (Function::Remainder, [Number(a), Number(b)]) => Number(a % b),
        (Function::IntegerDivide, [Number(a), Number(b)]) => Number((a / b).trunc()),
        (Function::Round(places), [Number(number)]) => {
            let unit = BigRational::from_integer(power_of_ten(1)).pow(-places);
            Number((number / &unit).round() * unit)
        }
        (Function::Floor, [Number(number)]) => Number(number.floor()),
        (Function::Ceiling, [Number(number)]) => Number(number.ceil()),
        (Function::SquareRoot, [Number(number)]) => square_root(number),
        (Function::AddMonths(months), [Value::Date(Date(date))]) => {
            let count = Months::new(months.unsigned_abs());
            Value::Date(Date::new(match months {
                0.. => date.checked_add_months(count),
                _ => date.checked_sub_months(count),
            })?)
        }
        (Function::Extract(part), [Value::Date(Date(date))]) => Value::integer(match part {
            DatePart::Year => date.year() as u32,
            DatePart::Quarter => date.quarter(),
            DatePart::Month => date.month(),
            DatePart::Day => date.day(),
            DatePart::Weekday => date.weekday().num_days_from_sunday(),
        }),
        (Function::Truncate(part), [Value::Date(Date(date))]) => {
            let (month, day) = match part {
                DatePart::Year => (1, 1),
                DatePart::Quarter => (3 * date.quarter() - 2, 1),
                DatePart::Month => (date.month(), 1),
                DatePart::Day | DatePart::Weekday => (date.month(), date.day()),
            };
            Value::Date(Date::new(NaiveDate::from_ymd_opt(date.year(), month, day))?)
        }
        (Function::Like(like), [Text(text)]) => Value::Boolean(like.regex.is_match(text)),
        (Function::Upper, [Text(text)]) => Text(text.to_uppercase()),
        (Function::Lower, [Text(text)]) => Text(text.to_lowercase()),
        (Function::Length, [Text(text)]) => Value::integer(text.chars().count()),
        _ => return mismatch(values),
    })
}

/// To a float's precision. NULL for a negative number.
pub fn square_root(number: &BigRational) -> Value {
    let float = number.to_f64().filter(|_| !number.is_negative());
    let root = float.and_then(|float| BigRational::from_float(float.sqrt()));
    root.map_or(Value::Null, Value::Number)
}

/// A pattern of LIKE or ILIKE.
#[derive(Clone, Debug)]
pub struct Like {
    pattern: String,
    ignores_case: bool,
    regex: Regex,
}

impl Like {
    const MAX_BYTES: usize = 256;

    pub fn new(pattern: &str, ignores_case: bool) -> Result<Self> {
        let mut regex = String::from(if ignores_case { "(?si)^" } else { "(?s)^" });
        for letter in pattern.chars() {
            match letter {
                '%' => regex += ".*",
                '_' => regex += ".",
                _ => regex += &format!("\\x{{{:x}}}", u32::from(letter)),
            }
        }
        let regex = (pattern.len() <= Self::MAX_BYTES).then(|| Regex::new(&(regex + "$")).ok());
        let Some(regex) = regex.flatten() else {
            refuse!("a pattern has at most {} bytes", Self::MAX_BYTES);
        };
        Ok(Self {
            pattern: pattern.into(),
            ignores_case,
            regex,
        })
    }

    /// If the pattern only fixes how a text starts: that start, and whether more may follow.
    pub fn as_prefix(&self) -> Option<(&str, bool)> {
        let start = self.pattern.trim_end_matches('%');
        let is_plain = !self.ignores_case && !start.contains(['%', '_', '\0']);
        is_plain.then_some((start, start.len() < self.pattern.len()))
    }
}

impl PartialEq for Like {
    fn eq(&self, other: &Self) -> bool {
        (&self.pattern, self.ignores_case) == (&other.pattern, other.ignores_case)
    }
}

impl Eq for Like {}

impl Hash for Like {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.pattern.hash(state);
    }
}
