//! A prepared server key as the scheduler's backend.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use whorl_program::program::{Builder, Table};
use whorl_program::schedule::Backend;
use whorl_program::sum::{Torus, Wire};
use whorl_tfhe::{Lwe, SeededLwes, ServerKey, Workspace};

use crate::ciphertext::{Bits, is_public};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::params::Params;
use crate::program::{Speed, execute, unit};

#[derive(Clone, Copy)]
pub(crate) struct Engine<'a> {
    pub key: &'a ServerKey,
    pub params: &'a Params,
}

impl Engine<'_> {
    /// The caller has checked that the bits are this key's.
    pub fn wires(&self, bits: &Bits) -> Vec<Lwe> {
        super::input_wires(self.key, self.params, bits, 1)
    }

    /// Bootstraps each input that repeats an earlier one or its complement.
    ///
    /// The noise account takes inputs to be independent, but the noise of copies adds up before it is squared.
    pub fn separate_copies(&self, wires: &mut [Lwe], options: &Options) -> Result<()> {
        let copies = find_copies(wires);
        if copies.is_empty() {
            return Ok(());
        }
        let (bits, mut builder) = (
            self.params.table_bits(),
            Builder::new(self.params.budget(), copies.len()),
        );
        let fresh: Result<_, _> = (0..copies.len() as u32)
            .map(|wire| builder.refresh(&Wire(wire).into(), bits, bits))
            .collect();
        let refresh = fresh
            .and_then(|fresh| builder.finish(fresh))
            .map_err(|error| Error::new(ErrorKind::Params, error))?;
        let fresh = execute(
            &refresh,
            self,
            copies.iter().map(|&index| wires[index].clone()).collect(),
            options,
        )?;
        copies
            .into_iter()
            .zip(fresh)
            .for_each(|(index, wire)| wires[index] = wire);
        Ok(())
    }

    /// The median times of a lone bootstrap and of a full batch, taken in turns.
    pub fn measure_speed(&self, options: &Options) -> Result<Speed> {
        let (batch_size, mut workspace) = (self.key.batch_size(), self.key.workspace());
        let table = Table::new(self.params.table_bits(), |_| unit(self.params));
        // Uniform masks cost what real ones do.
        let wires = self.wires(&Bits::Seeded(SeededLwes {
            seed: [0; 32],
            bodies: vec![0; batch_size],
        }));
        let lookups: Vec<_> = wires.iter().map(|wire| (wire, table.entries())).collect();
        let mut time = |lookups: &[_]| {
            let start = Instant::now();
            std::hint::black_box(self.key.bootstrap(&mut workspace, lookups, 0));
            start.elapsed().as_secs_f64() / lookups.len() as f64
        };
        time(&lookups);
        let (start, mut alone, mut batched) = (Instant::now(), Vec::new(), Vec::new());
        while batched.len() < 3 || (batched.len() < 100 && start.elapsed() < Duration::from_secs(2))
        {
            options.report("timing", batched.len() as u64, 0)?;
            alone.extend(lookups.chunks(1).take(3).map(&mut time));
            batched.push(time(&lookups));
        }
        let median = |mut times: Vec<f64>| {
            times.sort_by(f64::total_cmp);
            times[times.len() / 2]
        };
        Ok(Speed {
            latency: median(alone),
            batched: median(batched),
            batch_size,
        })
    }
}

/// The wires whose masks equal an earlier one's, up to sign. A chance match only costs a bootstrap.
pub(super) fn find_copies(wires: &[Lwe]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let fingerprint = |wire: &Lwe| {
        wire.mask
            .iter()
            .take(8)
            .map(|&word| word.min(word.wrapping_neg()))
            .collect::<Vec<_>>()
    };
    (0..wires.len())
        .filter(|&index| !is_public(&wires[index]) && !seen.insert(fingerprint(&wires[index])))
        .collect()
}

impl Backend for Engine<'_> {
    type Wire = Lwe;
    type Scratch = Workspace;

    fn scratch(&self) -> Workspace {
        self.key.workspace()
    }

    fn batch_size(&self) -> usize {
        self.key.batch_size()
    }

    fn max_helpers(&self) -> usize {
        1
    }

    fn sum(&self, terms: &[(&Lwe, i32)], constant: Torus) -> Lwe {
        let mut sum = Lwe::trivial(self.key.wire_dimension(), constant);
        terms
            .iter()
            .for_each(|&(wire, weight)| sum.add_scaled(wire, weight));
        sum
    }

    fn lookups(
        &self,
        scratch: &mut Workspace,
        points: Vec<Lwe>,
        tables: &[&Table],
        helpers: usize,
    ) -> Result<Vec<Lwe>, String> {
        let lookups: Vec<_> = points
            .iter()
            .zip(tables)
            .map(|(point, table)| (point, table.entries()))
            .collect();
        Ok(self.key.bootstrap(scratch, &lookups, helpers))
    }
}
