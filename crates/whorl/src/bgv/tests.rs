use std::ops::ControlFlow;

use super::*;
use crate::file::testing::forge;
use crate::{Options, Result};

fn options() -> Options {
    Options::new().insecure(true).threads(2)
}

fn keys(name: &str) -> (SecretKey, ServerKey) {
    keygen(&Params::preset(name).unwrap(), &options()).unwrap()
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert!(
        error.kind() == kind && error.to_string().contains(cause),
        "{error:?}"
    );
}

fn smallest_recrypting() -> Params {
    let text = r#"{"m": 21, "p": 2, "r": 2, "modulus_bits": 386, "switching_primes": 3, "recryption": true, "sparse_weight": 4}"#;
    Params::new(serde_json::from_str(text).unwrap()).unwrap()
}

#[test]
fn operators_match_plain_arithmetic_at_any_length() {
    let (secret, server) = keys("bgv-toy");
    let (public, t) = (secret.public_key().unwrap(), 65537i64);
    for len in [1, 5, 127, 128, 129, 256, 300] {
        let a: Vec<u64> = (0..len)
            .map(|i| [65536, 0, 1, i * 509 % 65537][i as usize % 4])
            .collect();
        let b: Vec<u64> = (0..len).map(|i| (i * i * 7919 + 65536) % 65537).collect();
        let x = server.attach(&secret.encrypt(&a).unwrap(), &options());
        let y = server.attach(&public.encrypt(&b).unwrap(), &options());
        let check = |found: Vector, expected: &dyn Fn(usize) -> i64| {
            let expected: Vec<_> = (0..a.len())
                .map(|i| expected(i).rem_euclid(t) as u64)
                .collect();
            assert_eq!(secret.decrypt(&found.finish().unwrap()).unwrap(), expected);
        };
        let (at, bt, n) = (|i: usize| a[i] as i64, |i: usize| b[i] as i64, a.len());
        check(&x * &y - &x * 3 + -7, &|i| at(i) * bt(i) - 3 * at(i) - 7);
        check(-&x - &b + &y * &a - 2, &|i| {
            -at(i) - bt(i) + bt(i) * at(i) - 2
        });
        check(&x + &x - x.pow(3) + y.pow(0), &|i| {
            2 * at(i) - at(i).pow(3) + 1
        });
        check(x.rotate(-3) + y.rotate(i64::MAX), &|i| {
            at((i + 3) % n) + bt((i + n - i64::MAX as usize % n) % n)
        });
        // Constants and sums fill the unused slots, which a later sum must not count.
        check((&x + 5).sum(), &|_| (0..n).map(|i| at(i) + 5).sum());
        check((y.sum() + &x).sum(), &|_| {
            (0..n).map(|i| n as i64 * bt(i) + at(i)).sum()
        });
    }
}

#[test]
fn deep_work_recrypts_by_itself() {
    let (secret, server) = keys("bgv-toy-bytes");
    let mut values: Vec<u64> = (0..13).map(|i| i * 19 + 2).collect();
    let mut x = server.attach(&secret.encrypt(&values).unwrap(), &options());
    for _ in 0..150 {
        x = &x * x.rotate(1) + &x + 1;
        values = (0..13)
            .map(|i| (values[i] * values[(i + 12) % 13] + values[i] + 1) % 256)
            .collect();
    }
    assert_eq!(secret.decrypt(&x.finish().unwrap()).unwrap(), values);
}

#[test]
fn elements_multiply_in_the_aes_field_and_recrypt_in_full() {
    let definition = Definition {
        r: 1,
        ..Params::preset("bgv-toy-bytes").unwrap().definition()
    };
    let (secret, server) = keygen(&Params::new(definition).unwrap(), &options()).unwrap();
    let bits = |byte: u64| (0..8).map(|bit| byte >> bit & 1).collect::<Vec<_>>();
    assert_eq!(secret.slot_polynomial(), [1, 1, 0, 1, 1, 0, 0, 0, 1]);
    let x = server.attach(
        &secret.encrypt_elements(&[bits(0x57), bits(0x53)]).unwrap(),
        &options(),
    );
    // The products and the inverse are those of FIPS 197, §4.2 and §5.1.1.
    let product = (x.recrypt() * &[bits(0x83), bits(0xca)][..])
        .finish()
        .unwrap();
    assert_eq!(
        secret.decrypt_elements(&product).unwrap(),
        [bits(0xc1), bits(1)]
    );
    assert_eq!(
        secret
            .decrypt_elements(&x.pow(254).finish().unwrap())
            .unwrap()[1],
        bits(0xca)
    );
    assert_eq!(
        secret
            .decrypt_elements(&(x.frobenius(2) - x.pow(4)).finish().unwrap())
            .unwrap(),
        [bits(0), bits(0)]
    );
    refused(
        secret.decrypt(&product),
        ErrorKind::Value,
        "decrypt_elements",
    );
}

#[test]
fn bad_values_foreign_keys_and_exhausted_noise_are_refused() {
    let ((secret, server), (other, other_server)) = (keys("bgv-toy"), keys("bgv-toy"));
    refused(
        secret.encrypt(&vec![1; 4096 * 128 + 1]),
        ErrorKind::Value,
        "split them",
    );
    refused(secret.encrypt(&[]), ErrorKind::Value, "no values");
    refused(
        secret.encrypt(&[0, 65537]),
        ErrorKind::Value,
        "65537 at index 1 is outside 0..=65536",
    );
    refused(
        secret.encrypt_elements(&[vec![1, 1]]),
        ErrorKind::Value,
        "2 coordinates",
    );
    let (own, foreign) = (
        secret.encrypt(&[1, 2]).unwrap(),
        other.encrypt(&[1, 2]).unwrap(),
    );
    let x = server.attach(&own, &options());
    refused(
        other.decrypt(&own),
        ErrorKind::KeyMismatch,
        &secret.key_id().to_string(),
    );
    refused(
        (other_server.attach(&own, &options()) + 1).finish(),
        ErrorKind::KeyMismatch,
        "server key",
    );
    refused(
        (&x * &foreign).finish(),
        ErrorKind::KeyMismatch,
        &other.key_id().to_string(),
    );
    refused(
        (&x + &[1, 2, 3]).sum().finish(),
        ErrorKind::Value,
        "equally long",
    );
    refused((&x * i64::MIN).finish(), ErrorKind::Value, "outside");
    refused(
        x.rotate_along(0, 1).finish(),
        ErrorKind::Value,
        "all 128 slots",
    );
    refused(
        x.rotate_along(2, 1).finish(),
        ErrorKind::Value,
        "no dimension 2",
    );
    refused(x.pow(1 << 30).finish(), ErrorKind::Noise, "no recryption");
    refused(x.recrypt().finish(), ErrorKind::Params, "no recryption");
}

#[test]
fn bad_or_costly_parameters_are_refused() {
    let with = |m, p, r| {
        Params::new(Definition {
            m,
            p,
            r,
            ..Definition::default()
        })
    };
    refused(
        with(1024, 2, 1),
        ErrorKind::Params,
        "p = 2 divides m = 1024",
    );
    refused(with(1023, 4, 1), ErrorKind::Params, "not a prime");
    refused(with(1023, 2, 32), ErrorKind::Params, "below 2^32");
    refused(with(u64::MAX, 2, 1), ErrorKind::Params, "outside");
    refused(
        Params::new(Definition {
            recryption: true,
            ..Definition::default()
        }),
        ErrorKind::Params,
        "recrypt",
    );
    refused(Params::find("gate"), ErrorKind::Params, "bgv-bits");
    refused(
        keygen(&Params::preset("bgv-21845").unwrap(), &Options::new()),
        ErrorKind::Insecure,
        "--insecure",
    );
    refused(
        keygen(
            &Params::preset("bgv-bits").unwrap(),
            &Options::new().memory_limit(1 << 28),
        ),
        ErrorKind::Limit,
        "MiB",
    );
    let cramped = Definition {
        m: 1023,
        modulus_bits: 290,
        switching_primes: 1,
        r: 8,
        sparse_weight: 120,
        ..smallest_recrypting().definition()
    };
    let (secret, server) = keygen(&Params::new(cramped).unwrap(), &options()).unwrap();
    let x = server.attach(&secret.encrypt(&[1]).unwrap(), &options());
    refused(
        x.recrypt().finish(),
        ErrorKind::Params,
        "raise modulus_bits",
    );
    let stop = options().on_progress(|_| ControlFlow::Break(()));
    refused(
        keygen(&smallest_recrypting(), &stop),
        ErrorKind::Cancelled,
        "cancelled",
    );
}

#[test]
fn only_the_presets_meant_for_use_are_secure() {
    let secure: Vec<_> = summaries()
        .into_iter()
        .filter(|summary| summary.secure)
        .map(|summary| summary.name)
        .collect();
    assert_eq!(
        secure,
        [
            "bgv",
            "bgv-wide",
            "bgv-bits",
            "bgv-bytes",
            "bgv-79",
            "slots"
        ]
    );
    let bits = Params::preset("bgv-bits").unwrap().definition();
    assert!(
        !Params::new(Definition {
            sparse_weight: 64,
            ..bits
        })
        .unwrap()
        .is_secure()
    );
    assert!(
        !Params::new(Definition {
            modulus_bits: 1200,
            ..bits
        })
        .unwrap()
        .is_secure()
    );
}

#[test]
fn threads_share_one_key_and_one_noisy_value() {
    let (secret, server) = keygen(&smallest_recrypting(), &options()).unwrap();
    let x = server
        .attach(&secret.encrypt(&[3, 2]).unwrap(), &options())
        .pow(1 << 20);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                assert_eq!(
                    secret
                        .decrypt(&(x.pow(1 << 30) + 2).finish().unwrap())
                        .unwrap(),
                    [3, 2]
                )
            });
        }
    });
}

#[test]
fn files_have_their_predicted_size_and_forgeries_never_panic() {
    let params = smallest_recrypting();
    let (secret, server) = keygen(&params, &options()).unwrap();
    let (public, x) = (
        secret.public_key().unwrap(),
        secret.encrypt(&[3, 1]).unwrap(),
    );
    let (_, toy) = keys("bgv-toy-bits");
    let ratio =
        toy.to_bytes().len() as f64 / toy.params().summary().server_key_bytes.unwrap() as f64;
    assert!((1.0..1.01).contains(&ratio), "{ratio}");
    refused(
        ServerKey::from_bytes(&x.to_bytes()),
        ErrorKind::File,
        "BGV ciphertext",
    );
    let work = |server: &ServerKey, x: &Ciphertext| {
        drop((server.attach(x, &options()).pow(3).sum().recrypt()).finish())
    };
    forge(&secret.to_bytes(), |file| {
        drop(SecretKey::from_bytes(file).map(|key| (key.decrypt(&x), key.encrypt(&[1]))))
    });
    forge(&public.to_bytes(), |file| {
        drop(PublicKey::from_bytes(file).map(|key| key.encrypt(&[1])))
    });
    forge(&server.to_bytes(), |file| {
        drop(ServerKey::from_bytes(file).map(|key| work(&key, &x)))
    });
    forge(&x.to_bytes(), |file| {
        drop(Ciphertext::from_bytes(file).map(|x| (secret.decrypt(&x), work(&server, &x))))
    });
}

/// Files of every format version must keep working. Never replace these; add newer ones beside them.
#[test]
fn stored_samples_still_work() {
    macro_rules! sample {
        ($type:ty, $name:literal) => {
            <$type>::from_bytes(include_bytes!(concat!("../../samples/v1/bgv/", $name))).unwrap()
        };
    }
    let (secret, server) = (
        sample!(SecretKey, "secret.key"),
        sample!(ServerKey, "server.key"),
    );
    let (stored, fresh) = (
        sample!(Ciphertext, "values.ct"),
        sample!(PublicKey, "public.key")
            .encrypt(&[1, 1, 2, 3])
            .unwrap(),
    );
    let result = (server.attach(&stored, &options()) * &fresh)
        .rotate(1)
        .recrypt()
        .finish()
        .unwrap();
    assert_eq!(secret.decrypt(&stored).unwrap(), [3, 2, 1, 1]);
    assert_eq!(secret.decrypt(&result).unwrap(), [3, 3, 2, 2]);
}

#[test]
fn a_vector_survives_ten_changes_of_key_with_work_between() {
    for (params, modulus) in [
        (Params::preset("bgv-toy").unwrap(), 65537),
        (smallest_recrypting(), 4),
    ] {
        let mut secret = SecretKey::generate(&params, &options()).unwrap();
        let mut expected = vec![3, 2];
        let mut x = secret.encrypt(&expected).unwrap();
        for _ in 0..10 {
            let (new, server) = keygen(&params, &options()).unwrap();
            let switch =
                SwitchKey::generate(&secret, &new.public_key().unwrap(), &options()).unwrap();
            let switch = SwitchKey::from_bytes(&switch.to_bytes()).unwrap();
            let moved = server.attach(&switch.apply(&x, &options()).unwrap(), &options());
            x = (&moved * &moved + 3).finish().unwrap();
            expected = expected
                .iter()
                .map(|value| (value * value + 3) % modulus)
                .collect();
            assert_eq!(new.decrypt(&x).unwrap(), expected);
            refused(secret.decrypt(&x), ErrorKind::KeyMismatch, "key mismatch");
            refused(
                switch.apply(&x, &options()),
                ErrorKind::KeyMismatch,
                "old key",
            );
            if !params.definition().recryption {
                // These parameters allow few products in a row.
                x = new.encrypt(&expected).unwrap();
            }
            secret = new;
        }
    }
}

#[test]
fn changes_of_key_cost_capacity_only_once() {
    let params = Params::preset("bgv-toy").unwrap();
    let mut secret = SecretKey::generate(&params, &options()).unwrap();
    let mut x = secret.encrypt(&[65536, 7]).unwrap();
    let mut capacities = Vec::new();
    for _ in 0..10 {
        let new = SecretKey::generate(&params, &options()).unwrap();
        let switch = SwitchKey::generate(&secret, &new.public_key().unwrap(), &options()).unwrap();
        x = switch.apply(&x, &options()).unwrap();
        capacities.push(x.capacity());
        secret = new;
    }
    assert_eq!(secret.decrypt(&x).unwrap(), [65536, 7]);
    assert!(capacities[0] - capacities[9] < 4.0, "{capacities:?}");
}

#[test]
fn a_switch_key_needs_two_keys_of_one_set() {
    let generate = |params: &Params| SecretKey::generate(params, &options()).unwrap();
    let toy = Params::preset("bgv-toy").unwrap();
    let old = generate(&toy);
    let to = |new: &SecretKey, options: &Options| {
        SwitchKey::generate(&old, &new.public_key().unwrap(), options)
    };
    refused(
        to(&old, &options()),
        ErrorKind::KeyMismatch,
        "make a new key",
    );
    refused(
        to(&generate(&smallest_recrypting()), &options()),
        ErrorKind::Params,
        "differ",
    );
    refused(
        to(&generate(&toy), &Options::new()),
        ErrorKind::Insecure,
        "not secure",
    );
}

#[test]
fn the_key_of_a_seed_never_changes() {
    let params = Params::preset("bgv-toy").unwrap();
    let key =
        SecretKey::from_seed(&params, &std::array::from_fn(|at| at as u8), &options()).unwrap();
    assert_eq!(
        blake3::hash(&key.to_bytes()).to_hex()[..16],
        *"20fdbd4cdb207d95"
    );
}

#[test]
fn parameters_go_through_files_and_either_key_encrypts() {
    let params = smallest_recrypting();
    let file = tempfile::NamedTempFile::new().unwrap();
    params.save(&file).unwrap();
    assert_eq!(Params::load(&file).unwrap(), params);
    refused(
        Params::from_json("[256]"),
        ErrorKind::Params,
        "not BGV parameters",
    );

    let secret = SecretKey::generate(&params, &options()).unwrap();
    for bytes in [secret.to_bytes(), secret.public_key().unwrap().to_bytes()] {
        let x = EncryptionKey::from_bytes(&bytes)
            .unwrap()
            .encrypt(&params.residues(&[-1, 1]).unwrap());
        let values = secret.decrypt(&x.unwrap()).unwrap();
        assert_eq!(
            Vec::from_iter(values.into_iter().map(|value| params.signed(value))),
            [-1, 1]
        );
    }
}

#[test]
fn a_product_with_a_clear_matrix_of_any_shape_equals_plain_arithmetic() {
    let (secret, server) = keys("bgv-toy");
    for (height, width) in [
        (1, 1),
        (3, 5),
        (9, 2),
        (2, 300),
        (128, 128),
        (140, 20),
        (20, 140),
    ] {
        let x: Vec<u64> = (0..width).map(|j| j * 911 % 65537).collect();
        let row = |i: u64| {
            (0..width)
                .map(|j| (i * 7919 + j * j * 31) % 65537)
                .collect()
        };
        let rows: Vec<Vec<u64>> = (0..height).map(row).collect();
        // The constant also fills the spare slots, which must not count.
        let product =
            (server.attach(&secret.encrypt(&x).unwrap(), &options()) + 1).transform(&rows);
        let dot =
            |row: &Vec<u64>| row.iter().zip(&x).map(|(a, b)| a * (b + 1)).sum::<u64>() % 65537;
        let stored = Ciphertext::from_bytes(&product.finish().unwrap().to_bytes()).unwrap();
        assert_eq!(
            secret.decrypt(&stored).unwrap(),
            Vec::from_iter(rows.iter().map(dot))
        );
    }
    let x = server.attach(&secret.encrypt(&[1, 2]).unwrap(), &options());
    refused(
        x.transform(&[vec![1]]).finish(),
        ErrorKind::Value,
        "row 0 of the matrix has 1 values",
    );
    assert_eq!(
        secret
            .decrypt(&x.transform(&[vec![0, 0]]).finish().unwrap())
            .unwrap(),
        [0]
    );
}

#[test]
fn fresh_ciphertexts_are_seeded_and_results_are_cut_to_their_primes() {
    let (secret, server) = keys("bgv-toy");
    let size = |x: &Ciphertext| x.to_bytes().len() as f64;
    let (seeded, whole) = (
        secret.encrypt(&[3]).unwrap(),
        secret.public_key().unwrap().encrypt(&[3]).unwrap(),
    );
    assert!(size(&seeded) < 0.6 * size(&whole));
    let power = server
        .attach(&seeded, &options())
        .pow(128)
        .finish()
        .unwrap();
    assert!(size(&power) < 0.5 * size(&whole));
    assert!(
        Ciphertext::from_bytes(&power.to_bytes())
            .unwrap()
            .capacity()
            > power.capacity() - 0.1
    );
}
