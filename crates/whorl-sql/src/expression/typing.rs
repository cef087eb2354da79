//! Which operands an operation takes, and the type of its result.

use super::{Aggregate, Expression, Function, Node, Operation};
use crate::cell::Cell;
use crate::error::{Result, refuse};
use crate::value::{Kind, Value};

/// Products add up their decimal places. Beyond this many a number is shown as a float.
const MAX_SCALE: u32 = 76;

/// The result's type. Literals among the operands may be converted, as `'1998-12-01'` is beside a date.
pub fn check(operation: &Operation, operands: &mut [Expression]) -> Result<Kind> {
    let kinds: Vec<Kind> = operands.iter().map(|operand| operand.kind).collect();
    let all = |wanted| expect(operands, wanted);
    match operation {
        Operation::Not | Operation::And | Operation::Or => {
            all(Kind::Boolean).map(|_| Kind::Boolean)
        }
        Operation::IsNull => Ok(Kind::Boolean),
        Operation::Compare(_) => common(operands.iter_mut().collect()).map(|_| Kind::Boolean),
        Operation::Case => {
            let mut results = Vec::new();
            for branch in operands.chunks_mut(2) {
                let (result, condition) = branch.split_last_mut().expect("a chunk is not empty");
                expect(condition, Kind::Boolean)?;
                results.push(result);
            }
            common(results)
        }
        Operation::Add | Operation::Subtract => match (operation, kinds[0], kinds[1]) {
            (_, Kind::Unknown, _) | (_, _, Kind::Unknown) => Ok(Kind::Unknown),
            (Operation::Subtract, Kind::Date, Kind::Date) => Ok(Kind::Exact(0)),
            (_, Kind::Date, Kind::Exact(0) | Kind::Null) => Ok(Kind::Date),
            (Operation::Add, Kind::Exact(0) | Kind::Null, Kind::Date) => Ok(Kind::Date),
            _ => all(Kind::Exact(0)),
        },
        Operation::Multiply => match (all(Kind::Exact(0))?, kinds[0], kinds[1]) {
            (_, Kind::Exact(a), Kind::Exact(b)) if a + b > MAX_SCALE => Ok(Kind::Quotient),
            (_, Kind::Exact(a), Kind::Exact(b)) => Ok(Kind::Exact(a + b)),
            (kind, ..) => Ok(kind),
        },
        Operation::Divide => all(Kind::Quotient),
        Operation::Cast(to, _) => match (kinds[0], *to) {
            (Kind::Text, _) if operands[0].as_literal().is_some() => Ok(*to),
            (Kind::Boolean, Kind::Exact(_) | Kind::Quotient) => Ok(*to),
            (Kind::Exact(_), Kind::Boolean) => Ok(*to),
            _ => all(*to).map(|_| *to),
        },
        Operation::Aggregate(aggregate) => check_aggregate(*aggregate, operands),
        Operation::Function(function) => match function {
            Function::Remainder => all(Kind::Exact(0)),
            Function::IntegerDivide => match all(Kind::Exact(0))? {
                kind @ (Kind::Exact(0) | Kind::Unknown) => Ok(kind),
                _ => refuse!("// divides integers; write FLOOR(a / b)"),
            },
            Function::Round(places) => Ok(rounded(all(Kind::Exact(0))?, (*places).max(0) as u32)),
            Function::Floor | Function::Ceiling => Ok(rounded(all(Kind::Exact(0))?, 0)),
            Function::SquareRoot => all(Kind::Quotient),
            Function::AddMonths(_) | Function::Truncate(_) => all(Kind::Date),
            Function::Extract(_) => all(Kind::Date).map(|_| Kind::Exact(0)),
            Function::Like(_) => all(Kind::Text).map(|_| Kind::Boolean),
            Function::Upper | Function::Lower => all(Kind::Text),
            Function::Length => all(Kind::Text).map(|_| Kind::Exact(0)),
        },
        Operation::Column(_)
        | Operation::Literal(_)
        | Operation::Parameter(_)
        | Operation::Given(_) => unreachable!("a leaf is given its type"),
    }
}

fn rounded(kind: Kind, places: u32) -> Kind {
    match kind {
        Kind::Exact(scale) => Kind::Exact(scale.min(places)),
        Kind::Quotient => Kind::Exact(places),
        other => other,
    }
}

fn check_aggregate(aggregate: Aggregate, operands: &[Expression]) -> Result<Kind> {
    if operands.iter().any(|operand| operand.uses.aggregate) {
        refuse!("an aggregate cannot hold another; run two queries");
    }
    match (aggregate, operands.first().map(|operand| operand.kind)) {
        (Aggregate::Count, _) | (Aggregate::Sum, Some(Kind::Boolean)) => Ok(Kind::Exact(0)),
        (Aggregate::Average, Some(Kind::Boolean)) => Ok(Kind::Quotient),
        (Aggregate::Min | Aggregate::Max, Some(kind)) => Ok(kind),
        (Aggregate::Sum, _) => expect(operands, Kind::Exact(0)),
        _ => expect(operands, Kind::Quotient),
    }
}

/// The type that holds `wanted` and all the operands.
fn expect(operands: &[Expression], wanted: Kind) -> Result<Kind> {
    let mut joined = wanted;
    for operand in operands {
        let (Some(_), Some(wider)) = (wanted.join(operand.kind), joined.join(operand.kind)) else {
            let (needed, cure) = match wanted {
                Kind::Boolean => (wanted, "compare it with something"),
                Kind::Exact(_) => (Kind::Quotient, DECLARE),
                _ => (wanted, DECLARE),
            };
            refuse!(
                "{} is {}, where {needed} is needed; {cure}",
                operand.source,
                operand.kind
            );
        };
        joined = wider;
    }
    Ok(joined)
}

const DECLARE: &str =
    "use another operand or, if a column's type was inferred wrongly, declare it in a schema";

/// The one type of things that are compared or chosen among.
fn common(mut operands: Vec<&mut Expression>) -> Result<Kind> {
    // What cannot be converted comes first.
    operands.sort_by_key(|operand| (operand.as_literal().is_some(), operand.kind == Kind::Text));
    let (mut kind, mut witness) = (Kind::Null, "".into());
    for operand in operands {
        if kind.join(operand.kind).is_none()
            && let Some(converted) = convert(operand, kind)?
        {
            *operand = converted;
        }
        let Some(joined) = kind.join(operand.kind) else {
            refuse!(
                "{witness} is {kind}, but {} is {}; {DECLARE}",
                operand.source,
                operand.kind
            );
        };
        if kind == Kind::Null {
            witness = operand.source.clone();
        }
        kind = joined;
    }
    Ok(kind)
}

fn convert(operand: &Expression, to: Kind) -> Result<Option<Expression>> {
    let cell = match (operand.as_literal(), to) {
        (Some(Value::Text(text)), Kind::Date) => Cell::Date(text.parse()?),
        (Some(Value::Text(text)), _) => Cell::guess(text),
        (Some(number), Kind::Boolean) if *number == Value::integer(0) => false.into(),
        (Some(number), Kind::Boolean) if *number == Value::integer(1) => true.into(),
        _ => return Ok(None),
    };
    let converted = Node::literal(Value::from_cell(&cell)?, &operand.source);
    Ok(to.join(converted.kind).map(|_| converted))
}
