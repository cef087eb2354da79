//! Running a program of any depth, with recryption as the noise calls for it.

use std::cell::RefCell;

use whorl_program::arithmetic::{Arithmetic, Step};

use super::{Chunk, load, plaintext_modulus, present};
use crate::{Ciphertext, Computation, Evaluator, Recryptable, Slots};

impl Computation<'_> {
    /// The outputs can be computed on again, unless they are `shrunk`.
    pub fn run_program<C: Chunk>(
        &self,
        program: &Arithmetic,
        shrunk: bool,
        chunk: &mut C,
    ) -> Result<(), C::Error> {
        let context = self.context;
        let chain = &context.params.chain;
        let t = plaintext_modulus(&context.params);
        let chunk = RefCell::new(chunk);
        let compute = |step: usize, operands: &[&Recryptable]| {
            let chunk = &mut **chunk.borrow_mut();
            let value = match &program.steps()[step] {
                Step::Input(input) => Ok(load(context, chunk, *input, chain.all)?),
                Step::Present => Ok(present(context, chunk.rows(), chain.working)),
                Step::Sum { terms, constant } => {
                    let sum = |evaluator: Evaluator, values: &[&Ciphertext]| {
                        let weights = terms.iter().map(|term| term.1);
                        let terms: Vec<_> = weights.zip(values.iter().copied()).collect();
                        let like = terms.is_empty().then_some((chain.working, 1));
                        evaluator.combine(&terms, *constant, t, like)
                    };
                    self.run_on_all(operands, sum)
                }
                Step::Product(..) => self.run_on_all(operands, |evaluator, values| {
                    evaluator.multiply(values[0], values[1])
                }),
            };
            let value = value.map_err(|error| chunk.refused(error))?;
            Ok(Recryptable::new(value, Slots::Integers))
        };
        program.evaluate(compute, |output, value| {
            let result = match shrunk {
                true => context.shrink(value.best(context)),
                false => context.compact(value.best(context)),
            };
            chunk.borrow_mut().write(output, result)
        })
    }
}
