use whorl_math::modular::Modulus;
use whorl_math::random::{SecretRng, Source};
use whorl_math::simd::Backend;

use crate::algebra::galois::Element;
use crate::*;

fn literal(m: u64, p: u64, r: u32, modulus_bits: u32, uv: Option<(u64, i64)>) -> Literal {
    let recryption = uv.map(|(u, v)| Recryption {
        weight: 12,
        u,
        v,
        range: Range::LoadCapacity,
    });
    Literal {
        m,
        p,
        r,
        modulus_bits,
        switching_primes: 2,
        recryption,
    }
}

struct Bench {
    context: Context,
    secret: SecretKey,
    server: ServerKey,
    rng: std::cell::RefCell<SecretRng>,
}

impl Bench {
    fn new(literal: Literal, seed: u64) -> Self {
        Self::on(Context::new(Params::new(literal).unwrap()), seed)
    }

    fn on(context: Context, seed: u64) -> Self {
        let mut rng = SecretRng::insecure_for_tests(seed);
        let secret = SecretKey::generate(&context, &mut rng);
        let server = secret
            .server_key(&context, &mut rng, 1, &|_, _| true)
            .unwrap();
        Self {
            context,
            secret,
            server,
            rng: rng.into(),
        }
    }

    fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(&self.context, &self.server, 1)
    }

    fn random(&self, slots: Slots) -> (Vec<Element>, Ciphertext) {
        let (params, rng) = (self.context.params(), &mut *self.rng.borrow_mut());
        let mut coordinate = |i| {
            if i > 0 && slots == Slots::Integers {
                0
            } else {
                rng.below(params.plaintext_modulus()) as u32
            }
        };
        let values: Vec<Element> = (0..params.slots())
            .map(|_| (0..params.slot_degree()).map(&mut coordinate).collect())
            .collect();
        let ciphertext = self.secret.encrypt(&self.context, &values, rng);
        (values, ciphertext)
    }

    fn true_noise(&self, x: &Ciphertext) -> f64 {
        self.secret.true_noise(&self.context, x)
    }

    #[track_caller]
    fn check(&self, x: &Ciphertext, expected: &[Element]) {
        let literal = self.context.params().literal();
        assert!(
            self.secret.decrypt(&self.context, x).unwrap() == expected,
            "wrong slots with {literal:?}"
        );
        let noise = self.true_noise(x);
        assert!(
            noise <= x.noise,
            "noise {noise} above its bound {} with {literal:?}",
            x.noise
        );
    }

    /// A schoolbook product in Z[Y]/(p^r, f), slot by slot.
    fn times(&self, a: &[Element], b: &[Element]) -> Vec<Element> {
        let (t, f) = (
            Modulus::new(self.context.params().plaintext_modulus()),
            self.context.slot_polynomial(),
        );
        let product = |(a, b): (&Element, &Element)| {
            a.iter().rev().fold(vec![0; b.len()], |sum: Element, &c| {
                let (top, shifted) = (sum[sum.len() - 1].into(), [0].into_iter().chain(sum));
                let next = |((s, &b), &f): ((u32, &u32), &u32)| {
                    t.sub(
                        u64::from(s) + t.mul(c.into(), b.into()),
                        t.mul(top, f.into()),
                    ) as u32
                };
                shifted.zip(b).zip(&f).map(next).collect()
            })
        };
        a.iter().zip(b).map(product).collect()
    }

    fn plus(&self, a: &[Element], weight: i64, b: &[Element]) -> Vec<Element> {
        let t = Modulus::new(self.context.params().plaintext_modulus());
        let sum = |(&a, &b): (&u32, &u32)| t.reduce(i64::from(a) + weight * i64::from(b)) as u32;
        a.iter()
            .zip(b)
            .map(|(a, b)| a.iter().zip(b).map(sum).collect())
            .collect()
    }
}

/// Powers of two, a prime, prime powers, bad dimensions, one slot, and a 32-bit plaintext modulus.
const RINGS: [(u64, u64, u32); 10] = [
    (64, 193, 1),
    (64, 7, 2),
    (127, 2, 1),
    (117, 2, 3),
    (85, 2, 1),
    (105, 211, 1),
    (360, 7, 1),
    (25, 2, 4),
    (128, 4_293_918_721, 1),
    (182, 3, 2),
];

#[test]
fn every_operation_accepts_the_result_of_every_other_within_its_noise_bound() {
    for (seed, (m, p, r)) in (0..).zip(RINGS.iter().cycle().take(30).copied()) {
        let bench = Bench::new(literal(m, p, r, 480, None), seed);
        let (evaluator, mut pool) = (bench.evaluator(), vec![bench.random(Slots::Elements)]);
        let (values, mut rng) = (
            bench.random(Slots::Elements).0,
            SecretRng::insecure_for_tests(seed + 100),
        );
        let encrypted = bench.secret.public_key(&bench.context, &mut rng).encrypt(
            &bench.context,
            &values,
            &mut rng,
        );
        pool.push((values, encrypted));
        for step in 0..40 {
            let [(a, x), (b, y)] = [(); 2].map(|()| &pool[rng.below(pool.len() as u64) as usize]);
            let weight = rng.below(7) as i64 - 3;
            let (expected, found) = match step % 6 {
                0 | 1 => (bench.times(a, b), evaluator.multiply(x, y)),
                2 => (
                    bench.plus(a, weight, b),
                    evaluator.weighted_sum(&[(1, x), (weight, y)], 0),
                ),
                3 => (bench.times(a, b), evaluator.multiply_plain(x, b)),
                4 => (bench.plus(a, weight, b), evaluator.add_plain(x, weight, b)),
                _ => {
                    let mut rotated = a.clone();
                    rotated.rotate_right(weight.rem_euclid(a.len() as i64) as usize);
                    (rotated, evaluator.rotate(x, weight, a.len()))
                }
            };
            if bench.context.capacity(&found) >= Context::LEAST_CAPACITY {
                bench.check(&found, &expected);
                pool.push((expected, found));
            }
        }
        assert!(pool.len() > 20);
    }
}

#[test]
fn rotations_sums_and_frobenius_maps_move_the_right_slots() {
    let mut bad_dimensions = 0;
    for (m, p, r) in RINGS.into_iter().chain([(1271, 2, 1)]) {
        let bench = Bench::new(literal(m, p, r, 400, None), 1);
        let (evaluator, params, (values, x)) = (
            bench.evaluator(),
            bench.context.params(),
            bench.random(Slots::Elements),
        );
        let mut stride = params.slots();
        for (index, dimension) in params.dimensions().iter().enumerate() {
            let block = stride;
            stride /= dimension.len;
            for steps in [1, -1, 3] {
                let (mut expected, rotated) =
                    (values.clone(), evaluator.rotate_along(&x, index, steps));
                expected.chunks_mut(block).for_each(|line| {
                    line.rotate_right(steps.rem_euclid(dimension.len as i64) as usize * stride)
                });
                bench.check(&rotated, &expected);
            }
            bad_dimensions += usize::from(!dimension.good);
        }
        for slots in [Slots::Elements, Slots::Integers] {
            let (values, x) = bench.random(slots);
            let total = values
                .chunks(1)
                .map(<[_]>::to_vec)
                .reduce(|sum, slot| bench.plus(&sum, 1, &slot))
                .unwrap();
            bench.check(
                &evaluator.sum_slots(&x, slots == Slots::Integers),
                &vec![total[0].clone(); params.slots()],
            );
        }
        if r == 1 && p < 10 {
            let power = (1..p).fold(values.clone(), |power, _| bench.times(&power, &values));
            bench.check(&evaluator.frobenius(&x, 1), &power);
        }
        bench.check(
            &evaluator.frobenius(&evaluator.frobenius(&x, 3), -3),
            &values,
        );
    }
    assert!(bad_dimensions >= 2, "{bad_dimensions}");
}

#[test]
fn the_bound_is_not_far_above_the_noise_and_exhaustion_is_refused() {
    let bench = Bench::new(literal(1023, 2, 1, 400, None), 2);
    let (_, mut x) = bench.random(Slots::Elements);
    x = bench.evaluator().multiply(&x, &x);
    let low = bench.evaluator().switcher().lower(&x, 20.0);
    assert!((0.5..5.0).contains(&(low.noise - bench.true_noise(&low))));
    while bench.context.capacity(&x) > 0.0 {
        x = bench.evaluator().multiply(&x, &x);
    }
    assert!(matches!(
        bench.secret.decrypt(&bench.context, &x),
        Err(Error::Noise { .. })
    ));
}

#[test]
fn thin_and_full_recryption_keep_every_slot() {
    let cases = [
        literal(1023, 2, 1, 530, Some((1, 1))),
        literal(85, 2, 2, 530, Some((1, 1))),
        literal(4095, 2, 1, 580, Some((1, 1))),
        literal(341, 2, 3, 630, Some((3, -5))),
        literal(127, 2, 8, 680, Some((1, 1))),
        literal(364, 3, 1, 580, Some((1, 1))),
        literal(91, 3, 2, 680, Some((2, 4))),
        literal(217, 5, 1, 580, Some((3, 2))),
        literal(145, 17, 1, 630, Some((1, 1))),
        literal(63, 127, 1, 780, Some((1, 1))),
    ];
    for (seed, case) in (0..).zip(cases) {
        let bench = Bench::new(case, seed);
        let reserve = bench.context.params().recryption_reserve().unwrap();
        for slots in [Slots::Integers, Slots::Elements] {
            let (recryptor, (values, x)) = (
                Recryptor::new(&bench.context, slots, 1).unwrap(),
                bench.random(slots),
            );
            // The worst input that the parameters promise to take.
            let mut x = bench.evaluator().switcher().lower(&x, reserve).into_owned();
            x.noise += bench.context.capacity(&x) - reserve;
            let fresh = recryptor
                .recrypt(bench.evaluator(), &x, &|_, _| true)
                .unwrap();
            bench.check(&fresh, &values);
            assert!(
                bench.context.capacity(&fresh) > reserve + 30.0,
                "{case:?}: {}",
                bench.context.capacity(&fresh)
            );
            x.noise += reserve;
            assert!(matches!(
                recryptor.recrypt(bench.evaluator(), &x, &|_, _| true),
                Err(Error::Noise { .. })
            ));
        }
    }
}

#[test]
fn recryption_allows_five_times_the_depth_of_a_fresh_ciphertext() {
    for (case, slots) in [
        (literal(85, 2, 1, 430, Some((1, 1))), Slots::Elements),
        (literal(91, 3, 2, 530, Some((1, 1))), Slots::Integers),
    ] {
        let bench = Bench::new(case, 3);
        let (evaluator, recryptor) = (
            bench.evaluator(),
            Recryptor::new(&bench.context, slots, 1).unwrap(),
        );
        let (start, reserve) = (
            bench.random(slots),
            bench.context.params().recryption_reserve().unwrap(),
        );
        let squares =
            std::iter::successors(Some(start.1.clone()), |x| Some(evaluator.multiply(x, x)));
        let fresh_depth = squares
            .take_while(|x| bench.context.capacity(x) > 0.0)
            .count();
        let (mut values, mut x) = start;
        for _ in 0..5 * fresh_depth {
            if bench.context.capacity(&evaluator.multiply(&x, &x)) < reserve + 1.0 {
                x = recryptor.recrypt(evaluator, &x, &|_, _| true).unwrap();
            }
            // Fresh values keep the slots from settling on a fixed point.
            let (addend, _) = bench.random(slots);
            x = evaluator.add_plain(&evaluator.multiply(&x, &x), 1, &addend);
            values = bench.plus(&bench.times(&values, &values), 1, &addend);
            bench.check(&x, &values);
        }
    }
}

#[test]
fn every_backend_and_thread_count_recrypts_alike() {
    let run = |backend, threads| {
        let bench = Bench::on(
            Context::on_backend(
                Params::new(literal(85, 2, 1, 430, Some((1, 1)))).unwrap(),
                backend,
            ),
            4,
        );
        let (recryptor, (values, x)) = (
            Recryptor::new(&bench.context, Slots::Elements, threads).unwrap(),
            bench.random(Slots::Elements),
        );
        let fresh = recryptor
            .recrypt(
                Evaluator {
                    threads,
                    ..bench.evaluator()
                },
                &x,
                &|_, _| true,
            )
            .unwrap();
        bench.check(&fresh, &values);
        fresh.noise
    };
    let expected = run(Backend::detect(), 3);
    Backend::available()
        .into_iter()
        .for_each(|backend| assert_eq!(run(backend, 1), expected));
}

#[test]
fn the_inner_product_has_the_spread_that_the_exponents_assume() {
    let recryption = Some(Recryption {
        weight: 64,
        ..Recryption::USUAL
    });
    let bench = Bench::new(
        Literal {
            recryption,
            ..literal(1705, 2, 1, 400, None)
        },
        5,
    );
    let (context, recryptor) = (
        &bench.context,
        Recryptor::new(&bench.context, Slots::Elements, 1).unwrap(),
    );
    let (ring, q) = (
        &context.ring,
        context.params().exponents().unwrap().q as f64,
    );
    let wide = Modulus::new(context.params().widest_plaintext_modulus());
    let parts = bench
        .server
        .recryption
        .as_ref()
        .unwrap()
        .sparse
        .parts
        .clone();
    let phase = bench.secret.phase(
        context,
        &Ciphertext {
            parts,
            modulus: wide,
            factor: 1,
            noise: 0.0,
        },
    );
    let sparse = ring
        .lift(&phase, phase.primes, 1, |_| 1)
        .coefficients(wide, 1);
    assert_eq!(sparse.iter().map(|c| c * c).sum::<f64>(), 64.0);
    let mut squares = Vec::new();
    for _ in 0..20 {
        let ([_, mask], _) = recryptor
            .switch_to_small_modulus(bench.evaluator(), &bench.random(Slots::Elements).1)
            .unwrap();
        let mut cyclic = vec![0.0; 1705];
        for (&i, &s) in ring
            .shape
            .exponents()
            .iter()
            .zip(sparse.iter())
            .filter(|&(_, &s)| s != 0.0)
        {
            ring.shape
                .exponents()
                .iter()
                .zip(&mask)
                .for_each(|(&j, &a)| cyclic[(i + j) as usize % 1705] += s * a as f64 / q);
        }
        squares.extend(ring.shape.reduce(&mut cyclic).iter().map(|k| k * k));
    }
    let (measured, predicted) = (
        squares.iter().sum::<f64>() / squares.len() as f64,
        crate::params::exponents::variance(1705, 64),
    );
    assert!(
        (0.9..1.1).contains(&(measured / predicted)),
        "{measured} against {predicted}"
    );
}

#[test]
fn presets_have_the_papers_slots_and_a_small_failure_rate() {
    for (name, slots, degree) in [
        ("bgv-21845", 1024, 16),
        ("bgv-18631", 720, 25),
        ("bgv-45551", 1000, 40),
        ("bgv-51319", 1296, 36),
    ] {
        let params = Params::new(presets::get(name).unwrap().literal).unwrap();
        assert_eq!((params.slots(), params.slot_degree()), (slots, degree));
    }
    for preset in presets::ALL {
        let params = Params::new(preset.literal).unwrap();
        assert!(
            params.log2_failure() < -128.0 && params.modulus_bits() == preset.literal.modulus_bits,
            "{}",
            preset.name
        );
    }
}

#[test]
fn the_noise_after_a_change_of_key_is_within_its_bound() {
    for literal in [
        literal(256, 257, 1, 428, None),
        literal(255, 2, 8, 428, None),
    ] {
        let old = Bench::new(literal, 1);
        let new = Bench::new(literal, 2);
        let rng = &mut SecretRng::insecure_for_tests(3);
        let public = new.secret.public_key(&new.context, rng);
        let rekey = Rekey::generate(&new.context, &old.secret, &public, rng);
        let (mut slots, mut x) = old.random(Slots::Elements);
        // From a fresh ciphertext down to the last that decrypts.
        while old.context.capacity(&x) > 2.0 {
            let moved = rekey.apply(&new.context, &x, 1).unwrap();
            assert_eq!(new.secret.decrypt(&new.context, &moved).unwrap(), slots);
            let slack = moved.noise - new.true_noise(&moved);
            assert!(slack >= 0.0, "{slack}");
            x = old.evaluator().multiply(&x, &x);
            slots = slots
                .iter()
                .map(|slot| old.context.slot_product(slot, slot))
                .collect();
        }
    }
}
