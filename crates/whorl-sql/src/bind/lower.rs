//! Terms as arithmetic for sums, and as logic for comparisons.

use std::collections::BTreeMap;
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{One, Zero};
use rustc_hash::FxHashMap;
use whorl_compile::arithmetic::carry::Networks;
use whorl_compile::arithmetic::heap::Heap;
use whorl_compile::arithmetic::{LogicGates, Word};
use whorl_compile::logic::Signal;
use whorl_compile::slots::{Aggregation, Number};
use whorl_program::message::quoted;

use super::set::Set;
use super::term::{Atom, Form, Term};
use crate::error::{Result, refuse};
use crate::expression::Comparison;
use crate::schema::width;

/// A query of this many gates would run for hours on each chunk of rows.
const MAX_GATES: usize = 200_000;
/// Bounds the time that planning takes to a few seconds.
const MAX_STEPS: usize = 4_000_000;
/// A product is compared case by case if its narrow factors have at most this many values together. Each case
/// is a comparison with a constant, which is far shallower than a multiplier.
const MAX_CASES: usize = 128;
/// Up to this many thresholds of a sum get a carry chain each. For more, the sum is worked out once.
const MAX_THRESHOLDS: usize = 4;

#[derive(Default)]
pub struct Lowering {
    pub aggregation: Aggregation,
    members: FxHashMap<(Vec<Signal>, Set), Signal>,
    steps: usize,
}

impl Lowering {
    /// Counts work, and refuses a query that takes too much.
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS || self.aggregation.logic().nodes().len() > MAX_GATES {
            refuse!("the query takes too many gates; simplify it, or split it into several");
        }
        Ok(())
    }

    pub fn and(&mut self, a: Signal, b: Signal) -> Signal {
        self.aggregation.logic().and(a, b)
    }

    pub fn or(&mut self, a: Signal, b: Signal) -> Signal {
        self.aggregation.logic().or(a, b)
    }

    pub fn number(&mut self, term: &Term) -> Result<Number> {
        let mut sum = self.aggregation.constant(term.constant.clone());
        for (factor, atom) in &term.multiples {
            let value = self.atom_number(atom)?;
            let factor = self.aggregation.constant(factor.clone());
            let multiple = self.aggregation.mul(factor, value);
            sum = self.aggregation.add(sum, multiple);
        }
        Ok(sum)
    }

    fn atom_number(&mut self, atom: &Rc<Atom>) -> Result<Number> {
        if let Some(&number) = atom.number.get() {
            return Ok(number);
        }
        let number = match &atom.form {
            Form::Limbs(number, _) => *number,
            Form::Product(a, b) => {
                let (a, b) = (self.number(a)?, self.number(b)?);
                self.aggregation.mul(a, b)
            }
            Form::Choice(branches) => {
                let mut sum = self.aggregation.constant(0);
                for (condition, branch) in branches {
                    let value = self.number(branch)?;
                    let chosen = self.aggregation.when(*condition, value);
                    sum = self.aggregation.add(sum, chosen);
                }
                sum
            }
            Form::Bits(_) | Form::Steps(..) => {
                let bits = self.atom_bits(atom)?;
                let above = self.aggregation.word(&bits, false);
                let min = self.aggregation.constant(atom.min.clone());
                self.aggregation.add(min, above)
            }
        };
        Ok(*atom.number.get_or_init(|| number))
    }

    /// Whether the set holds the term.
    pub fn within(&mut self, term: &Term, set: &Set) -> Result<Signal> {
        self.within_cases(term, set, MAX_CASES)
    }

    fn within_cases(&mut self, term: &Term, set: &Set, cases: usize) -> Result<Signal> {
        self.spend(1 + set.edges.len())?;
        let (min, max) = term.bounds();
        let set = set.clipped(&min, &max);
        if set.edges.is_empty() {
            return Ok(Signal::constant(set.below));
        }
        if let Some(fixed) = term.narrowest_factor(false)
            && let Some(values) = Term::of(&fixed).values(cases)
        {
            let mut inside = Signal::FALSE;
            for value in &values {
                let is_case =
                    self.within(&Term::of(&fixed), &Set::around(Comparison::EQUAL, value))?;
                let then =
                    self.within_cases(&term.given(&fixed, value), &set, cases / values.len())?;
                let both = self.and(is_case, then);
                inside = self.or(inside, both);
            }
            return Ok(inside);
        }
        match &term.multiples[..] {
            [(factor, atom)] if !matches!(atom.form, Form::Product(..)) => {
                self.atom_within(atom, &set.preimage(factor, &term.constant))
            }
            _ => self.sum_within(term, &set),
        }
    }

    fn atom_within(&mut self, atom: &Rc<Atom>, set: &Set) -> Result<Signal> {
        match &atom.form {
            Form::Choice(branches) => {
                let mut inside = Signal::FALSE;
                for (condition, branch) in branches {
                    let then = self.within(branch, set)?;
                    let both = self.and(*condition, then);
                    inside = self.or(inside, both);
                }
                Ok(inside)
            }
            Form::Steps(operand, runs) => {
                self.steps_where(operand, runs, |value| set.contains(value))
            }
            _ => {
                let bits = self.atom_bits(atom)?;
                let set = set.clipped(&atom.min, &atom.max);
                self.member(&bits, set.preimage(&BigInt::one(), &atom.min))
            }
        }
    }

    fn steps_where(
        &mut self,
        operand: &Term,
        runs: &[(BigInt, BigInt)],
        test: impl Fn(&BigInt) -> bool,
    ) -> Result<Signal> {
        self.spend(runs.len())?;
        let mut operands = Set::constant(test(&runs[0].1));
        for (start, value) in runs {
            operands.continue_from(start.clone(), test(value));
        }
        self.within(operand, &operands)
    }

    fn sum_within(&mut self, term: &Term, set: &Set) -> Result<Signal> {
        let stride = term.stride();
        let set = set.preimage(&stride, &term.constant);
        let multiples = term.multiples.iter();
        let term = Term {
            constant: BigInt::ZERO,
            multiples: multiples
                .map(|(factor, atom)| (factor / &stride, atom.clone()))
                .collect(),
        };
        if set.edges.len() > MAX_THRESHOLDS {
            let bits = self.bits(&term)?;
            return self.member(&bits, set.preimage(&BigInt::one(), &term.bounds().0));
        }
        let (mut inside, mut run) = (Signal::FALSE, Signal::constant(set.below));
        for (edge, enters) in set.runs() {
            let is_below = self.is_negative(&term.clone().minus(&Term::constant(edge.clone())))?;
            let ended = self.and(run, is_below);
            inside = self.or(inside, ended);
            run = if enters { !is_below } else { Signal::FALSE };
        }
        Ok(self.or(inside, run))
    }

    fn is_negative(&mut self, term: &Term) -> Result<Signal> {
        let (min, max) = term.bounds();
        let sign = (min + 1u8).bits().max(max.bits()) as usize;
        Ok(self.low_bits(term, sign + 1)?[sign])
    }

    /// Whether the set holds an unsigned word. The word is halved, and the upper half picks a set for the lower.
    /// So n bits take log₂ n products in a row, and sets of the same word share most of them.
    fn member(&mut self, bits: &[Signal], set: Set) -> Result<Signal> {
        let set = set.clipped(&BigInt::ZERO, &((BigInt::one() << bits.len()) - 1u8));
        match (bits, &set.edges[..]) {
            (_, []) => return Ok(Signal::constant(set.below)),
            ([bit], _) => return Ok(bit.inverted_if(set.below)),
            _ => {}
        }
        let key = (bits.to_vec(), set);
        if let Some(&known) = self.members.get(&key) {
            return Ok(known);
        }
        let set = &key.1;
        self.spend(set.edges.len())?;
        let (low, high) = bits.split_at(bits.len() / 2);
        let mut starts = vec![BigInt::ZERO];
        for edge in &set.edges {
            starts.extend([edge >> low.len(), ((edge - 1u8) >> low.len()) + 1u8]);
        }
        starts.sort();
        starts.dedup();
        starts.retain(|start| start.bits() as usize <= high.len());

        let mut uppers: BTreeMap<Set, Set> = BTreeMap::new();
        for (index, start) in starts.iter().enumerate() {
            let (first, last) = (start << low.len(), ((start + 1u8) << low.len()) - 1u8);
            let lower = set.clipped(&first, &last).preimage(&BigInt::one(), &first);
            let upper = uppers.entry(lower).or_default();
            upper.continue_from(start.clone(), true);
            if let Some(next) = starts.get(index + 1) {
                upper.continue_from(next.clone(), false);
            }
        }
        let mut inside = Signal::FALSE;
        for (lower, upper) in uppers {
            if lower != Set::constant(false) {
                let (upper, lower) = (self.member(high, upper)?, self.member(low, lower)?);
                let both = self.and(upper, lower);
                inside = self.or(inside, both);
            }
        }
        self.members.insert(key, inside);
        Ok(inside)
    }

    /// The bits of the term less its least value.
    fn bits(&mut self, term: &Term) -> Result<Vec<Signal>> {
        let (min, max) = term.bounds();
        self.low_bits(
            &term.clone().minus(&Term::constant(min.clone())),
            width(&min, &max),
        )
    }

    /// The term modulo 2^width.
    fn low_bits(&mut self, term: &Term, width: usize) -> Result<Vec<Signal>> {
        let mut constant = term.constant.clone();
        let mut rows = Vec::new();
        for (factor, atom) in &term.multiples {
            let Form::Product(a, b) = &atom.form else {
                constant += factor * &atom.min;
                rows.push((self.atom_bits(atom)?, factor.clone()));
                continue;
            };
            // With x and y for the bits, (a₀ + x)(b₀ + y) = a₀·b₀ + b₀·x + a₀·y + x·y.
            let (x, y, a0, b0) = (self.bits(a)?, self.bits(b)?, a.bounds().0, b.bounds().0);
            self.spend(x.len() * y.len())?;
            for (place, &bit) in y.iter().enumerate() {
                let row = x.iter().map(|&other| self.and(bit, other));
                rows.push((row.collect(), factor << place));
            }
            constant += factor * &a0 * &b0;
            rows.extend([(x, factor * b0), (y, factor * a0)]);
        }
        let mut heap = Heap::new(width, constant);
        for (bits, factor) in rows.into_iter().filter(|row| !row.1.is_zero()) {
            self.spend(bits.len() * factor.magnitude().count_ones() as usize)?;
            heap.put_multiple(&Word::unsigned(bits), &factor);
        }
        // The slot engine's lowering turns the last ripple into a tree.
        let mut gates = LogicGates::spelled_out(self.aggregation.logic(), Networks::RIPPLES);
        Ok(heap.shallow_total(&mut gates))
    }

    fn atom_bits(&mut self, atom: &Rc<Atom>) -> Result<Vec<Signal>> {
        if let Some(bits) = atom.bits.get() {
            return Ok(bits.clone());
        }
        let width = width(&atom.min, &atom.max);
        let bits = match &atom.form {
            Form::Bits(bits) => bits.clone(),
            Form::Limbs(_, name) => refuse!(
                "{} is declared for sums only, so it cannot be compared or grouped; encrypt it without \"sums_only\"",
                quoted(name)
            ),
            Form::Product(..) => self.bits(&Term::of(atom))?,
            Form::Steps(operand, runs) => {
                let bit =
                    |place| self.steps_where(operand, runs, |value| (value - &atom.min).bit(place));
                (0..width as u64).map(bit).collect::<Result<_>>()?
            }
            Form::Choice(branches) => {
                let mut bits = vec![Signal::FALSE; width];
                for (condition, branch) in branches {
                    let above = branch.clone().minus(&Term::constant(atom.min.clone()));
                    for (bit, own) in bits.iter_mut().zip(self.low_bits(&above, width)?) {
                        let chosen = self.and(*condition, own);
                        *bit = self.or(*bit, chosen);
                    }
                }
                bits
            }
        };
        Ok(atom.bits.get_or_init(|| bits).clone())
    }
}
