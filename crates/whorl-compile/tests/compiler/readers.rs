//! The text and binary formats, on public files and on faulty ones.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use serde_json::Value;
use whorl_compile::netlist::{self, Options};
use whorl_program::port::Port;

use crate::support::*;

fn hex_bits(values: &Value, ports: &[Port]) -> Vec<bool> {
    let values = values.as_array().unwrap();
    let widths: Vec<usize> = match values.len() {
        1 => vec![Port::total_width(ports)],
        _ => ports.iter().map(|port| port.positions.len()).collect(),
    };
    let bits = values.iter().zip(widths).flat_map(|(value, width)| {
        let digits = value
            .as_str()
            .unwrap()
            .chars()
            .rev()
            .map(|digit| digit.to_digit(16).unwrap());
        digits
            .flat_map(|digit| (0..4).map(move |bit| digit >> bit & 1 == 1))
            .chain(std::iter::repeat(false))
            .take(width)
    });
    bits.collect()
}

#[test]
fn every_public_vector_passes_mapped_and_unmapped() {
    let Some(folder) = public_circuits() else {
        return;
    };
    let vectors: Value =
        serde_json::from_slice(&std::fs::read(folder.join("vectors.json")).unwrap()).unwrap();
    let mut cases: BTreeMap<(&str, u64), Vec<&Value>> = BTreeMap::new();
    for vector in vectors.as_array().unwrap() {
        cases
            .entry((
                vector["file"].as_str().unwrap(),
                vector["cycles"].as_u64().unwrap_or(1),
            ))
            .or_default()
            .push(vector);
    }
    assert!(cases.len() >= 40);
    let (yosys, mut random) = (has_yosys(), Random(1));
    for ((file, cycles), vectors) in cases
        .into_iter()
        .filter(|((file, _), _)| yosys || !file.ends_with(".v"))
    {
        let circuit = parse(std::fs::read(folder.join(file)).unwrap());
        let mapped = circuit.compile(&gate(), 2, cycles as usize).unwrap();
        let unmapped = circuit.compile_unmapped(&gate(), cycles as usize).unwrap();
        assert!(
            mapped.fits(&gate()) && mapped.lookups().len() <= unmapped.lookups().len(),
            "{file}"
        );
        assert!(!file.contains("sha256") || mapped.lookups().len() <= 75_000);
        for vector in vectors {
            let (inputs, outputs) = (
                hex_bits(&vector["inputs"], circuit.inputs()),
                hex_bits(&vector["outputs"], circuit.outputs()),
            );
            assert_eq!(mapped.evaluate(&inputs), outputs, "{file}, mapped");
            assert_eq!(unmapped.evaluate(&inputs), outputs, "{file}, unmapped");
        }
        for _ in 0..12 {
            let inputs = random.bits(mapped.inputs());
            assert_eq!(
                mapped.evaluate(&inputs),
                unmapped.evaluate(&inputs),
                "{file}"
            );
        }
    }
}

const HALF_ADDERS: [&str; 5] = [
    "2 4\n2 1 1\n2 1 1\n\n2 1 0 1 2 XOR\n2 1 0 1 3 AND\n",
    ".model m\n.inputs a \\\n b\n.outputs s c\n.names a b s\n01 1\n10 1\n.names a b c\n0- 0\n-0 0\n.end\n",
    "# half adder\nINPUT(a)\nINPUT(b)\nOUTPUT(s)\nOUTPUT(c)\ns = XOR(a, b)\nc = and(a, b)\n",
    "aag 5 2 0 2 3\n2\n4\n10\n6\n6 2 4\n8 3 5\n10 7 9\ni0 a\no1 c\nc\nany text\n",
    r#"{"modules": {"m": {"ports": {"a": {"direction": "input", "bits": [2]}, "b": {"direction": "input", "bits": [3]},
        "s": {"direction": "output", "bits": [4]}, "c": {"direction": "output", "bits": [5]}},
        "cells": {"x": {"type": "$_XOR_", "connections": {"A": [2], "B": [3], "Y": [4]}},
        "n": {"type": "$_AND_", "connections": {"A": [2], "B": [3], "Y": [5]}}}}}}"#,
];

#[test]
fn line_ends_marks_tabs_and_blank_lines_change_nothing() {
    for text in HALF_ADDERS {
        let variants = [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            format!("\u{feff}{text}"),
            text.replace(' ', "\t"),
            format!("\n \n{}\n\n", text.replace('\n', " \n\n")),
            text.trim_end().to_owned(),
        ];
        let plain = parse(text);
        for (a, b) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            assert_eq!(run(&plain, &[a, b], 1), [a ^ b, a & b], "{text}");
        }
        for variant in &variants {
            assert_eq!(parse(variant).to_bytes(), plain.to_bytes(), "{variant}");
        }
        let utf16 = format!("\u{feff}{text}");
        let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(parse(utf16).to_bytes(), plain.to_bytes(), "{text}");
    }
}

#[test]
fn constant_aliased_repeated_and_unused_wires_run() {
    let blif = parse(
        ".inputs a unused\n.outputs one zero a copy copy same never\n.names one\n1\n.names zero\n.names a copy\n1 1\n\
         .names a a same\n11 1\n.names a a never\n10 1\n.names a unused dead\n11 1\n",
    );
    let bristol = parse(
        "6 8\n2 1 1\n1 5\n2 1 0 1 2 AND\n1 1 1 3 EQ\n1 1 0 4 EQ\n1 1 0 5 EQW\n2 1 0 0 6 AND\n2 1 0 0 7 XOR\n",
    );
    for a in 0..2 {
        assert_eq!(run(&blif, &[a, 1], 1), [1, 0, a, a, a, a, 0]);
        assert_eq!(run(&bristol, &[a, 1], 1), [1 | (0b1100 * a)]);
    }
    assert_eq!(blif.compile(&gate(), 1, 1).unwrap().lookups().len(), 0);
    assert_eq!(run(&parse("aag 0 0 0 2 0\n1\n0\n"), &[], 1), [1, 0]);
}

#[test]
fn subcircuits_are_flattened_and_a_top_can_be_chosen() {
    let text = ".model full\n.inputs x[0] x[1] x[2]\n.outputs n[0] n[1]\n.subckt half a=x[0] b=x[1] s=t c=u\n\
        .subckt half a=t b=x[2] s=n[0] c=v\n.names u v n[1]\n00 0\n.end\n\
        .model half\n.inputs a b\n.outputs s c\n.names a b s\n01 1\n10 1\n.names a b c\n11 1\n.end\n";
    (0..8u64).for_each(|x| assert_eq!(run(&parse(text), &[x], 1), [u64::from(x.count_ones())]));
    let top = |name: &str| {
        netlist::parse(
            Path::new("f"),
            text.as_bytes(),
            &Options {
                top: Some(name.into()),
                ..Options::default()
            },
        )
    };
    assert_eq!(run(&top("half").unwrap(), &[1, 1], 1), [0, 1]);
    assert!(
        top("none")
            .unwrap_err()
            .to_string()
            .contains("choose among `full`, `half`")
    );
}

#[test]
fn latches_start_as_declared_and_step_once_a_cycle() {
    // A toggle that starts at 1, in binary AIGER and in BLIF.
    let toggles = [
        parse("aig 1 0 1 1 0\n3 1\n2\n"),
        parse(".outputs q\n.latch d q 1\n.names q d\n0 1\n"),
    ];
    for (toggle, cycles) in toggles
        .iter()
        .flat_map(|toggle| (1..5).map(move |cycles| (toggle, cycles)))
    {
        assert_eq!(run(toggle, &[], cycles), [cycles as u64 % 2]);
    }
    assert!(
        toggles[0].compile(&gate(), 1, 0).is_err()
            && toggles[0].compile(&gate(), 1, usize::MAX).is_err()
    );
    assert_eq!(
        parse(".inputs d clk\n.outputs q\n.latch d q re clk 2\n").clock(),
        Some(1)
    );
}

#[test]
fn faults_are_refused_by_name() {
    for (text, expected) in [
        ("", "empty"),
        ("hello", "not the start of a netlist"),
        (
            "INPUT(a)\nOUTPUT(y)\ny = AND(a, z)\nz = NOT(y)\n",
            "loop runs through `z`, `y`",
        ),
        (
            "INPUT(a)\nOUTPUT(y)\ny = XOR(y, y)\n",
            "line 3: a combinational loop runs through `y`",
        ),
        (
            "INPUT(a)\nOUTPUT(y)\ny = AND(a, ghost)\n",
            "line 3: wire `ghost` is undriven",
        ),
        ("INPUT(a)\nOUTPUT(y)\n", "line 2: wire `y` is undriven"),
        (
            "INPUT(a)\nOUTPUT(a)\na = NOT(a)\n",
            "line 3: wire `a` has two drivers",
        ),
        (
            "INPUT(a)\nOUTPUT(y)\ny = NOT(a, a)\n",
            "no gate `NOT` with 2 operands",
        ),
        ("INPUT(a)\n", "no outputs"),
        (
            "4000000000 4000000002\n2 1 1\n1 1\n",
            "claims 4000000000 gates",
        ),
        (
            "1 20000000\n2 1 1\n1 1\n2 1 0 1 2 AND\n",
            "claims 20000000 wires",
        ),
        (
            "1 3\n2 4000000000 1\n1 1\n2 1 0 1 2 AND\n",
            "claims 4000000001 input bits",
        ),
        (
            "2 4\n2 1 1\n1 1\n2 1 0 1 2 AND\n",
            "claims 2 gates, but 1 follow",
        ),
        (
            "1 3\n2 1 1\n1 1\n2 1 0 9 2 AND\n",
            "line 4: wire 9 does not exist",
        ),
        ("1 3\n2 1 1\n1 1\n2 1 0 1 2 NAND\n", "`NAND`"),
        ("1 4\n2 1 1\n1 1\n2 1 0 2 3 AND\n", "wire `2` is undriven"),
        (
            "2 4\n2 1 1\n1 1\n2 1 0 3 2 AND\n2 1 0 2 3 AND\n",
            "loop runs through `2`, `3`",
        ),
        (
            "aig 4000000000 1 0 1 3999999999\n2\n",
            "claims 3999999999 gates",
        ),
        ("aig 3 2 0 1 1\n6\n\x02", "truncated"),
        ("aag 3 1 0 1 1\n2\n6\n6 2 4\n", "wire `4` is undriven"),
        ("aag 2 1 0 1 1\n2\n4\n4 2 5\n", "loop runs through `4`"),
        ("aag 3 1 0 1 0\n2\n2\n4 2 2\n", "after the header's 0 gates"),
        (
            ".inputs a\n.outputs y\n.names a y\n11 1\n",
            "line 4: expected 1 of",
        ),
        (
            ".inputs a\n.outputs y\n.names a y\n1 1\n0 0\n",
            "mixes rows",
        ),
        (
            ".inputs a\n.outputs y\n.names a b y\n",
            "wire `b` is undriven",
        ),
        (".inputs a\n.outputs y\n.gate inv A=a O=y\n", "library"),
        (
            ".model m\n.inputs a\n.outputs y\n.subckt m a=a y=y\n",
            "`m` contains itself",
        ),
        (
            ".model m\n.inputs a\n.outputs y\n.subckt n a=a y=y\n",
            "`n` is not defined",
        ),
        (
            ".inputs a b\n.outputs q\n.latch a p re a\n.latch p q re b\n",
            "another clock",
        ),
        (
            ".inputs a\n.outputs q\n.latch a p\n.latch a q re p\n",
            "clock that is not an input",
        ),
        (
            ".inputs a g\n.outputs q\n.latch a q ah g\n",
            "level-sensitive",
        ),
        ("{\"modules\": 3}", "expected an object"),
        ("{\n\"modules\": {", "line 2: invalid JSON"),
    ] {
        assert_refused(text, expected);
    }
}

#[test]
fn a_hierarchy_that_doubles_at_each_level_is_refused_unexpanded() {
    let mut text = String::new();
    for level in 0..80 {
        let next = level + 1;
        writeln!(
            text,
            ".model m{level}\n.inputs a\n.outputs y\n.subckt m{next} a=a y=t\n.subckt m{next} a=t y=y\n.end"
        )
        .unwrap();
    }
    assert_refused(
        text + ".model m80\n.inputs a\n.outputs y\n.names a y\n0 1\n",
        "more than 16777216",
    );
}

#[test]
fn damaged_files_never_panic() {
    let mut random = Random(2);
    let others = [
        "aig 4 2 1 1 1\n8 1\n7\n\x02\x02i0 a\n",
        ".model t\n.inputs a c\n.outputs q\n.subckt u x=a y=d\n.latch d q re c 1\n.model u\n.inputs x\n.outputs y\n.conn x y\n",
    ];
    // The JSON text is left out: an unknown cell would start Yosys.
    for text in HALF_ADDERS[..4]
        .iter()
        .chain(&others)
        .map(|text| text.as_bytes())
    {
        for _ in 0..1500 {
            let mut bytes = text.to_vec();
            for _ in 0..=random.below(3) {
                let at = random.below(bytes.len());
                match random.below(4) {
                    0 => _ = bytes.remove(at),
                    1 => bytes[at] = random.word() as u8,
                    2 => bytes[at] = b"0129 \n\\"[random.below(7)],
                    _ => bytes.insert(at, text[random.below(text.len())]),
                }
            }
            bytes.truncate(random.below(3 * bytes.len()));
            if let Ok(circuit) = try_parse(&bytes) {
                assert!(circuit.compile_unmapped(&gate(), 2).unwrap().fits(&gate()));
            }
        }
    }
}
