//! The arithmetic that `whorl bgv run` accepts.

use whorl::bgv::Vector;

use crate::failure::{Failure, Outcome};

const DEEPEST_NESTING: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Step {
    Input(usize),
    Number(i64),
    Add,
    Subtract,
    Multiply,
    Power(u32),
    Rotate(i64),
    Sum,
    Recrypt,
}

/// Steps in postfix order, so that a long sum needs no deep recursion.
#[derive(Debug, PartialEq)]
pub struct Expression(Vec<Step>);

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    names: &'a [&'a str],
    steps: Vec<Step>,
    depth: usize,
}

type Parsed<T = ()> = Result<T, String>;

impl<'a> Parser<'a> {
    fn expected<T>(&self, what: &str) -> Parsed<T> {
        let column = self.text[..self.text.len() - self.rest.len()]
            .chars()
            .count()
            + 1;
        Err(format!("the expression needs {what} at column {column}"))
    }

    fn take(&mut self, symbol: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest
            .strip_prefix(symbol)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn require(&mut self, symbol: char) -> Parsed {
        if self.take(symbol) {
            Ok(())
        } else {
            self.expected(&format!("{symbol:?}"))
        }
    }

    /// The next name or number, left in place.
    fn word(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        self.rest
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next()
            .unwrap_or_default()
    }

    fn number<T: TryFrom<u64>>(&mut self, what: &str) -> Parsed<T> {
        let word = self.word();
        let Some(number) = super::parse_value(word)
            .ok()
            .and_then(|number| number.try_into().ok())
        else {
            return self.expected(what);
        };
        self.rest = &self.rest[word.len()..];
        Ok(number)
    }

    fn sum(&mut self) -> Parsed {
        self.product()?;
        while let Some((_, step)) = [('+', Step::Add), ('-', Step::Subtract)]
            .into_iter()
            .find(|&(sign, _)| self.take(sign))
        {
            self.product()?;
            self.steps.push(step);
        }
        Ok(())
    }

    fn product(&mut self) -> Parsed {
        self.power()?;
        while self.take('*') {
            self.power()?;
            self.steps.push(Step::Multiply);
        }
        Ok(())
    }

    fn power(&mut self) -> Parsed {
        let negated = self.take('-');
        self.atom()?;
        if self.take('^') {
            let exponent = self.number("an exponent from 0 to 2^32 - 1")?;
            self.steps.push(Step::Power(exponent));
        }
        self.steps.extend(
            negated
                .then_some([Step::Number(-1), Step::Multiply])
                .into_iter()
                .flatten(),
        );
        Ok(())
    }

    fn atom(&mut self) -> Parsed {
        let word = self.word();
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            return self
                .number("a smaller whole number")
                .map(|number| self.steps.push(Step::Number(number)));
        }
        let call = self.rest[word.len()..].trim_start().starts_with('(');
        if let Some(index) = self
            .names
            .iter()
            .position(|&name| name == word && !call && !word.is_empty())
        {
            self.rest = &self.rest[word.len()..];
            self.steps.push(Step::Input(index));
            return Ok(());
        } else if !call || !["", "sum", "rotate", "recrypt"].contains(&word) {
            return self.expected(&format!(
                "a number, an input ({}), sum(), rotate() or recrypt()",
                self.names.join(", ")
            ));
        } else if self.depth == DEEPEST_NESTING {
            return self.expected(&format!("at most {DEEPEST_NESTING} levels of brackets"));
        }
        self.rest = &self.rest[word.len()..];
        self.require('(')?;
        self.depth += 1;
        self.sum()?;
        self.depth -= 1;
        match word {
            "sum" => self.steps.push(Step::Sum),
            "recrypt" => self.steps.push(Step::Recrypt),
            "rotate" => {
                self.require(',')?;
                let sign = if self.take('-') { -1 } else { 1 };
                let steps: i64 = self.number("a number of steps")?;
                self.steps.push(Step::Rotate(sign * steps));
            }
            _ => {}
        }
        self.require(')')
    }
}

enum Value {
    Number(i64),
    Vector(Vector),
}

impl Expression {
    pub fn parse(text: &str, names: &[&str]) -> Parsed<Self> {
        let mut parser = Parser {
            text,
            rest: text,
            names,
            steps: Vec::new(),
            depth: 0,
        };
        parser.sum()?;
        if parser.rest.trim().is_empty() {
            Ok(Self(parser.steps))
        } else {
            parser.expected("+, - or *")
        }
    }

    /// `inputs` are in the order of the names.
    pub fn evaluate(&self, inputs: &[Vector]) -> Outcome<Vector> {
        use Value::{Number, Vector};
        let constant = |value: Option<i64>| {
            value
                .map(Number)
                .ok_or_else(|| Failure::usage("a constant in the expression is too large"))
        };
        let no_input = || {
            Failure::usage(
                "the expression, and each function in it, must be given an input, not only numbers",
            )
        };
        let mut stack = Vec::new();
        for &step in &self.0 {
            let operands = match step {
                Step::Input(_) | Step::Number(_) => (None, None),
                Step::Add | Step::Subtract | Step::Multiply => (stack.pop(), stack.pop()),
                _ => (stack.pop(), None),
            };
            stack.push(match (step, operands.1, operands.0) {
                (Step::Input(index), ..) => Vector(inputs[index].clone()),
                (Step::Number(number), ..) => Number(number),
                (Step::Add, Some(Number(a)), Some(Number(b))) => constant(a.checked_add(b))?,
                (Step::Subtract, Some(Number(a)), Some(Number(b))) => constant(a.checked_sub(b))?,
                (Step::Multiply, Some(Number(a)), Some(Number(b))) => constant(a.checked_mul(b))?,
                (Step::Power(exponent), _, Some(Number(a))) => constant(a.checked_pow(exponent))?,
                (Step::Subtract, Some(Number(a)), Some(Vector(y))) => Vector(-y + a),
                (_, Some(Number(a)), Some(Vector(x))) | (_, Some(Vector(x)), Some(Number(a))) => {
                    Vector(binary(step, x, a))
                }
                (_, Some(Vector(x)), Some(Vector(y))) => Vector(binary(step, x, y)),
                (Step::Power(exponent), _, Some(Vector(x))) => Vector(x.pow(exponent)),
                (Step::Rotate(steps), _, Some(Vector(x))) => Vector(x.rotate(steps)),
                (Step::Sum, _, Some(Vector(x))) => Vector(x.sum()),
                (Step::Recrypt, _, Some(Vector(x))) => Vector(x.recrypt()),
                _ => return Err(no_input()),
            });
        }
        match stack.pop() {
            Some(Vector(result)) => Ok(result),
            _ => Err(no_input()),
        }
    }
}

fn binary<'a>(step: Step, left: Vector, right: impl Into<whorl::bgv::Operand<'a>>) -> Vector {
    match step {
        Step::Add => left + right,
        Step::Subtract => left - right,
        _ => left * right,
    }
}
