//! Reduced ordered binary decision diagrams with complemented edges (Bryant).
//!
//! A function is a [`Signal`] whose node is the diagram's. Equal functions are equal signals.

use rustc_hash::FxHashMap;

use super::Signal;

/// A test of the variable at `level`. Level 0 is nearest the roots.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Decision {
    level: u32,
    /// Never inverted, which makes the diagram unique.
    low: Signal,
    high: Signal,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Connective {
    And,
    Xor,
}

/// Diagrams that share their nodes. A call gives `None` once the nodes or the steps run out.
///
/// [`Self::and`] and [`Self::xor`] recurse once for each level, so callers bound the levels.
pub struct Bdd {
    /// Node 0 is the constant false, below every level.
    nodes: Vec<Decision>,
    numbers: FxHashMap<Decision, u32>,
    results: FxHashMap<(Connective, Signal, Signal), Signal>,
    max_nodes: usize,
    steps_left: usize,
}

impl Bdd {
    pub fn new(max_nodes: usize, max_steps: usize) -> Self {
        let constant = Decision {
            level: u32::MAX,
            low: Signal::FALSE,
            high: Signal::FALSE,
        };
        Self {
            nodes: vec![constant],
            numbers: FxHashMap::default(),
            results: FxHashMap::default(),
            max_nodes,
            steps_left: max_steps,
        }
    }

    pub fn steps_left(&self) -> usize {
        self.steps_left
    }

    /// Counts one step against the limit.
    pub fn step(&mut self) -> Option<()> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        Some(())
    }

    pub fn variable(&mut self, level: usize) -> Option<Signal> {
        self.decision(level, Signal::FALSE, Signal::TRUE)
    }

    /// `high` where the variable at `level` is set, and else `low`. Both test only later levels.
    pub fn decision(&mut self, level: usize, low: Signal, high: Signal) -> Option<Signal> {
        if low == high {
            return Some(low);
        }
        let invert = low.is_inverted();
        let decision = Decision {
            level: level as u32,
            low: low.inverted_if(invert),
            high: high.inverted_if(invert),
        };
        let number = *self.numbers.entry(decision).or_insert_with(|| {
            self.nodes.push(decision);
            self.nodes.len() as u32 - 1
        });
        (self.nodes.len() <= self.max_nodes).then(|| Signal::new(number as usize, invert))
    }

    /// The first level that `function` tests. A constant's is past all others.
    pub fn level(&self, function: Signal) -> usize {
        self.nodes[function.node()].level as usize
    }

    /// The function with the variable at `level` set to 0 and to 1. It tests no earlier level.
    pub fn cofactors(&self, function: Signal, level: usize) -> [Signal; 2] {
        if self.level(function) != level {
            return [function; 2];
        }
        let Decision { low, high, .. } = self.nodes[function.node()];
        [low, high].map(|child| child.inverted_if(function.is_inverted()))
    }

    pub fn and(&mut self, a: Signal, b: Signal) -> Option<Signal> {
        self.apply(Connective::And, a, b)
    }

    pub fn or(&mut self, a: Signal, b: Signal) -> Option<Signal> {
        Some(!self.and(!a, !b)?)
    }

    pub fn xor(&mut self, a: Signal, b: Signal) -> Option<Signal> {
        self.apply(Connective::Xor, a, b)
    }

    pub fn majority(&mut self, a: Signal, b: Signal, c: Signal) -> Option<Signal> {
        let both = self.and(a, b)?;
        let either = self.or(a, b)?;
        let carried = self.and(either, c)?;
        self.or(both, carried)
    }

    fn apply(&mut self, connective: Connective, a: Signal, b: Signal) -> Option<Signal> {
        let (a, b) = (a.min(b), a.max(b));
        match connective {
            Connective::And if a == Signal::FALSE || a == !b => return Some(Signal::FALSE),
            Connective::And if a == Signal::TRUE || a == b => return Some(b),
            Connective::Xor if a.node() == 0 => return Some(b.inverted_if(a.is_inverted())),
            Connective::Xor if a.node() == b.node() => return Some(Signal::constant(a != b)),
            _ => {}
        }
        if let Some(&known) = self.results.get(&(connective, a, b)) {
            return Some(known);
        }
        self.step()?;
        let level = self.level(a).min(self.level(b));
        let [a_low, a_high] = self.cofactors(a, level);
        let [b_low, b_high] = self.cofactors(b, level);
        let low = self.apply(connective, a_low, b_low)?;
        let high = self.apply(connective, a_high, b_high)?;
        let result = self.decision(level, low, high)?;
        self.results.insert((connective, a, b), result);
        Some(result)
    }
}
