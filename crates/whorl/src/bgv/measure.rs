//! One checked and timed recryption: what `whorl bgv bench` reports.

use std::time::Instant;

use whorl_bgv::{Computation, Context, Slots};
use whorl_math::random::{SecretRng, Source};

use super::{Params, SecretKey, keygen};
use crate::error::bail;
use crate::identity::system_rng;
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
    let kind = if thin {
        Slots::Integers
    } else {
        Slots::Elements
    };
    let mut rng = system_rng()?;
    let start = Instant::now();
    let (secret, server) = keygen(params, options)?;
    server.compute(options, |work| {
        work.recryptor(kind)?;
        let setup_seconds = start.elapsed().as_secs_f64();
        measure(&secret, work, kind, reserve, setup_seconds, &mut rng)
    })
}

fn measure(
    secret: &SecretKey,
    work: &Computation,
    kind: Slots,
    reserve: f64,
    setup_seconds: f64,
    rng: &mut SecretRng,
) -> Result<Measurement, whorl_bgv::Error> {
    let context = work.context;
    let mut slots = random_slots(secret.params(), kind, rng);
    let input = secret.key.encrypt(context, &slots, rng);

    let progress = |done, total| (work.progress)("recryption steps", done, total);
    let cpu_start = thread_cpu_seconds();
    let start = Instant::now();
    let mut x = work
        .recryptor(kind)?
        .recrypt(work.evaluator(), &input, &progress)?;
    let seconds = start.elapsed().as_secs_f64();
    let cpu_seconds = thread_cpu_seconds()
        .zip(cpu_start)
        .map(|(end, start)| end - start);

    let count_wrong = |x: &_, slots: &[Vec<u32>]| -> Result<usize, whorl_bgv::Error> {
        let found = secret.key.decrypt(context, x)?;
        Ok(found
            .iter()
            .zip(slots)
            .filter(|(found, slot)| found != slot)
            .count())
    };
    let mut found = Measurement {
        seconds,
        cpu_seconds,
        setup_seconds,
        wrong_slots: count_wrong(&x, &slots)?,
        capacity_bits: context.capacity(&x),
        squarings_after: 0,
        squarings_between: 0,
    };
    while (work.progress)("squarings", found.squarings_after, 0) {
        x = work.evaluator().multiply(&x, &x);
        for slot in &mut slots {
            *slot = context.slot_product(slot, slot);
        }
        if context.capacity(&x) < Context::LEAST_CAPACITY || count_wrong(&x, &slots)? > 0 {
            return Ok(found);
        }
        found.squarings_after += 1;
        if context.capacity(&x) >= reserve {
            found.squarings_between += 1;
        }
    }
    Err(whorl_bgv::Error::Cancelled)
}

fn random_slots(params: &Params, kind: Slots, rng: &mut SecretRng) -> Vec<Vec<u32>> {
    let filled = match kind {
        Slots::Integers => 1,
        Slots::Elements => params.slot_degree(),
    };
    let mut slots = vec![vec![0; params.slot_degree()]; params.slots()];
    for coordinate in slots.iter_mut().flat_map(|slot| &mut slot[..filled]) {
        *coordinate = rng.below(params.modulus()) as u32;
    }
    slots
}
