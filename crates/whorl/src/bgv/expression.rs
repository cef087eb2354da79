//! Arithmetic on vectors, written as text.

use super::Vector;
use crate::error::{Result, bail};
use crate::value::Value;

/// Far above what anyone writes, and far below what the parser's recursion needs of the stack.
const DEEPEST_NESTING: usize = 200;
const FUNCTIONS: [&str; 4] = ["sum", "dot", "rotate", "recrypt"];

/// An expression such as `sum((x - 20)^2)`, with `+`, `-`, `*`, `^`, `sum(x)`, `dot(x, y)`, `rotate(x, STEPS)` and
/// `recrypt(x)`.
///
/// ```
/// use whorl::{Options, bgv};
///
/// let options = Options::new().insecure(true);
/// let (secret, server) = bgv::keygen(&bgv::Params::preset("bgv-toy")?, &options)?;
/// let x = server.attach(&secret.encrypt(&[3, 1, 4])?, &options);
///
/// let expression = bgv::Expression::parse("x^2 + rotate(x, 1)", &["x"])?;
/// assert_eq!(secret.decrypt(&expression.evaluate(&[x])?.finish()?)?, [13, 4, 17]);
/// # Ok::<(), whorl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    inputs: usize,
    /// In postfix order, so that a long sum needs no deep recursion.
    steps: Vec<Step>,
}

/// What to do to a stack of vectors. Constants are folded by the parser, and never reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Step {
    Input(usize),
    Join(Operator),
    WithConstant(Operator, i64),
    Power(u32),
    Rotate(i64),
    Sum,
    Recrypt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
}

const NEGATE: Step = Step::WithConstant(Operator::Multiply, -1);

impl Expression {
    /// Reads an expression over the inputs of these names. An error gives the column.
    pub fn parse(text: &str, names: &[&str]) -> Result<Self> {
        let mut parser = Parser {
            text,
            rest: text,
            names,
            steps: Vec::new(),
            depth: 0,
        };
        let whole = parser.sum()?;
        if !parser.rest.trim().is_empty() {
            return parser.expected("+, - or *");
        }
        whole.require_vector()?;
        Ok(Self {
            inputs: names.len(),
            steps: parser.steps,
        })
    }

    /// Computes it on one vector for each name, in their order.
    pub fn evaluate(&self, inputs: &[Vector]) -> Result<Vector> {
        if inputs.len() != self.inputs {
            bail!(
                Value,
                "the expression takes {} vectors, not {}",
                self.inputs,
                inputs.len()
            );
        }
        let mut stack: Vec<Vector> = Vec::new();
        for &step in &self.steps {
            let mut pop = || {
                stack
                    .pop()
                    .expect("the parser gives each step its operands")
            };
            let result = match step {
                Step::Input(index) => inputs[index].clone(),
                Step::Join(operator) => {
                    let right = pop();
                    operator.apply(pop(), right)
                }
                Step::WithConstant(operator, constant) => operator.apply(pop(), constant),
                Step::Power(exponent) => pop().pow(exponent),
                Step::Rotate(steps) => pop().rotate(steps),
                Step::Sum => pop().sum(),
                Step::Recrypt => pop().recrypt(),
            };
            stack.push(result);
        }
        Ok(stack.pop().expect("an expression has an input"))
    }
}

impl Operator {
    fn apply<'a>(self, left: Vector, right: impl Into<super::Operand<'a>>) -> Vector {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
        }
    }
}

/// What a part of the text stands for.
#[derive(Clone, Copy)]
enum Part {
    Constant(i64),
    /// The steps so far leave it on top of the stack.
    Vector,
}

impl Part {
    fn folded(constant: Option<i64>) -> Result<Self> {
        match constant {
            Some(constant) => Ok(Self::Constant(constant)),
            None => bail!(Circuit, "a constant in the expression is too large"),
        }
    }

    fn require_vector(self) -> Result<()> {
        if let Self::Constant(_) = self {
            bail!(
                Circuit,
                "the expression, and each function in it, must be given an input, not only numbers"
            );
        }
        Ok(())
    }
}

/// Recursive descent: a sum is of products, a product of powers, and a power of an atom.
struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    names: &'a [&'a str],
    steps: Vec<Step>,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<Part> {
        let mut left = self.product()?;
        loop {
            let operator = if self.take('+') {
                Operator::Add
            } else if self.take('-') {
                Operator::Subtract
            } else {
                return Ok(left);
            };
            let right = self.product()?;
            left = self.join(left, operator, right)?;
        }
    }

    fn product(&mut self) -> Result<Part> {
        let mut left = self.power()?;
        while self.take('*') {
            let right = self.power()?;
            left = self.join(left, Operator::Multiply, right)?;
        }
        Ok(left)
    }

    fn power(&mut self) -> Result<Part> {
        let negated = self.take('-');
        let mut base = self.atom()?;
        if self.take('^') {
            let exponent = self.number("an exponent from 0 to 2^32 - 1")?;
            match base {
                Part::Constant(constant) => base = Part::folded(constant.checked_pow(exponent))?,
                Part::Vector => self.steps.push(Step::Power(exponent)),
            }
        }
        if negated {
            base = self.join(base, Operator::Multiply, Part::Constant(-1))?;
        }
        Ok(base)
    }

    fn atom(&mut self) -> Result<Part> {
        let word = self.word();
        if word.starts_with(|first: char| first.is_ascii_digit()) {
            return self.number("a smaller whole number").map(Part::Constant);
        }
        let after = &self.rest[word.len()..];
        let opens_bracket = after.trim_start().starts_with('(');
        if opens_bracket && (word.is_empty() || FUNCTIONS.contains(&word)) {
            if self.depth == DEEPEST_NESTING {
                return self.expected(&format!("at most {DEEPEST_NESTING} levels of brackets"));
            }
            self.rest = after;
            self.depth += 1;
            let inside = self.brackets(word);
            self.depth -= 1;
            return inside;
        }
        match self.names.iter().position(|&name| name == word) {
            Some(index) if !opens_bracket && !word.is_empty() => {
                self.rest = after;
                self.steps.push(Step::Input(index));
                Ok(Part::Vector)
            }
            _ => self.expected(&format!(
                "a number, an input ({}), sum(), dot(), rotate() or recrypt()",
                self.names.join(", ")
            )),
        }
    }

    /// The arguments of `function`, or plain brackets if that is empty.
    fn brackets(&mut self, function: &str) -> Result<Part> {
        self.require('(')?;
        let first = self.sum()?;
        if !function.is_empty() {
            first.require_vector()?;
        }
        match function {
            "sum" => self.steps.push(Step::Sum),
            "recrypt" => self.steps.push(Step::Recrypt),
            "dot" => {
                self.require(',')?;
                self.sum()?.require_vector()?;
                self.steps
                    .extend([Step::Join(Operator::Multiply), Step::Sum]);
            }
            "rotate" => {
                self.require(',')?;
                let sign = if self.take('-') { -1 } else { 1 };
                let steps: i64 = self.number("a number of steps")?;
                self.steps.push(Step::Rotate(sign * steps));
            }
            _ => {}
        }
        self.require(')')?;
        Ok(first)
    }

    fn join(&mut self, left: Part, operator: Operator, right: Part) -> Result<Part> {
        match (left, right) {
            (Part::Constant(a), Part::Constant(b)) => {
                return Part::folded(match operator {
                    Operator::Add => a.checked_add(b),
                    Operator::Subtract => a.checked_sub(b),
                    Operator::Multiply => a.checked_mul(b),
                });
            }
            (Part::Constant(a), Part::Vector) if operator == Operator::Subtract => {
                self.steps
                    .extend([NEGATE, Step::WithConstant(Operator::Add, a)]);
            }
            (Part::Constant(constant), Part::Vector) | (Part::Vector, Part::Constant(constant)) => {
                self.steps.push(Step::WithConstant(operator, constant));
            }
            (Part::Vector, Part::Vector) => self.steps.push(Step::Join(operator)),
        }
        Ok(Part::Vector)
    }

    fn number<T: for<'v> TryFrom<&'v Value>>(&mut self, what: &str) -> Result<T> {
        let word = self.word();
        let parsed = word.parse::<Value>().ok();
        let Some(number) = parsed.and_then(|value| T::try_from(&value).ok()) else {
            return self.expected(what);
        };
        self.rest = &self.rest[word.len()..];
        Ok(number)
    }

    /// The next name or number, left in place.
    fn word(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        let end = self
            .rest
            .find(|next: char| !next.is_alphanumeric() && next != '_');
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    fn take(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        let Some(rest) = self.rest.strip_prefix(symbol) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn require(&mut self, symbol: char) -> Result<()> {
        if !self.take(symbol) {
            return self.expected(&format!("{symbol:?}"));
        }
        Ok(())
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let read = &self.text[..self.text.len() - self.rest.len()];
        let column = read.chars().count() + 1;
        bail!(Circuit, "the expression needs {what} at column {column}")
    }
}
