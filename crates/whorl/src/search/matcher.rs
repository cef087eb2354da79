//! Patterns and automata, run on encrypted text.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use whorl_compile::branching::{self, Automaton, Branching, Pattern};

use super::evaluate::run_streamed;
use super::key::Encryptor;
use super::text::TextShape;
use super::{Answer, EncryptedText, Limits, SearchKey, Text, refusal};
use crate::error::{Result, bail};
use crate::options::Options;
use crate::port::Port;
use crate::types::Type;

/// Regular expressions or an automaton, ready to run on a text of any length. Clones are cheap.
#[derive(Clone)]
pub struct Matcher {
    definition: Arc<Definition>,
    limits: Limits,
    /// The padded automata for UTF-8 and for ASCII, made at first use: only one may be within the limits.
    automata: Arc<[OnceLock<Vec<Automaton>>; 2]>,
}

enum Definition {
    Patterns(Vec<Pattern>),
    Automaton(Automaton),
}

/// What [`Matcher::eval`] found, and what that took.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// For each pattern, whether it matches anywhere in the text.
    pub matched: Vec<bool>,
    /// The CMux gates.
    pub cmux: u64,
    /// The server's time, without the client's encryption.
    pub seconds: f64,
}

impl Matcher {
    /// A pattern in the syntax of the `regex` crate, which may match anywhere in the text.
    pub fn new(pattern: &str) -> Result<Self> {
        Self::from_patterns(&[pattern], &Limits::new())
    }

    /// Several patterns, which share one pass over the text and get one bit each.
    ///
    /// An automaton's size depends on whether the text is ASCII, so one that is past the limits may be
    /// refused only by its first run.
    pub fn from_patterns(patterns: &[impl AsRef<str>], limits: &Limits) -> Result<Self> {
        if patterns.is_empty() {
            bail!(
                Circuit,
                "there is nothing to search for: give at least one pattern"
            );
        }
        let parse = |pattern: &_| Pattern::new(AsRef::as_ref(pattern), &limits.0);
        Ok(Self::of(
            Definition::Patterns(build_each(patterns, parse, Pattern::states, limits)?),
            limits,
        ))
    }

    fn of(definition: Definition, limits: &Limits) -> Self {
        Self {
            definition: definition.into(),
            limits: *limits,
            automata: Arc::default(),
        }
    }

    /// The automaton that starts in state 0, goes to `transitions[state][byte]` at each byte of the
    /// text, and matches if it ends in an `accepting` state. Each row has 256 entries.
    pub fn from_automaton(
        transitions: &[Vec<usize>],
        accepting: &[usize],
        limits: &Limits,
    ) -> Result<Self> {
        if let Some(row) = transitions.first().filter(|row| row.len() != 256) {
            bail!(
                Circuit,
                "state 0 has {} transitions; an automaton over text has 256, one a byte",
                row.len()
            );
        }
        let automaton = Automaton::new(transitions, accepting, &limits.0).map_err(refusal)?;
        Ok(Self::of(Definition::Automaton(automaton), limits))
    }

    fn program(&self, shape: TextShape, limits: &Limits) -> Result<Branching> {
        let known = &self.automata[usize::from(shape.ascii)];
        let automata = match known.get() {
            Some(automata) => automata,
            None => {
                let built = self.padded_automata(shape.letter_bits(), limits)?;
                known.get_or_init(|| built)
            }
        };
        Branching::from_automata(automata, shape.letters, &limits.0).map_err(refusal)
    }

    fn padded_automata(&self, letter_bits: usize, limits: &Limits) -> Result<Vec<Automaton>> {
        match &*self.definition {
            Definition::Automaton(automaton) => Ok(vec![automaton.with_padding(letter_bits)]),
            Definition::Patterns(patterns) => {
                let build = |pattern: &Pattern| {
                    Ok(pattern
                        .automaton(letter_bits, &limits.0)?
                        .with_padding(letter_bits))
                };
                build_each(
                    patterns,
                    build,
                    |automaton| letter_bits * automaton.states(),
                    limits,
                )
            }
        }
    }

    fn outputs(&self) -> Vec<Port> {
        let count = if let Definition::Patterns(patterns) = &*self.definition {
            patterns.len() as u32
        } else {
            1
        };
        let name = |index| {
            if count == 1 {
                "matched".into()
            } else {
                format!("matched{index}")
            }
        };
        (0..count)
            .map(|index| Port::lone(&name(index), Type::unsigned(1), index))
            .collect()
    }

    /// Runs the very gates that encryption would, in the clear. Gives one bit for each pattern.
    pub fn simulate(&self, text: &Text<'_>) -> Result<Vec<bool>> {
        let shape = text.shape()?;
        let bits: Vec<bool> = (0..shape.bits())
            .rev()
            .map(|index| text.bit(shape, index))
            .collect();
        Ok(self.program(shape, &self.limits)?.evaluate(&bits))
    }

    /// The CMux gates that a run takes on any text of this length and alphabet.
    pub fn cmux(&self, text: &Text<'_>) -> Result<u64> {
        Ok(self.program(text.shape()?, &self.limits)?.cost().gates)
    }

    /// The server's step. The answer has the port `matched`, or `matched0`, `matched1`, ... for
    /// several patterns.
    pub fn run(&self, text: &EncryptedText, options: &Options) -> Result<Answer> {
        let program = self.program(text.shape(), &self.limits.within(options))?;
        let (mut file, seed) = text.controls()?;
        let outcome = run_streamed(&program, &seed, |stored| file.fill(stored), options)?;
        file.finish()?;
        Ok(Answer::new(text.key_id(), self.outputs(), outcome))
    }

    /// Makes a key, encrypts, runs and decrypts, without ever holding the whole encrypted text.
    pub fn eval(&self, text: &Text<'_>, options: &Options) -> Result<Evaluation> {
        let shape = text.shape()?;
        let key = SearchKey::generate()?;
        let program = self.program(shape, &self.limits.within(options))?;
        let mut encryptor = Encryptor::new(&key)?;
        let seed = encryptor.seed;
        let start = Instant::now();
        let mut encrypting = Duration::ZERO;
        let feed = |stored: &mut [u8]| {
            let start = Instant::now();
            encryptor.fill(
                stored,
                |index| text.bit(shape, index),
                options.thread_count(),
            );
            encrypting += start.elapsed();
            Ok(())
        };
        let answer = Answer::new(
            key.key_id(),
            self.outputs(),
            run_streamed(&program, &seed, feed, options)?,
        );
        let seconds = start.elapsed().saturating_sub(encrypting).as_secs_f64();
        Ok(Evaluation {
            matched: key.decrypt_bits(&answer)?,
            cmux: answer.cmux(),
            seconds,
        })
    }
}

/// Builds something of each pattern, until one fails or their states together pass the limit.
fn build_each<P, T>(
    patterns: &[P],
    build: impl Fn(&P) -> Result<T, branching::Error>,
    states_of: impl Fn(&T) -> usize,
    limits: &Limits,
) -> Result<Vec<T>> {
    let mut states = 0;
    let checked = |(index, pattern)| {
        let built = build(pattern).map_err(|error| match patterns {
            [_] => refusal(error),
            _ => refusal(error).at(format_args!("pattern {index}")),
        })?;
        states += states_of(&built);
        limits
            .0
            .check_states(states)
            .map(|()| built)
            .map_err(refusal)
    };
    patterns.iter().enumerate().map(checked).collect()
}

impl fmt::Debug for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Matcher({})", Port::list(&self.outputs()))
    }
}
