//! Single operations on ciphertexts, each run at once.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use super::Form;
use super::operation::{Argument, Operation};
use super::trace::Trace;
use crate::bounds::Bounds;
use crate::ciphertext::{Ciphertext, Ciphertexts};
use crate::error::Result;
use crate::key::ServerKey;
use crate::options::Options;
use crate::program::Program;

/// The programs that are kept. A loop over clear constants would otherwise keep one for each.
const MAX_PROGRAMS: usize = 256;

/// Runs single operations on ciphertexts, with the meaning that they have inside a circuit.
///
/// It keeps each program that it plans, so the same operation on the same types is planned once. Clones
/// share those. A whole circuit is still faster, since its operations run side by side.
#[derive(Clone)]
pub struct Evaluator {
    server: ServerKey,
    /// Never waited for: after a fork, a thread that no longer exists could be holding it.
    programs: Arc<Mutex<HashMap<blake3::Hash, Program>>>,
}

impl Evaluator {
    /// An evaluator that has planned nothing yet.
    pub fn new(server: &ServerKey) -> Self {
        Self {
            server: server.clone(),
            programs: Arc::default(),
        }
    }

    /// The operation's results.
    #[doc(hidden)]
    pub fn apply(
        &self,
        operation: &Operation,
        arguments: &[Argument<Ciphertext>],
        options: &Options,
    ) -> Result<Vec<Ciphertext>> {
        // A ciphertext that is given twice is one input, so that x * x is planned as a square.
        let mut inputs: Vec<&Ciphertext> = Vec::new();
        let mut positions = HashMap::new();
        for ciphertext in arguments.iter().filter_map(Argument::encrypted) {
            positions.entry(ciphertext.address()).or_insert_with(|| {
                inputs.push(ciphertext);
                inputs.len() - 1
            });
        }
        let position = |ciphertext: &Ciphertext| positions[&ciphertext.address()];
        let arguments: Vec<_> = arguments
            .iter()
            .map(|argument| argument.map(position))
            .collect();
        let names: Vec<String> = (1..=inputs.len())
            .map(|number| format!("operand {number}"))
            .collect();

        let kinds: Vec<_> = inputs
            .iter()
            .map(|input| (input.ty(), input.bounds()))
            .collect();
        let description = format!(
            "{operation:?} {arguments:?} {kinds:?} {}",
            options.thread_count()
        );
        let program = self.kept_or(blake3::hash(description.as_bytes()), || {
            let mut trace = Trace::new();
            let mut terms = Vec::new();
            for (name, &(ty, bounds)) in names.iter().zip(&kinds) {
                terms.push(trace.input_within(name, ty, bounds)?);
            }
            let term = |&position: &usize| terms[position].clone();
            let arguments: Vec<_> = arguments
                .iter()
                .map(|argument| argument.map(term))
                .collect();
            for (number, result) in trace.apply(operation, &arguments)?.into_iter().enumerate() {
                trace.output(&number.to_string(), &Argument::Encrypted(result))?;
            }
            let circuit = trace.finish(Form::TwosComplement, options)?;
            circuit.compile(self.server.params(), options)
        })?;
        let named = Ciphertexts::named(names.iter().map(String::as_str).zip(inputs))?;
        Ok(self
            .server
            .run(&program, &[named], options)?
            .values()
            .to_vec())
    }

    pub(super) fn server(&self) -> &ServerKey {
        &self.server
    }

    pub(super) fn kept_or(
        &self,
        key: blake3::Hash,
        plan: impl FnOnce() -> Result<Program>,
    ) -> Result<Program> {
        if let Ok(programs) = self.programs.try_lock()
            && let Some(program) = programs.get(&key)
        {
            return Ok(program.clone());
        }
        let program = plan()?;
        if let Ok(mut programs) = self.programs.try_lock() {
            if programs.len() >= MAX_PROGRAMS {
                programs.clear();
            }
            programs.insert(key, program.clone());
        }
        Ok(program)
    }

    #[cfg(test)]
    pub(super) fn programs_kept(&self) -> usize {
        self.programs.lock().unwrap().len()
    }
}

impl fmt::Debug for Evaluator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Evaluator(key {})", self.server.key_id())
    }
}

impl Ciphertext {
    /// The same value without a declared type, so that arithmetic on it grows instead of wrapping.
    #[must_use]
    pub fn exact(&self) -> Self {
        self.clone().with_bounds(Bounds {
            exact: !self.ty().0.text,
            ..self.bounds().clone()
        })
    }

    /// The same for a ciphertext and its clones.
    fn address(&self) -> (usize, bool) {
        (std::ptr::from_ref(self.bits()).addr(), self.is_exact())
    }
}
