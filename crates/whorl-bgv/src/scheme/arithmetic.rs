//! Sums and products, slot by slot.

use whorl_math::modular::{Modulus, Term, gcd};

use super::{Ciphertext, Evaluator, pair};
use crate::algebra::dft::log2_norm;
use crate::algebra::galois::Element;
use crate::algebra::ring::Poly;
use crate::params::chain::PrimeSet;
use crate::params::noise::{log_add, log_sum, log2};

/// The bits of capacity that a product gives up to work on one prime fewer.
const PRICE_OF_A_PRIME: f64 = 0.05;

/// A term of a linear combination, as it would be on the primes of the whole.
struct Scaled<'a> {
    ciphertext: &'a Ciphertext,
    /// The multiplier that would give its share of the result a factor of 1.
    multiplier: u64,
    noise: f64,
}

fn noise_with_factor(terms: &[Scaled], t: Modulus, factor: u64) -> f64 {
    log_sum(
        terms
            .iter()
            .map(|term| term.noise + log2(t.centre(t.mul(term.multiplier, factor)).unsigned_abs())),
    )
}

/// The factor for a sum that keeps the multipliers of its two noisiest terms small.
fn quietest_factor(terms: &mut [Scaled], t: Modulus) -> u64 {
    terms.sort_by(|a, b| b.noise.total_cmp(&a.noise));
    let unit_part = |term: &Scaled| term.multiplier / gcd(term.multiplier, t.get());
    let first = terms.first().map_or(1, |term| t.invert(unit_part(term)));
    let second = terms.get(1).map_or(1, |term| t.mul(term.multiplier, first));
    let candidates = t
        .remainders(second)
        .map(|(_, multiple)| t.mul(t.reduce(multiple), first));
    let units = candidates.filter(|&factor| gcd(factor, t.get()) == 1);
    units
        .min_by(|&a, &b| noise_with_factor(terms, t, a).total_cmp(&noise_with_factor(terms, t, b)))
        .unwrap_or(first)
}

impl Evaluator<'_> {
    /// constant + Σ weight·ciphertext, modulo the smallest of their plaintext moduli.
    pub fn weighted_sum(&self, terms: &[(i64, &Ciphertext)], constant: i64) -> Ciphertext {
        let t = terms
            .iter()
            .map(|(_, x)| x.modulus)
            .min_by_key(|t| t.get())
            .expect("a sum has a term");
        self.combine(terms, constant, t, None)
    }

    /// constant + Σ weight·ciphertext modulo `t`, on the primes of them all or on those of `like`, whose
    /// factor it then takes. A term with a smaller plaintext modulus needs a weight that makes up for it.
    pub(crate) fn combine(
        &self,
        terms: &[(i64, &Ciphertext)],
        constant: i64,
        t: Modulus,
        like: Option<(PrimeSet, u64)>,
    ) -> Ciphertext {
        let ring = &self.context.ring;
        let chain = &self.context.ring.chain;
        let all = terms
            .iter()
            .fold(PrimeSet::default(), |all, (_, x)| all | x.primes());
        let primes = like.map_or(all, |(primes, _)| primes);
        let scale = |&(weight, ciphertext): &(i64, _)| {
            let x: &Ciphertext = ciphertext;
            let multiplier = t.divide(
                t.reduce(weight),
                t.mul(x.factor, chain.product(primes - x.primes(), t)),
            );
            Scaled {
                ciphertext,
                multiplier,
                noise: x.noise + chain.bits(primes - x.primes()),
            }
        };
        let mut terms: Vec<_> = terms
            .iter()
            .map(scale)
            .filter(|term| term.multiplier != 0)
            .collect();
        let factor = like.map_or_else(|| quietest_factor(&mut terms, t), |(_, factor)| factor);
        let constant = t.centre(t.mul(t.reduce(constant), factor));
        let parts = Poly::build_many(primes, self.threads, |prime| {
            let q = chain.primes[prime];
            let part = |part: usize| {
                let present = terms.iter().filter_map(
                    |Scaled {
                         ciphertext: x,
                         multiplier,
                         ..
                     }| {
                        let weight = q.mul(
                            q.reduce(t.centre(t.mul(*multiplier, factor))),
                            chain.product(primes - x.primes(), q),
                        );
                        Some(Term::Scaled(x.parts[part].get(prime)?, q.float(weight)))
                    },
                );
                let constant = (part == 0 && constant != 0)
                    .then(|| Term::Scaled(&ring.ones, q.float(q.reduce(constant))));
                ring.sum(prime, &present.chain(constant).collect::<Vec<_>>())
            };
            vec![part(0), part(1)]
        });
        let noise = log_add(
            noise_with_factor(&terms, t, factor),
            log2(constant.unsigned_abs()),
        )
        .max(0.0);
        Ciphertext {
            parts: pair(parts),
            modulus: t,
            factor,
            noise,
        }
    }

    /// Divides a message that is a multiple of `divisor`, and with it the noise and the plaintext modulus.
    pub(crate) fn divide_exactly(&self, x: &Ciphertext, divisor: u64) -> Ciphertext {
        let ring = &self.context.ring;
        let t = Modulus::new(x.modulus.get() / divisor);
        let parts = Poly::build_many(x.primes(), self.threads, |prime| {
            let q = ring.chain.primes[prime];
            x.parts
                .iter()
                .map(|part| {
                    ring.sum(
                        prime,
                        &[Term::Scaled(&part[prime], q.float(q.invert(divisor)))],
                    )
                })
                .collect()
        });
        Ciphertext {
            parts: pair(parts),
            modulus: t,
            factor: x.factor % t.get(),
            noise: x.noise - log2(divisor),
        }
    }

    /// The relinearised product. Both sides first move to the primes that leave it the most capacity.
    pub fn multiply(&self, x: &Ciphertext, y: &Ciphertext) -> Ciphertext {
        let ring = &self.context.ring;
        let t = Modulus::new(x.modulus.get().min(y.modulus.get()));
        let loss = |&level: &(PrimeSet, f64)| {
            let noise = self.switcher().noise_after_switch(x, t, level)
                + self.switcher().noise_after_switch(y, t, level);
            (
                noise - level.1 + PRICE_OF_A_PRIME * level.0.len() as f64,
                level.0,
            )
        };
        let (_, primes) = ring
            .chain
            .levels
            .iter()
            .map(loss)
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .expect("there are levels");
        let other = (!std::ptr::eq(x, y)).then(|| self.switcher().switch_modulus(y, t, primes));
        let x = self.switcher().switch_modulus(x, t, primes);
        self.multiply_level(&x, other.as_ref().unwrap_or(&x))
    }

    /// The relinearised product of two ciphertexts with the same primes and plaintext modulus.
    pub(crate) fn multiply_level(&self, x: &Ciphertext, y: &Ciphertext) -> Ciphertext {
        let ring = &self.context.ring;
        let t = x.modulus;
        let mut parts = Poly::build_many(x.primes(), self.threads, |prime| {
            let product =
                |i: usize, j: usize| Term::Product(&x.parts[i][prime], &y.parts[j][prime]);
            [
                &[product(0, 0)][..],
                &[product(0, 1), product(1, 0)],
                &[product(1, 1)],
            ]
            .map(|terms| ring.sum(prime, terms))
            .into()
        });
        let square = parts.pop();
        let product = Ciphertext {
            parts: pair(parts),
            modulus: t,
            factor: t.mul(x.factor, y.factor),
            noise: x.noise + y.noise,
        };
        self.switcher()
            .switch_key(
                &product,
                square.as_ref(),
                &[(&self.key.relinearisation, None)],
            )
            .remove(0)
    }

    /// Multiplies by a ring element with small coefficients whose norm is at most 2^`log2_norm`.
    pub(crate) fn multiply_coefficients(
        &self,
        x: &Ciphertext,
        coefficients: &[f64],
        log2_norm: f64,
    ) -> Ciphertext {
        let ring = &self.context.ring;
        let parts = Poly::build_many(x.primes(), self.threads, |prime| {
            let values = ring.evaluate_at(prime, coefficients, 1);
            x.parts
                .iter()
                .map(|part| ring.sum(prime, &[Term::Product(&part[prime], &values)]))
                .collect()
        });
        Ciphertext {
            parts: pair(parts),
            noise: x.noise + log2_norm,
            ..*x
        }
    }

    /// Adds a ring element given modulo the ciphertext's plaintext modulus.
    pub(crate) fn add_coefficients(&self, x: &Ciphertext, coefficients: &[f64]) -> Ciphertext {
        let ring = &self.context.ring;
        let t = x.modulus;
        let scaled: Vec<_> = coefficients
            .iter()
            .map(|&c| t.float(t.mul(t.reduce(c as i64), x.factor)))
            .collect();
        let body = Poly::build(x.primes(), self.threads, |prime| {
            ring.sum(
                prime,
                &[
                    Term::Scaled(&x.parts[0][prime], 1.0),
                    Term::Scaled(&ring.evaluate_at(prime, &scaled, 1), 1.0),
                ],
            )
        });
        let size = log2(scaled.iter().map(|c| c.abs() as u64).sum());
        Ciphertext {
            parts: [body, x.parts[1].clone()],
            noise: log_add(x.noise, size),
            ..*x
        }
    }

    /// x + weight·slots.
    pub fn add_plain(&self, x: &Ciphertext, weight: i64, slots: &[Element]) -> Ciphertext {
        let t = x.modulus;
        let weighted = |c: f64| t.float(t.mul(t.reduce(c as i64), t.reduce(weight)));
        self.add_coefficients(
            x,
            &self
                .context
                .encode(slots)
                .into_iter()
                .map(weighted)
                .collect::<Vec<_>>(),
        )
    }

    pub fn multiply_plain(&self, x: &Ciphertext, slots: &[Element]) -> Ciphertext {
        let coefficients = self.context.encode(slots);
        self.multiply_coefficients(
            x,
            &coefficients,
            log2_norm(&self.context.ring.shape, &coefficients),
        )
    }
}
