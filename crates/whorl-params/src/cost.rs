//! The expected time of a bootstrap on one thread, from counts of the kernel's operations.
//!
//! The constants are least-squares fits to the output of `whorl-tfhe`'s `cost_model` example, on an AMD EPYC (Zen 4).

use crate::Literal;

/// Nanoseconds for one coefficient in one pass of an FFT, rounding and accumulation included.
const FFT_NS: f64 = 0.097;
/// Nanoseconds for one complex multiply-add in a batch, with its share of reading the key.
const MULTIPLY_NS: f64 = 0.26;
/// Nanoseconds for one byte of the rotation key, which a lone bootstrap must wait for.
const MEMORY_NS: f64 = 0.077;
/// The share of the FFTs' time that does not overlap that wait.
const EXPOSED_FFT: f64 = 0.25;
/// Nanoseconds for one byte of the key switch's key: alone, and in a batch.
const SWITCH_NS: (f64, f64) = (0.03, 0.014);

/// Milliseconds for one bootstrap, key switch included, on the machine that the model was calibrated on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cost {
    /// Alone, when it must wait for the whole key to come from memory.
    pub latency_ms: f64,
    /// In a batch, which reads the key once.
    pub batched_ms: f64,
}

impl Cost {
    pub fn of(set: &Literal) -> Self {
        let (columns, levels) = (set.glwe_rank + 1, set.rotation_gadget.levels);
        let size = set.polynomial_size as f64;
        let transforms =
            (set.rotation_steps() * columns * (levels + 1)) as f64 * size * size.log2() * FFT_NS;
        let multiplies =
            (set.rotation_keys() * columns * (columns * levels + 1)) as f64 * size / 2.0;
        let batched = transforms + multiplies * MULTIPLY_NS;
        let alone = batched
            .max(transforms * EXPOSED_FFT + set.prepared_rotation_bytes() as f64 * MEMORY_NS);
        let switch_bytes = set.prepared_switch_bytes() as f64;
        Self {
            latency_ms: (alone + switch_bytes * SWITCH_NS.0) / 1e6,
            batched_ms: (batched + switch_bytes * SWITCH_NS.1) / 1e6,
        }
    }

    /// What the search minimises: the mean time in a circuit that batches three bootstraps in four.
    pub fn typical_ms(&self) -> f64 {
        (3.0 * self.batched_ms + self.latency_ms) / 4.0
    }
}
