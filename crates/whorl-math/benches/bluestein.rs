//! Times the transform of cyclotomic rings against the least that Bluestein's method could take: two power-of-two
//! transforms of at least 2m − 1 points.

use std::time::Instant;

use whorl_math::modular::{Cyclotomic, MODULUS_BITS, Modulus, Transform, WIDTH, is_prime};
use whorl_math::random::{MaskRng, Source};
use whorl_math::simd::{Backend, Buffer};

const TURNS: usize = 30;

/// The shortest time of one transform in the ring whose index m has these factors.
fn microseconds(factors: &[u64]) -> f64 {
    let ring = Cyclotomic::new(factors);
    let step = ring.root_order();
    let mut candidates = (1..(1 << MODULUS_BITS) / step).rev().map(|k| k * step + 1);
    let prime = candidates.find(|&n| is_prime(n));
    let modulus = Modulus::new(prime.expect("a prime with these roots of unity"));
    let transform = Transform::new(&ring, modulus, Backend::detect());

    let mut rng = MaskRng::new(&[4; 32], 0);
    let mut residues = Buffer::zeroed(ring.degree().next_multiple_of(WIDTH));
    for residue in &mut residues[..ring.degree()] {
        *residue = modulus.float(rng.below(modulus.get()));
    }
    let mut shortest = f64::INFINITY;
    for _ in 0..TURNS {
        let start = Instant::now();
        transform.forward(&mut residues);
        shortest = shortest.min(start.elapsed().as_secs_f64());
    }
    shortest * 1e6
}

fn main() {
    for factors in [
        &[5, 17, 257][..],
        &[31, 601],
        &[127, 337],
        &[11, 101, 41],
        &[19, 37, 73],
        &[32768],
    ] {
        let m: u64 = factors.iter().product();
        let points = (2 * m - 1).next_power_of_two();
        let ours = microseconds(factors);
        let theirs = 2.0 * microseconds(&[2 * points]);
        println!("m = {m}: {ours:.0} µs; Bluestein's two transforms alone: {theirs:.0} µs");
    }
}
