//! LWE samples that carry their noise and their range, and tables to look them up in.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use whorl_math::torus::Word;
use whorl_program::sum::torus;
use whorl_tfhe as tfhe;
use whorl_tfhe::glwe::RingKey;

use crate::error::{Result, bail};
use crate::identity::{KeyIdentity, system_rng};
use crate::{Options, SecretKey, ServerKey};

fn check_bits(bits: u32) -> Result<()> {
    if !(1..=8).contains(&bits) {
        bail!(Value, "a width of {bits} bits is not supported; use 1 to 8");
    }
    Ok(())
}

/// An encrypted integer modulo 2^bits, held as that multiple of 2^-bits on the torus.
#[derive(Clone, Debug)]
pub struct Lwe {
    owner: KeyIdentity,
    sample: tfhe::Lwe,
    bits: u32,
    /// What the integer can be, before it is reduced.
    range: RangeInclusive<i64>,
    /// The weight of each independent sample in this one, by the first words of its mask.
    weights: BTreeMap<Vec<u32>, i64>,
}

impl Lwe {
    fn independent(
        owner: &KeyIdentity,
        sample: tfhe::Lwe,
        bits: u32,
        range: RangeInclusive<i64>,
    ) -> Self {
        let weights = BTreeMap::from([(sample.mask.iter().copied().take(4).collect(), 1)]);
        Self {
            owner: owner.clone(),
            sample,
            bits,
            range,
            weights,
        }
    }

    /// Encrypts `value`. The `range` that it is known to lie in is public.
    pub fn encrypt(
        secret: &SecretKey,
        value: i32,
        range: RangeInclusive<i32>,
        bits: u32,
    ) -> Result<Self> {
        check_bits(bits)?;
        if !range.contains(&value) {
            bail!(Value, "{value} is outside its range {range:?}");
        }
        let seeded = secret
            .inner()
            .encrypt(&[torus(value, bits)], &mut system_rng()?);
        let sample = seeded.get(secret.inner().wire_key().len(), 0);
        Ok(Self::independent(
            secret.owner(),
            sample,
            bits,
            i64::from(*range.start())..=i64::from(*range.end()),
        ))
    }

    /// `constant + Σ weight·sample`, for samples of one key and width. It costs no bootstrap.
    pub fn weighted_sum(terms: &[(&Self, i32)], constant: i32) -> Result<Self> {
        let Some(&(first, _)) = terms.first() else {
            bail!(Value, "a sum needs at least one sample")
        };
        let mut sample = tfhe::Lwe::trivial(first.sample.mask.len(), torus(constant, first.bits));
        let (mut low, mut high, mut weights) =
            (i64::from(constant), i64::from(constant), BTreeMap::new());
        for &(term, weight) in terms {
            term.owner.check("one term", &first.owner, "another")?;
            if term.bits != first.bits {
                bail!(
                    Value,
                    "a sum cannot mix samples of {} and {} bits",
                    first.bits,
                    term.bits
                );
            }
            sample.add_scaled(&term.sample, weight);
            let ends =
                [term.range.start(), term.range.end()].map(|end| end.saturating_mul(weight.into()));
            (low, high) = (
                low.saturating_add(ends[0].min(ends[1])),
                high.saturating_add(ends[0].max(ends[1])),
            );
            for (source, inner) in &term.weights {
                let total: &mut i64 = weights.entry(source.clone()).or_default();
                *total = total.saturating_add(inner.saturating_mul(weight.into()));
            }
        }
        Ok(Self {
            owner: first.owner.clone(),
            sample,
            bits: first.bits,
            range: low..=high,
            weights,
        })
    }

    /// Σ weight² over the independent samples in this one. Repeated ones add before they are squared.
    pub fn squared_weight(&self) -> u64 {
        self.weights
            .values()
            .map(|weight| weight.unsigned_abs().saturating_pow(2))
            .fold(0, u64::saturating_add)
    }

    /// The integer, from 0 to 2^bits − 1. It refuses a sample too noisy to be bootstrapped.
    pub fn decrypt(&self, secret: &SecretKey) -> Result<u32> {
        self.owner
            .check("the sample", secret.owner(), "the secret key")?;
        self.check_noise()?;
        Ok(secret
            .inner()
            .phase(&self.sample)
            .plus(torus(1, self.bits + 1))
            >> (32 - self.bits))
    }

    /// The point on the torus with its noise, from −1/2 to 1/2. Keep it secret: phases give the key away.
    pub fn phase(&self, secret: &SecretKey) -> Result<f64> {
        self.owner
            .check("the sample", secret.owner(), "the secret key")?;
        Ok(secret.inner().phase(&self.sample).to_fraction())
    }

    fn check_noise(&self) -> Result<()> {
        let (weight, allowed) = (
            self.squared_weight(),
            self.owner.params.budget().max_weight(self.bits),
        );
        if weight > allowed || allowed == 0 {
            let (name, bits) = (self.owner.params.name(), self.bits);
            bail!(
                Noise,
                "{name:?} allows a squared weight of {allowed} at {bits} bits, and this sample has {weight}; use smaller sums or a wider preset"
            );
        }
        Ok(())
    }
}

/// A function from integers modulo 2^bits to integers modulo 2^bits.
#[derive(Clone, Debug)]
pub struct Table {
    bits: u32,
    entries: Entries,
    /// Whether only the lower half is meant to be read.
    padded: bool,
    outputs: RangeInclusive<i64>,
}

#[derive(Clone, Debug)]
enum Entries {
    Clear(Vec<u32>),
    Encrypted(Box<KeyIdentity>, Vec<u64>),
}

impl Table {
    /// The table with these values at 0 to 2^(bits−1) − 1, and f(x + 2^(bits−1)) = −f(x). It needs no padding bit.
    pub fn negacyclic(bits: u32, lower_half: impl FnMut(i32) -> i32) -> Result<Self> {
        let table = Self::padded(bits, lower_half)?;
        let largest = table.outputs.start().abs().max(table.outputs.end().abs());
        Ok(Self {
            padded: false,
            outputs: -largest..=largest,
            ..table
        })
    }

    /// Any function on 0 to 2^(bits−1) − 1. The top bit is padding: a sample that may set it is refused.
    pub fn padded(bits: u32, function: impl FnMut(i32) -> i32) -> Result<Self> {
        check_bits(bits)?;
        let values: Vec<i32> = (0..1 << (bits - 1)).map(function).collect();
        let (low, high) = values
            .iter()
            .fold((i32::MAX, i32::MIN), |(low, high), &value| {
                (low.min(value), high.max(value))
            });
        let entries = Entries::Clear(values.iter().map(|&value| torus(value, bits)).collect());
        Ok(Self {
            bits,
            entries,
            padded: true,
            outputs: low.into()..=high.into(),
        })
    }

    /// The same table, hidden from the server but for its width and the range of its values.
    pub fn encrypt(&self, secret: &SecretKey) -> Result<Self> {
        let Entries::Clear(entries) = &self.entries else {
            bail!(Value, "the table is encrypted already")
        };
        let set = secret.owner().literal();
        let polynomial = tfhe::Table::polynomial(entries, set.polynomial_size);
        let key = RingKey::new(secret.inner().ring_key(), set.polynomial_size);
        let glwe = key.encrypt(&polynomial, set.glwe_log2_sigma, &mut system_rng()?);
        Ok(Self {
            entries: Entries::Encrypted(Box::new(secret.owner().clone()), glwe),
            outputs: self.outputs.clone(),
            ..*self
        })
    }

    fn for_input(&self, input: &Lwe) -> Result<tfhe::Table<'_>> {
        let half = 1 << (self.bits - 1);
        if input.bits != self.bits {
            bail!(
                Value,
                "a sample of {} bits cannot be looked up in a table of {}",
                input.bits,
                self.bits
            );
        }
        if self.padded && (*input.range.start() < 0 || *input.range.end() >= half) {
            bail!(
                Value,
                "a sample in {:?} may fall outside this table's 0..={}; use a wider table",
                input.range,
                half - 1
            );
        }
        input.check_noise()?;
        Ok(match &self.entries {
            Entries::Clear(entries) => tfhe::Table::Clear(entries),
            Entries::Encrypted(owner, glwe) => {
                owner.check("the table", &input.owner, "the sample")?;
                tfhe::Table::Encrypted {
                    glwe,
                    entries: half as usize,
                }
            }
        })
    }
}

/// How [`bootstrap`] uses threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Threading {
    /// One thread, in batches that read the key once.
    Batched,
    /// One lookup at a time on two threads, each with half of the key and of the transforms.
    Halves,
    /// One lookup at a time, with its key bundles built on a second thread (Zhou et al.).
    Bundles,
}

/// Looks each sample up in its table. Every result has fresh noise.
pub fn bootstrap(
    server: &ServerKey,
    lookups: &[(&Lwe, &Table)],
    threading: Threading,
    options: &Options,
) -> Result<Vec<Lwe>> {
    let mut checked = Vec::with_capacity(lookups.len());
    for &(input, table) in lookups {
        input
            .owner
            .check("the sample", server.owner(), "the server key")?;
        checked.push((&input.sample, table.for_input(input)?));
    }
    let key = server.engine(options)?.key;
    let (batch_size, threading) = match threading {
        Threading::Batched => (key.batch_size(), tfhe::Threading::One),
        Threading::Halves => (1, tfhe::Threading::Halves),
        Threading::Bundles => (1, tfhe::Threading::Bundles),
    };
    let (mut workspace, mut samples) = (key.workspace(), Vec::with_capacity(lookups.len()));
    for batch in checked.chunks(batch_size) {
        samples.extend(key.bootstrap_with(&mut workspace, batch, threading));
        options.report("bootstraps", samples.len() as u64, lookups.len() as u64)?;
    }
    let results = samples.into_iter().zip(lookups);
    Ok(results
        .map(|(sample, (_, table))| {
            Lwe::independent(server.owner(), sample, table.bits, table.outputs.clone())
        })
        .collect())
}
