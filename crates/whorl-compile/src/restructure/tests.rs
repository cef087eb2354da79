use super::network::AND_COST;
use super::*;
use crate::logic::Operation;
use crate::operations::TruthTable;

/// Xorshift, so that a failure repeats.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.next() >> 8) as usize % bound
    }
}

/// Checks every row of up to twelve inputs, and random rows of more.
fn assert_computes(logic: &Logic, output: Signal, expected: impl Fn(usize) -> bool) {
    let mut random = Random(5);
    let count = 1usize << logic.inputs();
    for start in (0..count.min(4096)).step_by(64) {
        let row = |lane| {
            if count <= 4096 {
                (start + lane) % count
            } else {
                random.below(count)
            }
        };
        let rows: Vec<usize> = (0..64).map(row).collect();
        let word = |bit: &dyn Fn(usize) -> bool| {
            (0..64).map(|lane| u64::from(bit(rows[lane])) << lane).sum()
        };
        let inputs: Vec<u64> = (0..logic.inputs())
            .map(|i| word(&|row| row >> i & 1 == 1))
            .collect();
        assert_eq!(logic.simulate(&inputs, &[output]), [word(&expected)]);
    }
}

fn minterms(inputs: usize, bit: impl Fn(usize) -> bool) -> Vec<Vec<u8>> {
    let cube = |row: usize| (0..inputs).map(|i| b'0' + (row >> i & 1) as u8).collect();
    (0..1 << inputs).filter(|&row| bit(row)).map(cube).collect()
}

#[test]
fn random_covers_and_truth_tables_keep_their_functions() {
    let mut random = Random(1);
    for round in 0..400 {
        let (mut logic, inputs) = Logic::with_inputs(round % 20);
        let free = random.below(3 * inputs.len() + 1).min(6);
        let mut cubes = vec![Vec::new(); random.below(30)];
        for cube in &mut cubes {
            cube.extend(inputs.iter().map(|_| b"01------"[random.below(2 + free)]));
        }
        let holds = |cube: &Vec<u8>, row: usize| {
            let agrees =
                |(i, &sign): (usize, &u8)| sign == b'-' || sign == b'0' + (row >> i & 1) as u8;
            cube.iter().enumerate().all(agrees)
        };
        let expected = |row| cubes.iter().any(|cube| holds(cube, row));
        let output = cover(&mut logic, &inputs, &cubes);
        assert_computes(&logic, output, expected);
        if inputs.len() <= 11 && round < 100 {
            let output = from_truth_table(&mut logic, &inputs, expected);
            assert_computes(&logic, output, expected);
        }
    }
}

#[test]
fn parities_sums_and_comparisons_written_as_minterms_get_their_own_gates() {
    type Function = fn(usize) -> bool;
    // A majority is four gates of the compiler's logic.
    let cases: [(usize, Function, usize); 4] = [
        (6, |row| row.count_ones() % 2 == 1, 5),
        (12, |row| row.count_ones() % 2 == 0, 11),
        (
            5,
            |row| ((row & 3) + (row >> 2 & 3) + (row >> 4)) >> 1 & 1 == 1,
            2 + 4,
        ),
        (8, |row| row & 15 < row >> 4, 1 + 3 * 4),
    ];
    for (count, function, gates) in cases {
        let (mut logic, inputs) = Logic::with_inputs(count);
        let output = cover(&mut logic, &inputs, &minterms(count, function));
        assert_computes(&logic, output, function);
        assert_eq!(logic.gates_in_use(&[output]), gates);
    }
}

#[test]
fn a_product_of_sums_is_found_again_in_its_expansion() {
    let mut cubes = vec![vec![b'-'; 24]; 6 * 6 * 6 * 6];
    for (number, cube) in cubes.iter_mut().enumerate() {
        for sum in 0..4 {
            cube[6 * sum + number / 6usize.pow(sum as u32) % 6] = b'1';
        }
    }
    let (mut logic, inputs) = Logic::with_inputs(24);
    let output = cover(&mut logic, &inputs, &cubes);
    assert_computes(&logic, output, |row| {
        (0..4).all(|sum| row >> (6 * sum) & 63 != 0)
    });
    assert_eq!(logic.gates_in_use(&[output]), 23);
}

#[test]
fn rewriting_keeps_the_function_of_random_logic_with_wide_nodes() {
    let mut random = Random(2);
    let table = TruthTable::new(5, 3, |row, bit| (row * row + 7) >> (bit + 1) & 1 == 1).shared();
    let mut improved = 0;
    for round in 0..60 {
        let (mut logic, mut signals) = Logic::with_inputs(3 + round % 10);
        for _ in 0..20 + 3 * round {
            let [a, b, c, d, e] = [(); 5].map(|()| {
                let back = random.below(signals.len().min(16));
                signals[signals.len() - 1 - back].inverted_if(random.below(2) == 1)
            });
            match random.below(32) {
                0 => signals.extend(logic.apply(&table, &[a, b, c, d, e])),
                1..10 => signals.push(logic.and(a, b)),
                10..20 => signals.push(logic.xor(a, b)),
                20..26 => signals.push(logic.mux(a, b, c)),
                _ => signals.push(logic.majority(a, b, c)),
            }
        }
        let outputs: Vec<Signal> = signals.iter().rev().step_by(9).copied().collect();
        for (other, other_outputs) in alternatives(&logic, &outputs) {
            improved += 1;
            for _ in 0..32 {
                let inputs: Vec<u64> = (0..logic.inputs()).map(|_| random.next()).collect();
                let expected = logic.simulate(&inputs, &outputs);
                assert_eq!(other.simulate(&inputs, &other_outputs), expected);
            }
        }
    }
    assert!(improved > 50, "{improved}");
}

#[test]
fn an_adder_of_nand_gates_is_rewritten_to_xors_and_majorities() {
    let mut network = Network::new(33);
    let mut carry = Network::leaf(32);
    let mut roots = Vec::new();
    for place in 0..16 {
        let mut nand = |a, b| !network.add(Gate::And([a, b]));
        let mut half_adder = |a, b| {
            let not_both = nand(a, b);
            let sides = [nand(a, not_both), nand(b, not_both)];
            (nand(sides[0], sides[1]), not_both)
        };
        let (partial, first) = half_adder(Network::leaf(place), Network::leaf(16 + place));
        let (sum, second) = half_adder(partial, carry);
        carry = nand(first, second);
        roots.push(sum);
    }
    roots.push(carry);
    let (network, roots) = rewrite::optimised(network, roots);
    assert!(network.cost(&roots) <= 16 * 2 * AND_COST);
}

#[test]
fn a_long_chain_is_left_as_it_is() {
    let (mut logic, inputs) = Logic::with_inputs(30_000);
    let mut last = inputs[0];
    for &input in &inputs[1..] {
        last = !logic.and(last, input);
    }
    assert!(alternatives(&logic, &[last]).is_empty());
}
