//! Each operation's two forms against its meaning in the clear, and that against Rust's integers.

use std::sync::Arc;

use num_bigint::BigInt;

use super::{divide, load, read, shift_down, sum};
use crate::arithmetic::carry::Networks;
use crate::arithmetic::multiply::Place;
use crate::arithmetic::{Gates, LogicGates, Word};
use crate::integer::tests::Random;
use crate::logic::{Logic, Operation, Signal};
use whorl_program::budget::Budget;
use whorl_program::program::{Bit, Builder, Program};
use whorl_program::sum::{Sum, Wire, torus};

/// The operation on these operands by CMux alone, with outputs that can be inputs again.
fn by_cmux(operation: &dyn Operation, operands: &[Signal], inputs: usize) -> Program {
    let mut builder = Builder::new(Budget::EXAMPLE, inputs);
    let operand = |signal: &Signal| match signal.as_constant() {
        Some(bit) => Bit::new(Sum::of_constant(torus(bit.into(), 2)), 2),
        None => Bit::new(Wire(signal.node() as u32 - 1).into(), 2),
    };
    let operands: Vec<Bit> = operands.iter().map(operand).collect();
    let results = operation.cmux(&mut builder, &operands).unwrap().unwrap();
    let recoded = |bit: &Bit| builder.recode(&bit.sum, bit.bits, 2).unwrap();
    let outputs = results.iter().map(recoded).collect();
    builder.finish(outputs).unwrap()
}

/// Checks the one operation that `build` makes of words of these widths, and gives its work by CMux.
fn check(
    widths: &[usize],
    build: impl Fn(&mut dyn Gates, &[Vec<Signal>]) -> Vec<Signal>,
    expected: impl Fn(&[u128]) -> u128,
) -> f64 {
    let mut logic = Logic::default();
    let words: Vec<Vec<Signal>> = widths
        .iter()
        .map(|&width| (0..width).map(|_| logic.input()).collect())
        .collect();
    let outputs = build(&mut LogicGates::new(&mut logic, Networks::RIPPLES), &words);
    let [call] = logic.calls() else {
        panic!("{} operations for {widths:?}", logic.calls().len())
    };
    let reloaded: Arc<dyn Operation> = load(call.operation.kind(), &call.operation.save()).unwrap();
    assert_eq!(reloaded.save(), call.operation.save());
    let program = by_cmux(&*reloaded, &call.operands, logic.inputs());
    assert!(program.fits(&Budget::EXAMPLE));
    let (gates, gate_outputs) = logic.in_gates(&outputs, 1);

    let mut random = Random(widths[0] as u64);
    for round in 0..40 {
        let mut value = |&width: &usize| {
            let bits = (0..width).fold(0, |value, _| 2 * value + random.below(2) as u128);
            match if round < 2 { round } else { random.below(6) } {
                0 => 0,
                1 => u128::MAX >> (128 - width),
                2 => bits >> random.below(width),
                _ => bits,
            }
        };
        let values: Vec<u128> = widths.iter().map(&mut value).collect();
        let bits_of = |value: u128, width: usize| (0..width).map(move |at| value >> at & 1 == 1);
        let inputs: Vec<bool> = values
            .iter()
            .zip(widths)
            .flat_map(|(&value, &width)| bits_of(value, width))
            .collect();
        let lanes: Vec<u64> = inputs
            .iter()
            .map(|&bit| u64::from(bit).wrapping_neg())
            .collect();
        let simulated = |logic: &Logic, outputs: &[Signal]| -> Vec<bool> {
            logic
                .simulate(&lanes, outputs)
                .iter()
                .map(|&lanes| lanes != 0)
                .collect()
        };
        let expected: Vec<bool> = bits_of(expected(&values), outputs.len()).collect();
        assert_eq!(simulated(&logic, &outputs), expected, "{values:?}");
        assert_eq!(
            simulated(&gates, &gate_outputs),
            expected,
            "{values:?} by gates"
        );
        assert!(program.is_exact_on(&inputs), "{values:?}");
        assert_eq!(program.evaluate(&inputs), expected, "{values:?} by CMux");
    }
    program.work(&Budget::EXAMPLE)
}

fn as_signed(value: u128, width: usize) -> i128 {
    (value << (128 - width)) as i128 >> (128 - width)
}

#[test]
fn a_read_gives_the_entry_at_its_index() {
    for (index_bits, width) in [(1, 8), (2, 1), (3, 5), (5, 100), (7, 3), (8, 32)] {
        let mut widths = vec![index_bits];
        widths.resize(1 + (1 << index_bits), width);
        let work = check(
            &widths,
            |gates, words| read(gates, &words[0], &words[1..]),
            |values| values[1 + values[0] as usize],
        );
        assert!(work <= 160.0, "{work} for {index_bits} and {width} bits");
    }
}

#[test]
fn a_read_folds_constant_index_bits_and_clear_entries() {
    let (mut logic, bits) = Logic::with_inputs(9);
    let entries: Vec<Vec<Signal>> = bits[1..].chunks(2).map(<[_]>::to_vec).collect();
    let mut gates = LogicGates::new(&mut logic, Networks::RIPPLES);
    assert_eq!(
        read(&mut gates, &[Signal::FALSE, Signal::TRUE], &entries),
        entries[2]
    );
    let clear = [0, 0, 0, 1].map(|bit| vec![Signal::constant(bit == 1)]);
    read(&mut gates, &bits[..2], &clear);
    let kinds: Vec<_> = logic
        .calls()
        .iter()
        .map(|call| call.operation.kind())
        .collect();
    assert_eq!(kinds, ["table"]);
}

#[test]
fn a_shift_fills_from_the_top() {
    for (width, amount_bits, signed) in
        [(8, 3, false), (13, 5, true), (64, 7, false), (100, 2, true)]
    {
        let build = |gates: &mut dyn Gates, words: &[Vec<Signal>]| {
            let fill = if signed {
                words[0][width - 1]
            } else {
                Signal::FALSE
            };
            shift_down(gates, &words[0], &Word::unsigned(words[1].clone()), fill)
        };
        check(&[width, amount_bits], build, |values| match signed {
            true => (as_signed(values[0], width) >> values[1]) as u128,
            false => values[0] >> values[1],
        });
    }
}

#[test]
fn a_division_gives_quotient_and_remainder() {
    for (long, short) in [(4, 4), (9, 5), (5, 9), (32, 32), (63, 17)] {
        let build = |gates: &mut dyn Gates, words: &[Vec<Signal>]| {
            let (quotient, remainder) = divide(gates, &words[0], &words[1]);
            [quotient, remainder].concat()
        };
        let work = check(&[long, short], build, |values| match values[1] {
            0 => values[0] << long | ((1 << long) - 1),
            divisor => (values[0] % divisor) << long | (values[0] / divisor),
        });
        assert!((long, short) != (32, 32) || work < 1000.0, "{work}");
    }
}

#[test]
fn a_product_is_counted_in_the_exponent() {
    let place = Place {
        shift: 0,
        subtract: false,
    };
    for (left, right, width) in [(8, 8, 16), (13, 7, 17), (32, 32, 32), (64, 63, 127)] {
        let build = |gates: &mut dyn Gates, words: &[Vec<Signal>]| {
            let words = [0, 1].map(|at| Word::unsigned(words[at].clone()));
            sum(
                gates,
                &words,
                BigInt::ZERO,
                vec![],
                vec![(0, 1, place)],
                width,
            )
        };
        let work = check(&[left, right], build, |values| values[0] * values[1]);
        assert!(width != 32 || work < 260.0, "{work}");
    }
}

#[test]
fn signed_multiples_squares_and_constant_bits_are_counted() {
    let build = |gates: &mut dyn Gates, words: &[Vec<Signal>]| {
        let mut words: Vec<Word> = words
            .iter()
            .map(|bits| Word {
                bits: bits.clone(),
                signed: true,
            })
            .collect();
        words[2].bits[0] = Signal::TRUE;
        words[2].bits[3] = Signal::FALSE;
        let multiples = vec![(0, BigInt::from(-1_234_567)), (2, BigInt::from(3195))];
        let place = |shift, subtract| Place { shift, subtract };
        let products = vec![
            (0, 1, place(3, true)),
            (1, 1, place(0, false)),
            (2, 2, place(1, true)),
        ];
        sum(gates, &words, BigInt::from(-77), multiples, products, 41)
    };
    check(&[15, 12, 9], build, |values| {
        let (a, b) = (as_signed(values[0], 15), as_signed(values[1], 12));
        let c = as_signed(values[2] & !8 | 1, 9);
        (-77 - 1_234_567 * a + 3195 * c - 8 * a * b + b * b - 2 * c * c) as u128
    });
}

#[test]
fn forged_sizes_are_refused() {
    for (kind, words) in [
        ("read", &[64, 1][..]),
        ("read", &[2, 0]),
        ("read", &[2, 1, 0]),
        ("shift", &[8, 4]),
        ("divide", &[1 << 20, 8, 1, 1]),
        ("divide", &[8, 0, 1, 1]),
        ("sum", &[8, 0, 0, 1, 1, u64::MAX]),
        ("sum", &[8, 0, 0, 1, 1, 1, 8, 0, 1, 5, 0, 0, 0]),
    ] {
        assert!(load(kind, words).is_none(), "{kind} {words:?}");
    }
}
