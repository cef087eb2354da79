use super::{Builder, Form, Int};
use crate::{ErrorKind, Options, Program, Type, Value};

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
