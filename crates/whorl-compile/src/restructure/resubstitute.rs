//! Resubstitution: a function in at most two gates, from signals that exist anyway, called divisors.

use rustc_hash::FxHashMap;

use super::network::{AND_COST, Gate, Network, XOR_COST};
use super::window::Pattern;
use crate::logic::Signal;

/// A signal and its function.
pub type Divisor = (Signal, Pattern);

/// How the target is made.
#[derive(Clone, Copy)]
pub enum Replacement {
    Existing(Signal),
    One(NewGate),
    /// An XOR of a divisor and an inner gate.
    XorWith(Signal, Gate),
    /// An AND of a divisor and an inner gate, inverted if the flag is set.
    AndWith(Signal, NewGate, bool),
}

/// A gate or its complement.
#[derive(Clone, Copy)]
pub struct NewGate {
    gate: Gate,
    inverted: bool,
}

impl NewGate {
    fn build(self, network: &mut Network) -> Signal {
        network.add(self.gate).inverted_if(self.inverted)
    }
}

impl Replacement {
    fn one(gate: Gate, inverted: bool) -> Self {
        Self::One(NewGate { gate, inverted })
    }

    fn cost(&self) -> usize {
        match self {
            Self::Existing(_) => 0,
            Self::One(only) => only.gate.cost(),
            Self::XorWith(_, inner) => XOR_COST + inner.cost(),
            Self::AndWith(_, inner, _) => AND_COST + inner.gate.cost(),
        }
    }

    pub fn build(self, network: &mut Network) -> Signal {
        match self {
            Self::Existing(signal) => signal,
            Self::One(only) => only.build(network),
            Self::XorWith(divisor, inner) => {
                let inner = network.add(inner);
                network.add(Gate::Xor([divisor, inner]))
            }
            Self::AndWith(divisor, inner, inverted) => {
                let inner = inner.build(network);
                network
                    .add(Gate::And([divisor, inner]))
                    .inverted_if(inverted)
            }
        }
    }
}

/// The cheapest replacement for `target` that costs less than `limit`.
pub fn cheapest(target: Pattern, divisors: &[Divisor], limit: usize) -> Option<Replacement> {
    let mut literals = Vec::with_capacity(2 * divisors.len());
    for &(signal, pattern) in divisors {
        literals.extend([(signal, pattern), (!signal, !pattern)]);
    }
    let mut by_pattern: FxHashMap<Pattern, Signal> =
        literals.iter().map(|&(s, p)| (p, s)).collect();
    by_pattern.insert(Pattern::FALSE, Signal::FALSE);
    by_pattern.insert(!Pattern::FALSE, Signal::TRUE);
    if let Some(&signal) = by_pattern.get(&target) {
        return Some(Replacement::Existing(signal));
    }
    let factors = [target, !target].map(|goal| {
        let holding = literals
            .iter()
            .filter(|(_, pattern)| goal.implies(*pattern));
        holding.copied().collect()
    });
    let mut search = Search {
        target,
        by_pattern,
        factors,
        limit,
        best: None,
    };
    search.one_gate(&literals);
    search.two_gates(divisors);
    search.best
}

struct Search {
    target: Pattern,
    by_pattern: FxHashMap<Pattern, Signal>,
    /// The literals that could be an operand of an AND that gives the target, and of one that gives its
    /// complement.
    factors: [Vec<Divisor>; 2],
    limit: usize,
    best: Option<Replacement>,
}

impl Search {
    fn offer(&mut self, replacement: Replacement) {
        if replacement.cost() < self.limit {
            self.limit = replacement.cost();
            self.best = Some(replacement);
        }
    }

    fn one_gate(&mut self, literals: &[Divisor]) {
        let target = self.target;
        for &(a, pattern) in literals.iter().step_by(2) {
            if let Some(&b) = self.by_pattern.get(&(target ^ pattern)) {
                self.offer(Replacement::one(Gate::Xor([a, b]), false));
            }
        }
        if self.limit <= AND_COST {
            return;
        }
        for inverted in [false, true] {
            for place in 0..self.factors[usize::from(inverted)].len() {
                let (a, pattern) = self.factors[usize::from(inverted)][place];
                if let Some(b) = self.other_factor(pattern, inverted) {
                    return self.offer(Replacement::one(Gate::And([a, b]), inverted));
                }
            }
        }
        for (place, &(a, in_a)) in literals.iter().enumerate() {
            for (next, &(b, in_b)) in literals.iter().enumerate().skip(place + 1) {
                // Where two operands of a majority agree, they decide it. Elsewhere the third does.
                let disagree = in_a ^ in_b;
                if !(in_a ^ target).implies(disagree) || a == !b {
                    continue;
                }
                let decides = |(_, in_c): &&Divisor| (*in_c ^ target).implies(!disagree);
                if let Some(&(c, _)) = literals[next + 1..].iter().find(decides) {
                    return self.offer(Replacement::one(Gate::Majority([a, b, c]), false));
                }
            }
        }
    }

    /// A literal whose AND with `factor` is the target, or its complement if `inverted`.
    fn other_factor(&self, factor: Pattern, inverted: bool) -> Option<Signal> {
        let goal = self.target.inverted_if(inverted);
        if !goal.implies(factor) {
            return None;
        }
        let mut others = self.factors[usize::from(inverted)].iter();
        let found = others.find(|&&(_, other)| other & factor == goal);
        found.map(|&(signal, _)| signal)
    }

    fn two_gates(&mut self, divisors: &[Divisor]) {
        for (place, &(a, in_a)) in divisors.iter().enumerate() {
            for &(b, in_b) in &divisors[..place] {
                if self.limit <= 2 * XOR_COST {
                    return;
                }
                self.around(Gate::Xor([a, b]), in_a ^ in_b);
                if self.limit > AND_COST + XOR_COST {
                    self.around(Gate::And([a, b]), in_a & in_b);
                    self.around(Gate::And([a, !b]), in_a & !in_b);
                    self.around(Gate::And([!a, b]), !in_a & in_b);
                    self.around(Gate::And([!a, !b]), !in_a & !in_b);
                }
            }
        }
    }

    /// Looks for an outer gate around this inner one.
    fn around(&mut self, inner: Gate, pattern: Pattern) {
        if let Some(&divisor) = self.by_pattern.get(&(self.target ^ pattern)) {
            self.offer(Replacement::XorWith(divisor, inner));
        }
        if inner.cost() + AND_COST >= self.limit {
            return;
        }
        for inner_inverted in [false, true] {
            for inverted in [false, true] {
                let factor = pattern.inverted_if(inner_inverted);
                if let Some(divisor) = self.other_factor(factor, inverted) {
                    let inner = NewGate {
                        gate: inner,
                        inverted: inner_inverted,
                    };
                    self.offer(Replacement::AndWith(divisor, inner, inverted));
                }
            }
        }
    }
}
