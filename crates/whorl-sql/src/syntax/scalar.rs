//! Names, literals and operators.

use std::sync::Arc;

use num_bigint::BigInt;
use sqlparser::ast::{self, BinaryOperator, DataType, Expr, UnaryOperator};
use whorl_program::message::{listed, quoted};
use whorl_program::names::{Found, match_names};

use super::{NO_SUBQUERY, source, whole};
use crate::cell::{Decimal, power_of_ten};
use crate::error::{Result, refuse};
use crate::expression::{Comparison, Expression, Function, Like, Node, Operation};
use crate::value::{Kind, Value};

/// Which wins if an output and a column have one name.
#[derive(Clone, Copy, PartialEq)]
pub enum Aliases {
    BeforeColumns,
    AfterColumns,
}

/// What names mean.
pub struct Scope<'a> {
    pub columns: &'a [(&'a str, Kind)],
    pub table_names: Vec<String>,
    pub outputs: Vec<(String, Expression)>,
    pub aliases: Aliases,
}

/// Makes the nodes that stand for one part of the query.
pub struct Part(pub Arc<str>);

impl Part {
    pub fn node(&self, operation: Operation, operands: &[&Expression]) -> Result<Expression> {
        let operands = operands.iter().map(|&operand| operand.clone());
        Node::new(operation, operands.collect(), &self.0)
    }

    pub fn list(&self, operation: Operation, operands: Vec<Expression>) -> Result<Expression> {
        Node::new(operation, operands, &self.0)
    }

    pub fn literal(&self, value: Value) -> Expression {
        Node::literal(value, &self.0)
    }

    pub fn compare(&self, a: &Expression, test: Comparison, b: &Expression) -> Result<Expression> {
        self.node(Operation::Compare(test), &[a, b])
    }

    pub fn function(&self, function: Function, operands: &[&Expression]) -> Result<Expression> {
        self.node(Operation::Function(function), operands)
    }

    pub fn choose(
        &self,
        test: &Expression,
        yes: &Expression,
        no: &Expression,
    ) -> Result<Expression> {
        self.node(Operation::Case, &[test, yes, no])
    }

    pub fn is_null(&self, operand: &Expression) -> Result<Expression> {
        self.node(Operation::IsNull, &[operand])
    }

    pub fn negative(&self, operand: &Expression) -> Result<Expression> {
        self.node(
            Operation::Subtract,
            &[&self.literal(Value::integer(0)), operand],
        )
    }

    fn not_if(&self, negated: bool, test: Expression) -> Result<Expression> {
        if negated {
            return self.node(Operation::Not, &[&test]);
        }
        Ok(test)
    }

    /// Whether two values are equal or both NULL.
    fn same(&self, a: &Expression, b: &Expression) -> Result<Expression> {
        let both_null = self.node(Operation::And, &[&self.is_null(a)?, &self.is_null(b)?])?;
        let equal = self.compare(a, Comparison::EQUAL, b)?;
        self.choose(&equal, &self.literal(Value::Boolean(true)), &both_null)
    }
}

impl<'a> Scope<'a> {
    pub fn new(columns: &'a [(&'a str, Kind)]) -> Self {
        Self {
            columns,
            table_names: Vec::new(),
            outputs: Vec::new(),
            aliases: Aliases::AfterColumns,
        }
    }

    pub fn condition(&self, expr: &Expr) -> Result<Expression> {
        let test = self.read(expr)?;
        Part(test.source.clone()).node(Operation::And, &[&test])
    }

    /// In GROUP BY and ORDER BY, a number is an output's place.
    pub fn output_or_expression(&self, expr: &Expr) -> Result<Expression> {
        let read = self.read(expr)?;
        if !matches!(expr, Expr::Value(_)) || read.kind != Kind::Exact(0) {
            return Ok(read);
        }
        let place = whole::<usize>(&read)?.checked_sub(1);
        match place.and_then(|place| self.outputs.get(place)) {
            Some((_, output)) => Ok(output.clone()),
            None => Err(read.refusal(format_args!(
                "the outputs are numbered 1 to {}",
                self.outputs.len()
            ))),
        }
    }

    pub fn read(&self, expr: &Expr) -> Result<Expression> {
        let part = Part(source(expr));
        let truth = |truth| part.literal(Value::Boolean(truth));
        match expr {
            Expr::Nested(inner) => self.read(inner),
            Expr::Identifier(name) => self.name(&name.value, &part),
            Expr::CompoundIdentifier(path) => self.qualified(path, &part),
            Expr::Value(value) => literal(&value.value, &part),
            Expr::TypedString(typed) => cast(
                &literal(&typed.value.value, &part)?,
                &typed.data_type,
                &part,
            ),
            Expr::Cast {
                expr,
                data_type,
                format: None,
                ..
            } => cast(&self.read(expr)?, data_type, &part),
            Expr::UnaryOp { op, expr } => match op {
                UnaryOperator::Not => part.not_if(true, self.read(expr)?),
                UnaryOperator::Minus => part.negative(&self.read(expr)?),
                UnaryOperator::Plus => part.negative(&part.negative(&self.read(expr)?)?),
                _ => unsupported(&part),
            },
            Expr::BinaryOp { left, op, right } => self.binary(left, op, right, &part),
            Expr::IsNull(inner) | Expr::IsUnknown(inner) => part.is_null(&self.read(inner)?),
            Expr::IsNotNull(inner) | Expr::IsNotUnknown(inner) => {
                part.not_if(true, part.is_null(&self.read(inner)?)?)
            }
            Expr::IsTrue(inner) => part.same(&self.read(inner)?, &truth(true)),
            Expr::IsFalse(inner) => part.same(&self.read(inner)?, &truth(false)),
            Expr::IsNotTrue(inner) => {
                part.not_if(true, part.same(&self.read(inner)?, &truth(true))?)
            }
            Expr::IsNotFalse(inner) => {
                part.not_if(true, part.same(&self.read(inner)?, &truth(false))?)
            }
            Expr::IsNotDistinctFrom(a, b) => part.same(&self.read(a)?, &self.read(b)?),
            Expr::IsDistinctFrom(a, b) => {
                part.not_if(true, part.same(&self.read(a)?, &self.read(b)?)?)
            }
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let value = self.read(expr)?;
                let above = part.compare(&value, Comparison::AT_LEAST, &self.read(low)?)?;
                let below = part.compare(&value, Comparison::AT_MOST, &self.read(high)?)?;
                part.not_if(*negated, part.node(Operation::And, &[&above, &below])?)
            }
            Expr::In {
                expr,
                target: ast::InTarget::List(list),
                negated,
                ..
            } => {
                let value = self.read(expr)?;
                let equal = |item| part.compare(&value, Comparison::EQUAL, &self.read(item)?);
                let tests = list.iter().map(equal).collect::<Result<_>>()?;
                part.not_if(*negated, part.list(Operation::Or, tests)?)
            }
            Expr::Like {
                negated,
                any: false,
                expr,
                pattern,
                escape_char: None,
            } => part.not_if(*negated, self.like(expr, pattern, false, &part)?),
            Expr::ILike {
                negated,
                any: false,
                expr,
                pattern,
                escape_char: None,
            } => part.not_if(*negated, self.like(expr, pattern, true, &part)?),
            Expr::Case {
                operand,
                conditions,
                else_result,
                ..
            } => self.case(
                operand.as_deref(),
                conditions,
                else_result.as_deref(),
                &part,
            ),
            Expr::Extract { field, expr, .. } => {
                let field = super::call::date_part(&field.to_string(), &part)?;
                part.function(Function::Extract(field), &[&self.read(expr)?])
            }
            Expr::Floor { expr, field } if has_no_unit(field) => {
                part.function(Function::Floor, &[&self.read(expr)?])
            }
            Expr::Ceil { expr, field } if has_no_unit(field) => {
                part.function(Function::Ceiling, &[&self.read(expr)?])
            }
            Expr::Function(call) => self.call(call, &part),
            Expr::Subquery(_)
            | Expr::Exists { .. }
            | Expr::AnyOp { .. }
            | Expr::AllOp { .. }
            | Expr::In {
                target: ast::InTarget::Subquery(_),
                ..
            } => refuse!("{}: {NO_SUBQUERY}", part.0),
            Expr::Rollup(_) | Expr::Cube(_) | Expr::GroupingSets(_) => {
                refuse!("{}: run a query for each grouping", part.0)
            }
            _ => unsupported(&part),
        }
    }

    fn name(&self, name: &str, part: &Part) -> Result<Expression> {
        let is_named = |output: &&(String, _)| output.0.to_lowercase() == name.to_lowercase();
        match (self.column(name, part), self.outputs.iter().find(is_named)) {
            (Ok(column), _) if self.aliases == Aliases::AfterColumns => Ok(column),
            (_, Some((_, output))) => Ok(output.clone()),
            (column, None) => column,
        }
    }

    fn qualified(&self, path: &[ast::Ident], part: &Part) -> Result<Expression> {
        match path {
            [.., table, name] if self.table_names.contains(&table.value.to_lowercase()) => {
                self.column(&name.value, part)
            }
            _ => refuse!(
                "{}: FROM names no such table; write the column's name alone",
                part.0
            ),
        }
    }

    fn column(&self, name: &str, part: &Part) -> Result<Expression> {
        let names: Vec<&str> = self.columns.iter().map(|column| column.0).collect();
        match match_names(&[name], &names)[0] {
            Found::At(place) => Ok(Node::leaf(
                Operation::Column(place),
                self.columns[place].1,
                &part.0,
            )),
            Found::Twice(first, second) => refuse!(
                "{} could be column {} or {}; rename one of them",
                quoted(name),
                first + 1,
                second + 1
            ),
            Found::Nowhere => refuse!(
                "no column is named {}; the table has {}. Text goes in single quotes",
                quoted(name),
                listed(names.iter().map(|name| quoted(name)))
            ),
        }
    }

    fn binary(
        &self,
        left: &Expr,
        op: &BinaryOperator,
        right: &Expr,
        part: &Part,
    ) -> Result<Expression> {
        let operation = match (left, op, right) {
            (_, BinaryOperator::And, _) => {
                return self.chain(left, op, right, Operation::And, part);
            }
            (_, BinaryOperator::Or, _) => return self.chain(left, op, right, Operation::Or, part),
            (date, BinaryOperator::Plus, Expr::Interval(interval))
            | (Expr::Interval(interval), BinaryOperator::Plus, date) => {
                return self.shifted(date, interval, 1, part);
            }
            (date, BinaryOperator::Minus, Expr::Interval(interval)) => {
                return self.shifted(date, interval, -1, part);
            }
            (_, BinaryOperator::Plus, _) => Operation::Add,
            (_, BinaryOperator::Minus, _) => Operation::Subtract,
            (_, BinaryOperator::Multiply, _) => Operation::Multiply,
            (_, BinaryOperator::Divide, _) => Operation::Divide,
            (_, BinaryOperator::Modulo, _) => Operation::Function(Function::Remainder),
            (_, BinaryOperator::DuckIntegerDivide, _) => {
                Operation::Function(Function::IntegerDivide)
            }
            (_, BinaryOperator::Lt, _) => Operation::Compare(Comparison::LESS),
            (_, BinaryOperator::LtEq, _) => Operation::Compare(Comparison::AT_MOST),
            (_, BinaryOperator::Eq, _) => Operation::Compare(Comparison::EQUAL),
            (_, BinaryOperator::NotEq, _) => Operation::Compare(Comparison::UNEQUAL),
            (_, BinaryOperator::GtEq, _) => Operation::Compare(Comparison::AT_LEAST),
            (_, BinaryOperator::Gt, _) => Operation::Compare(Comparison::GREATER),
            _ => return unsupported(part),
        };
        part.node(operation, &[&self.read(left)?, &self.read(right)?])
    }

    /// A run of ANDs or of ORs is one node, so that its length is no depth.
    fn chain(
        &self,
        mut left: &Expr,
        joint: &BinaryOperator,
        right: &Expr,
        operation: Operation,
        part: &Part,
    ) -> Result<Expression> {
        let mut links = vec![right];
        while let Expr::BinaryOp {
            left: earlier,
            op,
            right,
        } = left
            && op == joint
        {
            links.push(right);
            left = earlier;
        }
        links.push(left);
        let operands = links.iter().rev().map(|link| self.read(link));
        part.list(operation, operands.collect::<Result<_>>()?)
    }

    fn shifted(
        &self,
        date: &Expr,
        interval: &ast::Interval,
        sign: i32,
        part: &Part,
    ) -> Result<Expression> {
        let amount = self.read(&interval.value)?;
        let mut text = match amount.as_literal() {
            Some(Value::Text(text)) => text.to_lowercase(),
            _ => whole::<i32>(&amount)?.to_string(),
        };
        for field in interval.leading_field.iter().chain(&interval.last_field) {
            text += &format!(" {field}").to_lowercase();
        }
        let read = || {
            let (count, unit) = text.trim().split_once(' ')?;
            let (is_months, size) = match unit.trim().trim_end_matches('s') {
                "day" => (false, 1),
                "week" => (false, 7),
                "month" => (true, 1),
                "quarter" => (true, 3),
                "year" => (true, 12),
                _ => return None,
            };
            Some((
                is_months,
                count.parse::<i32>().ok()?.checked_mul(sign * size)?,
            ))
        };
        let mut date = self.read(date)?;
        if date.kind != Kind::Date {
            date = part.node(Operation::Cast(Kind::Date, None), &[&date])?;
        }
        match read() {
            Some((true, months)) => part.function(Function::AddMonths(months), &[&date]),
            Some((false, days)) => part.node(
                Operation::Add,
                &[&date, &part.literal(Value::integer(days))],
            ),
            None => refuse!(
                "{}: an interval is whole days, weeks, months or years, as in INTERVAL '90' DAY",
                part.0
            ),
        }
    }

    fn like(
        &self,
        text: &Expr,
        pattern: &Expr,
        ignores_case: bool,
        part: &Part,
    ) -> Result<Expression> {
        let pattern = self.read(pattern)?;
        let Some(Value::Text(pattern)) = pattern.as_literal() else {
            refuse!(
                "{}: the pattern must be a constant in single quotes",
                part.0
            );
        };
        let like = Like::new(pattern, ignores_case).map_err(|error| error.at(&part.0))?;
        part.function(Function::Like(like), &[&self.read(text)?])
    }

    fn case(
        &self,
        subject: Option<&Expr>,
        branches: &[ast::CaseWhen],
        otherwise: Option<&Expr>,
        part: &Part,
    ) -> Result<Expression> {
        let subject = subject.map(|subject| self.read(subject)).transpose()?;
        let mut operands = Vec::new();
        for branch in branches {
            let test = self.read(&branch.condition)?;
            operands.push(match &subject {
                Some(subject) => part.compare(subject, Comparison::EQUAL, &test)?,
                None => test,
            });
            operands.push(self.read(&branch.result)?);
        }
        operands.push(match otherwise {
            Some(result) => self.read(result)?,
            None => part.literal(Value::Null),
        });
        part.list(Operation::Case, operands)
    }
}

pub fn unsupported(part: &Part) -> Result<Expression> {
    refuse!(
        "{} is not supported; use comparisons, BETWEEN, IN, LIKE, IS NULL, AND, OR, NOT, arithmetic or CASE, \
         or add it as a column before encrypting",
        part.0
    )
}

fn has_no_unit(field: &ast::CeilFloorKind) -> bool {
    matches!(
        field,
        ast::CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime)
    )
}

fn literal(value: &ast::Value, part: &Part) -> Result<Expression> {
    Ok(match value {
        ast::Value::Null => part.literal(Value::Null),
        ast::Value::Boolean(truth) => part.literal(Value::Boolean(*truth)),
        ast::Value::SingleQuotedString(text) => part.literal(Value::Text(text.clone())),
        ast::Value::Number(text, false) => {
            let number: Decimal = text.replace('_', "").parse()?;
            let operation = Operation::Literal(Value::Number(number.to_ratio()));
            Node::leaf(operation, Kind::Exact(number.scale), &part.0)
        }
        ast::Value::Placeholder(name) => match name.strip_prefix([':', '$']) {
            Some(name) if !name.is_empty() => {
                Node::leaf(Operation::Parameter(name.into()), Kind::Unknown, &part.0)
            }
            _ => refuse!("{}: give the parameter a name, as in :limit", part.0),
        },
        _ => return unsupported(part),
    })
}

fn cast(operand: &Expression, to: &DataType, part: &Part) -> Result<Expression> {
    let integer = |bits: u32| {
        let half = BigInt::from(1) << (bits - 1);
        Operation::Cast(Kind::Exact(0), Some((-&half, half - 1)))
    };
    let operation = match to {
        DataType::TinyInt(_) => integer(8),
        DataType::SmallInt(_) => integer(16),
        DataType::Int(_) | DataType::Integer(_) => integer(32),
        DataType::BigInt(_) => integer(64),
        DataType::Decimal(size) | DataType::Numeric(size) | DataType::Dec(size) => {
            let (digits, scale) = match *size {
                ast::ExactNumberInfo::None => (18, 3),
                ast::ExactNumberInfo::Precision(digits) => (digits, 0),
                ast::ExactNumberInfo::PrecisionAndScale(digits, scale) => (digits, scale),
            };
            if !(1..=38).contains(&digits) || !(0..=digits as i64).contains(&scale) {
                refuse!(
                    "{}: a DECIMAL has 1 to 38 digits, and no more places than digits",
                    part.0
                );
            }
            let limit = power_of_ten(digits as u32) - 1u8;
            Operation::Cast(Kind::Exact(scale as u32), Some((-&limit, limit)))
        }
        DataType::Double(_) | DataType::DoublePrecision | DataType::Float(_) | DataType::Real => {
            Operation::Cast(Kind::Quotient, None)
        }
        DataType::Date => Operation::Cast(Kind::Date, None),
        DataType::Bool | DataType::Boolean => {
            Operation::Cast(Kind::Boolean, Some((0.into(), 1.into())))
        }
        _ => refuse!(
            "{}: CAST goes to INTEGER, DECIMAL, DOUBLE, DATE or BOOLEAN",
            part.0
        ),
    };
    part.node(operation, &[operand])
}
