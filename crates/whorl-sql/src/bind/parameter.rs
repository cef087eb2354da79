//! Constants that the server does not learn.
//!
//! The client works out each part of the query that has parameters and no columns, and encrypts its value.

use num_bigint::{BigInt, BigUint};
use whorl_program::message::quoted;

use super::domain::Domain;
use crate::cell::Cell;
use crate::error::{Result, refuse};
use crate::expression::{Expression, Operation};
use crate::schema::Schema;
use crate::value::Value;

#[derive(Clone, PartialEq)]
pub struct Parameter {
    pub expression: Expression,
    pub domain: Domain,
    pub min: BigInt,
    pub max: BigInt,
    /// What is only compared is stored as twice its code. An odd number then stands for any value between two
    /// codes, or beyond them all, so that every constant has its exact effect.
    pub is_doubled: bool,
}

impl Parameter {
    /// The number to encrypt.
    pub fn encode(&self, given: &[(String, Cell)], schema: &Schema) -> Result<BigUint> {
        let domain = self.domain.disclosed(schema)?;
        let is_text = matches!(domain, Domain::Labels(_) | Domain::Text(_));
        let mut names = Vec::new();
        let expression = self.expression.with_given(&mut |part| {
            let Operation::Parameter(name) = &part.operation else {
                return None;
            };
            names.push(name.clone());
            Some(names.len() - 1)
        });
        let value_of = |name: &String| match given.iter().find(|given| given.0 == *name) {
            None => refuse!("the parameter {} has no value; give it one", quoted(name)),
            Some((_, Cell::Null)) => Ok(Value::Null),
            Some((_, cell)) if is_text => Ok(Value::Text(cell.to_string())),
            Some((_, Cell::Text(text))) => Value::from_cell(&Cell::guess(text.trim())),
            Some((_, cell)) => Value::from_cell(cell),
        };
        let value =
            expression.evaluate(&names.iter().map(value_of).collect::<Result<Vec<_>>>()?)?;
        if value == Value::Null {
            return Err(
                expression.refusal("a parameter cannot be NULL; write IS NULL in the query")
            );
        }
        let (first, after) = domain
            .locate(&value)
            .map_err(|error| expression.refusal(error))?;
        let code = match self.is_doubled {
            true => (first + after - 1u8).clamp(self.min.clone(), self.max.clone()),
            false => first,
        };
        if code < self.min || code > self.max {
            return Err(
                expression.refusal("the value does not fit that type; cast it to a wider one")
            );
        }
        Ok((code - &self.min).into_parts().1)
    }
}
