use super::*;
use crate::sum::{Torus, torus};

const BUDGET: Budget = Budget::EXAMPLE;
const QUARTER: Torus = torus(1, 2);

/// SplitMix64's mixer.
pub(crate) fn hash(seed: usize) -> usize {
    let mut word = (seed as u64)
        .wrapping_add(1)
        .wrapping_mul(0x9e3779b97f4a7c15);
    word = (word ^ word >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
    (word ^ word >> 27).wrapping_mul(0x94d049bb133111eb) as usize >> 8
}

pub(crate) fn bits_of(value: usize, width: usize) -> Vec<bool> {
    (0..width).map(|bit| value >> bit & 1 == 1).collect()
}

fn inputs(wires: std::ops::Range<usize>) -> Vec<Bit> {
    wires
        .map(|wire| Bit::new(Wire(wire as u32).into(), 2))
        .collect()
}

fn random_bit(index: usize, output: usize) -> bool {
    hash(index << 12 | output) & 1 == 1
}

fn random_table(builder: &mut Builder, index: &[Bit], width: usize, bits: u32) -> Vec<Sum> {
    let entry = |index, output| torus(random_bit(index, output).into(), bits);
    builder.table(index, width, entry).unwrap()
}

pub(crate) fn table_program(index_bits: usize, width: usize) -> Program {
    let mut builder = Builder::new(BUDGET, index_bits);
    let outputs = random_table(&mut builder, &inputs(0..index_bits), width, 2);
    builder.finish(outputs).unwrap()
}

/// Whether the number that these bits spell, highest first, is a multiple of `modulus`.
pub(crate) fn remainder_automaton(bits: usize, modulus: usize) -> Program {
    let mut builder = Builder::new(BUDGET, bits);
    let digits = builder.digits(&inputs(0..bits)).unwrap();
    let mut rows = vec![builder.row(&[]); modulus];
    rows[0] = builder.row(&[QUARTER]);
    for digit in digits {
        let next = |state: usize| [0, 1, 2, 3].map(|value| rows[(4 * state + value) % modulus]);
        let choices: Vec<[Row; 4]> = (0..modulus).map(next).collect();
        rows = choices
            .iter()
            .map(|next| builder.choose(digit, next))
            .collect();
    }
    let output = builder.extract(&[(rows[0], 0)]).unwrap();
    builder.finish(output).unwrap()
}

/// Inputs are a 2-bit index and four 3-bit words. Gives the word at the index, moved down by the index.
pub(crate) fn read_and_shift() -> Program {
    let mut builder = Builder::new(BUDGET, 14);
    let digit = builder.digits(&inputs(0..2)).unwrap()[0];
    let mut rows = Vec::new();
    for word in 0..4 {
        let sums: Vec<Sum> = (0..3).map(|bit| Wire(2 + 3 * word + bit).into()).collect();
        rows.push(builder.pack(&sums, 128).unwrap());
    }
    let word = builder.choose(digit, &rows);
    let shifted = [0, 1, 2, 3].map(|distance| builder.rotate(word, -128 * distance));
    let row = builder.choose(digit, &shifted);
    let outputs = builder
        .extract(&[(row, 0), (row, 128), (row, 256)])
        .unwrap();
    builder.finish(outputs).unwrap()
}

fn gadgets(program: &Program) -> Vec<u8> {
    let gadget = |node: &Node| match node {
        Node::Promote(promote) => Some(promote.gadget),
        _ => None,
    };
    program.nodes().iter().filter_map(gadget).collect()
}

#[test]
fn tables_of_every_shape_give_their_entries() {
    for (index_bits, width) in [(1, 1), (3, 2), (8, 8), (7, 80), (12, 12), (3, 1500)] {
        let program = table_program(index_bits, width);
        assert!(program.fits(&BUDGET) && program.is_plausible());
        assert!(program.log2_failure(&BUDGET) < -116.0);
        for trial in 0..64 {
            let index = hash(trial) % (1 << index_bits);
            let expected: Vec<bool> = (0..width).map(|bit| random_bit(index, bit)).collect();
            assert_eq!(program.evaluate(&bits_of(index, index_bits)), expected);
        }
    }
}

#[test]
fn results_of_tables_leave_without_a_refresh_and_near_their_predicted_cost() {
    for (bits, most) in [(8, 15.0), (12, 22.0), (16, 40.0)] {
        let program = table_program(bits, bits);
        assert_eq!(
            (program.mix().lookups, program.mix().promotes),
            (0, bits / 2)
        );
        let predicted = BUDGET.table_cost(bits, 0, bits).unwrap();
        let work = program.work(&BUDGET);
        assert!(predicted <= work && work < most, "{predicted} {work}");
    }
}

#[test]
fn index_bits_may_be_constant_inverted_repeated_or_at_a_half() {
    let mut builder = Builder::new(BUDGET, 3);
    let [a, b, c] = [0, 1, 2].map(|wire| Sum::from(Wire(wire)));
    let index = [
        Bit::new(&(&a + &b) * 2, 1),
        Bit::new((-&c).shifted(QUARTER), 2),
        Bit::new(Sum::of_constant(QUARTER), 2),
        Bit::new((-&a).shifted(QUARTER), 2),
        Bit::new(&(&b + &c) * 2, 1),
        Bit::new((&a * 2).shifted(torus(1, 1)), 1),
        Bit::new(b.clone(), 2),
        Bit::new(b, 2),
    ];
    let outputs = random_table(&mut builder, &index, 5, 2);
    let program = builder.finish(outputs).unwrap();
    for x in 0..8 {
        let [a, b, c] = [0, 1, 2].map(|bit| x >> bit & 1);
        let bits = [a ^ b, 1 - c, 1, 1 - a, b ^ c, 1 - a, b, b];
        let index = bits.iter().rev().fold(0, |index, bit| 2 * index + bit);
        let expected: Vec<bool> = (0..5).map(|bit| random_bit(index, bit)).collect();
        assert_eq!(program.evaluate(&bits_of(x, 3)), expected);
    }
}

#[test]
fn selected_wires_keep_their_noise_and_so_are_refreshed() {
    let program = read_and_shift();
    assert_eq!((program.mix().lookups, program.mix().packed), (3, 12));
    for x in (0..200).map(|trial| hash(trial) % (1 << 14)) {
        let word = x >> (2 + 3 * (x & 3)) & 7;
        assert_eq!(
            program.evaluate(&bits_of(x, 14)),
            bits_of(word >> (x & 3), 3)
        );
    }
}

#[test]
fn rotations_offsets_and_sums_of_rows_are_polynomial_arithmetic() {
    let mut builder = Builder::new(BUDGET, 1);
    let control = builder.promote(&inputs(0..1)[0]).unwrap();
    let row = builder.row(&[1 << 20, 2 << 20, 3 << 20]);
    let moved = builder.rotate(row, -1);
    let moved = builder.offset(moved, 5 << 20);
    let moved = builder.rotate(moved, 1023);
    let chosen = builder.select(!control, moved, row);
    let total = builder.add_rows(chosen, row);
    let total = builder.negate(total);
    let places = [0, 1, 1022, 1023].map(|coefficient| (total, coefficient));
    let sums = builder.extract(&places).unwrap();
    let values = |input: bool| {
        let wires = builder.program().trace(&[input]);
        let each = sums.iter().map(|sum| sum.evaluate(&wires) as i32 >> 20);
        each.collect::<Vec<_>>()
    };
    assert_eq!(values(false), [-2, -4, 0, 0]);
    // (X^-1·row + 5)·X^1023 = X^1022 + 7·X^1023 − 3.
    assert_eq!(values(true), [2, -2, -1, -7]);
}

#[test]
fn results_that_share_a_source_add_before_they_are_squared() {
    let mut builder = Builder::new(BUDGET, 16);
    let first = random_table(&mut builder, &inputs(0..8), 8, 1);
    let apart = random_table(&mut builder, &inputs(8..16), 8, 1);
    let same_controls = random_table(&mut builder, &inputs(0..8), 7, 1);
    let one = builder.weight(&first[0]);
    let ratio = |other: &Sum| (builder.weight(&(&first[0] + other)) / one).round();
    assert_eq!(
        [&first[1], &same_controls[1], &apart[1]].map(ratio),
        [4.0, 4.0, 2.0]
    );

    // A selected wire is as good as a copy of itself.
    let control = builder.promote(&inputs(0..1)[0]).unwrap();
    let [low, high] = [1, 2].map(|wire| builder.pack(&[Wire(wire).into()], 1).unwrap());
    let row = builder.select(control, low, high);
    let chosen = builder.extract(&[(row, 0)]).unwrap().remove(0);
    let with = |wire| builder.weight(&(&chosen + &Wire(wire).into())).floor();
    assert_eq!([1, 2, 3].map(with), [4.0, 4.0, 2.0]);
}

/// A chain of CMux gates whose result is used at squared weight 1, under this many controls in turn.
fn chain(depth: usize, controls: usize) -> Result<Program, OverBudget> {
    let mut builder = Builder::new(BUDGET, controls);
    let mut row = builder.row(&[QUARTER; 1024]);
    for step in 0..depth {
        let control = builder.promote(&inputs(step % controls..step % controls + 1)[0])?;
        let moved = builder.rotate(row, 1);
        row = builder.select(control, row, moved);
    }
    let result = builder.extract(&[(row, 0)])?.remove(0);
    let output = builder.lookup(result, &Table::new(2, |_| 0))?;
    builder.finish(vec![output])
}

#[test]
fn the_gadget_follows_the_depth_and_repeated_controls_allow_less() {
    let gadget = |depth, controls| {
        chain(depth, controls)
            .map(|program| gadgets(&program)[0])
            .ok()
    };
    assert_eq!(gadget(250, 250), Some(0));
    assert_eq!(gadget(280, 280), Some(1));
    assert_eq!(gadget(3400, 3400), Some(1));
    assert_eq!(gadget(3900, 3900), Some(2));
    assert_eq!(gadget(13_000, 13_000), None);
    // One control all along has a χ² of only two degrees. Its variance alone would allow 265.
    assert_eq!(gadget(70, 1), Some(0));
    assert_eq!(gadget(85, 1), Some(1));
    assert_eq!(gadget(1200, 1), None);
}

#[test]
fn asking_whether_a_sum_is_admitted_changes_nothing() {
    let mut builder = Builder::new(BUDGET, 8);
    let outputs = random_table(&mut builder, &inputs(0..8), 8, 2);
    let total = Sum::combination(outputs.iter().map(|sum| (sum, 1)));
    let before = builder.weight(&total);
    assert!(before > 16.0 && builder.admits(&total, 2));
    assert!(!builder.admits(&(&total * 9), 2));
    assert_eq!(builder.weight(&total), before);
    builder
        .lookup(total.clone(), &Table::new(2, |_| 0))
        .unwrap();
    assert!(builder.weight(&total) < 16.0);
}

#[test]
fn a_program_with_a_cheaper_gadget_or_no_controls_does_not_fit() {
    let program = table_program(8, 8);
    assert!(!program.fits(&BUDGET.without_controls()));
    assert!(program.adapted(&BUDGET.without_controls()).is_err());
    let mut cheaper = program.clone();
    for node in &mut cheaper.nodes {
        if let Node::Promote(promote) = node {
            promote.gadget = 0;
        }
    }
    assert!(program.fits(&BUDGET) && !cheaper.fits(&BUDGET));
    let mut builder = Builder::new(BUDGET.without_controls(), 2);
    assert!(builder.table(&inputs(0..2), 1, |_, _| 0).is_err());
    assert!(builder.promote(&inputs(0..1)[0]).is_err());
}

#[test]
fn public_wires_have_no_noise_and_their_lookups_are_free() {
    let kinds = [WireKind::Public, WireKind::Public, WireKind::Sample];
    let mut builder = Builder::with_inputs(BUDGET, &kinds);
    let and = |builder: &mut Builder, a: &Sum, b: &Sum| {
        let step = Table::new(2, |_| torus(1, 3));
        let sum = (a + b).shifted(torus(1, 1));
        builder.lookup(sum, &step).unwrap().shifted(torus(1, 3))
    };
    let public = and(&mut builder, &Wire(0).into(), &Wire(1).into());
    assert_eq!(builder.weight(&(&public * 100)), 0.0);
    let output = and(&mut builder, &public, &Wire(2).into());
    let program = builder.finish(vec![output]).unwrap();
    assert_eq!((program.mix().lookups, program.depth()), (1, 1));
    for x in 0..8 {
        assert_eq!(program.evaluate(&bits_of(x, 3)), [x == 7]);
    }
}

#[test]
fn an_automaton_reads_two_bits_a_step() {
    let program = remainder_automaton(20, 7);
    for x in (0..100).map(|trial| hash(trial) % (1 << 20)) {
        assert_eq!(program.evaluate(&bits_of(x, 20)), [x % 7 == 0]);
    }
}

#[test]
fn the_pieces_of_a_tree_do_not_wait_for_each_other() {
    let program = table_program(14, 128);
    let pieces = program.in_pieces();
    assert_eq!(pieces.mix(), program.mix());
    let is_first = |node: &&Node| matches!(node, Node::Branch(branch) if branch.rows.is_empty());
    assert!(pieces.nodes().iter().filter(is_first).count() >= 7);
}

#[test]
fn a_clear_row_keeps_its_values() {
    for values in [
        vec![],
        vec![0, 0],
        vec![QUARTER; 33],
        vec![3 << 27, 0, 1 << 31],
        vec![1, 7],
    ] {
        let (row, mut written) = (ClearRow::new(&values), vec![9; 40]);
        row.write_to(&mut written);
        for (coefficient, &value) in written.iter().enumerate() {
            let expected = values.get(coefficient).copied().unwrap_or(0);
            assert_eq!((value, row.get(coefficient)), (expected, expected));
        }
    }
}

#[test]
fn a_clear_row_rotates_negacyclically() {
    let (row, mut moved) = (ClearRow::new(&[1, 2, 3]), [0; 4]);
    for (rotation, expected) in [(0, [11, 2, 3, 0]), (2, [7, 0, 1, 2]), (7, [12, 3, 0, -1])] {
        row.write_moved(rotation, 10, &mut moved);
        assert_eq!(moved.map(|value| value as i32), expected);
    }
}
