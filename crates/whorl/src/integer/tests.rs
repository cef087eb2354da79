use super::{Argument, Builder, Encrypted, Evaluator, Form, Int, Operation};
use crate::{Ciphertext, Circuit, ErrorKind, Options, Params, Program, Type, Value};

const FORMS: [Form; 2] = [Form::TwosComplement, Form::SignedDigits];

type Case = (for<'a> fn(Int<'a>, Int<'a>) -> Int<'a>, fn(i8, i8) -> i8);

/// Each operator beside Rust's own, for divisors above zero.
const CASES: [Case; 27] = [
    (|a, b| a + b, i8::wrapping_add),
    (|a, _| 5 - a, |a, _| 5i8.wrapping_sub(a)),
    (|a, b| a * b, i8::wrapping_mul),
    (|a, b| a / b, i8::div_euclid),
    (|a, b| a % b, i8::rem_euclid),
    (|a, b| a & b, |a, b| a & b),
    (|a, b| a | b, |a, b| a | b),
    (|a, b| a ^ b, |a, b| a ^ b),
    (|a, b| a << b, |a, b| a.unbounded_shl(b as u32)),
    (|a, b| a >> b, |a, b| a.unbounded_shr(b as u32)),
    (|a, _| -a, |a, _| a.wrapping_neg()),
    (|a, _| !a, |a, _| !a),
    (|a, b| a.lt(b), |a, b| (a < b).into()),
    (|a, b| a.le(b), |a, b| (a <= b).into()),
    (|a, b| a.gt(b), |a, b| (a > b).into()),
    (|a, b| a.ge(b), |a, b| (a >= b).into()),
    (|a, b| a.eq(b), |a, b| (a == b).into()),
    (|a, b| a.ne(b), |a, b| (a != b).into()),
    (|a, b| a.max(b), i8::max),
    (|a, b| a.min(b), i8::min),
    (
        |a, b| a.lt(0).select(b, 9),
        |a, b| if a < 0 { b } else { 9 },
    ),
    (|a, _| a.abs(), |a, _| a.wrapping_abs()),
    (|a, _| a.signum(), |a, _| a.signum()),
    (|a, _| a.square(), |a, _| a.wrapping_mul(a)),
    (|a, _| a.pow(5), |a, _| a.wrapping_pow(5)),
    (|a, _| a.round(2), |a, _| a.wrapping_add(2) & !3),
    (
        |a, _| (a & 3).lookup([7, -1, 0, 100]),
        |a, _| [7, -1, 0, 100][a as usize & 3],
    ),
];

fn compiled(builder: &Builder, form: Form) -> Program {
    let options = Options::new().threads(1);
    builder
        .finish(form, &options)
        .unwrap()
        .compile(&form.params(), &options)
        .unwrap()
}

#[test]
fn each_operator_is_the_one_it_says() {
    let builder = Builder::new();
    let (a, b) = (
        builder.input("a", Type::signed(8)),
        builder.input("b", Type::signed(8)),
    );
    CASES
        .iter()
        .enumerate()
        .for_each(|(index, case)| builder.output(&format!("y{index}"), case.0(a, b)));
    for program in FORMS.map(|form| compiled(&builder, form)) {
        for (a, b) in [
            (-128, 1),
            (-77, 3),
            (-1, 127),
            (0, 2),
            (5, 5),
            (100, 9),
            (127, 7),
        ] {
            let expected = CASES.map(|case| Value::from(case.1(a, b)));
            assert_eq!(
                program.simulate(&[a.into(), b.into()]).unwrap(),
                expected,
                "{a} and {b}"
            );
        }
    }
}

#[test]
fn exact_values_grow() {
    let builder = Builder::new();
    let x = builder.input("x", Type::signed(32)).exact();
    let cubic = x.pow(3) - 805 * x + 1;
    builder.output("y", cubic);
    assert_eq!(cubic.ty(), Type::signed(95));
    for program in FORMS.map(|form| compiled(&builder, form)) {
        for x in [i32::MIN, -1, 0, 12345, i32::MAX].map(i128::from) {
            assert_eq!(
                program.simulate(&[x.into()]).unwrap(),
                [(x.pow(3) - 805 * x + 1).into()]
            );
        }
    }
}

#[test]
fn the_first_mistake_is_reported_with_its_line() {
    let (builder, other) = (Builder::new(), Builder::new());
    let a = builder.input("a", Type::unsigned(8));
    let (sum, line) = (a + 256, line!());
    builder.output("y", sum + 0.5);
    let error = builder
        .finish(Form::default(), &Options::new())
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Value);
    assert!(
        error.to_string().contains(&format!("tests.rs:{line}:")),
        "{error}"
    );

    other.output("y", other.input("a", Type::unsigned(8)) + a);
    assert!(
        other
            .finish(Form::default(), &Options::new())
            .unwrap_err()
            .to_string()
            .contains("another builder")
    );
}

#[test]
fn a_widened_wrap_is_warned_of_and_found_with_its_line() {
    let builder = Builder::new();
    let [a, b] = ["a", "b"].map(|name| builder.input(name, Type::signed(8)));
    let (product, line) = (a * b, line!());
    builder.output("product", product.cast(Type::signed(16)));
    builder.output("hash", (a * 31 + b).wrapping().cast(Type::signed(16)));

    let warnings = builder.warnings();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert_eq!((warnings[0].file(), warnings[0].line()), (file!(), line));
    assert!(
        warnings[0]
            .to_string()
            .contains("cast an operand to i16 first")
    );

    assert_eq!(builder.wraps_on(&[5.into(), 6.into()]).unwrap(), []);
    let wraps = builder.wraps_on(&[100.into(), 3.into()]).unwrap();
    let expected = format!(
        "{}:{line}: the product 300 does not fit i8, and wraps to 44",
        file!()
    );
    assert_eq!(
        wraps.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [expected]
    );
}

#[test]
fn overflow_is_reported_as_by_rusts_integers() {
    let builder = Builder::new();
    let [a, b] = ["a", "b"].map(|name| builder.input(name, Type::signed(8)));
    let results = [
        a.overflowing_add(b),
        a.overflowing_sub(b),
        a.overflowing_mul(b),
    ];
    for (index, (value, wrapped)) in results.into_iter().enumerate() {
        builder.output(&format!("value{index}"), value);
        builder.output(&format!("wrapped{index}"), wrapped);
    }
    let values = [i8::MIN, -127, -12, -1, 0, 1, 11, 64, i8::MAX];
    for program in FORMS.map(|form| compiled(&builder, form)) {
        for (a, b) in values.into_iter().flat_map(|a| values.map(|b| (a, b))) {
            let expected = [
                a.overflowing_add(b),
                a.overflowing_sub(b),
                a.overflowing_mul(b),
            ];
            let expected = expected.map(|(value, wrapped)| [Value::from(value), wrapped.into()]);
            assert_eq!(
                program.simulate(&[a.into(), b.into()]).unwrap(),
                expected.concat()
            );
        }
    }
}

#[test]
fn lists_and_dictionaries_take_an_encrypted_index() {
    let builder = Builder::new();
    let list = ["a", "b", "c"].map(|name| builder.input(name, Type::signed(8)));
    let index = builder.input("index", Type::unsigned(8)).min(2);
    let key = builder.input("key", Type::unsigned(64));
    builder.output("read", index.lookup(list));
    builder.output("largest", builder.maximum(index.update(list, -100)));
    builder.output("value", key.lookup_key([(u64::MAX, -5), (77, 300)], 9));
    let record = key.lookup_record([(77, [1, -2]), (78, [3, 4])], [list[0], list[1]]);
    builder.output("field", record[1]);
    builder.output("known", key.is_in([0, 77]));
    for program in FORMS.map(|form| compiled(&builder, form)) {
        let run = |index: u8, key: u64| {
            let inputs = [(-3).into(), 50.into(), 7.into(), index.into(), key.into()];
            program.simulate(&inputs).unwrap()
        };
        assert_eq!(run(0, u64::MAX), [-3, 50, -5, 50, 0].map(Value::from));
        assert_eq!(run(1, 77), [50, 7, 300, -2, 1].map(Value::from));
        assert_eq!(run(200, 0), [7, 50, 9, 50, 1].map(Value::from));
    }
}

#[test]
fn exact_results_stay_exact_through_files_and_operators() {
    let options = Options::new().threads(1).insecure(true);
    let params = Params::preset("toy").unwrap();
    let (secret, server) = crate::keygen(&params, &options).unwrap();
    let builder = Builder::new();
    builder.output("is_large", builder.input("x", Type::unsigned(8)).gt(100));
    let saved = builder
        .finish(Form::default(), &options)
        .unwrap()
        .to_bytes();
    let program = Circuit::from_bytes(&saved)
        .unwrap()
        .compile(&params, &options)
        .unwrap();
    let input = secret.encrypt(200, Type::unsigned(8)).unwrap();
    let result = server.run(&program, &[input.into()], &options).unwrap();
    let result = Ciphertext::from_bytes(&result.to_bytes()).unwrap();

    let evaluator = Evaluator::new(&server);
    let apply = |operation, a: &Ciphertext, b| {
        let arguments = [Argument::Encrypted(a.clone()), b];
        let results = evaluator.apply(&operation, &arguments, &options);
        results.map(|mut results| results.remove(0))
    };
    let one = || Argument::Encrypted(result.clone());
    for _ in 0..3 {
        let two = apply(Operation::Add, &result, one()).unwrap();
        let three = apply(Operation::Add, &two, one()).unwrap();
        assert_eq!(
            (secret.decrypt(&three).unwrap(), three.ty()),
            (3.into(), Type::unsigned(2))
        );
    }
    assert_eq!(evaluator.programs_kept(), 2);

    let typed = Encrypted::<u8>::try_from(result).unwrap() + 255;
    assert_eq!(typed.compute(&server).unwrap().decrypt(&secret), Ok(0));
}

#[test]
fn a_saved_circuit_says_which_preset_it_needs() {
    let builder = Builder::new();
    builder.output("y", builder.input("x", Type::unsigned(4)) + 1);
    for form in FORMS {
        let saved = builder.finish(form, &Options::new()).unwrap().to_bytes();
        assert_eq!(Circuit::from_bytes(&saved).unwrap().form(), form);
    }
}
