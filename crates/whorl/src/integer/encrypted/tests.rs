use std::ops::ControlFlow;

use super::pending::Listing;
use super::*;
use crate::integer::Evaluator;
use crate::{ErrorKind, Params, Program, Type, Value};

fn options() -> Options {
    Options::new().insecure(true).threads(1)
}

fn keys() -> (SecretKey, ServerKey) {
    crate::keygen(&Params::preset("toy").unwrap(), &options()).unwrap()
}

/// The plan that computing `results` would run, under the default set.
fn planned(results: impl Results) -> Program {
    let mut nodes = Vec::new();
    results.gather(&mut nodes);
    let circuit = Listing::of(&nodes).circuit(&options()).unwrap();
    circuit.compile(&Params::default(), &options()).unwrap()
}

/// Checks each `encrypted => plain` pair of expressions, through the real plan, on every pair of edge values.
macro_rules! agree {
    ($integer:ty, |$a:ident, $b:ident| $($encrypted:expr => $plain:expr;)+) => {{
        let secret = SecretKey::generate(&Params::preset("toy").unwrap(), &options()).unwrap();
        let [a, b] = [0, 0].map(|zero: $integer| Encrypted::encrypt(zero, &secret).unwrap());
        let program = {
            let ($a, $b) = (&a, &b);
            let mut nodes = Vec::new();
            (&a, &b).gather(&mut nodes);
            $($encrypted.gather(&mut nodes);)+
            let circuit = Listing::of(&nodes).circuit(&options()).unwrap();
            circuit.compile(&Params::default(), &options()).unwrap()
        };
        let (least, greatest, bits) = (<$integer>::MIN, <$integer>::MAX, <$integer>::BITS as $integer);
        let edges = [least, least + 1, !6, !0, 0, 1, 2, 7, bits, 2 * bits, greatest / 3, greatest];
        for $a in edges {
            for $b in edges {
                let outputs = program.simulate(&[$a.into(), $b.into()]).unwrap();
                let mut outputs = outputs.into_iter().skip(2);
                $(assert_eq!(outputs.next().unwrap(), Value::from($plain), "{} on {}, {}", stringify!($encrypted), $a, $b);)+
            }
        }
    }};
}

macro_rules! every_operation {
    ($integer:ty) => {
        agree! { $integer, |a, b|
            a + b => a.wrapping_add(b);
            5 - a => (5 as $integer).wrapping_sub(a);
            a * b => a.wrapping_mul(b);
            a * a + 3 * b => a.wrapping_mul(a).wrapping_add(b.wrapping_mul(3));
            a / b => if b == 0 { !0 } else { a.wrapping_div(b) };
            a % b => if b == 0 { a } else { a.wrapping_rem(b) };
            a / 7 => a / 7;
            a % 4 => a % 4;
            a / 0 => !(0 as $integer);
            100 / b => if b == 0 { !0 } else { 100 / b };
            (a & b) | (!a ^ 5) => (a & b) | (!a ^ 5);
            -a => a.wrapping_neg();
            a << b => a.unbounded_shl(b as u32);
            a >> b => a.unbounded_shr(b as u32);
            a << 3 => a << 3;
            a >> 300 => a.unbounded_shr(300);
            a.rotate_left(3) => a.rotate_left(3);
            a.rotate_right(64) => a.rotate_right(64);
            a.count_ones() => a.count_ones();
            a.pow(3) => a.wrapping_pow(3);
            a.lt(b) => a < b;
            a.le(b) & !a.eq(1) => a <= b && a != 1;
            a.gt(b) | a.ne(b).eq(false) => a >= b;
            a.ge(b).select(a.min(7), b.max(2)) => if a >= b { a.min(7) } else { b.max(2) };
            a.lt(b).select(1u16, 300) + 65535 => if a < b { 0 } else { 299 };
            a.overflowing_add(b).1 => a.overflowing_add(b).1;
            a.overflowing_sub(b).0 => a.overflowing_sub(b).0;
            a.overflowing_mul(3).1 => a.overflowing_mul(3).1;
            a.cast::<i8>().abs().cast::<u64>() => (a as i8).wrapping_abs() as u64;
            (a + b).cast::<i128>() => a.wrapping_add(b) as i128;
            (a & 3).lookup([7i16, -1, 0, 300]) => [7, -1, 0, 300][(a & 3) as usize];
            [a, b, a].into_iter().sum::<Encrypted<_>>() => a.wrapping_add(b).wrapping_add(a);
            [a, b].into_iter().product::<Encrypted<_>>() => a.wrapping_mul(b);
        }
    };
}

#[test]
fn operators_mean_what_they_do_in_rust() {
    every_operation!(u8);
    every_operation!(i8);
    agree! { i128, |a, b|
        a - b => a.wrapping_sub(b);
        a.rotate_left(127) ^ i128::MIN => a.rotate_left(127) ^ i128::MIN;
    }
}

#[test]
fn operations_that_are_planned_together_cost_less() {
    let (secret, _) = keys();
    let [a, b] = [1u32, 2].map(|value| Encrypted::encrypt(value, &secret).unwrap());
    let product = &a * &b;
    let bootstraps = |program: Program| program.stats().bootstraps;
    let whole = bootstraps(planned(&product));
    assert!(bootstraps(planned(product.cast::<u8>())) < whole / 4);
    assert!(bootstraps(planned((&product, &product + 1))) < whole * 3 / 2);
}

#[test]
fn results_feed_later_operations_and_files() {
    let (secret, server) = keys();
    let public = secret.public_key().unwrap();
    let evaluator = Evaluator::new(&server);
    let mut total = Encrypted::public(250u8).compute(&server).unwrap();
    let mut wrapped = Vec::new();
    for term in [3u8, 4, 5] {
        let carry;
        (total, carry) = total.overflowing_add(Encrypted::encrypt(term, &public).unwrap());
        evaluator
            .compute((&total, &carry, &total), &options())
            .unwrap();
        wrapped.push(carry.decrypt(&secret).unwrap());
        total = Encrypted::from_bytes(&total.to_bytes().unwrap()).unwrap();
    }
    assert_eq!(total.decrypt(&secret), Ok(6));
    assert_eq!(wrapped, [false, true, false]);
    // The first step knew its total, and the other two share a plan.
    assert_eq!(evaluator.programs_kept(), 2);
}

#[test]
fn mistakes_are_named_and_leave_the_values_as_they_were() {
    let ((secret, server), (stranger, _)) = (keys(), keys());
    let x = Encrypted::encrypt(7u8, &secret).unwrap();
    let next = &x + 1;
    let early = next.decrypt(&secret).unwrap_err();
    assert!(early.to_string().contains("compute"), "{early}");

    let mixed = &x + Encrypted::encrypt(1, &stranger).unwrap();
    assert_eq!(
        mixed.compute(&server).unwrap_err().kind(),
        ErrorKind::KeyMismatch
    );
    assert!(x.lookup([1u8, 2]).compute(&server).is_err());

    let impatient = options().on_progress(|_| ControlFlow::Break(()));
    assert_eq!(
        server.compute(&next, &impatient).unwrap_err().kind(),
        ErrorKind::Cancelled
    );
    assert!(!next.is_computed());
    assert_eq!(next.compute(&server).unwrap().decrypt(&secret), Ok(8));

    for ty in [Type::signed(8), Type::unsigned(7), Type::text(1)] {
        let other = Encrypted::<u8>::try_from(secret.encrypt(1, ty).unwrap());
        let expected = format!("the ciphertext holds {ty}, and u8 is wanted");
        assert_eq!(other.unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let (secret, server) = keys();
    let mut bit = Encrypted::encrypt(true, &secret).unwrap();
    for _ in 0..50_001 {
        bit = !bit;
    }
    assert_eq!(bit.compute(&server).unwrap().decrypt(&secret), Ok(false));
}

#[cfg(feature = "serde")]
#[test]
fn serde_keeps_the_type_and_refuses_what_is_not_computed() {
    let (secret, _) = keys();
    let x = Encrypted::encrypt(-5i16, &secret).unwrap();
    let json = serde_json::to_string(&x).unwrap();
    let back: Encrypted<i16> = serde_json::from_str(&json).unwrap();
    assert_eq!(back.decrypt(&secret), Ok(-5));
    assert!(serde_json::from_str::<Encrypted<u16>>(&json).is_err());
    assert!(serde_json::to_string(&(x + 1)).is_err());
}
