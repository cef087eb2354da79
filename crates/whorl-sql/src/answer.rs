//! From decrypted totals to the rows of the answer.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Zero;

use crate::cell::Cell;
use crate::error::{Result, refuse};
use crate::expression::{Aggregate, square_root};
use crate::query::{Group, Measure, Query};
use crate::schema::Schema;
use crate::syntax::Sort;
use crate::value::Value;

/// What a query gives.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// Each column's alias, or else its text in the query.
    pub names: Vec<String>,
    /// In the order of ORDER BY, and within that of the groups' keys.
    pub rows: Vec<Vec<Cell>>,
}

impl Query {
    /// `totals` are those of [`Self::aggregation`]. `schema` gives any withheld labels.
    pub fn answer(&self, totals: &[BigInt], schema: &Schema) -> Result<Answer> {
        if totals.len() != self.totals {
            refuse!(
                "it has {} totals, and its query takes {}; run the query again",
                totals.len(),
                self.totals
            );
        }
        let statement = &self.statement;
        let mut rows = Vec::new();
        for group in &self.groups {
            if group.presence.is_some_and(|place| totals[place].is_zero()) {
                continue;
            }
            let given = self.values_of(group, totals, schema)?;
            if let Some(having) = &statement.having
                && !having.evaluate(&given)?.is_true()
            {
                continue;
            }
            let ranks = statement.order.iter().map(|sort| sort.by.evaluate(&given));
            let mut cells = Vec::new();
            for (_, output) in &statement.outputs {
                cells.push(output.evaluate(&given)?.into_cell(output.kind));
            }
            rows.push((ranks.collect::<Result<Vec<_>>>()?, cells));
        }
        rows.sort_by(|a, b| {
            let ranks = statement.order.iter().zip(a.0.iter().zip(&b.0));
            ranks.fold(Ordering::Equal, |order, (sort, (a, b))| {
                order.then_with(|| compare(sort, a, b))
            })
        });
        let kept = rows
            .into_iter()
            .skip(statement.offset)
            .take(statement.limit);
        Ok(Answer {
            names: statement
                .outputs
                .iter()
                .map(|(name, _)| name.clone())
                .collect(),
            rows: kept.map(|(_, cells)| cells).collect(),
        })
    }

    /// The group's keys, and then its aggregates.
    fn values_of(&self, group: &Group, totals: &[BigInt], schema: &Schema) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        for (domain, code) in self.keys.iter().zip(&group.codes) {
            values.push(match code {
                Some(code) => domain.disclosed(schema)?.value(code)?,
                None => Value::Null,
            });
        }
        for (measure, places) in self.measures.iter().zip(&group.places) {
            let own: Vec<&BigInt> = places.iter().map(|&place| &totals[place]).collect();
            values.push(measure.value(&own, schema)?);
        }
        Ok(values)
    }
}

impl Measure {
    fn value(&self, totals: &[&BigInt], schema: &Schema) -> Result<Value> {
        let ratio = |total: BigInt, divisor: BigInt| match divisor.is_zero() {
            true => Value::Null,
            false => Value::Number(BigRational::new(total, divisor)),
        };
        let unit = &self.denominator;
        Ok(match (self.aggregate, totals) {
            (Aggregate::Min | Aggregate::Max, _) => {
                match totals.iter().position(|any| !any.is_zero()) {
                    Some(first) => self
                        .domain
                        .disclosed(schema)?
                        .value(&self.candidates[first])?,
                    None => Value::Null,
                }
            }
            (Aggregate::Count, &[count]) => Value::integer(count.clone()),
            (Aggregate::Sum, &[any, sum]) if !any.is_zero() => ratio(sum.clone(), unit.clone()),
            (Aggregate::Average, &[count, sum]) => ratio(sum.clone(), count * unit),
            (
                Aggregate::Variance { sample } | Aggregate::Deviation { sample },
                &[count, sum, squares],
            ) => {
                let divisor = count * (count - u8::from(sample)) * unit * unit;
                match (self.aggregate, ratio(count * squares - sum * sum, divisor)) {
                    (Aggregate::Deviation { .. }, Value::Number(variance)) => {
                        square_root(&variance)
                    }
                    (_, variance) => variance,
                }
            }
            _ => Value::Null,
        })
    }
}

fn compare(sort: &Sort, a: &Value, b: &Value) -> Ordering {
    let has_null = *a == Value::Null || *b == Value::Null;
    let is_reversed = if has_null {
        sort.nulls_first
    } else {
        sort.descending
    };
    if is_reversed { b.cmp(a) } else { a.cmp(b) }
}
