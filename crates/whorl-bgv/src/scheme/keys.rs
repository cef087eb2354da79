//! Key generation, encryption and decryption.

use whorl_math::modular::{Modulus, Term};
use whorl_math::random::{SecretRng, Seed, Source, nearest_integer};
use zeroize::{Zeroize, Zeroizing};

use super::{Ciphertext, Context, pair};
use crate::algebra::dft::log2_norm;
use crate::algebra::galois::Element;
use crate::algebra::ring::{Limb, Poly};
use crate::params::chain::PrimeSet;
use crate::params::noise::SIGMA;
use crate::{Error, Progress};

/// A uniform ternary element.
pub struct SecretKey {
    pub(super) coefficients: Zeroizing<Vec<f64>>,
    pub(super) values: Zeroizing<Poly>,
}

/// An encryption that is part of a key.
pub struct Sample {
    /// What the mask is stored as. A public-key encryption has none.
    pub(super) seed: Option<Seed>,
    pub parts: [Poly; 2],
}

/// An encryption of zero.
pub struct PublicKey(pub(super) Sample);

/// For each digit of the modulus, an encryption of another secret that is zero modulo all other primes.
/// No prime is singled out, so whichever a ciphertext lacks can serve to scale it.
pub struct SwitchKey {
    pub digits: Vec<(PrimeSet, Sample)>,
    /// The bound on each sample's noise.
    pub error: f64,
}

pub struct AutomorphismKey {
    pub unit: u64,
    pub sources: Vec<u32>,
    /// Switches to the secret's preimage, so that the permutation comes last and can follow hoisting.
    pub switch: SwitchKey,
}

/// The sparse key is met only under two primes, so it does not limit the modulus of the rest.
pub struct RecryptionKey {
    pub to_sparse: SwitchKey,
    pub sparse: Sample,
}

pub struct ServerKey {
    pub(crate) relinearisation: SwitchKey,
    pub(crate) automorphisms: Vec<AutomorphismKey>,
    pub(crate) recryption: Option<RecryptionKey>,
}

impl Context {
    fn ternary(&self, rng: &mut SecretRng) -> Zeroizing<Vec<f64>> {
        Zeroizing::new(
            (0..self.ring.shape.degree())
                .map(|_| rng.below(3) as f64 - 1.0)
                .collect(),
        )
    }

    fn sparse(&self, weight: usize, rng: &mut SecretRng) -> Zeroizing<Vec<f64>> {
        let degree = self.ring.shape.degree() as u64;
        let mut wanted = weight as u64;
        // Selection sampling: every position is visited, and none is chosen by a branch.
        let draw = |at: u64| {
            let chosen = u64::from(rng.below(degree - at) < wanted);
            wanted -= chosen;
            (chosen as i64 * i64::from(2 * rng.bit() - 1)) as f64
        };
        Zeroizing::new((0..degree).map(draw).collect())
    }

    /// Drawn modulo X^m − 1, which makes it spherical over the complex roots, as ring-LWE wants.
    fn error(&self, rng: &mut SecretRng) -> Zeroizing<Vec<f64>> {
        let m = self.ring.shape.index() as usize;
        let mut cyclic = Zeroizing::new(Vec::with_capacity(m));
        let normals = std::iter::repeat_with(|| rng.normal_pair()).flatten();
        cyclic.extend(
            normals
                .take(m)
                .map(|normal| nearest_integer(normal * SIGMA) as f64),
        );
        Zeroizing::new(self.ring.shape.reduce(&mut cyclic))
    }

    /// modulus·error + message, whose coefficients stay far below 2^47.
    fn noisy(&self, message: &[f64], modulus: u64, rng: &mut SecretRng) -> Zeroizing<Vec<f64>> {
        let mut sum = self.error(rng);
        for (at, error) in sum.iter_mut().enumerate() {
            *error = *error * modulus as f64 + message.get(at).unwrap_or(&0.0);
        }
        sum
    }

    /// An encryption under `secret`, on these of its primes, with this phase plus `hidden` modulo the primes `within`.
    fn sample(
        &self,
        secret: &Poly,
        primes: PrimeSet,
        phase: &[f64],
        hidden: Option<(&Poly, PrimeSet)>,
        seed: Seed,
        threads: usize,
    ) -> Sample {
        let ring = &self.ring;
        let threads = self.useful_threads(threads);
        let mask = ring.uniform(&seed, primes, threads);
        let body = Poly::build(primes, threads, |prime| {
            let phase = Zeroizing::new(ring.evaluate_at(prime, phase, 1));
            let negated = Zeroizing::new(ring.sum(prime, &[Term::Scaled(&mask[prime], -1.0)]));
            let product = Term::Product(&negated, &secret[prime]);
            let mut terms = vec![Term::Scaled(&phase, 1.0), product];
            terms.extend(
                hidden
                    .filter(|(_, within)| within.contains(prime))
                    .map(|(hidden, _)| Term::Scaled(&hidden[prime], 1.0)),
            );
            ring.sum(prime, &terms)
        });
        Sample {
            seed: Some(seed),
            parts: [body, mask],
        }
    }

    fn switch_key(
        &self,
        from: &Poly,
        to: &Poly,
        digits: &[PrimeSet],
        modulus: u64,
        rng: &mut SecretRng,
        threads: usize,
    ) -> SwitchKey {
        let digit = |&digit: &PrimeSet| {
            (
                digit,
                self.sample(
                    to,
                    to.primes,
                    &self.noisy(&[], modulus, rng),
                    Some((from, digit)),
                    rng.seed(),
                    threads,
                ),
            )
        };
        SwitchKey {
            digits: digits.iter().map(digit).collect(),
            error: self.params.noise.key_error(modulus),
        }
    }
}

impl SecretKey {
    pub fn generate(context: &Context, rng: &mut SecretRng) -> Self {
        // More than nine draws in ten are kept, so the test costs a fraction of a bit of security.
        std::iter::repeat_with(|| context.ternary(rng))
            .find_map(|drawn| Self::new(context, drawn))
            .expect("the draws never end")
    }

    /// `None` if the key is larger than the noise bounds assume.
    pub(super) fn new(context: &Context, coefficients: Zeroizing<Vec<f64>>) -> Option<Self> {
        let ring = &context.ring;
        (log2_norm(&ring.shape, &coefficients) <= context.params.noise.secret).then(|| Self {
            values: Zeroizing::new(ring.evaluate(&coefficients, ring.chain.all, 1)),
            coefficients,
        })
    }

    fn map(
        &self,
        primes: PrimeSet,
        limb: impl Fn(usize, &[f64]) -> Limb + Sync,
    ) -> Zeroizing<Poly> {
        Zeroizing::new(Poly::build(primes, 1, |prime| {
            limb(prime, &self.values[prime])
        }))
    }

    fn encrypt_coefficients(
        &self,
        context: &Context,
        message: &[f64],
        rng: &mut SecretRng,
    ) -> Sample {
        context.sample(
            &self.values,
            context.ring.chain.working,
            &context.noisy(message, context.params.plaintext_modulus(), rng),
            None,
            rng.seed(),
            1,
        )
    }

    pub fn public_key(&self, context: &Context, rng: &mut SecretRng) -> PublicKey {
        PublicKey(self.encrypt_coefficients(context, &[], rng))
    }

    pub fn server_key(
        &self,
        context: &Context,
        rng: &mut SecretRng,
        threads: usize,
        progress: Progress,
    ) -> Result<ServerKey, Error> {
        let Context { params, ring, .. } = context;
        let secret = &*self.values;
        let chain = &ring.chain;
        let widest = params.widest_plaintext_modulus();
        let units = params.automorphism_keys();
        let square = self.map(chain.all, |prime, values| {
            ring.sum(prime, &[Term::Product(values, values)])
        });
        let relinearisation =
            context.switch_key(&square, secret, &chain.digits, widest, rng, threads);
        let mut automorphisms = Vec::new();
        for &unit in &units {
            let backwards = ring.shape.automorphism(params.hypercube.index.invert(unit));
            let preimage = self.map(chain.all, |_, values| ring.permute(values, &backwards));
            let switch = context.switch_key(secret, &preimage, &chain.digits, widest, rng, threads);
            automorphisms.push(AutomorphismKey {
                unit,
                sources: ring.shape.automorphism(unit),
                switch,
            });
            if !progress(automorphisms.len(), units.len()) {
                return Err(Error::Cancelled);
            }
        }
        let recryption = params.literal().recryption.map(|wanted| {
            let sparse = context.sparse(wanted.weight, rng);
            let values = Zeroizing::new(ring.evaluate(&sparse, chain.sparse(), 1));
            RecryptionKey {
                to_sparse: context.switch_key(
                    secret,
                    &values,
                    &[chain.sparse() & chain.working],
                    params.plaintext_modulus(),
                    rng,
                    threads,
                ),
                sparse: context.sample(
                    secret,
                    chain.all,
                    &context.noisy(&sparse, widest, rng),
                    None,
                    rng.seed(),
                    threads,
                ),
            }
        });
        Ok(ServerKey {
            relinearisation,
            automorphisms,
            recryption,
        })
    }

    /// The slots after those given hold zero, as do a slot's coordinates after those given.
    pub fn encrypt(&self, context: &Context, slots: &[Element], rng: &mut SecretRng) -> Ciphertext {
        self.encrypt_seeded(context, slots, rng).0
    }

    /// The same, with the seed that its mask can be stored as.
    pub fn encrypt_seeded(
        &self,
        context: &Context,
        slots: &[Element],
        rng: &mut SecretRng,
    ) -> (Ciphertext, Option<Seed>) {
        let sample = self.encrypt_coefficients(context, &context.encode(slots), rng);
        (fresh(context, sample.parts, false), sample.seed)
    }

    /// [`Self::encrypt_seeded`] for one integer in each slot.
    pub fn encrypt_integers(
        &self,
        context: &Context,
        values: &[u32],
        rng: &mut SecretRng,
    ) -> (Ciphertext, Option<Seed>) {
        let sample = self.encrypt_coefficients(context, &context.encode_integers(values), rng);
        (fresh(context, sample.parts, false), sample.seed)
    }

    pub(crate) fn phase(&self, context: &Context, ciphertext: &Ciphertext) -> Zeroizing<Poly> {
        let [body, mask] = &ciphertext.parts;
        self.map(body.primes, |prime, secret| {
            context.ring.sum(
                prime,
                &[
                    Term::Scaled(&body[prime], 1.0),
                    Term::Product(&mask[prime], secret),
                ],
            )
        })
    }

    /// Every slot, unless the noise may have spoilt one.
    pub fn decrypt(
        &self,
        context: &Context,
        ciphertext: &Ciphertext,
    ) -> Result<Vec<Element>, Error> {
        let coefficients = self.decrypt_coefficients(context, ciphertext)?;
        let t = ciphertext.modulus.get();
        Ok(match &context.split {
            Some(split) => split.decode(&coefficients).map(|x| vec![x]).collect(),
            None => (context.encoder).decode(&context.ring.shape, &coefficients, t),
        })
    }

    /// The plaintext's coefficients.
    pub(crate) fn decrypt_coefficients(
        &self,
        context: &Context,
        ciphertext: &Ciphertext,
    ) -> Result<Vec<u32>, Error> {
        let left = context.capacity(ciphertext);
        let t = ciphertext.modulus;
        if left < Context::LEAST_CAPACITY {
            return Err(Error::Noise {
                task: "decryption",
                left,
                needed: Context::LEAST_CAPACITY,
            });
        }
        let mut phase = context.ring.lift(
            &self.phase(context, ciphertext),
            ciphertext.primes(),
            1,
            |_| 1,
        );
        // Even the sign of a zero here depends on the noise.
        let coefficients = Zeroizing::new(phase.coefficients(t, t.invert(ciphertext.factor)));
        phase.zeroize();
        let residues = coefficients.iter().map(|&c| t.reduce(c as i64) as u32);
        Ok(residues.collect())
    }
}

impl Context {
    /// The capacity that decryption asks for, to keep clear of rounding at the very edge.
    pub const LEAST_CAPACITY: f64 = 1.0;
}

impl PublicKey {
    pub fn encrypt(&self, context: &Context, slots: &[Element], rng: &mut SecretRng) -> Ciphertext {
        let parts = self.encrypt_coefficients(context, &context.encode(slots), rng);
        fresh(context, parts, true)
    }

    /// [`Self::encrypt`] for one integer in each slot.
    pub fn encrypt_integers(
        &self,
        context: &Context,
        values: &[u32],
        rng: &mut SecretRng,
    ) -> Ciphertext {
        let parts = self.encrypt_coefficients(context, &context.encode_integers(values), rng);
        fresh(context, parts, true)
    }

    pub(super) fn encrypt_coefficients(
        &self,
        context: &Context,
        message: &[f64],
        rng: &mut SecretRng,
    ) -> [Poly; 2] {
        let ring = &context.ring;
        let t = context.params.plaintext_modulus();
        let blind = context.ternary(rng);
        let phases = [context.noisy(message, t, rng), context.noisy(&[], t, rng)];
        let parts = Poly::build_many(ring.chain.working, 1, |prime| {
            let blind = Zeroizing::new(ring.evaluate_at(prime, &blind, 1));
            let part = |(zero, phase): (&Poly, &Zeroizing<Vec<f64>>)| {
                let phase = Zeroizing::new(ring.evaluate_at(prime, phase, 1));
                ring.sum(
                    prime,
                    &[
                        Term::Product(&zero[prime], &blind),
                        Term::Scaled(&phase, 1.0),
                    ],
                )
            };
            self.0.parts.iter().zip(&phases).map(part).collect()
        });
        pair(parts)
    }
}

fn fresh(context: &Context, parts: [Poly; 2], public: bool) -> Ciphertext {
    let t = context.params.plaintext_modulus();
    Ciphertext {
        parts,
        modulus: Modulus::new(t),
        factor: 1,
        noise: context.params.noise.fresh(t, public),
    }
}

impl SwitchKey {
    pub fn primes(&self) -> PrimeSet {
        self.digits[0].1.parts[0].primes
    }

    /// The noise that a switch from `from` adds once the ciphertext is scaled up to `to`.
    pub fn noise(&self, context: &Context, from: PrimeSet, to: PrimeSet) -> f64 {
        let noise = &context.params.noise;
        let used = self
            .digits
            .iter()
            .filter(|(digit, _)| !(*digit & from).is_empty());
        let digits = crate::params::noise::log_sum(
            used.map(|&(digit, _)| context.ring.chain.bits(digit & to)),
        );
        self.error + noise.uniform + digits
    }
}
