//! Ciphertexts in as few bytes as they can take.
//!
//! The body comes first, and then the mask or its 32-byte seed. A ring element is its values modulo each prime in turn,
//! by rising power of the root of unity, each in as many bits as the prime has, lowest first. Each prime's values are
//! padded to whole bytes.

use whorl_math::modular::{Modulus, gcd};
use whorl_math::random::Seed;

use super::{Ciphertext, Context, Switcher};
use crate::Params;
use crate::algebra::ring::{Limb, Poly};
use crate::params::chain::PrimeSet;

/// What is public about a ciphertext, and all that planning needs: its primes, its factor and its noise.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wear {
    pub(crate) primes: PrimeSet,
    pub(crate) factor: u64,
    pub(crate) noise: f64,
}

impl Wear {
    /// That of an encryption under the secret key, or under a `public` one.
    pub fn fresh(params: &Params, public: bool) -> Self {
        Self {
            primes: params.chain.working,
            factor: 1,
            noise: params.noise.fresh(params.plaintext_modulus(), public),
        }
    }

    pub fn words(self) -> [u64; 3] {
        [self.primes.0, self.factor, self.noise.to_bits()]
    }

    /// `None` if no ciphertext can be so.
    pub fn from_words(params: &Params, [primes, factor, noise]: [u64; 3]) -> Option<Self> {
        let primes = PrimeSet(primes);
        let noise = f64::from_bits(noise);
        let t = params.plaintext_modulus();
        let on_chain = !primes.is_empty() && primes.within(params.chain.all);
        let is_unit = factor < t && gcd(factor, t) == 1;
        let is_possible = on_chain && is_unit && (0.0..params.chain.bits(primes)).contains(&noise);
        is_possible.then_some(Self {
            primes,
            factor,
            noise,
        })
    }

    /// The length of [`Ciphertext::pack`]'s bytes.
    pub fn packed_bytes(self, params: &Params, seeded: bool) -> usize {
        let body: usize = self.primes.iter().map(|at| limb_bytes(params, at)).sum();
        body + if seeded { size_of::<Seed>() } else { body }
    }

    pub(crate) fn on(self, context: &Context, parts: [Poly; 2]) -> Ciphertext {
        Ciphertext {
            parts,
            modulus: Modulus::new(context.params.plaintext_modulus()),
            factor: self.factor,
            noise: self.noise,
        }
    }

    /// A ciphertext is as good modulo some of its primes, if its noise is far below their product.
    pub(crate) fn kept(self, primes: PrimeSet) -> Self {
        let primes = self.primes & primes;
        Self { primes, ..self }
    }
}

fn residue_bits(prime: Modulus) -> usize {
    prime.get().ilog2() as usize + 1
}

fn limb_bytes(params: &Params, prime: usize) -> usize {
    (params.degree() * residue_bits(params.chain.primes[prime])).div_ceil(8)
}

impl Context {
    fn pack_poly(&self, poly: &Poly, bytes: &mut Vec<u8>) {
        for (prime, limb) in poly.primes.iter().zip(&poly.limbs) {
            let q = self.ring.chain.primes[prime];
            let width = residue_bits(q);
            let mut end = bytes.len();
            let len = end + limb_bytes(&self.params, prime);
            // Whole words are stored, and the next one overwrites what was spare.
            bytes.resize(len + size_of::<u64>(), 0);
            let (mut pending, mut pending_bits) = (0u64, 0);
            for &value in &self.ring.to_natural.apply(limb)[..self.params.degree()] {
                let value = value as i64;
                pending |= ((value + (q.get() as i64 & value >> 63)) as u64) << pending_bits;
                pending_bits += width;
                bytes[end..end + 8].copy_from_slice(&pending.to_le_bytes());
                end += pending_bits / 8;
                pending >>= pending_bits / 8 * 8;
                pending_bits %= 8;
            }
            bytes.truncate(len);
        }
    }

    /// The element on the primes `kept`, from its bytes for the primes `stored`.
    fn unpack_poly(&self, stored: PrimeSet, kept: PrimeSet, bytes: &mut &[u8]) -> Option<Poly> {
        let mut limbs = Vec::new();
        for prime in stored.iter() {
            let own = bytes.split_off(..limb_bytes(&self.params, prime))?;
            if kept.contains(prime) {
                limbs.push(self.unpack_limb(self.ring.chain.primes[prime], own)?);
            }
        }
        Some(Poly {
            primes: kept,
            limbs,
        })
    }

    fn unpack_limb(&self, prime: Modulus, bytes: &[u8]) -> Option<Limb> {
        let q = prime.get() as i64;
        let width = residue_bits(prime);
        let padded = [bytes, &[0; 8]].concat();
        let mut values = self.ring.zero();
        let mut largest = 0;
        for (index, centred) in values[..self.params.degree()].iter_mut().enumerate() {
            let word = u64::from_le_bytes(*padded[index * width / 8..].first_chunk()?);
            let value = (word >> (index * width % 8) & ((1 << width) - 1)) as i64;
            largest = largest.max(value);
            *centred = (value - (q & (q / 2 - value) >> 63)) as f64;
        }
        (largest < q).then(|| self.ring.from_natural.apply(&values))
    }

    /// `x` on the fewest primes that its noise allows. It can be computed on as before.
    pub fn compact(&self, x: &Ciphertext) -> Ciphertext {
        self.cut(x, f64::INFINITY)
    }

    /// `x` on the fewest primes that still decrypt.
    pub fn shrink(&self, x: &Ciphertext) -> Ciphertext {
        self.cut(x, Self::LEAST_CAPACITY + 1.0)
    }

    fn cut(&self, x: &Ciphertext, enough: f64) -> Ciphertext {
        let to = self.params.level_for(self.capacity(x).min(enough));
        if x.primes().within(self.params.chain.working) && x.primes().len() <= to.len() {
            return x.clone();
        }
        let switched = Switcher::new(self, 1).switch_modulus(x, x.modulus, to);
        switched.into_owned()
    }
}

impl Params {
    /// The fewest primes on which a switch costs a ciphertext of this capacity next to nothing.
    pub(crate) fn level_for(&self, capacity: f64) -> PrimeSet {
        let rounding = self.noise.rounding(self.plaintext_modulus());
        let needed = rounding + super::NEGLIGIBLE + 1.0 + self.noise.coefficient + capacity;
        let fitting = self.chain.levels.iter().filter(|level| level.1 >= needed);
        let best = fitting.min_by(|a, b| a.0.len().cmp(&b.0.len()).then(a.1.total_cmp(&b.1)));
        best.map_or(self.chain.working, |level| level.0)
    }
}

impl Ciphertext {
    pub fn wear(&self) -> Wear {
        Wear {
            primes: self.primes(),
            factor: self.factor,
            noise: self.noise,
        }
    }

    /// Its bytes, without its [`Wear`]. A `seed` must be the one that it was encrypted with.
    pub fn pack(&self, context: &Context, seed: Option<&Seed>) -> Vec<u8> {
        let len = self.wear().packed_bytes(&context.params, seed.is_some());
        let mut bytes = Vec::with_capacity(len + size_of::<u64>());
        context.pack_poly(&self.parts[0], &mut bytes);
        match seed {
            Some(seed) => bytes.extend(seed),
            None => context.pack_poly(&self.parts[1], &mut bytes),
        }
        bytes
    }

    /// The inverse of [`Self::pack`], with the seed if there was one. `None` if the bytes are no ciphertext's.
    pub fn unpack(context: &Context, wear: Wear, bytes: &[u8]) -> Option<(Self, Option<Seed>)> {
        Self::unpack_on(context, wear, wear.primes, bytes)
    }

    pub(crate) fn unpack_on(
        context: &Context,
        wear: Wear,
        kept: PrimeSet,
        mut bytes: &[u8],
    ) -> Option<(Self, Option<Seed>)> {
        let is_seeded = bytes.len() == wear.packed_bytes(&context.params, true);
        let kept = wear.primes & kept;
        let body = context.unpack_poly(wear.primes, kept, &mut bytes)?;
        let seed = is_seeded.then(|| Seed::try_from(bytes).ok()).flatten();
        let mask = match &seed {
            Some(seed) => context.ring.uniform(seed, kept, 1),
            None => context.unpack_poly(wear.primes, kept, &mut bytes)?,
        };
        (is_seeded || bytes.is_empty()).then(|| (wear.on(context, [body, mask]), seed))
    }
}
