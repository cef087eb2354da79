use std::ops::ControlFlow;
use std::sync::Arc;

use regex::Regex;

use super::*;
use crate::logic::{Logic, Signal};
use whorl_program::port::{Port, Type};
use whorl_program::schedule::{self, Clear, ClearWire, Pool, RowInputs};

/// SplitMix64.
struct Random(u64);

impl Random {
    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.word() % bound as u64) as usize
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn text(&mut self) -> String {
        let letters: Vec<char> = "aaabbcABkK_01 \n\r.@éÉßſ\u{212a}σςΣ中€😀\0"
            .chars()
            .collect();
        (0..self.below(7)).map(|_| self.pick(&letters)).collect()
    }

    fn pattern(&mut self, atoms: &[&str], depth: usize) -> String {
        let kind = if depth == 0 { 0 } else { self.below(8) };
        if kind == 0 {
            return self.pick(atoms).into();
        }
        let first = self.pattern(atoms, depth - 1);
        match kind {
            1..=3 => first + &self.pattern(atoms, depth - 1),
            4 => format!("(?:{first}|{})", self.pattern(atoms, depth - 1)),
            5 | 6 => format!(
                "({first}){}",
                self.pick(&["*", "+", "?", "*?", "{2}", "{1,2}", "{0,3}"])
            ),
            _ => format!("(?{}:{first})", self.pick(&["i", "m", "s", "mR", "im"])),
        }
    }
}

const ATOMS: &[&str] = &[
    "a",
    "b",
    "k",
    "s",
    "é",
    "σ",
    "中",
    "😀",
    "",
    ".",
    "[a-c]",
    "[^a]",
    "[à-ÿ]",
    r"\n",
    r"\s",
    r"\.",
    "^",
    "$",
    r"\A",
    r"\z",
    r"(?-u:\b)",
    r"(?-u:\B)",
    r"(?-u:\w)",
    r"(?-u:\b{start-half})",
    "[[:upper:]]",
    "[a&&b]",
];
const UNICODE_ATOMS: &[&str] = &[
    "a",
    "é",
    "中",
    " ",
    ".",
    "^",
    "$",
    r"\w",
    r"\W",
    r"\d",
    r"\p{Greek}",
    r"\b",
    r"\B",
    r"\<",
    r"\>",
    r"\b{start-half}",
    r"\b{end-half}",
    r"(?-u:\b)",
];

fn limits() -> Limits {
    Limits::default()
}

fn pattern(source: &str) -> Automaton {
    pattern_over(source, 8)
}

fn pattern_over(source: &str, letter_bits: usize) -> Automaton {
    Pattern::new(source, &limits())
        .unwrap()
        .automaton(letter_bits, &limits())
        .unwrap()
}

fn unrolled(automaton: &Automaton, letters: usize) -> Branching {
    Branching::from_automata(std::slice::from_ref(automaton), letters, &limits()).unwrap()
}

fn letter_bits(word: &[u8], width: usize) -> Vec<bool> {
    word.iter()
        .flat_map(|letter| (0..width).rev().map(move |bit| letter >> bit & 1 == 1))
        .collect()
}

fn bits(value: u64, width: usize) -> Vec<bool> {
    (0..width).map(|bit| value >> bit & 1 == 1).collect()
}

/// Whether a match starts at some character boundary. `is_match` alone can lose a match that
/// overlaps an empty one inside a character, as `(?-u:\B)|aé` does in "aéa".
fn regex_matches(source: &str) -> impl Fn(&str) -> bool + use<> {
    let regex = Regex::new(&format!(r"\A(?s:.)*?(?:{source})")).unwrap();
    let plain = (!source.contains("(?-u:\\B") && !source.contains("(?-u:\\b{"))
        .then(|| Regex::new(source).unwrap());
    move |text| plain.as_ref().unwrap_or(&regex).is_match(text)
}

fn agree_with_regex(seed: u64, atoms: &[&str], patterns: usize, depth: usize) {
    let mut random = Random(seed);
    let mut answers = [0; 2];
    for _ in 0..patterns {
        let source = random.pattern(atoms, depth);
        let (automaton, is_match) = (pattern(&source), regex_matches(&source));
        let (padded, ascii) = (
            automaton.with_padding(8),
            pattern_over(&source, 7).with_padding(7),
        );
        for round in 0..60 {
            let text = if round == 0 {
                String::new()
            } else {
                random.text()
            };
            let expected = is_match(&text);
            answers[usize::from(expected)] += 1;
            assert_eq!(
                automaton.accepts(text.as_bytes()),
                expected,
                "{source:?} on {text:?}"
            );
            let word = [text.as_bytes(), &[0xff; 2][..round % 3]].concat();
            assert_eq!(padded.accepts(&word), expected, "{source:?} on {word:?}");
            if text.is_ascii() {
                let word: Vec<u8> = word.iter().map(|byte| byte & 0x7f).collect();
                assert_eq!(ascii.accepts(&word), expected, "{source:?} on {word:?}");
            }
            if round < 3 {
                let outputs = unrolled(&padded, word.len()).evaluate(&letter_bits(&word, 8));
                assert_eq!(outputs, [expected], "{source:?} on {word:?}");
            }
        }
    }
    assert!(
        answers.iter().all(|&count| count > 10 * patterns),
        "one answer is too rare: {answers:?}"
    );
}

#[test]
fn random_patterns_agree_with_the_regex_crate() {
    agree_with_regex(1, ATOMS, 600, 4);
}

#[test]
fn unicode_classes_and_word_boundaries_agree_with_the_regex_crate() {
    agree_with_regex(2, UNICODE_ATOMS, 60, 2);
}

#[test]
#[ignore = "takes minutes"]
fn many_more_patterns_agree_with_the_regex_crate() {
    agree_with_regex(3, ATOMS, 20_000, 5);
    agree_with_regex(4, UNICODE_ATOMS, 1500, 3);
}

#[test]
fn several_patterns_cost_no_more_than_their_sum() {
    let sources = ["ab", "^a", "b$", "(?i)É", "ab", "a.*b"];
    let automata = sources.map(pattern);
    let set = regex::RegexSet::new(sources).unwrap();
    let mut random = Random(5);
    for _ in 0..100 {
        let text = random.text();
        let program = Branching::from_automata(&automata, text.len(), &limits()).unwrap();
        let expected: Vec<bool> = (0..sources.len())
            .map(|index| set.matches(&text).matched(index))
            .collect();
        assert_eq!(
            program.evaluate(&letter_bits(text.as_bytes(), 8)),
            expected,
            "{text:?}"
        );
    }
    let together = Branching::from_automata(&automata, 20, &limits())
        .unwrap()
        .cost()
        .gates;
    assert!(
        together
            < automata
                .iter()
                .map(|automaton| unrolled(automaton, 20).cost().gates)
                .sum()
    );
}

#[test]
fn random_automata_are_minimised_and_keep_the_general_bound() {
    let mut random = Random(6);
    for _ in 0..200 {
        let (states, width) = (1 + random.below(7), 1 + random.below(2));
        let table: Vec<Vec<usize>> = (0..states)
            .map(|_| (0..1 << width).map(|_| random.below(states)).collect())
            .collect();
        let accepting: Vec<usize> = (0..states).filter(|_| random.below(2) == 0).collect();
        let automaton = Automaton::new(&table, &accepting, &limits()).unwrap();

        // Count the classes of reachable states by marking the pairs that some word tells apart.
        let mut apart: Vec<Vec<bool>> = (0..states)
            .map(|p| {
                (0..states)
                    .map(|q| accepting.contains(&p) != accepting.contains(&q))
                    .collect()
            })
            .collect();
        let mut reached = std::collections::BTreeSet::from([0]);
        for _ in 0..states {
            reached.extend(reached.clone().iter().flat_map(|&state| &table[state]));
            for (p, q) in (0..states * states).map(|pair| (pair / states, pair % states)) {
                apart[p][q] |= table[p].iter().zip(&table[q]).any(|(&a, &b)| apart[a][b]);
            }
        }
        let classes = reached
            .iter()
            .filter(|&&p| reached.range(..p).all(|&q| apart[p][q]))
            .count();
        assert_eq!(automaton.states(), classes, "{table:?} {accepting:?}");

        let word: Vec<u8> = (0..random.below(40))
            .map(|_| random.below(1 << width) as u8)
            .collect();
        let end = word
            .iter()
            .fold(0, |state, &letter| table[state][usize::from(letter)]);
        let program = unrolled(&automaton, word.len());
        assert_eq!(
            program.evaluate(&letter_bits(&word, width)),
            [accepting.contains(&end)]
        );
        // Theorem 5.4: at most p·#Q gates.
        assert!(program.cost().gates as usize <= word.len() * states * ((1 << width) - 1));
    }
}

#[test]
fn words_of_one_length_need_at_most_one_gate_a_state() {
    // Theorem 5.4 (i) and (ii): the residue modulo 5 of exactly 30 bits, then a rejecting sink.
    let mut table: Vec<Vec<usize>> = (0..150)
        .map(|state| {
            (0..2)
                .map(|bit| (state / 5 + 1) * 5 + (2 * state + bit) % 5)
                .collect()
        })
        .collect();
    table.resize(156, vec![155, 155]);
    let automaton = Automaton::new(&table, &[150], &limits()).unwrap();
    let program = unrolled(&automaton, 30);
    assert!((100..=automaton.states()).contains(&(program.cost().gates as usize)));
    assert_eq!(
        program.evaluate(&letter_bits(&[0b111110; 5], 6)),
        [(0..5).fold(0, |n, _| n * 64 + 62) % 5 == 0]
    );
    assert_eq!(unrolled(&automaton, 31).cost().gates, 0);
    assert_eq!(unrolled(&pattern("^hello$"), 5).cost().gates, 40);
}

#[test]
fn memory_is_flat_and_work_is_linear_in_the_length() {
    let address = pattern(r"[a-z0-9._%+-]+@[a-z0-9.-]+\.[a-z]{2,}").with_padding(8);
    let (short, long) = (
        unrolled(&address, 400).cost(),
        unrolled(&address, 4000).cost(),
    );
    assert_eq!(short.slots, long.slots);
    assert!((9.9..10.3).contains(&(long.gates as f64 / short.gates as f64)));
}

#[test]
fn the_default_limits_admit_unicode_words_on_long_texts() {
    for source in [r"\w+", r"^\w+$", r"\b\w+@\w+\.\w+\b"] {
        let program = unrolled(&pattern(source).with_padding(8), 1 << 16);
        assert!(program.states() > 1000 && program.depth() == 1 << 19);
    }
}

#[test]
fn windows_and_long_repeats_stay_small() {
    let mut random = Random(10);
    for (source, letter_bits) in [
        ("a.{0,40}b", 8),
        (r"(?i)password.{0,50}=", 8),
        (r"\ba\b[^.]{1,30}\bb", 7),
        ("a.{30}", 8),
        (r"\b\w{64}\b", 7),
    ] {
        let (automaton, regex) = (
            pattern_over(source, letter_bits),
            Regex::new(source).unwrap(),
        );
        assert!(automaton.states() < 5000, "{source}");
        let mut answers = [false; 2];
        for _ in 0..300 {
            let filler = random.pick(&["x", "x", " ", if letter_bits == 8 { "é" } else { "-" }]);
            let part = |_| {
                random
                    .pick(&["a", "b", "Password", "=", ".", " "])
                    .to_owned()
                    + &filler.repeat(random.below(70))
            };
            let text: String = (0..3).map(part).collect();
            assert_eq!(
                automaton.accepts(text.as_bytes()),
                regex.is_match(&text),
                "{source} on {text}"
            );
            answers[usize::from(regex.is_match(&text))] = true;
        }
        assert_eq!(answers, [true; 2], "{source}");
    }
}

#[test]
fn a_list_of_a_thousand_words_is_admitted() {
    let mut random = Random(11);
    let mut word = || {
        (0..7)
            .map(|_| char::from(b'a' + random.below(26) as u8))
            .collect::<String>()
    };
    let words: Vec<String> = (0..1001).map(|_| word()).collect();
    let automaton = pattern_over(&format!("(?i){}", words[1..].join("|")), 7);
    for (index, word) in words.iter().enumerate() {
        assert_eq!(
            automaton.accepts(format!("so {}!", word.to_uppercase()).as_bytes()),
            index > 0
        );
    }
}

#[test]
fn sets_that_are_slow_to_repeat_still_give_right_answers() {
    // The first letter picks a cycle, so the reachable sets repeat only after 9,699,690 letters.
    let lengths = [2, 3, 5, 7, 11, 13, 17, 19];
    let mut table = vec![vec![]];
    for length in lengths {
        let first = table.len();
        table[0].push(first);
        table.extend((1..=length).map(|step| vec![first + step % length; 8]));
    }
    let automaton = Automaton::new(&table, &table[0], &limits()).unwrap();
    let letters = 1 + 3 * 7 * 11 * 13 * 17;
    let program = unrolled(&automaton, letters);
    assert!(
        program.reach.after(3 * letters).len() > lengths.len(),
        "the exact sets must have run out"
    );
    for first in [0, 1] {
        let outputs = program.evaluate(&letter_bits(&vec![first; letters], 3));
        assert_eq!(outputs, [(letters - 1) % lengths[usize::from(first)] == 0]);
    }
}

#[test]
fn the_product_bit_is_right_and_within_the_papers_bound() {
    let mut random = Random(7);
    for p in [0, 1, 2, 3, 8, 32] {
        let program = Branching::product_bit(p, &limits()).unwrap();
        for _ in 0..40 {
            let (a, b) = (random.word(), random.word());
            let inputs = [bits(a, p + 1), bits(b, p + 1)].concat();
            assert_eq!(program.evaluate(&inputs), [a.wrapping_mul(b) >> p & 1 == 1]);
        }
        assert!(program.cost().gates as usize <= program.states());
    }
    // The paper's bound is 4p³, and it expects minimisation to save most of that.
    assert!(Branching::product_bit(32, &limits()).unwrap().cost().gates <= 4 * 32 * 32 * 32 / 5);
}

#[test]
fn truth_tables_and_packed_tables_give_every_entry() {
    let mut random = Random(8);
    for (index_bits, value_bits) in [(1, 1), (3, 64), (6, 3), (8, 1), (8, 13)] {
        let values: Vec<u64> = (0..1 << index_bits)
            .map(|_| random.word() >> (64 - value_bits))
            .collect();
        let diagram = Branching::from_truth_table(&values, value_bits, &limits()).unwrap();
        let packed = Branching::from_table(&values, value_bits, 64, &limits()).unwrap();
        assert!(diagram.cost().gates < (value_bits as u64) << index_bits);
        for (index, &value) in values.iter().enumerate() {
            assert_eq!(
                diagram.evaluate(&bits(index as u64, index_bits)),
                bits(value, value_bits)
            );
            assert_eq!(
                packed.evaluate(&bits(index as u64, index_bits)),
                bits(value, value_bits)
            );
        }
    }
    let parity: Vec<u64> = (0..1u64 << 12)
        .map(|row| u64::from(row.count_ones() % 2))
        .collect();
    assert_eq!(
        Branching::from_truth_table(&parity, 1, &limits())
            .unwrap()
            .cost()
            .gates,
        12
    );
    let values: Vec<u64> = (0..1 << 16).map(|_| random.word() >> 48).collect();
    assert_eq!(
        Branching::from_table(&values, 16, 1024, &limits())
            .unwrap()
            .cost()
            .gates,
        1023 + 6
    );
}

/// Two numbers as inputs, and their ports.
fn operands(logic: &mut Logic, width: u32) -> ([Vec<Signal>; 2], [Port; 2]) {
    let ty = Type {
        width,
        signed: false,
        fraction: 0,
        text: false,
        encoding: Default::default(),
    };
    let ports = [0, width].map(|first| Port {
        name: String::new(),
        ty,
        positions: (first..first + width).collect(),
    });
    (
        [(); 2].map(|()| (0..width).map(|_| logic.input()).collect()),
        ports,
    )
}

fn add(logic: &mut Logic, a: &[Signal], b: &[Signal]) -> Vec<Signal> {
    let mut carry = Signal::FALSE;
    let add_bit = |(&a, &b)| {
        let half = logic.xor(a, b);
        let sum = logic.xor(half, carry);
        carry = logic.majority(a, b, carry);
        sum
    };
    a.iter().zip(b).map(add_bit).collect()
}

#[test]
fn an_adder_has_a_linear_diagram() {
    let mut logic = Logic::default();
    let ([a, b], ports) = operands(&mut logic, 64);
    let mut outputs = add(&mut logic, &a, &b);
    outputs.extend([Signal::TRUE, !a[3], outputs[0]]);
    let program = Branching::from_logic(&logic, &outputs, &ports, &limits()).unwrap();
    assert!(program.cost().gates < 6 * 64);
    let mut random = Random(9);
    for _ in 0..20 {
        let (a, b) = (random.word(), random.word());
        let expected = [
            bits(a.wrapping_add(b), 64),
            vec![true, a & 8 == 0, (a ^ b) & 1 == 1],
        ]
        .concat();
        assert_eq!(
            program.evaluate(&[bits(a, 64), bits(b, 64)].concat()),
            expected
        );
    }
}

#[test]
fn the_deepest_diagram_fits_a_threads_stack() {
    let mut logic = Logic::default();
    let mut signals: Vec<Signal> = (0..MAX_INPUTS).map(|_| logic.input()).collect();
    while signals.len() > 2 {
        signals = signals
            .chunks(2)
            .map(|pair| logic.and(pair[0], pair[1]))
            .collect();
    }
    let all = logic.and(signals[0], signals[1]);
    let output = logic.xor(all, signals[0]);
    let program = Branching::from_logic(&logic, &[output], &[], &limits()).unwrap();
    assert_eq!(
        program.evaluate(
            &(0..MAX_INPUTS)
                .map(|input| input != 4000)
                .collect::<Vec<_>>()
        ),
        [true]
    );
}

#[test]
fn bad_sources_are_refused_with_the_reason() {
    fn refused<T: std::fmt::Debug>(result: Result<T, Error>, reason: &str) {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(reason), "{message}");
    }
    let small = Limits {
        max_states: 5000,
        max_width: 20,
        ..Limits::default()
    };
    let compile = |source: &str| Pattern::new(source, &small)?.automaton(8, &small);
    refused(compile("a("), "unclosed group");
    refused(compile(r"(a)\1"), "backreferences are not supported");
    refused(compile("a(?=b)"), "look-around");
    refused(compile(r"(?-u:\xff)"), "invalid UTF-8");
    refused(compile(&"(".repeat(100_000)), "invalid or unsupported");
    refused(compile("a[ab]{40}c"), "limit of 5000 states");
    refused(compile("((a{1000}){1000}){1000}"), "limit of 5000 states");
    refused(
        Branching::from_automata(&[compile("a[ab]{5}c").unwrap()], 99, &small),
        "limit of 20",
    );
    refused(
        Branching::from_automata(&[], 1, &small),
        "at least one pattern",
    );
    refused(Automaton::new(&[], &[], &small), "0 transitions");
    refused(
        Automaton::new(&[vec![0, 0, 0]], &[], &small),
        "3 transitions",
    );
    refused(
        Automaton::new(&[vec![0, 1], vec![0]], &[], &small),
        "state 1 has 1",
    );
    refused(Automaton::new(&[vec![0, 1]], &[], &small), "no state 1");
    refused(Automaton::new(&[vec![0, 0]], &[7], &small), "no state 7");
    refused(
        Branching::from_table(&[1, 2, 3], 2, 64, &small),
        "fill it up to 4",
    );
    refused(
        Branching::from_table(&[1, 4], 2, 64, &small),
        "entry 1 of the table is 4",
    );
    refused(
        Branching::from_table(&[0; 64], 64, 64, &small),
        "limit of 20",
    );
    refused(
        Branching::from_truth_table(&[0, 1], 0, &small),
        "1 to 64 bits",
    );
    refused(Branching::product_bit(100, &small), "limit of 5000 states");
    refused(Branching::product_bit(usize::MAX, &small), "4096 inputs");

    let mut logic = Logic::default();
    let ([a, b], ports) = operands(&mut logic, 16);
    let mut product = vec![Signal::FALSE; 16];
    for (shift, &bit) in b.iter().enumerate() {
        let row: Vec<Signal> = a.iter().map(|&other| logic.and(bit, other)).collect();
        let sum = add(&mut logic, &product[shift..], &row);
        product[shift..].copy_from_slice(&sum);
    }
    refused(
        Branching::from_logic(&logic, &product, &ports, &small),
        "limit of 5000 states",
    );
}

/// Runs a program's segments on the scheduler, in the clear. Gives its results and its gates.
fn run_segments(program: &Branching, inputs: &[bool], threads: usize) -> (Vec<bool>, u64) {
    let pool = Pool::new(schedule::Options::new(Some(2.try_into().unwrap())));
    let mut wires = Vec::new();
    let mut gates = 0;
    for segment in program.segments(ROW_LEN, threads) {
        assert!(segment.new_inputs.len() <= SEGMENT_INPUTS);
        for &input in &segment.new_inputs {
            wires.push(Arc::new(ClearWire::Point(u32::from(inputs[input]) << 31)));
        }
        gates += segment.program.mix().cmux as u64;
        let inputs = RowInputs { wires, seed: 0 };
        let program = Arc::new(segment.program);
        let outputs = pool.run(&program, &Arc::new(Clear), inputs, |_| {
            ControlFlow::Continue(())
        });
        wires = outputs.unwrap();
    }
    let bit = |wire: &Arc<ClearWire>| match **wire {
        ClearWire::Point(point) if point << 1 == 0 => point != 0,
        ref other => panic!("{other:?} is no bit"),
    };
    (wires.iter().map(bit).collect(), gates)
}

const ROW_LEN: usize = 16;

#[test]
fn segments_give_the_plain_results_however_their_layers_are_shared_out() {
    let mut random = Random(14);
    let values: Vec<u64> = (0..4096).map(|_| random.word() % 8).collect();
    let table = Branching::from_table(&values, 3, ROW_LEN, &limits()).unwrap();
    // Its inputs are read again and again, in both of its segments.
    let product = Branching::product_bit(34, &limits()).unwrap();
    assert!(product.segments(ROW_LEN, 1).count() > 1);
    let source = r"a[ab ]{5}b(?-u:\b)";
    let (automaton, is_match) = (pattern(source), regex_matches(source));
    for threads in [1, 2, 7] {
        let check = |program: &Branching, inputs: &[bool], expected: Vec<bool>| {
            let gates = program.cost().gates;
            assert_eq!(run_segments(program, inputs, threads), (expected, gates));
        };
        let index = random.below(values.len());
        check(&table, &bits(index as u64, 12), bits(values[index], 3));
        let (a, b) = (random.word(), random.word());
        let factors = [bits(a, 35), bits(b, 35)].concat();
        check(&product, &factors, bits(a.wrapping_mul(b) >> 34, 1));
        for text in [
            "",
            "b",
            "ababab ab aaab",
            "bbbbbbbb aaaaaab bbbbbb",
            "aaaaaabaaaaaaaaaa",
        ] {
            let program = unrolled(&automaton, text.len());
            check(
                &program,
                &letter_bits(text.as_bytes(), 8),
                vec![is_match(text)],
            );
        }
    }
}
