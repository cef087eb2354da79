//! Sets of an NFA's states, and their moves.

use std::rc::Rc;

use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::look::Look;
use regex_automata::util::primitives::StateID;
use rustc_hash::FxHashMap;

/// Pruning compares all pairs of a set, so it leaves larger sets alone.
const MAX_PRUNED_SET: usize = 24;
/// Comparisons stop at this many pairs and this depth. That only leaves sets larger than they could be.
const MAX_PAIRS: usize = 1 << 17;
const MAX_NESTING: usize = 1200;

/// Sorted states that read a byte or wait at an assertion. A set that has matched holds the match
/// state alone, and keeps it.
pub(super) type StateSet = Vec<StateID>;

/// A sample of the characters that no assertion tells apart; empty at either end of the text.
pub(super) type Neighbour = &'static str;

/// Moves sets of states through an NFA, and remembers the moves that recur.
pub(super) struct NfaWalker {
    pub nfa: NFA,
    /// A count of the steps taken so far.
    pub work: usize,
    last_byte: u8,
    visited: Vec<usize>,
    starts: FxHashMap<(Neighbour, Neighbour, Option<u8>), Rc<[StateID]>>,
    closures: FxHashMap<StateID, Rc<[StateID]>>,
    covered: FxHashMap<(StateID, StateID), bool>,
}

impl NfaWalker {
    /// For texts of the bytes up to `last_byte`.
    pub fn new(nfa: NFA, last_byte: u8) -> Self {
        let visited = vec![0; nfa.states().len()];
        let (starts, closures, covered) = Default::default();
        Self {
            nfa,
            work: 0,
            last_byte,
            visited,
            starts,
            closures,
            covered,
        }
    }

    pub fn matched(&self, states: &[StateID]) -> bool {
        states
            .first()
            .is_some_and(|&id| matches!(self.nfa.state(id), State::Match { .. }))
    }

    /// Whether the pattern has matched if the text ends here.
    pub fn ends_matched(&mut self, states: &[StateID], before: Neighbour) -> bool {
        let states = self.between(states.to_vec(), before, "");
        let started = self.started(before, "", None);
        self.matched(&states) || self.matched(&started)
    }

    /// Reads a character's first byte, after starting a new match and passing the assertions before it.
    pub fn read_first(
        &mut self,
        states: &[StateID],
        before: Neighbour,
        after: Neighbour,
        byte: u8,
    ) -> StateSet {
        let states = self.between(states.to_vec(), before, after);
        let started = self.started(before, after, Some(byte));
        self.read_beside(&states, byte, &started)
    }

    pub fn read(&mut self, states: &[StateID], byte: u8) -> StateSet {
        self.read_beside(states, byte, &[])
    }

    /// A match that starts here, after reading `byte`. It is kept, because a list of words starts with many states.
    fn started(&mut self, before: Neighbour, after: Neighbour, byte: Option<u8>) -> Rc<[StateID]> {
        if let Some(known) = self.starts.get(&(before, after, byte)) {
            return Rc::clone(known);
        }
        let mut states = self.between(vec![self.nfa.start_anchored()], before, after);
        if let Some(byte) = byte {
            states = self.read(&states, byte);
        }
        Rc::clone(
            self.starts
                .entry((before, after, byte))
                .or_insert(states.into()),
        )
    }

    /// Passes the assertions that hold between two characters.
    fn between(&mut self, states: StateSet, before: Neighbour, after: Neighbour) -> StateSet {
        if !states.iter().any(|&id| self.nfa.state(id).is_epsilon()) {
            return states;
        }
        let text = [before, after].concat();
        let matcher = self.nfa.look_matcher().clone();
        self.close(states, |look| {
            matcher.matches(look, text.as_bytes(), before.len())
        })
    }

    fn read_beside(&mut self, states: &[StateID], byte: u8, others: &[StateID]) -> StateSet {
        self.work += states.len();
        let moved = states
            .iter()
            .filter_map(|&id| self.next(id, byte))
            .chain(others.iter().copied())
            .collect();
        let mut states = self.close(moved, |_| false);
        if states.len() <= MAX_PRUNED_SET {
            self.prune(&mut states);
        }
        states
    }

    fn next(&self, id: StateID, byte: u8) -> Option<StateID> {
        match self.nfa.state(id) {
            State::ByteRange { trans } => trans.matches_byte(byte).then_some(trans.next),
            State::Sparse(transitions) => transitions.matches_byte(byte),
            State::Dense(transitions) => transitions.matches_byte(byte),
            State::Match { .. } => Some(id),
            _ => None,
        }
    }

    /// Follows empty transitions. A state waits at an assertion that is not known to hold.
    fn close(&mut self, mut stack: StateSet, holds: impl Fn(Look) -> bool) -> StateSet {
        self.work += 4;
        let stamp = self.work;
        let mut states = StateSet::new();
        while let Some(id) = stack.pop() {
            self.work += 1;
            if std::mem::replace(&mut self.visited[id.as_usize()], stamp) == stamp {
                continue;
            }
            match self.nfa.state(id) {
                State::Match { .. } => return vec![id],
                State::Look { look, next } if holds(*look) => stack.push(*next),
                State::Capture { next, .. } => stack.push(*next),
                State::Union { alternates } => stack.extend(alternates),
                State::BinaryUnion { alt1, alt2 } => stack.extend([alt1, alt2]),
                State::Fail => {}
                _ => states.push(id),
            }
        }
        states.sort_unstable();
        states
    }

    /// Drops each state that another covers. In `a.{0,40}b` only the last `a` matters, so this
    /// leaves 40 sets where there would be 2^40.
    fn prune(&mut self, states: &mut StateSet) {
        self.work += states.len() * states.len();
        for index in (0..states.len()).rev() {
            let state = states[index];
            if states
                .iter()
                .any(|&other| other != state && self.covers(other, state, 0))
            {
                states.remove(index);
            }
        }
    }

    /// True only if `strong` leads to a match on every text on which `weak` does, as shown by
    /// answering each of its moves with the same move.
    fn covers(&mut self, strong: StateID, weak: StateID, nesting: usize) -> bool {
        if strong == weak || self.matched(&[strong]) {
            return true;
        } else if let Some(&known) = self.covered.get(&(strong, weak)) {
            return known;
        } else if nesting > MAX_NESTING || self.covered.len() >= MAX_PAIRS {
            return false;
        }
        // A comparison that leads back to itself fails, which is safe.
        self.covered.insert((strong, weak), false);
        let covers = self.paired_moves(strong, weak).is_some_and(|moves| {
            moves.into_iter().all(|(strong, weak)| {
                let strong = self.closure(strong);
                let weak = self.closure(weak);
                weak.iter().all(|&weak| {
                    strong.binary_search(&weak).is_ok()
                        || strong.len() <= MAX_PRUNED_SET
                            && strong
                                .iter()
                                .any(|&strong| self.covers(strong, weak, nesting + 1))
                })
            })
        });
        self.covered.insert((strong, weak), covers);
        covers
    }

    /// Where each move of `weak` takes both states; `None` if `strong` lacks one of them.
    fn paired_moves(&self, strong: StateID, weak: StateID) -> Option<Vec<(StateID, StateID)>> {
        let ranges = match (self.nfa.state(strong), self.nfa.state(weak)) {
            (
                State::Look { look, next },
                State::Look {
                    look: same,
                    next: weak_next,
                },
            ) if look == same => {
                return Some(vec![(*next, *weak_next)]);
            }
            (_, State::ByteRange { trans }) => std::slice::from_ref(trans),
            (_, State::Sparse(sparse)) => &sparse.transitions,
            _ => return None,
        };
        let mut moves = Vec::new();
        for range in ranges {
            for byte in range.start..=range.end.min(self.last_byte) {
                let pair = (self.next(strong, byte)?, range.next);
                if moves.last() != Some(&pair) {
                    moves.push(pair);
                }
            }
        }
        Some(moves)
    }

    fn closure(&mut self, id: StateID) -> Rc<[StateID]> {
        if !self.closures.contains_key(&id) {
            let closure = self.close(vec![id], |_| false);
            self.closures.insert(id, closure.into());
        }
        Rc::clone(&self.closures[&id])
    }
}
