//! Modulus switching and hybrid key switching, and the choice of primes for each.

use std::borrow::Cow;

use whorl_math::modular::{Modulus, Term};

use super::keys::SwitchKey;
use super::{Ciphertext, Context, pair};
use crate::algebra::ring::Poly;
use crate::params::chain::PrimeSet;
use crate::params::noise::log_add;

/// Noise this many bits below what a ciphertext already has costs it 0.02 bits, and is accepted.
pub(crate) const NEGLIGIBLE: f64 = 6.0;

/// A key, and the permutation to apply to what it gives.
pub(crate) type Route<'a> = (&'a SwitchKey, Option<&'a [u32]>);

/// Moves ciphertexts between moduli and between keys. It needs no server key.
#[derive(Clone, Copy)]
pub(crate) struct Switcher<'a> {
    context: &'a Context,
    threads: usize,
}

impl<'a> Switcher<'a> {
    pub fn new(context: &'a Context, threads: usize) -> Self {
        Self {
            context,
            threads: context.useful_threads(threads),
        }
    }

    /// The noise that `x` would have on the primes `to`, which have `bits` bits.
    pub(super) fn noise_after_switch(
        &self,
        x: &Ciphertext,
        t: Modulus,
        (to, bits): (PrimeSet, f64),
    ) -> f64 {
        let params = &self.context.params;
        let scaled = x.noise + bits - params.chain.bits(x.primes());
        if x.primes().within(to) {
            scaled
        } else {
            log_add(scaled, params.noise.rounding(t.get()))
        }
    }

    /// Moves `x` to any other primes. Its message is kept modulo `t`, which divides its own modulus.
    pub(crate) fn switch_modulus<'c>(
        &self,
        x: &'c Ciphertext,
        t: Modulus,
        to: PrimeSet,
    ) -> Cow<'c, Ciphertext> {
        let ring = &self.context.ring;
        let from = x.primes();
        if (from, x.modulus) == (to, t) {
            return Cow::Borrowed(x);
        }
        let chain = &ring.chain;
        let dropped = from - to;
        let switch = |part: &Poly| {
            // Taking t·remainder away makes the part divisible by the dropped primes, and keeps the message.
            let over_t = |q: Modulus| q.divide(chain.product(to - from, q), t.get());
            let remainder =
                (!dropped.is_empty()).then(|| ring.lift(part, dropped, self.threads, over_t));
            Poly::build(to, self.threads, |prime| {
                let q = chain.primes[prime];
                let scale = q.divide(q.sub(0, t.get()), chain.product(dropped, q));
                let correction = remainder
                    .as_ref()
                    .map(|remainder| remainder.values(prime, scale));
                let Some(own) = part.get(prime) else {
                    return correction.unwrap_or_else(|| ring.zero());
                };
                let mut terms = vec![Term::Scaled(own, q.float(chain.ratio(to, from, q)))];
                terms.extend(
                    correction
                        .as_ref()
                        .map(|correction| Term::Scaled(correction, 1.0)),
                );
                ring.sum(prime, &terms)
            })
        };
        Cow::Owned(Ciphertext {
            parts: x.parts.each_ref().map(switch),
            modulus: t,
            factor: t.mul(x.factor, chain.ratio(to, from, t)),
            noise: self.noise_after_switch(x, t, (to, chain.bits(to))),
        })
    }

    /// Moves `x` to the fewest working primes that leave it its capacity, or `enough` if that is less.
    pub(crate) fn lower<'c>(&self, x: &'c Ciphertext, enough: f64) -> Cow<'c, Ciphertext> {
        let params = &self.context.params;
        let from = x.primes();
        let chain = &params.chain;
        let capacity = self.context.capacity(x).min(enough);
        let floor =
            params.noise.rounding(x.modulus.get()) + NEGLIGIBLE + 1.0 + params.noise.coefficient;
        let cost = |&to: &PrimeSet| {
            (
                to.len(),
                chain
                    .digits
                    .iter()
                    .filter(|&&digit| !(digit & to).is_empty())
                    .count(),
                (to - from).len(),
            )
        };
        let fitting = chain
            .levels
            .iter()
            .filter(|&&(_, bits)| bits >= floor + capacity)
            .map(|&(to, _)| to);
        let best = fitting.min_by_key(cost).unwrap_or(chain.working);
        // A switch costs more than carrying one spare prime does.
        let stay = from.within(chain.working) && from.len() <= best.len() + 1;
        self.switch_modulus(x, x.modulus, if stay { from } else { best })
    }

    /// `x` on as few primes as its noise allows: the form to store it in.
    pub fn compact<'c>(&self, x: &'c Ciphertext) -> Cow<'c, Ciphertext> {
        self.lower(x, f64::INFINITY)
    }

    /// The primes to scale up to, so that the key's own noise is negligible if it can be.
    fn extension(&self, x: &Ciphertext, key: &SwitchKey) -> (PrimeSet, f64) {
        let chain = &self.context.ring.chain;
        let from = x.primes();
        // A prime that shares a digit with the ciphertext's also enlarges that digit, so it comes last.
        let touched = key
            .digits
            .iter()
            .filter(|(digit, _)| !(*digit & from).is_empty());
        let shared = touched.fold(PrimeSet::default(), |all, &(digit, _)| all | digit) - from;
        let mut spare = (key.primes() - from - shared)
            .iter()
            .rev()
            .chain(shared.iter());
        let mut to = from;
        loop {
            let scaled = x.noise + chain.bits(to - from);
            let added = key.noise(self.context, from, to);
            match spare.next() {
                Some(prime) if added > scaled - NEGLIGIBLE => to = to | PrimeSet::one(prime),
                _ => return (to, log_add(scaled, added)),
            }
        }
    }

    /// Replaces the part of `x` that multiplies another secret: `square` if given, or else its mask.
    /// All routes share one decomposition. The results stay on the extended primes, so that the next
    /// operation can drop those together with whatever else it drops.
    pub(crate) fn switch_key(
        &self,
        x: &Ciphertext,
        square: Option<&Poly>,
        routes: &[Route],
    ) -> Vec<Ciphertext> {
        let ring = &self.context.ring;
        let from = x.primes();
        let key = routes[0].0;
        let chain = &ring.chain;
        let (to, noise) = self.extension(x, key);
        let added = to - from;
        let switched = square.unwrap_or(&x.parts[1]);
        let kept = &x.parts[..if square.is_some() { 2 } else { 1 }];
        let used = key
            .digits
            .iter()
            .enumerate()
            .filter(|(_, (digit, _))| !(*digit & from).is_empty());
        let lift = |(index, &(digit, _)): (usize, &(PrimeSet, _))| {
            (
                index,
                digit,
                ring.lift(switched, digit & from, self.threads, |q| {
                    chain.product(added - digit, q)
                }),
            )
        };
        let digits: Vec<_> = used.map(lift).collect();
        let parts = Poly::build_many(to, self.threads, |prime| {
            let q = chain.primes[prime];
            let scale = q.float(chain.product(added, q));
            let values =
                digits
                    .iter()
                    .filter_map(|(index, digit, lift)| match digit.contains(prime) {
                        true => switched
                            .get(prime)
                            .map(|own| (*index, ring.sum(prime, &[Term::Scaled(own, scale)]))),
                        false => {
                            Some((*index, lift.values(prime, chain.product(added & *digit, q))))
                        }
                    });
            let values: Vec<_> = values.collect();
            let limb = |&(key, sources): &Route, part: usize| {
                let products = values.iter().map(|(index, digit)| {
                    Term::Product(digit, &key.digits[*index].1.parts[part][prime])
                });
                let own = kept
                    .get(part)
                    .and_then(|kept| kept.get(prime))
                    .map(|own| Term::Scaled(own, scale));
                let sum = ring.sum(prime, &products.chain(own).collect::<Vec<_>>());
                sources
                    .map(|sources| ring.permute(&sum, sources))
                    .unwrap_or(sum)
            };
            routes
                .iter()
                .flat_map(|route| [limb(route, 0), limb(route, 1)])
                .collect()
        });
        let mut parts = parts.into_iter();
        let factor = x.modulus.mul(x.factor, chain.product(added, x.modulus));
        let next = |_| Ciphertext {
            parts: pair(parts.by_ref().take(2).collect()),
            modulus: x.modulus,
            factor,
            noise,
        };
        routes.iter().map(next).collect()
    }
}
