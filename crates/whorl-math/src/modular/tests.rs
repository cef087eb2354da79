use super::*;
use crate::random::{MaskRng, Source};
use crate::simd::{Backend, Buffer};

fn prime_below(bits: u32, step: u64) -> Modulus {
    Modulus::new(
        (1..(1 << bits) / step)
            .rev()
            .map(|k| k * step + 1)
            .find(|&n| is_prime(n))
            .unwrap(),
    )
}

/// Random residues, or the largest ones with random signs.
fn residues(q: Modulus, len: usize, extreme: bool, rng: &mut MaskRng) -> Buffer {
    let mut values = Buffer::zeroed(len.next_multiple_of(WIDTH));
    for value in &mut values[..len] {
        *value = q.float(if extreme {
            q.get() / 2 + rng.below(2)
        } else {
            rng.below(q.get())
        });
    }
    values
}

fn exact(q: Modulus, values: &[f64]) -> Vec<u64> {
    assert!(
        values
            .iter()
            .all(|x| x.fract() == 0.0 && x.abs() <= q.get() as f64 * 0.5001)
    );
    values.iter().map(|&x| q.reduce(x as i64)).collect()
}

#[test]
fn primes_and_factors_match_trial_division() {
    for n in 0..3000u64 {
        assert_eq!(
            is_prime(n),
            n > 1 && (2..n).all(|divisor| n % divisor != 0),
            "{n}"
        );
        assert_eq!(
            prime_powers(n)
                .iter()
                .map(|&(_, power)| power)
                .product::<u64>(),
            n.max(1)
        );
    }
    assert!(
        !is_prime(3_474_749_660_383),
        "a strong pseudoprime to the bases up to 13"
    );
}

#[test]
fn sums_of_products_are_exact() {
    let (mut rng, widest) = (MaskRng::new(&[1; 32], 0), prime_below(48, 2));
    for q in [
        widest,
        prime_below(31, 2),
        Modulus::new(512),
        Modulus::new(3),
        Modulus::new(2),
    ] {
        for count in [0, 1, 2, 16, 17, 50] {
            let mut pair =
                |i: usize| [widest, q].map(|q| residues(q, 40, i.is_multiple_of(2), &mut rng));
            let mut pairs: Vec<_> = (0..count).map(&mut pair).collect();
            // The first position adds up the largest products, all of one sign.
            pairs.iter_mut().for_each(|[a, b]| {
                (a[0], b[0]) = ((widest.get() / 2) as f64, (q.get() / 2) as f64)
            });
            let terms = pairs.iter().enumerate();
            let terms: Vec<_> = terms
                .map(|(i, [a, b])| {
                    if i % 3 == 0 {
                        Term::Scaled(a, b[0])
                    } else {
                        Term::Product(a, b)
                    }
                })
                .collect();
            let term = |term: &Term, at: usize| match *term {
                Term::Scaled(a, b) => a[at] as i128 * b as i128,
                Term::Product(a, b) => a[at] as i128 * b[at] as i128,
            };
            let sum = |at| {
                terms
                    .iter()
                    .map(|t| term(t, at))
                    .sum::<i128>()
                    .rem_euclid(q.get().into()) as u64
            };
            for backend in Backend::available() {
                let mut out = Buffer::zeroed(40);
                sum_terms(backend, q, &mut out, &terms);
                assert_eq!(exact(q, &out), (0..40).map(sum).collect::<Vec<_>>());
            }
        }
    }
}

/// Every radix, padded convolutions (47, 53, 59), prime powers whole and split, and narrow axes.
const RINGS: [&[u64]; 16] = [
    &[1],
    &[2],
    &[3, 4],
    &[23],
    &[53, 3],
    &[5, 47],
    &[59],
    &[7, 5, 117],
    &[512],
    &[3, 256],
    &[729],
    &[125, 2],
    &[289],
    &[11, 93],
    &[5, 257],
    &[3, 337],
];

#[test]
fn products_through_the_transform_are_schoolbook_products() {
    let mut rng = MaskRng::new(&[2; 32], 0);
    for factors in RINGS {
        let ring = Cyclotomic::new(factors);
        let (m, degree) = (ring.index() as usize, ring.degree());
        for (bits, extreme) in [(48, true), (48, false), (32, false)] {
            let q = prime_below(bits, ring.root_order());
            let [a, b] = [(); 2].map(|()| residues(q, degree, extreme, &mut rng));
            let mut cyclic = vec![0i128; m];
            for (&i, &x) in ring.exponents().iter().zip(a.iter()) {
                for (&j, &y) in ring.exponents().iter().zip(b.iter()) {
                    cyclic[(i + j) as usize % m] += x as i128 * y as i128;
                }
            }
            let expected: Vec<_> = ring
                .reduce(&mut cyclic)
                .iter()
                .map(|x| x.rem_euclid(q.get().into()) as u64)
                .collect();
            for backend in Backend::available() {
                let transform = Transform::new(&ring, q, backend);
                let (mut a, mut b, mut product) = (a.clone(), b.clone(), Buffer::zeroed(a.len()));
                transform.forward(&mut a);
                transform.forward(&mut b);
                sum_terms(backend, q, &mut product, &[Term::Product(&a, &b)]);
                transform.inverse(&mut product);
                assert_eq!(
                    exact(q, &product[..degree]),
                    expected,
                    "m = {m} on {}",
                    backend.name()
                );
            }
        }
    }
}

#[test]
fn values_are_taken_at_the_stated_points() {
    let mut rng = MaskRng::new(&[3; 32], 0);
    for factors in RINGS {
        let ring = Cyclotomic::new(factors);
        let (m, q) = (ring.index(), prime_below(48, ring.root_order()));
        let root = q.product(
            prime_powers(m)
                .iter()
                .map(|&(_, power)| q.root_of_unity(power)),
        );
        let powers: Vec<_> = q.powers(root).take(m as usize).collect();
        let mut data = residues(q, ring.degree(), false, &mut rng);
        let coefficients = exact(q, &data);
        Transform::new(&ring, q, Backend::detect()).forward(&mut data);
        for (&point, value) in ring.points().iter().zip(exact(q, &data)).step_by(7) {
            let power =
                |exponent: u32| powers[(u64::from(exponent) * u64::from(point) % m) as usize];
            let terms = ring
                .exponents()
                .iter()
                .zip(&coefficients)
                .map(|(&e, &c)| q.mul(c, power(e)));
            assert_eq!(value, terms.sum::<u64>() % q.get(), "m = {m}");
        }
    }
}
