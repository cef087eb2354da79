//! What a term's integers stand for.

use std::sync::Arc;

use num_bigint::BigInt;
use num_integer::Integer;
use num_rational::BigRational;
use num_traits::{One, Zero};

use crate::cell::Date;
use crate::error::{Result, refuse};
use crate::schema::{Column, Schema, Type, text_code};
use crate::value::Value;

/// A rising map from codes to SQL values.
#[derive(Clone, Debug, PartialEq)]
pub enum Domain {
    /// Of what is NULL in every row.
    Null,
    Boolean,
    /// The code is the numerator over this.
    Number(BigInt),
    Date,
    Labels(Arc<[String]>),
    Withheld(Arc<Column>),
    Text(usize),
}

impl Domain {
    pub fn of(column: &Column) -> Self {
        match &column.ty {
            Type::Number(scale) => Self::Number(crate::cell::power_of_ten(*scale)),
            Type::Date => Self::Date,
            Type::Boolean => Self::Boolean,
            Type::Category(labels) if labels.is_empty() => Self::Null,
            Type::Category(labels) => Self::Labels(labels.clone()),
            Type::Withheld(_) => Self::Withheld(Arc::new(column.clone())),
            Type::Text(bytes) => Self::Text(*bytes),
        }
    }

    /// One that has a code for each of these values, which are of one type.
    pub fn holding(values: &[Value]) -> Self {
        let (mut domain, mut labels, mut denominator) = (Self::Null, Vec::new(), BigInt::one());
        for value in values {
            match value {
                Value::Null => {}
                Value::Boolean(_) => domain = Self::Boolean,
                Value::Date(_) => domain = Self::Date,
                Value::Text(text) => labels.push(text.clone()),
                // Such a denominator is refused anyway, and would go on growing.
                Value::Number(_) if denominator.bits() > super::MAX_BITS => {}
                Value::Number(number) => {
                    denominator = denominator.lcm(number.denom());
                    domain = Self::Number(denominator.clone());
                }
            }
        }
        if labels.is_empty() {
            domain
        } else {
            Self::labels(labels)
        }
    }

    fn labels(mut labels: Vec<String>) -> Self {
        labels.sort();
        labels.dedup();
        Self::Labels(labels.into())
    }

    /// One that holds the values of both.
    pub fn join(&self, other: &Self) -> Result<Self> {
        Ok(match (self, other) {
            (Self::Null, domain) | (domain, Self::Null) => domain.clone(),
            _ if self == other => self.clone(),
            (Self::Number(a), Self::Number(b)) => Self::Number(a.lcm(b)),
            (Self::Labels(a), Self::Labels(b)) => Self::labels([&a[..], &b[..]].concat()),
            (Self::Text(a), Self::Text(b)) => Self::Text(*a.max(b)),
            (Self::Text(bytes), Self::Labels(labels))
            | (Self::Labels(labels), Self::Text(bytes)) => {
                if labels.iter().any(|label| label.contains('\0')) {
                    refuse!("a text holds a zero byte; remove it");
                }
                Self::Text(labels.iter().map(String::len).fold(*bytes, usize::max))
            }
            (Self::Withheld(_), _) | (_, Self::Withheld(_)) => return withheld(),
            _ => refuse!("its operands have different types; give each parameter one with CAST"),
        })
    }

    /// The same, with withheld labels taken from the key holder's schema.
    pub fn disclosed(&self, schema: &Schema) -> Result<Self> {
        match self {
            Self::Withheld(column) => schema.labels_of(column).map(Self::Labels),
            _ => Ok(self.clone()),
        }
    }

    /// The least code that is not below `value`, and the least that is above it.
    pub fn locate(&self, value: &Value) -> Result<(BigInt, BigInt)> {
        let (floor, is_exact) = match (self, value) {
            (Self::Boolean, Value::Boolean(truth)) => (u8::from(*truth).into(), true),
            (Self::Date, Value::Date(date)) => (date.days(), true),
            (Self::Number(denominator), Value::Number(number)) => {
                let (floor, rest) = (number.numer() * denominator).div_mod_floor(number.denom());
                (floor, rest.is_zero())
            }
            (Self::Labels(labels), Value::Text(text)) => match labels.binary_search(text) {
                Ok(rank) => (rank.into(), true),
                Err(next) => (BigInt::from(next) - 1u8, false),
            },
            (Self::Text(bytes), Value::Text(text)) => (
                text_code(text, *bytes),
                text.len() <= *bytes && !text.contains('\0'),
            ),
            (Self::Null, _) => (BigInt::ZERO, false),
            (Self::Withheld(_), _) => return withheld(),
            _ => refuse!("it is {}, where {} is needed", value.kind(), self.noun()),
        };
        Ok((&floor + u8::from(!is_exact), floor + 1u8))
    }

    fn noun(&self) -> &'static str {
        match self {
            Self::Boolean => "true or false",
            Self::Number(_) => "a number",
            Self::Date => "a date such as 1998-12-01",
            _ => "text",
        }
    }

    pub fn value(&self, code: &BigInt) -> Result<Value> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Boolean => Value::Boolean(!code.is_zero()),
            Self::Number(denominator) => {
                Value::Number(BigRational::new(code.clone(), denominator.clone()))
            }
            Self::Date => Value::Date(Date::from_days(code)?),
            Self::Labels(labels) => {
                let label = usize::try_from(code).ok().and_then(|rank| labels.get(rank));
                label.map_or(Value::Null, |label| Value::Text(label.clone()))
            }
            Self::Withheld(_) => return withheld(),
            Self::Text(bytes) => {
                let mut text = code.magnitude().to_bytes_le();
                text.resize(*bytes, 0);
                text.reverse();
                Value::Text(String::from_utf8_lossy(&text).trim_end_matches('\0').into())
            }
        })
    }
}

fn withheld<T>() -> Result<T> {
    refuse!(
        "the column's labels are withheld from the server; compare it with a parameter, as in = :name"
    )
}
