//! An integer that each row has, kept as a formula until its use is known: under a sum it becomes
//! arithmetic, and under a comparison logic.
//!
//! Every row's value lies within the term's bounds, even where the SQL value is NULL.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};
use whorl_compile::logic::Signal;
use whorl_compile::slots::Number;

/// A constant and multiples of atoms.
#[derive(Clone, Default)]
pub struct Term {
    pub constant: BigInt,
    pub multiples: Vec<(BigInt, Rc<Atom>)>,
}

pub struct Atom {
    pub form: Form,
    pub min: BigInt,
    pub max: BigInt,
    pub number: OnceCell<Number>,
    /// Of the value less `min`.
    pub bits: OnceCell<Vec<Signal>>,
}

pub enum Form {
    Bits(Vec<Signal>),
    /// A column for sums only, and its name.
    Limbs(Number, String),
    Product(Term, Term),
    /// Exactly one of the conditions holds.
    Choice(Vec<(Signal, Term)>),
    /// A function of a term, as the starts of runs and their values. The first run has no lower end.
    Steps(Term, Vec<(BigInt, BigInt)>),
}

impl Term {
    pub fn constant(constant: impl Into<BigInt>) -> Self {
        Self {
            constant: constant.into(),
            multiples: Vec::new(),
        }
    }

    pub fn atom(form: Form, min: BigInt, max: BigInt) -> Self {
        if min == max {
            return Self::constant(min);
        }
        Self::of(&Rc::new(Atom {
            form,
            min,
            max,
            number: OnceCell::new(),
            bits: OnceCell::new(),
        }))
    }

    pub fn of(atom: &Rc<Atom>) -> Self {
        Self {
            constant: BigInt::ZERO,
            multiples: vec![(BigInt::one(), atom.clone())],
        }
    }

    pub fn bit(bit: Signal) -> Self {
        match bit.as_constant() {
            Some(truth) => Self::constant(u8::from(truth)),
            None => Self::atom(Form::Bits(vec![bit]), 0.into(), 1.into()),
        }
    }

    pub fn choice(mut branches: Vec<(Signal, Term)>) -> Self {
        if branches.len() < 2 {
            return branches.pop().map(|(_, only)| only).unwrap_or_default();
        }
        let (min, max) = hull(
            branches
                .iter()
                .flat_map(|(_, term)| <[_; 2]>::from(term.bounds())),
        );
        Self::atom(Form::Choice(branches), min, max)
    }

    /// `values` has the function's value at each value that this term can have, in rising order.
    pub fn mapped(&self, values: Vec<(BigInt, BigInt)>) -> Self {
        if values.iter().all(|(from, to)| from == to) {
            return self.clone();
        }
        self.steps(values)
    }

    /// The same for a function that has no value at some of them, where any will do.
    pub fn steps(&self, mut values: Vec<(BigInt, BigInt)>) -> Self {
        values.dedup_by(|later, earlier| later.1 == earlier.1);
        let (min, max) = hull(values.iter().map(|(_, value)| value.clone()));
        Self::atom(Form::Steps(self.clone(), values), min, max)
    }

    pub fn plus(mut self, other: &Self) -> Self {
        self.constant += &other.constant;
        for (factor, atom) in &other.multiples {
            match self
                .multiples
                .iter_mut()
                .find(|own| Rc::ptr_eq(&own.1, atom))
            {
                Some((own, _)) => *own += factor,
                None => self.multiples.push((factor.clone(), atom.clone())),
            }
        }
        self.multiples.retain(|(factor, _)| !factor.is_zero());
        self
    }

    pub fn minus(self, other: &Self) -> Self {
        self.plus(&other.scaled(&BigInt::from(-1)))
    }

    pub fn scaled(&self, by: &BigInt) -> Self {
        let multiples = self.multiples.iter().filter(|_| !by.is_zero());
        Self {
            constant: &self.constant * by,
            multiples: multiples
                .map(|(factor, atom)| (factor * by, atom.clone()))
                .collect(),
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        if self.multiples.is_empty() {
            return other.scaled(&self.constant);
        } else if other.multiples.is_empty() {
            return self.scaled(&other.constant);
        }
        let ((a, b), (c, d)) = (self.bounds(), other.bounds());
        let (min, max) = hull([&a * &c, &a * &d, &b * &c, &b * &d].into_iter());
        Self::atom(Form::Product(self.clone(), other.clone()), min, max)
    }

    pub fn bounds(&self) -> (BigInt, BigInt) {
        let (mut min, mut max) = (self.constant.clone(), self.constant.clone());
        for (factor, atom) in &self.multiples {
            let (low, high) = match factor.is_negative() {
                true => (&atom.max, &atom.min),
                false => (&atom.min, &atom.max),
            };
            min += factor * low;
            max += factor * high;
        }
        (min, max)
    }

    /// The greatest common divisor of the factors; 1 for a constant.
    pub fn stride(&self) -> BigInt {
        let factors = self.multiples.iter().map(|(factor, _)| factor);
        factors
            .fold(BigInt::ZERO, |common, factor| common.gcd(factor))
            .max(BigInt::one())
    }

    /// The values that it may have, in rising order, unless there are more than `limit`.
    pub fn values(&self, limit: usize) -> Option<Vec<BigInt>> {
        let mut values = BTreeSet::new();
        match self.multiples.first().map(|(_, atom)| &atom.form) {
            Some(Form::Steps(_, runs)) if self.multiples.len() == 1 => {
                values.extend(runs.iter().map(|(_, value)| value.clone()));
            }
            Some(Form::Choice(branches)) if self.multiples.len() == 1 => {
                for (_, branch) in branches {
                    values.extend(branch.values(limit)?);
                }
            }
            _ => {
                let ((min, max), stride) = (self.bounds(), self.stride());
                let last = usize::try_from((max - &min) / &stride)
                    .ok()
                    .filter(|&last| last < limit)?;
                return Some((0..=last).map(|step| &min + &stride * step).collect());
            }
        }
        let factor = &self.multiples[0].0;
        let mut values: Vec<_> = values
            .iter()
            .map(|value| value * factor + &self.constant)
            .collect();
        values.sort();
        (values.len() <= limit).then_some(values)
    }

    /// Of the atoms that are multiplied by others, the one with the fewest values.
    pub fn narrowest_factor(&self, is_factor: bool) -> Option<Rc<Atom>> {
        let within = |(_, atom): &(_, Rc<Atom>)| match &atom.form {
            Form::Product(a, b) => vec![a.narrowest_factor(true), b.narrowest_factor(true)],
            _ => vec![is_factor.then(|| atom.clone())],
        };
        let factors = self.multiples.iter().flat_map(within).flatten();
        factors.min_by_key(|atom| &atom.max - &atom.min)
    }

    /// The term in those rows where `fixed` has this value.
    pub fn given(&self, fixed: &Rc<Atom>, value: &BigInt) -> Self {
        let mut result = Self::constant(self.constant.clone());
        for (factor, atom) in &self.multiples {
            let part = match &atom.form {
                _ if Rc::ptr_eq(atom, fixed) => Self::constant(value.clone()),
                Form::Product(a, b) => a.given(fixed, value).times(&b.given(fixed, value)),
                _ => Self::of(atom),
            };
            result = result.plus(&part.scaled(factor));
        }
        result
    }
}

fn hull(values: impl Iterator<Item = BigInt>) -> (BigInt, BigInt) {
    let points = values.map(|value| (value.clone(), value));
    points
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or_default()
}
