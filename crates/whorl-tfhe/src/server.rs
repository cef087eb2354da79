//! The prepared server key, and bootstrapping.

use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;
use std::time::Instant;

use whorl_math::polynomial::rotate;
use whorl_math::random::{MaskRng, Source};
use whorl_math::ring::{Ring, RotationKey, Scratch};
use whorl_math::simd::{Backend, Buffer};
use whorl_math::torus::{Word, nearest_u32};
use whorl_params::{Literal, Order};

use crate::lwe::Lwe;
use crate::pace::Pace;
use crate::parallel;
use crate::public::PackedLwes;
use crate::rotation::Plan;
use crate::stored::StoredServerKey;
use crate::switch::{Shape, SwitchKey};

/// Past this much in accumulators and spectra, a batch loses in the caches what it saves on reading the key.
const BATCH_BYTES: usize = 1 << 20;

/// A negacyclic table, given by its values on the slots of the torus's lower half. Their number is a
/// power of two, and at most N.
#[derive(Clone, Copy)]
pub enum Table<'a> {
    Clear(&'a [u32]),
    /// A GLWE sample of the [`Table::polynomial`] of that many entries.
    Encrypted {
        glwe: &'a [u64],
        entries: usize,
    },
}

impl Table<'_> {
    /// The test polynomial: a stair for each entry.
    pub fn polynomial(entries: &[u32], size: usize) -> Vec<u64> {
        entries
            .iter()
            .flat_map(|&entry| std::iter::repeat_n(u64::from(entry) << 32, size / entries.len()))
            .collect()
    }

    /// The phase that puts a slot's centre in the middle of its stair.
    fn half_slot(self) -> u32 {
        let entries = match self {
            Self::Clear(entries) => entries.len(),
            Self::Encrypted { entries, .. } => entries,
        };
        u32::power(entries.ilog2() + 2)
    }
}

/// How many threads one rotation takes. A batch of several always takes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threading {
    One,
    /// Two, each with half of the key and half of the transforms.
    Halves,
    /// Two, one of which builds key bundles (Zhou et al.).
    Bundles,
}

/// One thread's working memory.
pub struct Workspace {
    scratch: Scratch,
    accumulators: Buffer,
    exponents: Vec<u32>,
    dither: MaskRng,
    pace: Pace,
}

impl Workspace {
    /// Two workspaces with one salt give the same results, whose noises are then not independent.
    pub fn with_salt(salt: u64) -> Self {
        let dither = MaskRng::new(&[0; 32], salt);
        Self {
            scratch: Scratch::default(),
            accumulators: Buffer::zeroed(0),
            exponents: Vec::new(),
            dither,
            pace: Pace::default(),
        }
    }
}

/// The rotation key in Fourier form, and the key switch. It is immutable, so threads share it.
pub struct ServerKey {
    set: Literal,
    plan: Plan,
    ring: Ring,
    spectra: Buffer,
    switch: SwitchKey,
    /// A GLWE sample of zero, from which every rotation starts.
    zero: Vec<u64>,
}

impl ServerKey {
    pub fn prepare(set: &Literal, stored: &StoredServerKey, threads: usize) -> Self {
        Self::prepare_for(Backend::detect(), set, stored, threads)
    }

    pub fn prepare_for(
        backend: Backend,
        set: &Literal,
        stored: &StoredServerKey,
        threads: usize,
    ) -> Self {
        let switch =
            SwitchKey::from_seeded(Shape::of(set), backend, &stored.seed, &stored.switch_bodies);
        Self::assemble(backend, set, 1, switch, threads, |index, words| {
            stored.expand_ggsw(set, index, words)
        })
    }

    /// A key that rotates through the LWE keys of `parties` parties in a row. `fill_ggsw` writes each
    /// GGSW of that [`Plan`]; on one thread it is called in order.
    pub fn assemble(
        backend: Backend,
        set: &Literal,
        parties: usize,
        switch: SwitchKey,
        threads: usize,
        fill_ggsw: impl Fn(usize, &mut [u64]) + Sync,
    ) -> Self {
        let (plan, gadget) = (Plan::new(set, parties), set.rotation_gadget);
        let ring = Ring::new(
            set.glwe_rank,
            set.polynomial_size,
            gadget.base_log,
            gadget.levels,
            backend,
        );
        let mut spectra = Buffer::zeroed(plan.ggsws() * ring.ggsw_len());
        let (mut rest, zero) = (&mut spectra[..], OnceLock::new());
        let steps = plan.steps().iter().filter_map(|step| {
            Some((
                step.clone(),
                rest.split_off_mut(..step.len() * ring.ggsw_len())?,
            ))
        });
        parallel::for_each(
            steps,
            threads,
            |(words, scratch): &mut (Vec<u64>, Scratch), (step, spectra)| {
                words.resize(spectra.len(), 0);
                step.clone()
                    .zip(words.chunks_exact_mut(ring.ggsw_len()))
                    .for_each(|(index, words)| fill_ggsw(index, words));
                if step.start == 0 {
                    // The first row's message is a multiple of 1/B, so B times that row encrypts zero.
                    zero.get_or_init(|| {
                        words[..ring.glwe_len()]
                            .iter()
                            .map(|word| word << gadget.base_log)
                            .collect()
                    });
                }
                ring.transform(words, spectra, scratch);
            },
        );
        Self {
            set: set.clone(),
            plan,
            ring,
            spectra,
            switch,
            zero: zero.into_inner().unwrap_or_default(),
        }
    }

    pub fn literal(&self) -> &Literal {
        &self.set
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn backend(&self) -> Backend {
        self.ring.backend()
    }

    /// The length of a wire's mask.
    pub fn wire_dimension(&self) -> usize {
        match self.set.order {
            Order::SwitchThenRotate => self.set.glwe_dimension(),
            Order::RotateThenSwitch => self.plan.dimension(),
        }
    }

    /// The batch at which a bootstrap costs least.
    pub fn batch_size(&self) -> usize {
        let bytes = (1 + self.set.rotation_gadget.levels) * self.ring.glwe_len() * size_of::<f64>();
        (BATCH_BYTES / bytes).clamp(8, 24)
    }

    pub fn workspace(&self) -> Workspace {
        Workspace::with_salt(RandomState::new().hash_one(std::process::id()))
    }

    /// Looks each wire up in its table. A lone bootstrap uses one of `helpers` idle threads, while that pays.
    pub fn bootstrap(
        &self,
        workspace: &mut Workspace,
        lookups: &[(&Lwe, &[u32])],
        helpers: usize,
    ) -> Vec<Lwe> {
        let lookups: Vec<_> = lookups
            .iter()
            .map(|&(wire, entries)| (wire, Table::Clear(entries)))
            .collect();
        if helpers == 0 || lookups.len() != 1 {
            return self.bootstrap_with(workspace, &lookups, Threading::One);
        }
        let (threading, start) = (workspace.pace.choose(), Instant::now());
        let results = self.bootstrap_with(workspace, &lookups, threading);
        workspace.pace.record(threading, start.elapsed());
        results
    }

    pub fn bootstrap_with(
        &self,
        workspace: &mut Workspace,
        lookups: &[(&Lwe, Table)],
        threading: Threading,
    ) -> Vec<Lwe> {
        match self.set.order {
            Order::SwitchThenRotate => {
                let switched = self.switch_key(lookups.iter().map(|&(wire, _)| wire));
                let lookups: Vec<_> = switched
                    .iter()
                    .zip(lookups)
                    .map(|(sample, &(_, table))| (sample, table))
                    .collect();
                self.rotate(workspace, &lookups, threading)
            }
            Order::RotateThenSwitch => {
                self.switch_key(self.rotate(workspace, lookups, threading).iter())
            }
        }
    }

    /// From the ring key to the LWE key.
    pub fn switch_key<'a>(&self, samples: impl ExactSizeIterator<Item = &'a Lwe>) -> Vec<Lwe> {
        self.switch.switch(samples)
    }

    /// Samples under the ring key, as wires.
    pub fn to_wires(&self, samples: Vec<Lwe>) -> Vec<Lwe> {
        match self.set.order {
            Order::SwitchThenRotate => samples,
            Order::RotateThenSwitch => samples
                .chunks(32)
                .flat_map(|batch| self.switch_key(batch.iter()))
                .collect(),
        }
    }

    /// Public-key ciphertexts as wires.
    pub fn unpack(&self, packed: &PackedLwes) -> Vec<Lwe> {
        self.to_wires(
            (0..packed.bodies.len())
                .map(|index| packed.extract(&self.set, index))
                .collect(),
        )
    }

    /// The modulus switch, blind rotation and extraction: from the LWE key to the ring key.
    pub fn rotate(
        &self,
        workspace: &mut Workspace,
        lookups: &[(&Lwe, Table)],
        threading: Threading,
    ) -> Vec<Lwe> {
        let (size, glwe_len) = (self.ring.size(), self.ring.glwe_len());
        let Workspace {
            scratch,
            accumulators,
            exponents,
            dither,
            ..
        } = workspace;
        if accumulators.len() < lookups.len() * glwe_len {
            *accumulators = Buffer::zeroed(lookups.len() * glwe_len);
        }
        let accumulators = &mut accumulators[..lookups.len() * glwe_len];
        exponents.clear();
        for (&(sample, table), accumulator) in
            lookups.iter().zip(accumulators.chunks_exact_mut(glwe_len))
        {
            let centred = Lwe {
                mask: sample.mask.clone(),
                body: sample.body.plus(table.half_slot()),
            };
            let switched = self.plan.switch_modulus(&centred, size);
            exponents.extend(self.plan.exponents(&switched));
            self.start(
                table,
                2 * size - switched.body as usize,
                dither.next_u64(),
                accumulator,
            );
        }
        let key = RotationKey {
            steps: self.plan.steps(),
            spectra: &self.spectra,
            update: self.plan.update(),
        };
        match (threading, lookups.len()) {
            (Threading::Halves, 1) => {
                self.ring
                    .rotate_in_halves(key, exponents, accumulators, scratch)
            }
            (Threading::Bundles, 1) => {
                self.ring
                    .rotate_with_bundles(key, exponents, accumulators, scratch)
            }
            _ => self.ring.rotate(key, exponents, accumulators, scratch),
        }
        let extract = |accumulator: &[f64]| {
            let words: Vec<u32> = accumulator[..=glwe_len - size]
                .iter()
                .map(|&fraction| nearest_u32(fraction))
                .collect();
            Lwe::extract(&words[..glwe_len - size], size, 0, words[glwe_len - size])
        };
        accumulators.chunks_exact(glwe_len).map(extract).collect()
    }

    /// Sets the accumulator to an encryption of X^exponent times the table.
    ///
    /// A bare table has its spectrum at the lowest frequencies, as a binary key has, and the FFT's error
    /// there would depend on the table. Adding a sample of zero makes the digits uniform from the start.
    ///
    /// The dither moves 64 coefficients by one unit of the gadget's last digit, up or down. That is far
    /// below the rotation's noise, but it changes every later mask. So no two results have related noise,
    /// as the planner assumes, even if their inputs and tables are equal or opposite.
    fn start(&self, table: Table, exponent: usize, dither: u64, accumulator: &mut [f64]) {
        let (size, gadget) = (self.ring.size(), self.set.rotation_gadget);
        let clear;
        let words = match table {
            Table::Clear(entries) => {
                clear = Table::polynomial(entries, size);
                &clear
            }
            Table::Encrypted { glwe, .. } => glwe,
        };
        let (mut sample, mut rotated) = (self.zero.clone(), vec![0; size]);
        sample
            .iter_mut()
            .rev()
            .zip(words.iter().rev())
            .for_each(|(sum, &word)| *sum = sum.plus(word));
        for (polynomial, fractions) in sample
            .chunks_exact(size)
            .zip(accumulator.chunks_exact_mut(size))
        {
            rotate(polynomial, exponent, &mut rotated);
            fractions
                .iter_mut()
                .zip(&rotated)
                .for_each(|(fraction, word)| *fraction = word.to_fraction());
        }
        let last_digit = u64::power(gadget.base_log * gadget.levels as u32)
            .to_fraction()
            .abs();
        for (bit, coefficient) in accumulator.iter_mut().rev().take(64).enumerate() {
            *coefficient += last_digit * ((dither >> bit & 1) as f64 * 2.0 - 1.0);
        }
    }
}
