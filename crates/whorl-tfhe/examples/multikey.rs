//! The experiments of Klemsa's chapter 4, each on one or more presets. `PRESET:K` takes only K of its parties.
//!
//! ```text
//! multikey gates PRESET...      the time of a gate on one thread
//! multikey fft PRESET...        FFT against exact products in key generation (§4.5.2)
//! multikey multiples PRESET...  precomputed multiples in the key switch (appendix A)
//! ```

use std::error::Error;
use std::time::Instant;

use whorl_math::parallel;
use whorl_math::torus::Word;
use whorl_params::{Literal, Noise, Order, presets};
use whorl_tfhe::multikey::{Multiples, MultiplesKey, Products, Rehearsal};
use whorl_tfhe::{Backend, Lwe, SecretKey, SecretRng, SeededLwes};

const EIGHTH: u32 = 1 << 29;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let experiment = match arguments.first().map(String::as_str) {
        Some("gates") => gates,
        Some("fft") => fft,
        Some("multiples") => multiples,
        _ => return Err("usage: multikey gates|fft|multiples PRESET[:PARTIES]...".into()),
    };
    for argument in &arguments[1..] {
        let (name, parties) = argument.split_once(':').unwrap_or((argument, ""));
        let preset = presets::get(name)
            .filter(|set| set.parties > 1)
            .ok_or("not a multi-key preset")?;
        let parties = if parties.is_empty() {
            preset.parties
        } else {
            parties.parse()?
        };
        if !(2..=preset.parties).contains(&parties) {
            return Err(format!("{name} takes 2 to {} parties", preset.parties).into());
        }
        println!("{name}, {parties} parties");
        experiment(
            &Literal {
                parties,
                ..preset.literal().clone()
            },
            &mut SecretRng::from_system()?,
        );
    }
    Ok(())
}

fn threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

fn rehearse(set: &Literal, products: Products, rng: &mut SecretRng) -> Rehearsal {
    let (start, threads) = (Instant::now(), threads());
    let keys =
        Rehearsal::with_products(products, Backend::detect(), set, set.parties, rng, threads);
    let megabytes = set.sizes().prepared_key / 1_000_000;
    println!(
        "  {products:?} key generation: {:.1?} on {threads} threads, {megabytes} MB",
        start.elapsed()
    );
    keys
}

fn wire_key<'a>(set: &Literal, keys: &'a Rehearsal) -> &'a [i8] {
    if set.order == Order::SwitchThenRotate {
        &keys.ring_key
    } else {
        &keys.lwe_key
    }
}

fn encrypt(key: &[i8], messages: &[u32], rng: &mut SecretRng) -> Vec<Lwe> {
    let samples = SeededLwes::encrypt(key, -20.0, messages, rng);
    (0..messages.len())
        .map(|index| samples.get(key.len(), index))
        .collect()
}

/// The errors of samples that should hold 1/8.
fn errors(samples: &[Lwe], key: &[i8]) -> Vec<f64> {
    samples
        .iter()
        .map(|sample| sample.phase(key).minus(EIGHTH).to_fraction())
        .collect()
}

fn sigma(errors: &[f64]) -> f64 {
    (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt()
}

/// The signs of eight sums of two bits, as in a gate, all checked. Each time is the median of three.
fn gates(set: &Literal, rng: &mut SecretRng) {
    let keys = rehearse(set, Products::Exact, rng);
    let (key, mut workspace) = (wire_key(set, &keys), keys.server.workspace());
    let sums = encrypt(key, &[0, 1 << 30, 1 << 30, 1 << 31].repeat(2), rng);
    let lookups: Vec<_> = sums.iter().map(|sum| (sum, &[EIGHTH; 2][..])).collect();
    for batch in [1, lookups.len()] {
        let mut milliseconds = [(); 3].map(|()| {
            let start = Instant::now();
            let results = keys.server.bootstrap(&mut workspace, &lookups[..batch], 0);
            let elapsed = start.elapsed().as_secs_f64();
            for (index, result) in results.iter().enumerate() {
                assert_eq!(result.phase(key) >> 31 == 1, index % 4 == 3, "a wrong gate");
            }
            1e3 * elapsed / batch as f64
        });
        milliseconds.sort_by(f64::total_cmp);
        let [_, median, _] = milliseconds;
        println!(
            "  batch of {batch}: {median:.1} ms a gate, {:.2} ms a party",
            median / set.parties as f64
        );
    }
}

fn fft(set: &Literal, rng: &mut SecretRng) {
    println!(
        "  predicted σ of a fresh result: {:.2e}",
        Noise::of(set).wire.sqrt()
    );
    for products in [Products::Exact, Products::Fft] {
        let keys = rehearse(set, products, rng);
        let key = wire_key(set, &keys);
        let mut wires = encrypt(key, &[0; 96], rng);
        parallel::for_each(wires.chunks_mut(8), threads(), |(), batch| {
            let lookups: Vec<_> = batch.iter().map(|wire| (wire, &[EIGHTH][..])).collect();
            let results = keys
                .server
                .bootstrap(&mut keys.server.workspace(), &lookups, 0);
            batch.clone_from_slice(&results);
        });
        let errors = errors(&wires, key);
        let wrong = errors.iter().filter(|error| error.abs() > 0.125).count();
        println!(
            "  σ {:.2e}; {wrong} of {} results are out by more than 1/8",
            sigma(&errors),
            errors.len()
        );
    }
}

fn multiples(set: &Literal, rng: &mut SecretRng) {
    let secrets: Vec<_> = (0..set.parties)
        .map(|_| SecretKey::generate(set, rng))
        .collect();
    let lwe_key: Vec<i8> = secrets
        .iter()
        .flat_map(SecretKey::lwe_key)
        .copied()
        .collect();
    let joint = |index| secrets.iter().map(|secret| secret.ring_key()[index]).sum();
    let inputs = encrypt(
        &(0..set.glwe_dimension()).map(joint).collect::<Vec<i8>>(),
        &[EIGHTH; 1000],
        rng,
    );
    for multiples in [Multiples::None, Multiples::PowersOfTwo, Multiples::All] {
        let share = |secret: &SecretKey| {
            MultiplesKey::share(set, multiples, secret.ring_key(), secret.lwe_key(), rng)
        };
        let key = secrets
            .iter()
            .map(share)
            .reduce(MultiplesKey::join)
            .expect("there are parties");
        let start = Instant::now();
        let switched: Vec<_> = inputs.iter().map(|input| key.switch(input)).collect();
        let time = start.elapsed() / inputs.len() as u32;
        let (measured, predicted) = (
            sigma(&errors(&switched, &lwe_key)),
            multiples.variance(set).sqrt(),
        );
        let megabytes = key.bytes() as f64 / 1e6;
        println!(
            "  {multiples:?}: σ {measured:.2e} ({predicted:.2e} predicted), {megabytes:.1} MB, {time:.2?} a switch"
        );
    }
}
