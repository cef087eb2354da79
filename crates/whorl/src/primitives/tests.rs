use whorl_math::polynomial::schoolbook_product;
use whorl_params::{Gadget, Literal};

use super::*;
use crate::{ErrorKind, Options, Params, SecretKey, ServerKey, keygen};

fn keys(params: &Params) -> (SecretKey, ServerKey) {
    keygen(params, &Options::new().insecure(true)).unwrap()
}

fn toy() -> Params {
    Params::preset("toy-lut5").unwrap()
}

#[test]
fn negacyclic_padded_and_encrypted_tables_are_right_on_every_input() {
    let ((secret, server), function) = (keys(&toy()), |x: i32| x * x - 7);
    for bits in 1..=5 {
        let (half, negacyclic) = (1 << (bits - 1), Table::negacyclic(bits, function).unwrap());
        let padded = Table::padded(bits, function).unwrap();
        for (table, count, threading) in [
            (
                negacyclic.encrypt(&secret).unwrap(),
                2 * half,
                Threading::Halves,
            ),
            (negacyclic, 2 * half, Threading::Batched),
            (padded, half, Threading::Bundles),
        ] {
            let inputs: Vec<_> = (0..count)
                .map(|x| Lwe::encrypt(&secret, x, 0..=count - 1, bits).unwrap())
                .collect();
            let lookups: Vec<_> = inputs.iter().map(|input| (input, &table)).collect();
            for (x, result) in
                (0..).zip(bootstrap(&server, &lookups, threading, &Options::new()).unwrap())
            {
                let expected = if x < half {
                    function(x)
                } else {
                    -function(x - half)
                };
                assert_eq!(
                    result.decrypt(&secret).unwrap(),
                    expected.rem_euclid(2 * half) as u32
                );
            }
        }
    }
}

#[test]
fn lookups_past_the_noise_the_range_or_the_key_are_refused() {
    let ((secret, server), (stranger, _)) = (keys(&toy()), keys(&toy()));
    let table = Table::padded(5, |x| x).unwrap();
    let refusal = |input: &Lwe, table: &Table| {
        bootstrap(
            &server,
            &[(input, table)],
            Threading::Batched,
            &Options::new(),
        )
        .unwrap_err()
        .kind()
    };
    let bit = Lwe::encrypt(&secret, 1, 0..=1, 5).unwrap();
    let repeated = Lwe::weighted_sum(&[(&bit, 5), (&bit.clone(), 5)], 0).unwrap();
    assert_eq!(repeated.squared_weight(), 100);
    assert_eq!(refusal(&repeated, &table), ErrorKind::Noise);
    assert_eq!(
        repeated.decrypt(&secret).unwrap_err().kind(),
        ErrorKind::Noise
    );
    assert_eq!(
        refusal(&Lwe::weighted_sum(&[(&bit, -1)], 0).unwrap(), &table),
        ErrorKind::Value
    );
    assert_eq!(
        refusal(&Lwe::weighted_sum(&[(&bit, 1)], 15).unwrap(), &table),
        ErrorKind::Value
    );
    assert_eq!(
        refusal(&bit, &Table::padded(4, |x| x).unwrap()),
        ErrorKind::Value
    );
    assert_eq!(
        refusal(&bit, &table.encrypt(&stranger).unwrap()),
        ErrorKind::KeyMismatch
    );
    assert_eq!(
        refusal(&Lwe::encrypt(&stranger, 1, 0..=1, 5).unwrap(), &table),
        ErrorKind::KeyMismatch
    );
    assert_eq!(
        bit.decrypt(&stranger).unwrap_err().kind(),
        ErrorKind::KeyMismatch
    );
}

#[test]
fn an_internal_product_multiplies_by_both_messages() {
    let rotation_gadget = Gadget {
        base_log: 6,
        levels: 8,
    };
    let (secret, _) = keys(
        &Params::from_literal(Literal {
            rotation_gadget,
            ..toy().inner().literal().clone()
        })
        .unwrap(),
    );
    let [left, right] = [[1, 1], [1, -1]].map(|message| Ggsw::encrypt(&secret, &message).unwrap());
    let sample = Glwe::encrypt(&secret, &[1 << 60]).unwrap();
    let phase = left
        .internal_product(&right)
        .unwrap()
        .external_product(&sample)
        .unwrap()
        .phase(&secret)
        .unwrap();
    let rounded: Vec<i64> = phase
        .iter()
        .map(|&word| (word as i64 + (1 << 59)) >> 60)
        .collect();
    assert_eq!(rounded[..3], [1, 0, -1]);
    assert!(rounded[3..].iter().all(|&coefficient| coefficient == 0));
}

#[test]
fn exact_products_hold_at_the_ends_of_both_types() {
    let torus: Vec<u64> = (0..128u64)
        .map(|index| index.wrapping_mul(0x9e37_79b9_7f4a_7c15))
        .collect();
    let integers: Vec<i32> = [i32::MIN, i32::MAX, -1, 12345].repeat(32);
    let wide: Vec<i64> = integers.iter().map(|&integer| integer.into()).collect();
    assert_eq!(
        exact_product(&torus, &integers).unwrap(),
        schoolbook_product(&torus, &wide)
    );
    assert_eq!(
        exact_product(&torus[..100], &integers[..100])
            .unwrap_err()
            .kind(),
        ErrorKind::Value
    );
}
