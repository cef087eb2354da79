use num_bigint::BigInt;

use super::*;
use crate::logic::Xorshift;

const PRIME: u64 = 4_293_918_721;

/// The depth and the products, once the program has agreed with the logic on random patterns.
fn checked(logic: &Logic, outputs: &[Signal], modulus: u64) -> (usize, usize) {
    let program = lower(logic, outputs, modulus);
    let mut random = Xorshift::default();
    for round in 0..4 {
        let mut inputs: Vec<u64> = (0..logic.inputs()).map(|_| random.word()).collect();
        // Long carries need operands that nearly agree.
        let half = inputs.len() / 2;
        for bit in (0..half).filter(|_| round > 1) {
            let rare = (0..4).fold(u64::MAX, |rare, _| rare & random.word());
            inputs[half + bit] = inputs[bit] ^ rare ^ if round == 2 { 0 } else { u64::MAX };
        }
        let got = program.simulate(64, |input, row| (inputs[input] >> row & 1) as u32);
        for (got, word) in got.iter().zip(logic.simulate(&inputs, outputs)) {
            let expected: Vec<_> = (0..64).map(|row| (word >> row & 1) as u32).collect();
            assert_eq!(*got, expected);
        }
    }
    (program.depth(), program.products())
}

fn less(logic: &mut Logic, x: &[Signal], y: &[Signal]) -> Signal {
    let pairs = x.iter().zip(y);
    pairs.fold(Signal::FALSE, |less, (&x, &y)| logic.majority(!x, y, less))
}

#[test]
fn random_logic_keeps_its_function_under_every_kind_of_modulus() {
    let mut random = Xorshift::default();
    for round in 0..200 {
        let (mut logic, mut signals) = Logic::with_inputs(2 + round % 9);
        signals.push(Signal::TRUE);
        for _ in 0..80 {
            let reach = [3, 8, 100][round % 3].min(signals.len());
            let [x, y] = [reach, signals.len()].map(|reach| {
                let draw = random.word() >> 8;
                signals[signals.len() - 1 - (draw >> 1) as usize % reach].inverted_if(draw & 1 == 1)
            });
            signals.push(match random.word() >> 62 {
                0 => logic.xor(x, y),
                _ => logic.and(x, y),
            });
        }
        let outputs: Vec<_> = signals.iter().rev().step_by(7).copied().collect();
        checked(&logic, &outputs, [PRIME, 2, 256, 3, 17][round % 5]);
    }
}

#[test]
fn ripples_become_trees() {
    let (mut logic, bits) = Logic::with_inputs(64);
    let (x, y) = bits.split_at(32);
    let compared = less(&mut logic, x, y);
    assert_eq!(checked(&logic, &[compared], PRIME), (6, 89));

    let all = x.iter().fold(Signal::TRUE, |all, &x| logic.and(all, x));
    assert_eq!(checked(&logic, &[all], PRIME), (5, 31));
    let parity = x.iter().fold(Signal::FALSE, |odd, &x| logic.xor(odd, x));
    assert_eq!(checked(&logic, &[parity], PRIME), (5, 31));
    assert_eq!(checked(&logic, &[parity], 2), (0, 0));

    let mut carry = Signal::FALSE;
    let mut sum = Vec::new();
    for (&x, &y) in x.iter().zip(y) {
        let half = logic.xor(x, y);
        sum.push(logic.xor(half, carry));
        carry = logic.majority(x, y, carry);
    }
    let (depth, products) = checked(&logic, &sum, PRIME);
    assert!(depth == 6 && products < 260, "{depth} {products}");
}

#[test]
fn what_is_not_critical_stays_a_ripple() {
    let (mut logic, bits) = Logic::with_inputs(72);
    let long = less(&mut logic, &bits[..32], &bits[36..68]);
    let short = less(&mut logic, &bits[32..36], &bits[68..]);
    assert_eq!(checked(&logic, &[long, short], PRIME), (6, 89 + 7));
}

#[test]
fn an_or_of_exclusive_cases_takes_no_product() {
    fn compare(logic: &mut Logic, x: &[Signal], y: &[Signal]) -> (Signal, Signal) {
        if let ([x], [y]) = (x, y) {
            return (logic.and(!*x, *y), !logic.xor(*x, *y));
        }
        let half = x.len() / 2;
        let (low_less, low_equal) = compare(logic, &x[..half], &y[..half]);
        let (high_less, high_equal) = compare(logic, &x[half..], &y[half..]);
        let decided_low = logic.and(high_equal, low_less);
        let less = logic.or(high_less, decided_low);
        (less, logic.and(high_equal, low_equal))
    }
    let (mut logic, bits) = Logic::with_inputs(64);
    let (less, _) = compare(&mut logic, &bits[..32], &bits[32..]);
    // The least is 89, and with a product for each of its 31 ORs it would take 120.
    let (depth, products) = checked(&logic, &[less], PRIME);
    assert!(depth == 6 && products <= 94, "{depth} {products}");
}

/// Three columns of 13 bits. The last is stored in limbs of 3.
fn digits(rows: &[[u32; 3]]) -> impl Fn(usize, usize, usize) -> u32 + Sync {
    |column, part, row| match column {
        2 => rows[row][2] >> (3 * part) & 7,
        _ => rows[row][column] >> part & 1,
    }
}

#[test]
fn random_totals_are_exact_however_little_room_there_is() {
    let mut random = Xorshift::default();
    let mut draw = |bound: usize| (random.word() >> 20) as usize % bound;
    let mut lowered_count = 0;
    for round in 0..150 {
        // Rows at the ends of the ranges bring the sums nearest to wrapping.
        let cell = |kind: usize, value: usize| [value as u32, 8191, 4096, 4095][kind];
        let row = |_| [(); 3].map(|()| cell(round % 4, draw(8192)));
        let rows: Vec<[u32; 3]> = (0..16).map(row).collect();
        let column = |of: &dyn Fn([u32; 3]) -> i64| -> Vec<BigInt> {
            rows.iter().map(|&row| of(row).into()).collect()
        };
        let mut a = Aggregation::default();
        let (x, y) = (a.bits(0, 13), a.bits(1, 13));
        let constant = draw(2_000_000) as i64 - 1_000_000;
        let mut numbers = vec![
            (a.word(&x, false), column(&|row| row[0].into())),
            (
                a.word(&y, true),
                column(&|row| i64::from(row[1]) << 51 >> 51),
            ),
            (a.limbs(2, 13, 3), column(&|row| row[2].into())),
            (a.constant(constant), column(&|_| constant)),
        ];
        for _ in 0..3 {
            let [(p, ps), (q, qs)] = [(); 2].map(|()| numbers[draw(numbers.len())].clone());
            let pairs = ps.iter().zip(&qs);
            numbers.push(match draw(3) {
                0 => (a.add(p, q), pairs.map(|(p, q)| p + q).collect()),
                1 => (a.sub(p, q), pairs.map(|(p, q)| p - q).collect()),
                _ => (a.mul(p, q), pairs.map(|(p, q)| p * q).collect()),
            });
        }
        let mask = !less(a.logic(), &x, &y);
        let chosen: Vec<_> = (0..16).filter(|&at| rows[at][0] >= rows[at][1]).collect();
        a.count(mask);
        a.any(mask);
        let mut expected = vec![chosen.len().into(), BigInt::from(!chosen.is_empty())];
        for (number, values) in numbers {
            a.sum(mask, number);
            expected.push(chosen.iter().map(|&at| &values[at]).sum());
        }
        if let Ok(lowered) = a.lower([PRIME, 65537, 12289][round % 3], 16) {
            assert_eq!(lowered.simulate(16, &digits(&rows)), expected, "{round}");
            lowered_count += 1;
        }
    }
    assert!(lowered_count > 130, "{lowered_count}");
}

#[test]
fn a_total_that_fits_is_one_limb_and_one_that_cannot_is_refused() {
    let mut a = Aggregation::default();
    let [x, y] = [0, 1].map(|column| a.limbs(column, 8, 8));
    let difference = a.sub(x, y);
    a.sum(Signal::TRUE, difference);
    assert_eq!(a.lower(PRIME, 1_000_000).unwrap().limbs(), 1);
    let product = a.mul(x, y);
    a.sum(Signal::TRUE, product);
    let refusal = a.lower(PRIME, 1_000_000).unwrap_err();
    assert!(matches!(refusal, Error::TooManyRows { .. }));
}
