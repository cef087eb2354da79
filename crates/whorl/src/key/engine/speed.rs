//! Timing a key's bootstraps.

use std::time::{Duration, Instant};

use whorl_program::program::Table;
use whorl_tfhe::{Lwe, SeededLwes};

use super::Engine;
use crate::error::Result;
use crate::options::Options;
use crate::program::{Speed, unit};

/// A median needs this many turns, however slow the set.
const MIN_TURNS: usize = 3;
const MAX_TURNS: usize = 100;
const DURATION: Duration = Duration::from_secs(2);

impl Engine<'_> {
    /// The median times of a lone bootstrap and of a full batch, taken in turns.
    pub fn measure_speed(&self, options: &Options) -> Result<Speed> {
        let batch_size = self.key.batch_size();
        let table = Table::new(self.params.table_bits(), |_| unit(self.params));
        // Uniform masks cost what real ones do.
        let samples = SeededLwes {
            seed: [0; 32],
            bodies: vec![0; batch_size],
        };
        let sample = |index| samples.get(self.key.wire_dimension(), index);
        let wires: Vec<Lwe> = (0..batch_size).map(sample).collect();
        let lookups: Vec<_> = wires.iter().map(|wire| (wire, table.entries())).collect();

        let mut workspace = self.key.workspace();
        let mut seconds_each = |lookups: &[_]| {
            let start = Instant::now();
            std::hint::black_box(self.key.bootstrap(&mut workspace, lookups, 0));
            start.elapsed().as_secs_f64() / lookups.len() as f64
        };
        // The first batch sizes the buffers.
        seconds_each(&lookups);
        let start = Instant::now();
        let (mut alone, mut batched) = (Vec::new(), Vec::new());
        while batched.len() < MIN_TURNS || (batched.len() < MAX_TURNS && start.elapsed() < DURATION)
        {
            options.report("timing", batched.len() as u64, 0)?;
            alone.extend(lookups.chunks(1).take(3).map(&mut seconds_each));
            batched.push(seconds_each(&lookups));
        }
        Ok(Speed {
            latency: median(alone),
            batched: median(batched),
            batch_size,
        })
    }
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
