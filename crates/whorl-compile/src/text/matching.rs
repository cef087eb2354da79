//! An automaton, unrolled over a text of a fixed length.

use rustc_hash::FxHashMap;

use crate::branching::{Automaton, Error, Limits, Pattern};
use crate::operations::{DecisionDiagram, DiagramBuilder, NodeId};

const DIGITS_PER_BYTE: usize = 4;
/// The most states, summed over all digits of the text. That is about a minute of CMux gates.
const MAX_UNROLLED_STATES: usize = 1 << 21;

/// Whether `pattern` matches anywhere in a text of `bytes` bytes, as the `regex` crate's `is_match` says.
pub fn matching(pattern: &str, bytes: usize) -> Result<DecisionDiagram, Error> {
    let limits = Limits::default();
    let automaton = Pattern::new(pattern, &limits)?
        .automaton(8, &limits)?
        .padded_with_zeros();
    let moves = moves_by_digits(&automaton);
    let steps = DIGITS_PER_BYTE * bytes;

    // Forward: the states that some text reaches before each digit.
    let mut reached = vec![vec![0]];
    let mut unrolled = 0;
    for step in 0..steps {
        let mut next: Vec<usize> = reached[step]
            .iter()
            .flat_map(|&state: &usize| moves[state])
            .collect();
        next.sort_unstable();
        next.dedup();
        unrolled += next.len();
        if unrolled > MAX_UNROLLED_STATES {
            return Err(Error::TooManyStates {
                limit: MAX_UNROLLED_STATES,
            });
        }
        reached.push(next);
    }

    // Backward: for each of those states, whether the rest of the text leads it to a match.
    let mut builder = DiagramBuilder::default();
    let mut nodes: Vec<NodeId> = vec![0; moves.len()];
    for &state in &reached[steps] {
        nodes[state] = automaton.is_accepting(state).into();
    }
    for step in (0..steps).rev() {
        // A byte's digits are numbered from its lowest, and read from its highest.
        let digit = step ^ (DIGITS_PER_BYTE - 1);
        // States inside a byte differ from step to step, so none that is read here is also written.
        for &state in &reached[step] {
            nodes[state] = builder.decide(digit, moves[state].map(|next| nodes[next]));
        }
    }
    Ok(builder.finish(steps, &[nodes[0]]))
}

/// Where each digit leads each state. The automaton's own states come first, and then those inside a byte.
fn moves_by_digits(automaton: &Automaton) -> Vec<[usize; 4]> {
    let mut moves = vec![[0; 4]; automaton.states()];
    let mut inner = FxHashMap::default();
    for state in 0..automaton.states() {
        let mut targets: Vec<usize> = (0..256)
            .map(|byte| automaton.step(state, byte) as usize)
            .collect();
        while targets.len() > 4 {
            let mut number = |&four: &[usize; 4]| {
                *inner.entry(four).or_insert_with(|| {
                    moves.push(four);
                    moves.len() - 1
                })
            };
            targets = targets.as_chunks().0.iter().map(&mut number).collect();
        }
        moves[state].copy_from_slice(&targets);
    }
    moves
}
