//! The primes of every product of a program, chosen before it runs.
//!
//! All products of one depth share a *rung*: one set of primes, and one factor. Their results then have one factor too,
//! and add with no multiplier. That matters under a large plaintext modulus t, where matching two factors can cost
//! log t bits. A shallower value does need that multiplier to join a later rung, but has a whole level to spare for it.
//!
//! Switching moduli keeps two things, so the plan is made in their terms: the *scale*, which is the factor over the
//! product of the primes, and the noise relative to that product. The plan's bounds are never below those that the
//! ciphertexts then track.

use whorl_math::modular::Modulus;
use whorl_program::arithmetic::{Arithmetic, Step};

use super::{Packer, plaintext_modulus};
use crate::params::chain::PrimeSet;
use crate::params::noise::{log_add, log_sum, log2};
use crate::scheme::NEGLIGIBLE;
use crate::{Context, Error, Params, Wear};

/// The bits of capacity that a rung gives up to have one prime fewer.
const PRICE_OF_A_PRIME: f64 = 0.05;

/// The capacity that an output needs to be stored and then decrypted.
const TO_DECRYPT: f64 = Context::LEAST_CAPACITY + 2.0;

/// What becomes of a program's outputs.
#[derive(Clone, Copy, Debug)]
pub enum Goal<'a> {
    /// They are computed on again, and so keep all the capacity that they can.
    Reuse,
    /// They are only decrypted, so the program runs on as few primes as it can.
    Decrypt,
    /// They go to a [`Packer`], for each of so many chunks. Some are first multiplied by a random unit.
    Totals { chunks: usize, blinded: &'a [bool] },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Rung {
    pub primes: PrimeSet,
    pub scale: u64,
}

#[derive(Clone, Debug)]
pub struct Ladder {
    /// The inputs are read on these primes alone.
    pub(super) kept: PrimeSet,
    /// For the operands of each depth's products. The last is that of totals.
    pub(super) rungs: Vec<Rung>,
    /// The capacity that the outputs have beyond what the goal needs.
    spare: f64,
    pub(super) is_for_totals: bool,
    pub(super) is_for_reuse: bool,
}

/// What is known of a step's value.
#[derive(Clone, Copy, Default)]
struct Estimate {
    /// Relative to the modulus.
    noise: f64,
    /// `None` if it differs from chunk to chunk.
    scale: Option<u64>,
    /// No more than the bits of its modulus.
    bits: f64,
}

impl Ladder {
    /// `inputs` has, for each of the program's inputs, every wear that it has in some chunk.
    pub fn new(
        params: &Params,
        program: &Arithmetic,
        inputs: &[Vec<Wear>],
        goal: Goal,
    ) -> Result<Self, Error> {
        let plan = |kept| Planner::new(params, program, inputs, kept).plan(goal);
        let whole = plan(params.chain.all);
        if whole.spare < 0.0 {
            let lacking = (-whole.spare).ceil();
            return Err(Error::Exhausted { lacking });
        }
        let fewer = params.chain.prefixes().filter(|_| !whole.is_for_reuse);
        let meets_all = |&kept: &PrimeSet| {
            let mut wears = inputs.iter().flatten();
            wears.all(|wear| !wear.kept(kept).primes.is_empty())
        };
        let mut ladders = fewer.filter(meets_all).map(plan);
        Ok(ladders.find(|ladder| ladder.spare >= 0.0).unwrap_or(whole))
    }

    /// About how many products in a row these inputs allow, each with a sum of a few terms before it.
    pub fn depth_available(params: &Params, inputs: &[Wear], goal: Goal) -> usize {
        let mut steps = vec![Step::Input(0)];
        for depth in 0.. {
            let last = steps.len() - 1;
            steps.push(Step::Product(last, last));
            steps.push(Step::Sum {
                terms: vec![(last + 1, 3)],
                constant: 0,
            });
            let chain = Arithmetic::new(params.plaintext_modulus(), &steps, &[last + 2]);
            let inputs = [inputs.to_vec()];
            let planner = Planner::new(params, &chain, &inputs, params.chain.all);
            if planner.plan(goal).spare < 0.0 {
                return depth;
            }
        }
        unreachable!("the noise grows with every product")
    }

    /// The primes of the ciphertexts that are made at this depth, at most.
    pub fn primes_at(&self, params: &Params, depth: usize) -> usize {
        match depth.checked_sub(1) {
            None => (self.kept & params.chain.working).len(),
            Some(rung) => self.rungs[rung].primes.len() + params.literal().switching_primes,
        }
    }
}

struct Planner<'a> {
    params: &'a Params,
    t: Modulus,
    program: &'a Arithmetic,
    inputs: &'a [Vec<Wear>],
    kept: PrimeSet,
    estimates: Vec<Estimate>,
    rounding: f64,
    /// All primes that the values of depth 0 are on.
    first_primes: PrimeSet,
}

impl<'a> Planner<'a> {
    fn new(
        params: &'a Params,
        program: &'a Arithmetic,
        inputs: &'a [Vec<Wear>],
        kept: PrimeSet,
    ) -> Self {
        Self {
            params,
            t: plaintext_modulus(params),
            program,
            inputs,
            kept,
            estimates: vec![Estimate::default(); program.steps().len()],
            rounding: params.noise.rounding(params.plaintext_modulus()),
            first_primes: PrimeSet::default(),
        }
    }

    fn plan(mut self, goal: Goal) -> Ladder {
        let steps = self.program.steps();
        let mut by_depth = vec![Vec::new(); self.program.depth() + 2];
        for (step, &depth) in self.program.depths().iter().enumerate() {
            by_depth[depth].push(step);
        }
        let mut scale = self.start();
        let mut rungs: Vec<Rung> = Vec::new();
        for depth in 0..=self.program.depth() {
            for &step in &by_depth[depth] {
                self.estimates[step] = match (&steps[step], rungs.last()) {
                    (Step::Sum { terms, constant }, _) => self.sum(terms, *constant, scale),
                    (&Step::Product(x, y), Some(&rung)) => self.product([x, y], rung, depth, scale),
                    _ => self.estimates[step],
                };
            }
            let products = by_depth[depth + 1].iter().map(|&step| &steps[step]);
            let products = products.filter(|step| matches!(step, Step::Product(..)));
            let noises = products
                .flat_map(Step::operands)
                .map(|step| self.weighted(step, 1, scale));
            if let Some(worst) = noises.reduce(f64::max) {
                let primes = self.best_level(worst, depth == 0);
                rungs.push(Rung { primes, scale });
                let modulus = self.params.chain.product(primes, self.t);
                scale = self.t.product([scale, scale, modulus]);
            }
        }

        let mut worst = f64::NEG_INFINITY;
        for (index, &step) in self.program.outputs().iter().enumerate() {
            worst = worst.max(match goal {
                Goal::Totals { blinded, .. } if blinded.get(index) == Some(&true) => {
                    self.estimates[step].noise + log2(self.t.get() / 2)
                }
                Goal::Totals { .. } => self.weighted(step, 1, scale),
                _ => self.estimates[step].noise,
            });
        }
        let needed = match goal {
            Goal::Totals { chunks, blinded } => {
                TO_DECRYPT + Packer::growth(self.params, blinded.len(), chunks)
            }
            _ => TO_DECRYPT,
        };
        rungs.push(Rung {
            primes: self.params.level_for(needed),
            scale,
        });
        Ladder {
            kept: self.kept,
            rungs,
            spare: -worst - 1.0 - self.params.noise.coefficient - needed,
            is_for_totals: matches!(goal, Goal::Totals { .. }),
            is_for_reuse: matches!(goal, Goal::Reuse),
        }
    }

    /// Estimates the inputs, and gives the first rung's scale: that of the noisiest, which needs no multiplier then.
    fn start(&mut self) -> u64 {
        let chain = &self.params.chain;
        let fresh = vec![Wear::fresh(self.params, false)];
        let mut noisiest = (f64::NEG_INFINITY, 1);
        for (step, estimate) in self.program.steps().iter().zip(&mut self.estimates) {
            let wears = match step {
                Step::Input(input) if !self.inputs[*input].is_empty() => &self.inputs[*input],
                Step::Input(_) | Step::Present => &fresh,
                _ => continue,
            };
            for (index, wear) in wears.iter().enumerate() {
                let wear = wear.kept(self.kept);
                self.first_primes = self.first_primes | wear.primes;
                let bits = chain.bits(wear.primes);
                let noise = wear.noise - bits;
                let scale = Some(wear.scale(self.params));
                if noise > noisiest.0 {
                    noisiest = (noise, wear.scale(self.params));
                }
                *estimate = match index {
                    0 => Estimate { noise, scale, bits },
                    _ => Estimate {
                        noise: noise.max(estimate.noise),
                        scale: scale.filter(|_| scale == estimate.scale),
                        bits: bits.min(estimate.bits),
                    },
                };
            }
        }
        noisiest.1
    }

    /// The noise of `weight` times a step, at this scale.
    fn weighted(&self, step: usize, weight: i64, scale: u64) -> f64 {
        let t = self.t;
        let estimate = self.estimates[step];
        let multiplier = match estimate.scale {
            Some(own) => t.centre(t.mul(t.reduce(weight), t.divide(scale, own))),
            None => t.get() as i64 / 2,
        };
        estimate.noise + log2(multiplier.unsigned_abs())
    }

    fn sum(&self, terms: &[(usize, i64)], constant: i64, scale: u64) -> Estimate {
        let own_bits = terms.iter().map(|&(step, _)| self.estimates[step].bits);
        let chain = &self.params.chain;
        let bits = own_bits.reduce(f64::max);
        let bits = bits.unwrap_or(chain.bits(self.kept & chain.working));
        let largest_constant = if constant == 0 { 1 } else { self.t.get() / 2 };
        let noises = terms.iter().map(|&(at, by)| self.weighted(at, by, scale));
        Estimate {
            noise: log_add(log_sum(noises), log2(largest_constant) - bits),
            scale: Some(scale),
            bits,
        }
    }

    fn product(&self, operands: [usize; 2], rung: Rung, depth: usize, scale: u64) -> Estimate {
        let Params { chain, noise, .. } = self.params;
        let bits = chain.bits(rung.primes);
        let [x, y] = operands.map(|step| {
            let relative = self.weighted(step, 1, rung.scale);
            self.after_switch(relative, (rung.primes, bits), depth == 1)
        });
        let tensor = x + y - bits;
        // The key switch adds primes until its own noise is negligible, or until it has them all.
        let digits = log_sum(chain.digits.iter().map(|&digit| chain.bits(digit)));
        let key = noise.key_error(self.params.widest_plaintext_modulus());
        let with_all = key + noise.uniform + digits - chain.bits(chain.all);
        // A product with the rows of a full chunk is skipped, and its other operand keeps its own scale.
        let is_present = |&step: &usize| self.program.steps()[step] == Step::Present;
        let skipped = match operands.iter().any(is_present) {
            true => x.max(y) - bits + log2(self.t.get() / 2),
            false => f64::NEG_INFINITY,
        };
        Estimate {
            noise: log_add(tensor, with_all.max(tensor - NEGLIGIBLE)).max(skipped),
            scale: Some(scale),
            bits,
        }
    }

    /// The noise, no longer relative, of a value that is switched to a level.
    fn after_switch(&self, relative: f64, (primes, bits): (PrimeSet, f64), is_first: bool) -> f64 {
        match is_first && self.first_primes.within(primes) {
            true => relative + bits,
            false => log_add(relative + bits, self.rounding),
        }
    }

    /// The primes on which the square of a value with this noise keeps the most capacity.
    fn best_level(&self, relative: f64, is_first: bool) -> PrimeSet {
        let loss = |&level: &(PrimeSet, f64)| {
            2.0 * self.after_switch(relative, level, is_first) - level.1
                + PRICE_OF_A_PRIME * level.0.len() as f64
        };
        let levels = self.params.chain.levels.iter();
        let usable = levels.filter(|level| level.0.within(self.kept));
        let best = usable.min_by(|a, b| loss(a).total_cmp(&loss(b)));
        best.expect("there are levels").0
    }
}

impl Wear {
    pub(super) fn scale(self, params: &Params) -> u64 {
        let t = plaintext_modulus(params);
        t.divide(self.factor, params.chain.product(self.primes, t))
    }
}
