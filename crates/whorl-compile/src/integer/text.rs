//! Operations on text, in a trace.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use whorl_program::port::Type;

use super::{Custom, Error, Operand, Term, Trace};
use crate::branching;
use crate::logic::{Logic, Operation, Signal};
use crate::text::{CaseFolding, matching};

// An operation never changes once it is made, so no panic can leave it half changed.
#[derive(Debug)]
struct Matches(AssertUnwindSafe<Arc<dyn Operation>>);

#[derive(Debug)]
struct Casefold(AssertUnwindSafe<CaseFolding>);

impl Custom for Matches {
    fn lower(&self, logic: &mut Logic, inputs: &[Vec<Signal>]) -> Vec<Signal> {
        logic.apply(&self.0, &inputs[0])
    }
}

impl Custom for Casefold {
    fn lower(&self, logic: &mut Logic, inputs: &[Vec<Signal>]) -> Vec<Signal> {
        self.0.apply(logic, &inputs[0])
    }
}

impl Trace {
    /// 1 if the clear regular expression `pattern` matches anywhere in `text`.
    pub fn matches(&mut self, pattern: &Operand, text: &Operand) -> Result<Term, Error> {
        let Operand::Text(pattern) = pattern else {
            return Err(Error::Type(
                "a pattern must be a clear text, and comes before the text that is searched".into(),
            ));
        };
        let text = self.text_term(text, "a pattern can be matched only against text")?;
        let diagram = matching(pattern, text.ty().width as usize / 8).map_err(|error| match error {
            branching::Error::Invalid(message) => Error::Type(message),
            _ => Error::Limit(
                "the pattern's automaton is too large for a text of this length: shorten the text or counted repeats, \
                 or use ASCII classes such as [0-9] for \\d"
                    .into(),
            ),
        })?;
        let function = Arc::new(Matches(AssertUnwindSafe(diagram.shared())));
        let bit = self.custom(&[text.into()], Type::unsigned(1), function)?;
        // Like a comparison, so that matches can be counted with +.
        self.exact(&bit.into())
    }

    /// `text` with each letter in one case.
    pub fn casefold(&mut self, text: &Operand, folding: CaseFolding) -> Result<Term, Error> {
        let text = self.text_term(text, "only text has a case to fold")?;
        self.custom(
            &[text.into()],
            text.ty(),
            Arc::new(Casefold(AssertUnwindSafe(folding))),
        )
    }

    fn text_term(&mut self, operand: &Operand, refusal: &str) -> Result<Term, Error> {
        let term = self.term(operand)?;
        if !term.ty().text {
            return Err(Error::Type(format!(
                "{refusal}, and this is a number: give it a text type"
            )));
        }
        Ok(term)
    }
}
