//! The prepared server key, and bootstrapping.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use whorl_math::ring::Ring;
use whorl_math::simd::Backend;
use whorl_math::torus::{Word, nearest_u32};
use whorl_params::{Literal, Order};

use crate::lwe::Lwe;
pub use crate::pace::Threading;
use crate::public::PackedLwes;
use crate::rotation::Plan;
pub use crate::rotator::Workspace;
use crate::rotator::{Job, Rotator};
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

/// The rotation key in Fourier form, and the key switch. It is immutable, so threads share it.
pub struct ServerKey {
    set: Literal,
    rotator: Rotator,
    switch: SwitchKey,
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
        let gadget = set.rotation_gadget;
        let ring = Ring::new(
            set.glwe_rank,
            set.polynomial_size,
            gadget.base_log,
            gadget.levels,
            backend,
        );
        Self {
            set: set.clone(),
            rotator: Rotator::new(Plan::new(set, parties), ring, gadget, threads, fill_ggsw),
            switch,
        }
    }

    pub fn literal(&self) -> &Literal {
        &self.set
    }

    pub fn plan(&self) -> &Plan {
        &self.rotator.plan
    }

    pub fn backend(&self) -> Backend {
        self.rotator.ring.backend()
    }

    /// The length of a wire's mask.
    pub fn wire_dimension(&self) -> usize {
        match self.set.order {
            Order::SwitchThenRotate => self.set.glwe_dimension(),
            Order::RotateThenSwitch => self.rotator.plan.dimension(),
        }
    }

    /// The batch at which a bootstrap costs least.
    pub fn batch_size(&self) -> usize {
        let bytes =
            (1 + self.set.rotation_gadget.levels) * self.rotator.ring.glwe_len() * size_of::<f64>();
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
        let (threading, start) = (workspace.lookup_pace.choose(), Instant::now());
        let results = self.bootstrap_with(workspace, &lookups, threading);
        workspace.lookup_pace.record(threading, start.elapsed());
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
        let (size, glwe_len) = (self.rotator.ring.size(), self.rotator.ring.glwe_len());
        let mut jobs = Vec::with_capacity(lookups.len());
        for &(sample, table) in lookups {
            let mut centred = sample.clone();
            centred.body = sample.body.plus(table.half_slot());
            jobs.push(Job {
                switched: self.rotator.plan.switch_modulus(&centred, size),
                table: match table {
                    Table::Clear(entries) => Cow::Owned(Table::polynomial(entries, size)),
                    Table::Encrypted { glwe, .. } => Cow::Borrowed(glwe),
                },
            });
        }
        self.rotator.rotate(workspace, &jobs, threading);

        let extract = |accumulator: &[f64]| {
            let (masks, body) = accumulator.split_at(glwe_len - size);
            let masks: Vec<u32> = masks.iter().map(|&mask| nearest_u32(mask)).collect();
            Lwe::extract(&masks, size, 0, nearest_u32(body[0]))
        };
        let accumulators = workspace.accumulators.chunks_exact(glwe_len);
        accumulators.take(lookups.len()).map(extract).collect()
    }
}
