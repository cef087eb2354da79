//! The mapper against simulation, its budget and its counts.

use whorl_compile::logic::{Logic, Signal};
use whorl_compile::map::{gate_by_gate, map};
use whorl_program::budget::Budget;
use whorl_program::program::Program;

use crate::support::*;

/// Maps the logic and checks the program against simulation and the unmapped program.
fn checked(
    logic: &Logic,
    outputs: &[Signal],
    budget: &Budget,
    threads: usize,
    random: &mut Random,
) -> Program {
    let (mapped, unmapped) = (
        map(logic, outputs, budget, threads).unwrap(),
        gate_by_gate(logic, outputs, budget).unwrap(),
    );
    assert!(mapped.fits(budget) && mapped.lookups().len() <= unmapped.lookups().len());
    assert!(
        mapped
            .outputs()
            .iter()
            .all(|output| output.squared_weight() <= 1)
    );
    let patterns: Vec<u64> = (0..logic.inputs()).map(|_| random.word()).collect();
    let expected = logic.simulate(&patterns, outputs);
    for pattern in 0..64 {
        let column = |words: &[u64]| {
            words
                .iter()
                .map(|word| word >> pattern & 1 == 1)
                .collect::<Vec<_>>()
        };
        assert!(mapped.is_exact_on(&column(&patterns)));
        assert_eq!(mapped.evaluate(&column(&patterns)), column(&expected));
        assert_eq!(unmapped.evaluate(&column(&patterns)), column(&expected));
    }
    mapped
}

fn inputs(logic: &mut Logic, count: usize) -> Vec<Signal> {
    (0..count).map(|_| logic.input()).collect()
}

/// Budgets from the papers' to the widest tables.
fn budgets() -> Vec<Budget> {
    let sets = [
        (2, 2, 2),
        (2, 2, 3),
        (2, 2, 8),
        (2, 2, 16),
        (2, 2, 4000),
        (1, 2, 16),
        (3, 3, 2),
        (3, 3, 40),
        (4, 4, 12),
        (5, 5, 85),
        (8, 8, 400),
    ];
    sets.map(|(unit_bits, bits, weight)| budget(unit_bits, bits, weight))
        .into()
}

#[test]
fn random_netlists_agree_under_every_budget() {
    let mut random = Random(5);
    for round in 0..330 {
        let mut logic = Logic::default();
        let mut signals = inputs(
            &mut logic,
            1 + random.below(if round % 3 == 0 { 60 } else { 8 }),
        );
        let (window, xors) = (3 + random.below(40), random.below(24));
        for _ in 0..random.below(160) {
            let [a, b, c] = [(); 3].map(|()| {
                signals[signals.len() - 1 - random.below(window.min(signals.len()))]
                    .inverted_if(random.below(2) == 0)
            });
            match if round % 7 == 0 {
                2
            } else {
                random.below(5 + xors)
            } {
                0 | 1 => signals.push(logic.and(a, b)),
                2 => signals.push(logic.mux(a, b, c)),
                3 => signals.extend(full_adder(&mut logic, Style::Xor, a, b, c)),
                4 => signals.extend(full_adder(&mut logic, Style::Nor, a, b, c)),
                _ => signals.push(logic.xor(a, b)),
            }
        }
        let mut outputs: Vec<Signal> = (0..random.below(12))
            .map(|_| !signals[random.below(signals.len())])
            .collect();
        outputs.extend([Signal::TRUE, signals[signals.len() - 1]]);
        checked(
            &logic,
            &outputs,
            &budgets()[round % 11],
            1 << random.below(7),
            &mut random,
        );
    }
}

#[test]
fn every_function_of_three_bits_maps_and_takes_one_wide_lookup() {
    let mut random = Random(6);
    for truth in 0..256 {
        let mut logic = Logic::default();
        let bits = inputs(&mut logic, 3);
        let mut level: Vec<Signal> = (0..8)
            .map(|row| Signal::FALSE.inverted_if(truth >> row & 1 == 1))
            .collect();
        for &bit in &bits {
            level = level
                .chunks(2)
                .map(|pair| logic.mux(bit, pair[1], pair[0]))
                .collect();
        }
        checked(&logic, &level, &gate(), 1, &mut random);
        assert!(
            checked(&logic, &level, &budget(4, 4, 21), 1, &mut random)
                .lookups()
                .len()
                <= 1,
            "{truth:#x}"
        );
    }
}

#[derive(Clone, Copy, Debug)]
enum Style {
    Xor,
    /// One AND and four XORs, as circuits for multi-party computation have it.
    FewAnds,
    /// Sums of products.
    Products,
    /// Nine NOR gates, as in ISCAS c6288.
    Nor,
}

/// The sum and the carry.
fn full_adder(logic: &mut Logic, style: Style, a: Signal, b: Signal, c: Signal) -> [Signal; 2] {
    match style {
        Style::Xor => {
            let half = logic.xor(a, b);
            [logic.xor(half, c), logic.majority(a, b, c)]
        }
        Style::FewAnds => {
            let (ac, bc) = (logic.xor(a, c), logic.xor(b, c));
            let both = logic.and(ac, bc);
            [logic.xor(ac, b), logic.xor(both, c)]
        }
        Style::Products => {
            let mut any = |cubes: &[&[Signal]]| {
                cubes.iter().fold(Signal::FALSE, |any, cube| {
                    let all = cube
                        .iter()
                        .fold(Signal::TRUE, |all, &literal| logic.and(all, literal));
                    logic.or(any, all)
                })
            };
            [
                any(&[&[a, !b, !c], &[!a, b, !c], &[!a, !b, c], &[a, b, c]]),
                any(&[&[a, b], &[a, c], &[b, c]]),
            ]
        }
        Style::Nor => {
            let mut xnor = |x: Signal, y: Signal| {
                let neither = logic.and(!x, !y);
                let (only_y, only_x) = (logic.and(!x, !neither), logic.and(!y, !neither));
                (logic.and(!only_x, !only_y), neither)
            };
            let (same, neither) = xnor(a, b);
            let (sum, lone) = xnor(same, c);
            [sum, logic.and(!neither, !lone)]
        }
    }
}

#[test]
fn a_full_adder_is_one_lookup_however_it_is_written() {
    let (mut random, width) = (Random(7), 12);
    for style in [Style::Xor, Style::FewAnds, Style::Products, Style::Nor] {
        let mut logic = Logic::default();
        let (a, b) = (inputs(&mut logic, width), inputs(&mut logic, width));
        let mut product = vec![Signal::FALSE; 2 * width];
        for (row, &factor) in b.iter().enumerate() {
            for (column, &bit) in a.iter().enumerate() {
                let (partial, carry) = (
                    logic.and(factor, bit),
                    if column == 0 {
                        Signal::FALSE
                    } else {
                        product[row + width]
                    },
                );
                [product[row + column], product[row + width]] =
                    full_adder(&mut logic, style, product[row + column], partial, carry);
            }
        }
        // Partial products, adders and outputs; under less room, a refresh for every third adder too.
        let least = width * width + width * (width - 1) + 2 * width;
        for (budget, most) in [
            (budget(2, 2, 4000), least),
            (budget(2, 2, 16), least + width * width / 3),
        ] {
            let count = checked(&logic, &product, &budget, 1, &mut random)
                .lookups()
                .len();
            assert!(count <= most, "{style:?}: {count} > {most}");
        }
    }
}

#[test]
fn comparator_stages_multiplexers_and_xors_of_products_are_cheap() {
    let (mut logic, mut random) = (Logic::default(), Random(8));
    let (a, b) = (inputs(&mut logic, 32), inputs(&mut logic, 32));
    let less = a
        .iter()
        .zip(&b)
        .fold(Signal::FALSE, |less, (&a, &b)| logic.majority(!a, b, less));
    let (mux, both, others) = (
        logic.mux(a[0], a[1], a[2]),
        logic.and(a[0], a[1]),
        logic.xor(b[0], b[1]),
    );
    let (product, parity) = (
        logic.xor(both, others),
        a[..20]
            .iter()
            .fold(Signal::FALSE, |odd, &bit| logic.xor(odd, bit)),
    );
    for (output, count) in [(less, 32), (mux, 2), (product, 1), (parity, 1)] {
        assert_eq!(
            checked(&logic, &[output], &budget(2, 2, 16), 1, &mut random)
                .lookups()
                .len(),
            count
        );
    }
}

#[test]
fn a_tree_of_multiplexers_takes_one_lookup_for_each() {
    let mut logic = Logic::default();
    let (mut level, address) = (inputs(&mut logic, 16), inputs(&mut logic, 4));
    for bit in address {
        level = level
            .chunks(2)
            .map(|pair| logic.mux(bit, pair[1], pair[0]))
            .collect();
    }
    assert!(
        checked(&logic, &level, &budget(2, 2, 16), 1, &mut Random(11))
            .lookups()
            .len()
            <= 15 + 2
    );
}

/// A Kogge-Stone adder. If `flawed`, its last carry is wrong when every column below propagates.
fn prefix_adder(width: usize, flawed: bool) -> (Logic, Vec<Signal>) {
    let mut logic = Logic::default();
    let (a, b) = (inputs(&mut logic, width), inputs(&mut logic, width));
    let columns: Vec<_> = a
        .iter()
        .zip(&b)
        .map(|(&a, &b)| (logic.and(a, b), logic.xor(a, b)))
        .collect();
    let mut spans = columns.clone();
    for distance in (0..width.ilog2()).map(|level| 1 << level) {
        for at in (distance..width).rev() {
            let ((generates, propagates), below) = (spans[at], spans[at - distance]);
            let carried = logic.and(propagates, below.0);
            spans[at] = (logic.or(generates, carried), logic.and(propagates, below.1));
        }
    }
    let mut sum = vec![columns[0].1];
    sum.extend((1..width).map(|at| logic.xor(columns[at].1, spans[at - 1].0)));
    let (carry, all_propagate) = spans[width - 1];
    sum.push(if flawed {
        logic.or(carry, all_propagate)
    } else {
        carry
    });
    (logic, sum)
}

#[test]
fn a_prefix_adder_ripples_on_few_threads_and_stays_shallow_on_many() {
    let ((logic, sum), mut random) = (prefix_adder(64, false), Random(9));
    let narrow = checked(&logic, &sum, &gate(), 2, &mut random);
    assert!(narrow.lookups().len() <= 128);
    assert!(checked(&logic, &sum, &gate(), 64, &mut random).depth() <= 14);
    // A carry through every column, which random inputs never give.
    let inputs: Vec<bool> = (0..128).map(|bit| bit <= 64).collect();
    assert_eq!(
        narrow.evaluate(&inputs),
        (0..65).map(|bit| bit == 64).collect::<Vec<_>>()
    );
}

#[test]
fn a_carry_that_only_simulates_like_a_majority_is_kept() {
    let (logic, sum) = prefix_adder(64, true);
    let program = checked(&logic, &sum, &gate(), 1, &mut Random(10));
    assert_eq!(
        program.evaluate(&(0..128).map(|bit| bit < 64).collect::<Vec<_>>()),
        [true; 65]
    );
}

#[test]
fn public_circuits_take_few_lookups() {
    let Some(folder) = public_circuits() else {
        return;
    };
    for (name, most) in [("adder64", 130), ("mult64", 6_500), ("aes_128", 18_000)] {
        let circuit = parse(std::fs::read(folder.join(format!("bristol/{name}.txt"))).unwrap());
        let count = circuit
            .compile(&budget(2, 2, 16), 1, 1)
            .unwrap()
            .lookups()
            .len();
        assert!(count <= most, "{name}: {count}");
    }
}

#[test]
fn a_deep_chain_needs_no_deep_stack() {
    // Written last gate first, so that the reader's search goes to the full depth.
    let depth = 60_000;
    let gate = |index: usize| {
        format!(
            "w{} = {}(w{index}, x{})\n",
            index + 1,
            ["XOR", "NAND", "XOR"][index % 3],
            index % 11
        )
    };
    let ports: String = (0..11).map(|index| format!("INPUT(x{index})\n")).collect();
    let text = format!(
        "{ports}INPUT(w0)\nOUTPUT(w{depth})\n{}",
        (0..depth).rev().map(gate).collect::<String>()
    );
    let compile = move || {
        let circuit = parse(text);
        let (mapped, unmapped) = (
            circuit.compile(&self::gate(), 2, 1).unwrap(),
            circuit.compile_unmapped(&self::gate(), 1).unwrap(),
        );
        assert_eq!(mapped.evaluate(&[true; 12]), unmapped.evaluate(&[true; 12]));
    };
    std::thread::Builder::new()
        .stack_size(128 << 10)
        .spawn(compile)
        .unwrap()
        .join()
        .unwrap();
}
