//! The planner against simulation, its budget and the gates that it replaces.

use std::cell::Cell;
use std::sync::Arc;

use whorl_compile::circuit::Body;
use whorl_compile::logic::{Logic, Operation, Signal};
use whorl_compile::map::map;
use whorl_compile::operations::TruthTable;
use whorl_compile::plan::{Error, plan};
use whorl_program::budget::Budget;
use whorl_program::cancel::Cancel;
use whorl_program::program::Program;

use crate::support::*;

const BUDGET: Budget = Budget::EXAMPLE;

/// Plans the logic and checks the program against simulation.
fn planned(logic: &Logic, outputs: &[Signal], budget: &Budget, threads: usize) -> Program {
    let program = plan(&[(logic, outputs)], budget, threads, Cancel::NEVER).unwrap();
    assert!(program.fits(budget));
    let mut random = Random(1);
    let patterns: Vec<u64> = (0..logic.inputs()).map(|_| random.word()).collect();
    let expected = logic.simulate(&patterns, outputs);
    for pattern in 0..16 {
        let column = |words: &[u64]| -> Vec<bool> {
            words.iter().map(|word| word >> pattern & 1 == 1).collect()
        };
        assert!(program.is_exact_on(&column(&patterns)));
        assert_eq!(program.evaluate(&column(&patterns)), column(&expected));
    }
    program
}

fn random_table(index_bits: usize, width: usize, random: &mut Random) -> Arc<dyn Operation> {
    TruthTable::new(index_bits, width, |_, _| random.word() & 1 == 1).shared()
}

#[test]
fn random_mixtures_of_tables_and_gates_are_right_and_no_slower_than_gates() {
    // Controls so noisy that results must be refreshed, or cannot be used at all.
    let noisier = |factor: f64| {
        let mut budget = BUDGET;
        for gadget in &mut budget.controls.as_mut().unwrap().gadgets {
            gadget.cmux_gaussian = 1.6e-7 * factor;
        }
        budget
    };
    let budgets = [BUDGET, noisier(20.0), BUDGET, noisier(2000.0), gate()];
    let mut random = Random(2);
    let mut with_controls = 0;
    for round in 0..100 {
        let (mut logic, mut signals) = Logic::with_inputs(4 + random.below(20));
        signals.push(Signal::TRUE);
        for _ in 0..random.below(80) {
            let mut pick = |count: usize| -> Vec<Signal> {
                let one = |_| {
                    let back = random.below(signals.len().min(24));
                    signals[signals.len() - 1 - back].inverted_if(random.below(2) == 0)
                };
                (0..count).map(one).collect()
            };
            let bits = pick(7);
            match random.below(12) {
                0 => {
                    let table = random_table(2 + random.below(6), 1 + random.below(9), &mut random);
                    signals.extend(logic.apply(&table, &bits[..table.inputs()]));
                }
                1 | 2 => signals.push(logic.and(bits[0], bits[1])),
                3 => signals.push(logic.mux(bits[0], bits[1], bits[2])),
                4 => signals.push(logic.majority(bits[0], bits[1], bits[2])),
                _ => signals.push(logic.xor(bits[0], bits[1])),
            }
        }
        let outputs = &signals[signals.len().saturating_sub(1 + random.below(20))..];
        let budget = &budgets[round % budgets.len()];
        let threads = 1 << random.below(7);
        let program = planned(&logic, outputs, budget, threads);
        let by_gates = map(&logic, outputs, budget, threads).unwrap();
        assert!(
            program.time(budget, threads) <= by_gates.time(budget, threads),
            "round {round}"
        );
        with_controls += usize::from(program.needs_controls());
    }
    assert!(with_controls >= 25, "{with_controls}");
}

#[test]
fn random_tables_take_little_more_than_their_controls() {
    let mut random = Random(3);
    for (bits, most) in [(8, 15.0), (12, 22.0), (16, 40.0)] {
        let (mut logic, index) = Logic::with_inputs(bits);
        let outputs = logic.apply(&random_table(bits, bits, &mut random), &index);
        let work = planned(&logic, &outputs, &BUDGET, 1).work(&BUDGET);
        assert!(work <= most, "{bits} bits: {work}");
    }
}

#[test]
fn a_small_table_is_gates_unless_its_controls_are_shared() {
    let (mut logic, index) = Logic::with_inputs(4);
    let one_row = |row| TruthTable::new(4, 1, move |at, _| at == row).shared();
    let outputs: Vec<Signal> = (0..16)
        .flat_map(|row| logic.apply(&one_row(row), &index))
        .collect();
    assert!(!planned(&logic, &outputs[15..], &BUDGET, 1).needs_controls());
    let mix = planned(&logic, &outputs, &BUDGET, 1).mix();
    assert_eq!((mix.promotes, mix.lookups), (2, 0));
}

/// Writes an XOR as three ANDs, and gives the two inner ones too.
fn xor_of_ands(logic: &mut Logic, a: Signal, b: Signal) -> [Signal; 3] {
    let only_a = logic.and(a, !b);
    let only_b = logic.and(!a, b);
    [logic.or(only_a, only_b), only_a, only_b]
}

/// A random S-box of `data ⊕ key` as trees of multiplexers. No node is its input bit alone: each
/// multiplexer reads the XOR's inner gates, as it may after synthesis.
fn blurred_box(logic: &mut Logic, data: &[Signal], key: &[Signal], seed: u64) -> Vec<Signal> {
    let mut random = Random(seed);
    let mut outputs = Vec::new();
    for _ in data {
        let rows = random.bits(1 << data.len());
        let mut level: Vec<Signal> = rows.into_iter().map(Signal::constant).collect();
        for (&a, &k) in data.iter().zip(key) {
            let [x, only_a, only_k] = xor_of_ands(logic, a, k);
            let mux = |pair: &[Signal]| {
                let cases = [(!x, pair[0]), (only_a, pair[1]), (only_k, pair[1])];
                let [first, second, third] = cases.map(|(case, bit)| logic.and(case, bit));
                let either = logic.or(first, second);
                logic.or(either, third)
            };
            level = level.chunks(2).map(mux).collect();
        }
        outputs.push(level[0]);
    }
    outputs
}

#[test]
fn blurred_s_boxes_become_tables() {
    for bits in [4, 6, 8] {
        let (rounds, boxes) = (3, 3);
        let width = bits * boxes;
        let (mut logic, inputs) = Logic::with_inputs(width * (1 + rounds));
        let mut state = inputs[..width].to_vec();
        for key in inputs[width..].chunks(width) {
            let mut boxed = Vec::new();
            for (data, key) in state.chunks(bits).zip(key.chunks(bits)) {
                boxed.extend(blurred_box(&mut logic, data, key, 4));
            }
            let mixed =
                |at: usize| xor_of_ands(&mut logic, boxed[at], boxed[(at + bits + 1) % width])[0];
            state = (0..width).map(mixed).collect();
        }
        let program = planned(&logic, &state, &BUDGET, 1);
        // Boxes of 4 and 6 bits are found whole. Some of 8 bits are not, and take further controls.
        let (least, promotes) = (rounds * width / 2, program.mix().promotes);
        let most = if bits < 8 { least } else { least * 3 / 2 };
        assert!(
            (least..=most).contains(&promotes),
            "{bits} bits: {promotes}"
        );
        // The XORs between the boxes take a few lookups. A box by gates would take dozens for each bit.
        assert!(
            program.mix().lookups <= 2 * rounds * width,
            "{bits} bits: {:?}",
            program.mix()
        );
    }
}

#[test]
fn public_circuits_find_their_tables() {
    let Some(folder) = public_circuits() else {
        return;
    };
    let cases = [
        ("bristol/aes_128.txt", 3400.0),
        ("bristol/adder64.txt", 126.0),
        ("epfl/dec.aig", 15.0),
        ("epfl/ctrl.aig", 15.0),
        ("epfl/int2float.aig", 20.0),
    ];
    for (name, most) in cases {
        let circuit = parse(std::fs::read(folder.join(name)).unwrap());
        let Body::Logic { logic, outputs, .. } = circuit.body() else {
            panic!("a netlist is logic");
        };
        let work = planned(logic, outputs, &BUDGET, 1).work(&BUDGET);
        assert!(work <= most, "{name}: {work}");
    }
}

#[test]
fn the_quickest_version_wins_in_either_order() {
    let (mut logic, bits) = Logic::with_inputs(12);
    let plain = [bits
        .iter()
        .fold(Signal::FALSE, |odd, &bit| logic.xor(odd, bit))];
    let (mut costly, _) = Logic::with_inputs(12);
    // The same XOR, as that of two unrelated tables.
    let rows = Random(5).bits(1 << 12);
    let parity = |row: usize| row.count_ones() % 2 == 1;
    let halves = TruthTable::new(12, 2, |row, half| rows[row] ^ (half == 1 && parity(row)));
    let halves = costly.apply(&halves.shared(), &bits);
    let roundabout = [costly.xor(halves[0], halves[1])];
    assert!(planned(&costly, &roundabout, &BUDGET, 1).work(&BUDGET) > 10.0);

    let mut versions = [(&logic, &plain[..]), (&costly, &roundabout[..])];
    for _ in 0..2 {
        let program = plan(&versions, &BUDGET, 1, Cancel::NEVER).unwrap();
        assert_eq!(program.work(&BUDGET), 1.0);
        versions.reverse();
    }
}

#[test]
fn planning_stops_wherever_it_is_cancelled() {
    let (mut logic, inputs) = Logic::with_inputs(12);
    let boxed = blurred_box(&mut logic, &inputs[..6], &inputs[6..], 6);
    let outputs = logic.apply(&random_table(6, 6, &mut Random(7)), &boxed);
    let checks = Cell::new(0);
    let run = |allowed: usize| {
        checks.set(0);
        let should_stop = || checks.replace(checks.get() + 1) >= allowed;
        plan(&[(&logic, &outputs)], &BUDGET, 1, Cancel::new(&should_stop))
    };
    run(usize::MAX).unwrap();
    let total = checks.get();
    for allowed in (0..total).step_by(total / 20) {
        assert!(matches!(run(allowed), Err(Error::Cancelled(_))));
        assert_eq!(checks.get(), allowed + 1);
    }
}
