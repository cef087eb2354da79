//! Just enough of binary decision diagrams (Bryant) to prove two adders equal.

use rustc_hash::FxHashMap;

/// A function: a node's index, doubled, plus 1 for its complement. Equal functions are equal numbers.
pub type Function = u32;

pub const FALSE: Function = 0;

pub struct Diagrams {
    /// A variable and the functions where it is 0 and 1, the first never a complement. Later
    /// variables are nearer the root.
    nodes: Vec<(u32, Function, Function)>,
    unique: FxHashMap<(u32, Function, Function), Function>,
    conjunctions: FxHashMap<(Function, Function), Function>,
    variables: u32,
    /// The steps left. Operations give up when they run out.
    pub fuel: usize,
}

impl Diagrams {
    /// Bounds the depth of recursion.
    pub const MAX_VARIABLES: u32 = 1100;

    pub fn new(fuel: usize) -> Self {
        Self {
            nodes: vec![(0, FALSE, FALSE)],
            unique: FxHashMap::default(),
            conjunctions: FxHashMap::default(),
            variables: 0,
            fuel,
        }
    }

    pub fn variable(&mut self) -> Option<Function> {
        self.variables += 1;
        (self.variables <= Self::MAX_VARIABLES).then(|| self.node(self.variables, FALSE, FALSE ^ 1))
    }

    pub fn and(&mut self, a: Function, b: Function) -> Option<Function> {
        let (a, b) = (a.min(b), a.max(b));
        if a == FALSE || a == b ^ 1 {
            return Some(FALSE);
        } else if a == FALSE ^ 1 || a == b {
            return Some(b);
        } else if let Some(&known) = self.conjunctions.get(&(a, b)) {
            return Some(known);
        }
        self.fuel = self.fuel.checked_sub(1)?;
        let top = self.nodes[a as usize / 2]
            .0
            .max(self.nodes[b as usize / 2].0);
        let [(a0, a1), (b0, b1)] = [a, b].map(|function| match self.nodes[function as usize / 2] {
            (variable, low, high) if variable == top => (low ^ function & 1, high ^ function & 1),
            _ => (function, function),
        });
        let (low, high) = (self.and(a0, b0)?, self.and(a1, b1)?);
        let result = self.node(top, low, high);
        self.conjunctions.insert((a, b), result);
        Some(result)
    }

    pub fn or(&mut self, a: Function, b: Function) -> Option<Function> {
        Some(self.and(a ^ 1, b ^ 1)? ^ 1)
    }

    pub fn xor(&mut self, a: Function, b: Function) -> Option<Function> {
        let (both, either) = (self.and(a, b)?, self.or(a, b)?);
        self.and(either, both ^ 1)
    }

    pub fn majority(&mut self, [a, b, c]: [Function; 3]) -> Option<Function> {
        let (both, either) = (self.and(a, b)?, self.or(a, b)?);
        let carried = self.and(either, c)?;
        self.or(both, carried)
    }

    fn node(&mut self, variable: u32, low: Function, high: Function) -> Function {
        if low == high {
            return low;
        }
        let node = (variable, low & !1, high ^ low & 1);
        let plain = *self.unique.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            2 * (self.nodes.len() as Function - 1)
        });
        plain ^ low & 1
    }
}
