//! Deterministic automata over letters of one to eight bits.

use super::layers::Wire;
use super::program::{Branching, Machine, Reads};
use super::{Error, Limits, Numbering, minimise};

/// A minimal deterministic automaton that starts in state 0. Letters are read top bit first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton {
    /// Letters that no state tells apart share a column of `next`.
    pub(super) column_of: Vec<u8>,
    pub(super) columns: usize,
    pub(super) next: Vec<u32>,
    pub(super) accepting: Vec<bool>,
}

impl Automaton {
    /// The automaton that starts in state 0 and goes from `state` to `transitions[state][letter]`.
    /// Every row has 2, 4, ... or 256 entries.
    pub fn new(
        transitions: &[Vec<usize>],
        accepting: &[usize],
        limits: &Limits,
    ) -> Result<Self, Error> {
        let states = transitions.len();
        limits.check_states(states)?;
        let letters = transitions.first().map_or(0, Vec::len);
        if !(2..=256).contains(&letters) || !letters.is_power_of_two() {
            return Err(Error::Invalid(format!(
                "state 0 has {letters} transitions; give each state 2, 4, ... or 256, one for each letter"
            )));
        }
        if let Some(state) = transitions.iter().position(|row| row.len() != letters) {
            let found = transitions[state].len();
            return Err(Error::Invalid(format!(
                "state {state} has {found} transitions, but state 0 has {letters}"
            )));
        }
        if let Some(state) = transitions
            .iter()
            .flatten()
            .chain(accepting)
            .find(|&&state| state >= states)
        {
            return Err(Error::Invalid(format!(
                "there is no state {state}: they run from 0 to {}",
                states - 1
            )));
        }
        let mut accepts = vec![false; states];
        for &state in accepting.iter() {
            accepts[state] = true;
        }
        Ok(Self::tabulate(letters, accepts, |state, letter| {
            transitions[state][letter] as u32
        }))
    }

    fn tabulate(letters: usize, accepting: Vec<bool>, next: impl Fn(usize, usize) -> u32) -> Self {
        let states = 0..accepting.len();
        let mut columns = Numbering::<Vec<u32>>::new();
        let column = |letter| states.clone().map(|state| next(state, letter)).collect();
        let column_of = (0..letters)
            .map(|letter| columns.number(column(letter)) as u8)
            .collect();
        let next = states
            .flat_map(|state| columns.values.iter().map(move |column| column[state]))
            .collect();
        Self {
            column_of,
            columns: columns.values.len(),
            next,
            accepting,
        }
        .minimised()
    }

    pub fn letter_bits(&self) -> usize {
        self.column_of.len().ilog2() as usize
    }

    pub fn states(&self) -> usize {
        self.accepting.len()
    }

    pub fn is_accepting(&self, state: usize) -> bool {
        self.accepting[state]
    }

    pub fn step(&self, state: usize, letter: usize) -> u32 {
        self.next[state * self.columns + usize::from(self.column_of[letter])]
    }

    /// Runs the automaton in the clear.
    pub fn accepts(&self, word: &[u8]) -> bool {
        self.accepting[word
            .iter()
            .fold(0, |state, &letter| self.step(state, letter.into()) as usize)]
    }

    /// This automaton on the letters of `letter_bits` bits, where the highest letter is padding:
    /// a word followed by any run of it gets that word's answer.
    pub fn with_padding(&self, letter_bits: usize) -> Self {
        assert!(
            (1..=self.letter_bits()).contains(&letter_bits),
            "letters can only be narrowed"
        );
        self.padded(1 << letter_bits, (1 << letter_bits) - 1)
    }

    /// The same on all its letters, where the letter 0 is padding.
    pub fn padded_with_zeros(&self) -> Self {
        self.padded(self.column_of.len(), 0)
    }

    fn padded(&self, letters: usize, padding: usize) -> Self {
        let states = self.states();
        let accepting = [&self.accepting[..], &[false, true]].concat();
        Self::tabulate(letters, accepting, |state, letter| {
            if state >= states {
                return state as u32;
            }
            // A transition that keeps the answer stays, which saves telling the padding apart.
            let next = self.step(state, letter);
            let answer = self.accepting[state];
            let changes_answer = letter == padding && self.accepting[next as usize] != answer;
            if changes_answer {
                states as u32 + u32::from(answer)
            } else {
                next
            }
        })
    }

    /// Drops unreachable states and merges those that no word tells apart.
    pub(super) fn minimised(self) -> Self {
        let class_of = minimise::classes(&self.next, self.columns, &self.accepting);
        let mut member = vec![0; self.states()];
        for (state, &class) in class_of.iter().enumerate() {
            member[class as usize] = state;
        }
        let mut reached = Numbering::new();
        reached.number(class_of[0]);
        let mut next = Vec::new();
        let mut accepting = Vec::new();
        while let Some(&class) = reached.values.get(accepting.len()) {
            let state = member[class as usize];
            accepting.push(self.accepting[state]);
            let row = &self.next[state * self.columns..][..self.columns];
            next.extend(
                row.iter()
                    .map(|&target| reached.number(class_of[target as usize])),
            );
        }
        Self {
            next,
            accepting,
            ..self
        }
    }

    /// Adds this automaton to `machine`, with a shared tree of states for the bits inside a letter.
    fn spell_out(&self, machine: &mut Machine, limits: &Limits) -> Result<(), Error> {
        let first = machine.next.len() as u32;
        let first_inner = first + self.states() as u32;
        let mut inner = Numbering::new();
        for state in 0..self.states() {
            let mut row: Vec<u32> = (0..self.column_of.len())
                .map(|letter| first + self.step(state, letter))
                .collect();
            while row.len() > 2 {
                let mut last = ([u32::MAX; 2], 0);
                for index in 0..row.len() / 2 {
                    let pair = [row[2 * index], row[2 * index + 1]];
                    if pair != last.0 {
                        last = (pair, first_inner + inner.number(pair));
                    }
                    row[index] = last.1;
                }
                row.truncate(row.len() / 2);
            }
            machine.next.push([row[0], row[1]]);
            limits.check_states(first_inner as usize + inner.values.len())?;
        }
        machine.next.extend(inner.values);
        machine
            .answers
            .extend(self.accepting.iter().map(|&accepts| Wire::of_bit(accepts)));
        machine
            .answers
            .resize(machine.next.len(), Wire::of_bit(false));
        machine.starts.push(first);
        Ok(())
    }
}

impl Branching {
    /// Runs the automata side by side on a word of `letters` letters; output i is automaton i's answer.
    /// Input 0 is the top bit of the first letter.
    pub fn from_automata(
        automata: &[Automaton],
        letters: usize,
        limits: &Limits,
    ) -> Result<Self, Error> {
        let Some(letter_bits) = automata.first().map(Automaton::letter_bits) else {
            return Err(Error::Invalid(
                "there is nothing to search for: give at least one pattern".into(),
            ));
        };
        if automata
            .iter()
            .any(|automaton| automaton.letter_bits() != letter_bits)
        {
            return Err(Error::Invalid(
                "automata that run together must have the same letters".into(),
            ));
        }
        let mut machine = Machine::default();
        automata
            .iter()
            .try_for_each(|automaton| automaton.spell_out(&mut machine, limits))?;
        let inputs = letters.saturating_mul(letter_bits);
        Self::new(machine, inputs, Reads::InOrder { letter_bits }, limits)
    }
}
