//! Running a program down its ladder.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use whorl_program::arithmetic::{Arithmetic, Step};

use super::ladder::Rung;
use super::{Chunk, Ladder, load, plaintext_modulus, present};
use crate::params::chain::PrimeSet;
use crate::{Ciphertext, Computation, Context, Error, Evaluator};

/// A step's value as it was made, and on the rung where it was last multiplied.
struct Value {
    made: Rc<Ciphertext>,
    on_rung: RefCell<Option<(usize, Rc<Ciphertext>)>>,
}

impl Ladder {
    /// Runs the program that it was made for. For totals, `weights` has the unit that multiplies each output.
    pub fn run<C: Chunk>(
        &self,
        work: &Computation,
        program: &Arithmetic,
        weights: &[i64],
        chunk: &mut C,
    ) -> Result<(), C::Error> {
        let context = work.context;
        let evaluator = work.evaluator();
        let steps = program.steps();
        let is_full = chunk.rows() == context.params.slots();
        let fresh_primes = self.kept & context.params.chain.working;
        let chunk = RefCell::new(chunk);
        let compute = |step: usize, operands: &[&Value]| {
            let chunk = &mut **chunk.borrow_mut();
            if !(work.progress)("steps", step, steps.len()) {
                return Err(chunk.refused(Error::Cancelled));
            }
            let depth = program.depths()[step];
            let is_all_ones = |operand: usize| is_full && steps[operand] == Step::Present;
            let made = match steps[step] {
                Step::Input(input) => load(context, chunk, input, self.kept)?.into(),
                Step::Present => present(context, chunk.rows(), fresh_primes).into(),
                Step::Sum {
                    ref terms,
                    constant,
                } => {
                    let values = operands.iter().map(|operand| &*operand.made);
                    let terms: Vec<_> = terms.iter().map(|term| term.1).zip(values).collect();
                    let scale = self.rungs[depth].scale;
                    sum(evaluator, &terms, constant, scale, fresh_primes).into()
                }
                Step::Product(x, _) if is_all_ones(x) => operands[1].made.clone(),
                Step::Product(_, y) if is_all_ones(y) => operands[0].made.clone(),
                Step::Product(..) => {
                    let [x, y] = [0, 1].map(|at| self.operand(evaluator, operands[at], depth - 1));
                    evaluator.multiply_level(&x, &y).into()
                }
            };
            let on_rung = RefCell::default();
            Ok(Value { made, on_rung })
        };
        program.evaluate(compute, |output, value| {
            let chunk = &mut **chunk.borrow_mut();
            let result = if self.is_for_totals {
                let last = self.rungs[self.rungs.len() - 1];
                moved(evaluator, weights[output], &value.made, last)
            } else if self.is_for_reuse {
                context.compact(&value.made)
            } else {
                context.shrink(&value.made)
            };
            let lacking = (Context::LEAST_CAPACITY - context.capacity(&result)).ceil();
            if lacking > 0.0 {
                return Err(chunk.refused(Error::Exhausted { lacking }));
            }
            chunk.write(output, result)
        })
    }

    fn operand(&self, evaluator: Evaluator, value: &Value, rung: usize) -> Rc<Ciphertext> {
        let wanted = self.rungs[rung];
        let wear = value.made.wear();
        if wear.primes == wanted.primes && wear.scale(&evaluator.context.params) == wanted.scale {
            return value.made.clone();
        }
        let mut kept = value.on_rung.borrow_mut();
        kept.take_if(|(own, _)| *own != rung);
        let make = || (rung, moved(evaluator, 1, &value.made, wanted).into());
        kept.get_or_insert_with(make).1.clone()
    }
}

/// A sum at this scale, on its terms' primes, or on `otherwise` if it has none.
fn sum(
    evaluator: Evaluator,
    terms: &[(i64, &Ciphertext)],
    constant: i64,
    scale: u64,
    otherwise: PrimeSet,
) -> Ciphertext {
    let params = &evaluator.context.params;
    let t = plaintext_modulus(params);
    let primes = terms.iter().map(|(_, x)| x.primes()).reduce(|a, b| a | b);
    let primes = primes.unwrap_or(otherwise);
    let factor = t.mul(scale, params.chain.product(primes, t));
    evaluator.combine(terms, constant, t, Some((primes, factor)))
}

/// `weight`·`x` on a rung. The multiplier comes before the switch, which then takes its noise away.
fn moved(evaluator: Evaluator, weight: i64, x: &Ciphertext, rung: Rung) -> Ciphertext {
    let scaled = match (weight, x.wear().scale(&evaluator.context.params)) {
        (1, scale) if scale == rung.scale => Cow::Borrowed(x),
        _ => Cow::Owned(sum(evaluator, &[(weight, x)], 0, rung.scale, x.primes())),
    };
    let switcher = evaluator.switcher();
    let switched = switcher.switch_modulus(&scaled, x.modulus, rung.primes);
    switched.into_owned()
}
