//! What the planner makes of whole operations, by the cost model and with their results checked.

use num_bigint::BigInt;

use super::tests::Random;
use super::{Binary, Form, Operand, Term, Trace};
use crate::circuit::Body;
use crate::plan::plan;
use whorl_program::budget::Budget;
use whorl_program::cancel::Cancel;
use whorl_program::port::Type;
use whorl_program::program::Program;

struct Planned {
    widths: Vec<u32>,
    program: Program,
}

impl Planned {
    fn new(widths: &[u32], budget: Budget, build: impl Fn(&mut Trace, &[Operand]) -> Term) -> Self {
        let mut trace = Trace::default();
        let mut inputs = Vec::new();
        for (place, &width) in widths.iter().enumerate() {
            inputs.push(
                trace
                    .input(&format!("x{place}"), Type::unsigned(width))
                    .unwrap()
                    .into(),
            );
        }
        let output = build(&mut trace, &inputs);
        let form = Form::TwosComplement {
            threads: 1,
            costs: budget.costs,
        };
        let circuit = trace.lower(&[("y".into(), output)], form).unwrap();
        let Body::Logic { logic, outputs, .. } = circuit.body() else {
            unreachable!("the default form is logic")
        };
        let program = plan(&[(logic, outputs)], &budget, 1, Cancel::NEVER).unwrap();
        assert!(program.fits(&budget));
        println!("{:.0} g: {:?}", program.time(&budget, 1), program.mix());
        Self {
            widths: widths.to_vec(),
            program,
        }
    }

    fn run(&self, values: &[u64]) -> u64 {
        let mut bits = Vec::new();
        for (value, &width) in values.iter().zip(&self.widths) {
            bits.extend((0..width).map(|at| value >> at & 1 == 1));
        }
        let outputs = self.program.evaluate(&bits);
        outputs
            .iter()
            .rev()
            .fold(0, |value, &bit| 2 * value + u64::from(bit))
    }

    fn time(&self) -> f64 {
        self.program.time(&Budget::EXAMPLE, 1)
    }
}

#[test]
fn controls_make_32_bit_operations_quicker() {
    type Plain = fn(u32, u32) -> u32;
    let cases: [(Binary, Plain, f64); 4] = [
        (Binary::Multiply, u32::wrapping_mul, 320.0),
        (Binary::FloorDivide, |a, b| a / b, 1100.0),
        (Binary::ShiftRight, |a, b| a >> b, 80.0),
        (Binary::Maximum, u32::max, 110.0),
    ];
    for (operation, plain, most) in cases {
        let build =
            |trace: &mut Trace, x: &[Operand]| trace.binary(operation, &x[0], &x[1]).unwrap();
        let planned = Planned::new(&[32, 32], Budget::EXAMPLE, build);
        let by_gates = Planned::new(&[32, 32], Budget::EXAMPLE.without_controls(), build);
        for (a, b) in [(0xdead_beef, 13), (u32::MAX, 31), (2, 3)] {
            let expected = u64::from(plain(a, b));
            assert_eq!(
                [&planned, &by_gates].map(|form| form.run(&[a.into(), b.into()])),
                [expected; 2]
            );
        }
        assert!(
            planned.time() < by_gates.time().min(most),
            "{operation:?}: {}",
            planned.time()
        );
    }
}

#[test]
fn one_of_256_words_is_read_in_160_g() {
    let mut widths = vec![32; 257];
    widths[0] = 8;
    let planned = Planned::new(&widths, Budget::EXAMPLE, |trace, x| {
        trace.lookup(&x[1..], &x[0], None).unwrap()
    });
    let mut random = Random(1);
    let mut values: Vec<u64> = (0..257).map(|_| random.below(1 << 32) as u64).collect();
    for index in [0, 77, 255] {
        values[0] = index;
        assert_eq!(planned.run(&values), values[1 + index as usize]);
    }
    assert!(planned.time() <= 160.0, "{}", planned.time());
}

#[test]
fn one_of_100_000_keys_is_found_in_1000_g() {
    let mut random = Random(2);
    let mut numbers =
        |bound: usize| -> Vec<u64> { (0..100_000).map(|_| random.below(bound) as u64).collect() };
    let (keys, values) = (numbers(usize::MAX), numbers(1 << 32));
    let clear = |numbers: &[u64]| -> Vec<Operand> {
        numbers
            .iter()
            .map(|&number| Operand::Integer(BigInt::from(number)))
            .collect()
    };
    let planned = Planned::new(&[64], Budget::EXAMPLE, |trace, x| {
        trace
            .find(&clear(&keys), &[&clear(&values)], &x[0], &clear(&[7]), None)
            .unwrap()[0]
    });
    for place in [0, 1, 2, 50_000, 99_999] {
        assert_eq!(planned.run(&[keys[place]]), values[place]);
        assert_eq!(planned.run(&[keys[place] ^ 1 << (place % 64)]), 7);
    }
    assert!(planned.time() <= 1000.0, "{}", planned.time());
}
