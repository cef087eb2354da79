//! Recryption of all slots at once: Algorithm 3 of the load-capacity paper, after Halevi and Shoup.

mod digits;
mod linear;

use whorl_math::modular::Modulus;
use whorl_math::parallel;

use crate::algebra::ring::Poly;
use crate::params::noise::{log_add, log2};
use crate::{Ciphertext, Context, Error, Evaluator, Exponents, Progress};
use linear::{Builder, Constant, Stage};

/// What the slots of a ciphertext hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slots {
    /// One integer each. Thin recryption removes digits once.
    Integers,
    /// Any elements of the Galois ring. Full recryption removes digits once for each coordinate.
    Elements,
}

/// The public constants of one kind of recryption. They depend on no key.
pub struct Recryptor {
    slots: Slots,
    exponents: Exponents,
    to_slots: Vec<Stage>,
    to_coefficients: Vec<Stage>,
    unpacking: Vec<Constant>,
    repacking: Vec<Constant>,
}

impl Recryptor {
    /// `None` if the parameters have no recryption.
    pub fn new(context: &Context, slots: Slots, threads: usize) -> Option<Self> {
        let exponents = context.params.exponents()?;
        let thin = slots == Slots::Integers;
        let builder = Builder::new(context, thin, threads);
        let (unpacking, repacking) = if thin {
            Default::default()
        } else {
            (builder.unpacking(), builder.repacking())
        };
        let to_slots = builder.coefficients_to_slots();
        let to_coefficients = builder.slots_to_coefficients();
        Some(Self {
            slots,
            exponents,
            to_slots,
            to_coefficients,
            unpacking,
            repacking,
        })
    }

    /// The same slots with fresh capacity.
    pub fn recrypt(
        &self,
        evaluator: Evaluator,
        x: &Ciphertext,
        progress: Progress,
    ) -> Result<Ciphertext, Error> {
        let params = &evaluator.context.params;
        let degree = params.slot_degree();
        let thin = self.slots == Slots::Integers;
        let mut done = 0;
        let total = 2 * self.to_slots.len() + if thin { 1 } else { degree };
        let mut advance = |steps: usize| {
            done += steps;
            progress(done, total).then_some(()).ok_or(Error::Cancelled)
        };
        let mut x = evaluator
            .switcher()
            .lower(x, params.recryption_reserve().unwrap_or_default() + 4.0)
            .into_owned();
        // Thin recryption moves slots to coefficients first, while few primes make it cheap.
        let (before, after) =
            self.to_coefficients
                .split_at(if thin { self.to_coefficients.len() } else { 0 });
        for stage in before {
            x = evaluator.apply(x, stage);
            advance(1)?;
        }
        let (mut x, factor) = self.inner_product(evaluator, &x)?;
        for (index, stage) in self.to_slots.iter().enumerate() {
            x = evaluator.apply(x, stage);
            if thin && index == 0 {
                x = evaluator.trace(&x, params.hypercube.inner_frobenius, degree);
            }
            advance(1)?;
        }
        if thin {
            x = self.reduce(evaluator, &x);
            advance(1)?;
        } else {
            let conjugates = evaluator.orbit(x, params.literal().p % params.literal().m, degree);
            let mut coordinates = evaluator.mix(conjugates, &self.unpacking);
            let mut reduced = Vec::new();
            while !coordinates.is_empty() {
                let batch: Vec<_> = coordinates
                    .drain(..evaluator.threads.min(coordinates.len()))
                    .collect();
                let share = Evaluator {
                    threads: evaluator.threads / batch.len(),
                    ..evaluator
                };
                reduced.extend(parallel::map(batch.len(), &batch, |coordinate| {
                    self.reduce(share, coordinate)
                }));
                advance(batch.len())?;
            }
            x = evaluator.mix(reduced, &self.repacking).remove(0);
        }
        for stage in after {
            x = evaluator.apply(x, stage);
            advance(1)?;
        }
        x.factor = x.modulus.mul(x.factor, factor);
        Ok(x)
    }

    /// Switches to the sparse key and to the modulus q, and gives both parts over p^e′ with the factor
    /// that the message then has.
    pub(crate) fn switch_to_small_modulus(
        &self,
        evaluator: Evaluator,
        x: &Ciphertext,
    ) -> Result<([Vec<i64>; 2], u64), Error> {
        let Context { params, ring, .. } = evaluator.context;
        let exponents = self.exponents;
        let chain = &ring.chain;
        let t = x.modulus;
        let q = Modulus::new(exponents.q);
        let key = evaluator
            .key
            .recryption
            .as_ref()
            .expect("a key follows its parameters");
        let x = evaluator
            .switcher()
            .switch_modulus(x, t, chain.sparse() & chain.working);
        let x = evaluator
            .switcher()
            .switch_key(&x, None, &[(&key.to_sparse, None)])
            .remove(0);
        let left = evaluator.context.capacity(&x);
        let needed = (exponents.q as f64 / 2.0 / exponents.allowance).log2();
        if left < needed {
            return Err(Error::Noise {
                task: "recryption",
                left,
                needed,
            });
        }
        // As in any modulus switch, the new part is (q·part − t·remainder)/Q. Adding the multiple of q
        // that makes it divisible by p^e′, and dividing, is a division modulo q.
        let spared = params.literal().p.pow(exponents.e_prime);
        let scale = q.divide(
            q.sub(0, t.get()),
            q.mul(chain.product(x.primes(), q), spared),
        );
        let switch = |part: &Poly| {
            let remainder = ring.lift(part, x.primes(), evaluator.threads, |prime| {
                prime.divide(q.get(), t.get())
            });
            remainder.coefficients(q, scale)[..ring.shape.degree()]
                .iter()
                .map(|&c| c as i64)
                .collect()
        };
        Ok((
            x.parts.each_ref().map(switch),
            t.divide(t.mul(x.factor, q.get()), chain.product(x.primes(), t)),
        ))
    }

    /// An encryption of z′ = body + mask·(sparse key), and the factor of the message within it.
    fn inner_product(
        &self,
        evaluator: Evaluator,
        x: &Ciphertext,
    ) -> Result<(Ciphertext, u64), Error> {
        let (parts, factor) = self.switch_to_small_modulus(evaluator, x)?;
        let params = &evaluator.context.params;
        let key = evaluator
            .key
            .recryption
            .as_ref()
            .expect("a key follows its parameters");
        let t = Modulus::new(params.widest_plaintext_modulus());
        let [body, mask] = parts.map(|part| {
            part.into_iter()
                .map(|c| t.float(t.reduce(c)))
                .collect::<Vec<_>>()
        });
        let noise = log_add(
            log2(t.get()) + params.noise.error,
            log2(params.degree() as u64),
        );
        let sparse = Ciphertext {
            parts: key.sparse.parts.clone(),
            modulus: t,
            factor: 1,
            noise,
        };
        let product =
            evaluator.multiply_coefficients(&sparse, &mask, log2(t.get()) + params.noise.uniform);
        Ok((evaluator.add_coefficients(&product, &body), factor))
    }

    /// From z′ = z/p^e′ in every slot to z − v/u·round(z/p^e), which is [z]_q modulo p^r.
    fn reduce(&self, evaluator: Evaluator, x: &Ciphertext) -> Ciphertext {
        let literal = evaluator.context.params.literal();
        let rounded = evaluator.round_off(x, self.exponents.digits());
        let wanted = literal.recryption.expect("there are exponents");
        let t = rounded.modulus;
        let ratio = t.divide(t.reduce(-wanted.v), wanted.u) as i64;
        match t.pow(literal.p, self.exponents.e_prime.into()) {
            0 => evaluator.weighted_sum(&[(ratio, &rounded)], 0),
            spared => evaluator.weighted_sum(&[(ratio, &rounded), (spared as i64, x)], 0),
        }
    }
}
