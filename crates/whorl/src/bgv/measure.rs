//! One checked and timed recryption: what `whorl bgv bench` reports.

use std::time::Instant;

use whorl_bgv::Context;
use whorl_math::random::Source;

use super::keys::system_rng;
use super::{Params, convert, keygen};
use crate::error::bail;
use crate::{Options, Result};

/// What one recryption took, and what it left.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The recryption alone.
    pub seconds: f64,
    /// The calling thread's processor time for it, where the system tells.
    pub cpu_seconds: Option<f64>,
    /// Making the keys and the recryption's constants.
    pub setup_seconds: f64,
    /// The slots that decrypted wrongly after it.
    pub wrong_slots: usize,
    /// The bits by which the noise could grow after it.
    pub capacity_bits: f64,
    /// How many squarings in a row then decrypted rightly.
    pub squarings_after: usize,
    /// How many of those left the ciphertext able to be recrypted again.
    pub squarings_between: usize,
}

fn thread_cpu_seconds() -> Option<f64> {
    let nanoseconds: f64 = std::fs::read_to_string("/proc/thread-self/schedstat")
        .ok()?
        .split(' ')
        .next()?
        .parse()
        .ok()?;
    Some(nanoseconds / 1e9)
}

/// Makes keys, recrypts random slots once, and then squares them until the noise is exhausted.
/// The slots hold integers if `thin`, and otherwise whole elements of their Galois ring.
pub fn measure_recryption(params: &Params, thin: bool, options: &Options) -> Result<Measurement> {
    let Some(reserve) = params.0.recryption_reserve() else {
        bail!(
            Params,
            "the parameters {:?} have no recryption to measure",
            params.name()
        );
    };
    let (start, mut rng) = (Instant::now(), system_rng()?);
    let (secret, server) = keygen(params, options)?;
    let (context, evaluator, recryptor) = (
        &server.space.context,
        server.evaluator(options),
        server.recryptor(thin, options)?,
    );
    let setup_seconds = start.elapsed().as_secs_f64();
    let mut coordinate = |index| {
        if thin && index > 0 {
            0
        } else {
            rng.below(params.modulus()) as u32
        }
    };
    let mut slots: Vec<Vec<u32>> = (0..params.slots())
        .map(|_| (0..params.slot_degree()).map(&mut coordinate).collect())
        .collect();
    let input = secret.key.encrypt(context, &slots, &mut rng);

    let progress = |done, total| {
        options
            .report("recryption steps", done as u64, total as u64)
            .is_ok()
    };
    let (cpu_start, start) = (thread_cpu_seconds(), Instant::now());
    let mut x = recryptor
        .recrypt(evaluator, &input, &progress)
        .map_err(convert)?;
    let (seconds, cpu_seconds) = (
        start.elapsed().as_secs_f64(),
        thread_cpu_seconds()
            .zip(cpu_start)
            .map(|(end, start)| end - start),
    );

    let wrong = |x: &_, slots: &[Vec<u32>]| -> Result<usize> {
        Ok(secret
            .key
            .decrypt(context, x)
            .map_err(convert)?
            .iter()
            .zip(slots)
            .filter(|(found, slot)| found != slot)
            .count())
    };
    let (wrong_slots, capacity_bits) = (wrong(&x, &slots)?, context.capacity(&x));
    let (mut squarings_after, mut squarings_between) = (0, 0);
    loop {
        options.report("squarings", squarings_after as u64, 0)?;
        x = evaluator.multiply(&x, &x);
        slots = slots
            .iter()
            .map(|slot| context.slot_product(slot, slot))
            .collect();
        if context.capacity(&x) < Context::LEAST_CAPACITY || wrong(&x, &slots)? > 0 {
            break;
        }
        squarings_after += 1;
        squarings_between += usize::from(context.capacity(&x) >= reserve);
    }
    Ok(Measurement {
        seconds,
        cpu_seconds,
        setup_seconds,
        wrong_slots,
        capacity_bits,
        squarings_after,
        squarings_between,
    })
}
