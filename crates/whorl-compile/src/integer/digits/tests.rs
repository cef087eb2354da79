//! The thesis's algorithms on digits of all three values.

use super::machine::{Digit, Machine};
use crate::integer::tests::{LUT5, Random};
use whorl_program::program::Program;

type Operation = fn(&mut Machine, &[Digit], &[Digit]) -> Vec<Digit>;

type Plain = fn(i128, i128) -> i128;

const EXACT: usize = usize::MAX;

fn scale(machine: &mut Machine, x: &[Digit], scalar: i32) -> Vec<Digit> {
    let parts = machine.multiples(x, &scalar.into(), EXACT);
    machine.sum_all(&parts, EXACT)
}

fn maximum(machine: &mut Machine, x: &[Digit], y: &[Digit]) -> Vec<Digit> {
    let less = machine.less(x, y);
    machine.select(less, y, x)
}

/// An operation from two fresh numbers to a fresh one, as the thesis counts it. Each input digit is a
/// lookup of two bits, and each output digit has a lookup for being 1 and one for being −1.
struct Bench {
    program: Program,
    length: usize,
}

impl Bench {
    fn new(length: usize, operation: Operation) -> Self {
        let (mut machine, bits) = Machine::new(LUT5, 4 * length).unwrap();
        let mut digits = Vec::new();
        for pair in bits.chunks(2) {
            let selector = [(machine.digit(pair[0]), 1), (machine.digit(pair[1]), 2)];
            digits.push(machine.lookup(&selector, |code| [0, 1, -1, 0][code as usize]));
        }
        let result = operation(&mut machine, &digits[..length], &digits[length..]);
        let mut outputs = Vec::new();
        for digit in result {
            machine.refresh(digit);
            for value in [1, -1] {
                let is_value = machine.lookup(&[(digit, 1)], |found| (found == value).into());
                outputs.push(machine.signal(is_value));
            }
        }
        Self {
            program: machine.finish(&outputs).unwrap(),
            length,
        }
    }

    /// The bootstraps and depth, without the lookups that only carry digits in and out.
    fn cost(&self) -> (usize, usize) {
        let inputs = self.program.inputs();
        let (mut depths, mut count) = (vec![0; inputs], 0);
        for lookup in self.program.lookups() {
            let terms = lookup.sum.terms();
            let is_ours =
                terms.len() > 1 && terms.iter().any(|(wire, _)| wire.0 as usize >= inputs);
            let deepest = terms
                .iter()
                .map(|(wire, _)| depths[wire.0 as usize])
                .max()
                .unwrap();
            depths.push(deepest + usize::from(is_ours));
            count += usize::from(is_ours);
        }
        (count, depths.into_iter().max().unwrap())
    }

    fn check(&self, digits: &[i128], expected: Plain) {
        let value = |digits: &[i128]| {
            digits
                .iter()
                .rev()
                .fold(0, |value, digit| 2 * value + digit)
        };
        let bits: Vec<bool> = digits
            .iter()
            .flat_map(|&digit| [digit == 1, digit == -1])
            .collect();
        assert!(self.program.is_exact_on(&bits));
        let result = self.program.evaluate(&bits);
        let result: Vec<i128> = result
            .chunks(2)
            .map(|pair| i128::from(pair[0]) - i128::from(pair[1]))
            .collect();
        let (x, y) = digits.split_at(self.length);
        assert_eq!(
            value(&result),
            expected(value(x), value(y)),
            "{x:?} and {y:?}"
        );
    }
}

type Row = (
    &'static str,
    Operation,
    Plain,
    &'static [(usize, usize, usize)],
);

/// Table 3.5: each operation with its digits, bootstraps and depth.
const TABLE: [Row; 12] = [
    (
        "add",
        |m, x, y| m.add(x, y, EXACT),
        |x, y| x + y,
        &[(4, 8, 2), (16, 32, 2), (32, 64, 2)],
    ),
    (
        "x 4095",
        |m, x, _| scale(m, x, 4095),
        |x, _| x * 4095,
        &[(16, 32, 2)],
    ),
    (
        "x 4096",
        |m, x, _| scale(m, x, 4096),
        |x, _| x * 4096,
        &[(16, 0, 0)],
    ),
    (
        "x 4097",
        |m, x, _| scale(m, x, 4097),
        |x, _| x * 4097,
        &[(16, 32, 2)],
    ),
    (
        "x 805",
        |m, x, _| scale(m, x, 805),
        |x, _| x * 805,
        &[(16, 114, 6)],
    ),
    (
        "x 3195",
        |m, x, _| scale(m, x, 3195),
        |x, _| x * 3195,
        &[(16, 114, 6)],
    ),
    (
        "multiply",
        |m, x, y| m.multiply(x, y, EXACT),
        |x, y| x * y,
        &[(4, 40, 7), (8, 176, 15), (16, 725, 23), (32, 2617, 41)],
    ),
    (
        "square",
        |m, x, _| m.square(x, EXACT),
        |x, _| x * x,
        &[(4, 24, 5), (8, 122, 11), (16, 488, 19), (32, 1837, 27)],
    ),
    (
        "signum",
        |m, x, _| vec![m.of_sign(x, i32::signum)],
        |x, _| x.signum(),
        &[(32, 11, 3)],
    ),
    ("maximum", maximum, i128::max, &[(32, 109, 6)]),
    (
        "round at 5",
        |m, x, _| m.round(x, 5, EXACT),
        |x, _| (x + 16) >> 5 << 5,
        &[(32, 56, 4)],
    ),
    (
        "round at 1",
        |m, x, _| m.round(x, 1, EXACT),
        |x, _| (x + 1) >> 1 << 1,
        &[],
    ),
];

#[test]
fn every_count_and_depth_of_table_3_5_is_met() {
    let mut random = Random(35);
    for (name, operation, expected, sizes) in TABLE {
        for &(length, bootstraps, depth) in sizes {
            let bench = Bench::new(length, operation);
            let cost = bench.cost();
            println!(
                "{name}, {length} digits: {cost:?} against {:?}",
                (bootstraps, depth)
            );
            assert!(
                cost.0 <= bootstraps && cost.1 <= depth,
                "{name}, {length} digits: {cost:?}"
            );
            assert!(2 * cost.0 >= bootstraps, "{name}: the count misses lookups");
            for _ in 0..40 {
                bench.check(
                    &(0..2 * length)
                        .map(|_| random.below(3) as i128 - 1)
                        .collect::<Vec<_>>(),
                    expected,
                );
            }
        }
    }
}

#[test]
fn every_spelling_of_short_numbers_gives_the_right_result() {
    for (_, operation, expected, _) in TABLE {
        for length in 1..=4 {
            let bench = Bench::new(length, operation);
            for code in 0..3i128.pow(2 * length as u32) {
                let digits: Vec<i128> = (0..2 * length as u32)
                    .map(|at| code / 3i128.pow(at) % 3 - 1)
                    .collect();
                bench.check(&digits, expected);
            }
        }
    }
}

#[test]
fn repeated_digits_keep_the_budget() {
    let mut random = Random(9);
    let same: [(Operation, Plain); 3] = [
        (|m, x, _| m.add(x, x, EXACT), |x, _| 2 * x),
        (|m, x, _| m.multiply(x, x, EXACT), |x, _| x * x),
        (
            |m, x, _| vec![m.of_sign(&[x[0], x[1], x[0], x[1], x[1], x[1], x[1]], i32::signum)],
            |x, _| x.signum(),
        ),
    ];
    for (operation, expected) in same {
        let bench = Bench::new(2, operation);
        assert!(bench.program.fits(&LUT5));
        for _ in 0..60 {
            bench.check(&[0; 4].map(|_| random.below(3) as i128 - 1), expected);
        }
    }
}
