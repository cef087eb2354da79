//! Times thin recryption with the exponents that each range of inner products calls for.
//!
//!     cargo run --release -p whorl-bgv --example ranges -- [PRESET]

use std::time::Instant;

use whorl_bgv::{
    Context, Evaluator, Literal, Params, Range, Recryption, Recryptor, SecretKey, Slots, presets,
};
use whorl_math::random::{SecretRng, Source};

const RANGES: [Range; 3] = [Range::HaleviShoup, Range::EvenSplit, Range::LoadCapacity];

fn with_range(literal: Literal, range: Range) -> Result<Params, whorl_bgv::Error> {
    Params::new(Literal {
        recryption: literal
            .recryption
            .map(|usual| Recryption { range, ..usual }),
        ..literal
    })
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for preset in presets::ALL
        .iter()
        .filter(|preset| preset.literal.recryption.is_some())
    {
        let digits = RANGES.map(|range| {
            with_range(preset.literal, range)
                .ok()?
                .exponents()
                .map(|found| found.digits())
        });
        println!(
            "{}: digits to remove for {RANGES:?}: {digits:?}",
            preset.name
        );
    }
    let name = std::env::args().nth(1).unwrap_or("bgv-21845".into());
    let (preset, mut rng) = (
        presets::get(&name).ok_or("no such preset")?,
        SecretRng::from_system()?,
    );
    for range in RANGES {
        let context = Context::new(with_range(preset.literal, range)?);
        let (params, secret) = (context.params(), SecretKey::generate(&context, &mut rng));
        let server = secret.server_key(&context, &mut rng, 1, &|_, _| true)?;
        let recryptor =
            Recryptor::new(&context, Slots::Integers, 1).ok_or("the preset has no recryption")?;
        let values: Vec<_> = (0..params.slots())
            .map(|_| vec![rng.below(params.plaintext_modulus()) as u32])
            .collect();
        let (mut x, mut best) = (secret.encrypt(&context, &values, &mut rng), f64::INFINITY);
        for _ in 0..3 {
            let start = Instant::now();
            x = recryptor.recrypt(Evaluator::new(&context, &server, 1), &x, &|_, _| true)?;
            best = best.min(start.elapsed().as_secs_f64());
        }
        let wrong = secret
            .decrypt(&context, &x)?
            .iter()
            .zip(&values)
            .filter(|(found, value)| found[0] != value[0])
            .count();
        println!(
            "{name}, {range:?}: {best:.3} s, {:.0} bits left, {wrong} wrong slots",
            context.capacity(&x)
        );
    }
    Ok(())
}
