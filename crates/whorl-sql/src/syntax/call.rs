//! Aggregates and functions.

use sqlparser::ast::{self, FunctionArg, FunctionArgExpr};

use super::scalar::{Part, Scope, unsupported};
use super::{NO_SUBQUERY, whole};
use crate::error::{Result, refuse};
use crate::expression::{Aggregate, Comparison, DatePart, Expression, Function, Operation};
use crate::value::Value;

impl Scope<'_> {
    pub fn call(&self, call: &ast::Function, part: &Part) -> Result<Expression> {
        let list = match &call.args {
            ast::FunctionArguments::List(list) => list,
            ast::FunctionArguments::Subquery(_) => refuse!("{}: {NO_SUBQUERY}", part.0),
            ast::FunctionArguments::None => return unsupported(part),
        };
        if call.over.is_some() {
            refuse!(
                "{}: a window function gives rows, and a query only aggregates; use GROUP BY",
                part.0
            );
        }
        if list.duplicate_treatment == Some(ast::DuplicateTreatment::Distinct) {
            refuse!(
                "{}: DISTINCT is not supported here; GROUP BY the column, and count the groups",
                part.0
            );
        }
        let is_plain = list.clauses.is_empty()
            && call.within_group.is_empty()
            && call.null_treatment.is_none()
            && call.parameters == ast::FunctionArguments::None;
        if !is_plain {
            return unsupported(part);
        }
        let name = call.name.to_string().to_lowercase();
        let mut arguments = Vec::new();
        for argument in &list.args {
            arguments.push(match argument {
                FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) => self.read(expr)?,
                FunctionArg::Unnamed(FunctionArgExpr::Wildcard) if name == "count" => {
                    part.literal(Value::integer(1))
                }
                _ => return unsupported(part),
            });
        }
        let Some(aggregate) = aggregate_named(&name) else {
            return match call.filter {
                None => function(&name, &arguments, part),
                Some(_) => unsupported(part),
            };
        };
        let mut operand = match (&*name, &arguments[..]) {
            ("count", []) => part.literal(Value::integer(1)),
            ("count_if" | "bool_and" | "bool_or", [test]) => part.node(Operation::And, &[test])?,
            (_, [operand]) => operand.clone(),
            _ => refuse!("{}: {} takes one operand", part.0, name.to_uppercase()),
        };
        if let Some(filter) = &call.filter {
            operand = part.choose(&self.read(filter)?, &operand, &part.literal(Value::Null))?;
        }
        part.node(Operation::Aggregate(aggregate), &[&operand])
    }
}

fn aggregate_named(name: &str) -> Option<Aggregate> {
    Some(match name {
        "count" => Aggregate::Count,
        "sum" | "count_if" => Aggregate::Sum,
        "avg" | "mean" => Aggregate::Average,
        "var" | "variance" | "var_samp" => Aggregate::Variance { sample: true },
        "var_pop" => Aggregate::Variance { sample: false },
        "stddev" | "stddev_samp" => Aggregate::Deviation { sample: true },
        "stddev_pop" => Aggregate::Deviation { sample: false },
        "min" | "bool_and" => Aggregate::Min,
        "max" | "bool_or" => Aggregate::Max,
        _ => return None,
    })
}

fn function(name: &str, arguments: &[Expression], part: &Part) -> Result<Expression> {
    let of = |function| part.list(Operation::Function(function), arguments.to_vec());
    let named_part = |field: &Expression| match field.as_literal() {
        Some(Value::Text(name)) => date_part(name, part),
        _ => date_part("", part),
    };
    match (name, arguments) {
        ("coalesce" | "ifnull", [earlier @ .., last]) => {
            let mut operands = Vec::new();
            for operand in earlier {
                let is_known = part.node(Operation::Not, &[&part.is_null(operand)?])?;
                operands.extend([is_known, operand.clone()]);
            }
            operands.push(last.clone());
            part.list(Operation::Case, operands)
        }
        ("nullif", [a, b]) => part.choose(
            &part.compare(a, Comparison::EQUAL, b)?,
            &part.literal(Value::Null),
            a,
        ),
        ("if", [test, yes, no]) => part.choose(test, yes, no),
        ("abs", [a]) => {
            let is_negative =
                part.compare(a, Comparison::LESS, &part.literal(Value::integer(0)))?;
            part.choose(&is_negative, &part.negative(a)?, a)
        }
        ("least", [first, rest @ ..]) => extreme(first, rest, Comparison::LESS, part),
        ("greatest", [first, rest @ ..]) => extreme(first, rest, Comparison::GREATER, part),
        ("round", [_]) => of(Function::Round(0)),
        ("round", [number, places]) => {
            part.function(Function::Round(whole::<i8>(places)?.into()), &[number])
        }
        ("ceiling", [_]) => of(Function::Ceiling),
        ("mod", [_, _]) => of(Function::Remainder),
        ("sqrt", [_]) => of(Function::SquareRoot),
        ("upper", [_]) => of(Function::Upper),
        ("lower", [_]) => of(Function::Lower),
        ("length", [_]) => of(Function::Length),
        ("year" | "quarter" | "month" | "day" | "dayofweek", [_]) => {
            of(Function::Extract(date_part(name, part)?))
        }
        ("date_part", [field, date]) => {
            part.function(Function::Extract(named_part(field)?), &[date])
        }
        ("date_trunc", [field, date]) => {
            part.function(Function::Truncate(named_part(field)?), &[date])
        }
        _ => refuse!(
            "{}: there is no such function, or it takes other operands. The aggregates are COUNT, SUM, AVG, \
             VAR, STDDEV, MIN and MAX; anything else can be added as a column before encrypting",
            part.0
        ),
    }
}

/// LEAST or GREATEST, which pass over NULLs.
fn extreme(
    first: &Expression,
    rest: &[Expression],
    beats: Comparison,
    part: &Part,
) -> Result<Expression> {
    let mut best = first.clone();
    for next in rest {
        let (is_better, is_first) = (part.compare(next, beats, &best)?, part.is_null(&best)?);
        best = part.choose(
            &part.node(Operation::Or, &[&is_better, &is_first])?,
            next,
            &best,
        )?;
    }
    Ok(best)
}

pub fn date_part(name: &str, part: &Part) -> Result<DatePart> {
    Ok(match name.to_lowercase().trim_end_matches('s') {
        "year" => DatePart::Year,
        "quarter" => DatePart::Quarter,
        "month" => DatePart::Month,
        "day" => DatePart::Day,
        "dow" | "dayofweek" => DatePart::Weekday,
        _ => refuse!(
            "{}: the parts of a date are year, quarter, month, day and dow",
            part.0
        ),
    })
}
