//! Keys and ciphertexts as bytes. A ring element is its values modulo each prime in turn, by rising
//! power of the root of unity, six bytes each; a key's masks are 32-byte seeds.

use zeroize::Zeroizing;

use super::keys::{AutomorphismKey, RecryptionKey, Sample, SwitchKey};
use super::{Ciphertext, Context, PublicKey, Rekey, SecretKey, ServerKey, Wear};
use crate::algebra::ring::Poly;
use crate::params::chain::PrimeSet;

const RESIDUE_BYTES: usize = 6;

/// Where stored bytes come from.
pub trait Input {
    type Error;
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Self::Error>;
    fn damaged(&self, reason: &str) -> Self::Error;
}

type Output<'a, E> = &'a mut dyn FnMut(&[u8]) -> Result<(), E>;

fn array<I: Input, const N: usize>(input: &mut I) -> Result<[u8; N], I::Error> {
    let mut bytes = [0; N];
    input.fill(&mut bytes).map(|()| bytes)
}

impl Context {
    fn write_poly<E>(&self, poly: &Poly, output: Output<E>) -> Result<(), E> {
        poly.primes.iter().try_for_each(|prime| {
            let q = self.ring.chain.primes[prime].get() as i64;
            let limb = self.ring.to_natural.apply(&poly[prime]);
            let mut bytes = Vec::with_capacity(limb.len() * RESIDUE_BYTES);
            for &value in &limb[..self.ring.shape.degree()] {
                let value = value as i64;
                bytes
                    .extend_from_slice(&(value + (q & value >> 63)).to_le_bytes()[..RESIDUE_BYTES]);
            }
            output(&bytes)
        })
    }

    fn read_poly<I: Input>(&self, primes: PrimeSet, input: &mut I) -> Result<Poly, I::Error> {
        let mut bytes = vec![0; self.ring.shape.degree() * RESIDUE_BYTES];
        let limb = |prime: usize| {
            let q = self.ring.chain.primes[prime].get() as i64;
            let mut values = self.ring.zero();
            input.fill(&mut bytes)?;
            for (centred, &[a, b, c, d, e, f]) in values.iter_mut().zip(bytes.as_chunks().0) {
                let value = i64::from_le_bytes([a, b, c, d, e, f, 0, 0]);
                if value >= q {
                    return Err(input.damaged("a residue exceeds its prime"));
                }
                *centred = (value - (q & (q / 2 - value) >> 63)) as f64;
            }
            Ok(self.ring.from_natural.apply(&values))
        };
        Ok(Poly {
            primes,
            limbs: primes.iter().map(limb).collect::<Result<_, _>>()?,
        })
    }

    fn write_sample<E>(&self, sample: &Sample, output: Output<E>) -> Result<(), E> {
        let [body, mask] = &sample.parts;
        match &sample.seed {
            Some(seed) => output(seed)?,
            None => self.write_poly(mask, output)?,
        }
        self.write_poly(body, output)
    }

    fn read_sample<I: Input>(&self, primes: PrimeSet, input: &mut I) -> Result<Sample, I::Error> {
        let seed = array(input)?;
        Ok(Sample {
            seed: Some(seed),
            parts: [
                self.read_poly(primes, input)?,
                self.ring.uniform(&seed, primes, 1),
            ],
        })
    }

    fn read_switch_key<I: Input>(
        &self,
        primes: PrimeSet,
        digits: &[PrimeSet],
        modulus: u64,
        input: &mut I,
    ) -> Result<SwitchKey, I::Error> {
        let digits = digits
            .iter()
            .map(|&digit| Ok((digit, self.read_sample(primes, input)?)));
        Ok(SwitchKey {
            digits: digits.collect::<Result<_, _>>()?,
            error: self.params.noise.key_error(modulus),
        })
    }
}

impl SecretKey {
    pub fn write<E>(&self, _: &Context, output: Output<E>) -> Result<(), E> {
        output(&Zeroizing::new(
            self.coefficients
                .iter()
                .map(|&c| (c + 1.0) as u8)
                .collect::<Vec<_>>(),
        ))
    }

    pub fn read<I: Input>(context: &Context, input: &mut I) -> Result<Self, I::Error> {
        let mut bytes = Zeroizing::new(vec![0; context.ring.shape.degree()]);
        input.fill(&mut bytes)?;
        let coefficients =
            Zeroizing::new(bytes.iter().map(|&byte| f64::from(byte) - 1.0).collect());
        let ternary = bytes.iter().fold(true, |all, &byte| all & (byte < 3));
        Self::new(context, coefficients)
            .filter(|_| ternary)
            .ok_or_else(|| input.damaged("the key is not small and ternary"))
    }
}

impl PublicKey {
    pub fn write<E>(&self, context: &Context, output: Output<E>) -> Result<(), E> {
        context.write_sample(&self.0, output)
    }

    pub fn read<I: Input>(context: &Context, input: &mut I) -> Result<Self, I::Error> {
        context
            .read_sample(context.ring.chain.working, input)
            .map(Self)
    }
}

impl ServerKey {
    pub fn write<E>(&self, context: &Context, output: Output<E>) -> Result<(), E> {
        let switches = [&self.relinearisation]
            .into_iter()
            .chain(self.automorphisms.iter().map(|key| &key.switch));
        let switches = switches.chain(self.recryption.iter().map(|key| &key.to_sparse));
        let samples = switches.flat_map(|key| key.digits.iter().map(|(_, sample)| sample));
        samples
            .chain(self.recryption.iter().map(|key| &key.sparse))
            .try_for_each(|sample| context.write_sample(sample, output))
    }

    pub fn read<I: Input>(context: &Context, input: &mut I) -> Result<Self, I::Error> {
        let params = &context.params;
        let chain = &context.ring.chain;
        let mut switch = || {
            context.read_switch_key(
                chain.all,
                &chain.digits,
                params.widest_plaintext_modulus(),
                input,
            )
        };
        let relinearisation = switch()?;
        let automorphism = |unit| {
            Ok(AutomorphismKey {
                unit,
                switch: switch()?,
                sources: context.ring.shape.automorphism(unit),
            })
        };
        let automorphisms = params
            .automorphism_keys()
            .into_iter()
            .map(automorphism)
            .collect::<Result<_, _>>()?;
        let recryption = params.exponents().map(|_| {
            let to_sparse = context.read_switch_key(
                chain.sparse(),
                &[chain.sparse() & chain.working],
                params.plaintext_modulus(),
                input,
            )?;
            Ok(RecryptionKey {
                to_sparse,
                sparse: context.read_sample(chain.all, input)?,
            })
        });
        Ok(Self {
            relinearisation,
            automorphisms,
            recryption: recryption.transpose()?,
        })
    }
}

impl Rekey {
    pub fn write<E>(&self, context: &Context, output: Output<E>) -> Result<(), E> {
        for (_, sample) in &self.0.digits {
            context.write_sample(sample, output)?;
        }
        Ok(())
    }

    pub fn read<I: Input>(context: &Context, input: &mut I) -> Result<Self, I::Error> {
        let primes = context.ring.chain.working;
        let mut samples = Vec::new();
        for _ in primes.iter() {
            let mask = context.read_poly(primes, input)?;
            let body = context.read_poly(primes, input)?;
            samples.push(Sample {
                seed: None,
                parts: [body, mask],
            });
        }
        Ok(Self::of_samples(context, samples))
    }
}

impl Ciphertext {
    pub fn write<E>(&self, context: &Context, output: Output<E>) -> Result<(), E> {
        output(self.wear().words().map(u64::to_le_bytes).as_flattened())?;
        self.parts
            .iter()
            .try_for_each(|part| context.write_poly(part, output))
    }

    pub fn read<I: Input>(context: &Context, input: &mut I) -> Result<Self, I::Error> {
        let [primes, factor, noise] =
            [array(input)?, array(input)?, array(input)?].map(u64::from_le_bytes);
        let Some(wear) = Wear::from_words(context.params(), [primes, factor, noise]) else {
            return Err(input.damaged("a ciphertext's modulus, factor or noise is impossible"));
        };
        let primes = wear.primes;
        let parts = [
            context.read_poly(primes, input)?,
            context.read_poly(primes, input)?,
        ];
        Ok(wear.on(context, parts))
    }
}
