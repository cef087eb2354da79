//! Times bootstraps on one thread beside the cost model's prediction, to calibrate `whorl_params::cost`.
//!
//! `cargo run --release -p whorl-tfhe --example cost_model -- PRESET_OR_FILE...`

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use whorl_params::cost::Cost;
use whorl_params::{Params, presets};
use whorl_tfhe::{SeededLwes, ServerKey, StoredServerKey};

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "set               alone ms  predicted  batched ms  predicted  switch alone  switch batched"
    );
    for name in std::env::args().skip(1) {
        let set = match presets::get(&name) {
            Some(set) => set,
            None => Params::from_json(&std::fs::read_to_string(&name)?)?,
        };
        // The time does not depend on what a key encrypts, so its bodies are left at zero.
        let (rotation, switch) = StoredServerKey::lengths(&set);
        let stored = StoredServerKey {
            seed: [1; 32],
            rotation_bodies: vec![0; rotation],
            switch_bodies: vec![0; switch],
        };
        let server = ServerKey::prepare(&set, &stored, 2);
        let (mut workspace, batch) = (server.workspace(), server.batch_size());
        let fresh = SeededLwes {
            seed: [2; 32],
            bodies: vec![0; batch],
        };
        let wires = fresh.expand(&set);
        let lookups: Vec<_> = wires.iter().map(|wire| (wire, &[1 << 29][..])).collect();
        let extracted: Vec<_> = (0..batch)
            .map(|index| fresh.get(set.glwe_dimension(), index))
            .collect();

        let [alone, batched] = [1, batch].map(|count| {
            least_ms(|| server.bootstrap(&mut workspace, &lookups[..count], 0)) / count as f64
        });
        let [switch_alone, switch_batched] = [1, batch]
            .map(|count| least_ms(|| server.switch_key(extracted[..count].iter())) / count as f64);
        let Cost {
            latency_ms,
            batched_ms,
        } = Cost::of(&set);
        println!(
            "{:16}{alone:10.3}{latency_ms:11.3}{batched:12.3}{batched_ms:11.3}{switch_alone:14.3}{switch_batched:16.3}",
            set.name
        );
    }
    Ok(())
}

/// The best of at least three runs, which other load on the machine disturbs least.
fn least_ms<T>(mut work: impl FnMut() -> T) -> f64 {
    let (start, mut least, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 3 || start.elapsed() < Duration::from_millis(150) {
        let before = Instant::now();
        black_box(work());
        (least, runs) = (least.min(before.elapsed()), runs + 1);
    }
    least.as_secs_f64() * 1e3
}
