use whorl_program::budget::Budget;
use whorl_program::program::{Bit, Builder, Program};
use whorl_program::sum::Wire;

use super::*;
use crate::logic::{Logic, Operation, Signal};
use crate::operations::DecisionDiagram;

const EMAIL: &str = r"[a-z0-9._]+@[a-z0-9]+\.(com|org|net)";

fn bits_of(text: &str, bytes: usize) -> Vec<bool> {
    let byte = |index: usize| text.as_bytes().get(index).copied().unwrap_or(0);
    (0..8 * bytes)
        .map(|at| byte(at / 8) >> (at % 8) & 1 == 1)
        .collect()
}

fn simulate(logic: &Logic, outputs: &[Signal], inputs: &[bool]) -> Vec<bool> {
    let words: Vec<u64> = inputs.iter().copied().map(u64::from).collect();
    logic
        .simulate(&words, outputs)
        .iter()
        .map(|word| word & 1 == 1)
        .collect()
}

fn in_cmux(diagram: &DecisionDiagram) -> Program {
    let mut builder = Builder::new(Budget::EXAMPLE, diagram.inputs());
    let inputs: Vec<Bit> = (0..diagram.inputs() as u32)
        .map(|wire| Bit::new(Wire(wire).into(), 2))
        .collect();
    let outputs = diagram.cmux(&mut builder, &inputs).unwrap().unwrap();
    builder
        .finish(outputs.into_iter().map(|bit| bit.sum).collect())
        .unwrap()
}

#[test]
fn every_lowering_of_a_pattern_agrees_with_the_regex_crate() {
    const BYTES: usize = 5;
    let letters = ["a", "b", "B", "1", " ", "\n", "@", "é", "É", "€"];
    let mut texts = vec![String::new()];
    for index in 0.. {
        let Some(start) = texts.get(index).cloned() else {
            break;
        };
        let longer = letters.iter().map(|letter| start.clone() + letter);
        texts.extend(longer.filter(|text| text.len() <= BYTES && text.chars().count() <= 3));
    }
    texts.extend(["aaaaa", "ab@ab", "ababa", "a b1b"].map(String::from));
    for pattern in [
        "",
        "^$",
        "a",
        "[a-z]+@",
        "^a.*b$",
        "(?i)é$",
        r"\d\s",
        r"\bb\b",
        "^.{3}$",
        "[^a]$",
        "(?m)^b$",
        "a{5}",
        "a{6}",
        r"\x00",
        "(?s)a.",
        r"^(ab)+a?$",
    ] {
        let oracle = regex::Regex::new(pattern).unwrap();
        let diagram = DecisionDiagram::load(&matching(pattern, BYTES).unwrap().save()).unwrap();
        let mut logic = Logic::default();
        let inputs: Vec<Signal> = (0..8 * BYTES).map(|_| logic.input()).collect();
        let gates = diagram.gates(&mut logic, &inputs, 1);
        let program = in_cmux(&diagram);
        for (index, text) in texts.iter().enumerate() {
            let bits = bits_of(text, BYTES);
            let expected = [oracle.is_match(text)];
            assert_eq!(diagram.evaluate(&bits), expected, "{pattern:?} on {text:?}");
            if index % 7 == 0 {
                assert_eq!(
                    simulate(&logic, &gates, &bits),
                    expected,
                    "{pattern:?} on {text:?}"
                );
                assert_eq!(program.evaluate(&bits), expected, "{pattern:?} on {text:?}");
            }
        }
    }
}

#[test]
fn a_pattern_of_a_hundred_cmux_a_byte_takes_at_most_fifteen_gates_a_byte() {
    // The longest has paths that are refreshed on the way.
    for bytes in [64, 400, 1500] {
        let program = in_cmux(&matching(EMAIL, bytes).unwrap());
        let cmux = program.mix().cmux as f64 / bytes as f64;
        let work = program.work(&Budget::EXAMPLE) / bytes as f64;
        println!("{bytes} bytes: {cmux:.0} CMux and {work:.1} g a byte");
        assert!(cmux >= 80.0 && work <= 15.0, "{bytes}: {cmux} {work}");
        assert!(program.fits(&Budget::EXAMPLE));
        for (end, expected) in [("jo@ab.org", true), ("jo@ab.orc", false)] {
            let text = "x ".repeat((bytes - end.len()) / 2) + end;
            assert_eq!(program.evaluate(&bits_of(&text, bytes)), [expected]);
        }
    }
}

#[test]
fn a_damaged_diagram_does_not_load() {
    let whole = [1, 1, 2, 0, 0, 1, 1, 0];
    assert!(DecisionDiagram::load(&whole).is_some());
    for (at, word) in [(0, 0), (1, 9), (1, 0), (2, 3), (3, 1), (4, 2), (7, 1 << 40)] {
        let mut damaged = whole;
        damaged[at] = word;
        assert!(DecisionDiagram::load(&damaged).is_none(), "{at}");
    }
}

#[test]
fn folding_changes_letters_in_place() {
    let fold = |folding: &CaseFolding, text: &str| {
        let mut logic = Logic::default();
        let inputs: Vec<Signal> = (0..8 * text.len()).map(|_| logic.input()).collect();
        let outputs = folding.apply(&mut logic, &inputs);
        simulate(&logic, &outputs, &bits_of(text, text.len()))
    };
    let unicode = CaseFolding::unicode();
    for (text, folded) in [
        ("@AZ[`az{", "@az[`az{"),
        ("ÉÀ×ŸЁЯ", "éà×ÿёя"),
        ("ΟΔΟΣ οδος", "οδοσ οδοσ"),
        ("ỆＡ𐐀🦀", "ệａ𐐨🦀"),
        // Their folded forms have other lengths.
        ("ßİ\u{212a}", "ßİ\u{212a}"),
    ] {
        assert_eq!(fold(&unicode, text), bits_of(folded, text.len()), "{text}");
        let ascii = text.to_ascii_lowercase();
        assert_eq!(
            fold(&CaseFolding::ascii(), text),
            bits_of(&ascii, text.len()),
            "{text}"
        );
    }
}
