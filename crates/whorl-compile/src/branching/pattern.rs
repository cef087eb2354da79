//! From a regular expression to the automaton of the UTF-8 texts in which it matches.
//!
//! `regex-automata` parses the pattern and builds its NFA. The subset construction is ours, because
//! that crate's DFAs cannot decide a Unicode word boundary, and go on tracking states after a match.

use std::rc::Rc;

use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};

use super::nfa::{Neighbour, NfaWalker, StateSet};
use super::{Automaton, Error, Limits, Numbering};

/// The steps of the subset construction allowed for each state of the limit, so that refusal is quick.
const WORK_PER_STATE: usize = 96;
/// The memory of the NFA allowed for each state of the limit.
const NFA_BYTES_PER_STATE: usize = 10;
/// Building an NFA, and then walking it, takes a few times its own size.
const NFA_COPIES: u64 = 4;
/// A transition is held in the table, again in the minimal one, and reversed while that is found.
const BYTES_PER_TRANSITION: usize = 24;

/// A regular expression that has been parsed, but not yet made deterministic.
#[derive(Clone, Debug)]
pub struct Pattern(NFA);

impl Pattern {
    pub fn new(pattern: &str, limits: &Limits) -> Result<Self, Error> {
        let by_states = limits.max_states.saturating_mul(NFA_BYTES_PER_STATE);
        let by_memory = limits.max_bytes / NFA_COPIES;
        compile(
            pattern,
            by_states.min(by_memory.try_into().unwrap_or(usize::MAX)),
            limits,
        )
        .map(Self)
    }

    /// The NFA's states.
    pub fn states(&self) -> usize {
        self.0.states().len()
    }

    /// Accepts the texts for which the `regex` crate's `is_match` is true: those in UTF-8 if letters
    /// have 8 bits, and those in ASCII if they have 7.
    pub fn automaton(&self, letter_bits: usize, limits: &Limits) -> Result<Automaton, Error> {
        assert!(matches!(letter_bits, 7 | 8), "letters are bytes or ASCII");
        let last = u8::MAX >> (8 - letter_bits);
        let needs_words = self.0.look_set_any().contains_word_unicode();
        let words = needs_words
            .then(|| compile(r"\w", usize::MAX, limits))
            .transpose()?;
        let words = words.map(|nfa| NfaWalker::new(nfa, last));
        let mut subsets = Subsets {
            pattern: NfaWalker::new(self.0.clone(), last),
            words,
        };

        let mut classes = Numbering::new();
        let column_of: Vec<u8> = (0..=last)
            .map(|byte| classes.number(subsets.class(byte)) as u8)
            .collect();
        let mut examples = vec![0; classes.values.len()];
        for byte in 0..=last {
            examples[usize::from(column_of[usize::from(byte)])] = byte;
        }

        let mut states = Numbering::new();
        states.number(Rc::new(subsets.settle(Vec::new(), EDGE)));
        let mut subset_bytes = 0;
        let mut next = Vec::new();
        let mut accepting = Vec::new();
        while let Some(state) = states.values.get(accepting.len()).cloned() {
            accepting.push(subsets.accepts(&state));
            for &byte in &examples {
                let known = states.values.len();
                next.push(states.number(Rc::new(subsets.step(&state, byte))));
                subset_bytes += states.values.get(known).map_or(0, |new| new.bytes());
            }
            limits.check_bytes(subset_bytes + BYTES_PER_TRANSITION * next.len())?;
            // A state over letters becomes about one for each of their bits.
            limits.check_states(
                (letter_bits * states.values.len()).max(subsets.pattern.work / WORK_PER_STATE),
            )?;
        }
        Ok(Automaton {
            column_of,
            columns: examples.len(),
            next,
            accepting,
        }
        .minimised())
    }
}

fn compile(pattern: &str, max_bytes: usize, limits: &Limits) -> Result<NFA, Error> {
    let config = thompson::Config::new()
        .which_captures(WhichCaptures::None)
        .nfa_size_limit(Some(max_bytes));
    NFA::compiler()
        .configure(config)
        .build(pattern)
        .map_err(|error| {
            if error.size_limit().is_some() {
                let by_states = limits.max_states.saturating_mul(NFA_BYTES_PER_STATE);
                return if max_bytes < by_states {
                    Error::TooLarge {
                        limit: limits.max_bytes,
                    }
                } else {
                    Error::TooManyStates {
                        limit: limits.max_states,
                    }
                };
            }
            // The syntax error shows the pattern and points at the fault.
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            Error::Invalid(format!("the pattern is invalid or unsupported: {cause}"))
        })
}

const EDGE: Neighbour = "";
const NON_ASCII_WORD: Neighbour = "é";
const OTHER: Neighbour = " ";

fn neighbour(byte: u8) -> Neighbour {
    match byte {
        b'\n' => "\n",
        b'\r' => "\r",
        b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => "a",
        _ => OTHER,
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subset {
    Matched,
    Running {
        states: StateSet,
        before: Neighbour,
    },
    /// Inside a character that may yet be a word character: both cases run until `word` decides.
    Undecided {
        word: StateSet,
        if_word: StateSet,
        if_not: StateSet,
    },
}

impl Subset {
    fn bytes(&self) -> usize {
        let members = match self {
            Self::Matched => 0,
            Self::Running { states, .. } => states.capacity(),
            Self::Undecided {
                word,
                if_word,
                if_not,
            } => word.capacity() + if_word.capacity() + if_not.capacity(),
        };
        size_of::<Self>() + members * size_of::<u32>()
    }
}

struct Subsets {
    pattern: NfaWalker,
    /// The NFA of `\w`, if the pattern has a Unicode word boundary.
    words: Option<NfaWalker>,
}

impl Subsets {
    /// Bytes of one class lead every subset to the same place.
    fn class(&self, byte: u8) -> (u8, Option<u8>, Neighbour, bool, bool) {
        let class = |walker: &NfaWalker| walker.nfa.byte_classes().get(byte);
        let words = self.words.as_ref().map(class);
        (
            class(&self.pattern),
            words,
            self.seen(neighbour(byte)),
            byte.is_ascii(),
            is_continuation(byte),
        )
    }

    fn seen(&self, neighbour: Neighbour) -> Neighbour {
        if self.pattern.nfa.look_set_any().is_empty() {
            OTHER
        } else {
            neighbour
        }
    }

    fn settle(&self, states: StateSet, before: Neighbour) -> Subset {
        if self.pattern.matched(&states) {
            Subset::Matched
        } else {
            Subset::Running {
                states,
                before: self.seen(before),
            }
        }
    }

    fn accepts(&mut self, subset: &Subset) -> bool {
        match subset {
            Subset::Matched => true,
            Subset::Running { states, before } => self.pattern.ends_matched(states, before),
            Subset::Undecided { .. } => false,
        }
    }

    fn step(&mut self, subset: &Subset, byte: u8) -> Subset {
        let pattern = &mut self.pattern;
        let (word, if_word, if_not) = match (subset, &mut self.words) {
            (
                Subset::Undecided {
                    word,
                    if_word,
                    if_not,
                },
                Some(words),
            ) => (
                words.read(word, byte),
                pattern.read(if_word, byte),
                pattern.read(if_not, byte),
            ),
            (Subset::Running { states, .. }, _) if is_continuation(byte) => {
                (StateSet::new(), StateSet::new(), pattern.read(states, byte))
            }
            (Subset::Running { states, before }, words) => {
                let mut read_as = |after| pattern.read_first(states, before, after, byte);
                match words.as_mut().filter(|_| !byte.is_ascii()) {
                    None => (StateSet::new(), StateSet::new(), read_as(neighbour(byte))),
                    Some(words) => (
                        words.read_first(&[], EDGE, EDGE, byte),
                        read_as(NON_ASCII_WORD),
                        read_as(OTHER),
                    ),
                }
            }
            _ => return Subset::Matched,
        };
        match &self.words {
            Some(words) if words.matched(&word) => self.settle(if_word, NON_ASCII_WORD),
            _ if word.is_empty() => self.settle(if_not, neighbour(byte)),
            _ => Subset::Undecided {
                word,
                if_word,
                if_not,
            },
        }
    }
}
