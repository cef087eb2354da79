//! A decision diagram that reads two bits at each node.
//!
//! One circuit bootstrap makes the controls for two neighbouring bits, so such a *digit* is the natural thing to
//! decide on. A node is then three CMux gates at most, or three multiplexers under a key without controls.

use rustc_hash::FxHashMap;
use whorl_program::program::{Bit, Builder, OverBudget, Row};
use whorl_program::sum::torus;

use crate::logic::{Logic, Operation, Signal};

/// A node's number. 0 and 1 are the constants, and the decisions follow.
pub type NodeId = u32;
const CONSTANTS: usize = 2;

/// The most decisions on a path before its bit is refreshed. Each is two CMux deep, and controls of three
/// levels allow about 3,600 CMux in a row.
const LONGEST_PATH: u32 = 1200;
/// Above this many decisions, gates are too many to be worth counting exactly.
const COUNTED_DECISIONS: usize = 256;
/// A decision is about two multiplexers once equal branches are merged, and each takes at least one bootstrap.
const BOOTSTRAPS_PER_DECISION: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Decision {
    /// Digit i is the operands 2i and 2i + 1, the lower bit first.
    digit: u32,
    /// An earlier node for each value of the digit.
    next: [NodeId; 4],
}

/// Makes each decision once, and none that decides nothing.
#[derive(Default)]
pub struct DiagramBuilder {
    decisions: Vec<Decision>,
    known: FxHashMap<Decision, NodeId>,
}

impl DiagramBuilder {
    /// The node that is `next[value of the digit]`.
    pub fn decide(&mut self, digit: usize, next: [NodeId; 4]) -> NodeId {
        if next == [next[0]; 4] {
            return next[0];
        }
        let decision = Decision {
            digit: digit as u32,
            next,
        };
        *self.known.entry(decision).or_insert_with(|| {
            self.decisions.push(decision);
            (CONSTANTS + self.decisions.len() - 1) as NodeId
        })
    }

    /// The node that is `next[value of the byte]`, for 256 nodes. It reads the byte from the top.
    pub fn decide_on_byte(&mut self, byte: usize, mut next: Vec<NodeId>) -> NodeId {
        for digit in 4 * byte..4 * byte + 4 {
            next = next
                .as_chunks()
                .0
                .iter()
                .map(|&four| self.decide(digit, four))
                .collect();
        }
        next[0]
    }

    /// The diagram on this many digits whose outputs are `roots`, without the nodes that they do not reach.
    pub fn finish(self, digits: usize, roots: &[NodeId]) -> DecisionDiagram {
        let mut reached = vec![false; CONSTANTS + self.decisions.len()];
        for &root in roots {
            reached[root as usize] = true;
        }
        for (index, decision) in self.decisions.iter().enumerate().rev() {
            if reached[CONSTANTS + index] {
                for next in decision.next {
                    reached[next as usize] = true;
                }
            }
        }
        let mut renumbered: Vec<NodeId> = vec![0, 1];
        let mut decisions = Vec::new();
        for (decision, &is_reached) in self.decisions.iter().zip(&reached[CONSTANTS..]) {
            renumbered.push((CONSTANTS + decisions.len()) as NodeId);
            if is_reached {
                let next = decision.next.map(|next| renumbered[next as usize]);
                decisions.push(Decision { next, ..*decision });
            }
        }
        DecisionDiagram {
            digits,
            decisions,
            roots: roots
                .iter()
                .map(|&root| renumbered[root as usize])
                .collect(),
        }
    }
}

/// Its operands are digits of two bits, and it has an output for each root.
#[derive(Clone, Debug)]
pub struct DecisionDiagram {
    digits: usize,
    decisions: Vec<Decision>,
    roots: Vec<NodeId>,
}

impl DecisionDiagram {
    pub const KIND: &str = "diagram";

    /// The inverse of [`Operation::save`].
    pub fn load(words: &[u64]) -> Option<Self> {
        let ([digits, roots], rest) = words.split_first_chunk()?;
        let (roots, rest) = rest.split_at_checked(usize::try_from(*roots).ok()?)?;
        let (saved, []) = rest.as_chunks::<5>() else {
            return None;
        };
        let below = |word: u64, limit: usize| {
            u32::try_from(word)
                .ok()
                .filter(|&word| (word as usize) < limit)
        };
        let digits = below(*digits, 1 << 30)? as usize;
        let mut decisions = Vec::new();
        for &[digit, a, b, c, d] in saved {
            let earlier = |node| below(node, CONSTANTS + decisions.len());
            decisions.push(Decision {
                digit: below(digit, digits)?,
                next: [earlier(a)?, earlier(b)?, earlier(c)?, earlier(d)?],
            });
        }
        let roots = roots
            .iter()
            .map(|&root| below(root, CONSTANTS + decisions.len()));
        let roots: Vec<NodeId> = roots.collect::<Option<_>>()?;
        (!roots.is_empty()).then_some(Self {
            digits,
            decisions,
            roots,
        })
    }

    fn in_cmux(&self, builder: &mut Builder, operands: &[Bit]) -> Result<Vec<Bit>, OverBudget> {
        let mut digits = vec![None; self.digits];
        let mut rows = vec![builder.row(&[]), builder.row(&[torus(1, 2)])];
        let mut path_lengths = vec![0; CONSTANTS];
        let last_uses = self.last_uses();
        for decision in &self.decisions {
            let longest = |lengths: &[u32]| {
                decision
                    .next
                    .iter()
                    .fold(0, |most, &next| lengths[next as usize].max(most))
            };
            if longest(&path_lengths) == LONGEST_PATH {
                let is_live = |&node: &usize| last_uses[node] >= rows.len();
                let live: Vec<usize> = (CONSTANTS..rows.len()).filter(is_live).collect();
                let bits = extract(builder, live.iter().map(|&node| rows[node]))?;
                for (node, sum) in live.into_iter().zip(builder.settle(&bits)?) {
                    rows[node] = builder.pack(&[sum], builder.row_len())?;
                    path_lengths[node] = 0;
                }
            }
            let at = decision.digit as usize;
            let digit = match digits[at] {
                Some(digit) => digit,
                None => *digits[at].insert(builder.digits(&operands[2 * at..][..2])?[0]),
            };
            let choices = decision.next.map(|next| rows[next as usize]);
            rows.push(builder.choose(digit, &choices));
            path_lengths.push(longest(&path_lengths) + 1);
        }
        extract(builder, self.roots.iter().map(|&root| rows[root as usize]))
    }

    /// For each node, the last node that leads to it. A root is needed to the end.
    fn last_uses(&self) -> Vec<usize> {
        let mut last_uses = vec![0; CONSTANTS + self.decisions.len()];
        for (index, decision) in self.decisions.iter().enumerate() {
            for next in decision.next {
                last_uses[next as usize] = CONSTANTS + index;
            }
        }
        for &root in &self.roots {
            last_uses[root as usize] = usize::MAX;
        }
        last_uses
    }
}

/// The bits that these rows hold, at 1/4 in their first coefficient.
fn extract(builder: &mut Builder, rows: impl Iterator<Item = Row>) -> Result<Vec<Bit>, OverBudget> {
    let places: Vec<_> = rows.map(|row| (row, 0)).collect();
    Ok(builder
        .extract(&places)?
        .into_iter()
        .map(|sum| Bit::new(sum, 2))
        .collect())
}

/// A multiplexer that is one gate, or none, if its sides allow.
fn select(logic: &mut Logic, condition: Signal, if_true: Signal, if_false: Signal) -> Signal {
    if if_true == if_false {
        if_true
    } else if if_true == !if_false {
        logic.xor(condition, if_false)
    } else if if_true == Signal::TRUE {
        logic.or(condition, if_false)
    } else if if_false == Signal::TRUE {
        logic.or(!condition, if_true)
    } else {
        logic.mux(condition, if_true, if_false)
    }
}

impl Operation for DecisionDiagram {
    fn kind(&self) -> &'static str {
        Self::KIND
    }

    fn inputs(&self) -> usize {
        2 * self.digits
    }

    fn outputs(&self) -> usize {
        self.roots.len()
    }

    fn evaluate(&self, operands: &[bool]) -> Vec<bool> {
        let follow = |&root: &NodeId| {
            let mut node = root as usize;
            while node >= CONSTANTS {
                let decision = self.decisions[node - CONSTANTS];
                let bits = &operands[2 * decision.digit as usize..];
                node = decision.next[usize::from(bits[0]) + 2 * usize::from(bits[1])] as usize;
            }
            node == 1
        };
        self.roots.iter().map(follow).collect()
    }

    fn gates(&self, logic: &mut Logic, operands: &[Signal], _threads: usize) -> Vec<Signal> {
        let mut signals = vec![Signal::FALSE, Signal::TRUE];
        for decision in &self.decisions {
            let bits = &operands[2 * decision.digit as usize..];
            let next = decision.next.map(|next| signals[next as usize]);
            let below_two = select(logic, bits[0], next[1], next[0]);
            let from_two = select(logic, bits[0], next[3], next[2]);
            signals.push(select(logic, bits[1], from_two, below_two));
        }
        self.roots
            .iter()
            .map(|&root| signals[root as usize])
            .collect()
    }

    fn estimated_bootstraps(&self) -> Option<f64> {
        let decisions = self.decisions.len();
        (decisions > COUNTED_DECISIONS).then_some(BOOTSTRAPS_PER_DECISION * decisions as f64)
    }

    fn cmux(
        &self,
        builder: &mut Builder,
        operands: &[Bit],
    ) -> Option<Result<Vec<Bit>, OverBudget>> {
        Some(self.in_cmux(builder, operands))
    }

    fn save(&self) -> Vec<u64> {
        let mut words = vec![self.digits as u64, self.roots.len() as u64];
        words.extend(self.roots.iter().copied().map(u64::from));
        for decision in &self.decisions {
            words.push(decision.digit.into());
            words.extend(decision.next.map(u64::from));
        }
        words
    }
}
