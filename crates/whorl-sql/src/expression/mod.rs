//! Typed expressions, with SQL's many spellings brought down to a few operations.

mod evaluate;
mod typing;

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use num_bigint::BigInt;
use rustc_hash::FxHasher;

pub use self::evaluate::{Like, square_root};
use crate::error::{Error, Result, refuse};
use crate::value::{Kind, Value};

/// Every pass over an expression is recursive.
const MAX_DEPTH: usize = 200;
/// BETWEEN, IN and COALESCE repeat an operand, so nesting them multiplies the size.
const MAX_SIZE: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Column(usize),
    Literal(Value),
    Parameter(String),
    /// A value that is given when the expression is evaluated.
    Given(usize),
    Aggregate(Aggregate),
    Not,
    And,
    Or,
    IsNull,
    Compare(Comparison),
    /// Conditions and results in turn, and last the result if none holds.
    Case,
    Add,
    Subtract,
    Multiply,
    Divide,
    /// To so many decimal places, and the codes that the type holds if it limits them.
    Cast(Kind, Option<(BigInt, BigInt)>),
    /// These are worked out for every value that their operand can have.
    Function(Function),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aggregate {
    Count,
    Sum,
    Average,
    Variance { sample: bool },
    Deviation { sample: bool },
    Min,
    Max,
}

/// For which of less, equal and greater a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison(pub [bool; 3]);

impl Comparison {
    pub const LESS: Self = Self([true, false, false]);
    pub const AT_MOST: Self = Self([true, true, false]);
    pub const EQUAL: Self = Self([false, true, false]);
    pub const UNEQUAL: Self = Self([true, false, true]);
    pub const AT_LEAST: Self = Self([false, true, true]);
    pub const GREATER: Self = Self([false, false, true]);

    fn holds(self, order: Ordering) -> bool {
        self.0[(order as isize + 1) as usize]
    }

    /// The same test with its sides swapped.
    pub fn mirrored(self) -> Self {
        let [less, equal, greater] = self.0;
        Self([greater, equal, less])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Remainder,
    IntegerDivide,
    Round(i32),
    Floor,
    Ceiling,
    SquareRoot,
    AddMonths(i32),
    Extract(DatePart),
    Truncate(DatePart),
    Like(Like),
    Upper,
    Lower,
    Length,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DatePart {
    Year,
    Quarter,
    Month,
    Day,
    /// Sunday is 0.
    Weekday,
}

/// What an expression depends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Uses {
    pub column: bool,
    pub parameter: bool,
    pub aggregate: bool,
    pub given: bool,
}

pub type Expression = Arc<Node>;

/// Two are equal if they compute the same thing in the same way, however they were spelt.
#[derive(Debug)]
pub struct Node {
    pub operation: Operation,
    pub operands: Vec<Expression>,
    pub kind: Kind,
    /// The part of the query that it came from, in quotes.
    pub source: Arc<str>,
    pub uses: Uses,
    pub size: usize,
    depth: usize,
    hash: u64,
}

impl Node {
    pub fn leaf(operation: Operation, kind: Kind, source: &Arc<str>) -> Expression {
        Arc::new(Self::unchecked(operation, Vec::new(), kind, source))
    }

    pub fn literal(value: Value, source: &Arc<str>) -> Expression {
        let kind = value.kind();
        Self::leaf(Operation::Literal(value), kind, source)
    }

    /// Checks the operands' types, and works out what is constant.
    pub fn new(
        operation: Operation,
        mut operands: Vec<Expression>,
        source: &Arc<str>,
    ) -> Result<Expression> {
        let kind = typing::check(&operation, &mut operands).map_err(|error| error.at(source))?;
        let node = Self::unchecked(operation, operands, kind, source);
        if node.depth > MAX_DEPTH || node.size > MAX_SIZE {
            refuse!(
                "{source}: an expression has at most {MAX_SIZE} parts, {MAX_DEPTH} deep; simplify it"
            );
        }
        if node.uses.column || node.uses.parameter || node.uses.aggregate || node.uses.given {
            return Ok(Arc::new(node));
        }
        let value = node.evaluate(&[])?;
        Ok(Self::leaf(Operation::Literal(value), kind, source))
    }

    fn unchecked(
        operation: Operation,
        operands: Vec<Expression>,
        kind: Kind,
        source: &Arc<str>,
    ) -> Self {
        let mut uses = Uses {
            column: matches!(operation, Operation::Column(_)),
            parameter: matches!(operation, Operation::Parameter(_)),
            aggregate: matches!(operation, Operation::Aggregate(_)),
            given: matches!(operation, Operation::Given(_)),
        };
        let (mut size, mut depth) = (1, 1);
        for operand in &operands {
            uses.column |= operand.uses.column;
            uses.parameter |= operand.uses.parameter;
            uses.aggregate |= operand.uses.aggregate;
            uses.given |= operand.uses.given;
            size += operand.size;
            depth = depth.max(operand.depth + 1);
        }
        let mut hasher = FxHasher::default();
        (&operation, &operands).hash(&mut hasher);
        Self {
            operation,
            operands,
            kind,
            source: source.clone(),
            uses,
            size,
            depth,
            hash: hasher.finish(),
        }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match &self.operation {
            Operation::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// A copy in which each outermost part that `index` numbers is [`Operation::Given`].
    pub fn with_given(
        self: &Arc<Self>,
        index: &mut dyn FnMut(&Expression) -> Option<usize>,
    ) -> Expression {
        if let Some(index) = index(self) {
            return Self::leaf(Operation::Given(index), self.kind, &self.source);
        }
        let operands = self.operands.iter().map(|part| part.with_given(index));
        let (operation, operands) = (self.operation.clone(), operands.collect());
        Arc::new(Self::unchecked(
            operation,
            operands,
            self.kind,
            &self.source,
        ))
    }

    /// Calls `visit` on the expression and all its parts.
    pub fn walk(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        for operand in &self.operands {
            operand.walk(visit);
        }
    }

    pub fn refusal(&self, cause: impl std::fmt::Display) -> Error {
        Error(format!("{}: {cause}", self.source))
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
            && self.operation == other.operation
            && self.operands == other.operands
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}
